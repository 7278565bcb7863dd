"""The method of Li, Siddique and Cao (2025), from boundary points to a rule."""

from itertools import combinations, product

import numpy as np

from ..boundaries.analysis import Analysis
from ..boundaries.clusters import action_labels, boundary_points
from ..boundaries.planes import BoundaryFit, fit_plane
from ..core.arrays import Array
from ..rules.model import Action, Branch, Formulas, Inequality, Node
from .trees import choice, linear

# Elimination doubles the tree with every action.
MOST_ELIMINATED = 5


def paper_tree(analysis: Analysis, allowed: Array, fit: BoundaryFit) -> Node:
    """One boundary per pair of actions, on the allowed features (n,), joined by elimination."""
    states = analysis.explanation.states
    # Two clusters can have the same action.
    actions, action_of = np.unique(analysis.cluster_actions, axis=0, return_inverse=True)
    planes = np.zeros((len(actions), len(actions), states.shape[1] + 1))
    for i, j in combinations(range(len(actions)), 2):
        planes[i, j] = _boundary(analysis, action_of == i, action_of == j, allowed, fit)
        planes[j, i] = -planes[i, j]
    if len(actions) > MOST_ELIMINATED:
        return choice(actions.tolist(), planes.mean(axis=1))

    def leaf(i: int) -> Node:
        if actions.ndim == 1:
            return Action(int(actions[i]))
        return Formulas(tuple(linear(np.append(0 * allowed, output)) for output in actions[i]))

    def eliminate(survivor: int, rival: int) -> Node:
        if rival == len(actions):
            return leaf(survivor)
        test = Inequality(linear(planes[survivor, rival]))
        return Branch(test, eliminate(survivor, rival + 1), eliminate(rival, rival + 1))

    return eliminate(0, 1)


def _boundary(
    analysis: Analysis, first: Array, second: Array, allowed: Array, fit: BoundaryFit
) -> Array:
    """f_ij between two sets of clusters, positive on the side of the first, in units of spread."""
    explanation, clusters = analysis.explanation, analysis.clusters
    states, labels = explanation.states, action_labels(analysis.actions)
    pairs = product(np.flatnonzero(first).tolist(), np.flatnonzero(second).tolist())
    rows = np.concatenate([boundary_points(explanation, clusters, i, j) for i, j in pairs])
    sides = labels[rows] == np.bincount(labels[first[clusters]]).argmax()
    plane = fit_plane(states[rows], sides, states.std(axis=0) * allowed, fit)

    values = states @ plane[:-1] + plane[-1]
    in_first, in_second = first[clusters], second[clusters]
    right = (values[in_first] > 0).sum() + (values[in_second] <= 0).sum()
    sign = 1 if 2 * right >= in_first.sum() + in_second.sum() else -1
    return sign * plane / (values.std() or 1.0)
