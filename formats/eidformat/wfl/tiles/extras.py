"""What a channel's bits hold beside its whole levels.

Each function takes `restored`, the rows × channels that the levels give, and adds to the bit patterns of the `chosen`
channels. An encoder hands over `extra`, by how much those patterns miss; a decoder gives None.
"""

import numpy as np

from eidformat.wfl.fields import Cursor, malformed
from eidformat.wfl.kernels import entropy, lattice
from eidformat.wfl.kernels.predictor import MAX_VALUE
from eidformat.wfl.tiles import laned
from eidformat.wfl.tiles.samples import bits, columns

# Tunable
_MAX_ADJUSTMENT = 1 << 24  # well within the range of `laned`; patches mend what is further off


def code_corrections(
    coder: entropy.Coder,
    extra: np.ndarray | None,
    restored: np.ndarray,
    levels: np.ndarray | None,
    chosen: np.ndarray,
) -> None:
    """One number for each distinct level."""
    if levels is None or not chosen.any():
        return
    wholes = np.ascontiguousarray(columns(levels, chosen).T, np.int64)
    ranks, firsts = np.empty((2, wholes.size), np.int64)
    firsts = firsts[: lattice.find_repeats(wholes, ranks, firsts, np.full(lattice.MEMORY, -1))]
    coded = np.zeros(len(firsts), np.int64)
    if extra is not None:
        coded = columns(extra, chosen).T.ravel()[firsts].astype(np.int64)
        coded[np.abs(coded.astype(np.float64)) >= MAX_VALUE] = 0
    entropy.code_series(coder, extra is None, coded)
    _add(restored, chosen, coded.astype(bits(restored).dtype)[ranks].reshape(wholes.shape).T)


def code_tails(
    coder: entropy.Coder, extra: np.ndarray | None, restored: np.ndarray, steps: np.ndarray, chosen: np.ndarray
) -> None:
    """Each float's bits below its channel's step."""
    if chosen.any():
        info, patterns = np.finfo(restored.dtype), bits(restored)
        tops = np.frexp(steps[chosen])[1].astype(np.int64) - info.minexp + info.nmant
        given = patterns if extra is None else extra
        entropy.code_tails(coder, extra is None, patterns, given, np.flatnonzero(chosen), tops, info.nmant)


def pack_adjustments(extra: np.ndarray, restored: np.ndarray, chosen: np.ndarray) -> bytes:
    """One number for each sample, which is quicker than looking for repeated levels."""
    adjustments = columns(extra, chosen)
    if max(-int(adjustments.min()), int(adjustments.max())) > _MAX_ADJUSTMENT:
        adjustments = adjustments * (np.abs(adjustments, dtype=np.float64) <= _MAX_ADJUSTMENT)
    _add(restored, chosen, adjustments)
    coded = laned.quantise(adjustments, True)
    assert coded is not None  # the caller has enough rows
    return coded.pack()


def apply_adjustments(cursor: Cursor, restored: np.ndarray, chosen: np.ndarray) -> None:
    found = laned.read(cursor, (len(restored), int(chosen.sum())))
    if found is None:
        raise malformed("adjustments are not coded in lanes")
    _add(restored, chosen, found.samples(1.0, 0.0, bits(restored).dtype))


def _add(restored: np.ndarray, chosen: np.ndarray, extra: np.ndarray) -> None:
    patterns = bits(restored)
    patterns[:, slice(None) if chosen.all() else chosen] += extra
