"""DAgger (Ross et al. 2011): rules are run, and the agent labels the states that they reach."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TypeVar

import numpy as np

from ..core.arrays import some_rows
from ..rollouts.episodes import BLOCK
from ..tasks.policy import Oracle
from .dataset import Dataset
from .evaluator import Evaluator, timed
from .imitation.training_set import Emphasis, TrainingSet, from_actions, from_scores
from .selection import Trial

T = TypeVar("T")

_STATES = 2400
# In standard errors from the agent's return.
_HOPELESS = -2.5


class Aggregate:
    """The agent's own states, and those that each round's rules reached."""

    def __init__(self, dataset: Dataset, oracle: Oracle, evaluator: Evaluator) -> None:
        self._dataset, self._oracle, self._evaluator = dataset, oracle, evaluator
        self._visited = timed(dataset)
        # Where each round's states end, in those that the evaluator has kept.
        self._ends, self.rounds = [0], 0
        # Where states repeat, as in a table, each can be had, and a rare one matters as much.
        states, rows = np.unique(dataset.states, axis=0, return_index=True)
        is_few = len(states) <= min(_STATES * 3 // 5, len(dataset.states) // 4)
        self.is_tabular = is_few and not dataset.is_log
        if self.is_tabular:
            self._visited = self._visited[rows]

    def training_sets(
        self, groups: Sequence[tuple[int, ...]], emphasis: Emphasis
    ) -> list[TrainingSet]:
        """For each group of outputs: the agent's states, and nearly as many that the rules
        reached, the latest most."""
        dataset, random = self._dataset, self._evaluator.random
        if dataset.is_log:
            return self._logged(groups)
        reached = self._evaluator.reached
        self._ends += [len(reached)] * (len(reached) > self._ends[-1])
        rounds = [np.vstack(reached[start:end]) for start, end in pairwise(self._ends[-6:])]
        recent = [some_rows(rows, 3200 >> i, random) for i, rows in enumerate(rounds[::-1])]
        theirs = some_rows(np.vstack([self._visited[:0], *recent]), _STATES * 2 // 5, random)
        rows = np.vstack([some_rows(self._visited, _STATES - len(theirs), random), theirs])
        if self.is_tabular:
            rows = rows[np.unique(rows[:, :-1], axis=0, return_index=True)[1]]
        states, progress = rows[:, :-1], rows[:, -1] / self._evaluator.episode_steps
        scores = self._oracle.scores(states)
        return [
            from_scores(dataset.task, group, states, scores, dataset.searchable, emphasis, progress)
            for group in groups
        ]

    def _logged(self, groups: Sequence[tuple[int, ...]]) -> list[TrainingSet]:
        """Every other round asks amounts to be as close as the best rule so far makes likely."""
        dataset, evaluator = self._dataset, self._evaluator
        rows = some_rows(np.arange(len(dataset.states)), _STATES, evaluator.random)
        states, actions = dataset.states[rows], dataset.actions[rows]
        sets = [from_actions(dataset.task, g, states, actions, dataset.searchable) for g in groups]
        return (
            [replace(s, tolerated=evaluator.fine_error) for s in sets] if self.rounds % 2 else sets
        )

    def try_out(self, trials: Sequence[Trial], steps: float) -> None:
        """Validate them in at most about this many steps. The hopeless drop out early."""
        evaluator, standard = self._evaluator, self._evaluator.standard
        alive = list({trial.rule.shape: trial for trial in trials}.values())
        most = int(np.clip(steps / evaluator.episode_steps / max(len(alive), 1), 2, BLOCK))
        self.rounds += 1
        for episodes in sorted({2, min(most, 5), most}):
            evaluator.validate(alive, episodes)
            best = max(alive, key=lambda trial: trial.returns[:episodes].mean(), default=None)
            alive = [t for t in alive if t is best or t.gap(standard.agent_returns) > _HOPELESS]
        evaluator.end_round()


def combinations_within(
    options: Sequence[Sequence[T]], cost: Callable[[T], tuple[int, float]], most: int
) -> list[tuple[int, float, tuple[T, ...]]]:
    """One option for each tree, with the least total loss at each total size (a knapsack).

    ``cost`` gives an option's terms and loss. The result has terms, loss and options, by size.
    """
    best: dict[int, tuple[float, tuple[T, ...]]] = {0: (0.0, ())}
    for own in options:
        before, best = best, {}
        for option in own:
            terms, loss = cost(option)
            for size, (total, chosen) in before.items():
                if size + terms <= most and total + loss < best.get(size + terms, (np.inf,))[0]:
                    best[size + terms] = total + loss, (*chosen, option)
    return [(size, loss / len(options), chosen) for size, (loss, chosen) in sorted(best.items())]


def improving(scored: Sequence[tuple[float, T]], gain: float) -> list[T]:
    """Of items in order of size, those with at least this share less loss than the last kept."""
    chosen, bar = [], np.inf
    for loss, item in scored:
        if loss < bar:
            chosen.append(item)
            bar = loss * (1 - gain) - 0.02 * gain
    return chosen


def spread(items: Sequence[T], count: int) -> list[T]:
    """At most ``count``, evenly from the last down."""
    places = np.linspace(len(items) - 1, 0, count + 1)[:-1].round().astype(int)
    return [items[place] for place in dict.fromkeys(places.tolist())] if items else []
