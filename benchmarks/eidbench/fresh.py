"""The data of a benchmark that was given none: the demo model's training trials, and fresh ones to test on."""

from dataclasses import replace
from pathlib import Path

from eegcodec.data.dataset import Dataset
from eegcodec.readers.combine import join
from eegcodec.readers.folder import read_folder
from eegcodec.simulation.datasets import simulate

DEMO_SEED, DEMO_TRIALS = 0, 2000


def fresh_dataset(folder: Path, seed: int, test_trials: int, train: bool) -> Dataset:
    parts = [("test", test_trials, DEMO_SEED + 1 + seed)]
    if train:
        parts.append(("train", DEMO_TRIALS, DEMO_SEED))
    datasets = []
    for split, trials, part_seed in parts:
        simulate(folder / split, trials, part_seed)
        dataset = read_folder(folder / split)
        unmapped = replace(dataset.trials, data=dataset.trials.data.copy())  # so that Windows can delete the folder
        datasets.append(replace(dataset, trials=unmapped, splits=(split,) * trials))
    return join(datasets)
