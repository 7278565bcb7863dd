"""A search on one linear formula per output, for long episodes of continuous control.

It is Augmented Random Search (Mania et al. 2018). A budget pays for few such episodes, so every
candidate moves all the numbers, and only the better half of the directions is followed.
"""

import numpy as np

from ...core.arrays import Array, some_rows
from ...rules.model import Formulas, Rule, Tree
from ...tasks.outputs import Amount
from ...tasks.policy import Oracle
from ...tasks.task import Task
from ..dataset import Dataset
from ..evaluator import Evaluator
from ..trees import linear, matrix_of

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
_LONG_EPISODE = 500


def is_gait(task: Task, lengths: Array) -> bool:
    """Whether every output is an amount, and the agent's episodes are long."""
    amounts = all(isinstance(output, Amount) for output in task.outputs)
    return amounts and bool(lengths.mean() >= _LONG_EPISODE)


def idle_rule(task: Task) -> Rule:
    """Every output is zero."""
    return _linear_rule(np.zeros((len(task.outputs), 1)), task)


def gentle_start(dataset: Dataset, oracle: Oracle, evaluator: Evaluator) -> Rule:
    """A linear imitation of the agent with small weights: the best of a few rounds of DAgger.

    The closest imitation has large weights that cancel on the agent's states. It is thrown by
    any other state, and a search from it finds only how to stand still.
    """
    usable = dataset.searchable & ~dataset.task.unordered
    states = some_rows(dataset.states, 3000, evaluator.random)
    returns: dict[Rule, float] = {}
    for _ in range(_ROUNDS):
        matrix = _ridge_fit(states, oracle.act(states), usable, evaluator.max_terms)
        rule = _linear_rule(matrix, dataset.task)
        (played,) = evaluator.play([(rule, evaluator.seeds(_EPISODES))], record=True)
        returns[rule] = float(played.returns.mean())
        episodes = np.split(played.states, np.cumsum(played.lengths)[:-1])
        states = np.vstack([states, *(episode[:300] for episode in episodes)])
    return max(returns, key=lambda rule: returns[rule])


def _ridge_fit(states: Array, actions: Array, allowed: Array, most: int) -> Array:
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
    return fitted(present)


class RandomSearch:
    """Moves the formulas' non-zero numbers. It is driven as an `EvolutionStrategy` is."""

    def __init__(
        self, dataset: Dataset, evaluator: Evaluator, start: Rule, states: Array, budget: float
    ) -> None:
        self._task, self._evaluator, self._budget = dataset.task, evaluator, budget
        self._amounts = [o for o in dataset.task.outputs if isinstance(o, Amount)]
        self._visited, self.progress = dataset.states, 0.0
        self._centres = [matrix_of(start.trees[0].root, states.shape[1])]
        self._present = self._centres[0] != 0
        self._middle, self._spreads = states.mean(axis=0), self._spreads_in(states)
        self._endless, self._idle_reward = True, _idle_reward(dataset.task, evaluator)
        # A candidate whose states run away must not set the size of later steps.
        middle, reach = self._visited.mean(axis=0), 100 * self._visited.std(axis=0)
        self._plausible = middle - reach, middle + reach

    @property
    def rule(self) -> Rule:
        """The mean of the search's latest centres, which averages out its noise."""
        count = min(_AVERAGED, 1 + len(self._centres) // 5)
        return _linear_rule(np.mean(self._centres[-count:], axis=0), self._task)

    def run(self, steps: float) -> None:
        """Generations for about this many steps."""
        evaluator, end = self._evaluator, self._evaluator.steps + steps
        while evaluator.steps < end:
            before = evaluator.steps
            self._generation()
            self.progress += (evaluator.steps - before) / (_SHARE * self._budget)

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
        spans = [o.high - o.low if o.is_bounded else 2.0 for o in self._amounts]
        sizes = np.array(spans) / np.sqrt(np.maximum(present.sum(axis=1), 1))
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
            (_linear_rule(matrix, self._task), [seed])
            for pair, seed in zip(pairs, evaluator.seeds(_PAIRS), strict=True)
            for matrix in pair
        ]
        played = evaluator.play(runs, record=True, cut=cut)
        self._endless &= all(episode.steps == cut for episode in played)
        states = np.vstack([episode.states for episode in played]).clip(*self._plausible)
        self._middle += 0.1 * (states.mean(axis=0) - self._middle)
        self._spreads += 0.1 * (self._spreads_in(states) - self._spreads)
        toll = self._idle_reward * max(0.0, 1 - self.progress / _TOLLED)
        return np.reshape([e.returns - toll * e.steps for e in played], (_PAIRS, 2))

    def _spreads_in(self, states: Array) -> Array:
        """Each feature's, kept well above zero. A constant's is 1."""
        usual = self._visited.std(axis=0)
        return np.where(usual > 0, np.maximum(states.std(axis=0), 0.05 * usual), 1.0)


def _idle_reward(task: Task, evaluator: Evaluator) -> float:
    """What a step earns with every output at zero, if anything.

    Where merely lasting pays, standing still beats a young gait that falls, and is a dead end.
    """
    (played,) = evaluator.play([(idle_rule(task), evaluator.seeds(_EPISODES))])
    return max(0.0, float(played.returns.sum()) / played.steps)


def _linear_rule(matrix: Array, task: Task) -> Rule:
    return Rule((Tree(tuple(range(len(matrix))), Formulas(tuple(map(linear, matrix)))),), task)
