"""The part of a signal that `start` and `stop` choose."""

import math
from dataclasses import dataclass

from eegcodec.support.errors import option
from eidformat.errors import InputError
from eidformat.wfl.descriptor import Box, Track

_MOST_CHANNELS = 400  # the densest caps have 256 electrodes, and MEG systems 306 sensors and a cap
_FEWEST_SAMPLES = 8


def time_comes_first(shape: tuple[int, ...]) -> bool:
    """Whether an array's last two axes are samples × channels. Only the shape decides, so that a user can tell."""
    return len(shape) >= 2 and shape[-2] > shape[-1] and (shape[-2] > _MOST_CHANNELS or shape[-1] < _FEWEST_SAMPLES)


def start_and_stop() -> str:
    return f"{option('start')} and {option('stop')}"


@dataclass(frozen=True)
class Window:
    """Seconds of a recording; else trials of an array with three axes or more; else samples. `stop` is left out."""

    start: float | None = None
    stop: float | None = None

    @property
    def whole(self) -> bool:
        return self.start is None and self.stop is None

    def indices(self, length: int, unit: str, rate: float | None = None) -> range:
        """Which of `length` items are chosen. With a `rate`, the window is in seconds; a late `stop` is the end."""
        if self.whole:
            return range(length)
        total = f"{length / rate:g} seconds" if rate else f"{length:,} {unit}"
        for edge in (self.start, self.stop):
            if edge is not None and not (0 <= edge < math.inf and (rate or edge == int(edge))):
                kind = "a number of seconds" if rate else f"a whole number of {unit}"
                raise InputError(f"{start_and_stop()} must each be {kind}, 0 or more; one is {edge}.")
        first, end = (
            default if edge is None else round(min(edge * (rate or 1), length))
            for edge, default in ((self.start, 0), (self.stop, length))
        )
        if first >= end:
            raise InputError(f"{start_and_stop()} choose nothing of the signal's {total}.")
        return range(first, end)

    def of_track(self, track: Track, rate: float | None = None) -> tuple[Box, tuple[int, ...]]:
        """The box to decode, and the shape of the array that it makes."""
        trials, channels, samples = track.whole
        shape = list(track.shape)
        if self.whole:
            return track.whole, track.shape
        if len(shape) >= 3:
            chosen, each = self.indices(shape[0], "trials"), math.prod(shape[1:-2])
            return (range(chosen.start * each, chosen.stop * each), channels, samples), (len(chosen), *shape[1:])
        if not shape:
            self.indices(1, "samples")
            return track.whole, ()
        # A recording states its time axis. An array's track may have been transposed only to make it smaller.
        first = track.transposed if rate else time_comes_first(track.shape)
        axis = 0 if first else -1
        chosen = self.indices(shape[axis], "samples", rate)
        shape[axis] = len(chosen)
        return (trials, channels, chosen) if first == track.transposed else (trials, chosen, samples), tuple(shape)
