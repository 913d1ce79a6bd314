"""Range coding of integer symbols under integer tables. No float picks a probability, so streams decode anywhere."""

import numpy as np
from constriction import stream

from eidformat.errors import FormatError

TOTAL = 1 << 24

_FAMILY = stream.model.Categorical(perfect=False)
_TABLE_CELLS = 1 << 20  # handed to constriction at a time


def integer_weights(counts: np.ndarray) -> np.ndarray:
    """Scale each row of the last axis to integers of at least 1 that sum to TOTAL."""
    size = counts.shape[-1]
    share = counts / counts.sum(axis=-1, keepdims=True, dtype=np.float64)
    weights = np.floor(share * (TOTAL - 2 * size)).astype(np.int64) + 1
    likeliest = np.arange(size) == weights.argmax(axis=-1)[..., None]
    return (weights + likeliest * (TOTAL - weights.sum(axis=-1, keepdims=True))).astype(np.int32)


class Tables:
    """Rows of integer weights, tables × alphabet, each summing to TOTAL."""

    def __init__(self, weights: np.ndarray) -> None:
        # constriction adds 1 to every weight and rescales the rest, so weights − 1 pass through it unchanged.
        self.rows = weights.astype(np.float64) - 1
        self.step = max(1, _TABLE_CELLS // weights.shape[1])


class Writer:
    """One arithmetic-coded run."""

    def __init__(self) -> None:
        self._encoder = stream.queue.RangeEncoder()

    def write(self, symbols: np.ndarray, tables: Tables, rows: np.ndarray) -> None:
        """Code `symbols[i]` under table `rows[i]`."""
        symbols = symbols.astype(np.int32)
        for start in range(0, len(rows), tables.step):
            part = slice(start, start + tables.step)
            self._encoder.encode(symbols[part], _FAMILY, tables.rows[rows[part]])

    def finish(self) -> bytes:
        """Return the fewest bytes that, followed by zeros, fall in the final interval."""
        settled, (lower, width) = self._encoder.pos()
        size = 4 * (settled + 2)
        sealed = int.from_bytes(self._encoder.get_compressed().astype(">u4").tobytes().ljust(size, b"\0"))
        first = sealed - (sealed - lower) % (1 << 64)  # `lower` is only the last 64 bits of the interval's start
        rounded_up = (first + -first % (1 << zero_bits) for zero_bits in range(64, -1, -8))
        shortest = next(value for value in rounded_up if value < first + width)
        return shortest.to_bytes(size).rstrip(b"\0")


class Reader:
    """Reads what a Writer wrote, given the same tables in the same order."""

    def __init__(self, payload: bytes | memoryview) -> None:
        padded = bytes(payload) + bytes(8 + -len(payload) % 4)
        self._decoder = stream.queue.RangeDecoder(np.frombuffer(padded, ">u4").astype(np.uint32))

    def read(self, tables: Tables, rows: np.ndarray) -> np.ndarray:
        symbols = np.empty(len(rows), np.int32)
        for start in range(0, len(rows), tables.step):
            part = slice(start, start + tables.step)
            try:
                symbols[part] = self._decoder.decode(_FAMILY, tables.rows[rows[part]])
            except AssertionError:  # constriction's word for a point outside every symbol's interval
                raise FormatError("A chunk's payload is not a valid arithmetic-coded run.") from None
        return symbols
