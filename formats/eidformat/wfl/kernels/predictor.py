"""Closed-loop prediction of a matrix, rows × channels, in three stages.

1. One fixed filter over each channel's past, the same for all channels so that their correlation survives it.
2. Recursive least squares from every earlier channel of the row.
3. Recursive least squares within a channel, from the past of what stage 2 predicted and of what it missed.

Both adaptive stages keep a triangular factor that square-root-free Givens rotations update (Gentleman, 1973). One
factor holds the regressions of all channels at once, so a row of C channels costs C², not C³, and only adds and
multiplies whole vectors. A row's update is applied during the next row's prediction, in the same pass over the factor.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eidformat.wfl.kernels.simd import LANES, get, inlined, kernel, lanes, load, put, splat, store

f32 = np.float32

# Frozen
MAX_TAPS = 32
MAX_LAGS = 16
MAX_VALUE = 2.0**40  # of what an encoder may hand over
_MAX_PREDICTION = 4 * MAX_VALUE  # a regression that passes it has diverged, and is ignored
_ACROSS_ENERGY = 32  # a regression's energies at first: the larger, the slower its weights leave 0
_SPECTRAL_ENERGY = 4
_WITHIN_ENERGY = 8
_ACROSS_FORGETTING = 2**-12  # per row; how channels mix changes slowly in time
_SPECTRAL_FORGETTING = 2**-7  # and faster from one frequency to the next
_WITHIN_FORGETTING = 2**-9
_LEVEL_RATE = 0.25
_LEAST_LEVEL = 2**-10  # keeps a silent channel's level out of the subnormals
_LEAST_NOISE = 0.5  # keeps a row of zeros from weighing infinitely
_PULL = 0.125  # steps, at most: the mass of a quantiser's bin lies nearer to zero than its middle does

# Tunable
_ROUNDING = 0.47  # added to a coefficient before it is rounded down; below ½, since smaller numbers cost fewer bits
_DEAD_ZONE = 0.53  # steps within which a coefficient becomes 0
_QUIET_DEAD_ZONE = 0.08  # more, where its neighbours were 0 too


@dataclass(frozen=True)
class Predictor:
    """`taps[k, :k]` is the filter of order k; row t of each `period` rows uses the longest one that t allows."""

    taps: np.ndarray
    period: int = 1
    miss_lags: int = 0
    guess_lags: int = 0
    whole: bool = False  # round predictions, so that integers are coded exactly
    spectral: bool = False  # rows are frequencies: forget sooner, and quantise for the mean error, not the largest


SPECTRAL = Predictor(taps=np.zeros((1, 1)), spectral=True)


class _Across(NamedTuple):
    factor: np.ndarray
    energy: np.ndarray
    gain: np.ndarray
    miss: np.ndarray  # what this stage left of each channel
    guess: np.ndarray  # what it predicted
    partial: np.ndarray  # the guesses, as far as the channels so far give them
    target: np.ndarray  # what it was asked to predict
    pending: np.ndarray  # the last row's target, being rotated into the factor
    level: np.ndarray  # a running mean of each channel's residual magnitudes


class _Within(NamedTuple):
    """Columns are the lags, then this row's guess, then this row's miss."""

    factor: np.ndarray
    energy: np.ndarray
    gain: np.ndarray
    inputs: np.ndarray
    pending: np.ndarray
    novel: np.ndarray  # what the earlier columns did not predict of each
    last_novel: np.ndarray
    slope: np.ndarray  # of the miss on the novel part of the guess


def predict(predictor: Predictor, decoding: bool, values: np.ndarray, residuals: np.ndarray) -> None:
    """Quantise float64 `values` into int64 `residuals`, or read those; either way, leave the result in `values`."""
    channels = values.shape[1]
    lags = predictor.miss_lags + predictor.guess_lags
    columns = lags + 2 if lags else 0
    across = _Across(lanes(channels, channels), *lanes(8, channels))
    np.fill_diagonal(across.factor, 1)
    across.energy[:] = _SPECTRAL_ENERGY if predictor.spectral else _ACROSS_ENERGY
    within = _Within(lanes(columns * columns // 2, channels), *lanes(7, max(columns, 1), channels))
    within.energy[:] = _WITHIN_ENERGY
    history = lanes(MAX_TAPS + 1, channels, dtype=np.float64)
    settings = predictor.period, predictor.miss_lags, columns, predictor.whole, predictor.spectral
    _predict(decoding, values, residuals, predictor.taps, *settings, history[:-1], history[-1], across, within)


@kernel
def _predict(
    decoding: bool,
    values: np.ndarray,
    residuals: np.ndarray,
    taps: np.ndarray,
    period: int,
    miss_lags: int,
    columns: int,
    whole: bool,
    spectral: bool,
    history: np.ndarray,
    base: np.ndarray,
    across: _Across,
    within: _Within,
) -> None:
    rows, channels = values.shape
    width = len(base)
    forgetting = f32(_SPECTRAL_FORGETTING if spectral else _ACROSS_FORGETTING)
    phase = 0
    for row in range(rows):
        order = min(phase, len(taps) - 1)
        phase = phase + 1 if phase + 1 < period else 0
        for v in range(0, width, LANES):
            total = splat(0.0)
            for k in range(order - 1, -1, -1):
                past = load(history, ((row - 1 - k) & MAX_TAPS - 1) * width + v)
                total = total + splat(get(taps, order * len(taps) + k)) * past
            store(base, v, total)
            store(across.partial, v, splat(f32(0)))
            store(across.pending, v, load(across.target, v))
            _predict_within(within, columns, width, v)

        magnitudes = f32(0)
        for c in range(channels):
            at, guess, level = row * channels + c, get(across.partial, c), get(across.level, c)
            refinement = _refine(within, (columns - 2) * width + c, c, width, guess) if columns else f32(0)
            prediction = get(base, c) + (guess + refinement)
            if not abs(prediction) <= _MAX_PREDICTION:
                prediction = 0.0
            if whole:
                prediction = np.rint(prediction)
            if decoding:
                steps = np.float64(get(residuals, at))
            else:
                error = get(values, at) - prediction
                steps = _dead_zone(error, level) if spectral else np.rint(error)
                put(residuals, at, np.int64(steps))
            magnitude = f32(abs(steps))
            if whole:
                value = prediction + steps if decoding else get(values, at)
                miss = f32(value - get(base, c)) - guess
            else:
                if spectral:
                    steps -= np.copysign(min(magnitude, f32(1)) * (f32(_PULL) / (f32(1) + level)), steps)
                value, miss = prediction + steps, f32(steps) + refinement
            put(values, at, value)
            put(history, (row & MAX_TAPS - 1) * width + c, value)
            put(across.level, c, level + f32(_LEVEL_RATE) * (magnitude + f32(_LEAST_LEVEL) - level))
            put(across.guess, c, guess)
            put(across.target, c, guess + miss)
            magnitudes += magnitude
            _rotate_across(across, c, width, miss)

        _learn_across(across, channels, f32(_LEAST_NOISE) + magnitudes / f32(channels), forgetting)
        if columns:
            for v in range(0, width, LANES):
                _learn_within(within, across, miss_lags, columns, width, v)


@inlined
def _dead_zone(error: float, level: np.float32) -> float:
    size = abs(error)
    zone = _DEAD_ZONE + _QUIET_DEAD_ZONE / (1 + 4 * level)
    return np.copysign(np.floor(size + _ROUNDING) if size > zone else 0.0, error)


@inlined
def _refine(within: _Within, at: int, c: int, width: int, guess: np.float32) -> np.float32:
    """The miss that stage 3 expects, now that the guess is known."""
    novel_guess = get(within.novel, at) + guess
    put(within.novel, at, novel_guess)
    return get(within.slope, c) * novel_guess - get(within.novel, at + width)


@inlined
def _rotate_across(across: _Across, c: int, width: int, miss: np.float32) -> None:
    """Update row `c` of the factor with the last row of data, then add this channel's part to the later guesses."""
    last_miss, gain, new_miss = splat(get(across.miss, c)), splat(get(across.gain, c)), splat(miss)
    put(across.miss, c, miss)
    v = (c + 1) & -LANES
    while v < width:
        weights = load(across.factor, c * width + v)
        pending = load(across.pending, v) - weights * last_miss
        weights = weights + gain * pending
        store(across.pending, v, pending)
        store(across.factor, c * width + v, weights)
        store(across.partial, v, load(across.partial, v) + weights * new_miss)
        v += LANES


