"""Whether linear inequalities have a solution, decided without rounding.

A floating-point solver cannot tell ``x > 0`` from ``x >= 0``, and drops small coefficients. This
is the simplex method in the general form of Dutertre and de Moura (2006), in rational numbers.
A value is a pair (c, k) that stands for c + kδ, with δ positive but as small as need be, so that
``x > 0`` is ``x >= δ``. Pairs compare as tuples do. Bland's rule makes it end.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cache
from math import inf
from typing import NamedTuple

from .constraints import ZERO, Affine, Bounds, Constraint
from .effort import Effort
from .guesses import guessed_point

_Value = tuple[Fraction, Fraction]
_Row = dict[int, Fraction]
_CHEAP_BITS = 200  # Arithmetic on longer fractions counts for more.
_WIDE, _FEW_PIVOTS, _GUESS_OPERATIONS = 24, 4, 3000


class End(NamedTuple):
    """One end of a range. An ``open`` one is never reached."""

    value: Fraction
    open: bool = False


Range = tuple[End | None, End | None]


def solve(
    constraints: Sequence[Constraint], bounds: Mapping[int, Bounds], effort: Effort
) -> dict[int, Fraction] | None:
    """A value for each variable of ``bounds`` that meets every constraint, or None."""
    tableau = _Tableau(constraints, bounds, effort)
    if len(bounds) > _WIDE and tableau.settle(_FEW_PIVOTS) is None:
        # Pivots bring bounded variables to their ends one by one, and each rewrites whole rows.
        totals = [each.total for each in constraints if len(each.total.weights) > 1]
        effort.spend(_GUESS_OPERATIONS + len(totals) * len(bounds) // 8)
        tableau = _Tableau(constraints, bounds, effort, guessed_point(totals, tableau.narrowed))
    return tableau.point() if tableau.settle() else None


def narrowed(
    constraints: Sequence[Constraint], bounds: Mapping[int, Bounds], effort: Effort
) -> dict[int, Bounds]:
    """The bounds, with the constraints that read one variable alone."""
    return _Tableau([c for c in constraints if len(c.total.weights) == 1], bounds, effort).narrowed


def ranges(
    totals: Sequence[Affine],
    constraints: Sequence[Constraint],
    bounds: Mapping[int, Bounds],
    effort: Effort,
) -> list[Range]:
    """The least and the greatest value of each total, under constraints that can be met."""
    tableau = _Tableau(constraints, bounds, effort)
    keys = [frozenset(total.weights.items()) for total in totals]
    rows = {key: tableau.add_row(dict(key)) for key in dict.fromkeys(keys)}
    slacks = [rows[key] for key in keys]
    tableau.settle()
    push = cache(tableau.push)

    def end(slack: int, total: Affine, rising: bool) -> End | None:
        value = push(slack, rising)
        return None if value is None else End(value[0] + total.constant, bool(value[1]))

    pairs = zip(slacks, totals, strict=True)
    return [(end(slack, total, False), end(slack, total, True)) for slack, total in pairs]


class _Tableau:
    """Each row gives one variable as a sum of those that have no row, which keep their bounds."""

    def __init__(
        self,
        constraints: Sequence[Constraint],
        bounds: Mapping[int, Bounds],
        effort: Effort,
        start: Mapping[int, Fraction] | None = None,
    ) -> None:
        effort.spend(len(bounds) + 3 * sum(len(each.total.weights) for each in constraints))
        self._effort, self._variables = effort, list(bounds)
        self._low = {i: (end, ZERO) for i, (end, _) in bounds.items() if end is not None}
        self._high = {i: (end, ZERO) for i, (_, end) in bounds.items() if end is not None}
        self._rows: dict[int, _Row] = {}
        self._last = max(bounds, default=0)
        for constraint in constraints:
            if len(constraint.total.weights) == 1:
                self._narrow(constraint)
        self._values = {i: (start[i] if start else ZERO, ZERO) for i in bounds}
        self._values |= {i: self._broken_bound(i) or self._values[i] for i in bounds}
        for constraint in constraints:
            if len(constraint.total.weights) != 1:
                slack = self.add_row(constraint.total.weights)
                self._low[slack] = (-constraint.total.constant, Fraction(constraint.strict))

    @property
    def narrowed(self) -> dict[int, Bounds]:
        """The variables' bounds, with the constraints that read one variable alone."""
        low, high, none = self._low, self._high, (None,)
        return {i: (low.get(i, none)[0], high.get(i, none)[0]) for i in self._variables}

    def add_row(self, weights: Mapping[int, Fraction]) -> int:
        """Before any pivot, make a weighted sum one more variable."""
        self._last += 1
        self._rows[self._last] = dict(weights)
        pairs = [(w, self._values[i]) for i, w in weights.items()]
        plain, deltas = (sum((w * v[k] for w, v in pairs if v[k]), ZERO) for k in (0, 1))
        self._values[self._last] = (plain, deltas)
        return self._last

    def settle(self, pivots: float = inf) -> bool | None:
        """Bring every variable within its bounds, if that can be done. None if not in so many."""
        if any(self._low[i] > self._high[i] for i in self._high if i in self._low):
            return False
        while broken := [i for i in self._rows if self._broken_bound(i)]:
            leaving = min(broken)
            target = self._broken_bound(leaving)
            assert target
            entering = self._movable(leaving, target > self._values[leaving])
            if entering is None:
                return False
            if (pivots := pivots - 1) < 0:
                return None
            self._pivot(leaving, entering, target)
        return True

    def push(self, slack: int, rising: bool) -> _Value | None:
        """Once settled, the extreme value of a row that has no bounds. None if it has no end."""
        while (entering := self._movable(slack, rising)) is not None:
            way = 1 if (self._rows[slack][entering] > 0) == rising else -1
            stops = []
            for i, rate in self._rates(entering).items():
                if bound := (self._high if rate * way > 0 else self._low).get(i):
                    plain, deltas = self._step(i, bound, rate)
                    stops.append(((way * plain, way * deltas), i, bound))
            if not stops:
                return None
            _, leaving, target = min(stops)
            self._pivot(leaving, entering, target)
        return self._values[slack]

    def point(self) -> dict[int, Fraction]:
        low, high, values, delta = self._low, self._high, self._values, Fraction(1)
        gaps = [(low[i], values[i]) for i in low] + [(values[i], high[i]) for i in high]
        for (lesser, its_deltas), (greater, deltas) in gaps:
            if its_deltas > deltas:
                delta = min(delta, (greater - lesser) / (its_deltas - deltas) / 2)
        return {i: values[i][0] + values[i][1] * delta for i in self._variables}

    def _narrow(self, constraint: Constraint) -> None:
        ((i, weight),) = constraint.total.weights.items()
        bound = (-constraint.total.constant / weight, constraint.strict / weight)
        ends, tighter = (self._low, max) if weight > 0 else (self._high, min)
        ends[i] = tighter(bound, ends.get(i, bound))

    def _broken_bound(self, i: int) -> _Value | None:
        if i in self._low and self._values[i] < self._low[i]:
            return self._low[i]
        return self._high[i] if i in self._high and self._values[i] > self._high[i] else None

    def _movable(self, row: int, rising: bool) -> int | None:
        """The first variable that can move so as to raise, or lower, a row."""
        free = (
            i
            for i, weight in self._rows[row].items()
            if self._values[i] != (self._high if (weight > 0) == rising else self._low).get(i)
        )
        return min(free, default=None)

    def _rates(self, entering: int) -> _Row:
        rates = {i: row[entering] for i, row in self._rows.items() if entering in row}
        return rates | {entering: Fraction(1)}

    def _step(self, i: int, target: _Value, rate: Fraction) -> _Value:
        return (target[0] - self._values[i][0]) / rate, (target[1] - self._values[i][1]) / rate

    def _pivot(self, leaving: int, entering: int, target: _Value) -> None:
        """Move ``entering`` until ``leaving`` is at its target, and solve that row for it."""
        rows, values, rates = self._rows, self._values, self._rates(entering)
        pivot = rates[leaving]
        length = pivot.numerator.bit_length() + pivot.denominator.bit_length()
        work = len(rates) * (len(rows.get(leaving, ())) + 4)
        self._effort.spend(work + work * length // _CHEAP_BITS)
        step = self._step(leaving, target, pivot)
        for i, rate in rates.items():
            values[i] = (values[i][0] + rate * step[0], values[i][1] + rate * step[1])
        if leaving == entering:
            return
        solved = {i: -weight / pivot for i, weight in rows.pop(leaving).items() if i != entering}
        solved[leaving] = 1 / pivot
        for row in rows.values():
            if rate := row.pop(entering, ZERO):
                for i, weight in solved.items():
                    row[i] = row.get(i, 0) + rate * weight
                    if not row[i]:
                        del row[i]
        rows[entering] = solved
