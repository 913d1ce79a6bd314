"""Keeps embeddings on disk, because embedding a picture takes thousands of times longer than decoding a trial."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from eegcodec.support.notes import note

_WAIT_SECONDS = 30  # for another process that is writing


class EmbeddingCache:
    """One encoder's embeddings, by a digest of what was embedded. A cache that cannot be used only costs time."""

    def __init__(self, encoder: str) -> None:
        folder = Path(os.environ.get("EIDCODEC_CACHE") or user_cache_path("eidcodec", appauthor=False))
        self._path = folder / f"embeddings-{_identity(encoder)}.sqlite"
        self._usable = True

    def read(self, digests: Sequence[bytes]) -> dict[bytes, np.ndarray]:
        """Those of `digests` that it holds."""
        found = {}
        try:
            with self._opened() as database:
                for digest in digests:
                    if row := database.execute("SELECT vector FROM vectors WHERE digest = ?", (digest,)).fetchone():
                        found[digest] = np.frombuffer(row[0], "<f4")
        except (OSError, sqlite3.Error) as error:
            self._give_up(error)
        return found

    def write(self, vectors: Mapping[bytes, np.ndarray]) -> None:
        if not self._usable:
            return
        rows = [(digest, vector.astype("<f4").tobytes()) for digest, vector in vectors.items()]
        try:
            with self._opened() as database:
                database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
        except (OSError, sqlite3.Error) as error:
            self._give_up(error)

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self._path, timeout=_WAIT_SECONDS)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS vectors (digest BLOB PRIMARY KEY, vector BLOB)")
            yield database

    def _give_up(self, error: Exception) -> None:
        self._usable = False
        note(f"Embeddings cannot be kept in {self._path} ({error}). Set EIDCODEC_CACHE to another folder.")


def _identity(encoder: str) -> str:
    """Of a name, or of a folder as it is now, so that new weights in an old folder are another encoder."""
    parts: list[object] = [encoder]
    if Path(encoder).is_dir():
        files = sorted(path for path in Path(encoder).resolve().iterdir() if path.is_file())
        parts = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
