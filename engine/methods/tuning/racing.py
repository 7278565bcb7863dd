"""Comparing many rules on common seeds, with most episodes spent on the better ones."""

from collections.abc import Callable, Sequence

import numpy as np

from ...core.arrays import Array
from ...rollouts.episodes import BLOCK, Episodes
from ...rules.model import Node
from ..run import Run

_HEAT = 4
_KEPT_SEEDS = 32
_FADING = 0.9
_AGAIN = 0.34
SLACK = 1.6
# Up to this many steps an episode costs little, and has the usual slack.
_SHORT = 200


class Heats:
    """Runs rules on fresh seeds that they all share.

    Episodes are cut a little after the good ones of the last heat ended, so that a rule which
    hovers or gets stuck does not eat the budget. Where longer is better, the cut keeps ahead.
    Continuous actions can also trade time for effort, and a gentler rule that was cut just before
    its goal would look like a failure. So they are not cut while the slower good episodes lead.
    """

    def __init__(self, run: Run, longest: int | None = None) -> None:
        self._run = run
        self._cut = self._longest = longest or run.longest
        self._telling: dict[int, float] = {}
        self._slowness_pays = 0.0
        self.episode_steps = run.episode_steps
        """Their mean length in the last heat."""

    def returns(self, roots: Sequence[Node], episodes: int) -> Array:
        """(rules, episodes), with every rule on the same seeds."""
        return self._play(roots, np.tile(self._run.seeds(episodes), (len(roots), 1)))

    def advantages(self, roots: Sequence[Node], loudest: float, slack: float = SLACK) -> Array:
        """(rules,), how far each is ahead of the others in its four, which share one seed.

        If all shared the same few seeds, a search would chase what suits those. A third of the
        seeds are ones that told rules apart before, since rare failures teach the most. No seed has
        over ``loudest`` times the usual say, or a few crashes would drown every steady gain.
        The next cut is at ``slack`` times the length of the good episodes.
        """
        run, count = self._run, len(roots) // _HEAT
        seeds = run.random.permutation(list(self._telling))[: int(count * _AGAIN)].tolist()
        seeds += run.seeds(count - len(seeds))
        returns = self._play(roots, np.repeat(seeds, _HEAT)[:, None], slack).reshape(count, _HEAT)
        advantages = returns - returns.mean(axis=1, keepdims=True)
        spreads = np.abs(advantages).mean(axis=1)
        for seed, spread in zip(seeds, spreads.tolist(), strict=True):
            self._telling[seed] = (self._telling.get(seed, spread) + spread) * _FADING / 2
        self._telling = dict(sorted(self._telling.items(), key=lambda item: -item[1])[:_KEPT_SEEDS])
        return (advantages / (spreads[:, None] + loudest * np.median(spreads) + 1e-12)).ravel()

    def _play(self, roots: Sequence[Node], seeds: Array, slack: float = SLACK) -> Array:
        run = self._run
        run.check_stop()
        runs = [
            (run.rule(root), row[start : start + BLOCK])
            for root, row in zip(roots, seeds.tolist(), strict=True)
            for start in range(0, len(row), BLOCK)
        ]
        played = Episodes.joined(run.play(runs, cut=self._cut))
        self._move_cut(played, slack)
        self.episode_steps = float(played.lengths.mean())
        return played.returns.reshape(seeds.shape)

    def _move_cut(self, played: Episodes, slack: float) -> None:
        good = played.returns >= np.median(played.returns)
        usual = np.median(played.lengths[good])
        wanted = max(slack * usual + 10, min(SLACK * usual + 10, _SHORT))
        if not self._run.signature.discrete:
            ended = good & (played.lengths < self._cut)
            trend = _correlation(played.lengths[ended], played.returns[ended])
            self._slowness_pays = _FADING * self._slowness_pays + trend
            if self._slowness_pays > 0:
                wanted = self._longest
        self._cut = round(min(self._longest, max(wanted, 0.8 * self._cut + 0.2 * wanted)))


def _correlation(first: Array, second: Array) -> float:
    """Zero where there are too few pairs, or one side does not vary."""
    if len(first) < _HEAT or not (np.ptp(first) and np.ptp(second)):
        return 0.0
    return float(np.corrcoef(first, second)[0, 1])


def _mean(returns: Array) -> Array:
    return returns.mean(axis=-1)


def best_of(
    heats: Heats,
    roots: Sequence[Node],
    steps: float,
    keep: int = 1,
    merit: Callable[[Array], Array] = _mean,
) -> list[Node]:
    """The ``keep`` best, by successive halving in about this many steps. Ties go to the earlier."""
    alive, returns = np.arange(len(roots)), np.empty((len(roots), 0))
    rounds = max(1, int(np.ceil(np.log2(max(len(roots) / keep, 1)))))
    while len(alive) > keep:
        episodes = int(np.clip(steps / rounds / len(alive) / heats.episode_steps, 1, 100))
        returns = np.hstack([returns, heats.returns([roots[i] for i in alive.tolist()], episodes)])
        ahead = np.argsort(-merit(returns), kind="stable")[: max(keep, len(alive) // 2)]
        alive, returns = alive[ahead], returns[ahead]
    return [roots[i] for i in alive.tolist()]
