"""Going through the bytes of a file of any length, a little at a time."""

import zlib
from collections.abc import Iterator

import numpy as np

from eegcodec.support.files import release

_STRETCH = 1 << 21  # bytes


def stretches(size: int) -> Iterator[slice]:
    return (slice(start, min(start + _STRETCH, size)) for start in range(0, size, _STRETCH))


def checksum(content: np.ndarray) -> int:
    crc = 0
    for stretch in stretches(len(content)):
        crc = zlib.crc32(content[stretch], crc)
        release(content)
    return crc


class ByteStream:
    """Hands out bytes in other amounts than they come in."""

    def __init__(self, pieces: Iterator[np.ndarray]) -> None:
        self._pieces, self._held = pieces, np.empty(0, np.uint8)

    def take(self, count: int) -> np.ndarray:
        """Raises ValueError if there are too few."""
        parts, size = [self._held], len(self._held)
        while size < count:
            if (piece := next(self._pieces, None)) is None:
                raise ValueError("its tracks do not fill its files")
            parts.append(piece)
            size += len(piece)
        joined = np.concatenate(parts) if len(parts) > 1 else self._held
        self._held = joined[count:]
        return joined[:count]
