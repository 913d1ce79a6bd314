"""Saves decoded trials as pictures, or as a table for spreadsheets."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from eegcodec.data.pictures import picture_bytes
from eegcodec.readers.table import save_table, write_table
from eegcodec.reports.lines import plain
from eegcodec.semantic.answers import Decoded
from eegcodec.support.files import STREAM, PathLike, atomic_path
from eegcodec.support.notes import note
from eidformat.errors import InputError

_COLUMNS = ("trial", "time", "label", "confidence", "caption", "unknown")
_SOURCE_COLUMNS = ("row", "marker")  # only where the file gives them


def png_of(result: Decoded, level: str) -> bytes:
    picture = getattr(result, level)
    if picture is None:
        cause = (
            f"unknown ({result.unknown}); --guess draws it anyway" if result.unknown else "omitted from the SCL slice"
        )
        raise InputError(f"Trial {result.trial} has no {level}: it is {cause}.")
    return picture_bytes(picture)


def save_pictures(
    results: Iterable[Decoded], trials: int, level: str, path: PathLike, force: bool
) -> Iterator[Decoded]:
    """Write one trial's picture as the PNG file `path`, or any number into the folder `path`; yield each trial."""
    single = Path(path).suffix.lower() == ".png"
    if single and trials > 1:
        raise InputError(f"The file has {trials:,} trials, so -o must be a folder, not the picture {path}.")
    if Path(path).suffix.lower() in (".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".webp"):
        raise InputError(f"Pictures are written as PNG; name the output {Path(path).with_suffix('.png')}.")
    missing = 0
    with atomic_path(path, force, stale=r"trial-\d+(-\d+)?\.png") as scratch:
        if not single:
            scratch.mkdir()
        for result in results:
            if single or getattr(result, level) is not None:
                target = scratch if single else scratch / f"trial-{result.trial:0{len(str(trials - 1))}}.png"
                target.write_bytes(png_of(result, level))
            else:
                missing += 1
            yield result
    if missing:
        note(f"{missing:,} of {trials:,} trials have no picture, being unknown or omitted. --guess draws unknown ones.")


def write_csv(results: Sequence[Decoded], path: PathLike, force: bool, captions: bool) -> None:
    """Write a row a trial to a file, or to stdout if `path` is "-". A name that ends in .tsv gets tabs.

    `unknown` holds the reason for a missing label.
    """
    columns = [column for column in _COLUMNS if captions or column != "caption"]
    columns += [column for column in _SOURCE_COLUMNS if any(getattr(each, column) is not None for each in results)]
    rows = ([getattr(result, column) for column in columns] for result in results)
    if path == STREAM:
        write_table(sys.stdout, columns, ([plain(c) if isinstance(c, str) else c for c in row] for row in rows))
        return
    with atomic_path(path, force) as scratch:
        save_table(scratch, columns, rows, tabs=Path(path).suffix.lower() == ".tsv")
