"""Linear bounds on a square, a product or an angle, which tighten as their arguments are bisected.

Every cut holds at each real state of its cell, so an empty relaxation is a proof.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from .cells import Cell
from .constraints import ZERO, Affine, Assignment, Constraint, Formula, exact
from .simplex import End, Range, ranges

_MARGIN = 1e-11  # In radians: far above the error of a sine, a cosine or atan2.
_SHORT_BITS = 48  # Longer ends are rounded outwards, or each round of cuts would double them.


def tightened(cell: Cell, curves: list[int]) -> tuple[Cell, list[Formula]] | None:
    """The cell with cuts for the present range of each curve, and a bisection. None if empty.

    The bisection is of the curve that the cell's point misses by the most. A product with a fixed
    factor is linear, and then the one case that is given says so.
    """
    variables = cell.encoding.variables
    # An angle is bisected itself, since each of its values is a straight ray.
    sides = {
        i: [Affine.variable(i)] if variables[i].curve == "angle" else cell.arguments(i)
        for i in curves
    }
    totals = [side for own in sides.values() for side in own]
    found = iter(ranges(totals, cell.constraints, cell.bounds, cell.encoding.effort))
    boxes = {i: [(side, next(found)) for side in own] for i, own in sides.items()}
    cuts: list[Constraint] = []
    for index, box in boxes.items():
        for (_, (low, high)), other in zip(box, reversed(sides[index]), strict=True):
            if variables[index].curve != "angle" and low and low == high:
                return cell, [Assignment(index, Affine.combining([(low.value, other)]))]
        box[:] = [(side, (_outwards(low, -1), _outwards(high, 1))) for side, (low, high) in box]
        cuts += _cuts(cell, index, box)
    # These take the place of the last ones, so that the linear programs stay small.
    bare = replace(cell, constraints=tuple(each for each in cell.constraints if not each.cut))
    narrower = bare.where(*(replace(each, cut=True) for each in cuts))
    if narrower is None:
        return None
    cell = narrower
    worst = max(curves, key=lambda index: _miss(cell, index))
    side, span = max(boxes[worst], key=lambda pair: _width(pair[1]))
    if not _width(span)[1]:
        return cell, []
    above = Constraint(side - _middle(span, cell.value(side)))
    if span[0] and not span[0].value and not span[0].open:
        above = Constraint(side, strict=True)  # A product's sign needs its factors clear of 0.
    elif span[1] and not span[1].value and not span[1].open:
        above = Constraint(side)
    return cell, [above, above.opposite]


def _cuts(cell: Cell, index: int, box: list[tuple[Affine, Range]]) -> Iterator[Constraint]:
    kind, own = cell.encoding.variables[index].curve, Affine.variable(index)
    for side, (low, high) in box:
        yield from [Constraint(side - low.value, low.open)] if low else []
        yield from [Constraint(-(side - high.value), high.open)] if high else []
    (x, xs), (y, ys) = box[0], box[-1]
    if kind == "angle":
        cosine, sine = cell.arguments(index)
        yield from _sector(cosine, sine, xs)
        return
    yield from _mccormick(own, x, y, xs, ys, kind == "square")
    if kind == "square":
        yield from _tangents(cell, own, x, xs)


def _mccormick(
    product: Affine, x: Affine, y: Affine, xs: Range, ys: Range, square: bool
) -> Iterator[Constraint]:
    """At each corner (a, b) of the box, (x − a)(y − b) has a known sign."""
    for i, a in enumerate(xs):
        for j, b in enumerate(ys):
            if a and b and not (square and i > j):
                gap = _above_plane(product, x, y, a.value, b.value)
                yield Constraint(gap if i == j else -gap, a.open and b.open)


def _tangents(cell: Cell, square: Affine, x: Affine, span: Range) -> Iterator[Constraint]:
    """A square lies above every tangent. These are at the cell's point and mid-range."""
    here = cell.value(x)
    for at in {_rounded(here, 1, 16), _middle(span, here)}:
        yield Constraint(_above_plane(square, x, x, at, at))


def _above_plane(product: Affine, x: Affine, y: Affine, a: Fraction, b: Fraction) -> Affine:
    """(x − a)(y − b), with ``product`` for xy."""
    return Affine.combining([(1, product), (-b, x), (-a, y), (a * b, Affine.number(1))])


def _sector(cosine: Affine, sine: Affine, span: Range) -> Iterator[Constraint]:
    """Off the origin, sin(angle − t) has the sign of sine·cos t − cosine·sin t."""
    assert span[0] and span[1]
    low, high = float(span[0].value), float(span[1].value)
    if high - low < math.pi - 2 * _MARGIN:
        for way, edge in ((1, low - _MARGIN), (-1, high + _MARGIN)):
            across, along = (way * exact(round(f(edge), 14)) for f in (math.cos, math.sin))
            yield Constraint(Affine.combining([(across, sine), (-along, cosine)]), strict=True)


def _miss(cell: Cell, index: int) -> Fraction:
    """How far the point's value for a curve is from the true one, as a share of their size."""
    claimed = cell.value(Affine.variable(index))
    arguments = [cell.value(argument) for argument in cell.arguments(index)]
    true = arguments[0] * arguments[-1]
    if cell.encoding.variables[index].curve == "angle":
        scale = max(map(abs, arguments)) or 1
        true = exact(math.atan2(arguments[1] / scale, arguments[0] / scale))
    return abs(claimed - true) / (1 + abs(claimed) + abs(true))


def _width(span: Range) -> tuple[bool, Fraction | float]:
    """Which side to bisect first: one that has 0 and more in it, and else the widest."""
    low, high = span
    width = high.value - low.value if low and high else math.inf
    from_zero = not low or low.value < 0 or low == End(ZERO)
    to_zero = not high or high.value > 0 or high == End(ZERO)
    return from_zero and to_zero and width > 0, width


def _middle(span: Range, here: Fraction) -> Fraction:
    """Where to bisect: at 0 if that is inside, and further out each time if there is no end."""
    low, high = span
    if (not low or low.value < 0) and (not high or high.value > 0):
        return ZERO
    if low and high:
        return _rounded((low.value + high.value) / 2, 1, _SHORT_BITS)
    return _rounded(2 * here + (1 if low else -1), 1, 8)


def _outwards(end: End | None, way: int) -> End | None:
    return end and End(_rounded(end.value, way, _SHORT_BITS), end.open)


def _rounded(value: Fraction, way: int, bits: int) -> Fraction:
    """Itself if it is short, and else the next number up or down that has so many bits."""
    above, below = value.numerator.bit_length(), value.denominator.bit_length()
    if min(above, below) <= bits:
        return value
    unit = Fraction(2) ** (above - below - bits // 2)
    return way * math.ceil(way * value / unit) * unit
