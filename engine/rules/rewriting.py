"""Rules made from other rules: other sums, other columns, and the opposite of a test."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

from ..tasks.outputs import Choice
from .formulas import (
    AllOf,
    Among,
    AnyOf,
    Call,
    Indicator,
    Inequality,
    Not,
    Part,
    Recall,
    Relation,
    Sum,
    Test,
    all_of,
    any_of,
)
from .model import Action, Branch, Formulas, Highest, Node, Quantity, Rule, Tree, lines

Role = Literal["test", "score", "formula", "definition", "argument"]
Rewrite = Callable[[Sum, Role], Sum]
PartChange = Callable[[Part], Part | None]
"""Gives what takes a part's place, or None to have the parts inside it changed."""

OPPOSITE: dict[Relation, Relation] = {">": "<=", ">=": "<", "<": ">=", "<=": ">"}
MIRRORED: dict[Relation, Relation] = {">": "<", ">=": "<=", "<": ">", "<=": ">="}


def with_sums(rule: Rule, new: Rewrite) -> Rule:
    """Each sum goes through ``new`` in printed order, and then the sums inside what that gave."""

    def in_sum(form: Sum, role: Role) -> Sum:
        form = new(form, role)
        if all(isinstance(part, int) for part, _ in form.parts):
            return form
        parts = tuple((in_part(part), weight) for part, weight in form.parts)
        pairs = zip(form.parts, parts, strict=True)
        fixed = {part for (old, _), (part, _) in pairs if old in form.fixed}
        return replace(form, parts=parts, fixed=frozenset(fixed) | (form.fixed & {None}))

    def in_part(part: Part) -> Part:
        if isinstance(part, Call):
            return replace(part, arguments=tuple(in_sum(x, "argument") for x in part.arguments))
        return Indicator(in_test(part.test), part.state) if isinstance(part, Indicator) else part

    def in_test(test: Test) -> Test:
        if isinstance(test, Inequality):
            return Inequality(in_sum(test.form, "test"), test.relation)
        if isinstance(test, Among):
            return test
        return (
            Not(in_test(test.test))
            if isinstance(test, Not)
            else type(test)(tuple(map(in_test, test.tests)))
        )

    def in_node(node: Node, role: Role) -> Node:
        if isinstance(node, Branch):
            return Branch(
                in_test(node.test), in_node(node.then, role), in_node(node.otherwise, role)
            )
        if isinstance(node, Formulas):
            return Formulas(tuple(in_sum(form, role) for form in node.outputs))
        if isinstance(node, Highest):
            return Highest(node.actions, tuple(in_sum(form, "score") for form in node.scores))
        return node

    quantities = tuple(Quantity(q.name, in_node(q.root, "definition")) for q in rule.quantities)
    trees = tuple(Tree(tree.outputs, in_node(tree.root, "formula")) for tree in rule.trees)
    return replace(rule, trees=trees, quantities=quantities)


def with_parts(rule: Rule, change: PartChange) -> Rule:
    """With other parts in its sums and its lists of values. Weights, marks and order stay."""

    def in_node(node: Node) -> Node:
        match node:
            case Branch(test, then, otherwise):
                return Branch(test_with_parts(test, change), in_node(then), in_node(otherwise))
            case Formulas(forms):
                return Formulas(tuple(sum_with_parts(form, change) for form in forms))
            case Highest(actions, scores):
                return Highest(actions, tuple(sum_with_parts(form, change) for form in scores))
        return node

    quantities = tuple(Quantity(q.name, in_node(q.root)) for q in rule.quantities)
    trees = tuple(Tree(tree.outputs, in_node(tree.root)) for tree in rule.trees)
    return replace(rule, trees=trees, quantities=quantities)


def sum_with_parts(form: Sum, change: PartChange) -> Sum:
    new = {part: _changed(part, change) for part, _ in form.parts}
    changed = Sum.of(((new[part], weight) for part, weight in form.written), form.constant)
    return replace(changed, fixed=frozenset(p if p is None else new.get(p, p) for p in form.fixed))


def _changed(part: Part, change: PartChange) -> Part:
    if (new := change(part)) is not None:
        return new
    if isinstance(part, Call):
        return replace(part, arguments=tuple(sum_with_parts(x, change) for x in part.arguments))
    if isinstance(part, Indicator):
        return Indicator(test_with_parts(part.test, change), part.state)
    return part


