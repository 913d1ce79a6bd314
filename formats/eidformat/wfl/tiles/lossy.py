"""Lossy coding: channels are scaled so that one unit is twice the error allowed, then coded in time or as spectra."""

import numpy as np

from eidformat.varint import pack_varint
from eidformat.wfl.fidelity import Fidelity
from eidformat.wfl.fields import Cursor, pack_blob, pack_real, pack_runs, shorten
from eidformat.wfl.tiles import corrections, laned, search, spectral, temporal
from eidformat.wfl.tiles.exact import find_lattices
from eidformat.wfl.tiles.samples import (
    NO_PATCHES,
    Coded,
    apply_patches,
    by_channel,
    columns,
    finite_reals,
    patched,
    to_type,
)

# Frozen
_UNIT_BYTES = 16  # at most, for each channel
_NO_OFFSET = -0.0  # adding it changes no number, not even a zero's sign

# Tunable
_GLANCE = {"fast": 64, "default": 256, "best": 256}  # rows that decide whether to look for a lattice
_LEAST_RMS = 0.35  # in levels; below it, coding them exactly is no larger
_MAX_UNITS = 2.0**30  # in a channel's peak, so that spectra at fine steps stay within the predictor's range
_LEAST_UNIT = 2.0**-900  # far enough from float64's subnormals that scaling loses no bits
_TIE_MARGIN = 2**-9  # keeps an error of half a unit from rounding up to the next whole number
_RMS_MARGIN = 2**-20  # lets the bound hold in whatever order its squares are summed
_SINGLE_ROUNDING = 2**-22  # more than a difference of two float32s can be off by
_ALIKE = 0.99  # of the largest unit; units above this become one, which is stored once
_FINEST_LATTICE = {"fast": 1.5, "default": 1 / 8, "best": 1 / 8}  # units; finer levels gain too little for their time
_LATTICE_GAIN = 1.05  # how much wider than a unit a bin of whole levels must be, to pay for its mapping


def units_for(bounds: np.ndarray, peaks: np.ndarray, dtype: np.dtype, mode: str) -> np.ndarray:
    """Each channel's unit, leaving room for rounding to its type; 0 where only exact coding meets its bound."""
    if dtype.kind == "f":
        room = bounds - _rounding(peaks + 4 * bounds, dtype)
        units = 2 * (room if mode == "max-error" else bounds) * (room > bounds / 2)
    elif mode == "max-error":
        integers_within_bound = 2 * np.floor(bounds) + 1
        units = np.where(bounds >= 1, integers_within_bound - _TIE_MARGIN, 0)
    else:
        units = np.where(bounds > _LEAST_RMS, 2 * bounds, 0)
    units = shorten(units)
    if mode == "max-error":
        alike = units > _ALIKE * units.max()
        units[alike] = units[alike].min(initial=np.inf)
    return np.where((peaks < _MAX_UNITS * units) & (units > _LEAST_UNIT), units, 0)


