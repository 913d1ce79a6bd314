"""Tables as spreadsheets save them. Every cell stays text, so `NA`, `1` and `01` are three labels."""

import csv
import io
import math
import re
import unicodedata
from _csv import Reader
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import TextIO

from eegcodec.data.names import clean_text, decode_text
from eegcodec.support.errors import reading
from eegcodec.support.files import PathLike
from eidformat.errors import InputError

DELIMITERS = ",;\t|"
HEADER_WITHIN = 50  # rows
NO_NUMBER = frozenset({"", "nan", "n/a", "na", "#n/a", "null"})  # in lower case
# Text that begins as a formula does, perhaps behind apostrophes, and is not just a number with a sign.
_FORMULA = re.compile(r"(?![-+]?\d*\.?\d+(e[-+]?\d+)?\Z)'*\s*[-=+@]")

Row = tuple[int, list[str]]  # line number and cells


@dataclass(frozen=True)
class Table:
    """The columns that were asked for and found, and the line on which each row ends."""

    path: Path
    columns: dict[str, tuple[str, ...]]
    lines: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, column: str) -> bool:
        return column in self.columns

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {problem}")

    def text(self, column: str) -> tuple[str, ...]:
        """A column that must be filled in every row."""
        cells = self.columns[column]
        if "" in cells:
            raise self.error(cells.index(""), f"the {column} is empty. Fill it in.")
        return tuple(map(clean_text, cells))

    def optional(self, column: str) -> tuple[str, ...] | None:
        """A column that is filled in every row, or None where it is absent or wholly empty."""
        return self.text(column) if any(self.columns.get(column, ())) else None

    def select(self, rows: Sequence[int]) -> Table:
        columns = {name: tuple(cells[row] for row in rows) for name, cells in self.columns.items()}
        return Table(self.path, columns, tuple(self.lines[row] for row in rows))

    def numbers(self, column: str, gaps: bool = False) -> list[float]:
        """A column of numbers, with decimal points or decimal commas throughout. `gaps` allows blanks and NaN."""
        cells = self.columns[column]
        try:
            numbers = list(map(float, cells))
        except ValueError:
            numbers = self._spelled_numbers(column)
        if not gaps and not all(map(math.isfinite, numbers)):
            raise self._no_number(next(row for row, each in enumerate(numbers) if not math.isfinite(each)), column)
        return numbers

    def _spelled_numbers(self, column: str) -> list[float]:
        """Thousands may be set apart by spaces, or by one mark where some cell shows that the other is decimal."""
        cells = self.columns[column]
        both = next((cell for cell in cells if "." in cell and "," in cell), None)
        if both:
            grouping, decimal = sorted(".,", key=both.rindex)
        else:
            grouping, decimal = "", "." if any("." in cell for cell in cells) else ","
        thousands = re.compile(rf"(?<=\d)[ \xa0\u202f'{grouping}](?=\d{{3}}(?!\d))")
        numbers = []
        for row, cell in enumerate(cells):
            whole, mark, fraction = cell.replace("−", "-").partition(decimal)
            whole = thousands.sub("", whole) if len(whole) > 3 else whole
            try:
                if decimal == "," and "." in whole:
                    raise ValueError(cell)
                numbers.append(math.nan if cell.casefold() in NO_NUMBER else float(f"{whole}{mark and '.'}{fraction}"))
            except ValueError:
                raise self._no_number(row, column) from None
        return numbers

    def _no_number(self, row: int, column: str) -> InputError:
        return self.error(row, f"the {column} {self.columns[column][row]!r} is not a plain number such as 1234.5.")

    def pictures(self, column: str) -> tuple[Path, ...] | None:
        """A column of files inside the table's folder, or None where it is absent or wholly empty."""
        if self.optional(column) is None:
            return None
        found: dict[str, Path] = {}
        for row, cell in enumerate(self.columns[column]):
            picture = found.get(cell) or self.find_picture(row, cell, self.path.parent)
            if picture is None:
                raise self.error(
                    row, f"the picture {self.path.parent / PureWindowsPath(cell).as_posix()} does not exist."
                )
            found[cell] = picture
        return tuple(found[cell] for cell in self.columns[column])

    def find_picture(self, row: int, cell: str, folder: Path) -> Path | None:
        written = PureWindowsPath(cell)  # takes both kinds of slash
        if written.anchor or ".." in written.parts:
            raise self.error(
                row,
                f"the picture {cell} is not a relative path inside {folder}. "
                "Copy or link the pictures there, and write paths such as images/dog.jpg.",
            )
        # macOS and Windows spell the same accent with different code points.
        spellings = [written.as_posix()] + [unicodedata.normalize(form, written.as_posix()) for form in ("NFC", "NFD")]
        return next((folder / spelling for spelling in spellings if (folder / spelling).is_file()), None)


def read_text(path: PathLike) -> str:
    data = Path(path).read_bytes()
    with reading(path, "text"):
        text = universal_newlines(decode_text(data)[0])
    if "\0" in text:
        raise InputError(f'{path} holds zero bytes, so it is not text. Save the file as "CSV UTF-8".')
    return text


