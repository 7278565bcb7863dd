"""Numbers as a person would write them, for a rule of any shape."""

from collections.abc import Iterator

import numpy as np

from ..core.arrays import Array
from ..rules.model import Rule, leaf_numbers
from .numbers import Numbers
from .sensitivity import unit_changes

_MOST_DIGITS = 10
_SLACK = 0.04


def with_few_digits(
    rule: Rule, states: Array, wanted: Array, tolerance: float, thresholds: bool = False
) -> Rule:
    """Each free number as round as costs, in all, about ``tolerance`` of the agreement with the
    ``wanted`` actions (m, o). No branch gains or loses much of its states, however rare it is.

    Weights go first, and the constants then make up for them.
    """
    numbers = Numbers(rule, thresholds)
    entries, point = np.flatnonzero(numbers.free), numbers.start
    changes = unit_changes(numbers, states)
    task, leaves, actions = rule.task, _leaves(rule, states), rule.act(states)
    # A rule that is often wrong loses nothing that matters by being a little more so.
    allowance = tolerance + _SLACK * (1 - max(task.agreement(wanted, actions), 0))
    order = np.argsort(numbers.constants[entries], kind="stable").tolist()
    for entry, change in zip(entries[order], changes[order], strict=True):
        least = task.agreement(wanted, actions) - allowance / len(entries) ** 0.8 - 1e-12
        for shorter in shorter_numbers(point[entry], may_vanish=numbers.constants[entry]):
            tried = point + change / change[entry] * (shorter - point[entry])
            tried[entry] = shorter
            new = numbers.at(tried)
            actions = new.act(states)
            if shorter == point[entry] or (
                task.agreement(wanted, actions) >= least
                and _keeps(leaves, _leaves(new, states), 0.15 + 5 * tolerance)
            ):
                break
        point, leaves = tried, _leaves(new, states)
    return numbers.at(point)


def shorter_numbers(number: float, may_vanish: bool) -> Iterator[float]:
    """What may stand for the number, roundest first: 0, 20, 21, 20.5, 20.7, …"""
    if may_vanish:
        yield 0.0
    for digits in range(_MOST_DIGITS):
        yield float(f"{number:.{digits}e}")
        step = 5 * 10.0 ** (int(f"{number:e}".partition("e")[2]) - digits - 1)
        yield float(f"{round(number / step) * step:.{digits + 1}e}")


def _leaves(rule: Rule, states: Array) -> list[Array]:
    rows = rule.columns(states)
    named = [leaf_numbers(quantity.root, rows) for quantity in rule.quantities]
    return [*named, *(rule.leaves_reached(tree.outputs[0], rows) for tree in rule.trees)]


def _keeps(before: list[Array], after: list[Array], share: float) -> bool:
    for old, new in zip(before, after, strict=True):
        moved, count = old != new, max(old.max(), new.max()) + 1
        changes = np.bincount(old[moved], minlength=count) + np.bincount(
            new[moved], minlength=count
        )
        if (changes > share * np.bincount(old, minlength=count)).any():
            return False
    return True
