"""When each sample was recorded. Where samples were lost, their count no longer gives the time."""

from bisect import bisect
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

LONGEST_JITTER = 0.25  # seconds by which a time stamp may stray; a lasting jump of more is always a gap
LONGEST_LOSS = 0.02  # seconds that may be missing inside a trial; a longer gap is a break

_SPAN = 1.0  # seconds of stamps that are compared on either side of a jump
_EARLY = 20  # percentile. Stamps come late rather than early, so the early ones show the clock best
_JITTERS = 3  # a lasting jump is a gap if it is this many times the stamps' scatter
_DRIFT_DOUBT = 36  # three standard errors of a fitted drift, in scatters over √stamps, where chunks of 12 err together
_SHARED_BY_CHANCE = 0.05  # of the samples may have another's stamp, through jitter and rounding
_MAD_TO_SD = 1.4826
_KNOTS_IN_SPAN = 16  # where the clock wanders from a straight line


@dataclass(frozen=True)
class Clock:
    """The times, from the first sample, of some rising sample numbers. Time runs evenly between them."""

    samples: np.ndarray
    times: np.ndarray
    sfreq: float
    origin: float = 0.0  # the first sample's time stamp

    @classmethod
    def of_stretches(cls, starts: np.ndarray, times: np.ndarray, length: int, sfreq: float) -> Clock:
        """From the first sample of each unbroken stretch, and its time."""
        lasts = np.append(starts[1:], length) - 1
        ends = times + (lasts - starts) / sfreq
        return cls(np.column_stack([starts, lasts]).ravel(), np.column_stack([times, ends]).ravel() - times[0], sfreq)

    @property
    def _jumps(self) -> np.ndarray:
        """The seconds that are missing after each of `samples` but the last."""
        return np.where(np.diff(self.samples) == 1, np.diff(self.times) - 1 / self.sfreq, 0)

    @property
    def breaks(self) -> np.ndarray:
        """The samples that do not follow on from the one before."""
        return self.samples[1:][np.abs(self._jumps) > LONGEST_LOSS + 1e-9]

    def time_of(self, positions: np.ndarray) -> np.ndarray:
        """A clock that was set back counts on from where it was, so that times rise."""
        set_back = np.append(0, np.cumsum(np.minimum(self._jumps, 0)))
        return self._extended(positions, self.samples, self.times - set_back, 1 / self.sfreq)

    def reached_by(self, times: np.ndarray) -> np.ndarray:
        """The position in samples at which the clock first shows each time, be it in a gap."""
        reached = np.maximum.accumulate(self.times)
        caught_up = self.samples + (reached - self.times) * self.sfreq  # differs only after the clock was set back
        return self._extended(times, reached, caught_up, self.sfreq)

    def position_of(self, times: np.ndarray) -> np.ndarray:
        """In samples. NaN for a time at which nothing was recorded, and for one that the clock passed twice."""
        reached, positions = np.maximum.accumulate(self.times), self.reached_by(times)
        nearest = self._extended(np.rint(positions), self.samples, self.times, 1 / self.sfreq)
        unplaced = np.abs(nearest - times) > max(LONGEST_LOSS / 2, 1 / self.sfreq)
        for knot in np.flatnonzero(self._jumps < -LONGEST_LOSS):
            unplaced |= (self.times[knot + 1] <= times) & (times <= reached[knot])
        return np.where(unplaced, np.nan, positions)

    @staticmethod
    def _extended(at: np.ndarray, known: np.ndarray, values: np.ndarray, slope: float) -> np.ndarray:
        return np.interp(at, known, values) + (at - np.clip(at, known[0], known[-1])) * slope


