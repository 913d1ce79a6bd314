"""MATLAB files of any version: plain variables, or the structures of EEGLAB and FieldTrip."""

from pathlib import Path
from typing import Any

import mne
import numpy as np

from eegcodec.data.dataset import Dataset
from eegcodec.readers.checks import described_trials
from eegcodec.readers.raws import make_raw
from eegcodec.readers.variables import dataset_from_variables, find, find_facts, find_samples, texts, to_array
from eegcodec.support.notes import note

LONGEST_TRIAL = 10.0  # seconds; a longer matrix with a rate is a recording

Variables = dict[str, Any]


def read_matlab(path: Path, continuous: bool) -> Dataset | mne.io.BaseRaw:
    from pymatreader import read_mat

    variables = {key: value for key, value in read_mat(path).items() if not key.startswith("__")}
    structures = [value for value in variables.values() if isinstance(value, dict)]
    if len(structures) == 1 and not any(getattr(value, "ndim", 0) > 1 for value in variables.values()):
        variables |= structures[0]
    events: list[tuple[float, str]] = []
    if {"data", "srate", "chanlocs"} <= set(variables):
        variables, events = _from_eeglab(variables)
    elif {"trial", "time", "label"} <= set(variables):
        variables = _from_fieldtrip(variables, str(path))
    data, facts = find_samples(variables, str(path)), find_facts(variables, str(path))
    if data.ndim != 2 or "sfreq" not in facts:
        return dataset_from_variables(variables, str(path))
    if "channels" not in facts and data.shape[0] > data.shape[1]:
        data = data.T
    whole = described_trials(data, str(path), **facts)
    data, sfreq = whole.data[0], float(facts["sfreq"])
    for codes in (find(variables, "markers"), find(variables, "labels")):
        if codes is not None and np.shape(codes) == data.shape[1:]:
            codes = np.nan_to_num(np.asarray(codes, float))
            starts = np.flatnonzero((np.diff(codes, prepend=0) != 0) & (codes != 0))
            events += zip(starts, texts(codes[starts]), strict=True)
            break
    if not (continuous or events or data.shape[1] > LONGEST_TRIAL * sfreq):
        return dataset_from_variables(variables, str(path))
    names = whole.channels or [f"EEG{row + 1}" for row in range(len(data))]
    raw = make_raw(data, names, sfreq, [whole.unit or "uV"] * len(data), markers=events)
    if whole.unit is None:
        note("The file has no variable named unit; µV is assumed.")
    return raw


def _from_eeglab(eeg: Variables) -> tuple[Variables, list[tuple[float, str]]]:
    """Plain variables, and a recording's events. EEGLAB counts from 1 and keeps channels × samples × trials."""
    variables = {"data": eeg["data"], "sfreq": eeg["srate"], "unit": "uV", "tmin": eeg.get("xmin", 0.0)}
    if isinstance(eeg["chanlocs"], dict):
        variables["channels"] = eeg["chanlocs"]["labels"]
    events = []
    if isinstance(eeg.get("event"), dict):
        events = list(zip(np.ravel(eeg["event"]["latency"]) - 1.0, texts(eeg["event"]["type"]), strict=True))
    if np.ndim(eeg["data"]) != 3:
        return variables, events
    variables["data"] = data = np.moveaxis(eeg["data"], 2, 0)
    zero = -variables["tmin"] * eeg["srate"]
    at_zero = {int(at // data.shape[2]): name for at, name in reversed(events) if abs(at % data.shape[2] - zero) < 1}
    variables["labels"] = [at_zero.get(trial, "") for trial in range(len(data))]
    return variables, []


def _from_fieldtrip(data: Variables, name: str) -> Variables:
    trials = to_array(data["trial"], name)
    times = np.atleast_2d(to_array(data["time"], name))[0]
    sfreq = data.get("fsample") or (len(times) - 1) / (times[-1] - times[0])
    variables = {"data": trials, "channels": data["label"], "sfreq": sfreq, "tmin": times[0]}
    if trials.ndim == 3 and np.size(data.get("trialinfo", ())):
        variables["labels"] = np.reshape(data["trialinfo"], (len(trials), -1))[:, 0]
    return variables
