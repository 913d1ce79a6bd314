"""From a WFL slice to an array."""

from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np

from eegcodec.data.dataset import UNITS
from eegcodec.support.errors import is_number
from eegcodec.waveform.formats import arrays, edf
from eegcodec.waveform.originals import holds_folder, own_suffix
from eegcodec.waveform.signals import signal_of
from eegcodec.waveform.stored import Stored
from eegcodec.waveform.view import read_view
from eegcodec.waveform.window import Window, time_comes_first
from eidformat.reader import EidFile
from eidformat.wfl.descriptor import RECORDINGS, Box, Descriptor, Origin
from eidformat.wfl.fields import malformed

_FILE_ORIGINS = (Origin.EDF, Origin.BRAINVISION, Origin.FILES)  # held as the files' own numbers
_CONVERSIONS = (".npy", ".fif", ".edf", ".bdf")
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
    with signal_of(stored) as signal:
        array = arrays.read(signal, 0, *array_window(signal.descriptor, window))
        signal.note_damage()
    return array


def describe_signal(file: EidFile) -> dict[str, Any]:
    """What the slice holds, without decoding it. `file_name` comes from the file: do not trust it as a path."""
    stored = Stored(file, strict=False).descriptor
    descriptor = signal_descriptor(stored)
    metadata, track, suffixes = descriptor.metadata, descriptor.tracks[0], suffixes_for(stored)
    as_file, unread = descriptor.origin in _FILE_ORIGINS, descriptor.origin == Origin.FILES
    source = suffixes[0][1:] if stored.origin in (Origin.EDF, Origin.FILES) else stored.origin.name.lower()
    shape, unit, rate = (
        metadata.get("shape") if as_file else list(track.shape),
        metadata.get("unit"),
        metadata.get("sfreq"),
    )
    return {
        "shape": shape if isinstance(shape, list) and all(map(is_number, shape)) else None,
        "time_axis": -2 if descriptor.origin in _BARE and time_comes_first(track.shape) else -1,
        "dtype": None if unread else "float64" if as_file else track.dtype.name,
        "unit": "V" if descriptor.origin in (*RECORDINGS, Origin.EPOCHS) else unit if unit in list(UNITS) else None,
        "sfreq": rate if is_number(rate) else None,
        "mode": descriptor.mode,
        "bound": descriptor.bound or None,
        "source": source or ("folder" if holds_folder(stored) else "file"),
        "file_name": "".join(letter if letter.isprintable() else "?" for letter in descriptor.name) or None,
        "suffixes": suffixes,
    }


def verify_signal(file: EidFile) -> None:
    """Decode every tile and keep none; raise FormatError at the first fault."""
    stored = Stored(file)
    for number, track in enumerate(stored.descriptor.tracks):
        deque(stored.pieces(number, track.whole), maxlen=0)


def signal_descriptor(descriptor: Descriptor) -> Descriptor:
    """For files with a view, that of their signal; else the same."""
    view = read_view(descriptor)
    return replace(descriptor, origin=view.origin, tracks=(view.track,)) if view else descriptor


def suffixes_for(descriptor: Descriptor) -> list[str]:
    """What the signal can be written as, the one that keeps most first. An empty suffix is a folder's or any other."""
    if descriptor.origin == Origin.EDF:
        return list(dict.fromkeys([edf.stored_header(descriptor)[0].suffix, *_CONVERSIONS]))
    if descriptor.origin == Origin.FILES:
        signal = signal_descriptor(descriptor)
        others = _CONVERSIONS if signal is descriptor else [each for each in suffixes_for(signal) if each != ".npz"]
        return list(dict.fromkeys([own_suffix(descriptor), *others]))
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
