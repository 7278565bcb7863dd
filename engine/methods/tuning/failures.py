"""One long, fine climb with the steps that are left over, for a rule that fails now and then."""

import numpy as np

from ..selection import Trial, is_better
from .mutations import with_spare_terms
from .tree_search import TreeSearch

# Shares of the budget: the least that it is worth starting with, and the most that it takes.
_LEAST = 0.1
_MOST = 0.2
# An episode has failed if it is this many interquartile ranges below the median.
_FAILURE = 4
_WITNESSES = 8


def with_fewer_failures(search: TreeSearch, best: Trial) -> Trial | None:
    """The climb's result. A check seldom sees its gain, so it stands unless it is clearly worse.

    The best rule may lead only because it was spared a failure, so those of the next few count.
    """
    evaluator, root = search.evaluator, search.exact(best)
    proven = (trial for trial in search.trials if len(trial.returns) >= search.episodes // 2)
    good = sorted(dict.fromkeys([best, *proven]), key=lambda trial: -trial.mean)[:_WITNESSES]
    if evaluator.left < _LEAST * search.budget or not best.returns.std():
        return None
    if not any(map(_fails_at_times, good)):
        return None
    evaluator.begin("Mending rare failures")
    training = search.training(root)
    root = with_spare_terms(root, training, search.max_terms, evaluator.random)
    evolution = search.evolution(root, training.states, reach=0.7, progress=0.6)
    evolution.run(min(_MOST * search.budget, 0.85 * evaluator.left))
    trial = search.checked(search.root(evolution.rule))
    return None if is_better(best, trial, 1.5) else trial


def _fails_at_times(trial: Trial) -> bool:
    low, median, high = np.percentile(trial.returns, [25, 50, 75])
    return bool(trial.returns.min() < median - _FAILURE * (high - low))
