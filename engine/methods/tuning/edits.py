"""Racing many small edits of a tree, for where return is rugged in its numbers.

An edit that changes no action along a recorded episode would give that episode again, so it is
run only on the episodes that it touches. An exception for a rare failure then costs few steps to
try, and the episodes that it leaves alone add no noise to its gain.
"""

import itertools
from dataclasses import dataclass, field

import numpy as np

from ...core.arrays import Array, some_rows
from ...rollouts.episodes import BLOCK, Episodes
from ...rules.model import Node, terms
from ..racing import successive_halving
from .mutations import with_exception, with_other_numbers, without_a_test
from .tree_search import TreeSearch

_FIRST_EPISODES = 5
_THINNING = 2.5
_FINALISTS = 5
# What a term must earn, in standard deviations of the return.
_TERM_PRICE = 0.002


@dataclass(eq=False)
class Edit:
    """An edit, the recorded episodes that it touches, and its gains on the first of those."""

    root: Node
    touched: Array
    gains: Array = field(default_factory=lambda: np.empty(0))


class Record:
    """Episodes of one tree with all their steps, to measure edits of it against."""

    def __init__(self, search: TreeSearch, root: Node, count: int, cut: int) -> None:
        self._search, self._evaluator, self._cut = search, search.evaluator, cut
        evaluator = search.evaluator
        seeds, rule = evaluator.seeds(count), search.rule(root)
        evaluator.check_stop()
        runs = [(rule, seeds[start : start + BLOCK]) for start in range(0, count, BLOCK)]
        self.episodes = Episodes.joined(evaluator.play(runs, record=True, cut=cut))
        self._states = np.asfortranarray(self.episodes.states)

    def edit(self, root: Node) -> Edit:
        episodes = self.episodes
        differs = self._search.rule(root).act(self._states) != episodes.actions
        touched = np.logical_or.reduceat(differs.any(axis=1), episodes.starts)
        return Edit(root, np.flatnonzero(touched))

    def extend(self, edits: list[Edit], count: int) -> None:
        """Run each on the episodes that it touches, until it has had this many."""
        evaluator, episodes = self._evaluator, self.episodes
        evaluator.check_stop()
        blocks = [
            (edit, edit.touched[start : min(start + BLOCK, count)])
            for edit in edits
            for start in range(len(edit.gains), min(count, len(edit.touched)), BLOCK)
        ]
        runs = [
            (self._search.rule(edit.root), episodes.seeds[rows].tolist()) for edit, rows in blocks
        ]
        for (edit, rows), played in zip(blocks, evaluator.play(runs, cut=self._cut), strict=True):
            edit.gains = np.append(edit.gains, played.returns - episodes.returns[rows])

    def gain(self, edit: Edit) -> float:
        """The edit's gain in mean return over all the episodes."""
        share = len(edit.touched) / len(self.episodes.seeds)
        return float(edit.gains.mean()) * share if share else 0.0

    def finalists(self, roots: list[Node]) -> list[Edit]:
        """The few best, by successive halving."""
        counts = (int(_FIRST_EPISODES * _THINNING**turn) for turn in itertools.count())

        def merits(edits: list[Edit]) -> Array:
            self.extend(edits, next(counts))
            return np.array([self.gain(edit) for edit in edits])

        edits = [edit for edit in map(self.edit, roots) if len(edit.touched)]
        edits = successive_halving(edits, merits, _FINALISTS, _THINNING)
        merits(edits)
        return edits


def edited(search: TreeSearch, root: Node, steps: float, lengths: Array) -> tuple[Node, float]:
    """The tree after the edit that gains most on fresh seeds, and that gain, in about these steps.

    ``lengths`` are those of some of its episodes.
    """
    count = int(np.clip(steps / 8 / lengths.mean(), 3, 400))
    cut = min(search.evaluator.longest, round(1.5 * np.median(lengths) + 10))
    first = Record(search, root, count, cut)
    finalists = first.finalists(_edits(search, root, first.episodes, 5 + count // 3))
    if not finalists:
        return root, 0.0
    second = Record(search, root, count, cut)
    repeats = [second.edit(edit.root) for edit in finalists]
    second.extend(repeats, count)
    price = _TERM_PRICE * second.episodes.returns.std()
    # The first gains won a race, and so are partly luck.
    gains = [
        0.2 * first.gain(one) + 0.8 * second.gain(two) - price * (terms(one.root) - terms(root))
        for one, two in zip(finalists, repeats, strict=True)
    ]
    best = int(np.argmax(gains))
    return (finalists[best].root, gains[best]) if gains[best] > 0 else (root, 0.0)


def _edits(search: TreeSearch, root: Node, episodes: Episodes, count: int) -> list[Node]:
    """Distinct edits within the limit on terms. Exceptions aim at the poor episodes."""
    random, returns = search.evaluator.random, episodes.returns
    rows = some_rows(np.arange(episodes.steps), 3000, random)
    training = search.labelled(episodes.states[rows], episodes.actions[rows])
    shortfalls = np.maximum(returns.mean() - returns, 0) + 0.1 * returns.std() + 1e-12
    odds = np.repeat(shortfalls / episodes.lengths, episodes.lengths)
    edits: dict[Node, None] = {}
    for anchor in random.choice(episodes.states, 4 * count, p=odds / odds.sum()):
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
    return list(edits)
