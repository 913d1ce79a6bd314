"""Which front ends some trials can have, and what their views say of trials that they were not fitted to."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from eegcodec.training.compact import covariance, evoked, lines, power
from eegcodec.training.compact.design import Design, FrontEnd
from eegcodec.training.compact.signals import BANDS, Signals

EVOKED = "evoked"

_FAR_BEHIND = 0.4  # of the best view's agreement with the truth
_BEYOND_DOUBT = 3.0  # standard errors

type ViewName = tuple[str, str]  # of the front end, and of the view within it
type Scores = dict[ViewName, np.ndarray]
type Fit = Callable[[np.ndarray, list[Design]], tuple[FrontEnd, np.ndarray]]


@dataclass(frozen=True)
class Task:
    """What the trials are regressed on: their groups, and perhaps attributes that vary within a group."""

    groups: np.ndarray
    count: int
    attributes: np.ndarray  # trials × attributes

    def designs(self, rows: np.ndarray) -> list[Design]:
        first = Design.of_groups(self.groups[rows], self.count)
        return [first, Design.of_values(self.attributes[rows])] if self.attributes.shape[1] else [first]


def front_ends(signals: Signals) -> dict[str, Fit]:
    """Each takes the rows to fit on and their designs, and returns the front end and its features for every trial."""
    fits: dict[str, Fit] = {EVOKED: partial(evoked.fit, signals)}
    for band, bins in signals.bands(BANDS, 2).items():
        fits[f"{band} power"] = partial(power.fit, signals, bins=bins)
        if signals.trials.shape[1] > 1:
            fits[f"{band} covariance"] = partial(covariance.fit, signals, bins=bins)
    for band, bins in signals.bands(lines.BANDS, lines.LEAST_BINS).items():
        fits[f"{band} lines"] = partial(lines.fit, signals, bins=bins)
    return fits


def held_out_views(
    signals: Signals, task: Task, folds: np.ndarray, step: Callable[[], object]
) -> tuple[Scores, Scores]:
    """Each view's scores for the trials in a fold: against the groups, and against the attributes.

    Front ends that prove useless are left out.
    """
    held, fits = folds[folds >= 0], front_ends(signals)
    by_group: Scores = {}
    by_attribute: Scores = {}
    for fold in range(folds.max() + 1):
        rows = np.flatnonzero(folds != fold)
        designs = task.designs(rows)
        for name, fit in fits.items():
            front_end, features = fit(rows, designs)
            for kind, view in front_end.views.items():
                for scores, linear in ((by_group, view.groups), (by_attribute, view.attributes)):
                    if linear:
                        empty = np.empty((len(held), len(linear.filters)), np.float32)
                        scores.setdefault((name, kind), empty)[held == fold] = linear(features[folds == fold])
        running = _contenders(by_group, np.eye(task.count)[task.groups[folds >= 0]], held <= fold)
        running |= _contenders(by_attribute, task.attributes[folds >= 0], held <= fold)
        fits = {name: fit for name, fit in fits.items() if name in running}
        by_group = {key: scores for key, scores in by_group.items() if key[0] in running}
        by_attribute = {key: scores for key, scores in by_attribute.items() if key[0] in running}
        step()
    return by_group, by_attribute


def _contenders(scores: Scores, truth: np.ndarray, done: np.ndarray) -> set[str]:
    """The front ends that are not yet, beyond doubt, far behind the best. Fitting the others again is wasted time."""
    wanted = truth[done] - truth[done].mean(axis=0)
    merits = {}
    for name, score in scores.items():
        agreement = ((score[done] - score[done].mean(axis=0)) * wanted).sum(axis=1)
        merits[name] = agreement.mean() / (np.sqrt(np.mean(agreement**2)) + 1e-30)
    doubt = _BEYOND_DOUBT / np.sqrt(done.sum())
    best = max(merits.values(), default=0)
    return {name for (name, _), merit in merits.items() if merit + doubt >= min(best, _FAR_BEHIND * best)}
