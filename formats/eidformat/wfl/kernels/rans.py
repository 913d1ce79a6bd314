"""Entropy coding in a vector's lanes: range asymmetric numeral systems (Duda, 2013), interleaved as by Giesen (2014).

Residuals come as channels × steps × lanes of int32, folded so that 0, −1, 1, −2 … are 0, 1, 2, 3 … Eight steps of a
lane are a *run*, and the runs before it choose one of a few fixed tables, and how many low bits go uncoded. A token
stands for the high parts of two residuals, as looking it up is the only work that the lanes cannot share.
"""

from functools import cache

import numpy as np

from eidformat.wfl.kernels.marks import collect, count_lanes, deal
from eidformat.wfl.kernels.simd import (
    WIDE,
    Vector,
    aligned,
    floats,
    gather,
    get,
    inlined,
    kernel,
    load_wide,
    maximum,
    minimum,
    store,
    to_bits,
    to_float,
    to_whole,
    wholes,
)

# Frozen
RUN = 8
MAX_USUAL = 75  # half octaves from 2⁻⁷
_STATES = 2  # of each lane, used in turn so that one's look-up need not wait for the other's
_WORD_BITS = 16
_LEAST_STATE = 1 << 15  # a state below this takes in a word
_SLOT_BITS = 11
_SLOTS = 1 << _SLOT_BITS
_PART_BITS = 4  # a token is its first high part, then its second
_TOKENS = 1 << 2 * _PART_BITS
_ESCAPE = _TOKENS - 1
_BITS_AT_ONCE = 7  # low bits of each residual of a pair, which a state always holds
_UNSHIFTED = 17  # tables for mean residuals from 2⁻⁷ to 3, two to an octave; two more serve all larger ones
_LARGEST_SUMS = np.array([3, 3, 3, 3, 3, 4, 4, 4, 4, 5, 6, 7, 8, 10, 12, 14, 14, 12, 14])  # of a token's parts
_CLASS_SHIFT = 22  # leaves float32's exponent and one more bit
_FIRST_CLASS = (127 - 7) * 2  # those bits of 2⁻⁷
_USUAL_SHARE = 0.25  # of an expectation; the lane's own level gives the rest
_LEVEL_RATE = 0.25
_MAX_SURPRISE = 8  # times what was expected, and _MAX_EXCESS more: so that one spike is soon forgotten
_MAX_EXCESS = 2
_LEAST_MEAN = 2**-12  # keeps a silent lane's level out of the subnormals
_INT31 = (1 << 31) - 1

_IDLE = len(_LARGEST_SUMS)  # a table whose one token leaves a state as it is, for runs past the last row
_COUNT_AT, _TOKEN_AT = _SLOT_BITS, 2 * _SLOT_BITS + 1  # of an entry, whose lowest bits are a place among slots
_RUN_WORDS = RUN // 2 * 6 * WIDE  # the most that one run of every lane takes in


