"""Trains the `compact` profile: one front end, then three layers for each bit budget asked for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc
from tqdm import tqdm

from eegcodec.data.dataset import Dataset
from eegcodec.data.folds import held_out_units
from eegcodec.training.adapting import Earlier
from eegcodec.training.compact.beliefs import draw_features
from eegcodec.training.compact.captions import CaptionSpace
from eegcodec.training.compact.front import Front, Validated, validate
from eegcodec.training.compact.groups import candidate_tasks
from eegcodec.training.compact.layers import Belief, LabelLayer, Stack, UpperLayer
from eegcodec.training.compact.priors import fit_prior
from eegcodec.training.compact.signals import Signals
from eegcodec.training.compact.thumbnails import Painter, fit_painter
from eegcodec.training.fitted import Fitted, Targets, prior_members
from eegcodec.training.graphs import softmax, trace
from eegcodec.training.options import Options
from eegcodec.training.targets import Members
from eidformat.latents import MAX_CONTEXTS

_LAYERS = ("ocl", "icl", "scl")
_EXAMPLES = 6000
_FINEST_STEPS = {"icl": 0.9, "scl": 0.3}  # of the evidence; a finer one would cost bits and change nothing
_UNEVEN = 0.001  # the chance that equally likely labels would give counts so far apart


def fit(dataset: Dataset, targets: Targets, folds: np.ndarray, variants: Sequence[Options]) -> Iterator[Fitted]:
    """Yield a model's parts for each of `variants`, which differ only in seed, budget and level."""
    validated, front = _fit_front(dataset, targets, folds, variants[0])
    anchors, projection = targets.labels.whitened()
    shared: Members = {"front.onnx": front, "labels/anchors": anchors, "labels/projection": projection}
    counts = np.bincount(targets.labels.rows)
    if chdtrc(len(counts) - 1, len(counts) * counts.var() / counts.mean()) < _UNEVEN:
        shared["labels/shares"] = (counts / counts.sum()).astype(np.float32)
    drawn = any(variant.level is None for variant in variants)
    receiver = _Receiver(
        anchors,
        CaptionSpace.of(validated, targets.captions, anchors) if targets.captions else None,
        fit_painter(validated, targets.pictures) if targets.pictures and drawn else None,
    )
    views = [f"{kind} {name}".strip() for name, kind in validated.views]

    for options in variants:
        conveyed, rule = targets.up_to(options.level), None
        by_layer = zip(_LAYERS, (conveyed.labels, conveyed.captions, conveyed.pictures), strict=True)
        wanted = [layer for layer, target in by_layer if target]
        members, stacks = _fit_layers(validated, receiver, wanted, options)
        if conveyed.captions and receiver.captions:
            members |= conveyed.captions.caption_members(receiver.captions.anchors)
            rule = receiver.captions.best_rule(stacks["icl"].run(validated.features)[1], conveyed.captions, folds)
        layers = {layer: wanted[:depth] for depth, layer in enumerate(wanted)}
        yield Fitted(shared | members, layers, rule, {"features": validated.features}, {"views": views})


def _fit_front(dataset: Dataset, targets: Targets, folds: np.ndarray, options: Options) -> tuple[Validated, bytes]:
    signals, tasks = Signals.of(dataset.trials.data, dataset.trials.sfreq), candidate_tasks(targets)
    earlier = Earlier.of(options.base, dataset.trials, targets.labels.names) if options.base else None
    labels, units, steps = targets.labels.rows, held_out_units(dataset, folds), len(tasks) * int(folds.max() + 1) + 1
    with tqdm(desc="Cross-validating", total=steps, disable=None if options.progress else True, leave=False) as bar:
        candidates = [validate(signals, task, labels, folds, units, bar.update, earlier) for task in tasks]
        validated = min(candidates, key=lambda candidate: candidate.label_loss)
        rows = np.flatnonzero(folds < 0) if folds.min() < 0 else np.arange(len(folds))
        front, inputs = Front(signals, validated, rows, earlier), {"trials": signals.trials.shape[1:]}
    if earlier and validated.uses_earlier:
        return validated, earlier.feeding(trace(front, inputs | {"earlier": earlier.embeddings.shape[1:]}))
    return validated, trace(front, inputs)


@dataclass(frozen=True)
class _Receiver:
    """What the decoders turn a belief into."""

    anchors: np.ndarray
    captions: CaptionSpace | None
    painter: Painter | None

    def decoder(self, layer: str, stack: Stack) -> Callable[..., np.ndarray]:
        """Of the top layer of `stack`. It takes that layer's latent, then the embeddings of the layers below."""

        def decode(latent: np.ndarray, ocl: np.ndarray | None = None, icl: np.ndarray | None = None) -> np.ndarray:
            if ocl is None:
                scores = np.log(stack.base.ranks(latent))
                return np.matmul(scores - scores.mean(axis=1, keepdims=True), np.linalg.pinv(self.anchors).T)
            if self.captions and icl is not None:
                below = self.captions.belief(icl)
            else:
                below = Belief(softmax(ocl @ self.anchors.T) @ stack.base.within, None)
            output = self.captions.embed if self.captions and layer == "icl" else self.painter
            assert output is not None
            return output(stack.upper[-1].decode(latent, below))

        return decode


def _fit_layers(
    validated: Validated, receiver: _Receiver, layers: list[str], options: Options
) -> tuple[Members, dict[str, Stack]]:
    """Returns the layers' members, and the stack that ends in each."""
    features, _ = draw_features(validated, np.random.default_rng(options.seed), _EXAMPLES)
    examples, budgets = Belief.of(features, validated.task.count), dict(zip(_LAYERS, options.budgets, strict=True))
    prior = np.exp(validated.blend.calibration.log_prior)
    stack = Stack(LabelLayer.fit(examples, validated.label_of, prior, budgets["ocl"]))
    labels, groups = stack.base.within.shape
    members: Members = {}
    stacks: dict[str, Stack] = {}
    below: dict[str, tuple[int, ...]] = {}
    for layer in layers:
        latents, received = stack.run(features)
        contexts = np.zeros(len(features), int)
        if layer != "ocl":
            if labels < groups and labels <= MAX_CONTEXTS:  # the winning label leaves few groups to choose from
                contexts = latents[0][:, 0].astype(int)
            upper = UpperLayer.fit(examples, received, budgets[layer], contexts, _FINEST_STEPS[layer])
            stack = replace(stack, upper=(*stack.upper, upper))
        *needed, latent = stack.run(features)[0]
        members |= prior_members(layer, fit_prior(latent, contexts, sum(part.shape[1] for part in needed)))
        members[f"{layer}/encoder.onnx"] = trace(stack.top_latent, {"features": features.shape[1:]})
        members[f"{layer}/decoder.onnx"] = trace(receiver.decoder(layer, stack), {"latent": latent.shape[1:]} | below)
        anchors = receiver.captions.anchors if receiver.captions and layer == "icl" else receiver.anchors
        stacks[layer], below[layer] = stack, anchors.shape[1:]
    return members, stacks
