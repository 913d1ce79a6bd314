"""Text with a row for each sample. Its numbers are taken out into a matrix, and the text keeps a mark for each."""

import math
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from eegcodec.readers.formats.layouts.files import Files, Samples
from eidformat.wfl.regions import whole_array
from eidformat.wfl.tables import MAX_COLUMNS, MAX_WHOLE, PRINT, SKIP, Style, Table

_DELIMITERS = (b"\t", b";", b"|", b",", b" ")  # on a tie the first wins, as commas may be decimal marks
_NUMBER = re.compile(rb"-?\d+(?:([.,])(\d+))?(e[-+]\d+)?")
_BATCH = 1 << 18  # bytes
_FEWEST_ROWS = 16
_SHARE_OF_ROWS = 0.9  # a column with numbers in fewer of the first rows stays text
_MOST_DECIMALS = 20
_EXACT_DECIMALS = 16  # with an exponent, these spell any float64


def find(files: Files, number: int) -> Iterator[Samples]:
    path = files.paths[number]
    first = next(_batches(path))
    delimiter, width, columns = max((_survey(first, each) for each in _DELIMITERS), key=lambda found: len(found[2]))
    if not 1 <= len(columns) <= MAX_COLUMNS:
        return
    empty, rows = Table(0, tuple(columns.values())), 0
    with tempfile.TemporaryFile() as twin, tempfile.TemporaryFile() as text:
        for lines in _batches(path):
            matrix = _take_numbers(lines, delimiter, width, list(columns), empty)
            twin.write(matrix.tobytes())
            text.write(b"".join(lines))
            rows += len(matrix)
        text.seek(0)
        shutil.copyfileobj(text, twin)
        table = Table(rows, empty.styles)
        files.use_twin(number, twin, table.to_json())
    rounding = np.array([0.0 if table.whole else _rounding(style) for style in table.styles])
    yield Samples(whole_array(table.track, 0, number), table.divisors, rounding=rounding)


def _batches(path: Path) -> Iterator[list[bytes]]:
    """Lines with their endings."""
    with path.open("rb") as file:
        while block := file.read(_BATCH) + file.readline(_BATCH):
            if PRINT in block or SKIP in block:
                raise ValueError("it is not text")
            yield block.splitlines(keepends=True)


def _survey(lines: Sequence[bytes], delimiter: bytes) -> tuple[bytes, int, dict[int, Style]]:
    """How many cells most lines have, and the style of each column of numbers."""
    width = Counter(line.count(delimiter) + 1 for line in lines).most_common(1)[0][0]
    rows = [cells for line in lines if len(cells := line.split(delimiter)) == width]
    if len(rows) < _FEWEST_ROWS:
        return delimiter, width, {}
    tried = rows[1 :: max(len(rows) // 256, 1)]  # the first may be a header
    styles = {at: _style([row[at].strip() for row in tried]) for at in range(width)}
    return delimiter, width, {at: style for at, style in styles.items() if style}


def _style(cells: Sequence[bytes]) -> Style | None:
    """The one that spells most of the cells."""
    numbers = [found for cell in cells if (found := _NUMBER.fullmatch(cell))]
    if len(numbers) < _SHARE_OF_ROWS * len(cells):
        return None
    mark = "," if any(found[1] == b"," for found in numbers) else "."
    decimals = min(max(len(found[2] or b"") for found in numbers), _MOST_DECIMALS)
    spelled = [found[0] for found in numbers]
    values = _parse(spelled).tolist()
    candidates = [Style("r", 1, mark), Style("r", 0, mark), Style("e", decimals, mark)]
    if max(map(abs, values)) * 10**decimals < MAX_WHOLE:
        candidates.insert(0, Style("f", decimals, mark))
    return max(candidates, key=lambda style: sum(map(bytes.__eq__, style.print(values), spelled, strict=True)))


def _parse(cells: Sequence[bytes]) -> np.ndarray:
    """NaN for what is no number."""
    with suppress(ValueError):
        return np.array(list(map(float, cells)))
    values = np.full(len(cells), math.nan)
    for at, cell in enumerate(cells):
        with suppress(ValueError):
            values[at] = float(cell.replace(b",", b"."))
    return values


def _take_numbers(lines: list[bytes], delimiter: bytes, width: int, columns: list[int], table: Table) -> np.ndarray:
    """Return the numbers of the lines that have one in every column, and leave marks for them in `lines`."""
    places = [at for at, line in enumerate(lines) if line.count(delimiter) + 1 == width]
    cells = delimiter.join(lines[at] for at in places).split(delimiter) if places else []
    values = np.array([_parse(cells[column::width]) for column in columns]).T
    with np.errstate(all="ignore"):
        matrix = np.rint(values * table.divisors) if table.whole else values
        kept = (np.abs(matrix) < (MAX_WHOLE if table.whole else math.inf)).all(axis=1)
    matrix = np.where(kept[:, None], matrix, 0).astype(table.track.dtype)
    for column, style, numbers in zip(columns, table.styles, (matrix / table.divisors).T, strict=True):
        pairs = zip(cells[column::width], style.print(numbers.tolist()), strict=True)
        cells[column::width] = [cell.replace(new, PRINT) if new == cell.strip() else SKIP + cell for cell, new in pairs]
    for row in np.flatnonzero(kept).tolist():
        lines[places[row]] = delimiter.join(cells[row * width : (row + 1) * width])
    return matrix[kept]


def _rounding(style: Style) -> float:
    if style.kind == "f":
        return 0.5 * 10.0**-style.decimals
    return 0.0 if style.kind == "r" or style.decimals >= _EXACT_DECIMALS else math.inf
