"""The fast and the default effort beside SZ3 and WavPack, in size and in CPU time each way."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from statistics import geometric_mean

import numpy as np

from eegcodec.waveform import Fidelity
from eidbench import peers
from eidbench.waveform import measure
from eidbench.waveform.curves import SHARES
from eidbench.waveform.report import aligned
from eidbench.waveform.signals import Signal

_EFFORTS = ("fast", "default")
_REPEATS = 5
_HEADINGS = [f"{effort}: {what}" for effort in _EFFORTS for what in ("smaller", "encode", "decode")]

type Ratios = list[float]  # the peer's figure over ours, as in _HEADINGS


def with_sz3(signal: Signal) -> Ratios:
    """Geometric means over the bounds. SZ3 is given the size of its smallest setting and the time of its default."""
    rows = []
    for bound in (share * signal.deviation for share in SHARES):
        peer = _quickest(partial(measure.their_point, peers.Setting("sz3"), signal.values, bound))
        if peer and (points := measure.theirs("sz3", signal.values, bound)):
            rows.append([*_ratios(replace(peer, bytes=points[0].bytes), signal.values, bound)])
    return [geometric_mean(column) for column in zip(*rows, strict=True)]


def with_wavpack(values: np.ndarray) -> Ratios:
    """Empty where WavPack is not installed, or does not take the type."""
    peer = _quickest(partial(measure.their_point, peers.settings("wavpack", values.ndim)[0], values))
    return [*_ratios(peer, values, None)] if peer and peer.encode_seconds and peer.decode_seconds else []


def _ratios(peer: measure.Point, values: np.ndarray, bound: float | None) -> Iterator[float]:
    for effort in _EFFORTS:
        point = _quickest(partial(measure.checked, values, Fidelity(bound, effort=effort)))
        assert point is not None
        yield peer.bytes / point.bytes
        yield peer.encode_seconds / point.encode_seconds
        yield peer.decode_seconds / point.decode_seconds


def _quickest(run: Callable[[], measure.Point | None]) -> measure.Point | None:
    """Other work on the machine can only add to a time."""
    if not (points := [point for _ in range(_REPEATS) if (point := run())]):
        return None
    encode, decode = min(each.encode_seconds for each in points), min(each.decode_seconds for each in points)
    return replace(points[0], encode_seconds=encode, decode_seconds=decode)


def table(peer: str, found: dict[str, Ratios]) -> str:
    if not (found := {name: ratios for name, ratios in found.items() if ratios}):
        return f"{peer}: not computed."
    found["geometric mean"] = [geometric_mean(column) for column in zip(*found.values(), strict=True)]
    rows = [[name, *(f"{ratio:.2f}" for ratio in ratios)] for name, ratios in found.items()]
    return aligned([[f"{peer} ÷ ours", *_HEADINGS], *rows], 1)
