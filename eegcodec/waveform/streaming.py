"""What keeps memory flat however long a signal is."""

import mmap
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from operator import call
from pathlib import Path

import numpy as np

from eegcodec.support.files import drop_pages
from eidformat.errors import InputError

_MOST_THREADS = 8  # by default; each holds about 100 MB of work arrays


def thread_count(threads: int | None) -> int:
    if threads is not None and threads < 1:
        raise InputError(f"The number of threads is {threads}; it must be at least 1.")
    return threads or min(os.process_cpu_count() or 1, _MOST_THREADS)


def in_order[T](jobs: Iterable[Callable[[], T]], threads: int) -> Iterator[T]:
    """Run jobs on threads, taking only as many ahead as keep the threads busy."""
    if threads <= 1:
        yield from (job() for job in jobs)
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(call, jobs, buffersize=threads + 1)


class MappedOutput:
    """A file of a known size, filled in any order. Parts left unwritten are zeros and take no disk space."""

    def __init__(self, path: Path, head: bytes, size: int, needed: int | None = None) -> None:
        needed, free = size if needed is None else needed, shutil.disk_usage(path.parent).free
        if needed > free:
            raise InputError(f"The output needs {needed:,} bytes and the disk has {free:,} free.")
        with path.open("w+b") as file:
            file.write(head)
            file.truncate(len(head) + size)
            self._mapping = mmap.mmap(file.fileno() if head or size else -1, len(head) + size or 1)
        self._start, self._size = len(head), size

    @contextmanager
    def body(self) -> Iterator[np.ndarray]:
        """The bytes after the head, for one tile's worth of writing."""
        yield np.frombuffer(self._mapping, np.uint8, self._size, self._start)
        drop_pages(self._mapping)
