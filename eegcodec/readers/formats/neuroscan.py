"""Neuroscan's `.cnt`, whose header does not say whether a sample has 16 or 32 bits."""

import struct
from pathlib import Path

import mne
import numpy as np

from eegcodec.support.notes import note

_HEADER_BYTES, _CHANNEL_BYTES = 900, 75
_CHANNELS_AT, _SAMPLES_AT, _EVENTS_AT = 370, 864, 886
_PROBE = 1 << 20  # bytes of samples that are looked at
_CALMER = 20  # times. The upper half of a 32-bit sample hardly moves, where the lower half follows the signal
_ALIKE = 4  # times


def read_neuroscan(path: Path) -> mne.io.BaseRaw:
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
        if len(header) < _HEADER_BYTES or not struct.unpack_from("<H", header, _CHANNELS_AT)[0]:
            raise ValueError("it has neither Neuroscan's header nor ANT's")
        (channels,) = struct.unpack_from("<H", header, _CHANNELS_AT)
        stated, events_at = (struct.unpack_from("<i", header, at)[0] for at in (_SAMPLES_AT, _EVENTS_AT))
        start = file.seek(_HEADER_BYTES + channels * _CHANNEL_BYTES)
        end = path.stat().st_size
        size = (events_at if start < events_at < end else end) - start
        probe = file.read(max(min(size, _PROBE), 0))
    width = next((each for each in (2, 4) if size == stated * channels * each), None) or _width(probe, channels)
    held = size // (channels * width)
    try:
        raw = mne.io.read_raw_cnt(path, data_format=f"int{8 * width}", recompute_n_samples=not 0 < stated <= held)
    except RuntimeError as error:  # MNE's message is a traceback
        raise ValueError(f"its Neuroscan header is damaged ({error.__context__ or 'no cause is given'})") from None
    if stated > 0 and stated != held:
        note(f"The header states {stated:,} samples, and the file has room for {held:,}; {raw.n_times:,} are read.")
    return raw


def _width(samples: bytes, channels: int) -> int:
    """In bytes. Read as 16 bits each, 32-bit samples give a lively value and a calm one in turn."""
    frames = len(samples) // (4 * channels)
    halves = np.frombuffer(samples, "<i2", frames * channels * 2).reshape(frames, channels, 2)
    if frames > 1:
        lower, upper = np.quantile(np.abs(np.diff(halves.astype(float), axis=0)).mean(0), 0.75, axis=0)
        if lower > _CALMER * upper:
            return 4
        if lower < _ALIKE * upper:
            return 2
    raise ValueError("neither its header nor its samples show whether they have 16 or 32 bits. Export it as EDF")
