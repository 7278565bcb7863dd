"""What a policy decides. Whatever differs between a choice and a number is a method here.

An output's values are a float64 column (m,): the index of an action from 0, or the number itself.
Its scores are (m, `n_scores`): one for each action, or again the number itself.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..core.arrays import Array
from .features import with_unit

# Two amounts count as different actions when they are this share of the output's range apart.
DISAGREEMENT = 0.1


@dataclass(frozen=True)
class Choice:
    """One of several named actions."""

    name: str
    actions: tuple[str, ...]

    measure: ClassVar[str] = "the same action"
    """What `agreement` counts."""

    @property
    def label(self) -> str:
        return self.name

    @property
    def score_names(self) -> tuple[str, ...]:
        return self.actions

    @property
    def n_scores(self) -> int:
        return len(self.actions)

    @property
    def summary(self) -> str:
        return f"{len(self.actions)} discrete action{'s' * (len(self.actions) != 1)}"

    def text(self, value: float) -> str:
        return self.actions[int(value)]

    def decide(self, scores: Array) -> Array:
        return scores.argmax(axis=1).astype(float)

    def scores_of(self, values: Array) -> Array:
        """Scores that `decide` turns into these values."""
        return (values[:, None] == np.arange(len(self.actions))).astype(float)

    def explained(self, scores: Array, stochastic: bool) -> Array:
        """What Shapley values explain: the choice one-hot (Eq. 2), or its probabilities (Eq. 3)."""
        if not stochastic:
            return self.scores_of(self.decide(scores))
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def agreement(self, wanted: Array, given: Array) -> float:
        return float((wanted == given).mean())

    def distances(self, first: Array, second: Array) -> Array:
        """How far apart each pair of values is, from 0 to 1."""
        return (first != second).astype(float)

    def from_uniform(self, draws: Array) -> Array:
        """Evenly spread values, for draws (m, `n_scores`) from 0 to 1."""
        return self.decide(draws)


@dataclass(frozen=True)
class Amount:
    """A bounded number. A ``whole`` one is rounded to the nearest integer, and a half goes up."""

    name: str
    unit: str = ""
    low: float = -math.inf
    high: float = math.inf
    whole: bool = False

    measure: ClassVar[str] = "variation followed"
    n_scores: ClassVar[int] = 1
    summary: ClassVar[str] = "a number"

    @property
    def label(self) -> str:
        return with_unit(self.name, self.unit)

    @property
    def score_names(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def is_bounded(self) -> bool:
        return math.isfinite(self.high - self.low)

    def text(self, value: float) -> str:
        return f"{value:.3g}"

    def limited(self, values: Array) -> Array:
        """The nearest values that it can take. NaN stays NaN."""
        clipped = np.minimum(np.maximum(values, self.low), self.high)
        return np.floor(clipped + 0.5) if self.whole else clipped

    def limit(self, value: float) -> float:
        """`limited` for one value, in plain Python."""
        clipped = min(max(value, self.low), self.high)
        return math.floor(clipped + 0.5) if self.whole and math.isfinite(clipped) else clipped

    def decide(self, scores: Array) -> Array:
        """An agent keeps to bounds of its own, which are those that it was trained with."""
        return self.limited(scores[:, 0]) if self.whole else scores[:, 0]

    def scores_of(self, values: Array) -> Array:
        return values[:, None]

    def explained(self, scores: Array, stochastic: bool) -> Array:
        return self.scores_of(self.decide(scores))

    def agreement(self, wanted: Array, given: Array) -> float:
        """1 − MSE / variance, so an offset counts against it, and it can be negative."""
        error, variance = ((wanted - given) ** 2).mean(), wanted.var()
        return float(1 - error / variance if variance > 1e-12 else error < 1e-6)

    def distances(self, first: Array, second: Array) -> Array:
        """As shares of its range or, if it has none, of the range of ``first``."""
        span = self.high - self.low if self.is_bounded else np.ptp(first) if len(first) else 0.0
        return np.abs(first - second) / max(span, 1e-12)

    def from_uniform(self, draws: Array) -> Array:
        low, high = np.nan_to_num([self.low, self.high], posinf=1, neginf=-1)
        return self.limited(low + draws[:, 0] * (high - low))


Output = Choice | Amount


def limited(outputs: Sequence[Output], values: Array) -> Array:
    """Values (m, outputs), with each amount as near as it can be."""
    pairs = zip(outputs, values.T, strict=True)
    return np.column_stack([o.limited(own) if isinstance(o, Amount) else own for o, own in pairs])


def differs(output: Output, first: Array, second: Array) -> Array:
    """Where two policies act differently, (m,). The one measure of disagreement."""
    return output.distances(first, second) > DISAGREEMENT
