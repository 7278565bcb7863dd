"""A large log's decimals, kept as numbers from the start. As text they take far more room."""

from typing import Any

import numpy as np
import pyarrow as pa

from .numbers import decimal_mark, doubts, is_number, read_numbers
from .table import Column, Table


class Packer:
    """The first block shows which columns hold decimals, and with which mark.

    A later cell that is no number, or has two readings, is NaN.
    """

    def __init__(self, first: Any, delimiter: str, most_rows: int) -> None:
        sample = Table((), first[:200].columns[:-1], np.arange(0), delimiter=delimiter)
        columns = [c for c in range(len(sample.columns)) if _are_decimals(sample.cells(c))]
        self._mark, self._count = decimal_mark(sample, columns), 0
        self._numbers = {column: np.empty(most_rows) for column in columns if self._mark}

    def without_decimals(self, block: Any) -> Any:
        for column, numbers in self._numbers.items():
            own = numbers[self._count : self._count + len(block)]
            own[:] = read_numbers(block[column])
            own[doubts(block[column], self._mark)] = np.nan
            block = block.set_column(column, block.column_names[column], pa.nulls(len(block)))
        self._count += len(block)
        return block

    def put_back(self, columns: list[Column]) -> None:
        for column, numbers in self._numbers.items():
            columns[column] = pa.chunked_array([numbers[: self._count]])


def _are_decimals(cells: list[str]) -> bool:
    numbers = list(filter(is_number, cells))
    has_mark = any("." in cell or "," in cell for cell in numbers)
    return has_mark and 2 * len(numbers) > sum(map(bool, cells))
