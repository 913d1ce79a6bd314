"""Trains the `compact` profile: one front end, then three layers for each bit budget asked for."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from eegcodec.data.dataset import Dataset
from eegcodec.training.adapting import EARLIER, Earlier
from eegcodec.training.compact.beliefs import draw_features, expected
from eegcodec.training.compact.bottleneck import SLACK, Decoder, Encoder, Examples, settle_decoder, train_layer
from eegcodec.training.compact.front import Front, Validated, validate
from eegcodec.training.compact.groups import candidate_tasks, group_means
from eegcodec.training.compact.objectives import Objective, caption_rule, picture_objective, text_objective
from eegcodec.training.compact.priors import cost, fit_prior
from eegcodec.training.compact.views import Signals
from eegcodec.training.export import export
from eegcodec.training.fitted import Fitted, Targets, prior_members
from eegcodec.training.options import Options
from eegcodec.training.targets import Members
from eidformat.latents import THUMBNAIL_SIDE, Prior

_LEAST_STEPS, _STEPS_PER_GROUP, _MOST_STEPS = 400, 25, 1400
_MOST_VALUES = 24
_COARSER = 0.96
_EVIDENCE_STEPS = 2  # times as many for the upper layers, where they have attributes to convey


def fit(dataset: Dataset, targets: Targets, folds: np.ndarray, variants: Sequence[Options]) -> Iterator[Fitted]:
    """Yield a model's parts for each of `variants`, which differ only in seed, budget and level."""
    signals = Signals.of(dataset.trials.data, dataset.trials.sfreq)
    tasks, base = candidate_tasks(targets), variants[0].base
    earlier = Earlier.of(base, dataset.trials, targets.labels.names) if base else None
    with _progress(variants[0], "Cross-validating", len(tasks) * (folds.max() + 1) + 1) as bar:
        candidates = [validate(signals, task, targets.labels.rows, folds, bar.update, earlier) for task in tasks]
        validated = min(candidates, key=lambda candidate: candidate.label_loss)
        rows = np.flatnonzero(folds < 0) if folds.min() < 0 else np.arange(len(folds))
        front, inputs = Front(signals, validated, rows), {"trials": signals.trials.shape[1:]}
        if earlier and validated.from_earlier is not None:
            graph = earlier.feeding(export(front, inputs | {"earlier": earlier.embeddings.shape[1:]}))
        else:
            graph = export(front, inputs)
        shared: Members = {"front.onnx": graph}
        bar.update()
    del signals

    anchors, projection = targets.labels.whitened()
    shared |= {"labels/anchors": anchors, "labels/projection": projection}
    objectives = {"ocl": text_objective(anchors, targets.labels.rows)}
    if targets.captions:
        own, _ = targets.captions.whitened()
        objectives["icl"] = text_objective(own, targets.captions.rows)
        anchors = np.hstack([own, group_means(anchors[targets.labels.rows], targets.captions.rows)], dtype=np.float32)
    if targets.pictures:
        objectives["scl"] = picture_objective(targets.pictures)

    for options in variants:
        conveyed, rule = targets.up_to(options.level), None
        by_layer = {"ocl": conveyed.labels, "icl": conveyed.captions, "scl": conveyed.pictures}
        wanted = [layer for layer, target in by_layer.items() if target]
        members, embeddings = _fit_layers(validated, {layer: objectives[layer] for layer in wanted}, options)
        if conveyed.captions:
            members |= conveyed.captions.caption_members(anchors)
            rule = caption_rule(embeddings["icl"], anchors, conveyed.captions, folds)
        layers = {layer: wanted[:depth] for depth, layer in enumerate(wanted)}
        details: dict[str, object] = {"views": validated.views + [EARLIER] * (validated.from_earlier is not None)}
        yield Fitted(shared | members, layers, rule, {"features": validated.features}, details)


