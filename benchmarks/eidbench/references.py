"""Decoders of the uncompressed signal: classical ones, published networks and our front end."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from eegcodec.data.folds import fold_numbers
from eegcodec.support.errors import listing, option
from eegcodec.support.extras import has_extra
from eegcodec.training.sampling import evenly_spaced
from eidbench.classical import DECODERS, Task
from eidbench.classical.flicker import bank_cca
from eidbench.deep import DEFAULT_EPOCHS, NETWORKS, fit_network
from eidbench.study import SCALE_TRIALS, Classifier, Row, Study, rank
from eidbench.turns import Turn
from eidformat.errors import InputError

FAMILY = "uncompressed"

_MANY_CLASSES = 256  # past this, one template or discriminant for each class takes too long


@dataclass(frozen=True)
class Decoder:
    """`fit` takes the dataset's trials, clean or not, and gives a classifier for each turn."""

    name: str
    fit: Callable[[np.ndarray], Sequence[Classifier]]


def check_frequencies(study: Study) -> None:
    """Refuse, before any training, frequencies that filter-bank CCA cannot use."""
    task, name = _task(study), study.dataset.trials.name
    if task.frequencies and bank_cca(task) is None:
        raise InputError(f"{option('frequencies')} needs trials of a stated rate and at least 0.5 s; {name} has none.")
    highest = (task.sfreq or 0) / 2
    if not all(frequency and 0 < frequency < highest for frequency in task.frequencies):
        raise InputError(f"{name} holds frequencies above 0 and below {highest:g} Hz; got {listing(task.frequencies)}.")


def classical_decoders(study: Study) -> list[Decoder]:
    trials = study.dataset.trials
    task = _task(study)
    scale = float(evenly_spaced(trials.data, SCALE_TRIALS).std(dtype=np.float64)) or 1.0

    def scaled(data: np.ndarray) -> np.ndarray:
        return np.divide(data, scale, dtype=np.float32)

    def fit_turn(name: str, data: np.ndarray, turn: Turn) -> Classifier:
        classes = study.classes[turn.train]
        pipeline = DECODERS[name](replace(task, classes=len(np.unique(classes))))
        assert pipeline is not None
        pipeline.fit(scaled(data[turn.train]), classes)
        return lambda unseen: rank(pipeline.predict_proba(scaled(unseen)), pipeline.classes_)

    def decoder(name: str) -> Decoder:
        return Decoder(name, lambda data: [fit_turn(name, data, turn) for turn in study.turns])

    if not study.can_fit or len(study.names) > _MANY_CLASSES:
        return []
    return [decoder(name) for name, build in DECODERS.items() if build(task) is not None]


def front_decoder(study: Study) -> Decoder | None:
    if not (study.can_fit and has_extra("train")) or len(study.names) > _MANY_CLASSES:
        return None
    from eegcodec.training.compact.uncoded import UncodedClassifier

    chosen = [UncodedClassifier(study.dataset.select(turn.train), study.classes[turn.train]) for turn in study.turns]

    def fit_turn(classifier: UncodedClassifier, trials: np.ndarray) -> Classifier:
        probabilities = classifier.fit(trials)
        return lambda unseen: rank(probabilities(unseen), classifier.classes)

    pairs = list(zip(chosen, study.turns, strict=True))
    return Decoder("our front end", lambda data: [fit_turn(choice, data[turn.train]) for choice, turn in pairs])


def network_row(study: Study, name: str) -> Row:
    """A published network, stopped at its best epoch on one fold of the training trials."""
    settings, data = study.settings, study.dataset.trials.data

    def fit_turn(turn: Turn) -> Classifier:
        study.step(f"Training {name}")
        classes, numbers = np.unique(study.classes[turn.train], return_inverse=True)
        description = replace(study.dataset, trials=replace(study.dataset.trials, data=data[:, :1, :1]))
        probabilities = fit_network(
            name,
            data[turn.train],
            numbers,
            fold_numbers(description.select(turn.train)) == 0,
            sfreq=study.dataset.trials.sfreq,
            epochs=settings.epochs or DEFAULT_EPOCHS,
            width=settings.width or 1.0,
            seed=settings.options.seed,
            device=settings.options.device,
        )
        return lambda unseen: rank(probabilities(unseen), classes)

    note = f"{settings.epochs or DEFAULT_EPOCHS} epochs, width {settings.width or 1:g}"
    return Row(
        FAMILY, NETWORKS[name], study.classify([fit_turn(turn) for turn in study.turns], data), raw_bits(study), note
    )


def _task(study: Study) -> Task:
    trials = study.dataset.trials
    _, channels, samples = trials.data.shape
    return Task(channels, samples, len(study.names), trials.sfreq, study.settings.frequencies)


def raw_bits(study: Study) -> float:
    """At 16 bits a sample, as the paper counts."""
    return 16.0 * study.dataset.trials.data[0].size
