"""A rule taken apart into convex pieces, the borders between them, and a state's way to one."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from ..core.arrays import Array
from ..methods.trees import Place
from ..rules.model import (
    Action,
    Branch,
    Formulas,
    Highest,
    Inequality,
    Leaf,
    Linear,
    Node,
    Relation,
)

_OPPOSITES: dict[Relation, Relation] = {">": "<=", ">=": "<", "<": ">=", "<=": ">"}

Conditions = tuple[Inequality, ...]


@dataclass(frozen=True)
class Piece:
    """The states that meet every condition, in which one action or formula decides."""

    conditions: Conditions
    leaf: Action | Formulas


@dataclass(frozen=True)
class Border:
    """The states with ``form == 0`` that meet every condition.

    It is the test of ``node``, or where two of its scores tie for the highest. Then ``form`` is
    score number ``score`` minus the other.
    """

    form: Linear
    conditions: Conditions
    place: Place
    node: Branch | Highest
    score: int = 0


def pieces(root: Node) -> Iterator[Piece]:
    """Each state lies in exactly one of them. Some may be empty."""
    for _, node, conditions in _nodes(root):
        if isinstance(node, Highest):
            for index, action in enumerate(node.actions):
                yield Piece((*conditions, *_winning(node, index, index)), Action(action))
        elif not isinstance(node, Branch):
            yield Piece(conditions, node)


def borders(root: Node) -> Iterator[Border]:
    for place, node, conditions in _nodes(root):
        if isinstance(node, Branch):
            yield Border(node.test.form, conditions, place, node)
        elif isinstance(node, Highest):
            # The score with more terms comes last, so that an edit leaves a plain 0 alone.
            sizes = [score.terms for score in node.scores]
            for rival, index in combinations(sorted(range(len(sizes)), key=sizes.__getitem__), 2):
                lead = difference(node.scores[index], node.scores[rival])
                yield Border(lead, (*conditions, *_winning(node, index, rival)), place, node, index)


def route(root: Node, state: Array) -> tuple[tuple[tuple[Inequality, bool], ...], Leaf]:
    """The tests that a state (n,) meets, each with its outcome, and the leaf that it reaches."""
    node, steps = root, []
    while isinstance(node, Branch):
        holds = node.test.at(state.tolist())
        steps.append((node.test, holds))
        node = node.then if holds else node.otherwise
    return tuple(steps), node


def difference(first: Linear, second: Linear) -> Linear:
    weights = tuple(a - b for a, b in zip(first.weights, second.weights, strict=True))
    return Linear(weights, first.constant - second.constant)


def _nodes(
    node: Node, place: Place = (), conditions: Conditions = ()
) -> Iterator[tuple[Place, Node, Conditions]]:
    yield place, node, conditions
    if isinstance(node, Branch):
        opposite = Inequality(node.test.form, _OPPOSITES[node.test.relation])
        yield from _nodes(node.then, (*place, True), (*conditions, node.test))
        yield from _nodes(node.otherwise, (*place, False), (*conditions, opposite))


def _winning(leaf: Highest, index: int, apart_from: int) -> Iterator[Inequality]:
    """The earlier score wins a tie."""
    for other, rival in enumerate(leaf.scores):
        if other not in (index, apart_from):
            yield Inequality(difference(leaf.scores[index], rival), ">" if other < index else ">=")
