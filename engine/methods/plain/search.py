"""Imitation in the plain form. Return plays no part in the fitting: it only chooses."""

import math
from dataclasses import replace

import numpy as np

from ...rules.model import Rule
from ...tasks.policy import Oracle
from ..dagger import Aggregate, combinations_within, improving, spread
from ..dataset import Dataset
from ..evaluator import Evaluator
from ..guidance import for_outputs
from ..imitation.training_set import Emphasis
from ..results import Form
from .frontier import Frontier
from .presentation import Draft
from .shapes import joined, size, without_unused

_EMPHASES: tuple[Emphasis, ...] = ("stakes", "agreement", "stakes", "start", "regret")
# The most batches of attempts in a round, for a task with one output, at the usual effort.
_BATCHES = 6
_FIRST_TERMS = 14
_RULES_PER_ROUND = 4
_TOLERANCE = 0.004
_STARTS_STRICTNESS = 5


class PlainImitation:
    """Gives the evaluator plain rules that are fitted to the agent.

    Starts for tuning are plainer, and have the share ``start_terms`` of the terms. Those that copy
    an agent most closely are more numbers to tune, and often hold a rule at the agent's level.
    """

    form: Form = "plain"

    def __init__(
        self,
        dataset: Dataset,
        oracle: Oracle,
        evaluator: Evaluator,
        effort: float,
        start_terms: float = 0,
    ) -> None:
        self._dataset, self._evaluator = dataset, evaluator
        self._most = math.ceil(evaluator.max_terms * (start_terms or 1))
        self._strictness = _STARTS_STRICTNESS if start_terms else 1
        self._aggregate = Aggregate(dataset, oracle, evaluator)
        self._groups = [(output,) for output in range(len(dataset.task.outputs))]
        given = [*dataset.drafts, *(d for rule in dataset.earlier for d in _drafts_in(rule))]
        self._drafts: list[list[Rule]] = [
            [d for d in given if d.trees[0].outputs == group] for group in self._groups
        ]
        self._round_steps = evaluator.left / 12
        self._batches = _BATCHES * effort

    def take_round(self) -> None:
        self._try_out(self._fit(), _RULES_PER_ROUND)

    def _fit(self) -> list[Frontier]:
        evaluator, number, count = self._evaluator, self._aggregate.rounds, len(self._groups)
        evaluator.check_stop()
        evaluator.begin(f"Fitting plain rules, round {number + 1}")
        sets = self._aggregate.training_sets(self._groups, _EMPHASES[number % len(_EMPHASES)])
        # No tree of several needs all the terms, and the search's time grows with its room.
        most = min(self._most, math.ceil(self._most * 7 / (3 + 4 * count)) + 2)
        if not self._aggregate.is_tabular:
            most = min(most, _FIRST_TERMS + 4 * number)
        frontiers = []
        rankings = for_outputs(self._dataset, evaluator.random)
        for training, drafts, importance in zip(sets, self._drafts, rankings, strict=True):
            frontier = Frontier(training, importance, most, evaluator.pool, self._strictness)
            frontier.refit(drafts)
            if number < 2 or not frontier.materials.features:
                frontier.start(evaluator.random)
            if frontier.materials.features:
                frontier.explore(round(self._batches / count**0.6) or 1, evaluator.random)
            # In a table, the rarest state can matter as much as any.
            is_tabular = self._aggregate.is_tabular
            ladder = improving(frontier.scored, 0.0) if is_tabular else frontier.ladder
            drafts[:] = dict.fromkeys([*ladder, *frontier.rivals, *self._best_list(frontier)])
            frontiers.append(frontier)
        return frontiers

    def _best_list(self, frontier: Frontier) -> list[Rule]:
        """Only a start for tuning needs one."""
        lists = [scored for _, scored in sorted(frontier.lists.items())]
        return improving(lists, 0.03)[-1:] * (self._strictness > 1)

    def _try_out(self, frontiers: list[Frontier], count: int) -> None:
        """Run rules from along the frontier."""
        evaluator, sets = self._evaluator, [frontier.training for frontier in frontiers]
        evaluator.begin(f"Trying plain rules, round {self._aggregate.rounds + 1}")
        options = [frontier.scored for frontier in frontiers]
        joint = combinations_within(options, lambda o: (size(o[1]), o[0]), self._most)
        steps = improving([(loss, [d for _, d in chosen]) for _, loss, chosen in joint], 0.01)
        wanted = np.hstack([training.actions for training in sets])
        trials = []
        lists = [draft for frontier in frontiers for draft in self._best_list(frontier)]
        for drafts in [*spread(steps, count), *[lists] * (len(lists) == len(frontiers))]:
            draft = Draft(joined(drafts), sets[0].states, wanted, evaluator.max_terms)
            trials.append(evaluator.trial(draft(_TOLERANCE), draft))
        self._aggregate.try_out(trials, self._round_steps)


def _drafts_in(rule: Rule) -> list[Rule]:
    """One for each tree of a plain rule."""
    bare = replace(rule, environment="", fail_safe=None)
    trees = rule.trees if rule.form == "plain" else ()
    return [without_unused(replace(bare, trees=(tree,))) for tree in trees]
