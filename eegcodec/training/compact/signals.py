"""The training trials as every front end sees them: scaled, and rid of the directions and frequencies that are empty.

An average reference, ICA or interpolation empties directions, and a filter empties frequencies. Whitening would blow
those up until a trace of rounding in a new trial decided its label.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import fft, linalg

from eegcodec.training.compact.matrices import typical_covariance
from eegcodec.training.graphs import Placeholder
from eegcodec.training.sampling import evenly_spaced

BANDS = ((1, 4), (4, 8), (8, 13), (13, 30), (8, 30), (30, 55), (55, 95), (95, 200))  # Hz
SAMPLE_TRIALS = 512  # suffice to estimate what is typical

_ASSUMED_SFREQ = 400.0  # where the data states none, this spreads the bands over all its frequencies
_LONGEST_SEGMENT = 6.0  # seconds; a graph's Fourier matrix grows with the square of this
_TAPERED = 0.25  # of a segment
_BLOCK = 256
_ROUND_OFF = 1e-6  # of a typical channel's variance
_EMPTY_DIRECTION = 1e-3  # of the median direction's variance
_EMPTY_FREQUENCY = 1e-4  # of the power in the strongest band above the slowest, which holds drift


@dataclass(frozen=True)
class Fourier:
    """Tapered spectra of trials, which are cut into segments if they are long."""

    segments: int
    length: int  # of a segment, in samples

    def spectra(self, trials: np.ndarray, fineness: int = 1) -> np.ndarray:
        """Trials × channels × segments × bins, with `fineness` bins for each cycle a segment."""
        return self._transform(self._cut(trials), fineness)

    def coefficients(self, trials: np.ndarray, bins: slice | np.ndarray, fineness: int = 1) -> np.ndarray:
        """Some bins of the spectra, as pairs of reals. A graph has no FFT, so there this is a matrix product."""
        if isinstance(trials, Placeholder):
            basis = self._transform(np.eye(self.length, dtype=np.float32), fineness)[:, bins]
            return self._cut(trials) @ as_reals(basis)
        return as_reals(self.spectra(trials, fineness)[..., bins])

    def band(self, trials: np.ndarray, bins: slice) -> np.ndarray:
        """Trials × channels × the coefficients of all segments."""
        return self.coefficients(trials, bins).reshape(
            -1, trials.shape[1], self.segments * 2 * (bins.stop - bins.start)
        )

    def _cut(self, trials: np.ndarray) -> np.ndarray:
        used = self.segments * self.length
        whole = trials if used == trials.shape[2] else trials[:, :, :used]
        return whole.reshape(-1, trials.shape[1], self.segments, self.length)

    def _transform(self, segments: np.ndarray, fineness: int) -> np.ndarray:
        position = (np.arange(self.length, dtype=np.float32) + 0.5) / self.length
        window = np.sin(np.pi * np.minimum(np.minimum(position, 1 - position) / _TAPERED, 0.5)) ** 2
        centred = segments - segments.mean(axis=-1, keepdims=True)
        return np.asarray(fft.rfft(centred * window, fineness * self.length))


@dataclass(frozen=True)
class Signals:
    """A front end's *channels* are `mixing @ trials`, which have about unit variance in volts and microvolts alike."""

    trials: np.ndarray
    mixing: np.ndarray
    sfreq: float | None
    fourier: Fourier
    spectra: np.ndarray  # trials × channels × segments × bins
    live: np.ndarray  # for each bin, whether it holds any signal

    @classmethod
    def of(cls, trials: np.ndarray, sfreq: float | None) -> Signals:
        samples, rate = trials.shape[2], sfreq or _ASSUMED_SFREQ
        segments = min(math.ceil(samples / rate / _LONGEST_SEGMENT), max(1, samples // _BLOCK))
        fourier, mixing = Fourier(segments, samples // segments), _live_directions(evenly_spaced(trials, _BLOCK))
        spectra = np.empty((len(trials), len(mixing), segments, fourier.length // 2 + 1), np.complex64)
        for start in range(0, len(trials), _BLOCK):
            spectra[start : start + _BLOCK] = fourier.spectra(mixing @ _floats(trials[start : start + _BLOCK]))
        power = np.median((np.abs(evenly_spaced(spectra, _BLOCK)) ** 2).mean(axis=(1, 2)), axis=0)
        edges = np.searchsorted(fft.rfftfreq(fourier.length, 1 / rate), BANDS[1:])
        strongest = max((np.median(power[low:high]) for low, high in edges if high > low), default=power.max())
        return cls(trials, mixing, sfreq, fourier, spectra, power >= _EMPTY_FREQUENCY * strongest)

    def bands(self, edges: tuple[tuple[int, int], ...], least: int) -> dict[str, slice]:
        """The live bins of each band that has at least `least` of them, and not the same ones as an earlier band."""
        frequencies = fft.rfftfreq(self.fourier.length, 1 / (self.sfreq or _ASSUMED_SFREQ))
        names: dict[slice, str] = {}
        for low, high in edges:
            bins = np.flatnonzero(self.live & (frequencies >= low) & (frequencies < high)).tolist()
            if len(bins) >= least:
                name = f"{low}–{high} Hz" if self.sfreq else f"band {low}–{high}"
                names.setdefault(slice(bins[0], bins[-1] + 1), name)
        return {name: bins for bins, name in names.items()}

    def band(self, bins: slice) -> np.ndarray:
        """`Fourier.band` of all trials."""
        return as_reals(self.spectra[..., bins]).reshape(*self.spectra.shape[:2], -1)

    def sample(self, rows: np.ndarray) -> np.ndarray:
        return self.mixing @ _floats(self.trials[evenly_spaced(rows, SAMPLE_TRIALS)])

    def blocks(self, spatial: np.ndarray) -> Iterator[np.ndarray]:
        """The sources `spatial @ channels` of all trials, a few at a time."""
        filters = _floats(spatial @ self.mixing)
        for start in range(0, len(self.trials), _BLOCK):
            yield filters @ _floats(self.trials[start : start + _BLOCK])

    def features(self, spatial: np.ndarray, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        return np.concatenate([function(sources) for sources in self.blocks(spatial)])


def as_reals(spectra: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(spectra).view(np.float32)


def _live_directions(trials: np.ndarray) -> np.ndarray:
    """Orthogonal rows that span the directions in which the trials vary, each as near to one channel as can be."""
    centred = trials - trials.mean(axis=2, keepdims=True, dtype=np.float64)
    deviations = centred.std(axis=2)
    if not deviations.any():
        return np.eye(trials.shape[1], dtype=np.float32)
    covariance = typical_covariance(centred)
    variances, directions = np.linalg.eigh(covariance)
    by_channel = np.diag(covariance)
    round_off = _ROUND_OFF * np.median(by_channel[by_channel > _ROUND_OFF * by_channel.max()])
    live = variances > max(round_off, _EMPTY_DIRECTION * np.median(variances[variances > round_off]))
    if live.all():
        basis = np.eye(len(live))
    else:
        basis = linalg.qr(directions[:, live] @ directions[:, live].T, pivoting=True)[0][:, : live.sum()]
    return _floats(basis.T / np.median(deviations[deviations > 0]))


def _floats(array: np.ndarray) -> np.ndarray:
    return array.astype(np.float32, copy=False)
