"""Simulated trials as a dataset folder."""

from pathlib import Path

import numpy as np

from eegcodec.data.dataset import Dataset, Trials
from eegcodec.readers.folder import write_description, write_trials
from eegcodec.simulation.head import CHANNELS, SFREQ, TMIN
from eegcodec.simulation.signals import RUN_TRIALS, simulate_runs
from eegcodec.simulation.stimuli import random_stimuli
from eegcodec.support.files import PathLike, atomic_path
from eidformat.errors import InputError

DESIGNS = ("random", "block")


def simulate(
    folder: PathLike,
    trials: int = 2000,
    seed: int = 1,
    design: str = "random",
    signal: float = 1.0,
    force: bool = False,
) -> None:
    """Write a dataset folder of 128×440 trials from the one simulated person. Each seed has its own pictures.

    The `block` design shows each class in one stretch, and `signal` scales all that depends on the picture.
    """
    if trials < 1 or design not in DESIGNS or not 0 <= signal < np.inf:
        raise InputError(f"Simulating needs at least one trial, a design among {DESIGNS} and a signal of 0 or more.")
    rng = np.random.default_rng(seed)
    stimuli = random_stimuli(trials, rng)
    if design == "block":
        stimuli.sort(key=lambda stimulus: stimulus.kind)
    with atomic_path(folder, force, stale=r"images/[a-z -]+-\d{5}\.png") as scratch:
        (scratch / "images").mkdir(parents=True)
        paths = {s: Path(scratch, "images", f"{s.label}-{row:05}.png") for row, s in enumerate(dict.fromkeys(stimuli))}
        for stimulus, path in paths.items():
            stimulus.draw().save(path)
        data = write_trials(scratch, simulate_runs(stimuli, rng, signal))
        channels = tuple(f"SIM{number}" for number in range(1, CHANNELS + 1))
        dataset = Dataset(
            Trials(data, SFREQ, TMIN, "uV", channels),
            labels=tuple(stimulus.label for stimulus in stimuli),
            captions=tuple(stimulus.caption for stimulus in stimuli),
            images=tuple(paths[stimulus] for stimulus in stimuli),
            runs=tuple(str(row // RUN_TRIALS + 1) for row in range(trials)),
            simulated=True,
        )
        write_description(scratch, dataset)
