"""The payload of a TIMES chunk: when each trial's event happened."""

from itertools import accumulate, pairwise

import numpy as np

from eidformat.errors import FormatError
from eidformat.varint import pack_varint, read_varint

_TICKS = 1_000_000  # a second


def pack_times(seconds: np.ndarray) -> bytes:
    ticks = [0, *(round(second * _TICKS) for second in seconds.tolist())]
    steps = (later - earlier for earlier, later in pairwise(ticks))
    return b"".join(pack_varint(2 * step if step >= 0 else -2 * step - 1) for step in steps)


def unpack_times(payload: bytes | memoryview, count: int) -> list[float]:
    steps, position = [], 0
    for _ in range(count):
        value, position = read_varint(payload, position)
        steps.append(~(value >> 1) if value & 1 else value >> 1)
    if position != len(payload):
        raise FormatError(f"A TIMES chunk holds more than the {count} times that it claims.")
    return [ticks / _TICKS for ticks in accumulate(steps)]
