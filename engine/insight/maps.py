"""A slice as a grid: where agent and rule differ, and how far each point is from experience."""

import numpy as np

from ..core.arrays import Array
from ..rules.model import Rule
from ..tasks.task import Task
from .columns import drawable
from .slices import Slice

_MOST_STATES = 5000
_NEAREST_SHARE = 0.1


def grid(low: Array, high: Array, size: int) -> Array:
    """The centres of size × size cells of a rectangle, (size², 2), the second axis fastest."""
    centres = low + (np.arange(size)[:, None] + 0.5) / size * (high - low)
    return np.stack(np.meshgrid(*centres.T, indexing="ij"), axis=-1).reshape(-1, 2)


def disagree(task: Task, agent: Array, rule: Array, seen: Array) -> Array:
    """`Task.disagreements` of actions (m, o) that may be too few to give an unbounded output its
    range. The agent's actions ``seen`` elsewhere, (s, o), add to it."""
    return task.disagreements(np.vstack([seen, agent]), np.vstack([seen, rule]))[len(seen) :]


def remoteness(
    plane: Slice, points: Array, visited: Array, rule: Rule | None = None, output: int = 0
) -> Array:
    """How far (m, 2) points of a slice are from any visited state, in standard deviations, (m,).

    The held features count together as a third axis, by their root mean square. With many of
    them no state is near any slice, so that axis starts at the distance within which a tenth of
    the states lie from the slice through the medians. A category's other values are all 1 away.
    A slice along named quantities needs their ``rule``, and the ``output`` on show.
    """
    from scipy.spatial import KDTree

    visited = visited[:: -(-len(visited) // _MOST_STATES)]
    seen, places = visited, plane.states(points)
    if rule:
        seen, places = drawable(rule, visited), plane.rows(rule, points)
    scales = np.where(np.ptp(seen, axis=0) > 0, seen.std(axis=0), 1.0)
    unordered, n = plane.task.unordered, visited.shape[1]
    scales[:n][unordered] = 1
    axes = list(dict.fromkeys(plane.axes))
    held = [i for i in plane.held_features(rule, output) if i not in plane.followers]

    def squares(centre: Array) -> Array:
        offsets = np.where(unordered, visited != centre, (visited - centre) / scales[:n])[:, held]
        return np.asarray((offsets**2).sum(axis=1) / max(len(held), 1))

    usual = np.quantile(squares(np.median(visited, axis=0)), _NEAREST_SHARE)
    heights = np.sqrt(np.maximum(squares(plane.held) - usual, 0))
    tree = KDTree(np.unique(np.c_[seen[:, axes] / scales[axes], heights], axis=0))
    flat = np.c_[places[:, axes] / scales[axes], np.zeros(len(points))]
    return np.asarray(tree.query(flat)[0])
