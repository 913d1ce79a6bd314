"""From a dataset to a model, for either profile."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch

from eegcodec.dataset import Dataset
from eegcodec.model import Model
from eegcodec.screen import Screen
from eegcodec.text import public_name
from eegcodec.training.compact import profile as compact
from eegcodec.training.fitted import Targets
from eegcodec.training.held_out import held_out_scores
from eegcodec.training.options import Options
from eegcodec.training.targets import Members, Pictures, Texts, gallery_members
from eegcodec.validation import block_warning, fingerprints, fold_numbers
from eidformat.errors import InputError
from eidformat.manifest import Manifest

MIN_TRIALS = 10
MIN_SAMPLES = 8
MAX_SAMPLES = 8192


def train_models(dataset: Dataset, variants: Sequence[Options]) -> Iterator[Model]:
    """Yield a model for each of `variants`, which may differ in seed and bits and share the rest of the work."""
    options = variants[0]
    _check_device(options.device)
    if dataset.splits and "test" in dataset.splits:
        dataset = dataset.select(np.array(dataset.splits) != "test")
    _check(dataset)
    trials, folds = dataset.trials, fold_numbers(dataset)
    if (folds == 0).all() or (folds >= 0).sum() < 2:
        raise InputError("The split column needs rows marked train, and at least two marked val if any are.")
    targets = Targets(
        Texts.of(dataset.labels, options.text_model),
        Texts.of(dataset.captions, options.text_model) if dataset.captions else None,
        Pictures.of(dataset),
    )
    shared: Members = {**Screen.fit(trials.data).members(), "fingerprints": np.unique(fingerprints(trials.data))}
    if targets.pictures:
        shared |= gallery_members(dataset, targets.pictures, targets.labels, targets.captions)
    fits = compact.fit(dataset, targets, folds, variants)
    for variant in variants:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(variant.seed)
            fitted = next(fits)
        manifest = Manifest(
            profile=options.profile,
            channels=trials.data.shape[1],
            samples=trials.data.shape[2],
            labels=targets.labels.names,
            layers=fitted.layers,
            text_model=public_name(options.text_model),
            sfreq=trials.sfreq,
            tmin=trials.tmin,
            unit=trials.unit,
            channel_names=list(trials.channels) if trials.channels else None,
            preprocessing=dataset.preprocessing,
            captioner=fitted.captioner,
            simulated=dataset.simulated,
        )
        members = shared | fitted.members
        scores = held_out_scores(Model.build(manifest, members), fitted.held_out, targets.labels.rows[folds >= 0])
        scores |= fitted.details | {"folds": int(folds.max() + 1), "warnings": _warnings(dataset, scores)}
        yield Model.build(replace(manifest, scores=scores), members)


def _check_device(device: str) -> None:
    if device.partition(":")[0] not in ("cpu", "cuda"):
        raise InputError(f"The device must be cpu, cuda or cuda:N; got {device!r}.")
    available = ["cpu", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    if device not in available and f"{device}:0" not in available:
        raise InputError(f"There is no device {device} here; torch finds {', '.join(available)}.")


def _check(dataset: Dataset) -> None:
    data, name = dataset.trials.data, dataset.trials.name
    if len(dataset) < MIN_TRIALS or len(set(dataset.labels)) < 2:
        raise InputError(
            f"Training needs at least {MIN_TRIALS} trials and 2 labels outside the test split; "
            f"{name} has {len(dataset)} and {len(set(dataset.labels))}."
        )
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


def _warnings(dataset: Dataset, scores: dict[str, object]) -> list[str]:
    warnings = [block_warning(dataset.labels)]
    if not scores["above_chance"]:
        warnings.append("The model is no better than chance on held-out trials. Do not trust its labels.")
    if dataset.subjects and len(set(dataset.subjects)) > 1:
        warnings.append("Several subjects were pooled. A decoder fits one person best: choose one with --subject.")
    return [warning for warning in warnings if warning]
