"""The events of a recording: from a BIDS table beside it, its annotations, or its trigger channel."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import mne
import numpy as np

from eegcodec.data.dataset import UNITS
from eegcodec.data.names import marker_name
from eegcodec.readers.events import (
    LABEL_COLUMNS,
    MARKER_COLUMNS,
    Stimulus,
    first_column,
    read_event_table,
    table_stimuli,
)
from eegcodec.readers.table import Table
from eegcodec.support.notes import held_notes, note
from eidformat.errors import InputError

_TRIGGER_LINES = 0xFFFF  # of BioSemi's status channel
_UPPER_LINES = 0xFF00
_BREAK = re.compile(r"(bad |edge )?boundary|edge|new segment.*|bad_acq_skip", re.IGNORECASE)
_BAD = re.compile(r"BAD.*|[Bb]ad(_.*| interval/.*| Interval/.*)")  # not "badger", which can be a label
_HOUSEKEEPING = re.compile(r"impedance|syncstatus/.*|\[total time\].*|time 0/.*", re.IGNORECASE)


@dataclass(frozen=True)
class Marker:
    onset: float  # seconds from the first sample
    name: str
    stimulus: Stimulus


@dataclass(frozen=True)
class Markers:
    """One account of a recording's events. A BIDS table gives two: by trial type and by value."""

    events: list[Marker]
    held: Sequence[str] = ()  # notes on reading it, which matter only if this account is the one used


def find_markers(raw: mne.io.BaseRaw, path: Path | None) -> list[Markers]:
    """Each account of the events, the most descriptive first."""
    accounts = []
    if path is not None:
        sidecar = path.with_name(re.sub(r"_i?eeg$", "", path.stem) + "_events.tsv")
        if sidecar.is_file():
            accounts = table_markers(read_event_table(sidecar))
    sfreq = raw.info["sfreq"]
    noted = [(onset, name) for onset, _, name in _annotations(raw) if name and _is_event(name)]
    # Converters often write one event both as an annotation and into the trigger channel.
    distinct = {(round(onset * sfreq), name): onset for onset, name in (*_triggers(raw), *noted)}
    own = [Marker(onset, name, Stimulus(name)) for (_, name), onset in sorted(distinct.items())]
    return [*accounts, Markers(own)]


def table_markers(table: Table) -> list[Markers]:
    """The events of a table with an onset column, named by label and by marker. Rows marked n/a are not events."""
    if "onset" not in table:
        raise InputError(f"{table.path} needs a marker column, or an onset column in seconds, to place its labels.")
    columns = [name for names in (LABEL_COLUMNS, MARKER_COLUMNS) if (name := first_column(table, names))]
    accounts = []
    for column in columns:
        cells = zip(table.columns["onset"], table.columns[column], strict=True)
        rows = table.select(
            [at for at, (onset, name) in enumerate(cells) if name and "n/a" not in (onset.lower(), name.lower())]
        )
        if not len(rows):
            continue
        named = {name: rows.columns[name] for name in ("caption", "image") if name in rows}
        with held_notes() as held:
            stimuli = table_stimuli(replace(rows, columns=named | {"label": rows.columns[column]}))
            if len(rows) < len(table):
                note(f"{table.path}: passed over {len(table) - len(rows)} rows with no onset or {column}.")
        events = list(map(Marker, rows.numbers("onset"), map(marker_name, rows.text(column)), stimuli, strict=False))
        events = [event for event in events if _is_event(event.name)]
        accounts.append(Markers(sorted(events, key=lambda event: event.onset), held))
    return accounts


def choose_markers(accounts: list[Markers], stimuli: Mapping[str, Stimulus]) -> Markers:
    """The events that `stimuli` names, from the account that has most of its names; all, if it is empty."""
    if not stimuli:
        return next((account for account in accounts if account.events), Markers([]))
    best = max(accounts, key=lambda account: len({event.name for event in account.events} & stimuli.keys()))
    stated = {name: {key: value for key, value in vars(each).items() if value} for name, each in stimuli.items()}
    chosen = [
        replace(event, stimulus=replace(event.stimulus, **stated[event.name]))
        for event in best.events
        if event.name in stimuli
    ]
    return replace(best, events=chosen)


def find_breaks(raw: mne.io.BaseRaw) -> list[int]:
    """The samples that do not follow on from the one before."""
    edges = (edge for start, stop, name in _annotations(raw) if _BREAK.fullmatch(name) for edge in (start, stop))
    # EEGLAB puts a boundary half a sample before the sample that follows it.
    return sorted({sample for edge in edges if 0 < (sample := int(edge * raw.info["sfreq"] + 0.75)) < raw.n_times})


def find_bad_spans(raw: mne.io.BaseRaw) -> np.ndarray:
    """Start and stop, in seconds, of each stretch that is annotated as bad."""
    spans = [(start, stop) for start, stop, name in _annotations(raw) if _BAD.fullmatch(name)]
    return np.array(spans).reshape(-1, 2)


def _is_event(name: str) -> bool:
    return not any(pattern.fullmatch(name) for pattern in (_BREAK, _BAD, _HOUSEKEEPING))


def _annotations(raw: mne.io.BaseRaw) -> Iterator[tuple[float, float, str]]:
    found = raw.annotations
    for onset, duration, name in zip(found.onset - raw.first_time, found.duration, found.description, strict=True):
        # The duration of an EEGLAB boundary is the time that was removed, which has no samples.
        length = 0.0 if name == "boundary" or not np.isfinite(duration) else duration
        yield float(onset), float(onset + length), marker_name(name)


def _triggers(raw: mne.io.BaseRaw) -> Iterator[tuple[float, str]]:
    """Each change to a code other than zero. With several trigger channels, a code goes by `channel/code`."""
    names = [name for name, kind in zip(raw.ch_names, raw.get_channel_types(), strict=True) if kind == "stim"]
    names = [name for name in names if name in ("STI101", "STI 014")][:1] or names  # these sum up the others
    annotated = set(raw.annotations.description)  # EGI gives each kind of event a channel as well
    for name in (name for name in names if name not in annotated):
        row = raw.ch_names.index(name)
        values = np.nan_to_num(raw.get_data([row], verbose="critical")[0])
        if 0 < np.abs(values).max() < 0.5:  # the file called the channel EEG, so its codes were read as µV
            values *= UNITS["V"]
        codes = np.rint(values).astype(np.int64)
        if name.casefold() == "status":  # BioSemi: flags above bit 15, and unconnected upper lines that stay high
            codes &= _TRIGGER_LINES ^ (np.bitwise_and.reduce(codes) & _UPPER_LINES)
        changes = np.flatnonzero((np.diff(codes, prepend=0) != 0) & (codes != 0)) if np.ptp(codes) else ()
        for sample in changes:
            yield sample / raw.info["sfreq"], f"{name}/{codes[sample]}" if len(names) > 1 else str(codes[sample])
