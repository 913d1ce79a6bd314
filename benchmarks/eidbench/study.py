"""The trials under test, and the rows of results that methods give on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from eegcodec.data.dataset import Dataset
from eegcodec.data.folds import balanced_accuracy
from eegcodec.semantic.answers import Decoded
from eidbench.metrics import NO_ANSWER, TOP
from eidbench.settings import Settings
from eidbench.turns import Turn

SCALE_TRIALS = 64  # enough to tell the scale of the data

Classifier = Callable[[np.ndarray], np.ndarray]  # from trials to their TOP class numbers, best first


@dataclass(frozen=True)
class Row:
    """One method's answers for every test trial, repeats × trials × TOP; or None, with the reason in `note`."""

    family: str
    name: str
    ranked: np.ndarray | None
    bits: float | None = None
    note: str = ""
    extra: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Study:
    dataset: Dataset
    turns: list[Turn]
    settings: Settings
    step: Callable[[str], object]  # tells the user what is running

    @cached_property
    def names(self) -> list[str]:
        return sorted(set(self.dataset.labels))

    @cached_property
    def number(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    @cached_property
    def classes(self) -> np.ndarray:
        return np.array([self.number[label] for label in self.dataset.labels])

    @cached_property
    def tested(self) -> np.ndarray:
        """The rows of all test trials, in the order of every Row."""
        return np.concatenate([turn.test for turn in self.turns])

    @property
    def truth(self) -> np.ndarray:
        return self.classes[self.tested]

    @property
    def chance(self) -> float:
        return 1 / len(np.unique(self.truth))

    @property
    def can_fit(self) -> bool:
        """Whether every turn has enough training trials for a decoder of its own."""
        return all(len(turn.train) >= 2 * len(np.unique(self.classes[turn.train])) >= 4 for turn in self.turns)

    def accuracy(self, ranked: np.ndarray) -> float:
        return balanced_accuracy(self.truth, (ranked[..., 0] == self.truth).reshape(-1, len(self.truth)).mean(axis=0))

    def classify(self, classifiers: Sequence[Classifier], data: np.ndarray) -> np.ndarray:
        """Apply each turn's classifier to its test rows of `data`: 1 × trials × TOP."""
        pairs = zip(classifiers, self.turns, strict=True)
        return np.concatenate([classifier(data[turn.test]) for classifier, turn in pairs])[None]

    def ranked(self, results: Sequence[Decoded]) -> np.ndarray:
        """Trials × TOP. An unknown trial has no answers, and so counts as wrong."""
        ranked = np.full((len(results), TOP), NO_ANSWER)
        for row, result in zip(ranked, results, strict=True):
            row[: len(result.top)] = [self.number.get(label, NO_ANSWER) for label, _ in result.top]
        return ranked


def rank(scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """From trials × scores, whose columns stand for `classes`, to trials × TOP class numbers."""
    best = classes[np.argsort(-scores, axis=1, kind="stable")[:, :TOP]]
    return np.pad(best, ((0, 0), (0, TOP - best.shape[1])), constant_values=NO_ANSWER)
