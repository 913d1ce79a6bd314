"""The codec as a scikit-learn classifier."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d

from eegcodec.api import Column, Unit, decode, encode, train
from eegcodec.data.dataset import Trials
from eegcodec.readers import read_trials
from eegcodec.readers.variables import texts
from eegcodec.semantic.answers import Decoded
from eegcodec.support.errors import listing
from eegcodec.support.notes import note
from eidformat.errors import InputError

_WEIGHT_OF_A_GUESS = 1e-3  # keeps the order of an unknown trial's classes, and none of their confidence


class Classifier(ClassifierMixin, BaseEstimator):
    """Trains a model, and answers by encoding trials to a `.eid` file and decoding it.

    `X` is an array of trials × channels × samples, or MNE's Epochs. The parameters are those of `train`; `sfreq`,
    `tmin`, `channels` and `unit` describe an array, and Epochs state their own. After `fit`, `model_` is the Model.
    """

    def __init__(
        self,
        sfreq: float | None = None,
        *,
        tmin: float | None = None,
        channels: Sequence[str] | None = None,
        unit: Unit | None = None,
        bits: float | None = None,
        seed: int | None = None,
        text_model: str | None = None,
    ) -> None:
        self.sfreq = sfreq
        self.tmin = tmin
        self.channels = channels
        self.unit = unit
        self.bits = bits
        self.seed = seed
        self.text_model = text_model

    def fit(self, X: object, y: ArrayLike, runs: Column | None = None) -> Self:
        """With `runs`, one entry a trial, the model is calibrated on whole runs; else on stretches of trials."""
        trials = _read(X)
        classes, rows = _classes(column_or_1d(y, warn=True))
        names = texts(classes)
        if len(set(names)) < len(names):
            raise InputError(f"Some of the classes {listing(classes.tolist())} differ only in spaces or accents.")
        facts = {name: _fact(name, self, trials) for name in ("sfreq", "tmin", "channels", "unit")}
        options: dict[str, Any] = {"bits": self.bits, "seed": self.seed, "text_model": self.text_model}
        self.model_ = train(trials.data, [names[row] for row in rows], runs=runs, level="label", **facts, **options)
        self.classes_ = classes
        return self

    def predict(self, X: object) -> np.ndarray:
        """The class that fits each trial best, however rare. For an unknown trial it is a guess, with a note."""
        answers, columns = self._answers(X, every_class=False), self._columns()
        return self.classes_[[columns[answer.top[0][0]] for answer in answers]]

    def predict_proba(self, X: object) -> np.ndarray:
        """Trials × `classes_`, allowing for how common each is. An unknown trial gets all but equal ones."""
        answers, columns = self._answers(X, every_class=True), self._columns()
        probabilities = np.zeros((len(answers), len(columns)))
        for row, answer in zip(probabilities, answers, strict=True):
            row[[columns[label] for label, _ in answer.top]] = [confidence for _, confidence in answer.top]
            if answer.unknown:
                row[:] = 1 + _WEIGHT_OF_A_GUESS * row
        return probabilities / probabilities.sum(axis=1, keepdims=True)  # each was rounded to four places

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = replace(tags.input_tags, two_d_array=False, three_d_array=True)
        return tags

    def _columns(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(texts(self.classes_))}

    def _answers(self, X: object, every_class: bool) -> list[Decoded]:
        check_is_fitted(self)
        data = encode(replace(_read(X), onsets=None), self.model_)
        answers = decode(data, "label", model=self.model_, top=len(self.classes_) if every_class else 1, guess=True)
        if reasons := [answer.unknown for answer in answers if answer.unknown]:
            note(
                f"{len(reasons):,} of {len(answers):,} trials are unlike the training data ({listing(reasons)}), "
                "so their classes are guesses."
            )
        return answers


def _read(source: object) -> Trials:
    if (axes := getattr(source, "ndim", 3)) != 3:
        raise InputError(f"X must be trials × channels × samples; it has {axes} axes.")
    return read_trials(source)


def _classes(targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each target's place among them."""
    if missing := [row for row, target in enumerate(targets) if target is None or target != target]:
        raise InputError(f"y has no class for trial {missing[0]} (counting from 0). Leave such trials out.")
    return np.unique(targets, return_inverse=True)


def _fact(name: str, classifier: Classifier, trials: Trials) -> Any:
    """What the trials state, or else the parameter. The two may not differ."""
    stated, given = getattr(trials, name), getattr(classifier, name)
    # Epochs are converted to µV as they are read, so the unit that they had does not matter.
    if stated is not None and given is not None and name != "unit" and not np.array_equal(stated, given):
        raise InputError(f"X states {name}={stated!r:.200}, but the classifier was given {given!r:.200}.")
    return given if stated is None else stated
