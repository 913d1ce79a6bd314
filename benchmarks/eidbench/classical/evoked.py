"""Decoders of responses that are locked to the event, such as the P300 and the N170."""

import numpy as np
from pyriemann.estimation import XdawnCovariances
from pyriemann.spatialfilters import Xdawn
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from eidbench.classical.steps import Task, loaded, logistic, shrinkage_lda, tangent_space

_MOST_FEATURES = 1500
_MOST_BINS = 32
_XDAWN_FILTERS = 4  # for each class
_XDAWN_CLASSES = 4


def binned_lda(task: Task) -> Pipeline:
    return make_pipeline(_time_bins(task.channels), shrinkage_lda(task))


def xdawn_lda(task: Task) -> Pipeline | None:
    """Rivet et al. 2009."""
    if task.classes > _XDAWN_CLASSES or task.channels <= _XDAWN_FILTERS:  # so few channels need no choosing
        return None
    filters = Xdawn(_XDAWN_FILTERS, estimator="oas")
    rows = _XDAWN_FILTERS * task.classes
    return make_pipeline(FunctionTransformer(np.float64), filters, _time_bins(rows), shrinkage_lda(task))


def xdawn_tangent(task: Task) -> Pipeline | None:
    """Covariances of each trial with the class means, after Barachant and Congedo 2014."""
    if task.classes > _XDAWN_CLASSES:
        return None
    # More filters than channels would repeat the same signals.
    filters = int(np.clip(task.channels // task.classes, 1, _XDAWN_FILTERS))
    return make_pipeline(
        FunctionTransformer(np.float64),
        XdawnCovariances(filters, estimator="scm", xdawn_estimator="oas"),
        FunctionTransformer(loaded),
        tangent_space(),
        logistic(),
    )


def _time_bins(channels: int) -> FunctionTransformer:
    """Means in as many stretches of time as keep the features' covariance estimable."""

    def means(trials: np.ndarray) -> np.ndarray:
        bins = min(trials.shape[2], _MOST_BINS, max(1, _MOST_FEATURES // channels))
        edges = np.linspace(0, trials.shape[2], bins + 1).astype(int)
        return (np.add.reduceat(trials, edges[:-1], axis=2) / np.diff(edges)).reshape(len(trials), -1)

    return FunctionTransformer(means)
