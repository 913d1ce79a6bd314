"""Recordings as text, a row a sample: Muse (muselsl), the OpenBCI GUI, and any table with a time column."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import mne
import numpy as np

from eegcodec.readers.channel_types import channel_type
from eegcodec.readers.raws import BREAK, make_raw
from eegcodec.readers.table import DELIMITERS, HEADER_WITHIN, Row, Table, read_text, split_rows
from eegcodec.support.errors import listing, option
from eegcodec.support.notes import note
from eidformat.errors import InputError

USUAL_RATES = (100, 125, 128, 160, 200, 220, 250, 256, 300, 500, 512, 1000, 1024, 2000, 2048)
MUSE, MUSE_RATE = {"TP9", "AF7", "AF8", "TP10"}, 256  # its files state no rate
LONGEST_JITTER = 0.25  # seconds between time stamps; more is a break
LONGEST_LOSS = 0.02  # seconds skipped by a sample counter; more is a break
_TIME = re.compile(r"time[ _]?(stamps?)?( ?[(\[]m?s[)\]]|_m?s)?", re.IGNORECASE)
_COUNTER = re.compile(r"sample[ _]?(index|number)?|index", re.IGNORECASE)
_UNUSED = re.compile(r"|time.*|unnamed.*|not used", re.IGNORECASE)
_NUMBER = re.compile(r"[-+−]?[\d.,]+(e[-+]?\d+)?|nan", re.IGNORECASE)
_NO_MARKER = re.compile(r"0*([.,]0*)?|nan|n/a", re.IGNORECASE)
_BATCH = 4096  # rows
_STAMP_ERROR = 0.02  # seconds by which the span of the time stamps may be wrong
_RATE_TOLERANCE = 0.01  # a measured rate within this share of a usual one is taken for it
_UNREMARKED_LOSS = 0.002  # the share of samples that may be missing without a note


def read_text_recording(path: Path) -> mne.io.BaseRaw:
    text = read_text(path)
    header, rows = _open(text, path)
    time, counter = (next(filter(pattern.fullmatch, header), None) for pattern in (_TIME, _COUNTER))
    first = list(islice(rows, _BATCH))
    channels, triggers = _sort_columns(header, first, path)
    rows = chain(first, rows)
    stated = _stated(text, "Sample Rate")
    clock = counter if stated else time
    if not stated and not clock:
        raise InputError(f"{path} has neither a time column nor a line such as %Sample Rate = 250 Hz.")

    numeric = [*channels, clock] if clock else channels
    blocks, markers, total = [], list[tuple[float, str]](), 0
    before = dict.fromkeys(triggers, "")
    needed = max(header.index(name) for name in numeric) + 1
    for table in _batches(rows, header, needed, text[-1] not in "\n" + DELIMITERS, path):
        blocks.append(np.array([table.numbers(name, gaps=name != clock) for name in numeric]))
        for name in triggers:
            for row, cell in enumerate(table.columns[name], total):
                if cell != before[name] and not _NO_MARKER.fullmatch(cell):
                    markers.append((row, re.sub(r"^(-?\d+)[.,]0+$", r"\1", cell)))
                before[name] = cell
        total += len(table)
    if total < 2:
        raise InputError(f"{path} has {total} rows of samples; a recording needs more.")
    data = np.concatenate(blocks, axis=1)
    if stated:
        sfreq, breaks = stated, _skips(data[-1], stated) if clock else np.empty(0)
    else:
        times = data[-1] / (1000 if "ms" in str(clock).casefold() else 1)
        montage = {name.upper() for name in channels if channel_type(name) == "eeg"}
        sfreq, breaks = _rate(times, montage == MUSE, path)
    markers += [(at, BREAK) for at in breaks]
    raw = make_raw(data[: len(channels)], channels, sfreq, ["uV"] * len(channels), markers=markers)
    if len(breaks):
        note(f"Samples are missing in {len(breaks)} place{'s' * (len(breaks) > 1)}.")
    return raw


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
        rows = split_rows(text, delimiter, path)
        return header, ((line, cells) for line, cells in rows if line > header_line and cells != header)
    if count := _stated(text, "Number of channels"):  # the GUI wrote no header before its version 5
        rows = (row for row in split_rows(text, ",", path) if not row[1][0].startswith("%"))
        first = list(islice(rows, 1))
        if first and count < len(first[0][1]):
            header = ["Sample Index", *(f"EXG Channel {at}" for at in range(int(count)))]
            return header + [""] * (len(first[0][1]) - len(header)), chain(first, rows)
    raise InputError(
        f"{path} is not a recording: it has no header row with a timestamps or Sample Index column. "
        f"Save a bare matrix as .npy, and give a table of events with {option('events')}."
    )


def _sort_columns(header: list[str], rows: list[Row], path: Path) -> tuple[list[str], list[str]]:
    """The columns of samples and the columns of markers, judged by the first rows."""
    names = [name for name in header if not _COUNTER.fullmatch(name) and not _UNUSED.fullmatch(name)]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{path} has two columns named {twice[0]!r}.")
    triggers = [name for name in names if channel_type(name) == "stim" or name.casefold() == "label"]
    channels, passed = list[str](), list[str]()
    for at, name in enumerate(header):
        if name in names and name not in triggers:
            numeric = any(at < len(cells) and _NUMBER.fullmatch(cells[at]) for _, cells in rows)
            (channels if numeric else passed).append(name)
    if "eeg" not in map(channel_type, channels):
        raise InputError(f"{path} has no numbers in any column of EEG; its columns are {listing(header)}.")
    if passed:
        note(f"Passed over {listing(passed)}: text, not samples.")
    return channels, triggers


def _batches(rows: Iterator[Row], header: list[str], needed: int, unfinished: bool, path: Path) -> Iterator[Table]:
    """Tables of a few thousand rows. A last row that a crash cut short is left out."""
    batch = list(islice(rows, _BATCH))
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


def _skips(counter: np.ndarray, sfreq: float) -> np.ndarray:
    """The samples before which a counter, which may wrap around, shows a loss."""
    step = max(np.median(np.diff(counter)), 1)
    lost = np.diff(counter) % (np.ptp(counter) + step) / step - 1
    return np.flatnonzero(lost > LONGEST_LOSS * sfreq) + 1


def _rate(times: np.ndarray, muse: bool, path: Path) -> tuple[float, np.ndarray]:
    """The rate that jittered time stamps imply, and the samples before which they jump."""
    steps = np.diff(times)
    steady = np.abs(steps) <= LONGEST_JITTER
    if steady.mean() < 0.9 or steps[steady].sum() <= 0:
        raise InputError(
            f"{path}: the time column does not advance sample by sample in seconds (it starts {times[0]:.13g}, "
            f"{times[1]:.13g}). If it is in milliseconds, name it time_ms; if it was rounded, use the original."
        )
    seconds, breaks = float(steps[steady].sum()), np.flatnonzero(~steady) + 1
    mean = float(steady.sum() / seconds)
    rate: float = min(USUAL_RATES, key=lambda usual: abs(usual - mean))
    jitter = _STAMP_ERROR / seconds
    if muse and 0.88 < mean / MUSE_RATE < 1.01:  # with a few packets lost, its rate would pass for 250 Hz
        rate = MUSE_RATE
    elif abs(mean / rate - 1) > _RATE_TOLERANCE + jitter:
        rate = round(mean, 1)
        note(f"The time column implies the unusual rate of {rate:g} Hz; are samples missing?")
    if mean / rate < 1 - _UNREMARKED_LOSS - jitter:
        note(f"At {rate:g} Hz, {1 - mean / rate:.1%} of the samples were lost in gaps too short to place.")
    return float(rate), breaks
