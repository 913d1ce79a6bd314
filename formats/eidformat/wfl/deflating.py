"""DEFLATE (RFC 1951) with the very bytes that zlib 1.3 gives, on every machine. This imports Numba."""

from collections.abc import Iterator

import numpy as np

from eidformat.wfl.kernels import huffman, matches

# Frozen
_EFFORTS = {6: (8, 16, 128, 128), 9: (32, 258, 258, 4096)}  # by level
_STORED, _FIXED, _FITTED = range(3)  # kinds of block
_END = 256
_LENGTH_BITS = np.array([0] * 8 + [width for width in range(1, 6) for _ in range(4)] + [0])
_LENGTH_BASES = np.append(3 + np.cumsum(1 << _LENGTH_BITS[:-1]) - (1 << _LENGTH_BITS[:-1]), 258)
_DISTANCE_BITS = np.array([0, 0] + [width for width in range(14) for _ in range(2)])
_DISTANCE_BASES = 1 + np.cumsum(1 << _DISTANCE_BITS) - (1 << _DISTANCE_BITS)
_LENGTH_CODES = np.searchsorted(_LENGTH_BASES, np.arange(259), "right") - 1
_DISTANCE_CODES = np.searchsorted(_DISTANCE_BASES, np.arange(matches.WINDOW + 1), "right") - 1
_FIXED_LENGTHS = np.array([8] * 144 + [9] * 112 + [7] * 24 + [8] * 8), np.full(len(_DISTANCE_BITS), 5)
_SYMBOLS = _END + 1 + len(_LENGTH_BITS)
_RUN_BITS = np.array([0] * 16 + [2, 3, 7])
_RUN_ORDER = np.array([16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15])
_LONGEST_CODE, _LONGEST_RUN_CODE = 15, 7

type _Fields = tuple[np.ndarray, np.ndarray]  # values, and their widths in bits


def deflate(data: np.ndarray, level: int, piece: int) -> Iterator[bytes]:
    """A raw stream, a block at a time. Unless `piece` is 0, a full flush follows every so many bytes but the last."""
    effort, pending = np.array(_EFFORTS[level]), np.zeros(2, np.int64)
    links, symbols = np.zeros(matches.WINDOW, np.int64), np.empty((matches.BLOCK_SYMBOLS, 2), np.int64)
    data, piece = data.view(), piece or len(data) or 1
    data.flags.writeable = False  # so that one compiled kernel serves all callers
    for start in range(0, len(data) or 1, piece):
        part, final = data[start : start + piece], start + piece >= len(data)
        state, heads, done = np.zeros(matches.STATE_SIZE, np.int64), np.zeros(matches.WINDOW, np.int64), 0
        while state[matches.POSITION] <= len(part):
            found = symbols[: matches.find_symbols(part, effort, state, heads, links, symbols)]
            covered = int(np.where(found[:, 1], found[:, 0], 1).sum())
            last = final and state[matches.POSITION] > len(part)
            if len(found) or last:
                yield _block(found, part[done : done + covered], last, pending)
            done += covered
        yield _align(pending) if final else _stored(part[:0], False, pending)


