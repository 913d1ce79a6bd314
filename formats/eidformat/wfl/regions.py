"""Where a track's samples lie in files, and which bytes of those files are left over."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eidformat.wfl.descriptor import Box, Track

# Frozen
# A run is `blocks` blocks, `stride` bytes apart, from `offset` in a file. Each has `samples` samples of every channel.
RUN = np.dtype([(name, "<i8") for name in ("file", "offset", "blocks", "stride", "samples")])

type Content = Callable[[int], np.ndarray]  # the bytes of the file with that number


@dataclass(frozen=True, eq=False)
class Region:
    """The runs hold the track's samples in order, trial after trial.

    A block is channels × samples, or samples × channels if the track is transposed. Only EDF needs `starts`, which put
    each channel at its own byte of a block, and `width`, for little-endian integers that are narrower than their type.
    """

    track: Track
    runs: np.ndarray
    starts: tuple[int, ...] = ()
    width: int = 0

    @cached_property
    def _ends(self) -> np.ndarray:
        return np.cumsum(self.runs["blocks"] * self.runs["samples"])

    @property
    def sample_bytes(self) -> int:
        return self.width or self.track.dtype.itemsize

    @property
    def size(self) -> int:
        trials, channels, samples = self.track.cube
        return trials * channels * samples * self.sample_bytes

    def read(self, content: Content, box: Box) -> np.ndarray:
        """A box, as trials × channels × samples."""
        channels, length, dtype = len(box[1]), len(box[0]) * len(box[2]), self.track.dtype
        values = np.empty((length, channels), dtype).T if self.track.transposed else np.zeros((channels, length), dtype)
        spare = dtype.itemsize - self.sample_bytes
        # Narrow samples go into the high bytes of their integers, so that shifting them down extends the sign.
        target = values[..., None].view(np.uint8)[..., spare:] if spare else values
        for part, place in self._places(content, box):
            target[place].reshape(part.shape, copy=False)[...] = part
        if spare:
            values >>= 8 * spare
        return values.reshape(channels, len(box[0]), len(box[2])).swapaxes(0, 1)

    def write(self, content: Content, box: Box, cube: np.ndarray) -> None:
        values = cube.swapaxes(0, 1).reshape(len(box[1]), -1)
        if self.sample_bytes < self.track.dtype.itemsize:
            limit = 1 << 8 * self.width - 1  # a lossy sample may pass it, and would wrap around
            values = np.ascontiguousarray(values.clip(-limit, limit - 1), self.track.dtype)
            values = values[..., None].view(np.uint8)[..., : self.width]
        for part, place in self._places(content, box):
            part[...] = values[place].reshape(part.shape)

    def _places(self, content: Content, box: Box) -> Iterator[tuple[np.ndarray, tuple[slice, slice]]]:
        """Views, channels × blocks × samples, that together hold a box, each with its channels and times in the box."""
        trials, channels, samples = box
        length, done = self.track.cube[2], 0
        joined = len(samples) == length
        for trial in trials[:1] if joined else trials:
            start = trial * length + samples.start
            for run, blocks, within in self._blocks(start, start + len(samples) * (len(trials) if joined else 1)):
                times = slice(done, done + len(blocks) * len(within))
                for rows, part in self._views(content(run[0]), run, channels, blocks, within):
                    yield part, (rows, times)
                done = times.stop

    def _blocks(self, start: int, stop: int) -> Iterator[tuple[tuple[int, ...], range, range]]:
        """Cut a stretch of time into a run, some of its blocks, and the samples that are wanted of each."""
        number = int(np.searchsorted(self._ends, start, "right"))
        while start < stop:
            run, end = self.runs[number].item(), int(self._ends[number])
            _, _, blocks, _, each = run
            while start < min(stop, end):
                block, first = divmod(start - end + blocks * each, each)
                left = min(stop, end) - start
                count, taken = 1 if first else max(left // each, 1), min(each - first, left)
                yield run, range(block, block + count), range(first, first + taken)
                start += count * taken
            number += 1

    def _views(
        self, data: np.ndarray, run: tuple[int, ...], channels: range, blocks: range, samples: range
    ) -> Iterator[tuple[slice, np.ndarray]]:
        (_, offset, _, stride, each), width = run, self.sample_bytes
        across, along = (width, width * self.track.cube[1]) if self.track.transposed else (width * each, width)
        offset += blocks.start * stride + samples.start * along
        narrow = width < self.track.dtype.itemsize
        dtype = np.dtype((np.uint8, width)) if narrow else self.track.dtype

        def view(count: int, start: int) -> np.ndarray:
            return np.ndarray((count, len(blocks), len(samples)), dtype, data, offset + start, (across, stride, along))

        if not self.starts:
            yield slice(None), view(len(channels), channels.start * across)
        for row, start in enumerate(self.starts[channels.start : channels.stop]):
            yield slice(row, row + 1), view(1, start)

    def extents(self) -> np.ndarray:
        """As runs, but with `samples` counting the bytes that each block takes."""
        extents = np.tile(self.runs, len(self.starts) or 1)
        extents["offset"] += np.repeat(self.starts or 0, len(self.runs))
        extents["samples"] *= self.sample_bytes * (1 if self.starts else self.track.cube[1])
        return extents


def check_regions(regions: Sequence[Region], sizes: Sequence[int]) -> None:
    """Raise ValueError unless each region's runs hold its track exactly, and lie within files of these sizes."""
    for region in regions:
        trials, channels, samples = region.track.cube
        # Sizes are below 2^53, so a product that float64 rounds is too large either way.
        file, offset, blocks, stride, each = (region.runs[name].astype(float) for name in RUN.names or ())
        if not channels or min(file.min(), offset.min(), stride.min(), blocks.min() - 1, each.min() - 1) < 0:
            raise ValueError("a run is empty or negative")
        if (blocks * each).sum() != trials * samples or file.max() >= len(sizes):
            raise ValueError("its runs do not hold their track")
        taken = each * region.sample_bytes * (1 if region.starts else channels)
        ends = offset + (blocks - 1) * stride + max(region.starts, default=0) + taken
        if (ends > np.take(sizes, region.runs["file"])).any() or (stride < taken).any() or (stride > 2**53).any():
            raise ValueError("a run lies outside its file, or overlaps itself")


