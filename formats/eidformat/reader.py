"""Walk a `.eid` file and find which of its slices are whole."""

import re
from dataclasses import dataclass, field

from eidformat.container import (
    CONTENTS,
    FIRST_SKIPPABLE,
    MAX_CHUNK_TRIALS,
    MAX_TRIALS,
    WFL_MARKER,
    Chunk,
    Header,
    Kind,
    read_chunk,
    read_header,
)
from eidformat.errors import FormatError

_WFL_START = re.compile(b"[\x03\x83]" + WFL_MARKER)
_SEARCH_BUDGET = 4  # times the file's size in failed checksums, so that hunting for WFL chunks stays linear


@dataclass
class Slice:
    """The chunks found for one slice. `fault` says why they are not all of it."""

    chunks: list[Chunk] = field(default_factory=list)
    fault: str | None = None

    @property
    def size(self) -> int:
        return sum(len(chunk.raw) for chunk in self.chunks)

    @property
    def count(self) -> int:
        return sum(chunk.count for chunk in self.chunks)


@dataclass
class EidFile:
    """A parsed file. Semantic and skippable chunks are checked; WFL chunks are checked when read, to allow seeking."""

    header: Header
    size: int
    slices: dict[Kind, Slice] = field(default_factory=dict)
    skippable: list[Chunk] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)  # a line for each damaged skippable chunk
    trailing: int = 0
    checked_in_vain: int = 0  # bytes

    def whole(self, kind: Kind) -> Slice:
        """Return a slice, or raise the reason why it cannot be decoded."""
        if kind not in self.slices:
            written = ", ".join(CONTENTS[kind] for kind in self.slices)
            advice = " To keep it, encode losslessly or with a maximum error." if kind == Kind.WFL else ""
            raise FormatError(f"The file has no {kind.name} slice ({CONTENTS[kind]}), only {written}.{advice}")
        if fault := self.slices[kind].fault:
            raise FormatError(fault)
        return self.slices[kind]


def parse(buffer: bytes | memoryview) -> EidFile:
    """Index a file's chunks. Only a bad header, a reserved value or a broken limit raises; damage becomes a `fault`."""
    data = memoryview(buffer)
    header = read_header(data)
    file = EidFile(header, len(data))
    position = len(header.packed)
    blocked_by: Kind | None = None
    for kind in header.slices:
        found = file.slices[kind] = Slice()
        if kind == Kind.WFL:
            position = _walk_waveform(data, position, file, found)
        elif blocked_by is not None:
            found.fault = f"The {kind.name} slice is lost, because the {blocked_by.name} slice before it is not whole."
        else:
            position = _walk_semantic(data, position, file, kind)
        if found.fault and blocked_by is None:
            blocked_by = kind
    if blocked_by is None:
        file.trailing = len(data) - _pass_skippable(data, position, file)
    return file


def _pass_skippable(data: memoryview, position: int, file: EidFile) -> int:
    while (chunk := read_chunk(data, position, file.header)) and (chunk.kind >= FIRST_SKIPPABLE or chunk.reserved):
        if not _check(chunk, file):
            following = None if chunk.reserved else read_chunk(data, chunk.end, file.header)
            if following is None or not _check(following, file):
                break
            file.passed_over.append(f"Metadata, such as event times, is lost: it is damaged at byte {position}.")
        elif chunk.reserved:
            raise FormatError(
                f"The chunk at byte {position} has the reserved tag {chunk.tag:#04x}. It needs a newer eidcodec."
            )
        else:
            file.skippable.append(chunk)
        position = chunk.end
    return position


def _check(chunk: Chunk, file: EidFile) -> bool:
    file.checked_in_vain += 0 if chunk.intact else len(chunk.raw)
    return chunk.intact


def _walk_semantic(data: memoryview, position: int, file: EidFile, kind: Kind) -> int:
    found = file.slices[kind]
    while not (found.chunks and found.chunks[-1].last):
        position = _pass_skippable(data, position, file)
        chunk = read_chunk(data, position, file.header)
        if chunk is None or not chunk.intact or (chunk.kind, chunk.index) != (kind, len(found.chunks)):
            found.fault = _fault(kind, position, len(data))
            return position
        if not 1 <= chunk.count <= MAX_CHUNK_TRIALS:
            raise FormatError(f"The chunk at byte {position} claims {chunk.count:,} trials; 1 to 4,096 are allowed.")
        found.chunks.append(chunk)
        position = chunk.end
    if found.count > MAX_TRIALS:
        raise FormatError(f"The file claims {found.count:,} trials; the limit is {MAX_TRIALS:,}.")
    if [chunk.count for chunk in found.chunks] != [chunk.count for chunk in file.slices[Kind.OCL].chunks]:
        found.fault = f"The {kind.name} slice is damaged: its chunks do not cover the trials of the OCL slice."
    return position


def _walk_waveform(data: memoryview, position: int, file: EidFile, found: Slice) -> int:
    """Collect WFL chunks in rising order, searching for the next marker after any damage."""
    expected, start = 0, _pass_skippable(data, position, file)
    position = start
    while file.checked_in_vain < _SEARCH_BUDGET * len(data) and (match := _WFL_START.search(data, position)):
        chunk = read_chunk(data, match.start(), file.header)
        position = match.start() + 1
        if chunk is None or chunk.index < expected:
            continue
        in_step = chunk.offset == start and chunk.index == expected
        framed = chunk.end == len(data) if chunk.last else _WFL_START.match(data, chunk.end)
        if not (in_step and framed) and not _check(chunk, file):
            continue
        if chunk.index != expected:
            found.fault = found.fault or _fault(Kind.WFL, start, len(data))
        found.chunks.append(chunk)
        if chunk.last:
            return chunk.end
        expected = chunk.index + 1
        position = start = _pass_skippable(data, chunk.end, file)
    found.fault = found.fault or _fault(Kind.WFL, start, len(data))
    return len(data)


def _fault(kind: Kind, position: int, size: int) -> str:
    if position >= size:
        return f"The {kind.name} slice is cut: the file ends at byte {size}."
    return f"The {kind.name} slice is cut or damaged in the chunk at byte {position}."
