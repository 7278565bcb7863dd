"""A controller's recorded inputs and outputs, in runs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import Array
from ..tasks.task import Task


@dataclass(frozen=True)
class Columns:
    """Which columns are what, by their titles.

    Whatever is empty or None is guessed. A ``time`` or an ``episode`` of "" means none.
    """

    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    time: str | None = None
    episode: str | None = None


@dataclass(frozen=True)
class LeftOut:
    """Rows that are not in the log. ``first`` says where the first of them is."""

    count: int
    reason: str
    first: str

    def __str__(self) -> str:
        rows = "1 row is" if self.count == 1 else f"{self.count:,} rows are"
        return f"{rows} left out for {self.reason}, the first at {self.first}."


@dataclass(frozen=True, eq=False)
class Log:
    """states (t, n) and actions (t, o) of runs of these ``lengths``, one after another.

    A run is an unbroken recording: a file, an episode or a gap in time starts another.

    times: (t,) in seconds, since 1970 if ``dated``. With no time column, they count a run's rows.
    period: the usual seconds from one row to the next. None with no time column.
    columns: those that were read, with nothing left to guess.
    sources: the files, and ``run_sources`` gives each run's index among them.
    notes: what was guessed or assumed, in sentences.
    environment: the id that the file itself names, if any.
    """

    task: Task
    states: Array
    actions: Array
    lengths: Array
    times: Array
    period: float | None
    columns: Columns
    sources: tuple[str, ...]
    run_sources: Array
    dated: bool = False
    left_out: tuple[LeftOut, ...] = ()
    notes: tuple[str, ...] = ()
    environment: str = ""

    @property
    def starts(self) -> Array:
        """Each run's first row."""
        return np.cumsum(self.lengths) - self.lengths

    @property
    def warnings(self) -> tuple[str, ...]:
        """All that the user should be told about the reading."""
        return (*self.notes, *map(str, self.left_out))

    @cached_property
    def ranges(self) -> Array:
        """Each input's lowest and highest recorded value, (2, n)."""
        return np.array([self.states.min(axis=0), self.states.max(axis=0)])
