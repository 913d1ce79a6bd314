"""The directions in which responses differ, and the response along them that each stimulus is expected to evoke.

A regression onto a thousand noisy values learns mostly noise. Evoked responses lie in few spatial patterns and few time
courses, so those are found first, and within them a few dozen directions. Cross-validation on labels that the
regression has not seen chooses its settings, and says how much of each direction's prediction to believe.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from eegcodec.training.forward.likelihood import best_sharpness
from eegcodec.training.forward.responses import Responses
from eegcodec.training.forward.stimuli import Stimuli
from eegcodec.training.sampling import evenly_spaced

_DIRECTIONS = 80
_FEATURES = 256  # principal components of each kind of feature
_FOLDS = 5
_MOST_CANDIDATES = 1000  # of a fold, among which each of them is to be found
_LABELS_TO_HOLD_OUT = 50  # with fewer labels, folds hold out stimuli
_LEAST_CORRELATION = 1e-3  # so that a receiver's labels have an order even where names predict nothing
_CHOICES = {
    "loudness": (0.0, 0.25, 0.5, 1.0, 2.0),
    "ridge": (1.0, 3.0, 10.0, 30.0, 100.0, 300.0),
    "layout": (0.25, 0.5, 1.0, 2.0),
    "focus": (0.3, 1.0, 3.0),
    "label_ridge": (1.0, 3.0, 10.0, 30.0, 100.0, 300.0),
}
SEARCH_STEPS = len(_CHOICES)


@dataclass(frozen=True)
class Settings:
    ridge: float = 10.0  # in stimuli, for features whose variances sum to 1
    layout: float = 1.0  # the layout's amplitude among the features, where the meaning has 1
    focus: float = 1.0  # the ratio of signal to noise at which a spatial pattern and time course counts half
    label_ridge: float = 30.0
    loudness: float = 0.0  # how strongly responses are expected where the noise is loud, as in the slow waves


@dataclass(frozen=True)
class Linear:
    centre: np.ndarray
    weights: np.ndarray

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors - self.centre) @ self.weights

    def then(self, weights: np.ndarray) -> Linear:
        return Linear(self.centre, (self.weights @ weights).astype(np.float32))


@dataclass(frozen=True)
class Forward:
    """A stimulus is expected to evoke `meaning` plus `layout`, or `name` where only its label is known."""

    directions: np.ndarray  # whitened core × directions, orthonormal
    name: Linear
    meaning: Linear
    layout: Linear | None
    variances: np.ndarray  # between stimuli along each direction, where a median trial's noise has 1

    def expected(self, meaning: np.ndarray, layout: np.ndarray | None) -> np.ndarray:
        if self.layout is None or layout is None:
            return self.meaning(meaning)
        return self.meaning(meaning) + self.layout(layout)


@dataclass(frozen=True)
class _Moments:
    """Weighted sums over some stimuli. The columns are the name's features, the meaning's, then the layout's."""

    gram: np.ndarray  # features × features
    cross: np.ndarray  # features × core
    labels: np.ndarray  # which labels they have


