"""The last resort of an imitation that falls short: its numbers are adjusted for return.

An agent's advice can be poor in the states that a rule reaches, and the few mistakes that cost
much look like any other. Return tells them apart.
"""

from ..core.arrays import some_rows
from .dataset import Dataset
from .evaluator import Evaluator
from .plain.presentation import Draft
from .results import Form
from .selection import TERM_PRICE, Trial, of_form
from .tuning.lineage import evolution_of, exact_rule
from .validation import is_near

# A rule that is near the agent's return may lose this much agreement. One that is far from it is
# no account of the agent, however well it agrees.
_MOST_DRIFT = 0.08
# The share of the steps that are left, for a rule that is near and for one that is not.
_SHARES = (0.4, 0.8)
_TURNS = 3
_PROGRESS = 0.3
_TOLERANCE = 0.004


def adjust(dataset: Dataset, evaluator: Evaluator, form: Form) -> None:
    """Give the evaluator a version of one of its best rules in this form, with the same shape."""
    start, near = _start(evaluator, form), is_near(evaluator, form)
    steps = evaluator.left * _SHARES[not near]
    rule, states = (
        exact_rule(start) or start.rule,
        some_rows(dataset.states, 3000, evaluator.random),
    )
    evaluator.begin("Adjusting the numbers for return")
    has_room = start.rule.terms < evaluator.max_terms
    evolution = evolution_of(rule, states, evaluator, 1.5 * steps, _PROGRESS, has_room)
    turns = 1 if near else _TURNS
    for _ in range(turns):
        evolution.run(steps / turns)
        moved = evolution.rule
        draft = Draft(moved, states, moved.act(states), evaluator.max_terms * start.is_plain)
        trial = evaluator.trial(draft(_TOLERANCE if near else _TOLERANCE / 10), draft)
        if trial in evaluator.candidates or (
            near and trial.agreement < start.agreement - _MOST_DRIFT
        ):
            continue
        trial.adjusted_from = start
        evaluator.validate([trial], max(5, evaluator.standard.enough // 2 * near))


def _start(evaluator: Evaluator, form: Form) -> Trial:
    """Of the rules that are level with the best, the one most like the agent."""
    trials = of_form(evaluator.candidates, form)
    leader = evaluator.standard.leader(trials)
    level = [t for t in trials if len(t.returns) >= 5 and t.gap(leader.returns) > -1]
    return max([leader, *level], key=lambda trial: trial.agreement - TERM_PRICE / 3 * trial.length)
