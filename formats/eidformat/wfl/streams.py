"""The filter `deflate`: a file with compressed streams. Its twin has their content in their places."""

import struct
import zlib
from collections.abc import Callable
from dataclasses import astuple, dataclass
from typing import IO, Any

import numpy as np

# Frozen
LEVELS = (6, 9)
BARE, MATLAB, GZIP = range(3)  # what stands around a stream
ZLIB_HEADER = b"\x78\x9c"
_SHORTEST_PIECE = 1 << 12
_MATLAB_TAG = struct.Struct("<II")  # of a compressed element: its type, and its size
MATLAB_COMPRESSED = 15

# Tunable
_AT_ONCE = 1 << 21  # bytes

type Progress = Callable[[np.ndarray], None]  # is told when more of a twin has been read


@dataclass(frozen=True)
class Stream:
    start: int  # in the twin
    size: int
    frame: int
    level: int = LEVELS[0]
    piece: int = 0  # bytes between full flushes, if there are any


def streams_to_json(streams: list[Stream], head: bytes) -> dict[str, Any]:
    return {"kind": "deflate", "head": head.hex(), "streams": list(map(astuple, streams))}


def write_deflated(twin: np.ndarray, stated: dict[str, Any], file: IO[bytes], progress: Progress) -> None:
    """Raises ValueError where the filter and its twin do not agree."""
    head, entries, done = stated.get("head"), stated.get("streams"), 0
    if not (isinstance(head, str) and isinstance(entries, list)):
        raise ValueError("a filter has no head or no streams")
    file.write(bytes.fromhex(head))
    for entry in entries:
        if not (isinstance(entry, list | tuple) and len(entry) == 5 and all(type(each) is int for each in entry)):
            raise ValueError("a stream is not five integers")
        stream = Stream(*entry)
        inside = done <= stream.start <= stream.start + stream.size <= len(twin)
        known = stream.frame in (BARE, MATLAB, GZIP) and stream.level in LEVELS
        if not (inside and known and (stream.piece == 0 or stream.piece >= _SHORTEST_PIECE)):
            raise ValueError("a stream lies outside its file, or is of an unknown kind")
        copy(twin[done : stream.start], file, progress)
        done = stream.start + stream.size
        write_stream(twin[stream.start : done], stream, file, progress)
    copy(twin[done:], file, progress)


def write_stream(content: np.ndarray, stream: Stream, file: IO[bytes], progress: Progress) -> None:
    from eidformat.wfl.deflating import deflate  # imports Numba

    start = told = file.tell()
    if stream.frame == MATLAB:
        file.write(bytes(_MATLAB_TAG.size) + ZLIB_HEADER)
    for block in deflate(content, stream.level, stream.piece):
        file.write(block)
        if file.tell() > told + _AT_ONCE:
            progress(content)
            told = file.tell()
    if stream.frame == GZIP:
        file.write(struct.pack("<II", _checksum(zlib.crc32, content, progress), len(content) % 2**32))
    elif stream.frame == MATLAB:
        file.write(struct.pack(">I", _checksum(zlib.adler32, content, progress)))
        end = file.tell()
        file.seek(start)
        file.write(_MATLAB_TAG.pack(MATLAB_COMPRESSED, (end - start - _MATLAB_TAG.size) % 2**32))
        file.seek(end)


def copy(content: np.ndarray, file: IO[bytes], progress: Progress) -> None:
    for start in range(0, len(content), _AT_ONCE):
        file.write(content[start : start + _AT_ONCE].data)
        progress(content)


def _checksum(update: Callable[..., int], content: np.ndarray, progress: Progress) -> int:
    value = update(b"")
    for start in range(0, len(content), _AT_ONCE):
        value = update(content[start : start + _AT_ONCE], value)
        progress(content)
    return value
