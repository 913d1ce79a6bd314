"""Where the true stimulus ranks, and the scores that follow from that."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eidbench.metrics import TOP
from eidbench.zero_shot.task import means_of

_ERRORS = 1.96  # standard errors in half of a 95% interval


@dataclass(frozen=True)
class Ranks:
    """For each trial, how many of the other candidates came before its `truth`; NaN where there was no answer."""

    ahead: np.ndarray
    truth: np.ndarray
    candidates: int
    bits: float  # a trial

    @classmethod
    def from_scores(cls, scores: np.ndarray, truth: np.ndarray, bits: float) -> Ranks:
        return cls(ranked_ahead(scores, truth), truth, scores.shape[1], bits)


def ranked_ahead(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """From trials × candidates. A tie goes to the earlier candidate, so a constant score earns chance."""
    own = np.take_along_axis(scores, truth[:, None], axis=1)
    earlier = np.arange(scores.shape[1]) < truth[:, None]
    return np.asarray(((scores > own) | (scores == own) & earlier).sum(axis=1), np.float64)


def rank_scores(subjects: Sequence[Ranks]) -> dict[str, float]:
    """Means over stimuli, each with half of its 95% interval: repetitions of one stimulus are not independent.

    `above` is how often the true stimulus ranks above another. No answer is wrong, and for `above` a coin's toss.
    """
    by_stimulus = np.concatenate([means_of(_by_trial(ranks), ranks.truth) for ranks in subjects])
    margins = _ERRORS * by_stimulus.std(axis=0) / np.sqrt(max(len(by_stimulus) - 1, 1))
    scores = {"bits": float(np.mean([ranks.bits for ranks in subjects]))}
    for name, mean, margin in zip(("top1", "top5", "above", "unknown"), by_stimulus.mean(axis=0), margins, strict=True):
        scores |= {name: float(mean), f"{name}_margin": float(margin)}
    return scores


def _by_trial(ranks: Ranks) -> np.ndarray:
    unknown = np.isnan(ranks.ahead)
    above = np.where(unknown, 0.5, 1 - ranks.ahead / max(ranks.candidates - 1, 1))
    return np.column_stack([ranks.ahead < 1, ranks.ahead < TOP, above, unknown])
