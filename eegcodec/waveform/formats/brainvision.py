"""BrainVision's three files, byte for byte: header and markers are attached, and the data file is in tracks."""

import math
import re
from itertools import chain
from pathlib import Path

import numpy as np

from eegcodec.readers.formats.brainvision_layout import BrainVisionHeader, header_path, is_positive
from eegcodec.readers.formats.layouts import is_companion_name
from eegcodec.support.notes import note
from eegcodec.waveform.feeds import Contents, array_feed, file_bytes
from eegcodec.waveform.formats.channels import note_exact, steps_in_a_microvolt
from eegcodec.waveform.restoring import Plan, track_bytes, write_files
from eegcodec.waveform.stored import Stored
from eegcodec.waveform.view import Source, Span, View, Viewed
from eegcodec.waveform.window import Window
from eidformat.errors import InputError
from eidformat.wfl.descriptor import MAX_ATTACHED, Descriptor, Origin, Track
from eidformat.wfl.fidelity import Fidelity
from eidformat.wfl.fields import malformed
from eidformat.wfl.members import Member
from eidformat.wfl.regions import whole_array

_LONGEST_TEXT = MAX_ATTACHED // 3  # bytes of the header, and of the markers
_DATA = 1  # the data file's place among the three


def from_files(path: Path, fidelity: Fidelity) -> Contents | None:
    """None unless the header describes binary samples, and it and the markers can be attached."""
    path = header_path(path)
    header = BrainVisionHeader(_attached(path))
    if not header.count or "datafile" not in header.entries:
        return None
    data, markers = header.files(path)
    content, attachments = file_bytes(data), tuple(_attached(file) for file in (path, markers) if file)
    if header.dtype is None or header.count > len(content) or max(map(len, attachments)) > _LONGEST_TEXT:
        return None
    if header.entries.get("markerfile") and not markers:
        note(f"The marker file {header.entries['markerfile']!r} is missing.")
    metadata = {"files": [file.name for file in (path, data, markers) if file], "sfreq": header.rate}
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
    """One byte past the limit is enough to tell that it is too long."""
    return bytes(file_bytes(path)[: _LONGEST_TEXT + 1])


def _check_tracks(descriptor: Descriptor) -> None:
    tracks, tail = descriptor.tracks, descriptor.tracks[-1]
    if len(descriptor.attachments) not in (1, 2) or len(tracks) > 2 or tail != Track(np.dtype("u1"), tail.cube[2:]):
        raise malformed("its tracks and attachments are not those of a BrainVision recording")


def viewed(stored: Stored) -> Viewed | None:
    """The recording in volts. None where the data file is text, which version 1 stored as a tail alone."""
    _check_tracks(stored.descriptor)
    (text, *markers), tracks = stored.descriptor.attachments, stored.descriptor.tracks
    if len(tracks[0].shape) != 2:
        return None
    header, (_, count, length) = BrainVisionHeader(text), tracks[0].cube
    listed = header.count == count and all(f"ch{at + 1}" in header.entries for at in range(count))
    gains = [channel.gain for channel in header.channels()] if listed else [math.nan]
    if not (header.rate and count and length and np.isfinite(gains).all() and tracks[0].dtype.kind != "c"):
        raise InputError("The recording lacks samples, a rate or a channel's resolution. Write it as .vhdr.")
    header.check_length("The data file", length, tracks[-1].cube[2], b"".join(markers))
    sources = [Source(0, row, gain=gain) for row, gain in enumerate(gains)]
    view = View(Origin.RAW, Track(np.dtype(float), (count, length)), sources, [Span(0, 0, length)])
    return Viewed(stored, view, {"sfreq": header.rate})


def plan(stored: Stored, names: list[str] | None = None) -> Plan:
    """With `names` for the data and marker files, the headers are changed to say so."""
    _check_tracks(stored.descriptor)
    tracks, texts = stored.descriptor.tracks, stored.descriptor.attachments
    for number, track in enumerate(tracks):
        stored.check(number, track.whole, sparse=True)
    header, *markers = (np.frombuffer(_point_to(text, names) if names else text, np.uint8) for text in texts)
    sizes = [len(header), sum(math.prod(track.shape) * track.dtype.itemsize for track in tracks), *map(len, markers)]
    members = list(map(Member, ["", *names] if names else _own_names(stored.descriptor), sizes, strict=False))
    regions = {0: whole_array(tracks[0], 0, _DATA)} if len(tracks) > 1 and all(tracks[0].shape) else {}
    return Plan(members, regions, chain([header], track_bytes(stored, len(tracks) - 1), markers))


def _own_names(descriptor: Descriptor) -> list[str]:
    names = descriptor.metadata.get("files")
    if not (isinstance(names, list) and len(names) == len(descriptor.attachments) + 1):
        raise malformed("the names of its BrainVision files are missing")
    return [name if isinstance(name, str) else "" for name in names]


def write(stored: Stored, window: Window, path: Path, folder: Path) -> None:
    """Write the three files beside `path`, to be moved to `folder`.

    The header names the other two, so it can be the original only if they keep their names. They do, unless a name is
    unsafe or belongs to another recording's file in `folder`.
    """
    if not window.whole:
        raise InputError("A part of a BrainVision recording is written as .fif, .edf or .npy, not as .vhdr.")
    main, *own = _own_names(stored.descriptor)
    usable = len({name.casefold() for name in own if is_companion_name(name)}) == len(own)
    if usable and (path.name == main or not any((folder / name).exists() for name in own)):
        write_files(stored, plan(stored), [path, *map(path.with_name, own)])
        note(f"Written beside it under their own names: {', '.join(own)}.")
    else:
        restore(stored, path)
        note(f"The data and marker files are named after {path.name}, and the headers say so.")


def restore(stored: Stored, path: Path, samples: bool = True) -> None:
    """Write the three files, all named as `path`. Without `samples`, those are a hole."""
    renamed = plan(stored, [path.with_suffix(suffix).name for suffix in (".eeg", ".vmrk")])
    paths = [path, *(path.with_name(member.name) for member in renamed.members[1:])]
    write_files(stored, renamed, paths, None if samples else [(range(0), range(0), range(0))])


def _point_to(text: bytes, names: list[str]) -> bytes:
    def line(match: re.Match[bytes]) -> bytes:
        return match[1] + b"=" + names[match[1].lower() == b"markerfile"].encode(errors="replace")

    return re.sub(rb"(?i)(DataFile|MarkerFile)[^=:\r\n]{0,64}[=:][^\r\n]*", line, text)
