"""From an input to the payloads of WFL chunks."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from eegcodec.readers.sources import is_path
from eegcodec.support.notes import held_notes
from eegcodec.waveform.feeds import Feed
from eegcodec.waveform.formats import open_input
from eegcodec.waveform.stored import DESCRIPTOR, TILE
from eegcodec.waveform.streaming import in_order, thread_count
from eidformat.container import CodedSignal, Header, Kind, pack_slice
from eidformat.wfl.descriptor import MAX_TILE_COLUMNS, MAX_TILE_ROWS, MAX_TILE_VALUES, Descriptor, Track
from eidformat.wfl.fidelity import Fidelity

# Columns and values of a tile. Time for a sample grows with the columns, and memory with the values.
_TILES = {"default": (160, 1 << 20), "best": (MAX_TILE_COLUMNS, MAX_TILE_VALUES)}
_LARGEST_BOUND = 2.0**900  # leaves the coder room to multiply it without overflow
_SPARE_SHARE = 0.01  # the most of a file that a second copy of the descriptor may take


def encode_signal(source: Any, fidelity: Fidelity, threads: int | None = None) -> CodedSignal:
    """Return the parts for `eidformat.container.pack_slice`, and the version for the header before them.

    `source` is an array, Trials, an MNE Raw or Epochs, or the path of an array or a recording. It is opened and
    checked before this returns, and notes say what will not be kept of it.
    """
    threads = thread_count(threads)
    opened = open_input(source, fidelity)
    feeds = [replace(feed, track=_tiled(feed.track, fidelity.effort)) for feed in opened.feeds]
    descriptor = Descriptor(
        opened.origin,
        tuple(feed.track for feed in feeds),
        Path(source).name if is_path(source) else "",
        opened.metadata or {},
        opened.attachments,
        fidelity.mode,
        fidelity.bound,
    )
    count = sum(track.count(track.whole) for track in descriptor.tracks)
    parts = _parts(descriptor.pack(), in_order(_jobs(feeds, fidelity), min(threads, count)), count)
    return CodedSignal(descriptor.origin.version, parts)


def signal_file(source: Any, fidelity: Fidelity, threads: int | None = None) -> bytes:
    """A whole `.eid` file that holds only the WFL slice, made without notes."""
    with held_notes():
        parts = encode_signal(source, fidelity, threads)
    header = Header((Kind.WFL,), version=parts.version)
    return b"".join([header.packed, *pack_slice(header, Kind.WFL, parts)])


def _parts(descriptor: bytes, tiles: Iterator[bytes], count: int) -> Iterator[tuple[int, bytes]]:
    if count == 1:
        yield DESCRIPTOR | TILE, descriptor + next(tiles)
        return
    yield DESCRIPTOR, descriptor
    size = 0
    for tile in tiles:
        size += len(tile)
        yield TILE, tile
    if len(descriptor) < _SPARE_SHARE * size:
        yield DESCRIPTOR, descriptor


def _tiled(track: Track, effort: str) -> Track:
    def evenly(length: int, most: int) -> int:
        return max(math.ceil(length / max(math.ceil(length / most), 1)), 1)

    (trials, channels, samples), (columns, values) = track.cube, _TILES[effort]
    channels = evenly(channels, columns // track.parts)
    rows = min(values // (channels * track.parts), MAX_TILE_ROWS)
    length = evenly(samples, rows)
    return replace(track, tile=(evenly(trials, rows // length) if length == samples else 1, channels, length))


def _jobs(feeds: list[Feed], fidelity: Fidelity) -> Iterator[Callable[[], bytes]]:
    """Reading happens here, on the caller's thread, as readers need not be safe on others."""
    for feed in feeds:
        for _, box in feed.track.tiles(feed.track.whole):
            yield partial(_encode_tile, feed, feed.read(box), slice(box[1].start, box[1].stop), fidelity)


def _encode_tile(feed: Feed, cube: np.ndarray, channels: slice, fidelity: Fidelity) -> bytes:
    from eidformat.wfl.tiles.roles import Tile  # imports Numba
    from eidformat.wfl.tiles.tile import encode_tile

    track = feed.track
    rows = np.ascontiguousarray(cube.swapaxes(1, 2), track.dtype.newbyteorder("=")).reshape(-1, cube.shape[1])
    values = rows.view(track.real_type)
    unit, gains = (
        np.broadcast_to(each, track.cube[1])[channels].repeat(track.parts) for each in (feed.unit, feed.gains)
    )
    with np.errstate(over="ignore"):
        bounds = np.minimum(fidelity.bound * unit, _LARGEST_BOUND) / math.sqrt(track.parts)
    return encode_tile(Tile(values, len(cube), fidelity, bounds, gains), feed.opaque)
