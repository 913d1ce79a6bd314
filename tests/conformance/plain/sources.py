"""Sources."""

import zlib
from itertools import accumulate

from .container import SOURCES, File
from .conventions import Reader, RejectError, reject_if


def read_sources(file: File) -> list[list[int | str | None]]:
    """Give the row and the marker of each trial of a whole OCL slice, with None for what is not stated."""
    payloads = {chunk.index: chunk.payload for chunk in file.skippable if chunk.kind == SOURCES}
    found = []
    for chunk in file.semantic["ocl"]:
        rows = markers = chunk.count * [None]
        if chunk.index in payloads:
            reader = Reader(inflate(payloads[chunk.index]))
            fields = reader.byte()
            reject_if(fields > 3, "a reserved bit of Fields")
            if fields & 1:
                rows = list(accumulate(reader.signed_varint() for _ in range(chunk.count)))
                reject_if(min(rows) < 0, "a negative row")
            if fields & 2:
                markers = read_markers(reader, chunk.count)
            reader.finish()
        found += [[row, marker] for row, marker in zip(rows, markers, strict=True)]
    return found


def inflate(payload: bytes) -> bytes:
    stream = zlib.decompressobj(-15)
    try:
        body = stream.decompress(payload, 2**24 + 1)
    except zlib.error:
        raise RejectError("invalid DEFLATE") from None
    reject_if(not stream.eof or stream.unused_data or len(body) > 2**24, "not one DEFLATE stream within the limit")
    return body


def read_markers(reader: Reader, count: int) -> list[str]:
    distinct = reader.varint()
    reject_if(distinct > count, "more names than trials")
    try:
        names = [reader.take(reader.varint()).decode() for _ in range(distinct)]
    except UnicodeDecodeError:
        raise RejectError("a name that is not UTF-8") from None
    numbers = [reader.varint() for _ in range(count)]
    reject_if(max(numbers) >= distinct, "a marker without a name")
    return [names[number] for number in numbers]
