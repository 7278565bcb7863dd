"""Delimited text, as people and spreadsheets save it, as a table. No row is ever read shifted."""

import re
from collections.abc import Iterator
from functools import reduce
from statistics import mode
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..errors import ShaplineError
from ..limits import MAX_TABLE_COLUMNS
from .layout import COMMENT, Expected, Layout, find_layout, split_line
from .numbers import is_number
from .packing import Packer
from .table import Table

_BLOCK = 2**20  # Characters at a time, so that the text is never copied whole.
_LARGE = 2**24  # Below this every cell stays text, which a message can quote.
_HEAD = 200  # The lines in which a header is looked for.
_TIDY = str.maketrans(
    "−–‑\u00a0\u202f\u2009０１２３４５６７８９．－＋，（）",
    "---   0123456789.-+,()",
    "\u200b\ufeff",
)
_REMARKS = re.compile(r"(note|comment|remark|description|message)s?", re.IGNORECASE)
_ANYTHING = Expected()


def read_table(text: str, expected: Expected = _ANYTHING) -> Table:
    """Blank rows, titles, comments, a row of units and a repeated header are left out."""
    first = next(_blocks(text), "")
    head = first.lstrip("\n").split("\n", _HEAD)[:_HEAD]
    layout = find_layout([""] * (len(first) - len(first.lstrip("\n"))) + head, expected)
    if not layout.body:
        return Table((), [], np.zeros(0, int))
    reader, skipped = _Reader(layout), layout.body[0].number - 1
    parts: list[Any] = []
    packer = None
    for block in _blocks(text):
        part, skipped = reader.read(block.split("\n", skipped)[-1]), 0
        if expected.is_log and len(text) > _LARGE and not parts:
            packer = Packer(part, layout.delimiter, 1 + text.count("\n") + text.count("\r"))
        parts.append(packer.without_decimals(part) if packer else part)
    *columns, rows = pa.concat_tables(parts).columns
    if packer:
        packer.put_back(columns)

    def padded(cells: list[str]) -> tuple[str, ...]:
        return (*cells, *[""] * len(columns))[: len(columns)] if cells else ()

    return Table(
        padded(reader.titles),
        columns,
        rows.to_numpy(),
        layout.header.number if layout.header else 0,
        padded(layout.units),
        layout.delimiter,
        tuple(sorted(reader.misfits)),
        layout.notes,
    )


def _blocks(text: str) -> Iterator[str]:
    """Whole lines, with plain digits, signs and line ends."""
    start, ending = 0, re.compile(r"\r*\n|\r|$")
    while start < len(text):
        end = start + _BLOCK
        for _ in range(_HEAD):  # A quoted cell may go on in the next line.
            end = found.end() if (found := ending.search(text, end)) else len(text)
            if end == len(text) or text.count('"', start, end) % 2 == 0:
                break
        block, start = text[start:end], end
        block = block if block.isascii() else block.translate(_TIDY)
        block = block.replace("\r\n", "\n").replace("\r", "\n")
        if "```" in block:  # The fences around text that was pasted from a page.
            block = re.sub(r"(?m)^```.*", "", block)
        if "[" in block:  # Rows that were printed from Python.
            block = re.sub(r"(?m)^ *\[+ *(?=[-+.0-9])(.*?[0-9.]) *\]+,? *$", r"\1", block)
        yield block if block.endswith("\n") else block + "\n"


