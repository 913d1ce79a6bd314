"""Lossless coding: each channel is mapped to whole levels, which are predicted, and whatever else its bits hold."""

import numpy as np

from eidformat.varint import pack_varint
from eidformat.wfl.fields import Cursor, malformed, pack_blob, pack_bytes, pack_real, pack_runs
from eidformat.wfl.kernels import entropy, lattice
from eidformat.wfl.kernels.predictor import MAX_VALUE
from eidformat.wfl.tiles import laned, temporal
from eidformat.wfl.tiles.samples import apply_patches, bits, columns, finite_reals, pack_patches, thinned, to_type
from eidformat.wfl.tiles.search import quantise_in_time

# Frozen
# What a channel needs beside its levels: nothing, a correction for each distinct level, or each sample's last bits.
PLAIN, CORRECTED, TAILED = range(3)
MAPPING_BYTES = 32  # at most, for each channel

# Tunable
_LAGS = {"fast": [(2, 1)], "default": [(2, 1)], "best": [(2, 1), (4, 4), (12, 4)]}  # of misses and guesses, tried
_FITTED_ROWS = 1024
_ROWS_PER_PATCH = 512  # a channel that is wrong more often than this gets corrections, as patches are dear
_NEAR_LEVEL = 0.3  # steps; a sample this close to a level lies on the lattice
_ON_LATTICE = 0.99  # the share of samples that must; the rest may be artefacts or gaps
_OUTLIER = 64  # times a channel's typical size; larger values do not set its step
_LEVEL_BITS = {"fast": 24, "default": 32, "best": 32}  # at most, so that outliers too stay within the predictor's range


def encode(values: np.ndarray, trials: int, effort: str) -> bytes:
    reals = finite_reals(values)
    steps, offsets = find_lattices(reals, values.dtype)
    kinds = np.where(steps > 0, PLAIN, TAILED if values.dtype.kind == "f" else PLAIN)
    if not steps.all():
        steps[steps == 0] = _binary_steps(columns(reals, steps == 0), values.dtype, _LEVEL_BITS[effort])
    levels = (reals - offsets) / steps
    levels = np.where(kinds == TAILED, np.trunc(levels), np.rint(levels)) if kinds.any() else np.rint(levels)
    levels[np.abs(levels) > MAX_VALUE / 2] = 0
    levels += 0.0  # −0 becomes +0, as it will in the decoder
    restored = from_levels(levels, steps, offsets, values.dtype)
    extra = bits(values) - bits(restored)
    wrong = extra != 0
    stream = b""
    if wrong.any() or kinds.any():
        extra *= np.isfinite(values) & (values != restored)  # the rest, −0 among them, is for patches
        kinds[(kinds == PLAIN) & (np.count_nonzero(extra, axis=0) > len(values) // _ROWS_PER_PATCH)] = CORRECTED
        coder = entropy.encoder(values.size)
        _code_extra(coder, extra, restored, levels, kinds, steps)
        stream = entropy.finish(coder) if kinds.any() else b""
        wrong = bits(values) != bits(restored)
    coded = min((quantise_in_time(levels, trials, True, effort, lags).pack() for lags in _LAGS[effort]), key=len)
    mapping = pack_blob(pack_runs(kinds, pack_varint) + pack_lattices(steps, offsets))
    return mapping + coded + pack_bytes(stream) + pack_patches(values, wrong)


def read(cursor: Cursor, shape: tuple[int, int], trials: int, dtype: np.dtype) -> np.ndarray:
    mapping = Cursor(cursor.blob(MAPPING_BYTES * shape[1]))
    kinds = mapping.runs(shape[1], lambda: mapping.integer("a mapping", TAILED if dtype.kind == "f" else CORRECTED))
    steps, offsets = read_lattices(mapping, shape[1])
    if found := laned.read(cursor, shape):
        restored = found.samples(steps, offsets, dtype)
    else:
        levels = temporal.read(cursor, shape, trials, True)
        restored = from_levels(levels, steps, offsets, dtype)
    stream = cursor.sized()
    if kinds.any():
        _code_extra(entropy.decoder(stream), None, restored, found.restored if found else levels, kinds, steps)
    return apply_patches(cursor, restored)


def find_lattices(reals: np.ndarray, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    """Each channel's step and offset; a step of 0 where its values are not on a lattice."""
    steps, offsets = np.zeros((2, reals.shape[1]))
    sample = np.array(thinned(reals, _FITTED_ROWS).T, order="C")
    sample.sort()
    rounding = lattice.WHOLE if dtype.kind != "f" else lattice.DOUBLE if dtype.itemsize == 8 else lattice.SINGLE
    lattice.fit_lattices(sample, rounding, steps, offsets)
    fitted = (steps > 0) & np.isfinite(steps + offsets)
    if (doubted := fitted & ((steps != 1) | (dtype.kind == "f"))).any():
        levels = (columns(reals, doubted) - offsets[doubted]) / steps[doubted]
        on_lattice = np.abs(levels - np.rint(levels)) < _NEAR_LEVEL
        fitted[doubted] = np.count_nonzero(on_lattice, axis=0) >= _ON_LATTICE * len(reals)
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
    sizes = np.abs(thinned(reals, _FITTED_ROWS))
    typical = np.partition(sizes, len(sizes) * 7 // 8, axis=0)[len(sizes) * 7 // 8]
    peak = np.abs(reals).max(axis=0)
    exponents = np.frexp(np.where(typical > 0, np.minimum(peak, _OUTLIER * typical), peak))[1]
    info = np.finfo(dtype)
    return np.ldexp(1.0, np.maximum(exponents - min(info.nmant + 1, level_bits), info.minexp - info.nmant))


def _code_extra(
    coder: entropy.Coder,
    extra: np.ndarray | None,
    restored: np.ndarray,
    levels: np.ndarray,
    kinds: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Write `extra`, or with None read it, and add it to the bit patterns of `restored`, channel by channel."""
    patterns = bits(restored)
    if (chosen := kinds == CORRECTED).any():
        wholes = np.ascontiguousarray(columns(levels, chosen).T, np.int64)
        first = np.empty(wholes.size, np.int64)
        lattice.find_repeats(wholes, first, np.full(lattice.MEMORY, -1))
        fresh = first == np.arange(len(first))
        corrections = np.zeros(len(first), np.int64) if extra is None else extra.T[chosen].astype(np.int64).ravel()
        coded = np.where(np.abs(corrections[fresh].astype(float)) < MAX_VALUE, corrections[fresh], 0)
        entropy.code_series(coder, extra is None, coded)
        corrections[fresh] = coded
        patterns[:, chosen] += corrections[first].reshape(wholes.shape).T.astype(patterns.dtype)
    if (chosen := kinds == TAILED).any():
        info, coarse = np.finfo(restored.dtype), columns(restored, chosen)
        last_place = np.maximum(np.frexp(coarse)[1] - 1, info.minexp) - info.nmant
        widths = np.clip(np.frexp(steps[chosen])[1] - 1 - last_place, 0, info.nmant) * (coarse != 0)
        if extra is None:
            tails = np.zeros(widths.shape, np.int64)
        else:
            tails = columns(extra, chosen) & ((np.int64(1) << widths) - 1)
        entropy.code_bits(coder, extra is None, tails.reshape(-1), widths.astype(np.int64).reshape(-1))
        patterns[:, chosen] += tails.astype(patterns.dtype)
