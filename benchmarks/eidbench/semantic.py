"""Runs the whole comparison on a dataset."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eegcodec.data.dataset import Dataset
from eegcodec.model.loaded import Model
from eegcodec.model.store import load_model
from eegcodec.support.extras import has_extra, require_extra
from eidbench import controls, ours, peer_curves, references, speed
from eidbench.deep import NETWORKS
from eidbench.settings import CODECS, Settings
from eidbench.study import Classifier, Row, Study
from eidbench.turns import make_turns
from eidbench.upper_layers import upper_scores

OURS = "eidcodec"

_TIMING_REPEATS = 7
_QUICK_TIMING_REPEATS = 3


@dataclass(frozen=True)
class Outcome:
    """`rows` start with our model at its default. `coded` is what its first seed decodes."""

    study: Study
    rows: list[Row]
    coded: ours.Coded
    sections: dict[str, Any]
    warnings: list[str]


def compare(dataset: Dataset, settings: Settings, step: Callable[[str], object], brief: bool = False) -> Outcome:
    """`brief` takes fewer points on the peers' curves, and refits no decoder to their output."""
    given = None if settings.model is None else load_model(settings.model)
    if given is None:
        require_extra("train", "A benchmark without --model")
    turns, warnings = make_turns(dataset, settings, given)
    study = Study(dataset, turns, settings, step)
    references.check_frequencies(study)
    obstacle = _training_obstacle(study)

    by_seed, by_budget = _models(study, given, obstacle)
    step("Encoding and decoding")
    models, repeats = by_seed[0], [ours.code(study, seed_models) for seed_models in by_seed]
    rows = [ours.label_row(study, OURS, "default", repeats)]
    for bits in settings.budgets:
        coded = [ours.code(study, by_budget[bits], "label")] if bits in by_budget else None
        name = f"--bits {bits:g}"
        rows.append(ours.label_row(study, OURS, name, coded) if coded else Row(OURS, name, None, note=obstacle or ""))
    reference_rows, decoders = _references(study, by_seed, brief or settings.quick, refit=not brief)
    rows += reference_rows + baseline_rows(study, obstacle)
    for peer in (peer for peer in CODECS if peer in settings.baselines):
        for each in (True, False):
            rows += peer_curves.sweep(study, peer, each, decoders)

    step("Controls")
    shuffled = (
        Row(controls.FAMILY, controls.SHUFFLED, None, note=obstacle) if obstacle else controls.shuffled_row(study)
    )
    control_rows = [shuffled, controls.noise_row(study, models)]
    warnings += controls.leak_warnings(study, control_rows)

    step("Captions, pictures and timing")
    trials, repeat = dataset.trials.select(turns[0].test), _QUICK_TIMING_REPEATS if settings.quick else _TIMING_REPEATS
    sections = upper_scores(study, models, repeats) | {
        "models": [model.id for model in models],
        "layer_bits": {name: float(np.mean([coded.bits[name] for coded in repeats])) for name in repeats[0].bits},
        "single_file_bytes": ours.single_file_bytes(study, models[0]),
        "speed": speed.in_process(models[0], trials, repeat) | {"cold": speed.cold_start(models[0], trials, repeat)},
    }
    return Outcome(study, rows + control_rows, repeats[0], sections, warnings)


def _training_obstacle(study: Study) -> str | None:
    if not has_extra("train"):
        return "needs the train extra"
    return None if study.settings.model is None or study.can_fit else "the data has no training trials"


def _models(
    study: Study, given: Model | None, obstacle: str | None
) -> tuple[list[list[Model]], dict[float, list[Model]]]:
    """Each turn's model: for each seed at the default, and for each budget of the curve."""
    settings, options = study.settings, study.settings.options
    seeds = [] if given else [replace(options, seed=options.seed + number) for number in range(settings.seeds)]
    budgets = [] if obstacle or options.profile != "compact" else settings.budgets
    variants = seeds + [replace(options, bits=(bits,), level="label") for bits in budgets]
    trained = ours.train_turns(study, variants, "Training") if variants else []
    return [[given]] if given else trained[: len(seeds)], dict(zip(budgets, trained[len(seeds) :], strict=True))


def _references(
    study: Study, by_seed: list[list[Model]], brief: bool, refit: bool
) -> tuple[list[Row], peer_curves.Decoders]:
    """Rows for the uncompressed signal, and the decoders that the peers' output will get."""
    data, bits = study.dataset.trials.data, references.raw_bits(study)
    strict = [[ours.unquantised(study, model, guess=False) for model in models] for models in by_seed]
    ranked = np.concatenate([study.classify(classifiers, data) for classifiers in strict])
    rows = [Row(references.FAMILY, "our model, unquantised", ranked, bits)]
    clean: dict[str, Sequence[Classifier]] = {"our model": [ours.unquantised(study, model) for model in by_seed[0]]}
    fitted: list[tuple[float, references.Decoder, list[Classifier]]] = []
    for decoder in references.classical_decoders(study):
        study.step(f"Fitting {decoder.name}")
        try:
            classifiers = list(decoder.fit(data))
            ranked = study.classify(classifiers, data)
        except ValueError as error:  # NumPy's LinAlgError is one too
            rows.append(Row(references.FAMILY, decoder.name, None, note=f"failed: {error!s:.80}"))
            continue
        rows.append(Row(references.FAMILY, decoder.name, ranked, bits))
        fitted.append((study.accuracy(ranked), decoder, classifiers))
    refitted = []
    if fitted:
        _, decoder, classifiers = max(fitted, key=lambda fit: fit[0])
        clean[decoder.name] = classifiers
        refitted.append(decoder)
    if refit and (front := references.front_decoder(study)):
        rows.append(Row(references.FAMILY, front.name, study.classify(front.fit(data), data), bits))
        refitted.append(front)
    best = max((row.ranked for row in rows if row.ranked is not None), key=study.accuracy)
    index = np.where(np.arange(best.shape[2]) == 0, best, -1)
    rows.append(Row("index", "classify, then send the index", index, math.log2(1 / study.chance), "no header"))
    return rows, peer_curves.Decoders(clean, refitted if refit else [], study.accuracy(best), brief)


def baseline_rows(study: Study, obstacle: str | None) -> list[Row]:
    settings, rows = study.settings, []
    for name in (name for name in NETWORKS if name in settings.baselines):
        rows.append(
            Row(references.FAMILY, name, None, note=obstacle) if obstacle else references.network_row(study, name)
        )
    if "paper" in settings.baselines:
        if obstacle or not has_extra("paper"):
            return [*rows, Row("paper profile", "label", None, note=obstacle or "needs the paper extra")]
        scale: dict[str, Any] = {name: getattr(settings, name) for name in ("epochs", "width", "learning_rate")}
        options = replace(settings.options, profile="paper", bits=(), level="label", **scale)
        coded = ours.code(study, ours.train_turns(study, [options], "Training the paper profile")[0], "label")
        note = ", ".join(f"{name.replace('_', ' ')} {value:g}" for name, value in scale.items() if value)
        rows.append(replace(ours.label_row(study, "paper profile", "label", [coded]), note=note))
    return rows
