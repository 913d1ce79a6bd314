"""Bringing a dataset's pictures into its folder."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from PIL import Image

from eegcodec.support.errors import listing, option, reading
from eegcodec.support.notes import note
from eidformat.errors import InputError


@dataclass(frozen=True)
class Imported:
    """What an importer wrote."""

    shape: tuple[int, ...]  # trials × channels × samples
    splits: dict[str, int]  # trials in each

    def __str__(self) -> str:
        counts = ", ".join(f"{count} {split}" for split, count in self.splits.items())
        return f"{self.shape[0]} trials of {self.shape[1]} channels × {self.shape[2]} samples ({counts})"


def gather_pictures(
    names: Sequence[tuple[str, ...]], source: Path | None, folder: Path, link: bool
) -> dict[tuple[str, ...], Path] | None:
    """Copy or link pictures, each named by its path's parts, from `source` into the folder's `images`.

    Return where each readable one now lies, relative to the folder.
    """
    if source is None:
        note(f"No pictures were given ({option('images')}), so the folder cannot train the thumbnail layer.")
        return None
    placed, unusable = {}, []
    for parts in dict.fromkeys(names):
        if any(PureWindowsPath(part).name != part or part in ("", "..") for part in parts):
            raise InputError(f"The dataset names a picture {'/'.join(parts)!r} that would lie outside {source}.")
        stated = source.joinpath(*parts)
        spellings = (stated, *map(stated.with_suffix, (".JPEG", ".jpeg", ".jpg", ".JPG", ".png")))
        found = next((path for path in spellings if path.is_file()), None)
        if found is None or not _decodes(found):
            unusable.append("/".join(parts))
            continue
        placed[parts] = Path("images", *parts[:-1], found.name)
        target = folder / placed[parts]
        target.parent.mkdir(parents=True, exist_ok=True)
        if link:
            target.symlink_to(found.resolve())
        else:
            shutil.copyfile(found, target)
    if not placed:
        raise InputError(f"None of the pictures can be read in {source}; the first should be {source / unusable[0]}.")
    if unusable:
        note(
            f"{len(unusable)} pictures are missing or corrupt, and their trials are left out: {listing(unusable, 5)}. "
            f"Import without {option('images')} to keep every trial."
        )
    return placed


def _decodes(path: Path) -> bool:
    try:
        with reading(path, "a picture"), Image.open(path) as picture:
            picture.draft("RGB", (64, 64))  # a JPEG decodes far faster at a fraction of its size
            picture.load()
    except InputError:
        return False
    return True
