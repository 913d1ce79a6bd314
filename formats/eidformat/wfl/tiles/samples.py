"""What the exact and the lossy coders both do with a tile's samples."""

from functools import cache

import numpy as np

from eidformat.varint import pack_varint
from eidformat.wfl.fields import Cursor, ceil_div, malformed, pack_array

Coded = tuple[bytes, np.ndarray]  # some bytes, and the values that they decode to

# Frozen
NO_PATCHES = pack_varint(0)
_MAX_WHOLE = 2**53  # float64 holds every integer up to this

# Tunable
_LONG_ROW = 1024  # values


def bits(values: np.ndarray) -> np.ndarray:
    """The same memory as signed integers, for comparing and adjusting values bit for bit."""
    return values.view(f"i{values.itemsize}")


def columns(matrix: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Some channels, laid out in memory as the matrix is."""
    if chosen.all():
        return matrix
    return matrix.T[chosen].T if matrix.flags.f_contiguous else matrix.compress(chosen, axis=1)


def by_channel(reduction: np.ufunc, matrix: np.ndarray) -> np.ndarray:
    """Such as each channel's maximum. NumPy pays a call for each row, so several short rows are taken as one."""
    together = _LONG_ROW // matrix.shape[1]
    if not matrix.flags.c_contiguous or not 1 < together < len(matrix):
        return np.asarray(reduction.reduce(matrix, axis=0))
    whole = len(matrix) - len(matrix) % together
    parts = reduction.reduce(matrix[:whole].reshape(-1, together * matrix.shape[1]), axis=0).reshape(together, -1)
    return np.asarray(reduction.reduce(np.concatenate([parts, matrix[whole:]]), axis=0))


def thinned(matrix: np.ndarray, rows: int) -> np.ndarray:
    """At most that many rows, evenly spaced."""
    return matrix[:: ceil_div(len(matrix), rows)]


def finite_reals(values: np.ndarray) -> np.ndarray:
    """A float64 copy in which each NaN or infinity repeats the sample before it, so that it costs few bits."""
    reals = values.astype(np.float64)
    if values.dtype.kind != "f" or (finite := np.isfinite(values)).all():
        return reals
    rows = np.maximum.accumulate(np.where(finite, np.arange(len(reals))[:, None], finite.argmax(axis=0)))
    return np.take_along_axis(np.where(finite, reals, 0.0), rows, axis=0)


@cache
def limits_of(dtype: np.dtype) -> tuple[float, float]:
    """The least and the greatest value that a coded sample of a type can take."""
    if dtype.kind == "f":
        return -float(np.finfo(dtype).max), float(np.finfo(dtype).max)
    return float(max(np.iinfo(dtype).min, -_MAX_WHOLE)), float(min(np.iinfo(dtype).max, _MAX_WHOLE))


def to_type(reals: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The nearest finite values of a sample type. Overwrites `reals`."""
    if dtype.kind != "f":
        np.rint(reals, out=reals)
    return reals.clip(*limits_of(dtype), out=reals).astype(dtype, copy=False)


def pack_patches(values: np.ndarray, wrong: np.ndarray) -> bytes:
    """The samples that a coder did not bring back well enough, as they are."""
    if not wrong.any():
        return NO_PATCHES
    places = np.flatnonzero(wrong.T)
    gaps = np.diff(places, prepend=-1) - 1
    return pack_varint(len(places)) + pack_array(gaps.astype(np.uint32)) + pack_array(values.T[wrong.T])


def patched(packed: bytes, restored: np.ndarray, values: np.ndarray, wrong: np.ndarray) -> Coded:
    """Follow a lossy coding with its patches. Overwrites `restored`."""
    if wrong.any():
        np.copyto(restored, values, where=wrong)
    return packed + pack_patches(values, wrong), restored


def apply_patches(cursor: Cursor, values: np.ndarray) -> np.ndarray:
    if count := cursor.integer("the number of patches", values.size):
        gaps = cursor.array(count, np.dtype(np.uint32)).astype(np.int64) + 1
        values[positions(gaps, values)] = cursor.array(count, values.dtype)
    return values


def positions(gaps: np.ndarray, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows and channels, from the distances between samples counted channel by channel."""
    places = np.cumsum(np.minimum(gaps, matrix.size + 1)) - 1
    if gaps.min() < 1 or places[-1] >= matrix.size:
        raise malformed("a patch or correction lies outside its tile")
    channels, rows = np.divmod(places, len(matrix))
    return rows, channels
