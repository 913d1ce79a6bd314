"""The origin `files`: its list of files, and its table of the runs in which their samples lie."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from eidformat.wfl.descriptor import MAX_VALUES, Descriptor, Track
from eidformat.wfl.fields import malformed
from eidformat.wfl.regions import RUN, Region
from eidformat.wfl.streams import Progress, write_deflated
from eidformat.wfl.tables import print_table

# Frozen
MAX_RUNS = 1 << 22
_COLUMNS = ("track", *(RUN.names or ()))
_ROW_BYTES = 8 * len(_COLUMNS)


@dataclass(frozen=True)
class Member:
    """One file. With a `filter`, the regions, the leftovers and `size` are of a plain twin that it is made from."""

    name: str  # untrusted; within a folder, a path with slashes, which ends in one for an empty folder
    size: int
    crc: int | None = None  # of the original, if it must come back unchanged
    filter: dict[str, Any] | None = None

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value is not None}


def read_members(descriptor: Descriptor) -> list[Member]:
    entries, tracks = descriptor.metadata.get("files"), descriptor.tracks
    if len(tracks) < 2 or not all(track.packed for track in tracks[-2:]):
        raise malformed("its last two tracks are not packed")
    if not isinstance(entries, list) or not entries or not all(isinstance(entry, dict) for entry in entries):
        raise malformed("its list of files is missing")
    members = [Member(*map(entry.get, ("name", "size", "crc", "filter"))) for entry in entries]
    for member in members:
        sized = type(member.size) is int and 0 <= member.size <= MAX_VALUES
        optional = isinstance(member.crc, int | None) and isinstance(member.filter, dict | None)
        if not (isinstance(member.name, str) and sized and optional):
            raise malformed("one of its files has no valid name, size, checksum or filter")
    if tracks[-2].shape[0] % _ROW_BYTES or tracks[-2].shape[0] > MAX_RUNS * _ROW_BYTES:
        raise malformed(f"its table is not of whole runs, or of more than {MAX_RUNS:,}")
    return members


def apply_filter(member: Member, twin: np.ndarray, file: IO[bytes], progress: Progress) -> None:
    """Write the file that is made from a twin."""
    stated = member.filter or {}
    try:
        if stated.get("kind") == "deflate":
            write_deflated(twin, stated, file, progress)
        elif stated.get("kind") == "table":
            for piece in print_table(twin, stated):
                file.write(piece)
                progress(twin)
        else:
            raise ValueError("one of its files has an unknown filter")
    except ValueError as error:
        raise malformed(str(error)) from None


def pack_regions(regions: Sequence[Region]) -> np.ndarray:
    """The table's bytes, for regions of the first tracks in order."""
    runs = np.concatenate([np.empty(0, RUN), *(region.runs for region in regions)])
    runs["offset"] = np.diff(runs["offset"], prepend=0)
    tracks = np.repeat(np.arange(len(regions)), [len(region.runs) for region in regions])
    return np.array([tracks, *(runs[name] for name in _COLUMNS[1:])], "<i8").reshape(-1).view(np.uint8)


def read_regions(table: np.ndarray, tracks: Sequence[Track]) -> dict[int, Region]:
    """By track; one without runs is no part of any file. Check them with `check_regions`."""
    numbers, *columns = table.view("<i8").reshape(len(_COLUMNS), -1)
    if len(numbers) and (numbers[0] < 0 or numbers[-1] >= len(tracks) or (numbers[1:] < numbers[:-1]).any()):
        raise malformed("its runs are out of order, or of no track")
    runs = np.empty(len(numbers), RUN)
    for name, column in zip(_COLUMNS[1:], columns, strict=True):
        runs[name] = np.cumsum(column) if name == "offset" else column
    used, firsts = np.unique(numbers, return_index=True)
    parts = zip(used.tolist(), np.split(runs, firsts[1:]), strict=False)
    return {number: Region(tracks[number], part) for number, part in parts}
