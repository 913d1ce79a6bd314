"""EDF and BDF through MNE, with the header fields that it passes over: other units, pauses and the true length."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import mne
import numpy as np

from eegcodec.dataset import UNITS
from eegcodec.files import map_file
from eegcodec.readers.checks import known_unit, listing
from eegcodec.readers.raws import BREAK, add_note, channel_type
from eidformat.errors import InputError

_SCALED_BY_MNE = (b"uV", b"\xb5V", b"\x83\xcaV", b"mV", b"V")  # it takes any other unit for volts


@dataclass(frozen=True)
class _Signal:
    label: bytes
    unit: bytes
    samples: int  # in one record

    @property
    def is_annotations(self) -> bool:
        return self.label in (b"EDF Annotations", b"BDF Annotations")


def read_edf(path: Path) -> mne.io.BaseRaw:
    content = map_file(path)
    bdf = path.suffix.casefold() == ".bdf"
    if bytes(content[:1]) != (b"\xff" if bdf else b"0"):
        raise InputError(f"{path} does not begin as {'a BDF' if bdf else 'an EDF'} file does. Is its name right?")
    signals = _signals(content)
    channels = [signal for signal in signals if not signal.is_annotations]
    # MNE resamples slower channels within each read, so they are right only if read in one piece.
    mixed = len({signal.samples for signal in channels}) > 1
    raw = (mne.io.read_raw_bdf if bdf else mne.io.read_raw_edf)(path, preload=mixed, encoding="latin1")
    found = raw.annotations
    names = _as_utf8(found.description)
    raw.set_annotations(mne.Annotations(found.onset, found.duration, names, found.orig_time, found.ch_names))
    if mixed:
        add_note(raw, f"Channels of lower rates were resampled to {raw.info['sfreq']:g} Hz.")
    records, stated = raw.n_times // max(signal.samples for signal in channels), int(_field(content, 236, 8))
    if records < stated:
        add_note(raw, f"The file is cut short: it holds {records} of its {stated} data records.")
    _correct_units(raw, channels)
    if _field(content, 192, 5).endswith(b"+D"):
        _close_pauses(raw, path, _record_starts(content, signals, records, 3 if bdf else 2))
    return raw


def _as_utf8(descriptions: np.ndarray) -> list[str]:
    """Annotations are read as Latin-1 and decoded here, since MNE refuses the whole file for one stray byte."""
    return [text.encode("latin1").decode(errors="replace") for text in descriptions]


def _field(content: memoryview, start: int, size: int) -> bytes:
    return bytes(content[start : start + size]).strip(b" \0")


def _signals(content: memoryview) -> list[_Signal]:
    count = int(_field(content, 252, 4))
    return [
        _Signal(
            _field(content, 256 + 16 * at, 16),
            _field(content, 256 + 96 * count + 8 * at, 8),
            int(_field(content, 256 + 216 * count + 8 * at, 8)),
        )
        for at in range(count)
    ]


def _correct_units(raw: mne.io.BaseRaw, channels: list[_Signal]) -> None:
    assumed = []
    for name, kind, signal in zip(raw.ch_names, raw.get_channel_types(), channels, strict=True):
        if signal.unit in _SCALED_BY_MNE or kind == "stim" or channel_type(name) == "stim":
            continue
        unit = known_unit(signal.unit.decode(errors="replace"))
        if not signal.unit and channel_type(name) != "misc":
            unit = "uV"
            assumed.append(name)
        if unit:
            raw.load_data().apply_function(partial(np.multiply, UNITS[unit] / 1e6), picks=[name])
        else:
            raw.set_channel_types({name: "misc"}, on_unit_change="ignore")
    if assumed:
        add_note(raw, f"No unit is stated for {listing(assumed, 3)}; µV is assumed.")


def _record_starts(content: memoryview, signals: list[_Signal], records: int, width: int) -> np.ndarray:
    """The time of each data record, which is the first entry of its annotations."""
    sizes = [signal.samples * width for signal in signals]
    first = 256 * (len(signals) + 1) + sum(sizes[: [signal.is_annotations for signal in signals].index(True)])
    entries = (_field(content, first + record * sum(sizes), 40) for record in range(records))
    return np.array([float(re.split(b"[\x14\x15]", entry)[0]) for entry in entries])


def _close_pauses(raw: mne.io.BaseRaw, path: Path, starts: np.ndarray) -> None:
    """MNE joins the records of a paused recording but leaves its events on the clock, away from their samples."""
    seconds = raw.n_times / raw.info["sfreq"] / len(starts)
    pauses = np.flatnonzero(np.diff(starts) - seconds > 0.5 / raw.info["sfreq"]) + 1
    if not len(pauses):
        return
    found = mne.read_annotations(path, encoding="latin1")  # unlike raw.annotations, not cropped to the samples
    starts = starts - starts[0]
    record = np.maximum(np.searchsorted(starts, found.onset, "right") - 1, 0)
    within = found.onset - starts[record]
    kept = within < seconds
    names = _as_utf8(found.description[kept])
    raw.set_annotations(mne.Annotations((record * seconds + within)[kept], found.duration[kept], names))
    raw.annotations.append(pauses * seconds, 0.0, BREAK)
    add_note(raw, f"The recording was paused {len(pauses)} times; {(~kept).sum()} markers fall in the pauses.")
