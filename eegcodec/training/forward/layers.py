"""Shares the directions out among the layers, and the bits among the directions.

The OCL takes the directions that labels move most, the ICL those that a picture's meaning moves most among the rest,
and the SCL what is left. A projection is divided by its deviation before it is rounded. That deviation depends on the
trial's noise, whose level the OCL carries, so a mean of many repetitions is coded as finely as it deserves by the same
tables as a single trial.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from eidformat.coder import integer_weights
from eidformat.latents import Prior

ALPHABET = 64
LIMIT = ALPHABET // 2 - 1  # of a projection's or a level's magnitude
LEVEL_BASE = math.sqrt(2)  # level n is a noise variance of this to the power −n, where a median trial has 1

_DESIGN_NOISE = 1 / 8  # between a single trial and a long average
_KEPT = 0.995  # of the information, by the directions that the top layer takes
_KEPT_BELOW = 0.9  # by those of another; the rest lies in many directions that do more for the layers above
_LOSS = 0.005  # of the information; finer steps than lose this much are a waste of bits
_BITS_A_DIRECTION = 2.75  # at least, on average
_STEPS = (0.15, 8.0)  # in deviations
_HEAVY_SHARE, _HEAVY_SPREAD = 0.03, 2.5  # of a table, for trials that stray further than a Gaussian would
_OTHER_LEVELS = 0.15  # of the level's table, for levels that training did not show


@dataclass(frozen=True)
class Layer:
    basis: np.ndarray  # directions × values, orthonormal
    variances: np.ndarray  # of each value between stimuli
    steps: np.ndarray  # in deviations

    def units(self, noise: np.ndarray) -> np.ndarray:
        """What 1 in the latent stands for, given trials × 1 noise variances."""
        return np.sqrt(noise + self.variances) * self.steps

    @property
    def tables(self) -> np.ndarray:
        return _tables(self.steps)


def joined(layers: list[Layer]) -> Layer:
    parts = zip(*((layer.basis, layer.variances, layer.steps) for layer in layers), strict=True)
    return Layer(*map(np.hstack, parts))


def noise_at(levels: np.ndarray) -> np.ndarray:
    return np.exp(levels * -math.log(LEVEL_BASE))


def level_table(levels: np.ndarray) -> np.ndarray:
    """1 × alphabet, from the training trials' levels."""
    counts = np.bincount(levels.astype(int) + LIMIT, minlength=ALPHABET) / len(levels)
    likely = np.zeros(ALPHABET)
    likely[LIMIT - 6 : LIMIT + 15] = 1 / 21  # from a loud trial to a mean of 128
    return ((1 - _OTHER_LEVELS) * counts + _OTHER_LEVELS * likely + 1e-5)[None]


def prior_of(tables: np.ndarray, needed: int) -> Prior:
    return Prior(
        integer_weights(tables[None]), np.full(len(tables), -LIMIT, np.int32), np.zeros((needed + 1, 1), np.int32)
    )


def entropy(tables: np.ndarray) -> float:
    """In bits, of all the rows together."""
    shares = tables / tables.sum(axis=1, keepdims=True)
    return float(-(shares * np.log2(np.maximum(shares, 1e-12))).sum())


def next_layer(
    below: list[Layer], wanted: np.ndarray, predictable: np.ndarray, signal: np.ndarray, bits: float, share: float
) -> Layer:
    """Take the directions, of those that `below` leaves, in which the covariance `wanted` is largest.

    `signal` is the covariance between stimuli, and `predictable` the part of it that a whole stimulus predicts. To
    leave something for the layers above, it takes at most `share` of the directions that are worth having.
    """
    taken = joined(below).basis if below else np.zeros((len(signal), 0))
    free = np.linalg.qr(taken, "complete")[0][:, taken.shape[1] :]
    basis = _principal(wanted, free)
    worth_having = _enough(_ratios(predictable, signal, _principal(predictable, free)), _KEPT)
    needed = _enough(_ratios(wanted, signal, basis), _KEPT if share == 1 else _KEPT_BELOW)
    count = max(1, min(needed, int(share * worth_having), int(bits / _BITS_A_DIRECTION)))
    basis = basis[:, :count]
    ratios = np.maximum(_ratios(wanted, signal, basis), _ratios(predictable, signal, basis))
    return Layer(basis.astype(np.float32), _along(signal, basis).astype(np.float32), _steps(ratios, bits))


def _principal(covariance: np.ndarray, within: np.ndarray) -> np.ndarray:
    return within @ np.linalg.eigh(within.T @ covariance @ within)[1][:, ::-1]


def _along(covariance: np.ndarray, basis: np.ndarray) -> np.ndarray:
    return np.maximum(np.einsum("ij,ik,kj->j", basis, covariance, basis, optimize=True), 1e-12)


def _ratios(explained: np.ndarray, signal: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Of what is explained to all else, along each column of the basis."""
    part = _along(explained, basis)
    return part / (np.maximum(_along(signal, basis) - part, 0) + _DESIGN_NOISE)


def _enough(ratios: np.ndarray, kept: float) -> int:
    information = np.cumsum(np.log1p(ratios))
    return int(np.searchsorted(information, kept * information[-1])) + 1


def _steps(ratios: np.ndarray, bits: float) -> np.ndarray:
    """Reverse water-filling: rounding to a step s loses ratio × s² / 24 nats, and each direction is to lose alike."""
    loss = _LOSS * np.log1p(ratios).mean() / 2
    while True:
        steps = np.sqrt(24 * loss / ratios).clip(*_STEPS)
        if entropy(_tables(steps)) <= bits or steps.min() == _STEPS[1]:
            return steps.astype(np.float32)
        loss *= 1.05


def _tables(steps: np.ndarray) -> np.ndarray:
    edges = np.r_[-np.inf, np.arange(1, ALPHABET) - LIMIT - 0.5, np.inf] * steps[:, None]
    return np.diff((1 - _HEAVY_SHARE) * ndtr(edges) + _HEAVY_SHARE * ndtr(edges / _HEAVY_SPREAD)) + 1e-7
