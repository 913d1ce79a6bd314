"""The loops that write a block of DEFLATE exactly as zlib does. Its way of breaking ties is part of the result."""

import numpy as np

from eidformat.wfl.kernels.simd import kernel

# Frozen
NODES = 2 * 286 + 1
WORK_ROWS = 5
_LONGEST_CODE = 15
_REPEAT, _FEW_ZEROS, _MANY_ZEROS = 16, 17, 18  # symbols that stand for runs of code lengths


@kernel
def fit_lengths(counts: np.ndarray, limit: int, lengths: np.ndarray, work: np.ndarray) -> int:
    """Set each symbol's code length, at most `limit`, and return the last symbol that has one."""
    heap, weights, depths, parents, levels = work[0], work[1], work[2], work[3], work[4]
    size, last = 0, -1
    for symbol in range(len(counts)):
        weights[symbol], depths[symbol], lengths[symbol] = counts[symbol], 0, 0
        if counts[symbol]:
            size, last = size + 1, symbol
            heap[size] = symbol
    while size < 2:  # a code needs two symbols
        added = last + 1 if last < 2 else 0
        size, last = size + 1, max(last, added)
        heap[size], weights[added] = added, 1
    for place in range(size // 2, 0, -1):
        _sink(heap, size, place, weights, depths)

    node, first = len(counts), NODES  # nodes that have left the heap are kept at its end, the root first
    while size > 1:
        lighter, heap[1], size = heap[1], heap[size], size - 1
        _sink(heap, size, 1, weights, depths)
        heavier, first = heap[1], first - 2
        heap[first], heap[first + 1] = heavier, lighter
        weights[node], depths[node] = weights[lighter] + weights[heavier], max(depths[lighter], depths[heavier]) + 1
        parents[lighter] = parents[heavier] = heap[1] = node
        _sink(heap, size, 1, weights, depths)
        node += 1

    too_long, levels[heap[1]] = 0, 0
    for place in range(first, NODES):
        level = levels[parents[heap[place]]] + 1
        too_long += level > limit
        levels[heap[place]] = min(level, limit)
        if heap[place] <= last:
            lengths[heap[place]] = min(level, limit)
    if too_long:
        _shorten(lengths, last, limit, too_long, heap, depths)
    return last


@kernel
def _sink(heap: np.ndarray, size: int, place: int, weights: np.ndarray, depths: np.ndarray) -> None:
    node = heap[place]
    while 2 * place <= size:
        child = 2 * place
        if child < size and _comes_first(heap[child + 1], heap[child], weights, depths):
            child += 1
        if _comes_first(node, heap[child], weights, depths):
            break
        heap[place], place = heap[child], child
    heap[place] = node


@kernel
def _comes_first(one: int, other: int, weights: np.ndarray, depths: np.ndarray) -> bool:
    return bool(weights[one] < weights[other] or (weights[one] == weights[other] and depths[one] <= depths[other]))


@kernel
def _shorten(lengths: np.ndarray, last: int, limit: int, too_long: int, heap: np.ndarray, tally: np.ndarray) -> None:
    """Make room for the codes that were cut to the limit, then deal out the lengths, the longest to the rarest."""
    for length in range(limit + 1):
        tally[length] = 0
    for symbol in range(last + 1):
        tally[lengths[symbol]] += 1
    for _ in range(0, too_long, 2):
        length = limit - 1
        while not tally[length]:
            length -= 1
        tally[length] -= 1
        tally[length + 1] += 2
        tally[limit] -= 1
    place = NODES
    for length in range(limit, 0, -1):
        while tally[length]:
            place -= 1
            if heap[place] <= last:
                lengths[heap[place]] = length
                tally[length] -= 1


@kernel
def assign_codes(lengths: np.ndarray, codes: np.ndarray) -> None:
    """The canonical codes, each with its first bit lowest."""
    code = 0
    for length in range(1, _LONGEST_CODE + 1):
        for symbol in range(len(lengths)):
            if lengths[symbol] == length:
                codes[symbol] = 0
                for bit in range(length):
                    codes[symbol] |= (code >> bit & 1) << length - 1 - bit
                code += 1
        code <<= 1


@kernel
def describe_lengths(lengths: np.ndarray, runs: np.ndarray) -> int:
    """Fill `runs` with the (symbol, extra bits' value) that spell some code lengths, and return how many there are."""
    count, at, before = 0, 0, -1
    while at < len(lengths):
        length, end = lengths[at], at + 1
        longest = 138 if not length else 6 if length == before else 7
        while end < len(lengths) and end - at < longest and lengths[end] == length:
            end += 1
        repeated = end - at - (1 if length and length != before else 0)
        if repeated < 3:
            repeated = 0
        for _ in range(end - at - repeated):
            runs[count, 0], runs[count, 1] = length, 0
            count += 1
        if repeated:
            runs[count, 0] = _REPEAT if length else _FEW_ZEROS if repeated <= 10 else _MANY_ZEROS
            runs[count, 1] = repeated - (11 if runs[count, 0] == _MANY_ZEROS else 3)
            count += 1
        at, before = end, length
    return count


@kernel
def put_bits(values: np.ndarray, widths: np.ndarray, pending: np.ndarray, out: np.ndarray) -> int:
    """Write whole bytes and return how many. `pending` holds the bits left over, and their number."""
    bits, held, size = pending[0], pending[1], 0
    for at in range(len(values)):
        bits, held = bits | values[at] << held, held + widths[at]
        while held >= 8:
            out[size] = bits & 0xFF
            bits, held, size = bits >> 8, held - 8, size + 1
    pending[0], pending[1] = bits, held
    return size
