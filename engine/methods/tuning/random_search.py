"""A search on one linear formula per output, for long episodes of continuous control.

It is Augmented Random Search (Mania et al. 2018). A budget pays for few such episodes, so every
candidate moves all the numbers, and only the better half of the directions is followed.
"""

import numpy as np

from ...core.arrays import Array, some_rows
from ...rules.model import Formulas, Rule
from ..trees import linear, matrix_of
from .scales import output_spans, spreads_among
from .tree_search import TreeSearch

_PAIRS = 14
# The schedule ends after this share of the budget.
_SHARE = 0.6
# At the start of the schedule and at its end. Widths are shares of an output's range.
_WIDTHS = (0.05, 0.035)
_RATES = (1.0, 0.35)
_HORIZONS = (0.2, 0.7)
_AVERAGED = 10
# Up to this far into the schedule, a step counts only for what it earns above doing nothing.
_TOLLED = 0.5

_ROUNDS = 8
_EPISODES = 3
_RIDGE = 0.03


def gentle_start(search: TreeSearch) -> Formulas:
    """A linear imitation of the agent with small weights: the best of a few rounds of DAgger.

    The closest imitation has large weights that cancel on the agent's states. It is thrown by
    any other state, and a search from it finds only how to stand still.
    """
    evaluator, usable = search.evaluator, search.dataset.searchable & ~search.dataset.task.unordered
    states = some_rows(search.dataset.states, 3000, evaluator.random)
    returns: dict[Formulas, float] = {}
    for _ in range(_ROUNDS):
        root = _ridge_fit(
            states, search.oracle.act(states)[:, search.group], usable, search.max_terms
        )
        (played,) = evaluator.play([(search.rule(root), evaluator.seeds(_EPISODES))], record=True)
        returns[root] = float(played.returns.mean())
        episodes = np.split(played.states, np.cumsum(played.lengths)[:-1])
        states = np.vstack([states, *(episode[:300] for episode in episodes)])
    return max(returns, key=lambda root: returns[root])


def _ridge_fit(states: Array, actions: Array, allowed: Array, most: int) -> Formulas:
    """With the ``most`` terms that count most, the constants first."""
    inputs = np.column_stack([states, np.ones(len(states))])
    gram = inputs.T @ inputs / len(inputs) + np.diag(_RIDGE * inputs.var(axis=0) + 1e-12)
    moments = actions.T @ inputs / len(inputs)

    def fitted(present: Array) -> Array:
        matrix = np.zeros(present.shape)
        for row, moment, used in zip(matrix, moments, present, strict=True):
            row[used] = np.linalg.solve(gram[np.ix_(used, used)], moment[used])
        return matrix

    present = np.tile(np.append(allowed, True), (len(moments), 1))
    influence = np.abs(fitted(present)) * inputs.std(axis=0)
    influence[:, -1] = np.inf
    present.flat[np.argsort(-influence, axis=None, kind="stable")[most:]] = False
    return _formulas(fitted(present))


class RandomSearch:
    """Moves the formulas' non-zero numbers. It is driven as an `EvolutionStrategy` is."""

    def __init__(self, search: TreeSearch, root: Formulas, states: Array) -> None:
        self._search, self._evaluator, self.progress = search, search.evaluator, 0.0
        self._visited = search.dataset.states
        self._centres = [matrix_of(root, states.shape[1])]
        self._present = self._centres[0] != 0
        self._middle, self._spreads = states.mean(axis=0), spreads_among(states, self._visited)
        self._endless, self._idle_reward = True, _idle_reward(search)
        # A candidate whose states run away must not set the size of later steps.
        middle, reach = self._visited.mean(axis=0), 100 * self._visited.std(axis=0)
        self._plausible = middle - reach, middle + reach

    @property
    def rule(self) -> Rule:
        """The mean of the search's latest centres, which averages out its noise."""
        count = min(_AVERAGED, 1 + len(self._centres) // 5)
        return self._search.rule(_formulas(np.mean(self._centres[-count:], axis=0)))

    def run(self, steps: float) -> None:
        """Generations for about this many steps."""
        evaluator, end = self._evaluator, self._evaluator.steps + steps
        while evaluator.steps < end:
            before = evaluator.steps
            self._generation()
            self.progress += (evaluator.steps - before) / (_SHARE * self._search.budget)

    def _generation(self) -> None:
        schedules = (_WIDTHS, _RATES, _HORIZONS)
        width, rate, horizon = (a * (b / a) ** min(self.progress, 1) for a, b in schedules)
        centre, moves = self._centres[-1], width * self._moves()
        returns = self._returns(centre + np.stack([moves, -moves], axis=1), horizon)
        better = np.argsort(-returns.max(axis=1), kind="stable")[: _PAIRS // 2]
        gaps = (returns[better, 0] - returns[better, 1]) / (returns[better].std() + 1e-12)
        self._centres.append(centre + rate * np.tensordot(gaps, moves[better], 1) / len(better))

    def _moves(self) -> Array:
        """(pairs, k, n + 1). Each changes an output by about its range, on the usual states."""
        evaluator, present = self._evaluator, self._present
        sizes = output_spans(self._search.amounts) / np.sqrt(np.maximum(present.sum(axis=1), 1))
        moves = evaluator.random.normal(size=(_PAIRS, *present.shape)) * present * sizes[:, None]
        moves[..., :-1] /= self._spreads
        moves[..., -1] -= moves[..., :-1] @ self._middle * present[:, -1]
        return moves

    def _returns(self, pairs: Array, horizon: float) -> Array:
        """(pairs, 2), with one seed for each pair.

        Where no episode has ever ended before the limit, its first part stands for the whole.
        """
        evaluator = self._evaluator
        evaluator.check_stop()
        cut = max(1, round(horizon * evaluator.longest)) if self._endless else evaluator.longest
        runs = [
            (self._search.rule(_formulas(matrix)), [seed])
            for pair, seed in zip(pairs, evaluator.seeds(_PAIRS), strict=True)
            for matrix in pair
        ]
        played = evaluator.play(runs, record=True, cut=cut)
        self._endless &= all(episode.steps == cut for episode in played)
        states = np.vstack([episode.states for episode in played]).clip(*self._plausible)
        self._middle += 0.1 * (states.mean(axis=0) - self._middle)
        self._spreads += 0.1 * (spreads_among(states, self._visited) - self._spreads)
        toll = self._idle_reward * max(0.0, 1 - self.progress / _TOLLED)
        return np.reshape([e.returns - toll * e.steps for e in played], (_PAIRS, 2))


def _idle_reward(search: TreeSearch) -> float:
    """What a step earns with every output at zero, if anything.

    Where merely lasting pays, standing still beats a young gait that falls, and is a dead end.
    """
    evaluator, idle = search.evaluator, _formulas(np.zeros((len(search.group), 1)))
    (played,) = evaluator.play([(search.rule(idle), evaluator.seeds(_EPISODES))])
    return max(0.0, float(played.returns.sum()) / played.steps)


def _formulas(matrix: Array) -> Formulas:
    return Formulas(tuple(map(linear, matrix)))
