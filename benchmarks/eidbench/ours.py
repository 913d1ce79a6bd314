"""Our own rows: every rate is of bytes written, and every answer is decoded from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

import eegcodec
from eegcodec.data.dataset import Dataset
from eegcodec.model.loaded import Model
from eegcodec.reports.inspection import describe_file
from eegcodec.semantic.answers import Decoded, Interpreter
from eegcodec.semantic.decoder import open_eid
from eegcodec.semantic.latents import analyse
from eegcodec.semantic.matching import match
from eegcodec.training.options import Options
from eidbench.metrics import TOP
from eidbench.study import Classifier, Row, Study
from eidformat.container import Kind

_SINGLE_FILES = 100


@dataclass(frozen=True)
class Coded:
    """All test trials as one model for each turn decodes them, and the cumulative bits a trial of each slice."""

    results: list[Decoded]
    bits: dict[str, float]


def train_turns(study: Study, variants: Sequence[Options], title: str, shuffle: bool = False) -> list[list[Model]]:
    """Models by variant, then by turn."""
    from eegcodec.training.trainer import train_models

    models = []
    for number, turn in enumerate(study.turns, 1):
        study.step(f"{title}, turn {number} of {len(study.turns)}")
        dataset = study.dataset.select(turn.train)
        if study.settings.split_by == "trial":
            dataset = _in_random_order(dataset, variants[0].seed)
        if shuffle:
            labels = tuple(np.random.default_rng([variants[0].seed, number]).permutation(dataset.labels).tolist())
            dataset = replace(dataset, labels=labels, captions=None, images=None)
        models.append(list(train_models(dataset, variants, warn=False)))
    return [list(by_turn) for by_turn in zip(*models, strict=True)]


def code(study: Study, models: Sequence[Model], level: str | None = None, guess: bool = False) -> Coded:
    """Write one file for each turn, and decode it at `level`, or at the highest that the model has."""
    results, sizes = [], {kind.name: 0 for kind in models[0].needs if level is None or kind == Kind.OCL}
    for turn, model in zip(study.turns, models, strict=True):
        data = eegcodec.encode(replace(study.dataset.trials.select(turn.test), onsets=None), model, level=level)
        file = open_eid(data)
        highest = "image" if Kind.SCL in file.slices else None
        results += eegcodec.decode(data, highest, model=model, top=TOP, guess=guess, **label_choice(study, model))
        total = len(file.header.packed)
        for found in describe_file(file)["slices"]:
            total += found["bytes"]
            sizes[found["slice"]] += total
    return Coded(results, {name: 8 * size / len(results) for name, size in sizes.items()})


def label_row(study: Study, family: str, name: str, repeats: Sequence[Coded]) -> Row:
    results = [result for coded in repeats for result in coded.results]
    extra = {
        "confidence": float(np.mean([result.confidence or 0 for result in results])),
        "unknown": float(np.mean([result.unknown is not None for result in results])),
    }
    ranked = np.stack([study.ranked(coded.results) for coded in repeats])
    return Row(family, name, ranked, float(np.mean([coded.bits["OCL"] for coded in repeats])), extra=extra)


def label_choice(study: Study, model: Model) -> dict[str, object]:
    """Where no test label was in training, as with unseen concepts, the receiver lists the test labels."""
    tested = [study.names[number] for number in np.unique(study.truth)]
    if set(tested) & set(model.manifest.labels):
        return {}
    return {"labels": tested, "text_model": study.settings.options.label_space}


def unquantised(study: Study, model: Model, guess: bool = True) -> Classifier:
    """The same networks with no rounding and no file."""
    interpreter = Interpreter(model, top=TOP, guess=guess, **label_choice(study, model))  # type: ignore[arg-type]

    def classify(data: np.ndarray) -> np.ndarray:
        batches = match(replace(study.dataset.trials, data=data, onsets=None), model).batches()
        return study.ranked(list(interpreter(analyse(model, batches, [Kind.OCL], rounded=False))))

    return classify


def single_file_bytes(study: Study, model: Model) -> dict[str, float]:
    """The mean size of a file that holds one trial, with the label alone and with every layer."""
    trials = replace(study.dataset.trials, onsets=None)
    singles = [trials.select(np.array([row])) for row in study.turns[0].test[:_SINGLE_FILES]]
    levels = {"label": "label", "all": None}
    return {
        name: float(np.mean([len(eegcodec.encode(trial, model, level=level)) for trial in singles]))
        for name, level in levels.items()
    }


def _in_random_order(dataset: Dataset, seed: int) -> Dataset:
    """So that training, too, selects on a split by trial, as a study with that flaw would."""
    return replace(dataset.select(np.random.default_rng(seed).permutation(len(dataset))), runs=None, splits=None)
