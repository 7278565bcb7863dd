"""A rule's sums and tests as linear cases in a few free features, with the others held.

A line is (f + 1,): a slope for each of f free features, and then a constant. ``abs``, ``min``, a
quantity with tests and the like are linear case by case. Whatever curves has no cases, so callers
take these as candidates, and run the rule to be sure.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple, TypeVar

import numpy as np

from ..core.arrays import Array
from ..rules.formulas import (
    FUNCTIONS,
    AllOf,
    AnyOf,
    Call,
    Indicator,
    Inequality,
    Not,
    Part,
    Recall,
    Sum,
    Test,
    columns_in,
)
from ..rules.model import Branch, Formulas, Node, Rule
from .pieces import columns_under

T = TypeVar("T")

# Cases multiply. No rule that a person reads has this many in one line.
_MOST_CASES = 64


class Wall(NamedTuple):
    """The side on which a line is above zero or, unless ``strict``, at zero."""

    line: Array
    strict: bool


Walls = tuple[Wall, ...]


class Case(NamedTuple):
    """A value is this line within these walls."""

    line: Array
    walls: Walls = ()


class LinearCases:
    """``complete`` turns false once a case has been left out.

    A named quantity that is ``free`` is so whatever its definition.
    """

    def __init__(self, rule: Rule, held: Array, free: Sequence[int]) -> None:
        self.complete = True
        self._row = rule.columns(held[None])[0].tolist()
        self._units = np.eye(len(free) + 1)
        self._varying = {column: [Case(self._units[i])] for i, column in enumerate(free)}
        self._unread: dict[int, Node] = {}
        self._moving = set(free)
        for column, quantity in enumerate(rule.quantities, len(held)):
            if columns_under(quantity.root) & self._moving:
                self._moving.add(column)
                self._unread[column] = quantity.root

    def of(self, form: Sum) -> list[Case]:
        line, varying = self._units[-1] * form.constant, []
        for part, weight in form.parts:
            if not self._moves(part):
                line[-1] += weight * (
                    self._row[part] if isinstance(part, int) else part.at(self._row)
                )
            else:
                varying.append([Case(weight * c.line, c.walls) for c in self._of_part(part)])
        return self._few(
            Case(sum((case.line for case in cases), line), _joined(case.walls for case in cases))
            for cases in product(*varying)
        )

    def ways(self, test: Test, outcome: bool) -> list[Walls]:
        """Convex sets, which may overlap, that together are where the test has this outcome."""
        if not columns_in(test) & self._moving:
            return [()] if test.at(self._row) == outcome else []
        match test:
            case Not(inner):
                return self.ways(inner, not outcome)
            case Inequality(form, relation):
                side = 1 if (">" in relation) == outcome else -1
                strict = ("=" not in relation) == outcome
                return [(*c.walls, Wall(side * c.line, strict)) for c in self.of(form)]
            case AllOf(tests) | AnyOf(tests):
                each = [self.ways(inner, outcome) for inner in tests]
                if isinstance(test, AllOf) == outcome:
                    return self._few(map(_joined, product(*each)))
                return self._few(walls for ways in each for walls in ways)
        self.complete = False  # A list of values, for a number that is free.
        return []

    def _moves(self, part: Part) -> bool:
        if isinstance(part, int):
            return part in self._moving
        return bool(columns_in(part) & self._moving)

    def _of_part(self, part: Part) -> list[Case]:
        if isinstance(part, Indicator):
            sides = ((o, walls) for o in (False, True) for walls in self.ways(part.test, o))
            return [Case(self._units[-1] * outcome, walls) for outcome, walls in sides]
        if isinstance(part, Recall):  # On a first step, it is a multiple of what it reads.
            gain = part.value(1.0, part.start(1.0))
            return [Case(gain * case.line, case.walls) for case in self.of(part.argument)]
        if isinstance(part, Call):
            return self._few(
                Case(line, (*_joined(case.walls for case in arguments), *walls))
                for arguments in self._few(product(*map(self.of, part.arguments)))
                for line, walls in self._of_call(part.function, [c.line for c in arguments])
            )
        if part not in self._varying:
            self._varying[part] = self._of_tree(self._unread[part])
        return self._varying[part]

    def _of_tree(self, node: Node) -> list[Case]:
        if not isinstance(node, Branch):
            assert isinstance(node, Formulas)
            return self.of(node.outputs[0])
        return self._few(
            Case(case.line, (*walls, *case.walls))
            for outcome, child in ((True, node.then), (False, node.otherwise))
            if (ways := self.ways(node.test, outcome))
            for case, walls in product(self._of_tree(child), ways)
        )

    def _of_call(self, function: str, lines: list[Array]) -> Iterator[Case]:
        one, first, sloped = self._units[-1], lines[0], [x for x in lines if x[:-1].any()]
        if not sloped:
            yield Case(one * FUNCTIONS[function].at(*(float(line[-1]) for line in lines)))
        elif function in ("abs", "sign"):
            for side in (1, -1):
                size = first if function == "abs" else one
                yield Case(side * size, (Wall(side * first, function == "sign"),))
        elif function in ("min", "max"):
            side = 1 if function == "max" else -1
            for line in lines:
                rivals = (other for other in lines if other is not line)
                yield Case(line, tuple(Wall(side * (line - other), False) for other in rivals))
        elif function == "product" and len(sloped) == 1:
            yield Case(sloped[0] * next(line[-1] for line in lines if line is not sloped[0]))
        else:
            self.complete = False

    def _few(self, cases: Iterable[T]) -> list[T]:
        found = list(islice(cases, _MOST_CASES + 1))
        self.complete &= len(found) <= _MOST_CASES
        return found[:_MOST_CASES]


def heights(line: Array, points: Array) -> Array:
    """A line's value at points (m, f)."""
    return np.asarray(points @ line[:-1] + line[-1])


def _joined(each: Iterable[Walls]) -> Walls:
    return tuple(wall for walls in each for wall in walls)
