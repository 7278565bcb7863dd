"""Steps 3 and 4: k-means on Shapley vectors, and the points between two clusters."""

from itertools import combinations

import numpy as np

from ..core.arrays import Array
from ..shapley.explanation import Explanation
from .analysis import Analysis
from .kmeans import k_means

LEAST_USED = 0.01
BOUNDARY_SHARE = 0.01
MOST_BINNED_OUTPUTS = 2


def action_labels(actions: Array) -> Array:
    """Discrete actions as they are, or the bin of each continuous one, (m,).

    One output gets three bins over the range that the agent uses, and each of two gets two.
    """
    if actions.ndim == 1:
        return actions
    bins = 3 if actions.shape[1] == 1 else 2
    place = (actions - actions.min(axis=0)) / np.maximum(np.ptp(actions, axis=0), 1e-12)
    return np.minimum((place * bins).astype(int), bins - 1) @ bins ** np.arange(actions.shape[1])


def analyse(explanation: Explanation, actions: Array, seed: int) -> Analysis:
    """One cluster per action that the agent really uses, each named by its majority action."""
    vectors = explanation.values.reshape(len(actions), -1)
    if actions.ndim == 2 and actions.shape[1] > MOST_BINNED_OUTPUTS:
        labels = clusters = k_means(vectors, 2**MOST_BINNED_OUTPUTS, seed)
    else:
        labels = action_labels(actions)
        used = int((np.bincount(labels) >= LEAST_USED * len(labels)).sum())
        clusters = k_means(vectors, used, seed)
    usual = np.array([np.bincount(labels[clusters == c]).argmax() for c in np.unique(clusters)])
    boundary = np.zeros(len(actions), bool)
    for i, j in combinations(range(len(usual)), 2):
        if usual[i] != usual[j]:
            boundary[boundary_points(explanation, clusters, i, j)] = True
    if actions.ndim == 2:
        usual = np.array([actions[labels == label].mean(axis=0) for label in usual])
    return Analysis(explanation, actions, clusters, usual, boundary)


def boundary_points(explanation: Explanation, clusters: Array, i: int, j: int) -> Array:
    """The rows in clusters i and j that are nearest to equal distance from both (Eq. 6).

    The same rows of ``explanation.states`` are the boundary states: that is the inverse map.
    """
    m, n = explanation.states.shape
    vectors = explanation.values.reshape(m, -1)
    rows = np.flatnonzero((clusters == i) | (clusters == j))
    to_i, to_j = (((vectors[rows] - vectors[clusters == c].mean(0)) ** 2).sum(1) for c in (i, j))
    # A plane needs more points than features, but a boundary is no more than a fringe.
    count = max(round(BOUNDARY_SHARE * len(rows)), min(3 * n, len(rows) // 5 + 2))
    return rows[np.argsort(np.abs(to_i - to_j), kind="stable")[:count]]
