"""Tiles of a packed track: bytes that are no signal, as one Zstandard frame each."""

from compression import zstd

import numpy as np

from eidformat.wfl.descriptor import MAX_PACKED_TILE, Track
from eidformat.wfl.fields import malformed

# Frozen
_LARGEST_WINDOW = 23  # bits

# Tunable
_LEVELS = {"fast": 3, "default": 17, "best": 19}
_QUICK_LEVEL = 1
_HOPELESS = 0.98  # bytes that the quick level leaves at this share of their size are compressed already


def packed_track(size: int) -> Track:
    return Track(np.dtype("u1"), (size,), tile=(1, 1, MAX_PACKED_TILE), packed=True)


def pack_tile(content: np.ndarray, effort: str) -> bytes:
    data = content.tobytes()
    quick = zstd.compress(data, _QUICK_LEVEL)
    return quick if len(quick) > _HOPELESS * len(data) else zstd.compress(data, _LEVELS[effort])


def unpack_tile(payload: bytes | memoryview, size: int) -> np.ndarray:
    """The tile as `size` rows of one column."""
    decompressor = zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: _LARGEST_WINDOW})
    try:
        data = decompressor.decompress(payload, size + 1)
    except zstd.ZstdError:
        raise malformed("packed bytes are invalid") from None
    if len(data) != size or not decompressor.eof or decompressor.unused_data:
        raise malformed("packed bytes do not fill their tile")
    return np.frombuffer(data, np.uint8).reshape(size, 1)
