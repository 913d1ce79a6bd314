"""Where each format keeps its samples, and which files belong together. Nothing here imports MNE.

A layout is only a guess that saves room: the bytes that it names go to the waveform coder, and all others are kept too.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from eegcodec.readers.formats import BRAINVISION, format_of, suffix_of
from eegcodec.readers.formats.brainvision_layout import BrainVisionHeader, header_path
from eegcodec.readers.formats.layouts import arrays, curry, egi, fif, gdf, matlab, neuroscan, text, xdf
from eegcodec.readers.formats.layouts.deflated import unfold_gzip
from eegcodec.readers.formats.layouts.files import Files, Samples
from eegcodec.support.notes import note, quiet_libraries
from eidformat.errors import InputError
from eidformat.wfl.descriptor import MAX_AXES, TYPES
from eidformat.wfl.regions import check_regions

_LAYOUTS: dict[str, Callable[[Files, int], Iterator[Samples]]] = {
    ".set": matlab.find_eeglab,
    ".mat": matlab.find,
    ".fif": fif.find,
    ".fif.gz": fif.find,
    ".raw": egi.find_simple,
    ".egi": egi.find_simple,
    ".bin": egi.find_signal,
    ".cnt": neuroscan.find,
    ".gdf": gdf.find,
    ".xdf": xdf.find,
    ".xdfz": xdf.find,
    ".xdf.gz": xdf.find,
    ".cdt": curry.find,
    ".dat": curry.find,
    ".npy": arrays.find_npy,
    ".npz": arrays.find_npz,
    **dict.fromkeys((".csv", ".tsv", ".txt"), text.find),
}
_GZIPPED = (".fif.gz", ".xdfz", ".xdf.gz")
_READ_IN_PLACE = (".raw", ".egi", ".cnt", ".gdf", ".mff", ".npy")
_NAMESAKES = {  # the suffixes of the files that share a main file's stem
    ".eeg": (".21e", ".pnt", ".log"),  # Nihon Kohden
    ".lay": (".dat",),  # Persyst
    ".ahdr": (".eeg", ".amrk"),  # BrainVision's V-Amp
    ".cnt": (".evt", ".seg", ".trg"),  # ANT
}
# What may be restored beside a main file. A stored name is untrusted, and must not be one that some program runs.
_COMPANION_SUFFIXES = (
    *(".eeg", ".dat", ".seg", ".avg", ".bin", ".txt", ".vmrk", ".mrk", ".fdt", ".fif"),
    *(".dpa", ".dpo", ".dap", ".cef", ".ceo", ".rs3"),
    *(suffix for suffixes in _NAMESAKES.values() for suffix in suffixes),
)
_SIGNAL_TYPES = [name for name in TYPES if name not in ("b1", "f16", "c32")]  # these may hold bits that are no value
_FEWEST_BYTES = 64  # of a region; a track costs about as many
_SMALLEST_TABLE = 1 << 12  # bytes


def members_of(path: Path) -> list[Path]:
    """Every file that belongs to a recording, the main one first. Of a folder: itself, then all that it holds."""
    if path.is_dir():
        return [path, *_within(path)]
    with suppress(InputError, OSError, ValueError):
        if format_of(path) is BRAINVISION:
            header = header_path(path)
            found = [header, *filter(None, BrainVisionHeader(header.read_bytes()).files(header))]
        else:
            found = [path, *_companions(path)]
        if path in found:
            for file in found[1:]:
                if not is_companion_name(file.name):
                    note(f"Not kept: {file}, which could not safely be restored under that name.")
            return [found[0], *dict.fromkeys(file for file in found[1:] if is_companion_name(file.name))]
    return [path]


def reader_loads_all(paths: Sequence[Path]) -> bool:
    """Whether the reader of these files cannot seek in them, and so holds all their samples in memory."""
    suffix = suffix_of(paths[0])
    if suffix == ".fif":
        return fif.holds_epochs(Files(paths).content(0))
    return len(paths) == 1 if suffix == ".set" else suffix not in _READ_IN_PLACE


def is_companion_name(name: str) -> bool:
    return is_plain_name(name) and not name.startswith(".") and name.casefold().endswith(_COMPANION_SUFFIXES)


def is_plain_name(name: str) -> bool:
    """Whether this system takes it for one entry of a folder."""
    reserved = os.name == "nt" and os.path.isreserved(name)  # type: ignore[attr-defined]
    return name not in ("", "..") and "\0" not in name and Path(name).name == name and not reserved


def find_samples(files: Files) -> list[Samples]:
    """The regions of all files. A file that its layout cannot make sense of has none, or only its first ones."""
    found = []
    for number in range(len(files.paths)):
        if not (layout := _layout(files, number)):
            continue
        with suppress(Exception), quiet_libraries(), np.errstate(all="ignore"):
            if suffix_of(files.paths[number]) in _GZIPPED:
                unfold_gzip(files, number)
            for samples in layout(files, number):
                found.append(samples)
    sizes = [len(files.content(number)) for number in range(len(files.paths))]
    return [samples for samples in found if _is_usable(samples, sizes)]


def _layout(files: Files, number: int) -> Callable[[Files, int], Iterator[Samples]] | None:
    main, path = files.paths[0], files.paths[number]
    if suffix_of(main) == ".vhdr":  # binary samples have an origin of their own
        return text.find if number == 1 else None
    layout = _LAYOUTS.get(suffix_of(path))
    if number and not (main.is_dir() and layout in (egi.find_signal, arrays.find_npy)):
        return None
    return None if layout is text.find and len(files.content(number)) < _SMALLEST_TABLE else layout


def _is_usable(samples: Samples, sizes: list[int]) -> bool:
    region = samples.region
    if region.track.dtype.str[1:] not in _SIGNAL_TYPES or len(region.track.shape) > MAX_AXES:
        return False
    with suppress(ValueError):
        check_regions([region], sizes)
        return region.size >= _FEWEST_BYTES
    return False


def _companions(path: Path) -> list[Path]:
    suffix = suffix_of(path)
    if suffix == ".set":
        return matlab.eeglab_companions(path)
    if suffix == ".fif":
        return fif.companions(path)
    if suffix in (".cdt", ".dat"):
        return curry.companions(path)
    spellings = ((path.with_suffix(each), path.with_suffix(each.upper())) for each in _NAMESAKES.get(suffix, ()))
    return [file for pair in spellings if (file := next(filter(Path.is_file, pair), None))]


def _within(folder: Path) -> Iterator[Path]:
    """Files, and folders that hold nothing. A link to a file counts as that file."""
    for path in sorted(folder.iterdir()):
        if path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink():
            yield from list(_within(path)) or [path]
        else:
            note(f"Not kept: {path}, which is neither a file nor a folder.")
