"""Closed-loop prediction with fixed coefficients, on sixteen stretches of a channel's time at once.

Values are int32s with `fraction` bits below the quantiser's step, laid out as channels × steps × lanes, each lane a
stretch. A weighted sum of a few earlier channels is a channel's *guide*, and a filter predicts how the channel's
distance from its guide will change.
"""

from typing import NamedTuple

import numpy as np

from eidformat.wfl.kernels.bitstream import read_list, write_list
from eidformat.wfl.kernels.simd import (
    LANES,
    WIDE,
    aligned,
    floats,
    get,
    inlined,
    kernel,
    load_wide,
    maximum,
    minimum,
    nearest,
    put,
    store,
    to_float,
    to_whole,
    transpose,
    wholes,
)

f32, i32 = np.float32, np.int32

# Frozen
MAX_FRACTION = 6
MAX_SOURCES = 16
MAX_LAGS = 17  # one, then fours
MAX_EXPONENT = 31
MAX_COEFFICIENT = 1 << 24  # float32 holds these exactly
FIRST_LAG = 3  # of the taps: those before are for the distance itself, and the guide's change now and a step ago
DISTANCE_BITS = 4  # more for the first tap, whose input is the largest
_MAX_CHANGE = 2.0**29

# A channel's row in a flat table of int64 settings. A gap counts the channels between one source and the next.
SOURCES, LAGS, WEIGHT_EXPONENT, TAP_EXPONENT, GAPS = range(5)
WEIGHTS = GAPS + MAX_SOURCES
TAPS = WEIGHTS + MAX_SOURCES
STARTS = TAPS + FIRST_LAG + MAX_LAGS
SETTINGS = STARTS + WIDE


class Work(NamedTuple):
    """Room for one channel."""

    guide: np.ndarray
    changes: np.ndarray  # of the distance from the guide, after MAX_LAGS steps of zeros
    taps: np.ndarray
    line: np.ndarray  # values in the order of time


def work_for(steps: int) -> Work:
    changes = aligned((MAX_LAGS + steps) * WIDE, f32)
    changes[: MAX_LAGS * WIDE] = 0
    return Work(aligned(steps * WIDE, f32), changes, np.empty(FIRST_LAG + MAX_LAGS, f32), np.empty(steps * WIDE, i32))


@inlined
def _list_of(settings: np.ndarray, row: int, which: int) -> tuple[int, int]:
    """The flat index and length of one of a row's five lists, given the ones before it."""
    sources, taps = get(settings, row + SOURCES), FIRST_LAG + get(settings, row + LAGS)
    first, count = ((SOURCES, GAPS), (GAPS, sources), (WEIGHTS, sources), (TAPS, taps), (STARTS, WIDE))[which]
    return row + first, count


@kernel
def write_settings(stream: np.ndarray, numbers: np.ndarray, settings: np.ndarray) -> int:
    """Write `numbers` as two lists of one a channel and a list of the rest, then the settings. Return the bits used."""
    channels, at = len(settings) // SETTINGS, np.int64(0)
    for which in range(3):
        at = write_list(stream, at, numbers, which * channels, channels if which < 2 else len(numbers) - 2 * channels)
    for row in range(0, settings.size, SETTINGS):
        for which in range(5):
            first, count = _list_of(settings, row, which)
            at = write_list(stream, at, settings, first, count)
    return int(at)


@kernel
def read_settings(stream: np.ndarray, numbers: np.ndarray, settings: np.ndarray) -> bool:
    """Return whether every setting is within its range."""
    channels, at = len(settings) // SETTINGS, np.int64(0)
    for which in range(3):
        at = read_list(stream, at, numbers, which * channels, channels if which < 2 else len(numbers) - 2 * channels)
    for channel in range(channels):
        row, source = channel * SETTINGS, channel
        for which in range(5):
            first, count = _list_of(settings, row, which)
            at = read_list(stream, at, settings, first, count)
            for index in range(first, min(first + count, row + STARTS)):
                value, least, most = get(settings, index), -MAX_COEFFICIENT, MAX_COEFFICIENT
                if index - row < GAPS:
                    least, most = 0, (MAX_SOURCES, MAX_LAGS, MAX_EXPONENT, MAX_EXPONENT)[index - row]
                elif index - row < WEIGHTS:
                    least, most, source = 0, source - 1, source - 1 - value
                if not least <= value <= most:
                    return False
    return True


@kernel
def fill_guide(values: np.ndarray, settings: np.ndarray, channel: int, guide: np.ndarray) -> None:
    row, size = channel * SETTINGS, values.shape[1] * WIDE
    scale = f32(1 / (1 << get(settings, row + WEIGHT_EXPONENT)))
    for at in range(0, size, 4 * WIDE):  # four sums at once, so that none waits for its last addition
        a = b = c = d = floats(0)
        place = channel * size + at
        for index in range(get(settings, row + SOURCES)):
            place -= (1 + get(settings, row + GAPS + index)) * size
            weight = floats(f32(get(settings, row + WEIGHTS + index)) * scale)
            a = a + weight * to_float(load_wide(values, place))
            b = b + weight * to_float(load_wide(values, place + WIDE))
            c = c + weight * to_float(load_wide(values, place + 2 * WIDE))
            d = d + weight * to_float(load_wide(values, place + 3 * WIDE))
        store(guide, at, a)
        store(guide, at + WIDE, b)
        store(guide, at + 2 * WIDE, c)
        store(guide, at + 3 * WIDE, d)


