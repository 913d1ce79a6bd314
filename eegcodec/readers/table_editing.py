"""Sets some cells of a user's table, and leaves every other byte as it was."""

import codecs
from collections.abc import Mapping, Sequence

from eegcodec.data.names import decode_text
from eegcodec.readers.table import (
    column_name,
    escape_formula,
    find_header,
    spelled_rows,
    split_rows,
    universal_newlines,
)


def with_cells(data: bytes, key: str, others: Sequence[str], cells: Mapping[int, Mapping[str, str]]) -> bytes:
    """`data` is a table that `read_table` takes with the column `key` and the optional `others`.

    `cells` gives text by column for each row, named by the line on which it ends. Columns that are lacking are added.
    """
    raw, encoding = decode_text(data)
    text = universal_newlines(raw)
    found = find_header(text, (key,), (key, *others))
    assert found is not None
    delimiter, header_line, header = found
    wanted = list(dict.fromkeys(name for row in cells.values() for name in row))
    names = [column_name(cell, wanted) for cell in header]
    added = [name for name in wanted if name not in names]
    names += added
    edits = {line: {names.index(name): cell for name, cell in row.items()} for line, row in cells.items()}
    for line, row in split_rows(text, delimiter):
        if line >= header_line and row == header:  # tables pasted together repeat their header
            edits[line] = {names.index(name): name for name in added}

    pieces = []
    for line, row, ending in spelled_rows(raw, delimiter):
        for column, cell in edits.get(line, {}).items():
            row += [""] * (column + 1 - len(row))
            row[column] = _quoted(escape_formula(cell), delimiter)
        pieces.append(delimiter.join(row) + ending)
    edited = "".join(pieces)
    try:
        return edited.encode("utf-8-sig" if data.startswith(codecs.BOM_UTF8) else encoding)
    except UnicodeEncodeError:  # the table's code page lacks a letter of the new text
        return edited.encode("utf-8-sig")


def _quoted(cell: str, delimiter: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if delimiter in cell or '"' in cell else cell
