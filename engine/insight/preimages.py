"""Whole states for the points of a slice along named quantities, so that the agent can be asked."""

import numpy as np

from ..core.arrays import Array
from ..rules.formulas import Sum
from ..rules.model import Formulas, Rule, lines
from .columns import drawable
from .pieces import columns_behind
from .slices import Slice

_NEWTON_STEPS = 8
# In standard deviations: the step of a finite difference, the longest of Newton's on a curve, and
# how nearly a state must have a point's values.
_NUDGE, _LONGEST_STEP, _TOLERANCE = 1e-5, 2.0, 1e-3
_RIDGE = 1e-12
_HELD_FREEDOM = 1e-2  # A held feature gives way only if no other can.


def preimages(
    plane: Slice, rule: Rule, output: int, points: Array, visited: Array
) -> tuple[Array, Array]:
    """States (m, n) in which the axes have the values (m, d), and whether each was found, (m,).

    Gauss-Newton makes the least change, in standard deviations of the ``visited`` states, to the
    numbers that the quantities are made of. For sums it starts from the held state. Anything else
    starts from the nearest visited state. The slice's circles are further equations to meet.
    """
    from scipy.spatial import KDTree

    features, states = plane.task.features, plane.states(points)
    places = [i for i, axis in enumerate(plane.axes) if plane.axes.index(axis) == i]
    places = [i for i in places if plane.axes[i] >= len(features)]
    if not places:
        return states, plane.possible(points)
    named, seen = [plane.axes[i] for i in places], drawable(rule, visited)
    scales = np.where(np.ptp(seen, axis=0) > 0, seen.std(axis=0), 1.0)
    behind, held = columns_behind(rule, set(named)), plane.held_features(rule, output)
    circles, given = plane.turned(rule), {*plane.axes, *plane.followers}
    moving = sorted({i for i in behind - given if i < len(features)} | plane.solved_features(rule))
    if curved := bool(circles) or not _are_sums(rule, behind):
        axes = list(plane.axes)
        nearest = KDTree(seen[:, axes] / scales[axes]).query(points / scales[axes])[1]
        loose = [i for i in moving if i not in held]
        states[:, loose] = visited[nearest][:, loose]
    moving = [i for i in moving if not (features[i].is_category or features[i].whole)]
    freedom = scales[moving] * [_HELD_FREEDOM if i in held else 1 for i in moving]

    def misses(states: Array) -> Array:
        off_axes = (points[:, places] - drawable(rule, states)[:, named]) / scales[named]
        return np.column_stack([off_axes, *(circle.misses(states) for circle in circles)])

    for _ in range(_NEWTON_STEPS if moving else 0):
        miss = misses(states)
        if np.abs(miss).max() < _TOLERANCE:
            break
        nudges = _NUDGE * freedom[:, None] * np.eye(len(features))[moving]
        slopes = np.stack([miss - misses(states + nudge) for nudge in nudges], axis=2) / _NUDGE
        gram = slopes @ slopes.swapaxes(1, 2)
        gram += _RIDGE * np.eye(miss.shape[1]) * (1 + gram.max(axis=(1, 2), keepdims=True))
        steps = (slopes.swapaxes(1, 2) @ np.linalg.solve(gram, miss[..., None]))[..., 0] * freedom
        longest = scales[moving] * (_LONGEST_STEP if curved else np.inf)
        states[:, moving] += steps.clip(-longest, longest)
    return states, (np.abs(misses(states)).max(axis=1) < _TOLERANCE) & plane.possible(points)


def _are_sums(rule: Rule, columns: set[int]) -> bool:
    """Whether each quantity among these columns is a weighted sum of other columns."""
    first = len(rule.task.features)
    roots = [rule.quantities[column - first].root for column in columns if column >= first]
    forms = (line for root in roots for line in lines(root) if isinstance(line, Sum))
    straight = all(isinstance(part, int) for form in forms for part, _ in form.parts)
    return straight and all(isinstance(root, Formulas) for root in roots)