class _Reader:
    """Reads one block of lines after another, and gathers the ``misfits`` among them."""

    def __init__(self, layout: Layout) -> None:
        self.titles = layout.header.cells if layout.header else []
        self.misfits: list[tuple[int, int]] = []
        self._delimiter, self._next = layout.delimiter, layout.body[0].number
        rows = [line.cells for line in layout.body]
        self._used = _extent(self.titles) or mode(map(_extent, rows))
        self._width = max(self._used, mode(map(len, rows)))
        if len(self.titles) == self._width or not self.titles:  # The last titles may be empty.
            self._used = max(self._used, mode(map(_extent, rows)))
        if self._width > MAX_TABLE_COLUMNS:
            raise ShaplineError(
                f"it has {self._width:,} columns, over the limit of {MAX_TABLE_COLUMNS:,}."
            )
        whole = [row for row in rows if len(row) >= self._used >= _extent(row)]
        self._numeric = [any(is_number(row[i]) for row in whole) for i in range(self._used)]
        self._names = [str(i) for i in range(self._width)]

    def read(self, block: str) -> Any:
        """A pyarrow table of the cells, and then the rows' numbers."""
        if "#" in block:
            block = re.sub(f"(?m)^{COMMENT}.*", "", block)
        if self._delimiter == " ":
            block = re.sub("  +", " ", block.replace("\t", " "))
            block = block.replace("\n ", "\n").replace(" \n", "\n").lstrip(" ")
        uneven: dict[int, str] = {}
        table = self._parse(block, uneven)
        count = len(table) + len(uneven)
        if count < block.count("\n") and block.count('"') % 2:
            raise ShaplineError(f"row {self._next + count - 1}: a quote is never closed.")
        numbers = self._next + np.delete(np.arange(count), list(uneven))
        table = table.append_column("row", pa.array(numbers))
        # What lies beyond the last title may have been pushed there. Only a remark is harmless.
        is_last = len(self.titles) == self._used and not _REMARKS.fullmatch(self.titles[-1])
        pushed = "^[^#]" if is_last else "^[-+.]*[0-9]"
        for column in table.columns[self._used : self._width][:1]:
            is_long = pc.match_substring_regex(column, pushed)
            self.misfits += [
                (row, self._used + 1) for row in table["row"].filter(is_long).to_pylist()
            ]
            table = table.filter(pc.invert(is_long))
        if mended := self._mended(uneven):
            table = pa.concat_tables([table, pa.Table.from_pylist(mended, table.schema)])
            table = table.sort_by("row")
        for unwanted in filter(None, ([""] * self._width, self.titles)):
            differs = reduce(pc.or_, map(pc.not_equal, table.columns[:-1], unwanted))
            table = table if pc.all(differs).as_py() else table.filter(differs)
        self._next += count
        return table

    def _parse(self, block: str, uneven: dict[int, str]) -> Any:
        """The rows of the usual length. The text of each other is put in ``uneven``."""

        def set_aside(row: Any) -> str:
            uneven[row.number - 1] = row.text
            return "skip"

        content = block.encode()
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(content),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(content) + 1, column_names=self._names
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self._delimiter,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=set_aside,
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(self._names, pa.string())),
            )
        except pa.ArrowInvalid as error:
            raise ShaplineError(
                "its rows cannot be told apart. Save it again.", str(error)
            ) from None
        return pa.table([pc.ascii_trim(cells, " \t\n'\"") for cells in table.columns], self._names)

    def _mended(self, uneven: dict[int, str]) -> list[dict[str, Any]]:
        """The rows that differ from the others only at their end. The rest are misfits."""
        mended = []
        for index, text in uneven.items():
            cells, number = split_line(text, self._delimiter), self._next + index
            if not any(cells) or cells[: self._used] == self.titles[: self._used]:
                continue
            if self._is_in_place(cells):
                row = dict(zip(self._names, [*cells, *[""] * self._width], strict=False))
                mended.append(row | {"row": number})
            else:
                self.misfits.append((number, _extent(cells)))
        return mended

    def _is_in_place(self, cells: list[str]) -> bool:
        """Whether it has only more or fewer empty cells, or remarks, after its last value."""
        if _extent(cells) == self._used:
            return True
        if self.titles and _REMARKS.fullmatch("".join(self.titles[self._used - 1 :])):
            remark = cells[self._used - 1 :]
            return _extent(cells) >= self._used - 1 and not any(map(is_number, remark[:1]))
        last = min(_extent(cells), self._used) - 1
        ends_alike = self._numeric[last] and is_number(cells[last])
        return ends_alike and not any(
            (*self._numeric[last + 1 :], *map(is_number, cells[last + 1 :]))
        )


def _extent(cells: list[str]) -> int:
    """How many cells there are up to the last that is not empty."""
    return next((i for i in range(len(cells), 0, -1) if cells[i - 1]), 0)
