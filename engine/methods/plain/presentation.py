"""From a draft to a rule as a person would write it."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Array
from ...rules.formulas import (
    AllOf,
    Among,
    AnyOf,
    Inequality,
    Not,
    Relation,
    Sum,
    Test,
    all_of,
    any_of,
)
from ...rules.model import Branch, Formulas, Highest, Node, Quantity, Rule, Tree, terms
from ...rules.rewriting import MIRRORED, OPPOSITE, Role, negated, with_sums
from ...rules.text import format_number
from ...tasks.outputs import Amount, Output
from ..digits import with_few_digits
from .naming import with_names
from .shapes import influences, inlined, tidied


@dataclass(frozen=True, eq=False)
class Draft:
    """A plain rule with all its digits, and the actions (m, o) that it should take in some states.

    A quantity that is read only once keeps its name if ``most`` terms leave room for that.
    """

    rule: Rule
    states: Array
    wanted: Array
    most: int

    def __call__(self, tolerance: float) -> Rule:
        """The rule, with numbers so round that they cost at most this much agreement."""
        rule = arranged(inlined(tidied(self.rule, self.states), self.most), self.states)
        rule = with_few_digits(rule, self.states, self.wanted, tolerance)
        trees = (
            Tree(
                tree.outputs,
                _within_bounds(tree.root, [rule.task.outputs[i] for i in tree.outputs]),
            )
            for tree in rule.trees
        )
        return with_names(replace(rule, trees=tuple(trees)))


def _within_bounds(node: Node, outputs: list[Output]) -> Node:
    """A constant that would be clipped is written as the bound."""
    if isinstance(node, Branch):
        return Branch(node.test, *(_within_bounds(n, outputs) for n in (node.then, node.otherwise)))
    if not isinstance(node, Formulas):
        return node
    forms = (
        Sum((), output.limit(form.constant))
        if isinstance(output, Amount) and not form.parts
        else form
        for form, output in zip(node.outputs, outputs, strict=True)
    )
    return Formulas(tuple(forms))


def arranged(rule: Rule, states: Array) -> Rule:
    """Each sum leads with the part that counts most, and each test gives that a weight of 1."""
    rows = rule.columns(states)

    def ordered(form: Sum, role: Role) -> Sum:
        moves = dict(zip(form.parts, influences(form, rows).tolist(), strict=True))
        leads = (lambda pair: pair[1] == 1) if role == "definition" else (lambda pair: False)
        return Sum.of(
            sorted(moves, key=lambda pair: (not leads(pair), -moves[pair])), form.constant
        )

    rule = with_sums(rule, ordered)
    quantities = tuple(Quantity(q.name, _node(q.root, rows)) for q in rule.quantities)
    trees = tuple(Tree(tree.outputs, _node(tree.root, rows)) for tree in rule.trees)
    return replace(rule, trees=trees, quantities=quantities)


def _node(node: Node, rows: Array) -> Node:
    """The longer side goes last, where it prints as an elif. Of two leaves, the exception leads."""
    if isinstance(node, Highest) and len(rows):
        moves = [
            (move, abs(weight))
            for form in node.scores
            for move, (_, weight) in zip(influences(form, rows), form.parts, strict=True)
        ]
        return (
            replace(node, scores=tuple(_over(form, max(moves)[1]) for form in node.scores))
            if moves
            else node
        )
    if not isinstance(node, Branch):
        return node
    holds = node.test.over(rows)
    then, otherwise = _node(node.then, rows[holds]), _node(node.otherwise, rows[~holds])
    test = _test(node.test, rows)
    lengths = [terms(side) * isinstance(side, Branch) for side in (then, otherwise)]
    is_awkward = isinstance(test, AnyOf | Not) or (
        isinstance(test, Inequality) and holds.sum() > 0.6 * len(holds)
    )
    if lengths[0] > lengths[1] or (lengths[0] == lengths[1] and is_awkward):
        return Branch(_test(negated(test), rows), otherwise, then)
    return Branch(test, then, otherwise)


def _over(form: Sum, divisor: float) -> Sum:
    return Sum.of(((part, w / divisor) for part, w in form.written), form.constant / divisor)


def _test(test: Test, rows: Array) -> Test:
    if isinstance(test, AllOf | AnyOf):
        members = _paired([_test(member, rows) for member in test.tests])
        return all_of(members) if isinstance(test, AllOf) else any_of(members)
    if not (isinstance(test, Inequality) and test.form.parts):
        return test
    lead = test.form.written[0][1]
    left = Sum.of((part, weight / lead) for part, weight in test.form.written)
    values, edge = left.over(rows), -test.form.constant / lead
    is_above = (">" in test.relation) == (lead > 0)
    holds = test.over(rows)
    # Among a few values, such as hours, a threshold at one of them says most.
    if holds.any() and not holds.all() and 4 * len(np.unique(values)) <= len(values):
        inner = values[holds].min() if is_above else values[holds].max()
        outer = values[~holds].max() if is_above else values[~holds].min()
        edge = min(outer, inner, edge, key=lambda value: (len(format_number(value)), value != 0))
    strict: Relation = ">" if is_above else "<"
    relation = OPPOSITE[MIRRORED[strict]] if (holds & (values == edge)).any() else strict
    return Inequality(replace(left, constant=0.0 - float(edge)), relation)


def _paired(tests: list[Test]) -> list[Test]:
    """Categories first, and the two bounds on one sum side by side, where they print as a range."""
    sums = [test.form.parts if isinstance(test, Inequality) else None for test in tests]

    def rank(i: int) -> tuple[bool, int, bool]:
        test = tests[i]
        is_upper = isinstance(test, Inequality) and "<" in test.relation
        return not isinstance(test, Among | Not), sums.index(sums[i]), is_upper

    return [tests[i] for i in sorted(range(len(tests)), key=rank)]
