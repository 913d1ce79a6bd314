"""What a layout is given, the files, and what it gives back: where their samples lie."""

import mmap
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from eegcodec.support.files import map_file
from eidformat.wfl.descriptor import Track
from eidformat.wfl.regions import RUN, Region

_MAPPED_AT_ONCE = 8  # each mapping holds a file descriptor


class Files:
    """The files that are stored together, by number. A layout may put a plain twin in the place of one."""

    def __init__(self, paths: Sequence[Path], exact: bool = True) -> None:
        self.paths = list(paths)
        self.exact = exact  # whether every byte must come back, as it need not under an error bound
        self.filters: dict[int, dict[str, Any]] = {}
        self._twins: dict[int, np.ndarray] = {}
        self._mapped: dict[int, np.ndarray] = {}

    def original(self, number: int) -> np.ndarray:
        if number not in self._mapped:
            if len(self._mapped) == _MAPPED_AT_ONCE:
                del self._mapped[next(iter(self._mapped))]
            path = self.paths[number]
            self._mapped[number] = np.frombuffer(b"" if path.is_dir() else map_file(path), np.uint8)
        return self._mapped[number]

    def content(self, number: int) -> np.ndarray:
        """The bytes that regions refer to."""
        return self._twins[number] if number in self._twins else self.original(number)

    def use_twin(self, number: int, twin: IO[bytes], stated: dict[str, Any]) -> None:
        """`twin` is a temporary file, from which the filter `stated` makes the original."""
        self._twins[number], self.filters[number] = mapped(twin), stated


def mapped(file: IO[bytes]) -> np.ndarray:
    """What has been written to an open file. It stays readable once the file is closed."""
    file.flush()
    return np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)


@dataclass(frozen=True)
class Samples:
    """A region, and what the file says to do with a channel's values before they have a unit.

    That is `value / divisor * scale + offset`, and if `single`, rounding to float32. Each number may be one a channel.
    """

    region: Region
    divisor: float | np.ndarray = 1.0
    scale: float | np.ndarray = 1.0
    offset: float | np.ndarray = 0.0
    single: bool = False
    rounding: float | np.ndarray = 0.0  # the most that restoring or reading the file adds to a value's error


class Blocks:
    """Gathers a track's blocks in order of time, and joins evenly spaced ones into runs."""

    def __init__(self, dtype: str | np.dtype, channels: int, multiplexed: bool) -> None:
        self.dtype, self.channels, self.multiplexed = np.dtype(dtype), channels, multiplexed
        self.frame = self.dtype.itemsize * channels  # bytes in one sample of every channel
        self.length = 0
        self._runs = array("q")

    def add(self, file: int, offset: int, samples: int, blocks: int = 1, stride: int = 0) -> None:
        if samples < 1 or blocks < 1:
            return
        self.length += blocks * samples
        if self._runs and blocks == 1:
            last_file, last_offset, count, last_stride, last_samples = self._runs[-len(RUN.names or ()) :]
            step = offset - last_offset if count == 1 else last_stride
            if (last_file, last_offset + count * step, last_samples) == (file, offset, samples) and step > 0:
                self._runs[-3:-1] = array("q", (count + 1, step))
                return
        self._runs.extend((file, offset, blocks, stride or samples * self.frame, samples))

    def region(self, trials: int | None = None) -> Region:
        samples = self.length // (trials or 1)
        shape = (samples, self.channels) if self.multiplexed else (self.channels, samples)
        track = Track(self.dtype, (trials, *shape) if trials else shape, self.multiplexed)
        return Region(track, np.array(self._runs, "<i8").view(RUN))
