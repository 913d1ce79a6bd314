"""MATLAB files, and so EEGLAB's and FieldTrip's: every large matrix, and EEGLAB's .fdt."""

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from eegcodec.readers.formats.layouts.arrays import array_samples
from eegcodec.readers.formats.layouts.deflated import Compressed, unfold
from eegcodec.readers.formats.layouts.files import Blocks, Files, Samples
from eidformat.wfl.streams import MATLAB, MATLAB_COMPRESSED

_HEADER_BYTES = 128  # its last four are the version and the byte order
_HDF5 = b"\0\2IM"
_MATRIX, _COMPRESSED = 14, MATLAB_COMPRESSED
_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_CELL, _STRUCTURE, _OBJECT = 1, 2, 3  # classes of matrix
_NUMERIC = range(6, 16)
_SMALLEST = 1024  # bytes; a smaller matrix is not worth a track, unless there is no other
_LARGEST_HEADER = 1 << 25  # bytes; a larger .set, with no .fdt of its own name, holds its samples itself


@dataclass(frozen=True)
class _Matrix:
    dtype: np.dtype
    shape: tuple[int, ...]  # in row-major order, which is MATLAB's reversed
    offset: int
    cell: int | None  # where the cell array that holds it starts


def find(files: Files, number: int) -> Iterator[Samples]:
    content = files.content(number)
    ending = content[_HEADER_BYTES - 4 : _HEADER_BYTES].tobytes()
    if ending == _HDF5:
        yield from _find_hdf5(files.paths[number], number)
        return
    order = {b"IM": "<", b"MI": ">"}[ending[2:]]
    variables = _elements(content, order, _HEADER_BYTES, len(content)) if order == "<" else ()
    unfold(
        files, number, [Compressed(at - 8, at + size, MATLAB) for kind, at, size in variables if kind == _COMPRESSED]
    )
    whole = range(_HEADER_BYTES, len(content := files.content(number)))
    found = list(_matrices(content, order, whole, _SMALLEST)) or list(_matrices(content, order, whole, 0))
    for (dtype, shape, cell), group in groupby(found, lambda matrix: (matrix.dtype, matrix.shape, matrix.cell)):
        alike = list(group)
        if cell is None or len(shape) != 2 or len(alike) == 1:
            yield from (array_samples(dtype, shape, matrix.offset, number) for matrix in alike)
            continue
        trials = Blocks(dtype, shape[1], True)  # FieldTrip has a cell for each trial
        for matrix in alike:
            trials.add(number, matrix.offset, shape[0])
        yield Samples(trials.region(len(alike)))


def find_eeglab(files: Files, number: int) -> Iterator[Samples]:
    path = files.paths[number]
    if len(files.paths) > 1 and (data := _data_file(path, facts := _facts(path))) in files.paths:
        file, blocks = files.paths.index(data), Blocks("<f4", int(facts["nbchan"]), True)
        samples, trials = len(files.content(file)) // blocks.frame, int(facts["trials"])
        blocks.add(file, 0, samples)
        yield Samples(blocks.region(trials if trials > 1 and samples % trials == 0 else None))
    yield from find(files, number)


def eeglab_companions(path: Path) -> list[Path]:
    namesakes = [file for suffix in (".fdt", ".dat") if (file := path.with_suffix(suffix)).is_file()]
    if not namesakes and (path.stat().st_size > _LARGEST_HEADER or not any(path.parent.glob("*.fdt"))):
        return []
    try:
        data = _data_file(path, _facts(path))
    except Exception:  # whatever is wrong with the .set, its samples belong with it
        return namesakes[:1]
    return [data] if data else []


def _facts(path: Path) -> dict[str, Any]:
    from pymatreader import read_mat

    variables = read_mat(path, variable_names=["EEG", "data", "nbchan", "trials"])  # one structure, or its fields
    return dict(variables.get("EEG", variables))


def _data_file(path: Path, facts: dict[str, Any]) -> Path | None:
    """Files that were renamed together are found by their stem."""
    if not isinstance(facts.get("data"), str):
        return None
    candidates = path.parent / PureWindowsPath(facts["data"]).name, path.with_suffix(".fdt")
    return next((file for file in candidates if file.is_file()), None)


def _elements(content: np.ndarray, order: str, at: int, end: int) -> Iterator[tuple[int, int, int]]:
    """The type of each whole element, and the start and size of its data."""
    while at + 8 <= end:
        kind, size = struct.unpack_from(order + "II", content, at)
        if kind >> 16:  # up to four bytes of data share the tag's eight
            yield kind & 0xFFFF, at + 4, kind >> 16
            at += 8
        elif at + 8 + size > end:
            return
        else:
            yield kind, at + 8, size
            at += 8 + size + (0 if kind == _COMPRESSED else -size % 8)


def _matrices(
    content: np.ndarray, order: str, within: range, smallest: int, cell: int | None = None
) -> Iterator[_Matrix]:
    for kind, start, size in _elements(content, order, within.start, within.stop):
        if kind != _MATRIX or size <= smallest:
            continue
        parts = _elements(content, order, start, start + size)
        flags, sides, _name = (next(parts) for _ in range(3))
        category = struct.unpack_from(order + "I", content, flags[1])[0] & 0xFF
        if category in (_CELL, _STRUCTURE, _OBJECT):
            yield from _matrices(
                content, order, range(start, start + size), smallest, start if category == _CELL else None
            )
        elif category in _NUMERIC:
            shape = struct.unpack_from(f"{order}{sides[2] // 4}i", content, sides[1])[::-1]
            for stored, offset, length in parts:  # the real part, and any imaginary one
                if stored in _TYPES and math.prod(shape) * np.dtype(_TYPES[stored]).itemsize == length:
                    yield _Matrix(np.dtype(order + _TYPES[stored]), shape, offset, cell)


def _find_hdf5(path: Path, number: int) -> list[Samples]:
    import h5py

    found = []

    def visit(_name: str, item: object) -> None:
        if isinstance(item, h5py.Dataset) and item.nbytes >= _SMALLEST and (offset := item.id.get_offset()):
            found.append(array_samples(item.dtype, item.shape, offset, number))

    with h5py.File(path, "r", locking=False) as file:
        file.visititems(visit)
    return found
