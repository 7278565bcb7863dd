"""A floating-point solver's answer to wide inequalities, as a place for the exact one to start."""

from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np

from ..core.arrays import Array
from .constraints import Affine, Bounds


def weight_rows(totals: Sequence[Affine], variables: Sequence[int]) -> Array:
    """Each total's weight on each variable, in floats. It may raise `OverflowError`."""
    places = {variable: place for place, variable in enumerate(variables)}
    rows = np.zeros((len(totals), len(variables)))
    for row, total in zip(rows, totals, strict=True):
        row[[places[i] for i in total.weights]] = [float(w) for w in total.weights.values()]
    return rows


def guessed_point(totals: Sequence[Affine], bounds: Mapping[int, Bounds]) -> dict[int, Fraction]:
    """Where the least of the totals, each scaled to unit size, is highest or high enough.

    Nothing rests on it: it may be outside the bounds, or empty.
    """
    from scipy.optimize import linprog

    try:
        rows, constants = weight_rows(totals, list(bounds)), [float(t.constant) for t in totals]
        ends = [[None if end is None else float(end) for end in pair] for pair in bounds.values()]
    except OverflowError:
        return {}
    with np.errstate(all="ignore"):
        scaled = np.c_[rows, constants] / np.abs(rows).max(axis=1, keepdims=True)
    if not np.isfinite(scaled).all():
        return {}
    cost, left = [0] * len(bounds) + [-1], np.c_[-scaled[:, :-1], np.ones(len(totals))]
    result = linprog(cost, left, scaled[:, -1], bounds=[*ends, (None, 1)], method="highs")
    if not result.success:
        return {}
    point = {}
    for (i, exact), rounded, value in zip(bounds.items(), ends, result.x.tolist(), strict=False):
        end = exact[rounded.index(value)] if value in rounded else None
        point[i] = Fraction(value) if end is None else end
    return point
