"""What a model answered on trials that it was not fitted to."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Predictions:
    """One entry a trial. `truth` and `answers` are rows of the model's labels."""

    truth: np.ndarray
    answers: np.ndarray
    confidence: np.ndarray  # in each answer, as a receiver would see it
