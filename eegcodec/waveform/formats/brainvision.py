"""BrainVision's three files, byte for byte: header and markers are attached, and the data file is in tracks."""

import math
import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

import numpy as np

from eegcodec.readers.headers import brainvision_entries
from eegcodec.waveform.formats.channels import exact_note, steps_in_a_microvolt
from eegcodec.waveform.source import Source, array_feed, as_cube, file_bytes
from eegcodec.waveform.stored import Stored
from eegcodec.waveform.streaming import MappedOutput
from eegcodec.waveform.window import Window
from eidformat.errors import InputError
from eidformat.wfl.descriptor import MAX_ATTACHED, Descriptor, Origin, Track
from eidformat.wfl.fidelity import Fidelity
from eidformat.wfl.fields import malformed

_TYPES = {"INT_16": "i2", "UINT_16": "u2", "INT_32": "i4", "IEEE_FLOAT_32": "f4"}
_SAFE_NAME = re.compile(r"[^./\\:\0-\x1f][^/\\:\0-\x1f]{0,200}\.(eeg|dat|seg|avg|bin|txt|vmrk|mrk)", re.IGNORECASE)


def _sibling(header: Path, stated: str, suffix: str) -> Path | None:
    """Only the header's own folder is searched; files renamed together are found by its stem."""
    candidates = header.parent / PureWindowsPath(stated.replace("\0", "")).name, header.with_suffix(suffix)
    return next((path for path in candidates if path.is_file()), None)


def _positive(text: str) -> float:
    try:
        return float(text) if 1e-30 < float(text) < 1e30 else math.nan
    except ValueError:
        return math.nan


def from_files(path: Path, fidelity: Fidelity) -> Source | None:
    """None where the samples are text and a bound is set: those have to be read as numbers."""
    header = bytes(file_bytes(path)[: MAX_ATTACHED + 1])
    entries = brainvision_entries(header)
    if "datafile" not in entries or not _positive(entries.get("numberofchannels", "")) >= 1:
        raise InputError(f"Cannot read {path} as a BrainVision header: it gives no DataFile or no NumberOfChannels.")
    data = _sibling(path, entries["datafile"], ".eeg")
    if data is None:
        raise InputError(f"{path} needs its data file {entries['datafile']!r}, which is not beside it.")
    markers = _sibling(path, entries.get("markerfile", ""), ".vmrk")
    content, channels = file_bytes(data), int(float(entries["numberofchannels"]))
    metadata = {"files": [file.name for file in (path, data, markers) if file], "sfreq": _rate(entries)}
    attachments = (header, bytes(file_bytes(markers)[: MAX_ATTACHED + 1])) if markers else (header,)
    missing = entries.get("markerfile") and not markers
    notes: tuple[str, ...] = (f"The marker file {entries['markerfile']!r} is missing.",) if missing else ()

    kind = _TYPES.get(entries.get("binaryformat", "").upper())
    if entries.get("dataformat", "BINARY").upper() != "BINARY" or not kind or channels > len(content):
        feeds = [array_feed(content, opaque=True)]
        return None if fidelity.bound else Source(Origin.BRAINVISION, feeds, metadata, attachments, notes)
    dtype = np.dtype((">" if entries.get("usebigendianorder", "").upper() == "YES" else "<") + kind)
    samples = len(content) // (channels * dtype.itemsize)
    multiplexed = entries.get("dataorientation", "MULTIPLEXED").upper() == "MULTIPLEXED"
    size = samples * channels * dtype.itemsize
    matrix = content[:size].view(dtype).reshape((samples, channels) if multiplexed else (channels, samples))
    units = np.zeros(channels)
    if fidelity.bound:
        fields = [(entries.get(f"ch{at + 1}", "") + ",,,").split(",") for at in range(channels)]
        names, resolutions = [field[0] for field in fields], np.array([_positive(field[2] or "1") for field in fields])
        units = steps_in_a_microvolt(names, [field[3].strip() or "uV" for field in fields], resolutions)
        notes += exact_note([name for name, unit in zip(names, units, strict=True) if not unit], fidelity)
    feeds = [array_feed(matrix, multiplexed, units), array_feed(content[size:], opaque=True)]
    return Source(Origin.BRAINVISION, feeds, metadata | {"shape": [channels, samples]}, attachments, notes)


