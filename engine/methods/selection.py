"""The choice among candidates, and its reason. Nothing here runs an environment."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..rollouts.episodes import BLOCK
from ..rules.model import Rule
from .results import Candidate, Estimate, TradeOff

AGREEMENT_MARGIN = 0.03
# The share of the return that noise may excuse, in imitating and in tuning.
MOST_LOSS = 0.015
_MOST_LOSS_IN_TUNING = 0.005


@dataclass(eq=False)
class Trial:
    """A rule, its agreement on the agent's states, and its returns on the first shared seeds.

    ``rounding`` gives the rule as it was fitted, rounded to change a given share of its actions.
    """

    rule: Rule
    agreement: float
    rounding: Callable[[float], Rule] | None = None
    returns: Array = field(default_factory=lambda: np.empty(0))

    @property
    def mean(self) -> float:
        return float(self.returns.mean())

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


@dataclass(eq=False)
class Standard:
    """What candidates are held to: the agent while ``imitating``, and else the best of them.

    After ``enough`` episodes a rule counts as fully validated.
    """

    agent_returns: Array
    enough: int
    imitating: bool = True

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

    def matches_agent(self, trial: Trial) -> bool:
        return self.imitating and self.holds(trial, self.agent_returns)

    def is_proven(self, trial: Trial) -> bool:
        """Whether it has had its episodes. One that plainly beats the agent needs fewer."""
        count = len(trial.returns)
        is_far_along = self.imitating and 3 * count >= self.enough > BLOCK
        return count >= self.enough or (is_far_along and trial.gap(self.agent_returns) >= 2)

    def leader(self, trials: Sequence[Trial]) -> Trial:
        """The fully validated rule with the best return."""
        return max(list(filter(self.is_proven, trials)) or trials, key=lambda trial: trial.mean)

    def merit(self, trial: Trial) -> tuple[bool, float]:
        """Orders rules of one size."""
        if self.matches_agent(trial):
            return True, trial.agreement
        is_proven = not self.imitating and self.is_proven(trial)
        return is_proven, trial.mean - standard_error(trial.returns)


class Selection(NamedTuple):
    """``yardstick`` is the rule that the choice was measured against."""

    choice: Trial
    yardstick: Trial
    reason: str


def select(trials: Sequence[Trial], standard: Standard) -> Selection:
    """The method's choice. It falls on a fully validated rule if there is one."""
    selection = favourite(trials, standard)
    proven = list(filter(standard.is_proven, trials))
    return selection if selection.choice in proven or not proven else favourite(proven, standard)


def favourite(trials: Sequence[Trial], standard: Standard) -> Selection:
    """The choice if every return so far were final."""
    yardstick = standard.leader(trials)
    good = list(filter(standard.matches_agent, trials))
    reason = f"whose return is within noise of the {'agent' if good else 'best rule'}'s"
    good = good or [t for t in trials if t is yardstick or standard.holds(t, yardstick.returns)]
    if standard.imitating:
        yardstick = max(good, key=lambda trial: trial.agreement)
        good = [t for t in good if t.agreement >= yardstick.agreement - AGREEMENT_MARGIN]
        reason += f", and whose agreement is within {100 * AGREEMENT_MARGIN:g} points of the best"
    choice = min(good, key=lambda trial: (trial.rule.terms, -standard.merit(trial)[1]))
    return Selection(choice, yardstick, f"It is the smallest rule {reason}.")


def best_by_size(trials: Sequence[Trial], standard: Standard) -> list[Trial]:
    choice = select(trials, standard).choice
    ranked = sorted(trials, key=lambda trial: (trial is choice, standard.merit(trial)))
    return list({trial.rule.terms: trial for trial in ranked}.values())


def trade_off(
    trials: Sequence[Trial], retired: Sequence[Trial], paper: Trial | None, standard: Standard
) -> TradeOff:
    choice, _, reason = select(trials, standard)
    best = sorted([*best_by_size(trials, standard), *retired], key=lambda trial: trial.rule.terms)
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
    returns, theirs = trial.returns, standard.agent_returns[: len(trial.returns)]
    if standard.imitating and len(returns) == len(theirs) >= 5 and theirs.std() > 0:
        slope = np.clip(np.cov(returns, theirs)[0, 1] / theirs.var(ddof=1), 0, 1)
        returns = returns - slope * (theirs.mean() - standard.agent_returns.mean())
    return Candidate(trial.rule, _estimate(returns), trial.agreement)


def _estimate(returns: Array) -> Estimate:
    return Estimate(float(returns.mean()), standard_error(returns), len(returns))
