"""A tile's channels fall into groups by the role that suits them, and each group is coded on its own."""

from collections import Counter
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from eidformat.varint import pack_varint
from eidformat.wfl.fidelity import Fidelity
from eidformat.wfl.fields import Cursor, malformed, pack_array, pack_blob, pack_real, pack_runs
from eidformat.wfl.kernels.predictor import MAX_VALUE
from eidformat.wfl.tiles import exact, lossy
from eidformat.wfl.tiles.samples import (
    Coded,
    apply_patches,
    bits,
    by_channel,
    columns,
    finite_reals,
    pack_patches,
    patched,
    thinned,
)

# Tunable
_ROWS_PER_CHANGE = 64  # a channel that changes less often than this is deflated, not predicted
_TRIED_ROWS = 16  # rule out most wrong gains before a whole channel is converted
_USUAL_GAINS = (1e-6, 1e6)  # from µV to volts, and back


class Role(IntEnum):
    """How a group is coded. The numbers are frozen."""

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

    def select(self, chosen: np.ndarray) -> Tile:
        return replace(self, values=columns(self.values, chosen), bounds=self.bounds[chosen], gains=self.gains[chosen])


def store_groups(values: np.ndarray) -> Coded:
    return pack_runs(np.full(values.shape[1], Role.STORED), pack_varint) + pack_array(values.T), values


def read_groups(cursor: Cursor, shape: tuple[int, int], trials: int, dtype: np.dtype) -> np.ndarray:
    """Decode rows × channels of a native-endian type."""
    highest = Role.STORED if dtype.itemsize > 8 else Role.LEVELLED if dtype.kind == "f" else Role.LOSSY
    roles = cursor.runs(shape[1], lambda: cursor.integer("a channel's role", highest))
    counts = sorted(Counter(roles.tolist()).items())
    groups = {role: _read_group(cursor, Role(role), (shape[0], count), trials, dtype) for role, count in counts}
    if len(groups) == 1:
        return groups[counts[0][0]]
    values = np.empty_like(groups[counts[-1][0]], shape=shape)  # laid out as the coded channels are
    for role, group in groups.items():
        values[:, roles == role] = group
    return values


def encode_groups(tile: Tile) -> Coded:
    values, dtype = tile.values, tile.values.dtype
    if dtype.itemsize > 8:
        return store_groups(values)
    roles, peaks, blank = _first_roles(values)
    units = steps = offsets = allowed = np.zeros(len(roles))
    if tile.bounds.any():
        units = lossy.units_for(tile.bounds, peaks, dtype, tile.fidelity.mode) * ~blank
        roles[(roles == Role.EXACT) & (units > 0)] = Role.LOSSY
        if dtype.kind == "f":
            open_units = np.where(roles == Role.LOSSY, units, np.inf)
            steps, offsets, allowed = lossy.coarse_lattices(values, tile.bounds, open_units, tile.fidelity)
            roles[steps > 0] = Role.LEVELLED
    roles[_rarely_changing(values, roles == Role.EXACT)] = Role.STORED
    gains = _widening_gains(tile, roles == Role.EXACT)
    roles[gains != 0] = Role.WIDENED

    parts, restored = [pack_runs(roles, pack_varint)], values
    for role in sorted(set(roles.tolist())):
        chosen = roles == role
        group, changed = tile.select(chosen), None
        if role in (Role.STORED, Role.CONSTANT):
            packed = pack_array(group.values.T if role == Role.STORED else group.values[0])
        elif role == Role.EXACT:
            packed = exact.encode(group.values, tile.trials, tile.fidelity.effort)
        elif role == Role.LOSSY:
            packed, changed = lossy.encode(group.values, tile.trials, group.bounds, units[chosen], tile.fidelity)
        elif role == Role.WIDENED:
            packed = _encode_widened(group, gains[chosen])
        else:
            packed, changed = _encode_levels(replace(group, bounds=allowed[chosen]), steps[chosen], offsets[chosen])
        parts.append(packed)
        if changed is not None and chosen.all():
            restored = changed
        elif changed is not None:
            restored = restored.copy(order="K")
            restored[:, chosen] = changed
    return b"".join(parts), restored


