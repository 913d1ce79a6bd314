"""EGI: the simple binary format, and the signal files within an .mff folder."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from eegcodec.readers.formats.layouts.files import Blocks, Files, Samples
from eegcodec.support.files import release
from eidformat.wfl.regions import Region

_SIMPLE = struct.Struct(">i18xh6xih")  # version, channels, samples and kinds of event
_SIMPLE_TYPES = {2: ">i2", 4: ">f4", 6: ">f8"}  # by version; the odd ones are cut into segments
_EVENT_NAME_BYTES = 4
_BLOCK = struct.Struct("<iiii")  # whether a header follows; then its size, the size of the samples, and the channels
_FLAG_BYTES = 4
_GAIN = re.compile(rb'<ch n="(\d+)">([^<]+)<')
_SINGLE_ERROR = 2.0**-22  # of a value: twice what rounding both it and its lossy copy to float32 can add
_SAMPLES_AT_ONCE = 1 << 12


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
    for blocks in found.values():
        region = blocks.region()
        rounding = 0.0 if files.exact else _SINGLE_ERROR * _peaks(region, files)
        yield Samples(region, scale=_gains(files.paths[number], blocks.channels), single=True, rounding=rounding)


def _gains(signal: Path, channels: int) -> np.ndarray:
    """From the description beside a signal file. Its reader applies them, and rounds to float32."""
    gains = np.ones(channels)
    with suppress(OSError, ValueError, IndexError):
        described = signal.with_name(f"info{signal.stem.removeprefix('signal')}.xml").read_bytes()
        listed = described.partition(b">GCAL<")[2].partition(b"</calibration>")[0]
        for channel, gain in _GAIN.findall(listed):
            gains[int(channel) - 1] = np.float32(float(gain))
    return gains


def _peaks(region: Region, files: Files) -> np.ndarray:
    """Each channel's largest finite magnitude."""
    (trials, channels, samples), peaks = region.track.whole, np.zeros(region.track.cube[1])
    for start in samples[::_SAMPLES_AT_ONCE]:
        sizes = np.abs(region.read(files.content, (trials, channels, samples[start : start + _SAMPLES_AT_ONCE]))[0])
        peaks = np.maximum(peaks, sizes.max(axis=1, where=np.isfinite(sizes), initial=0))
        release(files.content(int(region.runs["file"][0])))
    return peaks
