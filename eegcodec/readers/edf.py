"""EDF and BDF through MNE, with the header fields that it passes over: other units, pauses and the true length."""

import re
from dataclasses import dataclass
from itertools import accumulate, chain, compress, pairwise
from pathlib import Path

import mne
import numpy as np

from eegcodec.data.channels import known_unit
from eegcodec.data.dataset import UNITS
from eegcodec.readers.headers import EdfHeader
from eegcodec.readers.raws import BREAK, add_note, channel_type
from eegcodec.support.errors import listing
from eegcodec.support.files import map_file
from eidformat.errors import InputError

_SCALED_BY_MNE = (b"uV", b"\xb5V", b"\x83\xcaV", b"mV", b"V")  # it takes any other unit for volts
_ENTRY = re.compile(rb"([+-][\d.]+)(?:\x15([\d.]+))?\x14([^\0]*)")  # onset, duration and texts


@dataclass(frozen=True)
class _Channel:
    label: str
    unit: bytes
    samples: int  # in one record
    scaled: bool  # whether its physical and digital ranges differ


def read_edf(path: Path) -> mne.io.BaseRaw:
    content = map_file(path)
    bdf = path.suffix.casefold() == ".bdf"
    if bytes(content[:1]) != (b"\xff" if bdf else b"0"):
        raise InputError(f"{path} does not begin as {'a BDF' if bdf else 'an EDF'} file does. Is its name right?")
    header = EdfHeader(content)
    channels = _channels(header)
    # MNE resamples slower channels within each read, so they are right only if read in one piece.
    mixed = len({signal.samples for signal in channels}) > 1
    read = mne.io.read_raw_bdf if bdf else mne.io.read_raw_edf
    raw = read(path, stim_channel=_stim_channels(channels, bdf), preload=mixed, encoding="latin1")
    found = raw.annotations
    names = _as_utf8(found.description)
    raw.set_annotations(mne.Annotations(found.onset, found.duration, names, found.orig_time, found.ch_names))
    if mixed:
        add_note(raw, f"Channels of lower rates were resampled to {raw.info['sfreq']:g} Hz.")
    records, stated = raw.n_times // max(signal.samples for signal in channels), int(header.text(236, 8))
    if records < stated:
        add_note(raw, f"The file is cut short: it holds {records} of its {stated} data records.")
    _correct_units(raw, channels)
    if header.text(192, 5).endswith("+D"):
        _close_pauses(raw, _entries(content, header, records))
    return raw


def _as_utf8(descriptions: np.ndarray) -> list[str]:
    """Annotations are read as Latin-1 and decoded here, since MNE refuses the whole file for one stray byte."""
    return [text.encode("latin1").decode(errors="replace") for text in descriptions]


def _channels(header: EdfHeader) -> list[_Channel]:
    units, *limits = (header.column(before, 8) for before in (96, 104, 112, 120, 128))
    rows = zip(header.is_text, header.labels, units, header.samples, *limits, strict=True)
    return [
        _Channel(label, unit.encode("latin1"), samples, ends[:2] != ends[2:])
        for is_text, label, unit, samples, *ends in rows
        if not is_text
    ]


def _stim_channels(channels: list[_Channel], bdf: bool) -> list[int]:
    """The trigger channels for MNE to treat as such; the rest are read as plain signals, and typed by name later.

    MNE holds the codes of a slower one, where resampling would ring. But it truncates a scaled code of 1.9999 to 1,
    and if one is faster than every other channel it stretches the recording.
    """
    rates = sorted(signal.samples for signal in channels)[-2:]
    chosen = []
    for at, signal in enumerate(channels):
        name = signal.label.casefold()
        exact = name in ("status", "trigger") and (bdf or not signal.scaled)
        if channel_type(name) == "stim" and (signal.samples < rates[-1] or (exact and signal.samples == rates[0])):
            chosen.append(at)
    return chosen


def _correct_units(raw: mne.io.BaseRaw, channels: list[_Channel]) -> None:
    assumed = []
    for name, kind, signal in zip(raw.ch_names, raw.get_channel_types(), channels, strict=True):
        if signal.unit == b"mV" and kind != "stim" and channel_type(name) == "stim":  # codes have no unit
            _scale(raw, name, 1e3)
        if signal.unit in _SCALED_BY_MNE or channel_type(name) == "stim":
            continue
        unit = known_unit(signal.unit.decode(errors="replace"))
        if not signal.unit and channel_type(name) != "misc":
            unit = "uV"
            assumed.append(name)
        if unit:
            _scale(raw, name, UNITS[unit] / 1e6)
        else:
            raw.set_channel_types({name: "misc"}, on_unit_change="ignore")
    if assumed:
        add_note(raw, f"No unit is stated for {listing(assumed, 3)}; µV is assumed.")


def _scale(raw: mne.io.BaseRaw, channel: str, factor: float) -> None:
    raw.load_data().apply_function(lambda samples: samples * factor, picks=[channel])


def _entries(content: memoryview, header: EdfHeader, records: int) -> list[list[tuple[bytes, ...]]]:
    """The annotations of each data record, of which the first gives its time.

    MNE's `raw.annotations` are cropped to the samples, and its `read_annotations` also searches the samples for text.
    """
    edges = [0, *accumulate(samples * header.width for samples in header.samples)]
    spans = list(compress(pairwise(edges), header.is_text))
    starts = (len(header.bytes) + record * edges[-1] for record in range(records))
    return [[entry for a, b in spans for entry in _ENTRY.findall(content[at + a : at + b])] for at in starts]


def _close_pauses(raw: mne.io.BaseRaw, entries: list[list[tuple[bytes, ...]]]) -> None:
    """MNE joins the records of a paused recording but leaves its events on the clock, away from their samples."""
    starts = np.array([float(record[0][0]) for record in entries])
    seconds = raw.n_times / raw.info["sfreq"] / len(starts)
    pauses = np.flatnonzero(np.diff(starts) - seconds > 0.5 / raw.info["sfreq"]) + 1
    if not len(pauses):
        return
    found = [
        (float(onset), float(duration or 0), text.decode(errors="replace"))
        for onset, duration, texts in chain.from_iterable(entries)
        for text in filter(None, texts.split(b"\x14"))
    ]
    onsets, durations, names = (np.array([marker[part] for marker in found]) for part in range(3))
    record = np.maximum(np.searchsorted(starts, onsets, "right") - 1, 0)
    within = onsets - starts[record]
    kept = within < seconds
    raw.set_annotations(mne.Annotations((record * seconds + within)[kept], durations[kept], names[kept].tolist()))
    raw.annotations.append(pauses * seconds, 0.0, BREAK)
    add_note(raw, f"The recording was paused {len(pauses)} times; {(~kept).sum()} markers fall in the pauses.")
