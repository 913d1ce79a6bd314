"""Flags trials that are grossly unlike a model's training data."""

import numpy as np

from eegcodec.model.loaded import Model
from eidformat.latents import Flag

_LARGEST_LOG = 80  # of an amplitude; float32 ends soon after, so beyond it a trial is flat
REASONS = {
    Flag.FLAT: "flat signal",
    Flag.SATURATED: "saturated signal",
    Flag.SPECTRUM: "spectrum unlike the training data",
    Flag.MONTAGE: "spatial pattern unlike the training data",
    Flag.SCALE: "amplitude unlike the training data",
}


def screen(model: Model, trials: np.ndarray) -> np.ndarray:
    """The Flag of each matched trial: the first whose statistics are out of bounds."""
    inside = _run(model, trials) <= 0
    inside[:, -1] = False
    return (inside.argmin(axis=1) + 1) % len(Flag)


def amplitude(model: Model, trials: np.ndarray) -> float:
    """The trials' usual amplitude as a multiple of the training data's; 1 where they are flat."""
    logs = _run(model, trials)[:, -1]
    usable = logs[np.abs(logs) < _LARGEST_LOG]
    return float(np.exp(np.median(usable))) if len(usable) else 1.0


def _run(model: Model, trials: np.ndarray) -> np.ndarray:
    return model.network("screen")({"trials": trials}, len(trials), len(Flag))
