"""Flags trials that are grossly unlike a model's training data."""

import numpy as np

from eegcodec.model.loaded import Model
from eidformat.latents import Flag

_LARGEST_LOG = 80  # of an amplitude; float32 ends soon after, so beyond it a trial is flat
_QUIETEST = 0.2  # of the usual amplitude, in a single trial
REASONS = {
    Flag.FLAT: "flat signal",
    Flag.SATURATED: "saturated signal",
    Flag.SPECTRUM: "spectrum unlike the training data",
    Flag.MONTAGE: "spatial pattern unlike the training data",
    Flag.SCALE: "amplitude unlike the training data",
}


def screen(model: Model, trials: np.ndarray, repetitions: int = 1) -> np.ndarray:
    """The Flag of each matched trial: the first whose statistics are out of bounds.

    In a mean of up to so many `repetitions` the noise has shrunk and the response has not. Such a trial may be quieter
    than the training data, and has the spectrum and spatial pattern of the response.
    """
    statistics = _run(model, trials)
    inside = statistics <= 0
    if repetitions > 1:
        logs = statistics[:, -1]
        inside[:, [Flag.SPECTRUM - 1, Flag.MONTAGE - 1]] = True
        inside[:, Flag.SCALE - 1] |= (logs < 0) & (logs > np.log(_QUIETEST / np.sqrt(repetitions)))
    inside[:, -1] = False
    return (inside.argmin(axis=1) + 1) % len(Flag)


def amplitude(model: Model, trials: np.ndarray) -> float:
    """The trials' usual amplitude as a multiple of the training data's; 1 where they are flat."""
    logs = _run(model, trials)[:, -1]
    usable = logs[np.abs(logs) < _LARGEST_LOG]
    return float(np.exp(np.median(usable))) if len(usable) else 1.0


def _run(model: Model, trials: np.ndarray) -> np.ndarray:
    return model.network("screen")({"trials": trials}, len(trials), len(Flag))
