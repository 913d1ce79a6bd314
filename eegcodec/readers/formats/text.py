"""Recordings as text, a row a sample: Muse (muselsl, Mind Monitor), the OpenBCI GUI, any table with a time column."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, compress, islice
from pathlib import Path

import mne
import numpy as np

from eegcodec.data.channels import known_unit
from eegcodec.readers.channel_types import channel_type
from eegcodec.readers.clock import LONGEST_JITTER, Clock, Stamps, counter_clock, repeated_rows
from eegcodec.readers.raws import make_raw
from eegcodec.readers.table import DELIMITERS, HEADER_WITHIN, NO_NUMBER, Row, Table, read_text, split_rows
from eegcodec.readers.triggers import column_events
from eegcodec.support.errors import listing, option, plural
from eegcodec.support.notes import note
from eidformat.errors import InputError

USUAL_RATES = (100, 125, 128, 160, 200, 220, 250, 256, 300, 500, 512, 1000, 1024, 2000, 2048)
MUSE, MUSE_RATE = {"TP9", "AF7", "AF8", "TP10"}, 256  # its files state no rate
_TIME = re.compile(r"time[ _]?(stamps?)?( ?[(\[]m?s(ec|econds)?[)\]]|_m?s|:[\d.]+hz)?", re.IGNORECASE)
_COUNTER = re.compile(r"sample[ _]?(index|number)?|index", re.IGNORECASE)
_UNUSED = re.compile(r"|time.*|unnamed.*|not used", re.IGNORECASE)
_NUMBER = re.compile(r"[-+−]?[\d.,][\d.,\s']*(e[-+]?\d+)?", re.IGNORECASE)
_DATE = re.compile(r"(\d{4}-\d\d-\d\d[ T])?\d\d:\d\d:\d\d([.,]\d+)?Z?")
_UNIT_IN_NAME = re.compile(r".*(?:[(\[](.+)[)\]]|_([uµμmn]V))")
_ELEMENTS = "Elements"  # Mind Monitor's column of events, each of which has a row to itself
_BATCH = 4096  # rows
_DAY = 86400.0
_UNIX_SECONDS_BELOW = 1e11  # a time since 1970 that is larger counts thousandths
_STAMP_ERROR = 0.02  # seconds by which the span of the time stamps may be wrong
_RATE_TOLERANCE = 0.01  # a measured rate within this share of a usual one is taken for it
_FAINTEST_STEP = 0.01  # µV; EEG changes by more than this from some sample to the next
_UNREMARKED_LOSS = 0.002  # the share of samples that may be missing without a note


@dataclass
class _Columns:
    """A file's columns, gathered a batch of rows at a time."""

    undecided: list[str]  # blank so far
    triggers: dict[str, list[str]]
    numbers: dict[str, list[np.ndarray]] = field(default_factory=dict)
    words: list[str] = field(default_factory=list)
    elements: list[tuple[float, str]] = field(default_factory=list)
    length: int = 0

    def add(self, table: Table) -> None:
        for name in list(self.undecided):
            filled = [cell for cell in table.columns[name] if cell.casefold() not in NO_NUMBER]
            if any(map(_NUMBER.fullmatch, filled)):
                self.numbers[name] = [np.full(self.length, np.nan)]
            elif filled:
                self.words.append(name)
            if filled:
                self.undecided.remove(name)
        for name, blocks in self.numbers.items():
            blocks.append(np.array(table.numbers(name, gaps=True)))
        for name, cells in self.triggers.items():
            cells += table.columns[name]
        self.length += len(table)

    def without_elements(self, table: Table) -> Table:
        """Mind Monitor's events belong to the sample that follows them."""
        samples: list[int] = []
        raw = [cells for name, cells in table.columns.items() if name.startswith("RAW_")]
        for row, element in enumerate(table.columns[_ELEMENTS]):
            if element:
                self.elements.append((self.length + len(samples), element))
            if not element or any(cells[row] for cells in raw):
                samples.append(row)
        return table.select(samples)

    def drop_markers(self, rows: np.ndarray) -> None:
        """Keep the markers in step with samples from which the rows of this mask were removed."""
        self.triggers = {name: list(compress(cells, ~rows)) for name, cells in self.triggers.items()}
        removed_before = np.append(0, np.cumsum(rows))
        self.elements = [(at - int(removed_before[int(at)]), name) for at, name in self.elements]


