"""EEGLAB's `.set`, and what its structure says that MNE passes over: channel types, and each epoch's own event."""

from pathlib import Path
from typing import Any

import mne
import numpy as np

from eegcodec.readers.channel_types import channel_type, known_type
from eegcodec.readers.raws import BREAK, facts_of, state_types
from eegcodec.readers.variables import texts

Structure = dict[str, Any]

_NUMERIC_BOUNDARY = "-99"  # where every event's type is a number


def holds_epochs(path: Path) -> bool:
    return bool(_fields(path).get("trials", 1) != 1)


def read_eeglab(path: Path) -> mne.io.BaseRaw | mne.BaseEpochs:
    eeg = _fields(path, "chanlocs", "event", "xmin", "srate", "pnts", "reject")
    if eeg.get("trials", 1) == 1:
        signal = mne.io.read_raw_eeglab(path)
        if numeric := {name for name in signal.annotations.description if name.removesuffix(".0") == _NUMERIC_BOUNDARY}:
            signal.annotations.rename(dict.fromkeys(numeric, BREAK))
    else:
        signal = mne.read_epochs_eeglab(path)
        facts_of(signal).labels = epoch_labels(eeg, len(signal), int(eeg["pnts"]))
        facts_of(signal).rejected = rejected_epochs(eeg, len(signal))
    stated = zip(signal.ch_names, stated_types(eeg), strict=False)
    state_types(signal, {name: channel_type(name, kind) for name, kind in stated if kind})
    return signal


def stated_types(eeg: Structure) -> list[str]:
    """Each channel's type, or nothing where it has none that we know."""
    places = eeg.get("chanlocs")
    kinds = places.get("type", []) if isinstance(places, dict) else []
    return [known_type(kind) if isinstance(kind, str) else "" for kind in _listed(kinds)]


def events_of(eeg: Structure) -> list[tuple[float, str]]:
    """Positions in samples from 0, with names."""
    event = eeg.get("event")
    if not (isinstance(event, dict) and {"latency", "type"} <= event.keys()):
        return []
    pairs = zip(_listed(event["latency"]), _listed(event["type"]), strict=True)
    events = [(float(latency) - 1, "".join(texts(kind))) for latency, kind in pairs if np.size(latency) == 1]
    return [(position, BREAK if name == _NUMERIC_BOUNDARY else name) for position, name in events]


def epoch_labels(eeg: Structure, trials: int, samples: int) -> list[str]:
    """The event at time zero in each epoch, or else its only event, or nothing. Several are joined with `/`."""
    zero = -eeg.get("xmin", 0.0) * eeg["srate"]
    at_zero: dict[int, list[str]] = {}
    within: dict[int, list[str]] = {}
    for position, name in events_of(eeg):
        trial = int((position + 0.5) // samples)
        within.setdefault(trial, []).append(name)
        if abs(position - trial * samples - zero) < 1:
            at_zero.setdefault(trial, []).append(name)
    only = {trial: names for trial, names in within.items() if len(names) == 1}
    return ["/".join(dict.fromkeys(at_zero.get(trial) or only.get(trial, []))) for trial in range(trials)]


def rejected_epochs(eeg: Structure, trials: int) -> np.ndarray:
    """Which epochs are marked for rejection by hand, and have not been removed."""
    marks = eeg["reject"].get("rejmanual", ()) if isinstance(eeg.get("reject"), dict) else ()
    return np.ravel(marks).astype(bool) if np.size(marks) == trials else np.zeros(trials, bool)


def _listed(field: Any) -> list[Any]:
    """A structure of one element gives its fields bare."""
    return field if isinstance(field, list) else np.atleast_1d(field).tolist()


def _fields(path: Path, *names: str) -> Structure:
    from pymatreader import read_mat

    variables = read_mat(path, variable_names=["EEG", "trials", *names])  # EEGLAB saves one structure, or its fields
    return dict(variables.get("EEG", variables))
