"""Recognises a trial that a model was trained on."""

import hashlib
from collections.abc import Iterable

import numpy as np


def fingerprints(trials: Iterable[np.ndarray]) -> np.ndarray:
    """A 64-bit hash of each trial that survives a change of scale, offset or float type, to recognise it again.

    Only whether each sample rises is hashed. A trial that never changes gets 0, and matches nothing.
    """
    rises = (np.diff(trial.astype(np.float32), axis=1) > 0 for trial in trials)
    digests = (
        hashlib.blake2b(np.packbits(bits).data, digest_size=8).digest() if bits.any() else bytes(8) for bits in rises
    )
    return np.frombuffer(b"".join(digests), "<u8")


def among(prints: np.ndarray, known: np.ndarray) -> np.ndarray:
    return np.isin(prints, known) & (prints != 0)
