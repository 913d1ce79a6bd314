"""Rounding to a grid that depends on the bound alone, so that rounding a value again does not move it.

A store that updates part of a chunk decodes and encodes all of it. Under any other lossy coding the errors add up.
"""

import math

import numpy as np

from eegcodec.waveform.feeds import as_cube
from eegcodec.waveform.triggers import find_triggers
from eegcodec.waveform.window import time_comes_first
from eidformat.errors import InputError

_STEP_BITS = 6  # so few that a step's multiples are exact in float32, and enough to lose at most 3% of it
_LARGEST_WHOLE = 2**52  # float64 rounds sums of integers past this
_ERASED = 1e-9, 1 / 10  # of the bound: a range within these is a signal in another unit, and below them is dust


def on_grid(array: np.ndarray, bound: float) -> np.ndarray:
    """A copy in which no value has moved further than `bound`. Channels of codes stay as they are."""
    if array.dtype.kind == "c":
        rounded = np.empty_like(array)
        rounded.real, rounded.imag = (on_grid(part, bound / math.sqrt(2)) for part in (array.real, array.imag))
        return rounded
    if array.dtype.kind not in "iuf" or array.dtype.itemsize > 8 or not array.size:
        return array
    result = np.array(array, order="C")
    cube = as_cube(result, time_comes_first(array.shape))
    measured = ~find_triggers(cube.swapaxes(1, 2).reshape(-1, cube.shape[1]))
    with np.errstate(all="ignore"):
        _refuse_erasing(cube[:, measured], bound)
        measured &= _finer_than(cube, 2 * bound)
        values = cube[:, measured]
        cube[:, measured] = _round_floats(values, bound) if array.dtype.kind == "f" else _round_integers(values, bound)
    return result


def _finer_than(cube: np.ndarray, step: float) -> np.ndarray:
    """Which channels ever change by less than `step`. Rounding would only make the others' levels uneven."""
    changes = np.abs(np.subtract(cube[..., 1:], cube[..., :-1], dtype=np.float64))
    return np.asarray(((changes > 0) & (changes < step)).any(axis=(0, 2)))


def _refuse_erasing(cube: np.ndarray, bound: float) -> None:
    """One chunk may be quiet, so only a signal far below the bound is refused."""
    ranges = np.subtract(np.fmax.reduce(cube, axis=(0, 2)), np.fmin.reduce(cube, axis=(0, 2)), dtype=np.float64)
    if _ERASED[0] * bound < (widest := np.fmax.reduce(ranges, initial=0)) < _ERASED[1] * bound:
        raise InputError(
            f"A bound of {bound:g} would erase the signal, whose values span only {widest:.2g}. The bound is in the "
            f"array's own unit: if that is volts, {bound:g} µV is {bound / 1e6:g}."
        )


def _round_floats(values: np.ndarray, bound: float) -> np.ndarray:
    fraction, exponent = math.frexp(bound)
    step = np.ldexp(math.floor(fraction * 2**_STEP_BITS), exponent + 1 - _STEP_BITS, dtype=np.float64)

    def nearest(values: np.ndarray) -> np.ndarray:
        return np.asarray(np.rint(values / step) * step + 0.0, values.dtype)  # the sum turns −0 into 0

    rounded = nearest(values)
    # Where the type is too coarse for the grid, a value stays as it is, and will each time.
    near = np.abs(np.subtract(rounded, values, dtype=np.float64)) <= bound
    return np.where(near & (nearest(rounded) == rounded), rounded, values)


def _round_integers(values: np.ndarray, bound: float) -> np.ndarray:
    step, limits = 2 * np.floor(np.float64(bound)) + 1, np.iinfo(values.dtype)
    rounded = np.rint(values / step) * step
    fits = (rounded >= max(limits.min, -_LARGEST_WHOLE)) & (rounded <= min(limits.max, _LARGEST_WHOLE))
    return np.where(fits & (np.abs(rounded - values) <= bound), rounded.astype(values.dtype), values)
