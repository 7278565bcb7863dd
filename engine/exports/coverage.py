"""What test vectors must reach in a rule: each branch, and both sides of each threshold."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from math import isfinite

from ..rules.formulas import (
    AllOf,
    Among,
    AnyOf,
    Call,
    Indicator,
    Inequality,
    Not,
    Row,
    Sum,
    Test,
    columns_in,
)
from ..rules.model import Branch, Formulas, Highest, Leaf, Node, Rule, lines, value_at
from ..rules.text import format_test
from ..tasks.outputs import Amount

Needs = tuple[tuple[Test, bool], ...]
"""Tests, each with the outcome that it must have."""


@dataclass(frozen=True)
class Goal:
    """A place in a rule, which a row reaches if it meets the ``needs``.

    A threshold ``holds`` or not, as the ``columns`` are, and must be seen both ways there.
    """

    label: str
    needs: Needs
    holds: Callable[[Row], bool] | None = None
    columns: frozenset[int] = frozenset()
    test: Test | None = None

    def is_reached(self, row: Row) -> bool:
        return all(test.at(row) == outcome for test, outcome in self.needs)


def goals_of(rule: Rule) -> list[Goal]:
    """Of a rule with no memory, such as a wide one, in printed order."""
    owners = [(quantity.name, quantity.root, tuple[int, ...]()) for quantity in rule.quantities]
    names = rule.task.output_names
    owners += [
        (", ".join(names[i] for i in t.outputs), t.root, t.outputs) for t in rule.acting_trees
    ]
    goals = []
    for name, root, outputs in owners:
        seen: set[Test] = set()
        for goal in _Walk(rule, name, outputs).node(root, ()):
            # A mask repeats the tests that lead to an action.
            if not (rule.task.masked and goal.test in seen):
                goals.append(goal)
            seen.update(filter(None, [goal.test]))
    return goals


class _Walk:
    def __init__(self, rule: Rule, name: str, outputs: tuple[int, ...]) -> None:
        self._rule, self._name, self._outputs, self._numbers = rule, name, outputs, count(1)

    def node(self, node: Node, needs: Needs) -> Iterator[Goal]:
        if isinstance(node, Branch):
            yield from self._test(node.test, needs)
            yield from self.node(node.then, (*needs, (node.test, True)))
            yield from self.node(node.otherwise, (*needs, (node.test, False)))
        else:
            yield from self._leaf(node, needs)

    def _leaf(self, leaf: Leaf, needs: Needs) -> Iterator[Goal]:
        label, task = f"{self._name}: branch {next(self._numbers)}", self._rule.task
        if needs or self._outputs:
            yield Goal(label, needs)
        for form in lines(leaf):
            yield from self._sum(form, needs) if isinstance(form, Sum) else ()
        if isinstance(leaf, Highest) and len(set(leaf.actions)) > 1:
            columns = frozenset[int]().union(*map(columns_in, lines(leaf)))
            for action in dict.fromkeys(leaf.actions):
                wins = f"{label}: {task.outputs[self._outputs[0]].text(action)} scores highest"
                yield Goal(wins, needs, partial(_wins, leaf, action), columns)
        if isinstance(leaf, Formulas):
            for index, form in zip(self._outputs, leaf.outputs, strict=False):
                output = task.outputs[index]
                assert isinstance(output, Amount)
                below = Inequality(Sum(form.parts, form.constant - output.low, form.order), "<")
                above = Inequality(Sum(form.parts, form.constant - output.high, form.order), ">")
                for test, end in ((below, "lowest"), (above, "highest")):
                    if form.parts and isfinite(test.form.constant):
                        clipped = f"{label}: {output.name} is clipped to its {end}"
                        yield Goal(clipped, needs, test.at, frozenset(columns_in(test)), test)

    def _test(self, test: Test, needs: Needs) -> Iterator[Goal]:
        """One of several that are joined counts only where the others leave the outcome to it."""
        match test:
            case AllOf(tests) | AnyOf(tests):
                for place, inner in enumerate(tests):
                    others = (*tests[:place], *tests[place + 1 :])
                    idle = tuple((other, isinstance(test, AllOf)) for other in others)
                    yield from self._test(inner, (*needs, *idle))
            case Not(inner):
                yield from self._test(inner, needs)
            case Inequality() | Among():
                label = f"{self._name}: {format_test(test, self._rule)}"
                yield Goal(label, needs, test.at, frozenset(columns_in(test)), test)
                yield from self._sum(test.form, needs) if isinstance(test, Inequality) else ()

    def _sum(self, form: Sum, needs: Needs) -> Iterator[Goal]:
        for part, _ in form.parts:
            match part:
                case Indicator(test):
                    yield from self._test(test, needs)
                case Call("sign" | "abs", (argument,)):
                    yield from self._test(Inequality(argument), needs)
                case Call(_, arguments):
                    for argument in arguments:
                        yield from self._sum(argument, needs)


def _wins(leaf: Highest, action: int, row: Row) -> bool:
    return value_at(leaf, row)[0] == action
