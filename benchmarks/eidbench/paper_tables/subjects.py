"""One subject's trials, and the folder in which their finished work is kept."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from eegcodec.data.dataset import Dataset
from eegcodec.support.files import write_file
from eidformat.errors import InputError

Row = dict[str, float] | str  # a method's figures, or why there are none
Rows = dict[str, Row]


@dataclass(frozen=True)
class Subject:
    name: str
    training: Dataset  # the train and val rows
    test: Dataset
    folder: Path

    @property
    def samples(self) -> int:
        """In all the test trials."""
        return int(self.test.trials.data.size)

    @cached_property
    def unseen(self) -> list[str] | None:
        """The test labels, where none of them is in training; the receiver then chooses among these."""
        return sorted(set(self.test.labels)) if set(self.test.labels).isdisjoint(self.training.labels) else None

    def top1(self, labels: list[str | None]) -> float:
        return float(np.mean([given == wanted for given, wanted in zip(labels, self.test.labels, strict=True)]))

    def remembered(self, name: str, recipe: object, compute: Callable[[], Any]) -> Any:
        """What `compute` gives, kept as JSON under a name that stands for all that it depends on."""
        path = self.folder / f"{name}-{key_of(recipe)}.json"
        if not path.exists():
            write_file(path, [json.dumps(compute()).encode()])
        try:
            return json.loads(path.read_bytes())
        except ValueError:
            raise InputError(f"{path} is damaged. Remove it, and it will be computed again.") from None


def subject_rows(dataset: Dataset) -> dict[str, np.ndarray]:
    """Each subject's rows. Every subject is checked now, and not after days of work on the others."""
    name = dataset.trials.name
    if dataset.splits is None:
        raise InputError(
            f"{name} has no split column, and the paper's tables are scored on an official split.\n"
            "Mark each row train, val or test, or run `eidcodec bench` without --paper-tables to hold out runs."
        )
    subjects, splits = np.array(dataset.subjects or ("all",) * len(dataset)), np.array(dataset.splits)
    names = sorted(set(subjects.tolist()), key=lambda subject: (len(subject), subject))
    for subject in names:
        if lacking := sorted({"train", "test"} - set(splits[subjects == subject].tolist())):
            whose = f"Subject {subject} of {name}" if dataset.subjects else name
            raise InputError(f"{whose} has no rows marked {lacking[0]}; the paper's tables need train and test rows.")
    return {subject: np.flatnonzero(subjects == subject) for subject in names}


def open_subject(dataset: Dataset, name: str, rows: np.ndarray, folder: Path) -> Subject:
    assert dataset.splits is not None
    tested = np.array(dataset.splits)[rows] == "test"
    folder.mkdir(exist_ok=True)
    return Subject(name, dataset.select(rows[~tested]), dataset.select(rows[tested]), folder)


def folder_name(dataset: Dataset, name: str, rows: np.ndarray) -> str:
    """Holds a hash of the subject's trials, texts and pictures, so that work on other data is never reused."""
    trials = dataset.trials
    digest = hashlib.sha256(repr((trials.data.shape[1:], trials.sfreq, trials.unit, trials.channels)).encode())
    columns = [column for column in (dataset.labels, dataset.captions, dataset.runs, dataset.splits) if column]
    for row in rows:
        digest.update(trials.data[row].tobytes() + repr([column[row] for column in columns]).encode())
    if dataset.images:
        paths = [dataset.images[row] for row in rows]
        hashes = {path: hashlib.sha256(path.read_bytes()).digest() for path in set(paths)}
        digest.update(b"".join(hashes[path] for path in paths))
    return f"subject-{re.sub(r'[^0-9A-Za-z]+', '-', name)[:40]}-{digest.hexdigest()[:12]}"


def key_of(*recipe: object) -> str:
    return hashlib.sha256(json.dumps(recipe, sort_keys=True).encode()).hexdigest()[:12]