def _block(symbols: np.ndarray, content: np.ndarray, last: bool, pending: np.ndarray) -> bytes:
    values, distances = symbols.T
    matched, by_length, by_distance = distances > 0, _LENGTH_CODES[values], _DISTANCE_CODES[distances]
    firsts = np.where(matched, _END + 1 + by_length, values)
    counts = np.bincount(firsts, minlength=_SYMBOLS), np.bincount(by_distance[matched], minlength=len(_DISTANCE_BITS))
    counts[0][_END] = 1
    lengths = _fitted(counts[0], _LONGEST_CODE), _fitted(counts[1], _LONGEST_CODE)
    header = _header(*lengths)
    extra = counts[0][_END + 1 :] @ _LENGTH_BITS + counts[1] @ _DISTANCE_BITS

    def size(lengths: tuple[np.ndarray, np.ndarray], header_bits: int) -> int:
        coded = sum(count[: len(each)] @ each[: len(count)] for count, each in zip(counts, lengths, strict=True))
        return int(3 + header_bits + coded + extra + 7) // 8

    fixed, fitted, kind = size(_FIXED_LENGTHS, 0), size(lengths, header[1].sum()), _FITTED
    if len(content) + 4 <= min(fixed, fitted):
        return _stored(content, last, pending)
    if fixed <= fitted:
        kind, lengths, header = _FIXED, _FIXED_LENGTHS, _fields()
    codes, distance_codes = map(_codes, lengths)
    by_distance *= matched
    tail = _joined(
        (values - _LENGTH_BASES[by_length], _LENGTH_BITS[by_length]),
        (distance_codes[by_distance], lengths[1][by_distance]),
        (distances - _DISTANCE_BASES[by_distance], _DISTANCE_BITS[by_distance]),
    )
    body = _joined((codes[firsts], lengths[0][firsts]), (tail[0] * matched, tail[1] * matched))
    return _write(pending, _fields((last, 1), (kind, 2)), header, body, _fields((codes[_END], lengths[0][_END])))


def _header(lengths: np.ndarray, distance_lengths: np.ndarray) -> _Fields:
    """What tells a decoder the fitted codes."""
    described = []
    for each in (lengths, distance_lengths):
        runs = np.empty((len(each), 2), np.int64)
        described.append(runs[: huffman.describe_lengths(each, runs)])
    symbols, extras = np.concatenate(described).T
    run_lengths = np.zeros(len(_RUN_BITS), np.int64)
    fitted = _fitted(np.bincount(symbols, minlength=len(_RUN_BITS)), _LONGEST_RUN_CODE)
    run_lengths[: len(fitted)] = fitted
    listed = run_lengths[_RUN_ORDER[: max(np.flatnonzero(run_lengths[_RUN_ORDER])[-1] + 1, 4)]]
    sizes = _fields((len(lengths) - 257, 5), (len(distance_lengths) - 1, 5), (len(listed) - 4, 4))
    spelled = _joined((_codes(run_lengths)[symbols], run_lengths[symbols]), (extras, _RUN_BITS[symbols]))
    return _chained(sizes, (listed, np.full(len(listed), 3)), spelled)


def _fitted(counts: np.ndarray, limit: int) -> np.ndarray:
    """Code lengths, up to the last that is not 0."""
    lengths, work = np.empty(len(counts), np.int64), np.empty((huffman.WORK_ROWS, huffman.NODES), np.int64)
    return lengths[: huffman.fit_lengths(counts, limit, lengths, work) + 1]


def _codes(lengths: np.ndarray) -> np.ndarray:
    codes = np.zeros(len(lengths), np.int64)
    huffman.assign_codes(lengths, codes)
    return codes


def _stored(content: np.ndarray, last: bool, pending: np.ndarray) -> bytes:
    head = _write(pending, _fields((last, 1), (_STORED, 2))) + _align(pending)
    return head + _write(pending, _fields((len(content), 16), (len(content) ^ 0xFFFF, 16))) + content.tobytes()


def _align(pending: np.ndarray) -> bytes:
    return _write(pending, _fields((0, -pending[1] % 8)))


def _fields(*pairs: tuple[int, int]) -> _Fields:
    values, widths = np.array(pairs, np.int64).reshape(-1, 2).T
    return values, widths


def _joined(*parts: _Fields) -> _Fields:
    """Each field of the first part followed by its fellows of the others, as one field."""
    values, widths = parts[0]
    for more, more_widths in parts[1:]:
        values, widths = values | more << widths, widths + more_widths
    return values, widths


def _chained(*parts: _Fields) -> _Fields:
    return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])


def _write(pending: np.ndarray, *parts: _Fields) -> bytes:
    values, widths = _chained(*parts)
    out = np.empty(widths.sum() // 8 + 1, np.uint8)
    return out[: huffman.put_bits(values, widths, pending, out)].tobytes()
