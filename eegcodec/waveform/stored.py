"""A WFL slice as found in a file: its descriptor, and any window of its tracks."""

import bisect
import math
from collections.abc import Iterator
from functools import partial
from itertools import accumulate

import numpy as np

from eegcodec.support.errors import option
from eegcodec.support.files import release
from eegcodec.support.notes import note
from eegcodec.waveform.streaming import in_order, thread_count
from eegcodec.waveform.window import start_and_stop
from eidformat.container import Kind
from eidformat.errors import FormatError
from eidformat.reader import EidFile
from eidformat.wfl.descriptor import Box, Descriptor, Track, read_descriptor
from eidformat.wfl.fields import Cursor, malformed
from eidformat.wfl.packed import unpack_tile

TILE, DESCRIPTOR = 1, 2  # the bits of a WFL chunk's count, which say what it holds
_LOST_FOR_EACH_FOUND = 1024  # so that a few bytes cannot ask salvage for terabytes of filler

Piece = tuple[tuple[slice, ...], np.ndarray]


class Stored:
    """`strict` refuses damage anywhere in the slice; otherwise only the tiles that are asked for matter.

    With `salvage`, a lost tile reads as NaN, or as 0 in an integer track, and `note_damage` says where it was.
    """

    def __init__(self, file: EidFile, strict: bool = True, salvage: bool = False, threads: int | None = None) -> None:
        if Kind.WFL not in file.slices:
            file.whole(Kind.WFL)
        found = file.slices[Kind.WFL]
        self.salvage, self.threads = salvage, thread_count(threads)
        self.lost: dict[int, tuple[int, Box]] = {}  # by tile: its track and extent
        self.explained: set[int] = set()  # lost tiles that have had their note
        ends = [chunk for chunk in found.chunks[:1] + found.chunks[1:][-1:] if chunk.count != TILE]
        holder = next((chunk for chunk in ends if chunk.intact and chunk.count & ~TILE == DESCRIPTOR), None)
        if holder is None:
            raise FormatError(found.fault or "The WFL slice is damaged in its descriptor, without which none decodes.")
        self._fault = found.fault or next((chunk.damage for chunk in ends if not chunk.intact), None)
        if self._fault and strict and not salvage:
            raise FormatError(self._fault + _advice())

        self.version = file.header.version
        cursor = Cursor(holder.read(), self.version)
        self.descriptor: Descriptor = read_descriptor(cursor)
        self._firsts = [0, *accumulate(track.count(track.whole) for track in self.descriptor.tracks)]
        alone = holder.count == DESCRIPTOR | TILE
        if alone != (self._firsts[-1] == 1):
            raise malformed("its descriptor and its chunks disagree")
        self._only_tile = cursor.rest() if alone else None
        cursor.finish()
        self._chunks = {0: holder} if alone else {c.index - 1: c for c in found.chunks if c.count == TILE and c.index}
        self._numbers = sorted(self._chunks)
        if strict and not found.fault and len(found.chunks) > (1 if alone else self._firsts[-1] + 2):
            raise malformed("it has more chunks than its descriptor has tiles")

    def check(self, number: int, window: Box, sparse: bool = False) -> None:
        """Refuse a window that the file has too few chunks for. Call this before making room for it.

        `sparse` is for room that is laid out but not filled, which like salvage needs only some of the chunks.
        """
        needed = self.descriptor.tracks[number].count(window)
        first, end = (bisect.bisect_left(self._numbers, at) for at in self._firsts[number : number + 2])
        if needed > (_LOST_FOR_EACH_FOUND * (end - first + 1) if self.salvage or sparse else end - first):
            advice = f" Choose a part with {start_and_stop()}." if self.salvage else _advice()
            raise FormatError(
                f"The WFL slice holds only {end - first:,} of {needed:,} chunks.{'' if sparse else advice}"
            )

    def pieces(self, number: int, window: Box) -> Iterator[Piece]:
        """Decode a window of a track, as places within the window and their trials × channels × samples."""
        self.check(number, window)
        track = self.descriptor.tracks[number]
        jobs = (partial(self._tile, track, self._firsts[number] + at, box) for at, box in track.tiles(window))
        for tile, box, cube in in_order(jobs, min(self.threads, track.count(window))):
            if cube is None:
                cube = np.full([len(side) for side in box], np.nan if track.dtype.kind in "fc" else 0, track.dtype)
                self.lost[tile] = number, box
            shared = [range(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(box, window, strict=True)]
            yield _within(shared, window), cube[_within(shared, box)]

    def _tile(self, track: Track, tile: int, box: Box) -> tuple[int, Box, np.ndarray | None]:
        trials, channels, samples = map(len, box)
        chunk = self._chunks.get(tile)
        try:
            if chunk is None:
                raise FormatError(f"The WFL slice is cut or damaged: its chunk {tile + 1} is missing.")
            cursor = Cursor(chunk.read() if self._only_tile is None else self._only_tile, self.version)
            if track.packed:
                rows = unpack_tile(cursor.rest(), samples)
            else:
                from eidformat.wfl.tiles.tile import read_tile  # imports Numba

                rows = read_tile(cursor, (trials * samples, channels * track.parts), trials, track.real_type)
        except FormatError as error:
            if self.salvage:
                return tile, box, None
            raise FormatError(f"{error}{_advice() if self._only_tile is None else ''}") from None
        release(chunk.raw)
        values = (rows if track.parts == 1 else np.ascontiguousarray(rows)).view(track.dtype.newbyteorder("="))
        return tile, box, values.reshape(trials, samples, channels).swapaxes(1, 2)

    def note_damage(self) -> None:
        """Call this when all has been read: a note for damage that was passed over, and one for each lost tile."""
        if self._fault:
            note(self._fault)
        for tile, place in self.lost.items():
            if tile not in self.explained:
                note(self._loss(*place))

    def _loss(self, number: int, box: Box) -> str:
        track = self.descriptor.tracks[number]
        sides = zip(("trials", "channels", "samples"), box, track.whole, strict=True)
        parts = [f"{name} {side[0]} to {side[-1]}" for name, side, whole in sides if side != whole]
        where = ", ".join(parts or ["all"]) + (f" of track {number}" if len(self.descriptor.tracks) > 1 else "")
        return f"Lost, and filled with {'NaN' if track.dtype.kind in 'fc' else 0}: {where}."


class TrackReader:
    """Reads a track of channels × samples in stretches, decoding ahead on the threads but never past `end`."""

    def __init__(self, stored: Stored, number: int, end: int) -> None:
        self._stored, self._number, self.end = stored, number, end
        self._track = stored.descriptor.tracks[number]
        self._first, self._held = 0, np.empty((self._track.cube[1], 0), self._track.dtype)

    def read(self, start: int, stop: int) -> np.ndarray:
        if start < self._first or stop > self._first + self._held.shape[1]:
            kept = self._held[:, start - self._first :] if start >= self._first else self._held[:, :0]
            length = self._track.tile[2]
            ahead = min((math.ceil(stop / length) + self._stored.threads - 1) * length, self.end)
            box = *self._track.whole[:2], range(start + kept.shape[1], ahead)
            self._stored.check(self._number, box)
            held = np.empty((len(kept), ahead - start), kept.dtype)
            held[:, : kept.shape[1]] = kept
            for place, cube in self._stored.pieces(self._number, box):
                held[None, :, kept.shape[1] :][place] = cube
            self._first, self._held = start, held
        return self._held[:, start - self._first : stop - self._first]


def _advice() -> str:
    return f" The rest can be decoded with {option('salvage', True)}."


def _within(parts: list[range], box: Box) -> tuple[slice, ...]:
    return tuple(slice(part.start - side.start, part.stop - side.start) for part, side in zip(parts, box, strict=True))
