"""One long, fine climb with the steps that are left over, for a rule that fails now and then."""

import numpy as np

from ..ledger import Entry
from ..run import Run
from .checks import Checks, is_better
from .climber import Climber
from .mutations import with_spare_terms

# Shares of the budget: the least that it is worth starting with, and the most that it takes.
_LEAST = 0.1
_MOST = 0.2
# An episode has failed if it is this many interquartile ranges below the median.
_FAILURE = 4
_WITNESSES = 8


def steadied(run: Run, checks: Checks, best: Entry, entries: list[Entry]) -> Entry | None:
    """The climb's result. A check seldom sees its gain, so it stands unless it is clearly worse.

    The best rule may lead only because it was spared a failure, so those of the next few count.
    """
    proven = (entry for entry in entries if len(entry.returns) >= checks.episodes // 2)
    good = sorted(dict.fromkeys([best, *proven]), key=lambda entry: -entry.mean)[:_WITNESSES]
    if run.left < _LEAST * run.budget or not best.returns.std():
        return None
    if not any(map(_fails_at_times, good)):
        return None
    run.begin("Mending rare failures")
    lessons = checks.lessons(best.root)
    root = with_spare_terms(best.root, lessons, run.max_terms, run.random)
    climber = Climber(run, root, lessons.states, reach=0.7, progress=0.6)
    climber.climb(min(_MOST * run.budget, 0.85 * run.left))
    entry = checks.entry(climber.root)
    return None if is_better(best, entry, 1.5) else entry


def _fails_at_times(entry: Entry) -> bool:
    low, median, high = np.percentile(entry.returns, [25, 50, 75])
    return bool(entry.returns.min() < median - _FAILURE * (high - low))
