"""scikit-learn's k-means, made to repeat."""

import warnings

import numpy as np
from threadpoolctl import threadpool_limits

from ..core.arrays import Array


def k_means(points: Array, k: int, seed: int, starts: int = 4) -> Array:
    """The cluster of each of (m, d) points, numbered from 0 with none empty (Eq. 5).

    There are fewer than k clusters where there are fewer distinct points.
    """
    k = min(k, len(points))
    if k < 2:
        return np.zeros(len(points), int)

    from sklearn.cluster import KMeans  # Slow to import.
    from sklearn.exceptions import ConvergenceWarning

    # scikit-learn's own seeds end at 2**32.
    random = np.random.RandomState(np.random.PCG64(seed))
    # Threads would add up the centres in the order in which they finish.
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Too few distinct points.
        clusters = KMeans(k, n_init=starts, random_state=random).fit_predict(points.astype(float))
    return np.unique(clusters, return_inverse=True)[1]
