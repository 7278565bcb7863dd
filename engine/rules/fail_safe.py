"""What a rule does when an input is missing, is not finite, or is outside its valid range."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..tasks.task import Task
from .formulas import Inequality, Row, Sum, Test


class Valid(NamedTuple):
    """The finite values of one feature from ``low`` to ``high``, both included."""

    column: int
    low: float = -math.inf
    high: float = math.inf

    @property
    def tests(self) -> tuple[Test, ...]:
        """One for each end that it has."""
        above = Inequality(Sum.column(self.column, -self.low), ">=")
        below = Inequality(Sum.column(self.column, -self.high), "<=")
        return tuple(test for test in (above, below) if math.isfinite(test.form.constant))


def outside(ranges: Iterable[Valid], states: Array) -> Array:
    """Which states (m, n) have an input that is not in its range, (m,)."""
    found = np.zeros(len(states), bool)
    for column, low, high in ranges:
        x = states[:, column]
        found |= ~((low <= x) & (x <= high) & np.isfinite(x))
    return found


def is_outside(ranges: Iterable[Valid], row: Row) -> bool:
    """`outside` for one state, in plain Python."""
    return not all(low <= row[i] <= high and math.isfinite(row[i]) for i, low, high in ranges)


@dataclass(frozen=True)
class FailSafe:
    """``safe`` is an action (o,). ``valid`` has the ranges that the user gave, by rising column."""

    safe: tuple[float, ...]
    valid: tuple[Valid, ...] = ()

    def watched(self, task: Task, read: Iterable[int]) -> tuple[Valid, ...]:
        """Those ranges, and one for each other input that is ``read``.

        That takes any finite number, or a category's own values.
        """
        own, ranges = task.own_features, {each.column: each for each in self.valid}
        earlier = range(task.first_earlier, task.first_earlier + len(own) * (task.frames - 1))
        for column in ((i - earlier.start) % len(own) if i in earlier else i for i in read):
            if column < len(own):
                ends = (own[column].low, own[column].high) if own[column].is_category else ()
                ranges.setdefault(column, Valid(column, *ends))
        return tuple(sorted(ranges.values()))
