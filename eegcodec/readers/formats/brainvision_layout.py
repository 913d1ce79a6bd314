"""BrainVision's header: which files belong to it, how the samples lie in the data file, and their units."""

import math
import re
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from eegcodec.data.channels import known_unit
from eegcodec.data.names import decode_text, header_text
from eegcodec.support.notes import note
from eidformat.errors import InputError

_TYPES = {"INT_16": "i2", "UINT_16": "u2", "INT_32": "i4", "IEEE_FLOAT_32": "f4"}
_IN_SI = {"mV": 1e-3, "uV": 1e-6, "nV": 1e-9, "µS": 1e-6, "uS": 1e-6}  # other units are left as they are
_TIDY_CHANNEL = re.compile(r"[ -+\--~]*,[^,]*,[\d.eE+-]*(,(([mun]|Â?µ)?V)?(,.*)?)?")
_COMMA = r"\1"  # within a name
_MARKER = re.compile(
    r"^Mk\d+=([^,\n]*),([^,\n]*),\s*(\d{1,18})\s*(?:,\s*(\d{0,18})[^,\n]*(?:,[^,\n]*,\s*(\d+))?)?", re.MULTILINE
)
_MARKER_POSITION = re.compile(rb"^Mk\d+=[^,\n]*,[^,\n]*,\s*(\d{1,18})", re.MULTILINE)  # counted from 1


@dataclass(frozen=True)
class Channel:
    name: str
    resolution: float  # one stored step, in `unit`; NaN where it is no number
    unit: str

    @property
    def gain(self) -> float:
        """One stored step in volts, or in the channel's own unit where it is no voltage."""
        return _IN_SI.get(known_unit(self.unit) or self.unit, 1.0) * self.resolution


@dataclass(frozen=True)
class Entry:
    """A line of the marker file."""

    kind: str
    name: str
    sample: int  # from 0
    length: int
    date: str


class BrainVisionHeader:
    def __init__(self, content: bytes) -> None:
        self._content = content
        self.entries = entries = _entries(content)
        count, interval = (_number(entries.get(key, "")) for key in ("numberofchannels", "samplinginterval"))
        self.count = int(count) if is_positive(count) else 0
        self.rate = 1e6 / interval if is_positive(interval) else None  # the interval is in µs
        self.multiplexed = entries.get("dataorientation", "MULTIPLEXED").upper() == "MULTIPLEXED"
        kind = _TYPES.get(entries.get("binaryformat", "").upper())
        binary = entries.get("dataformat", "BINARY").upper() == "BINARY"
        order = ">" if entries.get("usebigendianorder", "").upper() == "YES" else "<"
        self.dtype = np.dtype(order + kind) if kind and binary else None  # None for samples in text

    def channels(self) -> list[Channel]:
        return [_channel(self.entries.get(f"ch{at + 1}", "")) for at in range(self.count)]

    @property
    def is_tidy(self) -> bool:
        """Whether MNE reads the header rightly as it is."""
        lines = (self.entries.get(f"ch{at + 1}", "") for at in range(self.count))
        return "," not in self.entries.get("samplinginterval", "") and all(map(_TIDY_CHANNEL.fullmatch, lines))

    def tidied(self) -> str:
        """The header's text, with its code page, units and numbers spelled as MNE needs them."""

        def channel_line(found: re.Match[str]) -> str:
            channel = _channel(self.entries[found[1].casefold()])
            if math.isnan(channel.resolution):
                raise ValueError(f"the resolution of channel {channel.name!r} is not a number")
            unit = (known_unit(channel.unit) or channel.unit).replace("uV", "µV")
            return f"{found[1]}={channel.name.replace(',', _COMMA)},,{channel.resolution!r},{unit}"

        def channel_section(found: re.Match[str]) -> str:
            return re.sub(r"(?im)^(ch\d+)\s*=.*", channel_line, found[0])

        text = self._content.decode("latin1").removeprefix("ï»¿").replace("\r\n", "\n").replace("\0", "")
        text = re.sub(r"(?im)^codepage\s*=.*", "Codepage=UTF-8", text)
        text = re.sub(r"(?im)^(samplinginterval\s*=\s*\d+),", r"\1.", text)
        return re.sub(r"(?ims)^\[channel infos\].*?(?=^\[|\Z)", channel_section, text)

    def files(self, path: Path) -> tuple[Path, Path | None]:
        """The data file and the marker file of the header at `path`."""
        if "datafile" not in self.entries or not self.count:
            raise InputError(
                f"Cannot read {path} as a BrainVision header: it gives no DataFile or no NumberOfChannels."
            )
        data = _sibling(path, header_text(self.entries["datafile"]), ".eeg")
        if data is None:
            raise InputError(f"{path} needs its data file {self.entries['datafile']!r}, which is not beside it.")
        return data, _sibling(path, header_text(self.entries.get("markerfile", "")), ".vmrk")

    def matrix(self, content: np.ndarray) -> np.ndarray:
        """A view of a binary data file's whole samples: samples × channels if multiplexed, else channels × samples."""
        assert self.dtype is not None
        frame = self.count * self.dtype.itemsize
        samples = len(content) // frame
        shape = (samples, self.count) if self.multiplexed else (self.count, samples)
        return content[: samples * frame].view(self.dtype).reshape(shape)

    def check_length(self, name: str, samples: int, spare_bytes: int, markers: bytes) -> None:
        """A recording's length is taken from the size of its data file, so a cut shows only in these signs."""
        signs = []
        if (stated := self.entries.get("datapoints", "")).isdigit() and int(stated) > samples:
            signs.append(f"the header states {int(stated):,} samples")
        if spare_bytes:
            signs.append("it ends inside a sample")
        last = samples + 2  # some writers mark the end, one sample past it
        if late := sum(int(position) > last for position in _MARKER_POSITION.findall(markers)):
            signs.append(f"{late} marker{'s lie' if late > 1 else ' lies'} past its end")
        if not signs:
            return
        cause = f"{name} is cut short, at {samples:,} samples: {', and '.join(signs)}."
        if not self.multiplexed:
            raise InputError(f"{cause} It stores one channel after another, so the last ones are lost. Copy it again.")
        note(f"{cause} The samples that it has are used.")


