"""Coding a matrix in steps of 1 as `temporal` does, many times faster and a little larger.

Its coefficients are sent, not learnt, so sixteen stretches of a channel's time go through one vector's lanes together.
Matrices are rows × channels, as everywhere, and quickest where each channel is contiguous.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eidformat.varint import pack_varint
from eidformat.wfl.fields import Cursor, ceil_div, malformed, pack_bytes
from eidformat.wfl.kernels import bitstream, rans, stretches
from eidformat.wfl.kernels.simd import WIDE, aligned
from eidformat.wfl.tiles.samples import finite_reals, limits_of

# Frozen
_MARK = 33  # where a matrix coded in time has its filter's order

# Tunable
ROWS_AT_ONCE = rans.RUN * WIDE  # a matrix is padded to a multiple of these
FEWEST_ROWS = 1024  # shorter stretches are all warm-up
_VALUE_BITS = 28  # at most, with the fraction, so that no sum of a value, a prediction and a residual overflows
_CENTRED_ROWS = 64  # about, that give each channel's mean

# Tunable
_MOST_NUMBER_BYTES = 32  # for a number, and its share of its list's shift


@dataclass(frozen=True)
class Laned:
    """A quantised matrix."""

    rows: int
    fraction: int
    centres: np.ndarray
    values: np.ndarray  # channels × steps × lanes

    def samples(self, steps: np.ndarray | float, offsets: np.ndarray | float, dtype: np.dtype) -> np.ndarray:
        """The values of a type that are nearest to the matrix times `steps` plus `offsets`.

        They may take the place of `values`, which keeps a tile within the processor's cache. So call this last.
        """
        maps = np.empty((3, len(self.centres)))
        maps[0], maps[1], maps[2] = self.centres, steps, offsets
        shape, made = (
            (len(self.centres), self.rows),
            np.dtype(np.float64) if dtype == np.float16 else dtype,
        )  # no Numba type
        out = np.ndarray(shape, made, self.values if made.itemsize == self.values.itemsize else None)
        line = np.empty(self.values[0].size, np.int32)
        stretches.to_samples(self.values, maps, 1 / (1 << self.fraction), limits_of(dtype), line, out)
        return out.astype(dtype, copy=False).T

    @cached_property
    def restored(self) -> np.ndarray:
        """What a decoder gets."""
        return self.samples(1.0, 0.0, np.dtype(np.float64))


@dataclass(frozen=True)
class Quantised(Laned):
    settings: np.ndarray
    usuals: np.ndarray
    residuals: np.ndarray

    def pack(self) -> bytes:
        coded, escapes = rans.write(self.usuals, self.rows, self.residuals)
        lists = self.centres, np.diff(self.usuals, prepend=0), escapes
        numbers = np.concatenate(lists)
        plain = np.empty(_MOST_NUMBER_BYTES * (len(numbers) + self.settings.size), np.uint8)
        size = ceil_div(stretches.write_settings(plain, numbers, self.settings), 8)
        fields = b"".join(map(pack_varint, (_MARK, self.fraction, len(escapes))))
        return fields + pack_bytes(plain[:size].tobytes()) + pack_bytes(coded)


def quantise(matrix: np.ndarray, whole: bool, units: np.ndarray | float = 1.0) -> Quantised | None:
    """Quantise rows × channels of any real type in `units`, unless they are too few or range too widely.

    With `whole`, integers come back exactly. What is not finite comes back as `finite_reals` fills it.
    """
    from eidformat.wfl.kernels import fitting  # decoding does not need it

    rows, channels = matrix.shape
    if rows < FEWEST_ROWS:
        return None
    by_channel = np.require(matrix.T, np.float64 if matrix.dtype == np.float16 else matrix.dtype, ("C", "A", "W"))
    ends = np.array([by_channel.min(axis=1), by_channel.max(axis=1)], np.float64)
    if not np.isfinite(ends).all():
        return quantise(finite_reals(matrix), whole, units)
    centres = np.rint((by_channel[:, :: rows // _CENTRED_ROWS | 1].T / units).mean(axis=0))
    spare_bits = _VALUE_BITS - int(np.abs(ends / units - centres).max() + 1).bit_length()
    if spare_bits < 0:
        return None
    fraction = 0 if whole else min(spare_bits, stretches.MAX_FRACTION)
    values, residuals = _room(rows, channels), _room(rows, channels)
    work, fit = stretches.work_for(values.shape[1]), fitting.fit_for(channels, 0 if whole else 1 << fraction)
    maps = np.empty((2, channels))
    # With no bit for the half step, values must be rounded to the nearest.
    maps[0], maps[1] = (1 << fraction) / units, centres * (1 << fraction) if fraction else centres - 0.5
    stretches.interleave(by_channel, maps, work.line, values)
    settings, usuals = np.zeros(channels * stretches.SETTINGS, np.int64), np.empty(channels, np.int64)
    fitting.quantise(values, residuals, settings, usuals, rows, fraction, work, fit)
    return Quantised(rows, fraction, centres.astype(np.int64), values, settings, usuals, residuals)


def read(cursor: Cursor, shape: tuple[int, int]) -> Laned | None:
    """Read a matrix that is coded in time, if it is coded in this way."""
    if not cursor.skip(_MARK, version=2):
        return None
    rows, channels = shape
    fraction, values = cursor.integer("a fraction", stretches.MAX_FRACTION), _room(rows, channels)
    numbers = np.empty(2 * channels + cursor.integer("the number of escapes", values.size), np.int64)
    settings = np.zeros(channels * stretches.SETTINGS, np.int64)
    plain = np.frombuffer(b"".join((cursor.sized(), bytes(bitstream.SLACK))), np.uint8)
    usable = stretches.read_settings(plain, numbers, settings)
    usuals = numbers[channels : 2 * channels].cumsum()
    if not usable or usuals.view(np.uint64).max() > rans.MAX_USUAL:
        raise malformed("a channel's predictor has a setting outside its range")
    rans.read(cursor.sized(), numbers[2 * channels :], usuals, rows, values)
    stretches.restore(values, settings, fraction, stretches.work_for(values.shape[1]))
    return Laned(rows, fraction, numbers[:channels], values)


def _room(rows: int, channels: int) -> np.ndarray:
    steps = ceil_div(rows, ROWS_AT_ONCE) * rans.RUN
    return aligned(channels * steps * WIDE, np.int32).reshape(channels, steps, WIDE)
