"""The choice among candidates, and its reason. Nothing here runs an environment."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..rollouts.episodes import BLOCK, Episodes
from ..rules.formulas import Call
from ..rules.model import Rule
from ..rules.rewriting import sums_of
from .results import Candidate, Estimate, Form, TradeOff

AGREEMENT_MARGIN = 0.02
# In a plain rule, the agreement that each term must buy. Acting as the agent does in all but a
# few states is worth some terms more, since then the rule is the agent.
TERM_PRICE = 0.01
_EXACT = 0.995
_EXACTNESS_WORTH = 0.04
# The share of the return that noise may excuse, in imitating and in tuning.
MOST_LOSS = 0.015
_MOST_LOSS_IN_TUNING = 0.005


@dataclass(eq=False)
class Trial:
    """A rule, its agreement on the agent's states, and its returns on the first shared seeds.

    ``rounding`` gives the rule as it was fitted, rounded to change a given share of its actions.
    In a repair, ``penalties`` have been taken off the returns. An imitation whose numbers were
    then moved for return has the trial that it was ``adjusted_from``.
    """

    rule: Rule
    agreement: float
    rounding: Callable[[float], Rule] | None = None
    returns: Array = field(default_factory=lambda: np.empty(0))
    penalties: Array = field(default_factory=lambda: np.empty(0))
    adjusted_from: "Trial | None" = None

    def untried(self) -> "Trial":
        return Trial(self.rule, self.agreement, self.rounding)

    def with_episodes(self, played: Sequence[Episodes]) -> "Trial":
        returns = np.concatenate([self.returns, *(part.returns for part in played)])
        penalties = np.concatenate([self.penalties, *(part.penalties for part in played)])
        return replace(self, returns=returns, penalties=penalties)

    @property
    def unpenalised(self) -> Array:
        """Its returns as the environment gave them. Any that came before the repair are first."""
        return self.returns + np.pad(self.penalties, (len(self.returns) - len(self.penalties), 0))

    @property
    def mean(self) -> float:
        return float(self.returns.mean())

    @cached_property
    def is_plain(self) -> bool:
        return self.rule.form == "plain"

    @cached_property
    def length(self) -> float:
        """Its terms, and more for what is hard to read aloud: a test on a sum with no name, a
        function, and each digit after a number's first."""
        length = float(self.rule.terms)
        for form, role in sums_of(self.rule):
            numbers = (form.constant, *(weight for _, weight in form.parts))
            digits = (len(f"{abs(x):.9e}".partition("e")[0].rstrip("0")) - 2 for x in numbers if x)
            length += 1.25 * (role == "test" and len(form.parts) > 1) + 0.1 * sum(digits)
            length += 0.3 * sum(isinstance(part, Call) for part, _ in form.parts)
        return length

    def gap(self, reference: Array) -> float:
        """How far it is above the reference on the seeds that they share, in standard errors.

        A rule's own failures do not widen the error past what the reference's spread explains.
        """
        shared = min(len(self.returns), len(reference))
        gaps = self.returns[:shared] - reference[:shared]
        noise = min(standard_error(gaps), np.sqrt(2 / shared) * reference.std())
        return float(gaps.mean() / max(noise, 1e-9))


def standard_error(values: Array) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else 0.0


def is_better(trial: Trial, other: Trial, errors: float) -> bool:
    """Whether it is ahead by this many standard errors, and by enough to matter."""
    shared = min(len(trial.returns), len(other.returns))
    gaps = trial.returns[:shared] - other.returns[:shared]
    return bool(gaps.mean() > errors * standard_error(gaps) + negligible(other))


def negligible(trial: Trial) -> float:
    """A gain too small to count, beside the return and beside its spread."""
    return min(0.002 * abs(trial.mean), 0.02 * float(trial.returns.std()))


