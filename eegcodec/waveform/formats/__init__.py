"""The kinds of input that a waveform is taken from, and which origin each is stored as."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from eegcodec.data.dataset import Dataset, Trials
from eegcodec.readers.formats import BRAINVISION, EDF, format_of
from eegcodec.readers.formats.layouts import members_of, reader_loads_all
from eegcodec.readers.sources import check_input, is_mne_object, is_path, open_source, suffix_of
from eegcodec.support.notes import held_notes, note
from eegcodec.waveform.feeds import Contents
from eegcodec.waveform.formats import arrays, brainvision, edf, files
from eegcodec.waveform.formats.channels import note_exact
from eidformat.errors import EidError, InputError
from eidformat.wfl.descriptor import Origin
from eidformat.wfl.fidelity import Fidelity

_ONLY_TRIALS = "Not kept: labels, captions, pictures and any other variables that lie beside the trials."
_MOST_LOADED = 1 << 25  # bytes; `open_files` does not give a larger file to a reader that would load all of it


def open_input(source: Any, fidelity: Fidelity) -> Contents:
    return _open_path(Path(source), fidelity) if is_path(source) else _from_object(source, fidelity)


def open_files(paths: Sequence[Path], fidelity: Fidelity) -> Contents:
    """Exactly these files, whatever they hold, in memory that does not grow with them."""
    if fidelity.bound:
        raise InputError("Files of any kind are stored only losslessly.")
    main, signal = paths[0], None
    with held_notes():
        if list(paths) == members_of(main):
            with suppress(EidError):
                found, names = _in_own_origin(main, fidelity), [path.name for path in paths]
                if found and (found.metadata or {}).get("files", names) == names:
                    return found
                if main.stat().st_size <= _MOST_LOADED or not reader_loads_all(paths):
                    signal = open_signal(main, fidelity)[0]
        return files.exactly(paths, fidelity, signal)


def open_signal(path: Path, fidelity: Fidelity) -> tuple[Contents, list[str]]:
    """The samples as a reader gives them, and the notes that are due if nothing else of the file is stored."""
    suffix = suffix_of(path)
    if suffix in (".npy", ".npz"):
        with held_notes() as losses:
            return arrays.from_npy(path) if suffix == ".npy" else arrays.from_npz(path, fidelity), losses
    if format_of(path):
        from eegcodec.readers.recording import open_whole  # imports MNE

        opened = open_whole(path)
    else:
        opened = open_source(path, labels=False)
    with held_notes() as losses:
        return _from_object(opened, fidelity), losses


def _from_object(source: Any, fidelity: Fidelity) -> Contents:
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
    if not (path.is_file() or path.is_dir()):
        raise InputError(f"{path} is a device or a pipe. Give a file, or - for a .npy file on stdin.")
    if found := _in_own_origin(path, fidelity):
        return found
    try:
        signal, losses = open_signal(path, fidelity)
    except InputError as error:
        if fidelity.bound or (path.is_dir() and suffix_of(path) != ".mff"):
            raise
        note(f"{error}\nIt is stored whole, and comes back as it is, but not as a signal.")
        return files.exactly(members_of(path), fidelity, None)
    if not fidelity.bound:
        plain = signal.origin == Origin.ARRAY and arrays.is_written_back(path, signal.feeds[0].track)
        return signal if plain else files.exactly(members_of(path), fidelity, signal)
    if signal.origin not in (Origin.ARRAY, Origin.NPZ):  # these come back in their own formats as they are
        if found := files.within_bound(members_of(path), fidelity, signal):
            note_exact(files.exact_channels(found), fidelity)
            return found
        note(
            f"The samples of {path} cannot be changed where they lie. They are stored alone, within the bound, and "
            "the file will not come back as itself. Stored losslessly, it would."
        )
    for loss in losses:
        note(loss)
    return signal


def _in_own_origin(path: Path, fidelity: Fidelity) -> Contents | None:
    """EDF and BrainVision state their layout in headers that are stored anyway, and so need nothing of version 2."""
    kind = format_of(path)
    if kind is EDF and path.is_file():
        return edf.from_file(path, fidelity)
    if kind is BRAINVISION:
        return brainvision.from_files(path, fidelity)
    return None
