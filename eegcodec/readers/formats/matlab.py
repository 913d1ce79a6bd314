"""MATLAB files of any version: plain variables, or the structures of EEGLAB and FieldTrip."""

from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import mne
import numpy as np

from eegcodec.data.channels import known_unit
from eegcodec.data.dataset import Dataset
from eegcodec.readers.channel_types import BRAIN, channel_type
from eegcodec.readers.checks import described_trials
from eegcodec.readers.formats import eeglab
from eegcodec.readers.raws import make_raw
from eegcodec.readers.triggers import column_events
from eegcodec.readers.variables import dataset_from_variables, find, find_facts, find_samples, texts, to_array
from eegcodec.support.errors import listing
from eegcodec.support.notes import note
from eidformat.errors import InputError

LONGEST_TRIAL = 10.0  # seconds; a longer matrix with a rate is a recording
_EEGLAB, _FIELDTRIP = {"data", "srate", "chanlocs"}, {"trial", "time", "label"}  # fields that tell their structures
_TYPES = "channel types"  # no MATLAB variable can have this name

Variables = dict[str, Any]


def read_matlab(path: Path, continuous: bool) -> Dataset | mne.io.BaseRaw:
    from pymatreader import read_mat

    variables = _chosen({key: value for key, value in read_mat(path).items() if not key.startswith("__")}, path)
    events: list[tuple[float, str]] = []
    if variables.keys() >= _EEGLAB:
        variables, events = _from_eeglab(variables)
    elif variables.keys() >= _FIELDTRIP:
        variables, events = _from_fieldtrip(variables, str(path))
    data, facts = find_samples(variables, str(path)), find_facts(variables, str(path))
    stated = variables.get(_TYPES)
    if data.ndim != 2 or "sfreq" not in facts:
        return _trials(variables, str(path), continuous)
    if "channels" not in facts and data.shape[0] > data.shape[1]:
        data = data.T
    whole = described_trials(data, str(path), **facts)
    data, sfreq = whole.data[0], float(facts["sfreq"])
    for codes in (find(variables, "markers"), find(variables, "labels")):
        if codes is not None and np.shape(codes) == data.shape[1:]:
            events += column_events(texts(np.asarray(codes, float)), sfreq)
            break
    if not (continuous or events or data.shape[1] > LONGEST_TRIAL * sfreq):
        return _trials(variables, str(path), continuous)
    names = whole.channels or [f"EEG{row + 1}" for row in range(len(data))]
    types = [channel_type(name, kind) for name, kind in zip_longest(names, stated or (), fillvalue="")]
    return make_raw(data, names, sfreq, [whole.unit] * len(data), types, events)


def _chosen(variables: Variables, path: Path) -> Variables:
    """The fields of the structure that holds the EEG, if one does, with the variables that lie beside it."""
    structures = {key: value for key, value in variables.items() if isinstance(value, dict)}
    known = [key for key, value in structures.items() if value.keys() >= _EEGLAB or value.keys() >= _FIELDTRIP]
    known = ["EEG"] if sorted(known) == ["ALLEEG", "EEG"] else known  # EEGLAB's workspace has its set twice
    if len(known) > 1:
        raise InputError(f"{path} holds several datasets, {listing(known)}. Save the one to read by itself.")
    if known:
        return {key: value for key, value in variables.items() if key == "event"} | structures[known[0]]
    if len(structures) == 1 and not any(getattr(value, "ndim", 0) > 1 for value in variables.values()):
        return variables | next(iter(structures.values()))
    return variables


def _trials(variables: Variables, name: str, whole: bool) -> Dataset:
    """A toolbox's structure holds every channel that was recorded, of which trials take the EEG."""
    dataset = dataset_from_variables(variables, name)
    if whole or _TYPES not in variables or not (names := dataset.trials.channels):
        return dataset
    kinds = [channel_type(*pair) for pair in zip_longest(names, variables[_TYPES], fillvalue="")]
    rows = [row for row, kind in enumerate(kinds) if kind in BRAIN]
    if len(rows) in (0, len(names)):
        return dataset
    others = [name for name, kind in zip(names, kinds, strict=True) if kind not in BRAIN]
    note(f"Using {len(rows)} EEG channels, and not {listing(others, 8)}.")
    trials = replace(dataset.trials, data=dataset.trials.data[:, rows], channels=tuple(names[row] for row in rows))
    return replace(dataset, trials=trials)


def _from_eeglab(eeg: Variables) -> tuple[Variables, list[tuple[float, str]]]:
    """Plain variables, and a recording's events. EEGLAB keeps channels × samples × trials."""
    variables = {"data": eeg["data"], "sfreq": eeg["srate"], "unit": "uV", "tmin": eeg.get("xmin", 0.0)}
    if isinstance(eeg["chanlocs"], dict):
        variables |= {"channels": eeg["chanlocs"]["labels"], _TYPES: eeglab.stated_types(eeg)}
    if np.ndim(eeg["data"]) != 3:
        return variables, eeglab.events_of(eeg)
    variables["data"] = data = np.moveaxis(eeg["data"], 2, 0)
    variables["labels"] = eeglab.epoch_labels(eeg, len(data), data.shape[2])
    return variables, []


def _from_fieldtrip(data: Variables, name: str) -> tuple[Variables, list[tuple[float, str]]]:
    """Plain variables, and a recording's events, from a structure `event` as `ft_read_event` gives it."""
    trials = to_array(data["trial"], name)
    times = np.atleast_2d(to_array(data["time"], name))[0]
    sfreq = data.get("fsample") or (len(times) - 1) / (times[-1] - times[0])
    labels = texts(data["label"])
    types, units = (_from_header(data, field, labels) for field in ("chantype", "chanunit"))
    variables = {"data": trials, "channels": labels, "sfreq": sfreq, "tmin": times[0], _TYPES: types}
    voltages = {
        known_unit(unit)
        for label, kind, unit in zip(labels, types, units, strict=True)
        if channel_type(label, kind) in BRAIN
    }
    if len(voltages - {None}) > 1:
        raise InputError(f"{name} has EEG in {listing(voltages - {None})}. Convert it to one unit.")
    variables["unit"] = next(iter(voltages - {None}), None)
    if trials.ndim == 3 and np.size(data.get("trialinfo", ())):
        variables["labels"] = np.reshape(data["trialinfo"], (len(trials), -1))[:, 0]
    event = data.get("event")
    if trials.ndim == 3 or not (isinstance(event, dict) and {"sample", "value"} <= event.keys()):
        return variables, []
    first = np.ravel(data.get("sampleinfo", 1))[0]
    found = eeglab.events_of({"event": {"latency": event["sample"], "type": event["value"]}})
    return variables, [(position - (float(first) - 1), value) for position, value in found]


def _from_header(data: Variables, field: str, labels: tuple[str, ...]) -> list[str]:
    """FieldTrip's header describes the channels of the original file, some of which may have been removed since."""
    header = data.get("hdr")
    if not (isinstance(header, dict) and {"label", field} <= header.keys()):
        return [""] * len(labels)
    stated = dict(zip(texts(header["label"]), texts(header[field]), strict=False))
    return [stated.get(label, "") for label in labels]
