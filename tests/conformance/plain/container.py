"""The file: its header, its chunks, and which slices are whole."""

import zlib
from dataclasses import dataclass, field

from .conventions import Reader, RejectError, reject_if

SLICES = ("ocl", "icl", "scl", "wfl")
WFL, EVENT_TIMES, SOURCES = 3, 8, 9


@dataclass(frozen=True)
class Chunk:
    tag: int
    index: int
    count: int
    payload: bytes
    end: int
    checksum_holds: bool

    @property
    def kind(self) -> int:
        return self.tag & 15

    @property
    def last(self) -> bool:
        return self.tag >= 0x80


@dataclass
class File:
    data: bytes
    header: bytes
    listed: list[str]
    model_id: str | None
    semantic: dict[str, list[Chunk]] = field(default_factory=dict)  # whole slices only
    wfl: list[Chunk] = field(default_factory=list)
    skippable: list[Chunk] = field(default_factory=list)

    @property
    def version(self) -> int:
        return self.header[3]

    @property
    def whole(self) -> list[str]:
        wfl_is_whole = self.wfl and self.wfl[-1].last and self.wfl[-1].index == len(self.wfl) - 1
        return [*self.semantic, *(["wfl"] if wfl_is_whole else [])]


def read_header(data: bytes) -> File:
    reader = Reader(data)
    reject_if(reader.take(3) != b"EID", "wrong magic")
    version, slices = reader.byte(), reader.byte()
    reject_if(version not in (1, 2), "another version")
    reject_if(version == 2 and not slices & 8, "version 2 without a WFL slice")
    reject_if(slices >> 4, "a reserved bit of Slices")
    reject_if(not slices & 1 and slices != 8, "no OCL")
    model_id = reader.take(4).hex() if slices & 1 else None
    return File(data, data[: reader.at], [name for bit, name in enumerate(SLICES) if slices >> bit & 1], model_id)


def framed_chunk(file: File, at: int) -> Chunk | None:
    reader = Reader(file.data, at)
    try:
        tag = reader.byte()
        reject_if(tag & 15 == WFL and reader.take(2) != b"WF", "no marker")
        index, count, length = reader.varint(), reader.varint(), reader.varint()
        reject_if(length > 2**26, "too long")
        payload = reader.take(length)
        checksum = zlib.crc32(file.header + file.data[at : reader.at])
        stated = int.from_bytes(reader.take(4), "little")
    except RejectError:
        return None
    return Chunk(tag, index, count, payload, reader.at, stated == checksum)


def intact_chunk(file: File, at: int) -> Chunk | None:
    chunk = framed_chunk(file, at)
    return chunk if chunk and chunk.checksum_holds else None


def next_chunk(file: File, at: int) -> tuple[Chunk | None, int]:
    """Pass over skippable chunks; give the intact chunk after them, if there is one, and where it starts."""
    while chunk := framed_chunk(file, at):
        if chunk.checksum_holds:
            reject_if(chunk.tag & 0x70 or 4 <= chunk.kind <= 7, "a reserved kind or bit")
            if chunk.kind < 8:
                return chunk, at
            file.skippable.append(chunk)
        elif chunk.tag & 0x70 or chunk.kind < 8 or not intact_chunk(file, chunk.end):
            break
        at = chunk.end
    return None, at


def read_semantic_slice(file: File, name: str, at: int) -> int:
    chunks: list[Chunk] = []
    while not (chunks and chunks[-1].last):
        chunk, at = next_chunk(file, at)
        if chunk is None or chunk.kind != SLICES.index(name) or chunk.index != len(chunks):
            return at
        reject_if(not 1 <= chunk.count <= 4096, "a Count of 0 or above 4,096")
        chunks.append(chunk)
        at = chunk.end
    counts = [chunk.count for chunk in chunks]
    reject_if(sum(counts) > 2**24, "too many trials")
    if name == "ocl" or counts == [chunk.count for chunk in file.semantic["ocl"]]:
        file.semantic[name] = chunks
    return at


def read_wfl_slice(file: File, at: int) -> int:
    def continues(chunk: Chunk | None) -> bool:
        return chunk is not None and chunk.kind == WFL and (not file.wfl or chunk.index > file.wfl[-1].index)

    while not (file.wfl and file.wfl[-1].last):
        chunk, at = next_chunk(file, at)
        while not continues(chunk):
            at += 1
            if at >= len(file.data):
                return at
            chunk = intact_chunk(file, at) if file.data[at : at + 3] in (b"\x03WF", b"\x83WF") else None
        file.wfl.append(chunk)
        at = chunk.end
    return at


def read_file(data: bytes) -> File:
    file = read_header(data)
    at = len(file.header)
    for place, name in enumerate(file.listed):
        if name == "wfl":
            at = read_wfl_slice(file, at)
        elif len(file.semantic) == place:
            at = read_semantic_slice(file, name, at)
    if file.whole == file.listed:
        next_chunk(file, at)
    return file
