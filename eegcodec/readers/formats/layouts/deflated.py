"""Looks inside compressed streams, where the very same bytes can be made again from their content."""

import struct
import tempfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import IO

import numpy as np

from eegcodec.readers.formats.layouts.files import Files, mapped
from eegcodec.support.files import release
from eidformat.wfl.streams import BARE, GZIP, MATLAB, ZLIB_HEADER, Stream, copy, streams_to_json, write_stream

# The level, and the bytes between flushes, that each kind is usually written with. MATLAB flushes; SciPy does not.
_USUAL = {BARE: [(6, 0), (9, 0)], GZIP: [(9, 0), (6, 0)], MATLAB: [(6, 8192), (6, 0)]}
_BEFORE = {BARE: 0, GZIP: 0, MATLAB: 8 + len(ZLIB_HEADER)}  # bytes of a frame before its stream
_SMALLEST = 1 << 12  # bytes; a smaller stream is not worth the time
_MOST_GROWTH = 64  # times; a stream that grows more holds no signal, and could fill the disk
_AT_ONCE = 1 << 20  # bytes
_GZIP_MAGIC, _GZIP_BYTES = b"\x1f\x8b\x08", 10
_GZIP_CHECK, _GZIP_EXTRA, _GZIP_TEXTS = 2, 4, (8, 16)  # flags for the header's optional fields


@dataclass(frozen=True)
class Compressed:
    """Where a stream lies in a file, with its frame."""

    start: int
    end: int
    frame: int


def unfold(files: Files, number: int, found: Sequence[Compressed], head: int = 0) -> dict[Compressed, Stream]:
    """Give the file a twin with the streams' content, leaving out its first `head` bytes. Return those that it has."""
    original, done, streams = files.original(number), head, {}
    with tempfile.TemporaryFile() as twin:
        for each in found:
            if each.start < done or (files.exact and each.end - each.start < _SMALLEST):
                continue
            copy(original[done : each.start], twin, release)
            start, done = twin.tell(), each.start
            if stream := _unfold_stream(original[each.start : each.end], each.frame, twin, files.exact):
                streams[each], done = stream, each.end
            else:
                twin.seek(start)
                twin.truncate()
        if streams:
            copy(original[done:], twin, release)
            files.use_twin(number, twin, streams_to_json(list(streams.values()), original[:head].tobytes()))
    return streams


def unfold_gzip(files: Files, number: int) -> bool:
    content = files.original(number)
    header, end = content[: 1 << 17].tobytes(), _GZIP_BYTES
    if not header.startswith(_GZIP_MAGIC):
        return False
    flags = header[len(_GZIP_MAGIC)]
    if flags & _GZIP_EXTRA:
        end += 2 + struct.unpack_from("<H", header, end)[0]
    for flag in _GZIP_TEXTS:
        end = header.index(b"\0", end) + 1 if flags & flag else end
    end += 2 if flags & _GZIP_CHECK else 0
    return bool(unfold(files, number, [Compressed(end, len(content), GZIP)], end))


def _unfold_stream(framed: np.ndarray, frame: int, twin: IO[bytes], exact: bool) -> Stream | None:
    start, body = twin.tell(), framed[_BEFORE[frame] :]
    if not _inflate(body, twin):
        return None
    stream = Stream(start, twin.tell() - start, frame)
    if not exact:
        return stream
    tried = (replace(stream, level=level, piece=piece) for level, piece in _USUAL[frame])
    return next((each for each in tried if _gives(mapped(twin)[start:], each, framed)), None)


def _inflate(body: np.ndarray, twin: IO[bytes]) -> bool:
    """Whether it held one whole stream, and after it no more than a checksum and a size."""
    inflater, limit = zlib.decompressobj(-zlib.MAX_WBITS), twin.tell() + _MOST_GROWTH * len(body) + _AT_ONCE
    try:
        for start in range(0, len(body), _AT_ONCE):
            data = body[start : start + _AT_ONCE].tobytes()
            while piece := inflater.decompress(data, _AT_ONCE):
                twin.write(piece)
                data = inflater.unconsumed_tail if not inflater.eof else b""
                if twin.tell() > limit:
                    return False
            release(body)
            if len(inflater.unused_data) > 8:
                return False
    except zlib.error:
        return False
    return inflater.eof


def _gives(content: np.ndarray, stream: Stream, framed: np.ndarray) -> bool:
    from eidformat.wfl.deflating import deflate  # imports Numba

    first = next(deflate(content, stream.level, stream.piece))
    if framed[_BEFORE[stream.frame] :][: len(first)].tobytes() != first:
        return False
    with tempfile.TemporaryFile() as file:
        write_stream(content, stream, file, release)
        if file.tell() != len(framed):
            return False
        file.seek(0)
        for start in range(0, len(framed), _AT_ONCE):
            if file.read(_AT_ONCE) != framed[start : start + _AT_ONCE].tobytes():
                return False
            release(framed)
    return True
