"""The line front end, for narrow spectral lines of any phase: flicker or tones that are not locked to the marker.

A frequency's feature is its amplitude once the trial is whitened by its own covariance, which is the trial's canonical
correlation with a sinusoid. The few frequencies at which the groups differ are then found, so none has to be given.
"""

from dataclasses import dataclass, replace

import numpy as np

from eegcodec.training.compact.design import Design, FrontEnd, Linear, View, discriminant
from eegcodec.training.compact.matrices import inverse_root, leading_vectors, principal_sources, relative_covariance
from eegcodec.training.compact.signals import SAMPLE_TRIALS, Fourier, Signals
from eegcodec.training.sampling import evenly_spaced

BANDS = ((1, 48), (30, 200))  # Hz
LEAST_BINS = 8

_FINENESS = 2  # frequencies tried for each bin, as a line can fall between two
_SEARCHED_SOURCES, _KEPT_SOURCES, _TUNED_SOURCES = 24, 8, 2
_FLOOR = 0.1  # of the trial's mean variance
_QUIET = 1e-3  # of the median bin's power; one with less is not raised to full strength
_STANDS_OUT = 3.0  # standard errors by which some group differs from the mean of all, at a line
_LEAST_LINES, _MOST_LINES = 2, 256
_SHRINKAGE = 0.3  # of the noise's correlations between lines


@dataclass(frozen=True)
class _Amplitudes:
    fourier: Fourier
    bins: slice
    gains: np.ndarray  # for each bin; they flatten the spectrum, so that slow waves do not decide the covariance
    lines: np.ndarray  # in steps of 1 / _FINENESS of a bin, from the first of `bins`

    def whitened(self, sources: np.ndarray) -> np.ndarray:
        """Trials × sources × segments × lines × real and imaginary part."""
        count, segments = sources.shape[1], self.fourier.segments
        band = self.fourier.coefficients(sources, self.bins) * self.gains.repeat(2)
        covariance, variance = relative_covariance(band.reshape(-1, count, segments * 2 * len(self.gains)), _FLOOR)
        fine = self.fourier.coefficients(sources, self.lines + _FINENESS * self.bins.start, _FINENESS)
        fine = fine * self.gains[self.lines // _FINENESS].repeat(2)
        whitener = inverse_root(covariance) / np.sqrt(variance)
        white = whitener @ fine.reshape(-1, count, segments * 2 * len(self.lines))
        return white.reshape(-1, count, segments, len(self.lines), 2)

    def __call__(self, sources: np.ndarray) -> np.ndarray:
        """Each line's amplitude in all sources, then in the first few."""
        white = self.whitened(sources)
        power = (white * white).sum(axis=4).mean(axis=2)
        return np.sqrt(np.concatenate([power.sum(axis=1), power[:, :_TUNED_SOURCES].sum(axis=1)], axis=1))


def fit(signals: Signals, rows: np.ndarray, designs: list[Design], bins: slice) -> tuple[FrontEnd, np.ndarray]:
    """The front end for one band, fitted on `rows`, and its features for every trial."""
    design = designs[0]
    spatial, gains = _flattening(signals.spectra[evenly_spaced(rows, SAMPLE_TRIALS), :, :, bins])
    amplitudes = _Amplitudes(signals.fourier, bins, gains, np.arange(_FINENESS * (len(gains) - 1) + 1))
    contrasts = design.contrasts(signals.features(spatial, amplitudes)[rows, : len(amplitudes.lines)])
    strengths = np.abs(contrasts).max(axis=0)
    count = np.clip((strengths > _STANDS_OUT).sum(), _LEAST_LINES, _MOST_LINES)
    amplitudes = replace(amplitudes, lines=np.sort(np.argsort(-strengths)[:count]))

    # Turn the sources so that the first hold the lines, each in the trials of the groups in which it is raised.
    raised = np.zeros((len(signals.trials), count), np.float32)
    raised[rows] = design.columns @ np.maximum(contrasts[:, amplitudes.lines] - _STANDS_OUT / 2, 0) ** 2
    scatter, start = np.zeros((len(spatial), len(spatial))), 0
    for sources in signals.blocks(spatial):
        white = amplitudes.whitened(sources) * np.sqrt(raised[start : start + len(sources), None, None, :, None])
        flat = white.swapaxes(0, 1).reshape(len(spatial), -1)
        scatter, start = scatter + flat @ flat.T, start + len(sources)
    spatial = (leading_vectors(scatter, _KEPT_SOURCES).T @ spatial).astype(np.float32)

    features = signals.features(spatial, amplitudes)
    trust = np.maximum(1 - (_STANDS_OUT / np.maximum(strengths[amplitudes.lines], 1)) ** 2, 0.02)
    views = {
        name: View(_scores(features[rows], design, np.arange(count) + half * count, trust))
        for half, name in enumerate(("", "focal"))
    }
    return FrontEnd(spatial, amplitudes, views), features


def _flattening(spectra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Spatial filters and a gain for each bin, that make typical spectra white."""
    power = np.median((np.abs(spectra) ** 2).mean(axis=(1, 2)), axis=0)
    gains = (1 / np.sqrt(power + _QUIET * np.median(power) + 1e-20)).astype(np.float32)
    flat = np.ascontiguousarray(spectra * gains).view(np.float32).reshape(*spectra.shape[:2], -1)
    return principal_sources(flat, _SEARCHED_SOURCES), gains


def _scores(features: np.ndarray, design: Design, columns: np.ndarray, trust: np.ndarray) -> Linear:
    """A discriminant on some columns, to which a line that barely stands out is mostly noise."""
    residuals = design.residuals(features[:, columns])
    noise = residuals.T @ residuals / len(residuals)
    noise = (1 - _SHRINKAGE) * noise + np.diag((np.diag(noise) + 1e-6) * (_SHRINKAGE + 1 / trust - 1))
    return discriminant(features[:, columns], design, noise).widened(columns, features.shape[1])
