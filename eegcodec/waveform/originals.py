"""Puts restored files in their places: under which names, and never over a file that was not meant."""

import filecmp
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from eegcodec.support.errors import listing, option
from eegcodec.support.files import PathLike, atomic_path, check_free, move_into_place
from eegcodec.support.notes import note
from eegcodec.waveform.formats import brainvision, edf
from eegcodec.waveform.restoring import Plan, is_folder, places_of, plan_files, write_files
from eegcodec.waveform.stored import Stored
from eidformat.errors import InputError
from eidformat.reader import EidFile
from eidformat.wfl.descriptor import Descriptor, Origin
from eidformat.wfl.members import read_members

_PLANS = {Origin.EDF: edf.plan, Origin.BRAINVISION: brainvision.plan, Origin.FILES: plan_files}
_SUFFIX = re.compile(r"(\.\w{1,16}){1,2}")


def restore_files(file: EidFile, target: PathLike, force: bool = False, threads: int | None = None) -> list[Path]:
    """Write the main file as `target`, and its companions beside it, unchanged and under their own names.

    Returns their paths. A full disk is an OSError, and leaves nothing behind.
    """
    stored, target = Stored(file, threads=threads), Path(target)
    plan = plan_of(stored)
    with with_companions(target, force) as scratch:
        write_files(stored, plan, places_of(plan.members, scratch))
    return places_of(plan.members, target)


def plan_of(stored: Stored) -> Plan:
    if stored.descriptor.origin not in _PLANS:
        raise InputError("The file holds a signal, and not the bytes of a file. Decode it.")
    return _PLANS[stored.descriptor.origin](stored)


def own_suffix(descriptor: Descriptor) -> str:
    """Of the main file or folder, for the origin FILES. Empty where any name will do."""
    suffix = descriptor.metadata.get("suffix")
    return suffix if isinstance(suffix, str) and _SUFFIX.fullmatch(suffix) else ""


def holds_folder(descriptor: Descriptor) -> bool:
    return descriptor.origin == Origin.FILES and is_folder(read_members(descriptor)[0])


def write_originals(stored: Stored, path: Path, folder: Path) -> None:
    """Write the origin FILES as `path` and beside it, to be moved to `folder`.

    A main file may name its companions, so they keep their names. Those that only add to its name follow it.
    """
    plan = plan_files(stored)
    main, places = plan.members[0], places_of(plan.members, path)
    if is_folder(main):
        write_files(stored, plan, places)
        return
    follows = [place for place in places[1:] if main.name and place.name.startswith(f"{main.name}.")]
    places = [
        path.with_name(path.name + place.name.removeprefix(main.name)) if place in follows else place
        for place in places
    ]
    write_files(stored, plan, places)
    for place in places[1:]:
        if path.name != main.name and not place.name.startswith(path.name) and _is_in_the_way(place, folder):
            raise InputError(
                f"{path.name} needs its {place.name} beside it, and {folder} has another file of that name, which "
                f"{option('force', True)} replaces only along with {main.name!r}. Choose another folder."
            )
    if places[1:]:
        note(f"Written beside it: {listing(place.name for place in places[1:])}.")


@contextmanager
def with_companions(path: Path, force: bool) -> Iterator[Path]:
    """As `atomic_path`, but the files written beside the scratch path are moved too, or none is."""
    folder = path.resolve().parent
    with atomic_path(path, force) as scratch:
        yield scratch
        companions = [file for file in scratch.parent.iterdir() if file != scratch]
        companions = [file for file in companions if not _is_there_already(file, folder)]
        for file in (*companions, *(scratch.rglob("*") if scratch.is_dir() else ())):
            place = folder / file.relative_to(scratch.parent)
            if place.is_symlink():
                raise InputError(f"{place} is a link, and may lead elsewhere. Remove it, or choose another folder.")
        for file in companions:
            check_free(folder / file.name, force)
        for file in companions:
            move_into_place(file, folder / file.name)


def _is_there_already(file: Path, folder: Path) -> bool:
    return (folder / file.name).is_file() and filecmp.cmp(file, folder / file.name, shallow=False)


def _is_in_the_way(file: Path, folder: Path) -> bool:
    return (folder / file.name).exists() and not _is_there_already(file, folder)