def marker_entries(content: bytes) -> list[Entry]:
    found = _MARKER.findall(decode_text(content)[0].replace("\r", "\n"))
    return [
        Entry(kind.replace(_COMMA, ","), name.replace(_COMMA, ","), int(position) - 1, int(length or 0), date)
        for kind, name, position, length, date in found
    ]


def header_path(path: Path) -> Path:
    """From any of the three files."""
    return path if path.suffix.casefold() == ".vhdr" else path.with_suffix(".vhdr")


def is_positive(value: float) -> bool:
    """Whether it is safely so: it can be multiplied and divided by."""
    return 1e-30 < value < 1e30


def _entries(header: bytes) -> dict[str, str]:
    """Keys in lower case, and values a byte at a time, for `header_text`.

    The first of a key counts, as coordinates and comments repeat the channels' keys.
    """
    text = re.sub(r"(?is)\[(coordinates|comment)\][^\[]*", "", header.decode("latin1"))
    pairs = [line.split("=", 1) for line in re.split(r"[\r\n]", text) if "=" in line and not line.startswith(";")]
    return {key.strip().casefold(): value.strip(" \t") for key, value in reversed(pairs)}


def _channel(line: str) -> Channel:
    name, _reference, resolution, unit, *rest = (line + ",,,,").split(",")
    if resolution.strip().isdecimal() and unit.strip().isdecimal():  # a decimal comma divided the resolution
        resolution, unit = f"{resolution}.{unit}", rest[0]
    unit = unit.strip(" \0") or "µV"
    # Nearly every header has µV, which is known without decoding it.
    unit = "µV" if known_unit(unit) == "uV" else header_text(unit)
    return Channel(header_text(name).replace(_COMMA, ","), _number(resolution or "1"), unit)


def _sibling(header: Path, stated: str, suffix: str) -> Path | None:
    """Only the header's own folder is searched; files renamed together are found by its stem."""
    candidates = header.parent / PureWindowsPath(stated.replace("\0", "")).name, header.with_suffix(suffix)
    return next((path for path in candidates if path.is_file()), None)


def _number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan
