"""The rules and results that Li, Siddique and Cao (2025) published, to set beside ours."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..core.arrays import Array
from ..methods.trees import linear
from ..rules.formulas import Inequality
from ..rules.model import Action, Branch, Rule
from ..scores.scorecard import Scorecard
from ..tasks.task import Task

Outcome = Literal["above", "level with", "below"]


@dataclass(frozen=True)
class Published:
    """``boundary`` is f_01: its weights and then its constant. Above 0 it takes the first action.

    ``outcome`` sets the rule's return beside its agent's, over the paper's 10 episodes, and
    ``mean`` is that return where the text gives it. Boundaries that are ``normalised`` work only on
    the normalised observations that the agent reads, though the paper does not say so.
    """

    boundary: tuple[float, ...]
    outcome: Outcome
    mean: float | None = None
    normalised: bool = False

    @property
    def reported(self) -> str:
        said = self.outcome.removesuffix(" with")
        return f"{said}, steadier" if self.mean is None else f"{said}, at {self.mean:g}"


# Tables 1 and 2, and what the text says of Figures 2 and 4.
PUBLISHED = {
    ("CartPole-v1", "dqn"): Published((-0.5, -0.687, -1.09, -1, -0.018), "level with", 500),
    ("CartPole-v1", "ppo"): Published((-0.193, -0.523, -1, -1, 0.0014), "level with", 500),
    ("CartPole-v1", "a2c"): Published((-0.4875, -0.9811, -1.09, -1, 0), "level with", 500),
    ("MountainCar-v0", "dqn"): Published((0.013, -1, 0.0033), "below"),
    ("MountainCar-v0", "ppo"): Published((0.35, -1, -0.3), "above", normalised=True),
    ("MountainCar-v0", "a2c"): Published((0.003, -1, -0.12), "above", normalised=True),
}


def rule_of(boundary: Array, task: Task) -> Rule:
    """The paper's second action is the last: on MountainCar it leaves coasting out."""
    return Rule.of(Branch(Inequality(linear(boundary)), Action(0), Action(task.n_scores - 1)), task)


def boundary_of(rule: Rule) -> Array | None:
    """The f_01 of a rule that has the paper's shape, scaled as `in_proportion` does."""
    match rule.trees[0].root:
        case Branch(Inequality(form, relation), Action(then), Action(otherwise)):
            if {then, otherwise} != {0, rule.task.n_scores - 1}:
                return None
            n = len(rule.task.features)
            *units, origin = form.over(np.eye(n + 1, n))
            sign = 1 if relation.startswith(">") == (then == 0) else -1
            return in_proportion(sign * np.append(np.array(units) - origin, origin))
    return None


def in_proportion(boundary: Array) -> Array:
    """With a weight of ±1 on the last feature, as the paper's tables have it."""
    return np.asarray(boundary / (abs(boundary[-2]) or 1))


def in_raw_units(boundary: Array, states: Array, normalised: Array) -> Array:
    """A boundary on ``normalised`` states (m, n), as one on the ``states`` themselves."""
    values = normalised @ boundary[:-1] + boundary[-1]
    inputs = np.column_stack([states, np.ones(len(states))])
    return in_proportion(np.linalg.lstsq(inputs, values)[0])


def outcome_of(card: Scorecard) -> Outcome:
    """Beyond noise."""
    low, high = card.interval
    return "above" if low > 0 else "below" if high < 0 else "level with"
