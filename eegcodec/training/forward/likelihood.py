"""A candidate's log-likelihood, written as the dot product of a trial's evidence and the candidate's anchor."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import log_softmax

from eegcodec.training.forward.layers import Layer, noise_at

_SHARPNESSES = 2 ** np.arange(-5, 2.1, 0.25)


@dataclass(frozen=True)
class Reading:
    """Reads some layers' latents, against candidates whose responses are known up to a covariance."""

    layer: Layer
    axes: np.ndarray  # values × values; along these, that covariance is diagonal
    doubts: np.ndarray  # its variances
    sharpness: float = 1.0  # corrects the likelihood for all that the model leaves out

    @classmethod
    def of(cls, layer: Layer, unexplained: np.ndarray) -> Self:
        doubts, axes = np.linalg.eigh(layer.basis.T @ unexplained @ layer.basis)
        return cls(layer, axes.astype(np.float32), np.maximum(doubts, 0).astype(np.float32))

    def evidence(self, level: np.ndarray, values: np.ndarray) -> np.ndarray:
        """From trials × 1 levels and the projections' latents: those over their variances, then the precisions."""
        noise = noise_at(level)
        units = self.layer.units(noise)
        precisions = self.sharpness / (noise + self.doubts + (units * units) @ (self.axes**2 / 12))
        return np.concatenate([(values * units) @ self.axes * precisions, precisions], axis=1)

    def anchors(self, expected: np.ndarray) -> np.ndarray:
        """From candidates × directions."""
        means = expected @ (self.layer.basis @ self.axes)
        return np.concatenate([means, means * means * -0.5], axis=1)

    def sharpened(self, sharpness: float) -> Self:
        return replace(self, sharpness=sharpness)


def best_sharpness(scores: np.ndarray, truth: np.ndarray) -> tuple[float, np.ndarray]:
    """The factor on trials × candidates `scores` that makes the true ones likeliest, and their log probabilities."""

    def log_probabilities(rank: int) -> np.ndarray:
        return log_softmax(scores * np.float32(_SHARPNESSES[rank]), axis=1)[np.arange(len(truth)), truth]

    # The mean is concave in the factor. Where nothing is ever wrong it is flat, and the likelihood stands as it is.
    rank = int(np.searchsorted(_SHARPNESSES, 1))
    best = log_probabilities(rank)
    for step in (-1, 1):
        while 0 <= rank + step < len(_SHARPNESSES):
            if (onward := log_probabilities(rank + step)).mean() <= best.mean() + 1e-5:
                break
            rank, best = rank + step, onward
    return float(_SHARPNESSES[rank]), best


def remainder(whole: np.ndarray, part: np.ndarray) -> np.ndarray:
    """The difference of two covariances, with any negative variance raised to 0."""
    variances, axes = np.linalg.eigh(whole - part)
    return (axes * np.maximum(variances, 0)) @ axes.T


def second_moment(rows: np.ndarray) -> np.ndarray:
    return rows.T.astype(np.float64) @ rows / len(rows)
