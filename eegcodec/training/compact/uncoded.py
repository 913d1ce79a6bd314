"""The front end alone, as a plain classifier: the strongest decoder that we can offer another codec's output."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from eegcodec.data.dataset import Dataset
from eegcodec.data.folds import fold_numbers, held_out_units, numbered
from eegcodec.training.compact.front import Front, validate
from eegcodec.training.compact.groups import groupings
from eegcodec.training.compact.signals import Signals
from eegcodec.training.compact.views import Task


class UncodedClassifier:
    """Chooses views once, on a dataset's own trials; `fit` then refits them to any version of those trials."""

    def __init__(self, dataset: Dataset, classes: np.ndarray) -> None:
        self._sfreq = dataset.trials.sfreq
        self.classes, labels = np.unique(classes, return_inverse=True)
        columns = [labels, *(numbered(column)[1] for column in (dataset.captions, dataset.images) if column)]
        signals, folds = Signals.of(dataset.trials.data, self._sfreq), fold_numbers(dataset)
        self._live = signals.live  # so that the same bands exist, whatever a codec does to the trials
        tasks = [Task(rows, int(rows.max()) + 1, np.empty((len(rows), 0))) for rows in groupings(columns)]
        units = held_out_units(dataset, folds)
        candidates = (validate(signals, task, labels, folds, units, lambda: None) for task in tasks)
        self._validated = min(candidates, key=lambda candidate: candidate.label_loss)

    def fit(self, trials: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """Return a function from trials to a probability for each of `classes`."""
        front = Front(
            replace(Signals.of(trials, self._sfreq), live=self._live), self._validated, np.arange(len(trials))
        )
        members = np.eye(len(self.classes))[self._validated.label_of]
        return lambda unseen: front(unseen.astype(np.float32)) @ members
