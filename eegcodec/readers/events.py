"""What the user says about events: which markers stand for which label, caption and picture."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from eegcodec.data.dataset import Dataset
from eegcodec.data.names import clean_text, marker_name
from eegcodec.readers.folder import OPTIONAL_COLUMNS, label_trials, read_captions
from eegcodec.readers.table import Table, read_table
from eegcodec.support.errors import listing, option
from eegcodec.support.files import PathLike
from eegcodec.support.notes import note
from eidformat.errors import InputError

Events = PathLike | Mapping[Any, Any]
MARKER_COLUMNS = ("marker", "value", "code", "trigger", "event")
LABEL_COLUMNS = ("label", "trial_type", "event_type")
EVENT_COLUMNS = (*LABEL_COLUMNS, *MARKER_COLUMNS, "duration", "sample", "stim_file", *OPTIONAL_COLUMNS)
EVENT_FILE_ENDINGS = ("-eve.fif", "_eve.fif", "-eve.fif.gz", ".eve", "-eve.txt")  # of MNE's event files


@dataclass(frozen=True)
class Stimulus:
    label: str
    caption: str | None = None
    image: Path | None = None


@dataclass(frozen=True)
class EventPlan:
    """Either a stimulus for each marker name, or a table or MNE event file with a row for each event."""

    stimuli: dict[str, Stimulus]
    table: Table | None = None
    event_file: Path | None = None

    @property
    def path(self) -> Path | None:
        """The file that lists the events of one source."""
        return self.table.path if self.table else self.event_file

    @property
    def has_onsets(self) -> bool:
        return "onset" in self.table if self.table else self.event_file is not None


def parse_events(events: Events) -> EventPlan:
    """Read `1=house,2=face`, a mapping from marker to label, or the path of a table."""
    if isinstance(events, Mapping):
        return EventPlan(_distinct((marker, Stimulus(clean_text(str(label)))) for marker, label in events.items()))
    if not isinstance(events, str | os.PathLike):
        raise InputError("events must be text such as 1=house,2=face, a dict from marker to label, or a table's path.")
    if os.path.exists(events):  # noqa: PTH110 (Path.exists raises on a list too long to be a file name)
        if os.fspath(events).casefold().endswith((*EVENT_FILE_ENDINGS, ".fif")):
            return EventPlan({}, event_file=Path(events))
        return _from_table(read_table(events, (*LABEL_COLUMNS, *MARKER_COLUMNS), ("onset", *EVENT_COLUMNS)))
    if not isinstance(events, str) or events.casefold().endswith((".csv", ".tsv", ".txt", ".xlsx", ".fif", ".eve")):
        raise InputError(f"The event table {events} does not exist.")
    pairs = [item.rpartition("=") for item in events.split(",") if item.strip()]
    if any("=" in marker for marker, _, _ in pairs) or len({sign for _, sign, _ in pairs}) != 1:
        raise InputError(
            f"Cannot read the events {events!r}. Write MARKER=LABEL with commas between, as in 1=house,2=face; "
            "text that contains a comma or = needs a table."
        )
    return EventPlan(
        _distinct((marker if sign else label, Stimulus(clean_text(label))) for marker, sign, label in pairs)
    )


def first_column(table: Table, names: Sequence[str]) -> str | None:
    """The first of these columns that holds anything. BIDS writes `n/a` for nothing."""
    return next((name for name in names if set(table.columns.get(name, ())) - {"", "n/a"}), None)


def table_stimuli(table: Table) -> list[Stimulus]:
    """Each row's stimulus."""
    column = first_column(table, (*LABEL_COLUMNS, *MARKER_COLUMNS))
    if column is None:
        raise InputError(f"{table.path} gives no label or marker in any row.")
    labels = table.text(column)
    captions = read_captions(table, labels)
    nothing = (None,) * len(table)
    return list(map(Stimulus, labels, captions or nothing, table.pictures("image") or nothing, strict=False))


def stimulus_columns(stimuli: Sequence[Stimulus]) -> dict[str, Any]:
    """The columns of a Dataset."""
    captions, images = tuple(each.caption for each in stimuli), tuple(each.image for each in stimuli)
    if any(images) and not all(images):
        note(f"{images.count(None)} of {len(images)} events have no picture, so the others' pictures are left out.")
    return {
        "labels": tuple(each.label for each in stimuli),
        "captions": captions if all(captions) else None,
        "images": images if all(images) else None,
    }


def mismatch(wanted: Iterable[str], found: Iterable[str], name: str) -> InputError:
    return InputError(
        f"{name} has no marker {listing(wanted)}. Markers found: {listing(sorted(set(found)), 40)}. "
        f"Names must match in full; set them with {option('events')}."
    )


def relabel(dataset: Dataset, plan: EventPlan) -> Dataset:
    """Apply events to trials that are cut already: their labels, or event codes, are the markers."""
    if plan.event_file:
        raise InputError(f"{plan.event_file} places events in a recording, but {dataset.trials.name} is cut already.")
    if plan.table is not None:
        if "label" not in plan.table:
            raise InputError(f"{plan.table.path} needs a label column, with one row for each trial.")
        rows = label_trials(dataset.trials, plan.table)
        given = ("labels", "captions", "images", "runs", "subjects", "splits")
        columns = {column: getattr(rows, column) or getattr(dataset, column) for column in given}
        return replace(dataset, **columns)
    markers = list(map(marker_name, dataset.labels))
    keep = np.array([marker in plan.stimuli for marker in markers])
    if not keep.any():
        raise mismatch(plan.stimuli, filter(None, markers), dataset.trials.name)
    if not keep.all():
        others = listing(marker for marker in markers if marker not in plan.stimuli)
        note(f"{dataset.trials.name}: left out {(~keep).sum()} trials with other markers ({others}).")
        dataset = dataset.select(keep)
    columns = stimulus_columns([plan.stimuli[marker] for marker in markers if marker in plan.stimuli])
    return replace(dataset, **{name: column for name, column in columns.items() if column})


def _from_table(table: Table) -> EventPlan:
    column = first_column(table, MARKER_COLUMNS)
    if "onset" in table or column is None:
        return EventPlan({}, table)
    stimuli = table_stimuli(table)
    return EventPlan(_distinct(zip(table.text(column), stimuli, strict=True), f"{table.path}: the"))


def _distinct(pairs: Iterable[tuple[object, Stimulus]], subject: str = "The") -> dict[str, Stimulus]:
    stimuli: dict[str, Stimulus] = {}
    for marker, stimulus in pairs:
        name = marker_name(marker)
        if not name or not stimulus.label:
            raise InputError(f"{subject} event {name}={stimulus.label} needs both a marker and a label.")
        if stimuli.setdefault(name, stimulus) != stimulus:
            raise InputError(f"{subject} marker {name!r} is given two different labels, captions or pictures.")
    if not stimuli:
        raise InputError("The events name no marker.")
    return stimuli
