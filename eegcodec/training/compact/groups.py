"""Sorts trials into groups that share a template, and finds the attributes that still vary within a group."""

import numpy as np

from eegcodec.data.folds import numbered
from eegcodec.data.pictures import miniatures_of
from eegcodec.training.compact.views import Task
from eegcodec.training.fitted import Targets
from eegcodec.training.targets import MAX_ANCHOR_SIZE

_MIN_GROUP = 4  # trials, on average
_ATTRIBUTES = 16  # from captions, and as many from pictures


def candidate_tasks(targets: Targets) -> list[Task]:
    columns = [part.rows for part in (targets.labels, targets.captions, targets.pictures) if part is not None]
    return [Task(groups, int(groups.max()) + 1, _attributes(targets, groups)) for groups in groupings(columns)]


def groupings(columns: list[np.ndarray]) -> list[np.ndarray]:
    """By label, the first column, and before that by exact stimulus where those repeat enough.

    One label can span stimuli whose responses cancel, as the phases of a flicker do.
    """
    for depth in range(len(columns), 1, -1):
        stimuli, groups = numbered(zip(*columns[:depth], strict=True))
        if columns[0].max() + 1 < len(stimuli) <= min(MAX_ANCHOR_SIZE, len(groups) // _MIN_GROUP):
            return [groups, columns[0]]
    return [columns[0]]


def _attributes(targets: Targets, groups: np.ndarray) -> np.ndarray:
    parts = [np.empty((len(groups), 0), np.float32)]
    if targets.captions:
        parts.append(_components(_within(targets.captions.vectors[targets.captions.rows], groups), _ATTRIBUTES))
    if targets.pictures:
        miniatures = miniatures_of(targets.pictures.thumbnails) / 255
        parts.append(_components(_within(miniatures[targets.pictures.rows], groups), _ATTRIBUTES))
    joined = np.hstack(parts)
    return _components(joined, joined.shape[1]) if joined.shape[1] else joined


def group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    sums = np.zeros((groups.max() + 1, values.shape[1]))
    np.add.at(sums, groups, values)
    return sums / np.bincount(groups)[:, None]


def _within(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return values - group_means(values, groups)[groups]


def _components(values: np.ndarray, most: int) -> np.ndarray:
    """The leading principal components that vary at all, with unit variance."""
    centred = values - values.mean(axis=0, dtype=np.float64)
    variances, directions = (part[..., ::-1][..., :most] for part in np.linalg.eigh(centred.T @ centred / len(values)))
    varying = variances > 1e-7
    return np.asarray(centred @ directions[:, varying] / np.sqrt(variances[varying]), np.float32)