def read_table(
    path: PathLike, one_of: Sequence[str], optional: Sequence[str] = (), may_be_empty: bool = False
) -> Table:
    """Read the named columns, of which at least one of `one_of` must exist. Names are lower case and singular."""
    path, text = Path(path), read_text(path)
    wanted = (*one_of, *optional)
    found = find_header(text, one_of, wanted)
    if found is None:
        first = text.strip().partition("\n")[0][:80]
        raise InputError(
            f"{path} needs a header row with a column named {' or '.join(one_of)}; "
            + (f"it begins with {first!r}." if first else "it is empty.")
        )
    delimiter, header_line, header = found
    names = [column_name(cell, wanted) for cell in header]
    if twice := [name for name in wanted if names.count(name) > 1]:
        raise InputError(f"{path}, line {header_line}: two columns are named {twice[0]}. Rename or remove one.")
    rows = []
    for line, cells in split_rows(text, delimiter, path):
        if line <= header_line or (cells == header and len(header) > 1):
            continue
        if len(cells) > len(header):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells under {len(header)} column names. "
                f"Name every column, and put double quotes around text that contains {delimiter!r}."
            )
        rows.append((line, cells + [""] * (len(header) - len(cells))))
    if not rows and not may_be_empty:
        raise InputError(f"{path} has a header but no rows.")
    columns = {name: tuple(_unescape(cells[at]) for _, cells in rows) for at, name in enumerate(names) if name}
    return Table(path, columns, tuple(line for line, _ in rows))


def read_labels(path: PathLike) -> tuple[str, ...]:
    """The distinct labels of a table with a `label` column, or of a list with one on each line."""
    text = read_text(path)
    header = find_header(text, ("label",), ("label",))
    if Path(path).suffix.casefold() in (".csv", ".tsv"):
        is_table = bool(header) or any(_has_columns(text, delimiter) for delimiter in DELIMITERS)
    else:  # further down a plain list, `label` is one of the labels
        is_table = header is not None and header[1] == next(split_rows(text, header[0]))[0]
    if is_table:
        labels = read_table(path, ("label",)).text("label")
    else:
        labels = tuple(clean_text(_unescape(cells[0])) for _, cells in split_rows(text, "\0", Path(path)))
    if not labels:
        raise InputError(f"{path} is empty; it needs one label on each line.")
    return tuple(dict.fromkeys(labels))


def write_table(file: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]], tabs: bool = False) -> None:
    """Write CSV. Text that a spreadsheet would run as a formula gets an apostrophe, which `read_table` removes."""
    writer = csv.writer(file, delimiter="\t" if tabs else ",", lineterminator="\n")
    writer.writerow(header)
    writer.writerows([escape_formula(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def save_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]], tabs: bool = False) -> None:
    """CSV has a byte-order mark, without which Excel garbles accents. TSV is for programs, which take it for text."""
    with path.open("w", encoding="utf-8" if tabs else "utf-8-sig", newline="") as file:
        write_table(file, header, rows, tabs)


def escape_formula(cell: str) -> str:
    cell = cell.replace("\r", " ")
    return "'" + cell if _FORMULA.match(cell) else cell


def _unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def column_name(cell: str, wanted: Sequence[str]) -> str | None:
    name = re.sub(r"[\s-]+", "_", re.sub(r"\s*[(\[](s|sec|seconds)[)\]]$", "", cell.casefold()))
    return next((known for known in wanted if name in (known, known + "s")), None)


def split_rows(text: str, delimiter: str, path: Path | None = None, keep: int = 0) -> Iterator[Row]:
    """Rows that are not blank, less empty cells that trail the first `keep`. With a path, bad quoting is an error."""
    reader = _parser(text, delimiter, strict=path is not None)
    line = 0
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while len(cells) > keep and not cells[-1]:
                cells.pop()
            line = reader.line_num
            if any(cells):
                yield line, cells
    except csv.Error as error:
        if path:
            raise InputError(f"{path}, line {line + 1}: a double quote is unmatched or misplaced ({error}).") from None


def spelled_rows(raw: str, delimiter: str) -> Iterator[tuple[int, list[str], str]]:
    """Each row's last line number, its cells as they are spelled (with quotes and spaces), and its line ending."""
    lines = io.StringIO(raw, newline="").readlines()
    reader, start = _parser(universal_newlines(raw), delimiter, strict=False), 0
    for cells in reader:
        record = "".join(lines[start : reader.line_num])
        start, body = reader.line_num, record.rstrip("\r\n")
        # A cell that holds n delimiters is spelled in n + 1 of the pieces between delimiters.
        pieces = iter(body.split(delimiter))
        spelled = [delimiter.join(islice(pieces, cell.count(delimiter) + 1)) for cell in cells]
        yield start, [*spelled, *pieces], record.removeprefix(body)


def universal_newlines(raw: str) -> str:
    return raw.replace("\r\n", "\n").replace("\r", "\n")


def _parser(text: str, delimiter: str, strict: bool) -> Reader:
    lines = (line[0].rstrip(" \n") + "\n" for line in re.finditer(r".*\n|.+", text))
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _has_columns(text: str, delimiter: str) -> bool:
    return min((len(cells) for _, cells in split_rows(text, delimiter)), default=0) > 1


def find_header(text: str, one_of: Sequence[str], wanted: Sequence[str]) -> tuple[str, int, list[str]] | None:
    """The delimiter, line and cells of the row that names the most wanted columns."""
    best, best_score = None, (0, 0, False)
    for delimiter in DELIMITERS:
        for line, cells in islice(split_rows(text, delimiter), HEADER_WITHIN):
            names = {column_name(cell, wanted) for cell in cells} - {None}
            if names.intersection(one_of):
                # A table of one column shows no delimiter, so one that occurs in no cell is best.
                score = (len(names), len(cells), delimiter not in text)
                if score > best_score:
                    best, best_score = (delimiter, line, cells), score
    return best
