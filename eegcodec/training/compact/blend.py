"""Chooses, weighs and calibrates views by their held-out scores."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from eegcodec.training.compact.design import matrix_power

MAX_EVIDENCE = 12

_WORTH = 2.0  # nats over all held-out trials that a further view must gain
_WORTH_SHARE, _EVIDENCE_SHARE = 0.005, 0.08  # of the information so far, as each view slows the encoder
_SIGNIFICANT = 3.0  # standard errors
_FACTORS = [2 ** (step / 16) for step in sorted(range(-16, 17), key=abs)]


def blend_weights(
    scores: dict[str, np.ndarray], groups: np.ndarray, weights: np.ndarray, log_prior: np.ndarray
) -> tuple[dict[str, float], float]:
    """The non-negative weight of each view that gives the best-calibrated posterior, and its mean loss in nats."""
    stacked = np.stack([score - score.mean(axis=1, keepdims=True) for score in scores.values()], axis=-1)
    spread = stacked.std(axis=(0, 1)) + 1e-20
    stacked /= spread
    rows = np.arange(len(groups))
    ridge = 0.02 * (weights**2).sum()  # keeps the weights finite where every held-out trial is right

    def loss(mix: np.ndarray) -> tuple[float, np.ndarray]:
        log_posterior = log_softmax(stacked @ mix + log_prior, axis=1)
        error = np.exp(log_posterior)
        error[rows, groups] -= 1
        gradient = np.tensordot(error * weights[:, None], stacked, 2)
        return -weights @ log_posterior[rows, groups] + ridge * mix @ mix, gradient + 2 * ridge * mix

    best = minimize(loss, np.full(len(scores), 0.5), jac=True, bounds=[(0, None)] * len(scores))
    return dict(zip(scores, (best.x / spread).tolist(), strict=True)), float(best.fun)


def choose_views(
    scores: dict[str, np.ndarray], groups: np.ndarray, weights: np.ndarray, log_prior: np.ndarray
) -> dict[str, float]:
    """Add views one at a time for as long as they earn their keep."""
    chosen: dict[str, float] = {}
    best, ignorant = np.inf, -weights @ log_prior[groups]
    while candidates := [name for name in scores if name not in chosen]:
        trials = ({view: scores[view] for view in (*chosen, name)} for name in candidates)
        mix, loss = min((blend_weights(trial, groups, weights, log_prior) for trial in trials), key=lambda fit: fit[1])
        if best - loss < max(_WORTH * (weights**2).sum(), _WORTH_SHARE * (ignorant - loss)):
            break
        chosen, best = mix, loss
    logits = np.sum([weight * scores[name] for name, weight in chosen.items()], axis=0)
    sharpness = _sharpness(logits, groups, weights, log_prior)
    return {name: sharpness * weight for name, weight in chosen.items()}


def _sharpness(logits: np.ndarray, groups: np.ndarray, weights: np.ndarray, log_prior: np.ndarray) -> float:
    """The factor nearest to 1 that brings the winner's mean probability within a standard error of the accuracy.

    A few ruined trials dominate the loss, so the weights that minimise it are too timid on all the others.
    """
    count = 1 / (weights**2).sum()
    accuracy = (count * weights @ ((logits + log_prior).argmax(axis=1) == groups) + 1) / (count + 2)
    error = np.sqrt(accuracy * (1 - accuracy) / count)
    confidences = np.array([weights @ softmax(factor * logits + log_prior, axis=1).max(axis=1) for factor in _FACTORS])
    return float(_FACTORS[np.maximum(np.abs(confidences - accuracy), error).argmin()])


def choose_evidence(scores: dict[str, np.ndarray], posterior: np.ndarray, attributes: np.ndarray) -> list[str]:
    """Add views one at a time for as long as they tell much more about the attributes."""

    def information(names: list[str]) -> float:
        tuning = distil_evidence(np.hstack([scores[name] for name in names]), posterior, attributes)[2]
        return float(np.log1p((attributes @ tuning).var(axis=0)).sum())

    chosen: list[str] = []
    best = 0.0
    while candidates := [name for name in scores if name not in chosen]:
        gained, name = max((information([*chosen, name]), name) for name in candidates)
        if gained <= best * (1 + _EVIDENCE_SHARE):
            break
        chosen, best = [*chosen, name], gained
    return chosen


def distil_evidence(
    scores: np.ndarray, posterior: np.ndarray, attributes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Reduce attribute scores to a few values with unit noise, free of what the posterior's groups account for.

    Returns matrices such that `scores @ first - posterior @ second` is `attributes @ third` plus that noise.
    """
    explained = np.hstack([attributes, posterior])
    effects = np.linalg.solve(explained.T @ explained + 0.1 * np.eye(explained.shape[1]), explained.T @ scores)
    residuals = scores - explained @ effects
    spread = residuals.std(axis=0) + 1e-20
    freedom = max(len(scores) - explained.shape[1] - scores.shape[1], 1)
    whitener = matrix_power((residuals / spread).T @ (residuals / spread) / freedom, -0.5, 0.02) / spread[:, None]
    tuning, by_group = effects[: attributes.shape[1]], effects[attributes.shape[1] :]
    _, strength, directions = np.linalg.svd(attributes @ tuning @ whitener, full_matrices=False)
    chance = np.sqrt(scores.shape[1]) + np.sqrt(attributes.shape[1]) + _SIGNIFICANT
    first = whitener @ directions[strength > chance][:MAX_EVIDENCE].T
    return first, by_group @ first, tuning @ first
