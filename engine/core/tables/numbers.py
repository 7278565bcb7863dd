"""Columns of text as numbers, with decimal points or commas, and never a guess between the two."""

import re
from collections.abc import Container, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Array
from .table import Column, Table

_PLAIN = r"(?:[0-9]+(?:[.,][0-9]+|\.)?|[.,][0-9]+)(?:e[-+]?[0-9]+)?|nan|inf|infinity"
# With separators of thousands, by the decimal mark.
_GROUPED = {
    mark: rf"[0-9]{{1,3}}(?:(?:[{other}][0-9]{{3}})+|(?:[' ’][0-9]{{3}})+)(?:[{mark}][0-9]+)?"
    for mark, other in (".,", ",.")
}
_NUMBER = re.compile(rf"[-+]?(?:{_PLAIN}|{'|'.join(_GROUPED.values())})", re.IGNORECASE)
# With its mark read as a separator of thousands, such a number would be another.
_TWO_READINGS = r"[1-9][0-9]{0,2}[.,][0-9]{3}"
_ENOUGH = 10_000  # Rows that nearly always settle the decimal mark.


def is_number(cell: str) -> bool:
    return len(cell) < 400 and _NUMBER.fullmatch(cell) is not None


def finite_numbers(table: Table, columns: Sequence[int], faulty: Container[int] = ()) -> Array:
    """The chosen columns, (m, n). Each cell is a finite number, but in the ``faulty`` of them."""
    mark = decimal_mark(table, columns)
    numbers = np.column_stack([as_numbers(table, column, mark) for column in columns])
    for row, place in np.argwhere(
        ~np.isfinite(numbers) & [i not in faulty for i in range(len(columns))]
    )[:1]:
        cell = table.columns[columns[place]][row].as_py()
        kind = "a finite number" if is_number(cell) else "a number"
        reason = (
            f"{cell[:40]!r} is not {kind}. Mend it" if cell else "the cell is empty. Fill it in"
        )
        raise table.error(row, columns[place], f"{reason}, or remove the row.")
    return numbers


def decimal_mark(table: Table, columns: Sequence[int]) -> str:
    """The mark that these columns use. Empty if they use both, or if nothing settles it."""
    texts = [table.columns[c] for c in columns if pa.types.is_string(table.columns[c].type)]
    if not any(_contains(text, ",") and _any(_matches(text, "[0-9]*,[0-9].*")) for text in texts):
        return "."
    for rows in (_ENOUGH, len(table)):
        if marks := [mark for mark in ".," if any(_settles(text[:rows], mark) for text in texts)]:
            return "" if marks[1:] else marks[0]
    return "," if table.delimiter == ";" else ""


def as_numbers(table: Table, column: int, mark: str) -> Array:
    """A column (m,), with NaN where a cell is no number. True and false are 1 and 0."""
    cells = table.columns[column]
    if not pa.types.is_string(cells.type):
        return cells.cast(pa.float64(), safe=False).to_numpy()
    for row in doubts(cells, mark)[:1]:
        cell = cells[row].as_py()
        whole = re.sub("[.,]", "", cell)
        reason = f"{cell} may be a decimal or {whole}. Write {whole}, or {cell}0."
        raise table.error(row, column, reason)
    return read_numbers(cells)


def doubts(cells: Column, mark: str) -> Array:
    """The rows of cells such as 1,234, whose mark is not known to be the decimal one."""
    if not any(_contains(cells, other) for other in {".", ","} - {mark}):
        return np.zeros(0, int)
    pattern = _TWO_READINGS.replace("[.,]", "[.,]".replace(mark, ""))
    return np.flatnonzero(_matches(cells, pattern).to_numpy())


def read_numbers(cells: Column) -> Array:
    """Text as numbers (m,), where a mark that could be either kind is the decimal one."""
    numbers, start = np.empty(len(cells)), 0
    for chunk in cells.chunks:
        numbers[start : start + len(chunk)] = _cast(chunk).to_numpy(zero_copy_only=False)
        start += len(chunk)
    return numbers


def _cast(cells: Column) -> Column:
    with suppress(pa.ArrowInvalid):
        pointed = pc.replace_substring(cells, ",", ".") if _contains(cells, ",") else cells
        return pointed.cast(pa.float64())
    for mark, other in (".,", ",."):
        grouped = pc.and_not(_matches(cells, _GROUPED[mark]), _matches(cells, _PLAIN))
        if _any(grouped):
            cells = pc.if_else(
                grouped, pc.replace_substring_regex(cells, f"[{other}' ’]", ""), cells
            )
    for word, digit in (("false", "0"), ("true", "1")):
        cells = pc.if_else(pc.equal(pc.ascii_lower(cells), word), digit, cells)
    plain = pc.if_else(_matches(cells, _PLAIN), cells, None)
    return pc.replace_substring(plain, ",", ".").cast(pa.float64())


def _settles(cells: Column, mark: str) -> bool:
    """Whether a cell can only be using this mark for decimals."""
    used = pc.and_(pc.match_substring(cells, mark), _matches(cells, f"{_PLAIN}|{_GROUPED[mark]}"))
    return _any(pc.and_not(used, _matches(cells, _TWO_READINGS)))


def _matches(cells: Column, unsigned: str) -> Column:
    return pc.match_substring_regex(cells, f"^[-+]?(?:{unsigned})$", ignore_case=True)


def _contains(cells: Column, mark: str) -> bool:
    return _any(pc.match_substring(cells, mark))


def _any(flags: Column) -> bool:
    return bool(pc.any(flags).as_py())
