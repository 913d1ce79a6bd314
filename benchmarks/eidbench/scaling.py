"""Times every command and its API call on 1 to 100,000 trials: python -m eidbench.scaling [COUNT...]

The trials are simulated: tones in noise at 12 channels × 96 samples, a shape that nothing was tuned to.
"""

import contextlib
import os
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image
from tabulate import tabulate

import eegcodec
from eegcodec.data.dataset import Dataset, Trials
from eegcodec.model.loaded import Model
from eegcodec.model.store import add_model
from eegcodec.readers.folder import write_folder
from eidbench.speed import best_time, cold_run, describe_run

SHAPE, SFREQ, STIMULI = (12, 96), 128.0, 12
_REPEATS = 3

_COMMANDS = {
    "encode": "encode data/trials.npy --model me.eidm -o meaning.eid --force",
    "decode --level label": "decode meaning.eid --level label",
    "decode --level caption": "decode meaning.eid --level caption",
    "decode --level thumbnail": "decode meaning.eid --level thumbnail -o thumbnails --force",
    "decode --level image": "decode meaning.eid --level image -o images --force",
    "decode --csv": "decode meaning.eid --csv table.csv --force",
    "decode --report": "decode meaning.eid --report page.html --force",
    "info": "info meaning.eid",
    "verify": "verify meaning.eid",
    "truncate": "truncate meaning.eid --level label -o short.eid --force",
    "encode --lossless": "encode data/trials.npy --lossless -o exact.eid --force",
    "encode --max-error": "encode data/trials.npy --max-error 1 -o signal.eid --force",
    "decode --level signal": "decode signal.eid -o back.npy --force",
    "encode --effort fast": "encode data/trials.npy --max-error 1 --effort fast -o fast.eid --force",
    "decode of that": "decode fast.eid -o back.npy --force",
    "encode --average": "encode data --model me.eidm --average caption -o means.eid --force",
    "archive": "archive data -o archive-{count}",
    "restore": "restore archive-{count} -o restored-{count}",
    "send": "send data/trials.npy --model me.eidm --speed inf",
    "receive": "receive link.bin",
    "train": "train data -o new.eidm --force",
    "train --report": "train data -o new.eidm --report new.html --force",
    "simulate": "simulate simulated --trials {count} --force",
    "demo": "demo --force",
    "models": "models",
}
_COUNTS = {  # for the commands that run only once: those that are slow, or would resume
    "archive": range(sys.maxsize),
    "restore": range(sys.maxsize),
    "train": range(100, sys.maxsize),
    "train --report": range(100, 10_001),
    "simulate": range(10_001),
    "demo": range(2),
    "models": range(2),
}


def tones(count: int, seed: int) -> Dataset:
    rng = np.random.default_rng(seed)
    stimuli = rng.permutation(count) % STIMULI
    waves = np.sin(2 * np.pi * (5 + 2 * np.arange(STIMULI))[:, None] * np.arange(SHAPE[1]) / SFREQ).astype(np.float32)
    data = rng.standard_normal((count, *SHAPE), np.float32)
    data.cumsum(axis=2, out=data)
    data[:, ::2] += 0.3 * waves[stimuli, None]
    return Dataset(
        Trials(data, SFREQ, 0.0, "uV"),
        tuple(f"tone {stimulus // 3}" for stimulus in stimuli),
        tuple(f"tone {stimulus // 3}, variant {stimulus % 3}" for stimulus in stimuli),
        tuple(Path(f"data/{stimulus}.png") for stimulus in stimuli),
        simulated=True,
    )


def measure(count: int, model: Model) -> dict[str, str]:
    """Each command's seconds and peak memory, then the seconds of the same work in a running process."""
    dataset, repeats = tones(count, seed=count), _REPEATS if count <= 1000 else 1
    write_folder("data", dataset)
    trials = dataset.trials.data
    calls: dict[str, Callable[[], object]] = {
        "encode": lambda: eegcodec.encode(trials, model),
        "decode --level label": lambda: eegcodec.decode("meaning.eid", "label", model=model),
        "decode --level caption": lambda: eegcodec.decode("meaning.eid", "caption", model=model),
        "decode --level thumbnail": lambda: eegcodec.decode("meaning.eid", "thumbnail", model=model),
        "decode --level image": lambda: eegcodec.decode("meaning.eid", "image", model=model),
        "encode --lossless": lambda: eegcodec.encode(trials, lossless=True),
        "encode --max-error": lambda: eegcodec.encode(trials, max_error=1),
        "decode --level signal": lambda: eegcodec.decode("signal.eid", "signal"),
        "encode --effort fast": lambda: eegcodec.encode(trials, max_error=1, effort="fast"),
        "decode of that": lambda: eegcodec.decode("fast.eid", "signal"),
    }
    cells = {}
    for name, command in _COMMANDS.items():
        if count not in _COUNTS.get(name, [count]):
            continue
        arguments = ["-m", "eidcli", *command.format(count=count).split()]
        run = cold_run(arguments, 1 if name in _COUNTS else repeats, "link.bin" if name == "send" else os.devnull)
        in_process = f"; API {best_time(calls[name], _REPEATS):.2g} s" if name in calls else ""
        cells[name] = describe_run(run) + in_process
    return cells


def main(counts: list[int]) -> None:
    warnings.simplefilter("ignore", eegcodec.Note)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["EIDCODEC_HOME"] = folder
        Path("data").mkdir()
        for stimulus in range(STIMULI):
            Image.new("HSV", (64, 64), (20 * stimulus, 200, 200)).convert("RGB").save(f"data/{stimulus}.png")
        model = eegcodec.train(tones(600, seed=0))
        model.save("me.eidm")
        add_model(model)
        columns = [measure(count, model) for count in counts]
    rows = [[f"`{name}`", *(column.get(name, "") for column in columns)] for name in _COMMANDS]
    print(tabulate(rows, ["Trials", *(f"{count:,}" for count in counts)], "github"))


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [1, 1000, 10_000, 100_000])