@dataclass(eq=False)
class Standard:
    """What candidates are held to: the agent while ``imitating``, and else the best of them.

    After ``enough`` episodes a rule counts as fully validated. ``form`` is the one asked for.
    A log has no returns. There ``worth`` weighs a rule's mistakes against its length.
    In a repair, an episode that breaks a requirement has a penalty of ``price`` or more.
    """

    agent_returns: Array
    enough: int
    form: Form | None = None
    imitating: bool = True
    worth: Callable[[Trial], float] | None = None
    price: float | None = None

    def violations(self, trial: Trial) -> int:
        return 0 if self.price is None else int((trial.penalties >= self.price).sum())

    def holds(self, trial: Trial, reference: Array) -> bool:
        """Whether its return is within noise of the reference's.

        That is two standard errors while it has had few episodes. After them it is one, and at
        most a small share of the return, so that a noisy task does not excuse a poor rule.
        """
        if len(trial.returns) < self.enough:
            return trial.gap(reference) >= -2
        shared = min(len(trial.returns), len(reference))
        loss = (reference[:shared] - trial.returns[:shared]).mean()
        most = MOST_LOSS if self.imitating else _MOST_LOSS_IN_TUNING
        return trial.gap(reference) >= -1 and loss <= most * abs(reference.mean())

    def is_level(self, trial: Trial, reference: Array) -> bool:
        """As `holds`, but for plainness a loss that is sure and tiny is accepted too."""
        shared = min(len(trial.returns), len(reference))
        loss = (reference[:shared] - trial.returns[:shared]).mean()
        tiny = max(
            0.002 * abs(reference.mean()), min(0.02 * reference.std(), 0.03 * abs(reference.mean()))
        )
        return bool(loss <= tiny * (reference.std() > 0)) or self.holds(trial, reference)

    def matches_agent(self, trial: Trial) -> bool:
        return self.imitating and self.holds(trial, self.agent_returns)

    def is_proven(self, trial: Trial) -> bool:
        """Whether it has had its episodes. It needs fewer if it is plainly no worse than the agent.

        Where the agent never varies, only the full count can show a rare failure.
        """
        count, theirs = len(trial.returns), self.agent_returns
        if count >= self.enough or not self.imitating or 2 * count < max(self.enough, 3 * BLOCK):
            return count >= self.enough
        least = theirs - MOST_LOSS * abs(theirs.mean()) * (np.ptp(theirs) > 0)
        return trial.gap(least) >= 1

    def leader(self, trials: Sequence[Trial]) -> Trial:
        """The fully validated rule with the best return."""
        return max(list(filter(self.is_proven, trials)) or trials, key=lambda trial: trial.mean)

    def merit(self, trial: Trial) -> tuple[bool, float]:
        """Orders rules of one size."""
        if self.worth:
            return True, self.worth(trial)
        if self.matches_agent(trial):
            return True, trial.agreement
        is_proven = not self.imitating and self.is_proven(trial)
        return is_proven, trial.mean - standard_error(trial.returns)


class Selection(NamedTuple):
    """``yardstick`` is the rule that the choice was measured against."""

    choice: Trial
    yardstick: Trial
    reason: str


def select(trials: Sequence[Trial], standard: Standard, form: Form | None = None) -> Selection:
    """The choice in this form, or else in the one that was asked for.

    With neither, it is the plain rule wherever that plays as well as the best of any form. It
    falls on a fully validated rule if there is one.
    """
    if standard.worth:
        choice = max(of_form(trials, form or standard.form or "scores"), key=standard.worth)
        reason = "No larger rule mends enough of its mistakes on the trial rows, term for term."
        return Selection(choice, choice, reason)
    if standard.price is not None:
        return _requirements_first(trials, standard, form)
    if (form := form or standard.form) is None:
        other = select(trials, standard, "scores")
        if not any(trial.is_plain for trial in trials):
            return other
        plain = select(trials, standard, "plain")
        if standard.is_proven(other.choice) and not standard.is_proven(plain.choice):
            return other
        is_level = standard.is_level(plain.choice, other.choice.returns)
        return plain if is_level or standard.matches_agent(plain.choice) else other
    trials = of_form(trials, form)
    selection = favourite(trials, standard, form)
    proven = list(filter(standard.is_proven, trials))
    is_sound = selection.choice in proven or not proven
    return selection if is_sound else favourite(proven, standard, form)


