"""Arithmetic on 32-bit integers that stand for real numbers, with no overflow.

Each expression carries the lowest and highest integer that it can give, worked out exactly, and
takes the finest scale at which those fit. It has its C, and computes the same in numpy.
"""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from ..core.arrays import Array
from .spelling import GAP

Variables = dict[str, Array]
"""By name, each int64 (m,)."""

MISSING, LARGEST = -(2**31), 2**31 - 1
# Two values can be added or subtracted in 32 bits, with room for each term's rounding.
_FULL = 2**30 - 2**18
_ANGLE_SHIFT = 28
_HALF_TURN = round(math.pi * 2**_ANGLE_SHIFT)
_TURNS = [round(math.atan(2.0**-i) * 2**_ANGLE_SHIFT) for i in range(26)]

FUNCTIONS = {
    "mul": (
        "a b shift",
        "/* a * b / 2^shift, to the nearest integer. */",
        "return (int32_t)(((((int64_t)a * b) >> (shift - 1)) + 1) >> 1);",
    ),
    "abs": ("x", "return x < 0 ? -x : x;"),
    "sign": ("x", "return (x > 0) - (x < 0);"),
    "min": ("a b", "return a < b ? a : b;"),
    "max": ("a b", "return a > b ? a : b;"),
    "clip": ("x low high", "return x < low ? low : x > high ? high : x;"),
    "angle": (
        "x y",
        f"/* By CORDIC, in 2^-{_ANGLE_SHIFT} rad. */",
        "static const int32_t turns[] = {",
        *(f"    {', '.join(map(str, _TURNS[i : i + 7]))}," for i in range(0, len(_TURNS), 7)),
        "};",
        f"int32_t angle = x >= 0 ? 0 : y >= 0 ? {_HALF_TURN} : -{_HALF_TURN};",
        "if (y == 0) {",
        "    return angle;",
        "}",
        "y = x < 0 ? -y : y;",
        "x = x < 0 ? -x : x;",
        f"while (x < {2**29} && y < {2**29} && y > -{2**29}) {{",
        "    x *= 2;",
        "    y *= 2;",
        "}",
        "x >>= 1;",
        "y >>= 1;",
        f"for (int i = 0; i < {len(_TURNS)}; i++) {{",
        "    const int32_t across = y >> i, up = x >> i;",
        "    x += y > 0 ? across : -across;",
        "    angle += y > 0 ? turns[i] : -turns[i];",
        "    y -= y > 0 ? up : -up;",
        "}",
        "return angle;",
    ),
}
"""The parameters and the body, in C, of each function that an expression may call."""


@dataclass(frozen=True)
class Fixed:
    """An integer from ``low`` to ``high`` that stands for itself / 2^``shift``. A test is 0 or 1.

    ``is_loose``: its ``text`` needs brackets inside another.
    """

    text: str
    shift: int
    low: int
    high: int
    at: Callable[[Variables], Any]
    is_loose: bool = False

    def __post_init__(self) -> None:
        assert MISSING <= self.low <= self.high <= LARGEST

    @property
    def tight(self) -> str:
        return f"({self.text})" if self.is_loose else self.text

    @property
    def largest(self) -> int:
        return max(-self.low, self.high)

    @property
    def size(self) -> Fraction:
        """The largest real number that it stands for, without its sign."""
        return self.largest / _scale(self.shift)

    def named(self, name: str) -> "Fixed":
        """A variable that holds it."""
        return variable(name, self.shift, self.low, self.high)


def variable(name: str, shift: int, low: int, high: int) -> Fixed:
    return Fixed(name, shift, low, high, operator.itemgetter(name))


def constant(integer: int, shift: int = 0, name: str = "") -> Fixed:
    return Fixed(name or str(integer), shift, integer, integer, lambda _: np.int64(integer))


def scaled(value: float | Fraction, shift: int) -> int:
    """The integer that stands for a real number. A half goes up."""
    return math.floor(Fraction(value) * _scale(shift) + Fraction(1, 2))


def finest_shift(size: float | Fraction) -> int:
    """The largest at which a number of this size fits."""
    if not size:
        return 0
    room = _FULL / Fraction(size)
    shift = room.numerator.bit_length() - room.denominator.bit_length()
    return shift - (_scale(shift) > room)


