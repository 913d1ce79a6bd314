"""The parts of writing an EDF+ or BDF+ file: header fields by name, the start time, and annotations in records."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

from eegcodec.readers.formats.edf_layout import FILE_FIELDS, SIGNAL_FIELDS

YEARS = range(1985, 2085)  # that a header's two digits stand for
MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
NO_DATE = date(YEARS[0], 1, 1)  # what EDF+ asks for where the date is withheld

type Fields = dict[str, bytes]


def split_header(header: bytes) -> tuple[Fields, list[Fields]]:
    """The file's fields and each signal's, as they are written."""
    (file,) = _split(header, FILE_FIELDS, 1)
    signals = header[sum(FILE_FIELDS.values()) :]
    return file, _split(signals, SIGNAL_FIELDS, len(signals) // sum(SIGNAL_FIELDS.values()))


def _split(block: bytes, widths: dict[str, int], count: int) -> list[Fields]:
    rows: list[Fields] = [{} for _ in range(count)]
    at = 0
    for name, width in widths.items():
        for row in rows:
            row[name], at = block[at : at + width], at + width
    return rows


def pack_header(file: Fields, signals: Sequence[Fields]) -> bytes:
    """Fields that are left out are blank, and those that are too long are cut."""
    tables = (FILE_FIELDS, [file]), (SIGNAL_FIELDS, signals)
    return b"".join(
        row.get(name, b"")[:width].ljust(width)
        for widths, rows in tables
        for name, width in widths.items()
        for row in rows
    )


def start_fields(start: datetime) -> Fields:
    return {"start_date": f"{start:%d.%m.%y}".encode(), "start_time": f"{start:%H.%M.%S}".encode()}


def long_date(day: date) -> str:
    """As in the patient and recording fields, in English whatever the locale."""
    return f"{day.day:02}-{MONTHS[day.month - 1]}-{day.year}"


@dataclass(frozen=True)
class Annotation:
    """Seconds count from the header's start time."""

    onset: Decimal
    duration: Decimal
    text: bytes

    def pack(self) -> bytes:
        duration = f"\x15{self.duration:f}" if self.duration else ""
        return f"{self.onset:+f}{duration}\x14".encode() + self.text + b"\x14\0"


def annotation_signal(
    starts: Sequence[Decimal], annotations: Sequence[Annotation], width: int
) -> tuple[int, Iterator[bytes]]:
    """The samples of `width` bytes that a record needs for its time and its annotations, and each record's bytes.

    An annotation may lie in any record. They are spread evenly, so that a burst does not widen every record.
    """
    stamps = [Annotation(start, Decimal(0), b"").pack() for start in starts]
    packed = [annotation.pack() for annotation in sorted(annotations, key=lambda each: each.onset)]
    room = max(map(len, stamps)) + math.ceil(sum(map(len, packed)) / len(stamps)) + max(map(len, packed), default=0)
    samples = math.ceil(room / width)

    def records() -> Iterator[bytes]:
        waiting = packed[::-1]
        for stamp in stamps:
            record = stamp
            while waiting and len(record) + len(waiting[-1]) <= room:
                record += waiting.pop()
            yield record.ljust(samples * width, b"\0")

    return samples, records()
