"""Fits the screen, which flags trials grossly unlike the training data from a few statistics of a few channels."""

import math
from dataclasses import dataclass

import numpy as np

from eegcodec.training.graphs import trace
from eegcodec.training.sampling import evenly_spaced
from eidformat.latents import Flag

_PROBES = 16
_LAGS = (1, 4, 16)
_FLAT_BELOW = 1e-6  # of the usual energy, or of the loudest probe's where that is less
_AT_RAIL = 1e-5  # of a channel's range
_TINY = 1e-30
_FIT_TRIALS = 2000
_FEW_TRIALS = 15  # show so little of what is usual that the slack on spectrum and montage is doubled

# For each statistic: the flag that it raises, and the least slack below and above its range in training.
_STATISTICS = (
    (Flag.FLAT, 1.0, 0.3),
    (Flag.SATURATED, 1.0, 0.05),
    *[(Flag.SPECTRUM, 0.5, 0.4)] * len(_LAGS),
    (Flag.MONTAGE, 30.0, math.log(3)),
    (Flag.SCALE, math.log(5), math.log(5)),
)


def screen_graph(trials: np.ndarray) -> bytes:
    """The member `screen.onnx`, from trials × channels × samples."""
    sample = np.asarray(evenly_spaced(trials, _FIT_TRIALS), np.float32)
    deviation = np.median([trial.std(axis=1) for trial in sample], axis=0)
    live = np.flatnonzero(deviation > 1e-6 * deviation.max())
    channels = live[np.linspace(0, len(live) - 1, min(len(live), _PROBES)).round().astype(int)]
    probes = _Probes(channels, 1 / deviation[channels, None])
    correlation = _correlation(_steps(probes(sample), 1)).mean(axis=0)
    low, middle, high = np.quantile(_statistics(probes(sample), correlation), [0.002, 0.5, 0.998], axis=0)
    flags, below, above = np.array(_STATISTICS).T
    doubt = np.where(np.isin(flags, (Flag.SPECTRUM, Flag.MONTAGE)), 1 + _FEW_TRIALS / len(sample), 1)
    below, above = below * doubt, above * doubt
    low, high = low - np.maximum(below, (middle - low) / 2), high + np.maximum(above, (high - middle) / 4)
    raises = flags[:, None] == np.arange(1, len(Flag))

    def screen(trials: np.ndarray) -> np.ndarray:
        statistics = _statistics(probes(trials), correlation)
        outside = np.maximum(np.maximum(low - statistics, statistics - high), 0)
        return np.concatenate([outside @ raises, statistics[:, -1:]], axis=1)

    return trace(screen, {"trials": trials.shape[1:]})


@dataclass(frozen=True)
class _Probes:
    channels: np.ndarray
    gains: np.ndarray

    def __call__(self, trials: np.ndarray) -> np.ndarray:
        signal = np.take(trials, self.channels, axis=1)
        signal = signal - signal[:, :, :1]  # first, so that a constant channel becomes exactly zero
        return np.multiply(signal - signal.mean(axis=2, keepdims=True), self.gains)


def _statistics(signal: np.ndarray, usual_correlation: np.ndarray) -> np.ndarray:
    """Trials × statistics, in the order of _STATISTICS."""
    samples, energy = signal.shape[2], _energy(signal)
    threshold = _FLAT_BELOW * np.minimum(energy.max(axis=1, keepdims=True), samples) + 2 * _TINY
    live = (np.minimum(energy, 2 * threshold) / threshold - 1).clip(0, 1)
    top, bottom = signal.max(axis=2, keepdims=True), signal.min(axis=2, keepdims=True)
    margin = _AT_RAIL * (top - bottom) + _TINY
    near_rail = np.maximum(signal - top + margin, 0) + np.maximum(bottom + margin - signal, 0)
    at_rail = near_rail.sum(axis=2, keepdims=True) / margin
    steps = [_steps(signal, min(lag, samples - 1)) for lag in _LAGS]
    change = np.concatenate([_energy(step) for step in steps], axis=2) / energy
    by_probe = np.concatenate([at_rail / samples, change, np.log(energy / samples) / 2], axis=2)
    means = (by_probe * live).sum(axis=1) / np.maximum(live.sum(axis=1), 1)
    # Steps between samples are far more numerous than slow waves, so their correlation varies less by chance.
    misfit = _energy(_correlation(steps[0]) - usual_correlation).mean(axis=1)
    ratios = np.log(np.concatenate([means[:, 1:-1], misfit], axis=1) + 1e-6)
    return np.concatenate([1 - live.mean(axis=1), means[:, :1], ratios, means[:, -1:]], axis=1)


def _steps(signal: np.ndarray, lag: int) -> np.ndarray:
    return np.subtract(signal[:, :, lag:], signal[:, :, :-lag])


def _correlation(signal: np.ndarray) -> np.ndarray:
    root = np.sqrt(_energy(signal))
    return np.divide(signal @ signal.mT / root, root.mT)


def _energy(signal: np.ndarray) -> np.ndarray:
    return np.add((signal * signal).sum(axis=2, keepdims=True), _TINY)
