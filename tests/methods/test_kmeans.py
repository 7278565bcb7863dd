import numpy as np
import pytest
from sklearn.cluster import KMeans

from shapline.engine.boundaries.kmeans import k_means


def inertia(points, clusters):
    groups = (points[clusters == c] for c in np.unique(clusters))
    return sum(((group - group.mean(axis=0)) ** 2).sum() for group in groups)


@pytest.mark.parametrize("k", [2, 3, 8])
def test_clusters_are_as_tight_as_scikit_learns(k):
    random = np.random.default_rng(k)
    points = random.normal(size=(900, 5)) + 2 * random.normal(size=(6, 5)).repeat(150, axis=0)
    theirs = KMeans(k, n_init=4, random_state=0).fit(points).inertia_
    assert inertia(points, k_means(points, k, seed=0)) < 1.01 * theirs


def test_few_distinct_points_give_fewer_clusters():
    points = np.array([[0.1, 7], [0.3, 7]]).repeat(20, axis=0)
    assert sorted(np.bincount(k_means(points, 5, seed=0))) == [20, 20]
    assert not k_means(points[:20], 5, seed=0).any()


def test_a_large_offset_changes_nothing():
    points = np.random.default_rng(0).normal(size=(300, 2))
    assert (k_means(points, 3, seed=1) == k_means(points + 1e9, 3, seed=1)).mean() > 0.99