@dataclass(frozen=True)
class Stamps:
    """Time stamps, divided where they jump for good, with the straight lines that they scatter around."""

    seconds: np.ndarray  # from the first one
    first: float
    edges: list[int]  # of the stretches, from 0 to the number of stamps
    period: float
    scatter: float
    least_gap: float  # a smaller change of level may be jitter

    @classmethod
    def fit(cls, stamps: np.ndarray) -> Stamps:
        """There must be two stamps or more, and they must advance on the whole."""
        seconds = stamps - stamps[0]
        steps = np.diff(seconds)
        steady = steps[np.abs(steps) <= LONGEST_JITTER]
        rough = float(steady.mean() if steady.sum() > 0 else np.abs(steps).mean())
        span = int(np.clip(_SPAN / rough, 1, max(len(steps) // 2, 1)))
        # Losses lengthen the spans that hold them, so the shorter spans give the period.
        period = float(np.quantile(seconds[span:] - seconds[:-span], 0.25)) / span
        period = period if period > 0 else rough
        for _ in range(2):  # the gaps give a better period, and that gives better gaps
            edges, scatter, least_gap = _stretches(seconds - period * np.arange(len(seconds)), span, period)
            period = _common_slope(seconds, edges) or period
        return cls(seconds, float(stamps[0]), edges, period, scatter, least_gap)

    def clock(self, sfreq: float) -> Clock:
        """At exactly `sfreq`, unless the stamps drift from it by more than they scatter."""
        from scipy.ndimage import median_filter

        longest = max(np.diff(self.edges))
        drift, doubt = abs(self.period - 1 / sfreq) * longest, self.scatter * min(_DRIFT_DOUBT / np.sqrt(longest), 1)
        period = self.period if drift > max(doubt, 0.5 / sfreq) else 1 / sfreq
        straight = max(_JITTERS * self.scatter, min(self.least_gap, 1.5 * LONGEST_LOSS), 1.5 / sfreq)
        span = max(round(_SPAN * sfreq), 1)
        samples, times = [], []
        for start, stop in pairwise(self.edges):
            offsets = self.seconds[start:stop] - period * np.arange(start, stop)
            level = np.median(offsets)
            wander = median_filter(offsets, min(2 * span, len(offsets)) | 1, mode="reflect")
            if np.abs(wander - level).max() > straight:
                knots = np.append(np.arange(start, stop - 1, max(span // _KNOTS_IN_SPAN, 2)), stop - 1)
                level = wander[knots - start]
            else:
                knots = np.unique([start, stop - 1])
            samples.append(knots)
            times.append(level + period * knots)
        origin = float(times[0][0])
        return Clock(np.concatenate(samples), np.concatenate(times) - origin, sfreq, self.first + origin)


def counter_clock(counter: np.ndarray, sfreq: float, stamps: np.ndarray | None = None) -> Clock:
    """From a sample counter, which may wrap around, step by several, or repeat. Stamps show losses of whole turns."""
    firsts = np.flatnonzero(np.diff(counter, prepend=np.nan) != 0)
    places, holds, turn = _counter_places(counter[firsts], np.diff(firsts, append=len(counter)))
    lost = np.zeros(len(counter))
    lost[firsts[1:]] = (np.diff(places) - holds[:-1]) % turn
    if stamps is not None and np.ptp(stamps) > 0:
        unseen = stamps - stamps[0] - (np.arange(len(lost)) + np.cumsum(lost)) / sfreq
        span = max(round(_SPAN * sfreq), 1)
        for edge in _stretches(unseen, span, 1 / sfreq, LONGEST_JITTER)[0][1:-1]:
            missed = _rise(unseen[max(edge - span, 0) : edge], unseen[edge : edge + span]) * sfreq
            whole_turns = round(missed / turn) * turn
            lost[edge] += whole_turns if abs(missed - whole_turns) < LONGEST_JITTER * sfreq / 2 else round(missed)
    starts = np.append(0, np.flatnonzero(lost))
    return Clock.of_stretches(starts, (starts + np.cumsum(lost)[starts]) / sfreq, len(counter), sfreq)


def repeated_rows(stamps: np.ndarray, counter: np.ndarray | None, samples: np.ndarray) -> np.ndarray:
    """Which columns of channels × samples were written a second time, with the same stamp, count and values.

    None is, where stamps are shared by design: a flat stretch would pass for repeats there.
    """
    keys = np.array([stamps] if counter is None else [counter, stamps])
    order = np.lexsort(keys)
    same_key = (keys[:, order[1:]] == keys[:, order[:-1]]).all(axis=0)
    earlier, later = order[:-1][same_key], order[1:][same_key]
    repeats = np.zeros(len(stamps), bool)
    same_values = np.ones(len(later), bool)
    for channel in samples:
        same_values &= np.isclose(channel[earlier], channel[later], rtol=0, atol=0, equal_nan=True)
    if np.count_nonzero(~same_values) <= _SHARED_BY_CHANCE * len(stamps):
        repeats[later[same_values]] = True
    return repeats


def _counter_places(values: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """For each run of one value, its place in the counter's turn and its usual length; and a turn's length."""
    steps = np.diff(values)
    if np.count_nonzero(steps < 0) >= 2:  # it has shown its whole turn, such as OpenBCI Ganglion's 0, 101, 101, 102, …
        _, which = np.unique(values, return_inverse=True)
        holds = np.rint(np.bincount(which, lengths) / np.bincount(which))
        return (np.cumsum(holds) - holds)[which], holds[which], float(holds.sum())
    step = np.median(steps[steps > 0]) if (steps > 0).any() else 1
    hold = np.rint(np.median(lengths))
    places = np.rint((values - values.min()) / step) * hold
    return places, np.full(len(values), hold), float(places.max() + hold)


def _stretches(offsets: np.ndarray, span: int, period: float, least: float = 0.0) -> tuple[list[int], float, float]:
    """Where stamps less their due times change level for good, how much they scatter, and the least change that shows.

    Jitter comes back, and a loss does not.
    """
    from scipy.ndimage import median_filter, percentile_filter

    scatter = _MAD_TO_SD * float(np.median(np.abs(offsets - median_filter(offsets, span | 1, mode="nearest"))))
    level = percentile_filter(np.pad(offsets, span, "edge"), _EARLY, span)[span // 2 :]
    rises = level[span : span + len(offsets)] - level[: len(offsets)]
    # Jitter moves the level down as far as up, and losses only raise it.
    by_chance = np.quantile(np.where(rises > -LONGEST_JITTER, -rises, 0), 0.98)
    threshold = max(min(_JITTERS * max(scatter, by_chance), LONGEST_JITTER), 0.6 * period, least)
    jumps = np.diff(offsets, prepend=offsets[0])
    suspects = np.flatnonzero((np.abs(rises) > threshold) & (jumps * np.sign(rises) > threshold / 2))
    edges = [0, len(offsets)]
    for at in suspects[np.argsort(-np.abs(jumps[suspects]), kind="stable")].tolist():
        after = bisect(edges, at)
        sides = offsets[max(at - span, edges[after - 1]) : at], offsets[at : min(at + span, edges[after])]
        brief = min(map(len, sides)) < span / 4  # so few stamps may all be late
        needed = min(2 * threshold, max(LONGEST_JITTER, threshold)) if brief else threshold
        near = offsets[max(at - span // 4 - 1, edges[after - 1]) : at], sides[1][: span // 4 + 1]
        if min(np.sign(jumps[at]) * _rise(*pair) for pair in (sides, near)) > needed:
            edges.insert(after, at)
    return edges, scatter, threshold


def _rise(before: np.ndarray, after: np.ndarray) -> float:
    return float(np.percentile(after, _EARLY) - np.percentile(before, _EARLY))


def _common_slope(seconds: np.ndarray, edges: list[int]) -> float:
    """One crystal clocks every stretch, so all of them are fitted together. 0 where they do not advance."""
    products = squares = 0.0
    for start, stop in pairwise(edges):
        centred = np.arange(stop - start) - (stop - start - 1) / 2
        products += float(centred @ (seconds[start:stop] - seconds[start]))
        squares += float(centred @ centred)
    return max(products / squares, 0.0) if squares else 0.0
