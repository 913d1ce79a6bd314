"""The evoked front end: matched filters for phase-locked responses, with templates shrunk where they hold only noise.

Widths along frequency are in cycles per trial, so nothing here depends on the sampling rate.
"""

from collections.abc import Callable

import numpy as np
from scipy import fft
from scipy.ndimage import gaussian_filter1d

from eegcodec.training.compact.design import Design, FrontEnd, Linear, View
from eegcodec.training.compact.matrices import (
    adjoint,
    inverse_root,
    leading_vectors,
    matrix_power,
    scatter_matrices,
    typical_covariance,
)
from eegcodec.training.compact.signals import Signals
from eegcodec.training.sampling import evenly_spaced

MAX_SOURCES = 16

_PAD = 2  # spectra are twice as fine as the trial's own, to resolve responses between its bins
_NOISE_TRIALS = 256  # from which the noise's spectrum is estimated
_NOISE_WIDTH = 1.5
_NOISE_FLOOR = 0.01  # of the mean noise, so that empty frequencies are not amplified
_STEADY_SOURCES = 3  # kept at each frequency
_STEADY_SPATIAL_WIDTH = 5.0  # over which those sources are chosen
_STEADY_WIDTH = 1.5  # over which their gain is smoothed
_STEADY_LINE_WIDTH = 0.3
_STEADY_KNEE = 3.0  # a line with this many times the noise's power is kept at half strength
_TRANSIENT_WIDTH = 5.0
_TRANSIENT_SPAN = 0.1  # of the trial, over which its sources are chosen
_TRANSIENT_THRESHOLD = 1.75  # times the noise's power, below which a source is dropped
_GAIN_SPAN = 0.3  # of the trial, over which loudness is measured
_GAIN_KNEE = 2.0  # times the typical power, from which a moment is turned well down
_GAIN_POINTS = 12
_KEPT_ENERGY = 0.998  # of the filters, when they are abridged


def fit(signals: Signals, rows: np.ndarray, designs: list[Design]) -> tuple[FrontEnd, np.ndarray]:
    """The front end, fitted on `rows`, and its features for every trial."""
    spatial = _whiten_sources(_spatial_filters(signals, rows, designs), signals.sample(rows))
    levelled = signals.features(spatial, level)
    fits = [_matched_filters(levelled[rows], design) for design in designs]
    return FrontEnd(spatial, level, {name: View(*(each[name] for each in fits)) for name in fits[0]}), levelled


def level(sources: np.ndarray) -> np.ndarray:
    """Turn down loud moments and loud directions in each trial, so that blinks and muscle do not swamp the match.

    `sources` is trials × sources × samples, near unit variance.
    """
    count, samples = sources.shape[1:]
    identity = np.eye(count, dtype=np.float32)
    position, centres = (np.linspace(0, 1, size, dtype=np.float32) for size in (samples, min(samples, _GAIN_POINTS)))
    bumps = np.exp(-0.5 * ((position - centres[:, None]) / (_GAIN_SPAN / 5)) ** 2)
    share = (identity + 1 / count) / (2 * (_GAIN_KNEE + 1))  # half a source's own loudness, and half that of all
    sources = _centred(sources)
    power = share @ ((sources * sources) @ (bumps.T / bumps.sum(axis=1))) + _GAIN_KNEE / (_GAIN_KNEE + 1)
    levelled = sources * ((1 / np.sqrt(power)) @ (bumps / bumps.sum(axis=0)))
    return inverse_root(levelled @ levelled.mT * (0.5 / samples) + 0.5 * identity) @ levelled


def abridged(linear: Linear, sources: int) -> Callable[[np.ndarray], np.ndarray]:
    """The same scores with less work, by rewriting the filters on the few time courses that they share."""
    filters = linear.filters.reshape(len(linear.filters), sources, -1)
    rows = np.vstack(filters / (np.linalg.norm(filters, axis=(1, 2), keepdims=True) + 1e-30))
    _, strengths, courses = np.linalg.svd(rows, full_matrices=False)
    energy = np.cumsum(strengths**2)
    courses = courses[: np.searchsorted(energy, _KEPT_ENERGY * energy[-1]) + 1].T
    if courses.shape[1] >= len(filters):
        return linear
    short = Linear((filters @ courses).reshape(len(filters), -1), linear.offsets)
    return lambda levelled: short(levelled @ courses)


def _spatial_filters(signals: Signals, rows: np.ndarray, designs: list[Design]) -> np.ndarray:
    """Sources × channels: all channels if they are few, else the mixtures in which the templates stand out most."""
    channels = len(signals.mixing)
    if channels <= MAX_SOURCES:
        return np.eye(channels, dtype=np.float32)
    spectra = signals.spectra[rows].reshape(len(rows), channels, -1)
    sample = evenly_spaced(spectra, _NOISE_TRIALS)
    whitener = matrix_power(typical_covariance(sample), -0.5, 1e-3).astype(np.float32)
    noise = (np.abs(whitener @ sample) ** 2).mean(axis=(0, 1)) + 1e-20
    templates = [design.standard_templates(spectra) for design in designs]
    ratio = np.mean([(np.abs(whitener @ block) ** 2).mean(axis=(0, 1)) for block in templates], axis=0) / noise
    ratio = gaussian_filter1d(ratio, 1.0)
    gain = np.maximum(ratio - np.median(ratio), 0) * noise / (noise + _NOISE_FLOOR * noise.mean())
    keep = np.flatnonzero(gain >= 0.05 * gain.max())
    weights = np.sqrt((gain[keep] + 1e-9) / noise[keep]).astype(np.float32)
    whitener = matrix_power(typical_covariance(spectra[:, :, keep] * weights), -0.5, 1e-2)
    signal = sum(scatter_matrices(block[:, :, keep] * weights).mean(axis=0) for block in templates)
    return np.asarray(leading_vectors(whitener @ signal @ whitener, MAX_SOURCES).T @ whitener, np.float32)


