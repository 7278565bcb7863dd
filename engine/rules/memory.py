"""A remembered value is one more column.

A rule with memory is a rule without it on a wider task, whose last features are the remembered
values, or cells. Whatever knows nothing of memory works on that wide rule.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..core.arrays import Array
from ..tasks.features import Feature
from ..tasks.policy import Memory
from ..tasks.task import Task
from .fail_safe import is_outside
from .formulas import Part, Recall, Sum, cells_in, columns_in
from .model import Rule, lines, value_at, values_over
from .names import Scope
from .rewriting import PartChange, sum_with_parts, with_parts
from .text import Notation
from .units import column_units, unit_of


@dataclass(frozen=True)
class Wide:
    """A ``rule`` with no memory, and how to fill the columns that it has in place of ``cells``.

    arguments: what each cell reads, as a sum over the wide rule's columns.
    order: the columns of the cells and the quantities, each after those that it reads.
    """

    rule: Rule
    cells: tuple[Recall, ...]
    arguments: tuple[Sum, ...]
    order: tuple[int, ...]

    @property
    def first(self) -> int:
        """The column of the first cell."""
        return len(self.rule.task.features) - len(self.cells)

    def step(self, state: list[float], memory: Memory) -> list[float]:
        """The next action of an episode. ``memory`` is empty at its start, and is updated."""
        return self.traced(state, memory)[1]

    def traced(self, state: list[float], memory: Memory) -> tuple[list[float], list[float]]:
        """`step`, after the row of the wide rule's columns that it decided on."""
        first, count, quantities = len(state), len(self.cells), self.rule.quantities
        row, kept = state + [0.0] * len(self.order), [0.0] * count
        for column in self.order:
            if (i := column - first) >= count:
                row[column] = value_at(quantities[i - count].root, row)[0]
                continue
            cell, x = self.cells[i], self.arguments[i].at(row)
            row[column] = cell.value(x, memory[i] if memory else cell.start(x))
            kept[i] = row[column] if cell.keeps_itself else x
        action = self.rule.decide(row)
        outputs = (cell.output for cell in self.cells)
        memory[:] = [x if o is None else action[o] for x, o in zip(kept, outputs, strict=True)]
        if self.rule.fail_safe and is_outside(self.rule.watched, row):
            memory.clear()
        return row, action

    def states(self, states: Array, lengths: Array, actions: Array | None = None) -> Array:
        """Sequences of these ``lengths``, (t, n), with a column more for each cell.

        ``previous`` of an output reads the ``actions`` (t, o), or else the rule's own.
        """
        if not self.cells:
            return states
        if actions is None and any(cell.output is not None for cell in self.cells):
            actions = self.played(states, lengths)
        first, count, lengths = self.first, len(self.cells), self._restarted(states, lengths)
        rows = np.zeros((len(states), first + len(self.order)), order="F")
        rows[:, :first] = states
        for column in self.order:
            if (i := column - first) >= count:
                rows[:, column] = values_over(self.rule.quantities[i - count].root, rows)[:, 0]
            else:
                rows[:, column] = _along(self.cells[i], self.arguments[i], rows, lengths, actions)
        return rows[:, : first + count]

    def _restarted(self, states: Array, lengths: Array) -> Array:
        """The lengths, with a new sequence after each step at which the fail-safe acts."""
        if not self.rule.fail_safe:
            return lengths
        ends = np.union1d(np.cumsum(lengths), np.flatnonzero(self.rule.trips(states)) + 1)
        return np.diff(ends, prepend=0)

    def at_start(self, states: Array) -> Array:
        """`states`, with each as the first of an episode."""
        outputs = np.zeros((len(states), len(self.rule.task.outputs)))
        return self.states(states, np.ones(len(states), int), outputs)

    def played(self, states: Array, lengths: Array) -> Array:
        """The actions (t, o) along sequences, where it remembers its own outputs."""
        if (place := self._latch()) is not None:
            return self._latched(place, states, self._restarted(states, lengths))
        actions = np.empty((len(states), len(self.rule.task.outputs)))
        for start, end in _spans(lengths):
            memory: Memory = []
            for i in range(start, end):
                actions[i] = self.step(states[i].tolist(), memory)
        return actions

    def _latch(self) -> int | None:
        """The cell of the one choice that it remembers, if no other cell depends on an output."""
        places = [i for i, cell in enumerate(self.cells) if cell.output is not None]
        if len(places) != 1 or not self.rule.task.features[self.first + places[0]].is_category:
            return None
        fed = {self.first + places[0]}
        for column in self.order:
            if (i := column - self.first - len(self.cells)) >= 0:
                if any(columns_in(line) & fed for line in lines(self.rule.quantities[i].root)):
                    fed.add(column)
            elif columns_in(self.arguments[i]) & fed:
                return None
        return places[0]

    def _latched(self, place: int, states: Array, lengths: Array) -> Array:
        """The actions after each value of that choice, at once, and then a walk along them."""
        cell, column = self.cells[place], self.first + place
        wide = self.states(states, lengths, np.zeros((len(states), len(self.rule.task.outputs))))
        following = []
        for code in self.rule.task.features[column].codes:
            wide[:, column] = code
            following.append(self.rule.act(wide)[:, cell.output].astype(int).tolist())
        walked = []
        for start, end in _spans(lengths):
            last = int(cell.initial)
            for i in range(start, end):
                walked.append(last)
                last = following[last][i]
        wide[:, column] = walked
        return self.rule.act(wide)


