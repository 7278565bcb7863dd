"""Steps 3 and 4: k-means on Shapley vectors, and the points between two clusters."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from ..core.arrays import Array
from ..shapley.explanation import Explanation
from ..tasks.outputs import Choice, Output
from ..tasks.task import Task
from .analysis import NARROWEST_BAND, Analysis, Clustering
from .kmeans import k_means

LEAST_USED = 0.01
BINS = 3


def action_labels(output: Output, values: Array) -> Array:
    """A choice's actions as they are, or an amount's bin of the range that the agent uses, (m,)."""
    if isinstance(output, Choice):
        return values.astype(int)
    place = (values - values.min()) / max(np.ptp(values), 1e-12)
    return np.minimum((place * BINS).astype(int), BINS - 1)


def analyse(
    task: Task, explanation: Explanation, actions: Array, seed: int, k: int | None = None
) -> Analysis:
    """Each output is clustered by itself, by default into one cluster per action that is used."""
    clusterings = (
        _clustering(output, explanation.only(span), actions[:, i], seed, k)
        for i, (output, span) in enumerate(zip(task.outputs, task.score_spans, strict=True))
    )
    return with_band(task, Analysis(explanation, actions, tuple(clusterings)), NARROWEST_BAND)


def with_band(task: Task, analysis: Analysis, band: float) -> Analysis:
    """The same clusters, with this share of each pair's vectors as its boundary points."""
    clusterings = []
    for clustering, span in zip(analysis.clusterings, task.score_spans, strict=True):
        explanation, usual = analysis.explanation.only(span), clustering.cluster_actions
        boundary = np.zeros(len(clustering.clusters), bool)
        for i, j in combinations(range(len(usual)), 2):
            if usual[i] != usual[j]:
                boundary[boundary_points(explanation, clustering.clusters, i, j, band)] = True
        clusterings.append(replace(clustering, boundary=boundary, band=band))
    return replace(analysis, clusterings=tuple(clusterings))


def _clustering(
    output: Output, explanation: Explanation, values: Array, seed: int, k: int | None
) -> Clustering:
    """Each cluster is named by its majority action. No boundary point is marked yet."""
    labels = action_labels(output, values)
    used = int((np.bincount(labels) >= LEAST_USED * len(labels)).sum())
    clusters = k_means(explanation.values.reshape(len(values), -1), k or used, seed)
    usual = np.array([np.bincount(labels[clusters == c]).argmax() for c in np.unique(clusters)])
    means = np.array([values[labels == label].mean() for label in usual])
    return Clustering(clusters, means, np.zeros(len(values), bool))


def boundary_points(
    explanation: Explanation, clusters: Array, i: int, j: int, band: float = NARROWEST_BAND
) -> Array:
    """The rows in clusters i and j that are nearest to equal distance from both (Eq. 6).

    Each cluster gives half. A deterministic agent's vectors keep away from the bisector, and the
    nearest of all could lie on one side. The same rows of ``explanation.states`` are the boundary
    states: that is the inverse map.
    """
    m, n = explanation.states.shape
    vectors = explanation.values.reshape(m, -1)
    rows = np.flatnonzero((clusters == i) | (clusters == j))
    to_i, to_j = (((vectors[rows] - vectors[clusters == c].mean(0)) ** 2).sum(1) for c in (i, j))
    nearest = rows[np.argsort(np.abs(to_i - to_j), kind="stable")]
    sides = [nearest[clusters[nearest] == c] for c in (i, j)]
    # A plane needs more points than features, but a boundary is no more than a fringe.
    count = max(round(band * len(rows)), min(3 * n, len(rows) // 5 + 2))
    each = min((count + 1) // 2, *map(len, sides))
    return np.concatenate([side[:each] for side in sides])
