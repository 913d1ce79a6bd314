"""Lossless coding: each channel is mapped to whole levels, which are predicted, and whatever else its bits hold."""

import numpy as np

from eidformat.varint import pack_varint
from eidformat.wfl.fields import Cursor, malformed, pack_blob, pack_bytes, pack_real, pack_runs
from eidformat.wfl.kernels import entropy, lattice
from eidformat.wfl.kernels.predictor import MAX_VALUE
from eidformat.wfl.tiles import extras, laned, temporal
from eidformat.wfl.tiles.samples import (
    NO_PATCHES,
    apply_patches,
    bits,
    columns,
    finite_reals,
    pack_patches,
    thinned,
    to_type,
)
from eidformat.wfl.tiles.search import quantise_in_time

# Frozen
# What a channel needs beside its levels: nothing, a correction for each distinct level, each sample's last bits, or
# from version 2 a correction for each sample.
PLAIN, CORRECTED, TAILED, ADJUSTED = range(4)
MAPPING_BYTES = 32  # at most, for each channel

# Tunable
_LAGS = {"fast": [(2, 1)], "default": [(2, 1)], "best": [(2, 1), (4, 4), (12, 4)]}  # of misses and guesses, tried
_FITTED_ROWS = {"fast": 256, "default": 1024, "best": 1024}
_CHECKED_ROWS = 512  # against a lattice, at the fast effort
_TYPICAL_ROWS = 1024
_ROWS_PER_PATCH = 512  # a channel that is wrong more often than this gets corrections, as patches are dear
_NEAR_LEVEL = 0.3  # steps; a sample this close to a level lies on the lattice
_ON_LATTICE = 0.99  # the share of samples that must; the rest may be artefacts or gaps
_OUTLIER = 64  # times a channel's typical size; larger values do not set its step
_LEVEL_BITS = {"fast": 24, "default": 32, "best": 32}  # at most, so that outliers too stay within the predictor's range


def encode(values: np.ndarray, trials: int, effort: str) -> bytes:
    dtype = values.dtype
    reals = finite_reals(values) if dtype.kind == "f" else values
    steps, offsets = find_lattices(reals, dtype, effort)
    kinds = np.where(steps > 0, PLAIN, TAILED if dtype.kind == "f" else PLAIN)
    if not steps.all():
        steps[steps == 0] = _binary_steps(columns(reals, steps == 0), dtype, _LEVEL_BITS[effort])
    if dtype.kind != "f" and (steps == 1).all() and not offsets.any():
        levels, rest = values, pack_bytes(b"") + NO_PATCHES
    else:
        levels = _to_levels(reals, steps, offsets, kinds == TAILED)
        rest = _pack_rest(values, levels, steps, offsets, kinds, effort)
    coded = min((quantise_in_time(levels, trials, True, effort, lags).pack() for lags in _LAGS[effort]), key=len)
    return pack_blob(pack_runs(kinds, pack_varint) + pack_lattices(steps, offsets)) + coded + rest


def _to_levels(reals: np.ndarray, steps: np.ndarray, offsets: np.ndarray, tailed: np.ndarray) -> np.ndarray:
    levels: np.ndarray = reals - offsets
    levels /= steps
    if tailed.any():
        np.trunc(levels, out=levels, where=True if tailed.all() else tailed)
    np.rint(levels, out=levels)
    if not max(-levels.min(), levels.max()) <= MAX_VALUE / 2:
        levels[np.abs(levels) > MAX_VALUE / 2] = 0
    levels += 0.0  # −0 becomes +0, as it will in the decoder
    return levels


