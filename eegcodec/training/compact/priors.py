"""Integer tables for a layer's latents, and what the latents cost under them."""

from collections.abc import Callable

import numpy as np

from eidformat.coder import integer_weights
from eidformat.latents import Prior

SLACK = 0.05  # bits over a budget, so that a budget of 1 admits an even choice of two

_TRACE = 2.0  # examples imagined in each table, spread over its symbols
_MARGIN = 2  # symbols beyond those of the examples, as real trials stray a little
_BISECTIONS = 8


def fit_prior(latents: np.ndarray, contexts: np.ndarray, needed: int) -> Prior:
    """The context, if there are several, is the first of the `needed` latents of the layers below."""
    symbols, count = latents.astype(int), int(contexts.max()) + 1
    low = symbols.min(axis=0) - _MARGIN
    counts = np.zeros((count, len(low), (symbols - low).max() + 1 + _MARGIN))
    np.add.at(counts, (contexts[:, None], np.arange(len(low)), symbols - low), 1)
    gate = np.zeros((needed + 1, count), np.int32)  # picks the context nearest to that latent
    gate[0], gate[-1] = 2 * np.arange(count), -(np.arange(count) ** 2)
    return Prior(integer_weights(counts + _TRACE / counts.shape[2]), low.astype(np.int32), gate)


def entropy(latents: np.ndarray, contexts: np.ndarray) -> float:
    """Mean bits a trial, with a table for each context and value."""
    symbols = (latents - latents.min(axis=0)).astype(int)
    joint = sum(_entropy(column * (contexts.max() + 1) + contexts) for column in symbols.T)
    return float(joint - latents.shape[1] * _entropy(contexts))


def furthest_within(cost: Callable[[float], float], bits: float, cheap: float, dear: float) -> float:
    """The setting nearest to `dear` whose cost fits in `bits`, or else `cheap`."""
    if cost(dear) <= bits + SLACK:
        return dear
    for _ in range(_BISECTIONS):
        middle = (cheap + dear) / 2
        cheap, dear = (middle, dear) if cost(middle) <= bits + SLACK else (cheap, middle)
    return cheap


def _entropy(symbols: np.ndarray) -> float:
    counts = np.bincount(symbols)
    shares = counts[counts > 0] / len(symbols)
    return float(-shares @ np.log2(shares))
