"""XDF: chunks of several streams in turn. Each sample is a flag, perhaps a time stamp, and the channels' values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from eegcodec.readers.formats.layouts.files import Blocks, Files, Samples
from eegcodec.support.files import release

_MAGIC = b"XDF:"
_STREAM_HEADER, _SAMPLES = 2, 3
_TYPES = {b"int8": "i1", b"int16": "<i2", b"int32": "<i4", b"int64": "<i8", b"float32": "<f4", b"double64": "<f8"}
_FLAG_BYTES, _STAMP_BYTES = 1, 8
_STAMP = "<f8"
_FLAGS_AT_ONCE = 256
_RELEASE_EVERY = 1 << 24  # bytes


@dataclass(frozen=True)
class _Stream:
    values: Blocks
    stamps: Blocks


def find(files: Files, number: int) -> Iterator[Samples]:
    content, streams, released = files.content(number).data, dict[bytes, _Stream](), 0
    for tag, start, end in _chunks(content):
        name, start = bytes(content[start : start + 4]), start + 4
        if tag == _STREAM_HEADER:
            header = bytes(content[start:end])
            kind, count = (_element(header, element) for element in (b"channel_format", b"channel_count"))
            if kind in _TYPES and count.isdigit() and int(count):
                streams[name] = _Stream(Blocks(_TYPES[kind], int(count), True), Blocks(_STAMP, 1, True))
        elif tag == _SAMPLES and name in streams and start < end:
            _add_samples(streams[name], number, content, start, end)
        if end > released + _RELEASE_EVERY:
            release(content)
            released = end
    yield from (Samples(stream.values.region()) for stream in streams.values())
    yield from (Samples(stream.stamps.region()) for stream in streams.values())


def _chunks(content: memoryview) -> Iterator[tuple[int, int, int]]:
    """The tag of each chunk up to any damage, and where its content starts and ends."""
    at = len(_MAGIC)
    while content[: len(_MAGIC)] == _MAGIC and at < len(content) and content[at] in (1, 4, 8):
        length, start = _count(content, at)
        at = start + length
        yield int.from_bytes(content[start : start + 2], "little"), start + 2, min(at, len(content))


def _count(content: memoryview, at: int) -> tuple[int, int]:
    """A number after the byte that gives its width, and where it ends."""
    end = at + 1 + content[at]
    return int.from_bytes(content[at + 1 : end], "little"), end


def _element(header: bytes, name: bytes) -> bytes:
    found = re.search(b"<" + name + rb">\s*(\w+)", header)
    return found[1] if found else b""


def _add_samples(stream: _Stream, file: int, content: memoryview, start: int, end: int) -> None:
    count, at = _count(content, start)
    bare = _FLAG_BYTES + stream.values.frame
    if end - at == count * (bare + _STAMP_BYTES):
        stream.stamps.add(file, at + _FLAG_BYTES, 1, count, bare + _STAMP_BYTES)
        stream.values.add(file, at + _FLAG_BYTES + _STAMP_BYTES, 1, count, bare + _STAMP_BYTES)
        return
    while at < end:
        stamp = _STAMP_BYTES if content[at] else 0
        following = at + stamp + bare
        if following > end:
            return
        flags = bytes(content[following : end - bare + 1 : bare][:_FLAGS_AT_ONCE])
        unstamped = len(flags) - len(flags.lstrip(b"\0"))
        if stamp:
            stream.stamps.add(file, at + _FLAG_BYTES, 1)
        stream.values.add(file, at + _FLAG_BYTES + stamp, 1, 1 + unstamped, bare)
        at = following + unstamped * bare