def read_text_recording(path: Path) -> mne.io.BaseRaw:
    text = read_text(path)
    header, rows = _open(text, path)
    time, counter = (next(filter(pattern.fullmatch, header), None) for pattern in (_TIME, _COUNTER))
    stated = _stated(text, "Sample Rate")
    if not stated and not time:
        raise InputError(f"{path} has neither a time column nor a line such as %Sample Rate = 250 Hz.")
    counter = counter if stated else None
    names = [name for name in header if not _COUNTER.fullmatch(name) and not _UNUSED.fullmatch(name)]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{path} has two columns named {twice[0]!r}.")
    mind_monitor = _ELEMENTS in names and any(name.startswith("RAW_") for name in names)
    names = [name for name in names if not (mind_monitor and name == _ELEMENTS)]
    triggers = [name for name in names if channel_type(name) == "stim" or name.casefold() == "label"]
    columns = _Columns([name for name in names if name not in triggers], {name: [] for name in triggers})

    stamps, counts = list[np.ndarray](), list[float]()
    for table in _batches(rows, header, text[-1] not in "\n" + DELIMITERS, path):
        table = columns.without_elements(table) if mind_monitor else table
        if not len(table):
            continue
        columns.add(table)
        counts += table.numbers(counter) if counter else ()
        if time:
            stamps.append(_seconds(table, time, needed=not counter))
    if columns.length < 2:
        raise InputError(f"{path} has {columns.length} rows of samples; a recording needs more.")

    channels = [name for name in names if name in columns.numbers]
    data = np.array([np.concatenate(columns.numbers.pop(name)) for name in channels])
    channels = [name.removeprefix("RAW_") if mind_monitor else name for name in channels]
    montage = {name.upper() for name in channels if channel_type(name) == "eeg"}
    if not montage:
        raise InputError(f"{path} has no numbers in any column of EEG; its columns are {listing(header)}.")
    if passed := columns.words + columns.undecided:
        note(f"Passed over {listing(passed)}: text or blanks, not samples.")
    times = _unwrapped(np.concatenate(stamps), time) if time else None
    counted = np.array(counts) if counter else None
    if times is not None and (repeats := repeated_rows(times, counted, data)).any():
        note(f"Passed over {plural(int(repeats.sum()), 'row')} with the time and samples of an earlier one.")
        data, times, counted = data[:, ~repeats], times[~repeats], None if counted is None else counted[~repeats]
        columns.drop_markers(repeats)
    clock = _clock(times, counted, stated, montage == MUSE, path)
    sfreq = clock.sfreq if clock else stated or 0.0
    markers = [*columns.elements, *chain(*(column_events(cells, sfreq) for cells in columns.triggers.values()))]
    units = list(map(_unit, channels))
    unstated = [row for row, name in enumerate(channels) if units[row] is None and channel_type(name) == "eeg"]
    if unstated and 0 < np.nanmax(np.abs(np.diff(data[unstated, :_BATCH])), initial=0) < _FAINTEST_STEP:
        note(f"No unit is stated, so µV is assumed, but the values are tiny. Name columns like `{channels[0]} (V)`.")
    return make_raw(data, channels, sfreq, units, markers=markers, clock=clock, usually_uv=True)


def _unit(name: str) -> str | None:
    """From a name such as `Fz (mV)`."""
    found = _UNIT_IN_NAME.fullmatch(name)
    return known_unit(found[1] or found[2]) if found else None


def _stated(text: str, key: str) -> float | None:
    """A number from the comments with which the OpenBCI GUI begins a file."""
    found = re.search(rf"^\"?%\s*{key}\s*=\s*(\d+(\.\d+)?)", text[:4096], re.IGNORECASE | re.MULTILINE)
    return float(found[1]) if found else None


def _open(text: str, path: Path) -> tuple[list[str], Iterator[Row]]:
    """The column names, and the rows below them."""
    headers = [
        (len(cells), line, delimiter, cells)
        for delimiter in DELIMITERS
        for line, cells in islice(split_rows(text, delimiter), HEADER_WITHIN)
        if len(cells) > 1 and any(_TIME.fullmatch(cell) or _COUNTER.fullmatch(cell) for cell in cells)
    ]
    if headers:
        _, header_line, delimiter, header = max(headers, key=lambda found: (found[0], -found[1]))
        rows = split_rows(text, delimiter, path, keep=len(header))
        return header, ((line, cells) for line, cells in rows if line > header_line and cells != header)
    if count := _stated(text, "Number of channels"):  # the GUI wrote no header before its version 5
        rows = (row for row in split_rows(text, ",", path) if not row[1][0].startswith("%"))
        first = list(islice(rows, 1))
        if first and count < len(first[0][1]):
            header = ["Sample Index", *(f"EXG Channel {at}" for at in range(int(count)))]
            rest = ["Timestamp" if _DATE.fullmatch(cell) else "" for cell in first[0][1][len(header) :]]
            return header + rest, chain(first, rows)
    raise InputError(
        f"{path} is not a recording: it has no header row with a timestamps or Sample Index column. "
        f"Save a bare matrix as .npy, and give a table of events with {option('events')}."
    )


