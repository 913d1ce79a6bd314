"""The events of a recording: from a table or an event file beside it, its annotations, or its trigger channel."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import mne
import numpy as np

from eegcodec.data.dataset import UNITS
from eegcodec.data.names import marker_name
from eegcodec.readers.bids import find_table, stem_of, stimulus_pictures
from eegcodec.readers.events import (
    EVENT_COLUMNS,
    EVENT_FILE_ENDINGS,
    LABEL_COLUMNS,
    MARKER_COLUMNS,
    Stimulus,
    first_column,
    table_stimuli,
)
from eegcodec.readers.raws import BREAK, facts_of, reading_with_mne
from eegcodec.readers.table import Table, read_table
from eegcodec.readers.triggers import trigger_events
from eegcodec.support.errors import plural
from eegcodec.support.notes import held_notes, note
from eidformat.errors import InputError

_TRIGGER_LINES = 0xFFFF  # of BioSemi's status channel
_UPPER_LINES = 0xFF00
_NEW_EPOCH = 0x10000  # rises where BioSemi's recording went on after a pause
_BREAK = re.compile(
    r"(bad |edge )?boundary|edge|(new segment|dc correction|comment/buffer overflow|buffer overflow).*|bad_acq_skip",
    re.IGNORECASE,
)
_BAD = re.compile(r"BAD.*|(?i:bad([_/-].*| (interval|segment|span|data|epoch)\b.*)?)")  # not the label "badger"
_BAD_IF_LASTING = re.compile(r"(art[ie]facts?|reject(ed)?)([ _/:-].*)?|bad (blink|move|muscle|noise).*", re.IGNORECASE)
_HOUSEKEEPING = re.compile(r"impedance|syncstatus/.*|\[total time\].*|time 0/.*|recording (starts|ends)", re.IGNORECASE)

Span = tuple[float, float, str]  # start and stop, in samples over the rate, and a name


@dataclass(frozen=True)
class Marker:
    onset: float  # its place among the samples, over the rate; NaN where none was recorded at its time
    name: str
    stimulus: Stimulus
    time: float  # seconds from the first sample, gaps included
    row: int | None = None  # in its table or event file


@dataclass(frozen=True)
class Markers:
    """One account of a recording's events. A BIDS table gives two: by trial type and by value."""

    events: list[Marker]
    held: Sequence[str] = ()  # notes on reading it, which matter only if this account is the one used
    spans: Sequence[Span] = ()  # breaks and bad stretches that a table marks


def find_markers(raw: mne.io.BaseRaw, path: Path | None) -> list[Markers]:
    """Each account of the events, the most descriptive first."""
    accounts = []
    if table := _table_beside(path):
        accounts = table_markers(table, raw, beside=True)
    if path is not None and (event_file := _event_file_beside(path)):
        accounts.append(file_markers(event_file, raw))
    sfreq = raw.info["sfreq"]
    noted = [(start, name) for start, stop, name in _annotations(raw) if name and _is_event(name, stop - start)]
    for triggers in _triggers(raw):
        # Converters often write one event both as an annotation and into the trigger channel.
        distinct = sorted({(round(onset * sfreq), name): onset for onset, name in (*triggers, *noted)}.items())
        accounts.append(Markers(_timed([onset for _, onset in distinct], [name for (_, name), _ in distinct], raw)))
    return accounts


def spans_beside(raw: mne.io.BaseRaw, path: Path | None) -> list[Span]:
    """The breaks and bad stretches in a recording's BIDS table. They hold whichever events are used."""
    table = _table_beside(path)
    return _table_spans(table, raw) if table else []


def table_markers(table: Table, raw: mne.io.BaseRaw, beside: bool = False) -> list[Markers]:
    """The events of a table with an onset column, named by label and by marker. Rows marked n/a are not events."""
    if "onset" not in table:
        raise InputError(f"{table.path} needs a marker column, or an onset column in seconds, to place its labels.")
    times, lengths = _table_times(table)
    spans, marking = _table_spans(table, raw), _marking_rows(table, lengths)
    if not (beside or "sample" in table or any(_BREAK.fullmatch(name) for _, _, name in spans)):
        _check_onsets(table, times, raw)
    onsets = _onsets(times, raw)
    columns = [name for names in (LABEL_COLUMNS, MARKER_COLUMNS) if (name := first_column(table, names))]
    accounts = []
    for column in columns or filter(None, [first_column(table, ["stim_file"])]):
        named = [at for at, name in enumerate(table.columns[column]) if name.casefold() not in ("", "n/a")]
        chosen = [at for at in named if math.isfinite(times[at]) and at not in marking]
        if not chosen:
            continue
        rows = table.select(chosen)
        given = {name: rows.columns[name] for name in ("caption", "image") if name in rows}
        with held_notes() as held:
            stimuli = table_stimuli(replace(rows, columns=given | {"label": rows.columns[column]}))
            pictures = stimulus_pictures(rows)
            if passed := len(table) - len({*chosen, *marking}):
                note(f"{table.path}: passed over {plural(passed, 'row')} with no onset or {column}.")
        events = [
            Marker(onsets[at], marker_name(each.label), replace(each, image=each.image or picture), times[at], at)
            for at, each, picture in zip(chosen, stimuli, pictures, strict=True)
        ]
        accounts.append(Markers(sorted(events, key=lambda event: event.time), held, spans))
    return accounts


