"""`train --from` against training afresh on the same few trials: python -m eidbench.adaptation DATASET...

Each of the last three runs is the test run in turn, the run before it gives the few trials, and all others the earlier
model. The `other montage` rows give the new trials their channels in reverse, so that the earlier model misleads.
"""

import sys
import warnings
from dataclasses import replace

import numpy as np
from tabulate import tabulate

import eegcodec
from eegcodec.data.dataset import Dataset
from eegcodec.data.folds import balanced_accuracy, numbered, run_numbers
from eegcodec.model.loaded import Model
from eegcodec.readers import read_dataset

FEW = 64
TURNS = 3


def measure(dataset: Dataset) -> dict[str, list[float]]:
    """Mean balanced accuracy of the earlier model, of one trained afresh, and of the adapted one."""
    runs = run_numbers(dataset)
    reversed_channels = replace(dataset, trials=replace(dataset.trials, data=dataset.trials.data[:, ::-1]))
    scores: dict[str, list[list[float]]] = {"same montage": [], "other montage": []}
    for test in range(runs.max(), 0, -1)[:TURNS]:
        earlier = eegcodec.train(dataset.select((runs != test) & (runs != test - 1)), level="label")
        for rows, new in zip(scores.values(), (dataset, reversed_channels), strict=True):
            few = replace(new.select(np.flatnonzero(runs == test - 1)[:FEW]), runs=None)
            models = (earlier, eegcodec.train(few, level="label"), eegcodec.train(few, level="label", base=earlier))
            rows.append([100 * accuracy(model, new.select(runs == test)) for model in models])
    return {name: np.mean(rows, axis=0).tolist() for name, rows in scores.items()}


def accuracy(model: Model, test: Dataset) -> float:
    results = eegcodec.decode(eegcodec.encode(test.trials, model), model=model)
    right = [result.label == label for result, label in zip(results, test.labels, strict=True)]
    return balanced_accuracy(numbered(test.labels)[1], np.array(right))


if __name__ == "__main__":
    warnings.simplefilter("ignore", eegcodec.Note)
    table = [[path, name, *row] for path in sys.argv[1:] for name, row in measure(read_dataset(path)).items()]
    print(tabulate(table, ["Data", "New trials", "Earlier model", "Afresh", "Adapted"], floatfmt=".1f"))
