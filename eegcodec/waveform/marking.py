"""Keeps a file that was restored from a lossy one from passing for the original."""

import re
import shutil
import struct
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from eegcodec.readers.formats.edf_layout import SIGNAL_FIELDS, EdfHeader
from eegcodec.readers.formats.layouts import fif
from eegcodec.readers.sources import suffix_of
from eegcodec.support.notes import note
from eegcodec.waveform.bounds import OWN_UNIT
from eegcodec.waveform.feeds import file_bytes
from eegcodec.waveform.formats.edf_writing import pack_header, split_header
from eidformat.wfl.descriptor import Descriptor

_LONGEST_EDF_HEADER = 256 * 10_000
_GDF_RECORDING = slice(88, 152)
_MAT_TEXT_BYTES = 116
_IN_A_FOLDER = "lossy.txt"
_FIF_DIRECTORY_POINTERS, _FIF_DIRECTORY, _FIF_BLOCK_START, _FIF_BLOCK_END = (101, 106), 102, 104, 105  # kinds of tags
_FIF_COMMENT, _FIF_NOTHING = 206, 108
_FIF_STRING = 10  # a tag's type
_FIF_INFO_BLOCK = 101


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
    mark = _mark_folder if path.is_dir() else _MARKERS.get(suffix_of(path))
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


def _mark_gdf(path: Path, text: bytes) -> bool:
    """After the recording's id, if it leaves room."""
    with path.open("r+b") as file:
        longer = (file.read(_GDF_RECORDING.stop)[_GDF_RECORDING].rstrip(b" \0") + b" " + text).lstrip()
        if _GDF_RECORDING.start + len(longer) > _GDF_RECORDING.stop:
            return False
        file.seek(_GDF_RECORDING.start)
        file.write(longer)
    return True


def _mark_brainvision(path: Path, text: bytes) -> bool:
    """As a comment on the second line, where recorders name themselves."""
    header, count = re.subn(rb"\r?\n", lambda end: end[0] + b"; " + text + end[0], path.read_bytes(), count=1)
    path.write_bytes(header)
    return bool(count)


def _mark_archive(path: Path, text: bytes) -> bool:
    with zipfile.ZipFile(path, "a") as archive:
        archive.comment = text
    return True


def _mark_folder(path: Path, text: bytes) -> bool:
    with (path / _IN_A_FOLDER).open("ab") as file:
        file.write(text + b"\n")
    return True


def _mark_matlab(path: Path, text: bytes) -> bool:
    """In the text that opens the file, after its version."""
    with path.open("r+b") as file:
        version, comma, rest = file.read(_MAT_TEXT_BYTES).partition(b"MAT-file")
        if not (comma and version.startswith(b"MATLAB")):
            return False
        file.seek(0)
        file.write((version + comma + b", " + text + rest)[:_MAT_TEXT_BYTES])
    return True


def _mark_xdf(path: Path, text: bytes) -> bool:
    """As a comment in the XML of the first chunk."""
    comment = b"<!-- " + text + b" -->"
    with _rewriting(path) as (source, target):
        magic, width = source.read(4), source.read(1)
        chunk = source.read(int.from_bytes(source.read(ord(width)), "little")) + comment
        target.write(magic + struct.pack("<BI", 4, len(chunk)) + chunk)
        shutil.copyfileobj(source, target)
    return True


def _mark_fif(path: Path, text: bytes) -> bool:
    """In the description. The tags after it move, so the file loses its directory, which readers can do without."""
    found, blocks, marked = list(fif.tags(file_bytes(path))), list[int](), False
    if not found or sum(found[-1][2:]) != path.stat().st_size:  # bytes that no tag leads to would be lost
        return False
    with _rewriting(path) as (source, target):
        for number, (kind, code, start, size) in enumerate(found):
            source.seek(start)
            content = source.read(size)
            in_info = blocks[-1:] == [_FIF_INFO_BLOCK]
            if kind == _FIF_COMMENT and in_info:
                content, marked = content + b" " + text, True
            elif kind == _FIF_BLOCK_END and in_info and not marked:
                target.write(fif.TAG.pack(_FIF_COMMENT, _FIF_STRING, len(text), 0) + text)
                marked = True
            elif kind in (*_FIF_DIRECTORY_POINTERS, _FIF_DIRECTORY):
                kind, content = (_FIF_NOTHING, b"") if kind == _FIF_DIRECTORY else (kind, struct.pack(">i", -1))
            blocks = [*blocks, int.from_bytes(content)] if kind == _FIF_BLOCK_START else blocks
            blocks = blocks[:-1] if kind == _FIF_BLOCK_END else blocks
            target.write(fif.TAG.pack(kind, code, len(content), 0 if number + 1 < len(found) else -1) + content)
    return marked


@contextmanager
def _rewriting(path: Path) -> Iterator[tuple[BinaryIO, BinaryIO]]:
    """`path` is a scratch file, in a folder of its own."""
    marked = path.with_name(f"{path.name}.marked")
    with path.open("rb") as source, marked.open("wb") as target:
        yield source, target
    marked.replace(path)


_MARKERS: dict[str, Callable[[Path, bytes], bool]] = {
    ".edf": _mark_edf,
    ".bdf": _mark_edf,
    ".gdf": _mark_gdf,
    ".vhdr": _mark_brainvision,
    ".npz": _mark_archive,
    ".set": _mark_matlab,
    ".mat": _mark_matlab,
    ".xdf": _mark_xdf,
    ".fif": _mark_fif,
}
