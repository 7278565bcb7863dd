"""Finding each feature's column in a table of states."""

import re
from collections.abc import Container, Sequence
from itertools import count, pairwise

from ..core.tables.numbers import finite_numbers, is_number
from ..core.tables.table import Table, cell_error, counts_rows, split_unit, title_key
from ..tasks.features import FORMER_NAMES, Feature
from ..tasks.naming import unit_of
from ..tasks.units import units_differ
from .cells import Cells, values_listed

_INDEX_TITLES = re.compile(r"|index|idx|id|row|no|nr|n|step|unnamed0")
_INDEX_OR_FEATURE = "this may be an index or s0. Title the columns s0, s1, …, or give --env."
_SUMMARIES = re.compile(r"(grand|sub)?totals?|sum|mean|average|median|std|count")
_STATES = re.compile(r"s|x|obs|(observation|state|feature)s?")


def value_names(features: Sequence[Feature]) -> frozenset[str]:
    """The words that may stand for a category's integer, without their case."""
    return frozenset(v.casefold() for f in features for v in f.values if not is_number(v))


def count_features(table: Table) -> int:
    """Where nothing else says: the columns titled s0, s1, …, or else all but a titled index."""
    keys = {title_key(title) for title in table.titles}
    if "s0" in keys:
        return next(n for n in count() if f"s{n}" not in keys)
    width = sum(map(is_number, table.row(-1))) or 1
    first = table.cells(0)
    if width > 1 and (table.titles or not first[0]):
        title = title_key(table.titles[0]) if table.titles else ""
        if _INDEX_TITLES.fullmatch(title) and first[-1].isdigit():
            return width - 1
    if width > 1 and len(first) > 2 and counts_rows(first):
        raise table.error(0, 0, _INDEX_OR_FEATURE)
    return width


