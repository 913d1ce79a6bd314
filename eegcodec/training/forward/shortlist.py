"""The likeliest few of the model's own labels, chosen by the encoder and sent beside the OCL's projections.

Labels whose responses share no few directions can be told apart only in the whole trial, which would take thousands of
bits to send. The projections still order all other labels, and a receiver's own.
"""

import math
from dataclasses import dataclass

import numpy as np

from eegcodec.training.forward.layers import ALPHABET, LIMIT, entropy
from eegcodec.training.forward.regression import Separable, reliability
from eegcodec.training.forward.responses import Responses

LONGEST = 3

_ODDS_STEP = 0.5  # nats
_ODDS_LIMIT = 15  # steps
_FAR = 1e9  # below any score
_TIE = 0.01  # nats, by which a label stays above the next


@dataclass(frozen=True)
class Templates:
    """A nearest-mean classifier in whitened noise, with each mean shrunk by how little of it is signal."""

    filters: np.ndarray  # grid × labels
    offsets: np.ndarray
    doubt: float  # the variance that the means' own errors add to a trial's noise

    @classmethod
    def of(cls, responses: Responses, focused: bool) -> Templates:
        """If `focused`, some spatial patterns and time courses are taken to hold more of the signal than others."""
        means, weights = responses.label_means, responses.label_weights
        if focused:
            scaled = means * np.sqrt(weights / np.count_nonzero(weights))[:, None]
            focus = Separable.of(scaled.reshape(-1, *responses.grid.shape), noise=1.0)
            ratios = np.outer(weights / weights[weights > 0].mean(), focus.excess.astype(np.float32))
            shrunk = focus.restore(focus.rotate(means) * ratios / (ratios + 1))
        else:
            shrunk = means * reliability(means, weights)[:, None]
        offsets = np.square(shrunk).sum(axis=1) / 2
        core = responses.grid.core_columns
        shrunk[:, core] = shrunk[:, core] @ responses.whitening
        return cls(shrunk.T, offsets, 1 / float(weights[weights > 0].mean()))

    def scores(self, products: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """From the products of trials with the filters."""
        return (products - self.offsets) / (noise + self.doubt)


@dataclass(frozen=True)
class Shortlist:
    """For each place, its latent has the label's row in digits, and its odds over the next place or over all others."""

    labels: int
    length: int

    @property
    def _digits(self) -> np.ndarray:
        """Labels × digits."""
        count = math.ceil(math.log2(self.labels) / math.log2(ALPHABET))
        return np.arange(self.labels)[:, None] // ALPHABET ** np.arange(count) % ALPHABET

    @property
    def tables(self) -> np.ndarray:
        digits = [np.bincount(column, minlength=ALPHABET) + 1e-9 for column in self._digits.T]
        values = np.arange(ALPHABET) - LIMIT
        odds = [((values >= low) & (values <= _ODDS_LIMIT)) + 1e-9 for low in self._lowest_odds]
        return np.array(digits * self.length + odds)

    @property
    def bits(self) -> float:
        return entropy(self.tables)

    @property
    def _lowest_odds(self) -> list[int]:
        return [0] * (self.length - 1) + [-_ODDS_LIMIT]

    def encode(self, scores: np.ndarray) -> np.ndarray:
        rows = np.arange(self.labels, dtype=np.float32)
        digits, tops = [], []
        for _ in range(self.length):
            tops.append(scores.max(axis=1, keepdims=True))
            at_top = 1 - ((tops[-1] - scores) * 1e30).clip(0, 1)  # a graph has no argmax
            chosen = _one_hot((at_top * rows).max(axis=1, keepdims=True), rows)
            digits.append(chosen @ self._digits - LIMIT)
            scores = scores - chosen * _FAR
        tops.append(_log_sum(scores))
        odds = [
            ((tops[place] - tops[place + 1]) / _ODDS_STEP).clip(low, _ODDS_LIMIT)
            for place, low in enumerate(self._lowest_odds)
        ]
        return np.concatenate(digits + odds, axis=1)

    def corrections(self, latent: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """What must be added to the `scores` from the projections, to give the listed labels their odds."""
        rows, count = np.arange(self.labels, dtype=np.float32), self._digits.shape[1]
        powers = ALPHABET ** np.arange(count)[:, None]
        listed = [
            _one_hot((latent[:, place * count : (place + 1) * count] + LIMIT) @ powers, rows)
            for place in range(self.length)
        ]
        unlisted = (1 - sum(listed[1:], listed[0])).clip(0, 1)
        wanted = _log_sum(scores - (1 - unlisted) * _FAR)
        corrected: list[np.ndarray] = []
        for place in reversed(range(self.length)):
            column = self.length * count + place
            wanted = wanted + latent[:, column : column + 1] * _ODDS_STEP + _TIE
            if not corrected:
                corrected.append(unlisted * np.minimum(scores, wanted - _TIE))
            corrected.append(listed[place] * wanted)
        return sum(corrected[1:], corrected[0]) - scores


def _one_hot(row: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.maximum(1 - abs(row - rows), 0)


def _log_sum(scores: np.ndarray) -> np.ndarray:
    top = scores.max(axis=1, keepdims=True)
    return np.log(np.exp(scores - top).sum(axis=1, keepdims=True)) + top
