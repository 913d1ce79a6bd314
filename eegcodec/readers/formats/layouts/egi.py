"""EGI: the simple binary format, and the signal files within an .mff folder."""

import struct
from collections.abc import Iterator

from eegcodec.readers.formats.layouts.files import Blocks, Files, Samples

_SIMPLE = struct.Struct(">i18xh6xih")  # version, channels, samples and kinds of event
_SIMPLE_TYPES = {2: ">i2", 4: ">f4", 6: ">f8"}  # by version; the odd ones are cut into segments
_EVENT_NAME_BYTES = 4
_BLOCK = struct.Struct("<iiii")  # whether a header follows; then its size, the size of the samples, and the channels
_FLAG_BYTES = 4


def find_simple(files: Files, number: int) -> Iterator[Samples]:
    """Each kind of event is one more channel."""
    content = files.content(number)
    version, channels, samples, events = _SIMPLE.unpack_from(content)
    blocks, start = Blocks(_SIMPLE_TYPES[version], channels + events, True), _SIMPLE.size + events * _EVENT_NAME_BYTES
    blocks.add(number, start, min(samples, (len(content) - start) // blocks.frame))
    yield Samples(blocks.region())


def find_signal(files: Files, number: int) -> Iterator[Samples]:
    """A block without a header is laid out as the one before it."""
    content, at, size, channels = files.content(number), 0, 0, 0
    found: dict[int, Blocks] = {}
    while at + _BLOCK.size <= len(content):
        has_header, header_size, *stated = _BLOCK.unpack_from(content, at)
        if has_header:
            size, channels = stated
        start = at + (header_size if has_header else _FLAG_BYTES)
        if has_header not in (0, 1) or min(size, channels, start - at) < 1 or start + size > len(content):
            break
        blocks = found.setdefault(channels, Blocks("<f4", channels, False))
        blocks.add(number, start, size // blocks.frame)
        at = start + size
    yield from (Samples(blocks.region()) for blocks in found.values())
