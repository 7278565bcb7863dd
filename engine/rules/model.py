"""A rule: a small tree of linear tests, in the environment's own units.

Every sum is taken in float64, over the features in order and then the constant, so a rule gives
the same action for a state whatever the batch. A test on NaN is false.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ..core.signature import Array, Signature

Relation = Literal[">", ">=", "<", "<="]
RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}

# Up to this many states, plain Python is faster than numpy.
_SMALL_BATCH = 16


@dataclass(frozen=True)
class Linear:
    """``weights · state + constant``, with one weight per feature and zeros for the unused."""

    weights: tuple[float, ...]
    constant: float = 0.0

    @cached_property
    def used(self) -> tuple[tuple[int, float], ...]:
        """The features with a non-zero weight, as (index, weight)."""
        return tuple((i, weight) for i, weight in enumerate(self.weights) if weight)

    @property
    def terms(self) -> int:
        return len(self.used) + int(self.constant != 0)

    def at(self, state: Sequence[float]) -> float:
        total = 0.0
        for i, weight in self.used:
            total += weight * state[i]
        return total + self.constant

    def over(self, states: Array) -> Array:
        """`at` for each row of (m, n) float64 states."""
        total = np.zeros(len(states))
        for i, weight in self.used:
            total += weight * states[:, i]
        return total + self.constant


@dataclass(frozen=True)
class Inequality:
    """``form <relation> 0``. It prints with the constant on the right, negated."""

    form: Linear
    relation: Relation = ">"

    def at(self, state: Sequence[float]) -> bool:
        return bool(RELATIONS[self.relation](self.form.at(state), 0.0))

    def over(self, states: Array) -> Array:
        return np.asarray(RELATIONS[self.relation](self.form.over(states), 0.0))


@dataclass(frozen=True)
class Action:
    """A leaf that takes one discrete action."""

    action: int


@dataclass(frozen=True)
class Highest:
    """A leaf that takes the action with the highest score.

    The first stands until a later score is strictly greater.
    """

    actions: tuple[int, ...]
    scores: tuple[Linear, ...]


@dataclass(frozen=True)
class Formulas:
    """A leaf with one formula per continuous output, clipped to the output's bounds."""

    outputs: tuple[Linear, ...]


@dataclass(frozen=True)
class Branch:
    test: Inequality
    then: "Node"
    otherwise: "Node"


Leaf = Action | Highest | Formulas
Node = Branch | Leaf


def forms(node: Node) -> Iterator[Linear]:
    """Every linear form under a node, in printed order."""
    match node:
        case Branch(test, then, otherwise):
            yield test.form
            yield from forms(then)
            yield from forms(otherwise)
        case Highest(_, scores):
            yield from scores
        case Formulas(outputs):
            yield from outputs


@dataclass(frozen=True)
class Rule:
    """A readable policy. ``environment`` is the name on its first comment line, if any."""

    root: Node
    signature: Signature
    environment: str = ""

    @property
    def terms(self) -> int:
        """The size of the printed text: each use of a feature, and each non-zero constant."""
        return sum(form.terms for form in forms(self.root))

    @property
    def features_used(self) -> tuple[int, ...]:
        return tuple(sorted({i for form in forms(self.root) for i, _ in form.used}))

    def act(self, states: Array) -> Array:
        """Raw states (m, n) to action indices (m,), or to continuous actions (m, k)."""
        states = np.asarray(states, dtype=float)
        if 0 < len(states) <= _SMALL_BATCH:
            return np.array([self.act_on(state) for state in states.tolist()])
        outputs, discrete = len(self.signature.actions), self.signature.discrete
        actions = np.zeros(len(states), int) if discrete else np.zeros((len(states), outputs))
        with np.errstate(invalid="ignore", over="ignore"):
            _decide_rows(self.root, states, np.arange(len(states)), actions)
        return actions if discrete else actions.clip(*self.signature.action_bounds)

    def act_on(self, state: Sequence[float]) -> int | list[float]:
        """`act` for one state, in plain Python."""
        node = self.root
        while isinstance(node, Branch):
            node = node.then if node.test.at(state) else node.otherwise
        if isinstance(node, Action):
            return node.action
        if isinstance(node, Formulas):
            outputs = zip(node.outputs, self._bounds, strict=True)
            return [min(max(form.at(state), low), high) for form, (low, high) in outputs]
        scores = [form.at(state) for form in node.scores]
        return node.actions[scores.index(max(scores))]

    @cached_property
    def _bounds(self) -> list[list[float]]:
        return np.array(self.signature.action_bounds, float).T.tolist()


def _decide_rows(node: Node, states: Array, rows: Array, actions: Array) -> None:
    match node:
        case Branch(test, then, otherwise):
            holds = test.over(states)
            _decide_rows(then, states[holds], rows[holds], actions)
            _decide_rows(otherwise, states[~holds], rows[~holds], actions)
        case Action(action):
            actions[rows] = action
        case Formulas(outputs):
            actions[rows] = np.column_stack([form.over(states) for form in outputs])
        case Highest(choices, scores):
            best = scores[0].over(states)
            actions[rows] = choices[0]
            for action, form in zip(choices[1:], scores[1:], strict=True):
                score = form.over(states)
                wins = score > best
                actions[rows[wins]], best[wins] = action, score[wins]
