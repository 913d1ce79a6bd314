"""A small dataset with an easy answer: each stimulus is a tone of its own frequency and phase, in noise."""

from pathlib import Path

import numpy as np
from PIL import Image

from eegcodec.data.dataset import Dataset, Trials

CHANNELS = ("Fz", "Cz", "Pz", "Oz")
LABELS = ("9 Hz", "11 Hz", "13 Hz")
PHASES = ("early", "late")


def toy(count=120, seed=0, strength=0.8, pictures=None):
    """With `pictures`, a folder to draw them in, the dataset has captions and images too."""
    rng = np.random.default_rng(seed)
    kinds, phases = np.divmod(rng.permutation(count) % 6, 2)
    if pictures is None:
        phases[:] = 0
    time = np.arange(100) / 100
    tones = np.sin(2 * np.pi * (9 + 2 * kinds[:, None]) * time + np.pi * phases[:, None])
    noise = np.cumsum(rng.normal(size=(count, 4, 130)), axis=2)
    noise = (noise[:, :, 30:] - noise[:, :, 27:-3]) / 2 + rng.normal(0, 0.3, (count, 4, 100))
    data = 10 * (noise + strength * np.array([0.2, 0.5, 1, 1])[:, None] * tones[:, None])
    columns = {}
    if pictures is not None:
        columns = {
            "captions": tuple(f"a tone of {LABELS[k]}, {PHASES[p]}" for k, p in zip(kinds, phases, strict=True)),
            "images": tuple(_draw(Path(pictures), k, p) for k, p in zip(kinds, phases, strict=True)),
        }
    return Dataset(
        Trials(data.astype(np.float32), 100.0, 0.0, "uV", CHANNELS),
        tuple(LABELS[kind] for kind in kinds),
        runs=tuple(str(row * 3 // count) for row in range(count)),
        **columns,
    )


def _draw(folder, kind, phase):
    path = folder / f"tone-{kind}-{phase}.png"
    if not path.exists():
        picture = Image.new("RGB", (48, 48))
        picture.paste("white", (16 * kind, 24 * phase, 16 * kind + 16, 24 * phase + 24))
        picture.save(path)
    return path
