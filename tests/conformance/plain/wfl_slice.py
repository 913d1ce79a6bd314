"""The WFL slice: its chunks, its descriptor, and the tracks that its tiles make up."""

import itertools
import json
import math
from collections.abc import Iterator
from compression import zstd
from dataclasses import dataclass, field

from .container import File
from .conventions import RejectError, reject_if
from .wfl_conventions import Fields, Type
from .wfl_tile import read_tile

# For each value of a track's Type: its name, the type of its columns, and how many columns a channel has.
TYPES = [
    ("int8", Type(1, "b"), 1),
    ("uint8", Type(1, "B"), 1),
    ("int16", Type(2, "h"), 1),
    ("uint16", Type(2, "H"), 1),
    ("int32", Type(4, "i"), 1),
    ("uint32", Type(4, "I"), 1),
    ("int64", Type(8, "q"), 1),
    ("uint64", Type(8, "Q"), 1),
    ("float16", Type(2, "e"), 1),
    ("float32", Type(4, "f"), 1),
    ("float64", Type(8, "d"), 1),
    ("complex64", Type(4, "f"), 2),
    ("complex128", Type(8, "d"), 2),
    ("bool", Type(1, "B"), 1),
    ("float128", Type(16), 1),
    ("complex256", Type(16), 2),
]
TILE, DESCRIPTOR, BOTH = 1, 2, 3
FILES, PACKED = 7, 64  # an origin, and the Type that only it has
LAST_ORIGIN = {1: 6, 2: FILES}  # by version


class Track:
    def __init__(self, fields: Fields, origin: int) -> None:
        code = fields.bounded(0, PACKED if origin == FILES else PACKED - 1)
        self.packed = code == PACKED
        self.bits: dict[int, int] = {}  # by place in row-major order
        if self.packed:
            (self.name, self.type, self.parts), self.big_endian, self.transposed = TYPES[1], False, False
            self.trials, self.channels, self.samples = 1, 1, fields.bounded(0, 2**48)
            self.shape, self.tile_size = [self.samples], [1, 1, fields.bounded(1, 2**22)]
            return
        self.name, self.type, self.parts = TYPES[code & 15]
        self.big_endian, self.transposed = bool(code & 16) and self.type.size > 1, bool(code & 32)
        self.shape = [fields.varint() for _ in range(fields.bounded(0, 32))]
        reject_if(math.prod(filter(None, self.shape)) > 2**48, "too many values")
        reject_if(self.transposed and len(self.shape) < 2, "transposed, with fewer than two axes")
        *trials, channels, samples = [1, 1, *self.shape]
        self.trials = math.prod(trials)
        self.channels, self.samples = (samples, channels) if self.transposed else (channels, samples)
        self.tile_size = n, c, t = [fields.varint() for _ in range(3)]
        rows, columns = n * t, c * self.parts
        reject_if(not 1 <= rows <= 65536 or not 1 <= columns <= 256 or rows * columns > 2**21, "the tile size")

    def tiles(self) -> Iterator[tuple[range, range, range]]:
        """Give the trials, channels and samples of each tile."""

        def cut(total: int, size: int) -> Iterator[range]:
            return (range(first, min(first + size, total)) for first in range(0, total, size))

        n, c, t = self.tile_size
        if 0 not in self.shape:
            for trials in cut(self.trials, n):
                for samples in cut(self.samples, t):
                    for channels in cut(self.channels, c):
                        yield trials, channels, samples

    def put(self, columns: list[list[int]], trials: range, channels: range, samples: range) -> None:
        for (channel, part), column in zip(itertools.product(channels, range(self.parts)), columns, strict=True):
            for (trial, sample), bits in zip(itertools.product(trials, samples), column, strict=True):
                inside = sample * self.channels + channel if self.transposed else channel * self.samples + sample
                self.bits[(trial * self.channels * self.samples + inside) * self.parts + part] = bits

    def to_bytes(self) -> bytes:
        """Give the values in row-major order and the track's own byte order."""
        order = "big" if self.big_endian else "little"
        return b"".join(self.bits[place].to_bytes(self.type.size, order) for place in range(len(self.bits)))


