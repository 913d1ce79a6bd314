"""Tells whether eye movements alone could give a model's score.

The eye is a dipole, so a glance towards a cue is a slow wave on the channels beside it, far larger than any response
of the brain. A linear classifier on those channels finds it at almost no cost.
"""

import re

import numpy as np

from eegcodec.data.channels import channel_key
from eegcodec.data.dataset import Trials
from eegcodec.data.folds import above_chance, balanced_accuracy
from eegcodec.training.sampling import evenly_spaced

# A name may go on with its reference, as in Fp1-A1.
_BY_THE_EYES = re.compile(r"(fp[12z]|afp?(7|8|9|10)h?|f(7|8|9|10)|[lsi]o[12]|[hv]?eog\w{0,6})([-:/ ].*)?")
_MOST_TRIALS = 4000
_TIME_BINS = 8
_SHRINKAGE = 0.3  # of a typical feature's variance
_AS_WELL = 0.85  # of the model's gain over chance


def eye_warning(trials: Trials, classes: np.ndarray, folds: np.ndarray, accuracy: float) -> str | None:
    """A warning if the channels by the eyes come near a model's balanced `accuracy` on the same `folds`."""
    names = trials.channels or ()
    eyes = [row for row, name in enumerate(names) if _BY_THE_EYES.fullmatch(channel_key(name))]
    if not 0 < len(eyes) < len(names):
        return None
    rows = evenly_spaced(np.arange(len(trials)), _MOST_TRIALS)
    classes, folds = classes[rows], folds[rows]
    answers = _held_out_answers(_slow_waves(trials.data[np.ix_(rows, eyes)]), classes, folds)
    tested = answers >= 0
    if len(np.unique(truth := classes[tested])) < 2:
        return None
    reached, chance = balanced_accuracy(truth, answers[tested] == truth), 1 / len(np.unique(truth))
    if not above_chance(truth, reached, chance) or reached - chance < _AS_WELL * (accuracy - chance):
        return None
    return (
        f"The channels by the eyes ({', '.join(names[row] for row in eyes)}) give {reached:.0%} on their own, and the "
        f"model {accuracy:.0%}. It may be reading eye movements, not the brain. For imagined movement, cut recordings "
        "with the imagery preset; otherwise compare with a model that is trained on channels far from the eyes."
    )


def _slow_waves(data: np.ndarray) -> np.ndarray:
    """Trials × features: each channel's mean in a few stretches of time, at a typical deviation of 1."""
    stretches = np.array_split(data, _TIME_BINS, axis=2)
    means = np.concatenate([stretch.mean(axis=2, dtype=np.float64) for stretch in stretches], axis=1)
    return means / (np.median(means.std(axis=0)) or 1.0)


def _held_out_answers(features: np.ndarray, classes: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """A class for each trial, or −1 where it is never held out."""
    answers = np.full(len(classes), -1)
    for fold in np.unique(folds[folds >= 0]):
        held = folds == fold
        if not held.all():
            answers[held] = _discriminant_answers(features[~held], classes[~held], features[held])
    return answers


def _discriminant_answers(known: np.ndarray, classes: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    """Shrinkage LDA with equal priors. Importing scikit-learn's would outlast a small training."""
    present, rows = np.unique(classes, return_inverse=True)
    means = np.stack([known[classes == number].mean(axis=0) for number in present])
    noise = known - means[rows]
    filters = np.linalg.solve(noise.T @ noise / len(noise) + _SHRINKAGE * np.eye(known.shape[1]), means.T)
    return present[(unseen @ filters - (means * filters.T).sum(axis=1) / 2).argmax(axis=1)]