class Regression:
    def __init__(self, responses: Responses, stimuli: Stimuli) -> None:
        self._responses = responses
        shown = np.flatnonzero(responses.weights)
        self._noise = 1 / responses.weights[shown]
        self._weights = responses.weights[shown] / responses.weights[shown].mean()
        self._means = responses.means if len(shown) == len(stimuli) else responses.means[shown]
        kinds = [kind[shown] for kind in (stimuli.names, stimuli.meaning, stimuli.layout) if kind is not None]
        self._reductions = [_principal(kind, self._weights) for kind in kinds]
        self._features = np.hstack([reduce(kind) for reduce, kind in zip(self._reductions, kinds, strict=True)])
        self._kinds = np.repeat(range(len(kinds)), [reduce.weights.shape[1] for reduce in self._reductions])

        labels = stimuli.labels[shown]
        distinct, places = np.unique(labels, return_inverse=True)
        units = places if len(distinct) >= _LABELS_TO_HOLD_OUT else np.arange(len(shown))
        folds = np.random.default_rng(0).permutation(units.max() + 1)[units] % _FOLDS
        self._folds = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        parts = [self._moments(rows) for rows in self._folds]
        gram, cross = np.sum([part[0] for part in parts], axis=0), np.sum([part[1] for part in parts], axis=0)
        self._all = _Moments(gram, cross, distinct)
        self._others = [
            _Moments(gram - part[0], cross - part[1], np.unique(np.delete(labels, rows)))
            for part, rows in zip(parts, self._folds, strict=True)
        ]
        self._label_means = responses.label_means[:, responses.grid.core_columns]
        self._label_reliability = reliability(self._label_means, responses.label_weights)
        self._found: dict[tuple[Settings, int], np.ndarray] = {}

    def search(self, advance: Callable[[int], object]) -> Settings:
        """Walk each setting in turn for as long as the information about held-out stimuli grows."""
        best = Settings()
        for name, values in _CHOICES.items():
            if name != "layout" or len(self._reductions) > 2:
                by_name = name == "label_ridge"
                most = self._information(best, by_name)
                start = values.index(getattr(best, name))
                for onward in (values[start + 1 :], values[:start][::-1]):
                    for candidate in (replace(best, **{name: value}) for value in onward):
                        if (information := self._information(candidate, by_name)) <= most:
                            break
                        best, most = candidate, information
                    if getattr(best, name) != values[start]:
                        break
            advance(1)
        return best

    def fit(self, settings: Settings) -> Forward:
        directions = self._directions(self._all, settings)
        maps = {}
        for by_name in (True, False):
            observed, predicted = self._held_out(settings, by_name)
            weights = self._ridge(self._all, settings, by_name, directions) * self._slopes(observed, predicted)
            for kind in (0,) if by_name else range(1, len(self._reductions)):
                maps[kind] = self._reductions[kind].then(weights[self._kinds == kind])
        variances = _smoothed(self._mean(observed**2)) - self._mean(self._noise[:, None])
        # Directions that were chosen for these labels' own means part them further than they part new ones.
        known = np.square(self._label_means @ directions).T @ self._label_reliability**2 / len(self._all.labels)
        return Forward(directions, maps[0], maps[1], maps.get(2), np.maximum(variances, known).clip(1e-4))

    def _moments(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weighted = self._features[rows].T * self._weights[rows]
        return weighted @ self._features[rows], weighted @ self._means[rows]

    def _scales(self, settings: Settings, by_name: bool) -> tuple[np.ndarray, np.ndarray]:
        """The columns of the features that take part, and their amplitudes."""
        columns = np.flatnonzero((self._kinds == 0) == by_name)
        return columns, np.where(self._kinds[columns] == 2, settings.layout, 1).astype(np.float32)

    def _ridge(self, moments: _Moments, settings: Settings, by_name: bool, directions: np.ndarray) -> np.ndarray:
        """All features × directions."""
        columns, scales = self._scales(settings, by_name)
        penalty = np.diag((settings.label_ridge if by_name else settings.ridge) / scales**2)
        weights = np.zeros((len(self._kinds), directions.shape[1]), np.float32)
        gram = moments.gram[np.ix_(columns, columns)]
        weights[columns] = np.linalg.solve(gram + penalty, moments.cross[columns] @ directions)
        return weights

    def _directions(self, moments: _Moments, settings: Settings) -> np.ndarray:
        columns, scales = self._scales(settings, by_name=False)
        strengths, axes = np.linalg.eigh(moments.gram[np.ix_(columns, columns)] * scales * scales[:, None])
        strengths = np.maximum(strengths, 1e-6)
        # Each row below is a pattern that the features, or a label, evoke, in noise of unit variance.
        by_features = (axes / np.sqrt(strengths * self._mean(self._noise[:, None]))).T * scales @ moments.cross[columns]
        by_label = self._label_means[moments.labels] * np.sqrt(self._responses.label_weights[moments.labels, None])
        trust = np.concatenate([strengths / (strengths + settings.ridge), self._label_reliability[moments.labels]])
        patterns = np.vstack([by_features, by_label]) * (trust / np.linalg.norm(trust))[:, None]
        focus = Separable.of(patterns.reshape(-1, *self._responses.grid.core), noise=1.0)
        loud = self._responses.grid.deviations**settings.loudness
        gains = np.sqrt(focus.excess / (focus.excess + settings.focus))
        count = max(1, min(_DIRECTIONS, patterns.shape[1] // 2))
        leading = _leading(focus.rotate(patterns * loud) * gains, count)
        return np.linalg.qr((focus.restore(leading * gains) * loud).T)[0]

    def _held_out(self, settings: Settings, by_name: bool) -> tuple[np.ndarray, np.ndarray]:
        """Stimuli × directions, observed and predicted. Each fold has its own directions, matched by their rank."""
        observed, predicted = [], []
        for fold, (rows, moments) in enumerate(zip(self._folds, self._others, strict=True)):
            key = (replace(settings, label_ridge=0), fold)
            if key not in self._found:
                self._found[key] = self._directions(moments, settings)
            observed.append(self._means[rows] @ self._found[key])
            predicted.append(self._features[rows] @ self._ridge(moments, settings, by_name, self._found[key]))
        order = np.argsort(np.concatenate(self._folds))
        return np.vstack(observed)[order], np.vstack(predicted)[order]

    def _information(self, settings: Settings, by_name: bool) -> float:
        """The mean log probability of a held-out stimulus among the others of its fold.

        A sum over directions would be simpler, but counts twice what two directions have in common.
        """
        observed, predicted = self._held_out(settings, by_name)
        predicted = predicted * self._slopes(observed, predicted)
        precisions, fits = 1 / _smoothed(self._mean((observed - predicted) ** 2)), []
        for rows in (evenly_spaced(fold, _MOST_CANDIDATES) for fold in self._folds):
            scores = (observed[rows] * precisions) @ predicted[rows].T - predicted[rows] ** 2 @ precisions / 2
            fits.append(best_sharpness(scores, np.arange(len(rows)))[1])
        return float(np.concatenate(fits).mean())

    def _slopes(self, observed: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """How much of each direction's prediction to believe."""
        of_observed, of_predicted = self._mean(observed**2), self._mean(predicted**2)
        correlations = _smoothed(self._mean(observed * predicted) / np.sqrt(of_observed * of_predicted))
        return np.maximum(correlations, _LEAST_CORRELATION) * np.sqrt(_smoothed(of_observed) / _smoothed(of_predicted))

    def _mean(self, values: np.ndarray) -> np.ndarray:
        return self._weights @ values / len(values) + 1e-18


@dataclass(frozen=True)
class Separable:
    """Spatial patterns and time courses, and the variance above the noise in each pair of them."""

    spatial: np.ndarray
    temporal: np.ndarray
    excess: np.ndarray

    @classmethod
    def of(cls, blocks: np.ndarray, noise: float) -> Separable:
        """From n × rows × columns, scaled so that a sum over the first axis is a mean."""
        by_row, spatial = np.linalg.eigh(np.tensordot(blocks, blocks, ((0, 2), (0, 2))) / blocks.shape[2])
        by_column, temporal = np.linalg.eigh(np.tensordot(blocks, blocks, ((0, 1), (0, 1))) / blocks.shape[1])
        # The quietest components hold no signal, so they correct a noise level that was set too high.
        noise = min(noise, float(np.median(by_column)))
        overall = max(float(by_row.mean()) - noise, 1e-3 * noise, 1e-12)
        rows, columns = (np.maximum(side - noise, 0.03 * overall) for side in (by_row, by_column))
        return cls(spatial, temporal, (np.outer(rows, columns) / overall).ravel())

    def rotate(self, rows: np.ndarray) -> np.ndarray:
        blocks = rows.reshape(len(rows), len(self.spatial), -1)
        return (self.spatial.T @ blocks @ self.temporal).reshape(rows.shape)

    def restore(self, rows: np.ndarray) -> np.ndarray:
        return replace(self, spatial=self.spatial.T, temporal=self.temporal.T).rotate(rows)


def reliability(means: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The share of each label's whitened mean that is not noise, were all directions alike."""
    energy = weights @ np.square(means).mean(axis=1) / np.count_nonzero(weights)
    signal = max(float(energy) - 1, 1e-3) / weights[weights > 0].mean()
    return signal * weights / (signal * weights + 1)


def _principal(vectors: np.ndarray, weights: np.ndarray) -> Linear:
    """Onto principal components whose variances sum to 1."""
    centre = weights @ vectors / len(vectors)
    centred = (vectors - centre).astype(np.float64)
    variances, components = np.linalg.eigh(centred.T @ centred / len(vectors))
    count = min(_FEATURES, len(vectors))
    scale = math.sqrt(max(variances[-count:].sum(), 1e-9))
    return Linear(centre, (components[:, -count:] / scale).astype(np.float32))


def _leading(rows: np.ndarray, count: int) -> np.ndarray:
    """The first `count` right singular vectors, by subspace iteration, which is far quicker than all of them."""
    basis = np.random.default_rng(0).standard_normal((rows.shape[1], min(count + 32, rows.shape[1])), np.float32)
    for _ in range(3):
        basis = np.linalg.qr(rows.T @ (rows @ basis))[0]
    projected = (rows @ basis).astype(np.float64)
    return (basis @ np.linalg.eigh(projected.T @ projected)[1][:, ::-1][:, :count]).T.astype(np.float32)


def _smoothed(values: np.ndarray) -> np.ndarray:
    """Means over neighbouring ranks. The further down a direction is, the more its rank is a matter of chance."""
    return np.array([values[rank - rank // 4 : rank + rank // 4 + 1].mean() for rank in range(len(values))])
