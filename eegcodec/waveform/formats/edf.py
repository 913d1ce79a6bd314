"""EDF, EDF+ and BDF, byte for byte: the header is attached, and every other byte is in a track."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from eegcodec.readers.headers import EdfHeader
from eegcodec.support.errors import listing, reading
from eegcodec.support.files import release
from eegcodec.waveform.formats.channels import exact_note, steps_in_a_microvolt
from eegcodec.waveform.source import Feed, Source, array_feed, file_bytes
from eegcodec.waveform.stored import Stored
from eegcodec.waveform.streaming import MappedOutput
from eegcodec.waveform.window import Window
from eidformat.errors import InputError
from eidformat.wfl.descriptor import Box, Descriptor, Origin, Track
from eidformat.wfl.fidelity import Fidelity
from eidformat.wfl.fields import malformed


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


class Header(EdfHeader):
    """With the signals in groups, one for each track."""

    def __init__(self, content: np.ndarray | bytes) -> None:
        super().__init__(content)
        self.suffix = ".bdf" if self.width == 3 else ".edf"
        groups: dict[tuple[int, int], Group] = {}
        self.record_size = 0
        for signal, samples in enumerate(self.samples):
            key = (samples * self.width, 1) if self.is_text[signal] else (samples, self.width)
            groups.setdefault(key, Group([], [], *key)).signals.append(signal)
            groups[key].starts.append(self.record_size)
            self.record_size += samples * self.width
        if not self.record_size:
            raise ValueError("its records hold no samples")
        self.groups = [group for group in groups.values() if group.samples]

    @property
    def fastest(self) -> int:
        return max((group.samples for group in self.groups if group.width > 1), default=0)

    @property
    def rate(self) -> float | None:
        seconds = _number(self.text(244, 8))
        return self.fastest / seconds if 1e-9 < seconds < 1e9 and self.fastest else None


def _number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def from_file(path: Path, fidelity: Fidelity) -> Source:
    content = file_bytes(path)
    try:
        header = Header(content)
    except ValueError as error:
        raise InputError(f"Cannot read {path} as an EDF or BDF file: {error}.") from None
    body = content[len(header.bytes) :]
    count, stated = len(body) // header.record_size, _number(header.text(236, 8))
    count = int(stated) if 0 < stated < count else count
    records = body[: count * header.record_size].reshape(count, header.record_size)
    units = _units(header) if fidelity.bound else np.zeros(header.count)
    feeds = [
        Feed(group.track(count), partial(_read, records, group), units[group.signals], opaque=group.width == 1)
        for group in header.groups
    ]
    feeds.append(array_feed(body[records.size :], opaque=True))
    signals = [signal for group in header.groups if group.width > 1 for signal in group.signals]
    notes = exact_note([header.labels[signal] for signal in sorted(signals) if not units[signal]], fidelity)
    if count < stated:
        notes += (f"{path} is cut short: it holds {count} of its {stated:g} data records.",)
    metadata = {"shape": [len(signals), count * header.fastest], "sfreq": header.rate}
    return Source(Origin.EDF, feeds, metadata, (header.bytes,), notes)


def _units(header: Header) -> np.ndarray:
    low, high, digital_low, digital_high = (
        np.array([_number(text) for text in header.column(before, 8)]) for before in (104, 112, 120, 128)
    )
    with np.errstate(all="ignore"):
        return steps_in_a_microvolt(header.labels, header.column(96, 8), (high - low) / (digital_high - digital_low))


def _read(records: np.ndarray, group: Group, box: Box) -> np.ndarray:
    """Samples go into the high bytes of their integers, so that shifting them down extends the sign."""
    dtype = group.track(0).dtype
    spare = dtype.itemsize - group.width
    raw = np.zeros((len(box[1]), len(box[2]), dtype.itemsize), np.uint8)
    for part, place in group.places(records, box):
        raw[place].reshape(*part.shape[:2], -1)[..., spare:] = part
    release(records)
    return raw.view(dtype)[None, :, :, 0] >> 8 * spare


def stored_header(descriptor: Descriptor) -> tuple[Header, int]:
    """The header and the number of records, checked against the tracks."""
    try:
        (attached,) = descriptor.attachments
        header = Header(attached)
    except ValueError as error:
        raise malformed(f"its EDF header is unreadable ({error})") from None
    *tracks, tail = descriptor.tracks
    count = descriptor.tracks[0].cube[2] // header.groups[0].samples
    if tracks != [group.track(count) for group in header.groups] or tail != Track(np.dtype("u1"), tail.cube[2:]):
        raise malformed(f"its tracks do not match the EDF signals {listing(header.labels, 3)}")
    return header, count


def track_channels(descriptor: Descriptor) -> dict[int, Sequence[int]]:
    """For each track of samples, the channel that each of its rows is read as."""
    header, _ = stored_header(descriptor)
    channel = np.cumsum(np.logical_not(header.is_text)) - 1
    return {number: channel[group.signals].tolist() for number, group in enumerate(header.groups) if group.width > 1}


def chosen_records(header: Header, count: int, window: Window) -> range:
    if window.whole:
        return range(count)
    if not header.rate:
        raise InputError("The EDF header gives no sampling rate, so --start and --stop cannot be used.")
    samples = window.indices(count * header.fastest, "samples", header.rate)
    return range(samples.start // header.fastest, -(-samples.stop // header.fastest))


def restore(stored: Stored, window: Window, path: Path) -> None:
    """Write the whole file's layout and annotations, and the samples of the records that `window` touches."""
    header, count = stored_header(stored.descriptor)
    chosen, tracks = chosen_records(header, count, window), stored.descriptor.tracks
    boxes = [track.whole for track in tracks]
    for number, group in enumerate(header.groups):
        if group.width > 1 and group.samples == header.fastest:  # MNE resamples slower signals from all their samples
            boxes[number] = (*boxes[number][:2], range(chosen.start * group.samples, chosen.stop * group.samples))
    for number, box in enumerate(boxes):
        stored.check(number, tracks[number].whole, sparse=True)
        stored.check(number, box)
    size, tail = count * header.record_size, tracks[-1].cube[2]
    output = MappedOutput(path, header.bytes, size + tail, len(chosen) * header.record_size + tail)
    for number, group in enumerate(header.groups):
        for (_, channels, samples), cube in stored.pieces(number, boxes[number]):
            values = cube[0].clip(-(1 << 23), (1 << 23) - 1) if group.width == 3 else cube[0]
            raw = np.ascontiguousarray(values, tracks[number].dtype).view(np.uint8).reshape(*values.shape, -1)
            box = range(1), boxes[number][1][channels], boxes[number][2][samples]
            with output.body() as body:
                for part, place in group.places(body[:size].reshape(count, -1), box):
                    part[...] = raw[place].reshape(*part.shape[:2], -1)[..., : group.width]
    for (_, _, samples), cube in stored.pieces(len(tracks) - 1, boxes[-1]):
        with output.body() as body:
            body[size:][samples] = cube[0, 0]


def write(stored: Stored, window: Window, path: Path) -> None:
    """Write the original file, or with a window a shorter one of whole records."""
    if window.whole:
        restore(stored, window, path)
        return
    import edfio

    header, count = stored_header(stored.descriptor)
    chosen, sparse = chosen_records(header, count, window), path.with_suffix(".sparse")
    restore(stored, window, sparse)
    with reading("the stored recording", "one that can be cut (try .fif or .npy)"):
        recording = edfio.read_bdf(sparse) if header.width == 3 else edfio.read_edf(sparse)
        start, stop = (record * recording.data_record_duration for record in (chosen.start, chosen.stop))
        recording.slice_between_seconds(start, stop)
        recording.write(path)
    del recording  # it maps the file, which Windows could then not delete
    sparse.unlink()
    stored.notes.append(f"{header.suffix[1:].upper()} holds whole records: {start:g} s to {stop:g} s were written.")
