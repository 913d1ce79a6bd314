"""From users' files and objects to trials. Arrays and dataset folders need only NumPy; the rest loads on demand."""

import unicodedata
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from eegcodec.data.dataset import Dataset, Trials
from eegcodec.preprocessing.settings import Preprocessing, PreprocessingLike
from eegcodec.readers.checks import as_trials
from eegcodec.readers.combine import choose_rows, in_stretches, join, with_rows
from eegcodec.readers.events import Events, parse_events, relabel
from eegcodec.readers.formats import MATLAB, format_of
from eegcodec.readers.sources import is_mne_object, is_path, is_recording, open_source
from eegcodec.support.errors import UsageError, listing, option
from eegcodec.support.notes import note
from eidformat.errors import InputError

__all__ = ["is_recording", "read_dataset", "read_trials"]


def read_dataset(
    sources: object,
    *,
    events: Events | None = None,
    preprocessing: PreprocessingLike = None,
    subject: str | int | None = None,
    split: str | None = None,
) -> Dataset:
    """Labelled trials from one source or a list of them. Each file is a run; a lone recording is divided into runs.

    `preprocessing` applies to continuous recordings, and the result's `preprocessing` repeats it exactly.
    """
    parts = choose_rows(_read(sources, events, preprocessing, labels=True), subject, split)
    for part in parts:
        if not all(part.labels):
            raise InputError(
                f"{part.trials.name} has no labels. Give {option('events')} a table with a label column "
                "and one row a trial, or use a dataset folder."
            )
    dataset = join(parts)
    if preprocessing is not None and dataset.preprocessing is None:
        uncut = f"{dataset.trials.name} is cut into trials already, so no filter or window"
        if isinstance(preprocessing, Preprocessing):  # asked for, where a mapping is what some model has stored
            raise UsageError(f"{uncut} can be applied. Leave them out, or give the continuous recordings.")
        note(f"{uncut} was applied.")
    looks = {label: unicodedata.normalize("NFKC", label).casefold().rstrip(".") for label in set(dataset.labels)}
    spellings = Counter(looks.values())
    if alike := sorted(label for label, look in looks.items() if spellings[look] > 1):
        note(f"These labels differ only in letter case or form, and count as different ones: {listing(alike)}.")
    return dataset if dataset.runs or dataset.splits else in_stretches(dataset)


def read_trials(
    source: object,
    *,
    events: Events | None = None,
    preprocessing: PreprocessingLike = None,
    subject: str | int | None = None,
    split: str | None = None,
) -> Trials:
    """Trials, labelled or not. A bare array keeps its orientation, type and scale.

    Where an option chooses among them, the result's `rows` give the places that they had.
    """
    choosing = events is not None or subject is not None or split is not None
    if type(source) is np.ndarray and not choosing:
        return Trials(as_trials(source, "the input"))
    parts = _read(source, events, preprocessing, labels=False, table=choosing)
    return join(choose_rows(parts, subject, split)).trials


def _read(
    sources: object, events: Events | None, preprocessing: PreprocessingLike, labels: bool, table: bool = True
) -> list[Dataset]:
    plan = None if events is None else parse_events(events)
    sources = _as_list(sources)
    if plan and plan.path and len(sources) > 1:
        raise InputError(
            f"{plan.path} lists the events of one file, but {len(sources)} were given. Put a table beside each "
            "recording as NAME_events.tsv, or give one with the columns marker and label."
        )
    parts = [open_source(source, labels=table, pictures=labels) for source in sources]
    if plan and plan.has_onsets and is_path(sources[0]) and _may_be_recording(sources[0], parts[0]):
        from eegcodec.readers.recording import read_recording

        parts = [read_recording(sources[0])]
    datasets = [part for part in parts if isinstance(part, Dataset)]
    if len(datasets) == len(parts):
        datasets = with_rows(datasets) if table and not labels else datasets  # to be encoded, and chosen from
        return [relabel(dataset, plan) for dataset in datasets] if plan else datasets
    if datasets:
        raise InputError(f"{datasets[0].trials.name} is cut into trials already and cannot be joined with recordings.")
    from eegcodec.readers.cutting import cut_recordings

    return cut_recordings(parts, [source if is_path(source) else None for source in sources], plan, preprocessing)


def _may_be_recording(path: Any, opened: object) -> bool:
    """A short MATLAB matrix with a rate opens as one trial, but it is a recording if events are placed in it."""
    lone = isinstance(opened, Dataset) and len(opened) == 1 and opened.trials.sfreq is not None
    return lone and format_of(Path(path)) is MATLAB


def _as_list(sources: object) -> list[Any]:
    """A list of paths or objects is several sources; nested numbers, or a list of single trials, are one."""
    if not isinstance(sources, list | tuple):
        return [sources]
    if not sources:
        raise InputError("No data was given.")
    first = sources[0]
    whole = isinstance(first, Dataset | Trials | Mapping) or getattr(first, "ndim", 0) == 3
    if not (whole or is_path(first) or is_mne_object(first)):
        return [sources]
    seen = set()
    for path in filter(is_path, sources):
        if Path(path).resolve() in seen:
            raise InputError(f"{path} is given twice, which would test a model on its own training trials.")
        seen.add(Path(path).resolve())
    return list(sources)
