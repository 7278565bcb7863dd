"""Moving one of a rule's borders on a slice, and writing the result with few digits.

``pixel`` (2,) is how much of each axis one pixel covers. A number gets the fewest digits that keep
the border within a few pixels of where it was put, so zooming in gives more.
"""

from dataclasses import replace
from math import floor, log10

import numpy as np

from ..core.arrays import Array
from ..rules.formulas import Sum
from ..rules.model import Rule
from .linear import heights
from .slices import Section, Slice

_SLACK = 1.5  # Pixels.
_THRESHOLD_SLACK = 3.0  # A threshold on one thing is read aloud, so it gives more to be round.
_MOST_RESCALING = 4


def shifted(rule: Rule, section: Section, point: Array, pixel: Array) -> Rule:
    """The rule with the border moved, parallel to itself, to a point (2,). One constant changes."""
    return _through(rule, section, section.border.form, section.line, point, pixel)


def turned(
    rule: Rule, section: Section, plane: Slice, pivot: Array, point: Array, pixel: Array
) -> Rule:
    """The rule with the border turned about ``pivot`` to pass through ``point``, each (2,).

    It turns by less than a right angle, so the two sides keep their actions. Only the border's own
    sum changes, and no named quantity that it reads.
    """
    arm, old = (point - pivot) / pixel, section.line[:2] * pixel
    length = float(np.hypot(*arm))
    if length < 4 * _SLACK:
        return rule
    normal = np.array([-arm[1], arm[0]]) * np.hypot(*old) / length
    normal *= 1 if normal @ old >= 0 else -1
    # If it can, one weight stays as it is: a weight of 1, or else the one that matters more.
    form, line = section.border.form, section.line.copy()
    weights = dict(form.written)
    kept = max((0, 1), key=lambda i: (abs(weights.get(plane.axes[i], 0)) == 1, abs(old[i])))
    if old[kept] and 1 / _MOST_RESCALING < normal[kept] / old[kept] < _MOST_RESCALING:
        normal *= old[kept] / normal[kept]
    slack = _SLACK * np.hypot(*normal) / length
    for i, (axis, change, size) in enumerate(zip(plane.axes, normal - old, pixel, strict=True)):
        if abs(change) > slack / 2:
            before = weights.get(axis, 0.0)
            weights[axis] = plainest(before + change / size, slack / size)
            line[i] += weights[axis] - before
    parts = weights.items() if form.order else Sum.of(weights.items()).parts
    rotated = replace(Sum.of(parts, form.constant), fixed=form.fixed)
    return _through(rule, section, rotated, line, pivot, pixel)


def plainest(value: float, tolerance: float) -> float:
    """The number with the fewest digits within ``tolerance`` of a value. 0 has none."""
    if abs(value) <= tolerance:
        return 0.0
    first = -floor(log10(abs(value)))
    tries = (round(float(value), decimals) for decimals in range(first, first + 17))
    return next((number for number in tries if abs(number - value) <= tolerance), float(value))


def _through(
    rule: Rule, section: Section, form: Sum, line: Array, point: Array, pixel: Array
) -> Rule:
    """The rule with ``form`` written in, and its constant set to put ``line`` on the point."""
    pixels = _THRESHOLD_SLACK if len(form.parts) == 1 else _SLACK
    miss, slack = heights(line, point[None])[0], pixels * np.hypot(*line[:2] * pixel)
    if abs(miss) > slack / 2:
        form = replace(form, constant=plainest(form.constant - miss, slack))
    return section.border.rewritten(rule, form)