def _batches(rows: Iterator[Row], header: list[str], unfinished: bool, path: Path) -> Iterator[Table]:
    """Tables of a few thousand rows. A last row that a crash cut short is left out.

    A row may stop before the columns of markers or remarks at its end, but not before one that has numbers.
    """
    batch, needed = list(islice(rows, _BATCH)), 0
    for at, name in enumerate(header):
        if name and channel_type(name) != "stim" and name.casefold() not in ("label", _ELEMENTS.casefold()):
            filled = (at < len(cells) and _NUMBER.fullmatch(cells[at]) for _, cells in batch)
            needed = (
                at + 1 if sum(map(bool, islice(filled, HEADER_WITHIN))) > min(len(batch), HEADER_WITHIN) / 2 else needed
            )
    while batch:
        following = list(islice(rows, _BATCH))
        if not following and len(batch[-1][1]) < (max(len(cells) for _, cells in batch) if unfinished else needed):
            note(f"The last row (line {batch.pop()[0]}) is cut short, and is left out.")
        for line, cells in batch:
            if not needed <= len(cells) <= len(header):
                raise InputError(f"{path}, line {line}: {len(cells)} cells under {len(header)} column names.")
            cells += [""] * (len(header) - len(cells))
        if batch:
            lines, cells_by_row = zip(*batch, strict=True)
            yield Table(path, dict(zip(header, zip(*cells_by_row, strict=True), strict=True)), lines)
        batch = following


def _seconds(table: Table, column: str, needed: bool) -> np.ndarray:
    """A column of numbers, dates or times of day. Unless it is `needed`, one that is none of these gives NaN."""
    cells = table.columns[column]
    try:
        if not _DATE.fullmatch(cells[0]):
            return np.array(table.numbers(column))
        if wrong := [row for row, cell in enumerate(cells) if not _DATE.fullmatch(cell)]:
            raise table.error(wrong[0], f"the {column} {cells[wrong[0]]!r} is not a time like {cells[0]}.")
    except InputError:
        if needed:
            raise
        return np.full(len(cells), np.nan)
    dated = [("" if "-" in cell else "1970-01-01T") + cell.replace(",", ".").removesuffix("Z") for cell in cells]
    return np.array(dated, "datetime64[us]").astype(np.int64) / 1e6


def _unwrapped(stamps: np.ndarray, column: str) -> np.ndarray | None:
    """In seconds, and running on past midnight. None if any is missing."""
    if not np.isfinite(stamps).all():
        return None
    if re.search(r"[(\[_]ms", column, re.IGNORECASE):
        stamps = stamps / 1000
    while stamps[0] > _UNIX_SECONDS_BELOW:
        stamps = stamps / 1000
    midnights = np.abs(np.diff(stamps, prepend=stamps[0]) + _DAY) < _DAY / 24
    return stamps + _DAY * np.cumsum(midnights)


def _clock(
    times: np.ndarray | None, counter: np.ndarray | None, stated: float | None, muse: bool, path: Path
) -> Clock | None:
    """None where the file states its rate, and nothing in it can show a loss."""
    steps = np.diff(times) if times is not None else np.zeros(1)
    steady = np.abs(steps) <= LONGEST_JITTER
    advancing = steady.mean() >= 0.9 and steps[steady].sum() > 0
    if stated:
        # Time stamps that contradict the stated rate are in another unit, or were rounded.
        agreeing = times if advancing and 0.5 < steps[steady].mean() * stated < 2 else None
        if counter is not None:
            return counter_clock(counter, stated, agreeing)
        return None if agreeing is None else Stamps.fit(agreeing).clock(stated)
    assert times is not None
    if not advancing:
        cause = "If it is in milliseconds, name it time_ms; if it was rounded, use the original."
        if muse and np.median(steps) > LONGEST_JITTER and times[0] > _DAY:
            cause = "In Mind Monitor, set the recording interval to Constant: any other leaves out most of the EEG."
        raise InputError(
            f"{path}: the time column does not advance sample by sample in seconds (it starts {times[0]:.13g}, "
            f"{times[1]:.13g}). {cause}"
        )
    stamps = Stamps.fit(times)
    return stamps.clock(_rate(stamps, muse))


def _rate(stamps: Stamps, muse: bool) -> float:
    mean, jitter = 1 / stamps.period, _STAMP_ERROR / (stamps.period * len(stamps.seconds))
    rate: float = min(USUAL_RATES, key=lambda usual: abs(usual - mean))
    if muse and 0.88 < mean / MUSE_RATE < 1.01:  # with a few packets lost, its rate would pass for 250 Hz
        rate = MUSE_RATE
    elif abs(mean / rate - 1) > _RATE_TOLERANCE + jitter:
        rate = round(mean, 1)
        note(f"The time column implies the unusual rate of {rate:g} Hz; are samples missing?")
    if mean / rate < 1 - _UNREMARKED_LOSS - jitter:
        note(f"At {rate:g} Hz, {1 - mean / rate:.1%} of the samples were lost in gaps too short to place.")
    return float(rate)
