"""What the search takes from the Shapley analysis, and what stands in for it in the ablation."""

from dataclasses import dataclass, replace

import numpy as np

from ..boundaries.kmeans import k_means
from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..core.job import Unshown, current_job
from ..rules.model import Node
from ..shapley.estimate import independent
from ..tasks.policy import Oracle
from .dataset import Dataset, groups_of
from .imitation.growing import Hints
from .paper import paper_tree
from .plain.quantities import MOST_LEADING
from .results import Settings

_REGIONS = 8
_LANDMARKS = 1000
# States, and rows of background.
_USES_SAMPLE = (40, 8)
# A feature with less than this part of an even share is slight, unless it is among the first few.
_SLIGHT, _FEWEST_LEADING = 0.6, 4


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


def with_uses(dataset: Dataset, oracle: Oracle, random: np.random.Generator) -> Dataset:
    """On-manifold values credit a sensor that merely follows one which the agent reads. Among
    many, such sensors crowd the real ones out. So there, absent features are filled in
    independently for the ranking."""
    if dataset.is_log or not dataset.is_guided or dataset.searchable.sum() <= MOST_LEADING:
        return dataset
    states, background = (random.choice(dataset.states, count) for count in _USES_SAMPLE)
    try:
        uses = independent(oracle.explained, states, background, job=Unshown(current_job()))
    except ShaplineError:  # An agent need not answer in states that cannot occur.
        return dataset
    return replace(dataset, uses=uses)


def _ranking(dataset: Dataset, columns: Array | slice) -> Array:
    """Each feature's share (n,) in these scores. It is 0 for one that is not worth a first look."""
    explanation = dataset.uses or dataset.analysis.explanation
    shares = replace(explanation, values=explanation.values[:, :, columns]).importance + 1e-12
    if dataset.uses is None:
        return shares
    least = np.sort(shares * dataset.searchable)[-_FEWEST_LEADING]
    return shares * (shares >= min(least, _SLIGHT / len(shares)))


def for_trees(dataset: Dataset, settings: Settings) -> list[Guidance]:
    """For each tree of the scores form."""
    return (_from_shapley if dataset.is_guided else _from_states)(dataset, settings)


def for_outputs(dataset: Dataset, random: np.random.Generator) -> list[Array]:
    """A ranking of the features (n,) for each output. Unguided, each call draws another."""
    spans = dataset.task.score_spans
    if dataset.is_guided:
        return [_ranking(dataset, span) for span in spans]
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
            Guidance(starts, _ranking(dataset, columns), whole.states[:_LANDMARKS], regions)
        )
    return guidance


def _from_states(dataset: Dataset, settings: Settings) -> list[Guidance]:
    """No start, all features alike, and regions that are clusters of the states themselves."""
    states, n = dataset.analysis.explanation.states[:_LANDMARKS], len(dataset.allowed)
    scaled = states / np.maximum(states.std(axis=0), 1e-12)
    regions = k_means(scaled, _REGIONS, settings.seed, starts=1)
    return [Guidance((), np.full(n, 1 / n), states, regions) for _ in groups_of(dataset.task)]
