"""The WFL slice, conventions: its arithmetic, its fields and the types of its values."""

import math
import struct
import zlib
from collections.abc import Callable
from dataclasses import dataclass

from .conventions import Reader, RejectError, reject_if

SINGLE = struct.Struct("<f")


def f32(x: float) -> float:
    try:
        return SINGLE.unpack(SINGLE.pack(x))[0]
    except OverflowError:
        return math.copysign(math.inf, x)


def clip(x: float, low: float, high: float) -> float:
    return min(max(x, low), high)


@dataclass(frozen=True)
class Type:
    """The type of a column. Values are held as bit patterns, which keeps NaNs and signed zeros as they are."""

    size: int
    code: str = ""  # as in the struct module; a 16-byte float has none

    @property
    def is_float(self) -> bool:
        return self.code in FLOATS

    def number(self, bits: int) -> float:
        return struct.unpack("<" + self.code, bits.to_bytes(self.size, "little"))[0]

    def bits(self, number: float) -> int:
        return int.from_bytes(struct.pack("<" + self.code, number), "little")

    def narrow(self, x: float) -> int:
        if self.is_float:
            m, e = FLOATS[self.code]
            largest = (2 - 2.0**-m) * 2.0 ** (1 - e)
            return self.bits(clip(x, -largest, largest))
        low = -(256**self.size // 2) if self.code.islower() else 0
        return self.bits(clip(round(clip(x, -(2**53), 2**53)), low, low + 256**self.size - 1))


FLOATS = {"e": (10, -14), "f": (23, -126), "d": (52, -1022)}
UINT32, INT64, FLOAT32, FLOAT64 = Type(4, "I"), Type(8, "q"), Type(4, "f"), Type(8, "d")


class Fields(Reader):
    def __init__(self, data: bytes, version: int = 1) -> None:
        super().__init__(data)
        self.version = version
        self.features: set[str] = set()  # the roles, kinds and methods met, so that tests can tell what they cover

    def mark(self, value: int) -> bool:
        """From version 2, pass over the next byte if it has this value."""
        found = self.version >= 2 and self.data[self.at : self.at + 1] == bytes([value])
        self.at += found
        return found

    def sized(self) -> bytes:
        return self.take(self.varint())

    def bounded(self, low: int, high: int) -> int:
        value = self.varint()
        reject_if(not low <= value <= high, f"{value} is outside {low}..{high}")
        return value

    def real(self) -> float:
        data = self.sized()
        reject_if(len(data) > 8, "a real of more than 8 bytes")
        (value,) = struct.unpack(">d", data.ljust(8, b"\0"))
        reject_if(not math.isfinite(value), "a real that is not finite")
        return value

    def blob(self, limit: int) -> bytes:
        v = self.varint()
        data = self.take(v >> 1)
        if v % 2:
            inflater = zlib.decompressobj(-15)
            try:
                data = inflater.decompress(data, limit + 1)
            except zlib.error as error:
                raise RejectError("an invalid DEFLATE stream") from error
            reject_if(not inflater.eof or inflater.unused_data, "a DEFLATE stream does not end with its blob")
        reject_if(len(data) > limit, "a blob is past its limit")
        return data

    def runs(self, n: int, field: Callable[[], float]) -> list:
        values: list = []
        while len(values) < n:
            length = self.bounded(1, n - len(values))
            values += length * [field()]
        return values

    def array(self, n: int, type_: Type) -> list[int]:
        data = self.blob(n * type_.size)
        reject_if(len(data) != n * type_.size, "an array of another size")
        return [int.from_bytes(data[i::n], "little") for i in range(n)]