def _fit_layers(
    validated: Validated, objectives: dict[str, Objective], options: Options
) -> tuple[Members, dict[str, np.ndarray]]:
    """Returns the layers' members, and what they decode for the held-out trials."""
    rng = np.random.default_rng(options.seed)
    drawn = draw_features(validated, rng)
    features = torch.from_numpy(np.vstack([drawn, validated.features])).to(options.device)
    groups, example_rows = validated.task.count, slice(len(drawn))
    members: Members = {}
    decoded: dict[str, torch.Tensor] = {}
    needed = np.empty((len(drawn), 0), np.int32)
    for layer, objective in objectives.items():
        bits = options.budgets[("ocl", "icl", "scl").index(layer)]
        wanted = torch.from_numpy(expected(validated, drawn, objective.values, layer != "ocl")).to(options.device)
        below = [embedding[example_rows] for embedding in decoded.values()]
        examples = Examples(
            features[example_rows], below, wanted, objective.distortion, objective.regret, objective.span(wanted)
        )
        size = max(1, min(math.ceil(bits / 2), features.shape[1] + 1, _MOST_VALUES))
        steps = min(_LEAST_STEPS + _STEPS_PER_GROUP * groups, _MOST_STEPS)
        steps *= _EVIDENCE_STEPS if below and features.shape[1] > groups else 1
        encoder = Encoder(examples.features.cpu(), groups, size).to(options.device)
        decoder = Decoder(size, wanted.shape[1], [part.cpu() for part in below]).to(options.device)
        with _progress(options, f"Training the {layer.upper()}", steps) as bar:
            train_layer(encoder, decoder, examples, bits, steps, bar.update)
        with torch.no_grad():
            prior = _fit_within(encoder, decoder, examples.features, needed, bits, rng)
            latents = encoder(features).round()
        settle_decoder(decoder, latents[example_rows], examples, steps)
        receiver = _WithLabel(decoder) if layer == "icl" else decoder
        with torch.no_grad():
            embedding = receiver(latents, *decoded.values())
        inputs = {"latent": (size,)} | {name: (part.shape[1],) for name, part in decoded.items()}
        members |= prior_members(layer, prior)
        members[f"{layer}/encoder.onnx"] = export(encoder, {"features": (features.shape[1],)})
        members[f"{layer}/decoder.onnx"] = export(
            _Drawing(decoder, *objective.basis) if objective.basis else receiver, inputs
        )
        needed = np.hstack([needed, latents[example_rows].int().cpu().numpy()])
        decoded[layer] = embedding
    return members, {layer: embedding[len(drawn) :].cpu().numpy() for layer, embedding in decoded.items()}


def _fit_within(
    encoder: Encoder,
    decoder: Decoder,
    features: torch.Tensor,
    needed: np.ndarray,
    bits: float,
    rng: np.random.Generator,
) -> Prior:
    """Fit the tables, coarsening the quantiser for as long as training has left the rate above the budget."""
    while True:
        latents = encoder(features).round().int().cpu().numpy()
        prior = fit_prior(latents, needed, rng)
        if cost(prior, latents, needed) <= bits + SLACK:
            return prior
        for parameter in (*encoder.direct.parameters(), *encoder.hidden[-1].parameters()):
            parameter.mul_(_COARSER)
        decoder.first.weight.div_(_COARSER)


class _WithLabel(nn.Module):
    """The ICL's embedding, then the OCL's, so that a caption also scores by how likely its label is.

    Where no known caption fits in every word, the one chosen then errs in a detail and not in the object.
    """

    def __init__(self, decoder: Decoder) -> None:
        super().__init__()
        self.decoder = decoder

    def forward(self, latent: torch.Tensor, ocl: torch.Tensor) -> torch.Tensor:
        return torch.cat([self.decoder(latent, ocl), ocl], dim=1)


class _Drawing(nn.Module):
    """A decoder of principal components, followed by the thumbnail that they add up to."""

    def __init__(self, decoder: Decoder, mean: np.ndarray, components: np.ndarray) -> None:
        super().__init__()
        self.decoder = decoder
        self.mean, self.components = nn.Buffer(torch.from_numpy(mean)), nn.Buffer(torch.from_numpy(components))

    def forward(self, latent: torch.Tensor, *below: torch.Tensor) -> torch.Tensor:
        pixels = torch.addmm(self.mean, self.decoder(latent, *below), self.components)
        return pixels.reshape(-1, THUMBNAIL_SIDE, THUMBNAIL_SIDE, 3)


def _progress(options: Options, title: str, total: int) -> tqdm:
    return tqdm(desc=title, total=int(total), disable=None if options.progress else True, leave=False)
