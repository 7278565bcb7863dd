import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from shapline.engine.boundaries.kmeans import k_means


@pytest.mark.parametrize("k", [2, 3, 8])
def test_separate_groups_are_found(k):
    groups = np.arange(k).repeat(50)
    points = np.random.default_rng(k).normal(size=(50 * k, 8)) + 20 * np.eye(8)[groups]
    clusters = k_means(points, k, seed=2**40)
    assert set(clusters) == set(range(k))
    assert len(set(zip(groups, clusters, strict=True))) == k


def test_a_seed_repeats_whatever_the_threads():
    points = np.random.default_rng(0).normal(size=(2000, 5))
    first = k_means(points, 6, seed=3)
    with threadpool_limits(2):
        assert (k_means(points, 6, seed=3) == first).all()


def test_few_distinct_points_give_fewer_clusters():
    points = np.array([[0.1, 7], [0.3, 7]]).repeat(20, axis=0)
    assert sorted(np.bincount(k_means(points, 5, seed=0))) == [20, 20]
    assert not k_means(points[:20], 5, seed=0).any()


def test_a_large_offset_changes_nothing():
    points = np.random.default_rng(0).normal(size=(300, 2))
    assert (k_means(points, 3, seed=1) == k_means(points + 1e9, 3, seed=1)).mean() > 0.99
