"""Telling what a source is, and opening it as trials or as a continuous recording."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from eegcodec.data.dataset import Dataset, Trials
from eegcodec.readers.checks import described_trials
from eegcodec.readers.folder import read_folder, read_folder_trials, read_npy
from eegcodec.readers.formats import FORMATS, format_of
from eegcodec.readers.formats import suffix_of as suffix_of
from eegcodec.readers.variables import dataset_from_variables, to_array, unlabelled
from eegcodec.support.errors import reading
from eidformat.errors import InputError

if TYPE_CHECKING:
    from mne.io import BaseRaw

TRIAL_SUFFIXES = (".npy", ".npz", ".pt", ".pth")
EITHER_SUFFIXES = tuple(suffix for kind in FORMATS if kind.may_hold_trials for suffix in kind.suffixes)
RECORDING_SUFFIXES = tuple(suffix for kind in FORMATS if not kind.may_hold_trials for suffix in kind.suffixes)
_FOLDER_FILES = ("trials.npy", "trials.csv", "dataset.json")
_COMPANIONS = tuple(suffix for kind in FORMATS for suffix in kind.companions)


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def is_mne_object(source: object, continuous: bool = False) -> bool:
    """Whether it is a Raw, or unless `continuous` also Epochs or an Evoked."""
    if "mne" not in sys.modules or isinstance(source, np.ndarray):  # MNE is slow to import
        return False
    import mne

    return isinstance(source, mne.io.BaseRaw if continuous else (mne.io.BaseRaw, mne.BaseEpochs, mne.Evoked))


def is_recording(source: object) -> bool:
    """Whether a source is continuous data, as opposed to trials."""
    if not isinstance(source, str | os.PathLike):
        return is_mne_object(source, continuous=True)
    path = Path(source)
    if _dataset_folder(path):
        return False
    if suffix_of(path) in EITHER_SUFFIXES:
        from eegcodec.readers.recording import holds_trials

        check_input(path)
        return not holds_trials(path)
    return format_of(path) is not None


def open_source(source: Any, labels: bool = True, pictures: bool = True) -> Dataset | BaseRaw:
    """Trials as a Dataset, whose labels are empty where the source has none, or a recording."""
    if is_path(source):
        return _open_path(Path(source), labels, pictures)
    if isinstance(source, Dataset) or is_mne_object(source, continuous=True):
        return source
    if isinstance(source, Trials):
        return unlabelled(source)
    if is_mne_object(source):
        from eegcodec.readers.epochs import dataset_from_epochs

        return dataset_from_epochs(source, "the epochs")
    return _from_object(source, "the input")


def files_of(*sources: str) -> list[Path]:
    """These paths, and the files beside or within them that reading them may open."""
    paths = list(map(Path, sources))
    folders = filter(None, map(_dataset_folder, paths))
    within = [folder / name for folder in folders for name in _FOLDER_FILES]
    return paths + within + [path.parent / (path.stem + suffix) for path in paths for suffix in _COMPANIONS]


def _dataset_folder(path: Path) -> Path | None:
    if path.is_dir():
        return None if suffix_of(path) == ".mff" else path
    beside = [path.with_name(name).is_file() for name in _FOLDER_FILES]
    return path.parent if path.name in ("trials.npy", "trials.csv") and beside[0] and any(beside[1:]) else None


def check_input(path: Path) -> None:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path} is empty.")
    if suffix_of(path) == ".eid":
        raise InputError(f"{path} is encoded already. Read it with `eidcodec decode`.")


def _open_path(path: Path, labels: bool, pictures: bool) -> Dataset | BaseRaw:
    check_input(path)
    if folder := _dataset_folder(path):
        if labels and (path.is_dir() or (folder / "trials.csv").exists()):
            return read_folder(folder, pictures)
        return unlabelled(read_folder_trials(folder))
    suffix = suffix_of(path)
    if suffix == ".npy":
        return _from_object(read_npy(path), str(path))
    if suffix == ".npz":
        with path.open("rb") as file, reading(path, "a NumPy archive (pickled objects are never loaded)"):
            if file.peek(2)[:2] != b"PK":
                raise ValueError("it is not a zip file")
            return _from_object(dict(np.load(file, allow_pickle=False)), str(path))
    if suffix in TRIAL_SUFFIXES:
        from eegcodec.readers.pickles import load_torch

        return _from_object(load_torch(path), str(path))
    if format_of(path) is None:
        raise InputError(
            f"Cannot tell the format of {path} from its name. Give a dataset folder, or a file ending in "
            f"{', '.join(TRIAL_SUFFIXES + EITHER_SUFFIXES + RECORDING_SUFFIXES)}."
        )
    from eegcodec.readers.recording import open_file

    return open_file(path)


def _from_object(value: Any, name: str) -> Dataset:
    if isinstance(value, Mapping):
        return dataset_from_variables(value, name)
    return unlabelled(described_trials(to_array(value, name), name))
