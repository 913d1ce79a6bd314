"""Unsigned LEB128 integers: seven bits a byte, low bits first."""

from eidformat.errors import FormatError

_MAX_BYTES = 10


def pack_varint(value: int) -> bytes:
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    out.append(value)
    return bytes(out)


def read_varint(data: bytes | memoryview, position: int) -> tuple[int, int]:
    """Return the integer at `position` and the position after it."""
    value = 0
    for place, byte in enumerate(data[position : position + _MAX_BYTES]):
        value |= (byte & 0x7F) << (7 * place)
        if byte < 0x80:
            return value, position + place + 1
    raise FormatError(f"The integer at byte {position} is cut short or longer than {_MAX_BYTES} bytes.")


def pack_signed(value: int) -> bytes:
    return pack_varint(2 * value if value >= 0 else -2 * value - 1)


def read_signed(data: bytes | memoryview, position: int) -> tuple[int, int]:
    value, position = read_varint(data, position)
    return ~(value >> 1) if value & 1 else value >> 1, position
