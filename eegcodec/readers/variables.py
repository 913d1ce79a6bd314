"""Trials among the named variables of a .npz, torch or MATLAB file."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from eegcodec.data.dataset import Dataset, Trials
from eegcodec.data.names import clean_text, decode_text
from eegcodec.readers.checks import described_trials
from eegcodec.readers.folder import split_name
from eegcodec.support.errors import listing
from eidformat.errors import InputError

NAMES = {
    "data": ("trials", "data", "eeg", "x", "epochs", "signal"),
    "labels": ("labels", "label", "y"),
    "captions": ("captions", "caption"),
    "runs": ("runs", "run"),
    "subjects": ("subjects", "subject"),
    "splits": ("splits", "split"),
    "sfreq": ("sfreq", "srate", "fs", "fsample", "sampling_rate"),
    "tmin": ("tmin",),
    "unit": ("unit", "units"),
    "channels": ("channels", "ch_names", "channel_names"),
    "markers": ("markers", "marker", "trigger", "trig", "stim"),
}


def unlabelled(trials: Trials) -> Dataset:
    """A dataset whose labels are all empty."""
    return Dataset(trials, ("",) * len(trials))


def to_array(value: Any, name: str) -> np.ndarray:
    """An array from an array, a torch tensor, or lists of either."""
    if hasattr(value, "mask") and isinstance(value, np.ma.MaskedArray):  # `np.ma` is slow to import
        return np.ma.filled(value.astype(float), np.nan) if np.ma.is_masked(value) else value.data
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        return (value.float() if "bfloat" in str(value.dtype) else value).numpy()
    if isinstance(value, list | tuple) and value and hasattr(value[0], "detach"):
        value = [to_array(item, name) for item in value]
    try:
        return np.asarray(value)
    except ValueError:
        raise InputError(f"The trials or channels of {name} differ in length; cut them to one shape.") from None


def find(variables: Mapping[str, Any], role: str) -> Any:
    """The variable that goes by one of the usual names for `role`, in any letter case."""
    keys = {str(key).casefold(): key for key in variables}
    return next((variables[keys[name]] for name in NAMES[role] if name in keys), None)


def find_samples(variables: Mapping[str, Any], name: str) -> np.ndarray:
    """The array of samples: the one with a usual name, or else the only one with two axes or more."""
    arrays = {
        str(key): array
        for key, value in variables.items()
        if isinstance(value, np.ndarray) or (isinstance(value, list | tuple) and str(key).casefold() in NAMES["data"])
        if (array := to_array(value, name)).dtype.kind in "fiu" and array.ndim >= 2
    }
    if (named := find(arrays, "data")) is not None:
        return named
    if len(arrays) != 1:
        raise InputError(f"{name} holds {listing(variables)}. Put the EEG in an array named `data`.")
    return next(iter(arrays.values()))


def find_facts(variables: Mapping[str, Any], name: str) -> dict[str, Any]:
    """The rate, start, unit and channel names, as Python values."""
    facts: dict[str, Any] = {}
    for role in ("sfreq", "tmin", "unit", "channels"):
        if (value := find(variables, role)) is not None:
            array = to_array(value, name)
            facts[role] = list(texts(array)) if role == "channels" else array.squeeze().tolist()
    return facts


def texts(values: Any) -> tuple[str, ...]:
    """Labels or names as text; the number 1.0 is `1`."""

    def text(value: object) -> str:
        if isinstance(value, float) and value.is_integer():
            return str(int(value))
        return clean_text(decode_text(value)[0] if isinstance(value, bytes) else str(value))

    return tuple(map(text, np.ravel(values).tolist()))


def dataset_from_variables(variables: Mapping[str, Any], name: str) -> Dataset:
    """Trials with whatever columns lie beside them. Labels, where there are some, show which axis counts trials."""
    data = find_samples(variables, name)
    columns: dict[str, Any] = {
        role: texts(to_array(value, name))
        for role in ("labels", "captions", "runs", "subjects", "splits")
        if (value := find(variables, role)) is not None
    }
    count = len(columns.get("labels", ()))
    if data.ndim == 3 and count != len(data) and count == data.shape[2]:
        data = np.moveaxis(data, 2, 0)
    dataset = unlabelled(described_trials(data, name, **find_facts(variables, name)))
    for role, column in columns.items():
        if len(column) == 1 and role != "labels":
            columns[role] = column * len(dataset)
        elif len(column) != len(dataset):
            raise InputError(f"{name} has {len(column)} {role} for {len(dataset)} trials (shape {data.shape}).")
    if splits := columns.get("splits"):
        columns["splits"] = tuple(map(split_name, splits))
        if None in columns["splits"]:
            raise InputError(f"{name} has the splits {listing(splits)}; each must be train, val or test.")
    return replace(dataset, **columns)
