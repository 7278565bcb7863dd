"""Checking a tuner's trees on the ledger's seeds, and comparing the results."""

import numpy as np

from ...core.arrays import Array
from ...rules.model import Node
from ..explain import some_rows
from ..imitation.lessons import Lessons, from_actions
from ..ledger import Entry, Ledger, standard_error
from ..run import Run

_SHARE = 0.004
_TOLERANCE = 0.0003


class Checks:
    def __init__(self, run: Run, ledger: Ledger) -> None:
        self._run, self._ledger = run, ledger
        self.episodes = self._affordable()
        self._latest: tuple[Node, Lessons, Array] | None = None

    def entry(self, root: Node) -> Entry:
        """The tree, rounded and validated. One that starts hopelessly gets only a few episodes."""
        ledger = self._ledger
        entry = ledger.entry(root, self.lessons(root).states, _TOLERANCE)
        ledger.validate([entry], self.episodes // 8 + 1)
        leader = ledger.leader()
        if len(entry.returns) < 10 or entry.mean >= leader.mean - 3 * leader.returns.std():
            ledger.validate([entry], self.episodes)
        if entry is ledger.leader():
            self._follow(entry, float(self.lengths(root).mean()))
        return entry

    def _affordable(self) -> int:
        return int(np.clip(_SHARE * self._run.budget / self._run.episode_steps, 3, 400))

    def _follow(self, leader: Entry, steps: float) -> None:
        """Size the checks by the best rule's episodes, which may be quite unlike the agent's."""
        self._run.episode_steps = steps
        if not 0.7 < self._affordable() / self.episodes < 1.3:
            self._ledger.validate([leader], self._affordable())
            self._ledger.enough = self.episodes = self._affordable()

    def lessons(self, root: Node) -> Lessons:
        """States that the tree visits, labelled by itself."""
        return self._visit(root)[1]

    def lengths(self, root: Node) -> Array:
        """Those of a few of its episodes."""
        return self._visit(root)[2]

    def _visit(self, root: Node) -> tuple[Node, Lessons, Array]:
        if self._latest is None or self._latest[0] != root:
            run, rule = self._run, self._run.rule(root)
            (episodes,) = run.play([(rule, run.seeds(self.episodes // 6 + 1))], record=True)
            # The first state of an episode is rare among the rest, and much can hang on it.
            firsts = run.visits.states[np.cumsum(run.visits.lengths) - run.visits.lengths]
            states = np.vstack([some_rows(episodes.states, 5000, run.random), firsts])
            lessons = from_actions(run.signature, states, rule.act(states), run.searchable)
            self._latest = root, lessons, episodes.lengths
        return self._latest


def is_better(entry: Entry, other: Entry, errors: float) -> bool:
    """Whether it is ahead by this many standard errors, and by enough to matter."""
    shared = min(len(entry.returns), len(other.returns))
    gaps = entry.returns[:shared] - other.returns[:shared]
    return bool(gaps.mean() > errors * standard_error(gaps) + negligible(other))


def negligible(entry: Entry) -> float:
    """A gain too small to count, beside the return and beside its spread."""
    return min(0.002 * abs(entry.mean), 0.02 * float(entry.returns.std()))
