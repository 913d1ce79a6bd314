"""The shared front end: cross-validates the views, and refits the chosen ones as one network.

Its features are a calibrated posterior over groups, followed by evidence on the attributes.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import softmax
from torch import nn

from eegcodec.data.folds import class_weights
from eegcodec.training.adapting import EARLIER, Earlier
from eegcodec.training.compact import blend, power
from eegcodec.training.compact.design import Linear, leading_vectors
from eegcodec.training.compact.evoked import Leveller
from eegcodec.training.compact.views import EVOKED, Signals, Task, View, fit_views

_KEPT_ENERGY = 0.998  # of the evoked filters, when they are rewritten on a few time courses


@dataclass(frozen=True)
class Validated:
    task: Task
    row_prior: np.ndarray  # the share of each training trial, with labels equally likely
    log_prior: np.ndarray  # of each group
    mix: dict[str, float]  # the weight of each view in the posterior
    from_earlier: np.ndarray | None  # from an earlier model's embedding to its share of the group scores
    evidence_views: list[str]
    evidence: tuple[np.ndarray, np.ndarray, np.ndarray]  # see blend.distil_evidence
    features: np.ndarray  # of the trials in a fold
    label_loss: float

    @property
    def views(self) -> list[str]:
        return list(dict.fromkeys([*self.mix, *self.evidence_views]))


def validate(
    signals: Signals,
    task: Task,
    labels: np.ndarray,
    folds: np.ndarray,
    step: Callable[[], object],
    earlier: Earlier | None = None,
) -> Validated:
    held = np.flatnonzero(folds >= 0)
    label_of = np.zeros(task.count, int)
    label_of[task.groups] = labels
    group_scores, attribute_scores = _held_out_scores(signals, task, folds, step)
    if earlier:
        group_scores[EARLIER] = earlier.embeddings[held] @ earlier.anchors[label_of].T
    row_prior = class_weights(labels)
    log_prior = np.log(np.bincount(task.groups, row_prior))
    groups, weights = task.groups[held], class_weights(labels[held])
    mix = blend.choose_views(group_scores, groups, weights, log_prior)

    # Each fold's posterior is blended without that fold, so that the reported score took no part in selection.
    posterior = np.empty((len(held), task.count))
    parts = folds[held] if folds.max() > 0 else np.arange(len(held)) * 2 // len(held)
    for part in np.unique(parts):
        rest = parts != part
        others = {name: scores[rest] for name, scores in group_scores.items()}
        fold_mix = blend.choose_views(others, groups[rest], class_weights(labels[held][rest]), log_prior)
        logits = sum(weight * group_scores[name][~rest] for name, weight in fold_mix.items())
        posterior[~rest] = softmax(logits + log_prior, axis=1)

    attributes = task.attributes[held]
    chosen = blend.choose_evidence(attribute_scores, posterior, attributes)
    scores = np.hstack([np.empty((len(held), 0)), *(attribute_scores[name] for name in chosen)])
    nothing = (np.empty((0, 0)), np.empty((task.count, 0)), np.empty((attributes.shape[1], 0)))
    evidence = blend.distil_evidence(scores, posterior, attributes) if chosen else nothing
    features = np.hstack([posterior, scores @ evidence[0] - posterior @ evidence[1]]).astype(np.float32)

    right = (posterior * (label_of == labels[held, None])).sum(axis=1)
    loss = -weights @ np.log(right + 1e-9)
    from_earlier = mix.pop(EARLIER) * earlier.anchors[label_of].T if earlier and EARLIER in mix else None
    return Validated(task, row_prior, log_prior, mix, from_earlier, chosen, evidence, features, loss)


def _held_out_scores(
    signals: Signals, task: Task, folds: np.ndarray, step: Callable[[], object]
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    held = folds[folds >= 0]
    group_scores: dict[str, np.ndarray] = {}
    attribute_scores: dict[str, np.ndarray] = {}
    for fold in range(folds.max() + 1):
        views, features = fit_views(signals, task, np.flatnonzero(folds != fold), (EVOKED, *signals.bands))
        for name, view in views.items():
            unseen = features[view.front_end][folds == fold]
            scores = view.groups(unseen) if task.codes is None else view.groups(unseen) @ task.codes.T
            group_scores.setdefault(name, np.empty((len(held), task.count), np.float32))[held == fold] = scores
            if view.attributes:
                shape = (len(held), task.attributes.shape[1])
                attribute_scores.setdefault(name, np.empty(shape))[held == fold] = view.attributes(unseen)
        step()
    return group_scores, attribute_scores


class Front(nn.Module):
    """The chosen views, fitted on `rows`, with every linear step folded into one matrix for each front end."""

    def __init__(self, signals: Signals, validated: Validated, rows: np.ndarray) -> None:
        super().__init__()
        task, names = validated.task, validated.views or ["steady"]  # with weight 0, if an earlier model does it all
        front_ends = dict.fromkeys(name if name in signals.bands else EVOKED for name in names)
        views, _ = fit_views(signals, task, rows, front_ends)
        branches, spatial = [], []
        for front_end in front_ends:
            own = {name: views[name] for name in names if views[name].front_end == front_end}
            spatial.append(next(iter(own.values())).spatial)
            linear, samples = _folded(own, validated), signals.trials.shape[2]
            branches.append(
                _EvokedBranch(linear, len(spatial[-1]), samples)
                if front_end == EVOKED
                else _PowerBranch(linear, power.band_basis(samples, signals.bands[front_end]))
            )
        self.branches = nn.ModuleList(branches)
        self.sources = [len(filters) for filters in spatial]
        self.spatial = _buffer(np.vstack(spatial) / signals.scale)
        self.codes = None if task.codes is None else _buffer(task.codes.T)
        self.templates = task.count if task.codes is None else task.codes.shape[1]
        self.log_prior = _buffer(validated.log_prior)
        self.by_group = _buffer(validated.evidence[1])
        self.from_earlier = None if validated.from_earlier is None else _buffer(validated.from_earlier)

    def forward(self, trials: torch.Tensor, earlier: torch.Tensor | None = None) -> torch.Tensor:
        sources = (self.spatial @ trials).split(self.sources, dim=1)
        first, *others = (branch(part) for branch, part in zip(self.branches, sources, strict=True))
        scores = sum(others, first)
        logits = scores[:, : self.templates]
        logits = (logits if self.codes is None else logits @ self.codes) + self.log_prior
        if earlier is not None and self.from_earlier is not None:
            logits = logits + earlier @ self.from_earlier
        posterior = logits.softmax(dim=1)
        if not self.by_group.shape[1]:
            return posterior
        return torch.cat([posterior, scores[:, self.templates :] - posterior @ self.by_group], dim=1)


class _EvokedBranch(nn.Module):
    def __init__(self, linear: Linear, sources: int, samples: int) -> None:
        super().__init__()
        filters = linear.filters.reshape(-1, sources, samples)
        rows = (filters / (np.linalg.norm(filters, axis=(1, 2), keepdims=True) + 1e-30)).reshape(-1, samples)
        courses = leading_vectors(rows.T @ rows, samples)
        energy = np.cumsum(np.square(rows @ courses).sum(axis=0))
        courses = courses[:, : np.searchsorted(energy, _KEPT_ENERGY * energy[-1]) + 1]
        self.leveller = Leveller(sources, samples)
        self.courses = _buffer(courses)
        self.filters = _buffer((filters @ courses).reshape(len(filters), -1).T)
        self.offsets = _buffer(linear.offsets)

    def forward(self, sources: torch.Tensor) -> torch.Tensor:
        levelled = self.leveller(sources - sources.mean(dim=2, keepdim=True))
        return torch.addmm(self.offsets, (levelled @ self.courses).flatten(1), self.filters)


class _PowerBranch(nn.Module):
    def __init__(self, linear: Linear, basis: np.ndarray) -> None:
        super().__init__()
        self.basis, self.filters, self.offsets = map(_buffer, (basis, linear.filters.T, linear.offsets))

    def forward(self, sources: torch.Tensor) -> torch.Tensor:
        band = sources @ self.basis
        return torch.addmm(self.offsets, ((band * band).sum(dim=2) + power.LOG_FLOOR).log(), self.filters)


def _folded(views: dict[str, View], validated: Validated) -> Linear:
    """One map from a front end's features to its share of the group scores and of the evidence."""
    size = validated.task.attributes.shape[1]
    parts = []
    for name, view in views.items():
        templates, evidence = len(view.groups.filters), validated.evidence[0].shape[1]
        parts.append(view.groups.then(validated.mix.get(name, 0.0) * np.eye(templates, templates + evidence)))
        if view.attributes and name in validated.evidence_views:
            reducer = validated.evidence[0][size * validated.evidence_views.index(name) :][:size]
            parts.append(view.attributes.then(np.pad(reducer, ((0, 0), (templates, 0)))))
    return Linear(np.sum([part.filters for part in parts], axis=0), np.sum([part.offsets for part in parts], axis=0))


def _buffer(array: np.ndarray) -> torch.Tensor:
    return nn.Buffer(torch.from_numpy(np.ascontiguousarray(array, np.float32)))
