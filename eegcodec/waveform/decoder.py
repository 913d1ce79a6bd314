"""From a WFL slice to an array or a file."""

import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from eegcodec.dataset import UNITS
from eegcodec.files import PathLike, atomic_path, check_free
from eegcodec.readers.checks import is_number
from eegcodec.readers.sources import suffix_of
from eegcodec.waveform.descriptor import RECORDINGS, Box, Descriptor, Origin
from eegcodec.waveform.fields import malformed
from eegcodec.waveform.formats import arrays, brainvision, edf
from eegcodec.waveform.stored import Stored
from eegcodec.waveform.window import Window
from eidformat.errors import InputError
from eidformat.reader import EidFile

_FILE_FORMATS = (Origin.EDF, Origin.BRAINVISION)  # held as the file's own integers, and given units by reading it
_BLOCK_VALUES = 1 << 21


def decode_signal(
    file: EidFile,
    start: float | None = None,
    stop: float | None = None,
    salvage: bool = False,
    threads: int | None = None,
    notes: list[str] | None = None,
) -> np.ndarray:
    """Return an array in its own shape, type and unit, or a recording as MNE's float64 channels × samples in volts.

    `start` and `stop` are seconds of a recording, trials of an array with three axes or more, and otherwise samples.
    With `salvage`, what is lost is filled, and said in `notes`.
    """
    window = Window(start, stop)
    stored = Stored(file, window.whole, salvage, threads)
    if stored.descriptor.origin in _FILE_FORMATS:
        with _recording(stored, window, None) as raw:
            signal = raw.get_data()
    else:
        signal = arrays.read(stored, 0, *_array_window(stored.descriptor, window))
    if notes is not None:
        notes += stored.notes
    return signal


