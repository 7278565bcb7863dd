"""Sums and tests: the arithmetic of a rule, in the environment's own units.

A column is a feature or, after those, a named quantity. Each piece has ``at`` for one row in plain
Python, and ``over`` for rows (m, columns). Both take every sum in float64 and in the same order, so
a rule gives the same action for a state whatever the batch. A comparison with NaN is false.
"""

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, Literal, NamedTuple

import numpy as np

from ..core.arrays import Array

Row = Sequence[float]
Relation = Literal[">", ">=", "<", "<="]
RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}


class Function(NamedTuple):
    """How many arguments it takes, and what it does to numbers and to arrays."""

    least: int
    most: float
    at: Callable[..., float]
    over: Callable[..., Array]


def _sign(x: float) -> float:
    return 1.0 if x > 0 else -1.0 if x < 0 else x * 0.0 + 0.0


def _extreme(pick: Callable[..., float]) -> Callable[..., float]:
    return lambda *xs: math.nan if any(map(math.isnan, xs)) else pick(xs)


# Each gives NaN if an argument is NaN. Adding zero turns −0.0 into 0.0, so an angle is never −π.
FUNCTIONS = {
    "abs": Function(1, 1, abs, np.abs),
    "sign": Function(1, 1, _sign, np.sign),
    "min": Function(2, math.inf, _extreme(min), lambda *xs: reduce(np.minimum, xs)),
    "max": Function(2, math.inf, _extreme(max), lambda *xs: reduce(np.maximum, xs)),
    "angle": Function(
        2, 2, lambda c, s: math.atan2(s + 0.0, c + 0.0), lambda c, s: np.arctan2(s + 0.0, c + 0.0)
    ),
    "square": Function(1, 1, lambda x: x * x, lambda x: x * x),
    "product": Function(2, 2, operator.mul, operator.mul),
}


@dataclass(frozen=True)
class Call:
    """One of `FUNCTIONS`. A square prints as ``x^2``, and a product as ``x*y``."""

    function: str
    arguments: tuple["Sum", ...]

    @property
    def terms(self) -> int:
        return sum(argument.terms for argument in self.arguments)

    def at(self, row: Row) -> float:
        return FUNCTIONS[self.function].at(*[argument.at(row) for argument in self.arguments])

    def over(self, rows: Array) -> Array:
        return FUNCTIONS[self.function].over(*[argument.over(rows) for argument in self.arguments])


@dataclass(frozen=True)
class Indicator:
    """1 where a test holds, and else 0. It prints as the test in brackets: ``(gear == low)``.

    With ``state``, the test picks that state of a Discrete observation, counted from 0, and it
    prints as one name: ``s3``.
    """

    test: "Test"
    state: int | None = None

    @property
    def terms(self) -> int:
        return self.test.terms if self.state is None else 1

    def at(self, row: Row) -> float:
        return float(self.test.at(row))

    def over(self, rows: Array) -> Array:
        return self.test.over(rows).astype(float)


RECALLS = ("previous", "rate", "smooth", "total")


