"""Delimited text as people and spreadsheets save it, as rows of cells and then as numbers."""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from .arrays import Array
from .errors import ShaplineError

_DELIMITERS = "\t;|, "  # A space stands for any run of white space.
_SAMPLE = 60
_TIDY = str.maketrans(
    "−–‑\u00a0\u202f\u2009０１２３４５６７８９．－＋，", "---   0123456789.-+,", "\u200b\ufeff"
)
_NUMBER = re.compile(
    r"[-+]?(?:(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:e[-+]?[0-9]+)?|nan|inf|infinity"
    r"|[0-9]{1,3}(?:[.,' ’][0-9]{3})+(?:[.,][0-9]+)?)",
    re.IGNORECASE,
)
# With its mark read as a separator of thousands, such a number would be another.
_TWO_READINGS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_GROUPED = {
    mark: re.compile(rf"[-+]?[0-9]{{1,3}}(?:[{other}' ’][0-9]{{3}})+(?:[{mark}][0-9]+)?")
    for mark, other in (".,", ",.")
}


class Row(NamedTuple):
    """``number`` counts from 1, as an editor shows it."""

    number: int
    cells: list[str]
    comment: bool

    @property
    def numbers(self) -> int:
        return 0 if self.comment else sum(map(is_number, self.cells))


def is_number(cell: str) -> bool:
    return len(cell) < 400 and _NUMBER.fullmatch(cell) is not None


def cell_error(row: Row, column: int, reason: str) -> ShaplineError:
    return ShaplineError(f"row {row.number}, column {column + 1}: {reason}")


def split_rows(text: str, one_column: bool, names: frozenset[str]) -> tuple[list[Row], str]:
    """The rows that are not blank, and the delimiter that gives the most numbers and ``names``."""
    text = text.translate(_TIDY).replace("\r\n", "\n").replace("\r", "\n")
    text = re.sub(r"(?m)^```.*", "", text)  # The fences around text that was pasted from a page.
    if told := re.match(r'"?sep=(.)"?\n', text, re.IGNORECASE):
        return list(_rows("\n" + text[told.end() :], told[1])), told[1]

    def merit(delimiter: str) -> tuple[int, int]:
        sample = [row for row in islice(_rows(head, delimiter), _SAMPLE) if not row.comment]
        values = [sum(is_number(c) or c.casefold() in names for c in r.cells) for r in sample]
        words = sum(sum(map(bool, r.cells)) - n for r, n in zip(sample, values, strict=True) if n)
        return sum(n > 1 for n in values), sum(values) - words

    head = "\n".join(text.split("\n", 10 * _SAMPLE)[: 10 * _SAMPLE])
    delimiter = max(_DELIMITERS, key=merit)
    rows = list(_rows(text, delimiter))
    if one_column and delimiter == "," and _are_decimal_commas(rows):
        return list(_rows(text, "\t")), "\t"
    return rows, delimiter


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    # Square brackets come with rows that were printed from Python.
    text = re.sub(r"(?m)^ *\[+ *(?=[-+.0-9])(.*?[0-9.]) *\]+,? *$", r"\1", text)
    if delimiter == " ":
        text = text.replace("\t", " ")
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            cells = [cell.strip().strip("'") for cell in cells]
            comment = bool(cells) and cells[0].startswith("#") and not _is_spreadsheet_error(cells)
            if comment:
                cells[0] = cells[0].lstrip("# ")
            if delimiter == " ":
                cells = [cell for cell in cells if cell]
            if any(cells):
                yield Row(reader.line_num, cells, comment)
    except csv.Error:
        reason = "a cell is too long, or a quote is never closed."
        raise ShaplineError(f"row {reader.line_num}: {reason}") from None


def _is_spreadsheet_error(cells: Sequence[str]) -> bool:
    return re.fullmatch(r"#N/A|#[A-Z/0]+[!?]|#{3,}", cells[0]) is not None and len(cells) > 1


def _are_decimal_commas(rows: Sequence[Row]) -> bool:
    """Whether rows such as ``0,5`` are one number each, where one column is expected."""
    data = [row for row in rows if row.numbers]
    if any(len(row.cells) > 1 for row in rows if not row.numbers):
        return False
    if not all(re.fullmatch(r"[-+]?[0-9]+(,[0-9]+([eE].*)?)?", ",".join(r.cells)) for r in data):
        return False
    if len(data) > 1 and counts_rows([row.cells[0] for row in data]):
        reason = "this may be an index, or the start of a decimal. Add a header row."
        raise cell_error(data[0], 0, reason)
    return True


def counts_rows(cells: Sequence[str]) -> bool:
    """Whether the cells are 0, 1, 2, … or 1, 2, 3, …"""
    return any(all(cell == str(i) for i, cell in enumerate(cells, start)) for start in (0, 1))


def to_numbers(rows: Sequence[Row], columns: Sequence[int], delimiter: str) -> Array:
    """The chosen columns, (m, n). Every cell must be a finite number with only one reading."""
    table = [[row.cells[column] for column in columns] for row in rows]
    if not any("_" in cell for cells in table for cell in cells):  # float() would take 1_0.
        try:
            numbers = np.array(table, dtype=float)
        except ValueError:
            pass
        else:
            if np.isfinite(numbers).all():
                return numbers
    marks = {_decimal_mark(cell) for cells in table for cell in cells} - {""}
    if not marks:
        has_commas = any("," in cell for cells in table for cell in cells)
        marks = {"."} if not has_commas else {","} if delimiter == ";" else set()
    mark = marks.pop() if len(marks) == 1 else ""
    return np.array([[_number(row, column, mark) for column in columns] for row in rows])


def _decimal_mark(cell: str) -> str:
    """The mark that this cell can only be using for decimals, if any."""
    marks = re.findall("[.,]", cell)
    if not marks or not is_number(cell) or _TWO_READINGS.fullmatch(cell):
        return ""
    return marks[-1] if marks.count(marks[-1]) == 1 else ""


def _number(row: Row, column: int, file_mark: str) -> float:
    cell = row.cells[column]
    if not cell:
        raise cell_error(row, column, "the cell is empty. Fill it in, or remove the row.")
    if cell.lower() in ("true", "false"):
        return float(cell.lower() == "true")
    if _TWO_READINGS.fullmatch(cell) and not (file_mark and file_mark in cell):
        whole = re.sub("[.,]", "", cell)
        raise cell_error(
            row, column, f"{cell} may be a decimal or {whole}. Write {whole}, or {cell}0."
        )
    mark = _decimal_mark(cell) or file_mark or "."
    digits = re.sub(rf"[^-+0-9{mark}]", "", cell) if _GROUPED[mark].fullmatch(cell) else cell
    try:
        value = float(digits.replace(mark, ".")) if is_number(cell) else None
    except ValueError:
        value = None
    if value is None or not math.isfinite(value):
        kind = "a number" if value is None else "a finite number"
        raise cell_error(row, column, f"{cell[:40]!r} is not {kind}. Mend it, or remove the row.")
    return value
