"""States with the action that a teacher took in each, and how much each one matters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from ...core.arrays import Array
from ...rules.model import Node, values_over, within_mask
from ...tasks.outputs import Amount, Choice, Output, limited
from ...tasks.task import Task

Emphasis = Literal["agreement", "stakes", "start", "regret"]
"""What a fit cares for. No one of these suits every agent, so a search takes them in turn.

agreement: every state, a little more where the choice matters.
stakes: where the choice matters, however rare the state. None is given up.
start: the first steps of an episode, which are few though the rest hangs on them.
regret: where the choice matters, with part credit for an action that scores nearly as well.
"""

FLOOR = 0.05
# The error, in standard deviations of an output, at which a formula gets 60% of the credit.
TOLERATED_ERROR = 0.4
# A formula past its bound is clipped, but must still feel a pull back.
_LEAK = 0.1


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """For one tree, which decides the ``group`` of outputs.

    states: (m, n). weights: (m,), summing to 1. allowed: (n,), the features to use.

    targets: (k, m). For a choice, the credit from 0 to 1 for taking each action. For amounts,
    the wanted values.
    floor: added to every credit, which lets a fit give up on states that it cannot get right.
    """

    task: Task
    group: tuple[int, ...]
    states: Array
    targets: Array
    weights: Array
    allowed: Array
    floor: float = FLOOR
    tolerated: float = TOLERATED_ERROR

    @cached_property
    def outputs(self) -> list[Output]:
        return [self.task.outputs[i] for i in self.group]

    @cached_property
    def is_choice(self) -> bool:
        return isinstance(self.outputs[0], Choice)

    @property
    def actions(self) -> Array:
        """The teacher's, (m, outputs)."""
        return self.targets.argmax(axis=0)[:, None] if self.is_choice else self.targets.T

    @cached_property
    def inputs(self) -> Array:
        """The features and then a row of ones, (n + 1, m)."""
        return np.vstack([self.states.T, np.ones(len(self.states))])

    @cached_property
    def spreads(self) -> Array:
        """Of each input, (n + 1,)."""
        return self.inputs.std(axis=1)

    @cached_property
    def usable(self) -> Array:
        """Which inputs a form may use, (n + 1,)."""
        return np.append(
            self.allowed & ~self.task.unordered & (np.ptp(self.states, axis=0) > 0), True
        )

    @cached_property
    def precision(self) -> Array:
        """What each continuous output's squared error is multiplied by, (k, 1)."""
        variance = np.maximum(self.targets.var(axis=1, keepdims=True), 1e-12)
        return 1 / (variance * len(variance) * self.tolerated**2)

    @cached_property
    def bounds(self) -> Array:
        """The amounts' lower and upper bounds, (2, k, 1)."""
        return np.array([(o.low, o.high) for o in self.outputs if isinstance(o, Amount)]).T[
            ..., None
        ]

    @property
    def spans(self) -> list[float]:
        """Each amount's range, or that of its targets if it has none."""
        low, high = self.bounds[..., 0]
        spans: list[float] = np.where(
            np.isfinite(high - low), high - low, np.ptp(self.targets, axis=1)
        ).tolist()
        return spans

    def errors(self, outputs: Array) -> tuple[Array, Array]:
        """Of unclipped outputs (k, m), and their derivatives."""
        clipped = np.minimum(np.maximum(outputs, self.bounds[0]), self.bounds[1])
        errors, excess = clipped - self.targets, outputs - clipped
        slopes = np.where(
            excess == 0, 1.0, _LEAK * (np.abs(errors) * np.sqrt(self.precision) > 0.2)
        )
        return errors + slopes * excess, slopes

    def act(self, root: Node, rows: Array | None = None) -> Array:
        """A tree's actions (m, outputs) in these states, or in these with its rule's quantities."""
        if self.task.masked and self.is_choice:
            root = within_mask(root, self.task.mask_columns(self.group[0]))
        rows = self.states if rows is None else rows
        return limited(self.outputs, values_over(root, rows, len(self.group)))

    def mistakes(self, actions: Array) -> float:
        """The weighted share of wrong actions, or a bounded squared error."""
        credit, floor = self.credit(actions), self.floor
        if self.is_choice:
            return float(1 - self.weights @ credit)
        return float(self.weights @ np.log((credit + floor) / (1 + floor)) / np.log(floor))

    def credit(self, actions: Array) -> Array:
        """From 0 to 1 for each of these actions, (m,)."""
        if self.is_choice:
            return self.targets[actions[:, 0].astype(int), np.arange(len(actions))]
        return np.exp(-0.5 * (self.precision * (actions.T - self.targets) ** 2).sum(axis=0))

    def only(self, rows: Array, weights: Array | None = None) -> "TrainingSet":
        weights = self.weights[rows] if weights is None else weights
        states, targets = self.states[rows], self.targets[:, rows]
        return replace(self, states=states, targets=targets, weights=weights / weights.sum())


def for_group(sets: Sequence[TrainingSet], group: tuple[int, ...]) -> TrainingSet:
    """That of a tree. Trees for amounts become one when pruning takes away their last tests."""
    parts = [training for training in sets if training.group[0] in group]
    if len(parts) == 1:
        return parts[0]
    order = np.argsort([output for part in parts for output in part.group])
    return replace(parts[0], group=group, targets=np.vstack([p.targets for p in parts])[order])


def from_scores(
    task: Task,
    group: tuple[int, ...],
    states: Array,
    scores: Array,
    allowed: Array,
    emphasis: Emphasis,
    progress: Array,
) -> TrainingSet:
    """From an agent's scores (m, k), and how far into an episode each state is (m,).

    As in VIPER (Bastani et al. 2018), a state counts by its stakes: the gap between the best and
    the worst score.
    """
    careful = emphasis in ("stakes", "regret")
    scores = scores[:, np.r_[tuple(task.score_spans[output] for output in group)]]
    weights, targets = np.ones(len(states)), scores.T.copy()
    if isinstance(task.outputs[group[0]], Choice):
        # An action that is ruled out with −∞ counts as the worst of the others.
        worst = np.where(np.isfinite(scores), scores, np.inf).min(axis=1, keepdims=True)
        scores = np.where(np.isfinite(scores), scores, np.nan_to_num(worst, posinf=0) - 1e-6)
        gaps = np.ptp(scores, axis=1) + 1e-12
        stakes = gaps / gaps.mean()
        weights = 0.02 + np.minimum(stakes, 30) if careful else 0.5 + np.minimum(stakes, 4)
        targets = np.eye(scores.shape[1])[:, scores.argmax(axis=1)]
        if emphasis == "regret":
            targets = np.ascontiguousarray(1 - (scores.max(axis=1) - scores.T) / gaps)
    if emphasis == "start":
        weights *= 0.15 + np.exp(-4 * progress)
    floor = 0.001 if emphasis == "stakes" else FLOOR
    return TrainingSet(task, group, states, targets, weights / weights.sum(), allowed, floor)


def from_actions(
    task: Task, group: tuple[int, ...], states: Array, actions: Array, allowed: Array
) -> TrainingSet:
    """States that count alike, from any policy's actions (m, o)."""
    targets = np.vstack([task.outputs[i].scores_of(actions[:, i]).T for i in group])
    weights = np.full(len(states), 1 / len(states))
    return TrainingSet(task, group, states, np.ascontiguousarray(targets), weights, allowed)
