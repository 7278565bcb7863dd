"""Distributions and functions whose on-manifold Shapley values are known, by Eq. 1 itself."""

from collections.abc import Callable
from itertools import combinations
from math import factorial

import numpy as np
from scipy.stats import multivariate_normal

from shapline.engine.core.arrays import Array


def by_definition(value: Callable[[list[int]], Array], n: int) -> Array:
    """Eq. 1, from a function that gives a coalition's value at each of m states. (m, n, …)."""
    coalitions = [c for size in range(n + 1) for c in combinations(range(n), size)]
    worth = {coalition: value(list(coalition)) for coalition in coalitions}
    shares = [
        sum(
            factorial(len(c))
            * factorial(n - len(c) - 1)
            * (worth[tuple(sorted((*c, i)))] - worth[c])
            for c in coalitions
            if i not in c
        )
        for i in range(n)
    ]
    return np.stack(shares, axis=1) / factorial(n)


def relative_error(estimate: Array, truth: Array) -> float:
    return float(np.linalg.norm(estimate - truth) / np.linalg.norm(truth))


def correlation(n: int, rho: float = 0.7) -> Array:
    return rho ** np.abs(np.subtract.outer(range(n), range(n)))


class LinearGaussian:
    """A linear function of n Gaussian features with correlation 0.7^|i−j|."""

    def __init__(self, n: int, random: np.random.Generator, rows: int = 10_000) -> None:
        self.covariance, self.weights = correlation(n), random.normal(size=n)
        self.states = random.multivariate_normal(np.zeros(n), self.covariance, rows)

    def function(self, states: Array) -> Array:
        return states @ self.weights[:, None]

    def truth(self, states: Array) -> Array:
        def value(known: list[int]) -> Array:
            rows = self.covariance[known]
            return self.function(states[:, known] @ np.linalg.solve(rows[:, known], rows))

        return by_definition(value, len(self.weights))


class CurvedMixture:
    """A non-linear function of a mixture of two Gaussians on 4 features."""

    components = (
        (np.array([-1.5, -1.0, 1.0, 0.0]), correlation(4)),
        (np.array([1.5, 1.0, -0.5, 1.0]), 0.8 * correlation(4, -0.5)),
    )

    def __init__(self, random: np.random.Generator, rows: int = 10_000) -> None:
        parts = [random.multivariate_normal(*part, rows // 2) for part in self.components]
        self.states = random.permutation(np.vstack(parts))
        self._noise = random.normal(size=(4000, 4))

    def function(self, states: Array) -> Array:
        a, b, c, d = np.moveaxis(states, -1, 0)
        return (np.tanh(a + b) + 0.5 * b * c + np.sin(d))[..., None]

    def truth(self, states: Array) -> Array:
        """Monte Carlo over the exact conditionals, with 4,000 draws each."""

        def value(known: list[int]) -> Array:
            expected, odds = [], []
            for mean, covariance in self.components:
                rows = covariance[known]
                gain = np.linalg.solve(rows[:, known], rows)
                spread, axes = np.linalg.eigh(covariance - rows.T @ gain)
                noise = self._noise @ (axes * np.sqrt(np.maximum(spread, 0))).T
                centres = mean + (states[:, known] - mean[known]) @ gain
                expected.append(self.function(centres[:, None] + noise).mean(axis=1))
                density = multivariate_normal(mean[known], rows[:, known]) if known else None
                odds.append(density.pdf(states[:, known]) if density else np.ones(len(states)))
            return np.average(np.array(expected)[..., 0], axis=0, weights=odds)[:, None]

        return by_definition(value, 4)