def test_with_parts(test: Test, change: PartChange) -> Test:
    match test:
        case Inequality(form, relation):
            return Inequality(sum_with_parts(form, change), relation)
        case Among(column):
            changed = _changed(column, change)
            assert isinstance(changed, int | Recall)
            return replace(test, column=changed)
        case Not(inner):
            return Not(test_with_parts(inner, change))
    return type(test)(tuple(test_with_parts(inner, change) for inner in test.tests))


def sums_of(rule: Rule) -> list[tuple[Sum, Role]]:
    """In the order of `with_sums`."""
    found: list[tuple[Sum, Role]] = []

    def add(piece: Sum | Test, role: Role) -> None:
        if isinstance(piece, Sum):
            found.append((piece, role))
            for part, _ in piece.parts:
                if isinstance(part, Call):
                    for argument in part.arguments:
                        add(argument, "argument")
                elif isinstance(part, Indicator):
                    add(part.test, role)
        elif isinstance(piece, Inequality):
            add(piece.form, "test")
        elif not isinstance(piece, Among):
            for test in (piece.test,) if isinstance(piece, Not) else piece.tests:
                add(test, role)

    def add_node(node: Node, role: Role) -> None:
        while isinstance(node, Branch):
            add(node.test, role)
            add_node(node.then, role)
            node = node.otherwise
        if not isinstance(node, Action):
            is_scored = isinstance(node, Highest)
            for form in lines(node):
                add(form, "score" if is_scored else role)

    for number, root in enumerate(rule.roots):
        add_node(root, "definition" if number < len(rule.quantities) else "formula")
    return found


def with_sum(rule: Rule, place: int, form: Sum) -> Rule:
    """With another sum at this place of `sums_of`."""
    places = iter(range(2**62))
    return with_sums(rule, lambda old, _: form if next(places) == place else old)


def scaled(form: Sum, factor: float) -> Sum:
    parts = tuple((part, weight * factor) for part, weight in form.parts)
    return replace(form, parts=parts, constant=form.constant * factor + 0.0)


def substituted(rule: Rule, meanings: dict[int, Sum]) -> Rule:
    """With a sum in place of each of these columns."""

    def new(form: Sum, _: Role) -> Sum:
        if not any(isinstance(part, int) and part in meanings for part, _ in form.parts):
            return form
        parts: list[tuple[Part, float]] = []
        constant = form.constant
        for part, weight in form.written:
            meaning = meanings.get(part) if isinstance(part, int) else None
            parts += scaled(meaning, weight).written if meaning else [(part, weight)]
            constant += weight * meaning.constant if meaning else 0.0
        return Sum.of(parts, constant)

    return with_sums(rule, new)


def with_quantities(rule: Rule, kept: Sequence[int]) -> Rule:
    """With only the quantities of these columns, in this order. No other may be in use."""
    n = len(rule.task.features)
    moves = {old: Sum.column(new) for new, old in enumerate(kept, n) if new != old}
    shorter = replace(rule, quantities=tuple(rule.quantities[column - n] for column in kept))
    return substituted(shorter, moves) if moves else shorter


def safe_leaf(rule: Rule, tree: Tree) -> Action | Formulas:
    """What its fail-safe gives for a tree's outputs."""
    assert rule.fail_safe
    safe = [rule.fail_safe.safe[output] for output in tree.outputs]
    if isinstance(rule.task.outputs[tree.outputs[0]], Choice):
        return Action(int(safe[0]))
    return Formulas(tuple(Sum((), value) for value in safe))


def guarded_root(rule: Rule, output: int) -> Node:
    """`Rule.acting_root` with the fail-safe as its first test, for states that are finite."""
    root, tests = rule.acting_root(output), [test for each in rule.watched for test in each.tests]
    return Branch(all_of(tests), root, safe_leaf(rule, rule.tree_of(output))) if tests else root


def negated(test: Test) -> Test:
    """The test that holds wherever this one does not, NaN aside."""
    match test:
        case Inequality(form, relation):
            return Inequality(form, OPPOSITE[relation])
        case AllOf(tests):
            return any_of(map(negated, tests))
        case AnyOf(tests):
            return all_of(map(negated, tests))
        case Not(inner):
            return inner
    return Not(test)


def nodes(node: Node, place: tuple[bool, ...] = ()) -> Iterator[tuple[tuple[bool, ...], Node]]:
    """Each node in printed order, with the outcomes of the tests on the way to it."""
    yield place, node
    if isinstance(node, Branch):
        yield from nodes(node.then, (*place, True))
        yield from nodes(node.otherwise, (*place, False))
