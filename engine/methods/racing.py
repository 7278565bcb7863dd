"""Comparing many rules on common seeds, with most episodes spent on the better ones."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from ..core.arrays import Array
from ..rollouts.episodes import BLOCK, Episodes
from ..rules.model import Rule
from ..tasks.outputs import Amount
from .evaluator import Evaluator

T = TypeVar("T")

_HEAT = 4
_FADING = 0.9
SLACK = 1.6
# Up to this many steps an episode costs little, and has the usual slack.
_SHORT = 200


def successive_halving(
    contenders: Sequence[T], merits: Callable[[list[T]], Array], keep: int, thinning: float = 2
) -> list[T]:
    """The ``keep`` best. Each round, ``merits`` plays those that are left some more, and rates
    them. Ties go to the earlier."""
    alive = list(contenders)
    while len(alive) > keep:
        ahead = np.argsort(-merits(alive), kind="stable")[: max(keep, int(len(alive) / thinning))]
        alive = [alive[i] for i in ahead.tolist()]
    return alive


def _mean(returns: Array) -> Array:
    return returns.mean(axis=-1)


class Race:
    """Runs rules on fresh seeds that they all share.

    Episodes are cut a little after the good ones of the last heat ended, so that a rule which
    hovers or gets stuck does not eat the budget. Where longer is better, the cut keeps ahead.
    Continuous actions can also trade time for effort, and a gentler rule that was cut just before
    its goal would look like a failure. So they are not cut while the slower good episodes lead.
    """

    def __init__(self, evaluator: Evaluator, longest: int | None = None) -> None:
        self._evaluator = evaluator
        self._cut = self._longest = longest or evaluator.longest
        self._slowness_pays = 0.0
        self.episode_steps = evaluator.episode_steps
        """Their mean length in the last heat."""

    def returns(self, rules: Sequence[Rule], episodes: int) -> Array:
        """(rules, episodes), with every rule on the same seeds."""
        return self._play(rules, np.tile(self._evaluator.seeds(episodes), (len(rules), 1)))

    def best(
        self,
        rules: Sequence[Rule],
        steps: float,
        keep: int = 1,
        merit: Callable[[Array], Array] = _mean,
    ) -> list[int]:
        """The places of the ``keep`` best, found in about this many steps."""
        returns = [np.empty(0)] * len(rules)
        rounds = max(1, int(np.ceil(np.log2(max(len(rules) / keep, 1)))))

        def merits(alive: list[int]) -> Array:
            episodes = int(np.clip(steps / rounds / len(alive) / self.episode_steps, 1, 100))
            for i, more in zip(
                alive, self.returns([rules[i] for i in alive], episodes), strict=True
            ):
                returns[i] = np.append(returns[i], more)
            return merit(np.array([returns[i] for i in alive]))

        return successive_halving(range(len(rules)), merits, keep)

    def advantages(self, rules: Sequence[Rule], loudest: float, slack: float = SLACK) -> Array:
        """(rules,), how far each is ahead of the others in its four, which share one seed.

        If all shared the same few seeds, a search would chase what suits those. No seed has
        over ``loudest`` times the usual say, or a few crashes would drown every steady gain.
        The next cut is at ``slack`` times the length of the good episodes.
        """
        seeds = self._evaluator.seeds(count := len(rules) // _HEAT)
        returns = self._play(rules, np.repeat(seeds, _HEAT)[:, None], slack).reshape(count, _HEAT)
        advantages = returns - returns.mean(axis=1, keepdims=True)
        spreads = np.abs(advantages).mean(axis=1)
        return (advantages / (spreads[:, None] + loudest * np.median(spreads) + 1e-12)).ravel()

    def _play(self, rules: Sequence[Rule], seeds: Array, slack: float = SLACK) -> Array:
        evaluator = self._evaluator
        evaluator.check_stop()
        runs = [
            (rule, row[start : start + BLOCK])
            for rule, row in zip(rules, seeds.tolist(), strict=True)
            for start in range(0, len(row), BLOCK)
        ]
        played = Episodes.joined(evaluator.play(runs, cut=self._cut))
        has_amounts = any(isinstance(output, Amount) for output in rules[0].task.outputs)
        self._move_cut(played, slack, has_amounts)
        self.episode_steps = float(played.lengths.mean())
        return played.returns.reshape(seeds.shape)

    def _move_cut(self, played: Episodes, slack: float, has_amounts: bool) -> None:
        good, visits = _better_half(played), self._evaluator.visits
        usual, theirs = np.median(played.lengths[good]), _better_half(visits)
        # Where even the good episodes dawdle, the agent's show how long the task takes.
        if played.returns[good].mean() < visits.returns[theirs].mean() and np.ptp(played.returns):
            usual = min(usual, np.median(visits.lengths[theirs]))
        wanted = max(slack * usual + 10, min(SLACK * usual + 10, _SHORT))
        if has_amounts:
            ended = good & (played.lengths < self._cut)
            trend = _correlation(played.lengths[ended], played.returns[ended])
            self._slowness_pays = _FADING * self._slowness_pays + trend
            if self._slowness_pays > 0:
                wanted = self._longest
        self._cut = round(min(self._longest, max(wanted, 0.5 * self._cut + 0.5 * wanted)))


def _better_half(episodes: Episodes) -> Array:
    return episodes.returns >= np.median(episodes.returns)


def _correlation(first: Array, second: Array) -> float:
    """Zero where there are too few pairs, or one side does not vary."""
    if len(first) < _HEAT or not (np.ptp(first) and np.ptp(second)):
        return 0.0
    return float(np.corrcoef(first, second)[0, 1])
