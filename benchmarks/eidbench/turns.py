"""Divides trials into turns: in each, some are held out and the rest may be fitted to."""

from dataclasses import dataclass

import numpy as np

from eegcodec.data.dataset import Dataset
from eegcodec.data.fingerprints import among, fingerprints
from eegcodec.data.folds import MAX_FOLDS, numbered, run_numbers
from eegcodec.model.loaded import Model
from eegcodec.semantic.matching import match
from eidbench.settings import Settings
from eidformat.errors import InputError

_QUICK_TURNS = 2
_MOST_SINGLE_TURNS = 6  # more runs or subjects than this share _SHARED_TURNS turns
_SHARED_TURNS = 3


@dataclass(frozen=True)
class Turn:
    """Row numbers in the dataset. `train` is empty where a given model's training data is not at hand."""

    train: np.ndarray
    test: np.ndarray


def make_turns(dataset: Dataset, settings: Settings, model: Model | None) -> tuple[list[Turn], list[str]]:
    """The turns, and a warning for any test trials that had to be refused because training has seen them."""
    turns = _model_turn(dataset, model) if model else _training_turns(dataset, settings)
    if model:
        prints = np.concatenate([fingerprints(batch) for batch in match(dataset.trials, model).batches()])
        known = [model.fingerprints]
    else:
        prints = fingerprints(dataset.trials.data)
        known = [prints[turn.train] for turn in turns]
    seen = [among(prints[turn.test], held) for turn, held in zip(turns, known, strict=True)]
    refused, offered = sum(map(np.sum, seen)), sum(map(len, seen))
    source = f"model {model.id} was trained on them" if model else "copies of them are among the training trials"
    if refused == offered:
        raise InputError(f"All {offered:,} test trials are refused, because {source}. Give trials that are new.")
    turns = [
        Turn(np.union1d(turn.train, turn.test[mask]) if model else turn.train, turn.test[~mask])
        for turn, mask in zip(turns, seen, strict=True)
        if not mask.all()
    ]
    leak = f"Leak: {refused:,} of {offered:,} test trials were refused, because {source}."
    return turns, [leak] if refused else []


def trial_folds(count: int, seed: int) -> list[Turn]:
    """A random split, which puts neighbours in time on both sides."""
    return _leave_out(np.random.default_rng(seed).permutation(count) % MAX_FOLDS, np.arange(count))


def _model_turn(dataset: Dataset, model: Model) -> list[Turn]:
    test = np.array(dataset.splits or ()) == "test"
    if not test.any():
        return [Turn(np.empty(0, np.intp), np.arange(len(dataset)))]
    return [Turn(np.flatnonzero(~test), np.flatnonzero(test))]


def _training_turns(dataset: Dataset, settings: Settings) -> list[Turn]:
    if settings.split_by == "subject":
        return _subject_turns(dataset)[: _QUICK_TURNS if settings.quick else None]
    turns = []
    subjects = np.array(dataset.subjects or [""] * len(dataset))
    for subject in dict.fromkeys(subjects):
        rows = np.flatnonzero(subjects == subject)
        test = np.array(dataset.splits)[rows] == "test" if dataset.splits else np.zeros(len(rows), bool)
        if settings.split_by == "trial":
            own = [Turn(rows[turn.train], rows[turn.test]) for turn in trial_folds(len(rows), settings.options.seed)]
        elif test.any():
            own = [Turn(rows[~test], rows[test])]
        else:
            own = _leave_out(run_numbers(dataset if len(rows) == len(dataset) else dataset.select(rows)), rows)
        turns += own[:_QUICK_TURNS] if settings.quick else own
    return turns


def _subject_turns(dataset: Dataset) -> list[Turn]:
    """Where the data has a test split, only its rows are tested, and none of them is trained on."""
    names, subjects = numbered(dataset.subjects or ())
    if len(names) < 2:
        raise InputError(
            f"A split by subject needs a subject column with at least two subjects; {dataset.trials.name} has "
            f"{'one' if names else 'none'}."
        )
    turns = _leave_out(subjects, np.arange(len(dataset)))
    if (test := np.array(dataset.splits or ()) == "test").any():
        turns = [Turn(turn.train[~test[turn.train]], turn.test[test[turn.test]]) for turn in turns]
    return [turn for turn in turns if len(turn.test)]


def _leave_out(parts: np.ndarray, rows: np.ndarray) -> list[Turn]:
    """Hold out each of `parts`, which count from 0, or where they are many, every third."""
    if parts.max() >= _MOST_SINGLE_TURNS:
        parts = parts % _SHARED_TURNS
    return [Turn(rows[parts != part], rows[parts == part]) for part in np.unique(parts)]
