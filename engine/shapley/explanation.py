"""Shapley values with their provenance."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Array


@dataclass(frozen=True, eq=False)
class Explanation:
    """``values[s].sum(axis=0) == output[s] - base`` for each of m states.

    states: (m, n). values: (m, n, k). base: (k,), the mean output. output: (m, k).
    errors: (m, n, k), the standard error from sampling coalitions; None if all were enumerated.
    coalitions: how many were evaluated, with ``seed`` if they were drawn.
    """

    states: Array
    values: Array
    base: Array
    output: Array
    errors: Array | None = None
    coalitions: int = 0
    seed: int = 0

    @property
    def sampled(self) -> bool:
        return self.errors is not None

    @property
    def importance(self) -> Array:
        """Each feature's share of the mean absolute value, (n,). All zero for a constant."""
        size = np.abs(self.values).sum(axis=(0, 2))
        return size / max(size.sum(), 1e-12)

    def only(self, span: slice) -> "Explanation":
        """That of one output, given its columns among the k."""
        errors = None if self.errors is None else self.errors[:, :, span]
        values, output = self.values[:, :, span], self.output[:, span]
        return replace(self, values=values, base=self.base[span], output=output, errors=errors)
