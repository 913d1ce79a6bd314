"""What is asked of every method: to rank one subject's unseen pictures or, where there are none, unseen labels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eegcodec.data.dataset import Dataset
from eegcodec.data.folds import numbered
from eegcodec.model.loaded import Model
from eidbench.turns import Turn

SINGLE = "single"
AVERAGED = "averaged"


def has_unseen_test_labels(dataset: Dataset, model: Model | None) -> bool:
    """Whether most labels of the test split are new to `model` or, with none, to the other rows."""
    rows = list(zip(dataset.labels, dataset.splits or (), strict=False))
    tested = {label for label, split in rows if split == "test"}
    known = set(model.manifest.labels) if model else {label for label, split in rows if split != "test"}
    return bool(known) and len(tested) > 1 and 2 * len(tested - known) > len(tested)


@dataclass(frozen=True)
class Stimuli:
    """Trials, and the distinct pictures or labels that they show, numbered in order of appearance."""

    dataset: Dataset

    @property
    def column(self) -> str:
        return "image" if self.dataset.images else "label"

    @cached_property
    def rows(self) -> np.ndarray:
        """Each trial's stimulus."""
        return numbered(self.dataset.images or self.dataset.labels)[1]

    @cached_property
    def first_trials(self) -> np.ndarray:
        """Each stimulus's first trial."""
        return np.unique(self.rows, return_index=True)[1]

    @cached_property
    def labels(self) -> list[str]:
        """Each stimulus's label."""
        return [self.dataset.labels[trial] for trial in self.first_trials]

    def __len__(self) -> int:
        return len(self.first_trials)

    @property
    def conditions(self) -> tuple[str, ...]:
        """Trials are tested one by one and, where a stimulus is repeated, as the mean of its repetitions."""
        return (SINGLE, AVERAGED) if len(self) < len(self.dataset) else (SINGLE,)

    def truth(self, condition: str) -> np.ndarray:
        return self.rows if condition == SINGLE else np.arange(len(self))


@dataclass(frozen=True)
class Task:
    """`train` is None where a given model's training data is not at hand."""

    train: Stimuli | None
    test: Stimuli


def tasks_of(dataset: Dataset, turns: list[Turn], across_subjects: bool) -> Iterator[Task]:
    """One for each tested subject, so that no mean is taken across people."""
    dataset = replace(dataset, trials=replace(dataset.trials, onsets=None))  # times would count as bits
    subjects = np.array(dataset.subjects or [""] * len(dataset))
    for turn in turns:
        for subject in dict.fromkeys(subjects[turn.test]):
            train, test = (rows[subjects[rows] == subject] for rows in (turn.train, turn.test))
            if across_subjects:
                train = turn.train
            yield Task(Stimuli(dataset.select(train)) if len(train) else None, Stimuli(dataset.select(test)))


def means_of(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The mean of `values` for each number in `rows`, in ascending order."""
    order = np.argsort(rows, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(rows[order])) + 1)
    return np.array([values[group].mean(axis=0) for group in groups])