class Sheet:
    """With ``numbered``, the titles s0, s1, … stand for the features in order."""

    def __init__(self, wanted: Sequence[Feature], or_more: bool, numbered: bool) -> None:
        features = [feature.name for feature in wanted]
        self._wanted, self._or_more = wanted, or_more
        self._features, self._n = features, len(features)
        self._warnings: list[str] = []
        self._exact = {name: i for i, name in enumerate(features) if features.count(name) == 1}
        keys = [title_key(name) for name in features]
        self._loose = {f"s{i}": i for i in range(self._n) if numbered}
        self._loose |= {
            title_key(FORMER_NAMES[name]): i
            for i, name in enumerate(features)
            if name in FORMER_NAMES
        }
        self._loose |= {key: i for i, key in enumerate(keys) if key and keys.count(key) == 1}

    def named(self, titles: Sequence[str]) -> float:
        """The share of the features that the titles name."""
        return len({self._feature(title) for title in titles} - {None}) / self._n

    def read(self, table: Table, faulty: Container[int] = ()) -> Cells:
        if self._n > 1 and self.named(table.columns[0][: 2 * self._n].to_pylist()) == 1:
            reason = "the features' names run down this column. Give one state per row."
            raise table.error(0, 0, reason)
        if self.named(table.titles) < 1 and self._are_column_numbers(table):
            table = table.under_first_row()
        filled = table.filled
        columns = self._by_name(table, filled) or self._by_position(table, filled)
        for row, cell in enumerate(table.cells(filled[0]) if filled[0] not in columns else ()):
            if not cell.isdigit() and _SUMMARIES.fullmatch(title_key(cell)):
                raise table.error(row, filled[0], "this row is a summary, not a state. Remove it.")
        for feature, column in zip(self._wanted, columns, strict=True):
            _check_unit(table, column, feature)
            if value_names([feature]):
                table = table.with_cells(column, _codes(table, column, feature))
        places = table.rows.tolist(), [column + 1 for column in columns]
        return Cells(
            finite_numbers(table, columns, faulty), *places, (*table.notes, *self._warnings)
        )

    def _feature(self, title: str) -> int | None:
        """The feature that a column's title names, with or without a unit after it."""
        if title in self._exact:
            return self._exact[title]
        return self._loose.get(title_key(title), self._loose.get(title_key(split_unit(title)[0])))

    def _are_column_numbers(self, table: Table) -> bool:
        """Whether the first row is 0, 1, 2, …, as pandas titles the columns of an array."""
        first = table.row(0)
        titles = [cell for cell in first if cell]
        if len(table) < 2 or titles != [str(i) for i in range(max(len(titles), self._n))]:
            return False
        if not first[0] and table.row(1)[0]:
            return True
        below = (cell for column in table.filled for cell in table.cells(column)[1:])
        if self._n < 2 or any(cell.lstrip("-").isdigit() for cell in below):
            return False
        if len(titles) < 4:
            reason = "this may be a state or the columns' numbers. Write 0.0, or remove the row."
            raise table.error(0, 0, reason)
        self._warnings.append(f"Row {table.rows[0]} is taken for the columns' numbers.")
        return True

    def _by_name(self, table: Table, filled: list[int]) -> list[int] | None:
        """The column of each feature, if the titles settle that."""
        columns: dict[int, int] = {}
        for column, title in enumerate(table.titles):
            if (feature := self._feature(title)) is None:
                continue
            if feature in columns:
                reason = f"a second column is titled {self._features[feature]}. Remove one."
                raise cell_error(table.header, column, reason)
            columns[feature] = column
        if len(columns) == self._n:
            return [columns[feature] for feature in range(self._n)]
        # Numbered titles, such as obs_0 … or x1 …, may come in any order too.
        families: dict[str, list[tuple[int, int]]] = {}
        for column in filled if table.titles else ():
            if match := re.fullmatch(r"(\D*)([0-9]{1,6})", title_key(table.titles[column])):
                families.setdefault(match[1], []).append((int(match[2]), column))
        whole = {
            stem: [column for _, column in sorted(family)][: self._n]
            for stem, family in families.items()
            if (len(family) >= self._n if self._or_more else len(family) == self._n)
            and len(family) > 1
            and counts_rows([str(number) for number, _ in sorted(family)])
        }
        # Beside obs_0 there may be next_obs_0 and action_0.
        stems = list(whole) if len(whole) == 1 else list(filter(_STATES.fullmatch, whole))
        return whole[stems[0]] if len(stems) == 1 else None

    def _by_position(self, table: Table, filled: list[int]) -> list[int]:
        title = title_key(table.titles[filled[0]]) if table.titles else None
        first = table.cells(filled[0])
        spare, counts = len(filled) > self._n, _is_index(first)
        # pandas gives its index one of these titles, and the index may be shuffled.
        certain = title in ("", "index", "unnamed0") and (counts or all(map(str.isdigit, first)))
        likely = spare and counts and title is not None and _INDEX_TITLES.fullmatch(title)
        if certain or likely:
            filled = filled[1:]
        elif spare and counts and self._or_more:
            if len(table) > 2 and counts_rows(first):
                raise table.error(0, filled[0], _INDEX_OR_FEATURE)
        elif counts and len(filled) == self._n + 1 and len(table) > 1:
            self._warnings.append(f"Column {filled[0] + 1} is taken for an index.")
            filled = filled[1:]
        if len(filled) < self._n or (len(filled) > self._n and not self._or_more):
            names = ", ".join(self._features[:8]) + (", …" if self._n > 8 else "")
            raise table.error(
                0,
                filled[self._n] if len(filled) > self._n else len(table.columns),
                f"there are {len(filled)} values, but a state has {self._n} features "
                f"({names}). Give a column for each, or title the columns with those names.",
            )
        if table.titles and not any(map(is_number, table.titles)):
            self._check_titles(table, filled)
        return filled[: self._n]

    def _check_titles(self, table: Table, filled: list[int]) -> None:
        named = [self._feature(table.titles[column]) for column in filled]
        for position, (column, feature) in enumerate(zip(filled, named, strict=True)):
            if feature not in (None, position):
                missing = next(name for i, name in enumerate(self._features) if i not in named)
                reason = (
                    f"{table.titles[column]!r} is out of order, and no column is titled {missing}. "
                    "Title every column with its feature's name."
                )
                raise cell_error(table.header, column, reason)
        if None in named[: self._n] and self._features[0] != "s0":
            order = ", ".join(self._features)
            self._warnings.append(f"Some titles are unknown, so the columns are read as: {order}.")


def _is_index(cells: list[str]) -> bool:
    """Whether a column has rising whole numbers, or labels."""
    if all(re.fullmatch("[0-9]{1,18}", cell) for cell in cells):
        return all(int(a) < int(b) for a, b in pairwise(cells))
    return not any(map(is_number, cells))


def _check_unit(table: Table, column: int, feature: Feature) -> None:
    title = table.titles[column] if table.titles else feature.name
    units = [*table.units[column : column + 1], unit_of(title) * (title != feature.name)]
    for unit in (split_unit(title)[1], *units):
        if units_differ(unit, feature.unit):
            reason = f"this column is in {unit}, and {feature.name} is in {feature.unit}."
            raise cell_error(table.header, column, f"{reason} Convert it, and mend its title.")


def _codes(table: Table, column: int, feature: Feature) -> list[str]:
    """The cells, with a category's integers for its values' names. A number is the integer."""
    exact = dict(zip(feature.values, feature.codes, strict=True))
    loose = {name.casefold(): code for name, code in exact.items()}
    loose = loose if len(loose) == len(exact) else {}
    cells = table.cells(column)
    for row, cell in enumerate(cells):
        if not cell or is_number(cell):
            continue
        if (code := exact.get(cell, loose.get(cell.casefold()))) is not None:
            cells[row] = str(code)
        elif cell.lower() not in ("true", "false"):
            reason = f"{cell[:40]!r} is no value of {feature.name}. Give {values_listed(feature)}."
            raise table.error(row, column, reason)
    return cells
