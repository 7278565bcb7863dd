"""A rule on the rows of a log that had no part in fitting or in choosing it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..agents.log_agent import LogAgent
from ..core.arrays import Array
from ..logs.holding_out import FIT, HELD_OUT, described
from ..rules.model import Rule
from ..tasks.outputs import Choice, Output
from .reference import LOG
from .scorecard import Score

LogStanding = Literal["explained", "partly explained", "not explained"]

# The share of a constant's mistakes that a rule must mend.
_SOME, _MOST = 0.2, 0.75
# A flexible model that mends this much more of them has found something that the rule lacks.
_MISSED = 0.15
# Another way does clearly better if it makes under half the rule's mistakes, and mends this much
# more of a constant's. Less may be a noisy output, or the few rows at which a choice switches.
_CLEARLY = 0.02


@dataclass(frozen=True, eq=False)
class LogScores:
    """Agreement with the held-out actions, for each output.

    constant: the commonest action, or the mean, of the rows that were fitted.
    repeat: the logged action of the row before, which a rule never gets to see.
    flexible: a model that reads the inputs, and what the search proposed to remember of them.
    corrected: the rule plus its error in the row before, for an amount. Noise gains nothing by it.
    where: how many rows those are. played: the rule's returns, only if there is an environment.
    """

    rule: tuple[float, ...]
    constant: tuple[float, ...]
    repeat: tuple[float, ...]
    flexible: tuple[float, ...]
    corrected: tuple[float, ...]
    where: str
    played: Score | None = None

    @property
    def agreement(self) -> float:
        return float(np.mean(self.rule))

    @property
    def by_label(self) -> dict[str, tuple[float, ...]]:
        return {
            "Rule": self.rule,
            "A constant": self.constant,
            "Repeating the last action": self.repeat,
            "A flexible model": self.flexible,
        }

    @property
    def table(self) -> dict[str, float]:
        """Means over the outputs."""
        return {label: float(np.mean(each)) for label, each in self.by_label.items()}

    def mended(self, agreements: tuple[float, ...]) -> Array:
        """For each output, the share of a constant's mistakes that these agreements do not make.

        Where the held-out amounts have another mean, knowing that alone explains nothing.
        """
        least = np.maximum(self.constant, 0.0)
        return np.asarray(1 - (1 - np.array(agreements)) / np.maximum(1 - least, 1e-12))

    @property
    def unexplained(self) -> tuple[int, ...]:
        """The outputs that neither the rule nor the flexible model explains."""
        best = np.maximum(self.mended(self.rule), self.mended(self.flexible))
        return tuple(np.flatnonzero(best < _SOME).tolist())

    @property
    def standing(self) -> LogStanding:
        if len(self.unexplained) == len(self.rule):
            return "not explained"
        is_outdone = any(map(self._outdoes, (self.flexible, self.repeat, self.corrected)))
        is_enough = self.mended(self.rule).min() >= _MOST and not is_outdone
        return "explained" if is_enough else "partly explained"

    @property
    def verdict(self) -> str:
        if self.standing == "not explained":
            return (
                "The log is not explained by its inputs: on rows kept back, neither the rule nor a "
                "flexible model does much better than a constant."
            )
        if min(self.constant) == 1:
            return "The output never changes in the rows kept back, so they say little of the rule."
        if self.standing == "explained":
            return "The rule explains the log, on rows that had no part in finding it."
        missed = (self.mended(self.flexible) - self.mended(self.rule)).max()
        if missed > _MISSED or self._outdoes(self.flexible):
            return "The rule explains only part of the log. A flexible model explains more."
        for agreements, sign in (
            (self.repeat, "Repeating the last action does clearly better"),
            (self.corrected, "Its errors last from row to row"),
        ):
            if self._outdoes(agreements):
                return (
                    f"The rule explains only part of the log. {sign}, so the controller may read "
                    "or remember something that the rule lacks. The rule may describe the plant."
                )
        return (
            "The rule explains only part of the log, and a flexible model does little better. "
            "The rest may be noise, or come from an input that the log lacks."
        )

    def _outdoes(self, agreements: tuple[float, ...]) -> bool:
        """Whether they are clearly better than the rule's, for any output."""
        ours, theirs = 1 - self.mended(self.rule), 1 - self.mended(agreements)
        return bool((ours - theirs > np.maximum(theirs, _CLEARLY)).any())


def score_on_log(rule: Rule, agent: LogAgent, flexible: tuple[float, ...]) -> LogScores:
    """``flexible`` is the flexible model's agreement, which does not depend on the rule."""
    log, rows = agent.log, agent.rows(HELD_OUT)
    task, wanted, fitted = log.task, log.actions[rows], log.actions[agent.roles == FIT]
    usual = np.array(list(map(usual_value, task.outputs, fitted.T)))
    is_first, acted = np.isin(rows, log.starts)[:, None], np.nan_to_num(agent.replayed(rule))
    repeated = np.where(is_first, usual, log.actions[rows - 1])
    is_amount = np.array([not isinstance(output, Choice) for output in task.outputs])
    last_error = np.where(is_amount & ~is_first, log.actions[rows - 1] - acted[rows - 1], 0)
    return LogScores(
        task.agreements(wanted, acted[rows]),
        task.agreements(wanted, np.broadcast_to(usual, wanted.shape)),
        task.agreements(wanted, repeated),
        flexible,
        task.agreements(wanted, acted[rows] + last_error),
        described(agent.roles == HELD_OUT, log.lengths),
    )


def usual_value(output: Output, values: Array) -> float:
    """The constant that agrees best with them."""
    is_choice = isinstance(output, Choice)
    return float(np.bincount(values.astype(int)).argmax() if is_choice else values.mean())


def likeness(agreement: float) -> str:
    return LOG.likeness(agreement, percent)


def percent(agreement: float) -> str:
    """With enough digits to tell nearly all from all."""
    return f"{agreement:z.{3 if 0.999 <= agreement < 1 else 1}%}"
