"""A wide search among very small rules, for a way of acting that the agent never found.

A rule is judged by its better episodes alone. Exceptions can mend its rare failures later,
whereas no small edit makes a slow way of acting fast.
"""

import numpy as np

from ...core.arrays import Array
from ...rules.model import Node, terms
from ..imitation.training_set import TrainingSet
from ..racing import Race
from ..trees import matrix_of, simplified, with_matrix
from .mutations import with_other_numbers
from .tree_search import TreeSearch

_GENERATIONS = 4
_PARENTS = 6
_FINDS = 2
_EPISODES_PER_RULE = 8
# With fewer rules in a generation than this, a blind search is not worth its steps.
_FEWEST_RULES = 50


def restarts(
    search: TreeSearch, starts: list[Node], training: TrainingSet, lengths: Array, steps: float
) -> list[Node]:
    """The most promising small trees with the shapes of ``starts``, in about these steps.

    ``training`` and ``lengths`` are from episodes of the best rule so far. If those are too long
    for a wide search, there are no finds.
    """
    cut = min(search.evaluator.longest, round(1.15 * np.median(lengths) + 5))
    count = int(steps / _GENERATIONS / cut / _EPISODES_PER_RULE)
    if count < _FEWEST_RULES or not training.usable[:-1].any():
        return []
    race, random, parents = Race(search.evaluator, cut), search.evaluator.random, starts

    def best(roots: list[Node], steps: float, keep: int) -> list[Node]:
        return [roots[i] for i in race.best(list(map(search.rule, roots)), steps, keep, promise)]

    most = max(search.max_terms // 3, *map(terms, starts))
    for generation in range(_GENERATIONS):
        change = with_other_numbers if generation else _redrawn
        chosen = random.integers(len(parents), size=count).tolist()
        children = (change(parents[i], training, most, random) for i in chosen)
        roots = dict.fromkeys([*parents, *(c for c in children if 0 < terms(c) <= most)])
        parents = best(list(roots), steps / _GENERATIONS, _PARENTS)
    return best(parents, steps / 10, _FINDS)


def promise(returns: Array) -> Array:
    """The mean of the better half of each row."""
    return np.sort(returns)[:, returns.shape[1] // 2 :].mean(axis=1)


def _redrawn(root: Node, training: TrainingSet, most: int, random: np.random.Generator) -> Node:
    """The same shape, with a few random terms in each form."""
    matrix = np.zeros_like(matrix_of(root, training.states.shape[1]))
    usable = np.flatnonzero(training.usable)
    spreads = np.append(training.spreads[:-1], 3.0)
    for row in matrix:
        count = min(len(usable), max(1, most // len(matrix)), random.choice([2, 2, 3]))
        columns = random.choice(usable, count, replace=False)
        row[columns] = random.normal(size=count) / spreads[columns]
    return simplified(with_matrix(root, matrix), training.states)
