"""The payload of a TIMES chunk: when each trial's event happened."""

from itertools import accumulate, pairwise

import numpy as np

from eidformat.errors import FormatError
from eidformat.varint import pack_signed, read_signed

_TICKS = 1_000_000  # a second


def pack_times(seconds: np.ndarray) -> bytes:
    ticks = [0, *(round(second * _TICKS) for second in seconds.tolist())]
    return b"".join(pack_signed(later - earlier) for earlier, later in pairwise(ticks))


def unpack_times(payload: bytes | memoryview, count: int) -> list[float]:
    steps, position = [], 0
    for _ in range(count):
        step, position = read_signed(payload, position)
        steps.append(step)
    if position != len(payload):
        raise FormatError(f"A TIMES chunk holds more than the {count} times that it claims.")
    return [ticks / _TICKS for ticks in accumulate(steps)]
