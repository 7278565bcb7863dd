"""What a continued search takes over from the run before it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np

from ..rollouts.episodes import BLOCK
from ..rules.model import Rule
from ..tasks.task import Task
from .evaluator import Evaluator, OutOfSteps
from .results import Extraction
from .selection import Trial, place_of, select
from .validation import chosen

# Of the steps. They go on playing the earlier choice on the seeds of its rival.
_REMATCH_SHARE = 0.08


def fresh_seed(seed: int, earlier: Extraction | None) -> int:
    """Each continuation has its own, so that it plays other episodes."""
    if earlier is None:
        return seed
    return int(np.random.SeedSequence([seed, 2, len(earlier.earlier)]).generate_state(1)[0])


def best_first(earlier: Extraction, task: Task) -> tuple[Rule, ...]:
    """The choice, and then the other sizes by return."""
    ranked = sorted(
        earlier.trade_off.candidates,
        key=lambda c: (c.rule is not earlier.rule, -c.validation.mean, -c.agreement),
    )
    return tuple(replace(candidate.rule, task=task) for candidate in ranked)


@contextmanager
def defending(rule: Rule, evaluator: Evaluator, departs: bool) -> Iterator[None]:
    """The earlier choice is a candidate from the start, and what would replace it must then be
    preferred to it on as many episodes. A repair has its own end, which mends its choice."""
    trial, budget = evaluator.trial(rule), evaluator.budget
    with suppress(OutOfSteps):
        evaluator.validate(
            [trial], int(np.clip(evaluator.left // evaluator.longest // 10, 1, BLOCK))
        )
    if evaluator.settings.repairs:
        yield
        return
    evaluator.budget = evaluator.limit = budget - round(_REMATCH_SHARE * evaluator.left)
    yield
    evaluator.budget = evaluator.limit = budget
    evaluator.standard.imitating &= not departs  # It may have been stopped before tuning began.
    if trial.rule.terms <= evaluator.max_terms:
        _rematch(evaluator.trial(rule), evaluator)


def _rematch(holder: Trial, evaluator: Evaluator) -> None:
    """`select` passes over a rule that has had few episodes, or that the search has dropped."""
    rival, standard = chosen(evaluator), evaluator.standard
    if rival is holder:
        return
    with suppress(OutOfSteps):
        while (done := len(holder.returns)) < len(rival.returns):
            if done:
                evaluator.check_stop()
            count = int(np.clip(evaluator.left // evaluator.longest, 1, 2 * BLOCK))
            evaluator.extend(holder, min(done + count, len(rival.returns)))
    if not (shared := min(len(holder.returns), len(rival.returns))):
        return
    pair = [replace(each, returns=each.returns[:shared]) for each in (holder, rival)]
    if select(pair, replace(standard, enough=min(standard.enough, shared))).choice is pair[0]:
        others = {place_of(trial, standard): trial for trial in evaluator.shown()}
        others.pop(place_of(holder, standard), None)
        evaluator.candidates, evaluator.retired = [holder], list(others.values())
