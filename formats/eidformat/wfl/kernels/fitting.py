"""The encoder's side of `stretches`: each channel's sources and coefficients, by least squares on part of the tile."""

from functools import cache
from typing import NamedTuple

import numpy as np

from eidformat.wfl.kernels import stretches
from eidformat.wfl.kernels.rans import MAX_USUAL
from eidformat.wfl.kernels.simd import (
    WIDE,
    aligned,
    bit_length,
    floats,
    get,
    inlined,
    kernel,
    lane_sum,
    load_wide,
    minimum,
    put,
    store,
    to_float,
)
from eidformat.wfl.kernels.stretches import DISTANCE_BITS, FIRST_LAG, SETTINGS, Work, fill_guide, follow_guide

f32 = np.float32

# Tunable
_FITTED_STEPS = 96  # from the start of each stretch
_SOURCES = 8
_LAGS = 13
_SOURCE_BITS = 20  # that one more source or lag must save in the tile
_LAG_BITS = 12
_NOISE_WIDTH = 0.8  # steps; a quiet channel's errors do not fill the whole step
_RIDGE = 2**-20  # of each energy: float32's sums are no better than this

_TERMS = FIRST_LAG + _LAGS
_SPAN = _FITTED_STEPS * WIDE


class Fit(NamedTuple):
    series: np.ndarray  # what is correlated
    firsts: np.ndarray  # where each series starts
    across: np.ndarray  # products of the channels' changes
    within: np.ndarray  # products of one channel's terms, and of its change last
    factor: np.ndarray  # a row for each term taken: Cholesky's factor, in the order of taking
    left: np.ndarray  # each term's energy, and its product with the target, that those taken do not explain
    taken: np.ndarray
    solution: np.ndarray
    dither: np.ndarray  # stands in for the quantiser's noise
    noise: float  # its variance


@cache
def _dither(step: int) -> tuple[np.ndarray, float]:
    width = _NOISE_WIDTH * step
    return (width * (np.random.default_rng(0).random(_SPAN) - 0.5)).astype(f32), width * width / 12


def fit_for(channels: int, step: int) -> Fit:
    """`step` is the quantiser's, or 0 where values come back exactly."""
    width = max(channels, _TERMS + 1) + 3
    series, firsts = aligned(max(channels, 3) * _SPAN, f32), np.zeros(width, np.int64)
    matrices = np.empty((channels, width)), np.empty((_TERMS + 1, width)), np.empty((_TERMS, width))
    return Fit(
        series, firsts, *matrices, np.empty((2, width)), np.empty(_TERMS, np.int64), np.empty(_TERMS), *_dither(step)
    )


@kernel
def _correlate(fit: Fit, count: int, length: int, products: np.ndarray) -> None:
    """Mean products of `count` series, four at a time."""
    series, firsts, width = fit.series, fit.firsts, products.shape[1]
    for i in range(count):
        own = get(firsts, i)
        for j in range(0, i + 1, 4):
            at_a, at_b, at_c, at_d = get(firsts, j), get(firsts, j + 1), get(firsts, j + 2), get(firsts, j + 3)
            a = b = c = d = floats(0)
            for at in range(0, length, WIDE):
                value = load_wide(series, own + at)
                a, b = a + value * load_wide(series, at_a + at), b + value * load_wide(series, at_b + at)
                c, d = c + value * load_wide(series, at_c + at), d + value * load_wide(series, at_d + at)
            put(products, i * width + j, lane_sum(a) / length)
            put(products, i * width + j + 1, lane_sum(b) / length)
            put(products, i * width + j + 2, lane_sum(c) / length)
            put(products, i * width + j + 3, lane_sum(d) / length)
    for i in range(count):
        for j in range(i):
            put(products, j * width + i, get(products, i * width + j))
        put(products, i * width + i, get(products, i * width + i) * (1 + _RIDGE) + 1 / 64)