def _rate(entries: dict[str, str]) -> float | None:
    interval = _positive(entries.get("samplinginterval", ""))
    return None if math.isnan(interval) else 1e6 / interval


def track_channels(descriptor: Descriptor) -> dict[int, Sequence[int]]:
    """For the track of samples, if there is one, the channel that each of its rows is read as."""
    return {0: descriptor.tracks[0].whole[1]} if len(descriptor.tracks[0].shape) == 2 else {}


def write(stored: Stored, window: Window, path: Path, folder: Path) -> None:
    """Write the three files beside `path`, to be moved to `folder`.

    The header names the other two, so it can be the original only if they keep their names. They do, unless a name is
    unsafe or belongs to another recording's file in `folder`.
    """
    if not window.whole:
        raise InputError("A part of a BrainVision recording is written as .fif, .edf or .npy, not as .vhdr.")
    names = stored.descriptor.metadata.get("files")
    if not (isinstance(names, list) and len(names) == len(stored.descriptor.attachments) + 1):
        raise malformed("the names of its BrainVision files are missing")
    own = [name for name in names[1:] if isinstance(name, str) and _SAFE_NAME.fullmatch(name)]
    usable = len({name.casefold() for name in own}) == len(names) - 1
    if usable and (path.name == names[0] or not any((folder / name).exists() for name in own)):
        restore(stored, window, path, own)
        stored.notes.append(f"Written beside it under their own names: {', '.join(own)}.")
    else:
        restore(stored, window, path)
        stored.notes.append(f"The data and marker files are named after {path.name}, and the headers say so.")


def restore(stored: Stored, window: Window, path: Path, names: list[str] | None = None) -> None:
    """Write the headers, the data file's layout and its samples in `window`; without `names`, all named as `path`."""
    tracks, texts = stored.descriptor.tracks, list(stored.descriptor.attachments)
    signal = tracks[0]
    if len(texts) not in (1, 2) or len(tracks) > 2 or tracks[-1] != Track(np.dtype("u1"), tracks[-1].cube[2:]):
        raise malformed("its tracks and attachments are not those of a BrainVision recording")
    if names is None:
        names = [path.with_suffix(suffix).name for suffix in (".eeg", ".vmrk")]
        texts = [_point_to(text, names) for text in texts]
    boxes = [track.whole for track in tracks]
    if len(signal.shape) == 2 and (rate := _rate(brainvision_entries(texts[0]))):
        boxes[0] = window.of_track(signal, rate)[0]
    for number, box in enumerate(boxes):
        stored.check(number, tracks[number].whole, sparse=True)
        stored.check(number, box)
    for name, text in zip((path.name, names[-1]), texts, strict=False):
        path.with_name(name).write_bytes(text)
    sizes = [math.prod(track.shape) * track.dtype.itemsize for track in tracks]
    needed = sum(math.prod(map(len, box)) * track.dtype.itemsize for box, track in zip(boxes, tracks, strict=True))
    output = MappedOutput(path.with_name(names[0]), b"", sum(sizes), needed)
    for number, (track, box) in enumerate(zip(tracks, boxes, strict=True)):
        for place, cube in stored.pieces(number, box):
            with output.body() as body:
                array = body[sum(sizes[:number]) :][: sizes[number]].view(track.dtype).reshape(track.shape)
                as_cube(array, track.transposed)[..., box[2].start :][place] = cube


def _point_to(text: bytes, names: list[str]) -> bytes:
    def line(match: re.Match[bytes]) -> bytes:
        return match[1] + b"=" + names[match[1].lower() == b"markerfile"].encode(errors="replace")

    return re.sub(rb"(?i)(DataFile|MarkerFile)[^=:\r\n]{0,64}[=:][^\r\n]*", line, text)
