"""What the views tell of a trial's attributes, beyond what its group does."""

from dataclasses import dataclass

import numpy as np

from eegcodec.training.compact.matrices import matrix_power
from eegcodec.training.compact.views import Scores, ViewName

MAX_EVIDENCE = 12

_EVIDENCE_SHARE = 0.08  # of the information so far, which a further view must add, as each slows the encoder
_SIGNIFICANT = 3.0  # standard errors


@dataclass(frozen=True)
class Evidence:
    """`scores @ reducer - posterior @ by_group` is `attributes @ tuning` plus noise of unit variance."""

    views: list[ViewName]
    reducer: np.ndarray
    by_group: np.ndarray
    tuning: np.ndarray

    @property
    def size(self) -> int:
        return int(self.tuning.shape[1])

    def after(self, posterior: np.ndarray, scores: Scores) -> np.ndarray:
        """The posterior, then the evidence. This can be traced."""
        if not self.size:
            return posterior
        joined = np.concatenate([scores[name] for name in self.views], axis=1)
        return np.concatenate([posterior, joined @ self.reducer - posterior @ self.by_group], axis=1)


def fit_evidence(scores: Scores, posterior: np.ndarray, attributes: np.ndarray) -> Evidence:
    """Add views one at a time for as long as they tell much more about the attributes."""
    best = Evidence([], np.empty((0, 0)), np.empty((posterior.shape[1], 0)), np.empty((attributes.shape[1], 0)))

    def information(evidence: Evidence) -> float:
        return float(np.log1p((attributes @ evidence.tuning).var(axis=0)).sum())

    while unused := [name for name in scores if name not in best.views]:
        wider = max((_distil([*best.views, name], scores, posterior, attributes) for name in unused), key=information)
        if information(wider) <= information(best) * (1 + _EVIDENCE_SHARE):
            break
        best = wider
    return best


def _distil(views: list[ViewName], by_view: Scores, posterior: np.ndarray, attributes: np.ndarray) -> Evidence:
    """Reduce attribute scores to a few values with unit noise, free of what the posterior's groups account for."""
    scores = np.hstack([by_view[name] for name in views], dtype=np.float64)
    explained = np.hstack([attributes, posterior])
    effects = np.linalg.solve(explained.T @ explained + 0.1 * np.eye(explained.shape[1]), explained.T @ scores)
    residuals = scores - explained @ effects
    spread = residuals.std(axis=0) + 1e-20
    freedom = max(len(scores) - explained.shape[1] - scores.shape[1], 1)
    whitener = matrix_power((residuals / spread).T @ (residuals / spread) / freedom, -0.5, 0.02) / spread[:, None]
    tuning, by_group = effects[: attributes.shape[1]], effects[attributes.shape[1] :]
    _, strength, directions = np.linalg.svd(attributes @ tuning @ whitener, full_matrices=False)
    chance = np.sqrt(scores.shape[1]) + np.sqrt(attributes.shape[1]) + _SIGNIFICANT
    reducer = whitener @ directions[strength > chance][:MAX_EVIDENCE].T
    return Evidence(views, reducer, by_group @ reducer, tuning @ reducer)