def times(x: Fixed, weight: float | Fraction, shift: int) -> Fixed:
    """At a scale that holds the result. ``weight`` is above 0."""
    factor = Fraction(weight) * _scale(shift - x.shift)
    if x.text.lstrip("-").isdigit():  # C would work a bare number out in an int, of 16 bits on AVR.
        return constant(scaled(x.low * factor, 0), shift)
    if factor == 1:
        return replace(x, shift=shift)
    if 2 * factor * x.largest < 1:
        return _rising(f"0 * {x.tight}", shift, lambda a: 0 * a, x, loose=True)
    bits = finest_shift(factor) + 1
    near = Fraction(scaled(factor, bits)) / _scale(bits)  # In 31 bits.
    whole, bits = near.numerator, near.denominator.bit_length() - 1
    if not bits:
        return _rising(f"{whole} * {x.tight}", shift, lambda a: whole * a, x, loose=True)
    if whole == 1:
        text = f"(({x.text} + {2 ** (bits - 1)}) >> {bits})"
    else:
        text = f"shapline_mul({x.text}, {whole}, {bits})"
    return _rising(text, shift, lambda a: _mul(a, whole, bits), x)


def weighted(terms: Sequence[tuple[Fixed, float | Fraction]], offset: float = 0.0) -> Fixed:
    """Their sum, in which every partial sum fits. It is no finer than it needs to be exact."""
    if len(terms) == 1 and terms[0][1] == 1 and not offset:
        return terms[0][0]
    size = sum((x.size * abs(Fraction(weight)) for x, weight in terms), abs(Fraction(offset)))
    exact = max([_bits(offset), *(x.shift + _bits(weight) for x, weight in terms)])
    shift = min(finest_shift(size), exact)
    parts = [(times(x, abs(Fraction(weight)), shift), weight > 0) for x, weight in terms]
    if offset or not terms:
        parts.append((constant(scaled(abs(offset), shift), shift), offset >= 0))
    return added(parts)


def added(parts: Sequence[tuple[Fixed, bool]]) -> Fixed:
    """Of one scale, each with whether it is added and not subtracted."""
    (first, is_added), *rest = parts
    if is_added and not rest:
        return first
    texts = [first.tight if is_added else f"-{first.tight}"]
    # A bare number is an int, which has 16 bits on AVR, and "--" is another operator.
    texts[0] = f"(int32_t){texts[0].replace('--', '- -')}" if first.low == first.high else texts[0]
    texts += [f"{'+' if plus else '-'} {x.tight}" for x, plus in rest]
    return Fixed(
        GAP.join(texts),
        first.shift,
        sum(x.low if plus else -x.high for x, plus in parts),
        sum(x.high if plus else -x.low for x, plus in parts),
        lambda v: sum(x.at(v) if plus else -x.at(v) for x, plus in parts),
        True,
    )


def towards(start: Fixed, end: Fixed, share: float) -> Fixed:
    """A share of the way between two values of one scale and range. It stays in that range."""
    gap = added([(end, True), (start, False)])
    bits = min(finest_shift(share), 62)
    whole = scaled(share, bits)
    text = f"{start.text}{GAP}+ shapline_mul({gap.text}, {whole}, {bits})"
    return replace(
        start, text=text, at=lambda v: start.at(v) + _mul(gap.at(v), whole, bits), is_loose=True
    )


def alike(values: Sequence[Fixed]) -> list[Fixed]:
    """At one scale."""
    shift = min(finest_shift(max(x.size for x in values)), max(x.shift for x in values))
    return [times(x, 1, shift) for x in values]


