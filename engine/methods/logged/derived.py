"""Columns that a rule may read beside a log's own: differences, and remembered values."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from ...core.arrays import Array
from ...logs.log import Log
from ...rules.formulas import Call, Part, Recall, Sum
from ...rules.memory import narrowed, remembered, wide_task
from ...rules.model import Formulas, Quantity, Rule
from ...rules.rewriting import sum_with_parts
from ...tasks.features import Feature
from ...tasks.task import Task
from ..plain.shapes import without_unused

_MOST_DIFFERENCES = 12
_TARGET = re.compile(
    r"set_?point|target|desired|goal|demand|(^|_)(set|sp|ref|reference)($|_)", re.I
)


@dataclass(frozen=True)
class Derived:
    """Both kinds are over the ``task``'s features. The search sees them as further features."""

    task: Task
    differences: tuple[Sum, ...] = ()
    cells: tuple[Recall, ...] = ()

    @classmethod
    def of(cls, task: Task, parts: list[Sum | Recall]) -> "Derived":
        """A difference that is remembered is offered by itself too."""
        cells = tuple(dict.fromkeys(part for part in parts if isinstance(part, Recall)))
        sums = (signal_of(part) for part in parts)
        return cls(task, tuple(dict.fromkeys(s for s in sums if len(s.parts) == 2)), cells)

    @property
    def parts(self) -> list[Sum | Recall]:
        return [*self.differences, *self.cells]

    @cached_property
    def wide(self) -> Task:
        """An earlier choice of two gets a third value that never occurs. As a flag it would be
        weighed in sums, and hysteresis reads far better as a test of it."""
        task = wide_task(self._with_differences, self._named_cells)
        first = len(task.features) - len(self.cells)
        unordered = (
            replace(f, high=2.0, values=(*f.values, ""))
            if f.is_flag and c.output is not None
            else f
            for f, c in zip(task.features[first:], self.cells, strict=True)
        )
        return replace(task, features=(*task.features[:first], *unordered))

    def states(self, log: Log, rows: Array) -> Array:
        """Those of the `wide` task. What is remembered of an output is what the log has."""
        return np.column_stack([log.states[rows], *(column(p, log, rows) for p in self.parts)])

    def narrowed(self, wide: Rule) -> Rule:
        """The same rule on the log's own task. Each difference that it reads is a quantity."""
        rule = narrowed(wide, self._with_differences, self._named_cells)
        names = self._with_differences.feature_names[len(self.task.features) :]
        own = map(Quantity, names, (Formulas((form,)) for form in self.differences))
        return without_unused(Rule(rule.trees, self.task, (*own, *rule.quantities)))

    @cached_property
    def _with_differences(self) -> Task:
        features = list(self.task.features)
        for form in self.differences:
            first, second = (features[part] for part, _ in form.written if isinstance(part, int))
            is_error = _TARGET.search(first.name)
            name = f"{second.name}_error" if is_error else f"{first.name}_minus_{second.name}"
            name = "_".join(re.findall(r"\w+", name))
            taken = {each.name.casefold() for each in (*features, *self.task.outputs)}
            while name.casefold() in taken:
                name += "_2"
            features.append(Feature(name, first.unit or second.unit))
        return replace(self.task, features=tuple(features))

    @cached_property
    def _named_cells(self) -> list[Recall]:
        columns = {s.parts: i for i, s in enumerate(self.differences, len(self.task.features))}

        def named(part: Part) -> Part | None:
            if isinstance(part, Call) and part.arguments and part.arguments[0].parts in columns:
                first, *rest = part.arguments
                argument = Sum.column(columns[first.parts], first.constant)
                return replace(part, arguments=(argument, *rest))
            return None

        changed = (sum_with_parts(Sum.of([(cell, 1)]), named).parts[0][0] for cell in self.cells)
        return [cell for cell in changed if isinstance(cell, Recall)]


def signal_of(part: Sum | Recall) -> Sum:
    """The sum of features at the bottom of a cell. An output's has no parts."""
    if isinstance(part, Recall):
        return Sum() if part.output is not None else signal_of(part.argument)
    inner = part.parts[0][0] if part.parts else None
    if isinstance(inner, Call) and inner.function == "product":
        return signal_of(inner.arguments[0])
    return signal_of(inner) if isinstance(inner, Recall) else part


def column(part: Sum | Recall, log: Log, rows: Array) -> Array:
    """Its values in these rows, (m,)."""
    if isinstance(part, Sum):
        return part.over(log.states[rows])
    # Only what it reads is copied, since a log can be long and wide.
    read = [i for i, _ in signal_of(part).parts if isinstance(i, int)]
    moved = sum_with_parts(
        Sum.of([(part, 1)]), lambda p: read.index(p) if isinstance(p, int) else None
    ).parts[0][0]
    assert isinstance(moved, Recall)
    return remembered([moved], log.states[:, read], log.lengths, log.actions)[rows, 0]


def comparable(log: Log, rows: Array, features: list[int]) -> list[Sum]:
    """Differences between features that may be a set point and its measurement, likeliest first.

    Their units do not differ, and the mean of one lies within the range of the other. One is
    named as a target or seldom changes, or they move together, or they have the same unit.
    """
    found, states, all_features = [], log.states[rows], log.task.features
    low, mean, high = states.min(axis=0), states.mean(axis=0), states.max(axis=0)

    def steadiness(i: int) -> tuple[bool, float]:
        changes = log.states[rows, i] != log.states[rows - 1, i]
        return bool(_TARGET.search(all_features[i].name)), -float(changes.mean())

    for pair in combinations([i for i in features if not all_features[i].is_flag], 2):
        target, measured = sorted(pair, key=steadiness, reverse=True)
        units = {all_features[i].unit for i in pair} - {""}
        overlap = any(low[i] <= mean[j] <= high[i] for i, j in (pair, pair[::-1]))
        is_idle = not states[:, target].any() or low[measured] == high[measured]
        (is_named, moving), gap = (
            steadiness(target),
            (states[:, target] - states[:, measured]).std(),
        )
        if len(units) < 2 and gap and not is_idle and (overlap or is_named):
            apart = gap / states[:, pair].std(axis=0).max()
            if is_named or -moving < 0.2 or apart < 0.8 or all(all_features[i].unit for i in pair):
                found.append((apart - is_named, Sum.of([(target, 1), (measured, -1)])))
    return [form for _, form in sorted(found, key=lambda pair: pair[0])[:_MOST_DIFFERENCES]]
