"""The encoder's choices in lossy coding: in time or as spectra, and at which step. None of this binds a decoder."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from eegcodec.waveform.fields import shorten
from eegcodec.waveform.tiles import corrections, temporal
from eegcodec.waveform.tiles.spectral import Spectra, Spectral
from eidformat.varint import pack_varint

TEMPORAL, SPECTRAL = range(2)
_LAGS = {"default": (4, 2), "best": (12, 4)}
_SPECTRAL_STEPS = {"default": (1.1,), "best": (0.8, 1.0, 1.3, 1.6)}
_TOLERANCE = {"default": 0.02, "best": 0.004}  # how far below its bound an RMS error may stay
_PASSES = 10
_PROBED_CHANNELS = 8

Excess = Callable[[np.ndarray, float], float]


@dataclass(frozen=True)
class Candidate:
    """`packed` decodes to `restored`, in units of `scale`."""

    packed: bytes
    restored: np.ndarray
    scale: float = 1


def within_half(values: np.ndarray, trials: int, effort: str) -> Candidate:
    """The shortest coding found that leaves no value more than ½ away."""

    def in_time(values: np.ndarray) -> Candidate:
        coded = temporal.quantise(values, trials, False, _LAGS[effort])
        return Candidate(pack_varint(TEMPORAL) + coded.pack(), coded.restored)

    def as_spectra(values: np.ndarray) -> Candidate:
        spectra = Spectra(values, trials)
        return _shortest([_corrected(spectra.quantise(step), values) for step in _SPECTRAL_STEPS[effort]])

    methods = [in_time, as_spectra]
    if effort == "default" and values.shape[1] > 2 * _PROBED_CHANNELS:
        start = (values.shape[1] - _PROBED_CHANNELS) // 2
        probe = np.ascontiguousarray(values[:, start : start + _PROBED_CHANNELS])
        methods = [min(methods, key=lambda method: len(method(probe).packed))]
    return _shortest([method(values) for method in methods])


def at_mean_square(values: np.ndarray, trials: int, effort: str, excess: Excess) -> Candidate:
    """The shortest coding found whose `excess`, its RMS error as a share of the bound, is at most 1.

    The bound is near ½ in the units of `values`.
    """
    spectra = Spectra(values, trials)

    def as_spectra(step: float) -> tuple[float, Callable[[], Candidate]]:
        coded = spectra.quantise(step)
        packed = lambda: pack_varint(SPECTRAL) + coded.pack() + corrections.NONE  # noqa: E731
        return excess(coded.restored, 1), lambda: Candidate(packed(), coded.restored)

    def in_time(step: float) -> tuple[float, Callable[[], Candidate]]:
        coded = temporal.quantise(values / step, trials, False, _LAGS[effort])
        return excess(coded.restored, step), lambda: Candidate(
            pack_varint(TEMPORAL) + coded.pack(), coded.restored, step
        )

    found = [_search(as_spectra, _first_step(spectra), _TOLERANCE[effort])]
    if effort == "best" or found[0] is None:
        found.append(_search(in_time, math.sqrt(3), _TOLERANCE[effort]))
    return _shortest([candidate for candidate in found if candidate] or [in_time(0.25)[1]()])


def _shortest(candidates: list[Candidate]) -> Candidate:
    return min(candidates, key=lambda candidate: len(candidate.packed))


def _corrected(coded: Spectral, values: np.ndarray) -> Candidate:
    fixes = corrections.correct(coded.restored, values)
    return Candidate(pack_varint(SPECTRAL) + coded.pack() + fixes, coded.restored)


def _first_step(spectra: Spectra) -> float:
    return 2.0


def _search(
    attempt: Callable[[float], tuple[float, Callable[[], Candidate]]], step: float, tolerance: float
) -> Candidate | None:
    """Secant search, in logarithms, for the largest step that meets the bound."""
    best, low, high = None, 0.0, math.inf
    last: tuple[float, float] | None = None
    for _ in range(_PASSES):
        step = float(shorten(min(max(step, 0.125), 2.0**40), 3))
        if not low < step < high:
            break
        excess, finish = attempt(step)
        if excess <= 1:
            best, low = finish, step
            if excess >= 1 - tolerance:
                break
        else:
            high = step
        point = math.log(step), math.log(max(excess, 1e-9) / (1 - tolerance / 2))
        slope = (point[1] - last[1]) / (point[0] - last[0]) if last else 0.75
        step, last = step * math.exp(min(max(-point[1] / max(slope, 0.02), -1.5), 1.5)), point
        if not low < step < high and low and high < math.inf:
            step = math.sqrt(low * high)
    return best() if best else None