def file_markers(path: Path, raw: mne.io.BaseRaw) -> Markers:
    """The events of MNE's own event file, whose samples count from the start of the acquisition."""
    with reading_with_mne(path, "an MNE event file"):
        samples, _, codes = mne.read_events(path).T
    events = _timed((samples - raw.first_samp) / raw.info["sfreq"], list(map(str, codes)), raw)
    numbered = [replace(event, row=row) for row, event in enumerate(events)]
    return Markers(sorted(numbered, key=lambda event: event.time))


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


def find_breaks(raw: mne.io.BaseRaw, more: Iterable[Span] = ()) -> list[int]:
    """The samples that do not follow on from the one before."""
    spans = (*_annotations(raw), *more)
    edges = (edge for start, stop, name in spans if _BREAK.fullmatch(name) for edge in (start, stop))
    # EEGLAB puts a boundary half a sample before the sample that follows it.
    samples = {int(edge * raw.info["sfreq"] + 0.75) for edge in edges}
    return sorted(sample for sample in samples | _new_epochs(raw) if 0 < sample < raw.n_times)


def find_bad_spans(raw: mne.io.BaseRaw, more: Iterable[Span] = ()) -> np.ndarray:
    """Start and stop, in samples over the rate, of each stretch that is marked as bad."""
    spans = [(start, stop) for start, stop, name in (*_annotations(raw), *more) if _is_bad(name, stop - start)]
    return np.array(spans).reshape(-1, 2)


def _is_bad(name: str, seconds: float) -> bool:
    return bool(_BAD.fullmatch(name) or (seconds > 0 and _BAD_IF_LASTING.fullmatch(name)))


def _is_event(name: str, seconds: float) -> bool:
    return not (_is_bad(name, seconds) or _BREAK.fullmatch(name) or _HOUSEKEEPING.fullmatch(name))


def _span(start: float, seconds: float, name: str) -> Span:
    """The duration of an EEGLAB boundary is the time that was removed, which has no samples."""
    return start, start + (0.0 if name.casefold() == BREAK or not math.isfinite(seconds) else seconds), name


def _annotations(raw: mne.io.BaseRaw) -> Iterator[Span]:
    found = raw.annotations
    for onset, duration, name in zip(found.onset - raw.first_time, found.duration, found.description, strict=True):
        yield _span(float(onset), float(duration), marker_name(name))


def _timed(onsets: Iterable[float], names: Sequence[str], raw: mne.io.BaseRaw) -> list[Marker]:
    places, clock = np.fromiter(onsets, float), facts_of(raw, keep=False).clock
    times = clock.time_of(places * raw.info["sfreq"]) if clock else places
    found = zip(places.tolist(), names, times.tolist(), strict=True)
    return [Marker(onset, name, Stimulus(name), time) for onset, name, time in found]


def _onsets(times: Sequence[float], raw: mne.io.BaseRaw) -> list[float]:
    clock = facts_of(raw, keep=False).clock
    return (clock.position_of(np.array(times)) / raw.info["sfreq"]).tolist() if clock else list(times)


def _table_beside(path: Path | None) -> Table | None:
    found = path and find_table(path, "events")
    return read_table(found, ("onset",), EVENT_COLUMNS, may_be_empty=True) if found else None


def _event_file_beside(path: Path) -> Path | None:
    stems = (stem_of(path), re.sub(r"[-_](raw|eeg)$", "", stem_of(path)))
    return next(
        filter(Path.is_file, (path.with_name(stem + end) for stem in stems for end in EVENT_FILE_ENDINGS)), None
    )


def _table_times(table: Table) -> tuple[list[float], list[float]]:
    """Each row's onset and duration in seconds, or NaN. A duration matters only in a row that may mark a stretch."""
    marking = sorted(_marking_rows(table, [math.inf] * len(table))) if "duration" in table else []
    lengths = dict(zip(marking, table.select(marking).numbers("duration", gaps=True), strict=True)) if marking else {}
    return table.numbers("onset", gaps=True), [lengths.get(row, math.nan) for row in range(len(table))]


