"""A whole tile: its groups, then a checksum of the values that they decode to."""

import zlib

import numpy as np

from eidformat.errors import FormatError
from eidformat.wfl.fields import Cursor
from eidformat.wfl.tiles.roles import Tile, encode_groups, read_groups, store_groups
from eidformat.wfl.tiles.samples import Coded

# Tunable
_DEFLATE_MARGIN = 64  # bytes: deflating is tried where coding saves no more than a quarter of a tile plus this


def encode_tile(tile: Tile, opaque: bool) -> Coded:
    """The tile's bytes and the values that they decode to. `opaque` values are no signal, and are only deflated."""
    with np.errstate(all="ignore"):
        coded = store_groups(tile.values) if opaque else encode_groups(tile)
    if not opaque and len(coded[0]) >= tile.values.nbytes * 3 // 4 - _DEFLATE_MARGIN:
        coded = min(coded, store_groups(tile.values), key=lambda each: len(each[0]))
    return coded[0] + checksum(coded[1]), coded[1]


def read_tile(cursor: Cursor, shape: tuple[int, int], trials: int, dtype: np.dtype) -> np.ndarray:
    """Decode a tile that ends its chunk, to contiguous rows × channels of a native-endian type."""
    with np.errstate(all="ignore"):
        values = np.ascontiguousarray(read_groups(cursor, shape, trials, dtype))
    stated = cursor.take(4)
    cursor.finish()
    if checksum(values) != stated:
        raise FormatError(
            "A tile of the WFL slice decodes to other values than were encoded. Its bytes are intact, so either its "
            "encoder was faulty, or a library in this process has changed how floats are rounded."
        )
    return values


def checksum(values: np.ndarray) -> bytes:
    stored = np.ascontiguousarray(values, values.dtype.newbyteorder("<")).view(np.uint8)
    return zlib.crc32(stored.data).to_bytes(4, "little")
