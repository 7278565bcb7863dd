"""The parts of a rule behind one output: what it reads, its borders, and the way to a leaf."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any

from ..core.arrays import Array
from ..rules.formulas import AllOf, AnyOf, Inequality, Not, Relation, Sum, Test, columns_in
from ..rules.model import Branch, Formulas, Highest, Leaf, Node, Rule, lines

Path = tuple[str | int, ...]
"""The attributes and positions that lead from a rule to one of its parts."""


@dataclass(frozen=True)
class Border:
    """Where a comparison turns, or two scores tie: ``form`` equals ``rival`` there.

    ``form`` is the sum at ``path``, which an edit changes. A tie is between two ``actions``.
    """

    path: Path
    form: Sum
    rival: Sum = field(default_factory=Sum)
    relation: Relation = ">"
    actions: tuple[int, ...] = ()

    @cached_property
    def test(self) -> Inequality:
        return Inequality(difference(self.form, self.rival), self.relation)

    def may_read(self, rule: Rule, column: int) -> bool:
        group, index = self.path[:2]
        return group == "trees" or column < len(rule.task.features) + int(index)

    def rewritten(self, rule: Rule, form: Sum) -> Rule:
        edited: Rule = _with(rule, self.path, form)
        return edited


def root_of(rule: Rule, output: int) -> Node:
    """The output's tree as it acts, without the formulas of any other output that shares it."""
    tree = rule.tree_of(output)

    def own(node: Node) -> Node:
        if isinstance(node, Branch):
            return Branch(node.test, own(node.then), own(node.otherwise))
        assert isinstance(node, Formulas)
        return Formulas((node.outputs[tree.outputs.index(output)],))

    return own(tree.root) if tree.outputs[1:] else rule.acting_root(output)


def columns_read(rule: Rule, output: int) -> set[int]:
    """The features and named quantities that an output depends on, directly or not."""
    return columns_behind(rule, columns_under(root_of(rule, output)))


def columns_behind(rule: Rule, columns: set[int], given: Container[int] = ()) -> set[int]:
    """These columns and all that they depend on. A quantity that is ``given`` depends on none."""
    read = set(columns)
    for index, quantity in reversed(list(enumerate(rule.quantities, len(rule.task.features)))):
        if index in read and index not in given:
            read |= columns_under(quantity.root)
    return read


def features_read(rule: Rule, output: int) -> list[int]:
    return sorted(i for i in columns_read(rule, output) if i < len(rule.task.features))


def columns_under(node: Node) -> set[int]:
    return {column for line in lines(node) for column in columns_in(line)}


def borders(rule: Rule, output: int) -> Iterator[Border]:
    """Those of the output's tree, and of the quantities that it depends on."""
    tree, read = rule.tree_of(output), columns_read(rule, output)
    yield from _borders(tree.root, ("trees", rule.trees.index(tree), "root"))
    for index, quantity in enumerate(rule.quantities):
        if len(rule.task.features) + index in read:
            yield from _borders(quantity.root, ("quantities", index, "root"))


def route(root: Node, row: Array) -> tuple[tuple[tuple[Test, bool], ...], Leaf]:
    """The tests that a row of `Rule.columns` meets, each with its outcome, and its leaf."""
    node, steps = root, []
    while isinstance(node, Branch):
        holds = node.test.at(row.tolist())
        steps.append((node.test, holds))
        node = node.then if holds else node.otherwise
    return tuple(steps), node


def difference(first: Sum, second: Sum) -> Sum:
    negated = [(part, -weight) for part, weight in second.parts]
    return Sum.of([*first.written, *negated], first.constant - second.constant)


def _borders(part: Node | Test, path: Path) -> Iterator[Border]:
    match part:
        case Branch():
            for name in ("test", "then", "otherwise"):
                yield from _borders(getattr(part, name), (*path, name))
        case AllOf(tests) | AnyOf(tests):
            for index, test in enumerate(tests):
                yield from _borders(test, (*path, "tests", index))
        case Not(test):
            yield from _borders(test, (*path, "test"))
        case Inequality(form, relation):
            yield Border((*path, "form"), form, relation=relation)
        case Highest(actions, scores):
            # The score with more terms comes last, so that an edit leaves a plain 0 alone.
            by_size = sorted(range(len(scores)), key=lambda i: scores[i].terms)
            for rival, own in combinations(by_size, 2):
                tied = (actions[own], actions[rival])
                yield Border((*path, "scores", own), scores[own], scores[rival], actions=tied)


def _with(whole: Any, path: Path, new: object) -> Any:
    if not path:
        return new
    if isinstance(step := path[0], int):
        return (*whole[:step], _with(whole[step], path[1:], new), *whole[step + 1 :])
    return replace(whole, **{step: _with(getattr(whole, step), path[1:], new)})
