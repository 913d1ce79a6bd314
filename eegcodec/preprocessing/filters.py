"""The causal filter, and the interpolation that brings a window to another rate."""

import numpy as np
from scipy import signal, sparse

from eegcodec.preprocessing.settings import Preprocessing

HIGH_PASS_ORDER = 2  # steeper ones ring for seconds and bend slow components
LOW_PASS_ORDER = 4
NOTCH_QUALITY = 15.0
LOBES = 8  # of the interpolating sinc, on each side
KAISER_BETA = 6  # of the sinc's window: side lobes about 60 dB down


def design(settings: Preprocessing, sfreq: float) -> np.ndarray:
    """Second-order sections of the Butterworth band-pass and of the notches that lie below half the rate."""
    low, high = settings.band
    sections = [np.array([[1.0, 0, 0, 1, 0, 0]])]
    if low:
        sections.append(signal.butter(HIGH_PASS_ORDER, low, "highpass", fs=sfreq, output="sos"))
    if high:
        sections.append(signal.butter(LOW_PASS_ORDER, high, "lowpass", fs=sfreq, output="sos"))
    for notch in settings.notch:
        if notch < sfreq / 2:
            sections.append(np.concatenate(signal.iirnotch(notch, NOTCH_QUALITY, fs=sfreq))[None])
    return np.concatenate(sections[1:] or sections)


def group_delay(settings: Preprocessing, sfreq: float) -> float:
    """Seconds by which the filter holds back activity in the geometric middle of the band."""
    frequency = float(np.sqrt((settings.band[0] or 1.0) * (settings.band[1] or sfreq / 4)))
    step = 1e-3
    _, (below, above) = signal.sosfreqz(design(settings, sfreq), [frequency, frequency + step], fs=sfreq)
    return float(np.angle(below / above) / (2 * np.pi * step))


class CausalFilter:
    """Filters channels × samples block by block. A missing sample stays NaN and does not spoil the later ones."""

    def __init__(self, settings: Preprocessing, sfreq: float, channels: int) -> None:
        self._sections = design(settings, sfreq)
        self._keeps_offset = not settings.band[0]
        self._channels = channels
        self.restart()

    def restart(self) -> None:
        self._state = np.zeros((len(self._sections), self._channels, 2))
        # Taken from each channel's first sample, so that an electrode's offset does not ring through the first trials.
        self._offset = np.full((self._channels, 1), np.nan)
        self._last = np.zeros((self._channels, 1))

    def __call__(self, block: np.ndarray) -> np.ndarray:
        present = np.isfinite(block)
        if np.isnan(self._offset).any():
            first = np.take_along_axis(np.where(present, block, np.nan), present.argmax(1)[:, None], 1)
            self._offset = np.where(np.isnan(self._offset), first, self._offset)
        block = block - self._offset
        if not present.all():
            latest = np.maximum.accumulate(present * np.arange(1, block.shape[1] + 1), axis=1)
            block = np.take_along_axis(np.hstack([self._last, block]), latest, 1)
        self._last = block[:, -1:].copy()
        filtered, self._state = signal.sosfilt(self._sections, block, zi=self._state)
        filtered[~present] = np.nan
        return filtered + self._offset if self._keeps_offset else filtered


def window_reach(settings: Preprocessing, sfreq: float) -> tuple[np.ndarray, int]:
    """Where a trial's samples fall, in input samples from the event, and how many neighbours each needs on a side."""
    ratio = sfreq / (settings.rate or sfreq)
    steps = round(settings.window[0] * (settings.rate or sfreq)) + np.arange(settings.samples)
    # A low-pass two octaves under half the new rate stops aliasing by itself, so a trial need not wait for neighbours.
    smooth = (settings.band[1] or sfreq) <= sfreq / ratio / 8
    if abs(ratio - round(ratio)) < 1e-9 and (round(ratio) == 1 or (smooth and ratio > 1)):
        return steps * round(ratio), 0
    return steps * ratio, int(np.ceil(LOBES * max(ratio, 1)))


def interpolator(positions: np.ndarray, reach: int) -> sparse.csr_array:
    """Weights that read a window at `positions`: a windowed sinc, which also stops aliasing and has no lag."""
    columns = np.floor(positions).astype(int)[:, None] + np.arange(1 - reach, reach + 1)
    distance = (columns - positions[:, None]) / reach
    weights = np.sinc(LOBES * distance) * np.i0(KAISER_BETA * np.sqrt(np.maximum(0, 1 - distance**2)))
    weights /= weights.sum(1, keepdims=True)
    starts = np.arange(len(positions) + 1) * 2 * reach
    return sparse.csr_array((weights.ravel(), (columns - columns.min()).ravel(), starts))
