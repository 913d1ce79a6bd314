"""Finds repeats exactly as zlib's deflate does at levels 4 to 9, which it calls lazy matching.

A file that zlib compressed can then be made again from its content. The system's zlib will not do: zlib-ng, which
Python has on Windows, makes other choices.
"""

import numpy as np

from eidformat.wfl.kernels.simd import kernel

# Frozen
WINDOW = 1 << 15  # also the size of the hash table
BLOCK_SYMBOLS = (1 << 14) - 1
_SHORTEST, _LONGEST = 3, 258
_FARTHEST = WINDOW - _LONGEST - _SHORTEST - 1
_FARTHEST_SHORT = 4096  # for a match of the shortest length

POSITION, _LENGTH, _START, _WAITING, STATE_SIZE = range(5)


@kernel
def find_symbols(
    data: np.ndarray, effort: np.ndarray, state: np.ndarray, heads: np.ndarray, links: np.ndarray, symbols: np.ndarray
) -> int:
    """Fill `symbols` with one block's (length or byte, distance or 0), and return how many there are.

    `effort` is zlib's good, lazy, nice and chain. `state` and `heads` start as zeros. A block that is not full is the
    last, and so is one that is filled by the very last byte, which `state[POSITION]` past the end then shows.
    """
    size, count = len(data), 0
    at, length, start, waiting = state[POSITION], max(state[_LENGTH], _SHORTEST - 1), state[_START], state[_WAITING]
    while at < size and count < BLOCK_SYMBOLS:
        candidate = _insert(data, at, heads, links) if at + _SHORTEST <= size else 0
        last_length, last_start, length = length, start, _SHORTEST - 1
        if candidate and last_length < effort[1] and at - candidate <= _FARTHEST:
            length, start = _longest(data, at, candidate, last_length, start, effort, links)
            if length == _SHORTEST and at - start > _FARTHEST_SHORT:
                length = _SHORTEST - 1
        if last_length >= _SHORTEST and length <= last_length:
            symbols[count, 0], symbols[count, 1] = last_length, at - 1 - last_start
            count += 1
            for passed in range(at + 1, min(at + last_length - 1, size - _SHORTEST + 1)):
                _insert(data, passed, heads, links)
            at, length, waiting = at + last_length - 1, _SHORTEST - 1, 0
        else:
            if waiting:
                symbols[count, 0], symbols[count, 1] = data[at - 1], 0
                count += 1
            at, waiting = at + 1, 1
    if count < BLOCK_SYMBOLS:
        if waiting:
            symbols[count, 0], symbols[count, 1] = data[at - 1], 0
            count += 1
        at = size + 1
    state[POSITION], state[_LENGTH], state[_START], state[_WAITING] = at, length, start, waiting
    return count


@kernel
def _insert(data: np.ndarray, at: int, heads: np.ndarray, links: np.ndarray) -> int:
    """Return the last place whose three bytes had the same hash. Place 0 stands for none."""
    key = (np.int64(data[at]) << 10 ^ np.int64(data[at + 1]) << 5 ^ np.int64(data[at + 2])) & WINDOW - 1
    earlier = heads[key]
    links[at & WINDOW - 1], heads[key] = earlier, at
    return int(earlier)


@kernel
def _longest(
    data: np.ndarray, at: int, candidate: int, best: int, start: int, effort: np.ndarray, links: np.ndarray
) -> tuple[int, int]:
    room = min(_LONGEST, len(data) - at)
    tries, enough = effort[3] >> 2 if best >= effort[0] else effort[3], min(effort[2], room)
    while best < room:
        if data[candidate + best] == data[at + best]:
            length = 0
            while length < room and data[candidate + length] == data[at + length]:
                length += 1
            if length > best:
                best, start = length, candidate
                if length >= enough:
                    break
        candidate, tries = links[candidate & WINDOW - 1], tries - 1
        if candidate <= max(at - _FARTHEST, 0) or not tries:
            break
    return min(best, room), start
