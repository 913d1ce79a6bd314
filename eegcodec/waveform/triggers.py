"""Tells channels of codes from measured ones by their values. An error of any size would change an event."""

import numpy as np

_GLANCED_ROWS = 64  # spare most channels a full look
_GOLDEN_STRIDE = (5**0.5 - 1) / 2  # rows this far apart, around the tile, fall in step with no period
_LEAST_REPEATS = 1 / 3  # of the glanced rows equal the next one, unless the channel has very few levels

_VERY_FEW_LEVELS = 8  # are codes however they change
_RESTING_RUNS = 1 / 4  # of the runs are at one level, where pulses of up to three steps leave it and return
_FEW_LEVELS = 32  # are codes if nearly every run lasts, and some changes leap: coarse EEG passes through each level
_LASTING_RUNS = 0.9
_LEAPS = 1 / 20
_LONG_RUN = 12  # samples
_LONG_RUNS = 1 / 3  # of the runs are long, where each state is held and lines switch a sample or two apart


def find_triggers(values: np.ndarray) -> np.ndarray:
    """Which channels of rows × channels hold codes: very few levels, pulses from a resting level, or held states."""
    rows = (np.arange(_GLANCED_ROWS) * _GOLDEN_STRIDE % 1 * (len(values) - 1)).astype(int)
    glanced, following = values[rows], values[np.minimum(rows + 1, len(values) - 1)]
    repeats = np.count_nonzero(_same(glanced, following), axis=0)
    glanced.sort(axis=0)
    levels = _GLANCED_ROWS - np.count_nonzero(_same(glanced[1:], glanced[:-1]), axis=0)
    found = (repeats >= _LEAST_REPEATS * _GLANCED_ROWS) | (levels <= _VERY_FEW_LEVELS)
    for channel in np.flatnonzero(found):
        found[channel] = _holds_codes(np.ascontiguousarray(values[:, channel]))
    return found


def _holds_codes(samples: np.ndarray) -> bool:
    starts = np.flatnonzero(np.append(True, ~_same(samples[1:], samples[:-1])))
    lengths = np.diff(starts, append=len(samples))
    _, levels, runs_at_level = np.unique(samples[starts], return_inverse=True, return_counts=True)
    leaps = np.count_nonzero(np.abs(np.diff(levels)) > 1) >= _LEAPS * len(starts)
    return bool(
        len(runs_at_level) <= _VERY_FEW_LEVELS
        or runs_at_level.max() >= _RESTING_RUNS * len(starts)
        or (len(runs_at_level) <= _FEW_LEVELS and np.mean(lengths > 1) >= _LASTING_RUNS and leaps)
        or np.mean(lengths >= _LONG_RUN) >= _LONG_RUNS
    )


def _same(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """NaN is a level too: a marker column is often blank between events."""
    return np.asarray((one == other) | ((one != one) & (other != other)))
