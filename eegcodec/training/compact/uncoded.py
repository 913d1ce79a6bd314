"""The front end alone, as a plain classifier: the strongest decoder that we can offer another codec's output."""

from collections.abc import Callable

import numpy as np
import torch

from eegcodec.data.dataset import Dataset
from eegcodec.data.folds import fold_numbers, numbered
from eegcodec.training.compact.front import Front, validate
from eegcodec.training.compact.groups import groupings
from eegcodec.training.compact.views import Signals, Task


class UncodedClassifier:
    """Chooses views once, on a dataset's own trials; `fit` then refits them to any version of those trials."""

    def __init__(self, dataset: Dataset, classes: np.ndarray) -> None:
        self._sfreq = dataset.trials.sfreq
        self.classes, labels = np.unique(classes, return_inverse=True)
        columns = [labels, *(numbered(column)[1] for column in (dataset.captions, dataset.images) if column)]
        signals, folds = Signals.of(dataset.trials.data, self._sfreq), fold_numbers(dataset)
        tasks = [Task(rows, int(rows.max()) + 1, None, np.empty((len(rows), 0))) for rows in groupings(columns)]
        candidates = (validate(signals, task, labels, folds, lambda: None) for task in tasks)
        self._validated = min(candidates, key=lambda candidate: candidate.label_loss)
        self._members = np.zeros((self._validated.task.count, len(self.classes)), np.float32)
        self._members[self._validated.task.groups, labels] = 1

    def fit(self, trials: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """Return a function from trials to a probability for each of `classes`."""
        front = Front(Signals.of(trials, self._sfreq), self._validated, np.arange(len(trials)))

        def probabilities(unseen: np.ndarray) -> np.ndarray:
            with torch.no_grad():
                return np.asarray(front(torch.tensor(unseen, dtype=torch.float32))) @ self._members

        return probabilities
