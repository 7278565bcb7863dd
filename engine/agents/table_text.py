"""A Q-table or a policy table in delimited text, as people and spreadsheets save it."""

import re

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError, located
from ..core.tables.numbers import finite_numbers, is_number
from ..core.tables.table import Table as Cells
from ..core.tables.table import counts_rows
from ..core.tables.text import read_table
from .table_labels import key_of_text
from .table_layouts import Table

_ROW_TITLES = re.compile(r"|index|idx|id|row|unnamed: ?0", re.IGNORECASE)
_STATE_TITLES = re.compile(r"s|obs(ervation)?|state(?!.*(value|action)).*", re.IGNORECASE)
_ACTION_TITLES = re.compile(r"action", re.IGNORECASE)
_POLICY_TITLES = re.compile(
    r"((best|greedy|optimal)[ _]?)?action|best|policy|argmax", re.IGNORECASE
)
_MINUS_INFINITY = ("-inf", "-infinity")


def table_of_text(text: str, name: str) -> Table:
    with located(name):
        keys, values, titles = _parts(text)
    if values.shape[1] == 1:
        values, titles = values[:, 0], ()
    return Table(name, values, keys, titles)


def _parts(text: str) -> tuple[Array | None, Array, tuple[str, ...]]:
    rows = read_table(text)
    rows.check_fit()
    if not len(rows) or not any(map(is_number, rows.row(-1))):
        raise ShaplineError("it has no rows of numbers, so it is no Q-table or policy table.")
    if len(rows) > 1 and _numbers_the_columns(rows):
        rows = rows.under_first_row()
    columns, titles = rows.filled, dict(enumerate(rows.titles))
    if [titles.get(c) for c in columns[:3]] == ["r", "l", "t"]:
        raise ShaplineError("it is a Monitor's log of episodes, and not an agent.")
    if any(_STATE_TITLES.fullmatch(titles.get(c, "")) for c in columns):
        columns.sort(key=lambda column: _rank(titles.get(column, "")))
    start, stop = _key_columns(rows, columns, titles)
    keys = _keys(rows, columns[start:stop]) if stop else None
    # A titled column of words, such as the best action's name, is a remark.
    numeric = [c for c in columns[stop:] if not titles or any(map(is_number, rows.cells(c)))]
    columns = numeric or columns[stop:]
    # Where one column names the action taken, any others only give its reasons.
    policies = [c for c in columns if _POLICY_TITLES.fullmatch(titles.get(c, ""))]
    columns = policies if len(policies) == 1 else columns
    named = tuple(titles[c] for c in columns if titles.get(c))
    return keys, _values(rows, columns), named


def _rank(title: str) -> int:
    """An index comes first, then the state, then the action of a pair, and then the values."""
    kinds = (_ROW_TITLES, _STATE_TITLES, _ACTION_TITLES)
    return next((rank for rank, kind in enumerate(kinds) if kind.fullmatch(title)), len(kinds))


def _numbers_the_columns(rows: Cells) -> bool:
    """Whether the first row is pandas' 0, 1, 2, …"""
    first = rows.row(0)
    has_title = bool(first[0]) and not is_number(first[0]) and not key_of_text(first[0])
    titles = [cell for cell in first[has_title:] if cell]
    if titles != [str(i) for i in range(len(titles))]:
        return False
    if has_title or (not first[0] and rows.row(1)[0]):
        return True
    if len(titles) < 2 or counts_rows(rows.cells(0)):
        return False
    below = (*rows.cells(0)[1:], *rows.cells(1)[1:])
    return not all(cell.lstrip("-").isdigit() for cell in below if cell)


def _key_columns(rows: Cells, columns: list[int], titles: dict[int, str]) -> tuple[int, int]:
    """The fewest leading columns that tell the rows apart, less any index in front of a state."""
    first = titles.get(columns[0])
    has_state = len(columns) > 2 and not is_number(titles.get(columns[1], "0"))
    is_index = first is not None and _ROW_TITLES.fullmatch(first)
    if is_index and has_state and (count := _distinguishing(rows, columns[1:])):
        return 1, 1 + count
    count = _distinguishing(rows, columns)
    if not count and first and _STATE_TITLES.fullmatch(first) and len(columns) > 1:
        for row, cell in enumerate(rows.cells(columns[0])):
            if not _key(cell):
                reason = f"{cell[:40]!r} is not a state's number. Mend the row."
                raise rows.error(row, columns[0], reason)
        return 0, 1  # A state is there twice, which the table will say.
    if count and not titles:
        # Whole Q-values may differ by chance, but they are not in order.
        keys = _keys(rows, columns[:count]).tolist()
        is_label = not is_number(rows.row(0)[columns[0]])
        count *= is_label or (keys == sorted(keys) and len(keys) > 2)
    return 0, count


def _distinguishing(rows: Cells, columns: list[int]) -> int:
    keys: list[tuple[int, ...]] = [()] * len(rows)
    for count, column in enumerate(columns[:-1][:32], 1):
        more = [_key(cell) for cell in rows.cells(column)]
        if not all(more) or len(set(map(len, more))) > 1:
            break
        keys = [key + other for key, other in zip(keys, more, strict=True)]
        if len(set(keys)) == len(keys):
            return count
    return 0


def _key(cell: str) -> tuple[int, ...]:
    if not is_number(cell):
        return key_of_text(cell)
    try:  # np.savetxt writes an index as 1.000e+00.
        number = float(cell.replace(",", "."))
    except ValueError:
        return ()
    return (int(number),) if number.is_integer() and 0 <= number < 2**31 else ()


def _keys(rows: Cells, columns: list[int]) -> Array:
    labels = zip(*map(rows.cells, columns), strict=True)
    keys = [[number for cell in cells for number in _key(cell)] for cells in labels]
    if len(set(map(len, keys))) > 1:
        raise ShaplineError("its states do not all have as many numbers. Mend them.")
    return np.array(keys, float)


def _values(rows: Cells, columns: list[int]) -> Array:
    """A value of −∞ is a usual way to rule an action out."""
    ruled_out = []
    for column in columns:
        cells = rows.cells(column)
        ruled_out.append([cell.lower() in _MINUS_INFINITY for cell in cells])
        rows = rows.with_cells(
            column, np.where(ruled_out[-1], "0", np.array(cells, object)).tolist()
        )
    return np.where(np.transpose(ruled_out), -np.inf, finite_numbers(rows, columns))
