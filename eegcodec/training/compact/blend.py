"""Weighs the views by their held-out scores, and calibrates the blend to be as sure as it is right."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from eegcodec.training.compact.views import Scores, ViewName
from eegcodec.training.graphs import softmax

_KNEE = 1.5  # times a view's usual spread, toward which an odd trial's scores are squeezed
_RIDGE = 10.0  # nats over all trials, for the square of the best view's weight; few trials thus give an average
_TOLL = 0.4  # standard errors of the loss's slope that a view must pass to get any weight
_TOLL_OF_A_NEWCOMER = 2.0  # where one view has proved itself on other trials already
_LEAST_SHARE = 0.04  # of the weight, below which a view is not worth the encoder's time
_LIFT_RIDGE = 1.0  # nats over all trials, for the square of the offset that rare groups get
_NO_RESPONSE = 0.15  # the prior probability that a trial holds no response at all
_TEMPER = 2.0  # nats for the square of the logarithm of a correction to the blend's sharpness
_HONESTY = 20.0  # nats a trial for the square of the gap between mean confidence and accuracy
_MOST_LAPSES = 0.95


@dataclass(frozen=True)
class Truth:
    """What the held-out trials were."""

    groups: np.ndarray
    weights: np.ndarray  # of each trial; they sum to 1, and each label has an equal share
    log_prior: np.ndarray  # of each group

    @property
    def count(self) -> float:
        """How many equally weighted trials would tell as much."""
        return float(1 / (self.weights**2).sum())

    @property
    def rarities(self) -> np.ndarray:
        """Of each group, 0 where all are equally common. A rare one's template is noisier, which lowers its scores."""
        noises = 1 / np.maximum(np.bincount(self.groups, minlength=len(self.log_prior)), 1)
        return np.asarray(noises / noises.mean() - 1)

    def select(self, rows: np.ndarray) -> Truth:
        return Truth(self.groups[rows], self.weights[rows] / self.weights[rows].sum(), self.log_prior)

    def mean_of_own(self, values: np.ndarray) -> np.ndarray:
        """The mean over trials of their own group's entry in trials × groups × anything."""
        return np.asarray(self.weights @ values[np.arange(len(values)), self.groups])


@dataclass(frozen=True)
class Calibration:
    """From blended scores to a posterior. Two further hypotheses each leave the groups as likely as they were before.

    One is that the trial holds no response, which explains scores that are all middling. The other is a lapse: an
    artefact or a new person, whose scores mean nothing however high they are.
    """

    log_prior: np.ndarray
    silence: float  # the log likelihood of no response, on the scale of the scores
    sharpness: float = 1.0
    lapses: float = 0.0

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        silent = 0 * scores[:, :1] + (self.silence + np.log(_NO_RESPONSE / (1 - _NO_RESPONSE)))
        unsure = softmax(np.concatenate([silent, scores + self.log_prior], axis=1))[:, :1]
        trusted = (1 - unsure) * (1 - self.lapses)
        return trusted * softmax(scores * self.sharpness + self.log_prior) + (1 - trusted) * np.exp(self.log_prior)


@dataclass(frozen=True)
class Blend:
    spreads: dict[ViewName, float]  # of a usual trial's scores
    weights: dict[ViewName, float]
    offsets: np.ndarray  # of each group
    calibration: Calibration

    def __call__(self, scores: Scores) -> np.ndarray:
        """The posterior over groups. This can be traced."""
        parts = [_tamed(scores[name], self.spreads[name]) * weight for name, weight in self.weights.items()]
        return self.calibration(sum(parts[1:], parts[0]) + self.offsets)


