"""EDF and BDF through MNE, with the header fields that it passes over: other units, pauses and the true length."""

import re
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import mne
import numpy as np
from mne.io.edf.edf import RawBDF, RawEDF

from eegcodec.data.channels import known_unit
from eegcodec.data.dataset import UNITS
from eegcodec.readers.channel_types import channel_type
from eegcodec.readers.formats.edf_layout import FIRST_BYTE, EdfHeader, Signal
from eegcodec.readers.raws import BREAK
from eegcodec.support.errors import listing
from eegcodec.support.files import map_file
from eegcodec.support.notes import note
from eidformat.errors import InputError

_SCALED_BY_MNE = ("uV", "\xb5V", "\x83\xcaV", "mV", "V")  # it takes any other unit for volts
_ENTRY = re.compile(rb"([+-][\d.]+)(?:\x15([\d.]+))?\x14([^\0]*)")  # onset, duration and texts


def read_edf(path: Path) -> mne.io.BaseRaw:
    content, suffix = map_file(path), path.suffix.casefold()
    if content[:1] != FIRST_BYTE[suffix]:
        kind = "a BDF" if suffix == ".bdf" else "an EDF"
        raise InputError(f"{path} does not begin as {kind} file does. Is its name right?")
    header = EdfHeader(content)
    raw = open_edf(path, header)
    correct_samples(raw, header)
    return raw


def open_edf(source: Path | BinaryIO, header: EdfHeader) -> mne.io.BaseRaw:
    """Channels and annotations, for which no sample is needed. Call `correct_samples` before reading any."""
    bdf = header.suffix == ".bdf"
    raw = (RawBDF if bdf else RawEDF)(source, stim_channel=_stim_channels(header.channels, bdf), encoding="latin1")
    found = raw.annotations
    names = _as_utf8(found.description)
    raw.set_annotations(mne.Annotations(found.onset, found.duration, names, found.orig_time, found.ch_names))
    records = raw.n_times // header.fastest
    if records < header.stated_records:
        note(f"The file is cut short: it holds {records} of its {header.stated_records:.0f} data records.")
    if header.may_pause:
        with source.open("rb") if isinstance(source, Path) else nullcontext(source) as file:
            _close_pauses(raw, [_entries(file, header, record) for record in range(records)])
    return raw


def correct_samples(raw: mne.io.BaseRaw, header: EdfHeader) -> None:
    """This loads the samples where rates are mixed or a unit is unusual."""
    if len({signal.samples for signal in header.channels}) > 1:
        raw.load_data()  # MNE resamples slower channels within each read, so they are right only if read in one piece
        note(f"Channels of lower rates were resampled to {raw.info['sfreq']:g} Hz.")
    _correct_units(raw, header.channels)


def _as_utf8(descriptions: np.ndarray) -> list[str]:
    """Annotations are read as Latin-1 and decoded here, since MNE refuses the whole file for one stray byte."""
    return [text.encode("latin1").decode(errors="replace") for text in descriptions]


def _stim_channels(channels: list[Signal], bdf: bool) -> list[int]:
    """The trigger channels for MNE to treat as such; the rest are read as plain signals, and typed by name later.

    MNE holds the codes of a slower one, where resampling would ring. But it truncates a scaled code of 1.9999 to 1,
    and if one is faster than every other channel it stretches the recording.
    """
    rates = sorted(signal.samples for signal in channels)[-2:]
    chosen = []
    for at, signal in enumerate(channels):
        name = signal.label.casefold()
        exact = name in ("status", "trigger") and (bdf or signal.physical == signal.digital)
        if channel_type(name) == "stim" and (signal.samples < rates[-1] or (exact and signal.samples == rates[0])):
            chosen.append(at)
    return chosen


def _correct_units(raw: mne.io.BaseRaw, channels: list[Signal]) -> None:
    assumed = []
    for name, kind, signal in zip(raw.ch_names, raw.get_channel_types(), channels, strict=True):
        if signal.unit == "mV" and kind != "stim" and channel_type(name) == "stim":  # codes have no unit
            _scale(raw, name, 1e3)
        if signal.unit in _SCALED_BY_MNE or channel_type(name) == "stim":
            continue
        unit = known_unit(signal.unit.encode("latin1").decode(errors="replace"))
        if not signal.unit and channel_type(name) != "misc":
            unit = "uV"
            assumed.append(name)
        if unit:
            _scale(raw, name, UNITS[unit] / UNITS["V"])
        else:
            raw.set_channel_types({name: "misc"}, on_unit_change="ignore")
    if assumed:
        note(f"No unit is stated for {listing(assumed, 3)}; µV is assumed.")


def _scale(raw: mne.io.BaseRaw, channel: str, factor: float) -> None:
    raw.load_data().apply_function(lambda samples: samples * factor, picks=[channel])


def _entries(file: BinaryIO, header: EdfHeader, record: int) -> list[tuple[bytes, ...]]:
    """The annotations of a data record, of which the first gives its time.

    MNE's `raw.annotations` are cropped to the samples, and its `read_annotations` also searches the samples for text.
    """
    entries = []
    for signal, start in zip(header.signals, header.starts, strict=True):
        if signal.is_text:
            file.seek(len(header.bytes) + record * header.record_size + start)
            entries += _ENTRY.findall(file.read(signal.samples * header.width))
    return entries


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
    note(f"The recording was paused {len(pauses)} times; {(~kept).sum()} markers fall in the pauses.")
