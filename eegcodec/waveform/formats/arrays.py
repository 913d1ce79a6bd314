"""Bare arrays, .npy and .npz files, and Trials."""

import io
import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from eegcodec.data.dataset import Trials
from eegcodec.readers.folder import read_npy
from eegcodec.support.errors import listing, reading
from eegcodec.support.notes import note
from eegcodec.waveform.feeds import Contents, array_feed, as_cube, file_bytes
from eegcodec.waveform.stored import Stored
from eegcodec.waveform.streaming import MappedOutput
from eegcodec.waveform.window import Window, start_and_stop, time_comes_first
from eidformat.errors import InputError
from eidformat.wfl.descriptor import TYPES, Box, Origin, Track
from eidformat.wfl.fidelity import Fidelity
from eidformat.wfl.fields import malformed


def from_array(source: Any) -> Contents:
    if hasattr(source, "mask") and np.ma.is_masked(source):
        raise InputError("The array has masked values, and a mask is not stored. Fill them with NaN first.")
    with reading("the input", "an array"):
        array = np.asarray(source)
    return Contents(Origin.ARRAY, [array_feed(array, time_comes_first(array.shape))])


def from_npy(path: Path) -> Contents:
    return from_array(read_npy(path))


def from_trials(trials: Trials) -> Contents:
    onsets = None if trials.onsets is None else np.asarray(trials.onsets).tolist()
    known = {"sfreq": trials.sfreq, "tmin": trials.tmin, "unit": trials.unit, "channels": trials.channels}
    metadata = {key: value for key, value in (known | {"onsets": onsets}).items() if value is not None}
    return Contents(Origin.TRIALS, [array_feed(trials.data)], metadata)


def from_npz(path: Path, fidelity: Fidelity) -> Contents:
    """The largest array is the signal. A bound applies to it and to arrays of the same type and last two axes."""
    arrays, others = {}, {}
    with reading(path, "a NumPy archive"), zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                try:
                    array = np.lib.format.read_array(member, allow_pickle=False)
                except ValueError:  # objects or another kind of file, kept as bytes and never loaded
                    array = None
            if array is not None and array.dtype.str[1:] in TYPES:
                arrays[name] = array
            else:
                others[name] = archive.read(name)
    if not arrays:
        raise InputError(f"{path} holds no array of numbers; it holds {listing(others)}.")
    largest = max(arrays, key=lambda name: arrays[name].size)
    names = sorted(arrays, key=lambda name: name != largest)
    like = arrays[largest].dtype, arrays[largest].shape[-2:]
    lossy = [
        n for n in names if n == largest or (arrays[n].ndim > 1 and (arrays[n].dtype, arrays[n].shape[-2:]) == like)
    ]
    feeds = [array_feed(arrays[name], time_comes_first(arrays[name].shape), float(name in lossy)) for name in names]
    if fidelity.bound and len(lossy) < len(arrays) + len(others):
        note(f"The bound applies to {listing(lossy)}; the other arrays are kept exactly.")
    return Contents(Origin.NPZ, feeds, {"members": [*names, *others]}, tuple(others.values()))


def read(stored: Stored, number: int, box: Box, shape: tuple[int, ...]) -> np.ndarray:
    stored.check(number, box)
    track = stored.descriptor.tracks[number]
    array = allocate(shape, track.dtype)
    for place, cube in stored.pieces(number, box):
        whole = cube.size == array.size and cube.dtype == array.dtype and not track.transposed
        if whole and cube.flags.carray:  # copying a fast tile would take a tenth as long as decoding it
            array = cube.reshape(shape)
        else:
            as_cube(array, track.transposed)[place] = cube
    return array


def allocate(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    try:
        return np.empty(shape, dtype)
    except MemoryError:
        raise InputError(f"A signal of shape {shape} does not fit in memory. Decode a part, or to a file.") from None


def is_written_back(path: Path, track: Track) -> bool:
    """Whether a .npy file is byte for byte what `write_npy` makes of its array."""
    head, content = _npy_header(track.shape, track.dtype), file_bytes(path)
    size = len(head) + math.prod(track.shape) * track.dtype.itemsize
    return len(content) == size and content[: len(head)].tobytes() == head


def _npy_header(shape: tuple[int, ...], dtype: np.dtype) -> bytes:
    head = io.BytesIO()
    np.lib.format.write_array_header_1_0(head, {"descr": dtype.str, "fortran_order": False, "shape": shape})
    return head.getvalue()


def write_npy(stored: Stored, number: int, box: Box, shape: tuple[int, ...], path: Path) -> None:
    stored.check(number, box)
    track = stored.descriptor.tracks[number]
    output = MappedOutput(path, _npy_header(shape, track.dtype), math.prod(shape) * track.dtype.itemsize)
    for place, cube in stored.pieces(number, box):
        with output.body() as body:
            as_cube(body.view(track.dtype).reshape(shape), track.transposed)[place] = cube


def write_npz(stored: Stored, window: Window, path: Path) -> None:
    descriptor = stored.descriptor
    if not window.whole:
        raise InputError(f"An archive's arrays need not share an axis. With {start_and_stop()}, write a .npy file.")
    names = descriptor.metadata.get("members")
    count = len(descriptor.tracks)
    if not isinstance(names, list) or len({n for n in names if isinstance(n, str) and n}) != len(names):
        raise malformed("the names of the archive's members are missing or repeated")
    if len(names) != count + len(descriptor.attachments):
        raise malformed("the archive's members do not match their names")
    if unsafe := [name for name in names if name.startswith(("/", "\\")) or ".." in name.replace("\\", "/").split("/")]:
        raise malformed(f"the archive's member {unsafe[0]!r} would lie outside it")
    member = path.with_suffix(".member")
    with zipfile.ZipFile(path, "w") as archive:
        for number, track in enumerate(descriptor.tracks):
            write_npy(stored, number, track.whole, track.shape, member)
            archive.write(member, names[number])
            member.unlink()
        for name, content in zip(names[count:], descriptor.attachments, strict=True):
            archive.writestr(name, content)
