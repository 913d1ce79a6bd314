"""One simulated trial, taken through every level of the demo model."""

from dataclasses import dataclass

import numpy as np

from eegcodec.api import decode, encode
from eegcodec.data.pictures import picture_bytes
from eegcodec.model.store import DEMO
from eegcodec.semantic.answers import Decoded
from eegcodec.semantic.decoder import open_eid
from eegcodec.simulation.signals import simulate_runs
from eegcodec.simulation.stimuli import random_stimuli
from eegcodec.support.files import PathLike, atomic_path
from eegcodec.truncation import truncated


@dataclass(frozen=True)
class Demo:
    caption: str  # the truth
    trial_bytes: int
    sizes: dict[str, int]  # of the file, cut to each level
    result: Decoded


def run_demo(folder: PathLike, seed: int, force: bool) -> Demo:
    rng = np.random.default_rng(seed)
    (stimulus,) = random_stimuli(1, rng)
    trial = next(simulate_runs([stimulus], rng, signal=1.0))[0]
    data = encode(trial, DEMO)
    (result,) = decode(data, "image", model=DEMO, guess=True)
    with atomic_path(folder, force) as scratch:
        scratch.mkdir()
        np.save(scratch / "trial.npy", trial)
        (scratch / "trial.eid").write_bytes(data)
        for name, picture in (("stimulus", stimulus.draw()), ("thumbnail", result.thumbnail), ("image", result.image)):
            assert picture is not None
            (scratch / f"{name}.png").write_bytes(picture_bytes(picture))
    levels = ("label", "caption", "thumbnail", "image")
    sizes = {level: sum(map(len, truncated(open_eid(data), level))) for level in levels}
    return Demo(stimulus.caption, trial.nbytes, sizes, result)
