"""Some of the data records of an EDF or BDF file, as a file of their own. Samples and headers stay as they are."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import BinaryIO

from eegcodec.readers.formats.edf_layout import EdfHeader
from eegcodec.waveform.formats.edf_writing import (
    NO_DATE,
    YEARS,
    Annotation,
    Fields,
    annotation_signal,
    long_date,
    pack_header,
    split_header,
    start_fields,
)

_NUMBER = rb"\d{1,20}(?:\.\d{0,20})?"
_ENTRY = re.compile(rb"([+-]%b)(?:\x15(%b)?)?\x14([^\0]*)" % (_NUMBER, _NUMBER))  # onset, duration and texts
_THREE_NUMBERS = re.compile(rb" *(\d+)\D+(\d+)\D+(\d+)")
_STATED_DATE = re.compile(rb"(?<=^Startdate )\d\d-\w{3}-\d{4}")


def cut_edf(whole: Path, header: EdfHeader, count: int, chosen: range, path: Path) -> None:
    """Copy the `chosen` of `count` records. Annotations that last into them are kept, and begin where they do."""
    fields, signals = split_header(header.bytes)
    texts = [at for at, signal in enumerate(header.signals) if signal.is_text and signal.samples]
    with whole.open("rb") as source, path.open("wb") as target:
        starts, annotations = _read_annotations(source, header, count, texts)
        first, end = starts[chosen[0]], starts[chosen[-1]] + Decimal(repr(header.record_seconds))
        shift = int(first)  # the header counts whole seconds, and the first record's time gives the rest
        kept = [_moved(each, first, shift) for each in annotations if _overlaps(each, first, end)]
        samples, records = annotation_signal([starts[record] - shift for record in chosen], kept, header.width)
        for at in texts:
            signals[at]["samples"] = b"%d" % (samples if at == texts[0] else 1)
        target.write(pack_header(fields | _later(fields, shift) | {"records": b"%d" % len(chosen)}, signals))
        source.seek(len(header.bytes) + chosen.start * header.record_size)
        for text in records:
            target.writelines(_with_text(source.read(header.record_size), header, texts, text))


def _read_annotations(
    source: BinaryIO, header: EdfHeader, count: int, texts: list[int]
) -> tuple[list[Decimal], list[Annotation]]:
    """When each record starts, which in EDF+ is its first entry, and all annotations."""
    starts, annotations = [], []
    for record in range(count):
        entries = []
        for at in texts:
            source.seek(len(header.bytes) + record * header.record_size + header.starts[at])
            entries += _ENTRY.findall(source.read(header.signals[at].samples * header.width))
        stamped = entries and entries[0][2].startswith(b"\x14")
        starts.append(Decimal(entries[0][0].decode()) if stamped else record * Decimal(repr(header.record_seconds)))
        annotations += [
            Annotation(Decimal(onset.decode()), Decimal(duration.decode() or 0), text)
            for onset, duration, joined in entries
            for text in joined.split(b"\x14")
            if text
        ]
    return starts, annotations


def _overlaps(annotation: Annotation, first: Decimal, end: Decimal) -> bool:
    return first <= annotation.onset < end or annotation.onset < first < annotation.onset + annotation.duration


def _moved(annotation: Annotation, first: Decimal, shift: int) -> Annotation:
    onset = max(annotation.onset, first)
    return Annotation(onset - shift, annotation.duration - (onset - annotation.onset), annotation.text)


def _with_text(record: bytes, header: EdfHeader, texts: list[int], text: bytes) -> Iterator[bytes]:
    for at, (signal, start) in enumerate(zip(header.signals, header.starts, strict=True)):
        if at in texts:
            yield text if at == texts[0] else bytes(header.width)
        else:
            yield record[start : start + signal.samples * header.width]


def _later(fields: Fields, seconds: int) -> Fields:
    """The fields that change with the start. A date or a time that was blanked stays so."""
    clock, day = (_THREE_NUMBERS.match(fields[name]) for name in ("start_time", "start_date"))
    if not clock:
        return {}
    hours, minutes, past = map(int, clock.groups())
    days, time = divmod(3600 * hours + 60 * minutes + past + seconds, 24 * 3600)
    moved = start_fields(datetime.fromordinal(NO_DATE.toordinal()) + timedelta(seconds=time))
    del moved["start_date"]
    if not (days and day) or fields["recording"].startswith(b"Startdate X"):
        return moved
    try:
        year = YEARS[(int(day[3]) - YEARS[0]) % len(YEARS)]
        start = datetime(year, int(day[2]), int(day[1])) + timedelta(days, time)
    except ValueError, OverflowError:
        return moved
    return start_fields(start) | {"recording": _STATED_DATE.sub(long_date(start).encode(), fields["recording"])}