@dataclass(frozen=True)
class Recall(Call):
    """A cell of memory: one of `RECALLS`, of a sum or of an ``output`` that starts at ``initial``.

    ``at`` and ``over`` give it on an episode's first step. `Rule.wide` gives it on the others.
    ``period`` is that of a rate or a total, in seconds. ``fixed``: the ``factor`` has a ``!``.
    """

    period: float = 1.0
    factor: float = 0.0
    output: int | None = None
    initial: float = 0.0
    fixed: bool = field(default=False, compare=False)

    @classmethod
    def previous(cls, x: "Sum | Part") -> "Recall":
        return cls("previous", (_as_sum(x),))

    @classmethod
    def rate(cls, x: "Sum | Part", period: float = 1.0) -> "Recall":
        return cls("rate", (_as_sum(x),), float(period))

    @classmethod
    def smooth(cls, x: "Sum | Part", factor: float, fixed: bool = False) -> "Recall":
        return cls("smooth", (_as_sum(x),), factor=float(factor), fixed=fixed)

    @classmethod
    def total(cls, x: "Sum | Part", period: float = 1.0) -> "Recall":
        return cls("total", (_as_sum(x),), float(period))

    @classmethod
    def of_output(cls, output: int, initial: float) -> "Recall":
        return cls("previous", (), output=int(output), initial=float(initial))

    @property
    def argument(self) -> "Sum":
        return self.arguments[0] if self.arguments else Sum()

    @property
    def copied(self) -> "Part | None":
        """The part whose earlier value this is, if it is no more than that."""
        match self.function, self.argument:
            case "previous", Sum(((part, 1.0),), 0.0):
                return part
        return None

    @property
    def is_timed(self) -> bool:
        return self.function in ("rate", "total")

    @property
    def keeps_itself(self) -> bool:
        """Whether it keeps its own value for the next step, and not that of what it reads."""
        return self.function in ("smooth", "total")

    @property
    def terms(self) -> int:
        return self.argument.terms + (self.output is not None) + bool(self.factor)

    def start(self, x: Any) -> Any:
        """What counts as kept on the first step, where it reads ``x``: a number or an array."""
        return x if self.arguments and self.function != "total" else self.initial

    def value(self, x: Any, kept: Any) -> Any:
        if self.function == "rate":
            return (x - kept) / self.period
        if self.function == "smooth":
            return kept + self.factor * (x - kept)
        return kept + x * self.period if self.function == "total" else kept

    def at(self, row: Row) -> float:
        x = self.argument.at(row)
        return float(self.value(x, self.start(x)))

    def over(self, rows: Array) -> Array:
        x = self.argument.over(rows)
        return np.asarray(np.zeros(len(rows)) + self.value(x, self.start(x)))


Part = int | Call | Indicator
"""What a weight multiplies. An integer is a column."""


@dataclass(frozen=True)
class Sum:
    """Weighted parts, and then a constant. Make one with `of`.

    ``parts`` are in the order of summing: states, then columns, each rising, and then the others.
    ``order`` is only for printing, so that ``target - water`` reads back as it was written.
    ``fixed`` has the parts whose weights are marked with ``!``, and None if the constant is.
    """

    parts: tuple[tuple[Part, float], ...] = ()
    constant: float = 0.0
    order: tuple[int, ...] = field(default=(), compare=False)
    fixed: frozenset[Part | None] = field(default=frozenset(), compare=False)

    @classmethod
    def of(cls, parts: Iterable[tuple[Part, float]], constant: float = 0.0) -> "Sum":
        """From parts in their written order. Repeated ones are joined, and idle ones dropped."""
        weights: dict[Part, float] = {}
        for part, weight in parts:
            weights[part] = weights.get(part, 0.0) + float(weight)
        written = [pair for pair in weights.items() if pair[1]]
        summed = sorted(written, key=lambda pair: _rank(pair[0]))
        places = {part: place for place, (part, _) in enumerate(summed)}
        order = () if summed == written else tuple(places[part] for part, _ in written)
        return cls(tuple(summed), float(constant) + 0.0, order)

    @classmethod
    def column(cls, index: int, constant: float = 0.0) -> "Sum":
        return cls(((index, 1.0),), constant + 0.0)

    @property
    def written(self) -> tuple[tuple[Part, float], ...]:
        """The parts in the order in which they print."""
        return tuple(self.parts[place] for place in self.order) if self.order else self.parts

    @cached_property
    def terms(self) -> int:
        sizes = (1 if isinstance(part, int) else part.terms for part, _ in self.parts)
        return sum(sizes) + int(self.constant != 0)

    def at(self, row: Row) -> float:
        total = 0.0
        for part, weight in self.parts:
            total += weight * (row[part] if isinstance(part, int) else part.at(row))
        return total + self.constant

    def over(self, rows: Array) -> Array:
        total = np.zeros(len(rows))
        for part, weight in self.parts:
            total += weight * (rows[:, part] if isinstance(part, int) else part.over(rows))
        return total + self.constant


def _as_sum(x: Sum | Part) -> Sum:
    if isinstance(x, Call | Indicator):
        return Sum(((x, 1.0),))
    return x if isinstance(x, Sum) else Sum.column(int(x))


def _rank(part: Part) -> tuple[int, int]:
    if isinstance(part, int):
        return 1, part
    return (0, part.state) if isinstance(part, Indicator) and part.state is not None else (2, 0)


