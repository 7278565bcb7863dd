"""From imitating to repairing: penalties come on, and the best starts get guards."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...core.arrays import Array, some_rows
from ...rollouts.episodes import BLOCK, Episodes
from ...rules.model import Rule
from ..dataset import Dataset
from ..edits import best_edit
from ..evaluator import Evaluator
from ..memory_refit import evolution_with_memory, rounded, wide_states
from ..plain.presentation import Draft
from ..plain.shapes import tidied
from ..racing import Race
from ..selection import Trial
from .guards import Guards
from .limiting import within_limits

_KEPT = 24
_GUARDED = 3
# Shares of the budget.
_RETRYING = 0.03
_GUARDING = 0.08
_LATCHED = 0.3


def start_repair(evaluator: Evaluator) -> None:
    """The candidates' returns so far know nothing of the requirements, so they run again."""
    best = sorted(evaluator.candidates, key=lambda trial: -trial.mean)
    kept = [*[t for t in best if t.is_plain][:_KEPT], *[t for t in best if not t.is_plain][:_KEPT]]
    affordable = _RETRYING * evaluator.budget / evaluator.episode_steps / len(kept)
    fresh = [_limited(trial, evaluator) for trial in kept]
    evaluator.penalise()
    evaluator.begin("Trying the requirements")
    evaluator.candidates = []
    with evaluator.spending(evaluator.left):
        evaluator.validate(fresh, int(np.clip(affordable, 1, 2 * BLOCK)))
    evaluator.candidates = evaluator.candidates or kept


def _limited(trial: Trial, evaluator: Evaluator) -> Trial:
    """Untried."""
    if (rule := within_limits(trial.rule, evaluator)) is trial.rule:
        return trial.untried()
    if isinstance(draft := trial.rounding, Draft):
        exact = within_limits(draft.rule, evaluator)
        return evaluator.trial(rule, replace(draft, rule=exact, wanted=exact.act(draft.states)))
    return evaluator.trial(rule)


def guard_starts(dataset: Dataset, evaluator: Evaluator) -> None:
    """Offer guarded versions of the best plain candidates, for the tuner to start from too."""
    drafts = [trial for trial in evaluator.candidates if isinstance(trial.rounding, Draft)]
    drafts.sort(key=lambda trial: -trial.mean)
    # The smallest of the good ones has the most room, and owes least to the agent's faults.
    small = sorted(drafts[: 1 + len(drafts) // 2], key=lambda trial: trial.rule.terms)[:1]
    starts = list(dict.fromkeys([*small, *drafts]))[:_GUARDED]
    latched: list[Rule] = []
    evaluator.begin("Adding guards")
    for start in starts:
        steps = _GUARDING * evaluator.budget / len(starts)
        with evaluator.spending(1.5 * steps + BLOCK * evaluator.longest):
            rule = with_guards(start.rule, dataset.searchable, evaluator, steps)
            if rule.cells:
                latched.append(rule)
            elif rule is not start.rule:
                (played,) = evaluator.play([(rule, evaluator.seeds(BLOCK))], record=True)
                states = some_rows(played.states, 4000, evaluator.random)
                states = np.vstack([states, dataset.first_states[:100]])
                draft = Draft(tidied(rule, states), states, rule.act(states), evaluator.max_terms)
                trial = replace(evaluator.trial(rule), rounding=draft)
                evaluator.validate([trial], len(start.returns))
    if latched:
        with evaluator.spending(_LATCHED * evaluator.budget):
            _tune_latched(latched, evaluator, 0.8 * evaluator.left)


def _tune_latched(rules: list[Rule], evaluator: Evaluator, steps: float) -> None:
    """The tuners take no rule with memory, so the best one with a dead band is tuned here."""
    rule = rules[Race(evaluator).best(rules, 0.1 * steps)[0]]
    episodes = int(np.clip(0.07 * steps / evaluator.episode_steps, 3, 200))
    played = Episodes.joined(evaluator.play([(rule, evaluator.seeds(min(episodes, BLOCK)))], True))
    evaluator.validate([evaluator.trial(rule)], episodes)
    states = wide_states(rule, played, 4000, evaluator)
    evolution = evolution_with_memory(rule, states, evaluator, steps)
    evolution.run(0.7 * steps)
    tuned = rounded(evolution.rule, states, evolution.rule.wide.rule.act(states), 0.002)
    evaluator.validate([evaluator.trial(tuned)], episodes)


def with_guards(rule: Rule, allowed: Array, evaluator: Evaluator, steps: float) -> Rule:
    """The rule under as many guards as are seen to help, in about these steps."""
    assert evaluator.penalty
    rounds = min(len(evaluator.penalty.requirements) + 1, 4)
    lengths = np.array([evaluator.longest])  # A cut would hide a late violation.
    for _ in range(rounds):
        before, propose = rule, _proposing(rule, allowed, evaluator)
        rule, _ = best_edit(evaluator, rule, propose, steps / rounds, lengths)
        if rule is before:
            break
    return rule


def _proposing(
    rule: Rule, allowed: Array, evaluator: Evaluator
) -> Callable[[Episodes, int], list[Rule]]:
    def propose(episodes: Episodes, count: int) -> list[Rule]:
        assert evaluator.penalty
        guards = Guards(rule, episodes, evaluator.penalty, allowed, evaluator.random)
        return guards.rules(max(2 * count, 16), evaluator.max_terms)

    return propose
