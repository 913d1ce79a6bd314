"""Which front ends some trials can have, and what their views say of trials that they were not fitted to."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from eegcodec.training.compact import covariance, evoked, lines, power
from eegcodec.training.compact.design import Design, FrontEnd
from eegcodec.training.compact.signals import BANDS, Signals

EVOKED = "evoked"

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
    """Each view's scores for the trials in a fold: against the groups, and against the attributes."""
    held = folds[folds >= 0]
    by_group: Scores = {}
    by_attribute: Scores = {}
    for fold in range(folds.max() + 1):
        rows = np.flatnonzero(folds != fold)
        designs = task.designs(rows)
        for name, fit in front_ends(signals).items():
            front_end, features = fit(rows, designs)
            for kind, view in front_end.views.items():
                for scores, linear in ((by_group, view.groups), (by_attribute, view.attributes)):
                    if linear:
                        empty = np.empty((len(held), len(linear.filters)), np.float32)
                        scores.setdefault((name, kind), empty)[held == fold] = linear(features[folds == fold])
        step()
    return by_group, by_attribute