@kernel
def _eliminate(fit: Fit, products: np.ndarray, target: int, rank: int, term: int) -> None:
    """Take one more term, of those before `target`, into the regression."""
    factor, left, width = fit.factor, fit.left, products.shape[1]
    row = rank * width
    for j in range(target + 1):
        put(factor, row + j, get(products, term * width + j))
    for earlier in range(0, row, width):
        share = get(factor, earlier + term)
        for j in range(target + 1):
            put(factor, row + j, get(factor, row + j) - share * get(factor, earlier + j))
    inverse = 1 / np.sqrt(max(get(factor, row + term), _RIDGE * get(products, term * width + term)))
    explained = get(factor, row + target) * inverse
    for j in range(target + 1):
        part = get(factor, row + j) * inverse
        put(factor, row + j, part)
        put(left, j, get(left, j) - part * part)
        put(left, width + j, get(left, width + j) - part * explained)
    put(fit.taken, rank, term)


@kernel
def _solve(fit: Fit, target: int, count: int, noise: float, first_bits: int) -> int:
    """Whole coefficients and their exponent. Each makes up for the rounding of those before it (Babai, 1986)."""
    factor, width, spread = fit.factor, fit.factor.shape[1], 1e-30
    for rank in range(1 if first_bits else 0, count):
        pivot = get(factor, rank * width + get(fit.taken, rank))
        spread += pivot * pivot / count
    exponent = min(bit_length(np.int64(min(np.sqrt(spread / (12 * noise)), 2.0**24))), 20)
    for rank in range(count - 1, -1, -1):
        rest, unit = get(factor, rank * width + target), 1 / (1 << exponent)
        for later in range(rank + 1, count):
            rest -= get(factor, rank * width + get(fit.taken, later)) * get(fit.solution, later) * unit
        unit /= 1 if rank else 1 << first_bits
        whole = np.rint(rest / (get(factor, rank * width + get(fit.taken, rank)) * unit))
        put(fit.solution, rank, whole if abs(whole) < stretches.MAX_COEFFICIENT else 0.0)
    return exponent


@kernel
def _choose_sources(fit: Fit, channel: int, rows: int, settings: np.ndarray) -> None:
    """Add the earlier channel that explains most of what is left, while that pays."""
    across, left, width, row = fit.across, fit.left, fit.across.shape[1], channel * SETTINGS
    for j in range(channel + 1):
        put(left, j, get(across, j * width + j))
        put(left, width + j, get(across, channel * width + j))
    count = np.int64(0)
    while count < _SOURCES:
        best, most = np.int64(-1), get(left, channel) * (1.4 * _SOURCE_BITS / rows)
        for j in range(channel):
            energy = abs(get(left, j)) + 16 * _RIDGE * get(across, j * width + j)
            if get(left, width + j) * get(left, width + j) > most * energy:
                best, most = np.int64(j), get(left, width + j) * get(left, width + j) / energy
        if best < 0 or most <= 0:
            break
        _eliminate(fit, across, channel, count, best)
        count += 1
    noise = max(get(left, channel), _RIDGE * get(across, channel * width + channel)) / rows
    put(settings, row + stretches.WEIGHT_EXPONENT, _solve(fit, channel, count, noise, np.int64(0)))
    listed, last = 0, channel
    for source in range(channel - 1, -1, -1):
        for rank in range(count):
            if get(fit.taken, rank) == source and get(fit.solution, rank):
                put(settings, row + stretches.GAPS + listed, last - 1 - source)
                put(settings, row + stretches.WEIGHTS + listed, np.int64(get(fit.solution, rank)))
                listed, last = listed + 1, source
    put(settings, row + stretches.SOURCES, listed)


