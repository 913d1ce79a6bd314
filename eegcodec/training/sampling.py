"""A part of the trials, for estimates that do not need them all."""

import math

import numpy as np


def evenly_spaced(rows: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of the rows, at equal steps from the first, without a copy."""
    return rows[:: math.ceil(len(rows) / most)]
