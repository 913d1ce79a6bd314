"""The kinds of input that a waveform is taken from and given back as, one module each."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from eegcodec.data.dataset import Dataset, Trials
from eegcodec.readers.sources import (
    EITHER_SUFFIXES,
    RECORDING_SUFFIXES,
    check_input,
    is_path,
    mne_kind,
    open_source,
    suffix_of,
)
from eegcodec.waveform.formats import arrays, brainvision, edf
from eegcodec.waveform.source import Source
from eidformat.wfl.fidelity import Fidelity

_ONLY_TRIALS = "Not kept: labels, captions, pictures and any other variables that lie beside the trials."


def open_input(source: Any, fidelity: Fidelity) -> Source:
    if is_path(source):
        return _open_path(Path(source), fidelity)
    if isinstance(source, Trials):
        return arrays.from_trials(source)
    if isinstance(source, Dataset):
        return replace(arrays.from_trials(source.trials), notes=(_ONLY_TRIALS,))
    if mne_kind(source):
        from eegcodec.waveform.formats.mne_objects import from_mne

        return from_mne(source, fidelity)
    return arrays.from_array(source)


def _open_path(path: Path, fidelity: Fidelity) -> Source:
    check_input(path)
    suffix = suffix_of(path)
    if suffix == ".npy":
        return arrays.from_npy(path)
    if suffix == ".npz":
        return arrays.from_npz(path, fidelity)
    if suffix in (".edf", ".bdf"):
        return edf.from_file(path, fidelity)
    header = path if suffix == ".vhdr" else path.with_suffix(".vhdr")
    if suffix in (".vhdr", ".eeg", ".vmrk") and header.exists() and (found := brainvision.from_files(header, fidelity)):
        return found
    if suffix in EITHER_SUFFIXES + RECORDING_SUFFIXES:
        from eegcodec.waveform.formats.mne_objects import read_file

        return open_input(read_file(path), fidelity)
    return open_input(open_source(path, labels=False), fidelity)
