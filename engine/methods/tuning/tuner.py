"""Tuning rules for return.

Shape is the lever, and a shape shows its worth only once its numbers are tuned. So several shapes
from the imitation take turns, and the worst drops out after each round.
"""

from collections.abc import Callable

import numpy as np

from ...core.arrays import Array
from ...rules.model import Branch, Rule
from ...tasks.policy import Oracle
from ..dataset import Dataset
from ..evaluator import Evaluator
from ..plain.presentation import Draft
from ..plain.shapes import is_list
from ..racing import Race, successive_halving
from ..rounding import Fitted
from ..selection import Trial
from .gaits import gentle_start, is_gait
from .lineage import TURN, Lineage, exact_rule

_SHAPES = 3
_RACED = 12
# Shares of the steps.
_CHECK = 0.005
_LOOKING_BACK = 0.045
# How far into its schedule a search is that is continued.
_CONTINUED = 0.5


def tune(dataset: Dataset, oracle: Oracle, evaluator: Evaluator, steps: float) -> list[Trial]:
    """The best rule in these steps, if there was any to start from."""
    lineages: list[Lineage] = []
    leaders: list[Lineage] = []
    standard = evaluator.standard

    def size_checks(episode_steps: float) -> None:
        standard.enough = int(np.clip(_CHECK * steps / episode_steps, 3, 400))

    def merits(alive: list[Lineage]) -> Array:
        for lineage in alive:
            lineage.take_turn()
        top = max(alive, key=lambda lineage: lineage.best.mean)
        size_checks(top.episode_steps)
        evaluator.validate([lineage.best for lineage in alive], standard.enough)
        return np.array([lineage.best.mean for lineage in alive])

    evaluator.begin("Tuning for return")
    size_checks(evaluator.episode_steps)
    with evaluator.spending((1 - _LOOKING_BACK) * steps):
        if dataset.earlier:
            lineages.append(Lineage(dataset, evaluator, dataset.earlier[0], steps, _CONTINUED))
        elif is_gait(dataset.task, dataset.lengths) and evaluator.settings.form != "plain":
            start = gentle_start(dataset, oracle, evaluator)
            lineages.append(Lineage(dataset, evaluator, start, steps, as_gait=True))
            lineages += (
                Lineage(dataset, evaluator, rule, steps) for rule in _starts(evaluator, steps, 1)
            )
        else:
            starts = _starts(evaluator, steps, _SHAPES)
            lineages += (Lineage(dataset, evaluator, rule, steps) for rule in starts)
        for winner in successive_halving(lineages, merits, 1, thinning=1.5):
            leaders.append(winner)
            while not winner.is_finished:
                winner.take_turn(may_edit=True)
                size_checks(winner.episode_steps)
    if not lineages:
        return []
    best = max(leaders or lineages, key=lambda lineage: lineage.best.mean)
    with evaluator.spending(evaluator.steps_for(_LOOKING_BACK * steps / evaluator.budget)):
        best.look_back(0.85 * _LOOKING_BACK * steps)
    return [best.best]


def _starts(evaluator: Evaluator, steps: float, count: int) -> list[Rule]:
    """The best of each family, and then the next best. Those that play best now are often alike,
    and copy habits of the agent that hold them at its level."""
    trials = sorted(evaluator.candidates, key=lambda trial: -trial.mean)
    exact = {t: rule for t in trials if t.rule.terms and (rule := exact_rule(t))}
    families: list[Callable[[Trial], bool]] = [
        lambda t: isinstance(t.rounding, Fitted) and _is_linear(t.rule),
        lambda t: isinstance(t.rounding, Draft) and is_list(t.rounding.rule),
    ]
    race, share, starts = Race(evaluator), 0.1 * TURN * steps, list[Trial]()
    for belongs in families if count > 1 else ():
        members = list(filter(belongs, exact))[: _RACED // 2]
        starts += (members[i] for i in race.best([t.rule for t in members], share))
    rest = [trial for trial in exact if trial not in starts][:_RACED]
    starts += (rest[i] for i in race.best([t.rule for t in rest], 2 * share, count - len(starts)))
    return [exact[trial] for trial in starts]


def _is_linear(rule: Rule) -> bool:
    return not any(isinstance(tree.root, Branch) for tree in rule.trees)
