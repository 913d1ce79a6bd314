"""Parts of the trials: for estimates that do not need them all, and to hold out where runs cannot be."""

import math

import numpy as np

from eegcodec.data.folds import MAX_FOLDS


def evenly_spaced(rows: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of the rows, at equal steps from the first, without a copy."""
    return rows[:: math.ceil(len(rows) / most)]


def folds_within_labels(labels: np.ndarray, pictures: np.ndarray | None) -> np.ndarray:
    """Each trial's fold, such that a fold takes a stretch of every label's trials, and all of a picture's or none."""
    if pictures is not None:
        return folds_within_labels(labels[np.unique(pictures, return_index=True)[1]], None)[pictures]
    counts, places = np.bincount(labels), np.empty(len(labels), np.intp)
    places[np.argsort(labels, kind="stable")] = np.arange(len(labels))
    starts = np.cumsum(counts) - counts
    stretches = (places - starts[labels]) * np.minimum(counts, MAX_FOLDS)[labels] // counts[labels]
    return (stretches + starts[labels]) % MAX_FOLDS  # labels with few trials fill the folds in turn
