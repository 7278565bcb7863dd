"""Racing many small edits of a tree, for where return is rugged in its numbers.

An edit that changes no action along a recorded episode would give that episode again, so it is
run only on the episodes that it touches. An exception for a rare failure then costs few steps to
try, and the episodes that it leaves alone add no noise to its gain.
"""

from dataclasses import dataclass, field

import numpy as np

from ...core.arrays import Array
from ...rollouts.episodes import BLOCK, Episodes
from ...rules.model import Node
from ..explain import some_rows
from ..imitation.lessons import from_actions
from ..run import Run
from ..trees import terms
from .mutations import with_exception, with_other_numbers, without_a_test

_FIRST_EPISODES = 5
_THINNING = 2.5
_FINALISTS = 5
# What a term must earn, in standard deviations of the return.
_TERM_PRICE = 0.002


@dataclass(eq=False)
class Trial:
    """An edit, the recorded episodes that it touches, and its gains on the first of those."""

    root: Node
    touched: Array
    gains: Array = field(default_factory=lambda: np.empty(0))


class Record:
    """Episodes of one tree with all their steps, to measure edits of it against."""

    def __init__(self, run: Run, root: Node, count: int, cut: int) -> None:
        self._run, self._cut = run, cut
        seeds, rule = run.seeds(count), run.rule(root)
        run.check_stop()
        runs = [(rule, seeds[start : start + BLOCK]) for start in range(0, count, BLOCK)]
        self.episodes = Episodes.joined(run.play(runs, record=True, cut=cut))
        self._states = np.asfortranarray(self.episodes.states)

    def trial(self, root: Node) -> Trial:
        episodes = self.episodes
        differs = self._run.rule(root).act(self._states) != episodes.actions
        starts = np.cumsum(episodes.lengths) - episodes.lengths
        touched = np.logical_or.reduceat(differs.reshape(len(differs), -1).any(axis=1), starts)
        return Trial(root, np.flatnonzero(touched))

    def extend(self, trials: list[Trial], count: int) -> None:
        """Run each on the episodes that it touches, until it has had this many."""
        run, episodes = self._run, self.episodes
        run.check_stop()
        blocks = [
            (trial, trial.touched[start : min(start + BLOCK, count)])
            for trial in trials
            for start in range(len(trial.gains), min(count, len(trial.touched)), BLOCK)
        ]
        runs = [(run.rule(trial.root), episodes.seeds[rows].tolist()) for trial, rows in blocks]
        for (trial, rows), played in zip(blocks, run.play(runs, cut=self._cut), strict=True):
            trial.gains = np.append(trial.gains, played.returns - episodes.returns[rows])

    def gain(self, trial: Trial) -> float:
        """The edit's gain in mean return over all the episodes."""
        share = len(trial.touched) / len(self.episodes.seeds)
        return float(trial.gains.mean()) * share if share else 0.0

    def finalists(self, roots: list[Node]) -> list[Trial]:
        """The few best, by successive halving."""
        trials, count = [t for t in map(self.trial, roots) if len(t.touched)], _FIRST_EPISODES
        while True:
            self.extend(trials, count)
            trials.sort(key=lambda trial: -self.gain(trial))
            if len(trials) <= _FINALISTS:
                return trials
            trials = trials[: max(_FINALISTS, int(len(trials) / _THINNING))]
            count = int(count * _THINNING)


def edited(run: Run, root: Node, steps: float, lengths: Array) -> tuple[Node, float]:
    """The tree after the edit that gains most on fresh seeds, and that gain, in about these steps.

    ``lengths`` are those of some of its episodes.
    """
    count = int(np.clip(steps / 8 / lengths.mean(), 3, 400))
    cut = min(run.longest, round(1.5 * np.median(lengths) + 10))
    first = Record(run, root, count, cut)
    finalists = first.finalists(_edits(run, root, first.episodes, 5 + count // 3))
    if not finalists:
        return root, 0.0
    second = Record(run, root, count, cut)
    repeats = [second.trial(trial.root) for trial in finalists]
    second.extend(repeats, count)
    price = _TERM_PRICE * second.episodes.returns.std()
    # The first gains won a race, and so are partly luck.
    gains = [
        0.2 * first.gain(one) + 0.8 * second.gain(two) - price * (terms(one.root) - terms(root))
        for one, two in zip(finalists, repeats, strict=True)
    ]
    best = int(np.argmax(gains))
    return (finalists[best].root, gains[best]) if gains[best] > 0 else (root, 0.0)


def _edits(run: Run, root: Node, episodes: Episodes, count: int) -> list[Node]:
    """Distinct edits within the limit on terms. Exceptions aim at the poor episodes."""
    random, returns = run.random, episodes.returns
    rows = some_rows(np.arange(episodes.steps), 3000, random)
    lessons = from_actions(
        run.signature, episodes.states[rows], episodes.actions[rows], run.searchable
    )
    shortfalls = np.maximum(returns.mean() - returns, 0) + 0.1 * returns.std() + 1e-12
    odds = np.repeat(shortfalls / episodes.lengths, episodes.lengths)
    edits: dict[Node, None] = {}
    for anchor in random.choice(episodes.states, 4 * count, p=odds / odds.sum()):
        kind = random.random()
        if kind < 0.5 and terms(root) < run.max_terms:
            edit = with_exception(root, lessons, anchor, random)
        elif kind < 0.97:
            edit = with_other_numbers(root, lessons, run.max_terms, random)
        else:
            edit = without_a_test(root, lessons, random)
        if edit != root and terms(edit) <= run.max_terms:
            edits[edit] = None
        if len(edits) == count:
            break
    return list(edits)
