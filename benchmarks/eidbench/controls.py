"""Rows that must sit at chance, or that show what a flawed evaluation would claim."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eegcodec.data.folds import above_chance, block_warning
from eegcodec.model.loaded import Model
from eegcodec.training.sampling import evenly_spaced
from eidbench import ours
from eidbench.references import classical_decoders
from eidbench.study import SCALE_TRIALS, Row, Study
from eidbench.turns import trial_folds

FAMILY = "control"
SHUFFLED = "trained on shuffled labels"

_LEAK_ERRORS = 3.3  # standard errors above chance, which a sound control passes once in 2,000 times


def noise_row(study: Study, models: Sequence[Model]) -> Row:
    """White noise at the data's scale in place of every trial. The models are made to guess."""
    data, rng = study.dataset.trials.data, np.random.default_rng(study.settings.options.seed)
    deviation = np.median(evenly_spaced(data, SCALE_TRIALS).std(axis=2, keepdims=True), axis=0).astype(np.float32)
    noise = np.zeros(data.shape, np.float32)
    for row in study.tested:
        noise[row] = deviation * rng.standard_normal(data.shape[1:], np.float32)
    noisy = replace(study, dataset=replace(study.dataset, trials=replace(study.dataset.trials, data=noise)))
    results = ours.code(noisy, models, "label", guess=True).results
    unknown = float(np.mean([result.unknown is not None for result in results]))
    return Row(FAMILY, "noise as input", study.ranked(results)[None], note=f"{unknown:.0%} flagged unknown")


def shuffled_row(study: Study) -> Row:
    (models,) = ours.train_turns(study, [replace(study.settings.options, bits=())], "Shuffled labels", shuffle=True)
    return Row(FAMILY, SHUFFLED, study.ranked(ours.code(study, models, "label").results)[None])


def leak_warnings(study: Study, controls: Sequence[Row]) -> list[str]:
    warnings = []
    if study.settings.split_by == "trial":
        warnings.append("Split by trial: neighbours in time are on both sides, so these scores may be inflated.")
    if not study.dataset.sorted and (blocked := block_warning(study.dataset.labels)):
        warnings.append(blocked + _drift_accuracy(study))
    for row in controls:
        if row.ranked is not None and above_chance(study.truth, study.accuracy(row.ranked), study.chance, _LEAK_ERRORS):
            warnings.append(f"Leak: the control “{row.name}” is above chance, so no score here can be trusted.")
    return warnings


def _drift_accuracy(study: Study) -> str:
    """What a classical decoder claims on a block design that is split by trial."""
    flawed = replace(study, turns=trial_folds(len(study.dataset), study.settings.options.seed)[:1])
    data = study.dataset.trials.data
    for decoder in classical_decoders(flawed)[:1]:
        accuracy = flawed.accuracy(flawed.classify(decoder.fit(data), data))
        return f" Split by trial, {decoder.name} would claim {accuracy:.1%} (chance {study.chance:.1%})."
    return ""
