"""What the search takes from the Shapley analysis, and what stands in for it in the ablation."""

from dataclasses import dataclass, replace

import numpy as np

from ..boundaries.kmeans import k_means
from ..core.arrays import Array
from ..rules.model import Node
from .dataset import Dataset, groups_of
from .imitation.growing import Hints
from .paper import paper_tree
from .results import Settings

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


def for_trees(dataset: Dataset, settings: Settings) -> list[Guidance]:
    """For each tree of the scores form."""
    return (_from_shapley if dataset.is_guided else _from_states)(dataset, settings)


def for_outputs(dataset: Dataset, random: np.random.Generator) -> list[Array]:
    """A ranking of the features (n,) for each output. Unguided, each call draws another."""
    explanation, spans = dataset.analysis.explanation, dataset.task.score_spans
    if dataset.is_guided:
        return [explanation.only(span).importance for span in spans]
    return [random.random(len(dataset.allowed)) for _ in spans]


def _from_shapley(dataset: Dataset, settings: Settings) -> list[Guidance]:
    """For each tree, finer clusters than the paper's: where the agent acts for the same reasons."""
    task, whole, guidance = dataset.task, dataset.analysis.explanation, []
    for group in groups_of(task):
        columns = np.r_[tuple(task.score_spans[output] for output in group)]
        explanation = replace(whole, values=whole.values[:, :, columns])
        vectors = explanation.values[:_LANDMARKS].reshape(-1, explanation.values[0].size)
        regions = k_means(vectors, _REGIONS, settings.seed, starts=1)
        # The search takes a category whole, where the paper's planes weigh each of its values.
        is_linear = len(group) == 1 and not (dataset.allowed & task.unordered).any()
        starts = (paper_tree(dataset, group[0], settings.boundary_fit),) if is_linear else ()
        guidance.append(
            Guidance(starts, explanation.importance, whole.states[:_LANDMARKS], regions)
        )
    return guidance


def _from_states(dataset: Dataset, settings: Settings) -> list[Guidance]:
    """No start, all features alike, and regions that are clusters of the states themselves."""
    states, n = dataset.analysis.explanation.states[:_LANDMARKS], len(dataset.allowed)
    scaled = states / np.maximum(states.std(axis=0), 1e-12)
    regions = k_means(scaled, _REGIONS, settings.seed, starts=1)
    return [Guidance((), np.full(n, 1 / n), states, regions) for _ in groups_of(dataset.task)]
