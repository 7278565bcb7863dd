"""How far each number of a tree must move to make a difference."""

from collections.abc import Sequence

import numpy as np

from ...core.arrays import Array
from ...rules.model import Branch, Formulas, Highest, Node
from ...tasks.outputs import Amount
from ..trees import matrix_of, own_forms, walk

_FEWEST_STATES = 20


def unit_changes(root: Node, amounts: Sequence[Amount], states: Array) -> Array:
    """(f, n + 1, n + 1): for each number of each form, a bold change to that form.

    It moves that number. For a feature that is far from zero wherever the form decides, it also
    moves the form's constant, if it has one, so that the form turns and does not just shift.
    """
    matrix = matrix_of(root, states.shape[1])
    changes = np.zeros((*matrix.shape, matrix.shape[1]))
    for _, node, rows, reaching in walk(root, states):
        if rows.stop == rows.start:
            continue
        seen = states[reaching] if len(reaching) >= _FEWEST_STATES else states
        spreads = spreads_among(seen, states)
        forms = matrix[rows]
        pivot = _pivot(node, forms, seen, spreads)
        if isinstance(node, Formulas):
            counts = np.maximum(np.count_nonzero(forms, axis=1), 1)
            sizes = np.maximum(_sizes(forms, spreads), output_spans(amounts) / 2) / np.sqrt(counts)
            units = sizes[:, None] / np.append(spreads, 1.0)
        else:
            forms = forms - forms.mean(axis=0) if isinstance(node, Highest) else forms
            units = _sizes(forms, spreads).mean() / np.append(spreads, 1.0)
            units = np.minimum(units, _local_units(matrix[rows], seen, pivot))
        changes[rows] = units[..., None] * np.eye(matrix.shape[1])
        changes[rows, :-1, -1] = -units[..., :-1] * pivot * (matrix[rows, -1:] != 0)
    return changes


def output_spans(amounts: Sequence[Amount]) -> Array:
    """The range of each continuous output, (k,). An unbounded one's is 2."""
    return np.array([a.high - a.low if a.is_bounded else 2.0 for a in amounts])


def spreads_among(seen: Array, states: Array) -> Array:
    """Each feature's spread in some of the states, kept well above zero. A constant's is 1."""
    spreads = np.maximum(seen.std(axis=0), 0.05 * states.std(axis=0) + 1e-12)
    return np.where(np.ptp(states, axis=0) > 0, spreads, 1.0)


def _sizes(forms: Array, spreads: Array) -> Array:
    """How much the features move each form, (f,)."""
    return np.linalg.norm(forms[:, :-1] * spreads, axis=1)


def _pivot(node: Node, forms: Array, states: Array, spreads: Array) -> Array:
    """The usual value of each feature that is far from zero where the node decides, else 0."""
    if isinstance(node, Branch):
        distances = np.abs(own_forms(node)[0].over(states))
        states = states[np.argsort(distances)[: 1 + len(states) // 10]]
    middle = states.mean(axis=0)
    return np.where(np.abs(middle) > 1.5 * spreads, middle, 0.0) * forms[:, -1].any()


def _local_units(forms: Array, states: Array, pivot: Array) -> Array:
    """The weight (n + 1,) at which an input rivals the other terms, where that input is large.

    A rare flag has a small spread. Were its steps sized by that, they would swamp every other
    term in the states where it is set, and the search would lose all feeling for those states.
    """
    inputs = np.abs(np.column_stack([states - pivot, np.ones(len(states))])) + 1e-12
    forms = np.column_stack([forms[:, :-1], forms[:, -1] + forms[:, :-1] @ pivot])
    sizes = np.sqrt(inputs**2 @ (forms**2).T).mean(axis=1, keepdims=True) + 1e-300
    return np.exp((inputs**2 * np.log(sizes / inputs)).sum(axis=0) / (inputs**2).sum(axis=0))