def _whiten_sources(spatial: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """Rescale spatial filters so that a typical trial gives uncorrelated sources of unit variance."""
    sources = _centred(spatial @ trials)
    spatial = spatial / _at_least_a_trace(np.median(sources.std(axis=2), axis=0))[:, None]
    whitener = matrix_power(typical_covariance(_centred(spatial @ trials)), -0.5, 1e-4) @ spatial
    return np.asarray(whitener / (np.median(_centred(whitener @ trials).std(axis=(1, 2))) or 1), np.float32)


def _matched_filters(levelled: np.ndarray, design: Design) -> dict[str, Linear]:
    """Filters for responses that are narrow in frequency (`steady`) and for those narrow in time (`transient`)."""
    samples = levelled.shape[2]
    spectra = _spectra(levelled)
    residuals = _spectra(design.residuals(levelled)).transpose(1, 2, 0)
    noise = _smooth(residuals @ adjoint(residuals) / len(levelled), _NOISE_WIDTH, 0).astype(np.complex128)
    floor = _NOISE_FLOOR * _at_least_a_trace(np.einsum("fcc->c", noise).real / len(noise))
    whitener = matrix_power(noise + np.diag(floor), -0.5)
    templates = _mix(whitener, design.standard_templates(spectra))
    mean, by_view = design.mean(levelled), {}
    for name, shrunk in (("steady", _steady(templates)), ("transient", _transient(templates, samples))):
        filters = fft.irfft(_mix(whitener, shrunk), axis=1)[:, :samples].swapaxes(1, 2) * samples
        filters = np.ascontiguousarray(
            filters / (np.linalg.norm(shrunk, axis=(1, 2), keepdims=True) + 1e-9), np.float32
        )
        by_view[name] = Linear(filters.reshape(len(filters), -1), -(filters * mean).sum(axis=(1, 2)))
    return by_view


def _steady(templates: np.ndarray) -> np.ndarray:
    """Keep, at each frequency, the few strongest sources, and for each template its own spectral lines."""
    by_frequency = templates.transpose(1, 2, 0)
    directions = leading_vectors(
        _smooth(by_frequency @ adjoint(by_frequency), _STEADY_SPATIAL_WIDTH, 0), _STEADY_SOURCES
    )
    sources = _mix(adjoint(directions), templates)
    power = np.abs(sources) ** 2
    gain = _wiener(_smooth(power.mean(axis=0), _STEADY_WIDTH, 0), 1.0) + 1e-6
    line = _smooth((power * gain).sum(axis=2), _STEADY_LINE_WIDTH, 1) / _smooth(gain.sum(axis=1), _STEADY_LINE_WIDTH, 0)
    return _mix(directions, sources * gain * (line**2 / (line**2 + _STEADY_KNEE**2))[:, :, None])


def _transient(templates: np.ndarray, samples: int) -> np.ndarray:
    """Keep the broad band that holds the templates, then, at each moment, the sources that rise above the noise."""
    gain = _wiener(_smooth((np.abs(templates) ** 2).mean(axis=(0, 2)), _TRANSIENT_WIDTH, 0), 1.0) + 1e-6
    waves = fft.irfft(templates * np.sqrt(gain)[:, None], axis=1)
    by_time = waves.transpose(1, 2, 0)
    scatter = gaussian_filter1d(by_time @ adjoint(by_time) / len(waves), _TRANSIENT_SPAN * samples, axis=0, mode="wrap")
    power, directions = np.linalg.eigh(scatter)
    noise = 2 * gain.sum() / (_PAD * samples**2)
    keep = (directions * (_wiener(power, _TRANSIENT_THRESHOLD * noise) + 1e-6)[:, None]) @ adjoint(directions)
    return np.asarray(fft.rfft(_mix(keep, waves), axis=1) * np.sqrt(gain)[:, None])


def _spectra(trials: np.ndarray) -> np.ndarray:
    """Trials × frequencies × sources."""
    return np.ascontiguousarray(fft.rfft(trials, _PAD * trials.shape[2]).swapaxes(1, 2))


def _mix(matrices: np.ndarray, templates: np.ndarray) -> np.ndarray:
    """Apply one matrix at each frequency or moment to templates × frequencies × sources."""
    return (matrices @ templates.transpose(1, 2, 0)).transpose(2, 0, 1)


def _smooth(values: np.ndarray, width: float, axis: int) -> np.ndarray:
    return np.asarray(gaussian_filter1d(values, width * _PAD, axis=axis))


def _wiener(power: np.ndarray, noise: float) -> np.ndarray:
    return 1 - noise / np.maximum(power, noise)


def _centred(trials: np.ndarray) -> np.ndarray:
    return trials - trials.mean(axis=2, keepdims=True)


def _at_least_a_trace(levels: np.ndarray) -> np.ndarray:
    """Give dead channels the level of the loudest, so that nothing amplifies them."""
    return np.where(levels > 1e-6 * levels.max(), levels, levels.max() or 1)
