"""The encoder's choices in lossy coding: in time or as spectra, and at which step. None of this binds a decoder."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from eidformat.varint import pack_varint
from eidformat.wfl.fields import shorten
from eidformat.wfl.tiles import corrections, laned, temporal
from eidformat.wfl.tiles.spectral import Spectra, Spectral

# Frozen
TEMPORAL, SPECTRAL = range(2)

# Tunable
_LAGS = {"fast": [(2, 1)], "default": [(2, 1)], "best": [(2, 1), (8, 3)]}  # of misses and guesses, that are tried
_SPECTRAL_STEPS = {"default": (1.2,), "best": (0.9, 1.15, 1.45)}  # larger ones need more corrections
_TOLERANCE = {"fast": 0.04, "default": 0.02, "best": 0.004}  # how far below its bound an RMS error may stay
_PROBED_CHANNELS = 12  # with fewer channels or values than these, trying both methods in full costs no more
_PROBED_VALUES = 1 << 14
_LOUD = 0.6  # units: half the default spectral step, so a larger coefficient is not quantised to zero
_MOSTLY_LOUD = 0.45  # of all coefficients; above it, little is left for a transform to drop
_QUIET_TOP = 0.001  # of the upper half of the spectrum; with no more loud than this, only spectra are tried
_BURSTY = 0.1  # of the squared mean jump over the mean squared jump, which is 0.64 for Gaussian noise
_BURSTY_CHANNELS = 1 / 8  # the share of channels that makes a tile bursty
_SAFE_STEP = 0.25  # meets any RMS bound, where a search finds nothing
_HALF = 0.5  # an RMS bound, in units
_FREE_PASSES = {"fast": 1, "default": 2, "best": 4}  # of the search for steps, after which a step can only shrink
_PASSES = 16
_STEP_RANGE = 0.125, 2.0**40  # finer steps could pass the predictor's range; coarser ones leave only zeros
_SLOPE_RANGE = 0.25, 1  # of log error on log step
_MOST_MOVE = 1.0  # in log step, in one pass
_GROWTH = 1.3  # of the moves in each pass after the free ones
_CHANCE = 0.9  # over the root of the values that err: twice how much a channel's log error differs between codings
_FEWEST_COUNTED = 64  # added to those values, so that a nearly empty channel is not aimed far below its bound
_SPARED = 0.003  # squared bounds for each value that errs: what each pass made lets patches take off
_GRID = 1.5  # times that chance, between the log steps that channels may take, so that they repeat and pack well

type Scale = float | np.ndarray  # for all channels, or for each
Excess = Callable[[np.ndarray, Scale], np.ndarray]


@dataclass(frozen=True)
class Candidate:
    """`packed` decodes to `restored`, in units of `scale`."""

    packed: bytes
    restored: np.ndarray
    scale: Scale = 1


@dataclass(frozen=True)
class _Attempt:
    """One quantisation. Each channel's excess is estimated where that is cheaper than measuring it."""

    estimate: np.ndarray | None
    measure: Callable[[], np.ndarray]
    finish: Callable[[], Candidate]


def quantise_in_time(
    values: np.ndarray, trials: int, whole: bool, effort: str, lags: tuple[int, int]
) -> temporal.Temporal | laned.Quantised:
    quick = laned.quantise(values, whole) if effort == "fast" else None
    return quick or temporal.quantise(values, trials, whole, lags)


def within_half(values: np.ndarray, trials: int, effort: str) -> Candidate:
    """The shortest coding found that leaves no value more than ½ away."""

    def in_time(values: np.ndarray) -> Candidate:
        tried = (temporal.quantise(values, trials, False, lags) for lags in _LAGS[effort])
        return _shortest([Candidate(pack_varint(TEMPORAL) + coded.pack(), coded.restored) for coded in tried])

    def as_spectra(values: np.ndarray, spectra: Spectra) -> Candidate:
        return _shortest([_corrected(spectra.quantise(step), values) for step in _SPECTRAL_STEPS[effort]])

    if effort == "fast":
        return in_time(values)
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


