"""Refitting a rule with memory in an environment, where only whole episodes show what it does."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..core.arrays import Array, some_rows
from ..logs.log import Columns, Log
from ..rollouts.episodes import BLOCK, Episodes
from ..rules.memory import narrowed
from ..rules.model import Rule
from ..tasks.policy import Oracle
from .digits import with_few_digits
from .evaluator import Evaluator
from .evolution import EvolutionStrategy
from .logged.judging import Sample
from .logged.polishing import Settable, polished
from .numbers import Numbers
from .restarts import RESTARTS, fitted_with_restarts
from .sensitivity import own_training, unit_changes

_ROUNDS = 3
# From the agent's episodes and from each round's. A rule may have to step through them all.
_STEPS = 3000
_STATES = 4000


def fits_to_agent(rule: Rule, oracle: Oracle, evaluator: Evaluator) -> Iterator[Rule]:
    """DAgger, with each round's episodes as a log of what the agent would have done."""
    yield rule
    played = [evaluator.visits]
    for number in range(1, _ROUNDS + 1):
        evaluator.begin(f"Fitting the numbers, round {number}")
        log, wide = _labelled(played, oracle), rule.wide
        sample = Sample(log, np.arange(len(log.states)), _STATES)
        sets = own_training(wide.rule, sample.states(rule), sample.wanted)
        fitted = fitted_with_restarts(wide.rule, sets, evaluator, RESTARTS * (number == 1))
        starts = rule, narrowed(fitted, rule.task, wide.cells)
        rule = min(starts, key=lambda start: sample.loss(sample.errors(start)))
        rule = polished(rule, sample, thresholds=True)
        episodes = int(np.clip(evaluator.left / 12 / evaluator.episode_steps, 2, BLOCK))
        if own := evaluator.validate([evaluator.trial(rule)], episodes, record=True):
            played.append(Episodes.joined(own))
        evaluator.check_stop()
    evaluator.afford(rules=5)


def _labelled(played: Sequence[Episodes], oracle: Oracle) -> Log:
    parts = []
    for each in played:
        count = max(1, int((np.cumsum(each.lengths) <= _STEPS).sum()))
        steps = each.lengths[:count].sum()
        parts.append((each.states[:steps], each.actions_of(oracle)[:steps], each.lengths[:count]))
    states, actions, lengths = map(np.concatenate, zip(*parts, strict=True))
    times, sources = np.arange(len(states), dtype=float), np.zeros(len(lengths), int)
    return Log(oracle.task, states, actions, lengths, times, None, Columns(), ("",), sources)


def wide_states(rule: Rule, episodes: Episodes, count: int, evaluator: Evaluator) -> Array:
    """Some of the episodes' states, with what the rule remembers in each."""
    states = rule.wide.states(episodes.states, episodes.lengths, episodes.actions)
    return some_rows(states, count, evaluator.random)


def evolution_with_memory(
    rule: Rule, states: Array, evaluator: Evaluator, budget: float
) -> EvolutionStrategy:
    """On the wide rule's numbers, and then on those inside its cells, which move by factors."""
    numbers = Numbers(rule.wide.rule, thresholds=True)
    changes = unit_changes(numbers, states)

    def at(point: Array) -> Rule:
        outer, inner = np.split(point, [len(changes)])
        moved = narrowed(numbers.at(numbers.start + outer @ changes), rule.task, rule.cells)
        settable = Settable(moved)
        factors = np.ones(len(settable.start))
        for entry, step in zip(_inside_cells(moved, settable), inner, strict=False):
            factors[entry] = np.exp(step)
        return settable.at(settable.start * factors)

    size = len(changes) + len(_inside_cells(rule, Settable(rule)))
    return EvolutionStrategy(evaluator, at, size, budget)


def _inside_cells(rule: Rule, settable: Settable) -> list[int]:
    nudged = settable.start * (1 - 1e-3 * np.eye(len(settable.start)))
    return [i for i, point in enumerate(nudged) if settable.at(point).cells != rule.cells]


def rounded(rule: Rule, states: Array, wanted: Array, tolerance: float) -> Rule:
    """`with_few_digits`, for the wide rule's ``states``. Numbers inside its cells keep three."""
    short = with_few_digits(rule.wide.rule, states, wanted, tolerance)
    rule = narrowed(short, rule.task, rule.cells)
    if not rule.cells:
        return rule
    settable = Settable(rule)
    point = settable.start.copy()
    for entry in _inside_cells(rule, settable):
        point[entry] = float(f"{point[entry]:.3g}")
    return settable.at(point)