def _rounding(peaks: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The most that float64 arithmetic and then rounding to a float type can move a value."""
    info = np.finfo(dtype)
    relative = 0.51 * float(info.eps) + 2.0**-50  # just over half a last place, and four of float64's
    return relative * peaks + float(info.smallest_subnormal)


def coarse_lattices(values: np.ndarray, bounds: np.ndarray, units: np.ndarray, fidelity: Fidelity) -> np.ndarray:
    """Step, offset and bound in levels of the channels that do better as whole levels than in `units`; else zeros.

    An error of one level either way is a step of three levels, where the same bound gives a unit of only two.
    """
    found, mode = np.zeros((3, len(units))), fidelity.mode
    gaps = np.abs(np.diff(values[: _GLANCE[fidelity.effort]], axis=0))
    likely = np.where(gaps > 0, gaps, np.inf).min(axis=0, initial=np.inf) > _FINEST_LATTICE[fidelity.effort] * units
    enough = np.count_nonzero(units < np.inf) // 2 + 1  # channels in different groups cannot predict each other
    if np.count_nonzero(likely) < enough:
        return found
    reals, bounds = finite_reals(columns(values, likely)), bounds[likely]
    steps, offsets = find_lattices(reals, values.dtype, fidelity.effort)
    levels = np.rint((reals - offsets) / steps)
    misfits = by_channel(np.maximum, np.abs(levels * steps + offsets - reals))
    peaks = by_channel(np.maximum, np.abs(reals)) + 4 * bounds
    integers = (steps == 1) & (offsets == 0) & (misfits == 0) & (peaks < 2 ** np.finfo(values.dtype).nmant)
    room = bounds - np.where(integers, 0, misfits + _rounding(peaks, values.dtype))
    allowed = np.floor(room / steps) * (mode == "max-error")
    usable = (steps > 0) & (room >= 0) & (by_channel(np.maximum, np.abs(levels)) < _MAX_UNITS)
    widths = (2 * allowed + 1) * steps if mode == "max-error" else 2 * _LEAST_RMS * steps
    if np.count_nonzero(usable & (widths > _LATTICE_GAIN * units[likely])) >= enough:
        found[:, likely] = np.where(usable, [steps, offsets, allowed], 0)
    return found


def encode(values: np.ndarray, trials: int, bounds: np.ndarray, units: np.ndarray, fidelity: Fidelity) -> Coded:
    """Code channels whose `units` are not 0, each within its own bound."""
    code = _within_maximum if fidelity.mode == "max-error" else _within_mean_square
    return code(values, trials, bounds, units, fidelity.effort)


def _within_maximum(values: np.ndarray, trials: int, bounds: np.ndarray, units: np.ndarray, effort: str) -> Coded:
    dtype = values.dtype
    if effort == "fast" and (quick := laned.quantise(values, False, units)):
        packed, restored = pack_varint(search.TEMPORAL) + quick.pack(), quick.samples(units, _NO_OFFSET, dtype)
    else:
        reals = finite_reals(values)
        best = search.within_half(np.divide(reals, units, out=reals), trials, effort)
        packed, restored = best.packed, to_type(np.multiply(best.restored, units, out=best.restored), dtype)
    packed = pack_blob(pack_runs(units, pack_real)) + packed
    # The margin makes the bound hold in whatever precision it is checked.
    allowed = bounds * (1 - float(np.finfo(dtype).eps) if dtype.kind == "f" else 1)
    errors = np.subtract(restored, values, dtype=np.result_type(dtype, np.float32))
    largest = by_channel(np.maximum, np.abs(errors, out=errors))
    if (largest * (1 + _SINGLE_ROUNDING * (dtype.kind == "f")) <= allowed).all():
        return packed + NO_PATCHES, restored
    return patched(packed, restored, values, ~(np.abs(np.subtract(restored, values, dtype=np.float64)) <= allowed))


def _within_mean_square(values: np.ndarray, trials: int, bounds: np.ndarray, units: np.ndarray, effort: str) -> Coded:
    reals, wrong = finite_reals(values), ~np.isfinite(values)
    allowed = (len(values) - np.count_nonzero(wrong, axis=0)) * (1 - _RMS_MARGIN)

    def errors_of(restored: np.ndarray) -> np.ndarray:
        errors = restored - reals
        errors /= bounds
        errors[wrong] = 0
        return np.asarray(errors)

    def excess(restored: np.ndarray, scale: search.Scale) -> np.ndarray:
        errors = errors_of(to_type(restored * (units * scale), values.dtype))
        return np.asarray(np.sqrt(np.einsum("ij,ij->j", errors, errors) / allowed))

    best = search.at_mean_square(reals / units, trials, effort, excess)
    restored = to_type(best.restored * (units * best.scale), values.dtype)
    _mark_worst(wrong, errors_of(restored), allowed)
    return patched(pack_blob(pack_runs(units * best.scale, pack_real)) + best.packed, restored, values, wrong)


def _mark_worst(wrong: np.ndarray, errors: np.ndarray, allowed: np.ndarray) -> None:
    """Mark the fewest samples without which each channel's sum of squared errors is `allowed`."""
    for channel in np.flatnonzero(np.einsum("ij,ij->j", errors, errors) > allowed):
        squares = errors[:, channel] ** 2
        order = np.argsort(squares)
        wrong[order[np.cumsum(squares[order]) > allowed[channel]], channel] = True


def read(cursor: Cursor, shape: tuple[int, int], trials: int, dtype: np.dtype) -> np.ndarray:
    mapping = Cursor(cursor.blob(_UNIT_BYTES * shape[1]))
    units = mapping.runs(shape[1], mapping.real)
    mapping.finish()
    if cursor.integer("a lossy method", search.SPECTRAL) == search.TEMPORAL:
        if found := laned.read(cursor, shape):
            return apply_patches(cursor, found.samples(units, _NO_OFFSET, dtype))
        scaled = temporal.read(cursor, shape, trials, False)
    else:
        scaled = spectral.read(cursor, shape, trials)
        corrections.apply(cursor, scaled)
    scaled *= units
    return apply_patches(cursor, to_type(scaled, dtype))