def widened(rule: Rule) -> Wide:
    """`Rule.wide` keeps this."""
    cells, n = rule.cells, len(rule.task.features)
    if not cells:
        return Wide(rule, (), (), tuple(range(n, len(rule.column_names))))
    change, order = _to_columns(cells, n), dict[int, None]()
    for column, quantity in enumerate(rule.quantities, n + len(cells)):
        order |= dict.fromkeys(n + cells.index(cell) for cell in cells_in(lines(quantity.root)))
        order[column] = None
    order |= dict.fromkeys(range(n, n + len(cells)))
    task = rule.task.with_remembered(_features(cells, rule))
    arguments = tuple(sum_with_parts(cell.argument, change) for cell in cells)
    # It no longer reads an input that is only remembered, and must still watch it.
    fail_safe = rule.fail_safe and replace(rule.fail_safe, valid=rule.watched)
    wide = replace(with_parts(rule, change), task=task, fail_safe=fail_safe)
    return Wide(wide, cells, arguments, tuple(order))


def narrowed(wide: Rule, task: Task, cells: Sequence[Recall]) -> Rule:
    """The rule with memory on ``task``, from one whose last features are these cells."""
    n = len(task.features)

    def change(part: Part) -> Part | None:
        if not isinstance(part, int):
            return None
        return part if part < n else cells[part - n] if part < n + len(cells) else part - len(cells)

    return replace(with_parts(wide, change), task=task)


def unstacked(rule: Rule) -> Rule:
    """For one frame at a time: it remembers for itself what its task has of earlier frames."""
    if rule.task.frames == 1:
        return rule
    own = rule.task.own_features
    cells = [Recall.previous(i) if f.is_category else Recall.rate(i) for i, f in enumerate(own)]
    for _ in range(rule.task.frames - 2):
        cells += [Recall.previous(cell) for cell in cells[-len(own) :]]
    return narrowed(rule, rule.task.with_frames(1), cells)


def wide_task(task: Task, cells: Sequence[Recall]) -> Task:
    """With a feature more for each cell, under the name that it prints as."""
    return task.with_remembered(_features(cells, Rule((), task)))


def remembered(
    cells: Sequence[Recall], states: Array, lengths: Array, actions: Array | None = None
) -> Array:
    """(t, cells), along sequences of states (t, n) that have these ``lengths``.

    The cells read no quantity. ``previous`` of an output needs the ``actions`` (t, o).
    """
    every, n = cells_in(cells), states.shape[1]
    change, rows = _to_columns(every, n), np.zeros((len(states), n + len(every)), order="F")
    rows[:, :n] = states
    for column, cell in enumerate(every, n):
        rows[:, column] = _along(
            cell, sum_with_parts(cell.argument, change), rows, lengths, actions
        )
    return rows[:, [n + every.index(cell) for cell in cells]]


def _to_columns(cells: Sequence[Recall], n: int) -> PartChange:
    """Cells come after the ``n`` features, and so the quantities move along."""
    columns = {cell: column for column, cell in enumerate(cells, n)}

    def change(part: Part) -> Part | None:
        if isinstance(part, int):
            return part if part < n else part + len(cells)
        return columns[part] if isinstance(part, Recall) else None

    return change


def _features(cells: Iterable[Recall], rule: Rule) -> Iterator[Feature]:
    scope, units = Scope.of(rule), column_units(rule)
    for cell in cells:
        unit = unit_of(Sum.of([(cell, 1.0)]), units, rule.task.outputs)
        yield replace(scope.feature(cell), name=Notation(scope).part(cell), unit=unit)


def _spans(lengths: Array) -> list[tuple[int, int]]:
    ends = [0, *np.cumsum(lengths, dtype=int).tolist()]
    return [(start, end) for start, end in pairwise(ends) if end > start]


def _along(
    cell: Recall, argument: Sum, rows: Array, lengths: Array, actions: Array | None
) -> Array:
    """`Recall.value` at every step, (t,)."""
    spans = _spans(lengths)
    with np.errstate(invalid="ignore", over="ignore"):
        if cell.output is None:
            x = argument.over(rows)
        else:
            assert actions is not None
            x = np.asarray(actions[:, cell.output], float)
        if not cell.keeps_itself:
            last, starts = np.roll(x, 1), [start for start, _ in spans]
            last[starts] = cell.start(x[starts])
            return np.asarray(cell.value(x, last))
        for start, end in spans:
            own = x[start:end]
            own[:] = _smoothed(own, cell.factor) if cell.factor else np.cumsum(own * cell.period)
    return x


def _smoothed(x: Array, factor: float) -> Array:
    from scipy.signal import lfilter

    return np.asarray(x[0] + lfilter([factor], [1.0, factor - 1.0], x - x[0]))