def write_signal(
    file: EidFile,
    path: PathLike,
    force: bool = False,
    start: float | None = None,
    stop: float | None = None,
    salvage: bool = False,
    threads: int | None = None,
) -> list[str]:
    """Decode to a file, in the format that its name gives, and return notes for the user."""
    path, window = Path(path), Window(start, stop)
    stored = Stored(file, window.whole, salvage, threads)
    descriptor, suffix = stored.descriptor, suffix_of(path)
    if suffix not in (suffixes := _suffixes(descriptor)):
        raise InputError(f"Cannot write this signal as {path.name}. End the name in {' or '.join(suffixes)}.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    with atomic_path(path, force) as scratch:
        if suffix == ".npz":
            arrays.write_npz(stored, window, scratch)
        elif suffix == ".vhdr":
            brainvision.write(stored, window, scratch, path.resolve().parent)
        elif descriptor.origin == Origin.EDF and suffix == suffixes[0]:
            edf.write(stored, window, scratch)
        elif suffix == ".npy":
            _write_npy(stored, window, scratch)
        else:
            _export(stored, window, scratch, suffix)
        _move_companions(scratch, path.resolve().parent, force)
    return stored.notes


def describe_signal(file: EidFile) -> dict[str, Any]:
    """What the slice holds, without decoding it. `file_name` comes from the file: do not trust it as a path."""
    descriptor = Stored(file, strict=False).descriptor
    metadata, track = descriptor.metadata, descriptor.tracks[0]
    as_file = descriptor.origin in _FILE_FORMATS
    shape, unit, rate = (
        metadata.get("shape") if as_file else list(track.shape),
        metadata.get("unit"),
        metadata.get("sfreq"),
    )
    return {
        "shape": shape if isinstance(shape, list) and all(map(is_number, shape)) else None,
        "time_axis": -2 if track.transposed and not as_file else -1,
        "dtype": "float64" if as_file else track.dtype.name,
        "unit": "V" if descriptor.origin in (*RECORDINGS, Origin.EPOCHS) else unit if unit in list(UNITS) else None,
        "sfreq": rate if is_number(rate) else None,
        "mode": descriptor.mode,
        "bound": descriptor.bound or None,
        "source": _suffixes(descriptor)[0][1:] if descriptor.origin == Origin.EDF else descriptor.origin.name.lower(),
        "file_name": "".join(letter if letter.isprintable() else "?" for letter in descriptor.name) or None,
        "suffixes": _suffixes(descriptor),
    }


def verify_signal(file: EidFile, threads: int | None = None) -> None:
    """Decode every tile and keep none; raise FormatError at the first fault."""
    stored = Stored(file, threads=threads)
    for number, track in enumerate(stored.descriptor.tracks):
        deque(stored.pieces(number, track.whole), maxlen=0)


def _suffixes(descriptor: Descriptor) -> list[str]:
    """What the signal can be written as, the one that keeps most first."""
    if descriptor.origin == Origin.EDF:
        return list(dict.fromkeys([edf.stored_header(descriptor)[0].suffix, ".npy", ".fif", ".edf"]))
    described = "sfreq" in descriptor.metadata and "unit" in descriptor.metadata
    return {
        Origin.ARRAY: [".npy"],
        Origin.NPZ: [".npz", ".npy"],
        Origin.TRIALS: [".npy", ".fif"] if described else [".npy"],
        Origin.EPOCHS: [".fif", ".npy"],
        Origin.RAW: [".fif", ".npy", ".edf"],
        Origin.BRAINVISION: [".vhdr", ".npy", ".fif", ".edf"],
    }[descriptor.origin]


def _array_window(descriptor: Descriptor, window: Window) -> tuple[Box, tuple[int, ...]]:
    rate = descriptor.metadata.get("sfreq", 0) if descriptor.origin == Origin.RAW else None
    if rate is not None and not (is_number(rate) and 1e-9 < rate < 1e12):
        raise malformed("its sampling rate is not a positive number")
    return window.of_track(descriptor.tracks[0], rate)


@contextmanager
def _recording(stored: Stored, window: Window, folder: Path | None) -> Iterator[Any]:
    """An MNE Raw that reads on demand. A file format is restored to a scratch file first, and read as any other."""
    from eegcodec.readers.recording import read_recording, recording_notes
    from eegcodec.waveform.formats.mne_objects import crop, make_raw

    if stored.descriptor.origin == Origin.RAW:
        yield make_raw(stored, window)
        return
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        path = Path(scratch, "recording" + _suffixes(stored.descriptor)[0])
        (edf if stored.descriptor.origin == Origin.EDF else brainvision).restore(stored, window, path)
        raw = read_recording(path)
        stored.notes += recording_notes(raw)
        crop(raw, window)
        yield raw


def _write_npy(stored: Stored, window: Window, path: Path) -> None:
    if stored.descriptor.origin in (*RECORDINGS, Origin.EPOCHS):
        stored.notes.append("The array is in volts, with channels before samples. It holds no names, rate or events.")
    if stored.descriptor.origin not in _FILE_FORMATS:
        arrays.write_npy(stored, 0, *_array_window(stored.descriptor, window), path)
        return
    with _recording(stored, window, path.parent) as raw:
        shape = len(raw.ch_names), int(raw.n_times)
        output, block = arrays.npy_output(path, shape, np.dtype(np.float64)), _BLOCK_VALUES // shape[0] + 1
        for at in range(0, shape[1], block):
            with output.body() as body:
                body.view(np.float64).reshape(shape)[:, at : at + block] = raw.get_data(start=at, stop=at + block)


def _export(stored: Stored, window: Window, path: Path, suffix: str) -> None:
    from eegcodec.waveform.formats import mne_objects

    if stored.descriptor.origin not in RECORDINGS:
        mne_objects.save_fif(mne_objects.make_epochs(stored, window), path)
        return
    with _recording(stored, window, path.parent) as raw:
        if suffix == ".fif":
            mne_objects.save_fif(raw, path)
        else:
            stored.notes += mne_objects.save_edf(raw, path)


def _move_companions(scratch: Path, folder: Path, force: bool) -> None:
    """Move the files written beside the main one: BrainVision's other two, and the parts of a FIF past 2 GB."""
    companions = [file for file in scratch.parent.iterdir() if file != scratch]
    for file in companions:
        check_free(folder / file.name, force)
    for file in companions:
        with atomic_path(folder / file.name, force) as place:
            file.replace(place)
