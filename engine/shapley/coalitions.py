"""Which coalitions are evaluated, and how their values are summed into Shapley values.

Eq. 1 is the solution of a weighted least-squares problem over coalitions (Charnes et al. 1988),
in which a coalition and its complement enter only through the difference of their values. With
every pair the solution is exact. With a sample it is an estimate that still sums to the total.
"""

from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np

from ..core.arrays import Array

MOST_ENUMERATED = 10


@dataclass(frozen=True, eq=False)
class Design:
    """p coalitions of n features, each standing for itself and its complement.

    members: (p, n), boolean.
    solver: (n, p), from the pairs' half-differences to Shapley values.
    spread: (n, p), from their squared residuals to variances; None if no pair was left out.
    """

    members: Array
    solver: Array
    spread: Array | None

    def solve(self, differences: Array, total: Array) -> tuple[Array, Array | None]:
        """Shapley values (n, q) and their standard errors for q games at once.

        differences: (p, q), half of v(C) − v(complement). total: (q,), v(all) − v(none).
        """
        sides = self.members - 0.5
        even = total / self.members.shape[1]
        excess = differences - np.outer(sides.sum(axis=1), even)
        uneven = self.solver @ excess
        if self.spread is None:
            return even + uneven, None
        return even + uneven, np.sqrt(self.spread @ (excess - sides @ uneven) ** 2)


def default_pairs(n: int) -> int:
    """The sampling budget for n features."""
    return max(min(24 * n, 1536), 3 * n)


def design(n: int, random: np.random.Generator, pairs: int | None = None) -> Design:
    """Every pair up to `MOST_ENUMERATED` features, and a sample beyond or when given a budget."""
    if n < 2:
        return Design(np.zeros((0, n), bool), np.zeros((n, 0)), None)
    if pairs is None:
        pairs = 2 ** (n - 1) if n <= MOST_ENUMERATED else default_pairs(n)
    sizes = range(1, n // 2 + 1)
    # A coalition of half the features has its complement in the same stratum.
    halves = [2 if 2 * size == n else 1 for size in sizes]
    counts = [comb(n, size) // half for size, half in zip(sizes, halves, strict=True)]
    mass = [1 / (size * (n - size) * half) for size, half in zip(sizes, halves, strict=True)]

    strata, weights, unseen = [], [], []
    for stratum, size in enumerate(sizes):
        share = round(pairs * mass[stratum] / sum(mass[stratum:]))
        taken = min(counts[stratum], max(share, 2))
        if pairs >= sum(counts[stratum:]):
            taken = counts[stratum]
        pairs -= taken
        strata += _draw(n, size, taken, counts[stratum], random)
        weights += [mass[stratum] / taken] * taken
        unseen += [1 - taken / counts[stratum]] * taken

    members = np.zeros((len(strata), n), bool)
    for row, coalition in zip(members, strata, strict=True):
        row[list(coalition)] = True
    centred = members - members.mean(axis=1, keepdims=True)
    weighted = centred.T * np.array(weights)
    # The constant makes the system regular, and changes nothing among vectors that sum to zero.
    solver = np.linalg.solve(weighted @ centred + 1 / n, weighted)
    if not any(unseen):
        return Design(members, solver, None)
    # The sandwich variance, corrected for leverage and for sampling without replacement.
    leverage = np.einsum("pn,np->p", centred, solver)
    return Design(members, solver, solver**2 * np.array(unseen) / np.maximum(1 - leverage, 0.05))


def _draw(
    n: int, size: int, taken: int, count: int, random: np.random.Generator
) -> list[tuple[int, ...]]:
    """``taken`` of the ``count`` pairs whose smaller side has this size, without replacement."""
    if count <= 4 * taken:
        every = [c for c in combinations(range(n), size) if 2 * size < n or c[0] == 0]
        return [every[i] for i in sorted(random.permutation(count)[:taken])]
    drawn: set[tuple[int, ...]] = set()
    while len(drawn) < taken:
        coalition = tuple(sorted(random.permutation(n)[:size].tolist()))
        if 2 * size < n or coalition[0] == 0:
            drawn.add(coalition)
    return sorted(drawn)
