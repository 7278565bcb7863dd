"""A Q-table or a policy table in delimited text, as people and spreadsheets save it."""

import re

import numpy as np

from ..core.arrays import Array
from ..core.delimited import Row, cell_error, counts_rows, is_number, split_rows, to_numbers
from ..core.errors import ShaplineError
from .table_layouts import Table

_INTEGER = re.compile(r"-?[0-9]{1,9}")
_FLAGS = {"true": 1, "false": 0}
_ROW_TITLES = re.compile(r"|index|idx|id|row|unnamed: ?0", re.IGNORECASE)
_STATE_TITLES = re.compile(r"s|obs(ervation)?|state(?!.*(value|action)).*", re.IGNORECASE)
_ACTION_TITLES = re.compile(r"action", re.IGNORECASE)
_POLICY_TITLES = re.compile(
    r"((best|greedy|optimal)[ _]?)?action|best|policy|argmax", re.IGNORECASE
)
_RULE_MARKS = re.compile(r":\s*(#.*)?$|[*=<>{]|[a-z]\(")
_MINUS_INFINITY = ("-inf", "-infinity")


def reads_as_rule(text: str) -> bool:
    """Whether text under a table's suffix is a rule after all."""
    lines = [line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"]
    if len(lines) == 1 and re.fullmatch(r"[^\W\d]\w*", lines[0]):
        return True  # One action, always.
    marked = sum(bool(_RULE_MARKS.search(line)) for line in lines if not key_of_text(line))
    rows = sum(bool(re.search(r"\d[\"']?\s*[,;\t|]\s*[\"']?[-+.]?\d+[^*]*$", ln)) for ln in lines)
    return text.lstrip().startswith("{") or (marked > rows and 3 * marked >= len(lines))


def key_of_text(text: str) -> tuple[int, ...]:
    """The numbers in a state's label, such as 7, S7 or (14, 10, False). Empty if it is none."""
    text = re.sub(r"\b(?:np\.)?u?int\d+|np\.|array|_\b", "", text[:400].strip().lower())
    if label := re.fullmatch(r"(?:s|state)[ _]?([0-9]{1,9})", text):
        return (int(label[1]),)
    words = re.findall(r"[^\s,;()\[\]]+", text)
    if not all(word in _FLAGS or _INTEGER.fullmatch(word) for word in words):
        return ()
    return tuple(_FLAGS[word] if word in _FLAGS else int(word) for word in words)


def table_of_text(text: str, name: str) -> Table:
    try:
        keys, values, titles = _parts(text)
    except ShaplineError as error:
        joint = "," if str(error).startswith("row ") else ":"
        raise ShaplineError(f"{name}{joint} {error}") from error
    if values.shape[1] == 1:
        values, titles = values[:, 0], ()
    return Table(name, values, keys, titles)


def _parts(text: str) -> tuple[Array | None, Array, tuple[str, ...]]:
    rows, delimiter = split_rows(text, False, frozenset(_FLAGS))
    header, rows = _header_and_rows(rows)
    width = max(len(row.cells) for row in rows)
    for row in rows:
        if any(rows[0].cells[len(row.cells) :]) or any(row.cells[len(rows[0].cells) :]):
            reason = f"this row has {len(row.cells)} cells, and the first has {len(rows[0].cells)}."
            raise cell_error(row, min(len(row.cells), len(rows[0].cells)), reason)
    width = min(width, *(len(row.cells) for row in rows))
    columns = [c for c in range(width) if any(row.cells[c] for row in rows)]
    if len(header) == len(columns) - 1:  # R gives its index no title.
        header = ["", *header]
    titles = dict(enumerate(header if len(header) > columns[-1] else ()))
    if [titles.get(c) for c in columns[:3]] == ["r", "l", "t"]:
        raise ShaplineError("it is a Monitor's log of episodes, and not an agent.")
    if any(_STATE_TITLES.fullmatch(titles.get(c, "")) for c in columns):
        columns.sort(key=lambda column: _rank(titles.get(column, "")))
    start, stop = _key_columns(rows, columns, titles)
    keys = _keys(rows, columns[start:stop]) if stop else None
    # A titled column of words, such as the best action's name, is a remark.
    numeric = [c for c in columns[stop:] if not titles or any(is_number(r.cells[c]) for r in rows)]
    columns = numeric or columns[stop:]
    # Where one column names the action taken, any others only give its reasons.
    policies = [c for c in columns if _POLICY_TITLES.fullmatch(titles.get(c, ""))]
    columns = policies if len(policies) == 1 else columns
    named = tuple(titles[c] for c in columns if titles.get(c))
    return keys, _values(rows, columns, delimiter), named


def _rank(title: str) -> int:
    """An index comes first, then the state, then the action of a pair, and then the values."""
    kinds = (_ROW_TITLES, _STATE_TITLES, _ACTION_TITLES)
    return next((rank for rank, kind in enumerate(kinds) if kind.fullmatch(title)), len(kinds))


def _header_and_rows(rows: list[Row]) -> tuple[list[str], list[Row]]:
    """The header is the last row above the numbers, or pandas' 0, 1, 2, …"""

    def is_data(row: Row) -> bool:
        filled = [cell for cell in row.cells if cell]
        return not row.comment and 2 * row.numbers >= len(filled)

    start = next((i for i, row in enumerate(rows) if is_data(row)), None)
    if start is None:
        raise ShaplineError("it has no rows of numbers, so it is no Q-table or policy table.")
    above, rows = rows[:start], [row for row in rows[start:] if not row.comment]
    if len(rows) > 1 and _numbers_the_columns(rows):
        return rows[0].cells, rows[1:]
    wide = sum(map(bool, rows[0].cells)) - 1
    headers = [row.cells for row in above if sum(map(bool, row.cells)) >= wide]
    titled = [cells for cells in headers if any(map(_STATE_TITLES.fullmatch, cells))]
    header = (titled or headers or [[]])[-1]
    # A title above a table of one or two columns is no header.
    is_title = len(header) == 1 and wide == 1
    return [] if is_title else header, [row for row in rows if row.cells != header]


def _numbers_the_columns(rows: list[Row]) -> bool:
    first, *others = [row.cells for row in rows]
    has_title = bool(first[0]) and not is_number(first[0]) and not key_of_text(first[0])
    titles = [cell for cell in first[has_title:] if cell]
    if titles != [str(i) for i in range(len(titles))]:
        return False
    if has_title or (not first[0] and others[0][0]):
        return True
    if len(titles) < 2 or counts_rows([row.cells[0] for row in rows]):
        return False
    return not all(_INTEGER.fullmatch(cell) for cells in others for cell in cells[:2] if cell)


def _key_columns(rows: list[Row], columns: list[int], titles: dict[int, str]) -> tuple[int, int]:
    """The fewest leading columns that tell the rows apart, less any index in front of a state."""
    first = titles.get(columns[0])
    has_state = len(columns) > 2 and not is_number(titles.get(columns[1], "0"))
    is_index = first is not None and _ROW_TITLES.fullmatch(first)
    if is_index and has_state and (count := _distinguishing(rows, columns[1:])):
        return 1, 1 + count
    count = _distinguishing(rows, columns)
    if not count and first and _STATE_TITLES.fullmatch(first) and len(columns) > 1:
        for row in rows:
            if not _key(row.cells[columns[0]]):
                reason = f"{row.cells[columns[0]][:40]!r} is not a state's number. Mend the row."
                raise cell_error(row, columns[0], reason)
        return 0, 1  # A state is there twice, which the table will say.
    if count and not titles:
        # Whole Q-values may differ by chance, but they are not in order.
        keys = _keys(rows, columns[:count]).tolist()
        is_label = not is_number(rows[0].cells[columns[0]])
        count *= is_label or (keys == sorted(keys) and len(keys) > 2)
    return 0, count


def _distinguishing(rows: list[Row], columns: list[int]) -> int:
    keys: list[tuple[int, ...]] = [()] * len(rows)
    for count, column in enumerate(columns[:-1][:32], 1):
        more = [_key(row.cells[column]) for row in rows]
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


def _keys(rows: list[Row], columns: list[int]) -> Array:
    keys = [[number for c in columns for number in _key(row.cells[c])] for row in rows]
    if len(set(map(len, keys))) > 1:
        raise ShaplineError("its states do not all have as many numbers. Mend them.")
    return np.array(keys, float)


def _values(rows: list[Row], columns: list[int], delimiter: str) -> Array:
    """A value of −∞ is a usual way to rule an action out."""
    ruled_out = np.array([[r.cells[c].lower() in _MINUS_INFINITY for c in columns] for r in rows])
    for row, column in np.argwhere(ruled_out):
        rows[row].cells[columns[column]] = "0"
    return np.where(ruled_out, -np.inf, to_numbers(rows, columns, delimiter))
