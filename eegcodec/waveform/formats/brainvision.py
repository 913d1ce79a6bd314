"""BrainVision's three files, byte for byte: header and markers are attached, and the data file is in tracks."""

import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from eegcodec.readers.formats.brainvision_layout import BrainVisionHeader, header_path, is_positive
from eegcodec.support.notes import note
from eegcodec.waveform.feeds import Contents, array_feed, as_cube, file_bytes
from eegcodec.waveform.formats.channels import note_exact, steps_in_a_microvolt
from eegcodec.waveform.stored import Stored, TrackReader
from eegcodec.waveform.streaming import MappedOutput
from eegcodec.waveform.window import Window
from eidformat.errors import InputError
from eidformat.wfl.descriptor import MAX_ATTACHED, Descriptor, Origin, Track
from eidformat.wfl.fidelity import Fidelity
from eidformat.wfl.fields import malformed

_SAFE_NAME = re.compile(r"[^./\\:\0-\x1f][^/\\:\0-\x1f]{0,200}\.(eeg|dat|seg|avg|bin|txt|vmrk|mrk)", re.IGNORECASE)


def from_files(path: Path, fidelity: Fidelity) -> Contents | None:
    """None where the samples are text and a bound is set: those have to be read as numbers."""
    path = header_path(path)
    header = BrainVisionHeader(_attached(path))
    data, markers = header.files(path)
    content = file_bytes(data)
    opaque = header.dtype is None or header.count > len(content)
    if opaque and fidelity.bound:
        return None
    if header.entries.get("markerfile") and not markers:
        note(f"The marker file {header.entries['markerfile']!r} is missing.")
    metadata = {"files": [file.name for file in (path, data, markers) if file], "sfreq": header.rate}
    attachments = tuple(_attached(file) for file in (path, markers) if file)
    if opaque:
        return Contents(Origin.BRAINVISION, [array_feed(content, opaque=True)], metadata, attachments)
    matrix, units = header.matrix(content), np.zeros(header.count)
    if fidelity.bound:
        channels = header.channels()
        resolutions = np.array([each.resolution if is_positive(each.resolution) else np.nan for each in channels])
        units = steps_in_a_microvolt([each.name for each in channels], [each.unit for each in channels], resolutions)
        note_exact([channel.name for channel, unit in zip(channels, units, strict=True) if not unit], fidelity)
    feeds = [array_feed(matrix, header.multiplexed, units), array_feed(content[matrix.nbytes :], opaque=True)]
    shape = [header.count, matrix.size // header.count]
    return Contents(Origin.BRAINVISION, feeds, metadata | {"shape": shape}, attachments)


def _attached(path: Path) -> bytes:
    """One byte past the limit is enough for the descriptor to refuse it."""
    return bytes(file_bytes(path)[: MAX_ATTACHED + 1])


def _check_tracks(descriptor: Descriptor) -> None:
    tracks, tail = descriptor.tracks, descriptor.tracks[-1]
    if len(descriptor.attachments) not in (1, 2) or len(tracks) > 2 or tail != Track(np.dtype("u1"), tail.cube[2:]):
        raise malformed("its tracks and attachments are not those of a BrainVision recording")


def open_samples(stored: Stored, window: Window) -> tuple[range, float, Callable[[int, int], np.ndarray]]:
    """Of binary data: the window's samples, the rate, and a way to read a stretch of the window in volts."""
    _check_tracks(stored.descriptor)
    (text, *markers), (signal, *_, tail) = stored.descriptor.attachments, stored.descriptor.tracks
    header, (_, count, length) = BrainVisionHeader(text), signal.cube
    listed = header.count == count and all(f"ch{at + 1}" in header.entries for at in range(count))
    gains = np.array([[channel.gain] for channel in header.channels()] if listed else [np.nan])
    if not (header.rate and length and np.isfinite(gains).all()):
        raise InputError("The recording lacks samples, a rate or a channel's resolution. Write it as .vhdr.")
    header.check_length("The data file", length, tail.cube[2], b"".join(markers))
    chosen = window.indices(length, "samples", header.rate)
    stored.check(0, (*signal.whole[:2], chosen))
    reader = TrackReader(stored, 0, chosen.stop)
    return chosen, header.rate, lambda start, stop: reader.read(chosen.start + start, chosen.start + stop) * gains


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
        note(f"Written beside it under their own names: {', '.join(own)}.")
    else:
        restore(stored, window, path)
        note(f"The data and marker files are named after {path.name}, and the headers say so.")


def restore(stored: Stored, window: Window, path: Path, names: list[str] | None = None) -> None:
    """Write the headers, the data file's layout and its samples in `window`; without `names`, all named as `path`."""
    tracks, texts = stored.descriptor.tracks, list(stored.descriptor.attachments)
    signal = tracks[0]
    _check_tracks(stored.descriptor)
    if names is None:
        names = [path.with_suffix(suffix).name for suffix in (".eeg", ".vmrk")]
        texts = [_point_to(text, names) for text in texts]
    boxes = [track.whole for track in tracks]
    if len(signal.shape) == 2 and (rate := BrainVisionHeader(texts[0]).rate):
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
