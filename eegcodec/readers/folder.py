"""The dataset folder: trials.npy, trials.csv and dataset.json."""

import json
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from eegcodec.data.dataset import Dataset, Trials
from eegcodec.data.names import clean_text
from eegcodec.readers.checks import described_trials
from eegcodec.readers.table import Table, read_table, read_text, save_table
from eegcodec.support.errors import reading
from eegcodec.support.files import PathLike
from eegcodec.support.notes import note
from eidformat.errors import InputError

OPTIONAL_COLUMNS = ("caption", "image", "run", "subject", "split")
_FACTS = ("sfreq", "tmin", "unit", "channels")
_FLAGS = ("simulated", "sorted")
_SPLITS = {"training": "train", "valid": "val", "validation": "val", "dev": "val", "testing": "test"}


def read_folder(path: PathLike, pictures: bool = True) -> Dataset:
    """Read a dataset folder, its trials memory-mapped. Without `pictures`, the image column is passed over."""
    folder = Path(path)
    trials, description = _read_trials(folder)
    if not (folder / "trials.csv").is_file():
        raise InputError(f"{folder} has no trials.csv, which gives each trial's label.")
    dataset = label_trials(trials, read_table(folder / "trials.csv", ("label",), OPTIONAL_COLUMNS), pictures)
    flags = {name: description.get(name, False) for name in _FLAGS}
    if not all(isinstance(value, bool) for value in flags.values()):
        raise InputError(f"{folder / 'dataset.json'}: {' and '.join(_FLAGS)} must be true or false.")
    if isinstance(description.get("note"), str):
        note(clean_text(description["note"]))
    if unknown := sorted(set(description) - {*_FACTS, *_FLAGS, "repetitions", "note"}):
        note(f"{folder / 'dataset.json'}: passed over {unknown}; the keys read are {', '.join(_FACTS)}.")
    return replace(dataset, **flags)


def read_folder_trials(path: PathLike) -> Trials:
    """The trials of a dataset folder, which needs no trials.csv for this."""
    return _read_trials(Path(path))[0]


def read_npy(path: Path) -> np.ndarray:
    with reading(path, "a NumPy array of numbers (pickled objects are never loaded)"):
        return np.lib.format.open_memmap(path, mode="r")


def label_trials(trials: Trials, table: Table, pictures: bool = True) -> Dataset:
    """Join trials to a table with one row for each."""
    if len(table) != len(trials):
        raise InputError(
            f"{table.path} has {len(table)} rows (lines {table.lines[0]} to {table.lines[-1]}), but {trials.name} "
            f"has {len(trials)} trials (shape {trials.data.shape}). It needs one row a trial and nothing below them."
        )
    labels = table.text("label")
    captions = read_captions(table, labels)
    splits = table.optional("split")
    for row, split in enumerate(splits or ()):
        if split_name(split) is None:
            raise table.error(row, f"the split {split!r} is not train, val or test.")
    return Dataset(
        trials,
        labels,
        captions=captions,
        images=table.pictures("image") if pictures else None,
        runs=table.optional("run"),
        subjects=table.optional("subject"),
        splits=splits and tuple(split_name(split) or split for split in splits),
    )


def read_captions(table: Table, labels: tuple[str, ...]) -> tuple[str, ...] | None:
    """The caption column, with the label standing in for an empty cell."""
    cells = table.columns.get("caption", ())
    if not any(cells):
        return None
    if empty := cells.count(""):
        note(f"{table.path}: {empty} of {len(cells)} captions are empty; the label stands in.")
    return tuple(clean_text(cell) or label for cell, label in zip(cells, labels, strict=True))


def split_name(text: str) -> str | None:
    name = text.strip().casefold()
    return name if name in ("train", "val", "test") else _SPLITS.get(name)


def write_trials(folder: PathLike, blocks: Iterable[np.ndarray], dtype: DTypeLike = np.float32) -> np.ndarray:
    """Write trials.npy from blocks of trials × channels × samples, and return zeros of its shape that take no memory.

    The file is closed and unmapped on return, as Windows needs before its folder can be moved.
    """
    Path(folder).mkdir(parents=True, exist_ok=True)
    header: dict[str, Any] = {"descr": np.dtype(dtype).str, "fortran_order": False}
    count = 0
    with (Path(folder) / "trials.npy").open("wb") as file:
        for block in blocks:
            count += len(block)
            file.seek(0)  # NumPy leaves room in a header for the first axis to grow
            np.lib.format.write_array_header_1_0(file, header | {"shape": (count, *block.shape[1:])})
            file.seek(0, os.SEEK_END)
            file.write(np.ascontiguousarray(block, dtype).data)
    return np.broadcast_to(np.zeros((), dtype), (count, *block.shape[1:]))


def write_description(folder: PathLike, dataset: Dataset, caveat: str | None = None) -> None:
    """Write trials.csv and dataset.json. Pictures lie inside the folder, or are given relative to it.

    Every later reading of the folder repeats `caveat` as a note.
    """
    folder = Path(folder)
    images = dataset.images and [
        (image.relative_to(folder) if image.is_absolute() or image.is_relative_to(folder) else image).as_posix()
        for image in dataset.images
    ]
    cells = (dataset.labels, dataset.captions, images, dataset.runs, dataset.subjects, dataset.splits)
    columns = {name: column for name, column in zip(("label", *OPTIONAL_COLUMNS), cells, strict=True) if column}
    save_table(folder / "trials.csv", list(columns), zip(*columns.values(), strict=True))
    description = {fact: getattr(dataset.trials, fact) for fact in _FACTS} | {
        "simulated": dataset.simulated or None,
        "sorted": dataset.sorted or None,
        "repetitions": dataset.repetitions if dataset.repetitions > 1 else None,
        "note": caveat,
    }
    stated = {key: value for key, value in description.items() if value is not None}
    (folder / "dataset.json").write_text(json.dumps(stated, indent=2) + "\n", encoding="utf-8")


def write_folder(folder: PathLike, dataset: Dataset) -> None:
    """Write a dataset whose trials are at hand."""
    write_trials(folder, [dataset.trials.data], dataset.trials.data.dtype)
    write_description(folder, dataset)


def _read_trials(folder: Path) -> tuple[Trials, dict[str, Any]]:
    if not (folder / "trials.npy").is_file():
        raise InputError(f"{folder} is not a dataset folder: it has no trials.npy. For recordings, name the files.")
    description, path = {}, folder / "dataset.json"
    if path.exists():
        with reading(path, "JSON"):
            description = json.loads(read_text(path))
        if not isinstance(description, dict):
            raise InputError(f'{path} must hold one object, such as {{"sfreq": 250}}.')
        description = {key.casefold(): value for key, value in description.items()}
    facts = {fact: description.get(fact) for fact in _FACTS}
    if type(repetitions := description.get("repetitions", 1)) is not int or repetitions < 1:
        raise InputError(f"{path}: repetitions must be a whole number of 1 or more.")
    trials = described_trials(read_npy(folder / "trials.npy"), str(folder), **facts)
    return replace(trials, repetitions=repetitions), description
