"""Plain bits, lowest first, and short lists of integers in them. A reader finds zeros past the end."""

import numpy as np

from eidformat.wfl.kernels.simd import bit_length, get, get_word, inlined, kernel, put, put_word

# Frozen
MAX_BITS = 48  # of a number's part above its shift, and of the shift

# Tunable
SLACK = 8  # zero bytes that follow a reader's stream, since it reads whole words


@inlined
def peek(stream: np.ndarray, at: int) -> int:
    """At least 57 bits from bit `at` on."""
    return get_word(stream, min(at >> 3, len(stream) - SLACK)) >> (at & 7)


@inlined
def write_bits(stream: np.ndarray, at: int, bits: int, count: int) -> int:
    """Append up to 56 bits at bit `at`, and return the next place."""
    put_word(stream, at >> 3, get(stream, at >> 3) & (1 << (at & 7)) - 1 | bits << (at & 7))
    return at + count


@kernel
def read_golomb(stream: np.ndarray, at: int) -> tuple[int, int]:
    """An exponential Golomb code: as many ones as `number + 1` has bits below its highest, a zero, and those bits."""
    word = peek(stream, at) & (1 << MAX_BITS) - 1
    length = bit_length(word ^ word + 1) - 1
    return at + 2 * length + 1, (1 << length) - 1 + (peek(stream, at + length + 1) & (1 << length) - 1)


@kernel
def write_golomb(stream: np.ndarray, at: int, number: int) -> int:
    length = bit_length(number + 1) - 1
    return write_bits(stream, write_bits(stream, at, (1 << length) - 1, length + 1), number + 1 - (1 << length), length)


@kernel
def read_list(stream: np.ndarray, at: int, values: np.ndarray, first: int, count: int) -> int:
    """Fill `count` int64s from the flat index `first`: a shift, then each one's high part and its `shift` low bits."""
    if count:
        at, shift = read_golomb(stream, at)
        shift = min(shift, MAX_BITS)
        for index in range(first, first + count):
            at, high = read_golomb(stream, at)
            folded = (high << shift | peek(stream, at) & (1 << shift) - 1) & (1 << MAX_BITS) - 1
            put(values, index, folded >> 1 ^ -(folded & 1))
            at += shift
    return at


@kernel
def write_list(stream: np.ndarray, at: int, values: np.ndarray, first: int, count: int) -> int:
    if count:
        lengths = 0
        for index in range(first, first + count):
            lengths += bit_length(abs(get(values, index)))
        shift = lengths // count
        at = write_golomb(stream, at, shift)
        for index in range(first, first + count):
            folded = get(values, index) << 1 ^ get(values, index) >> 63
            at = write_bits(stream, write_golomb(stream, at, folded >> shift), folded & (1 << shift) - 1, shift)
    return at
