"""Entropy coding by table look-ups alone: tabled asymmetric numeral systems (Duda, 2013), with four states in turn.

Residuals come as channels × steps × lanes of int32, folded so that 0, −1, 1, −2 … are 0, 1, 2, 3 … Eight steps of a
lane are a *run*, and the runs before it choose its table and how many low bits go uncoded. A token stands for the
high parts of two residuals, as look-ups are the only work here that vectors cannot share.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from eidformat.wfl.kernels.bitstream import SLACK, peek, read_golomb, write_bits, write_golomb
from eidformat.wfl.kernels.simd import (
    WIDE,
    Vector,
    aligned,
    any_positive,
    floats,
    get,
    get_word,
    inlined,
    kernel,
    load_wide,
    maximum,
    minimum,
    put,
    put_word,
    store,
    to_bits,
    to_float,
    wholes,
)

# Frozen
RUN = 8
MAX_USUAL = 75  # half octaves from 2⁻⁷
_PAIRS = RUN // 2
_STATE_BITS = 11
_SLOTS = 1 << _STATE_BITS
_PART_BITS = 4  # a token is its first high part, then its second
_TOKENS = 1 << 2 * _PART_BITS
_ESCAPE = _TOKENS - 1
_UNSHIFTED = 17  # tables for mean residuals from 2⁻⁷ to 3, two to an octave; two more serve all larger ones
_LARGEST_SUMS = np.array([3, 3, 3, 3, 3, 4, 4, 4, 4, 5, 6, 7, 8, 10, 12, 14, 15, 12, 15], np.int32)  # not escaped
_CLASS_SHIFT = 22  # leaves float32's exponent and one more bit
_FIRST_CLASS = (127 - 7) * 2  # those bits of 2⁻⁷
_USUAL_SHARE = 0.25  # of an expectation; the lane's own level gives the rest
_LEVEL_RATE = 0.25
_MAX_SURPRISE = 8  # times what was expected, and _MAX_EXCESS more: so that one spike is soon forgotten
_MAX_EXCESS = 2
_LEAST_MEAN = 2**-12  # keeps a silent lane's level out of the subnormals
_RESIDUAL_MASK = (1 << 31) - 1

_WIDTH_MASK, _TOKEN_AT, _FLAG, _BASE_AT = 63, 8, 1 << 16, 21  # a reader's entry; the flag marks an escape
_WORD_SHIFT = 8  # with no more low bits than this, those of a run fit one word
# Rows of the room that both directions work in
_TABLES, _SHIFTS, _SUMS, _LOW, _ENTRIES = (WIDE * row for row in (0, 1, 2, 3, 5))
_ROOM = _ENTRIES + _PAIRS * WIDE


class _Tables(NamedTuple):
    reading: np.ndarray  # tables × slots
    rules: np.ndarray  # tables × tokens × (what gives the count of bits to write, what finds the successor)
    successors: np.ndarray  # tables × slots, in the order of their tokens


def read(
    plain: np.ndarray,
    at: int,
    low: np.ndarray,
    coded: np.ndarray,
    skipped: int,
    usuals: np.ndarray,
    rows: int,
    residuals: np.ndarray,
) -> None:
    """Fill `residuals` from three padded streams: the escapes from bit `at` of `plain`, the low bits and the tokens."""
    _read(plain, at, low, coded, skipped, _tables().reading, _levels(usuals), rows, residuals, aligned(_ROOM, np.int32))


def write(
    plain: np.ndarray, at: int, usuals: np.ndarray, rows: int, residuals: np.ndarray
) -> tuple[int, np.ndarray, np.ndarray, int]:
    """Add escapes to `plain`. Return its end, the low bits, the tokens' stream, and the bits to skip at its start."""
    low, tokens = np.empty(4 * residuals.size + 8, np.uint8), np.empty(residuals.size // 2, np.uint16)
    room = aligned(_ROOM, np.int32)
    at, size, count = _list_tokens(plain, at, low, _LARGEST_SUMS, _levels(usuals), rows, residuals, tokens, room)
    coded = np.empty(2 * count + 16, np.uint8)
    first, skipped = divmod(_write_tokens(_tables(), tokens, count, coded), 8)
    return at, low[:size], coded[first:], skipped


def _levels(usuals: np.ndarray) -> np.ndarray:
    return (usuals + _FIRST_CLASS << _CLASS_SHIFT).astype(np.int32).view(np.float32)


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
def _tables() -> _Tables:
    counts = _frequencies()
    firsts = np.cumsum(counts, axis=1) - counts
    tokens = np.repeat(np.tile(np.arange(_TOKENS), len(counts)), counts.ravel()).reshape(-1, _SLOTS)
    shares = np.take_along_axis(counts, tokens, axis=1)
    ranks = np.arange(_SLOTS) - np.take_along_axis(firsts, tokens, axis=1)
    # Each token's slots are spread evenly over the table.
    order = np.argsort(((2 * ranks + 1) << 20) // shares, axis=1, kind="stable")
    widths = _STATE_BITS + 1 - np.frexp(shares + ranks)[1]
    bases = ((shares + ranks) << widths) - _SLOTS
    entries = bases << _BASE_AT | np.where(tokens == _ESCAPE, _FLAG, tokens << _TOKEN_AT) | widths
    widest = _STATE_BITS + 1 - np.frexp(counts)[1]
    finders = firsts - counts + _SLOTS * np.arange(len(counts))[:, None]
    rules = np.stack([(widest << 16) - (counts << widest), finders], axis=2)
    reading = np.take_along_axis(entries, order, axis=1)
    return _Tables(reading.astype(np.uint32), rules.astype(np.int32), (order.argsort() + _SLOTS).astype(np.uint16))


@inlined
def _choose(expected: Vector, room: np.ndarray) -> Vector:
    """Note each lane's table, and return its count of low bits."""
    one = wholes(1)
    size_class = maximum((to_bits(expected) >> wholes(_CLASS_SHIFT)) - wholes(_FIRST_CLASS), wholes(0))
    beyond = size_class - wholes(_UNSHIFTED)
    shifts = maximum((beyond >> one) + one, wholes(0))
    store(room, _TABLES, minimum(size_class, wholes(_UNSHIFTED) + (beyond & one)))
    store(room, _SHIFTS, shifts)
    return shifts


@inlined
def _learn(level: Vector, expected: Vector, residuals: np.ndarray, first: int) -> Vector:
    total = floats(0)
    for step in range(0, RUN, 2):
        at = first + step * WIDE
        total = total + (to_float(load_wide(residuals, at)) + to_float(load_wide(residuals, at + WIDE)))
    mean = minimum(total * floats(1 / RUN), expected * floats(_MAX_SURPRISE) + floats(_MAX_EXCESS))
    return level + (mean + floats(_LEAST_MEAN) - level) * floats(_LEVEL_RATE)


@inlined
def _read_entry(table: np.ndarray, slot: int, word: int, used: int, room: np.ndarray, at: int) -> tuple[int, int, int]:
    """The next state, the rest of the word, and a sum of entries whose low bits count the bits that they took."""
    entry = np.int64(get(table, slot))
    put(room, at, entry)
    width = entry & _WIDTH_MASK
    return (entry >> _BASE_AT) + (word & (1 << width) - 1), word >> width, used + entry


@inlined
def _read_entries(
    coded: np.ndarray, at: int, table: np.ndarray, states: tuple[int, int, int, int], lanes: int, room: np.ndarray
) -> tuple[int, tuple[int, int, int, int]]:
    a, b, c, d = states
    for lane in range(lanes):
        chosen, word = np.int64(get(room, _TABLES + lane)) * _SLOTS, get_word(coded, at >> 3) >> (at & 7)
        a, word, used = _read_entry(table, chosen + a, word, np.int64(0), room, _ENTRIES + lane)
        b, word, used = _read_entry(table, chosen + b, word, used, room, _ENTRIES + WIDE + lane)
        c, word, used = _read_entry(table, chosen + c, word, used, room, _ENTRIES + 2 * WIDE + lane)
        d, word, used = _read_entry(table, chosen + d, word, used, room, _ENTRIES + 3 * WIDE + lane)
        at += used & _WIDTH_MASK
    return at, (a, b, c, d)


@kernel
def _read(
    plain: np.ndarray,
    plain_at: int,
    low: np.ndarray,
    coded: np.ndarray,
    at: int,
    table: np.ndarray,
    usuals: np.ndarray,
    rows: int,
    residuals: np.ndarray,
    room: np.ndarray,
) -> None:
    channels, steps, _ = residuals.shape
    word, last = peek(coded, at), _SLOTS - 1
    states = word & last, word >> _STATE_BITS & last, word >> 2 * _STATE_BITS & last, word >> 3 * _STATE_BITS & last
    at, low_at, part = at + _PAIRS * _STATE_BITS, 0, wholes((1 << _PART_BITS) - 1)
    whole_lanes, spare_steps = divmod(rows, steps)
    for channel in range(channels):
        level = floats(get(usuals, channel))
        usual = level * floats(_USUAL_SHARE)
        for step in range(0, steps, RUN):
            first, lanes = (channel * steps + step) * WIDE, whole_lanes + (step < spare_steps)
            expected = usual + level * floats(1 - _USUAL_SHARE)
            shifts, flags = _choose(expected, room), wholes(0)
            at, states = _read_entries(coded, min(at, 8 * (len(coded) - SLACK)), table, states, lanes, room)
            for pair in range(_PAIRS):
                entries = load_wide(room, _ENTRIES + pair * WIDE)
                store(residuals, first + 2 * pair * WIDE, entries >> wholes(_TOKEN_AT + _PART_BITS) & part)
                store(residuals, first + (2 * pair + 1) * WIDE, entries >> wholes(_TOKEN_AT) & part)
                flags = flags | entries & wholes(_FLAG)
            if any_positive(flags):
                for pair in range(_PAIRS):
                    escaped = any_positive(load_wide(room, _ENTRIES + pair * WIDE) & wholes(_FLAG))
                    for lane in range(lanes * escaped):
                        if get(room, _ENTRIES + pair * WIDE + lane) & _FLAG:
                            for index in range(2 * pair, 2 * pair + 2):
                                plain_at, high = read_golomb(plain, plain_at)
                                put(residuals, first + index * WIDE + lane, high & _RESIDUAL_MASK)
            if any_positive(shifts):
                low_at = _add_low_bits(low, min(low_at, len(low) - SLACK), shifts, lanes, residuals, first, room)
            level = _learn(level, expected, residuals, first)


@inlined
def _add_low_bits(
    low: np.ndarray, at: int, shifts: Vector, lanes: int, residuals: np.ndarray, first: int, room: np.ndarray
) -> int:
    """A run's low bits fill as many bytes as each residual has bits."""
    if any_positive(shifts - wholes(_WORD_SHIFT)):
        for lane in range(lanes):
            shift = np.int64(get(room, _SHIFTS + lane))
            for index in range(RUN):
                place, bits = first + index * WIDE + lane, peek(low, 8 * at + index * shift) & (1 << shift) - 1
                put(residuals, place, (np.int64(get(residuals, place)) << shift | bits) & _RESIDUAL_MASK)
            at += shift
        return at
    for lane in range(lanes):
        word, shift = get_word(low, at), np.int64(get(room, _SHIFTS + lane))
        put(room, _LOW + lane, word)
        put(room, _LOW + WIDE + lane, word >> _PAIRS * shift)
        at += shift
    mask = (wholes(1) << shifts) - wholes(1)
    for half in range(2):
        words = load_wide(room, _LOW + half * WIDE)
        for index in range(_PAIRS):
            place = first + (half * _PAIRS + index) * WIDE
            store(residuals, place, (load_wide(residuals, place) << shifts | words & mask) & wholes(_RESIDUAL_MASK))
            words = words >> shifts
    return at


@inlined
def _take_low_bits(
    low: np.ndarray, at: int, shifts: Vector, lanes: int, residuals: np.ndarray, first: int, room: np.ndarray
) -> int:
    if any_positive(shifts - wholes(_WORD_SHIFT)):
        for lane in range(lanes):
            shift = np.int64(get(room, _SHIFTS + lane))
            for index in range(RUN):
                bits = get(residuals, first + index * WIDE + lane) & (1 << shift) - 1
                write_bits(low, 8 * at + index * shift, bits, shift)
            at += shift
        return at
    mask = (wholes(1) << shifts) - wholes(1)
    for half in range(2):
        words = wholes(0)
        for index in range(_PAIRS - 1, -1, -1):
            words = words << shifts | load_wide(residuals, first + (half * _PAIRS + index) * WIDE) & mask
        store(room, _LOW + half * WIDE, words)
    for lane in range(lanes):
        shift, later = np.int64(get(room, _SHIFTS + lane)), np.int64(get(room, _LOW + WIDE + lane))
        put_word(low, at, get(room, _LOW + lane) & 0xFFFFFFFF | later << _PAIRS * shift)
        at += shift
    return at


@kernel
def _list_tokens(
    plain: np.ndarray,
    plain_at: int,
    low: np.ndarray,
    largest_sums: np.ndarray,
    usuals: np.ndarray,
    rows: int,
    residuals: np.ndarray,
    tokens: np.ndarray,
    room: np.ndarray,
) -> tuple[int, int, int]:
    """Write the escapes and the low bits, and list each pair's table and token. Return where the three end."""
    channels, steps, _ = residuals.shape
    whole_lanes, spare_steps = divmod(rows, steps)
    low_at = listed = 0
    for channel in range(channels):
        level = floats(get(usuals, channel))
        usual = level * floats(_USUAL_SHARE)
        for step in range(0, steps, RUN):
            first, lanes = (channel * steps + step) * WIDE, whole_lanes + (step < spare_steps)
            expected = usual + level * floats(1 - _USUAL_SHARE)
            shifts = _choose(expected, room)
            level = _learn(level, expected, residuals, first)
            for lane in range(WIDE):
                put(room, _SUMS + lane, get(largest_sums, get(room, _TABLES + lane)))
            bases = load_wide(room, _TABLES) * wholes(_TOKENS)
            for pair in range(_PAIRS):
                at = first + 2 * pair * WIDE
                a = minimum(load_wide(residuals, at) >> shifts, wholes(_TOKENS))
                b = minimum(load_wide(residuals, at + WIDE) >> shifts, wholes(_TOKENS))
                store(room, _ENTRIES + pair * WIDE, bases + (a << wholes(_PART_BITS)) + b)
                excess = a + b - load_wide(room, _SUMS)
                if any_positive(excess):
                    store(room, _LOW, excess)
                    for lane in range(lanes):
                        if get(room, _LOW + lane) > 0:
                            put(room, _ENTRIES + pair * WIDE + lane, get(room, _TABLES + lane) * _TOKENS + _ESCAPE)
                            for place in (at + lane, at + WIDE + lane):
                                high = np.int64(get(residuals, place)) >> get(room, _SHIFTS + lane)
                                plain_at = write_golomb(plain, plain_at, high)
            for lane in range(WIDE):
                for pair in range(_PAIRS):
                    put(tokens, listed + lane * _PAIRS + pair, get(room, _ENTRIES + pair * WIDE + lane))
            listed += lanes * _PAIRS
            if any_positive(shifts):
                low_at = _take_low_bits(low, low_at, shifts, lanes, residuals, first, room)
    return plain_at, low_at, listed


@inlined
def _write_token(tables: _Tables, token: int, state: int, word: int, held: int) -> tuple[int, int, int]:
    width = state + get(tables.rules, 2 * token) >> 16
    successor = np.int64(get(tables.successors, (state >> width) + get(tables.rules, 2 * token + 1)))
    return successor, word << width | state & (1 << width) - 1, held + width


@kernel
def _write_tokens(tables: _Tables, tokens: np.ndarray, count: int, coded: np.ndarray) -> int:
    """Code from the last token to the first, into the end of `coded`. Return the bit at which a reader starts."""
    a = b = c = d = np.int64(_SLOTS)
    end, word, held = len(coded), np.int64(0), np.int64(0)
    for at in range(count - _PAIRS, -1, -_PAIRS):
        d, word, held = _write_token(tables, np.int64(get(tokens, at + 3)), d, word, held)
        c, word, held = _write_token(tables, np.int64(get(tokens, at + 2)), c, word, held)
        b, word, held = _write_token(tables, np.int64(get(tokens, at + 1)), b, word, held)
        a, word, held = _write_token(tables, np.int64(get(tokens, at)), a, word, held)
        put_word(coded, end - 8, word << 1 << 63 - held)
        end, held = end - (held >> 3), held & 7
    for state in (d, c, b, a):
        word, held = word << _STATE_BITS | state - _SLOTS, held + _STATE_BITS
    put_word(coded, end - 8, word << 64 - held)
    return 8 * end - held
