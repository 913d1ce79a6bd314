"""Which datasets get a forward model, and which of their trials are held out."""

import numpy as np

from eegcodec.data.dataset import Dataset
from eegcodec.embeddings.clip import CLIP
from eegcodec.embeddings.images import DEFAULT_IMAGE_MODEL
from eegcodec.support.errors import option
from eegcodec.training.fitted import Targets
from eegcodec.training.options import NO_IMAGE_MODEL, Options
from eegcodec.training.sampling import folds_within_labels
from eidformat.errors import InputError

FEW_LABELS = 128  # up to this many are told apart by a classifier of their own

_MANY_PICTURES = 100
_LEAST_PICTURES = 20  # from which a regression can be validated
_FLAT_SHARE = 0.5  # of a drawing's neighbouring pixels are equal, and few of a photograph's


def image_model_for(targets: Targets, options: Options) -> str | None:
    """The encoder to learn against: the one named, or the default where there are many photographs."""
    count = len(targets.pictures.thumbnails) if targets.pictures else 0
    if options.image_model == NO_IMAGE_MODEL or options.profile != "compact" or options.base:
        return None
    if options.image_model and count < _LEAST_PICTURES:
        raise InputError(f"{option('image_model')} needs {_LEAST_PICTURES} different pictures; the data has {count}.")
    if options.image_model or not targets.pictures or count < _MANY_PICTURES:
        return DEFAULT_IMAGE_MODEL if options.image_model == CLIP else options.image_model
    wanted = len(targets.labels.names) > FEW_LABELS or _are_photographs(targets.pictures.thumbnails)
    return DEFAULT_IMAGE_MODEL if wanted else None


def has_many_labels(targets: Targets, options: Options) -> bool:
    return options.profile == "compact" and not options.base and len(targets.labels.names) > FEW_LABELS


def held_out_rows(dataset: Dataset, targets: Targets, folds: np.ndarray, by_picture: bool) -> np.ndarray:
    """A mask of about a fifth: the `val` split, else whole pictures, else the last runs if they share the labels."""
    if dataset.splits and "val" in dataset.splits:
        return folds == 0
    labels, last_runs = targets.labels.rows, folds == folds.max()
    if not by_picture and np.isin(labels[last_runs], labels[~last_runs]).mean() > 0.5:
        return last_runs
    return folds_within_labels(labels, targets.pictures.rows if by_picture and targets.pictures else None) == 0


def _are_photographs(thumbnails: np.ndarray) -> bool:
    equal = (thumbnails[:, 1:] == thumbnails[:, :-1]).all(axis=3).mean(axis=(1, 2))
    return bool(np.median(equal) < _FLAT_SHARE)
