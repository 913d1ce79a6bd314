"""EDF and BDF through MNE, with the header fields that it passes over: other units, pauses and the true length."""

import io
import re
from collections.abc import Sequence
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import mne
import numpy as np
from mne.io.edf.edf import RawBDF, RawEDF

from eegcodec.data.channels import known_unit
from eegcodec.data.names import decode_text, header_text
from eegcodec.readers.channel_types import channel_type, known_type
from eegcodec.readers.clock import Clock
from eegcodec.readers.formats.edf_layout import FIRST_BYTE, EdfHeader, Signal
from eegcodec.readers.raws import facts_of, in_volts, rename, set_clock, set_types, state_types
from eegcodec.support.errors import plural
from eegcodec.support.files import map_file
from eegcodec.support.notes import note
from eidformat.errors import InputError

_ENTRY = re.compile(rb"([+-][\d.]+)(?:\x15([\d.]+))?\x14([^\0]*)")  # onset, duration and texts


class _TidiedFile(io.RawIOBase):
    """A file as it would be if its header kept to the standard. A path is open only while it is being read."""

    def __init__(self, source: Path | BinaryIO, header: EdfHeader) -> None:
        self._source, self._header, self._position = source, header.tidied(), 0
        self.size = source.stat().st_size if isinstance(source, Path) else source.seek(0, io.SEEK_END)
        if isinstance(source, Path):
            self.name = self._source = source.absolute()

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = int(offset) + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self.size}[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        start, stop = self._position, self.size if size < 0 else min(self._position + int(size), self.size)
        data = self._header[start:stop]
        if start + len(data) < stop:
            with self._source.open("rb") if isinstance(self._source, Path) else nullcontext(self._source) as file:
                file.seek(start + len(data))
                data += file.read(stop - start - len(data))
        self._position += len(data)
        return data


def read_edf(path: Path) -> mne.io.BaseRaw:
    content, suffix = map_file(path), path.suffix.casefold()
    if content[:1] != FIRST_BYTE[suffix]:
        kind = "a BDF" if suffix == ".bdf" else "an EDF"
        raise InputError(f"{path} does not begin as {kind} file does. Is its name right?")
    header = EdfHeader(content)
    if header.channels and not header.rate:
        raise InputError(f"{path} has no sampling rate: its header gives a data record no length in seconds.")
    raw = open_edf(path, header)
    correct_samples(raw, header)
    return raw


def open_edf(source: Path | BinaryIO, header: EdfHeader) -> mne.io.BaseRaw:
    """Channels and annotations, for which no sample is needed. Call `correct_samples` before reading any."""
    bdf, file = header.suffix == ".bdf", _TidiedFile(source, header)
    raw = (RawBDF if bdf else RawEDF)(file, stim_channel=_stim_channels(header.channels, bdf), encoding="latin1")
    found = raw.annotations  # read a byte at a time, since MNE refuses the whole file for one that is not UTF-8
    names = list(map(header_text, found.description))
    raw.set_annotations(mne.Annotations(found.onset, found.duration, names, found.orig_time, found.ch_names))
    rename(raw, [header_text(signal.label) for signal in header.channels])
    facts_of(raw).biosemi = bdf
    stated = zip(raw.ch_names, raw.get_channel_types(), map(_stated_type, header.channels), strict=True)
    state_types(raw, {name: channel_type(name, kind) for name, now, kind in stated if kind and now != "stim"})
    set_units(raw, [signal.unit for signal in header.channels])
    if fault := header.length_fault(file.size):
        note(f"The file {fault}.")
    if header.may_pause:
        _close_pauses(raw, [_entries(file, header, record) for record in range(raw.n_times // header.fastest)])
    return raw


def correct_samples(raw: mne.io.BaseRaw, header: EdfHeader) -> None:
    """This loads the samples where rates are mixed."""
    if len({signal.samples for signal in header.channels}) > 1:
        raw.load_data()  # MNE resamples slower channels within each read, so they are right only if read in one piece
        note(f"Channels of lower rates were resampled to {raw.info['sfreq']:g} Hz.")


def set_units(raw: mne.io.BaseRaw, units: Sequence[str]) -> None:
    """For EDF, BDF and GDF, before any sample is read. MNE takes every unit that it does not know for volts."""
    gains, facts, types = raw._raw_extras[0]["units"], facts_of(raw), {}
    for at, (name, kind, text) in enumerate(zip(raw.ch_names, raw.get_channel_types(), units, strict=True)):
        kind = channel_type(name) if kind == "eeg" and name not in facts.typed else kind
        if kind == "stim":  # codes have no unit
            gains[at] = 1 if known_unit(text) == "mV" else gains[at]
        elif unit := known_unit(text):
            gains[at] = in_volts(unit)
        elif not text and kind != "misc":
            gains[at] = facts.assumed_gains[name] = in_volts("uV")
        else:
            gains[at] = facts.assumed_gains[name] = 1.0
            facts.strange_units.update([header_text(text)] if kind == "eeg" else [])
            types[name] = "misc"
    set_types(raw, types)


def _stated_type(signal: Signal) -> str:
    """Some writers give the type as the transducer, which otherwise describes it, as in `AgAgCl electrode`."""
    return known_type(signal.transducer) if signal.transducer.isalpha() and signal.transducer != "EEG" else ""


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


def _entries(file: _TidiedFile, header: EdfHeader, record: int) -> list[tuple[bytes, ...]]:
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
        (float(onset), float(duration or 0), decode_text(text)[0])
        for onset, duration, texts in chain.from_iterable(entries)
        for text in filter(None, texts.split(b"\x14"))
    ]
    onsets, durations, names = (np.array([marker[part] for marker in found]) for part in range(3))
    record = np.maximum(np.searchsorted(starts, onsets, "right") - 1, 0)
    within = onsets - starts[record]
    kept = within < seconds
    raw.set_annotations(mne.Annotations((record * seconds + within)[kept], durations[kept], names[kept].tolist()))
    firsts, sfreq = np.append(0, pauses), raw.info["sfreq"]
    set_clock(raw, Clock.of_stretches(firsts * (raw.n_times // len(starts)), starts[firsts], raw.n_times, sfreq))
    note(f"The recording was paused {plural(len(pauses), 'time')}; {(~kept).sum()} markers fall in the pauses.")
