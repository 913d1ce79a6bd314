"""What the decoders of the uncompressed signal learn from, and how they choose their settings."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from eegcodec.data.folds import MAX_FOLDS, numbered
from eegcodec.embeddings.text import unit_rows
from eegcodec.training.sampling import evenly_spaced
from eidbench.zero_shot.ranks import ranked_ahead

type Scorer = Callable[[np.ndarray, np.ndarray], np.ndarray]  # trials and candidates' vectors to trials × candidates
type Embedder = Callable[[np.ndarray], np.ndarray]  # trials to vectors

_MOST_VALUES = 2048  # in a trial; the decoders need their covariance
_FIT_TRIALS = 2000
_SHRINKAGE = 0.05  # of the channels' covariance, towards the identity
_CLIP = 6.0  # standard deviations; a blink or a loose electrode must not swamp a fit
_BATCH = 1024


class Whitener:
    """Decorrelates the channels, and averages neighbouring samples where a trial has more than _MOST_VALUES."""

    def __init__(self, trials: np.ndarray) -> None:
        self.step = min(math.ceil(trials[0].size / _MOST_VALUES), trials.shape[2])
        sample = self._binned(evenly_spaced(trials, _FIT_TRIALS))
        self._mean = sample.mean(axis=0)
        spread = np.median((sample - self._mean).std(axis=2), axis=0)[:, None]
        self._gain = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
        by_channel = self._standardised(sample).transpose(1, 0, 2).reshape(len(spread), -1)
        variances, directions = np.linalg.eigh(by_channel @ by_channel.T / by_channel.shape[1])
        self._whitening = directions / np.sqrt((1 - _SHRINKAGE) * variances + _SHRINKAGE) @ directions.T

    def __call__(self, trials: np.ndarray) -> np.ndarray:
        batches = (self._binned(trials[start : start + _BATCH]) for start in range(0, len(trials), _BATCH))
        return np.concatenate([self._whitening @ self._standardised(batch) for batch in batches], dtype=np.float32)

    def _binned(self, trials: np.ndarray) -> np.ndarray:
        whole = trials[:, :, : trials.shape[2] - trials.shape[2] % self.step]
        return np.asarray(whole.reshape(*whole.shape[:2], -1, self.step).mean(axis=3, dtype=np.float64))

    def _standardised(self, trials: np.ndarray) -> np.ndarray:
        return np.asarray(((trials - self._mean) * self._gain).clip(-_CLIP, _CLIP))


@dataclass(frozen=True)
class Lesson:
    """Whitened trials × channels × samples, each one's stimulus, and centred vectors, stimuli × dimensions."""

    trials: np.ndarray
    rows: np.ndarray
    vectors: np.ndarray

    @property
    def flat(self) -> np.ndarray:
        return self.trials.reshape(len(self.trials), -1)

    def split(self, labels: list[str]) -> tuple[Lesson, Lesson]:
        """One part to fit to and one to validate on, with no label in both, as the test has none of training's."""
        held = numbered(labels)[1] % MAX_FOLDS == 0
        return self._of(~held), self._of(held)

    def fault(self, scorer: Scorer) -> float:
        """The mean logarithm of the true stimulus's rank, which rewards the first places and is steadier than top-1."""
        return float(np.log1p(ranked_ahead(scorer(self.trials, self.vectors), self.rows)).mean())

    def _of(self, stimuli: np.ndarray) -> Lesson:
        trials = stimuli[self.rows]
        return Lesson(self.trials[trials], (np.cumsum(stimuli) - 1)[self.rows[trials]], self.vectors[stimuli])


def by_cosine(embedder: Embedder) -> Scorer:
    return lambda trials, candidates: embedder(trials) @ unit_rows(candidates).T