def _requirements_first(
    trials: Sequence[Trial], standard: Standard, form: Form | None
) -> Selection:
    """No return makes up for a violation, if a fully validated rule has had none."""
    trials = of_form(trials, form or standard.form or "scores")
    clean = [trial for trial in trials if not standard.violations(trial)]
    among = clean if any(map(standard.is_proven, clean)) else trials
    choice, yardstick, _ = select(among, replace(standard, price=None), form)
    reason = "It kept best to the requirements in the search. Return, and then size, came after."
    return Selection(choice, yardstick, reason)


def of_form(trials: Sequence[Trial], form: Form) -> list[Trial]:
    """The scores form is free of the plain form's limits, so it takes in every rule."""
    return [trial for trial in trials if form == "scores" or trial.is_plain]


def favourite(trials: Sequence[Trial], standard: Standard, form: Form) -> Selection:
    """The choice among trials of this form, if every return so far were final."""
    yardstick = standard.leader(trials)
    good = list(filter(standard.matches_agent, trials))
    returns = f"whose return is within noise of the {'agent' if good else 'best one'}'s"
    holds = standard.is_level if form == "plain" else standard.holds
    good = good or [t for t in trials if t is yardstick or holds(t, yardstick.returns)]
    if form == "plain" and not standard.imitating:
        choice = min(good, key=lambda trial: (trial.length, -standard.merit(trial)[1]))
        return Selection(choice, yardstick, f"It is the shortest plain rule {returns}.")
    if form == "plain":
        choice = max(good, key=_worth)
        reason = f"Of the plain rules {returns}, longer ones barely act more like it."
        return Selection(choice, choice, reason)
    if standard.imitating:
        yardstick = max(good, key=lambda trial: trial.agreement)
        good = [t for t in good if t.agreement >= yardstick.agreement - AGREEMENT_MARGIN]
        returns += f", and whose agreement is within {100 * AGREEMENT_MARGIN:g} points of the best"
    choice = min(good, key=lambda trial: (trial.rule.terms, -standard.merit(trial)[1]))
    return Selection(choice, yardstick, f"It is the smallest rule {returns}.")


def _worth(trial: Trial) -> float:
    is_exact = trial.agreement >= _EXACT
    return trial.agreement + _EXACTNESS_WORTH * is_exact - TERM_PRICE * trial.length


def best_by_size(trials: Sequence[Trial], standard: Standard) -> list[Trial]:
    """Of each form, unless one was asked for."""
    forms: list[Form] = ["plain"] if standard.form is None and of_form(trials, "plain") else []
    choices = [select(trials, standard, form).choice for form in (*forms, None)]
    ranked = sorted(trials, key=lambda t: (t is choices[-1], t in choices, standard.merit(t)))
    return list({place_of(trial, standard): trial for trial in ranked}.values())


def place_of(trial: Trial, standard: Standard) -> tuple[int, bool]:
    """The trade-off has one rule at each place."""
    return trial.rule.terms, standard.form is None and not trial.is_plain


def trade_off(
    trials: Sequence[Trial], retired: Sequence[Trial], paper: Trial | None, standard: Standard
) -> TradeOff:
    choice, _, reason = select(trials, standard)
    best = sorted([*best_by_size(trials, standard), *retired], key=lambda t: place_of(t, standard))
    return TradeOff(
        tuple(_candidate(trial, standard) for trial in best),
        best.index(choice),
        _estimate(standard.agent_returns),
        _candidate(paper, standard) if paper else None,
        reason,
    )


def _candidate(trial: Trial, standard: Standard) -> Candidate:
    """A rule that ran on few seeds has its mean corrected for how hard those were, as far as its
    returns follow the agent's (a control variate)."""
    returns, theirs = trial.unpenalised, standard.agent_returns[: len(trial.returns)]
    if standard.imitating and len(returns) == len(theirs) >= 5 and theirs.std() > 0:
        slope = np.clip(np.cov(returns, theirs)[0, 1] / theirs.var(ddof=1), 0, 1)
        returns = returns - slope * (theirs.mean() - standard.agent_returns.mean())
    return Candidate(trial.rule, _estimate(returns), trial.agreement)


def _estimate(returns: Array) -> Estimate:
    return Estimate(float(returns.mean()), standard_error(returns), len(returns))
