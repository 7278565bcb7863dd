"""What the search takes from the Shapley analysis, and what stands in for it in the ablation."""

from dataclasses import dataclass

import numpy as np

from ..boundaries.analysis import Analysis
from ..boundaries.kmeans import k_means
from ..core.arrays import Array
from ..rules.model import Node
from .imitation.growing import Hints

_REGIONS = 8
_LANDMARKS = 1000


@dataclass(frozen=True, eq=False)
class Guidance:
    """Trees to start from, a ranking of the features (n,), and the region of some states.

    ``landmarks`` (l, n) are states, and ``regions`` (l,) their clusters.
    """

    starts: tuple[Node, ...]
    importance: Array
    landmarks: Array
    regions: Array

    def hints(self, states: Array) -> Hints:
        """Any state is in the region of the nearest landmark, in the features that matter."""
        scale = np.sqrt(self.importance) / np.maximum(self.landmarks.std(axis=0), 1e-12)
        centre = self.landmarks.mean(axis=0)
        marks, points = (self.landmarks - centre) * scale, (states - centre) * scale
        nearest = ((marks**2).sum(axis=1) - 2 * points @ marks.T).argmin(axis=1)
        return Hints(self.importance, self.regions[nearest])


def from_shapley(analysis: Analysis, starts: tuple[Node, ...], seed: int) -> Guidance:
    """Finer clusters than the paper's: states where the agent acts for the same reasons."""
    explanation = analysis.explanation
    vectors = explanation.values[:_LANDMARKS].reshape(-1, explanation.values[0].size)
    regions = k_means(vectors, _REGIONS, seed, starts=1)
    return Guidance(starts, explanation.importance, explanation.states[:_LANDMARKS], regions)


def unguided(states: Array, seed: int) -> Guidance:
    """No start, all features alike, and regions that are clusters of the states themselves."""
    states, n = states[:_LANDMARKS], states.shape[1]
    regions = k_means(states / np.maximum(states.std(axis=0), 1e-12), _REGIONS, seed, starts=1)
    return Guidance((), np.full(n, 1 / n), states, regions)
