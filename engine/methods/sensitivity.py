"""How far each number of a rule must move to make a difference."""

import numpy as np

from ..core.arrays import Array
from ..rules.model import Rule
from .imitation.training_set import TrainingSet, from_actions
from .numbers import FIXED, Numbers
from .smooth import SmoothRule, solve

_SHARPNESS = 30


def own_training(rule: Rule, states: Array, actions: Array | None = None) -> list[TrainingSet]:
    """For each tree, these states with these actions, by default the rule's own."""
    actions, allowed = (
        rule.act(states) if actions is None else actions,
        np.ones(states.shape[1], bool),
    )
    return [from_actions(rule.task, tree.outputs, states, actions, allowed) for tree in rule.trees]


def sharpening(numbers: Numbers, states: Array, sharpness: float = _SHARPNESS) -> Array:
    """What to multiply each entry by (p,), for every test to be sure of most of these states."""
    rows, spreads = numbers.rule.columns(states), dict[int, float]()
    for (form, _), slots in zip(numbers.sums, numbers.slots, strict=True):
        spreads[slots.scale] = max(spreads.get(slots.scale, 0.0), form.over(rows).std())
    factors = np.ones(len(numbers.start) + 1)
    for slots in numbers.slots:
        if slots.scale != FIXED and spreads[slots.scale] > 0:
            entries = [slots.scale, *(slot.entry for slot in (*slots.weights, slots.constant))]
            factors[entries] = sharpness / spreads[slots.scale]
    return factors[:-1]


def unit_changes(numbers: Numbers, states: Array) -> Array:
    """(free, p): for each free number, a bold change to the rule's numbers.

    It moves the tests or formulas that the number is in by about their spread. With a weight, the
    constants move too, so that a test turns where it decides, and does not just shift.
    """
    free, factors = np.flatnonzero(numbers.free), sharpening(numbers, states)
    sets = own_training(numbers.rule, states)
    metric = np.zeros((len(factors), len(factors)))
    for value, reach, _, span in SmoothRule(numbers, numbers.start * factors, sets, True).lines:
        weights = np.broadcast_to(reach + 1e-4, value.at.shape)
        weights = weights / weights.sum()
        spread = np.sqrt(weights @ (value.at - weights @ value.at) ** 2)
        if span is None:
            near = weights / (1 + (8 * value.at / (spread or 1.0)) ** 2) ** 2
            weights = 0.1 * weights + 0.9 * near / near.sum()
        entries = list(value.by)
        rows = np.array([np.broadcast_to(by, weights.shape) for by in value.by.values()])
        rows = (
            rows.reshape(-1, len(weights))
            * factors[entries, None]
            / (max(spread, (span or 0) / 2) or 1.0)
        )
        metric[np.ix_(entries, entries)] += (rows * weights) @ rows.T

    changes = np.eye(len(factors))[free]
    constants, is_weight = free[numbers.constants[free]], ~numbers.constants[free]
    coupling = solve(
        metric[np.ix_(constants, constants)], metric[np.ix_(constants, free[is_weight])]
    )
    changes[np.ix_(is_weight, constants)] = -coupling.T
    sizes = np.sqrt(np.maximum(np.einsum("fp,pq,fq->f", changes, metric, changes), 0))
    # A number that nothing in these states feels gets steps of its own size.
    is_felt = sizes > 1e-6 * np.sqrt(metric.diagonal()[free])
    return (
        changes
        * np.where(is_felt, 1 / np.maximum(sizes, 1e-300), np.abs(numbers.start[free]) + 1e-9)[
            :, None
        ]
    )