def at_mean_square(values: np.ndarray, trials: int, effort: str, excess: Excess) -> Candidate:
    """The shortest coding found whose `excess`, each channel's true RMS error over its bound, is at most 1.

    A few channels may be left so little over that patching their worst samples costs less than another pass.
    The bounds are about ½ in the units of `values`.
    """

    def as_spectra(step: float, scales: np.ndarray) -> _Attempt:
        spectra.scale_to(scales)
        coded = spectra.quantise(step)
        return _Attempt(
            spectra.errors(coded) / _HALF,
            lambda: excess(coded.restored, scales),
            lambda: Candidate(pack_varint(SPECTRAL) + coded.pack() + corrections.NONE, coded.restored, scales),
        )

    def in_time(step: float, scales: np.ndarray) -> _Attempt:
        steps = shorten(step * scales)
        coded = quantise_in_time(values / steps, trials, False, effort, _LAGS[effort][-1])
        return _Attempt(
            None,
            lambda: excess(coded.restored, steps),
            lambda: Candidate(pack_varint(TEMPORAL) + coded.pack(), coded.restored, steps),
        )

    rows, channels = values.shape
    found = []
    if effort != "fast":
        spectra = Spectra(values, trials)
        step, slope = spectra.step_for(_HALF * _aim(rows, effort))
        loud = np.count_nonzero(np.abs(spectra.spectra) > _HALF) / channels
        found.append(_search(as_spectra, values.shape, step, slope, loud, effort))
    if effort == "best" or not any(found) or _is_bursty(values):
        found.append(_search(in_time, values.shape, _HALF * math.sqrt(12) * _aim(rows, effort), 1, rows, effort))
    found = found if any(found) else [in_time(_SAFE_STEP, np.ones(channels)).finish()]
    return _shortest([candidate for candidate in found if candidate])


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


def _chance(count: float) -> float:
    return _CHANCE / math.sqrt(count + _FEWEST_COUNTED)


def _aim(erring: float, effort: str) -> float:
    """The excess to aim at, so that few channels pass 1 by chance."""
    return math.exp(-_TOLERANCE[effort] / 4 - _chance(erring))


def _overshoot(excess: np.ndarray) -> float:
    return float(np.maximum(excess**2 - 1, 0).sum())


def _search(
    attempt: Callable[[float, np.ndarray], _Attempt],
    shape: tuple[int, ...],
    step: float,
    slope: float,
    erring: float,
    effort: str,
) -> Candidate | None:
    """Find each channel a step that meets its bound, since at one step a noisy channel errs more than a smooth one.

    Channels predict each other, so each one's error moves a little with the others' steps. After the free passes,
    only those that are over their bounds move, which ends the search. Only a measured error is believed.
    `erring` is how many of a channel's values are quantised to other than 0.
    """
    rows, channels = shape
    aim, grid = _aim(erring, effort), _GRID * _chance(erring)
    origin, slope = math.log(np.clip(step, *_STEP_RANGE)), float(np.clip(slope, *_SLOPE_RANGE))
    limits = np.ceil((np.log(_STEP_RANGE) - origin) / grid)
    notches, calibration = np.zeros(channels), np.ones(channels)
    for number in range(_PASSES):
        finest = notches.min()
        tried = attempt(math.exp(origin + finest * grid), shorten(np.exp((notches - finest) * grid)))
        excess = tried.measure() if tried.estimate is None else calibration * tried.estimate
        spared = _SPARED * erring * channels / rows * number
        settled = number >= _FREE_PASSES[effort] or np.median(excess) >= aim - _TOLERANCE[effort] / 2
        if tried.estimate is not None and (not number or (settled and _overshoot(excess) <= spared)):
            excess = tried.measure()
            calibration = np.divide(excess, tried.estimate, out=calibration, where=tried.estimate > 0)
        if settled and _overshoot(excess) <= spared:
            return tried.finish()
        moves = np.clip(np.log(aim / np.maximum(excess, 1e-9)) / slope, -_MOST_MOVE, _MOST_MOVE) / grid
        if (late := number - _FREE_PASSES[effort]) >= 0:
            moves = np.floor(moves * _GROWTH**late) * (excess > 1)
        notches = np.clip(notches + np.rint(moves), *limits)
    return None
