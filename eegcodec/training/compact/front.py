"""The shared front end: cross-validates the views, and refits the chosen ones as one function of the trials.

Its features are a calibrated posterior over groups, followed by evidence on the attributes.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from eegcodec.data.folds import MAX_FOLDS, class_weights
from eegcodec.training.adapting import EARLIER, Earlier
from eegcodec.training.compact import evoked
from eegcodec.training.compact.blend import Blend, Truth, fit_blend
from eegcodec.training.compact.design import FrontEnd, Linear
from eegcodec.training.compact.evidence import Evidence, fit_evidence
from eegcodec.training.compact.signals import Signals
from eegcodec.training.compact.views import EVOKED, Scores, Task, ViewName, front_ends, held_out_views

_EARLIER_VIEW = (EARLIER, "")


@dataclass(frozen=True)
class Validated:
    task: Task
    label_of: np.ndarray  # each group
    row_prior: np.ndarray  # the share of each training trial, with labels equally likely
    blend: Blend
    evidence: Evidence
    features: np.ndarray  # of the trials in a fold
    label_loss: float

    @property
    def views(self) -> list[ViewName]:
        return list(dict.fromkeys([*self.blend.weights, *self.evidence.views]))

    @property
    def uses_earlier(self) -> bool:
        return _EARLIER_VIEW in self.blend.weights


def validate(
    signals: Signals,
    task: Task,
    labels: np.ndarray,
    folds: np.ndarray,
    units: int,
    step: Callable[[], object],
    earlier: Earlier | None = None,
) -> Validated:
    """`units` is how many independent things the folds hold out."""
    held = np.flatnonzero(folds >= 0)
    label_of = np.zeros(task.count, int)
    label_of[task.groups] = labels
    by_group, by_attribute = held_out_views(signals, task, folds, step)
    if earlier:
        by_group[_EARLIER_VIEW] = earlier.embeddings[held] @ earlier.anchors[label_of].T
    row_prior = class_weights(labels)
    truth = Truth(task.groups[held], class_weights(labels[held]), np.log(np.bincount(task.groups, row_prior)))

    # Each part's posterior is blended without that part, so that the reported score took no part in selection.
    parts = folds[held] if folds.max() > 1 else np.arange(len(held)) * MAX_FOLDS // len(held)
    blend, posterior = fit_blend(by_group, truth, parts, units, _EARLIER_VIEW)
    evidence = fit_evidence(by_attribute, posterior, task.attributes[held])
    features = evidence.after(posterior, by_attribute).astype(np.float32)
    right = (posterior * (label_of == labels[held, None])).sum(axis=1)
    return Validated(task, label_of, row_prior, blend, evidence, features, -truth.weights @ np.log(right))


class Front:
    """The chosen views, fitted on `rows`. Calling it can be traced."""

    def __init__(
        self, signals: Signals, validated: Validated, rows: np.ndarray, earlier: Earlier | None = None
    ) -> None:
        self._validated = validated
        self._from_earlier = earlier.anchors[validated.label_of].T if earlier else None
        designs, chosen = validated.task.designs(rows), {name for name, _ in validated.views}
        self._branches = [
            _Branch(name, fit(rows, designs)[0], validated)
            for name, fit in front_ends(signals).items()
            if name in chosen
        ]
        spatial = [np.empty((0, len(signals.mixing))), *(branch.front_end.spatial for branch in self._branches)]
        self._spatial = (np.vstack(spatial) @ signals.mixing).astype(np.float32)

    def __call__(self, trials: np.ndarray, earlier: np.ndarray | None = None) -> np.ndarray:
        """`earlier` is an earlier model's embedding of the trials, if the blend uses it."""
        by_group: Scores = {} if earlier is None else {_EARLIER_VIEW: earlier @ self._from_earlier}
        by_attribute: Scores = {}
        sources, start = self._spatial @ trials, 0
        for branch in self._branches:
            stop = start + len(branch.front_end.spatial)
            branch.score(sources[:, start:stop], by_group, by_attribute)
            start = stop
        return self._validated.evidence.after(self._validated.blend(by_group), by_attribute)


class _Branch:
    """One front end, with those of its views that are used joined into one matrix."""

    def __init__(self, name: str, front_end: FrontEnd, validated: Validated) -> None:
        self.front_end = front_end
        self._used: list[tuple[ViewName, bool, Linear]] = []
        for kind, view in front_end.views.items():
            if (name, kind) in validated.blend.weights:
                self._used.append(((name, kind), True, view.groups))
            if view.attributes and (name, kind) in validated.evidence.views:
                self._used.append(((name, kind), False, view.attributes))
        joined = Linear.joined([linear for _, _, linear in self._used])
        self._scores = evoked.abridged(joined, len(front_end.spatial)) if name == EVOKED else joined

    def score(self, sources: np.ndarray, by_group: Scores, by_attribute: Scores) -> None:
        scores, start = self._scores(self.front_end.features(sources)), 0
        for name, of_groups, linear in self._used:
            (by_group if of_groups else by_attribute)[name] = scores[:, start : start + len(linear.filters)]
            start += len(linear.filters)