@dataclass(frozen=True)
class Waveform:
    origin: int
    mode: int
    bound: float
    name: str
    tracks: list[Track]
    metadata: dict
    attachments: list[bytes]
    features: set[str] = field(default_factory=set)


def read_descriptor(fields: Fields, version: int) -> Waveform:
    origin, mode, bound = fields.bounded(0, LAST_ORIGIN[version]), fields.bounded(0, 2), fields.real()
    name = fields.take(fields.bounded(0, 1024)).decode(errors="replace")
    tracks = [Track(fields, origin) for _ in range(fields.bounded(1, 16384))]
    blobs: list[bytes] = []
    for _ in range(fields.bounded(0, 16384)):
        blobs.append(fields.blob(2**25 - sum(map(len, blobs))))
    try:
        metadata = json.loads(blobs[0].decode()) if blobs and blobs[0] else {}
    except ValueError as error:
        raise RejectError("the metadata is not JSON in UTF-8") from error
    reject_if(not isinstance(metadata, dict), "the metadata is not an object")
    return Waveform(origin, mode, bound, name, tracks, metadata, blobs[1:])


def read_packed(fields: Fields, size: int) -> list[int]:
    frame = zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: 23})
    try:
        data = frame.decompress(fields.take(fields.left), size + 1)
    except zstd.ZstdError as error:
        raise RejectError("an invalid Zstandard frame") from error
    reject_if(len(data) != size or not frame.eof or frame.unused_data, "a frame does not fill its tile")
    fields.features.add("packed")
    return list(data)


def decode_waveform(file: File, salvage: bool = False) -> Waveform:
    """Decode every tile. If `salvage`, make up those that are missing or rejected."""
    reject_if(not salvage and "wfl" not in file.whole, "the WFL slice is absent or not whole")
    described = [chunk for chunk in file.wfl[:1] + file.wfl[-1:] if chunk.count in (DESCRIPTOR, BOTH)]
    reject_if(not described, "no descriptor")
    fields = Fields(described[0].payload)
    waveform = read_descriptor(fields, file.version)
    places = ((track, tile) for track in waveform.tracks for tile in track.tiles())
    tiles = list(itertools.islice(places, 1025 * len(file.wfl) + 1))
    reject_if(len(tiles) > 1025 * len(file.wfl), "too many tiles to make up")
    reject_if((described[0].count == BOTH) != (len(tiles) == 1), "the count does not suit the number of tiles")
    if len(tiles) == 1:
        reject_if(file.wfl[-1].index > 0, "too many chunks")
        payloads = {0: fields.take(fields.left)}
    else:
        fields.finish()
        reject_if(file.wfl[-1].index > len(tiles) + 1, "too many chunks")
        payloads = {chunk.index - 1: chunk.payload for chunk in file.wfl if chunk.count == TILE}
    for k, (track, (trials, channels, samples)) in enumerate(tiles):
        rows, width = len(trials) * len(samples), len(channels) * track.parts
        try:
            reject_if(k not in payloads, f"tile {k} is missing")
            fields = Fields(payloads[k], file.version)
            if track.packed:
                columns = [read_packed(fields, rows)]
            else:
                columns = read_tile(fields, track.type, rows, width, len(samples))
            fields.finish()
            waveform.features.update(fields.features)
        except RejectError:
            if not salvage:
                raise
            reject_if(track.type.size > 8, "the padding of a 16-byte NaN is not specified")
            filler = track.type.bits(math.nan) if track.type.is_float else 0
            columns = len(channels) * [rows * [filler], rows * [0]][: track.parts]
        track.put(columns, trials, channels, samples)
    return waveform
