"""The range coder."""

from collections.abc import Sequence

from .conventions import reject_if


class RangeDecoder:
    def __init__(self, payload: bytes) -> None:
        self.payload = payload
        self.at = 0
        self.point = (self.next_word() << 32) + self.next_word()
        self.range = 2**64 - 1

    def next_word(self) -> int:
        self.at += 4
        return int.from_bytes(self.payload[self.at - 4 : self.at].ljust(4, b"\0"), "big")

    def symbol(self, table: Sequence[int]) -> int:
        step = self.range >> 24
        q = self.point // step
        reject_if(q >= 2**24, "the payload points outside the table")
        symbol = start = 0
        while q >= start + table[symbol]:
            start += table[symbol]
            symbol += 1
        self.point -= step * start
        self.range = step * table[symbol]
        if self.range < 2**32:
            self.point = (self.point << 32) + self.next_word()
            self.range <<= 32
        return symbol
