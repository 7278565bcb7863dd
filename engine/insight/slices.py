"""A rule along two or three features, with the others held. There its borders are flat."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from ..rules.model import RELATIONS, Action, Formulas, Linear, Rule
from .pieces import Border, Conditions, borders, pieces


@dataclass(frozen=True, eq=False)
class Region:
    """A convex polygon, (c, 2) corners in order, in which one action or formula decides."""

    corners: Array
    leaf: Action | Formulas


@dataclass(frozen=True, eq=False)
class Section:
    """What shows of a border: a segment's ends, (2, 2), or a polygon's corners in order, (c, 3)."""

    corners: Array
    border: Border


@dataclass(frozen=True, eq=False)
class Slice:
    """``axes`` are the d free features, and ``held`` (n,) gives the values of the others.

    A task with one feature has it on both axes, and only the first counts.
    """

    axes: tuple[int, ...]
    held: Array

    def line(self, form: Linear) -> Array:
        """The form in the slice's own coordinates: d slopes and then a constant."""
        weights, slopes = np.array(form.weights, dtype=float), []
        for axis in self.axes:
            slopes.append(weights[axis])
            weights[axis] = 0
        return np.array([*slopes, weights @ self.held + form.constant])

    def states(self, points: Array) -> Array:
        """The whole states, (m, n), at (m, d) points."""
        states = np.tile(self.held, (len(points), 1))
        for column, axis in reversed(list(enumerate(self.axes))):
            states[:, axis] = points[:, column]
        return states

    def regions(self, rule: Rule, window: Array) -> list[Region]:
        """The rule's regions within a convex polygon (c, 2)."""
        found = (Region(self._within(window, p.conditions), p.leaf) for p in pieces(rule.root))
        return [region for region in found if len(region.corners) > 2]

    def sections(self, rule: Rule, low: Array, high: Array) -> list[Section]:
        """The rule's borders within the box from ``low`` to ``high``, each (d,)."""
        found = []
        for border in borders(rule.root):
            corners = self._within(_cut(self.line(border.form), low, high), border.conditions)
            if len(corners) < len(self.axes):
                continue
            if len(self.axes) == 2:  # Clipped as a polygon, a segment has its new ends twice.
                along = corners[:, np.ptp(corners / (high - low), axis=0).argmax()]
                corners = corners[[along.argmin(), along.argmax()]]
            found.append(Section(corners, border))
        return found

    def _within(self, corners: Array, conditions: Conditions) -> Array:
        for condition in conditions:
            if not len(corners):
                break
            heights = _at(self.line(condition.form), corners)
            corners = _clip(corners, heights, RELATIONS[condition.relation](heights, 0.0))
        return corners


def _at(line: Array, points: Array) -> Array:
    return np.asarray((points * line[:-1]).sum(axis=1) + line[-1])


def _clip(corners: Array, heights: Array, keep: Array) -> Array:
    """The part of a polygon on the side of zero height where the corners to ``keep`` lie."""
    if keep.all() or not keep.any():
        return np.asarray(corners[keep])
    kept = []
    for here in range(len(corners)):
        after = (here + 1) % len(corners)
        if keep[here]:
            kept.append(corners[here])
        if keep[here] != keep[after]:
            share = heights[here] / (heights[here] - heights[after])
            kept.append(corners[here] + share * (corners[after] - corners[here]))
    return np.array(kept)


def _cut(line: Array, low: Array, high: Array) -> Array:
    """Where a line or a plane cuts a box, as the corners of a polygon."""
    d, centre, half = len(low), (low + high) / 2, (high - low) / 2
    # With the box scaled to [-1, 1], clip a piece of the plane that is sure to reach past it.
    normal, height = line[:-1] * half, _at(line, centre[None])[0]
    size = np.abs(normal).sum()
    if not abs(height) < size < np.inf:
        return np.empty((0, d))
    normal, height = normal / size, height / size
    along = 2 * d * np.linalg.svd(normal[None])[2][1:]
    corners = np.concatenate([along, -along]) - height * normal / (normal @ normal)
    for axis in range(d):
        for side in (1, -1):
            room = 1 - side * corners[:, axis]
            corners = _clip(corners, room, room >= 0)
    return np.asarray(centre + corners * half)
