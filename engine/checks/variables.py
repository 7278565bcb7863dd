"""The unknowns of a check: the features, and then each value that is no plain sum of them.

Such a value starts as a free variable within its bounds. The search adds its definition only
where those do not settle the matter, and so most cases are never split.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import pi

from .constraints import (
    ZERO,
    Affine,
    Assignment,
    Bounds,
    Constraint,
    Formula,
    between,
    both,
    either,
    exact,
    winning,
)

PI = exact(pi)  # What the rule itself gives for a half turn.
_LONGEST_BITS = 4096  # A chain of squares doubles a bound's digits at each link.

Cases = list[tuple[Formula, Affine]]
"""Conditions that between them cover every state, each with the value under it."""


@dataclass(frozen=True)
class Variable:
    """definition: what ties it to earlier variables.
    lookup: a finite set, and the variable's value for each of its members.
    curve: "square", "product" or "angle", of ``arguments``. Those are only ever relaxed.
    """

    bounds: Bounds
    whole: bool = False
    definition: Formula | None = None
    lookup: tuple[int, tuple[Fraction, ...]] | None = None
    curve: str = ""
    arguments: tuple[Affine, ...] = ()


class Variables(list[Variable]):
    """``reach`` has narrower bounds that some features are known to keep."""

    def __init__(self, features: Sequence[Variable], reach: Sequence[Bounds]) -> None:
        super().__init__(features)
        self._reach = reach

    def added(self, variable: Variable) -> Affine:
        self.append(variable)
        return Affine.variable(len(self) - 1)

    def interval(self, total: Affine) -> Bounds:
        ends: list[Fraction | None] = [total.constant, total.constant]
        for i, weight in total.weights.items():
            bounds = self._reach[i] if i < len(self._reach) else self[i].bounds
            pairs = zip(ends, bounds if weight > 0 else bounds[::-1], strict=True)
            ends = [None if a is None or b is None else a + weight * b for a, b in pairs]
        return _short(ends[0]), _short(ends[1])

    def hull(self, totals: Sequence[Affine]) -> Bounds:
        lows, highs = zip(*map(self.interval, totals), strict=True)
        return _outermost(min, lows), _outermost(max, highs)

    def by_cases(self, cases: Cases, bounds: Bounds | None = None) -> Affine:
        definition = either(*(both(when, Assignment(len(self), value)) for when, value in cases))
        bounds = bounds or self.hull([value for _, value in cases])
        return self.added(Variable(bounds, definition=definition))

    def call(self, function: str, arguments: list[Affine]) -> Affine:
        first, last = arguments[0], arguments[-1]
        match function:
            case "abs":
                cases: Cases = [(Constraint(first), first), (Constraint(-first, True), -first)]
                return self.by_cases(cases, (ZERO, self.hull([first, -first])[1]))
            case "sign":
                cases = [(Constraint(first, True), Affine.number(1))]
                cases.append((Constraint(-first, True), Affine.number(-1)))
                return self.by_cases([*cases, (between(first, 0, 0), Affine.number(0))])
            case "max":
                lows, highs = zip(*map(self.interval, arguments), strict=True)
                low = max((end for end in lows if end is not None), default=None)
                cases = [(winning(arguments, i), each) for i, each in enumerate(arguments)]
                return self.by_cases(cases, (low, _outermost(max, highs)))
            case "min":
                return -self.call("max", [-each for each in arguments])
            case "angle":
                return self._angle(first, last)
        return self._product(first, last)

    def clipped(self, total: Affine, bounds: Bounds) -> Affine:
        low, high = bounds
        if low is not None:
            total = self.call("max", [total, Affine.number(low)])
        return total if high is None else self.call("min", [total, Affine.number(high)])

    def rounded(self, total: Affine) -> Affine:
        """The nearest integer, with a half going up."""
        half, (low, high) = Fraction(1, 2), self.interval(total)
        gap = Affine.variable(len(self)) - total
        definition = both(Constraint(gap - -half, strict=True), Constraint(-(gap - half)))
        ends = [None if end is None else Fraction((end + half) // 1) for end in (low, high)]
        return self.added(Variable((ends[0], ends[1]), True, definition))

    def _product(self, first: Affine, second: Affine) -> Affine:
        ours, theirs = self.interval(first), self.interval(second)
        corners = [None if a is None or b is None else a * b for a in ours for b in theirs]
        low, high = _outermost(min, corners), _outermost(max, corners)
        if (first.weights, first.constant) == (second.weights, second.constant):
            return self.added(Variable((ZERO, high), curve="square", arguments=(first,)))
        return self.added(Variable((low, high), curve="product", arguments=(first, second)))

    def _angle(self, cosine: Affine, sine: Affine) -> Affine:
        index, level = len(self), between(sine, 0, 0)
        angle = Affine.variable(index)
        halves = either(
            both(Constraint(sine, True), Constraint(angle, True)),
            both(Constraint(-sine, True), Constraint(-angle, True)),
            both(level, Constraint(cosine), Assignment(index, Affine.number(0))),
            both(level, Constraint(-cosine, True), Assignment(index, Affine.number(PI))),
        )
        return self.added(Variable((-PI, PI), False, halves, None, "angle", (cosine, sine)))


def _outermost(pick: Callable[..., Fraction], ends: Sequence[Fraction | None]) -> Fraction | None:
    return None if any(end is None for end in ends) else pick(ends)


def _short(end: Fraction | None) -> Fraction | None:
    if end is None or max(abs(end.numerator), end.denominator).bit_length() > _LONGEST_BITS:
        return None
    return end
