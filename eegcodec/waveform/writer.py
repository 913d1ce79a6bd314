"""From a WFL slice to a file."""

from pathlib import Path

import numpy as np

from eegcodec.readers.sources import suffix_of
from eegcodec.support.files import PathLike, atomic_path, check_free
from eegcodec.support.notes import held_notes, note
from eegcodec.waveform.decoder import FILE_FORMATS, array_window, suffixes_for
from eegcodec.waveform.formats import arrays, brainvision, edf
from eegcodec.waveform.marking import loss_text, mark_file, note_loss
from eegcodec.waveform.recording import as_raw, read_samples
from eegcodec.waveform.stored import Stored
from eegcodec.waveform.window import Window
from eidformat.errors import InputError
from eidformat.reader import EidFile
from eidformat.wfl.descriptor import RECORDINGS, Origin

_BLOCK_VALUES = 1 << 21


def write_signal(
    file: EidFile,
    path: PathLike,
    force: bool = False,
    start: float | None = None,
    stop: float | None = None,
    salvage: bool = False,
    threads: int | None = None,
    *,
    declare_loss: bool = False,
) -> None:
    """Decode to a file, in the format that its name gives. Notes are given once the file is in place.

    Without `declare_loss`, a restored file is exactly what SPEC.md defines. With it, a lossy one says that it is.
    """
    path, window = Path(path), Window(start, stop)
    stored = Stored(file, window.whole, salvage, threads)
    descriptor, suffix = stored.descriptor, suffix_of(path)
    if suffix not in (suffixes := suffixes_for(descriptor)):
        raise InputError(f"Cannot write this signal as {path.name}. End the name in {' or '.join(suffixes)}.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    remark = loss_text(descriptor) if declare_loss and descriptor.bound else None
    with held_notes() as held, atomic_path(path, force) as scratch:
        if suffix == ".npz":
            arrays.write_npz(stored, window, scratch)
        elif suffix == ".vhdr":
            brainvision.write(stored, window, scratch, path.resolve().parent)
        elif descriptor.origin == Origin.EDF and suffix == suffixes[0]:
            edf.write(stored, window, scratch)
        elif suffix == ".npy":
            _write_npy(stored, window, scratch)
        else:
            _export(stored, window, scratch, suffix, remark)
        if remark:
            # Only the first release stored a name. Its files keep restoring to the same bytes.
            released = descriptor.name and suffix == suffixes[0] and window.whole
            note_loss(descriptor, suffix == ".fif" or (not released and mark_file(scratch, remark)))
        _move_companions(scratch, path.resolve().parent, force)
    for message in held:
        note(message)
    stored.note_damage()


def _write_npy(stored: Stored, window: Window, path: Path) -> None:
    if stored.descriptor.origin in (*RECORDINGS, Origin.EPOCHS):
        note(
            "The array has channels before samples, and no names, rate or events. EEG is in volts; triggers and "
            "auxiliary channels keep their own units."
        )
    if stored.descriptor.origin not in FILE_FORMATS:
        arrays.write_npy(stored, 0, *array_window(stored.descriptor, window), path)
        return
    with read_samples(stored, window) as (shape, read):
        output, block = arrays.npy_output(path, shape, np.dtype(np.float64)), _BLOCK_VALUES // shape[0] + 1
        for at in range(0, shape[1], block):
            with output.body() as body:
                body.view(np.float64).reshape(shape)[:, at : at + block] = read(at, min(at + block, shape[1]))


def _export(stored: Stored, window: Window, path: Path, suffix: str, remark: str | None) -> None:
    from eegcodec.waveform.formats import edf_export, mne_objects  # these import MNE

    if stored.descriptor.origin not in RECORDINGS:
        mne_objects.save_fif(mne_objects.make_epochs(stored, window), path, remark)
        return
    with as_raw(stored, window, path.parent) as (raw, _):
        if suffix == ".fif":
            mne_objects.save_fif(raw, path, remark)
        else:
            edf_export.export_edf(raw, path, stored.descriptor.bound)


def _move_companions(scratch: Path, folder: Path, force: bool) -> None:
    """Move the files written beside the main one: BrainVision's other two, and the parts of a FIF past 2 GB."""
    companions = [file for file in scratch.parent.iterdir() if file != scratch]
    for file in companions:
        check_free(folder / file.name, force)
    for file in companions:
        with atomic_path(folder / file.name, force) as place:
            file.replace(place)
