"""The header of EDF, EDF+ and BDF, and where it puts each signal in a data record."""

import math
import re
from dataclasses import dataclass
from itertools import accumulate

# Each field's width in bytes, in the order of the file. A signal's field is repeated for all signals before the next.
FILE_FIELDS = {
    "version": 8,
    "patient": 80,
    "recording": 80,
    "start_date": 8,
    "start_time": 8,
    "header_bytes": 8,
    "variant": 44,
    "records": 8,
    "record_seconds": 8,
    "signals": 4,
}
SIGNAL_FIELDS = {
    "label": 16,
    "transducer": 80,
    "unit": 8,
    "physical_min": 8,
    "physical_max": 8,
    "digital_min": 8,
    "digital_max": 8,
    "filters": 80,
    "samples": 8,
    "reserved": 32,
}
_FILE_BYTES, _SIGNAL_BYTES = sum(FILE_FIELDS.values()), sum(SIGNAL_FIELDS.values())
FIRST_BYTE = {".edf": b"0", ".bdf": b"\xff"}


@dataclass(frozen=True)
class Signal:
    label: str
    unit: str
    physical: tuple[str, str]  # the least and the greatest value, as written
    digital: tuple[str, str]
    samples: int  # in one record
    transducer: str = ""

    @property
    def is_text(self) -> bool:
        return self.label in ("EDF Annotations", "BDF Annotations")

    @property
    def resolution(self) -> float:
        """One stored step, in `unit`; NaN where the header does not say."""
        physical, digital = (_number(high) - _number(low) for low, high in (self.physical, self.digital))
        return physical / digital if digital else math.nan


class EdfHeader:
    """Text is Latin-1. Raises ValueError where the fields that fix the file's layout cannot be read."""

    def __init__(self, content: bytes | memoryview) -> None:
        fields = {name: cells[0] for name, cells in _split(bytes(content[:_FILE_BYTES]), FILE_FIELDS, 1).items()}
        count = int(fields["signals"])
        size = _FILE_BYTES + count * _SIGNAL_BYTES
        if count < 1 or len(content) < size:
            raise ValueError(f"its header claims {count} signals in {len(content):,} bytes")
        self.bytes = bytes(content[:size])
        self.suffix = ".bdf" if self.bytes.startswith(FIRST_BYTE[".bdf"]) else ".edf"
        self.width = 3 if self.suffix == ".bdf" else 2  # bytes in a sample
        self._fields = fields
        self.may_pause = fields["variant"][:5].endswith("+D")
        self.stated_records, self.record_seconds = _number(fields["records"]), _number(fields["record_seconds"])

        columns = _split(self.bytes[_FILE_BYTES:], SIGNAL_FIELDS, count)
        physical = zip(columns["physical_min"], columns["physical_max"], strict=True)
        digital = zip(columns["digital_min"], columns["digital_max"], strict=True)
        samples = list(map(int, columns["samples"]))
        if min(samples) < 0:
            raise ValueError(f"a signal claims {min(samples)} samples in a record")
        described = (columns["label"], columns["unit"], physical, digital, samples, columns["transducer"])
        self.signals = list(map(Signal, *described, strict=True))
        self.channels = [signal for signal in self.signals if not signal.is_text]
        # Where each signal starts in a record, in bytes.
        *self.starts, self.record_size = accumulate((each * self.width for each in samples), initial=0)
        self._columns = columns
        if not self.record_size:
            raise ValueError("its records hold no samples")
        self.fastest = max((signal.samples for signal in self.channels), default=0)

    @property
    def rate(self) -> float | None:
        return self.fastest / self.record_seconds if 1e-9 < self.record_seconds < 1e9 and self.fastest else None

    def length_fault(self, file_size: int) -> str | None:
        """How a file's length contradicts its header, if it does. A recorder writes -1 records until it stops."""
        records, spare = divmod(file_size - len(self.bytes), self.record_size)
        if records < self.stated_records:
            return f"is cut short: it holds {records} of its {self.stated_records:.0f} data records"
        if 0 <= self.stated_records < records:
            return f"is longer than its header says: it holds {records} data records, not {self.stated_records:.0f}"
        return f"has {spare:,} bytes after its last whole data record" if spare else None

    def tidied(self) -> bytes:
        """The header as the standard has it: padded with spaces, with decimal points, and with a valid time of day."""
        fields, columns = dict(self._fields), dict(self._columns)
        if _number(fields["header_bytes"]) > len(self.bytes):
            raise ValueError(
                f"its header claims {fields['header_bytes']} bytes, but its signals take {len(self.bytes)}"
            )
        fields["header_bytes"] = str(len(self.bytes))
        fields["record_seconds"] = fields["record_seconds"].replace(",", ".")
        fields["records"] = "-1"  # the file's length decides
        time = re.fullmatch(r"([01]?\d|2[0-3])\D([0-5]?\d)\D([0-5]?\d)", fields["start_time"])
        fields["start_time"] = ".".join(time.groups()) if time else "00.00.00"
        columns["reserved"] = [""] * len(self.signals)
        head = (fields[name].ljust(width) for name, width in FILE_FIELDS.items())
        rest = (cell.ljust(width) for name, width in SIGNAL_FIELDS.items() for cell in columns[name])
        return "".join((*head, *rest)).encode("latin1")


def _split(block: bytes, widths: dict[str, int], count: int) -> dict[str, list[str]]:
    text, start, cells = block.decode("latin1"), 0, {}
    for name, width in widths.items():
        cells[name] = [
            text[at : at + width].strip(" \0").partition("\0")[0].strip(" ")
            for at in range(start, start + count * width, width)
        ]
        start += count * width
    return cells


def _number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan
