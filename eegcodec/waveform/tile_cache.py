"""Keeps the last few decoded tiles, for those who read many short windows."""

import copy
import math
from collections.abc import Iterator

import numpy as np

from eegcodec.waveform.stored import Piece, Stored
from eegcodec.waveform.view import StandIn
from eidformat.wfl.descriptor import Box

_KEPT_VALUES = 1 << 22  # a longer window is decoded on all threads, and not kept
_VALUES_FOR_A_THREAD = 1 << 19  # fewer are decoded before another thread would have started
_MOST_OLDER = 8  # tiles, besides those of the last window


class TileCache(StandIn):
    def __init__(self, stored: Stored) -> None:
        super().__init__(stored, stored.descriptor)
        self.lost, self.explained = stored.lost, stored.explained
        self._alone = copy.copy(stored)
        self._alone.threads = 1
        self._kept: dict[tuple[int, Box], np.ndarray] = {}  # replaced and never changed, so threads need no lock

    def check(self, number: int, window: Box, sparse: bool = False) -> None:
        self.stored.check(number, window, sparse)

    def pieces(self, number: int, window: Box) -> Iterator[Piece]:
        track = self.descriptor.tracks[number]
        each = math.prod(track.tile)
        if track.count(window) * each > _KEPT_VALUES:
            yield from self.stored.pieces(number, window)
            return
        boxes, kept = [box for _, box in track.tiles(window)], self._kept
        if missing := [box for box in boxes if (number, box) not in kept]:
            wanted = {(number, box): kept[number, box] for box in boxes if (number, box) in kept}
            wanted |= self._decode(number, missing, self.stored if each >= _VALUES_FOR_A_THREAD else self._alone)
            room = max(_KEPT_VALUES // each - len(wanted), 0)
            older = [item for item in kept.items() if item[0] not in wanted]
            self._kept = kept = dict(older[max(len(older) - min(room, _MOST_OLDER), 0) :]) | wanted
        for box in boxes:
            shared = [(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(box, window, strict=True)]
            yield _within(shared, window), kept[number, box][_within(shared, box)]

    @staticmethod
    def _decode(number: int, boxes: list[Box], stored: Stored) -> dict[tuple[int, Box], np.ndarray]:
        a, b, c = (
            range(min(side.start for side in sides), max(side.stop for side in sides))
            for sides in zip(*boxes, strict=True)
        )
        pieces = stored.pieces(number, (a, b, c))
        return {(number, (a[trials], b[channels], c[samples])): cube for (trials, channels, samples), cube in pieces}


def _within(parts: list[tuple[int, int]], box: Box) -> tuple[slice, ...]:
    return tuple(slice(start - side.start, stop - side.start) for (start, stop), side in zip(parts, box, strict=True))
