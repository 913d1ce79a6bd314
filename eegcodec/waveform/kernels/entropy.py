"""An adaptive range coder for signed integers whose expected magnitude is known to both sides.

An integer is a token, range-coded from the front of the stream, and some raw bits, read from its back.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from eegcodec.waveform.kernels.simd import count_at_most, inlined, kernel

MAX_BITS = 48  # of a magnitude
_TOKENS = 32
_ESCAPE = _TOKENS - 1
_TOTAL = 1 << 16
_UNSHIFTED = 40  # tables for expected magnitudes from 2⁻⁸ to 4, four to an octave; four more serve all larger ones
_TABLES = _UNSHIFTED + 4
_FIRST_CLASS = (127 - 8) * 4
_LAST_CLASS = _UNSHIFTED + 4 * 40 - 1
_COUNT_STEP = 256
_PRIOR_WEIGHT = 128 * _COUNT_STEP
_LOW, _RANGE, _FRONT, _BACK, _BITS, _BIT_COUNT = range(6)
_SEEN, _NEXT_REBUILD = _TOKENS, _TOKENS + 1


class Coder(NamedTuple):
    """One direction of one stream. In a decoder `_LOW` holds the code value's distance from the interval's start."""

    stream: np.ndarray
    state: np.ndarray
    counts: np.ndarray  # tables × (tokens, _SEEN, _NEXT_REBUILD)
    starts: np.ndarray  # tables × (tokens + 1), cumulative frequencies


def encoder(integers: int) -> Coder:
    """An encoder with room for this many integers at their longest; untouched pages cost no memory."""
    return _coder(np.empty(16 * integers + 32, np.uint8), 0, 0)


def decoder(stream: bytes | memoryview) -> Coder:
    return _coder(np.frombuffer(stream, np.uint8).copy(), int.from_bytes(bytes(stream[:6]).ljust(6, b"\0")), 6)


def finish(coder: Coder) -> bytes:
    """An encoder's stream."""
    _flush(coder)
    return coder.stream[: coder.state[_FRONT]].tobytes() + coder.stream[coder.state[_BACK] :].tobytes()


def _coder(stream: np.ndarray, low: int, front: int) -> Coder:
    counts, starts = _first_tables()
    return Coder(stream, np.array([low, 1 << 48, front, len(stream), 0, 0], np.int64), counts.copy(), starts.copy())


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
    counts = np.zeros((_TABLES, _TOKENS + 2), np.int64)
    counts[:, :_TOKENS] = weight * _PRIOR_WEIGHT // weight.sum(axis=1, keepdims=True)
    starts = np.zeros((_TABLES, _TOKENS + 1), np.int32)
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
    if total > 8192 * _COUNT_STEP:
        for token in range(_TOKENS):
            counts[table, token] >>= 1
    seen = counts[table, _SEEN]
    counts[table, _NEXT_REBUILD] = seen + min(16 + (seen >> 2), 512)


@inlined
def code_integer(coder: Coder, decoding: bool, value: int, expected: np.float32) -> int:
    """Write `value`, or read one, given its expected magnitude; return it."""
    size_class = min(max((np.float32(expected).view(np.int32) >> 21) - _FIRST_CLASS, 0), _LAST_CLASS)
    shift = max((size_class - _UNSHIFTED + 4) >> 2, 0)
    table = min(size_class, _UNSHIFTED + (size_class & 3))
    # With a shift, negative values move up by one, so that zero does not need a sign of its own.
    folded = np.int64(shift > 0)
    if decoding:
        token = high = _read_token(coder, table)
        if token == _ESCAPE:
            length = 0
            while length < MAX_BITS - shift and _read_bits(coder, 1):
                length += 1
            high += (1 << length) - 1 + _read_bits(coder, length)
        signed = folded | (high > 0)
        tail = _read_bits(coder, shift + signed)
        magnitude, negative = high << shift | tail >> 1, tail & 1
        value = (magnitude ^ -negative) + (negative & ~folded)
    else:
        negative = np.int64(value < 0)
        magnitude = abs(value) - (negative & folded)
        high = magnitude >> shift
        token = min(high, _ESCAPE)
        _write_token(coder, table, token)
        if token == _ESCAPE:
            excess, length = high - _ESCAPE + 1, 0
            while excess >> length > 1:
                length += 1
            _write_bits(coder, (1 << length) - 1, min(length + 1, MAX_BITS - shift))
            _write_bits(coder, excess - (1 << length), length)
        _write_bits(coder, (magnitude - (high << shift)) << 1 | negative, shift + (folded | (high > 0)))
    counts = coder.counts
    counts[table, token] += _COUNT_STEP
    counts[table, _SEEN] += 1
    if counts[table, _SEEN] == counts[table, _NEXT_REBUILD]:
        _rebuild(counts, coder.starts, table)
    return value


