"""One file or data frame of a log, before its columns have roles."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.errors import ShaplineError
from ..core.limits import MAX_LOG_ROWS
from ..core.tables.numbers import read_numbers
from ..core.tables.table import Column, Table, split_unit, title_key
from ..tasks.naming import unit_of
from ..tasks.task import Task

# What loggers and spreadsheets write where they have no value. "none" may well be an action.
_BLANK = r"^(?:|[-?.]+|nan|nat|na|n/a|null|<na>|#[a-z/0]+[!?]?|bad|no data|[-+]?inf)$"
_SAMPLE = 2000
_LISTED = 40


@dataclass(frozen=True, eq=False)
class Recording:
    """Every column of the ``table`` has a title of its own.

    ``task`` and ``environment`` are there if the file names its own spaces.
    """

    name: str
    table: Table
    task: Task | None = None
    environment: str = ""

    @classmethod
    def of(cls, name: str, table: Table) -> "Recording":
        """With a title for each column that has none, or shares one."""
        titles, notes, uses = [], list(table.notes), Counter[str]()
        for number, title in enumerate(table.titles or [""] * len(table.columns), 1):
            title = title or f"column_{number}"
            uses[title] += 1
            titles.append(title if uses[title] == 1 else f"{title}_{uses[title]}")
            if uses[title] == 2:
                notes.append(f"Two columns are titled {title}. The second is {titles[-1]} here.")
        return cls(name, replace(table, titles=tuple(titles), notes=tuple(notes)))

    def find(self, name: str) -> list[int]:
        """The column with that title, in any case and with or without its unit.

        Failing that, all of name_0, name_1, …
        """
        titles, key = self.table.titles, title_key(name)
        if name in titles:
            return [titles.index(name)]
        for spell in (str, lambda title: split_unit(title)[0]):
            found = [i for i, title in enumerate(titles) if title_key(spell(title)) == key]
            if len(found) == 1:
                return found
        family = re.compile(rf"{re.escape(key)}[0-9]+")
        if found := [i for i, title in enumerate(titles) if family.fullmatch(title_key(title))]:
            return found
        more = f" and {len(titles) - _LISTED} more" if titles[_LISTED:] else ""
        raise ShaplineError(
            f"{self.name} has no column {name!r}. Its columns are "
            f"{', '.join(titles[:_LISTED])}{more}."
        )

    def unit(self, column: int) -> str:
        title = self.table.titles[column]
        under = "".join(self.table.units[column : column + 1]).strip("-")
        return split_unit(title)[1] or (under if under != "1" else "") or unit_of(title)

    def sample(self, column: int) -> Column:
        """Cells from all over the column, in order, as text and without the blanks."""
        cells = self.table.columns[column]
        starts = range(0, len(cells), max(100, 100 * len(cells) // _SAMPLE))
        chunks = [chunk for start in starts for chunk in cells[start : start + 100].chunks]
        text = as_text(pa.chunked_array(chunks, cells.type))
        text = text.filter(pc.invert(is_blank(text)))
        return text.filter(~np.isinf(read_numbers(text))) if len(text) else text  # Such as 1e400.

    def has_words(self, column: int) -> bool:
        """Whether it holds words, and not numbers with a few faulty cells among them."""
        sample = self.sample(column)
        if not len(sample) or not pa.types.is_string(self.table.columns[column].type):
            return False
        numbers = read_numbers(sample)
        words, distinct = np.isnan(numbers), np.unique(numbers)
        is_gear = len(distinct) < 12 and not (distinct % 1 > 0).any()  # Such as R, N, 1, 2.
        is_none = pc.equal(pc.ascii_lower(sample), "none").to_numpy()
        return bool((words & ~is_none).any() and words.mean() > (0.05 if is_gear else 0.5))

    def place(self, index: int) -> str:
        return f"row {self.table.rows[index]} of {self.name}"


def as_text(cells: Column) -> Column:
    return pc.fill_null(cells.cast(pa.string()), "")


def is_blank(text: Column) -> Column:
    return pc.match_substring_regex(text, _BLANK, ignore_case=True)


def check_rows(name: str, count: int) -> None:
    if count > MAX_LOG_ROWS:
        raise ShaplineError(
            f"{name} has {count:,} rows, over the limit of {MAX_LOG_ROWS:,}. Give a part of it."
        )
