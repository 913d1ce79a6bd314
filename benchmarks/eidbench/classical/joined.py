"""A decoder for responses that are partly locked to the event and partly a change in gamma power."""

from typing import Self

import numpy as np
from pyriemann.geometry.ajd import rjd
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.pipeline import make_pipeline

from eidbench.classical.evoked import binned_lda
from eidbench.classical.rhythms import GAMMA_BAND
from eidbench.classical.steps import Task, band_covariances, shrinkage_lda

_SOURCES = 32


def evoked_and_gamma(task: Task) -> BaseEstimator | None:
    if not task.holds(GAMMA_BAND):
        return None
    gamma = make_pipeline(band_covariances(task, GAMMA_BAND), _SourcePowers(), shrinkage_lda(task))
    return _Product([binned_lda(task), gamma])


class _Product(ClassifierMixin, BaseEstimator):
    """Multiplies the probabilities of classifiers that see independent evidence."""

    def __init__(self, parts: list[BaseEstimator]) -> None:
        self.parts = parts

    def fit(self, trials: np.ndarray, classes: np.ndarray) -> Self:
        self.parts_ = [clone(part).fit(trials, classes) for part in self.parts]
        self.classes_ = np.unique(classes)
        return self

    def predict_proba(self, trials: np.ndarray) -> np.ndarray:
        scores = sum(part.decision_function(trials) for part in self.parts_)
        return softmax(scores if np.ndim(scores) == 2 else np.stack([np.zeros_like(scores), scores], axis=1), axis=1)


class _SourcePowers(BaseEstimator):
    """Multi-class CSP: log powers of the sources whose power differs most among the classes."""

    def fit(self, covariances: np.ndarray, classes: np.ndarray) -> Self:
        variances, axes = np.linalg.eigh(covariances.mean(axis=0))
        whitening = axes / np.sqrt(variances)
        means = np.stack([covariances[classes == number].mean(axis=0) for number in np.unique(classes)])
        changes = whitening.T @ means @ whitening - np.eye(len(axes))
        changing = whitening @ np.linalg.eigh((changes @ changes).sum(axis=0)).eigenvectors[:, -_SOURCES:]
        unmixing, _ = rjd(changing.T @ means @ changing)
        self.filters_ = changing @ unmixing
        return self

    def transform(self, covariances: np.ndarray) -> np.ndarray:
        return np.log((covariances @ self.filters_ * self.filters_).sum(axis=1))
