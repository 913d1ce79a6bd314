"""Finding that a channel's values are `level × step + offset` for whole levels, as an amplifier's are."""

import numpy as np

from eidformat.wfl.kernels.simd import get, inlined, kernel, put

# Frozen
MEMORY = 1 << 16  # levels whose correction is remembered

# Tunable
DOUBLE, SINGLE, WHOLE = range(3)  # how a value was rounded
_MAX_DIVISOR = 4  # the smallest gap between values may be this many steps
_MAX_LEVELS = 2.0**36  # well within the predictor's range
_WIDEST_GAPS = (1.5, 4.5, 20.0, 200.0, np.inf)  # in steps; each pass makes the step precise enough for the next
_GAP_MISFIT = 0.4  # steps by which a gap may miss a whole number
_VALUE_MISFIT = 0.3  # steps by which a value may miss its level
_OFFSET_COST = 24  # misses that an unrounded step and offset are charged for their bytes
_MAX_DIGITS = 10  # after the first, of a step that a header gave in decimal
_SAME_STEP = 1e-3  # the relative distance within which a candidate may be the true step


@kernel
def fit_lattices(values: np.ndarray, rounding: int, steps: np.ndarray, offsets: np.ndarray) -> None:
    """Fit each row of sorted finite values. A step stays 0 where there is no lattice."""
    last = 0.0
    for channel in range(len(values)):
        row = values[channel]
        least = np.inf
        for i in range(1, len(row)):
            if 0 < row[i] - row[i - 1] < least:
                least = row[i] - row[i - 1]
        if rounding == WHOLE and least == 1:
            steps[channel] = 1
            continue
        for divisor in range(1, _MAX_DIVISOR + 1):
            step = _refine(row, least / divisor)
            if step == 0 and divisor == 1 and last < 1.5 * least:
                step = _refine(row, last)
            if step > (rounding == WHOLE):
                steps[channel], offsets[channel] = _settle(row, step, last, rounding)
                last = steps[channel]
                break


@kernel
def _refine(row: np.ndarray, step: float) -> float:
    """Improve a step from ever wider gaps, each of which it must nearly divide; 0 where one does not."""
    if not 1e-300 < step < np.inf or row[-1] - row[0] > step * _MAX_LEVELS:
        return 0.0
    for widest in _WIDEST_GAPS:
        span = levels = 0.0
        inverse = 1 / step
        for i in range(1, len(row)):
            gap = (row[i] - row[i - 1]) * inverse
            if gap < widest:
                if abs(gap - np.rint(gap)) > _GAP_MISFIT:
                    return 0.0
                span, levels = span + (row[i] - row[i - 1]), levels + np.rint(gap)
        if levels:
            step = span / levels
    return step


@kernel
def _settle(row: np.ndarray, step: float, last: float, rounding: int) -> tuple[float, float]:
    """Look for the very numbers that made the values, since those need no corrections; else use least squares."""
    anchor = row[0]
    for value in row:
        anchor = value if abs(value) < abs(anchor) else anchor
    sum_k = sum_kk = sum_e = sum_ke = 0.0
    for value in row:
        level = np.rint((value - anchor) / step)
        error = value - anchor - level * step
        sum_k, sum_kk, sum_e, sum_ke = sum_k + level, sum_kk + level * level, sum_e + error, sum_ke + level * error
    slope = (len(row) * sum_ke - sum_k * sum_e) / (len(row) * sum_kk - sum_k * sum_k)
    step, offset = step + slope, anchor + (sum_e - slope * sum_k) / len(row)
    best, fewest = (step, offset), _misses(row, step, offset, rounding, len(row)) + _OFFSET_COST

    peak = row[-1] if row[-1] > -row[0] else row[0]
    through_zero = peak / np.rint(peak / step)
    decade = 10.0 ** np.floor(np.log10(step))
    likely = last, through_zero, np.nextafter(through_zero, 0.0), np.nextafter(through_zero, np.inf)
    for index in range(len(likely) + _MAX_DIGITS):
        if index < len(likely):
            candidate = likely[index]
        else:
            digits = np.rint(10.0 ** (index - len(likely) + 1) / decade)
            candidate = np.rint(step * digits) / digits
        for variant in (candidate, np.float64(np.float32(candidate))):
            if abs(variant - step) < _SAME_STEP * step and abs(peak) < variant * _MAX_LEVELS:
                misses = _misses(row, variant, 0.0, rounding, fewest)
                if misses == 0:
                    return variant, 0.0
                if misses < fewest:
                    best, fewest = (variant, 0.0), misses
    return best


@inlined
def _misses(row: np.ndarray, step: float, offset: float, rounding: int, enough: int) -> int:
    """How many distinct values the mapping does not give exactly, counting no further than `enough`."""
    misses = 0
    for i in range(len(row)):
        if i == 0 or row[i] != row[i - 1]:
            made = np.rint((row[i] - offset) / step) * step + offset
            if abs(made - row[i]) > _VALUE_MISFIT * step:
                return enough
            made = np.float64(np.float32(made)) if rounding == SINGLE else np.rint(made) if rounding == WHOLE else made
            misses += made != row[i]
            if misses >= enough:
                break
    return misses


@kernel
def find_repeats(levels: np.ndarray, ranks: np.ndarray, firsts: np.ndarray, memory: np.ndarray) -> int:
    """Count the samples of channels × rows whose level is not remembered, and list their flat indices in `firsts`.

    `ranks` gets each sample's place in that list, or that of the remembered sample with the same level.
    """
    channels, rows = levels.shape
    count = 0
    for start in range(0, channels * rows, rows):
        for at in range(start, start + rows):
            slot = get(levels, at) & MEMORY - 1
            known = max(get(memory, slot), 0)
            fresh = (get(memory, slot) < start) | (get(levels, known) != get(levels, at))
            put(memory, slot, at if fresh else known)
            put(ranks, at, count)
            put(ranks, at, get(ranks, get(memory, slot)))
            put(firsts, count, at)
            count += fresh
    return count
