"""Event times."""

from itertools import accumulate

from .container import EVENT_TIMES, File
from .conventions import Reader


def read_event_times(file: File) -> list[int | None]:
    """Give the time of each trial of a whole OCL slice in microseconds, or None where it has none."""
    payloads = {chunk.index: chunk.payload for chunk in file.skippable if chunk.kind == EVENT_TIMES}
    times: list[int | None] = []
    for chunk in file.semantic["ocl"]:
        if chunk.index in payloads:
            reader = Reader(payloads[chunk.index])
            times += accumulate(reader.signed_varint() for _ in range(chunk.count))
            reader.finish()
        else:
            times += chunk.count * [None]
    return times
