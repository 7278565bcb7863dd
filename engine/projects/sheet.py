"""Finding the header, the states and each feature's column among the rows of a CSV file."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import count, pairwise
from typing import NamedTuple

from ..core.arrays import Array
from ..core.delimited import Row, cell_error, counts_rows, is_number, to_numbers
from ..core.errors import ShaplineError
from ..tasks.features import FORMER_NAMES, Feature

_INDEX_TITLES = re.compile(r"|index|idx|id|row|no|nr|n|step|unnamed0")
_INDEX_OR_FEATURE = "this may be an index or s0. Title the columns s0, s1, …, or give --env."
_PREAMBLE = 30  # The rows in which a header is looked for.
_RAGGED = 100  # Rows are padded to the widest, so one that is far wider could fill the memory.
_SUMMARIES = re.compile(r"(grand|sub)?totals?|sum|mean|average|median|std|count")


class Cells(NamedTuple):
    """Numbers (m, n), with the file's number for each of their rows and columns, from 1."""

    numbers: Array
    rows: Sequence[int]
    columns: Sequence[int]
    warnings: tuple[str, ...] = ()


def value_names(features: Sequence[Feature]) -> frozenset[str]:
    """The words that may stand for a category's integer, without their case."""
    return frozenset(v.casefold() for f in features for v in f.values if not is_number(v))


def values_listed(feature: Feature) -> str:
    """What a category's cells may hold, for messages."""
    span = f"an integer from {feature.codes[0]} to {feature.codes[-1]}"
    names = [value for value in feature.values if not is_number(value)]
    return f"{span}, or one of {', '.join(names[:8])}{', …' * (len(names) > 8)}" if names else span