@kernel
def _choose_taps(
    fit: Fit, values: np.ndarray, channel: int, rows: int, guide: np.ndarray, settings: np.ndarray
) -> None:
    series, within, left, row = fit.series, fit.within, fit.left, channel * SETTINGS
    size, width = values.shape[1] * WIDE, within.shape[1]
    distances, moves, changes, length = 0, _SPAN, 2 * _SPAN, min(size, _SPAN)
    last_distance = last_guide = floats(0)
    for at in range(0, length, WIDE):
        distance = to_float(load_wide(values, channel * size + at)) - load_wide(guide, at) + load_wide(fit.dither, at)
        store(series, distances + at, distance)
        store(series, moves + at, load_wide(guide, at) - last_guide)
        store(series, changes + at, distance - last_distance)
        last_distance, last_guide = distance, load_wide(guide, at)
    now = (_LAGS + 1) * WIDE
    put(fit.firsts, 0, distances + now - WIDE)
    put(fit.firsts, 1, moves + now)
    put(fit.firsts, 2, moves + now - WIDE)
    for lag in range(1, _LAGS + 1):
        put(fit.firsts, FIRST_LAG + lag - 1, changes + now - lag * WIDE)
    for spare in range(_TERMS, _TERMS + 4):
        put(fit.firsts, spare, changes + now)
    target = np.int64(_TERMS)
    _correlate(fit, target + 1, length - now, within)

    least_left = _RIDGE * get(within, target * width + target)
    put(left, target, get(within, target * width + target))
    count, least, noise = np.int64(0), np.inf, 0.0
    for term in range(_TERMS):
        _eliminate(fit, within, target, term, term)
        energy = max(get(left, target), least_left)
        # The sums hold only part of the tile, and each term explains some of that part by chance.
        cost = rows / 2 * np.log2(energy) + term * (_LAG_BITS + rows / (length - now))
        if term >= FIRST_LAG - 1 and cost < least:
            count, least, noise = np.int64(term + 1), cost, energy / rows
    put(settings, row + stretches.TAP_EXPONENT, _solve(fit, target, count, noise, np.int64(DISTANCE_BITS)))
    put(settings, row + stretches.LAGS, count - FIRST_LAG)
    for term in range(count):
        put(settings, row + stretches.TAPS + term, np.int64(get(fit.solution, term)))


@inlined
def _usual_size(residuals: np.ndarray, channel: int) -> int:
    """In half octaves from 2⁻⁷, the mean residual without its spikes."""
    size, cap, mean = residuals.shape[1] * WIDE, f32(np.inf), 0.0
    for _ in range(3):
        total = floats(0)
        for at in range(channel * size, (channel + 1) * size, 2 * WIDE):
            total = total + minimum(to_float(load_wide(residuals, at + WIDE)), floats(cap))
        mean = 2 * lane_sum(total) / size
        cap = f32(4 * mean + 2)
    return min(int(2 * np.log2(max(128 * mean, 1.0)) + 0.4), MAX_USUAL)


@kernel
def quantise(
    values: np.ndarray,
    residuals: np.ndarray,
    settings: np.ndarray,
    usuals: np.ndarray,
    rows: int,
    fraction: int,
    work: Work,
    fit: Fit,
) -> None:
    """Fill in the settings, residuals and usual sizes, and leave in `values` what a decoder will get."""
    channels, size = len(values), values.shape[1] * WIDE
    length = min(size, _SPAN) - WIDE
    for channel in range(channels):
        put(fit.firsts, channel, channel * _SPAN)
        for at in range(0, length, WIDE):
            change = load_wide(values, channel * size + at + WIDE) - load_wide(values, channel * size + at)
            store(fit.series, channel * _SPAN + at, to_float(change))
    _correlate(fit, channels, length, fit.across)
    for channel in range(channels):
        at = channel * fit.across.shape[1] + channel
        put(fit.across, at, get(fit.across, at) + 2 * fit.noise)
    for channel in range(channels):
        _choose_sources(fit, channel, rows, settings)
        fill_guide(values, settings, channel, work.guide)
        _choose_taps(fit, values, channel, rows, work.guide, settings)
        follow_guide(np.bool_(False), values, residuals, settings, channel, fraction, work)
        put(usuals, channel, _usual_size(residuals, channel))