@inlined
def _learn_across(across: _Across, channels: int, noise: np.float32, forgetting: np.float32) -> None:
    """Weigh the row by the inverse square of its `noise`, so that an artefact does not outvote quiet rows."""
    variance = noise * noise
    for c in range(channels):
        miss, energy = get(across.miss, c), get(across.energy, c)
        ratio = miss / energy
        grown = variance + ratio * miss
        put(across.gain, c, ratio / grown)
        put(across.energy, c, energy * (grown / variance) * (f32(1) - forgetting) + forgetting)
        variance = grown


@inlined
def _predict_within(within: _Within, columns: int, width: int, v: int) -> None:
    """For eight channels, update the factor with the last row, and take from each column what the lags predict."""
    at = v * (columns * columns // 2)
    for j in range(columns):
        pending, novel = load(within.pending, j * width + v), load(within.inputs, j * width + v)
        for i in range(j):
            weights = load(within.factor, at)
            pending = pending - weights * load(within.last_novel, i * width + v)
            weights = weights + load(within.gain, i * width + v) * pending
            store(within.factor, at, weights)
            at += LANES
            if i < columns - 2:
                novel = novel - weights * load(within.novel, i * width + v)
            else:
                store(within.slope, v, weights)
        store(within.novel, j * width + v, novel)


@inlined
def _learn_within(within: _Within, across: _Across, miss_lags: int, columns: int, width: int, v: int) -> None:
    noise = splat(f32(_LEAST_NOISE)) + load(across.level, v)
    variance, forgetting = noise * noise, f32(_WITHIN_FORGETTING)
    for j in range(columns - 1):
        at = j * width + v
        novel, energy = load(within.novel, at), load(within.energy, at)
        ratio = novel / energy
        grown = variance + ratio * novel
        store(within.gain, at, ratio / grown)
        store(within.energy, at, energy * (grown / variance) * splat(f32(1) - forgetting) + splat(forgetting))
        store(within.last_novel, at, novel)
        variance = grown
    miss, guess = load(across.miss, v), load(across.guess, v)
    entering = miss
    for j in range(columns - 2):
        leaving = load(within.inputs, j * width + v)
        store(within.pending, j * width + v, leaving)
        store(within.inputs, j * width + v, guess if j == miss_lags else entering)
        entering = leaving
    store(within.pending, (columns - 2) * width + v, guess)
    store(within.pending, (columns - 1) * width + v, miss)
