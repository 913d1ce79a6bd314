"""Continuous recordings, in every format, as MNE objects in volts."""

from pathlib import Path

import mne

from eegcodec.data.dataset import Dataset
from eegcodec.readers.brainvision import read_brainvision
from eegcodec.readers.edf import read_edf
from eegcodec.readers.epochs import dataset_from_epochs
from eegcodec.readers.matlab import read_matlab
from eegcodec.readers.raws import channel_type, recording_notes
from eegcodec.readers.sources import suffix_of
from eegcodec.readers.text import read_text_recording
from eegcodec.readers.xdf import read_xdf
from eegcodec.support.errors import reading
from eegcodec.support.files import PathLike
from eidformat.errors import InputError

__all__ = ["open_file", "read_recording", "recording_notes"]


def read_recording(path: PathLike) -> mne.io.BaseRaw:
    """Open a recording, without loading its samples where the format allows. See also `recording_notes`."""
    if not Path(path).exists():
        raise InputError(f"{path} does not exist.")
    opened = open_file(Path(path), continuous=True)
    if isinstance(opened, Dataset):
        raise InputError(f"{path} holds trials or a bare array, not a continuous recording with a sampling rate.")
    return opened


def open_file(path: Path, continuous: bool = False) -> Dataset | mne.io.BaseRaw:
    """A recording, or trials where the file holds epochs. `continuous` settles a MATLAB matrix that could be either."""
    suffix = suffix_of(path)
    with reading(path, f"a {suffix} file"), mne.use_log_level("critical"):
        if suffix == ".mat":
            return read_matlab(path, continuous)
        if suffix in (".csv", ".tsv", ".txt"):
            return read_text_recording(path)
        if suffix in (".xdf", ".xdfz", ".xdf.gz"):
            return read_xdf(path)
        opened = _open_with_mne(path, suffix)
        if not suffix.startswith(".fif"):  # the one format whose channel types are always stated
            types = zip(opened.ch_names, opened.get_channel_types(), strict=True)
            implied = {name: channel_type(name) for name, kind in types if kind == "eeg"}
            opened.set_channel_types({n: kind for n, kind in implied.items() if kind != "eeg"}, on_unit_change="ignore")
        if isinstance(opened, mne.BaseEpochs):
            return dataset_from_epochs(opened, str(path))
        if not opened.n_times:
            raise InputError(f"{path} holds no samples.")
        opened.get_data(start=opened.n_times - 1)  # a file cut short fails here, and not in the middle of a job
        return opened


def _open_with_mne(path: Path, suffix: str) -> mne.io.BaseRaw | mne.BaseEpochs:
    if suffix in (".edf", ".bdf"):
        return read_edf(path)
    if suffix == ".vhdr":
        return read_brainvision(path)
    if suffix in (".eeg", ".vmrk") and path.with_suffix(".vhdr").exists():
        return read_brainvision(path.with_suffix(".vhdr"))
    if suffix == ".cnt":
        with path.open("rb") as file:
            ant = file.read(4) in (b"RIFF", b"RF64")
        return mne.io.read_raw_ant(path) if ant else mne.io.read_raw_cnt(path)
    if suffix in (".raw", ".egi", ".mff"):
        return mne.io.read_raw_egi(path, events_as_annotations=True)
    if suffix == ".set":
        try:
            return mne.io.read_raw_eeglab(path)
        except TypeError:  # how MNE refuses a file of more than one trial
            return mne.read_epochs_eeglab(path)
    if suffix.startswith(".fif"):
        try:
            return mne.io.read_raw_fif(path)
        except ValueError as error:
            if "No raw data" not in str(error):
                raise
            return mne.read_epochs(path)
    return mne.io.read_raw(path)
