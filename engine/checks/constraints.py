"""Linear inequalities in exact arithmetic, on the numbers as they are printed, and their logic."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from math import ceil, floor, gcd, isfinite, lcm

from ..rules.formulas import Relation
from .effort import Undecided

Bounds = tuple[Fraction | None, Fraction | None]  # None where there is no bound.
Point = Mapping[int, Fraction]
CONSTANT = -1
ZERO = Fraction()


def exact(number: float) -> Fraction:
    """The decimal that a float prints as: 0.1 is a tenth."""
    if not isfinite(number):
        raise Undecided("a number in the rule grows too large for float64")
    return Fraction(repr(float(number)))


def exact_bounds(low: float, high: float) -> Bounds:
    return exact(low) if isfinite(low) else None, exact(high) if isfinite(high) else None


@dataclass(frozen=True)
class Affine:
    """``weights · variables + constant``. Only non-zero weights are listed.

    ``sizes`` are its absolute terms before any cancelled, which is what rounding errors scale
    with. The constant's is under `CONSTANT`.
    """

    weights: Mapping[int, Fraction]
    constant: Fraction = ZERO
    sizes: Mapping[int, Fraction] = field(default_factory=dict)

    @classmethod
    def variable(cls, index: int) -> "Affine":
        return cls({index: Fraction(1)}, ZERO, {index: Fraction(1)})

    @classmethod
    def number(cls, value: Fraction | int) -> "Affine":
        return cls({}, Fraction(value), {CONSTANT: abs(Fraction(value))})

    @classmethod
    def combining(cls, parts: Iterable[tuple[Fraction | int, "Affine"]]) -> "Affine":
        """The total of factor × part."""
        weights: dict[int, Fraction] = {}
        sizes: dict[int, Fraction] = {}
        constant = ZERO
        for factor, part in parts:
            constant += factor * part.constant
            _add(weights, factor, part.weights)
            _add(sizes, max(factor, -factor), part.sizes)
        return cls({i: weight for i, weight in weights.items() if weight}, constant, sizes)

    def __neg__(self) -> "Affine":
        return Affine({i: -w for i, w in self.weights.items()}, -self.constant, self.sizes)

    def __sub__(self, other: "Affine | Fraction | int") -> "Affine":
        taken = other if isinstance(other, Affine) else Affine.number(other)
        return Affine.combining([(1, self), (-1, taken)])

    def substituting(self, values: Mapping[int, "Affine"]) -> "Affine":
        """With some variables replaced, and then any of those that their values bring in."""
        total = self
        while known := [i for i in total.weights if i in values]:
            weights = {i: w for i, w in total.weights.items() if i not in values}
            kept = Affine(weights, total.constant, total.sizes)
            total = Affine.combining([(1, kept), *((total.weights[i], values[i]) for i in known)])
        return total


def _add(total: dict[int, Fraction], factor: Fraction | int, terms: Point) -> None:
    for i, term in terms.items():
        scaled = term if factor == 1 else factor * term
        total[i] = total[i] + scaled if i in total else scaled


@dataclass(frozen=True)
class Constraint:
    """``total > 0`` if strict, and else ``total >= 0``. A ``cut`` follows from the others."""

    total: Affine
    strict: bool = False
    cut: bool = False

    @classmethod
    def of(cls, total: Affine, relation: Relation) -> "Constraint":
        return cls(total if relation.startswith(">") else -total, "=" not in relation)

    @property
    def opposite(self) -> "Constraint":
        return Constraint(-self.total, not self.strict)

    def allows(self, total: Fraction) -> bool:
        return total > 0 if self.strict else total >= 0

    def for_integers(self) -> "Constraint":
        """The tightest one that the same integers meet: 2n > 1 becomes n >= 1."""
        weights = self.total.weights
        scale = Fraction(
            lcm(*(w.denominator for w in weights.values())),
            gcd(*(w.numerator for w in weights.values())),
        )
        constant = self.total.constant * scale
        whole = ceil(constant) - 1 if self.strict else floor(constant)
        return Constraint(Affine({i: w * scale for i, w in weights.items()}, Fraction(whole)))


@dataclass(frozen=True)
class Member:
    """A finite set takes one of some values: the k-th is allowed if bit k of ``mask`` is set."""

    group: int
    mask: int


@dataclass(frozen=True)
class Assignment:
    """In this case, a variable equals a sum of earlier ones."""

    variable: int
    value: Affine


@dataclass(frozen=True)
class Conjunction:
    parts: tuple["Formula", ...]


@dataclass(frozen=True)
class Disjunction:
    parts: tuple["Formula", ...]


Formula = Constraint | Member | Assignment | Conjunction | Disjunction
ALWAYS, NEVER = Conjunction(()), Disjunction(())


def both(*formulas: Formula) -> Formula:
    parts = [p for f in formulas for p in (f.parts if isinstance(f, Conjunction) else (f,))]
    return NEVER if NEVER in parts else parts[0] if len(parts) == 1 else Conjunction(tuple(parts))


def either(*formulas: Formula) -> Formula:
    parts = [p for f in formulas for p in (f.parts if isinstance(f, Disjunction) else (f,))]
    return ALWAYS if ALWAYS in parts else parts[0] if len(parts) == 1 else Disjunction(tuple(parts))


def between(total: Affine, low: Fraction | int | None, high: Fraction | int | None) -> Formula:
    """Both ends are included, and None is no end."""
    above = [] if low is None else [Constraint(total - low)]
    return both(*above, *([] if high is None else [Constraint(-(total - high))]))


def winning(scores: list[Affine], index: int) -> Formula:
    """A score is above the earlier ones, and no later one is above it."""
    rivals = ((i, rival) for i, rival in enumerate(scores) if i != index)
    return both(*(Constraint(scores[index] - rival, i < index) for i, rival in rivals))


def bits(mask: int) -> list[int]:
    """The places of the set bits, rising."""
    return [place for place, digit in enumerate(reversed(f"{mask:b}")) if digit == "1"]
