"""The small fields that descriptors and tiles are made of, to bytes and back."""

import math
import struct
import zlib
from collections.abc import Callable
from itertools import groupby

import numpy as np

from eidformat.container import FIRST_VERSION
from eidformat.errors import FormatError
from eidformat.varint import pack_varint, read_varint

# Frozen
_RAW_DEFLATE = -15  # zlib's `wbits` for a stream without header or checksum

# Tunable
_SHORT_REAL = 3  # bytes, which leave 12 bits of mantissa: a step loses at most 0.025%
_TOO_SHORT_TO_DEFLATE = 12  # bytes


def ceil_div(count: int, size: int) -> int:
    return (count + size - 1) // size


def malformed(what: str) -> FormatError:
    return FormatError(f"The WFL slice is malformed: {what}.")


def pack_real(value: float) -> bytes:
    """A big-endian float64 without its trailing zero bytes."""
    return pack_bytes(struct.pack(">d", value).rstrip(b"\0"))


def shorten(value: float | np.ndarray) -> np.ndarray:
    """Round float64 towards zero, to what `pack_real` stores in few bytes."""
    kept_bits = -1 << (64 - 8 * _SHORT_REAL)
    return (np.array(value, np.float64).view(np.int64) & kept_bits).view(np.float64)


def pack_bytes(data: bytes) -> bytes:
    return pack_varint(len(data)) + data


def pack_blob(data: bytes) -> bytes:
    """Bytes, deflated where that is shorter."""
    deflated = zlib.compress(data, wbits=_RAW_DEFLATE) if len(data) > _TOO_SHORT_TO_DEFLATE else data
    if len(deflated) < len(data):
        return pack_varint(2 * len(deflated) + 1) + deflated
    return pack_varint(2 * len(data)) + data


def pack_runs(values: np.ndarray, pack: Callable[[int], bytes] | Callable[[float], bytes]) -> bytes:
    """One value a channel, as runs of equal values."""
    return b"".join(pack_varint(len(list(run))) + pack(value) for value, run in groupby(values.tolist()))


def pack_array(values: np.ndarray) -> bytes:
    """All the lowest bytes of an array's little-endian values, then the next ones, and so on, in a blob."""
    flat = np.ascontiguousarray(values, values.dtype.newbyteorder("<")).reshape(-1)
    return pack_blob(flat.view(np.uint8).reshape(-1, flat.itemsize).T.tobytes())


class Cursor:
    """Reads fields from untrusted bytes. Every size is checked against a limit before anything is made."""

    def __init__(self, data: bytes | memoryview, version: int = FIRST_VERSION) -> None:
        self.version = version  # of the file, which decides what some fields may hold
        self._data = memoryview(data)
        self._position = 0

    def take(self, count: int) -> memoryview:
        if count > len(self._data) - self._position:
            raise malformed("a field runs past the end of its chunk")
        self._position += count
        return self._data[self._position - count : self._position]

    def rest(self) -> memoryview:
        return self.take(len(self._data) - self._position)

    def finish(self) -> None:
        if self._position != len(self._data):
            raise malformed("bytes are left over after the last field")

    def integer(self, what: str, limit: int, least: int = 0) -> int:
        try:
            value, self._position = read_varint(self._data, self._position)
        except FormatError:
            raise malformed(f"{what} is cut short or too long") from None
        if not least <= value <= limit:
            raise malformed(f"{what} is {value:,}, outside {least:,} to {limit:,}")
        return value

    def skip(self, mark: int, version: int) -> bool:
        """Pass over the next byte if it is `mark` and the file's version has that mark."""
        found = self.version >= version and self._position < len(self._data) and self._data[self._position] == mark
        self._position += found
        return found

    def sized(self) -> memoryview:
        return self.take(self.integer("a length", len(self._data)))

    def real(self) -> float:
        stored = bytes(self.take(self.integer("the length of a number", 8)))
        value: float = struct.unpack(">d", stored.ljust(8, b"\0"))[0]
        if not math.isfinite(value):
            raise malformed("a number is not finite")
        return value

    def blob(self, limit: int) -> bytes:
        length, deflated = divmod(self.integer("a length", 2 * len(self._data) + 1), 2)
        data = bytes(self.take(length))
        if deflated:
            inflater = zlib.decompressobj(wbits=_RAW_DEFLATE)
            try:
                data = inflater.decompress(data, limit + 1)
            except zlib.error:
                raise malformed("deflated bytes are invalid") from None
            if len(data) <= limit and (not inflater.eof or inflater.unused_data):
                raise malformed("deflated bytes do not end with their field")
        if len(data) > limit:
            raise malformed(f"a field is longer than its limit of {limit:,} bytes")
        return data

    def runs(self, count: int, read: Callable[[], float]) -> np.ndarray:
        values: list[float] = []
        while len(values) < count:
            length = self.integer("a run's length", count - len(values), 1)
            values += [read()] * length
        return np.array(values)

    def array(self, count: int, dtype: np.dtype) -> np.ndarray:
        data = self.blob(count * dtype.itemsize)
        if len(data) != count * dtype.itemsize:
            raise malformed("stored values do not fill their place")
        planes = np.frombuffer(data, np.uint8).reshape(dtype.itemsize, count)
        return planes.T.copy().reshape(-1).view(dtype.newbyteorder("<")).astype(dtype, copy=False)