@dataclass(frozen=True)
class Inequality:
    """``form <relation> 0``. It prints with the constant on the right, negated."""

    form: Sum
    relation: Relation = ">"

    @property
    def terms(self) -> int:
        return self.form.terms

    def at(self, row: Row) -> bool:
        return bool(RELATIONS[self.relation](self.form.at(row), 0.0))

    def over(self, rows: Array) -> Array:
        return np.asarray(RELATIONS[self.relation](self.form.over(rows), 0.0))


@dataclass(frozen=True)
class Among:
    """A category, or a whole number, is one of these integers, which rise.

    It prints with ``==`` or ``in``. A ``flag`` that is 1 prints as its bare name.
    """

    column: int | Recall
    codes: tuple[int, ...]
    flag: bool = False

    @classmethod
    def raised(cls, column: int | Recall) -> "Among":
        return cls(column, (1,), True)

    @property
    def terms(self) -> int:
        """The feature, and each value that is listed, but for 0."""
        return 1 if self.flag else 1 + sum(map(bool, self.codes))

    def at(self, row: Row) -> bool:
        column = self.column
        return (column.at(row) if isinstance(column, Recall) else row[column]) in self.codes

    def over(self, rows: Array) -> Array:
        read = self.column
        column = read.over(rows) if isinstance(read, Recall) else rows[:, read]
        return column == self.codes[0] if len(self.codes) == 1 else np.isin(column, self.codes)


@dataclass(frozen=True)
class AllOf:
    """Two or more tests joined by ``and``.

    A lower and then an upper bound on one sum print as a range, which counts as both.
    """

    tests: tuple["Test", ...]

    @property
    def terms(self) -> int:
        return sum(test.terms for test in self.tests)

    def at(self, row: Row) -> bool:
        return all(test.at(row) for test in self.tests)

    def over(self, rows: Array) -> Array:
        return np.logical_and.reduce([test.over(rows) for test in self.tests])


@dataclass(frozen=True)
class AnyOf:
    """Two or more tests joined by ``or``."""

    tests: tuple["Test", ...]

    @property
    def terms(self) -> int:
        return sum(test.terms for test in self.tests)

    def at(self, row: Row) -> bool:
        return any(test.at(row) for test in self.tests)

    def over(self, rows: Array) -> Array:
        return np.logical_or.reduce([test.over(rows) for test in self.tests])


@dataclass(frozen=True)
class Not:
    test: "Test"

    @property
    def terms(self) -> int:
        return self.test.terms

    def at(self, row: Row) -> bool:
        return not self.test.at(row)

    def over(self, rows: Array) -> Array:
        return ~self.test.over(rows)


Test = Inequality | Among | AllOf | AnyOf | Not
Piece = Sum | Call | Indicator | Test


def all_of(tests: Iterable[Test]) -> Test:
    """One or more tests joined by ``and``, with no such join inside another."""
    flat = [inner for t in tests for inner in (t.tests if isinstance(t, AllOf) else (t,))]
    return AllOf(tuple(flat)) if flat[1:] else flat[0]


def any_of(tests: Iterable[Test]) -> Test:
    flat = [inner for t in tests for inner in (t.tests if isinstance(t, AnyOf) else (t,))]
    return AnyOf(tuple(flat)) if flat[1:] else flat[0]


def pieces(piece: Piece) -> Iterator[Piece]:
    """The piece, and everything in it."""
    yield piece
    inner: Iterable[Piece] = ()
    match piece:
        case Sum(parts):
            inner = (part for part, _ in parts if not isinstance(part, int))
        case Call(_, inner) | AllOf(inner) | AnyOf(inner):
            pass
        case Indicator(only) | Not(only) | Inequality(only) | Among(Recall() as only):
            inner = (only,)
    for each in inner:
        yield from pieces(each)


def columns_in(piece: Piece) -> set[int]:
    """The features and named quantities that it reads."""
    found = set()
    for each in pieces(piece):
        if isinstance(each, Sum):
            found |= {part for part, _ in each.parts if isinstance(part, int)}
        elif isinstance(each, Among) and not isinstance(each.column, Recall):
            found.add(each.column)
    return found


def cells_in(some: Iterable[Piece]) -> tuple[Recall, ...]:
    """What they remember, once each and in printed order, but each after those that it reads."""
    found: dict[Recall, None] = {}
    for cell in (each for piece in some for each in pieces(piece) if isinstance(each, Recall)):
        if cell not in found:
            found |= dict.fromkeys((*cells_in(cell.arguments), cell))
    return tuple(found)
