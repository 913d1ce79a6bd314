"""Keeps a file that was restored from a lossy one from passing for the original."""

import re
import zipfile
from collections.abc import Callable
from pathlib import Path

from eegcodec.readers.formats.edf_layout import SIGNAL_FIELDS, EdfHeader
from eegcodec.readers.sources import suffix_of
from eegcodec.support.notes import note
from eegcodec.waveform.bounds import OWN_UNIT
from eegcodec.waveform.formats.edf_writing import pack_header, split_header
from eidformat.wfl.descriptor import Descriptor

_LONGEST_EDF_HEADER = 256 * 10_000


def loss_text(descriptor: Descriptor) -> str:
    """In ASCII, and short enough for a field of a header."""
    measure = "max" if descriptor.mode == "max-error" else "RMS"
    return f"Lossy eidcodec copy, {measure} error {descriptor.bound:g}{'' if descriptor.origin in OWN_UNIT else ' uV'}"


def note_loss(descriptor: Descriptor, marked: bool = False) -> None:
    if descriptor.bound:
        measure = "a sample may be off by" if descriptor.mode == "max-error" else "a channel's RMS error may be"
        unit = " in its own unit" if descriptor.origin in OWN_UNIT else " µV"
        header = " Its header says so." if marked else ""
        note(f"This is a lossy copy, not the original: {measure} {descriptor.bound:g}{unit}.{header}")


def mark_file(path: Path, text: str) -> bool:
    """Put `text` where the file's format has room for a remark, and return whether it has."""
    mark = _MARKERS.get(suffix_of(path))
    return bool(mark and mark(path, text.encode()))


def _mark_edf(path: Path, text: bytes) -> bool:
    """Beside the filters, which say what else was done to a signal. Readers parse the other free fields."""
    with path.open("r+b") as file:
        header = EdfHeader(file.read(_LONGEST_EDF_HEADER))
        fields, signals = split_header(header.bytes)
        marked = False
        for signal, stated in zip(header.signals, signals, strict=True):
            for name in () if signal.is_text else ("filters", "transducer"):
                if len(longer := (stated[name].rstrip(b" \0") + b" " + text).lstrip()) <= SIGNAL_FIELDS[name]:
                    stated[name], marked = longer, True
                    break
        file.seek(0)
        file.write(pack_header(fields, signals))
    return marked


def _mark_brainvision(path: Path, text: bytes) -> bool:
    """As a comment on the second line, where recorders name themselves."""
    header, count = re.subn(rb"\r?\n", lambda end: end[0] + b"; " + text + end[0], path.read_bytes(), count=1)
    path.write_bytes(header)
    return bool(count)


def _mark_archive(path: Path, text: bytes) -> bool:
    with zipfile.ZipFile(path, "a") as archive:
        archive.comment = text
    return True


_MARKERS: dict[str, Callable[[Path, bytes], bool]] = {
    ".edf": _mark_edf,
    ".bdf": _mark_edf,
    ".vhdr": _mark_brainvision,
    ".npz": _mark_archive,
}
