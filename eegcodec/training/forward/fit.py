"""Everything that is learnt from one set of trials, before any bit budget is chosen."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eegcodec.training.forward.layers import LEVEL_BASE, LIMIT
from eegcodec.training.forward.likelihood import remainder, second_moment
from eegcodec.training.forward.regression import Forward
from eegcodec.training.forward.responses import Responses, add_rows
from eegcodec.training.forward.stimuli import Stimuli
from eegcodec.training.graphs import rounded

_LEAST_NOISE = 2.0**-10  # of a median trial's
_IMPLIED_RIDGE = 3.0  # in stimuli


@dataclass(frozen=True)
class Expectation:
    """The responses that some candidates are expected to evoke, and two covariances along the same directions."""

    means: np.ndarray  # candidates × directions
    explained: np.ndarray
    unexplained: np.ndarray  # between stimuli that have the same candidate


@dataclass(frozen=True)
class Fit:
    stimuli: Stimuli
    responses: Responses
    forward: Forward

    @cached_property
    def filters(self) -> np.ndarray:
        """Grid × directions."""
        return self.responses.filters(self.forward.directions)

    def noise(self, on_grid: np.ndarray) -> np.ndarray:
        """Each trial's noise variance, from its energy outside the directions, where a median trial has 1.

        So a mean of repetitions counts as that many trials, whoever took it, and an artefact as less than one.
        """
        return np.maximum(self._stray_energy(on_grid) / self._usual_energy, _LEAST_NOISE)

    @cached_property
    def pictures(self) -> Expectation:
        """Of each stimulus, from all that is known of it."""
        return self._expectation(self.forward.expected(self.stimuli.meaning, self.stimuli.layout))

    @cached_property
    def meanings(self) -> Expectation:
        """Of each stimulus from its meaning, with as much of its layout as that implies: a beach is blue above."""
        means = self.forward.meaning(self.stimuli.meaning)
        if self.forward.layout and self.stimuli.layout is not None:
            centred = self.stimuli.meaning - self.forward.meaning.centre
            shown = self.responses.weights > 0
            gram = centred[shown].T @ centred[shown]
            gram += (_IMPLIED_RIDGE * np.trace(gram) / shown.sum() + 1e-9) * np.eye(len(gram))
            cross = centred[shown].T @ self.forward.layout(self.stimuli.layout[shown])
            means = means + centred @ np.linalg.solve(gram, cross)
        return self._expectation(means)

    @property
    def signal(self) -> np.ndarray:
        """The covariance between stimuli."""
        return self.pictures.explained + self.pictures.unexplained

    def labels(self, trust: float) -> Expectation:
        """What each label's name predicts, moved towards its own mean response.

        `trust` is the share, of the variance that names leave unexplained, that the stimuli of one label have in
        common. Where names say nothing of the EEG and it is 1, this is a nearest-mean classifier.
        """
        shown, weights = self.responses.weights > 0, self.responses.label_weights[:, None]
        counts = np.bincount(self.stimuli.labels[shown], minlength=len(weights))[:, None]
        left = np.maximum(np.diag(self.names.unexplained), 1e-9)
        error = 1 / np.maximum(weights, 1e-9) + (1 - trust) * left / np.maximum(counts, 1)
        pull = trust * left / (trust * left + error)
        gained = trust * pull[weights[:, 0] > 0].mean(axis=0)
        return Expectation(
            (self.names.means + pull * (self._own_means - self.names.means)).astype(np.float32),
            self.names.explained + np.diag(gained * left),
            self.names.unexplained * np.sqrt(np.outer(1 - gained, 1 - gained)),
        )

    def by_caption(self, means: np.ndarray) -> np.ndarray:
        """From a row for each stimulus to their mean for each caption."""
        assert self.stimuli.captions is not None
        counts = np.bincount(self.stimuli.captions)
        sums = np.zeros((len(counts), means.shape[1]), np.float32)
        add_rows(sums, self.stimuli.captions, means, 1 / counts[self.stimuli.captions])
        return sums

    @cached_property
    def names(self) -> Expectation:
        """Of each label, from its name alone."""
        by_stimulus = self._expectation(self.forward.name(self.stimuli.names))
        first = np.unique(self.stimuli.labels, return_index=True)[1]
        return Expectation(by_stimulus.means[first], by_stimulus.explained, by_stimulus.unexplained)

    def _expectation(self, means: np.ndarray) -> Expectation:
        explained = second_moment(means[self.responses.weights > 0])
        return Expectation(means, explained, remainder(np.diag(self.forward.variances), explained))

    @cached_property
    def _own_means(self) -> np.ndarray:
        return self.responses.label_means[:, self.responses.grid.core_columns] @ self.forward.directions

    @cached_property
    def _patterns(self) -> np.ndarray:
        return self.responses.patterns(self.forward.directions)

    @cached_property
    def _usual_energy(self) -> float:
        sample = self.responses.sample
        return float(max(np.median(self._stray_energy(sample)), 1e-3 * np.median(np.square(sample).sum(axis=1))))

    def _stray_energy(self, on_grid: np.ndarray) -> np.ndarray:
        inside = on_grid @ self._patterns
        return (on_grid * on_grid).sum(axis=1, keepdims=True) - (inside * inside).sum(axis=1, keepdims=True)


def level_of(noise: np.ndarray) -> np.ndarray:
    return rounded(np.log(noise) / -math.log(LEVEL_BASE), LIMIT)