def _key(title: str) -> str:
    """A title without its case, accents, spacing and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", title).casefold())


def _is_index(rows: list[Row], column: int) -> bool:
    """Whether a column has rising whole numbers, or labels."""
    cells = ["".join(row.cells[column : column + 1]) for row in rows]
    if all(re.fullmatch("[0-9]{1,18}", cell) for cell in cells):
        return all(int(a) < int(b) for a, b in pairwise(cells))
    return not any(map(is_number, cells))


def count_features(rows: list[Row]) -> int:
    """Where nothing else says: the columns titled s0, s1, …, or else all but a titled index."""
    for row in rows[:_PREAMBLE]:
        keys = {_key(cell) for cell in row.cells}
        if "s0" in keys:
            return next(n for n in count() if f"s{n}" not in keys)
    width = next((row.numbers for row in reversed(rows) if row.numbers), 1)
    for row, below in pairwise(rows[:_PREAMBLE]):
        titled = len(row.cells) >= width > 1 and _INDEX_TITLES.fullmatch(_key(row.cells[0]))
        if titled and below.numbers == width and below.cells[0].isdigit():
            return width - 1
    data = [row for row in rows if row.numbers == width]
    if width > 1 and len(data) > 2 and counts_rows([row.cells[0] for row in data]):
        raise cell_error(data[0], 0, _INDEX_OR_FEATURE)
    return width


def _replace_names(rows: list[Row], column: int, feature: Feature) -> None:
    """Write a category's integers for its values' names. A number is always the integer."""
    exact = dict(zip(feature.values, feature.codes, strict=True))
    loose = {name.casefold(): code for name, code in exact.items()}
    loose = loose if len(loose) == len(exact) else {}
    for row in rows:
        if not (cell := row.cells[column]) or is_number(cell):
            continue
        if (code := exact.get(cell, loose.get(cell.casefold()))) is not None:
            row.cells[column] = str(code)
        elif cell.lower() not in ("true", "false"):
            reason = f"{cell[:40]!r} is no value of {feature.name}. Give {values_listed(feature)}."
            raise cell_error(row, column, reason)


class Sheet:
    """With ``numbered``, the titles s0, s1, … stand for the features in order."""

    def __init__(
        self,
        rows: list[Row],
        delimiter: str,
        wanted: Sequence[Feature],
        or_more: bool = False,
        numbered: bool = True,
    ) -> None:
        features = [feature.name for feature in wanted]
        self._rows, self._delimiter, self._wanted = rows, delimiter, wanted
        self._features, self._or_more, self._n = features, or_more, len(features)
        self._words = value_names(wanted) | {"true", "false"}
        self._warnings: list[str] = []
        self._exact = {name: i for i, name in enumerate(features) if features.count(name) == 1}
        keys = [_key(name) for name in features]
        self._loose = {f"s{i}": i for i in range(self._n) if numbered}
        self._loose |= {
            _key(FORMER_NAMES[name]): i for i, name in enumerate(features) if name in FORMER_NAMES
        }
        self._loose |= {key: i for i, key in enumerate(keys) if key and keys.count(key) == 1}

    @property
    def is_titled(self) -> bool:
        """Whether a header names every feature."""
        return any(map(self._names_all, self._rows[:_PREAMBLE]))

    def read(self) -> Cells:
        header, rows = self._header_and_data()
        if not rows:
            raise ShaplineError(f"it has no states. Give rows of {self._n} numbers.")
        widest = max((*rows, header or rows[0]), key=lambda row: len(row.cells))
        width, usual = len(widest.cells), sum(len(row.cells) for row in rows) // len(rows)
        if width > usual + _RAGGED:
            reason = f"this row has {width:,} cells, and most have {usual}. Give one state per row."
            raise cell_error(widest, usual, reason)
        filled = [c for c in range(width) if any(any(row.cells[c : c + 1]) for row in rows)]
        one_short = header and len(header.cells) == len(rows[0].cells) - 1 == filled[-1]
        if header and one_short and _is_index(rows, 0):  # R gives the index no title.
            header = header._replace(cells=["", *header.cells])
        for row in (*rows, header or rows[0]):
            row.cells.extend([""] * (width - len(row.cells)))
        columns = self._by_name(header, filled) if header else None
        if columns is None:
            columns = self._by_position(header, rows, filled)
        for row in rows if filled[0] not in columns else ():
            if _SUMMARIES.fullmatch(_key(row.cells[filled[0]])):
                raise cell_error(row, filled[0], "this row is a summary, not a state. Remove it.")
        for feature, column in zip(self._wanted, columns, strict=True):
            if value_names([feature]):
                _replace_names(rows, column, feature)
        numbers = to_numbers(rows, columns, self._delimiter)
        places = [row.number for row in rows], [column + 1 for column in columns]
        return Cells(numbers, *places, tuple(self._warnings))

    def _names_all(self, row: Row) -> bool:
        return len({self._feature(cell) for cell in row.cells} - {None}) == self._n

    def _feature(self, title: str) -> int | None:
        """The feature that a column's title names, with or without a unit after it."""
        if title in self._exact:
            return self._exact[title]
        bare = re.sub(r"\s*[(\[][^()\[\]]*[)\]]$", "", title[:200])
        return self._loose.get(_key(title), self._loose.get(_key(bare)))

    def _header_and_data(self) -> tuple[Row | None, list[Row]]:
        rows = self._rows
        start = next((i for i, row in enumerate(rows) if self._looks_like_state(row)), len(rows))
        # A title with numbers in it looks like a state, but it comes before the named header.
        for i, row in enumerate(rows[:_PREAMBLE]):
            if self._names_all(row):
                if not any(earlier.numbers >= self._n for earlier in rows[:i]):
                    return row, self._data(row, rows[i + 1 :])
                break
        if self._are_column_numbers(rows[start:]):
            return rows[start], self._data(None, rows[start + 1 :])
        wide = [row for row in rows[:start] if len(row.cells) >= self._n]
        known = [r for r in wide if any(self._feature(cell) is not None for cell in r.cells)]
        # A spreadsheet pads a title with empty cells. A header lacks at most its index's title.
        plain = [r for r in wide if not r.comment and 1 + sum(map(bool, r.cells[1:])) >= self._n]
        header = next(reversed(known or plain), None)
        return header, self._data(header, rows[start:])

    def _data(self, header: Row | None, rows: list[Row]) -> list[Row]:
        """Without comments, the header where it is repeated, and a row of units under it."""
        rows = [r for r in rows if not r.comment and not (header and r.cells == header.cells)]
        if not header or len(rows) < 2 or self._looks_like_state(rows[0]):
            return rows
        if any(re.match(r"[-+.]*\d[\d.,]*$", cell) for cell in rows[0].cells):
            return rows
        self._warnings.append(f"Row {rows[0].number} has no numbers, and is left out.")
        return rows[1:]

    def _looks_like_state(self, row: Row) -> bool:
        """Generous, so that a faulty first state is reported and not taken for a title."""
        words = sum(cell.casefold() in self._words for cell in row.cells)
        return not row.comment and (2 * (row.numbers + words) >= self._n or is_number(row.cells[0]))

    def _are_column_numbers(self, rows: list[Row]) -> bool:
        """Whether the first row is 0, 1, 2, …, as pandas titles the columns of an array."""
        if len(rows) < 2:
            return False
        first, titles = rows[0], [cell for cell in rows[0].cells if cell]
        if titles != [str(i) for i in range(max(len(titles), self._n))]:
            return False
        if not first.cells[0] and rows[1].cells[0]:
            return True
        if self._n < 2 or any(cell.lstrip("-").isdigit() for r in rows[1:] for cell in r.cells):
            return False
        if len(titles) < 4:
            reason = "this may be a state or the columns' numbers. Write 0.0, or remove the row."
            raise cell_error(first, 0, reason)
        self._warnings.append(f"Row {first.number} is taken for the columns' numbers.")
        return True

    def _by_name(self, header: Row, filled: list[int]) -> list[int] | None:
        """The column of each feature, if the titles settle that."""
        columns: dict[int, int] = {}
        for column, title in enumerate(header.cells):
            if (feature := self._feature(title)) is None:
                continue
            if feature in columns:
                name = self._features[feature]
                raise cell_error(header, column, f"a second column is titled {name}. Remove one.")
            columns[feature] = column
        if len(columns) == self._n:
            return [columns[feature] for feature in range(self._n)]
        # Numbered titles, such as obs_0 … or x1 …, may come in any order too.
        families: dict[str, list[tuple[int, int]]] = {}
        for column in filled:
            if match := re.fullmatch(r"(\D*)([0-9]{1,6})", _key(header.cells[column])):
                families.setdefault(match[1], []).append((int(match[2]), column))
        whole = [
            [column for _, column in sorted(family)]
            for family in families.values()
            if (len(family) >= self._n if self._or_more else len(family) == self._n)
            and len(family) > 1
            and counts_rows([str(number) for number, _ in sorted(family)])
        ]
        return whole[0][: self._n] if len(whole) == 1 else None

    def _by_position(self, header: Row | None, rows: list[Row], filled: list[int]) -> list[int]:
        title = _key(header.cells[filled[0]]) if header else None
        spare, counts = len(filled) > self._n, _is_index(rows, filled[0])
        # pandas gives its index one of these titles, and the index may be shuffled.
        whole = all(row.cells[filled[0]].isdigit() for row in rows)
        certain = title in ("", "index", "unnamed0") and (counts or whole)
        likely = spare and counts and title is not None and _INDEX_TITLES.fullmatch(title)
        if certain or likely:
            filled = filled[1:]
        elif spare and counts and self._or_more:
            if len(rows) > 2 and counts_rows([row.cells[filled[0]] for row in rows]):
                raise cell_error(rows[0], filled[0], _INDEX_OR_FEATURE)
        elif counts and len(filled) == self._n + 1 and len(rows) > 1:
            self._warnings.append(f"Column {filled[0] + 1} is taken for an index.")
            filled = filled[1:]
        self._check_width(rows, filled)
        if header:
            self._check_titles(header, filled)
        return filled[: self._n]

    def _check_width(self, rows: list[Row], filled: list[int]) -> None:
        if len(filled) == self._n or (self._or_more and len(filled) > self._n):
            return
        sizes = ((row, sum(bool(row.cells[column]) for column in filled)) for row in rows)
        row, size = next((pair for pair in sizes if pair[1] != self._n), (rows[0], len(filled)))
        names = ", ".join(self._features[:8]) + (", …" if self._n > 8 else "")
        raise cell_error(
            row,
            filled[self._n] if len(filled) > self._n else len(row.cells),
            f"there are {size} values, but a state has {self._n} features "
            f"({names}). Give a column for each, or title the columns with those names.",
        )

    def _check_titles(self, header: Row, filled: list[int]) -> None:
        named = [self._feature(header.cells[column]) for column in filled]
        for position, (column, feature) in enumerate(zip(filled, named, strict=True)):
            if feature not in (None, position):
                missing = next(name for i, name in enumerate(self._features) if i not in named)
                reason = (
                    f"{header.cells[column]!r} is out of order, and no column is titled {missing}. "
                    "Title every column with its feature's name."
                )
                raise cell_error(header, column, reason)
        if None in named[: self._n] and self._features[0] != "s0":
            order = ", ".join(self._features)
            self._warnings.append(f"Some titles are unknown, so the columns are read as: {order}.")
