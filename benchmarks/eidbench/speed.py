"""Time and memory of a model, beside SZ3 and a bare import in the same run."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import eegcodec
from eegcodec.data.dataset import Trials
from eegcodec.model.loaded import Model
from eegcodec.semantic.matching import match
from eidbench import peers

_BATCH_VALUES = 1 << 24
_SINGLE_TRIALS = 32
_SZ3_BOUND = 0.1  # channel deviations

# A child starts with its parent's peak memory on record, so a small launcher stands between us and the command.
_LAUNCHER = """
import json, os, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[2:], check=True, stdout=open(sys.argv[1], "wb"), stderr=subprocess.DEVNULL)
seconds, peak = time.perf_counter() - started, None
if os.name == "posix":
    import resource
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
print(json.dumps([seconds, peak]))
"""


def best_time(action: Callable[[], object], repeats: int) -> float:
    """The least of several runs, in seconds; other work on the machine can only add to a run."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return min(times)


def cold_run(arguments: list[str], repeats: int, output: str = os.devnull) -> dict[str, Any]:
    """Seconds and peak megabytes of a new Python process, whose stdout goes to `output`."""
    command = [sys.executable, "-S", "-c", _LAUNCHER, output, sys.executable, *arguments]
    runs = [json.loads(subprocess.run(command, check=True, capture_output=True).stdout) for _ in range(repeats)]
    return dict(zip(("seconds", "peak_mb"), min(runs), strict=True))


def describe_run(run: dict[str, Any]) -> str:
    return f"{run['seconds']:.3g} s, {run['peak_mb'] or 0:.0f} MB"


def in_process(model: Model, trials: Trials, repeats: int) -> dict[str, float | None]:
    """Milliseconds a trial."""
    batch = match(replace(trials, onsets=None), model).read(slice(max(1, _BATCH_VALUES // trials.data[0].size)))
    singles = batch[:_SINGLE_TRIALS]
    data = eegcodec.encode(batch, model)
    times: dict[str, float | None] = {
        "encode_one": best_time(lambda: [eegcodec.encode(trial, model) for trial in singles], repeats) / len(singles),
        "encode_batch": best_time(lambda: eegcodec.encode(batch, model), repeats) / len(batch),
        "decode_labels": best_time(lambda: eegcodec.decode(data, "label", model=model), repeats) / len(batch),
    }
    bound = _SZ3_BOUND * float(np.median(singles.std(axis=2))) or 1.0
    trips = list(filter(None, (peers.round_trip(peers.Setting("sz3"), singles, bound, True) for _ in range(repeats))))
    times["sz3_encode"] = min((trip.encode_seconds / len(singles) for trip in trips), default=None)
    times["sz3_decode"] = min((trip.decode_seconds / len(singles) for trip in trips), default=None)
    return {name: seconds and 1000 * seconds for name, seconds in times.items()}


def cold_start(model: Model, trials: Trials, repeats: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        trial, coded, stored = (str(Path(folder, name)) for name in ("trial.npy", "trial.eid", "model.eidm"))
        np.save(trial, match(trials, model).read(slice(1))[0])
        model.save(stored)
        commands = {
            "import": ["-c", "import numpy, onnxruntime"],
            "encode": ["-m", "eidcli", "encode", trial, "-o", coded, "--model", stored, "--force"],
            "decode": ["-m", "eidcli", "decode", coded, "--model", stored],
        }
        return {name: cold_run(arguments, repeats) for name, arguments in commands.items()}
