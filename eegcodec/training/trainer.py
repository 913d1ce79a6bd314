"""From a dataset to a model, for either profile."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from eegcodec.data.classes import check_classes
from eegcodec.data.dataset import Dataset
from eegcodec.data.fingerprints import fingerprints
from eegcodec.data.folds import block_warning, fold_numbers
from eegcodec.data.predictions import Predictions
from eegcodec.embeddings.images import embed_probe
from eegcodec.embeddings.text import public_name
from eegcodec.model.loaded import Model
from eegcodec.support.errors import option
from eegcodec.support.extras import require_extra
from eegcodec.support.notes import note
from eegcodec.training.adapting import as_input_of
from eegcodec.training.eyes import eye_warning
from eegcodec.training.fitted import Fitted, Targets
from eegcodec.training.forward.profile import Rehearsed
from eegcodec.training.forward.profile import fit as fit_forward
from eegcodec.training.forward.route import has_many_labels, image_model_for
from eegcodec.training.generating import corpus_for, seeded_torch, with_better_captioner, with_generator
from eegcodec.training.held_out import held_out_scores
from eegcodec.training.options import Options
from eegcodec.training.sampling import folds_within_labels
from eegcodec.training.screening import screen_graph
from eegcodec.training.targets import Members, Photographs, Pictures, Texts, gallery_members
from eidformat.errors import InputError
from eidformat.manifest import FIRST_MODEL_VERSION, MAX_CHANNELS, MAX_LABELS, MAX_TRIAL_VALUES, MODEL_VERSION, Manifest

_FEW_TRIALS = 150  # of two labels; on fewer, an accuracy of 60% cannot be told from chance
MIN_TRIALS = 10
MIN_SAMPLES = 8
MAX_SAMPLES = 8192

type Review = Callable[[Model, Dataset, Predictions], object]  # of a model, its training data and its held-out answers


def train_models(
    dataset: Dataset, variants: Sequence[Options], *, warn: bool = True, review: Review | None = None
) -> Iterator[Model]:
    """Yield a model for each of `variants`, which share a profile, text models and base, and what work they can.

    Each manifest records the doubts about its model. They are notes too, unless a caller that tests it unsets `warn`.
    """
    options = variants[0]
    if (
        len({(each.profile, each.label_space, each.caption_space, each.image_model, each.base) for each in variants})
        > 1
    ):
        raise InputError("Models that are trained together must have the same profile, pretrained models and base.")
    if options.profile == "paper":
        require_extra("paper", "The paper profile")
    if options.device != "cpu":
        _check_device(options.device)
    if dataset.splits and "test" in dataset.splits:
        dataset = dataset.select(np.array(dataset.splits) != "test")
    if options.base:
        if options.base.manifest.version > FIRST_MODEL_VERSION:
            raise InputError(
                f"Model {options.base.id} was fitted to photographs or to many labels, and cannot be adapted.\n"
                "Train afresh, on the old and the new data together."
            )
        dataset = as_input_of(options.base, dataset)
    _check(dataset)
    corpora = [corpus_for(dataset, variant) for variant in variants]
    trials, folds = dataset.trials, fold_numbers(dataset)
    if (folds == 0).all() or (folds >= 0).sum() < 2:
        raise InputError("The split column needs rows marked train, and at least two marked val if any are.")
    targets = Targets(
        Texts.of(dataset.labels, options.label_space, options.label_prompt),
        Texts.of(dataset.captions, options.caption_space) if dataset.captions else None,
        Pictures.of(dataset, options.progress),
    )
    if dataset.sorted and not dataset.runs and folds.min() == 0:  # a stretch of such rows would have labels of its own
        folds = folds_within_labels(targets.labels.rows, targets.pictures.rows if targets.pictures else None)
    image_model, photographs = image_model_for(targets, options), None
    if image_model and dataset.images:
        photographs = Photographs.of(dataset.images, image_model, options.device, options.progress)
    seen = [fingerprints(trials.data)]
    if options.base:
        seen.append(options.base.fingerprints)
    shared: Members = {
        "screen.onnx": screen_graph(trials.data),
        "fingerprints": np.unique(np.concatenate(seen)),
        "labels/probe": targets.labels.vectors[0],
    }
    gallery: Members = {}
    if targets.pictures and any(variant.level is None for variant in variants):
        gallery = gallery_members(dataset, targets.pictures, targets.labels, targets.captions, photographs)
        if image_model:
            gallery["gallery/probe"] = embed_probe(image_model, options.device)
    fits: Iterator[Fitted]
    if photographs or has_many_labels(targets, options):
        fits = fit_forward(dataset, targets, folds, variants, photographs)
    else:
        fits = import_module(f"eegcodec.training.{options.profile}.profile").fit(dataset, targets, folds, variants)
    for variant, corpus in zip(variants, corpora, strict=True):
        with seeded_torch(variant.seed) if variant.profile == "paper" else nullcontext():
            fitted = next(fits)
        manifest = _manifest(dataset, targets, fitted, variant, image_model)
        scores, answers = _scores(manifest, shared, fitted, targets.labels.rows, folds)
        if targets.captions and "icl" in fitted.layers and variant.generative:
            fitted = with_generator(fitted, targets.captions, corpus, variant)
        elif targets.captions and isinstance(fitted, Rehearsed) and fitted.caption_test and not variant.captioner:
            fitted = with_better_captioner(fitted, fitted.caption_test, targets.captions, manifest, variant)
        scores |= fitted.details
        eyes = eye_warning(trials, targets.labels.rows, folds, scores["balanced_accuracy"])
        scores["warnings"] = _warnings(dataset, scores, eyes, "--subject")  # the bytes do not depend on the caller
        if warn:
            for message in _warnings(dataset, scores, eyes, option("subject")):
                note(message)
        members = shared | fitted.members | (gallery if "scl" in fitted.layers else {})
        model = Model.build(replace(manifest, scores=scores, captioner=fitted.captioner), members)
        if review:
            review(model, dataset, answers)
        yield model


def _manifest(
    dataset: Dataset, targets: Targets, fitted: Fitted, options: Options, image_model: str | None
) -> Manifest:
    trials = dataset.trials
    return Manifest(
        profile=options.profile,
        channels=trials.data.shape[1],
        samples=trials.data.shape[2],
        labels=targets.labels.names,
        layers=fitted.layers,
        text_model=public_name(options.label_space),
        image_model=image_model and public_name(image_model),
        label_prompt=options.label_prompt,
        sfreq=trials.sfreq,
        tmin=trials.tmin,
        unit=trials.unit,
        channel_names=list(trials.channels) if trials.channels else None,
        preprocessing=dataset.preprocessing,
        captioner=fitted.captioner,
        simulated=dataset.simulated,
        version=MODEL_VERSION if isinstance(fitted, Rehearsed) else FIRST_MODEL_VERSION,
    )


def _scores(
    manifest: Manifest, shared: Members, fitted: Fitted, labels: np.ndarray, folds: np.ndarray
) -> tuple[dict[str, Any], Predictions]:
    selected = fitted.validation is not None
    members, tested = fitted.members, np.flatnonzero(folds >= 0)
    if isinstance(fitted, Rehearsed):
        members, tested = fitted.rehearsal, fitted.tested
        turns = [(fitted.fitted_to, tested)]
    elif fitted.validation is not None:
        tested = np.arange(len(labels))[fitted.validation]
        turns = [(np.setdiff1d(np.arange(len(labels)), tested), tested)]
    else:
        turns = [(folds != fold, folds == fold) for fold in range(folds.max() + 1)]
    model = Model.build(manifest, shared | members)
    scores, answers = held_out_scores(model, fitted.held_out, labels[tested], fitted.candidates)
    scores |= {"folds": len(turns), "selected_on_these": selected}
    if sum(np.isin(labels[held], labels[others], invert=True).sum() for others, held in turns) > len(tested) / 2:
        scores["zero_shot"] = True
    return scores, answers


def _check_device(device: str) -> None:
    from eegcodec.support.devices import choose_device

    if choose_device(device) == "mps":
        raise InputError("Training runs on cpu, cuda or cuda:N; got 'mps'.")


def _check(dataset: Dataset) -> None:
    data, name = dataset.trials.data, dataset.trials.name
    if len(dataset) < MIN_TRIALS or len(set(dataset.labels)) < 2:
        raise InputError(
            f"Training needs at least {MIN_TRIALS} trials and 2 labels outside the test split; "
            f"{name} has {len(dataset)} and {len(set(dataset.labels))}."
        )
    for what, count, limit in (
        ("channels", data.shape[1], MAX_CHANNELS),
        ("values in a trial", data.shape[1] * data.shape[2], MAX_TRIAL_VALUES),
        ("labels", len(set(dataset.labels)), MAX_LABELS),
    ):
        if count > limit:
            raise InputError(f"{name} has {count:,} {what}; a model takes at most {limit:,}.")
    check_classes(dataset.labels, name)
    if not MIN_SAMPLES <= data.shape[2] <= MAX_SAMPLES:
        raise InputError(f"Trials must have {MIN_SAMPLES} to {MAX_SAMPLES:,} samples; {name} has {data.shape[2]:,}.")
    flat = 0
    for row, trial in enumerate(data):
        if not np.isfinite(trial).all():
            channel = np.argwhere(~np.isfinite(trial))[0, 0]
            raise InputError(f"{name} has NaN or infinity in trial {row}, channel {channel} (counting from 0).")
        flat += bool((trial == trial[:, :1]).all())
    if 3 * flat >= len(data):
        raise InputError(f"{flat} of the {len(data)} trials in {name} are flat, so there is little to learn from.")


def _warnings(dataset: Dataset, scores: dict[str, object], eyes: str | None, subject: str) -> list[str]:
    warnings = [None if dataset.sorted else block_warning(dataset.labels), eyes]
    if not scores["above_chance"]:
        few = len(dataset) < _FEW_TRIALS
        advice = "So few can hide a real gain; test it on more." if few else "Do not trust its labels."
        warnings.append(f"The model is no better than chance on {scores['trials']} held-out trials. {advice}")
    if scores["selected_on_these"]:
        warnings.append(
            "The accuracy and confidence are those of the validation trials, which chose the best epoch, so they are "
            "optimistic. For a test, use `eidcodec bench` or trials from other runs."
        )
    if dataset.subjects and len(set(dataset.subjects)) > 1:
        warnings.append(f"Several subjects were pooled. A decoder fits one person best: choose one with {subject}.")
    return [warning for warning in warnings if warning]
