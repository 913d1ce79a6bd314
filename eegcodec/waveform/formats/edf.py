"""EDF, EDF+ and BDF, byte for byte: the header is attached, and every other byte is in a track."""

import math
from itertools import chain
from pathlib import Path

import numpy as np

from eegcodec.readers.formats.edf_layout import EdfHeader
from eegcodec.support.errors import listing
from eegcodec.support.notes import note
from eegcodec.waveform.feeds import Contents, array_feed, file_bytes, region_feed
from eegcodec.waveform.formats.channels import note_exact, steps_in_a_microvolt
from eegcodec.waveform.formats.edf_window import cut_edf
from eegcodec.waveform.restoring import Plan, track_bytes, write_files
from eegcodec.waveform.stored import Stored
from eegcodec.waveform.window import Window, start_and_stop
from eidformat.errors import InputError
from eidformat.wfl.descriptor import Box, Descriptor, Origin, Track
from eidformat.wfl.fidelity import Fidelity
from eidformat.wfl.fields import malformed
from eidformat.wfl.members import Member
from eidformat.wfl.regions import RUN, Region

_TYPES = {1: "u1", 2: "<i2", 3: "<i4"}  # by the bytes in a sample


def _groups(header: EdfHeader) -> dict[tuple[int, int], list[int]]:
    """The signals of each track, by their samples in a record and their width. Annotations are samples of one byte."""
    groups: dict[tuple[int, int], list[int]] = {}
    for at, signal in enumerate(header.signals):
        if signal.samples:
            key = (signal.samples * header.width, 1) if signal.is_text else (signal.samples, header.width)
            groups.setdefault(key, []).append(at)
    return groups


def regions_of(header: EdfHeader, records: int) -> list[Region]:
    """One for each track but the tail."""
    return [
        Region(
            Track(np.dtype(_TYPES[width]), (len(signals), records * samples)),
            np.array([(0, len(header.bytes), records, header.record_size, samples)], RUN),
            tuple(header.starts[at] for at in signals),
            width,
        )
        for (samples, width), signals in _groups(header).items()
    ]


def from_file(path: Path, fidelity: Fidelity) -> Contents | None:
    """None where the header is unreadable."""
    content = file_bytes(path)
    try:
        header = EdfHeader(content.data)
    except ValueError:
        return None
    body = content[len(header.bytes) :]
    count, stated = len(body) // header.record_size, header.stated_records
    count = int(stated) if 0 < stated < count else count
    units = _units(header) if fidelity.bound else np.zeros(len(header.signals))
    feeds = [
        region_feed(region, lambda _: content, units[signals], opaque=region.width == 1)
        for region, signals in zip(regions_of(header, count), _groups(header).values(), strict=True)
    ]
    feeds.append(array_feed(body[count * header.record_size :], opaque=True))
    sampled = [at for at, signal in enumerate(header.signals) if signal.samples and not signal.is_text]
    note_exact([header.signals[at].label for at in sampled if not units[at]], fidelity)
    if count < stated:
        note(f"{path} is cut short: it holds {count} of its {stated:g} data records.")
    metadata = {"shape": [len(sampled), count * header.fastest], "sfreq": header.rate}
    return Contents(Origin.EDF, feeds, metadata, (header.bytes,))


def _units(header: EdfHeader) -> np.ndarray:
    labels, units = [signal.label for signal in header.signals], [signal.unit for signal in header.signals]
    return steps_in_a_microvolt(labels, units, np.array([signal.resolution for signal in header.signals]))


def stored_header(descriptor: Descriptor) -> tuple[EdfHeader, int]:
    """The header and the number of records, checked against the tracks."""
    try:
        (attached,) = descriptor.attachments
        header = EdfHeader(attached)
    except ValueError as error:
        raise malformed(f"its EDF header is unreadable ({error})") from None
    *tracks, tail = descriptor.tracks
    count = descriptor.tracks[0].cube[2] // next(iter(_groups(header)))[0]
    expected = [region.track for region in regions_of(header, count)]
    if tracks != expected or tail != Track(np.dtype("u1"), tail.cube[2:]):
        raise malformed(
            f"its tracks do not match the EDF signals {listing((signal.label for signal in header.signals), 3)}"
        )
    return header, count


def chosen_records(header: EdfHeader, count: int, window: Window) -> range:
    if window.whole:
        return range(count)
    if not header.rate:
        raise InputError(f"The EDF header gives no sampling rate, so {start_and_stop()} cannot be used.")
    samples = window.indices(count * header.fastest, "samples", header.rate)
    return range(samples.start // header.fastest, math.ceil(samples.stop / header.fastest))


def plan(stored: Stored) -> Plan:
    (header, count), tracks = stored_header(stored.descriptor), stored.descriptor.tracks
    for number, track in enumerate(tracks):
        stored.check(number, track.whole, sparse=True)
    size = len(header.bytes) + count * header.record_size + tracks[-1].cube[2]
    leftovers = chain([np.frombuffer(header.bytes, np.uint8)], track_bytes(stored, len(tracks) - 1))
    return Plan([Member("", size)], dict(enumerate(regions_of(header, count) if count else [])), leftovers)


def restore(stored: Stored, window: Window, path: Path) -> None:
    """Write the whole file's layout and annotations, leaving holes for the samples that `window` does not touch."""
    header, count = stored_header(stored.descriptor)
    chosen = chosen_records(header, count, window)
    boxes: list[Box] = [
        (range(1), range(len(signals)), range(chosen.start * samples, chosen.stop * samples))
        if width > 1
        else (range(1), range(len(signals)), range(count * samples))
        for (samples, width), signals in _groups(header).items()
    ]
    write_files(stored, plan(stored), [path], None if window.whole else boxes)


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
