"""The arithmetic of a sum while it is being read, and how deep its parts may lie."""

from collections.abc import Sequence
from dataclasses import replace
from math import isfinite
from typing import NamedTuple, TypeVar

from .formulas import (
    AllOf,
    Among,
    AnyOf,
    Call,
    Indicator,
    Inequality,
    Not,
    Part,
    Piece,
    Recall,
    Sum,
)
from .tokens import Token

# Comparing or pickling a rule takes about ten of Python's 1,000 stack frames for each level.
MAX_NESTING = 16
MAX_ARGUMENTS = 64

Terms = dict[Part | None, float]
"""The weight of each part that a sum mentions, in written order. None is its constant."""

P = TypeVar("P", bound=Piece)


class Fixed(float):
    """A number that was marked with ``!``. So is any that is worked out from one."""

    def __add__(self, other: float) -> "Fixed":
        return Fixed(float(self) + float(other))

    def __mul__(self, other: float) -> "Fixed":
        return Fixed(float(self) * float(other))

    def __truediv__(self, other: float) -> "Fixed":
        return Fixed(float(self) / float(other))

    def __rtruediv__(self, other: float) -> "Fixed":
        return Fixed(float(other) / float(self))

    __radd__, __rmul__ = __add__, __mul__


class Factor(NamedTuple):
    """``mark`` is its ``*`` or ``/``, or else its first token."""

    mark: Token
    sign: float
    terms: Terms


def nesting(piece: Part | Piece) -> int:
    """How many functions, joins and tests in brackets lie one in another."""
    match piece:
        case Sum(parts):
            return max((nesting(part) for part, _ in parts), default=0)
        case Inequality(form):
            return nesting(form)
        case Call(_, inner) | AllOf(inner) | AnyOf(inner):
            return 1 + max(map(nesting, inner), default=0)
        case Among(Recall() as cell):
            return nesting(cell)
        case Indicator(only, None) | Not(only):
            return 1 + nesting(only)
    return 0


def shallow(piece: P, start: Token) -> P:
    check_nesting(nesting(piece), start)
    return piece


def check_nesting(depth: int, start: Token) -> None:
    if depth > MAX_NESTING:
        raise start.error(f"{too_nested(depth)}. Name a part with 'let'.")


def too_nested(depth: int) -> str:
    """Reading stops at the first part that is too deep, and that may lie in others."""
    return (
        f"Functions and tests lie at least {depth:,} deep in one another. "
        f"The limit is {MAX_NESTING} deep"
    )


def is_number(terms: Terms) -> bool:
    return terms.keys() == {None}


def lone_part(terms: Terms) -> Part | None:
    """The part, if the sum is nothing else."""
    return next(iter(terms)) if list(terms.values()) == [1.0] else None


def add(total: Terms, terms: Terms, sign: float) -> None:
    for key, value in terms.items():
        total[key] = total.get(key, 0.0) + sign * value


def as_sum(terms: Terms, start: Token) -> Sum:
    if not all(map(isfinite, terms.values())):
        raise start.error("A number here is too large.")
    parts = ((part, weight) for part, weight in terms.items() if part is not None)
    fixed = frozenset(key for key, value in _without_idle(terms).items() if type(value) is Fixed)
    return replace(Sum.of(parts, terms.get(None, 0.0)), fixed=fixed)


def called(function: str, arguments: Sequence[Terms], start: Token) -> Terms:
    return {shallow(Call(function, tuple(as_sum(a, start) for a in arguments)), start): 1.0}


def squared(base: Terms, start: Token) -> Terms:
    base = _without_idle(base)
    return {None: base[None] * base[None]} if is_number(base) else called("square", [base], start)


def multiplied(factors: list[Factor]) -> Terms:
    """Numbers scale the rest, from left to right. Two sums make one product."""
    for mark, _, terms in factors[1:]:
        if mark.means("/") and not is_number(terms):
            raise mark.error("A rule can divide only by a number.")
        if mark.means("/") and not terms[None]:
            raise mark.error("This divides by zero.")
    if sum(not is_number(factor.terms) for factor in factors) > 1:
        factors = _with_product(factors)
    product = {key: factors[0].sign * value for key, value in factors[0].terms.items()}
    for mark, sign, terms in factors[1:]:
        if mark.means("/"):
            product = {key: value / (sign * terms[None]) for key, value in product.items()}
        elif is_number(terms):
            product = {key: sign * terms[None] * value for key, value in product.items()}
        else:
            product = {key: sign * product[None] * value for key, value in terms.items()}
    return product


def _with_product(factors: list[Factor]) -> list[Factor]:
    factors = [factor._replace(terms=_without_idle(factor.terms)) for factor in factors]
    match [i for i, factor in enumerate(factors) if not is_number(factor.terms)]:
        case [first, second]:
            pair = [factors[first].terms, factors[second].terms]
            product = called("product", pair, factors[second].mark)
            factors[first] = factors[first]._replace(terms=product)
            factors[second] = factors[second]._replace(terms={None: 1.0})
        case [_, _, third, *_]:
            raise factors[third].mark.error("A product has two parts. Name one with 'let'.")
    return factors


def _without_idle(terms: Terms) -> Terms:
    """A constant that is fixed at 0 stays."""
    kept = {k: value for k, value in terms.items() if value or (k is None and type(value) is Fixed)}
    return kept or {None: 0.0}
