"""A tree in the scores form as a matrix of numbers, and edits at a place in it.

Its sums weigh features only. A test on a category has no numbers, and so no row.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ..core.arrays import Array
from ..rules.formulas import Inequality, Part, Sum
from ..rules.model import Action, Branch, Formulas, Highest, Node

Place = tuple[bool, ...]
"""The outcomes of the tests on the way from the root to a node."""


def linear(row: Array) -> Sum:
    """The form with these weights and then this constant."""
    *weights, constant = (row + 0.0).tolist()
    return Sum(tuple((i, weight) for i, weight in enumerate(weights) if weight), constant)


def own_forms(node: Node) -> tuple[Sum, ...]:
    """The rows of the matrix that belong to the node itself."""
    match node:
        case Branch(Inequality(form)):
            return (form,)
        case Highest(_, sums) | Formulas(sums):
            return sums
    return ()


def forms(node: Node) -> Iterator[Sum]:
    """Every row, in printed order."""
    yield from own_forms(node)
    if isinstance(node, Branch):
        yield from forms(node.then)
        yield from forms(node.otherwise)


def matrix_of(node: Node, n_features: int) -> Array:
    """One row per form, with the constant last: (f, n + 1)."""
    sums = list(forms(node))
    matrix = np.zeros((len(sums), n_features + 1))
    for row, form in zip(matrix, sums, strict=True):
        row[-1] = form.constant
        for column, weight in form.parts:
            assert isinstance(column, int)
            row[column] = weight
    return matrix


def with_matrix(node: Node, matrix: Array) -> Node:
    """The same shape with other numbers."""
    rows = iter(matrix)
    return _with_forms(node, lambda _: linear(next(rows)))


def with_parts(node: Node, parts: Sequence[Part]) -> Node:
    """A tree over inputs of its own, with what each input stands for in its place."""
    named: dict[Part, Part] = dict(enumerate(parts))
    return _with_forms(node, lambda f: Sum.of(((named[i], w) for i, w in f.parts), f.constant))


def _with_forms(node: Node, new: Callable[[Sum], Sum]) -> Node:
    match node:
        case Branch(test, then, otherwise):
            test = (
                Inequality(new(test.form), test.relation) if isinstance(test, Inequality) else test
            )
            return Branch(test, _with_forms(then, new), _with_forms(otherwise, new))
        case Highest(actions, scores):
            return Highest(actions, tuple(map(new, scores)))
        case Formulas(outputs):
            return Formulas(tuple(map(new, outputs)))
    return node


def walk(node: Node, states: Array) -> Iterator[tuple[Place, Node, slice, Array]]:
    """Each node in printed order: its place, itself, its rows, and the states that reach it."""
    row = 0
    stack: list[tuple[Place, Node, Array]] = [((), node, np.arange(len(states)))]
    while stack:
        place, node, reaching = stack.pop()
        yield place, node, slice(row, row + len(own_forms(node))), reaching
        row += len(own_forms(node))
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