def read(stream: memoryview, escapes: np.ndarray, usuals: np.ndarray, rows: int, residuals: np.ndarray) -> None:
    """Fill `residuals`. Past their ends, the stream and `escapes` hold zeros."""
    highs = np.zeros(len(escapes) + 2 * WIDE, np.int32)
    highs[: len(escapes)] = escapes
    words = np.zeros(len(stream) // 2 + _RUN_WORDS + WIDE, np.int32)
    words[: len(stream) // 2] = np.frombuffer(stream, "<u2", len(stream) // 2)
    _read(words, highs, _tables()[0], _levels(usuals), _ends(rows, residuals.shape[1]), residuals)


def write(usuals: np.ndarray, rows: int, residuals: np.ndarray) -> tuple[bytes, np.ndarray]:
    """The stream, and the high parts that no token stands for."""
    ends, classes = _ends(rows, residuals.shape[1]), aligned(residuals.size // RUN, np.int32)
    _list_classes(_levels(usuals), residuals, classes)
    words, escapes = (
        np.empty(3 * residuals.size + _RUN_WORDS, np.int32),
        np.empty(residuals.size + _RUN_WORDS, np.int32),
    )
    count, escaped = _write(words, escapes, _tables()[1], classes, ends, residuals)
    return words[:count][::-1].astype("<u2").tobytes(), escapes[:escaped][::-1]


def _levels(usuals: np.ndarray) -> np.ndarray:
    return (usuals + _FIRST_CLASS << _CLASS_SHIFT).astype(np.int32).view(np.float32)


def _ends(rows: int, steps: int) -> np.ndarray:
    """The step of each lane that the last row is, or would be."""
    return np.arange(rows - 1, rows - 1 - WIDE * steps, -steps, dtype=np.int32)


def _frequencies() -> np.ndarray:
    """Tables × tokens, in the shape of Student's t, from operations that IEEE 754 defines exactly."""
    table, part = np.arange(len(_LARGEST_SUMS))[:, None], np.arange(1 << _PART_BITS)
    shifted = table >= _UNSHIFTED
    middle = np.ldexp(5 + 2 * (table % 2), table // 2 - 9 - shifted)
    mean = np.where(shifted, middle, middle / 2 + np.minimum(middle / 8, 0.125))
    width = 9 * mean * mean + np.sqrt(np.sqrt(mean))
    place = np.where(shifted, part + 0.5, (part + 1) // 2)
    root = width / (width + place * place)
    single = (root * root * (root * root) * (1 << 20)).astype(np.int64)
    listed = (part[:, None] + part).ravel() <= _LARGEST_SUMS[:, None]
    weights = (single[:, :, None] * single[:, None]).reshape(listed.shape) * listed
    weights[:, _ESCAPE] = single.sum(axis=1) ** 2 - weights.sum(axis=1) + (single.sum(axis=1) ** 2 >> 10)
    spare = _SLOTS - listed.sum(axis=1, keepdims=True) // 4
    counts = np.maximum(weights * spare // weights.sum(axis=1, keepdims=True), listed)
    counts[:, 0] += _SLOTS - counts.sum(axis=1)
    return counts


@cache
def _tables() -> tuple[np.ndarray, np.ndarray]:
    """Entries for reading, by table and slot, and for writing, by table and token."""
    counts = np.vstack([_frequencies(), _SLOTS * (np.arange(_TOKENS) == 0)])
    entries = np.arange(_TOKENS) << _TOKEN_AT | counts << _COUNT_AT
    firsts = np.cumsum(counts, axis=1) - counts
    reading = np.repeat(entries - firsts, counts.ravel()).reshape(-1, _SLOTS) + np.arange(_SLOTS)
    writing = np.where(counts > 0, entries + firsts, (entries + firsts)[:, _ESCAPE, None])
    return reading.astype(np.int32), writing.astype(np.int32)


@inlined
def _size_class(expected: Vector) -> Vector:
    return maximum((to_bits(expected) >> wholes(_CLASS_SHIFT)) - wholes(_FIRST_CLASS), wholes(0))


@inlined
def _choose(size_class: Vector, ends: np.ndarray, step: int) -> tuple[Vector, Vector, Vector]:
    """Each lane's table, its count of low bits, and all ones unless it is idle."""
    one, idle = wholes(1), load_wide(ends, 0) - wholes(step) >> wholes(31)
    beyond, busy = size_class - wholes(_UNSHIFTED), idle ^ wholes(-1)
    tables = maximum(minimum(size_class, wholes(_UNSHIFTED) + (beyond & one)), idle & wholes(_IDLE))
    return tables, maximum((beyond >> one) + one, wholes(0)) & busy, busy


@inlined
def _learn(level: Vector, expected: Vector, residuals: np.ndarray, first: int) -> Vector:
    total = floats(0)
    for step in range(0, RUN, 2):
        at = first + step * WIDE
        total = total + (to_float(load_wide(residuals, at)) + to_float(load_wide(residuals, at + WIDE)))
    mean = minimum(total * floats(1 / RUN), expected * floats(_MAX_SURPRISE) + floats(_MAX_EXCESS))
    return level + (mean + floats(_LEAST_MEAN) - level) * floats(_LEVEL_RATE)


@inlined
def _refill(state: Vector, words: np.ndarray, at: int) -> tuple[Vector, int]:
    short = state - wholes(_LEAST_STATE) >> wholes(31)
    return state << (wholes(_WORD_BITS) & short) | deal(words, at, short) & short, at + count_lanes(short)


@kernel
def _read(
    words: np.ndarray,
    escapes: np.ndarray,
    table: np.ndarray,
    usuals: np.ndarray,
    ends: np.ndarray,
    residuals: np.ndarray,
) -> None:
    channels, steps, _ = residuals.shape
    zero, one, part, slots = wholes(0), wholes(1), wholes((1 << _PART_BITS) - 1), wholes(_SLOTS - 1)
    state = (load_wide(words, 0) << wholes(_WORD_BITS) | load_wide(words, WIDE)) & wholes(_INT31)
    other = (load_wide(words, 2 * WIDE) << wholes(_WORD_BITS) | load_wide(words, 3 * WIDE)) & wholes(_INT31)
    at, escaped = 2 * _STATES * WIDE, 0
    for channel in range(channels):
        level = floats(get(usuals, channel))
        usual = level * floats(_USUAL_SHARE)
        for step in range(0, steps, RUN):
            first, at = (channel * steps + step) * WIDE, min(at, len(words) - _RUN_WORDS - WIDE)
            expected = usual + level * floats(1 - _USUAL_SHARE)
            tables, shifts, _ = _choose(_size_class(expected), ends, step)
            for place in range(first, first + RUN * WIDE, 2 * WIDE):
                entries = gather(table, tables << wholes(_SLOT_BITS) | state & slots)
                counts, tokens = entries >> wholes(_COUNT_AT) & wholes(2 * _SLOTS - 1), entries >> wholes(_TOKEN_AT)
                state, at = _refill(counts * (state >> wholes(_SLOT_BITS)) + (entries & slots), words, at)
                a, b, marks = tokens >> wholes(_PART_BITS), tokens & part, wholes(_ESCAPE - 1) - tokens >> wholes(31)
                count = count_lanes(marks)
                if count:
                    escaped = min(escaped, len(escapes) - 2 * WIDE)
                    a = a ^ (a ^ deal(escapes, escaped, marks)) & marks
                    b = b ^ (b ^ deal(escapes, escaped + count, marks)) & marks
                    escaped += 2 * count
                left = shifts
                while count_lanes(zero - left):
                    taken = minimum(left, wholes(_BITS_AT_ONCE))
                    mask = (one << taken) - one
                    a, b, left = a << taken | state & mask, b << taken | state >> taken & mask, left - taken
                    state, at = _refill(state >> taken + taken, words, at)
                store(residuals, place, a & wholes(_INT31))
                store(residuals, place + WIDE, b & wholes(_INT31))
                state, other = other, state
            level = _learn(level, expected, residuals, first)


@kernel
def _list_classes(usuals: np.ndarray, residuals: np.ndarray, classes: np.ndarray) -> None:
    channels, steps, _ = residuals.shape
    for channel in range(channels):
        level = floats(get(usuals, channel))
        usual = level * floats(_USUAL_SHARE)
        for first in range(channel * steps * WIDE, (channel + 1) * steps * WIDE, RUN * WIDE):
            expected = usual + level * floats(1 - _USUAL_SHARE)
            store(classes, first // RUN, _size_class(expected))
            level = _learn(level, expected, residuals, first)


@inlined
def _spill(state: Vector, full: Vector, words: np.ndarray, at: int) -> tuple[Vector, int]:
    collect(words, at, state, full)
    return state >> (wholes(_WORD_BITS) & full >> wholes(31)), at + count_lanes(full)


@kernel
def _write(
    words: np.ndarray,
    escapes: np.ndarray,
    table: np.ndarray,
    classes: np.ndarray,
    ends: np.ndarray,
    residuals: np.ndarray,
) -> tuple[int, int]:
    """Undo each step of `_read`, from its last to its first. Return how many words and escapes that lists."""
    channels, steps, _ = residuals.shape
    zero, one, part, most = wholes(0), wholes(1), wholes((1 << _PART_BITS) - 1), wholes(_BITS_AT_ONCE)
    state = other = wholes(_LEAST_STATE)
    at = escaped = 0
    for channel in range(channels - 1, -1, -1):
        for step in range(steps - RUN, -1, -RUN):
            first, rounds = (channel * steps + step) * WIDE, 0
            tables, shifts, busy = _choose(load_wide(classes, first // RUN), ends, step)
            while count_lanes(wholes(rounds * _BITS_AT_ONCE) - shifts):
                rounds += 1
            for place in range(first + (RUN - 2) * WIDE, first - 1, -2 * WIDE):
                state, other = other, state
                a, b = load_wide(residuals, place) & busy, load_wide(residuals, place + WIDE) & busy
                for earlier in range(rounds - 1, -1, -1):
                    taken = maximum(minimum(shifts - wholes(earlier * _BITS_AT_ONCE), most), zero)
                    state, at = _spill(state, zero - (state >> wholes(31) - taken - taken), words, at)
                    mask = (one << taken) - one
                    state, a, b = (state << taken | b & mask) << taken | a & mask, a >> taken, b >> taken
                tokens = minimum(a, part) << wholes(_PART_BITS) | minimum(b, part)
                entries = gather(table, tables * wholes(_TOKENS) + tokens)
                marks = wholes(_ESCAPE - 1) - (entries >> wholes(_TOKEN_AT))
                count = count_lanes(marks)
                if count:
                    collect(escapes, escaped, b, marks)
                    collect(escapes, escaped + count, a, marks)
                    escaped += 2 * count
                counts = entries >> wholes(_COUNT_AT) & wholes(2 * _SLOTS - 1)
                state, at = _spill(state, counts - one - (state >> wholes(31 - _SLOT_BITS)), words, at)
                # Floats give the quotient or one more, and far sooner than integers give either.
                quotient = to_whole(to_float(state) / to_float(counts))
                quotient = quotient + (state - quotient * counts >> wholes(31))
                state = state + quotient * (wholes(_SLOTS) - counts) + (entries & wholes(_SLOTS - 1))
    for half in (other, other >> wholes(_WORD_BITS), state, state >> wholes(_WORD_BITS)):
        collect(words, at, half, wholes(-1))
        at += WIDE
    return at, escaped
