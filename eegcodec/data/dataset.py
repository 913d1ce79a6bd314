"""Trials, and labelled trials, as every reader hands them to the codec."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

UNITS = {"V": 1e6, "mV": 1e3, "uV": 1.0, "nV": 1e-3}  # in microvolts


@dataclass(frozen=True)
class Trials:
    """`data` is trials × channels × samples, perhaps memory-mapped. Whatever the source does not state is None."""

    data: np.ndarray
    sfreq: float | None = None
    tmin: float | None = None  # seconds from the event to the first sample
    unit: str | None = None  # a key of UNITS
    channels: tuple[str, ...] | None = None
    onsets: np.ndarray | None = None  # each trial's event, in seconds from the start of its recording
    name: str = "the input"  # for messages
    rows: np.ndarray | None = None  # each trial's place in its array or table, where its own place does not give that
    markers: tuple[str, ...] | None = None  # what the recording calls the event at each onset
    repetitions: int = 1  # presentations averaged into each test trial

    def __len__(self) -> int:
        return len(self.data)

    def select(self, rows: np.ndarray) -> Trials:
        """Keep `rows`, given as indices or as a mask."""
        return replace(
            self,
            data=self.data[rows],
            onsets=None if self.onsets is None else self.onsets[rows],
            rows=None if self.rows is None else self.rows[rows],
            markers=self.markers and tuple(self.markers[row] for row in np.arange(len(self))[rows]),
        )


@dataclass(frozen=True)
class Dataset:
    """Trials in the order of recording. Each column has one entry a trial, or is None where the source lacks it."""

    trials: Trials
    labels: tuple[str, ...]
    captions: tuple[str, ...] | None = None
    images: tuple[Path, ...] | None = None
    runs: tuple[str, ...] | None = None
    subjects: tuple[str, ...] | None = None
    splits: tuple[str, ...] | None = None  # "train", "val" or "test"
    simulated: bool = False
    sorted: bool = False  # whether the rows were sorted afterwards, and so do not show the order of recording
    preprocessing: dict[str, Any] | None = None  # how the trials were cut from recordings; the model stores it

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def repetitions(self) -> int:
        return self.trials.repetitions

    def select(self, rows: np.ndarray) -> Dataset:
        """Keep `rows`, given as indices or as a mask."""
        rows = np.arange(len(self))[rows]
        columns: dict[str, Any] = {
            name: tuple(column[row] for row in rows)
            for name in ("labels", "captions", "images", "runs", "subjects", "splits")
            if (column := getattr(self, name)) is not None
        }
        return replace(self, trials=self.trials.select(rows), **columns)
