"""Places time-stamped markers among time-stamped samples, and hands both to the cutter."""

import heapq

import numpy as np

from eegcodec.preprocessing.cutter import MAX_WAITING, PATIENCE, Cut, Cutter
from eegcodec.readers.clock import LONGEST_JITTER, LONGEST_LOSS, Stamps

AHEAD = 60.0  # seconds by which a marker may lead the newest sample
_CONFIRMING = 0.125  # seconds of stamps after a short jump, without which it may be one late chunk
_UNPLACED = "no EEG has its time stamp (a gap, or streams that are stamped by different clocks)"


class Aligner:
    """A cut's `tag` is its event's time in seconds from the first sample, gaps included."""

    def __init__(self, cutter: Cutter) -> None:
        self._cutter = cutter
        self._gap = LONGEST_JITTER + 1 / cutter.sfreq
        # Stamps on both sides of a marker even out jitter. The window has to wait for these samples in any case.
        self._around = float(np.clip(cutter.extent[1] - 2 / cutter.sfreq, 0, LONGEST_JITTER))
        self._kept = round((PATIENCE + max(cutter.extent[1], 0) + 1) * cutter.sfreq)
        self._stamps = np.empty(0)  # of the newest samples
        self._total = 0
        self._origin = 0.0
        self._markers: list[tuple[float, str]] = []  # a heap of those that wait for samples

    def push_samples(self, block: np.ndarray, stamps: np.ndarray) -> list[Cut]:
        """Take channels × samples, at least one, and their stamps."""
        if not self._total:
            self._origin = stamps[0]
        steps = np.diff(stamps, prepend=self._stamps[-1] if self._total else stamps[0])
        jumps = np.flatnonzero(np.abs(steps) > self._gap).tolist()
        cuts = []
        for start, stop in zip([0, *jumps], [*jumps, len(stamps)], strict=True):
            if start == stop:
                continue
            if start in jumps:
                self._cutter.push_break()
                if steps[start] < 0:  # the source's clock was set back, so the old stamps would mislead
                    self._origin += steps[start]
                    self._cutter.dropped[_UNPLACED] += len(self._markers)
                    self._stamps, self._markers = self._stamps[:0], []
            self._stamps = np.concatenate([self._stamps[-self._kept :], stamps[start:stop]])
            self._total += stop - start
            cuts += self._unbroken(self._place() + self._cutter.push_samples(block[:, start:stop]))
        return cuts

    def push_marker(self, stamp: float, marker: str) -> list[Cut]:
        if len(self._markers) < MAX_WAITING and stamp < (self._stamps[-1] + AHEAD if self._total else np.inf):
            heapq.heappush(self._markers, (stamp, marker))
        else:
            self._cutter.dropped[_UNPLACED] += 1
        return self._unbroken(self._place())

    def finish(self) -> None:
        self._cutter.dropped["the window ends after the last sample"] += len(self._markers)
        self._cutter.finish()

    def _unbroken(self, cuts: list[Cut]) -> list[Cut]:
        """A short loss is told from jitter only by the stamps after it, so it is looked for once a trial is whole."""
        sfreq, whole = self._cutter.sfreq, []
        for cut in cuts:
            first, last = (
                round((cut.onset + edge) * sfreq) - self._total + len(self._stamps) for edge in self._cutter.extent
            )
            steps = np.diff(self._stamps[max(first, 0) : max(last + 1, 0)])
            breaks = Stamps.fit(self._stamps).clock(sfreq).breaks if np.any(steps > LONGEST_LOSS + 1 / sfreq) else ()
            confirmed = len(self._stamps) - _CONFIRMING * sfreq
            if any(first < sample <= min(last, confirmed) for sample in breaks):
                self._cutter.dropped["the window spans a break in the recording"] += 1
            else:
                whole.append(cut)
        return whole

    def _place(self) -> list[Cut]:
        cuts, stamps, sfreq = [], self._stamps, self._cutter.sfreq
        while self._total and self._markers and self._markers[0][0] + self._around <= stamps[-1]:
            stamp, marker = heapq.heappop(self._markers)
            before, after = stamps[stamps <= stamp + 0.5 / sfreq], stamps[stamps >= stamp - 0.5 / sfreq]
            if not len(before) or after.min() - before.max() > self._gap:
                self._cutter.dropped[_UNPLACED] += 1
                continue
            distance = np.abs(stamps - stamp)
            close = np.flatnonzero(distance <= max(self._around, distance.min()))
            # Each stamp nearby says where the marker falls; their median is deaf to a late chunk or a short loss.
            sample = self._total - len(stamps) + np.median(close + (stamp - stamps[close]) * sfreq)
            cuts += self._cutter.push_marker(float(sample / sfreq), marker, float(stamp - self._origin))
        return cuts
