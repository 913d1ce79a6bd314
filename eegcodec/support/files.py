"""Reading without copying, and writing so that a failure leaves no output and harms no existing file."""

import mmap
import os
import re
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from eegcodec.support.errors import option
from eidformat.errors import InputError

PathLike = str | os.PathLike[str]
STREAM = "-"  # stands for stdin or stdout
PRIVATE_FOLDER = 0o700 if os.name == "posix" else 0o777  # on Windows, files would keep the restriction when moved


def map_file(path: PathLike) -> memoryview:
    """Return a file's bytes, mapped where it is a regular file so that only the parts used are read."""
    with Path(path).open("rb") as file:
        status = os.fstat(file.fileno())
        if stat.S_ISREG(status.st_mode) and status.st_size:
            return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        return memoryview(file.read())


def release(view: object) -> None:
    """If an array or memoryview is of a read-only mapped file, stop counting the pages read so far as our memory."""
    while isinstance(view, np.ndarray | memoryview):
        view = view.base if isinstance(view, np.ndarray) else view.obj
    if isinstance(view, mmap.mmap) and memoryview(view).readonly:
        drop_pages(view)


def drop_pages(mapping: mmap.mmap) -> None:
    if hasattr(mmap, "MADV_DONTNEED"):
        mapping.madvise(mmap.MADV_DONTNEED)


def check_free(path: PathLike, force: bool, *inputs: PathLike | None) -> None:
    """Refuse an output path that is taken, has no folder or is one of `inputs`. Call it before slow work, too."""
    path = Path(path)
    present = (source for source in inputs if source and os.access(source, os.F_OK))
    if path.exists() and any(map(path.samefile, present)):
        raise InputError(f"{path} is also an input, which would be lost. Choose another name.")
    if not path.absolute().parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if not force and path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise InputError(f"{path} already exists. Choose another name, or replace it with {option('force', True)}.")


@contextmanager
def atomic_path(path: PathLike, force: bool = False, stale: str | None = None) -> Iterator[Path]:
    """Yield a scratch path with the same name, to be made as a file or a folder; move it into place on success.

    A folder is merged into an existing one, file by file, so that `force` never deletes what it does not replace. The
    exception is `stale`, a pattern for the paths within it of numbered outputs, which two runs must not mix.
    """
    check_free(path, force)
    target = Path(path).resolve()
    if target.exists() and not (target.is_file() or target.is_dir()):
        raise InputError(f"{path} is a device or a pipe, which cannot be written atomically. Use - for stdout.")
    scratch = target.parent / f".eidcodec-{os.urandom(6).hex()}.partial"
    scratch.mkdir(PRIVATE_FOLDER)
    try:
        yield scratch / target.name
        check_free(path, force)
        leftovers = _leftovers(scratch / target.name, target, stale) if stale else []
        move_into_place(scratch / target.name, target)
        for leftover in leftovers:
            leftover.unlink()
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_file(path: PathLike, pieces: Iterable[bytes | memoryview], force: bool = False) -> int:
    """Write pieces atomically, and return the size."""
    with atomic_path(path, force) as scratch, scratch.open("wb") as file:
        return sum(file.write(piece) for piece in pieces)


def write_output(path: str, pieces: Iterable[bytes], force: bool) -> int:
    """Write to a file, atomically, or to stdout; return the size."""
    if path != STREAM:
        return write_file(path, pieces, force)
    size = sum(sys.stdout.buffer.write(piece) for piece in pieces)
    sys.stdout.buffer.flush()
    return size


def _leftovers(new: Path, old: Path, pattern: str) -> list[Path]:
    within = (path.relative_to(old) for path in old.rglob("*") if path.is_file())
    return [old / path for path in within if re.fullmatch(pattern, path.as_posix()) and not (new / path).exists()]


def move_into_place(source: Path, target: Path) -> None:
    """Move a finished file or folder to the disk and to its name. A file keeps the permissions of one it replaces."""
    if source.is_dir() and target.is_dir():
        for child in list(source.iterdir()):
            move_into_place(child, target / child.name)
        return
    if target.exists() and source.is_dir() != target.is_dir():
        raise InputError(f"{target} is a {'folder' if target.is_dir() else 'file'}, and the output is not. Rename one.")
    if source.is_file() and not source.is_symlink():
        with source.open("r+b") as file:
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, source)
    source.replace(target)
