"""The one path from continuous samples to trials, for training, for files and for live streams."""

import heapq
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from eegcodec.data.channels import find_channels
from eegcodec.data.dataset import UNITS
from eegcodec.data.names import marker_name
from eegcodec.preprocessing.filters import CausalFilter, group_delay, interpolator, window_reach
from eegcodec.preprocessing.settings import Preprocessing
from eegcodec.support.errors import plural
from eegcodec.support.notes import note
from eidformat.errors import InputError

PATIENCE = 10.0  # seconds by which a marker may trail the end of its window
MAX_WAITING = 100_000  # markers ahead of the samples
MAX_BUFFER = 2**27  # values


@dataclass(frozen=True)
class Cut:
    """One finished trial."""

    data: np.ndarray  # float32, channels × samples, in µV
    onset: float  # of the event, in seconds from the first sample
    label: str  # what the marker stands for
    tag: Any = None  # whatever came with the marker


class Cutter:
    """Takes blocks of samples and markers in any interleaving, and gives each trial as soon as it is whole.

    The trials are the same, bit for bit, for any block sizes. `channels`, `sfreq` and `unit` describe the
    incoming blocks, which may differ from the training recordings in rate, channel order and extra channels.
    """

    def __init__(
        self, settings: Preprocessing, channels: Sequence[str], sfreq: float, unit: str = "uV", name: str = "the stream"
    ) -> None:
        self.settings = settings = settings.settled(channels, sfreq, name)
        self.sfreq, self.name = sfreq, name
        self.dropped: Counter[str] = Counter()  # events, by reason
        kept = settings.channels or ()
        references = settings.reference if isinstance(settings.reference, tuple) else ()
        self._rows = find_channels([*kept, *references], channels, name)
        self._kept, self._width, self._scale = len(kept), len(channels), UNITS[unit]
        self._labels = {marker_name(marker): label for marker, label in settings.events}

        positions, reach = window_reach(settings, sfreq)
        self._start = math.floor(positions[0]) - max(reach - 1, 0)
        self._span = math.floor(positions[-1]) + reach + 1 - self._start
        self._step = math.ceil(PATIENCE * sfreq)
        if max(len(self._rows) * (self._span + self._step), 8 * reach * len(positions)) > MAX_BUFFER:
            raise InputError(
                f"{name}: cutting {len(self._rows)} channels at {sfreq:g} Hz takes more than the limit of "
                f"{MAX_BUFFER:,} values in memory. Choose fewer channels or a shorter window."
            )
        self._weights = interpolator(positions, reach) if reach else None
        self._stride = int(positions[1] - positions[0])
        self._filter = CausalFilter(settings, sfreq, len(self._rows))
        self._ring = np.empty((len(self._rows), self._span + self._step))
        self._segments = np.empty(self._ring.shape[1], np.int64)  # breaks before each sample in the ring
        self._breaks = self._total = 0
        self._waiting: list[tuple[int, int, float, str, Any]] = []
        self._arrival = count()

        self.tmin = float(positions[0] / sfreq)  # seconds from the event to a trial's first sample
        self.extent = (self._start / sfreq, (self._start + self._span - 1) / sfreq)  # of the samples that it draws on
        self.lookahead = self.extent[1] - float(positions[-1] / sfreq)  # seconds that a change of rate waits for

    @property
    def delay(self) -> float:
        """The filters' group delay in seconds, at the middle of the band. It shifts the signal and costs no waiting."""
        return group_delay(self.settings, self.sfreq)

    def push_samples(self, block: np.ndarray) -> list[Cut]:
        """Take the next channels × samples."""
        if block.ndim != 2 or len(block) != self._width:
            raise InputError(f"{self.name} sent a block of shape {block.shape}; expected {self._width} × samples.")
        cuts = []
        for start in range(0, block.shape[1], self._step):
            piece = block[self._rows, start : start + self._step].astype(np.float64) * self._scale
            places = np.arange(self._total, self._total + piece.shape[1]) % len(self._segments)
            self._ring[:, places] = self._filter(piece)
            self._segments[places] = self._breaks
            self._total += piece.shape[1]
            cuts += self._finished()
        return cuts

    def push_marker(self, onset: float, marker: object, tag: Any = None) -> list[Cut]:
        """Take a marker at `onset` seconds, counted in samples pushed: sample n is at n / sfreq.

        Markers that the settings do not name are ignored.
        """
        name = marker_name(marker)
        label = self._labels.get(name) if self._labels else name
        if not label:
            return []
        if not math.isfinite(onset * self.sfreq):
            self.dropped["it has no valid time"] += 1
        elif len(self._waiting) >= MAX_WAITING:
            self.dropped[f"{MAX_WAITING:,} markers were already waiting for samples"] += 1
        else:
            first = round(onset * self.sfreq) + self._start
            heapq.heappush(self._waiting, (first, next(self._arrival), onset, label, tag))
        return self._finished()

    def push_break(self) -> None:
        """Say that samples are missing before the next block: the filter starts afresh, and no trial spans the gap."""
        self._filter.restart()
        self._breaks += 1

    def finish(self) -> None:
        """Give up on unfinished trials, and note each reason that events were dropped."""
        self.dropped["the window ends after the last sample"] += len(self._waiting)
        self._waiting.clear()
        for reason, number in self.dropped.items():
            if number:
                note(f"{self.name}: dropped {plural(number, 'event')} because {reason}.")

    def _finished(self) -> list[Cut]:
        cuts = []
        while self._waiting and self._waiting[0][0] + self._span <= self._total:
            first, _, onset, label, tag = heapq.heappop(self._waiting)
            result = self._cut(first)
            if isinstance(result, str):
                self.dropped[result] += 1
            else:
                cuts.append(Cut(result, onset, label, tag))
        return cuts

    def _cut(self, first: int) -> np.ndarray | str:
        """The trial whose window begins at this sample, or the reason that there is none."""
        if first < 0:
            return "the window starts before the first sample"
        if first < self._total - len(self._segments):
            return f"the marker came more than {PATIENCE:g} s after its samples"
        places = np.arange(first, first + self._span) % len(self._segments)
        if self._segments[places[0]] != self._segments[places[-1]]:
            return "the window spans a break in the recording"
        window = self._ring[:, places]
        if not np.isfinite(window).all():
            return "the window holds missing samples (NaN or infinity)"
        window, references = window[: self._kept], window[self._kept :]
        if self.settings.reference != "none":
            window = window - (references if len(references) else window).mean(0)
        window = window[:, :: self._stride] if self._weights is None else (self._weights @ window.T).T
        return np.ascontiguousarray(window, np.float32)
