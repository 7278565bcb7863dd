"""A requirement, as it has been read.

Its sums and tests read the task's features, then its ``info_keys``, and then the outputs.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..rules.formulas import Call, Inequality, Sum, Test, pieces
from ..tasks.task import Task

Kind = Literal["always", "never", "eventually", "finally", "return", "total", "switches"]


class Limit(NamedTuple):
    """A level on the trace of a feature, an output or ``info.KEY``."""

    name: str
    value: float


@dataclass(frozen=True)
class Requirement:
    """``test`` is what is wanted, so that of ``never`` has been negated.

    It counts only where ``gate`` is true, and from step ``first`` to step ``last``. For a figure
    of the episode, the test has one column, which is that figure of ``measured``.
    ``period`` is the seconds in a step, by which a total is multiplied.
    """

    text: str
    kind: Kind
    task: Task
    test: Test
    info_keys: tuple[str, ...] = ()
    gate: Test | None = None
    first: int = 0
    last: int | None = None
    measured: Sum | None = None
    period: float = 1.0

    @property
    def is_figure(self) -> bool:
        return self.kind in ("return", "total", "switches")

    @property
    def is_invariant(self) -> bool:
        """Whether it must hold at every step that it covers."""
        return self.kind in ("always", "never")

    @property
    def first_output(self) -> int:
        return len(self.task.features) + len(self.info_keys)

    @property
    def column_names(self) -> tuple[str, ...]:
        infos = (f"info.{key}" for key in self.info_keys)
        return (*self.task.feature_names, *infos, *self.task.output_names)

    @property
    def limits(self) -> tuple[Limit, ...]:
        """From each comparison of one name, or of its absolute value, with a number."""
        tests = () if self.is_figure else pieces(self.test)
        levels = (pair for t in tests if isinstance(t, Inequality) for pair in _levels(t.form))
        return tuple(dict.fromkeys(Limit(self.column_names[i], value) for i, value in levels))


def _levels(form: Sum, level: float = 0.0) -> Iterator[tuple[int, float]]:
    """A column's values at which the sum is at this level, if it reads no other."""
    match form.parts:
        case ((int(column), weight),):
            yield column, (level - form.constant) / weight + 0.0
        case ((Call("abs", (inner,)), weight),):
            for sign in (-1, 1):
                yield from _levels(inner, sign * (level - form.constant) / weight)
