"""The encoder's choices in lossy coding: in time or as spectra, and at which step. None of this binds a decoder."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from eidformat.varint import pack_varint
from eidformat.wfl.fields import shorten
from eidformat.wfl.tiles import corrections, temporal
from eidformat.wfl.tiles.spectral import Spectra, Spectral

TEMPORAL, SPECTRAL = range(2)
_LAGS = {"default": [(2, 1)], "best": [(2, 1), (8, 3)]}
_SPECTRAL_STEPS = {"default": (1.2,), "best": (0.9, 1.15, 1.45)}
_TOLERANCE = {"default": 0.02, "best": 0.004}  # how far below its bound an RMS error may stay
_PASSES = 10
_PROBED_FROM = 12, 1 << 14  # channels and values; on less, trying both methods in full costs no more
_LOUD, _QUIET = 0.45, 0.001  # shares of coefficients above the bound: in all, and in the upper half of the spectrum
_BURSTY = 0.1  # of the squared mean jump over the mean squared jump, which is 0.64 for Gaussian noise

Excess = Callable[[np.ndarray, float], float]


@dataclass(frozen=True)
class Candidate:
    """`packed` decodes to `restored`, in units of `scale`."""

    packed: bytes
    restored: np.ndarray
    scale: float = 1


@dataclass(frozen=True)
class _Attempt:
    """One quantisation. Its excess is estimated where that is cheaper than measuring it."""

    estimate: float | None
    measure: Callable[[], float]
    finish: Callable[[], Candidate]


def within_half(values: np.ndarray, trials: int, effort: str) -> Candidate:
    """The shortest coding found that leaves no value more than ½ away."""

    def in_time(values: np.ndarray) -> Candidate:
        tried = (temporal.quantise(values, trials, False, lags) for lags in _LAGS[effort])
        return _shortest([Candidate(pack_varint(TEMPORAL) + coded.pack(), coded.restored) for coded in tried])

    def as_spectra(values: np.ndarray, spectra: Spectra) -> Candidate:
        return _shortest([_corrected(spectra.quantise(step), values) for step in _SPECTRAL_STEPS[effort]])

    if effort == "best":
        return _shortest([in_time(values), as_spectra(values, Spectra(values, trials))])
    channels, probe = values.shape[1], values
    if channels >= _PROBED_FROM[0] and values.size >= _PROBED_FROM[1]:
        probe = values.take([channels // 4 - 1, channels // 4, 3 * channels // 4 - 1, 3 * channels // 4], axis=1)
    spectra = Spectra(probe, trials)
    loud = np.abs(spectra.spectra) > 0.6
    if np.count_nonzero(loud) > _LOUD * loud.size:  # little lies below the bound for a transform to drop
        return in_time(values)
    if np.count_nonzero(loud[len(loud) // 2 :]) > _QUIET * loud.size or _is_bursty(probe):
        found = [in_time(probe), as_spectra(probe, spectra)]
        if probe is values:
            return _shortest(found)
        if _shortest(found) is found[0]:
            return in_time(values)
    best = as_spectra(values, spectra if probe is values else Spectra(values, trials))
    return _shortest([best, in_time(values)]) if probe is not values and _is_bursty(values) else best


def at_mean_square(values: np.ndarray, trials: int, effort: str, target: float, excess: Excess) -> Candidate:
    """The shortest coding found whose `excess`, its true RMS error as a share of the bound, is at most 1.

    `target` is about what the bound is in the units of `values`.
    """
    spectra, tolerance = Spectra(values, trials), _TOLERANCE[effort]

    def as_spectra(step: float) -> _Attempt:
        coded = spectra.quantise(step)
        return _Attempt(
            spectra.error(coded) / target if len(coded.residuals) else None,
            lambda: excess(coded.restored, 1),
            lambda: Candidate(pack_varint(SPECTRAL) + coded.pack() + corrections.NONE, coded.restored),
        )

    def in_time(step: float) -> _Attempt:
        coded = temporal.quantise(values / step, trials, False, _LAGS[effort][-1])
        return _Attempt(
            None,
            lambda: excess(coded.restored, step),
            lambda: Candidate(pack_varint(TEMPORAL) + coded.pack(), coded.restored, step),
        )

    found = [_search(as_spectra, *spectra.step_for(target * (1 - tolerance / 2)), tolerance)]
    if effort == "best" or found[0] is None or _is_bursty(values):
        found.append(_search(in_time, target * math.sqrt(12) * (1 - tolerance / 2), 1, tolerance))
    return _shortest([candidate for candidate in found if candidate] or [in_time(0.25).finish()])


def _shortest(candidates: list[Candidate]) -> Candidate:
    return min(candidates, key=lambda candidate: len(candidate.packed))


def _corrected(coded: Spectral, values: np.ndarray) -> Candidate:
    fixes = corrections.correct(coded.restored, values)
    return Candidate(pack_varint(SPECTRAL) + coded.pack() + fixes, coded.restored)


def _is_bursty(values: np.ndarray) -> bool:
    """Whether in some channels a few jumps hold most of the energy, which a transform spreads over every bin."""
    jumps = np.abs(values[1:] - values[:-1])
    bursty = np.einsum("ij->j", jumps) ** 2 < _BURSTY * len(jumps) * np.einsum("ij,ij->j", jumps, jumps)
    return bool(8 * np.count_nonzero(bursty) >= len(bursty))


def _search(attempt: Callable[[float], _Attempt], step: float, slope: float, tolerance: float) -> Candidate | None:
    """Secant search, in logarithms, for the largest step that meets the bound. Only a measured error is believed."""
    best, low, high, calibration = None, 0.0, math.inf, 1.0
    last: tuple[float, float] | None = None
    for number in range(_PASSES):
        step = float(shorten(min(max(step, 0.125), 2.0**40), 3))
        if not low < step < high:
            break
        tried = attempt(step)
        excess = calibration * (tried.estimate or 0)
        if not tried.estimate or number > 2 or 1 - tolerance <= excess <= 1:
            excess = tried.measure()
            calibration = excess / tried.estimate if tried.estimate else 1
            best, low, high = (tried, step, high) if excess <= 1 else (best, low, step)
            if 1 - tolerance <= excess <= 1 or excess == 0 or (excess <= 1 and last and slope < 0.01):
                break
        point = math.log(step), math.log(max(excess, 1e-9) / (1 - tolerance / 2))
        if last and abs(point[0] - last[0]) > 0.02:
            slope = (point[1] - last[1]) / (point[0] - last[0])
        step, last = step * math.exp(min(max(-point[1] / max(slope, 0.05), -1.5), 1.5)), point
        if not low < step < high and low and high < math.inf:
            step = math.sqrt(low * high)
    return best.finish() if best else None
