"""What a study holds, in the order of the manifest, with each recording's companions gathered to it."""

from collections.abc import Iterator
from pathlib import Path

from eegcodec.archives.manifest import is_file
from eegcodec.waveform import members_of

type Item = tuple[Path, ...]  # a folder, a link or a file; then a recording's companions


def walk(folder: Path) -> Iterator[Item]:
    """Links are never followed."""
    yield (folder,)
    for item in _items(folder):
        if item[0].is_dir(follow_symlinks=False):
            yield from walk(item[0])
        else:
            yield item


def total_size(folder: Path) -> int:
    return sum((parent / name).lstat().st_size for parent, _, names in folder.walk() for name in names)


def _items(folder: Path) -> Iterator[Item]:
    """A companion goes with the first recording that names it, and only if it is a plain file in the same folder."""
    names = sorted(path.name for path in folder.iterdir())
    recordings: dict[str, Item] = {}
    taken: set[Path] = set()
    for path in filter(is_file, map(folder.joinpath, names)):
        members = tuple(members_of(path))
        beside = all(member.parent == folder and is_file(member) for member in members)
        if len(members) > 1 and members[0] == path and beside and taken.isdisjoint(members):
            recordings[path.name] = members
            taken.update(members)
    for name in names:
        if name in recordings or folder / name not in taken:
            yield recordings.get(name, (folder / name,))
