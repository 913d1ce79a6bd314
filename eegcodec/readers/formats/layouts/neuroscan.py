"""Neuroscan's .cnt: a header, one for each channel, the samples, and a table of events."""

import struct
from collections.abc import Iterator

import numpy as np

from eegcodec.readers.formats.layouts.files import Blocks, Files, Samples

_FILE_BYTES, _CHANNEL_BYTES = 900, 75  # of the headers
_CHANNELS_AT, _SAMPLES_AT, _EVENTS_AT, _BLOCK_AT = 370, 864, 886, 894
_BASELINE_AT = 47  # in a channel's header
_ANT_MAGIC = (b"RIFF", b"RF64")  # its files end in .cnt too, and are compressed
_TRIED_SAMPLES = 256


def find(files: Files, number: int) -> Iterator[Samples]:
    content = files.content(number)
    if content[:4].tobytes() in _ANT_MAGIC:
        return
    (channels,) = struct.unpack_from("<H", content, _CHANNELS_AT)
    stated, events, block_bytes = (
        struct.unpack_from("<i", content, at)[0] for at in (_SAMPLES_AT, _EVENTS_AT, _BLOCK_AT)
    )
    start = _FILE_BYTES + channels * _CHANNEL_BYTES
    body = content[start : events if start < events < len(content) else None]
    widths = [width for width in (2, 4) if stated * channels * width == len(body)]
    width = widths[0] if widths else min((2, 4), key=lambda width: _roughness(body, channels, width))
    each = max(block_bytes // width, 1)  # samples of one channel before the next
    blocks = Blocks(f"<i{width}", channels, each == 1)
    blocks.add(number, start, each, len(body) // (each * blocks.frame))
    baselines = np.ndarray(channels, "<i2", content, _FILE_BYTES + _BASELINE_AT, _CHANNEL_BYTES)
    yield Samples(blocks.region(), offset=-baselines.astype(float))


def _roughness(body: np.ndarray, channels: int, width: int) -> float:
    """About how many bits a byte would cost if the samples were this wide, which the header does not say."""
    rows = min(len(body) // (channels * width), _TRIED_SAMPLES)
    values = body[: rows * channels * width].view(f"<i{width}").reshape(rows, channels).astype(float)
    return float(np.log2(1 + np.abs(np.diff(values, axis=0))).mean() + 1) / width
