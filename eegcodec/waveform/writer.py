"""From a WFL slice to a file."""

from pathlib import Path

from eegcodec.readers.sources import suffix_of
from eegcodec.support.files import PathLike
from eegcodec.support.notes import held_notes, note
from eegcodec.waveform.decoder import array_window, signal_descriptor, suffixes_for
from eegcodec.waveform.formats import arrays, brainvision, edf
from eegcodec.waveform.marking import loss_text, mark_file, note_loss
from eegcodec.waveform.originals import holds_folder, with_companions, write_originals
from eegcodec.waveform.signals import signal_of
from eegcodec.waveform.stored import Stored
from eegcodec.waveform.tile_cache import TileCache
from eegcodec.waveform.view import Viewed
from eegcodec.waveform.window import Window
from eidformat.errors import InputError
from eidformat.reader import EidFile
from eidformat.wfl.descriptor import Origin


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
    suffixes = suffixes_for(descriptor)
    own = suffix == suffixes[0] or (not suffixes[0] and suffix not in suffixes)
    if not own:
        _check_suffix(path, suffixes)
    if path.is_dir() and not (own and holds_folder(descriptor)):
        raise InputError(f"{path} is a folder. Give the name of a file.")
    remark = loss_text(signal_descriptor(descriptor)) if declare_loss and descriptor.bound else None
    restored = own and descriptor.origin == Origin.FILES and window.whole
    with held_notes() as held, with_companions(path, force) as scratch:
        if restored:
            write_originals(stored, scratch, path.resolve().parent)
        elif suffix == ".vhdr" and descriptor.origin == Origin.BRAINVISION:
            brainvision.write(stored, window, scratch, path.resolve().parent)
        elif own and descriptor.origin == Origin.EDF:
            edf.write(stored, window, scratch)
        else:
            _convert(stored, window, scratch, remark)
        if remark:
            # Only the first release stored a name. Its files keep restoring to the same bytes.
            released = descriptor.name and own and window.whole
            marked = (suffix == ".fif" and not restored) or (not released and mark_file(scratch, remark))
            note_loss(signal_descriptor(descriptor), marked)
    for message in held:
        note(message)
    stored.note_damage()


def _check_suffix(path: Path, suffixes: list[str], what: str = "this signal") -> None:
    if suffix_of(path) not in suffixes:
        raise InputError(f"Cannot write {what} as {path.name}. End the name in {' or '.join(filter(None, suffixes))}.")


def _convert(stored: Stored, window: Window, path: Path, remark: str | None) -> None:
    suffix = suffix_of(path)
    with signal_of(stored if suffix == ".npy" else TileCache(stored), path.parent) as signal:
        origin = signal.descriptor.origin
        _check_suffix(path, suffixes_for(signal.descriptor), "this signal" if window.whole else "a part of this signal")
        if suffix == ".npz":
            arrays.write_npz(signal, window, path)
        elif suffix == ".npy":
            if origin in (Origin.RAW, Origin.EPOCHS):
                note(
                    "The array has channels before samples, and no names, rate or events. EEG is in volts; triggers "
                    "and auxiliary channels keep their own units."
                )
            arrays.write_npy(signal, 0, *array_window(signal.descriptor, window), path)
        else:
            _export(signal, window, path, suffix, remark)
        if isinstance(signal, Viewed):
            signal.note_holes()


def _export(signal: Stored, window: Window, path: Path, suffix: str, remark: str | None) -> None:
    from eegcodec.waveform.formats import edf_export, mne_objects  # these import MNE
    from eegcodec.waveform.recording import as_raw

    if signal.descriptor.origin != Origin.RAW:
        mne_objects.save_fif(mne_objects.make_epochs(signal, window), path, remark)
        return
    raw = as_raw(signal, window)
    if suffix == ".fif":
        mne_objects.save_fif(raw, path, remark)
    else:
        edf_export.export_edf(raw, path, signal.descriptor.bound)
