"""Made-up trials so easy that a few training steps must learn them."""

import csv

import numpy as np
from PIL import Image

ANIMALS, COLOURS = ("cat", "dog", "fish"), ("red", "blue")


def easy_trials(seed, count=120):
    """Trials of 4 × 32 whose animal and colour each add a wave, with their labels and captions."""
    rng = np.random.default_rng(seed)
    animals, colours = rng.integers(3, size=count), rng.integers(2, size=count)
    trials = rng.normal(size=(count, 4, 32)).astype(np.float32)
    wave = 3 * np.hanning(32)
    trials[np.arange(count), animals] += wave
    trials[:, 3] += (2 * colours[:, None] - 1) * wave
    labels = [ANIMALS[animal] for animal in animals]
    return trials, labels, [f"a {COLOURS[colour]} {label}" for colour, label in zip(colours, labels, strict=True)]


def easy_folder(folder, pictures=True):
    trials, labels, captions = easy_trials(seed=0)
    np.save(folder / "trials.npy", trials)
    for colour in COLOURS:
        picture = Image.new("RGB", (32, 32), "white")
        picture.paste(colour, (0, 0, 32, 16))
        picture.save(folder / f"{colour}.png")
    with (folder / "trials.csv").open("w", newline="") as file:
        rows = [(label, caption, f"{caption.split()[1]}.png") for label, caption in zip(labels, captions, strict=True)]
        csv.writer(file).writerows(row[: 2 + pictures] for row in [("label", "caption", "image"), *rows])
    return folder