def _marking_rows(table: Table, lengths: Sequence[float]) -> dict[int, str]:
    """The rows that mark a break or a bad stretch, or that only keep house, in whichever column they say so."""
    rows: dict[int, str] = {}
    for column in filter(table.__contains__, (*MARKER_COLUMNS, *LABEL_COLUMNS)):
        names = {cell: marker_name(cell) for cell in set(table.columns[column])}
        suspect = {cell for cell, name in names.items() if not _is_event(name, math.inf)}
        cells = enumerate(table.columns[column])
        rows |= {at: names[cell] for at, cell in cells if cell in suspect and not _is_event(names[cell], lengths[at])}
    return rows


def _table_spans(table: Table, raw: mne.io.BaseRaw) -> list[Span]:
    times, lengths = _table_times(table)
    rows = _marking_rows(table, lengths)
    spans = [_span(times[at], lengths[at], name) for at, name in rows.items() if math.isfinite(times[at])]
    if clock := facts_of(raw, keep=False).clock:  # an edge that lies in a gap goes to the gap's place among the samples
        edges = clock.reached_by(np.array([span[:2] for span in spans])) / raw.info["sfreq"]
        spans = [(start, stop, name) for (start, stop), (_, _, name) in zip(edges.tolist(), spans, strict=True)]
    return spans


def _check_onsets(table: Table, times: Sequence[float], raw: mne.io.BaseRaw) -> None:
    """Refuse onsets that may count something other than what they are taken to."""
    stated, facts = np.array([time for time in times if math.isfinite(time)]), facts_of(raw, keep=False)
    end = facts.clock.times.max() if facts.clock else raw.n_times / raw.info["sfreq"]
    if len(stated) and np.median(stated) > end and np.all(stated % 1 == 0):
        raise InputError(
            f"{table.path}: most onsets, such as {stated.max():.0f}, lie past the recording's {end:.1f} s. They must "
            "be seconds from its first sample, not samples or milliseconds."
        )
    if facts.paused_at is not None and np.any(stated > facts.paused_at):
        raise InputError(
            f"The recording was paused at {facts.paused_at:.3f} s, and {table.path} does not show whether its later "
            "onsets count the pause. Give them in recorded time, as the marker file does, and add a row `boundary` at "
            "that onset to say so."
        )


def _trigger_names(raw: mne.io.BaseRaw) -> list[str]:
    names = [name for name, kind in zip(raw.ch_names, raw.get_channel_types(), strict=True) if kind == "stim"]
    return [name for name in names if name in ("STI101", "STI 014")][:1] or names  # these sum up the others


def _codes(raw: mne.io.BaseRaw, name: str) -> np.ndarray:
    values = np.nan_to_num(raw.get_data([raw.ch_names.index(name)], verbose="critical")[0])
    if 0 < np.abs(values).max() < 0.5:  # the file called the channel EEG, so its codes were read as µV
        values *= UNITS["V"]
    return np.rint(values).astype(np.int64)


def _new_epochs(raw: mne.io.BaseRaw) -> set[int]:
    if not facts_of(raw, keep=False).biosemi:
        return set()
    flags = (_codes(raw, name) & _NEW_EPOCH for name in _trigger_names(raw) if name.casefold() == "status")
    return {int(last) + 1 for flag in flags for last in np.flatnonzero(np.diff(flag) > 0)}


def _triggers(raw: mne.io.BaseRaw) -> list[list[tuple[float, str]]]:
    """The trigger channels' events, under each naming that tells them apart: by code, and by `channel/code`."""
    names, sfreq = _trigger_names(raw), raw.info["sfreq"]
    annotated = set(raw.annotations.description)  # EGI gives each kind of event a channel as well
    found = []
    for name in (name for name in names if name not in annotated):
        codes = _codes(raw, name)
        if name.casefold() == "status":  # BioSemi: flags above bit 15, and unconnected upper lines that stay high
            codes &= _TRIGGER_LINES ^ (np.bitwise_and.reduce(codes) & _UPPER_LINES)
        found += [(sample / sfreq, name, code) for sample, code in trigger_events(codes, sfreq)]
    bare = [(onset, str(code)) for onset, _, code in found]
    in_full = [(onset, f"{name}/{code}") for onset, name, code in found]
    onsets: dict[int, dict[str, list[float]]] = {}
    for onset, name, code in found:
        onsets.setdefault(code, {}).setdefault(name, []).append(onset)
    # Emotiv, for one, writes the same events to two channels.
    if any(len(set(map(tuple, channels.values()))) > 1 for channels in onsets.values()):
        return [in_full]
    if len(names) == 1:
        return [bare]
    one_story = len({frozenset(channels) for channels in onsets.values()}) <= 1
    return [bare, in_full] if one_story else [in_full, bare]
