"""From an input to the payloads of WFL chunks."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from eegcodec.support.notes import held_notes
from eegcodec.waveform.bounds import (
    Errors,
    Place,
    Reached,
    in_microvolts,
    note_fine_bound,
    refuse_erasing,
    stored_bound,
    with_unit,
)
from eegcodec.waveform.feeds import Contents, Feed
from eegcodec.waveform.formats import open_files, open_input
from eegcodec.waveform.stored import DESCRIPTOR, TILE
from eegcodec.waveform.streaming import in_order, thread_count
from eegcodec.waveform.triggers import find_triggers
from eidformat.container import CodedSignal, Header, Kind, pack_slice
from eidformat.wfl.descriptor import MAX_TILE_COLUMNS, MAX_TILE_ROWS, MAX_TILE_VALUES, Descriptor, Track
from eidformat.wfl.fidelity import Fidelity
from eidformat.wfl.packed import pack_tile

# Columns and values of a tile. Time for a sample grows with the columns, and memory with the values.
_TILES = {"fast": (128, 3 << 16), "default": (160, 1 << 20), "best": (MAX_TILE_COLUMNS, MAX_TILE_VALUES)}
_FEWEST_ROWS = 3072  # in a long signal's tiles, since each tile's predictor must pay for itself
_SHORT_SIGNAL = 3 << 18  # values; so few are soon decoded whole, and gain nothing from small tiles
_LARGEST_BOUND = 2.0**900  # leaves the coder room to multiply it without overflow
_SPARE_SHARE = 0.01  # the most of a file that a second copy of the descriptor may take
_TIGHTENINGS = 3  # of the bound of a channel whose RMS error is too large, before it is kept exactly
_TIGHTER = 0.98  # than its excess alone asks for, since each coding errs a little differently

type _CodedTile = tuple[bytes, Place, Errors | None]


@dataclass(frozen=True)
class Waveform(CodedSignal):
    reached: Reached  # grows as the parts are taken


def encode_signal(source: Any, fidelity: Fidelity, threads: int | None = None, unit: str | None = None) -> Waveform:
    """Return the parts for `eidformat.container.pack_slice`, and the version for the header before them.

    `source` is an array, Trials, an MNE Raw or Epochs, or the path of an array or a recording. It is opened and
    checked before this returns, and notes say what will not be kept of it. `unit` is that of an array.
    """
    contents = _open(source, fidelity, unit)
    refuse_erasing(contents, fidelity)
    note_fine_bound(contents, fidelity)
    return _encode(contents, fidelity, thread_count(threads))


def encode_files(paths: Sequence[Path], fidelity: Fidelity, threads: int | None = None) -> Waveform:
    """Hold exactly these files, whatever is in them, for `restore_files`: a main one, then some of its `members_of`."""
    return _encode(_with_tiles(open_files(paths, fidelity), fidelity), fidelity, thread_count(threads))


def signal_file(source: Any, fidelity: Fidelity, threads: int | None = None) -> bytes:
    """A whole `.eid` file that holds only the WFL slice, made without notes and at any bound, however coarse."""
    with held_notes():
        parts = _encode(_open(source, fidelity, None), fidelity, thread_count(threads))
    header = Header((Kind.WFL,), version=parts.version)
    return b"".join([header.packed, *pack_slice(header, Kind.WFL, parts)])


def _open(source: Any, fidelity: Fidelity, unit: str | None) -> Contents:
    return _with_tiles(with_unit(open_input(source, fidelity), unit), fidelity)


def _with_tiles(contents: Contents, fidelity: Fidelity) -> Contents:
    feeds = [replace(feed, track=_tiled(feed.track, fidelity.effort)) for feed in contents.feeds]
    return replace(contents, feeds=feeds)


def _encode(contents: Contents, fidelity: Fidelity, threads: int) -> Waveform:
    descriptor = Descriptor(
        contents.origin,
        tuple(feed.track for feed in contents.feeds),
        "",  # the input's name is often a person's, and nothing is restored from it
        contents.metadata or {},
        contents.attachments,
        fidelity.mode,
        stored_bound(contents, fidelity),
    )
    count = sum(track.count(track.whole) for track in descriptor.tracks)
    reached = Reached(fidelity, in_microvolts(contents))
    tiles = _tallied(in_order(_jobs(contents.feeds, fidelity), min(threads, count)), reached)
    return Waveform(max(descriptor.origin.version, fidelity.version), _parts(descriptor.pack(), tiles, count), reached)


def _tallied(tiles: Iterator[_CodedTile], reached: Reached) -> Iterator[bytes]:
    for packed, place, errors in tiles:
        if errors:
            reached.add(place, errors)
        yield packed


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
    if track.packed:
        return track

    def evenly(length: int, most: int) -> int:
        return max(math.ceil(length / max(math.ceil(length / most), 1)), 1)

    (trials, channels, samples), (columns, values) = track.cube, _TILES[effort]
    if trials * channels * samples * track.parts <= _SHORT_SIGNAL:
        values = max(values, _SHORT_SIGNAL)
    channels = evenly(channels, columns // track.parts)
    rows = min(max(values // (channels * track.parts), _FEWEST_ROWS), MAX_TILE_ROWS)
    length = evenly(samples, rows)
    return replace(track, tile=(evenly(trials, rows // length) if length == samples else 1, channels, length))


def _jobs(feeds: list[Feed], fidelity: Fidelity) -> Iterator[Callable[[], _CodedTile]]:
    """Reading happens here, on the caller's thread, as readers need not be safe on others."""
    for number, feed in enumerate(feeds):
        for _, box in feed.track.tiles(feed.track.whole):
            yield partial(_encode_tile, feed, feed.read(box), (number, box[1].start), fidelity)