class Leftovers:
    """Finds the bytes that no region holds."""

    def __init__(self, regions: Sequence[Region]) -> None:
        extents = np.concatenate([np.empty(0, RUN), *(region.extents() for region in regions)])
        self._extents = extents[np.argsort(extents["file"], kind="stable")]
        self._files = self._extents["file"].copy()

    def within(self, file: int, start: int, stop: int) -> slice | np.ndarray:
        """An index of those among a file's bytes from `start` to `stop`. Raises ValueError where regions overlap."""
        firsts, ends = self._taken(file, start, stop)
        if not len(firsts):
            return slice(None)
        gaps, gap_ends = np.append(0, ends), np.append(firsts, stop - start)
        lengths = gap_ends - gaps
        if lengths.min() < 0:
            raise ValueError("its regions overlap")
        return np.repeat(gap_ends - np.cumsum(lengths), lengths) + np.arange(lengths.sum())

    def _taken(self, file: int, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        """Where each block in the stretch begins and ends, counted from `start`, in order."""
        extents = self._extents[slice(*np.searchsorted(self._files, [file, file + 1]))]
        offset, stride, size = extents["offset"], extents["stride"], extents["samples"]
        first = np.maximum((start - offset - size) // stride + 1, 0)
        counts = np.maximum(np.minimum((stop - 1 - offset) // stride + 1, extents["blocks"]) - first, 0)
        if counts.sum() > stop - start:
            raise ValueError("its regions overlap")
        run = np.repeat(np.arange(len(counts)), counts)
        block = np.arange(len(run)) + (first + counts - np.cumsum(counts))[run]
        firsts = offset[run] + block * stride[run] - start
        order = np.argsort(firsts, kind="stable")
        return np.maximum(firsts, 0)[order], np.minimum(firsts + size[run], stop - start)[order]


def whole_array(track: Track, offset: int, file: int = 0) -> Region:
    """The region of an array that lies in one piece, in row-major order."""
    trials, channels, samples = track.cube
    return Region(track, np.array([(file, offset, trials, channels * samples * track.dtype.itemsize, samples)], RUN))
