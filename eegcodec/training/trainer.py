"""From a dataset to a model, for either profile."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from importlib import import_module

import numpy as np

from eegcodec.data.classes import check_classes
from eegcodec.data.dataset import Dataset
from eegcodec.data.fingerprints import fingerprints
from eegcodec.data.folds import block_warning, fold_numbers
from eegcodec.data.predictions import Predictions
from eegcodec.embeddings.text import public_name
from eegcodec.model.loaded import Model
from eegcodec.semantic.captions import GENERATIVE
from eegcodec.support.errors import option
from eegcodec.support.extras import require_extra
from eegcodec.support.notes import note
from eegcodec.training.adapting import as_input_of
from eegcodec.training.eyes import eye_warning
from eegcodec.training.fitted import Fitted, Targets
from eegcodec.training.held_out import held_out_scores
from eegcodec.training.options import Options
from eegcodec.training.screening import screen_graph
from eegcodec.training.targets import Members, Pictures, Texts, gallery_members
from eidformat.errors import InputError
from eidformat.manifest import MAX_CHANNELS, MAX_LABELS, MAX_TRIAL_VALUES, Manifest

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
    if len({(variant.profile, variant.label_space, variant.caption_space, variant.base) for variant in variants}) > 1:
        raise InputError("Models that are trained together must have the same profile, text models and base.")
    fit = _profile(options.profile)
    if options.device != "cpu":
        _check_device(options.device)
    if dataset.splits and "test" in dataset.splits:
        dataset = dataset.select(np.array(dataset.splits) != "test")
    if options.base:
        dataset = as_input_of(options.base, dataset)
    _check(dataset)
    corpora = [_corpus(dataset, variant) for variant in variants]
    trials, folds = dataset.trials, fold_numbers(dataset)
    if (folds == 0).all() or (folds >= 0).sum() < 2:
        raise InputError("The split column needs rows marked train, and at least two marked val if any are.")
    targets = Targets(
        Texts.of(dataset.labels, options.label_space, options.label_prompt),
        Texts.of(dataset.captions, options.caption_space) if dataset.captions else None,
        Pictures.of(dataset),
    )
    seen = [fingerprints(trials.data)]
    if options.base:
        seen.append(options.base.fingerprints)
    shared: Members = {
        "screen.onnx": screen_graph(trials.data),
        "fingerprints": np.unique(np.concatenate(seen)),
        "labels/probe": targets.labels.vectors[0],
    }
    drawn = targets.pictures if any(variant.level is None for variant in variants) else None
    gallery = gallery_members(dataset, drawn, targets.labels, targets.captions) if drawn else {}
    fits = fit(dataset, targets, folds, variants)
    for variant, corpus in zip(variants, corpora, strict=True):
        with _seeded_torch(variant.seed) if variant.profile == "paper" else nullcontext():
            fitted = next(fits)
        if targets.captions and "icl" in fitted.layers and variant.generative:
            with _seeded_torch(variant.seed):
                fitted = _with_generator(fitted, targets.captions, corpus, variant)
        manifest = Manifest(
            profile=options.profile,
            channels=trials.data.shape[1],
            samples=trials.data.shape[2],
            labels=targets.labels.names,
            layers=fitted.layers,
            text_model=public_name(options.label_space),
            label_prompt=options.label_prompt,
            sfreq=trials.sfreq,
            tmin=trials.tmin,
            unit=trials.unit,
            channel_names=list(trials.channels) if trials.channels else None,
            preprocessing=dataset.preprocessing,
            captioner=fitted.captioner,
            simulated=dataset.simulated,
        )
        members = shared | fitted.members | (gallery if "scl" in fitted.layers else {})
        selected = fitted.validation is not None
        truth = targets.labels.rows[fitted.validation if selected else folds >= 0]
        scores, answers = held_out_scores(Model.build(manifest, members), fitted.held_out, truth, fitted.candidates)
        scores |= fitted.details | {"folds": 1 if selected else int(folds.max() + 1), "selected_on_these": selected}
        eyes = eye_warning(trials, targets.labels.rows, folds, scores["balanced_accuracy"])
        scores["warnings"] = _warnings(dataset, scores, eyes, "--subject")  # the bytes do not depend on the caller
        if warn:
            for message in _warnings(dataset, scores, eyes, option("subject")):
                note(message)
        model = Model.build(replace(manifest, scores=scores), members)
        if review:
            review(model, dataset, answers)
        yield model


def _profile(name: str) -> Callable[[Dataset, Targets, np.ndarray, Sequence[Options]], Iterator[Fitted]]:
    if name == "paper":
        require_extra("paper", "The paper profile")
    return import_module(f"eegcodec.training.{name}.profile").fit


def _check_device(device: str) -> None:
    from eegcodec.support.devices import choose_device

    if choose_device(device) == "mps":
        raise InputError("Training runs on cpu, cuda or cuda:N; got 'mps'.")


@contextmanager
def _seeded_torch(seed: int) -> Iterator[None]:
    import torch  # slow to import, and most models are fitted without it

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


def _corpus(dataset: Dataset, options: Options) -> list[str]:
    """The generative captioner's further texts, read before any training so that a bad file costs no time."""
    if not dataset.captions:
        if options.captioner or options.caption_corpus is not None or options.caption_text_model:
            raise InputError(f"{dataset.trials.name} has no captions, so the options for captions do not apply.")
        if not options.conditioning:
            note(f"{dataset.trials.name} has no captions, so {option('conditioning', False)} has no ICL to change.")
    if options.caption_corpus is None:
        return []
    from eegcodec.training.captioner import read_corpus

    return read_corpus(options.caption_corpus)


def _with_generator(fitted: Fitted, captions: Texts, corpus: list[str], options: Options) -> Fitted:
    from eegcodec.training.captioner import captioner_members

    anchors = np.asarray(fitted.members["captions/anchors"])
    members = captioner_members(captions, corpus, None if anchors is captions.vectors else anchors, options)
    return replace(fitted, members=fitted.members | members, captioner=GENERATIVE)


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
    warnings = [block_warning(dataset.labels), eyes]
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
