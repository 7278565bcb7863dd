"""One line of descent from a starting rule, which climbs and edits by turns."""

from functools import partial

import numpy as np

from ...core.arrays import some_rows
from ...rollouts.episodes import Episodes
from ...rules.model import Node, Rule, terms
from ..edits import anchors, best_edit
from ..evolution import EvolutionStrategy
from ..selection import Trial, is_better, negligible
from ..trees import shape_of
from .mutations import (
    with_every_action,
    with_exception,
    with_other_numbers,
    with_spare_terms,
    without_a_test,
)
from .random_search import RandomSearch, gentle_start
from .tree_search import TreeSearch

# Turns in a row that may bring no gain.
_PATIENCE_IN_EDITING = 4
_PATIENCE_IN_CLIMBING = 2
_FINE = 0.35
# Up to this far into a climb, a part of the tree that falls idle is replaced.
_EARLY = 0.4


class Descent:
    """``best`` is its latest rule that was not clearly a step back."""

    def __init__(self, search: TreeSearch, start: Trial, climbing: bool) -> None:
        self._search = search
        self.best, self.turns, self.gain, self.finished = start, 0, 0.0, False
        self._optimiser: EvolutionStrategy | RandomSearch | None = None
        self._climbed = self._climb_from = start
        self._misses, self._tried_fine = 0, False
        if climbing:
            self._start_climbing(1.0, 0.0)

    @classmethod
    def by_random_search(cls, search: TreeSearch) -> "Descent":
        """A line whose first climb is a `RandomSearch`'s, from a start of its own."""
        root = gentle_start(search)
        line = cls(search, search.checked(root), climbing=False)
        line._optimiser = RandomSearch(search, root, search.training(root).states)
        return line

    @property
    def climbing(self) -> bool:
        return self._optimiser is not None

    def take_turn(self, steps: float) -> None:
        before = self.best
        if self._optimiser:
            self._climb(self._optimiser, steps)
        else:
            self._edit(steps)
        self.turns, self.gain = self.turns + 1, max(0.0, self.best.mean - before.mean)

    def _start_climbing(self, reach: float, progress: float) -> None:
        self._optimiser = self._optimiser_at(self._search.exact(self.best), reach, progress)
        self._climb_from, self._misses = self.best, 0

    def _optimiser_at(self, root: Node, reach: float, progress: float) -> EvolutionStrategy:
        search, training = self._search, self._search.training(root)
        if progress < _EARLY:
            root = with_every_action(root, training, search.max_terms)
        root = with_spare_terms(root, training, search.max_terms, search.evaluator.random)
        return search.evolution(root, training.states, reach, progress)

    def _climb(self, optimiser: EvolutionStrategy | RandomSearch, steps: float) -> None:
        """A climb that has shown a gain runs to its end, since checks miss the small late ones."""
        optimiser.run(steps)
        search = self._search
        trial = search.checked(root := search.root(optimiser.rule))
        gained = is_better(trial, self._climb_from, 2)
        if trial.mean > self.best.mean or (gained and not is_better(self.best, trial, 1.5)):
            self.best = trial
        self._misses = 0 if gained else self._misses + 1 + is_better(self._climb_from, trial, 3)
        if self._misses >= _PATIENCE_IN_CLIMBING or optimiser.progress >= 1:
            self._optimiser, self._climbed = None, self.best
            # After a long climb that paid, edits have less to find.
            self._misses = _PATIENCE_IN_EDITING // 2 if gained else 0
        elif optimiser.progress < _EARLY and shape_of(search.root(trial.rule)) != shape_of(root):
            self._optimiser = self._optimiser_at(root, 1.0, optimiser.progress)

    def _edit(self, steps: float) -> None:
        best, search, before = self.best, self._search, self._search.exact(self.best)
        propose, lengths = partial(_edits, search, before), search.lengths(before)
        edit, gain = best_edit(search.evaluator, search.rule(before), propose, steps, lengths)
        root = search.root(edit)
        if root != before and not is_better(best, trial := search.checked(root), 1.5):
            self.best = trial
        gained = gain > negligible(best) and self.best.mean > best.mean + negligible(best)
        self._misses = 0 if gained else self._misses + 1
        if self._misses < _PATIENCE_IN_EDITING:
            return
        # A fine climb is worth a try unless one has failed, or one has paid and ended near here.
        paid = is_better(self._climbed, self._climb_from, 2)
        if is_better(self.best, self._climbed, 2) if paid else not self._tried_fine:
            self._tried_fine = True
            self._start_climbing(_FINE, _EARLY)
        else:
            self.finished = True


def _edits(search: TreeSearch, root: Node, episodes: Episodes, count: int) -> list[Rule]:
    """Distinct edits within the limit on terms."""
    random = search.evaluator.random
    rows = some_rows(np.arange(episodes.steps), 3000, random)
    training = search.labelled(episodes.states[rows], episodes.actions[rows])
    edits: dict[Node, None] = {}
    for anchor in anchors(episodes, 4 * count, random):
        kind = random.random()
        if kind < 0.5 and terms(root) < search.max_terms:
            edit = with_exception(root, training, anchor, random)
        elif kind < 0.97:
            edit = with_other_numbers(root, training, search.max_terms, random)
        else:
            edit = without_a_test(root, training, random)
        if edit != root and terms(edit) <= search.max_terms:
            edits[edit] = None
        if len(edits) == count:
            break
    return list(map(search.rule, edits))
