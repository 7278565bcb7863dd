"""An agent and a rule on the same episodes."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..core.arrays import Array
from ..environments.spec import DEFAULT_STEP_CAP
from .reference import AGENT, RULE_BEFORE, Reference

Standing = Literal["better", "level", "unclear", "worse", "far worse"]

DOES_NOT_REPEAT = "The environment does not repeat"
UNSURE_CHOICE = f"{DOES_NOT_REPEAT}, so the trial returns that chose this rule may mislead."


def student_margin(samples: Array) -> float:
    """Half the width of the 95% Student interval of the mean of (e,): t(e − 1) × s / √e."""
    from scipy.special import stdtrit

    count = len(samples)
    return float(stdtrit(count - 1, 0.975) * samples.std(ddof=1) / np.sqrt(count))


def welch_margin(one: Array, other: Array) -> float:
    """Half the width of Welch's 95% interval of the difference between two samples' means."""
    from scipy.special import stdtrit

    counts = np.array([len(one), len(other)])
    variances = np.array([one.var(ddof=1), other.var(ddof=1)]) / counts
    if not (total := variances.sum()):
        return 0.0
    freedom = 1 / ((variances / total) ** 2 / (counts - 1)).sum()
    return float(stdtrit(freedom, 0.975) * np.sqrt(total))


@dataclass(frozen=True, eq=False)
class Score:
    """One policy's return on each seed, both (e,).

    ``switching`` is the share of steps at which a choice changes, or the mean change of an amount
    as a share of its range. With several outputs it is their mean. ``capped`` counts the episodes
    that were cut off because the environment has no time limit. ``sampled`` is an agent's mean
    return when it draws its actions, given only if that is far higher. ``repeats`` is false if
    the environment was seen to give another episode for the same seed and actions.
    """

    seeds: Array
    returns: Array
    switching: float
    capped: int = 0
    sampled: float | None = None
    repeats: bool = True

    @property
    def mean(self) -> float:
        return float(self.returns.mean())

    @property
    def std(self) -> float:
        return float(self.returns.std())

    @property
    def worst(self) -> float:
        return float(self.returns.min())

    @property
    def worst_seed(self) -> int:
        return int(self.seeds[self.returns.argmin()])

    @property
    def warnings(self) -> tuple[str, ...]:
        """What makes the mean other than it seems."""
        warnings = []
        if not self.repeats:
            warnings.append(
                f"{DOES_NOT_REPEAT}: the same seed and actions gave another episode. A seed will "
                "not give these figures again, and returns from different runs or stages may "
                "differ for that reason alone. Make reset clear all that an episode leaves behind, "
                "and draw random numbers from self.np_random."
            )
        if self.sampled is not None:
            warnings.append(
                f"The agent does well only when it samples its actions: it then returns "
                f"{self.sampled:.1f}, and {self.mean:.1f} when it takes the likeliest. "
                "No deterministic rule can copy it."
            )
        if self.capped:
            warnings.append(
                f"The environment has no time limit, so {self.capped} of {len(self.seeds)} "
                f"episodes were cut off after {DEFAULT_STEP_CAP:,} steps."
            )
        return tuple(warnings)


@dataclass(frozen=True, eq=False)
class Moments:
    """Some of the agent's steps: states with what a rule remembers in each, and its actions."""

    states: Array
    actions: Array


@dataclass(frozen=True, eq=False)
class Scorecard:
    """Agreement is the share of equal actions, or the explained variance of continuous ones.

    ``agreement`` is on the agent's states and ``agreement_on_rule_states`` on the rule's. They
    are means over the outputs, and ``output_agreement`` gives each, unless there is just a choice.
    If it is ``against_rule``, a refit had no agent, and ``agent`` is the rule as it was before.
    A rule with memory has ``moments``.
    """

    agent: Score
    rule: Score
    agreement: float
    agreement_on_rule_states: float
    output_agreement: tuple[float, ...] = ()
    against_rule: bool = False
    moments: Moments | None = None

    @property
    def reference(self) -> Reference:
        return RULE_BEFORE if self.against_rule else AGENT

    @property
    def paired(self) -> bool:
        """Whether a seed gave both the same episode. If not, they were played in turn."""
        return self.agent.repeats and self.rule.repeats

    @property
    def interval_name(self) -> str:
        return "95% interval" if self.paired else "unpaired 95% interval"

    @property
    def difference(self) -> float:
        """The rule's mean return minus the agent's."""
        return self.rule.mean - self.agent.mean

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% Student interval of the paired difference, or else Welch's."""
        gaps = self.rule.returns - self.agent.returns
        if len(gaps) < 2:
            return -np.inf, np.inf
        returns = self.rule.returns, self.agent.returns
        half = student_margin(gaps) if self.paired else welch_margin(*returns)
        return self.difference - half, self.difference + half

    @property
    def standing(self) -> Standing:
        """Where the interval lies. "Far" and "unclear" are measured in fifths of the return."""
        low, high = self.interval
        fifth = 0.2 * max(abs(self.agent.mean), self.agent.std)
        if high < 0:
            return "far worse" if self.difference < -fifth else "worse"
        if low > 0:
            return "better"
        # Returns that drift say nothing of how large a fifth is.
        return "unclear" if low < -fifth or not self.paired else "level"

    @property
    def verdict(self) -> str:
        size, other = abs(self.difference), self.reference.name
        gap = f"{size:,.1f}" if size >= 0.5 else f"{size:.2g}"
        said = {
            "better": f"The rule is better than {other}, by {gap} per episode.",
            "level": f"The rule is as good as {other}, within noise.",
            "unclear": f"The returns vary too much to tell the rule from {other}.",
            "worse": f"The rule is worse than {other}, by {gap} per episode.",
            "far worse": f"The rule is worse than {other}, by {gap} per episode. "
            f"It does not come near {other}.",
        }[self.standing]
        if self.paired:
            return said
        if self.standing == "unclear":
            said = f"Unpaired, the returns do not tell the rule from {other}."
        else:
            said = f"Unpaired, t{said[1:]}"
        return f"{DOES_NOT_REPEAT}, so there is no paired verdict. {said}"
