"""A rule's tests and sums as formulas over variables.

The columns are the features, the quantities and then the outputs, as a statement numbers them.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from fractions import Fraction
from math import ceil, floor

import numpy as np

from ..core.arrays import Array
from ..rules.formulas import (
    AllOf,
    Among,
    AnyOf,
    Call,
    Inequality,
    Not,
    Part,
    Sum,
    Test,
    columns_in,
)
from ..rules.model import (
    Action,
    Branch,
    Formulas,
    Highest,
    Leaf,
    Node,
    Rule,
    leaves,
    lines,
    values_over,
)
from ..rules.rewriting import guarded_root
from ..tasks.outputs import Amount
from .constraints import (
    ALWAYS,
    NEVER,
    Affine,
    Assignment,
    Bounds,
    Constraint,
    Formula,
    between,
    both,
    either,
    exact,
    exact_bounds,
    winning,
)
from .effort import Effort
from .finite import FiniteSets
from .statements import columns_of, conjuncts
from .variables import Variable, Variables


class Encoding:
    """Its formulas are right in the states that meet ``given``, which the caller must assert."""

    def __init__(self, rule: Rule, effort: Effort, given: Test | None = None) -> None:
        self.rule, self.effort = rule, effort
        features = rule.task.features
        reach = _reach(rule, given)
        self.finite = FiniteSets(rule.task, reach)
        # A whole number's finite set has only the values within reach, so its variable must too.
        own = [
            Variable(ends, True)
            if f.whole and not f.values
            else Variable(exact_bounds(f.low, f.high))
            for f, ends in zip(features, reach, strict=True)
        ]
        self.variables = Variables(own, reach)
        self._first_output = len(rule.column_names)
        self._parts: dict[Part, Affine] = {}
        self._tests: dict[tuple[Test, bool], Formula] = {}
        self._rows: dict[tuple[tuple[int, ...], bool], Array] = {}
        # The features that each column depends on.
        self._support = [{i} for i in range(len(features))]
        self._trees = [guarded_root(rule, i) for i in range(len(rule.task.outputs))]
        supports: dict[int, set[int]] = {}
        for root in (*(quantity.root for quantity in rule.quantities), *self._trees):
            if id(root) not in supports:
                supports[id(root)] = self._features(_columns_under(root))
            self._support.append(supports[id(root)])
        for column in range(len(features), self._first_output):
            self._part(column)  # In order, so that a long chain of them needs no recursion.

    def test(self, test: Test, truth: bool = True) -> Formula:
        """Where the test comes out as ``truth``."""
        if (test, truth) not in self._tests:
            self._tests[test, truth] = self._test(test, truth)
        return self._tests[test, truth]

    def wins(self, leaf: Highest, index: int) -> Formula:
        """Where one score of a leaf is the one that is taken."""
        columns = _columns_under(leaf)
        if (groups := self._groups(columns)) is not None:
            numbered = replace(leaf, actions=tuple(range(len(leaf.scores))))
            winners = values_over(numbered, self._table(groups, columns))[:, 0]
            return self.finite.formula(groups, winners == index)
        scores = [self._sum(score) for score in leaf.scores]
        if not leaf.flags:
            return winning(scores, index)
        allowed = [Among.raised(flag) for flag in leaf.flags]
        beats = (
            either(self.test(allowed[i], False), Constraint(scores[index] - rival, i < index))
            for i, rival in enumerate(scores)
            if i != index
        )
        # `within_mask` reaches such a leaf only where one of its actions is allowed.
        return both(self.test(allowed[index]), *beats)

    def _test(self, test: Test, truth: bool) -> Formula:
        columns = columns_in(test)
        groups = self._groups(columns)
        if groups is not None and (len(groups) < 2 or not isinstance(test, AllOf | AnyOf | Not)):
            with np.errstate(all="ignore"):
                return self.finite.formula(groups, test.over(self._table(groups, columns)) == truth)
        if len(columns) == 1 and (taken := self._taking(test, truth, *columns)):
            return taken
        match test:
            case Not(inner):
                return self.test(inner, not truth)
            case AllOf(tests) | AnyOf(tests):
                join = both if isinstance(test, AllOf) == truth else either
                return join(*(self.test(each, truth) for each in tests))
            case Inequality(form, relation):
                constraint = Constraint.of(self._sum(form), relation)
                return constraint if truth else constraint.opposite
        assert isinstance(test, Among)
        value = self._part(test.column)
        if truth:
            return either(*(between(value, code, code) for code in test.codes))
        gaps = [value - code for code in test.codes]
        return both(*(either(Constraint(gap, True), Constraint(-gap, True)) for gap in gaps))

    def _taking(self, test: Test, truth: bool, column: int) -> Formula | None:
        """A test of one choice alone is where its tree takes one of some actions."""
        index, task = column - self._first_output, self.rule.task
        if index < 0 or isinstance(task.outputs[index], Amount):
            return None
        row = [0.0] * (column + 1)

        def allowed(action: int) -> Formula:
            row[column] = action
            return ALWAYS if test.at(row) == truth else NEVER

        return self._choice(index, allowed)

    def _choice(self, output: int, outcome: Callable[[int], Formula]) -> Formula:
        def at_leaf(leaf: Leaf) -> Formula:
            if isinstance(leaf, Action):
                return outcome(leaf.action)
            assert isinstance(leaf, Highest)
            outcomes = enumerate(map(outcome, leaf.actions))
            return either(*(both(self.wins(leaf, i), o) for i, o in outcomes if o != NEVER))

        return self._tree(self._trees[output], at_leaf)

    def _tree(self, node: Node, at_leaf: Callable[[Leaf], Formula]) -> Formula:
        if not isinstance(node, Branch):
            return at_leaf(node)
        sides = {True: self._tree(node.then, at_leaf), False: self._tree(node.otherwise, at_leaf)}
        return either(*(both(self.test(node.test, t), f) for t, f in sides.items() if f != NEVER))

    def _sum(self, form: Sum) -> Affine:
        """The functions of one category, such as its indicators, are joined into one lookup."""
        parts: list[tuple[Fraction | int, Affine]] = [(1, Affine.number(exact(form.constant)))]
        looked_up: dict[int, list[tuple[Part, float]]] = {}
        for part, weight in form.parts:
            group = None if isinstance(part, int) else self._category(columns_in(part))
            if group is None:
                parts.append((exact(weight), self._part(part)))
            else:
                looked_up.setdefault(group, []).append((part, weight))
        parts += [(1, self._lookup(group, Sum(tuple(own)))) for group, own in looked_up.items()]
        self.effort.spend(4 * sum(len(part.sizes) for _, part in parts))
        return Affine.combining(parts)

    def _part(self, part: Part) -> Affine:
        if part not in self._parts:
            if isinstance(part, int):
                value = self._column(part)
            elif isinstance(part, Call):
                self.effort.spend(4 * len(part.arguments) ** 2)
                value = self.variables.call(part.function, list(map(self._sum, part.arguments)))
            else:
                cases = [(self.test(part.test, t), Affine.number(t)) for t in (True, False)]
                value = self.variables.by_cases(cases)
            self._parts[part] = value
        return self._parts[part]

    def _column(self, column: int) -> Affine:
        task, count = self.rule.task, len(self.rule.task.features)
        if (group := self._category({column})) is not None:
            return self._lookup(group, Sum.column(column))
        if column < count:
            return Affine.variable(column)
        if column < self._first_output:
            return self._amount(self.rule.quantities[column - count].root, 0)
        index = column - self._first_output
        output, tree = task.outputs[index], self.rule.tree_of(index)
        if isinstance(output, Amount):
            value = self._amount(self._trees[index], tree.outputs.index(index))
            value = self.variables.clipped(value, exact_bounds(output.low, output.high))
            return self.variables.rounded(value) if output.whole else value
        numbers = range(len(output.actions))
        tests = [self.test(Among(column, (number,))) for number in numbers]
        return self.variables.by_cases(list(zip(tests, map(Affine.number, numbers), strict=True)))

    def _amount(self, root: Node, place: int) -> Affine:
        """The value of one of the formulas in each leaf of a tree."""
        formulas = (leaf for leaf in leaves(root) if isinstance(leaf, Formulas))
        values: dict[Leaf, Affine] = {leaf: self._sum(leaf.outputs[place]) for leaf in formulas}
        if not isinstance(root, Branch):
            return values[root]
        self._tree(root, lambda leaf: ALWAYS)  # The variables of its tests come before its own.
        index = len(self.variables)
        definition = self._tree(root, lambda leaf: Assignment(index, values[leaf]))
        bounds = self.variables.hull(list(values.values()))
        return self.variables.added(Variable(bounds, definition=definition))

    def _lookup(self, group: int, form: Sum) -> Affine:
        with np.errstate(all="ignore"):
            values = tuple(map(exact, form.over(self._table((group,), columns_in(form)))))
        self.effort.spend(len(values))
        return self.variables.added(Variable((min(values), max(values)), lookup=(group, values)))

    def _features(self, columns: Iterable[int]) -> set[int]:
        return {feature for column in columns for feature in self._support[column]}

    def _groups(self, columns: set[int]) -> tuple[int, ...] | None:
        return self.finite.groups(self._features(columns))

    def _category(self, columns: set[int]) -> int | None:
        """The one category that these depend on, if that is all."""
        groups = self._groups(columns) or ()
        return groups[0] if len(groups) == 1 and groups[0] in self.finite.categories else None

    def _table(self, groups: tuple[int, ...], columns: set[int]) -> Array:
        """Rows for every combination of some groups, wide enough to have these columns."""
        key = groups, max(columns, default=0) >= len(self.rule.task.features)
        if key not in self._rows:
            states = self.finite.states(groups)
            self.effort.spend(states.size // 8 + key[1] * self.rule.terms)
            self._rows[key] = columns_of(self.rule, states) if key[1] else states
        return self._rows[key]


def _columns_under(node: Node) -> set[int]:
    return {column for line in lines(node) for column in columns_in(line)}


def _reach(rule: Rule, given: Test | None) -> list[Bounds]:
    """Each feature's bounds, narrowed by those that ``given`` plainly puts on it."""
    reach = [exact_bounds(feature.low, feature.high) for feature in rule.task.features]
    for test in conjuncts(given):
        match test:
            case Inequality(Sum(((int(i), weight),), constant), relation) if i < len(reach):
                (low, high), end = reach[i], -exact(constant) / exact(weight)
                # With another weight, rounding may let in a whole number just beyond the end.
                spare = rule.task.features[i].whole and abs(weight) != 1
                if (weight > 0) == relation.startswith(">"):
                    reach[i] = end - spare if low is None else max(low, end - spare), high
                else:
                    reach[i] = low, end + spare if high is None else min(high, end + spare)
    for i, (low, high) in enumerate(reach):
        if rule.task.features[i].whole:
            reach[i] = low and Fraction(ceil(low)), high and Fraction(floor(high))
    return reach
