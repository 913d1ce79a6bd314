"""MNE's epochs as trials."""

from dataclasses import replace
from typing import Any

import mne
import numpy as np
from mne.io.eeglab.eeglab import EpochsEEGLAB

from eegcodec.data.dataset import UNITS, Dataset
from eegcodec.readers.channel_types import channel_type
from eegcodec.readers.checks import described_trials
from eegcodec.readers.raws import Facts, facts_of, quiet_mne
from eegcodec.readers.variables import texts, unlabelled
from eegcodec.support.errors import listing, plural
from eegcodec.support.notes import note
from eidformat.errors import InputError


def eeg_channels(info: mne.Info, name: str) -> list[str]:
    """The EEG channels, scalp or implanted, that are not marked bad and are no amplifier's bookkeeping."""
    rows = mne.pick_types(info, eeg=True, ecog=True, seeg=True, dbs=True, exclude="bads")
    if not len(rows):
        facts = info.get("temp")
        if isinstance(facts, Facts) and facts.strange_units:
            raise InputError(
                f"{name} has no usable EEG channel: {listing(sorted(facts.strange_units))} is not a unit of voltage "
                "that we know. Correct the header, or state the units in a table NAME_channels.tsv beside it."
            )
        raise InputError(f"{name} has no usable EEG channel; its types are {listing(info.get_channel_types())}.")
    names = [info.ch_names[row] for row in rows]
    return [name for name in names if channel_type(name, "eeg") == "eeg"] or names


def dataset_from_epochs(epochs: mne.BaseEpochs | mne.Evoked, name: str) -> Dataset:
    """EEG channels in µV, labelled by event name, or by the metadata's `label` column. An Evoked is one trial."""
    channels = eeg_channels(epochs.info, name)
    with quiet_mne():
        data = epochs.get_data(picks=channels) * UNITS["V"]
    trials = described_trials(data, name, epochs.info["sfreq"], float(epochs.tmin), "uV", channels)
    if isinstance(epochs, mne.Evoked):
        return unlabelled(trials)
    names = {code: label for label, code in epochs.event_id.items()}
    facts = facts_of(epochs, keep=False)
    own = facts.labels or [""] * len(trials)
    labels = [label or names[code] for label, code in zip(own, epochs.events[:, 2], strict=True)]
    columns: dict[str, Any] = {"labels": texts(labels)}
    for column in ("label", "caption", "run", "subject"):
        if column in getattr(epochs.metadata, "columns", ()):
            columns[column + "s"] = texts(epochs.metadata[column].to_numpy())
    # Event samples count at the rate of the recording, even after decimation.
    onsets = epochs.events[:, 0] / np.ravel(getattr(epochs, "_raw_sfreq", epochs.info["sfreq"]))[0]
    # EpochsArray numbers its events 0, 1, 2, …, and EEGLAB counts samples as if the epochs lay end to end.
    made_up = np.all(np.diff(epochs.events[:, 0]) <= 1) or isinstance(epochs, EpochsEEGLAB)
    trials = replace(trials, onsets=None if made_up else onsets)
    if facts.rejected is None or not facts.rejected.any():
        return Dataset(trials, **columns)
    if facts.rejected.all():
        raise InputError(f"{name}: every epoch is marked for rejection.")
    note(f"Left out {plural(int(facts.rejected.sum()), 'epoch')} marked for rejection.")
    return Dataset(replace(trials, rows=np.arange(len(trials))), **columns).select(~facts.rejected)
