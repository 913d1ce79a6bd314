"""Choosing rows of datasets, joining datasets, and dividing one into runs."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import PurePath
from typing import Any

import numpy as np

from eegcodec.data.channels import find_channels
from eegcodec.data.dataset import UNITS, Dataset, Trials
from eegcodec.readers.folder import split_name
from eegcodec.support.errors import listing, option
from eegcodec.support.notes import note
from eidformat.errors import InputError

STRETCHES = 5
GAP = 1.0  # seconds between the last sample of one stretch and the first of the next


def with_rows(datasets: Sequence[Dataset]) -> list[Dataset]:
    """Number the trials, through one source after another, so that they can be traced once some are left out."""
    numbered, first = [], 0
    for dataset in datasets:
        rows = first + np.arange(len(dataset)) if dataset.trials.rows is None else dataset.trials.rows
        numbered.append(replace(dataset, trials=replace(dataset.trials, rows=rows)))
        first += len(dataset)
    return numbered


def choose_rows(datasets: Sequence[Dataset], subject: object, split: str | None) -> list[Dataset]:
    """Keep one subject's rows, or one split's. A subject is `1`, `01` or `sub-01` alike, unless that is ambiguous."""
    if split is not None and split_name(split) is None:
        raise InputError(f"The split {split!r} is not train, val or test.")
    masks = [np.ones(len(dataset), bool) for dataset in datasets]
    for what, wanted in (("subject", subject), ("split", split and split_name(split))):
        if wanted is None:
            continue
        columns = [getattr(dataset, what + "s") for dataset in datasets]
        if None in columns:
            name = datasets[columns.index(None)].trials.name
            raise InputError(f"{name} has no {what} column, so {option(what)} cannot choose from it.")
        found = list(dict.fromkeys(cell for column in columns for cell in column))
        alike = [cell for cell in found if _subject_key(cell) == _subject_key(str(wanted))]
        matches = [str(wanted)] if str(wanted) in found else alike
        if len(matches) != 1:
            raise InputError(f"There is no {what} {wanted!r}; the data has {listing(found)}.")
        for mask, column in zip(masks, columns, strict=True):
            mask &= np.array(column) == matches[0]
    kept = [d if mask.all() else d.select(mask) for d, mask in zip(datasets, masks, strict=True) if mask.any()]
    if not kept:
        raise InputError(f"Subject {subject} has no trials in the split {split}.")
    return kept


def join(datasets: Sequence[Dataset]) -> Dataset:
    """Concatenate in the first one's channel order and unit. Each is a run, or keeps its runs under its own name."""
    first = datasets[0]
    if len(datasets) == 1:
        return first
    for other in datasets[1:]:
        if other.repetitions != first.repetitions or other.preprocessing != first.preprocessing:
            raise InputError(
                f"{first.trials.name} and {other.trials.name} were cut or averaged differently and cannot be joined. "
                "Give only recordings, or only trials that were prepared alike."
            )
    columns: dict[str, Any] = {}
    for column in ("labels", "captions", "images", "subjects", "splits"):
        parts = [getattr(dataset, column) for dataset in datasets]
        lacking = listing(d.trials.name for d, part in zip(datasets, parts, strict=True) if part is None)
        if None in parts and any(parts) and column == "splits":
            note(f"No split column in {lacking}: those trials are for training.")
            parts = [part or ("train",) * len(d) for d, part in zip(datasets, parts, strict=True)]
        elif None in parts and any(parts):
            note(f"No {column} in {lacking}, so those of the other sources are left out.")
        columns[column] = None if None in parts else tuple(cell for part in parts for cell in part)
    runs = [
        f"{name}/{run}" if run else name
        for name, dataset in zip(_distinct_names(datasets), datasets, strict=True)
        for run in dataset.runs or ("",) * len(dataset)
    ]
    return replace(
        first,
        trials=_join_trials([dataset.trials for dataset in datasets]),
        runs=tuple(runs),
        simulated=any(dataset.simulated for dataset in datasets),
        **columns,
    )


def in_stretches(dataset: Dataset) -> Dataset:
    """Divide one recording's trials into runs, with a gap so that no two runs share samples or a filter's memory."""
    trials = dataset.trials
    if trials.onsets is None or trials.sfreq is None or np.any(np.diff(trials.onsets) < 0):
        return dataset
    stretch = np.arange(len(trials)) * min(STRETCHES, len(trials)) // len(trials)
    spacing = trials.data.shape[2] / trials.sfreq + GAP
    keep = np.ones(len(trials), bool)
    for first in np.flatnonzero(np.diff(stretch)) + 1:
        keep[first:] &= trials.onsets[first:] >= trials.onsets[:first][keep[:first]][-1] + spacing
    message = f"{trials.name} is one recording, so {len(set(stretch[keep]))} stretches of it serve as runs"
    note(message + ("." if keep.all() else f"; {(~keep).sum()} trials in the gaps between them are left out."))
    runs = tuple(f"stretch {number + 1}" for number in stretch)
    divided = replace(dataset, runs=runs)
    return divided if keep.all() else divided.select(keep)


def _subject_key(text: str) -> str:
    return re.sub(r"^(sub(ject)?[-_ ]?)?0*(?=.)", "", text.strip().casefold())


def _distinct_names(datasets: Sequence[Dataset]) -> list[str]:
    names = [PurePath(dataset.trials.name).name for dataset in datasets]
    return names if len(set(names)) == len(names) else [f"{at}:{name}" for at, name in enumerate(names, 1)]


def _join_trials(parts: Sequence[Trials]) -> Trials:
    facts: dict[str, Any] = {}
    for fact in ("sfreq", "tmin", "unit", "channels"):
        stated = [part for part in parts if getattr(part, fact) is not None]
        facts[fact] = value = getattr(stated[0], fact) if stated else None
        for part in stated if fact in ("sfreq", "tmin") else ():
            if not math.isclose(getattr(part, fact), value, rel_tol=1e-4, abs_tol=1e-4):  # type: ignore[arg-type]
                raise InputError(f"{part.name} has {fact} {getattr(part, fact):g}, but {stated[0].name} has {value:g}.")
    unit, channels = facts["unit"], facts["channels"]
    if unit and (bare := [part.name for part in parts if part.unit is None]):
        raise InputError(f"{bare[0]} states no unit, but other sources are in {unit}. State it in all or in none.")
    shape = (len(channels) if channels else parts[0].data.shape[1], parts[0].data.shape[2])
    data = np.empty((sum(map(len, parts)), *shape), np.result_type(np.float32, *(part.data.dtype for part in parts)))
    start = 0
    for part in parts:
        rows = find_channels(channels, part.channels, part.name) if channels and part.channels else slice(None)
        if (found := part.data[0, rows].shape) != shape:
            raise InputError(
                f"{part.name} has {found[0]} channels × {found[1]} samples, "
                f"but {parts[0].name} has {shape[0]} × {shape[1]}."
            )
        data[start : start + len(part)] = part.data[:, rows]
        if unit and part.unit:
            data[start : start + len(part)] *= UNITS[part.unit] / UNITS[unit]
        start += len(part)
    for fact in ("onsets", "rows", "markers"):
        columns = [getattr(part, fact) for part in parts]
        if all(column is not None for column in columns):
            facts[fact] = tuple(chain(*columns)) if fact == "markers" else np.concatenate(columns)
    return Trials(data, name=f"{parts[0].name} and {len(parts) - 1} more", repetitions=parts[0].repetitions, **facts)
