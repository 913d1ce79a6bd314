"""FIF: a chain of tags. A recording's samples are in buffers, those of epochs in one matrix; either may be split."""

import struct
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

import numpy as np

from eegcodec.readers.formats.layouts.files import Blocks, Files, Samples

TAG = struct.Struct(">iiii")  # kind, type, size of the data, and where the next tag is
_FILE_ID, _ROLE, _FILE_NAME, _CHANNELS, _BUFFER, _EPOCHS = 100, 115, 118, 200, 300, 302
_FOLLOWS = 0  # as the place of the next tag
_NEXT_FILE = 2  # as a role
_MATRIX = 0x40000000
_TYPES = {2: ">i2", 3: ">i4", 4: ">f4", 5: ">f8", 16: ">i2", 20: ">c8", 21: ">c16"}


def companions(path: Path) -> list[Path]:
    """The later parts of a split file."""
    parts = [path]
    while (name := _next_name(Files(parts[-1:]).content(0))) and (part := path.with_name(name)).is_file():
        if part in parts:
            break
        parts.append(part)
    return parts[1:]


def holds_epochs(content: np.ndarray) -> bool:
    return next((kind for kind, *_ in tags(content) if kind in (_BUFFER, _EPOCHS)), None) == _EPOCHS


def find(files: Files, number: int) -> Iterator[Samples]:
    if number:  # the first part has found them all
        return
    buffers: dict[tuple[int, int], Blocks] = {}
    epochs: dict[tuple[int, int, int], Blocks] = {}
    for file in range(len(files.paths)):
        content, channels = files.content(file), 0
        for kind, code, start, size in tags(content):
            if kind == _CHANNELS:
                channels = _integer(content, start)
            elif kind == _BUFFER and code in _TYPES and channels > 0:
                blocks = buffers.setdefault((code, channels), Blocks(_TYPES[code], channels, True))
                blocks.add(file, start, size // blocks.frame)
            elif kind == _EPOCHS and code - _MATRIX in _TYPES and _integer(content, start + size - 4) == 3:
                samples, rows, trials = struct.unpack_from(">iii", content, start + size - 16)
                blocks = epochs.setdefault((code, rows, samples), Blocks(_TYPES[code - _MATRIX], rows, False))
                blocks.add(file, start, samples, trials)
    yield from (Samples(blocks.region()) for blocks in buffers.values())
    yield from (Samples(blocks.region(blocks.length // samples)) for (*_, samples), blocks in epochs.items())


def tags(content: np.ndarray) -> Iterator[tuple[int, int, int, int]]:
    """Each whole tag's kind and type, and the start and size of its data."""
    at = 0
    while at + TAG.size <= len(content):
        kind, code, size, following = TAG.unpack_from(content, at)
        start = at + TAG.size
        if not 0 <= size <= len(content) - start or (not at and kind != _FILE_ID):
            return
        yield kind, code, start, size
        if following != _FOLLOWS and following < start + size:
            return
        at = following or start + size


def _next_name(content: np.ndarray) -> str | None:
    role = None
    for kind, _, start, size in tags(content):
        if kind == _ROLE:
            role = _integer(content, start)
        elif kind == _FILE_NAME and role == _NEXT_FILE:
            return PureWindowsPath(content[start : start + size].tobytes().decode("latin1")).name
    return None


def _integer(content: np.ndarray, at: int) -> int:
    return int.from_bytes(content[at : at + 4], signed=True)
