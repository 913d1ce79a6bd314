"""The parts of a `.eid` file, header and chunk, to bytes and back. `eidformat.reader` walks a whole file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from zlib_ng.zlib_ng import crc32

from eidformat.errors import FormatError
from eidformat.varint import pack_varint, read_varint

MAGIC = b"EID"
FIRST_VERSION = 1
LATEST_VERSION = 2  # adds to the WFL slice alone, and is written only where a file uses what it adds
MODEL_ID_BYTES = 4
MAX_PAYLOAD = 1 << 26
MAX_CHUNK_TRIALS = 4096
MAX_TRIALS = 1 << 24

WFL_MARKER = b"WF"
FIRST_SKIPPABLE = 8
FIRST_DEPENDENT = 12  # skippable kinds from here up describe the slices, and go stale if one is dropped

_HEADER_BYTES = 5  # before the model's id
_CRC_BYTES = 4
_KIND_BITS = 0x0F  # of a chunk's tag
_RESERVED_BITS = 0x70
_LAST_BIT = 0x80


class Kind(IntEnum):
    OCL = 0
    ICL = 1
    SCL = 2
    WFL = 3
    TIMES = 8
    SOURCES = 9


SEMANTIC = (Kind.OCL, Kind.ICL, Kind.SCL)
SLICES = (*SEMANTIC, Kind.WFL)
CONTENTS = dict(zip(SLICES, ("labels", "captions", "pictures", "the waveform"), strict=True))


@dataclass(frozen=True)
class Header:
    """Which slices were written, and the model (eight hex digits) that the semantic ones need."""

    slices: tuple[Kind, ...]
    model_id: str | None = None
    version: int = FIRST_VERSION

    @cached_property
    def packed(self) -> bytes:
        mask = sum(1 << kind for kind in self.slices)
        return MAGIC + bytes([self.version, mask]) + bytes.fromhex(self.model_id or "")

    @cached_property
    def crc(self) -> int:
        """Where every chunk's checksum starts, so that each one covers the header too."""
        return crc32(self.packed)


@dataclass(frozen=True)
class CodedSignal:
    """The (count, payload) parts of a WFL slice, made as they are taken, and the format version that they need."""

    version: int
    parts: Iterator[tuple[int, bytes]]

    def __iter__(self) -> Iterator[tuple[int, bytes]]:
        return self.parts


@dataclass(frozen=True)
class Chunk:
    """One chunk as found in a file. Trust its fields only once `intact` is true or `read` has returned."""

    tag: int
    index: int
    count: int
    offset: int
    raw: memoryview
    payload_start: int
    header_crc: int

    @property
    def kind(self) -> int:
        return self.tag & _KIND_BITS

    @property
    def last(self) -> bool:
        return bool(self.tag & _LAST_BIT)

    @property
    def reserved(self) -> bool:
        return bool(self.tag & _RESERVED_BITS) or Kind.WFL < self.kind < FIRST_SKIPPABLE

    @property
    def end(self) -> int:
        return self.offset + len(self.raw)

    @cached_property
    def intact(self) -> bool:
        stated = int.from_bytes(self.raw[-_CRC_BYTES:], "little")
        return crc32(self.raw[:-_CRC_BYTES], self.header_crc) == stated

    @property
    def damage(self) -> str:
        """What to say where it is not intact."""
        return f"The {Kind(self.kind).name} slice is damaged in the chunk at byte {self.offset}."

    def read(self) -> memoryview:
        """Return the payload, checked."""
        if not self.intact:
            raise FormatError(self.damage)
        return self.raw[self.payload_start : -_CRC_BYTES]


def read_header(data: memoryview) -> Header:
    if data[:3] != MAGIC[: len(data)]:
        raise FormatError(f"Not a .eid file: it starts with {bytes(data[:3])!r}, not {MAGIC!r}. `encode` makes one.")
    if not data:
        raise FormatError("The file is empty.")
    if len(data) < _HEADER_BYTES:
        raise FormatError(f"The file is cut inside its header, after {len(data)} bytes.")
    version, mask = data[3], data[4]
    if not FIRST_VERSION <= version <= LATEST_VERSION:
        raise FormatError(
            f"The file has format version {version}; this eidcodec reads versions {FIRST_VERSION} to "
            f"{LATEST_VERSION}. Upgrade it."
        )
    if mask >> len(SLICES):
        raise FormatError(f"The header sets reserved bits ({mask:#04x}): it is damaged or from a newer eidcodec.")
    slices = tuple(kind for kind in SLICES if mask >> kind & 1)
    if version > FIRST_VERSION and Kind.WFL not in slices:
        raise FormatError(f"The header is damaged: it has format version {version}, which needs a WFL slice, and none.")
    if slices == (Kind.WFL,):
        return Header(slices, version=version)
    if Kind.OCL not in slices:
        raise FormatError("The header is damaged: it lists neither an OCL slice nor a WFL slice alone.")
    if len(data) < _HEADER_BYTES + MODEL_ID_BYTES:
        raise FormatError(f"The file is cut inside its header, after {len(data)} bytes.")
    return Header(slices, data[_HEADER_BYTES : _HEADER_BYTES + MODEL_ID_BYTES].hex(), version)


def read_chunk(data: memoryview, offset: int, header: Header) -> Chunk | None:
    """Frame the chunk at `offset` without checking it; None where its fields run past the file or a limit."""
    if offset >= len(data):
        return None
    tag = data[offset]
    position = offset + 1 + (len(WFL_MARKER) if tag & _KIND_BITS == Kind.WFL else 0)
    try:
        index, position = read_varint(data, position)
        count, position = read_varint(data, position)
        length, position = read_varint(data, position)
    except FormatError:
        return None
    end = position + length + _CRC_BYTES
    if length > MAX_PAYLOAD or end > len(data):
        return None
    return Chunk(tag, index, count, offset, data[offset:end], position - offset, header.crc)


def pack_chunk(header: Header, kind: int, index: int, count: int, payload: bytes | memoryview, last: bool) -> bytes:
    if len(payload) > MAX_PAYLOAD:
        raise FormatError(f"A chunk of {len(payload):,} bytes is past the limit of {MAX_PAYLOAD:,}.")
    marker = WFL_MARKER if kind == Kind.WFL else b""
    fields = b"".join(map(pack_varint, (index, count, len(payload))))
    body = b"".join((bytes([kind | _LAST_BIT * last]), marker, fields, payload))
    return body + crc32(body, header.crc).to_bytes(_CRC_BYTES, "little")


def pack_slice(header: Header, kind: int, parts: Iterable[tuple[int, bytes | memoryview]]) -> Iterator[bytes]:
    """Turn one or more (count, payload) parts into chunks, looking one ahead to mark the last."""
    remaining = iter(parts)
    part: tuple[int, bytes | memoryview] | None = next(remaining)
    index = 0
    while part is not None:
        following = next(remaining, None)
        yield pack_chunk(header, kind, index, *part, last=following is None)
        part, index = following, index + 1
