"""Conventions: rejection, and the fields that every section uses."""


class RejectError(Exception):
    """The specification says to stop with an error."""


def reject_if(condition: object, reason: str) -> None:
    if condition:
        raise RejectError(reason)


class Reader:
    """Fields, one after the other."""

    def __init__(self, data: bytes, at: int = 0) -> None:
        self.data = data
        self.at = at

    @property
    def left(self) -> int:
        return len(self.data) - self.at

    def take(self, size: int) -> bytes:
        reject_if(size > self.left, "a field runs past the end")
        self.at += size
        return self.data[self.at - size : self.at]

    def byte(self) -> int:
        return self.take(1)[0]

    def varint(self, longest: int = 10) -> int:
        value = 0
        for place in range(longest):
            byte = self.byte()
            value |= (byte & 0x7F) << 7 * place
            if byte < 0x80:
                return value
        raise RejectError(f"a varint has more than {longest} bytes")

    def signed_varint(self) -> int:
        value = self.varint()
        return -(value + 1) // 2 if value % 2 else value // 2

    def finish(self) -> None:
        reject_if(self.left, "bytes are left over")
