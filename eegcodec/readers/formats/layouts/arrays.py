"""NumPy's .npy, and the members of an .npz."""

import io
import struct
import zipfile
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from eegcodec.readers.formats.layouts.deflated import Compressed, unfold
from eegcodec.readers.formats.layouts.files import Files, Samples
from eidformat.wfl.descriptor import Track
from eidformat.wfl.regions import whole_array
from eidformat.wfl.streams import BARE

_LONGEST_HEADER = 1 << 14  # bytes
_ZIP_HEADER = struct.Struct("<26xHH")  # before each member, it ends with the sizes of two fields that follow it


def find_npy(files: Files, number: int) -> Iterator[Samples]:
    yield _array(files.content(number), 0, number)


def find_npz(files: Files, number: int) -> Iterator[Samples]:
    if not files.exact:  # changed samples would contradict the archive's checksums
        return
    with zipfile.ZipFile(files.paths[number]) as archive:
        members = sorted(archive.infolist(), key=lambda member: member.header_offset)
    places = {}
    for member in members:
        start = member.header_offset + _ZIP_HEADER.size
        start += sum(_ZIP_HEADER.unpack_from(files.original(number), member.header_offset))
        places[Compressed(start, start + member.compress_size, BARE)] = member.compress_type
    streams, shift = unfold(files, number, [each for each in places if places[each] == zipfile.ZIP_DEFLATED]), 0
    for place, method in places.items():
        if place in streams or method == zipfile.ZIP_STORED:
            with suppress(ValueError):
                yield _array(files.content(number), place.start + shift, number)
        shift += streams[place].size - (place.end - place.start) if place in streams else 0


def array_samples(dtype: np.dtype, shape: tuple[int, ...], offset: int, file: int) -> Samples:
    """Of a row-major array that does not say which of its last two axes is time: the longer is taken for it."""
    return Samples(whole_array(Track(dtype, shape, len(shape) > 1 and shape[-2] > shape[-1]), offset, file))


def _array(content: np.ndarray, start: int, number: int) -> Samples:
    file = io.BytesIO(content[start : start + _LONGEST_HEADER].tobytes())
    first_version = np.lib.format.read_magic(file) == (1, 0)
    read_header = np.lib.format.read_array_header_1_0 if first_version else np.lib.format.read_array_header_2_0
    shape, by_columns, dtype = read_header(file)
    return array_samples(dtype, shape[::-1] if by_columns else shape, start + file.tell(), number)
