"""Which trials may be held out together, and whether a held-out score means anything."""

from collections.abc import Hashable, Iterable

import numpy as np

from eegcodec.data.dataset import Dataset

MAX_FOLDS = 5

_BLOCK_SHARE = 0.25  # of the label changes that a random order would have


def numbered[Key: Hashable](keys: Iterable[Key]) -> tuple[list[Key], np.ndarray]:
    """The distinct keys in order of appearance, and each key's place among them."""
    place: dict[Key, int] = {}
    rows = np.array([place.setdefault(key, len(place)) for key in keys], np.intp)
    return list(place), rows


def run_numbers(dataset: Dataset) -> np.ndarray:
    """Each trial's run, from 0. Data with fewer than two runs is cut into contiguous stretches."""
    blank = ("",) * len(dataset)
    names, runs = numbered(zip(dataset.subjects or blank, dataset.runs or blank, strict=True))
    return runs if len(names) > 1 else np.arange(len(dataset)) * min(MAX_FOLDS, len(dataset)) // len(dataset)


def fold_numbers(dataset: Dataset) -> np.ndarray:
    """The fold in which each trial is held out, or −1 for never. Rows of a `val` split are the only fold."""
    if dataset.splits and "val" in dataset.splits:
        return np.where(np.array(dataset.splits) == "val", 0, -1)
    if (by_person := _folds_of_people(dataset)) is not None:
        return by_person
    runs = run_numbers(dataset)
    count = runs.max() + 1
    return runs * min(MAX_FOLDS, count) // count


def held_out_units(dataset: Dataset, folds: np.ndarray) -> int:
    """How many independent things `folds` hold out: people, where training never sees them, or else trials."""
    if dataset.subjects:
        people, held = np.array(dataset.subjects), folds >= 0
        if all(len(set(folds[people == person].tolist())) == 1 for person in set(people[held])):
            return len(set(people[held]))
    return int((folds >= 0).sum())


def _folds_of_people(dataset: Dataset) -> np.ndarray | None:
    """Whole people, dealt in turn; None if there is one person, or if some fold has all the trials of a label."""
    if not dataset.subjects:
        return None
    folds, labels = numbered(dataset.subjects)[1] % MAX_FOLDS, numbered(dataset.labels)[1]
    present = np.zeros((labels.max() + 1, MAX_FOLDS), bool)
    present[labels, folds] = True
    return folds if (present.sum(axis=1) > 1).all() else None


def class_weights(classes: np.ndarray) -> np.ndarray:
    """Weights that sum to 1 and give each class that occurs an equal share."""
    weights = 1 / np.bincount(classes)[classes]
    return weights / weights.sum()


def balanced_accuracy(classes: np.ndarray, right: np.ndarray) -> float:
    return float(class_weights(classes) @ right)


def above_chance(classes: np.ndarray, accuracy: float, chance: float, errors: float = 2.33) -> bool:
    """Whether a balanced accuracy is that many standard errors above chance; by default, a one-sided test at 1%."""
    error = np.sqrt(chance * (1 - chance) * (class_weights(classes) ** 2).sum())
    return bool(accuracy > chance + errors * error)


def block_warning(labels: tuple[str, ...]) -> str | None:
    """A warning where trials of a class follow one another far more often than in a random order."""
    _, classes = numbered(labels)
    changes = int((classes[1:] != classes[:-1]).sum())
    expected = (len(classes) - 1) * (1 - ((np.bincount(classes) / len(classes)) ** 2).sum())
    if changes >= _BLOCK_SHARE * expected:
        return None
    return (
        f"Block design: each class sits in its own block of time (the label changes {changes} times; a random order "
        f"would give about {expected:.0f}). Slow drift alone can then tell the classes apart, so a score may not "
        "reflect any response to the stimuli."
    )
