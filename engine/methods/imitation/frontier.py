"""The tree with the fewest mistakes at each size, and the search that improves on it."""

from collections.abc import Iterable

import numpy as np

from ...core.workers import WorkerPool
from ...rules.model import Node, terms
from ..cart import pruning_path, splits_of
from ..dagger import improving
from ..trees import simplified
from .growing import Hints, leading_inputs, leaf_for, with_more_terms, with_new_part
from .pruning import pruned
from .soft import SoftTree
from .training_set import TrainingSet

Scored = tuple[float, Node]

# Attempts run in batches of this size however many workers there are, so that a seed repeats.
_BATCH = 4


class Frontier:
    """Trees of at most ``most`` terms for one training set."""

    def __init__(self, training: TrainingSet, hints: Hints, most: int, pool: WorkerPool) -> None:
        self.training, self.hints, self.most, self.pool = training, hints, most, pool
        self._best: dict[int, Scored] = {}

    def start(self, roots: Iterable[Node]) -> None:
        """Begin with one linear rule and with these trees, each pruned to nothing.

        `linear` is then the largest version of the first that is within the limit.
        """
        linear_rule = leaf_for(self.training, leading_inputs(self.training, self.hints))
        tasks = [(root, self.training, self.most) for root in (linear_rule, *roots)]
        paths = self.pool.compute(_from_scratch, tasks)
        self.linear = paths[0][0][1]
        self._enter(paths)

    def start_from_categories(self, random: np.random.Generator) -> None:
        """Enter CART's trees, if there are categories: a smooth fit cannot find tests on them."""
        training = self.training
        if (training.allowed & training.task.unordered).any():
            seeds = random.integers(2**31, size=_BATCH).tolist()
            self._enter(
                self.pool.compute(_from_cart, [(training, self.most, seed) for seed in seeds])
            )

    def refit(self, roots: list[Node]) -> None:
        """Enter these trees, fitted again."""
        tasks = [(roots[i::_BATCH], self.training) for i in range(_BATCH)]
        self._enter(self.pool.compute(_refitted, tasks))

    def explore(self, random: np.random.Generator) -> None:
        """Grow a few trees on the frontier, and prune each back to below where it began."""
        parents = self.steps(0.02)
        tasks = [
            (parents[random.integers(len(parents))], self.training, self.hints, self.most, seed)
            for seed in random.integers(2**32, size=_BATCH)
        ]
        self._enter(self.pool.compute(_regrown, tasks))

    @property
    def scored(self) -> list[Scored]:
        """The best tree at each size with its mistakes, smallest first."""
        return [scored for _, scored in sorted(self._best.items())]

    def steps(self, gain: float = 0.0) -> list[Node]:
        """Smallest first, each with at least this share fewer mistakes than the one before."""
        return improving(self.scored, gain)

    def _enter(self, batches: list[list[Scored]]) -> None:
        for loss, root in (scored for batch in batches for scored in batch):
            size = terms(root)
            if size <= self.most and loss < self._best.get(size, (np.inf,))[0]:
                self._best[size] = loss, root


def _scored(roots: Iterable[Node], training: TrainingSet) -> list[Scored]:
    return [(training.mistakes(training.act(root)), root) for root in roots]


def _from_scratch(root: Node, training: TrainingSet, most: int) -> list[Scored]:
    return _scored(pruned(SoftTree.of(root, training).fitted(30).root, training, most), training)


def _from_cart(training: TrainingSet, most: int, seed: int) -> list[Scored]:
    """Uneven weights make each tree another, and a greedy tree is often far from the smallest."""
    task, group, states = training.task, training.group, training.states
    weights = training.weights * np.random.default_rng(seed).lognormal(0, 0.5, len(states))
    splits = splits_of(task, training.allowed)
    path = pruning_path(task, group, states, training.actions, splits, most, seed, weights)
    return _scored((pruning.root for pruning in path), training)


def _refitted(roots: list[Node], training: TrainingSet) -> list[Scored]:
    fitted = (SoftTree.of(root, training).fitted(8).root for root in roots)
    return _scored((simplified(root, training.states) for root in fitted), training)


def _regrown(root: Node, training: TrainingSet, hints: Hints, most: int, seed: int) -> list[Scored]:
    random, size = np.random.default_rng(seed), terms(root)
    grown = root
    if random.random() < 0.25:
        grown = with_more_terms(root, training, 2 + size // 4)
    if terms(grown) <= size:
        grown = with_new_part(root, training, hints, random)
        if random.random() < 0.3:
            grown = with_new_part(grown, training, hints, random)
    return _scored(pruned(grown, training, most, least=size - 2 - size // 6), training)