def _first_roles(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The roles that the range of each channel settles, its largest finite magnitude, and whether it has none."""
    low, high = (by_channel(end, values).astype(np.float64) for end in (np.minimum, np.maximum))
    peaks, blank = np.maximum(-low, high), np.zeros(len(low), bool)
    if not np.isfinite(peaks).all():
        peaks, blank = np.abs(finite_reals(values)).max(axis=0), ~np.isfinite(values).any(axis=0)
    roles = np.full(values.shape[1], Role.EXACT)
    if values.dtype.kind != "f":
        roles[peaks > MAX_VALUE / 2] = Role.STORED
    if (flat := ~(low < high)).any():
        same_bits = (columns(bits(values), flat) == bits(values)[0, flat]).all(axis=0)
        roles[np.flatnonzero(flat)[same_bits]] = Role.CONSTANT
    return roles, peaks, blank


def _rarely_changing(values: np.ndarray, eligible: np.ndarray) -> np.ndarray:
    """Narrow `eligible` to triggers and their like, whose every step would ring through the predictor."""
    fewest = len(values) // _ROWS_PER_CHANGE
    for rows in (values[: 4 * fewest], values):  # the first few clear most channels
        if eligible.any():
            patterns = bits(columns(rows, eligible))
            eligible[eligible] = np.count_nonzero(patterns[1:] != patterns[:-1], axis=0) < fewest
    return eligible


def _read_group(cursor: Cursor, role: Role, shape: tuple[int, int], trials: int, dtype: np.dtype) -> np.ndarray:
    if role == Role.STORED:
        return cursor.array(shape[0] * shape[1], dtype).reshape(shape[::-1]).T
    if role == Role.CONSTANT:
        return np.repeat(cursor.array(shape[1], dtype)[:, None], shape[0], axis=1).T
    if role in (Role.EXACT, Role.LOSSY):
        return (exact if role == Role.EXACT else lossy).read(cursor, shape, trials, dtype)
    mapping = Cursor(cursor.blob(exact.MAPPING_BYTES * shape[1]))
    if role == Role.LEVELLED:
        steps, offsets = exact.read_lattices(mapping, shape[1])
        levels = read_groups(cursor, shape, trials, np.dtype(np.int64))
        return apply_patches(cursor, exact.from_levels(levels, steps, offsets, dtype))
    gains = mapping.runs(shape[1], mapping.real)
    mapping.finish()
    if dtype != np.float64 or not gains.all():
        raise malformed("only float64 can be widened, and by no gain of 0")
    return apply_patches(cursor, read_groups(cursor, shape, trials, np.dtype(np.float32)) * gains)


def _narrow(values: np.ndarray, gains: np.ndarray) -> np.ndarray:
    return (values / gains).astype(np.float32)


def _widening_gains(tile: Tile, eligible: np.ndarray) -> np.ndarray:
    """For each channel a gain that gives its every bit from float32, or 0. Readers leave most recordings so."""
    found = np.zeros(len(eligible))
    if tile.values.dtype != np.float64:
        return found
    for gains in (np.ones(len(found)), tile.gains, *(np.full(len(found), gain) for gain in _USUAL_GAINS)):
        fits = eligible & (found == 0) & np.isfinite(gains) & (gains != 0)
        for rows in (thinned(tile.values, _TRIED_ROWS), tile.values):
            if fits.any():
                part = columns(rows, fits)
                widened = _narrow(part, gains[fits]) * gains[fits]
                # NaN is patched in: which of its bits survive a conversion depends on the CPU.
                fits[fits] = ((bits(widened) == bits(part)) | np.isnan(part)).all(axis=0)
        found[fits] = gains[fits]
    return found


def _encode_widened(tile: Tile, gains: np.ndarray) -> bytes:
    packed, _ = encode_groups(replace(tile, values=_narrow(tile.values, gains), bounds=0 * tile.bounds))
    return pack_blob(pack_runs(gains, pack_real)) + packed + pack_patches(tile.values, np.isnan(tile.values))


def _encode_levels(tile: Tile, steps: np.ndarray, offsets: np.ndarray) -> Coded:
    levels = np.rint((finite_reals(tile.values) - offsets) / steps).astype(np.int64)
    packed, levels = encode_groups(replace(tile, values=levels))
    restored = exact.from_levels(levels, steps, offsets, tile.values.dtype)
    mapping = pack_blob(exact.pack_lattices(steps, offsets))
    return patched(mapping + packed, restored, tile.values, ~np.isfinite(tile.values))
