"""The encoder's choices in lossy coding: in time or as spectra, and at which step. None of this binds a decoder."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from eidformat.varint import pack_varint
from eidformat.wfl.fields import shorten
from eidformat.wfl.tiles import corrections, temporal
from eidformat.wfl.tiles.spectral import Spectra, Spectral

# Frozen
TEMPORAL, SPECTRAL = range(2)

# Tunable
_LAGS = {"default": [(2, 1)], "best": [(2, 1), (8, 3)]}  # of misses and guesses, tried at each effort
_SPECTRAL_STEPS = {"default": (1.2,), "best": (0.9, 1.15, 1.45)}  # larger ones need more corrections
_TOLERANCE = {"default": 0.02, "best": 0.004}  # how far below its bound an RMS error may stay
_PROBED_CHANNELS = 12  # with fewer channels or values than these, trying both methods in full costs no more
_PROBED_VALUES = 1 << 14
_LOUD = 0.6  # units: half the default spectral step, so a larger coefficient is not quantised to zero
_MOSTLY_LOUD = 0.45  # of all coefficients; above it, little is left for a transform to drop
_QUIET_TOP = 0.001  # of the upper half of the spectrum; with no more loud than this, only spectra are tried
_BURSTY = 0.1  # of the squared mean jump over the mean squared jump, which is 0.64 for Gaussian noise
_BURSTY_CHANNELS = 1 / 8  # the share of channels that makes a tile bursty
_SAFE_STEP = 0.25  # meets any RMS bound, where a search finds nothing
_PASSES = 10  # of the search for a step
_ESTIMATED_PASSES = 3  # after these, every error is measured
_STEP_RANGE = 0.125, 2.0**40  # finer steps could pass the predictor's range; coarser ones leave only zeros
_FLAT_SLOPE = 0.01  # of log error on log step; below it, a larger step changes nothing
_LEAST_SLOPE = 0.05  # that a secant is trusted with
_MOVE_RANGE = 0.02, 1.5  # in log step: the least that gives a new slope, and the most in one pass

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
    if channels >= _PROBED_CHANNELS and values.size >= _PROBED_VALUES:
        probe = values.take([channels // 4 - 1, channels // 4, 3 * channels // 4 - 1, 3 * channels // 4], axis=1)
    spectra = Spectra(probe, trials)
    loud = np.abs(spectra.spectra) > _LOUD
    if np.count_nonzero(loud) > _MOSTLY_LOUD * loud.size:
        return in_time(values)
    if np.count_nonzero(loud[len(loud) // 2 :]) > _QUIET_TOP * loud.size or _is_bursty(probe):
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
    return _shortest([candidate for candidate in found if candidate] or [in_time(_SAFE_STEP).finish()])


def _shortest(candidates: list[Candidate]) -> Candidate:
    return min(candidates, key=lambda candidate: len(candidate.packed))


def _corrected(coded: Spectral, values: np.ndarray) -> Candidate:
    fixes = corrections.correct(coded.restored, values)
    return Candidate(pack_varint(SPECTRAL) + coded.pack() + fixes, coded.restored)


def _is_bursty(values: np.ndarray) -> bool:
    """Whether in some channels a few jumps hold most of the energy, which a transform spreads over every bin."""
    jumps = np.abs(values[1:] - values[:-1])
    bursty = np.einsum("ij->j", jumps) ** 2 < _BURSTY * len(jumps) * np.einsum("ij,ij->j", jumps, jumps)
    return bool(np.count_nonzero(bursty) >= _BURSTY_CHANNELS * len(bursty))


def _search(attempt: Callable[[float], _Attempt], step: float, slope: float, tolerance: float) -> Candidate | None:
    """Secant search, in logarithms, for the largest step that meets the bound. Only a measured error is believed."""
    best, low, high, calibration = None, 0.0, math.inf, 1.0
    last: tuple[float, float] | None = None
    (finest, coarsest), (least_move, most_move) = _STEP_RANGE, _MOVE_RANGE
    for number in range(_PASSES):
        step = float(shorten(min(max(step, finest), coarsest)))
        if not low < step < high:
            break
        tried = attempt(step)
        excess = calibration * (tried.estimate or 0)
        if not tried.estimate or number >= _ESTIMATED_PASSES or 1 - tolerance <= excess <= 1:
            excess = tried.measure()
            calibration = excess / tried.estimate if tried.estimate else 1
            best, low, high = (tried, step, high) if excess <= 1 else (best, low, step)
            if 1 - tolerance <= excess <= 1 or excess == 0 or (excess <= 1 and last and slope < _FLAT_SLOPE):
                break
        point = math.log(step), math.log(max(excess, 1e-9) / (1 - tolerance / 2))
        if last and abs(point[0] - last[0]) > least_move:
            slope = (point[1] - last[1]) / (point[0] - last[0])
        move = -point[1] / max(slope, _LEAST_SLOPE)
        step, last = step * math.exp(min(max(move, -most_move), most_move)), point
        if not low < step < high and low and high < math.inf:
            step = math.sqrt(low * high)
    return best.finish() if best else None
