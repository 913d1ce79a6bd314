"""A whole tile: its groups, then a checksum of the values that they decode to."""

import numpy as np
from zlib_ng.zlib_ng import crc32  # ten times as fast as the standard library's

from eidformat.errors import FormatError
from eidformat.wfl.fields import Cursor
from eidformat.wfl.tiles.roles import Tile, encode_groups, read_groups, store_groups
from eidformat.wfl.tiles.samples import Coded

# Frozen
_BY_CHANNEL = 0  # opens a tile whose checksum runs through one channel after another

# Tunable
_DEFLATE_MARGIN = 64  # bytes: deflating is tried where coding saves no more than a quarter of a tile plus this
_HEAP_BYTES = 31 << 20  # just under the most that glibc will learn to keep

# glibc hands freed arrays back to the system, and faults them in again for the next tile, which can take longer than
# coding it. Once it has seen a block this large freed, it keeps smaller ones. The block is never touched.
np.empty(_HEAP_BYTES, np.uint8)


def encode_tile(tile: Tile, opaque: bool) -> Coded:
    """The tile's bytes and the values that they decode to. `opaque` values are no signal, and are only deflated."""
    with np.errstate(all="ignore"):
        coded = store_groups(tile.values) if opaque else encode_groups(tile)
    if not opaque and len(coded[0]) >= tile.values.nbytes * 3 // 4 - _DEFLATE_MARGIN:
        coded = min(coded, store_groups(tile.values), key=lambda each: len(each[0]))
    packed, restored = coded
    if tile.fidelity.effort == "fast":
        return b"".join((bytes([_BY_CHANNEL]), packed, checksum(restored.T))), restored
    return packed + checksum(restored), restored


def read_tile(cursor: Cursor, shape: tuple[int, int], trials: int, dtype: np.dtype) -> np.ndarray:
    """Decode a tile that ends its chunk, to rows × channels of a native-endian type."""
    by_channel = cursor.skip(_BY_CHANNEL, version=2)
    with np.errstate(all="ignore"):
        values = np.asarray(read_groups(cursor, shape, trials, dtype), order="F" if by_channel else "C")
    stated = cursor.take(4)
    cursor.finish()
    if checksum(values.T if by_channel else values) != stated:
        raise FormatError(
            "A tile of the WFL slice decodes to other values than were encoded. Its bytes are intact, so either its "
            "encoder was faulty, or a library in this process has changed how floats are rounded."
        )
    return values


def checksum(values: np.ndarray) -> bytes:
    stored = np.ascontiguousarray(values, values.dtype.newbyteorder("<")).view(np.uint8)
    return crc32(stored.data).to_bytes(4, "little")
