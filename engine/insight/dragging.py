"""Moving one of a rule's borders on a slice, and writing the result with few digits.

``pixel`` (2,) is how much of each axis one pixel covers. A number gets the fewest digits that keep
the border within about a pixel of where it was put, so zooming in gives more.
"""

from dataclasses import replace
from math import floor, log10

import numpy as np

from ..core.arrays import Array
from ..methods.trees import replaced
from ..rules.model import Branch, Linear, Node, Rule
from .pieces import Border, difference
from .slices import Slice

_SLACK = 1.5  # Pixels.
_MOST_RESCALING = 4


def shifted(rule: Rule, border: Border, plane: Slice, point: Array, pixel: Array) -> Rule:
    """The rule with the border moved, parallel to itself, to a point (2,). One constant changes."""
    return _through(rule, border, plane, _written(border), point, pixel)


def turned(
    rule: Rule, border: Border, plane: Slice, pivot: Array, point: Array, pixel: Array
) -> Rule:
    """The rule with the border turned about ``pivot`` to pass through ``point``, each (2,).

    It turns by less than a right angle, so the two sides keep their actions.
    """
    arm, old = (point - pivot) / pixel, plane.line(border.form)[:2] * pixel
    length = float(np.hypot(*arm))
    if length < 4 * _SLACK:
        return rule
    normal = np.array([-arm[1], arm[0]]) * np.hypot(*old) / length
    normal *= 1 if normal @ old >= 0 else -1
    # If it can, one weight stays as it is: a weight of 1, or else the one that matters more.
    form = _written(border)
    kept = max((0, 1), key=lambda i: (abs(form.weights[plane.axes[i]]) == 1, abs(old[i])))
    if old[kept] and 1 / _MOST_RESCALING < normal[kept] / old[kept] < _MOST_RESCALING:
        normal *= old[kept] / normal[kept]
    weights, slack = list(form.weights), _SLACK * np.hypot(*normal) / length
    for axis, change, size in zip(plane.axes, normal - old, pixel, strict=True):
        if abs(change) > slack / 2:
            weights[axis] = plainest(weights[axis] + change / size, slack / size)
    return _through(rule, border, plane, Linear(tuple(weights), form.constant), pivot, pixel)


def plainest(value: float, tolerance: float) -> float:
    """The number with the fewest digits within ``tolerance`` of a value. 0 has none."""
    if abs(value) <= tolerance:
        return 0.0
    first = -floor(log10(abs(value)))
    tries = (round(float(value), decimals) for decimals in range(first, first + 17))
    return next((number for number in tries if abs(number - value) <= tolerance), float(value))


def _written(border: Border) -> Linear:
    """The test or score that an edit of the border changes."""
    node = border.node
    return node.test.form if isinstance(node, Branch) else node.scores[border.score]


def _through(
    rule: Rule, border: Border, plane: Slice, form: Linear, point: Array, pixel: Array
) -> Rule:
    """The rule with ``form`` written in, and its constant set to put the border on the point."""
    rival = difference(_written(border), border.form)
    line = plane.line(difference(form, rival))
    miss, slack = line[:2] @ point + line[2], _SLACK * np.hypot(*line[:2] * pixel)
    if abs(miss) > slack / 2:
        form = replace(form, constant=plainest(form.constant - miss, slack))
    node: Node
    if isinstance(border.node, Branch):
        node = replace(border.node, test=replace(border.node.test, form=form))
    else:
        scores = list(border.node.scores)
        scores[border.score] = form
        node = replace(border.node, scores=tuple(scores))
    return replace(rule, root=replaced(rule.root, border.place, node))