def _pack_rest(
    values: np.ndarray, levels: np.ndarray, steps: np.ndarray, offsets: np.ndarray, kinds: np.ndarray, effort: str
) -> bytes:
    """What the levels leave of the values' bits. This settles `kinds`."""
    restored = from_levels(levels, steps, offsets, values.dtype)
    extra = bits(values) - bits(restored)
    if not (kinds.any() or extra.any()):
        return pack_bytes(b"") + NO_PATCHES
    extra *= np.isfinite(values) & (values != restored)  # the rest, −0 among them, is for patches
    often_wrong = (kinds == PLAIN) & (np.count_nonzero(extra, axis=0) > len(values) // _ROWS_PER_PATCH)
    kinds[often_wrong] = ADJUSTED if effort == "fast" and len(values) >= laned.FEWEST_ROWS else CORRECTED
    stream = adjustments = b""
    if ((kinds == CORRECTED) | (kinds == TAILED)).any():
        coder = entropy.encoder(values.size)
        extras.code_corrections(coder, extra, restored, levels, kinds == CORRECTED)
        extras.code_tails(coder, extra, restored, steps, kinds == TAILED)
        stream = entropy.finish(coder)
    if (kinds == ADJUSTED).any():
        adjustments = extras.pack_adjustments(extra, restored, kinds == ADJUSTED)
    return pack_bytes(stream) + adjustments + pack_patches(values, bits(values) != bits(restored))


def read(cursor: Cursor, shape: tuple[int, int], trials: int, dtype: np.dtype) -> np.ndarray:
    mapping = Cursor(cursor.blob(MAPPING_BYTES * shape[1]))
    kinds = mapping.runs(shape[1], lambda: mapping.integer("a mapping", TAILED if cursor.version < 2 else ADJUSTED))
    if dtype.kind != "f" and (kinds == TAILED).any():
        raise malformed("a mapping gives integers a tail")
    steps, offsets = read_lattices(mapping, shape[1])
    if found := laned.read(cursor, shape):
        levels = found.restored if CORRECTED in kinds else None
        restored = found.samples(steps, offsets, dtype)
    else:
        levels = temporal.read(cursor, shape, trials, True)
        restored = from_levels(levels, steps, offsets, dtype)
    stream = cursor.sized()
    if ((kinds == CORRECTED) | (kinds == TAILED)).any():
        coder = entropy.decoder(stream)
        extras.code_corrections(coder, None, restored, levels, kinds == CORRECTED)
        extras.code_tails(coder, None, restored, steps, kinds == TAILED)
    if (kinds == ADJUSTED).any():
        extras.apply_adjustments(cursor, restored, kinds == ADJUSTED)
    return apply_patches(cursor, restored)


def find_lattices(reals: np.ndarray, dtype: np.dtype, effort: str) -> tuple[np.ndarray, np.ndarray]:
    """Each channel's step and offset; a step of 0 where its values are not on a lattice."""
    steps, offsets = np.zeros((2, reals.shape[1]))
    sample = np.array(thinned(reals, _FITTED_ROWS[effort]).T, np.float64, order="C")
    sample.sort()
    rounding = lattice.WHOLE if dtype.kind != "f" else lattice.DOUBLE if dtype.itemsize == 8 else lattice.SINGLE
    lattice.fit_lattices(sample, rounding, steps, offsets)
    fitted = (steps > 0) & np.isfinite(steps + offsets)
    if (doubted := fitted & ((steps != 1) | (dtype.kind == "f"))).any():
        checked = thinned(reals[1:], _CHECKED_ROWS) if effort == "fast" and len(reals) > 1 else reals
        levels = (columns(checked, doubted) - offsets[doubted]) / steps[doubted]
        levels -= np.rint(levels)
        on_lattice = np.abs(levels, out=levels) < _NEAR_LEVEL
        fitted[doubted] = np.count_nonzero(on_lattice, axis=0) >= _ON_LATTICE * len(checked)
    return np.where(fitted, steps, 0), np.where(fitted, offsets, 0)


def pack_lattices(steps: np.ndarray, offsets: np.ndarray) -> bytes:
    return pack_runs(steps, pack_real) + pack_runs(offsets, pack_real)


def read_lattices(mapping: Cursor, channels: int) -> tuple[np.ndarray, np.ndarray]:
    lattices = mapping.runs(channels, mapping.real), mapping.runs(channels, mapping.real)
    mapping.finish()
    if lattices[0].min() <= 0:
        raise malformed("a step between levels is not positive")
    return lattices


def from_levels(levels: np.ndarray, steps: np.ndarray, offsets: np.ndarray, dtype: np.dtype) -> np.ndarray:
    reals = levels * steps
    reals += offsets
    return to_type(reals, dtype)


def _binary_steps(reals: np.ndarray, dtype: np.dtype, level_bits: int) -> np.ndarray:
    """The finest power of two at which large values waste no bits. A few huge ones do not set it."""
    if dtype.kind != "f":
        return np.ones(reals.shape[1])
    sizes = np.abs(thinned(reals, _TYPICAL_ROWS))
    typical = np.partition(sizes, len(sizes) * 7 // 8, axis=0)[len(sizes) * 7 // 8]
    peak = np.abs(reals).max(axis=0)
    exponents = np.frexp(np.where(typical > 0, np.minimum(peak, _OUTLIER * typical), peak))[1]
    info = np.finfo(dtype)
    return np.ldexp(1.0, np.maximum(exponents - min(info.nmant + 1, level_bits), info.minexp - info.nmant))