@inlined
def _read_token(coder: Coder, table: int) -> int:
    state, stream = coder.state, coder.stream
    unit = state[_RANGE] >> 16
    point = min(np.int64(np.uint64(state[_LOW]) // np.uint64(unit)), _TOTAL - 1)
    token = np.int64(count_at_most(coder.starts, table * (_TOKENS + 1) + 1, point))
    start = coder.starts[table, token]
    low, width = state[_LOW] - unit * start, unit * (coder.starts[table, token + 1] - start)
    if width < 1 << 32:
        width <<= 16
        for at in range(state[_FRONT], state[_FRONT] + 2):
            low = (low << 8 | (stream[at] if at < len(stream) else 0)) & (1 << 48) - 1
        state[_FRONT] += 2
    state[_LOW], state[_RANGE] = low, width
    return token


@inlined
def _write_token(coder: Coder, table: int, token: int) -> None:
    state = coder.state
    unit, start = state[_RANGE] >> 16, coder.starts[table, token]
    state[_LOW] += unit * start
    state[_RANGE] = unit * (coder.starts[table, token + 1] - start)
    if state[_RANGE] < 1 << 32:
        state[_RANGE] <<= 16
        _shift_byte(coder)
        _shift_byte(coder)


@inlined
def _shift_byte(coder: Coder) -> None:
    state, stream = coder.state, coder.stream
    at, carry = state[_FRONT], state[_LOW] >> 40
    state[_FRONT] += 1
    state[_LOW] = (state[_LOW] & (1 << 40) - 1) << 8
    stream[at] = carry & 0xFF
    while carry > 0xFF:
        at -= 1
        carry = stream[at] + (carry >> 8)
        stream[at] = carry & 0xFF


@inlined
def _read_bits(coder: Coder, count: int) -> int:
    state = coder.state
    if state[_BIT_COUNT] < count:
        while state[_BIT_COUNT] < 56:
            state[_BACK] -= 1
            if state[_BACK] >= 0:
                state[_BITS] |= np.int64(coder.stream[state[_BACK]]) << state[_BIT_COUNT]
            state[_BIT_COUNT] += 8
    bits = state[_BITS] & (1 << count) - 1
    state[_BITS] >>= count
    state[_BIT_COUNT] -= count
    return bits


@inlined
def _write_bits(coder: Coder, bits: int, count: int) -> None:
    state = coder.state
    if state[_BIT_COUNT] + count > 63:
        _drain_bits(coder, 8)
    state[_BITS] |= bits << state[_BIT_COUNT]
    state[_BIT_COUNT] += count


@inlined
def _drain_bits(coder: Coder, at_least: int) -> None:
    state = coder.state
    while state[_BIT_COUNT] >= at_least:
        state[_BACK] -= 1
        coder.stream[state[_BACK]] = state[_BITS] & 0xFF
        state[_BITS] >>= 8
        state[_BIT_COUNT] -= 8


@kernel
def _flush(coder: Coder) -> None:
    """End on the fewest bytes that stay inside the interval whatever follows them."""
    state = coder.state
    free = 40
    while (-state[_LOW] & (1 << free) - 1) + (1 << free) > state[_RANGE]:
        free -= 8
    state[_LOW] += -state[_LOW] & (1 << free) - 1
    for _ in range(6 - free // 8):
        _shift_byte(coder)
    _drain_bits(coder, 1)


@kernel
def code_series(coder: Coder, decoding: bool, values: np.ndarray) -> None:
    """Write or read a flat int64 array, expecting each magnitude to be a running mean of those before it."""
    mean = np.float32(1)
    for index in range(len(values)):
        value = code_integer(coder, decoding, values[index], mean)
        values[index] = value
        mean += (np.float32(abs(value)) + np.float32(2**-10) - mean) / np.float32(min(index + 1, 16))


@kernel
def code_bits(coder: Coder, decoding: bool, values: np.ndarray, widths: np.ndarray) -> None:
    """Write or read a flat int64 array of raw fields, each of at most 55 bits."""
    for index in range(len(values)):
        if decoding:
            values[index] = _read_bits(coder, widths[index])
        else:
            _write_bits(coder, values[index], widths[index])
