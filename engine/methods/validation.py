"""Giving candidates episodes until `select` can be trusted."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ..rollouts.episodes import BLOCK
from .evaluator import Evaluator, OutOfSteps
from .results import Form
from .selection import MOST_LOSS, Trial, best_by_size, favourite, of_form, place_of, select

_MOST_FINALISTS = 5
_NEAR = 0.1


def chosen(evaluator: Evaluator, form: Form | None = None) -> Trial:
    return select(evaluator.candidates, evaluator.standard, form).choice


def is_settled(evaluator: Evaluator, form: Form) -> bool:
    """Whether the choice in this form is fully validated and not clearly worse than the agent."""
    if not of_form(evaluator.candidates, form):
        return False
    choice, standard = chosen(evaluator, form), evaluator.standard
    return standard.is_proven(choice) and choice.gap(standard.agent_returns) > -1.5


def is_vague(evaluator: Evaluator) -> bool:
    """Whether returns vary so much that a poor rule can pass full validation by luck."""
    theirs = evaluator.standard.agent_returns
    return bool(theirs.std() > _NEAR * np.sqrt(evaluator.standard.enough) * abs(theirs.mean()) / 2)


def is_near(evaluator: Evaluator, form: Form) -> bool:
    """Whether some rule in this form loses only a small part of the agent's return."""
    theirs = evaluator.standard.agent_returns
    losses = (
        np.mean(theirs[: len(trial.returns)] - trial.returns)
        for trial in of_form(evaluator.candidates, form)
        if len(trial.returns) > 2
    )
    return bool(min(losses, default=np.inf) <= _NEAR * max(abs(theirs.mean()), theirs.std()))


def confirm(evaluator: Evaluator, form: Form, thorough: bool = True) -> None:
    """Give more episodes to the rules that could be the choice in this form, until it is clear.

    Unless ``thorough``, give up once no rule can be as good as the agent.
    """
    while waiting := _contenders(evaluator, form, thorough):
        evaluator.check_stop()
        episodes = min(evaluator.standard.enough, len(waiting[0].returns) * 3 // 2 + BLOCK)
        evaluator.validate(waiting[:1], episodes)


def finish(evaluator: Evaluator) -> None:
    """The last episodes, for as long as the steps last, and the choice's last rounding."""
    standard = evaluator.standard
    with suppress(OutOfSteps):
        confirm(evaluator, standard.form or "plain", thorough=standard.form is not None)
        choice = chosen(evaluator)
        if standard.form is None and not (choice.is_plain and standard.matches_agent(choice)):
            confirm(evaluator, "scores")
            confirm(evaluator, "plain")
        _recall(evaluator)
        _coarsen(evaluator)
    # The paper's rule had its episodes first, which must not make it the only proven rule.
    counts = (len(t.returns) for t in evaluator.candidates if t is not evaluator.paper)
    standard.enough = min(standard.enough, max(counts, default=standard.enough))


def start_afresh(evaluator: Evaluator, episodes: int, favourites: Sequence[Trial]) -> None:
    """Validate the best rules again, on seeds that had no part in finding them.

    The favourites and the choice are among them. The best rule at any other size keeps its
    scores, and no longer competes. Nothing changes unless the steps pay for a few episodes.
    """
    trials, standard = evaluator.candidates, evaluator.standard
    leader, best = standard.leader(trials), best_by_size(trials, standard)
    close = [trial for trial in best if trial.gap(leader.returns) > -4]
    close.sort(key=lambda trial: (not standard.is_proven(trial), -trial.mean, trial.rule.terms))
    close = [t for t in dict.fromkeys([*favourites, chosen(evaluator), *close]) if t in trials]
    close, seeds = close[:_MOST_FINALISTS], evaluator.seeds(episodes)
    fresh = [trial.untried() for trial in close]
    with suppress(OutOfSteps):
        size = int(np.clip(episodes // 3, 1, BLOCK))
        for start in range(0, episodes, size):
            evaluator.check_stop()
            played = evaluator.play([(t.rule, seeds[start : start + size]) for t in close])
            fresh = [t.with_episodes([part]) for t, part in zip(fresh, played, strict=True)]
    if (count := len(fresh[0].returns)) < min(episodes, max(3, episodes // 4)):
        return
    taken = {place_of(trial, standard) for trial in close}
    evaluator.retired = [trial for trial in best if place_of(trial, standard) not in taken]
    evaluator.renew(seeds, fresh)
    evaluator.afford(rules=5)
    standard.enough = max(standard.enough, count)


def _contenders(evaluator: Evaluator, form: Form, thorough: bool) -> list[Trial]:
    trials, standard = of_form(evaluator.candidates, form), evaluator.standard
    if not trials:
        return []
    choice, yardstick, _ = favourite(trials, standard, form)
    waiting = [] if standard.is_proven(choice) else [choice]
    if standard.matches_agent(choice):
        # The rule that sets the standard of agreement needs only a good showing.
        waiting += [yardstick] if len(yardstick.returns) < standard.enough // 4 else []
        return sorted(waiting, key=lambda trial: len(trial.returns))
    leader = standard.leader(trials)
    gaps = {t: t.gap(leader.returns) for t in trials if not standard.is_proven(t)}
    rivals = sorted((trial for trial in gaps if gaps[trial] > 0), key=lambda trial: -gaps[trial])
    return ([leader] * (leader in gaps) + rivals + waiting) * thorough


def _recall(evaluator: Evaluator) -> None:
    """Bring back a retired rule if fresh seeds showed failures that put the choice below it.

    Where returns hardly vary, a rule that was barely behind is not among the finalists.
    """
    choice, enough = chosen(evaluator), evaluator.standard.enough
    tried = (trial for trial in evaluator.retired if 2 * len(trial.returns) >= len(choice.returns))
    best = max(tried, key=lambda trial: trial.mean, default=choice)
    if best.mean > choice.mean + MOST_LOSS * abs(choice.mean):
        evaluator.check_stop()
        evaluator.extend(trial := best.untried(), enough)
        evaluator.retired.remove(best)
        evaluator.validate([trial], enough)


def _coarsen(evaluator: Evaluator) -> None:
    """Give the choice as few digits as keep its return and its agreement."""
    exact = chosen(evaluator)
    if exact.rounding is None:
        return
    is_plain = exact.is_plain and evaluator.standard.form != "scores"
    for tolerance in (0.08, 0.02, 0.006):
        trial = evaluator.trial(exact.rounding(tolerance))
        is_unlike = evaluator.standard.imitating and trial.agreement < exact.agreement - 0.005
        if trial in evaluator.candidates or is_unlike:
            continue
        evaluator.check_stop()
        trial.adjusted_from = exact.adjusted_from
        evaluator.extend(trial, min(len(exact.returns), 4 * BLOCK))
        if trial.gap(exact.returns) < -1:
            continue
        evaluator.extend(trial, len(exact.returns))
        standard = evaluator.standard
        if trial.gap(exact.returns) > -0.5 or (
            is_plain and standard.is_level(trial, exact.returns)
        ):
            place = place_of(exact, standard)
            others = [t for t in evaluator.candidates if place_of(t, standard) != place]
            if select([*others, trial], standard).choice is trial:
                evaluator.retired = [
                    t for t in evaluator.retired if t.rule.terms != trial.rule.terms
                ]
                evaluator.candidates = [*others, trial]
                return
