"""Finding inputs that meet a rule's goals, and that every target must answer alike.

Inputs lie on a grid of short decimals. A threshold is found by bisection along one input, and the
two points beside it join the pool that later searches start from, so narrow branches are reached.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..insight.pieces import columns_behind
from ..rules.fail_safe import is_outside
from ..rules.formulas import Inequality, Sum
from ..rules.model import Rule
from ..tasks.outputs import Amount
from ..tasks.policy import Memory
from .coverage import Goal
from .ranges import Range, random_walks

States = tuple[tuple[float, ...], ...]

# How many random sequences have each length. A total needs the long ones to reach its thresholds.
_POOL = {1: 40, 2: 80, 3: 60, 6: 30, 24: 12}
_STARTS = 24
_LINES = 6  # From each start.
_GAPS = (0, 1, 4, 30)  # Grid steps by which a pair moves apart, until rounding cannot swap it.


class Case(NamedTuple):
    """A sequence from a reset, with the wide rule's row and the action at each step."""

    states: States
    rows: list[list[float]]
    actions: list[list[float]]


class Search:
    def __init__(self, rule: Rule, ranges: tuple[Range, ...], goals: Sequence[Goal]) -> None:
        self.rule, self._ranges, self._goals = rule, ranges, goals
        self._random, features = np.random.default_rng(0), rule.task.features
        self.is_whole = [feature.whole or feature.is_category for feature in features]
        # About a thousand points in a range, but no finer than float32 can tell apart.
        sizes = (max((x.high - x.low) / 1e3, x.size * 1e-4) or 1.0 for x in ranges)
        pairs = zip(sizes, self.is_whole, strict=True)
        self._digits = [0 if whole else -math.floor(math.log10(x)) for x, whole in pairs]
        self._exact = set(self._exact_values())
        space = rule.task.state_space
        self._table = set(space.table) if space else set()
        lengths = _POOL if rule.cells else {1: sum(_POOL.values())}
        walks = (random_walks(rule, ranges, count, steps) for steps, count in lengths.items())
        self.pool = [self.case(self._on_grid(walk)) for each in walks for walk in each.tolist()]

    def step(self, column: int) -> float:
        return float(10.0 ** -self._digits[column])

    def beside(self, column: int, end: float, way: int) -> tuple[float, float]:
        """The values just inside and just outside the end of a range. ``way`` is 1 for its top."""
        points = way * end / self.step(column)
        inside = math.floor(points) if self.is_whole[column] else math.floor(points - 0.25)
        outside = inside + 1 if self.is_whole[column] else math.ceil(points + 0.25)
        is_end = (column, end) in self._exact and not self.is_whole[column]
        return end if is_end else self._value(column, way * inside), self._value(
            column, way * outside
        )

    def case(self, states: States) -> Case:
        memory: Memory = []
        traced = [self.rule.wide.traced(list(state), memory) for state in states]
        return Case(states, [row for row, _ in traced], [action for _, action in traced])

    def branch(self, goal: Goal) -> Case | None:
        starts = (case for case in self._starts(goal) if goal.is_reached(case.rows[-1]))
        return next(filter(self.is_firm, starts), None)

    def sides(self, goal: Goal) -> tuple[Case, Case] | None:
        """Where it holds and where it does not. If it can be, the action differs too."""
        n, found = len(self._ranges), None
        behind = columns_behind(self.rule.wide.rule, set(goal.columns))
        remembers = any(n <= column < n + len(self.rule.cells) for column in behind)
        columns = self.rule.features_used if remembers else sorted(i for i in behind if i < n)
        for number, start in enumerate(self._starts(goal)):
            last = len(start.states) - 1
            spans = [range(last, last + 1), range(last + 1), range(last)][
                : 3 if remembers and last else 1
            ]
            moves = [(column, span) for column in columns for span in spans]
            for pick in self._random.permutation(len(moves))[:_LINES]:
                if pair := self._across(goal, start, *moves[pick]):
                    if pair[0].actions[-1] != pair[1].actions[-1]:
                        return pair
                    found = found or pair
            if found and number >= _STARTS // 2:
                break
        return found

    def is_firm(self, case: Case) -> bool:
        """Whether inputs that are a little off, as rounding leaves them, take the same way."""
        states, width = np.array(case.states), len(next(iter(self._table), ()))
        known = (state[:width] in self._table for state in case.states if not self._trips(state))
        if self._table and not all(known):
            return False
        slack = np.array([
            [
                0.0 if self.is_whole[i] or (i, x) in self._exact else self.step(i) / 30
                for i, x in enumerate(state)
            ]
            for state in case.states
        ])  # fmt: skip
        nudges = slack * self._random.uniform(0.5, 1, (2, *states.shape))
        nudges *= self._random.choice((-1, 1), nudges.shape)
        way = self._way(case)
        moved = ((states + nudge).tolist() for nudge in (*nudges, *-nudges))
        return all(self._way(self.case(tuple(map(tuple, each)))) == way for each in moved)

    def _way(self, case: Case) -> list[object]:
        outputs = self.rule.task.outputs
        whole = [i for i, o in enumerate(outputs) if not isinstance(o, Amount) or o.whole]
        return [
            self._trips(row)
            or (
                [action[i] for i in whole],
                [g.holds(row) for g in self._goals if g.holds and g.is_reached(row)],
            )
            for row, action in zip(case.rows, case.actions, strict=True)
        ]

    def _trips(self, row: Sequence[float]) -> bool:
        return is_outside(self.rule.watched, row)

    def _exact_values(self) -> Iterator[tuple[int, float]]:
        """Thresholds of one input that every target holds exactly, so that > and >= can be told."""
        for test in (
            *(g.test for g in self._goals),
            *(t for x in self.rule.watched for t in x.tests),
        ):
            match test:
                case Inequality(Sum(((int(column), weight),), constant)) if column < len(
                    self._ranges
                ):
                    value = -constant / weight
                    is_short = abs(value) < 2**14 and value * 2**10 % 1 == 0
                    if is_short and (abs(weight) == 1 or not value):
                        yield column, value

    def _on_grid(self, states: Sequence[Sequence[float]]) -> States:
        return tuple(
            tuple(
                self._value(i, min(max(round(x / self.step(i)), ends[0]), ends[1]))
                for i, (x, ends) in enumerate(zip(state, self._ends, strict=True))
            )
            for state in states
        )

    @cached_property
    def _ends(self) -> list[tuple[int, int]]:
        """The first and last grid point of each input."""
        return [
            (math.ceil(low / self.step(i) - 1e-9), math.floor(high / self.step(i) + 1e-9))
            for i, (low, high, _) in enumerate(self._ranges)
        ]

    def _value(self, column: int, point: int) -> float:
        return round(point * self.step(column), self._digits[column]) + 0.0

    def _starts(self, goal: Goal) -> list[Case]:
        """Those that meet the most needs. Short ones come first, and a few long ones last."""
        rows = np.array([case.rows[-1] for case in self.pool])
        with np.errstate(all="ignore"):
            unmet = sum((t.over(rows) != wanted for t, wanted in goal.needs), np.zeros(len(rows)))
        chosen = np.lexsort((self._random.random(len(rows)), unmet))[:_STARTS]
        return [
            self.pool[i] for i in sorted(chosen, key=lambda i: (unmet[i], len(self.pool[i].states)))
        ]

    def _across(
        self, goal: Goal, start: Case, column: int, span: range
    ) -> tuple[Case, Case] | None:
        """Neighbours on either side, as one input is set to one value at these steps."""
        holds, (first, last) = goal.holds, self._ends[column]
        assert holds

        def at(point: int) -> Case:
            x = self._value(column, min(max(point, first), last))
            return self.case(
                tuple(
                    (*state[:column], x, *state[column + 1 :]) if i in span else state
                    for i, state in enumerate(start.states)
                )
            )

        near = round(start.states[span[-1]][column] / self.step(column))
        side = holds(at(near).rows[-1])
        others = [first, last, *self._random.integers(first, max(first, last) + 1, 3).tolist()]
        far = next((point for point in others if holds(at(point).rows[-1]) != side), None)
        if far is None:
            return None
        while abs(far - near) > 1:
            middle = (near + far) // 2
            near, far = (middle, far) if holds(at(middle).rows[-1]) == side else (near, middle)
        self.pool += [at(near), at(far)]
        found = []
        for point, away, wanted in ((near, near - far, side), (far, far - near, not side)):
            cases = (at(point + gap * away) for gap in _GAPS)
            fitting = (
                c for c in cases if holds(c.rows[-1]) == wanted and goal.is_reached(c.rows[-1])
            )
            if not (
                case := next(
                    (c for c in fitting if not self._trips(c.rows[-1]) and self.is_firm(c)), None
                )
            ):
                return None
            found.append(case)
        return (found[0], found[1]) if side else (found[1], found[0])
