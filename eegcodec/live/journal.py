"""Saving a stream. A `.eid` file is layer-major, so bytes go to a journal as they come and become a file at the end."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, islice
from pathlib import Path
from typing import BinaryIO

import numpy as np

from eegcodec.live.receiver import Arrival, Receiver
from eegcodec.model.loaded import Model
from eegcodec.semantic.latents import Latents, pack
from eegcodec.support.errors import plural
from eegcodec.support.files import PathLike, check_free, write_file
from eegcodec.support.notes import note, notes_to
from eidformat.container import MAX_TRIALS, Header, Kind, pack_chunk, pack_slice
from eidformat.errors import EidError, InputError
from eidformat.packets import ANNOUNCEMENT_BYTES
from eidformat.times import pack_times

_CHUNK = 512  # trials
_READ = 4096  # bytes


class Journal:
    """The bytes of a stream, kept as OUTPUT.journal until `save` has written OUTPUT."""

    def __init__(self, output: PathLike, force: bool, source: BinaryIO) -> None:
        self.output, self.path, self._force = output, Path(f"{output}.journal"), force
        check_free(output, force)
        if Path(output).exists() and not Path(output).is_file():
            raise InputError(f"{output} is not a regular file. Name a .eid file to write.")
        if _same(output, source):
            raise InputError(f"{output} is also the input, which would be lost. Choose another name.")
        self._recovering = _same(self.path, source)
        try:
            self._file = self.path.open("rb" if self._recovering else "x+b")
        except FileExistsError:
            command = f"eidcodec receive -o {shlex.quote(str(output))} < {shlex.quote(str(self.path))}"
            raise InputError(
                f"{self.path} holds the bytes of a `receive` that is running, failed or was killed. Use another name, "
                f"or save them and then delete it:\n{command}"
            ) from None

    def append(self, data: bytes) -> None:
        if not self._recovering:
            self._file.write(data)
            self._file.flush()
            os.fsync(self._file.fileno())

    def save(self, model: Model | None) -> None:
        """Write the file unless there is no trial, and note what was done. A failure keeps the journal."""
        try:
            with self._file, notes_to(lambda _: None):  # the live pass has said all that there is to say
                trials = _convert(self._file, model, self.output, self._force) if model else 0
        except (EidError, OSError) as error:
            raise InputError(f"{error}\nThe packets are kept in {self.path}; `receive` reads that file.") from None
        if not trials and self.path.stat().st_size > 2 * ANNOUNCEMENT_BYTES:  # the right model may yet decode them
            note(f"No trial was decoded, so there is no {self.output}. The bytes are kept in {self.path}.")
            return
        if not self._recovering:
            self.path.unlink()
        note(f"Wrote {self.output}: {plural(trials, 'trial')}." if trials else "No trial to save.")


def _same(path: PathLike, file: BinaryIO) -> bool:
    with suppress(OSError):  # no such path, or a source in memory
        return os.path.samestat(Path(path).stat(), os.fstat(file.fileno()))
    return False


def _convert(journal: BinaryIO, model: Model, output: PathLike, force: bool) -> int:
    parts: dict[Kind, list[tuple[int, bytes]]] = {kind: [] for kind in model.needs}
    used: set[Kind] = set()
    times: list[tuple[int, int, bytes]] = []
    for batch in _batches(_replay(journal, model)):
        # A chunk has a time for every trial or for none.
        for known, run in groupby(batch, lambda arrival: arrival.place.known):
            chunk = list(run)
            if known:
                seconds = np.array([arrival.place.time for arrival in chunk]) / 1000
                times.append((len(parts[Kind.OCL]), len(chunk), pack_times(seconds)))
            latents = _joined(model, [arrival.latents for arrival in chunk])
            for kind, part in parts.items():
                part.append((len(chunk), pack(model, latents, kind)))
            used.update(kind for kind, present in latents.present.items() if present.any())
    trials = sum(count for count, _ in parts[Kind.OCL])
    if trials > MAX_TRIALS:
        raise InputError(f"The stream has {trials:,} trials; one file holds at most {MAX_TRIALS:,}.")
    if trials:
        header = Header(tuple(sorted(used)), model.id)
        pieces = [header.packed, *(pack_chunk(header, Kind.TIMES, *part, last=part is times[-1]) for part in times)]
        pieces += [piece for kind in header.slices for piece in pack_slice(header, kind, parts[kind])]
        write_file(output, pieces, force)
    return trials


def _replay(journal: BinaryIO, model: Model) -> Iterator[Arrival]:
    receiver = Receiver(model)
    journal.seek(0)
    with suppress(EidError):  # another model or version: the live pass stopped here too, and says why
        while data := journal.read(_READ):
            yield from receiver.feed(data)


def _batches(arrivals: Iterator[Arrival]) -> Iterator[list[Arrival]]:
    """Read a batch ahead, so that later announcements have placed all that they can."""
    batch = list(islice(arrivals, _CHUNK))
    while batch:
        following = list(islice(arrivals, _CHUNK))
        yield batch
        batch = following


def _joined(model: Model, trials: Sequence[Latents]) -> Latents:
    joined = Latents(np.concatenate([trial.flags for trial in trials]), {}, {})
    for kind in model.needs:
        values = joined.values[kind] = np.zeros((len(trials), model.prior(kind).size), np.int32)
        present = joined.present[kind] = np.zeros(len(trials), bool)
        for row, trial in enumerate(trials):
            if kind in trial.values:
                values[row], present[row] = trial.values[kind][0], trial.present[kind][0]
    return joined
