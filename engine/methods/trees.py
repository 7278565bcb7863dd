"""A rule's tree as a matrix of numbers, and edits at a place in it."""

from collections.abc import Iterator

import numpy as np

from ..core.arrays import Array
from ..rules.model import Action, Branch, Formulas, Highest, Inequality, Linear, Node, forms

Place = tuple[bool, ...]
"""The outcomes of the tests on the way from the root to a node."""


def linear(row: Array) -> Linear:
    """The form with these weights and then this constant."""
    *weights, constant = (row + 0.0).tolist()
    return Linear(tuple(weights), constant)


def matrix_of(node: Node, n_features: int) -> Array:
    """One row per form in printed order, with the constant last: (f, n + 1)."""
    rows = [(*form.weights, form.constant) for form in forms(node)]
    return np.array(rows, float).reshape(-1, n_features + 1)


def with_matrix(node: Node, matrix: Array) -> Node:
    """The same shape with other numbers."""
    rows = (linear(row) for row in matrix)

    def rebuilt(node: Node) -> Node:
        match node:
            case Branch(test, then, otherwise):
                test = Inequality(next(rows), test.relation)
                return Branch(test, rebuilt(then), rebuilt(otherwise))
            case Highest(actions, _):
                return Highest(actions, tuple(next(rows) for _ in actions))
            case Formulas(outputs):
                return Formulas(tuple(next(rows) for _ in outputs))
        return node

    return rebuilt(node)


def terms(node: Node) -> int:
    return sum(form.terms for form in forms(node))


def own_rows(node: Node) -> int:
    """How many rows of the matrix belong to the node itself."""
    return 1 if isinstance(node, Branch) else sum(1 for _ in forms(node))


def walk(node: Node, states: Array) -> Iterator[tuple[Place, Node, slice, Array]]:
    """Each node in printed order: its place, itself, its rows, and the states that reach it."""
    row = 0
    stack: list[tuple[Place, Node, Array]] = [((), node, np.arange(len(states)))]
    while stack:
        place, node, reaching = stack.pop()
        yield place, node, slice(row, row + own_rows(node)), reaching
        row += own_rows(node)
        if isinstance(node, Branch):
            holds = node.test.over(states[reaching])
            stack.append(((*place, False), node.otherwise, reaching[~holds]))
            stack.append(((*place, True), node.then, reaching[holds]))


def replaced(node: Node, place: Place, new: Node) -> Node:
    if not place:
        return new
    assert isinstance(node, Branch)
    if place[0]:
        return Branch(node.test, replaced(node.then, place[1:], new), node.otherwise)
    return Branch(node.test, node.then, replaced(node.otherwise, place[1:], new))


def shape_of(node: Node) -> str:
    """The same text for trees that differ only in their numbers or in the order of branches."""
    match node:
        case Branch(_, then, otherwise):
            return f"({' '.join(sorted((shape_of(then), shape_of(otherwise))))})"
        case Highest(actions, _):
            return "|".join(map(str, actions))
        case Action(action):
            return str(action)
    return "f"


def simplified(node: Node, states: Array) -> Node:
    """Without the tests and scores that decide nothing on these states (m, n).

    A choice between two scores becomes a test, which never has more terms.
    """
    if not len(states):
        return node
    match node:
        case Branch(test, then, otherwise):
            holds = test.over(states)
            if holds.all() or not holds.any():
                return simplified(then if holds[0] else otherwise, states)
            then, otherwise = simplified(then, states[holds]), simplified(otherwise, states[~holds])
            return then if then == otherwise else Branch(test, then, otherwise)
        case Highest(actions, scores):
            winners = np.unique(np.argmax([score.over(states) for score in scores], axis=0))
            return choice([actions[i] for i in winners], matrix_of(node, states.shape[1])[winners])
    return node


def choice(actions: list[int], scores: Array) -> Node:
    """The simplest node that takes the action with the highest of these scores, (k, n + 1)."""
    if len(actions) == 1:
        return Action(actions[0])
    if len(actions) == 2:
        test = Inequality(linear(scores[1] - scores[0]))
        return Branch(test, Action(actions[1]), Action(actions[0]))
    return Highest(tuple(actions), tuple(linear(row) for row in _sparsest(scores)))


def _sparsest(scores: Array) -> Array:
    """Only differences between scores count. Shift each column to most zeros, then least size."""
    shifted = scores[None] - scores[:, None]
    sizes = np.abs(shifted).sum(axis=1)
    pivots = (np.count_nonzero(shifted, axis=1) + sizes / (sizes.sum(axis=0) + 1e-300)).argmin(0)
    return scores - scores[pivots, np.arange(scores.shape[1])]
