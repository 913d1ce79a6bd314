"""NumPy's .npy, and the members of an .npz that are not compressed."""

import struct
import zipfile
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from eegcodec.readers.formats.layouts.files import Files, Samples
from eidformat.wfl.descriptor import Track
from eidformat.wfl.regions import whole_array

_ZIP_HEADER = struct.Struct("<26xHH")  # before each member, it ends with the sizes of two fields that follow it


def find_npy(files: Files, number: int) -> Iterator[Samples]:
    with files.paths[number].open("rb") as file:
        yield _array(file, number)


def find_npz(files: Files, number: int) -> Iterator[Samples]:
    if not files.exact:  # changed samples would contradict the archive's checksums
        return
    with files.paths[number].open("rb") as file, zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            if member.compress_type == zipfile.ZIP_STORED and member.filename.endswith(".npy"):
                file.seek(member.header_offset)
                file.seek(sum(_ZIP_HEADER.unpack(file.read(_ZIP_HEADER.size))), 1)
                yield _array(file, number)


def array_samples(dtype: np.dtype, shape: tuple[int, ...], offset: int, file: int) -> Samples:
    """Of a row-major array that does not say which of its last two axes is time: the longer is taken for it."""
    return Samples(whole_array(Track(dtype, shape, len(shape) > 1 and shape[-2] > shape[-1]), offset, file))


def _array(file: BinaryIO, number: int) -> Samples:
    first_version = np.lib.format.read_magic(file) == (1, 0)
    read_header = np.lib.format.read_array_header_1_0 if first_version else np.lib.format.read_array_header_2_0
    shape, by_columns, dtype = read_header(file)
    return array_samples(dtype, shape[::-1] if by_columns else shape, file.tell(), number)
