"""What archiving and restoring share: the workers, the progress bar, the work folder and the guard on the target."""

import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tqdm import tqdm

from eegcodec.archives.manifest import Entry
from eegcodec.support.errors import given, option, refuse_options
from eegcodec.support.extras import require_extra
from eegcodec.support.files import PRIVATE_FOLDER
from eegcodec.support.notes import held_notes, note
from eegcodec.waveform.streaming import thread_count
from eidformat.errors import EidError, InputError

_LOG_SECONDS = 10  # between reports of progress, where they go to a file
_JOBS_AHEAD = 32  # for each worker, so that one long file does not leave the others idle


@dataclass(frozen=True)
class Workers:
    threads: int | None = None
    scheduler: str | None = None  # the address of a Dask cluster
    progress: bool = False

    def __post_init__(self) -> None:
        if self.scheduler:
            refuse_options(given(threads=self.threads), f"without {option('scheduler')}")
            require_extra("dask", "A Dask cluster")
        thread_count(self.threads)


@dataclass(frozen=True)
class Outcome:
    """Of one job. Its notes and its fault come back with it, as it may have run on another machine."""

    entry: Entry | None
    notes: tuple[str, ...] = ()
    fault: str | None = None


@dataclass
class Totals:
    """What an archive holds."""

    files: int = 0
    original_bytes: int = 0
    archived_bytes: int = 0


type Job = Callable[[], Entry]


def run_jobs(jobs: Iterable[Job], workers: Workers, title: str, size: int) -> Iterator[Outcome]:
    """Outcomes in the order of the jobs. A fault in one file stops no other; a full disk stops them all."""
    pace = {"delay": 1} if sys.stderr.isatty() else {"delay": _LOG_SECONDS, "mininterval": _LOG_SECONDS}
    bar = tqdm(desc=title, total=size, unit="B", unit_scale=True, leave=False, disable=not workers.progress, **pace)
    with bar, _executor(workers) as (executor, count):
        for outcome in Executor.map(executor, _attempt, jobs, buffersize=_JOBS_AHEAD * count):
            for message in outcome.notes:
                note(message)
            bar.update(outcome.entry.size if outcome.entry else 0)
            yield outcome


def _attempt(job: Job) -> Outcome:
    with held_notes() as notes:
        try:
            return Outcome(job(), tuple(notes))
        except EidError as error:
            return Outcome(None, fault=str(error))
        except (PermissionError, FileNotFoundError) as error:
            return Outcome(None, fault=f"{error.filename}: {error.strerror}.")


@contextmanager
def _executor(workers: Workers) -> Iterator[tuple[Executor, int]]:
    if workers.scheduler is None:
        pool = ThreadPoolExecutor(count := thread_count(workers.threads))
        try:
            yield pool, count
        finally:
            pool.shutdown(cancel_futures=True)
        return
    from distributed import Client

    try:
        client = Client(workers.scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach the Dask scheduler {workers.scheduler}: {error}") from None
    with client:
        yield client.get_executor(pure=False), max(1, sum(client.nthreads().values()))


def apart(source: Path, target: Path) -> tuple[Path, Path]:
    """Both as absolute paths, which a cluster needs. Neither may hold the other, or the source would be written to."""
    if not source.is_dir():
        raise InputError(f"{source} is not a folder.")
    whole_source, whole_target = source.resolve(), target.resolve()
    if whole_target.is_relative_to(whole_source) or whole_source.is_relative_to(whole_target):
        raise InputError(f"One of {source} and {target} lies within the other. Choose a separate folder.")
    if not whole_target.parent.is_dir() or whole_target.is_file():
        raise InputError(f"Cannot make the folder {target}: it is a file, or {target.parent} does not exist.")
    return whole_source, whole_target


def folder_of(entry_path: str, top: Path) -> Path:
    """The folder below `top` in which an entry lies. No link may lead there, as it could lead anywhere."""
    folder = (top / entry_path).parent
    if folder.resolve() != folder:
        raise InputError(f"{folder} is reached through a link, so nothing is written there.")
    return folder


@contextmanager
def scratch_folder(work: Path) -> Iterator[Path]:
    """A folder within `work`, cleared of what a killed job left. It is removed again, and `work` too if empty."""
    if work.is_symlink():
        raise InputError(f"{work} is a link. Delete it.")
    scratch = work / "scratch"
    clear = partial(shutil.rmtree, scratch, ignore_errors=True)
    clear()
    scratch.mkdir(PRIVATE_FOLDER, parents=True)
    try:
        yield scratch
    finally:
        clear()
        with suppress(OSError):
            work.rmdir()