def _encode_tile(feed: Feed, cube: np.ndarray, place: Place, fidelity: Fidelity) -> _CodedTile:
    if feed.track.packed:
        return pack_tile(cube, fidelity.effort), place, None
    from eidformat.wfl.tiles.roles import Tile  # imports Numba
    from eidformat.wfl.tiles.tile import encode_tile

    track, channels = feed.track, slice(place[1], place[1] + cube.shape[1])
    values = _as_matrix(cube, track, fidelity.effort)
    unit, gains = (
        np.broadcast_to(each, track.cube[1])[channels].repeat(track.parts) for each in (feed.unit, feed.gains)
    )
    with np.errstate(over="ignore"):
        bounds = np.minimum(fidelity.bound * unit, _LARGEST_BOUND) / math.sqrt(track.parts)

    def code(bounds: np.ndarray) -> tuple[bytes, np.ndarray]:
        return encode_tile(Tile(values, len(cube), fidelity, bounds, gains), feed.opaque)

    if feed.opaque or not bounds.any():
        return code(bounds)[0], place, None
    packed, errors = _within_bounds(code, values, np.where(find_triggers(values), 0, bounds), fidelity.mode)
    return packed, place, errors


def _as_matrix(cube: np.ndarray, track: Track, effort: str) -> np.ndarray:
    """Rows × columns of native real numbers, in the order in which the effort's coder goes through them."""
    native = track.dtype.newbyteorder("=")
    if effort == "fast" and track.parts == 1:
        return np.ascontiguousarray(cube.swapaxes(0, 1), native).reshape(cube.shape[1], -1).view(track.real_type).T
    return np.ascontiguousarray(cube.swapaxes(1, 2), native).reshape(-1, cube.shape[1]).view(track.real_type)


def _within_bounds(
    code: Callable[[np.ndarray], tuple[bytes, np.ndarray]], values: np.ndarray, bounds: np.ndarray, mode: str
) -> tuple[bytes, Errors]:
    """A coder aims at each channel's RMS bound. Here it is made to meet it."""
    asked, tightenings = bounds.copy(), 0
    while True:
        packed, restored = code(asked)
        errors = Errors.measure(values, restored, bounds, mode)
        over = errors.shares > 1
        if mode == "max-error" or not over.any():
            return packed, errors
        asked[over] *= _TIGHTER / errors.shares[over] if tightenings < _TIGHTENINGS else 0
        tightenings += 1
