"""Events from the codes on a trigger channel, in a file or on a stream, and from streams of markers."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from eegcodec.data.names import marker_name

_SETTLING = 0.004  # seconds that the lines of one code may take to rise or fall
_LONGEST_BURST = 8  # codes. A channel that passes through more without resting, for most of its codes, holds levels
_IDLE_SHARE = 0.75  # of the samples. A channel that is never 0 rests at a code that it holds for this long
_LEAST_LINE_RATE = 20.0  # Hz. A stream that states less sends markers, however regularly
_LONGEST_PULSE = 2.0  # seconds for which a live stream waits to see whether codes overlap

Run = tuple[int, int]  # a code's first sample, and the code


def trigger_events(codes: np.ndarray, sfreq: float, idle: int | None = None) -> list[Run]:
    """The events on a channel of whole numbers. Each bit is a line, and lines may rise apart or overlap.

    `idle` is the code at which the channel rests; by default, that is judged from the codes.
    """
    starts = np.flatnonzero(np.diff(codes, prepend=~codes[:1]))
    lengths = np.diff(starts, append=len(codes))
    runs = _settled(starts.tolist(), codes[starts].tolist(), lengths.tolist(), sfreq)
    if idle is None:
        if len(starts) < 2:
            return []
        idle = _idle_code(codes[starts], lengths)
    bursts = [list(burst) for resting, burst in groupby(runs, lambda run: run[1] == idle) if not resting]
    alone = {burst[0][1] for burst in bursts}
    events: list[Run] = []
    for burst in bursts:
        never_rests = len(bursts) == 1 and burst[-1] == runs[-1]
        holds_levels = never_rests or len(burst) > max(_LONGEST_BURST, len(runs) / 4)
        events += burst if holds_levels else _pulses(burst, idle, alone)
    return events


def _idle_code(codes: np.ndarray, lengths: np.ndarray) -> int:
    distinct, which = np.unique(codes, return_inverse=True)
    held = np.bincount(which, lengths)
    return int(distinct[held.argmax()]) if 0 not in distinct and held.max() > _IDLE_SHARE * held.sum() else 0


def _settled(starts: list[int], codes: list[int], lengths: list[int], sfreq: float) -> list[Run]:
    """Without the brief codes that appear while lines change. The code that they lead to begins where they did."""
    brief = max(_SETTLING * sfreq, 2)
    runs: list[Run] = []
    began = None
    for at, (start, code, length) in enumerate(zip(starts, codes, lengths, strict=True)):
        before, after = runs[-1][1] if runs else 0, codes[at + 1] if at + 1 < len(codes) else 0
        shorter = length == 1 or length < max(lengths[max(at - 1, 0) : at + 2 if after else at + 1])
        # A code between two rests at the same level is a pulse, however brief.
        passing = code > 0 and before != after and min(before, after) >= 0 and _within(code, before | after)
        if length <= brief and shorter and passing:
            began = start if began is None else began
            continue
        if not runs or code != before:
            runs.append((start if began is None else began, code))
        began = None
    return runs


def _pulses(burst: list[Run], idle: int, alone: set[int]) -> Iterator[Run]:
    """The events among codes that follow each other with no rest. `alone` are the codes that ever start from rest."""
    codes = [code for _, code in burst]
    yield burst[0]
    for at in range(1, len(burst)):
        before, (start, code) = codes[at - 1], burst[at]
        if min(before, code) < 0 or not (_within(before, code) or _within(code, before)):
            yield start, code
        elif _within(before, code):  # lines were added; where lines only fall, nothing has happened
            added = code & ~before | idle
            released = at + 1 < len(codes) and _within(codes[at + 1], code)
            overlaps = released or (added in alone and code not in alone)
            yield start, added if overlaps else code


def _within(lines: int, code: int) -> bool:
    return lines & ~code == 0


def column_events(cells: Sequence[str], sfreq: float) -> list[tuple[int, str]]:
    """The events in a column of text with a cell for each sample. Whole numbers are the codes of a trigger channel."""
    names = {cell: _name(cell) for cell in set(cells)}
    if all(name.removeprefix("-").isdecimal() and len(name) < 18 for name in names.values()):
        numbers = {cell: int(name) for cell, name in names.items()}
        codes = np.fromiter(map(numbers.__getitem__, cells), np.int64, len(cells))
        return [(start, str(code)) for start, code in trigger_events(codes, sfreq)]
    named = [names[cell] for cell in cells]
    return [(at, name) for at, name in enumerate(named) if name != "0" and (not at or name != named[at - 1])]


def _name(cell: str) -> str:
    """`0` for every way to write that there is no marker."""
    name = marker_name(cell.removesuffix(",0"))
    return "0" if name.casefold() in ("nan", "n/a", "-0") or not name.strip("0.,") else name


def is_sampled(count: int, seconds: float, rate: float) -> bool:
    """Whether a stream that states a rate keeps to it. Many state one, and send a sample only for each marker."""
    return rate >= _LEAST_LINE_RATE and count > 1 and count - 1 >= rate * seconds / 2


class MarkerStream:
    """Turns the samples of a live marker stream into events, as they would be read from a file of it."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._count, self._first, self._given = 0, 0.0, -1
        self._held: list[tuple[int, float, str]] = []  # number, stamp and name of the samples since the line rested

    def push(self, stamp: float, name: str) -> list[tuple[float, str]]:
        self._first = self._first if self._count else stamp
        self._count += 1
        resting = _name(name) == "0"
        if not is_sampled(self._count, stamp - self._first, self._rate):
            self._held, self._given = [(self._count, stamp, name)], self._count
            return [] if resting and self._rate else [(stamp, name)]
        if resting and (not self._held or _name(self._held[-1][2]) == "0"):
            self._held = []
            return []
        self._held.append((self._count, stamp, name))
        settling = int(max(_SETTLING * self._rate, 2)) + 1
        if resting or len(self._held) > _LONGEST_PULSE * self._rate:
            events = self._events()
            self._held = [] if resting else self._held[-2 * settling :]
            self._given = max(self._given, self._held[0][0]) if self._held else self._given
            return events
        return self._events(1) if len(self._held) == 2 * settling else []  # the first code is known once it settles

    def _events(self, most: int | None = None) -> list[tuple[float, str]]:
        events = []
        for at, name in column_events(["0", *(name for _, _, name in self._held)], self._rate)[:most]:
            number, stamp, _ = self._held[at - 1]
            if number > self._given:
                events.append((stamp, name))
                self._given = number
        return events