@kernel
def follow_guide(
    decoding: bool,
    values: np.ndarray,
    residuals: np.ndarray,
    settings: np.ndarray,
    channel: int,
    fraction: int,
    work: Work,
) -> None:
    """Quantise a channel of `values` into folded `residuals`, or read those; either way, leave the result in `values`.

    A decoder may give one array as both.
    """
    guide, changes, taps, line = work
    row, size = channel * SETTINGS, values.shape[1] * WIDE
    lags, scale = get(settings, row + LAGS), f32(1 / (1 << get(settings, row + TAP_EXPONENT)))
    for index in range(FIRST_LAG + MAX_LAGS):
        put(taps, index, f32(get(settings, row + TAPS + index)) * scale if index < FIRST_LAG + lags else f32(0))
    pull, now, before = floats(get(taps, 0) / f32(1 << DISTANCE_BITS)), floats(get(taps, 1)), floats(get(taps, 2))
    one, bits, half = wholes(1), wholes(fraction), wholes(1 << fraction >> 1)
    least, most, zero = floats(-_MAX_CHANGE), floats(_MAX_CHANGE), floats(0)

    last_guide, last_move, change = load_wide(guide, 0), zero, zero
    value = to_whole(maximum(minimum(last_guide, most), least))
    for lane in range(WIDE):
        if not decoding:
            gap = get(values, channel * size + lane) - np.int64(min(max(get(guide, lane), -_MAX_CHANGE), _MAX_CHANGE))
            put(settings, row + STARTS + lane, gap + (1 << fraction >> 1) >> fraction)
        put(line, lane, get(settings, row + STARTS + lane))
    value = value + (load_wide(line, 0) << bits)
    distance = to_float(value) - last_guide

    older, first_lag = lags + 2 >> 2, floats(get(taps, FIRST_LAG))
    for at in range(0, size, WIDE):
        move = load_wide(guide, at) - last_guide
        total = move + now * move + before * last_move
        last_guide, last_move = load_wide(guide, at), move
        for group in range(older - 1, -1, -1):
            tap, past = FIRST_LAG + 1 + 4 * group, at + (MAX_LAGS - 2 - 4 * group) * WIDE
            far = floats(get(taps, tap + 3)) * load_wide(changes, past - 3 * WIDE)
            far = far + floats(get(taps, tap + 2)) * load_wide(changes, past - 2 * WIDE)
            near = floats(get(taps, tap + 1)) * load_wide(changes, past - WIDE) + floats(get(taps, tap)) * load_wide(
                changes, past
            )
            total = total + (far + near)
        total = total + pull * distance + first_lag * change
        predicted = to_whole(maximum(minimum(total, most), least))
        if decoding:
            folded = load_wide(residuals, channel * size + at)
            steps = folded >> one ^ wholes(0) - (folded & one)
        else:
            steps = load_wide(values, channel * size + at) + half - value - predicted >> bits
            store(residuals, channel * size + at, steps << one ^ steps >> wholes(31))
        value = value + (steps << bits) + predicted
        store(values, channel * size + at, value)
        reached = to_float(value) - last_guide
        distance, change = reached, reached - distance
        store(changes, at + MAX_LAGS * WIDE, change)


@kernel
def restore(values: np.ndarray, settings: np.ndarray, fraction: int, work: Work) -> None:
    """Turn folded residuals into values, in place."""
    for channel in range(len(values)):
        fill_guide(values, settings, channel, work.guide)
        follow_guide(np.bool_(True), values, values, settings, channel, fraction, work)


@kernel
def interleave(matrix: np.ndarray, maps: np.ndarray, line: np.ndarray, values: np.ndarray) -> None:
    """Lay out channels × rows as `values`: times the first row of `maps`, less its second, and rounded down."""
    channels, rows = matrix.shape
    steps = values.shape[1]
    for channel in range(channels):
        gain, origin = get(maps, channel), get(maps, channels + channel)
        for row in range(rows):
            put(line, row, i32(np.floor(get(matrix, channel * rows + row) * gain - origin)))
        for row in range(rows, steps * WIDE):
            put(line, row, get(line, rows - 1))
        for lane in range(0, WIDE, LANES):
            for step in range(0, steps, LANES):
                transpose(line, (lane * steps + step, steps), values, ((channel * steps + step) * WIDE + lane, WIDE))


@kernel
def to_samples(
    values: np.ndarray, maps: np.ndarray, scale: float, limits: tuple[float, float], line: np.ndarray, out: np.ndarray
) -> None:
    """Fill channels × rows with `(value × scale + centre) × step + offset`; `maps` has a row for each of the three."""
    channels, rows = out.shape
    steps, (low, high) = values.shape[1], limits
    for channel in range(channels):
        for lane in range(0, WIDE, LANES):
            for step in range(0, steps, LANES):
                transpose(values, ((channel * steps + step) * WIDE + lane, WIDE), line, (lane * steps + step, steps))
        centre, size, offset = get(maps, channel), get(maps, channels + channel), get(maps, 2 * channels + channel)
        for row in range(rows):
            real = (get(line, row) * scale + centre) * size + offset
            real = real if real > low else low
            put(out, channel * rows + row, nearest(out, real if real < high else high))