def fit_blend(
    scores: Scores, truth: Truth, parts: np.ndarray, units: int, proven: ViewName
) -> tuple[Blend, np.ndarray]:
    """Returns the blend, and the posterior of each trial under weights that were chosen without its part.

    `units` is how many independent things were held out: people, or else trials. The view `proven` is favoured, if
    it is among the scores.
    """
    spreads = {name: float(np.median(score.std(axis=1))) or 1.0 for name, score in scores.items()}
    stacked = np.stack([_tamed(score, spreads[name]) for name, score in scores.items()], axis=-1)
    tolls = np.full(len(scores), _TOLL)
    if proven in scores:
        tolls = np.array([0 if name == proven else _TOLL_OF_A_NEWCOMER for name in scores])
    unseen = np.empty(stacked.shape[:2])
    for part in np.unique(parts):
        rest = parts != part
        weights, offsets = _weights(stacked[rest], truth.select(rest), tolls)
        unseen[~rest] = stacked[~rest] @ weights + offsets
    calibration = _calibrate(unseen, truth, units)
    weights, offsets = _weights(stacked, truth, tolls)
    used = {name: weight for name, weight in zip(scores, weights.tolist(), strict=True) if weight}
    return Blend(spreads, used, offsets, calibration), calibration(unseen)


def _tamed(scores: np.ndarray, spread: float) -> np.ndarray:
    """Centred and bounded, so that no view outshouts the others on a trial unlike those that it knows."""
    centred = (scores - scores.mean(axis=1, keepdims=True)) / spread
    return centred / np.sqrt(1 + (centred * centred).mean(axis=1, keepdims=True) / _KNEE**2)


def _weights(stacked: np.ndarray, truth: Truth, tolls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A non-negative weight for each view in trials × groups × views, and an offset for each group.

    A view that is weak alone is held down more.
    """
    spread = stacked.std(axis=(0, 1)) + 1e-20
    standard = stacked / spread
    merit = truth.mean_of_own(standard)
    ridge = _RIDGE / np.maximum(merit / max(merit.max(), 1e-9), 0.01) ** 2
    weights = _regress(standard, truth, ridge, tolls)
    kept = (weights > _LEAST_SHARE * weights.sum()) | (merit == merit.max())
    weights = np.where(kept, weights, 0) if weights.any() else kept.astype(float)
    blended = standard @ weights
    scale = blended.std() + 1e-20
    # The penalties shape the blend. Its scale is fitted again without them, and stays above 0 to keep the order.
    terms = np.stack(np.broadcast_arrays(blended / scale, truth.rarities), axis=-1)
    gain, lift = _regress(terms, truth, np.array([0.1, _LIFT_RIDGE]), 0)
    return weights / spread / scale * max(gain, 0.05), lift * truth.rarities


def _regress(stacked: np.ndarray, truth: Truth, ridge: np.ndarray, toll: np.ndarray | float) -> np.ndarray:
    own, price = truth.mean_of_own(stacked), toll / np.sqrt(truth.count)

    def loss(mix: np.ndarray) -> tuple[float, np.ndarray]:
        log_posterior = log_softmax(stacked @ mix + truth.log_prior, axis=1)
        expected = np.tensordot(np.exp(log_posterior) * truth.weights[:, None], stacked, 2)
        penalty = (price * mix).sum() + (ridge * mix) @ mix / truth.count
        return penalty - truth.mean_of_own(log_posterior), expected - own + price + 2 * ridge * mix / truth.count

    return np.asarray(minimize(loss, np.zeros(len(own)), jac=True, bounds=[(0, None)] * len(own)).x)


def _calibrate(scores: np.ndarray, truth: Truth, units: int) -> Calibration:
    # Where scores are Gaussian log likelihoods, that of no response is half the usual one of the right group.
    plain = Calibration(truth.log_prior, float(truth.mean_of_own(scores)) / 2)

    accuracy = truth.weights @ ((scores + truth.log_prior).argmax(axis=1) == truth.groups)

    def varied(values: np.ndarray) -> Calibration:
        return replace(plain, sharpness=float(np.exp(values[0])), lapses=float(values[1]))

    def loss(values: np.ndarray) -> float:
        posterior = varied(values)(scores)
        gap = truth.weights @ posterior.max(axis=1) - accuracy
        penalty = _TEMPER * values[0] ** 2 / truth.count + _HONESTY * gap**2
        return float(penalty - truth.mean_of_own(np.log(posterior)))

    least = 0.5 / (units + 1)  # that none has lapsed so far does not show that none will
    return varied(minimize(loss, [0, least], bounds=[(-3, 3), (least, _MOST_LAPSES)]).x)
