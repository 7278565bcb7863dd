"""Making a fitted tree readable: one weight of 1 in each test, and few digits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import floor, log10

import numpy as np

from ..core.arrays import Array
from ..rules.formulas import Inequality
from ..rules.model import Branch, Highest, Node, Rule, Tree, values_over
from ..tasks.outputs import Output, limited
from .trees import linear, matrix_of, simplified, walk, with_matrix

_MOST_DIGITS = 12
# A term is left out if it is this small beside the others of its node, in every state.
_IDLE = 1e-6


@dataclass(frozen=True, eq=False)
class Fitted:
    """A rule in the scores form with all its digits, and the states that it was fitted on."""

    rule: Rule
    states: Array

    def __call__(self, tolerance: float) -> Rule:
        """The rule, `rounded`."""
        trees, outputs = [], self.rule.task.outputs
        for tree in self.rule.trees:
            own = [outputs[i] for i in tree.outputs]
            trees.append(Tree(tree.outputs, rounded(tree.root, own, self.states, tolerance)))
        return replace(self.rule, trees=tuple(trees))


def rounded(root: Node, outputs: Sequence[Output], states: Array, tolerance: float) -> Node:
    """Each number with as few digits as change at most ``tolerance`` of the actions on states.

    For continuous actions it is the share of their variance. Each node is also held to four
    times that on the states that reach it, so that a rare branch is not rounded away.
    """
    root = _normalised(simplified(root, states), states)
    matrix = matrix_of(root, states.shape[1])
    places = [entry for entry in walk(root, states) if matrix[entry[2]].any()]
    spread = np.maximum(
        limited(outputs, values_over(root, states, len(outputs))).var(axis=0), 1e-12
    )
    inputs = np.column_stack([states, np.ones(len(states))])
    for _, node, rows, reaching in places:
        allowed = tolerance * min(len(states) / max(len(reaching), 1) / len(places), 4)
        block, seen = matrix[rows], inputs[reaching]
        exact = block @ seen.T
        current = exact.copy()
        # The numbers that matter most go first, while there is still room to move them.
        influence = np.abs(block) * seen.std(axis=0)
        order = np.unravel_index(np.argsort(-influence, axis=None, kind="stable"), block.shape)
        floors = _IDLE * (np.abs(seen) @ np.abs(block).max(axis=0))
        for row, column in zip(*order, strict=True):
            if not (number := block[row, column]):
                continue
            idle = bool((np.abs(number * seen[:, column]) <= floors).all())
            for shorter in _shorter(number, idle):
                block[row, column] = shorter
                current[row] = block[row] @ seen.T
                if _change(node, outputs, exact, current, spread) <= allowed:
                    break
    return _without_residue(simplified(with_matrix(root, matrix), states), matrix)


def _shorter(number: float, idle: bool) -> Iterator[float]:
    """What may stand for the number, shortest first."""
    if idle:
        yield 0.0
    for digits in range(_MOST_DIGITS):
        yield float(f"{number:.{digits}e}")


def _without_residue(root: Node, before: Array) -> Node:
    """Simplifying subtracts scores from each other, and 0.7 - 0.2 is 0.49999999999999994."""
    matrix = matrix_of(root, before.shape[1] - 1)
    for row, column in zip(*np.nonzero(matrix), strict=True):
        number, olds = float(matrix[row, column]), before[:, column]
        if number not in olds:
            matrix[row, column] = round(number, _MOST_DIGITS - floor(log10(np.abs(olds).max())))
    return with_matrix(root, matrix)


def _change(
    node: Node, outputs: Sequence[Output], exact: Array, new: Array, spread: Array
) -> float:
    if isinstance(node, Branch):
        return float(np.mean((exact > 0) != (new > 0)))
    if isinstance(node, Highest):
        return float(np.mean(exact.argmax(axis=0) != new.argmax(axis=0)))
    return float(np.mean((limited(outputs, exact.T) - limited(outputs, new.T)) ** 2 / spread))


def _normalised(node: Node, states: Array) -> Node:
    """Tests and scores have no scale of their own. Give their main feature a weight of 1."""
    matrix = matrix_of(node, states.shape[1])
    if isinstance(node, Highest):
        return with_matrix(node, matrix / abs(_main_weight(matrix, states)))
    if not isinstance(node, Branch):
        return node
    then, otherwise = _normalised(node.then, states), _normalised(node.otherwise, states)
    if not isinstance(node.test, Inequality):
        return Branch(node.test, then, otherwise)
    weight = _main_weight(matrix[:1], states)
    holds_above = (weight > 0) == (">" in node.test.relation)
    # The deeper side goes last, where it prints as an elif.
    if isinstance(then, Branch) and not isinstance(otherwise, Branch):
        then, otherwise, holds_above = otherwise, then, not holds_above
    elif not holds_above and isinstance(then, Branch) == isinstance(otherwise, Branch):
        then, otherwise, holds_above = otherwise, then, True
    form = linear(matrix[0] / weight)
    # States can lie exactly on a boundary, as a car at rest does on `velocity > 0`.
    swapped = holds_above != ((weight > 0) == (">" in node.test.relation))
    inclusive = swapped != ("=" in node.test.relation) and bool((form.over(states) == 0).any())
    if holds_above:
        return Branch(Inequality(form, ">=" if inclusive else ">"), then, otherwise)
    return Branch(Inequality(form, "<=" if inclusive else "<"), then, otherwise)


def _main_weight(rows: Array, states: Array) -> float:
    weights = rows[:, :-1]
    return float(weights.flat[(np.abs(weights) * states.std(axis=0)).argmax()]) or 1.0
