"""An adaptive range coder for signed integers whose expected magnitude is known to both sides.

An integer is a token, range-coded from the front of the stream, and some raw bits, read from its back.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from eidformat.wfl.kernels.simd import count_at_most, get, get_word, inlined, kernel, put, put_word

# Frozen
MAX_BITS = 48  # of a magnitude
_TOKENS = 32
_ESCAPE = _TOKENS - 1
_TOTAL = 1 << 16  # of a table's frequencies
_UNSHIFTED = 40  # tables for expected magnitudes from 2⁻⁸ to 4, four to an octave; four more serve all larger ones
_TABLES = _UNSHIFTED + 4
_CLASS_SHIFT = 21  # leaves float32's exponent and two more bits
_FIRST_CLASS = (127 - 8) * 4  # those bits of 2⁻⁸
_LAST_CLASS = _UNSHIFTED + 4 * 40 - 1
_COUNT_STEP = 256  # what one token adds to its count
_PRIOR_WEIGHT = 128 * _COUNT_STEP
_HALVED_ABOVE = 8192 * _COUNT_STEP  # so that a table forgets old tokens
_FIRST_INTERVAL = 16  # tokens between rebuilds, which grow rarer as a table settles
_LAST_INTERVAL = 512
_SERIES_MEMORY = 16  # integers in a series' running mean
_LEAST_MEAN = 2**-10  # keeps an expected magnitude positive
_SEEN, _NEXT_REBUILD = _TOKENS, _TOKENS + 1
_ROW = _TOKENS + 2

# Low end of the interval (in a decoder, the code's distance from it), its width, words and raw bits passed so far,
# and an encoder's unfinished raw byte. Loops keep it in registers, and leave it in the coder when they end.
State = tuple[int, int, int, int, int]


class Coder(NamedTuple):
    """One direction of one stream."""

    words: np.ndarray  # the front of the stream, 16 bits each, with room for a carry
    raw: np.ndarray  # the back of the stream, last byte first
    state: np.ndarray
    counts: np.ndarray  # tables × (tokens, _SEEN, _NEXT_REBUILD)
    starts: np.ndarray  # tables × cumulative frequencies


def encoder(integers: int) -> Coder:
    """An encoder with room for this many integers at their longest; untouched pages cost no memory."""
    return _coder(np.empty(integers + 4, np.int32), np.empty(13 * integers + 16, np.uint8), 0, 0)


def decoder(stream: bytes | memoryview) -> Coder:
    """A decoder that reads zeros past either end."""
    padded = bytes(stream) + bytes(8 + len(stream) % 2)
    raw = np.frombuffer(bytearray(padded[: len(stream)][::-1] + bytes(8)), np.uint8)
    return _coder(np.frombuffer(padded, ">u2").astype(np.int32), raw, int.from_bytes(padded[:6]), 3)


def finish(coder: Coder) -> bytes:
    """An encoder's stream, ending on the fewest bytes that stay inside the interval whatever follows them."""
    low, width, front, back, _ = coder.state.tolist()
    free = next(bits for bits in (40, 32, 24) if -low % (1 << bits) + (1 << bits) <= width)
    low += -low % (1 << free)
    words = coder.words[: front + 3]
    words[front:] = low >> 32, low >> 16 & 0xFFFF, low & 0xFFFF
    _carry(words)
    return words.astype(">u2").tobytes()[: -free // 8] + coder.raw[: (back + 7) // 8][::-1].tobytes()


def _coder(words: np.ndarray, raw: np.ndarray, low: int, front: int) -> Coder:
    counts, starts = _first_tables()
    return Coder(words, raw, np.array([low, 1 << 48, front, 0, 0], np.int64), counts.copy(), starts.copy())


@kernel
def _carry(words: np.ndarray) -> None:
    for at in range(len(words) - 1, 0, -1):
        words[at - 1] += words[at] >> 16


@cache
def _first_tables() -> tuple[np.ndarray, np.ndarray]:
    """Counts in the shape of Student's t, from operations that IEEE 754 defines exactly."""
    table, token = np.arange(_TABLES)[:, None], np.arange(_TOKENS)
    shifted = table >= _UNSHIFTED
    mean = np.ldexp(9 + 2 * (table % 4), np.minimum(table // 4, 9) - 11)
    width = 9 * mean * mean + np.sqrt(np.sqrt(mean))
    place = token + 0.5 * shifted
    root = width / (width + place * place)
    weight = (root * root * (root * root) * (1 << 30)).astype(np.int64) * np.where(shifted | (token > 0), 2, 1)
    counts = np.zeros((_TABLES, _ROW), np.int64)
    counts[:, :_TOKENS] = weight * _PRIOR_WEIGHT // weight.sum(axis=1, keepdims=True)
    starts = np.zeros((_TABLES, _ROW), np.int32)
    for index in range(_TABLES):
        _rebuild(counts, starts, index)
    return counts, starts


@kernel
def _rebuild(counts: np.ndarray, starts: np.ndarray, table: int) -> None:
    total = 0
    for token in range(_TOKENS):
        total += counts[table, token]
    factor = ((_TOTAL - _TOKENS) << 32) // total
    start = _TOTAL
    for token in range(_TOKENS - 1, 0, -1):
        start -= 1 + (counts[table, token] * factor >> 32)
        starts[table, token] = start
    starts[table, _TOKENS] = _TOTAL
    if total > _HALVED_ABOVE:
        for token in range(_TOKENS):
            counts[table, token] >>= 1
    seen = counts[table, _SEEN]
    counts[table, _NEXT_REBUILD] = seen + min(_FIRST_INTERVAL + (seen >> 2), _LAST_INTERVAL)


@inlined
def resume(coder: Coder) -> State:
    return coder.state[0], coder.state[1], coder.state[2], coder.state[3], coder.state[4]


@inlined
def suspend(coder: Coder, state: State) -> None:
    coder.state[0], coder.state[1], coder.state[2], coder.state[3], coder.state[4] = state


@inlined
def code_integer(coder: Coder, state: State, decoding: bool, value: int, expected: float) -> tuple[State, int]:
    """Write `value`, or read one, given its expected magnitude."""
    exponent = int(np.float32(expected).view(np.int32) >> _CLASS_SHIFT)
    size_class = min(max(exponent - _FIRST_CLASS, 0), _LAST_CLASS)
    shift = max((size_class - _UNSHIFTED + 4) >> 2, 0)
    table = min(size_class, _UNSHIFTED + (size_class & 3))
    # With a shift, negative values move up by one, so that zero does not need a sign of its own.
    folded = min(shift, 1)
    if decoding:
        state, token = _read_token(coder, state, table * _ROW)
        high = token
        if token == _ESCAPE:
            length, more = 0, 1
            while more and length < MAX_BITS - shift:
                state, more = _read_bits(coder, state, 1)
                length += more
            state, excess = _read_bits(coder, state, length)
            high += (1 << length) - 1 + excess
        state, tail = _read_bits(coder, state, shift + min(folded | high, 1))
        negative = tail & 1
        value = ((high << shift | tail >> 1) ^ -negative) + (negative & ~folded)
    else:
        negative = -(value >> 63)
        magnitude = abs(value) - (negative & folded)
        high = magnitude >> shift
        token = min(high, _ESCAPE)
        state = _write_token(coder, state, table * _ROW + token)
        if token == _ESCAPE:
            excess, length = high - _ESCAPE + 1, 0
            while excess >> length > 1:
                length += 1
            state = _write_bits(coder, state, (1 << length) - 1, min(length + 1, MAX_BITS - shift))
            state = _write_bits(coder, state, excess - (1 << length), length)
        tail = (magnitude - (high << shift)) << 1 | negative
        state = _write_bits(coder, state, tail, shift + min(folded | high, 1))
    counts, row = coder.counts, table * _ROW
    put(counts, row + token, get(counts, row + token) + _COUNT_STEP)
    put(counts, row + _SEEN, get(counts, row + _SEEN) + 1)
    if get(counts, row + _SEEN) == get(counts, row + _NEXT_REBUILD):
        _rebuild(counts, coder.starts, table)
    return state, value


@inlined
def _read_token(coder: Coder, state: State, row: int) -> tuple[State, int]:
    low, width, front, back, _ = state
    unit = width >> 16
    token = count_at_most(coder.starts, row + 1, min(np.int64(np.uint64(low) // np.uint64(unit)), _TOTAL - 1))
    start = get(coder.starts, row + token)
    low, width = low - unit * start, unit * (get(coder.starts, row + token + 1) - start)
    short = (width - (1 << 32)) >> 63  # all ones where a word is due; a branch here would often be mispredicted
    word = get(coder.words, min(front, len(coder.words) - 1))
    return ((low << (16 & short) | word & short) & (1 << 48) - 1, width << (16 & short), front - short, back, 0), token


@inlined
def _write_token(coder: Coder, state: State, entry: int) -> State:
    low, width, front, back, byte = state
    unit, start = width >> 16, get(coder.starts, entry)
    low, width = low + unit * start, unit * (get(coder.starts, entry + 1) - start)
    short = (width - (1 << 32)) >> 63
    put(coder.words, front, low >> 32)
    return (low & ~(short << 32)) << (16 & short), width << (16 & short), front - short, back, byte


@inlined
def _read_bits(coder: Coder, state: State, count: int) -> tuple[State, int]:
    low, width, front, back, _ = state
    word = get_word(coder.raw, min(back >> 3, len(coder.raw) - 8))
    return (low, width, front, back + count, 0), word >> (back & 7) & (1 << count) - 1


@inlined
def _write_bits(coder: Coder, state: State, bits: int, count: int) -> State:
    low, width, front, back, byte = state
    word = byte | bits << (back & 7)
    put_word(coder.raw, back >> 3, word)
    return low, width, front, back + count, word >> ((back & 7) + count & ~7)


@kernel
def code_series(coder: Coder, decoding: bool, values: np.ndarray) -> None:
    """Write or read a flat int64 array, expecting each magnitude to be a running mean of those before it."""
    state, mean = resume(coder), np.float32(1)
    for index in range(len(values)):
        state, value = code_integer(coder, state, decoding, values[index], mean)
        values[index] = value
        mean += (np.float32(abs(value)) + np.float32(_LEAST_MEAN) - mean) / np.float32(min(index + 1, _SERIES_MEMORY))
    suspend(coder, state)


@kernel
def code_tails(
    coder: Coder,
    decoding: bool,
    patterns: np.ndarray,
    extra: np.ndarray,
    channels: np.ndarray,
    tops: np.ndarray,
    digits: int,
) -> None:
    """Write from `extra`, or read, the bits of some channels' floats below their steps, and add them to `patterns`.

    Both are rows × channels. A float whose exponent field is a channel's `top` has its last place at the step.
    """
    state, magnitude = resume(coder), (1 << 8 * patterns.itemsize - 1) - 1
    for row in range(len(patterns)):
        for index in range(len(channels)):
            channel = np.uint64(get(channels, index))
            pattern = patterns[np.uint64(row), channel]
            width = min(max(get(tops, index) - max((pattern & magnitude) >> digits, 1), 0), digits)
            width = width if pattern & magnitude else 0
            if decoding:
                state, tail = _read_bits(coder, state, width)
            else:
                tail = extra[np.uint64(row), channel] & (1 << width) - 1
                state = _write_bits(coder, state, tail, width)
            patterns[np.uint64(row), channel] = pattern + tail
    suspend(coder, state)
