"""Codes a posterior as its few largest terms: which they are, best first, and how large.

The winner is never blurred, so one bit more than an index needs loses no accuracy. Further bits go to its confidence,
then to the runners-up. With fewer bits than an index needs, only the surer winners are named.
"""

from dataclasses import dataclass, replace

import numpy as np

from eegcodec.training.compact.priors import SLACK, entropy, furthest_within
from eegcodec.training.graphs import rounded

_DEEPEST = 8
_FINEST = 48.0  # levels between no share and all of it
_FINENESS_DECAY = 0.4  # from one rank to the next
_LEAST_GAIN = 0.001  # nats a trial that a further rank must save
_TIE = 1e-12  # differences in probability below this are ties, which the last term wins
_BORROWED = 30.0  # examples' worth of the mean over all terms, in each term's own table
_TILT = 0.2  # against later terms, so that a threshold also divides winners that are all equally sure
_ORDER = 0.999  # keeps each decoded term below the one before it


@dataclass(frozen=True)
class RankCode:
    """Each rank has two symbols: a term, and the level of its share of what the ranks before it left."""

    terms: int
    depth: int
    fineness: float
    threshold: float = 0.0  # a winner whose tilted probability is below this is coded as term 0

    @property
    def size(self) -> int:
        return 2 * self.depth

    def levels(self, rank: int) -> float:
        return float(self.fineness * _FINENESS_DECAY**rank)

    def encode(self, posterior: np.ndarray) -> np.ndarray:
        """This can be traced."""
        symbols, rest, taken = [], posterior, 0 * posterior
        for rank in range(self.depth):
            best = rest.max(axis=1, keepdims=True)
            tied = rounded(((rest - taken - best) / _TIE + 1).clip(0, 1), 1)
            term = (tied * np.arange(self.terms, dtype=np.float32)).max(axis=1, keepdims=True)
            if self.threshold:
                tilted = best * (1 - term * (_TILT / self.terms))
                term = term * rounded((tilted - self.threshold + 0.5).clip(0, 1), 1)
            share = (best / (rest.sum(axis=1, keepdims=True) + _TIE)).clip(0, 1)
            doubt = (1 + np.sqrt(1 - share) - np.sqrt(share)) / 2  # its steps are finest where a share is extreme
            symbols += [term, rounded(doubt * self.levels(rank), int(_FINEST))]
            chosen = one_hot(term, self.terms)
            rest, taken = rest * (1 - chosen), taken + chosen
        return np.concatenate(symbols, axis=1)


@dataclass(frozen=True)
class RankDecoder:
    """The mean posterior of the examples that have each code."""

    code: RankCode
    shares: list[np.ndarray]  # for each rank, terms × levels
    confusions: np.ndarray  # terms × terms: how each winner's unnamed terms divide what is left

    @classmethod
    def fit(cls, code: RankCode, posteriors: np.ndarray) -> RankDecoder:
        symbols, rest, rows = code.encode(posteriors).astype(int), posteriors.copy(), np.arange(len(posteriors))
        shares = []
        for rank in range(code.depth):
            term, level = symbols[:, 2 * rank], symbols[:, 2 * rank + 1]
            left = rest.sum(axis=1)
            own, total = np.zeros((2, code.terms, round(code.levels(rank)) + 2))
            np.add.at(own, (term, level), rest[rows, term] / left)
            np.add.at(total, (term, level), 1)
            seen = np.flatnonzero(total.sum(axis=0))
            usual = np.interp(np.arange(own.shape[1]), seen, own.sum(axis=0)[seen] / total.sum(axis=0)[seen])
            borrowed = 1e-3 if code.threshold else _BORROWED
            shares.append(((own + borrowed * usual) / (total + borrowed)).clip(1e-5, 1 - 1e-5).astype(np.float32))
            rest[rows, term] = 0
        confusions = np.full((code.terms, code.terms), _BORROWED / code.terms, np.float32)
        np.add.at(confusions, symbols[:, 0], rest / (rest.sum(axis=1, keepdims=True) + _TIE))
        return cls(code, shares, confusions)

    def __call__(self, symbols: np.ndarray) -> np.ndarray:
        """The posterior, with its terms in their coded order. This can be traced."""
        winner = one_hot(symbols[:, :1], self.code.terms)
        posterior = taken = 0 * winner
        left = ceiling = 0 * symbols[:, :1] + 1
        for rank, table in enumerate(self.shares):
            term = one_hot(symbols[:, 2 * rank : 2 * rank + 1], self.code.terms)
            level = one_hot(symbols[:, 2 * rank + 1 : 2 * rank + 2].clip(0, table.shape[1] - 1), table.shape[1])
            probability = np.minimum(left * ((term @ table) * level).sum(axis=1, keepdims=True), ceiling)
            posterior, taken = posterior + probability * term, np.maximum(taken, term)
            left, ceiling = left - probability, probability * _ORDER
        unnamed = (winner @ self.confusions) * (1 - taken)
        posterior = posterior + np.minimum(left * unnamed / (unnamed.sum(axis=1, keepdims=True) + _TIE), ceiling) + _TIE
        return np.divide(posterior, posterior.sum(axis=1, keepdims=True))


def fit_ranks(posteriors: np.ndarray, bits: float, contexts: np.ndarray) -> RankDecoder:
    """The code that fits in `bits` and stays closest to these examples."""
    index = RankCode(posteriors.shape[1], 1, 0.0)

    def cost(code: RankCode) -> float:
        return entropy(code.encode(posteriors), contexts)

    def finest(depth: int) -> RankDecoder:
        fineness = furthest_within(lambda value: cost(replace(index, depth=depth, fineness=value)), bits, 0, _FINEST)
        return RankDecoder.fit(replace(index, depth=depth, fineness=fineness), posteriors)

    def loss(decoder: RankDecoder) -> float:
        return divergence(posteriors, decoder(decoder.code.encode(posteriors)))

    if cost(index) > bits + SLACK:
        peaks = posteriors.max(axis=1)
        limits = float(peaks.max()) + 1e-3, float(peaks.min()) * (1 - _TILT)
        threshold = furthest_within(lambda value: cost(replace(index, threshold=value)), bits, *limits)
        return RankDecoder.fit(replace(index, threshold=threshold), posteriors)
    best = finest(1)
    for depth in range(2, min(index.terms - 1, _DEEPEST) + 1):
        if cost(replace(index, depth=depth)) > bits + SLACK or loss(deeper := finest(depth)) > loss(best) - _LEAST_GAIN:
            break
        best = deeper
    return best


def divergence(posteriors: np.ndarray, decoded: np.ndarray) -> float:
    """Mean nats lost."""
    return float((posteriors * np.log((posteriors + _TIE) / decoded)).sum(axis=1).mean())


def one_hot(column: np.ndarray, size: int) -> np.ndarray:
    return np.maximum(1 - np.abs(column - np.arange(size, dtype=np.float32)), 0)
