"""k-means, in numpy alone: importing scikit-learn takes longer than a first rule may."""

import numpy as np

from ..core.arrays import Array

_MOST_STEPS = 100


def k_means(points: Array, k: int, seed: int, starts: int = 4) -> Array:
    """The cluster of each of (m, d) points, numbered from 0 with none empty (Eq. 5).

    There are fewer than k clusters where there are fewer distinct points.
    """
    if min(k, len(points)) < 2:
        return np.zeros(len(points), int)
    random = np.random.default_rng(seed)
    centred = points - points.mean(axis=0, dtype=float)
    fits = [_refined(centred, _first_centres(centred, k, random)) for _ in range(starts)]
    return np.unique(min(fits, key=lambda fit: fit[0])[1], return_inverse=True)[1]


def _first_centres(points: Array, k: int, random: np.random.Generator) -> Array:
    """Greedy k-means++ (Arthur and Vassilvitskii 2007): the best of a few far points each time."""
    chosen = [int(random.integers(len(points)))]
    nearest = ((points - points[chosen[0]]) ** 2).sum(axis=1)
    while len(chosen) < k and nearest.any():
        drawn = random.choice(len(points), 2 + int(np.log(k)), p=nearest / nearest.sum())
        options = [np.minimum(nearest, ((points - points[i]) ** 2).sum(axis=1)) for i in drawn]
        best = int(np.argmin([option.sum() for option in options]))
        chosen.append(int(drawn[best]))
        nearest = options[best]
    return points[chosen]


def _refined(points: Array, centres: Array) -> tuple[float, Array]:
    """Lloyd's steps. Gives the sum of squared distances to the centres, and the clusters."""
    clusters = np.full(len(points), -1)
    for _ in range(_MOST_STEPS):
        nearest = ((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)
        if np.array_equal(nearest, clusters):
            break
        clusters = nearest
        for cluster in np.flatnonzero(np.bincount(clusters)):
            centres[cluster] = points[clusters == cluster].mean(axis=0)
    return float(((points - centres[clusters]) ** 2).sum()), clusters
