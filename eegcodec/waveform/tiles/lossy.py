"""Lossy coding: channels are scaled so that one unit is twice the error allowed, then coded in time or as spectra."""

import numpy as np

from eegcodec.waveform.fidelity import Fidelity
from eegcodec.waveform.fields import Cursor, pack_blob, pack_real, pack_runs, shorten
from eegcodec.waveform.tiles import corrections, search, spectral, temporal
from eegcodec.waveform.tiles.samples import apply_patches, finite_reals, pack_patches, to_type

_MAX_UNIT = 2.0**900
_MAX_UNITS = 2.0**30  # in a channel's peak, so that spectra at fine steps stay within the predictor's range


def units_for(bounds: np.ndarray, peaks: np.ndarray, dtype: np.dtype, mode: str) -> np.ndarray:
    """Each channel's unit, leaving room for rounding to its type; 0 where only exact coding meets its bound."""
    bounds = np.minimum(bounds, _MAX_UNIT)
    if dtype.kind == "f":
        info = np.finfo(dtype)
        room = bounds - (0.51 * float(info.eps) + 2.0**-50) * (peaks + 4 * bounds) - float(info.smallest_subnormal)
        units = 2 * room * (room > bounds / 2) if mode == "max-error" else 2 * bounds * (room > bounds / 2)
    else:
        units = (
            (2 * np.floor(bounds) + 1 - 2**-9) * (bounds >= 1) if mode == "max-error" else 2 * bounds * (bounds > 0.45)
        )
    units = shorten(units, 3)
    # Where channels share a bound they had better share a unit, which is stored once.
    for bound in np.unique(bounds):
        near = (bounds == bound) & (units > 0.99 * units[bounds == bound].max())
        units[near] = units[near].min(initial=np.inf)
    return np.where((peaks < _MAX_UNITS * units) & (units > 1 / _MAX_UNIT), units, 0)


def encode(
    values: np.ndarray, trials: int, bounds: np.ndarray, units: np.ndarray, fidelity: Fidelity, slack: float
) -> bytes:
    """Code channels whose `units` are not 0. In RMS mode they may use `slack` times their own mean square bound."""
    reals = finite_reals(values)
    scaled = reals / units
    if fidelity.mode == "max-error":
        best = search.within_half(scaled, trials, fidelity.effort)
        restored = to_type(best.restored * units, values.dtype)
        # The margin makes the bound hold in whatever precision it is checked.
        margin = 1 - float(np.finfo(values.dtype).eps) if values.dtype.kind == "f" else 1
        wrong = ~(np.abs(np.subtract(restored, values, dtype=np.float64)) <= bounds * margin)
    else:
        wrong = ~np.isfinite(values)
        allowed = slack * (values.size - np.count_nonzero(wrong)) * (1 - 2**-20)

        def excess(restored: np.ndarray, scale: float) -> float:
            errors = (to_type(restored * (units * scale), values.dtype) - reals) / bounds
            errors[wrong] = 0
            return float(np.sqrt(np.einsum("ij,ij->", errors, errors) / allowed))

        best = search.at_mean_square(scaled, trials, fidelity.effort, excess)
    return pack_blob(pack_runs(units * best.scale, pack_real)) + best.packed + pack_patches(values, wrong)


def read(cursor: Cursor, shape: tuple[int, int], trials: int, dtype: np.dtype) -> np.ndarray:
    mapping = Cursor(cursor.blob(16 * shape[1]))
    units = mapping.runs(shape[1], mapping.real)
    mapping.finish()
    if cursor.integer("a lossy method", search.SPECTRAL) == search.TEMPORAL:
        scaled = temporal.read(cursor, shape, trials, False)
    else:
        scaled = spectral.read(cursor, shape, trials)
        corrections.apply(cursor, scaled)
    scaled *= units
    return apply_patches(cursor, to_type(scaled, dtype))
