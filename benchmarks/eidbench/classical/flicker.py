"""Decoders of steady-state and code-modulated responses. pyriemann, MNE and scikit-learn have none of these."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from scipy.linalg import eigh
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from eidbench.classical.steps import Band, Task, band_passed, loaded, shrinkage_lda

_LOWER_EDGES = (6.0, 14.0, 22.0)  # Hz; each band leaves out one more harmonic
_UPPER_EDGE = 90.0
_LEAST_CYCLES = 3
_HARMONICS = 3
_LAGS = 5
_DISCRIMINANTS = 8
_MOST_LAGGED_ROWS = 320


def trca(task: Task) -> BaseEstimator:
    """Ensemble task-related component analysis of the signal as it is; Nakanishi et al. 2018."""
    return _Trca(task, (None,))


def bank_trca(task: Task) -> BaseEstimator | None:
    return _Trca(task, bank) if (bank := _bank(task)) else None


def bank_tdca(task: Task) -> BaseEstimator | None:
    """Task-discriminant component analysis, without its reference signals; Liu et al. 2021."""
    if not (bank := _bank(task)) or task.channels * _LAGS > _MOST_LAGGED_ROWS:
        return None
    return _Tdca(task, bank)


def bank_cca(task: Task) -> Pipeline | None:
    """Canonical correlations with the stimuli's sines in each band; Chen et al. 2015.

    LDA then maps them to labels, so that a class may be rest, or stand for no one frequency.
    """
    if not task.frequencies or not (bank := _bank(task)):
        return None

    def correlations(trials: np.ndarray) -> np.ndarray:
        bases = [_basis(signals) for signals in _in_bands(trials, bank, task)]
        references = [_basis(_sines(frequency, task)) for frequency in task.frequencies]
        return np.stack([np.linalg.matrix_norm(basis @ sines.T, ord=2) for basis in bases for sines in references], 1)

    return make_pipeline(FunctionTransformer(correlations), shrinkage_lda(task))


class _Templates(ClassifierMixin, BaseEstimator):
    """Correlates a spatially filtered trial with each class's mean. The probabilities only rank the classes."""

    def __init__(self, task: Task, bands: tuple[Band | None, ...]) -> None:
        self.task, self.bands = task, bands

    def fit(self, trials: np.ndarray, classes: np.ndarray) -> Self:
        self.classes_ = np.unique(classes)
        self.filters_, self.templates_ = [], []
        for signals in self._signals(trials):
            means, covariances = [], []
            for number in self.classes_:
                own = signals[classes == number]
                means.append(own.mean(axis=0, dtype=np.float64))
                covariances.append((own @ own.mT).mean(axis=0, dtype=np.float64))
            self.filters_.append(self._filters(np.stack(means), np.stack(covariances)).astype(np.float32))
            self.templates_.append(_unit(self.filters_[-1] @ np.stack(means)))
        return self

    def predict_proba(self, trials: np.ndarray) -> np.ndarray:
        scores = np.zeros((len(trials), len(self.classes_)))
        for place, signals in enumerate(self._signals(trials)):
            weight = (place + 1) ** -1.25 + 0.25  # Chen et al. 2015
            scores += weight * _unit(self.filters_[place] @ signals) @ self.templates_[place].T
        return softmax(scores, axis=1)

    def _signals(self, trials: np.ndarray) -> Iterator[np.ndarray]:
        return _in_bands(trials, self.bands, self.task)

    def _filters(self, means: np.ndarray, covariances: np.ndarray) -> np.ndarray:
        """Filters × rows, from each class's mean trial and the mean of its trials' scatter matrices."""
        raise NotImplementedError


class _Trca(_Templates):
    def _filters(self, means: np.ndarray, covariances: np.ndarray) -> np.ndarray:
        """For each class, the one along which its trials repeat best."""
        pairs = zip(means @ means.mT, loaded(covariances), strict=True)
        return np.stack([eigh(repeated, total)[1][:, -1] for repeated, total in pairs])


class _Tdca(_Templates):
    def _signals(self, trials: np.ndarray) -> Iterator[np.ndarray]:
        for signals in super()._signals(trials):
            padded = np.pad(signals, ((0, 0), (0, 0), (0, _LAGS)))
            yield np.concatenate([padded[:, :, lag : lag + signals.shape[2]] for lag in range(_LAGS)], axis=1)

    def _filters(self, means: np.ndarray, covariances: np.ndarray) -> np.ndarray:
        """Those that best tell the classes' means apart."""
        apart = means - means.mean(axis=0)
        within = (covariances - means @ means.mT).mean(axis=0)
        return eigh((apart @ apart.mT).mean(axis=0), loaded(within))[1][:, -_DISCRIMINANTS:].T


def _bank(task: Task) -> tuple[Band, ...]:
    """Empty where the trials cannot hold the first band."""
    top = min(_UPPER_EDGE, 0.45 * (task.sfreq or 0))
    bands = tuple((low, top) for low in _LOWER_EDGES)
    return tuple(filter(task.holds, bands)) if task.holds(bands[0], _LEAST_CYCLES) else ()


def _in_bands(trials: np.ndarray, bands: tuple[Band | None, ...], task: Task) -> Iterator[np.ndarray]:
    for band in bands:
        signals = band_passed(trials, band, task.sfreq) if band and task.sfreq else trials
        yield signals - signals.mean(axis=2, keepdims=True)


def _sines(frequency: float, task: Task) -> np.ndarray:
    """A sine and a cosine for each harmonic that the rate can hold: rows × samples."""
    assert task.sfreq is not None
    harmonics = frequency * np.arange(1, _HARMONICS + 1)
    phases = 2 * np.pi * harmonics[harmonics < task.sfreq / 2, None] * np.arange(task.samples) / task.sfreq
    return np.concatenate([np.sin(phases), np.cos(phases)])


def _basis(signals: np.ndarray) -> np.ndarray:
    """Rows that span the same signals and are orthonormal, but for directions that hold next to nothing."""
    signals = signals.astype(np.float64)
    return np.linalg.solve(np.linalg.cholesky(loaded(signals @ signals.mT)), signals)


def _unit(signals: np.ndarray) -> np.ndarray:
    flat = signals.reshape(len(signals), -1)
    return flat / (np.linalg.norm(flat, axis=1, keepdims=True) + 1e-30)
