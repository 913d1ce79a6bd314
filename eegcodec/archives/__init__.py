"""A whole study as a mirror of `.eid` files: `packing` makes one, and `unpacking` restores or checks it."""

from pathlib import Path
from typing import Literal

from eegcodec.archives.packing import pack
from eegcodec.archives.running import Totals, Workers
from eegcodec.archives.unpacking import unpack
from eegcodec.support.files import PathLike
from eidformat.wfl.fidelity import Fidelity


def archive(
    study: PathLike,
    output: PathLike,
    *,
    effort: Literal["fast", "default", "best"] = "default",
    threads: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: bool = False,
) -> Totals:
    """Mirror a folder tree losslessly. Calling it again resumes, or adds new files.

    threads: how many files to work on at once. scheduler: a Dask cluster's address, whose workers see both folders.
    force: replace the archived form of a file that has changed.
    """
    return pack(Path(study), Path(output), Fidelity(effort=effort), Workers(threads, scheduler, progress), force)


def restore(
    source: PathLike,
    output: PathLike,
    *,
    threads: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: bool = False,
) -> Totals:
    """Bring back the study that `archive` mirrored. Calling it again resumes.

    threads, scheduler: as for `archive`. force: replace a file that differs from the archived one.
    """
    return unpack(Path(source), Path(output), Workers(threads, scheduler, progress), force)
