"""The kinds of input that a waveform is taken from and given back as, one module each."""

from pathlib import Path
from typing import Any

from eegcodec.data.dataset import Dataset, Trials
from eegcodec.readers.formats import BRAINVISION, EDF, format_of
from eegcodec.readers.sources import check_input, is_mne_object, is_path, open_source, suffix_of
from eegcodec.support.notes import note
from eegcodec.waveform.feeds import Contents
from eegcodec.waveform.formats import arrays, brainvision, edf
from eidformat.wfl.fidelity import Fidelity

_ONLY_TRIALS = "Not kept: labels, captions, pictures and any other variables that lie beside the trials."


def open_input(source: Any, fidelity: Fidelity) -> Contents:
    if is_path(source):
        return _open_path(Path(source), fidelity)
    if isinstance(source, Trials):
        return arrays.from_trials(source)
    if isinstance(source, Dataset):
        note(_ONLY_TRIALS)
        return arrays.from_trials(source.trials)
    if is_mne_object(source):
        from eegcodec.waveform.formats.mne_objects import from_mne

        return from_mne(source, fidelity)
    return arrays.from_array(source)


def _open_path(path: Path, fidelity: Fidelity) -> Contents:
    check_input(path)
    suffix = suffix_of(path)
    if suffix == ".npy":
        return arrays.from_npy(path)
    if suffix == ".npz":
        return arrays.from_npz(path, fidelity)
    kind = format_of(path)
    if kind is EDF:
        return edf.from_file(path, fidelity)
    if kind is BRAINVISION and (found := brainvision.from_files(path, fidelity)):
        return found
    if kind:
        from eegcodec.readers.recording import open_whole  # imports MNE

        return open_input(open_whole(path), fidelity)
    return open_input(open_source(path, labels=False), fidelity)
