"""Sums and tests as the expressions of some language. A dialect says how each sign is spelled."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from ..rules.formulas import (
    RELATIONS,
    AllOf,
    Among,
    AnyOf,
    Call,
    Indicator,
    Inequality,
    Not,
    Part,
    Recall,
    Sum,
    Test,
)
from ..rules.text import as_range

GAP = "\v"
"""A space at which a long line may break."""


class Spelling(ABC):
    """Every sum keeps the engine's order of operations, and so gives its result to the last bit.

    ``read`` gathers the columns that the expressions so far have used.
    """

    AND: ClassVar[str]
    OR: ClassVar[str]
    NOT: ClassVar[str]
    """With a place for the test."""
    INDICATOR: ClassVar[str]
    """1 or 0 as a floating-point number, with a place for the test."""
    TIMES: ClassVar[str] = " * "
    EQUALS: ClassVar[str] = "=="
    COMPARISONS: ClassVar[Mapping[str, str]] = {relation: relation for relation in RELATIONS}
    HAS_RANGES: ClassVar[bool] = False
    """Whether ``a < x < b`` means what it says."""
    AMONG: ClassVar[str] = ""
    """With places for a column and its values, if the language can list them."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._columns = columns
        self.read: set[int] = set()

    @abstractmethod
    def number(self, value: float) -> str: ...

    @abstractmethod
    def value(self, column: int | Recall, code: int) -> str:
        """One of a category's values."""

    @abstractmethod
    def call(self, function: str, arguments: Sequence[str]) -> str: ...

    def sum(self, form: Sum) -> str:
        terms = [(weight, self._term(part, abs(weight))) for part, weight in self.order(form)]
        if form.constant or not terms:
            terms.append((form.constant, self.number(abs(form.constant))))
        (weight, first), *rest = terms
        signed = (f"{'-' if weight < 0 else '+'} {term}" for weight, term in rest)
        return GAP.join([f"-{first}" if weight < 0 else first, *signed])

    def order(self, form: Sum) -> Sequence[tuple[Part, float]]:
        """As it was written, if that only swaps the first two parts, which changes no bit."""
        return form.written if form.written[2:] == form.parts[2:] else form.parts

    def test(self, test: Test) -> str:
        match test:
            case Inequality(form):
                return f"{self.sum(_left(form))}{GAP}{self._bound(test)}"
            case Among(column, codes):
                name, values = self.part(column), [self.value(column, code) for code in codes]
                if self.AMONG and values[1:]:
                    return self.AMONG.format(name, f",{GAP}".join(values))
                return f"{GAP}{self.OR} ".join(f"{name} {self.EQUALS} {value}" for value in values)
            case AllOf(tests):
                return f"{GAP}{self.AND} ".join(self._conjuncts(list(tests)))
            case AnyOf(tests):
                return f"{GAP}{self.OR} ".join(map(self._operand, tests))
            case Not(inner):
                return self.NOT.format(self.test(inner))

    def part(self, part: Part) -> str:
        match part:
            case Indicator(test):
                return self.INDICATOR.format(self.test(test))
            case Call("product", factors):
                return self.TIMES.join(map(self.factor, factors))
            case Call(function, arguments):
                return self.call(function, [self.sum(argument) for argument in arguments])
        return self._column(part)

    def factor(self, form: Sum) -> str:
        """The sum, in brackets unless it is one thing."""
        match form:
            case Sum(((part, 1),), 0) if not _is_product(part):
                return self.sum(form)
        return f"({self.sum(form)})"

    def _column(self, column: int) -> str:
        self.read.add(column)
        return self._columns[column]

    def _term(self, part: Part, weight: float) -> str:
        if weight == 1:
            return self.part(part)
        return self.number(weight) + self.TIMES + self.factor(Sum(((part, 1.0),)))

    def _bound(self, test: Inequality) -> str:
        return f"{self.COMPARISONS[test.relation]} {self.number(-test.form.constant)}"

    def _operand(self, test: Test) -> str:
        listed = isinstance(test, Among) and len(test.codes) > 1 and not self.AMONG
        joined = listed or isinstance(test, AllOf | AnyOf)
        return f"({self.test(test)})" if joined else self.test(test)

    def _conjuncts(self, tests: list[Test]) -> Iterator[str]:
        while tests:
            match tests[:2]:
                case [Inequality() as low, high] if self.HAS_RANGES and as_range(low, high):
                    sign = self.COMPARISONS[low.relation.replace(">", "<")]
                    yield f"{self.number(-low.form.constant)} {sign} {self.test(high)}"
                    del tests[:2]
                case _:
                    yield self._operand(tests.pop(0))


def _left(form: Sum) -> Sum:
    """A comparison's sum without its constant. Moving that to the right changes no outcome."""
    return Sum(form.parts, 0.0, form.order)


def _is_product(part: Part) -> bool:
    return isinstance(part, Call) and part.function == "product"
