"""Textured pictures under simulated EEG that follows their meaning and their layout, with a stand-in for CLIP."""

from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
from PIL import Image

from eegcodec.data.dataset import Dataset, Trials

COLOURS = {"red": (210, 40, 40), "green": (40, 170, 60), "blue": (50, 70, 220), "yellow": (220, 210, 50)}
THINGS = ("dog", "car", "boat")
SHAPE = (6, 24)


@contextmanager
def small_image_model(folder):
    """Embeds a picture by its mean colour and its central patch. Its cache is `folder`."""

    def embedder(pictures):
        small = np.array([np.asarray(picture.resize((3, 3), Image.Resampling.BOX), float) for picture in pictures])
        return np.hstack([small.mean(axis=(1, 2)), small[:, 1, 1], np.full((len(small), 1), 600)])

    own_cache = patch.dict("os.environ", EIDCODEC_CACHE=str(folder))
    with own_cache, patch("eegcodec.embeddings.images._load", return_value=embedder) as load:
        yield load


def photographs(folder, count, repetitions, seed, noise=1.0, labels=20):
    """Each seed has labels of its own, which name a colour that the EEG shows and a thing that it does not.

    Rows are sorted by picture, as in THINGS-EEG2.
    """
    folder.mkdir(parents=True, exist_ok=True)
    rng, rows, responses = np.random.default_rng(seed), [], []
    for number in range(count):
        colour = list(COLOURS)[number % len(COLOURS)]
        layout = rng.normal(size=(3, 3))
        pixels = 0.6 * np.array(COLOURS[colour]) + 25 * np.kron(layout, np.ones((8, 8)))[..., None] + 40
        pixels = (pixels + rng.normal(0, 6, (24, 24, 3))).clip(0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(path := folder / f"{seed}-{number}.png")
        rows += repetitions * [(f"{colour} {THINGS[seed]} {number % labels}", f"a {colour} thing", path)]
        responses.append(np.r_[np.array(COLOURS[colour]) / 60, layout.ravel()])
    patterns = np.random.default_rng(0).normal(size=(len(responses[0]), *SHAPE))
    data = 0.3 * np.tensordot(np.repeat(responses, repetitions, axis=0), patterns, 1)
    data += noise * rng.normal(size=data.shape)
    names, captions, images = zip(*rows, strict=True)
    trials = Trials((10 * data).astype(np.float32), 100.0, 0.0, "uV")
    return Dataset(trials, names, captions=captions, images=images, sorted=True)
