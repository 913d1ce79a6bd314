"""From a WFL slice to an array."""

from collections import deque
from typing import Any

import numpy as np

from eegcodec.data.dataset import UNITS
from eegcodec.support.errors import is_number
from eegcodec.waveform.formats import arrays, edf
from eegcodec.waveform.recording import read_samples
from eegcodec.waveform.stored import Stored
from eegcodec.waveform.window import Window, time_comes_first
from eidformat.reader import EidFile
from eidformat.wfl.descriptor import RECORDINGS, Box, Descriptor, Origin
from eidformat.wfl.fields import malformed

FILE_FORMATS = (Origin.EDF, Origin.BRAINVISION)  # held as the file's own integers, and given units by reading it
_BARE = (Origin.ARRAY, Origin.NPZ)  # do not say which axis is time


def decode_signal(
    file: EidFile,
    start: float | None = None,
    stop: float | None = None,
    salvage: bool = False,
    threads: int | None = None,
) -> np.ndarray:
    """Return an array in its own shape, type and unit, or a recording as MNE's float64 channels × samples in volts.

    `start` and `stop` are seconds of a recording, trials of an array with three axes or more, and otherwise samples.
    With `salvage`, what is lost is filled, and a Note says where.
    """
    window = Window(start, stop)
    stored = Stored(file, window.whole, salvage, threads)
    if stored.descriptor.origin in FILE_FORMATS:
        with read_samples(stored, window) as (shape, read):
            signal = read(0, shape[1])
    else:
        signal = arrays.read(stored, 0, *array_window(stored.descriptor, window))
    stored.note_damage()
    return signal


def describe_signal(file: EidFile) -> dict[str, Any]:
    """What the slice holds, without decoding it. `file_name` comes from the file: do not trust it as a path."""
    descriptor = Stored(file, strict=False).descriptor
    metadata, track, suffixes = descriptor.metadata, descriptor.tracks[0], suffixes_for(descriptor)
    as_file = descriptor.origin in FILE_FORMATS
    shape, unit, rate = (
        metadata.get("shape") if as_file else list(track.shape),
        metadata.get("unit"),
        metadata.get("sfreq"),
    )
    return {
        "shape": shape if isinstance(shape, list) and all(map(is_number, shape)) else None,
        "time_axis": -2 if descriptor.origin in _BARE and time_comes_first(track.shape) else -1,
        "dtype": "float64" if as_file else track.dtype.name,
        "unit": "V" if descriptor.origin in (*RECORDINGS, Origin.EPOCHS) else unit if unit in list(UNITS) else None,
        "sfreq": rate if is_number(rate) else None,
        "mode": descriptor.mode,
        "bound": descriptor.bound or None,
        "source": suffixes[0][1:] if descriptor.origin == Origin.EDF else descriptor.origin.name.lower(),
        "file_name": "".join(letter if letter.isprintable() else "?" for letter in descriptor.name) or None,
        "suffixes": suffixes,
    }


def verify_signal(file: EidFile) -> None:
    """Decode every tile and keep none; raise FormatError at the first fault."""
    stored = Stored(file)
    for number, track in enumerate(stored.descriptor.tracks):
        deque(stored.pieces(number, track.whole), maxlen=0)


def suffixes_for(descriptor: Descriptor) -> list[str]:
    """What the signal can be written as, the one that keeps most first."""
    if descriptor.origin == Origin.EDF:
        return list(dict.fromkeys([edf.stored_header(descriptor)[0].suffix, ".npy", ".fif", ".edf", ".bdf"]))
    described = "sfreq" in descriptor.metadata and "unit" in descriptor.metadata
    return {
        Origin.ARRAY: [".npy"],
        Origin.NPZ: [".npz", ".npy"],
        Origin.TRIALS: [".npy", ".fif"] if described else [".npy"],
        Origin.EPOCHS: [".fif", ".npy"],
        Origin.RAW: [".fif", ".npy", ".edf", ".bdf"],
        Origin.BRAINVISION: [".vhdr", ".npy", ".fif", ".edf", ".bdf"],
    }[descriptor.origin]


def array_window(descriptor: Descriptor, window: Window) -> tuple[Box, tuple[int, ...]]:
    rate = descriptor.metadata.get("sfreq", 0) if descriptor.origin == Origin.RAW else None
    if rate is not None and not (is_number(rate) and 1e-9 < rate < 1e12):
        raise malformed("its sampling rate is not a positive number")
    return window.of_track(descriptor.tracks[0], rate)
