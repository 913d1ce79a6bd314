"""Whole units added to the few samples that spectral coding leaves more than ½ away."""

import numpy as np

from eidformat.varint import pack_varint
from eidformat.wfl.fields import Cursor, pack_bytes
from eidformat.wfl.kernels import entropy
from eidformat.wfl.tiles.samples import positions

# Frozen
NONE = pack_varint(0)


def correct(restored: np.ndarray, values: np.ndarray) -> bytes:
    """Move `restored` to within ½ of `values`, in place, and return the bytes that say how."""
    errors = values - restored
    places = np.flatnonzero((np.abs(errors) > 0.5).T)
    if not len(places):
        return NONE
    gaps = np.diff(places, prepend=-1)
    where = positions(gaps, values)
    steps = np.rint(errors[where])
    restored[where] += steps
    coder = entropy.encoder(2 * len(places))
    entropy.code_series(coder, False, np.where(steps < 0, -gaps, gaps))
    entropy.code_series(coder, False, np.abs(steps).astype(np.int64) - 1)
    return pack_varint(len(places)) + pack_bytes(entropy.finish(coder))


def apply(cursor: Cursor, restored: np.ndarray) -> None:
    if count := cursor.integer("the number of corrections", restored.size):
        coder = entropy.decoder(cursor.sized())
        gaps, sizes = np.zeros((2, count), np.int64)
        entropy.code_series(coder, True, gaps)
        entropy.code_series(coder, True, sizes)
        restored[positions(np.abs(gaps), restored)] += np.sign(gaps) * (sizes + 1)
