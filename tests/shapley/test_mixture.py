import numpy as np
import pytest
from scipy.stats import multivariate_normal

from shapline.engine.shapley.mixture import Densities


@pytest.mark.parametrize("d", [5, 70])
def test_odds_and_moments_are_scipys_on_few_rows_and_on_many(d):
    random, weights = np.random.default_rng(0), np.array([0.3, 0.7])
    means, roots = 0.1 * random.normal(size=(2, d)), 0.1 * random.normal(size=(2, d, d)) / d**0.5
    covariances = np.eye(d) + roots + roots.transpose(0, 2, 1)
    rows = random.normal(size=(d, 50)).astype(np.float32)
    laws = map(multivariate_normal, means, covariances)
    wanted = weights[:, None] * np.array([law.pdf(rows.T) for law in laws])
    densities = Densities(weights, means, np.linalg.inv(covariances))
    assert densities.odds(rows)[0] == pytest.approx(wanted / wanted.max(axis=0), abs=1e-3)

    shares, (first, second) = wanted / wanted.sum(axis=0), np.triu_indices(d)
    terms = np.vstack([np.ones(50), rows, rows[first] * rows[second]])
    assert densities.moments(rows) == pytest.approx(shares @ terms.T, abs=0.01)
