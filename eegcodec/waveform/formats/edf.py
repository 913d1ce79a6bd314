"""EDF, EDF+ and BDF, byte for byte: the header is attached, and every other byte is in a track."""

import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from eegcodec.readers.formats.edf_layout import EdfHeader
from eegcodec.support.errors import listing
from eegcodec.support.files import release
from eegcodec.support.notes import note
from eegcodec.waveform.feeds import Contents, Feed, array_feed, file_bytes
from eegcodec.waveform.formats.channels import note_exact, steps_in_a_microvolt
from eegcodec.waveform.formats.edf_window import cut_edf
from eegcodec.waveform.stored import Stored, TrackReader
from eegcodec.waveform.streaming import MappedOutput
from eegcodec.waveform.window import Window, start_and_stop
from eidformat.errors import InputError
from eidformat.wfl.descriptor import Box, Descriptor, Origin, Track
from eidformat.wfl.fidelity import Fidelity
from eidformat.wfl.fields import malformed

_BDF_LIMIT = 1 << 23  # a lossy sample may pass it, and would wrap around


@dataclass(frozen=True)
class Group:
    """Signals with equally many samples in a record. Annotations count as samples of one byte."""

    signals: list[int]
    starts: list[int]  # of each signal, in bytes from the start of a record
    samples: int
    width: int

    def track(self, records: int) -> Track:
        return Track(np.dtype({1: "u1", 2: "<i2", 3: "<i4"}[self.width]), (len(self.signals), records * self.samples))

    def places(self, records: np.ndarray, box: Box) -> Iterator[tuple[np.ndarray, tuple[int, slice]]]:
        """Views, records × samples × bytes, that together hold a box, each with its place in the box."""
        at = box[2].start
        while at < box[2].stop:
            record, within = divmod(at, self.samples)
            count = 1 if within else max((box[2].stop - at) // self.samples, 1)
            length = min(self.samples - within, box[2].stop - at)
            span = slice(at - box[2].start, at - box[2].start + count * length)
            for row, start in enumerate(self.starts[box[1].start : box[1].stop]):
                first = start + within * self.width
                part = records[record : record + count, first : first + length * self.width]
                yield part.reshape(count, length, self.width), (row, span)
            at += count * length

    def put(self, records: np.ndarray, box: Box, values: np.ndarray) -> None:
        """Write a box's channels × samples into records × bytes."""
        values = values.clip(-_BDF_LIMIT, _BDF_LIMIT - 1) if self.width == 3 else values
        raw = np.ascontiguousarray(values, self.track(0).dtype).view(np.uint8).reshape(*values.shape, -1)
        for part, place in self.places(records, box):
            part[...] = raw[place].reshape(*part.shape[:2], -1)[..., : self.width]


def _groups(header: EdfHeader) -> list[Group]:
    """One for each track."""
    groups: dict[tuple[int, int], Group] = {}
    for at, signal in enumerate(header.signals):
        key = (signal.samples * header.width, 1) if signal.is_text else (signal.samples, header.width)
        groups.setdefault(key, Group([], [], *key)).signals.append(at)
        groups[key].starts.append(header.starts[at])
    return [group for group in groups.values() if group.samples]


def from_file(path: Path, fidelity: Fidelity) -> Contents:
    content = file_bytes(path)
    try:
        header = EdfHeader(content.data)
    except ValueError as error:
        raise InputError(f"Cannot read {path} as an EDF or BDF file: {error}.") from None
    body = content[len(header.bytes) :]
    count, stated = len(body) // header.record_size, header.stated_records
    count = int(stated) if 0 < stated < count else count
    records = body[: count * header.record_size].reshape(count, header.record_size)
    units = _units(header) if fidelity.bound else np.zeros(len(header.signals))
    feeds = [
        Feed(group.track(count), partial(_read, records, group), units[group.signals], opaque=group.width == 1)
        for group in _groups(header)
    ]
    feeds.append(array_feed(body[records.size :], opaque=True))
    sampled = [at for at, signal in enumerate(header.signals) if signal.samples and not signal.is_text]
    note_exact([header.signals[at].label for at in sampled if not units[at]], fidelity)
    if count < stated:
        note(f"{path} is cut short: it holds {count} of its {stated:g} data records.")
    metadata = {"shape": [len(sampled), count * header.fastest], "sfreq": header.rate}
    return Contents(Origin.EDF, feeds, metadata, (header.bytes,))


def _units(header: EdfHeader) -> np.ndarray:
    labels, units = [signal.label for signal in header.signals], [signal.unit for signal in header.signals]
    return steps_in_a_microvolt(labels, units, np.array([signal.resolution for signal in header.signals]))


def _read(records: np.ndarray, group: Group, box: Box) -> np.ndarray:
    """Samples go into the high bytes of their integers, so that shifting them down extends the sign."""
    dtype = group.track(0).dtype
    spare = dtype.itemsize - group.width
    raw = np.zeros((len(box[1]), len(box[2]), dtype.itemsize), np.uint8)
    for part, place in group.places(records, box):
        raw[place].reshape(*part.shape[:2], -1)[..., spare:] = part
    release(records)
    return raw.view(dtype)[None, :, :, 0] >> 8 * spare


def stored_header(descriptor: Descriptor) -> tuple[EdfHeader, int]:
    """The header and the number of records, checked against the tracks."""
    try:
        (attached,) = descriptor.attachments
        header = EdfHeader(attached)
    except ValueError as error:
        raise malformed(f"its EDF header is unreadable ({error})") from None
    *tracks, tail = descriptor.tracks
    count = descriptor.tracks[0].cube[2] // _groups(header)[0].samples
    if tracks != [group.track(count) for group in _groups(header)] or tail != Track(np.dtype("u1"), tail.cube[2:]):
        raise malformed(
            f"its tracks do not match the EDF signals {listing((signal.label for signal in header.signals), 3)}"
        )
    return header, count


def track_channels(descriptor: Descriptor) -> dict[int, Sequence[int]]:
    """For each track of samples, the channel that each of its rows is read as."""
    header, _ = stored_header(descriptor)
    channel = np.cumsum([not signal.is_text for signal in header.signals]) - 1
    return {number: channel[group.signals].tolist() for number, group in enumerate(_groups(header)) if group.width > 1}


def chosen_records(header: EdfHeader, count: int, window: Window) -> range:
    if window.whole:
        return range(count)
    if not header.rate:
        raise InputError(f"The EDF header gives no sampling rate, so {start_and_stop()} cannot be used.")
    samples = window.indices(count * header.fastest, "samples", header.rate)
    return range(samples.start // header.fastest, math.ceil(samples.stop / header.fastest))


def _needed(stored: Stored, window: Window) -> list[Box]:
    """Of each track: all annotations, and the samples of the records that `window` touches."""
    header, count = stored_header(stored.descriptor)
    chosen, tracks = chosen_records(header, count, window), stored.descriptor.tracks
    boxes = [track.whole for track in tracks]
    for number, group in enumerate(_groups(header)):
        if group.width > 1 and group.samples == header.fastest:  # MNE resamples slower signals from all their samples
            boxes[number] = (*boxes[number][:2], range(chosen.start * group.samples, chosen.stop * group.samples))
    for number, box in enumerate(boxes):
        stored.check(number, tracks[number].whole, sparse=True)
        stored.check(number, box)
    return boxes


class StoredFile(io.RawIOBase):
    """The file's header and whole records, decoded as they are read. Samples read as 0 until `choose` is called."""

    def __init__(self, stored: Stored) -> None:
        self.header, count = stored_header(stored.descriptor)
        self._stored, self._groups, self._position = stored, _groups(self.header), 0
        self._size = len(self.header.bytes) + count * self.header.record_size
        self._parts: list[tuple[Group, range, TrackReader]] = []
        for number, (group, track) in enumerate(zip(self._groups, stored.descriptor.tracks, strict=False)):
            stored.check(number, track.whole, sparse=True)
            if group.width == 1:
                self._parts.append((group, track.whole[2], TrackReader(stored, number, track.cube[2])))

    def choose(self, window: Window) -> list[Box]:
        """From now on give the samples of `window`, and no annotations. Return what is needed of each track."""
        boxes = _needed(self._stored, window)
        self._parts = [
            (group, samples, TrackReader(self._stored, number, samples.stop))
            for number, (group, (_, _, samples)) in enumerate(zip(self._groups, boxes, strict=False))
            if group.width > 1
        ]
        return boxes

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = int(offset) + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        start, head, record_size = self._position, self.header.bytes, self.header.record_size
        stop = self._position = self._size if size < 0 else min(start + int(size), self._size)
        first, end = max(start - len(head), 0), max(stop - len(head), 0)
        body = self._records(range(first // record_size, math.ceil(end / record_size))).ravel()
        return head[start:stop] + body[first % record_size :][: end - first].tobytes()

    def _records(self, chosen: range) -> np.ndarray:
        records = np.zeros((len(chosen), self.header.record_size), np.uint8)
        for group, samples, reader in self._parts:
            first = chosen.start * group.samples
            start, stop = max(first, samples.start), min(chosen.stop * group.samples, samples.stop)
            if start < stop:
                box = range(1), range(len(group.signals)), range(start - first, stop - first)
                group.put(records, box, reader.read(start, stop))
        return records


def restore(stored: Stored, window: Window, path: Path) -> None:
    """Write the whole file's layout, leaving holes for the samples that `window` does not need."""
    header, count = stored_header(stored.descriptor)
    chosen, tracks, boxes = chosen_records(header, count, window), stored.descriptor.tracks, _needed(stored, window)
    size, tail = count * header.record_size, tracks[-1].cube[2]
    output = MappedOutput(path, header.bytes, size + tail, len(chosen) * header.record_size + tail)
    for number, group in enumerate(_groups(header)):
        for (_, channels, samples), cube in stored.pieces(number, boxes[number]):
            box = range(1), boxes[number][1][channels], boxes[number][2][samples]
            with output.body() as body:
                group.put(body[:size].reshape(count, -1), box, cube[0])
    for (_, _, samples), cube in stored.pieces(len(tracks) - 1, boxes[-1]):
        with output.body() as body:
            body[size:][samples] = cube[0, 0]


def write(stored: Stored, window: Window, path: Path) -> None:
    """Write the original file, or with a window a shorter one of whole records."""
    if window.whole:
        restore(stored, window, path)
        return
    header, count = stored_header(stored.descriptor)
    chosen, sparse = chosen_records(header, count, window), path.with_suffix(".sparse")
    restore(stored, window, sparse)
    cut_edf(sparse, header, count, chosen, path)
    sparse.unlink()
    start, stop = (record * header.record_seconds for record in (chosen.start, chosen.stop))
    note(f"{header.suffix[1:].upper()} holds whole records: {start:g} s to {stop:g} s were written.")
