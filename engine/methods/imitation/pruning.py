"""Taking terms out of a tree, those that cost least first."""

from collections.abc import Iterator

import numpy as np

from ...core.child import heartbeat
from ...core.job import current_job
from ...rules.model import Branch, Highest, Node, terms
from ..trees import choice, matrix_of, replaced, simplified, walk
from .soft import SoftTree
from .training_set import TrainingSet

_SHORTLIST = 4


def pruned(root: Node, training: TrainingSet, most: int, least: int = 0) -> Iterator[Node]:
    """Ever smaller trees, each refitted, from ``most`` terms down to ``least``."""
    while True:
        root = simplified(root, training.states)
        size = terms(root)
        if size <= most:
            yield root
        if size <= max(least, 0):
            return
        heartbeat()
        current_job().check()
        count = max(1, (size - most) // 3, size // 16)
        root = smaller(SoftTree.of(root, training), count)[0].fitted(5).root


def smaller(tree: SoftTree, count: int) -> list[SoftTree]:
    """Ways to drop ``count`` terms or a whole part, by rising loss per term saved."""
    options = [*_without_terms(tree, count), *_without_parts(tree.root, tree.training)]

    def cost(option: SoftTree) -> float:
        saved = tree.terms - option.terms
        return (option.loss - tree.loss) / max(saved, 0.5)

    return sorted(options, key=cost)


def _without_terms(tree: SoftTree, count: int) -> Iterator[SoftTree]:
    """The least useful terms taken out, while the others make up for them.

    This is Optimal Brain Surgeon (Hassibi and Stork 1993).
    """
    free = tree.matrix != 0
    inverse = np.linalg.inv(tree.derivatives(free)[1])
    weights = tree.matrix[free]
    count = min(count, len(weights))
    for first in range(min(_SHORTLIST if count == 1 else 1, len(weights))):
        left, covariance, kept = weights.copy(), inverse.copy(), np.ones(len(weights), bool)
        for _ in range(count):
            variances = np.maximum(covariance.diagonal(), 1e-300)
            i = np.argsort(np.where(kept, left**2 / variances, np.inf), kind="stable")[first]
            shift = covariance[i] / variances[i]
            left -= left[i] * shift
            covariance -= np.outer(shift, covariance[i])
            kept[i] = False
        # Far from the optimum of a quadratic, its correction can do more harm than good.
        yield tree.moved(free, left * kept - weights)
        if first == 0:
            yield tree.moved(free, weights * kept - weights)


def _without_parts(root: Node, training: TrainingSet) -> Iterator[SoftTree]:
    """A test replaced by its busier branch, or a choice without its rarest action."""
    for place, node, _, reaching in walk(root, training.states):
        states = training.states[reaching]
        if isinstance(node, Branch):
            kept = node.then if node.test.over(states).mean() > 0.5 else node.otherwise
        elif isinstance(node, Highest):
            winners = np.argmax([score.over(states) for score in node.scores], axis=0)
            common = np.sort(np.argsort(np.bincount(winners, minlength=len(node.actions)))[1:])
            scores = matrix_of(node, states.shape[1])[common]
            kept = choice([node.actions[i] for i in common], scores)
        else:
            continue
        yield SoftTree.of(replaced(root, place, kept), training)
