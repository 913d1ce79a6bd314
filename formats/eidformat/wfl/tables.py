"""The filter `table`: text without its numbers. The twin is their matrix, then the text with marks for them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from eidformat.wfl.descriptor import Track

# Frozen
PRINT, SKIP = b"\1", b"\2"  # each takes the matrix's next number; after SKIP, the text itself spells it
MAX_COLUMNS = 1 << 14
MAX_WHOLE = 10**15  # float64 holds every decimal number with this many digits
_STYLE = re.compile(r"(?:[fe](?:1?\d|20)|r[01])[.,]")

# Tunable
_TEXT_AT_ONCE = 1 << 18  # bytes


@dataclass(frozen=True)
class Style:
    """How a column is printed: `f` fixed and `e` with an exponent, as by printf, or `r` at its shortest."""

    kind: str
    decimals: int  # for `r`, the fewest
    mark: str = "."

    def __str__(self) -> str:
        return f"{self.kind}{self.decimals}{self.mark}"

    def print(self, values: Sequence[float]) -> list[bytes]:
        form = b"%a\n" if self.kind == "r" else f"%.{self.decimals}{self.kind}\n".encode()
        text = form * len(values) % tuple(values)
        if self.kind == "r" and not self.decimals:
            text = text.replace(b".0\n", b"\n")
        return text.replace(b".", self.mark.encode()).splitlines()


@dataclass(frozen=True)
class Table:
    rows: int
    styles: tuple[Style, ...]

    @property
    def whole(self) -> bool:
        """Whether the matrix holds integers that count each column's last decimal, rather than float64."""
        return all(style.kind == "f" for style in self.styles)

    @property
    def divisors(self) -> np.ndarray:
        return np.array([float(10**style.decimals) if self.whole else 1.0 for style in self.styles])

    @property
    def track(self) -> Track:
        return Track(np.dtype("<i8" if self.whole else "<f8"), (self.rows, len(self.styles)), transposed=True)

    def to_json(self) -> dict[str, Any]:
        return {"kind": "table", "rows": self.rows, "styles": list(map(str, self.styles))}


def print_table(twin: np.ndarray, stated: dict[str, Any]) -> Iterator[bytes]:
    """The text, in pieces. Raises ValueError where the filter and its twin do not agree."""
    table = _read_table(stated)
    width, size, done = len(table.styles), 8 * table.rows * len(table.styles), 0
    if size > len(twin):
        raise ValueError("a table is larger than its file")
    numbers, divisors = twin[:size].view(table.track.dtype), table.divisors
    for start in range(size, len(twin), _TEXT_AT_ONCE):
        text = twin[start : start + _TEXT_AT_ONCE]
        marks = text[(text == ord(PRINT)) | (text == ord(SKIP))]
        if done + len(marks) > len(numbers):
            raise ValueError("a table has more marks than numbers")
        cells = [b""] * len(marks)
        for first in range(min(width, len(marks))):
            column = (done + first) % width
            values = numbers[done + first : done + len(marks) : width] / divisors[column]
            cells[first::width] = table.styles[column].print(values.tolist())
        for at in np.flatnonzero(marks == ord(SKIP)).tolist():
            cells[at] = b""
        yield text.tobytes().replace(b"%", b"%%").replace(PRINT, b"%b").replace(SKIP, b"%b") % tuple(cells)
        done += len(marks)
    if done < len(numbers):
        raise ValueError("a table has more numbers than marks")


def _read_table(stated: dict[str, Any]) -> Table:
    rows, styles = stated.get("rows"), stated.get("styles")
    if not (type(rows) is int and rows >= 0 and isinstance(styles, list) and 1 <= len(styles) <= MAX_COLUMNS):
        raise ValueError("a table has no valid rows or styles")
    if not all(isinstance(style, str) and style.isascii() and _STYLE.fullmatch(style) for style in styles):
        raise ValueError("a table has an unknown style")
    return Table(rows, tuple(Style(style[0], int(style[1:-1]), style[-1]) for style in styles))
