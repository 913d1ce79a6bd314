"""Continuous recordings, in every format, as MNE objects in volts."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name

import mne

from eegcodec.data.dataset import Dataset
from eegcodec.readers.bids import apply_channel_table
from eegcodec.readers.epochs import dataset_from_epochs
from eegcodec.readers.formats import EEGLAB, FIF, MATLAB, OTHER, eeglab, format_of, others, suffix_of
from eegcodec.readers.raws import note_assumed_units, reading_with_mne, rename, type_by_name
from eegcodec.support.files import PathLike
from eegcodec.support.notes import held_notes, note
from eidformat.errors import InputError


def read_recording(path: PathLike) -> mne.io.BaseRaw:
    """Open a recording, without loading its samples where the format allows. Notes say what was assumed."""
    if not Path(path).exists():
        raise InputError(f"{path} does not exist.")
    opened = open_file(Path(path), continuous=True)
    if isinstance(opened, Dataset):
        raise InputError(f"{path} holds trials or a bare array, not a continuous recording with a sampling rate.")
    return opened


def open_file(path: Path, continuous: bool = False, alone: bool = False) -> Dataset | mne.io.BaseRaw:
    """A recording, or trials where the file holds epochs.

    `continuous` settles a MATLAB matrix that could be either. `alone` leaves BIDS' table of channels unread.
    """
    kind = format_of(path) or OTHER
    with _reading(path):
        opener = resolve_name(f"eegcodec.readers.formats.{kind.opener}")
        opened = opener(path, continuous) if kind is MATLAB else opener(path)
        if isinstance(opened, Dataset):
            return opened
        rename(opened, opened.ch_names)
        if not kind.states_types:
            type_by_name(opened)
        if not alone:
            apply_channel_table(opened, path)
        note_assumed_units(opened)
        if isinstance(opened, mne.BaseEpochs):
            return dataset_from_epochs(opened, str(path))
        if not opened.n_times:
            raise InputError(f"{path} holds no samples.")
        opened.get_data(start=opened.n_times - 1)  # a file cut short fails here, and not in the middle of a job
        return opened


def holds_trials(path: Path) -> bool:
    """For a format that may. Only a MATLAB file has to be loaded to tell."""
    kind = format_of(path)
    with held_notes(), _reading(path):
        if kind is FIF:
            return others.fif_holds_epochs(path)
        if kind is EEGLAB:
            return eeglab.holds_epochs(path)
        return isinstance(open_file(path), Dataset)


def open_whole(path: Path) -> Dataset | mne.io.BaseRaw | mne.BaseEpochs:
    """As `open_file`, but epochs keep all their channels, and projectors that are switched off stay so."""
    kind = format_of(path)
    if kind in (FIF, EEGLAB) and holds_trials(path):
        with _reading(path):
            return mne.read_epochs(path, proj=False) if kind is FIF else mne.read_epochs_eeglab(path)
    return open_file(path, continuous=True, alone=True)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Errors and notes name the file."""
    with held_notes() as held, reading_with_mne(path, f"a {suffix_of(path)} file"):
        yield
    for message in held:
        note(f"{path}: {message}")
