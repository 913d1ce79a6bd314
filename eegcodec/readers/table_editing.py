"""Sets some cells of a user's table, and leaves every other byte as it was."""

import codecs
import io
import re
from collections.abc import Mapping, Sequence

from eegcodec.readers.table import _column_name, _escape, _find_header, split_rows


def with_cells(data: bytes, key: str, others: Sequence[str], cells: Mapping[int, Mapping[str, str]]) -> bytes:
    """`data` is a table that `read_table` takes with the column `key` and the optional `others`.

    `cells` gives text by column for each row, named by the line on which it ends. Columns that are lacking are added.
    """
    raw = data.decode("utf-8-sig")
    text = io.StringIO(raw, newline=None).read()
    found = _find_header(text, (key,), (key, *others))
    assert found is not None
    delimiter, header_line, header = found
    wanted = list(dict.fromkeys(name for row in cells.values() for name in row))
    names = [_column_name(cell, wanted) for cell in header]
    added = [name for name in wanted if name not in names]
    names += added
    edits = {line: {names.index(name): cell for name, cell in row.items()} for line, row in cells.items()}
    for line, row in split_rows(text, delimiter):
        if line >= header_line and row == header:  # tables pasted together repeat their header
            edits[line] = {names.index(name): name for name in added}

    pieces, line = [], 0
    for row, ending in _records(raw, delimiter):
        line += 1 + sum(len(re.findall(r"\r\n|\r|\n", cell)) for cell in row)
        for column, cell in edits.get(line, {}).items():
            row += [""] * (column + 1 - len(row))
            row[column] = _quoted(_escape(cell), delimiter)
        pieces.append(delimiter.join(row) + ending)
    return codecs.BOM_UTF8 * data.startswith(codecs.BOM_UTF8) + "".join(pieces).encode()


def _records(raw: str, delimiter: str) -> list[tuple[list[str], str]]:
    """Each row's cells as they are spelled, quotes included, and its line ending. The csv module keeps neither."""
    mark = re.escape(delimiter)
    records, row = [], []
    for cell, ending in re.findall(rf'((?: *"(?:[^"]|"")*+")?[^{mark}\r\n]*)({mark}|\r\n|\r|\n|\Z)', raw):
        row.append(cell)
        if ending != delimiter:
            records.append((row, ending))
            row = []
    return records


def _quoted(cell: str, delimiter: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if delimiter in cell or '"' in cell else cell
