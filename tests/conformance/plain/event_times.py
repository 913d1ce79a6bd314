"""Event times."""

from itertools import accumulate

from .container import EVENT_TIMES, File
from .conventions import Reader


def read_event_times(file: File) -> list[int] | None:
    """Give each trial's time in microseconds, or None unless every chunk of a whole OCL has times."""
    payloads = {chunk.index: chunk.payload for chunk in file.skippable if chunk.kind == EVENT_TIMES}
    chunks = file.semantic.get("ocl", [])
    if not chunks or any(chunk.index not in payloads for chunk in chunks):
        return None
    times: list[int] = []
    for chunk in chunks:
        reader = Reader(payloads[chunk.index])
        times += accumulate(reader.signed_varint() for _ in range(chunk.count))
        reader.finish()
    return times
