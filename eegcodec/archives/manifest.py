"""The list of all that an archive holds: a line of JSON for each folder, link and recording.

docs/archives.md gives its fields. Lines are in the order of a walk by name, so that lists are merged as streams and
memory does not grow with their length.
"""

import hashlib
import heapq
import json
import stat
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path, PurePath, PurePosixPath
from typing import Literal, Self

from eidformat.errors import FormatError

MANIFEST = "eidcodec-archive.jsonl"
WORK = ".eidcodec-work"  # the folder of a job that has not finished
VERSION = 1
ENCODED, ESCAPED = ".eid", ".copy"
PERMISSIONS = 0o777  # of a mode; set-user-id and its like are never restored

_LONGEST_LINE = 1 << 20  # bytes


@dataclass(frozen=True)
class Member:
    """A file, link or folder of the study."""

    name: str
    mode: int
    mtime_ns: int
    size: int = 0
    sha256: str = ""
    copied: bool = False  # whether the archive holds it as it is

    @classmethod
    def of(cls, path: Path, copied: bool = False) -> Self:
        status = path.lstat()
        if not stat.S_ISREG(status.st_mode):
            return cls(path.name, status.st_mode & PERMISSIONS, status.st_mtime_ns)
        return cls(path.name, status.st_mode & PERMISSIONS, status.st_mtime_ns, status.st_size, digest(path), copied)

    @property
    def copy_name(self) -> str:
        """A suffix keeps a copy apart from any name that the archive itself makes."""
        clashes = self.name.lower().endswith((ENCODED, ESCAPED, MANIFEST))
        return self.name + ESCAPED if clashes else self.name

    def matches(self, path: Path) -> bool:
        return is_file(path) and path.stat().st_size == self.size and digest(path) == self.sha256


@dataclass(frozen=True)
class Entry:
    """The first member is the one at `path`. A recording's other members are its companions, which lie beside it."""

    path: str  # from the top of the study, with /; the top itself is "."
    kind: Literal["folder", "link", "file"]
    members: tuple[Member, ...]
    target: str | None = None  # of a link
    encoded: str | None = None  # the SHA-256 of the .eid file that holds every member, if there is one

    @property
    def parts(self) -> tuple[str, ...]:
        return PurePosixPath(self.path).parts

    @property
    def size(self) -> int:
        return sum(member.size for member in self.members)

    def stored(self) -> dict[str, str]:
        """The SHA-256 of each file that the archive has for it, by name."""
        copies = {member.copy_name: member.sha256 for member in self.members if member.copied}
        return copies | ({self.members[0].name + ENCODED: self.encoded} if self.encoded else {})

    def line(self) -> bytes:
        return json.dumps(asdict(self)).encode() + b"\n"


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_file(path: Path) -> bool:
    return path.is_file(follow_symlinks=False)


def sealed(entries: Iterator[Entry]) -> Iterator[bytes]:
    """The lines of a manifest. The last holds the hash of the others."""
    running = hashlib.sha256()
    for entry in entries:
        running.update(line := entry.line())
        yield line
    yield json.dumps({"version": VERSION, "sha256": running.hexdigest()}).encode() + b"\n"


def read_manifest(archive: Path) -> Iterator[Entry]:
    """Check the whole list, and only then give its entries."""
    path = archive / MANIFEST
    running, last = hashlib.sha256(), b""
    for line in _lines(path):
        running.update(last)
        last = line
    try:
        version, expected = (json.loads(last)[key] for key in ("version", "sha256"))
    except ValueError, KeyError, TypeError, RecursionError:
        version, expected = VERSION, None
    if version != VERSION:
        raise FormatError(f"{path} has version {version!r:.20}; this eidcodec reads version {VERSION}.")
    if expected != running.hexdigest():
        raise FormatError(f"{path} is cut or damaged. Each .eid file beside it still decodes on its own.")
    return (_parse(line, path) for line in _lines(path) if line != last)


def read_journal(path: Path) -> Iterator[Entry]:
    """The entries that an unfinished job wrote down. A kill or a full disk may have cut the last."""
    return (_parse(line, path) for line in _lines(path) if line.endswith(b"\n"))


def merged(*lists: Iterator[Entry]) -> Iterator[Entry]:
    """One entry for each path: that of the last list which has it."""
    for _, entries in groupby(heapq.merge(*lists, key=lambda entry: entry.parts), lambda entry: entry.parts):
        yield list(entries)[-1]


def _lines(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while line := file.readline(_LONGEST_LINE):
            yield line


def _parse(line: bytes, path: Path) -> Entry:
    try:
        fields = json.loads(line)
        entry = Entry(**fields | {"members": tuple(Member(**member) for member in fields["members"])})
        valid = _is_valid(entry)
    except ValueError, KeyError, TypeError, IndexError, RecursionError:
        valid = False
    if not valid:
        raise FormatError(f"{path} has a malformed entry, or one that would lie outside the study: {line!r:.200}")
    return entry


def _is_valid(entry: Entry) -> bool:
    numbers = [number for member in entry.members for number in (member.mode, member.mtime_ns, member.size)]
    if not all(type(number) is int and abs(number) < 1 << 63 for number in numbers) or not entry.members:
        return False
    if not entry.parts:
        return entry.kind == "folder"
    names = [*entry.parts, *(member.name for member in entry.members)]
    held = {
        "folder": True,
        "link": isinstance(entry.target, str) and "\0" not in entry.target,
        "file": bool(entry.encoded) or all(member.copied for member in entry.members),
    }
    placed = entry.parts[0] != WORK and entry.members[0].name == entry.parts[-1]
    return held[entry.kind] and placed and all(map(_is_plain_name, names))


def _is_plain_name(name: str) -> bool:
    return name not in ("", "..") and "\0" not in name and PurePath(name).name == name
