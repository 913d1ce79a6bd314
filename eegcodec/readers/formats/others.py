"""The formats that MNE reads unaided, once it is told which of its readers to use."""

from pathlib import Path

import mne
from mne._fiff.open import fiff_open
from mne._fiff.tree import dir_tree_find
from mne.io.constants import FIFF

_ANT_MAGIC = (b"RIFF", b"RF64")  # Neuroscan's files end in .cnt too


def fif_holds_epochs(path: Path) -> bool:
    file, tree, _ = fiff_open(path)
    with file:
        return bool(dir_tree_find(tree, FIFF.FIFFB_MNE_EPOCHS))


def eeglab_holds_epochs(path: Path) -> bool:
    from pymatreader import read_mat

    variables = read_mat(path, variable_names=["EEG", "trials"])  # EEGLAB saves one structure, or its fields
    return bool(variables.get("EEG", variables).get("trials", 1) != 1)


def read_fif(path: Path) -> mne.io.BaseRaw | mne.BaseEpochs:
    return mne.read_epochs(path) if fif_holds_epochs(path) else mne.io.read_raw_fif(path)


def read_eeglab(path: Path) -> mne.io.BaseRaw | mne.BaseEpochs:
    return mne.read_epochs_eeglab(path) if eeglab_holds_epochs(path) else mne.io.read_raw_eeglab(path)


def read_cnt(path: Path) -> mne.io.BaseRaw:
    with path.open("rb") as file:
        ant = file.read(4) in _ANT_MAGIC
    return mne.io.read_raw_ant(path) if ant else mne.io.read_raw_cnt(path)


def read_egi(path: Path) -> mne.io.BaseRaw:
    return mne.io.read_raw_egi(path, events_as_annotations=True)


def read_by_suffix(path: Path) -> mne.io.BaseRaw:
    return mne.io.read_raw(path)
