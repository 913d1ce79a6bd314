"""What a WFL slice says about its signal, and how that signal is cut into tiles."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from eidformat.container import FIRST_VERSION
from eidformat.errors import FormatError, InputError
from eidformat.varint import pack_varint
from eidformat.wfl.fidelity import MODES
from eidformat.wfl.fields import Cursor, ceil_div, malformed, pack_blob, pack_bytes, pack_real

# Frozen
MAX_TRACKS = 1 << 14
MAX_AXES = 32
MAX_VALUES = 1 << 48
MAX_ATTACHED = 1 << 25  # bytes of metadata and attachments together
MAX_TILE_COLUMNS = 256
MAX_TILE_ROWS = 1 << 16
MAX_TILE_VALUES = 1 << 21
MAX_PACKED_TILE = 1 << 22  # bytes
_MAX_NAME = 1024  # bytes
TYPES = ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16", "b1", "f16", "c32")
HAS_X87 = (np.dtype(np.longdouble).itemsize, np.finfo(np.longdouble).nmant) == (16, 63)
_X87_TYPES = TYPES[-2:]  # other processors give these names to other bits
_TYPE_BITS = 0x0F  # of a track's type code: its place in TYPES
_BIG_ENDIAN = 0x10
_TRANSPOSED = 0x20
_PACKED = 0x40  # the whole type code of a packed track, which only the origin FILES has

Box = tuple[range, range, range]  # trials, channels, samples


class Origin(IntEnum):
    """What the input was. The numbers are frozen."""

    ARRAY = 0
    NPZ = 1
    TRIALS = 2
    EPOCHS = 3
    RAW = 4
    EDF = 5
    BRAINVISION = 6
    FILES = 7

    @property
    def version(self) -> int:
        """The first format version that has this origin."""
        return FIRST_VERSION if self <= Origin.BRAINVISION else 2


# Frozen
RECORDINGS = (Origin.RAW, Origin.EDF, Origin.BRAINVISION)


@dataclass(frozen=True)
class Track:
    """One array. Time is its last axis, or if `transposed` the one before; earlier axes count as trials."""

    dtype: np.dtype
    shape: tuple[int, ...]
    transposed: bool = False
    tile: tuple[int, ...] = field(default=(1, 1, 1), compare=False)
    packed: bool = False  # bytes on one axis, whose tiles are those of `eidformat.wfl.packed`

    @cached_property
    def cube(self) -> tuple[int, int, int]:
        """Trials, channels and samples."""
        *trials, rows, columns = (1, 1, *self.shape)
        return (math.prod(trials), columns, rows) if self.transposed else (math.prod(trials), rows, columns)

    @cached_property
    def whole(self) -> Box:
        trials, channels, samples = self.cube
        return range(trials), range(channels), range(samples)

    @property
    def parts(self) -> int:
        """Real numbers in a value."""
        return 2 if self.dtype.kind == "c" else 1

    @cached_property
    def real_type(self) -> np.dtype:
        """The native type that tiles are coded in."""
        kind = {"c": "f", "b": "u"}.get(self.dtype.kind, self.dtype.kind)
        return np.dtype(f"{kind}{self.dtype.itemsize // self.parts}")

    def spans(self, window: Box) -> list[range]:
        """Along each axis, which tiles overlap a window."""
        pairs = zip(window, self.tile, strict=True)
        return [range(part.start // size, ceil_div(part.stop, size) if all(window) else 0) for part, size in pairs]

    def count(self, window: Box) -> int:
        return math.prod(map(len, self.spans(window)))

    def tiles(self, window: Box) -> Iterator[tuple[int, Box]]:
        """The number and extent of each tile that overlaps a window, in the order of the file."""
        _, across, along = map(len, self.spans(self.whole))
        trials, channels, samples = self.spans(window)
        for trial, sample, channel in product(trials, samples, channels) if all(window) else ():
            sides = zip(self.whole, (trial, channel, sample), self.tile, strict=True)
            extent = [axis[at * size : (at + 1) * size] for axis, at, size in sides]
            yield (trial * along + sample) * across + channel, (extent[0], extent[1], extent[2])


@dataclass(frozen=True)
class Descriptor:
    origin: Origin
    tracks: tuple[Track, ...]
    name: str = ""  # of the input file; untrusted
    metadata: dict[str, Any] = field(default_factory=dict)
    attachments: tuple[bytes, ...] = ()
    mode: str = MODES[0]
    bound: float = 0

    def pack(self) -> bytes:
        text = b""
        if self.metadata:
            text = json.dumps(self.metadata, separators=(",", ":"), default=lambda value: value.tolist()).encode()
        blobs = [text, *self.attachments] if text or self.attachments else []
        if sum(map(len, blobs)) > MAX_ATTACHED or max(len(self.tracks), len(blobs)) > MAX_TRACKS:
            raise InputError(
                f"The input has {len(self.tracks):,} arrays and {sum(map(len, blobs)):,} bytes of headers and "
                f"metadata; the limits are {MAX_TRACKS:,} and {MAX_ATTACHED:,}."
            )
        fields = [pack_varint(self.origin), pack_varint(MODES.index(self.mode)), pack_real(self.bound)]
        fields += [pack_bytes(self.name.encode(errors="replace")), pack_varint(len(self.tracks))]
        return b"".join([*fields, *map(_pack_track, self.tracks), pack_varint(len(blobs)), *map(pack_blob, blobs)])


def _pack_track(track: Track) -> bytes:
    if track.packed:
        return b"".join(map(pack_varint, (_PACKED, *track.shape, track.tile[2])))
    order, name = track.dtype.str[0], track.dtype.str[1:]
    if name in _X87_TYPES and not HAS_X87:
        raise InputError(f"The format has no type for this platform's {track.dtype}. Convert it to 64 bits.")
    code = TYPES.index(name) | (_BIG_ENDIAN if order == ">" else 0) | (_TRANSPOSED if track.transposed else 0)
    return b"".join(map(pack_varint, (code, len(track.shape), *track.shape, *track.tile)))


def read_descriptor(cursor: Cursor) -> Descriptor:
    origin = Origin(cursor.integer("the origin", max(each for each in Origin if each.version <= cursor.version)))
    mode, bound = MODES[cursor.integer("the mode", len(MODES) - 1)], cursor.real()
    name = bytes(cursor.take(cursor.integer("the length of the name", _MAX_NAME))).decode(errors="replace")
    tracks = tuple(_read_track(cursor, origin) for _ in range(cursor.integer("the number of tracks", MAX_TRACKS, 1)))
    blobs, room = [], MAX_ATTACHED
    for _ in range(cursor.integer("the number of attachments", MAX_TRACKS)):
        blobs.append(cursor.blob(room))
        room -= len(blobs[-1])
    try:
        metadata = json.loads(blobs[0].decode()) if blobs and blobs[0] else {}
    except ValueError, RecursionError:
        metadata = None
    if not isinstance(metadata, dict):
        raise malformed("its metadata is not a JSON object")
    return Descriptor(origin, tracks, name, metadata, tuple(blobs[1:]), mode, bound)


def _read_track(cursor: Cursor, origin: Origin) -> Track:
    highest = _PACKED if origin == Origin.FILES else _TYPE_BITS | _BIG_ENDIAN | _TRANSPOSED
    code = cursor.integer("a track's type", highest)
    if code == _PACKED:
        size, each = cursor.integer("a length", MAX_VALUES), cursor.integer("a tile's bytes", MAX_PACKED_TILE, 1)
        return Track(np.dtype("u1"), (size,), tile=(1, 1, each), packed=True)
    if TYPES[code & _TYPE_BITS] in _X87_TYPES and not HAS_X87:
        raise FormatError("The signal is of x86's 16-byte floats, which NumPy lacks on this platform.")
    dtype = np.dtype((">" if code & _BIG_ENDIAN else "<") + TYPES[code & _TYPE_BITS])
    axes = cursor.integer("the number of axes", MAX_AXES, 2 if code & _TRANSPOSED else 0)
    shape = tuple(cursor.integer("the length of an axis", MAX_VALUES) for _ in range(axes))
    tile = tuple(cursor.integer("the side of a tile", MAX_TILE_ROWS, 1) for _ in range(3))
    track = Track(dtype, shape, bool(code & _TRANSPOSED), tile)
    rows, columns = tile[0] * tile[2], tile[1] * track.parts
    if math.prod(filter(None, shape)) > MAX_VALUES:
        raise malformed(f"the shape {shape} is past the limit of 2^48 values")
    if rows > MAX_TILE_ROWS or columns > MAX_TILE_COLUMNS or rows * columns > MAX_TILE_VALUES:
        raise malformed(f"tiles of {rows:,} rows × {columns:,} columns are past the limits")
    return track