def clipped(x: Fixed, shift: int, low: int, high: int) -> Fixed:
    """At any other scale, where it is kept between two integers."""
    if shift > x.shift:  # Clipped before it grows. By 2^30 any but 0 is past the ends.
        gain = 2 ** min(shift - x.shift, 30)
        x = replace(_clip(x, low // gain, -(-high // gain)), shift=shift - gain.bit_length() + 1)
    return _clip(times(x, 1, shift), low, high)


def compared(x: Fixed, sign: str, compare: Callable[[Any, Any], Any], limit: float) -> Fixed:
    """A fine value was rounded, so its limit is rounded alike. A coarse one is exact."""
    exact = Fraction(limit) * _scale(x.shift)
    outward = math.floor if sign in (">", "<=") else math.ceil
    bound = scaled(limit, x.shift) if x.largest > 2**24 else outward(exact)
    bound = min(max(bound, x.low - 1, -LARGEST), x.high + 1, LARGEST)
    return condition(f"{x.text}{GAP}{sign} {bound}", lambda v: compare(x.at(v), bound))


def condition(text: str, at: Callable[[Variables], Any], is_loose: bool = False) -> Fixed:
    return Fixed(text, 0, 0, 1, at, is_loose)


def joined(tests: Sequence[Fixed], sign: str) -> Fixed:
    """By ``&&`` or ``||``."""
    join = np.logical_and if sign == "&&" else np.logical_or
    text = f"{GAP}{sign} ".join(test.tight for test in tests)
    whole = condition(text, lambda v: reduce(join, (test.at(v) for test in tests)), True)
    return whole if tests[1:] else tests[0]


def negation(test: Fixed) -> Fixed:
    return condition(f"!({test.text})", lambda v: np.logical_not(test.at(v)))


def indicator(test: Fixed) -> Fixed:
    return condition(f"(int32_t)({test.text})", lambda v: np.asarray(test.at(v), np.int64))


def called(function: str, arguments: Sequence[Fixed]) -> Fixed:
    """One of the rule's functions."""
    x = arguments[0]
    match function:
        case "abs":
            low = max(x.low, -x.high, 0)
            return Fixed(f"shapline_abs({x.text})", x.shift, low, x.largest, lambda v: abs(x.at(v)))
        case "sign":
            return _rising(f"shapline_sign({x.text})", 0, np.sign, x)
        case "square" | "product":
            return _product(x, arguments[-1])
        case "angle":
            c, s = alike(arguments)
            text, most = f"shapline_angle({c.text},{GAP}{s.text})", _HALF_TURN + 2**8
            return Fixed(text, _ANGLE_SHIFT, -most, most, lambda v: _angle(c.at(v), s.at(v)))
    pick = np.minimum if function == "min" else np.maximum

    def of_two(a: Fixed, b: Fixed) -> Fixed:
        return _rising(f"shapline_{function}({a.text},{GAP}{b.text})", a.shift, pick, a, b)

    return reduce(of_two, alike(arguments))


def _scale(shift: int) -> Fraction:
    return Fraction(2) ** shift


def _bits(number: float | Fraction) -> int:
    """How many binary places it has. A third has more than any integer here."""
    below = Fraction(number).denominator
    return below.bit_length() - 1 if below.bit_count() == 1 else 64


def _rising(
    text: str, shift: int, function: Callable[..., Any], *xs: Fixed, loose: bool = False
) -> Fixed:
    """A function that never falls as an argument rises, so that the ends give the ends."""
    low, high = function(*(x.low for x in xs)), function(*(x.high for x in xs))
    return Fixed(
        text, shift, int(low), int(high), lambda v: function(*(x.at(v) for x in xs)), loose
    )


def _clip(x: Fixed, low: int, high: int) -> Fixed:
    if low <= x.low and x.high <= high:
        return x
    text = f"shapline_clip({x.text},{GAP}{low}, {high})"
    return _rising(text, x.shift, lambda a: np.clip(a, low, high), x)


def _mul(a: Any, b: Any, bits: int) -> Any:
    return ((a * b >> (bits - 1)) + 1) >> 1 if bits else a * b


def _product(a: Fixed, b: Fixed) -> Fixed:
    bits = max(0, -finest_shift(a.largest * b.largest))
    corners = [_mul(x, y, bits) for x in (a.low, a.high) for y in (b.low, b.high)]
    text = (
        f"shapline_mul({a.text},{GAP}{b.text}, {bits})"
        if bits
        else f"((int32_t){a.tight} * {b.tight})"
    )
    shift = a.shift + b.shift - bits
    return Fixed(text, shift, min(corners), max(corners), lambda v: _mul(a.at(v), b.at(v), bits))


def _angle(x: Array, y: Array) -> Array:
    start = np.where(x >= 0, 0, np.where(y >= 0, _HALF_TURN, -_HALF_TURN))
    angle, is_level, x, y = start, y == 0, abs(x), np.where(x < 0, -y, y)
    up = 30 - np.frexp(np.maximum(x, abs(y)))[1].astype(np.int64)
    x, y = (x << up) >> 1, (y << up) >> 1
    for i, turn in enumerate(_TURNS):
        way = np.where(y > 0, 1, -1)
        x, y, angle = x + way * (y >> i), y - way * (x >> i), angle + way * turn
    return np.where(is_level, start, angle)
