"""The payload of a SOURCES chunk: the row that each trial had in its source, and the marker that started it."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from eidformat.errors import FormatError
from eidformat.varint import pack_signed, pack_varint, read_signed, read_varint

MAX_BODY = 1 << 24  # bytes, inflated
_HAS_ROWS, _HAS_MARKERS = 1, 2
_RAW_DEFLATE = -zlib.MAX_WBITS


@dataclass(frozen=True)
class Sources:
    """One entry a trial, or None where it is not given."""

    rows: Sequence[int] | None = None
    markers: Sequence[str] | None = None


def pack_sources(sources: Sources) -> bytes:
    fields, parts = 0, []
    if sources.rows is not None:
        fields |= _HAS_ROWS
        parts += [pack_signed(later - earlier) for earlier, later in pairwise([0, *sources.rows])]
    if sources.markers is not None:
        fields |= _HAS_MARKERS
        numbers = {name: number for number, name in enumerate(dict.fromkeys(sources.markers))}
        parts.append(pack_varint(len(numbers)))
        parts += [pack_varint(len(text)) + text for text in map(str.encode, numbers)]
        parts += [pack_varint(numbers[name]) for name in sources.markers]
    body = bytes([fields]) + b"".join(parts)
    if len(body) > MAX_BODY:
        raise FormatError(f"The markers' names take {len(body):,} bytes; the limit is {MAX_BODY:,}.")
    # Matching wins on stretches of rows, and Huffman codes alone on rows or markers in random order.
    return min((_deflate(body, strategy) for strategy in (zlib.Z_DEFAULT_STRATEGY, zlib.Z_HUFFMAN_ONLY)), key=len)


def unpack_sources(payload: bytes | memoryview, count: int) -> Sources:
    try:
        return _read(_inflate(payload), count)
    except (zlib.error, FormatError, IndexError, UnicodeDecodeError) as error:
        raise FormatError(f"A SOURCES chunk does not give the rows or markers of its {count} trials.") from error


def _deflate(body: bytes, strategy: int) -> bytes:
    packer = zlib.compressobj(zlib.Z_BEST_COMPRESSION, wbits=_RAW_DEFLATE, strategy=strategy)
    return packer.compress(body) + packer.flush()


def _inflate(payload: bytes | memoryview) -> bytes:
    unpacker = zlib.decompressobj(_RAW_DEFLATE)
    body = unpacker.decompress(payload, MAX_BODY + 1)
    if not unpacker.eof or unpacker.unused_data or len(body) > MAX_BODY:
        raise FormatError("It is not one whole DEFLATE stream within the limit.")
    return body


def _read(body: bytes, count: int) -> Sources:
    fields, position = body[0], 1
    rows = markers = None
    if fields & _HAS_ROWS:
        steps = []
        for _ in range(count):
            step, position = read_signed(body, position)
            steps.append(step)
        rows = list(accumulate(steps))
    if fields & _HAS_MARKERS:
        distinct, position = read_varint(body, position)
        if distinct > count:
            raise FormatError("It has more names than trials.")
        names, markers = [], []
        for _ in range(distinct):
            length, position = read_varint(body, position)
            names.append(body[position : position + length].decode())
            position += length
        for _ in range(count):
            number, position = read_varint(body, position)
            markers.append(names[number])
    if fields > _HAS_ROWS | _HAS_MARKERS or position != len(body) or (rows and min(rows) < 0):
        raise FormatError("It has a reserved field, spare bytes or a negative row.")
    return Sources(rows, markers)
