"""A tile's channels fall into groups by the role that suits them, and each group is coded on its own."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from eegcodec.waveform.fidelity import Fidelity
from eegcodec.waveform.fields import Cursor, malformed, pack_array, pack_blob, pack_real, pack_runs
from eegcodec.waveform.kernels.predictor import MAX_VALUE
from eegcodec.waveform.tiles import exact, lossy
from eegcodec.waveform.tiles.samples import apply_patches, bits, columns, finite_reals, pack_patches
from eidformat.varint import pack_varint

_GLANCE = 256  # rows that decide whether a costlier test of the whole channel is worth making


class Role(IntEnum):
    STORED = 0  # deflated bytes
    CONSTANT = 1
    EXACT = 2
    LOSSY = 3
    WIDENED = 4  # float64 that is float32 times a gain
    LEVELLED = 5  # floats on a lattice so coarse that lossy coding does better on its whole levels


@dataclass(frozen=True)
class Tile:
    """Native-endian rows × channels, the rows being `trials` runs of equal length, and how to code each channel."""

    values: np.ndarray
    trials: int
    fidelity: Fidelity
    bounds: np.ndarray  # in the unit of the values; 0 where a channel must be exact
    gains: np.ndarray  # what a reader may have multiplied the channel by

    def select(self, chosen: np.ndarray) -> "Tile":
        return replace(self, values=columns(self.values, chosen), bounds=self.bounds[chosen], gains=self.gains[chosen])


def encode_tile(tile: Tile) -> bytes:
    with np.errstate(all="ignore"):
        coded = _encode(tile)
    if len(coded) < tile.values.nbytes * 3 // 4 - 64:
        return coded
    return min(coded, store_tile(tile.values), key=len)


def store_tile(values: np.ndarray) -> bytes:
    return pack_runs(np.full(values.shape[1], Role.STORED), pack_varint) + pack_array(values.T)


def read_tile(cursor: Cursor, shape: tuple[int, int], trials: int, dtype: np.dtype) -> np.ndarray:
    """Decode rows × channels of a native-endian type."""
    highest = Role.STORED if dtype.itemsize > 8 else Role.LEVELLED if dtype.kind == "f" else Role.LOSSY
    roles = cursor.runs(shape[1], lambda: cursor.integer("a channel's role", highest))
    values = np.empty(shape, dtype)
    with np.errstate(all="ignore"):
        for role in sorted(set(roles.tolist())):
            chosen = roles == role
            group = _read_group(cursor, Role(role), (shape[0], int(chosen.sum())), trials, dtype)
            if group.shape == shape:
                return group
            values[:, chosen] = group
    return values


def _encode(tile: Tile) -> bytes:
    values, dtype = tile.values, tile.values.dtype
    if dtype.itemsize > 8:
        return store_tile(values)
    low, high = values.min(axis=0).astype(np.float64), values.max(axis=0).astype(np.float64)
    peaks = np.maximum(-low, high)
    if not np.isfinite(peaks).all():
        peaks = np.abs(finite_reals(values)).max(axis=0)
    roles = np.full(values.shape[1], Role.EXACT)
    if dtype.kind != "f":
        roles[peaks > MAX_VALUE / 2] = Role.STORED
    if (flat := ~(low < high)).any():
        roles[np.flatnonzero(flat)[(bits(values)[:, flat] == bits(values)[0, flat]).all(axis=0)]] = Role.CONSTANT

    units = steps = offsets = np.zeros(len(roles))
    if tile.bounds.any():
        units = lossy.units_for(tile.bounds, peaks, dtype, tile.fidelity.mode) * np.isfinite(values).any(axis=0)
        roles[(roles == Role.EXACT) & (units > 0)] = Role.LOSSY
        if dtype.kind == "f":
            steps, offsets = _coarse_lattices(tile, np.where(roles == Role.LOSSY, units, np.inf))
            roles[steps > 0] = Role.LEVELLED
    gains = _widening_gains(tile, roles == Role.EXACT)
    roles[gains != 0] = Role.WIDENED

    parts = [pack_runs(roles, pack_varint)]
    for role in sorted(set(roles.tolist())):
        chosen = roles == role
        group = tile.select(chosen)
        if role in (Role.STORED, Role.CONSTANT):
            parts.append(pack_array(group.values.T if role == Role.STORED else group.values[0]))
        elif role == Role.EXACT:
            parts.append(exact.encode(group.values, tile.trials, tile.fidelity.effort))
        elif role == Role.LOSSY:
            # Constant channels make no error, and leave their share of an RMS bound to the others.
            slack = 1 + np.count_nonzero(tile.bounds[(roles == Role.CONSTANT) & np.isfinite(low)]) / chosen.sum()
            parts.append(lossy.encode(group.values, tile.trials, group.bounds, units[chosen], tile.fidelity, slack))
        elif role == Role.WIDENED:
            narrow = replace(group, values=_narrow(group.values, gains[chosen]), bounds=0 * group.bounds)
            parts += [pack_blob(pack_runs(gains[chosen], pack_real)), _encode(narrow)]
        else:
            parts.append(_encode_levels(group, steps[chosen], offsets[chosen]))
    return b"".join(parts)


def _read_group(cursor: Cursor, role: Role, shape: tuple[int, int], trials: int, dtype: np.dtype) -> np.ndarray:
    if role == Role.STORED:
        return cursor.array(shape[0] * shape[1], dtype).reshape(shape[::-1]).T
    if role == Role.CONSTANT:
        return np.repeat(cursor.array(shape[1], dtype)[None], shape[0], axis=0)
    if role in (Role.EXACT, Role.LOSSY):
        return (exact if role == Role.EXACT else lossy).read(cursor, shape, trials, dtype)
    mapping = Cursor(cursor.blob(32 * shape[1]))
    if role == Role.LEVELLED:
        steps, offsets = exact.read_lattices(mapping, shape[1])
        levels = read_tile(cursor, shape, trials, np.dtype(np.int64))
        return apply_patches(cursor, exact.from_levels(levels, steps, offsets, dtype))
    gains = mapping.runs(shape[1], mapping.real)
    mapping.finish()
    if dtype != np.float64 or not gains.all():
        raise malformed("only float64 can be widened, and by no gain of 0")
    return read_tile(cursor, shape, trials, np.dtype(np.float32)) * gains


def _narrow(values: np.ndarray, gains: np.ndarray) -> np.ndarray:
    return (values / gains).astype(np.float32)


def _widening_gains(tile: Tile, eligible: np.ndarray) -> np.ndarray:
    """For each channel a gain that gives its every bit from float32, or 0. Readers leave most recordings so."""
    found = np.zeros(len(eligible))
    if tile.values.dtype != np.float64:
        return found
    for gains in (np.ones(len(found)), tile.gains, np.full(len(found), 1e-6), np.full(len(found), 1e6)):
        fits = eligible & (found == 0) & np.isfinite(gains) & (gains != 0)
        for rows in (tile.values[:: -(-len(tile.values) // 16)], tile.values):
            if fits.any():
                part = columns(rows, fits)
                # NaN is left out: which of its bits survive a conversion depends on the CPU.
                fits[fits] = ((bits(_narrow(part, gains[fits]) * gains[fits]) == bits(part)) & (part == part)).all(0)
        found[fits] = gains[fits]
    return found


def _level_bounds(bounds: np.ndarray, steps: np.ndarray, misfits: np.ndarray, mode: str) -> np.ndarray:
    levels = (bounds * (1 - 2**-9) - misfits) / steps
    return np.floor(levels) if mode == "max-error" else levels


def _coarse_lattices(tile: Tile, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Steps and offsets of the channels where an error of whole levels is a wider step than `units`; else zeros."""
    steps, offsets = np.zeros((2, len(units)))
    gaps = np.abs(np.diff(tile.values[:_GLANCE], axis=0))
    likely = np.where(gaps > 0, gaps, np.inf).min(axis=0, initial=np.inf) > units / 8
    # Splitting channels between groups costs their prediction from each other.
    if 2 * np.count_nonzero(likely) > np.count_nonzero(units < np.inf):
        group = tile.select(likely)
        reals = finite_reals(group.values)
        found, shifts = exact.find_lattices(reals, group.values.dtype)
        levels = np.rint((reals - shifts) / found)
        misfits = np.abs(exact.from_levels(levels, found, shifts, group.values.dtype) - reals).max(axis=0)
        allowed = _level_bounds(group.bounds, found, misfits, tile.fidelity.mode)
        usable = (found > 0) & (allowed >= 0) & (np.abs(levels).max(axis=0) < MAX_VALUE / 2)
        widths = (2 * allowed + 1) * found if tile.fidelity.mode == "max-error" else found / 1.2
        if 2 * np.count_nonzero(usable & (widths > 1.05 * units[likely])) > np.count_nonzero(units < np.inf):
            steps[likely], offsets[likely] = found * usable, shifts * usable
    return steps, offsets


def _encode_levels(tile: Tile, steps: np.ndarray, offsets: np.ndarray) -> bytes:
    reals, dtype = finite_reals(tile.values), tile.values.dtype
    levels = np.rint((reals - offsets) / steps)
    misfits = np.abs(exact.from_levels(levels, steps, offsets, dtype) - reals).max(axis=0)
    bounds = _level_bounds(tile.bounds, steps, misfits, tile.fidelity.mode) * (tile.fidelity.mode == "max-error")
    coded = _encode(replace(tile, values=levels.astype(np.int64), bounds=bounds))
    wrong = ~np.isfinite(tile.values)
    if bounds.any():  # neighbouring levels round differently, so only decoding shows the true error
        restored = exact.from_levels(
            read_tile(Cursor(coded), levels.shape, tile.trials, np.dtype(np.int64)), steps, offsets, dtype
        )
        wrong |= np.abs(restored - reals) > tile.bounds * (1 - 2**-10)
    return pack_blob(exact.pack_lattices(steps, offsets)) + coded + pack_patches(tile.values, wrong)
