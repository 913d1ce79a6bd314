"""What the classical decoders are told, and the steps that several of them share."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from pyriemann.tangentspace import TangentSpace
from scipy import signal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import FunctionTransformer

type Band = tuple[float, float]  # in Hz

_FILTER_ORDER = 4
_LOADING = 1e-3  # of the mean variance; keeps a covariance invertible after an average reference


@dataclass(frozen=True)
class Task:
    channels: int
    samples: int
    classes: int
    sfreq: float | None
    frequencies: tuple[float, ...] = ()  # of the stimuli, where the user gave them

    def holds(self, band: Band, cycles: float = 0) -> bool:
        """Whether the rate is high enough for a band, and a trial lasts that many cycles of its lower edge."""
        if self.sfreq is None:
            return False
        return band[0] < band[1] < self.sfreq / 2 and self.samples / self.sfreq * band[0] >= cycles


def band_passed(trials: np.ndarray, band: Band, sfreq: float) -> np.ndarray:
    """Zero-phase Butterworth filtering, as float32."""
    sections = signal.butter(_FILTER_ORDER, band, "bandpass", fs=sfreq, output="sos")
    samples = trials.shape[2]
    filtered = partial(signal.sosfiltfilt, sections, padlen=min(27, samples - 1))
    if samples > 1024:
        return filtered(trials).astype(np.float32)
    # For short trials, one matrix product is several times faster than the recursion.
    return trials.astype(np.float32, copy=False) @ filtered(np.eye(samples)).astype(np.float32)


def band_covariances(task: Task, band: Band) -> FunctionTransformer:
    def covariances(trials: np.ndarray) -> np.ndarray:
        assert task.sfreq is not None
        filtered = band_passed(trials, band, task.sfreq)
        return loaded((filtered @ filtered.mT).astype(np.float64) / task.samples)

    return FunctionTransformer(covariances)


def loaded(covariances: np.ndarray) -> np.ndarray:
    """With a little added to the diagonal."""
    size = covariances.shape[-1]
    level = np.trace(covariances, axis1=-2, axis2=-1)[..., None, None] / size
    return covariances + (_LOADING * level + 1e-30) * np.eye(size)


def tangent_space() -> TangentSpace:
    return TangentSpace(metric={"mean": "logeuclid", "map": "riemann"})


def logistic() -> LogisticRegression:
    return LogisticRegression(class_weight="balanced", max_iter=300)


def shrinkage_lda(task: Task) -> LinearDiscriminantAnalysis:
    return LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto", priors=np.full(task.classes, 1 / task.classes))
