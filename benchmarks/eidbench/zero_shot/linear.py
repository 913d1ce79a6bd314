"""Two linear decoders: from the EEG to a stimulus's vector, and from the vector to the EEG."""

import numpy as np
from sklearn.covariance import ledoit_wolf
from sklearn.linear_model import Ridge

from eidbench.zero_shot.lesson import Embedder, Lesson, Scorer, by_cosine

_PENALTIES = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0)  # times the inputs' mean sum of squares


def ridge_regression(lesson: Lesson, labels: list[str]) -> Embedder:
    fitting, validation = lesson.split(labels)
    best = min(_PENALTIES, key=lambda penalty: validation.fault(by_cosine(_backward(fitting, penalty))))
    return _backward(lesson, best)


def forward_model(lesson: Lesson, labels: list[str]) -> Scorer:
    """Predicts each candidate's response, and scores a trial by its Gaussian likelihood about that."""
    fitting, validation = lesson.split(labels)
    precision = _precision(fitting.flat)
    best = min(_PENALTIES, key=lambda penalty: validation.fault(_likelihood(_forward(fitting, penalty), precision)))
    responses = _forward(lesson, best)
    return _likelihood(responses, _precision(lesson.flat - responses.predict(lesson.vectors)[lesson.rows]))


def _backward(lesson: Lesson, penalty: float) -> Embedder:
    regression = _fit(lesson.flat, lesson.vectors[lesson.rows], penalty)
    return lambda trials: regression.predict(trials.reshape(len(trials), -1))


def _forward(lesson: Lesson, penalty: float) -> Ridge:
    return _fit(lesson.vectors[lesson.rows], lesson.flat, penalty)


def _fit(inputs: np.ndarray, outputs: np.ndarray, penalty: float) -> Ridge:
    return Ridge(penalty * len(inputs) * float(inputs.var(axis=0).mean())).fit(inputs, outputs)


def _precision(noise: np.ndarray) -> np.ndarray:
    return np.linalg.pinv(ledoit_wolf(noise)[0], hermitian=True)


def _likelihood(responses: Ridge, precision: np.ndarray) -> Scorer:
    def scorer(trials: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        expected = responses.predict(candidates)
        filters = expected @ precision
        return np.asarray(trials.reshape(len(trials), -1) @ filters.T - (filters * expected).sum(axis=1) / 2)

    return scorer
