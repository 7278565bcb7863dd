"""States inside a cell, as floats. Rounding can spoil any of them, so the caller tries each."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from fractions import Fraction

import numpy as np

from ..core.arrays import Array
from .constraints import Bounds, Constraint, Sum, exact
from .regions import Cell
from .simplex import solve

# A share of the size of an inequality's terms. float64 sums of 4,096 terms err by less.
TOLERANCE = 1e-9

_DEPTH = 0.1  # How far inside is far enough, in scaled units.
_PULL = 1e-4  # The cost of distance from the origin, beside a gain of 1 for depth.
_TINY = Fraction(1, 10**290)  # Floats lose digits not far below this.
_DIGITS = (1, 2, 3, 4, 6, 9, 17)


def states_in(cell: Cell) -> Iterator[Array]:
    """The most telling first: deep inside, near the origin, and with few digits.

    If any state clears every inequality by `TOLERANCE`, one that clears them is among these.
    """
    low, high = np.array([(f.low, f.high) for f in cell.signature.features]).T
    for point in _points(cell):
        state = np.zeros(len(low))
        state[list(point)] = list(point.values())
        if cell.hot is not None:
            state[cell.hot] = 1
        for digits in _DIGITS:
            rounded = np.array([float(f"{value:.{digits}g}") for value in state])
            if np.isfinite(rounded).all():
                yield rounded.clip(low, high) + 0.0


def _points(cell: Cell) -> Iterator[Mapping[int, float]]:
    if not cell.constraints:
        yield {}
        return
    roomy = [_has_room(cell, constraint) for constraint in cell.constraints]
    with suppress(OverflowError):  # No float is that large.
        yield from _deepest(cell, roomy)
    for share in (1e-3, TOLERANCE, 0):
        with suppress(OverflowError):
            yield from _clearing(cell, roomy, exact(share))


def _has_room(cell: Cell, constraint: Constraint) -> bool:
    """Whether it is not always tight, as x >= 1 is beside x <= 1."""
    return constraint.strict or bool(cell.where([Constraint(constraint.total, strict=True)]))


def _deepest(cell: Cell, roomy: list[bool]) -> Iterator[dict[int, float]]:
    """By HiGHS: maximise t, with a · x + b >= t for each roomy row, once scaled to unit size."""
    from scipy.optimize import linprog

    used = list(cell.bounds)
    features = [cell.signature.features[i] for i in used]
    low, high = np.array([(feature.low, feature.high) for feature in features]).T
    totals = [constraint.total for constraint in cell.constraints]
    with np.errstate(all="ignore"):
        units = np.where(high > low, np.minimum((high - low) / 2, 1), 1)
        rows = np.array([[float(t.weights.get(i, 0)) for i in used] for t in totals]) * units
        sizes = np.abs(rows).max(axis=1)
        rows, constants = rows / sizes[:, None], [float(t.constant) for t in totals] / sizes
        low, high = low / units, high / units
    if not (np.isfinite(rows).all() and np.isfinite(constants).all()):
        return
    # x = p − q with both positive, so that p + q is its size.
    ends = np.maximum([[*low, *-high, 0], [*high, *-low, _DEPTH]], 0).T
    cost = [*[_PULL] * (2 * len(used)), -1]
    result = linprog(cost, np.c_[-rows, rows, roomy], constants, bounds=ends, method="highs")
    if result.success:
        positive, negative = result.x[:-1].reshape(2, -1)
        yield dict(zip(used, (positive - negative) * units, strict=True))


def _clearing(cell: Cell, roomy: list[bool], margin: Fraction) -> Iterator[dict[int, float]]:
    """Exactly, whatever the scale: a · x + b > margin × (|a| · |x| + |b|) for each roomy row.

    Feature i is variable 2i minus variable 2i + 1, both positive, which makes that linear.
    """
    bounds: dict[int, Bounds] = {}
    zero = Fraction()
    for i, (low, high) in cell.bounds.items():
        bounds[2 * i] = (max(low or zero, zero), None if high is None else max(high, zero))
        bounds[2 * i + 1] = (max(-(high or zero), zero), None if low is None else max(-low, zero))
    constraints = []
    for constraint, has_room in zip(cell.constraints, roomy, strict=True):
        total, size, share = constraint.total, constraint.total.size, margin * has_room
        weights = {
            2 * i + part: sign * total.weights.get(i, 0) - share * weight
            for i, weight in size.weights.items()
            if i in cell.bounds
            for part, sign in enumerate((1, -1))
        }
        underflow = _TINY * (1 + sum(size.weights.values()))
        constant = total.constant - share * (size.constant + underflow)
        constraints.append(Constraint(Sum(weights, constant), has_room))
    if (point := solve(constraints, bounds)) is not None:
        yield {i: float(point[2 * i] - point[2 * i + 1]) for i in cell.bounds}
