"""Features with few values. What reads only those is not reasoned about, but run on each value."""

from collections.abc import Iterable, Sequence
from itertools import groupby, product
from math import prod

import numpy as np

from ..core.arrays import Array
from ..tasks.task import Task
from .constraints import (
    ALWAYS,
    NEVER,
    Affine,
    Bounds,
    Formula,
    Member,
    between,
    both,
    either,
)

MOST_COMBINATIONS = 1024


class FiniteSets:
    """A group is a category, a whole number of small range, or a decoded Discrete's categories.

    It goes by its first column. ``members`` has its values (count, width), and ``categories``
    are the groups that a `Member` speaks of. A whole number is a variable as well.
    """

    def __init__(self, task: Task, reach: Sequence[Bounds]) -> None:
        self._width = len(task.features)
        self.members: dict[int, Array] = {}
        self.group_of: dict[int, int] = {}
        for part, span in task.observation.spans():
            if part.table:
                self.members[span.start] = np.array(part.table, float)
                self.group_of |= dict.fromkeys(range(span.start, span.stop), span.start)
        self.categories = set(self.members)
        for i, (feature, (low, high)) in enumerate(zip(task.features, reach, strict=True)):
            codes = feature.codes
            if feature.whole and not codes and low is not None and high is not None:
                few = high - low < MOST_COMBINATIONS and max(-low, high) < 2**53
                codes = range(int(low), int(high) + 1) if few else codes
            if codes and i not in self.group_of:
                self.members[i], self.group_of[i] = np.array(codes, float)[:, None], i
                if feature.is_category:
                    self.categories.add(i)

    def everything(self, group: int) -> int:
        return (1 << len(self.members[group])) - 1

    def groups(self, features: Iterable[int]) -> tuple[int, ...] | None:
        """Those of some features, or None unless they have few enough combinations."""
        found = {self.group_of.get(i, -1) for i in features}
        if -1 in found or (len(found) > 1 and prod(self._shape(found)) > MOST_COMBINATIONS):
            return None
        return tuple(sorted(found))

    def states(self, groups: Sequence[int]) -> Array:
        """Every combination, (m, n), with the last group changing fastest. Others are 0."""
        picks = np.array(list(product(*map(range, self._shape(groups)))), int)
        states = np.zeros((len(picks), self._width))
        for axis, group in enumerate(groups):
            members = self.members[group]
            states[:, group : group + members.shape[1]] = members[picks[:, axis]]
        return states

    def formula(self, groups: Sequence[int], truths: Array) -> Formula:
        """It holds in those of `states` that are true in ``truths`` (m,)."""
        if truths.all() or not truths.any():
            return ALWAYS if truths.all() else NEVER
        rows = truths.reshape(len(self.members[groups[0]]), -1)
        alike: dict[bytes, list[int]] = {}
        for place, row in enumerate(rows):
            alike.setdefault(row.tobytes(), []).append(place)
        return either(
            *(
                both(self._among(groups[0], places), self.formula(groups[1:], rows[places[0]]))
                for places in alike.values()
            )
        )

    def _shape(self, groups: Iterable[int]) -> list[int]:
        return [len(self.members[group]) for group in groups]

    def _among(self, group: int, places: list[int]) -> Formula:
        if group in self.categories:
            return Member(group, sum(1 << place for place in places))
        first, number = int(self.members[group][0, 0]), Affine.variable(group)
        runs = [list(run) for _, run in groupby(enumerate(places), lambda p: p[1] - p[0])]
        return either(*(between(number, first + run[0][1], first + run[-1][1]) for run in runs))
