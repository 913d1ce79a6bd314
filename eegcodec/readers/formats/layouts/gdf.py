"""GDF 1 and 2: records as in EDF, but each signal has a type of its own."""

import struct
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from eegcodec.readers.formats.layouts.files import Blocks, Files, Samples

_BLOCK = 256  # bytes of the file's header, and of each signal's
_HEADER_SIZE_AT, _RECORDS_AT, _SIGNALS_AT = 184, 236, 252
# Where each field starts, in bytes for each signal. A field is repeated for all signals before the next.
_PHYSICAL_MIN, _PHYSICAL_MAX, _DIGITAL_MIN, _DIGITAL_MAX, _SAMPLES, _TYPE = 104, 112, 120, 128, 216, 220
_TYPES = {1: "i1", 2: "u1", 3: "<i2", 4: "<u2", 5: "<i4", 6: "<u4", 7: "<i8", 8: "<u8", 16: "<f4", 17: "<f8"}
_SECOND_VERSION = 1.9  # drafts of version 2 have numbers from here up


def find(files: Files, number: int) -> Iterator[Samples]:
    content = files.content(number)
    first_version = float(content[4:8].tobytes()) < _SECOND_VERSION
    (count,) = struct.unpack_from("<H", content, _SIGNALS_AT)
    (start,) = struct.unpack_from("<q" if first_version else "<H", content, _HEADER_SIZE_AT)
    start *= 1 if first_version else _BLOCK

    def field(at: int, dtype: str) -> np.ndarray:
        return np.frombuffer(content, dtype, count, _BLOCK + at * count)

    low, high = (field(at, "<i8" if first_version else "<f8").astype(float) for at in (_DIGITAL_MIN, _DIGITAL_MAX))
    scale = (field(_PHYSICAL_MAX, "<f8") - field(_PHYSICAL_MIN, "<f8")) / (high - low)
    offset = field(_PHYSICAL_MIN, "<f8") - low * scale
    types = [np.dtype(_TYPES[code]) for code in field(_TYPE, "<i4").tolist()]
    signals = list(zip(types, field(_SAMPLES, "<i4").tolist(), strict=True))
    record = sum(dtype.itemsize * samples for dtype, samples in signals)
    (stated,), room = struct.unpack_from("<q", content, _RECORDS_AT), (len(content) - start) // record
    for (dtype, samples), neighbours in groupby(range(count), signals.__getitem__):
        chosen = list(neighbours)
        blocks = Blocks(dtype, len(chosen), False)
        blocks.add(number, start, samples, stated if 0 < stated < room else room, record)
        yield Samples(blocks.region(), scale=scale[chosen], offset=offset[chosen])
        start += samples * blocks.frame
