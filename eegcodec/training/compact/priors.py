"""Integer tables for a layer's latents, in contexts that the latents of the layers below choose."""

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.ndimage import gaussian_filter1d

from eegcodec.training.compact.bottleneck import LIMIT
from eidformat.coder import TOTAL, integer_weights
from eidformat.latents import Prior

_ALPHABET = 2 * LIMIT + 1
_CONTEXTS = (4, 16)
_RESOLUTION = 64  # centres are rounded to this fraction of a step
_TRACE = 0.5  # examples imagined in each table, spread over all its symbols


def fit_prior(latents: np.ndarray, needed: np.ndarray, rng: np.random.Generator) -> Prior:
    """Try several numbers of contexts on half of the examples, and keep the one that codes the other half best."""
    gates = [np.zeros((needed.shape[1] + 1, 1), np.int32)]
    distinct = np.unique(needed, axis=0).astype(np.float64) if needed.shape[1] else needed[:1]
    for count in _CONTEXTS:
        if count < len(distinct):
            gates.append(_nearest_centre_gate(needed, rng.choice(distinct, count, replace=False)))
    half = len(latents) // 2
    best = min(gates, key=lambda gate: cost(_count(latents[:half], needed[:half], gate), latents[half:], needed[half:]))
    return _count(latents, needed, best)


def cost(prior: Prior, latents: np.ndarray, needed: np.ndarray) -> float:
    """Mean bits a trial."""
    weights = prior.weights.reshape(-1, _ALPHABET)[prior.rows(needed), (latents - prior.low).ravel()]
    return float(-np.log2(weights / TOTAL).sum() / len(latents))


def _nearest_centre_gate(needed: np.ndarray, start: np.ndarray) -> np.ndarray:
    centres, _ = kmeans2(needed.astype(np.float64), start, iter=5, minit="matrix")
    return np.rint(_RESOLUTION * np.vstack([2 * centres.T, -(centres**2).sum(axis=1)])).astype(np.int32)


def _count(latents: np.ndarray, needed: np.ndarray, gate: np.ndarray) -> Prior:
    shape = (gate.shape[1], latents.shape[1], _ALPHABET)
    low = np.full(shape[1], -LIMIT, np.int32)
    rows = Prior(integer_weights(np.ones(shape)), low, gate).rows(needed)
    counts = np.bincount(rows * _ALPHABET + (latents - low).ravel(), minlength=np.prod(shape)).reshape(shape)
    nearby = gaussian_filter1d(counts.astype(np.float64), 1.0, axis=2)  # real trials stray a little from the examples
    return Prior(integer_weights(counts + 0.01 * nearby + _TRACE / _ALPHABET), low, gate)
