"""Racing many small edits of a rule, for where return is rugged in its numbers.

An edit that changes no action along a recorded episode would give that episode again, so it is
run only on the episodes that it touches. An exception for a rare failure then costs few steps to
try, and the episodes that it leaves alone add no noise to its gain.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..core.arrays import Array
from ..rollouts.episodes import BLOCK, Episodes
from ..rules.model import Rule
from .evaluator import Evaluator
from .racing import successive_halving

_FIRST_EPISODES = 5
_THINNING = 2.5
_FINALISTS = 5
# What a term must earn, in standard deviations of the return.
_TERM_PRICE = 0.002


@dataclass(eq=False)
class Edit:
    """An edit, the recorded episodes that it touches, and its gains on the first of those."""

    rule: Rule
    touched: Array
    gains: Array = field(default_factory=lambda: np.empty(0))


class Record:
    """Episodes of one rule with all their steps, to measure edits of it against."""

    def __init__(self, evaluator: Evaluator, rule: Rule, count: int, cut: int) -> None:
        self._evaluator, self._cut = evaluator, cut
        seeds = evaluator.seeds(count)
        evaluator.check_stop()
        runs = [(rule, seeds[start : start + BLOCK]) for start in range(0, count, BLOCK)]
        self.episodes = Episodes.joined(evaluator.play(runs, record=True, cut=cut))
        self._states = np.asfortranarray(self.episodes.states)

    def edit(self, rule: Rule) -> Edit:
        episodes = self.episodes
        actions = episodes.actions_of(rule) if rule.cells else rule.act(self._states)
        differs = actions != episodes.actions
        touched = np.logical_or.reduceat(differs.any(axis=1), episodes.starts)
        return Edit(rule, np.flatnonzero(touched))

    def extend(self, edits: list[Edit], count: int) -> None:
        """Run each on the episodes that it touches, until it has had this many."""
        evaluator, episodes = self._evaluator, self.episodes
        evaluator.check_stop()
        blocks = [
            (edit, edit.touched[start : min(start + BLOCK, count)])
            for edit in edits
            for start in range(len(edit.gains), min(count, len(edit.touched)), BLOCK)
        ]
        runs = [(edit.rule, episodes.seeds[rows].tolist()) for edit, rows in blocks]
        for (edit, rows), played in zip(blocks, evaluator.play(runs, cut=self._cut), strict=True):
            edit.gains = np.append(edit.gains, played.returns - episodes.returns[rows])

    def gain(self, edit: Edit) -> float:
        """The edit's gain in mean return over all the episodes."""
        share = len(edit.touched) / len(self.episodes.seeds)
        return float(edit.gains.mean()) * share if share else 0.0

    def finalists(self, rules: list[Rule]) -> list[Edit]:
        """The few best, by successive halving."""
        counts = (int(_FIRST_EPISODES * _THINNING**turn) for turn in itertools.count())

        def merits(edits: list[Edit]) -> Array:
            self.extend(edits, next(counts))
            return np.array([self.gain(edit) for edit in edits])

        edits = [edit for edit in map(self.edit, rules) if len(edit.touched)]
        edits = successive_halving(edits, merits, _FINALISTS, _THINNING)
        merits(edits)
        return edits


def best_edit(
    evaluator: Evaluator,
    rule: Rule,
    propose: Callable[[Episodes, int], list[Rule]],
    steps: float,
    lengths: Array,
) -> tuple[Rule, float]:
    """The rule after the edit that gains most on fresh seeds, and that gain, in about these steps.

    ``propose`` gives so many edits for recorded episodes. ``lengths`` are those of some episodes.
    """
    count = int(np.clip(steps / 8 / lengths.mean(), 3, 400))
    cut = min(evaluator.longest, round(1.5 * np.median(lengths) + 10))
    first = Record(evaluator, rule, count, cut)
    finalists = first.finalists(propose(first.episodes, 5 + count // 3))
    if not finalists:
        return rule, 0.0
    second = Record(evaluator, rule, count, cut)
    repeats = [second.edit(edit.rule) for edit in finalists]
    second.extend(repeats, count)
    price = _TERM_PRICE * second.episodes.returns.std()
    # The first gains won a race, and so are partly luck.
    gains = [
        0.2 * first.gain(one) + 0.8 * second.gain(two) - price * (one.rule.terms - rule.terms)
        for one, two in zip(finalists, repeats, strict=True)
    ]
    best = int(np.argmax(gains))
    return (finalists[best].rule, gains[best]) if gains[best] > 0 else (rule, 0.0)


def anchors(episodes: Episodes, count: int, random: np.random.Generator) -> Array:
    """States for edits to aim at, most of them from the poor episodes, and there from shortly
    before a fault."""
    returns = episodes.returns
    shortfalls = np.maximum(returns.mean() - returns, 0) + 0.1 * returns.std() + 1e-12
    odds = np.repeat(shortfalls / episodes.lengths, episodes.lengths)
    if len(episodes.faults):
        faults = np.repeat(np.where(episodes.faults < 0, np.nan, episodes.faults), episodes.lengths)
        lead = faults + np.repeat(episodes.starts, episodes.lengths) - np.arange(len(odds))
        focus = np.where(lead >= 0, 1 / (1 + abs(lead)), 0)
        odds *= 1 + np.repeat(episodes.lengths, episodes.lengths) * focus
    return random.choice(episodes.states, count, p=odds / odds.sum())
