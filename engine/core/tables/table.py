"""Titled columns of cells, with the place of each row in its file."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Array
from ..errors import ShaplineError

Column = Any  # A pyarrow.ChunkedArray: of text if it came from text, and else of its own type.

_BRACKET = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]$")


@dataclass(frozen=True, eq=False)
class Table:
    """``rows`` (m,) count from 1, as a spreadsheet shows them.

    titles: one for each column, or none at all. They stand in the row ``header``.
    units: one for each column, if a row under the titles gives them.
    misfits: the number and the count of cells of each row that was too short or too long to read.
    """

    titles: tuple[str, ...]
    columns: list[Column]
    rows: Array
    header: int = 0
    units: tuple[str, ...] = ()
    delimiter: str = ""
    misfits: tuple[tuple[int, int], ...] = ()
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def filled(self) -> list[int]:
        """The columns of text that are not empty."""
        return [i for i, own in enumerate(self.columns) if pc.any(pc.not_equal(own, "")).as_py()]

    def cells(self, column: int) -> list[str]:
        return self.columns[column].to_pylist()

    def row(self, index: int) -> list[str]:
        return [column[index].as_py() for column in self.columns]

    def under_first_row(self) -> "Table":
        """The table whose titles are this one's first row."""
        return replace(
            self,
            titles=tuple(self.row(0)),
            columns=[column[1:] for column in self.columns],
            rows=self.rows[1:],
            header=int(self.rows[0]),
        )

    def with_cells(self, column: int, cells: Sequence[str]) -> "Table":
        new = pa.chunked_array([cells], pa.string())
        return replace(self, columns=[*self.columns[:column], new, *self.columns[column + 1 :]])

    def release(self, column: int) -> None:
        """Give back the memory of a column that will not be read again."""
        self.columns[column] = pa.chunked_array([pa.nulls(len(self))])

    def error(self, index: int, column: int, reason: str) -> ShaplineError:
        return cell_error(self.rows[index], column, reason)

    def check_fit(self) -> None:
        """Refuse the first row that has too few cells or too many."""
        for row, count in self.misfits[:1]:
            width = len(self.columns)
            if self.titles:
                width = max(i for i, title in enumerate(self.titles, 1) if title)
            others = "the header has" if self.titles else "the others have"
            reason = f"this row has {count:,} cell{'s' * (count != 1)}, and {others} {width}."
            raise cell_error(row, min(count, width), f"{reason} Mend it, or remove it.")


def cell_error(row: int, column: int, reason: str) -> ShaplineError:
    """``row`` counts from 1 and ``column`` from 0."""
    return ShaplineError(f"row {row}, column {column + 1}: {reason}")


def title_key(title: str) -> str:
    """A title without its case, accents, spacing and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", title).casefold())


def split_unit(title: str) -> tuple[str, str]:
    """``speed (m/s)`` as its name and its unit. The 0 of ``obs[0]`` is no unit."""
    found = _BRACKET.search(title[:200])
    if not found or found[1].isdigit() or not found.start():
        return title, ""
    return title[: found.start()], found[1].strip()


def counts_rows(cells: Sequence[str]) -> bool:
    """Whether the cells are 0, 1, 2, … or 1, 2, 3, …"""
    return any(all(cell == str(i) for i, cell in enumerate(cells, start)) for start in (0, 1))
