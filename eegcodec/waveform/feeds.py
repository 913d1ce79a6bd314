"""An input, as every format hands it to the encoder."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from eegcodec.support.files import map_file, release
from eidformat.errors import InputError
from eidformat.wfl.descriptor import MAX_AXES, TYPES, Box, Origin, Track
from eidformat.wfl.regions import Content, Region

type PerChannel = float | np.ndarray  # one value for all channels, or one for each


@dataclass(frozen=True)
class Feed:
    """A track and the way to read a box of it, as trials × channels × samples."""

    track: Track
    read: Callable[[Box], np.ndarray]
    unit: PerChannel = 1.0  # how much of the stored values one unit of the bound is; 0 for exact
    gains: PerChannel = 1.0  # what a reader may have multiplied the channels by
    opaque: bool = False  # bytes that are no signal


@dataclass(frozen=True)
class Contents:
    """All of an input that is stored."""

    origin: Origin
    feeds: list[Feed]
    metadata: dict[str, Any] | None = None
    attachments: tuple[bytes, ...] = ()

    @property
    def kind(self) -> Origin:
        """The origin; for files, that of the signal that their reader gives."""
        view = (self.metadata or {}).get("view")
        return view["origin"] if view else self.origin


def slices(box: Box) -> tuple[slice, ...]:
    return tuple(slice(side.start, side.stop) for side in box)


def as_cube(array: np.ndarray, transposed: bool) -> np.ndarray:
    """A view as trials × channels × samples, of an array that is contiguous or has at most three axes."""
    cube = array.reshape(Track(array.dtype, array.shape).cube)
    return cube.swapaxes(1, 2) if transposed else cube


def array_feed(array: np.ndarray, transposed: bool = False, unit: PerChannel = 1.0, opaque: bool = False) -> Feed:
    if array.dtype.str[1:] not in TYPES or array.ndim > MAX_AXES:
        raise InputError(
            f"The input has {array.ndim} axes and values of type {array.dtype}; "
            f"a waveform must be numbers, on at most {MAX_AXES} axes."
        )

    def read(box: Box) -> np.ndarray:
        if array.ndim <= 3:
            part = np.array(as_cube(array, transposed)[slices(box)])
        else:  # merging the leading axes could copy the whole array
            trials: Any = np.unravel_index(np.array(box[0]), array.shape[:-2])
            part = (array.swapaxes(-1, -2) if transposed else array)[(*trials, *slices(box)[1:])]
        release(array)
        return part

    return Feed(Track(array.dtype, array.shape, transposed), read, unit * (array.dtype.kind != "b"), opaque=opaque)


def region_feed(region: Region, content: Content, unit: PerChannel, opaque: bool = False) -> Feed:
    def read(box: Box) -> np.ndarray:
        used: dict[int, np.ndarray] = {}
        cube = region.read(lambda number: used.setdefault(number, content(number)), box)
        for mapped in used.values():
            release(mapped)
        return cube

    return Feed(region.track, read, unit, opaque=opaque)


def file_bytes(path: Path) -> np.ndarray:
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    return np.frombuffer(map_file(path), np.uint8)
