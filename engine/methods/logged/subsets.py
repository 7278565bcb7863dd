"""The few columns, of hundreds, whose weighted sum best gives an amount.

Forward selection alone fails here. In a closed loop the columns move together, and the right ones
cancel each other, so columns also go out and come in by pairs. A smoothing factor, and the level
from which a total is counted, are fitted as numbers as soon as their column is in.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from ...core.arrays import Array
from ...core.job import current_job
from ...rules.formulas import Call, Recall, Sum

Column = Sum | Recall

# Each unit of cost must take this much off the logarithm of the squared error.
_PRICE = 0.05
# Noise is white if neighbouring rows correlate less than this, and little below this share.
_WHITE, _LITTLE = 0.15, 0.1
_EXACT = 1e-6
_SIZES = (2, 3, 4, 6, 9)
_MOST_MOVES = 8
# A column of which less is new, beside those that are in, would be fitted to rounding errors.
_LEAST_NEW = 1e-9


class Subsets:
    """``values`` gives a column in the rows of ``wanted`` (m,). The ``forced`` ones always stay.

    Each stretch, from one of the ``starts`` to the next, has a constant of its own. A running sum
    is then found even if it began before the log, was held at a limit, or drifts with noise.
    """

    def __init__(
        self,
        pool: Sequence[Column],
        values: Callable[[Column], Array],
        wanted: Array,
        starts: Array,
        forced: Sequence[Column] = (),
    ) -> None:
        self._starts, self._sizes = starts, np.diff(starts, append=len(wanted))
        self._values, self._wanted, self._forced = values, wanted, list(forced)
        self._pool = list(dict.fromkeys([*forced, *pool]))
        self._table = np.array([values(column) for column in self._pool])
        self._root = np.ones(len(wanted))
        self.is_complete = False
        """Whether the `best` columns leave only noise."""

    def best(self, followed: Array) -> list[Column]:
        """Ever more columns, until only noise is left. ``followed`` are the rows that the next one
        directly follows in the log.

        The search then runs twice more, with less weight on the rows that it does not fit, so that
        glitches or a second regime do not blur the factors.
        """
        chosen = self._forced
        for most in _SIZES:
            chosen = self._searched(chosen, most)
            self.is_complete = self._leaves_noise(chosen, followed)
            if self.is_complete:
                break
        for _ in range(2):
            errors = self._fit(chosen)[1]
            scale = 4 * np.median(np.abs(errors)) + 1e-3 * self._wanted.std() + 1e-300
            self._root = 1 / np.sqrt(1 + (errors / scale) ** 2)
            chosen = self._searched(chosen, most)
        return chosen

    def _leaves_noise(self, chosen: list[Column], followed: Array) -> bool:
        """Whether a little of a smooth output is left, and that is white. More columns could then
        only filter a sensor, or work the plant backwards."""

        def link(values: Array) -> float:
            now, then = values[followed], values[followed + 1]
            return float(2 * now @ then / (now @ now + then @ then + 1e-300))

        whole, left = self._fit([])[1], self._fit(chosen)[1]
        usual = 4 * np.median(np.abs(left))  # A few spikes would make anything look white.
        is_white = abs(link(left.clip(-usual, usual))) < _WHITE and link(whole) > 0.5
        return is_white and bool(left @ left < _LITTLE * whole @ whole)

    def weights(self, chosen: Sequence[Column]) -> list[float]:
        """Of each, and then one constant for all the rows."""
        weights = self._fit(chosen)[0]
        rest = self._wanted - sum(w * self._column(c) for c, w in zip(chosen, weights, strict=True))
        return [*weights.tolist(), float(np.median(rest))]

    def _fit(self, chosen: Sequence[Column]) -> tuple[Array, Array]:
        """The weights, and the errors (m,)."""
        rows = self._centred(np.array([self._wanted, *map(self._column, chosen)]))
        wanted, inputs = rows[0], rows[1:]
        sizes = np.abs(inputs).max(axis=1) + 1e-300
        weights = np.linalg.lstsq((inputs * self._root).T / sizes, wanted * self._root)[0] / sizes
        return weights, wanted - weights @ inputs

    def _centred(self, rows: Array) -> Array:
        weights = self._root**2
        totals = np.add.reduceat(rows * weights, self._starts, axis=1)
        means = totals / np.add.reduceat(weights, self._starts)
        return np.asarray(rows - np.repeat(means, self._sizes, axis=1))

    def _column(self, column: Column) -> Array:
        return (
            self._table[self._pool.index(column)] if column in self._pool else self._values(column)
        )

    def _unit(self, rows: Array) -> Array:
        """Weighted, centred and of length 1."""
        centred = self._centred(rows) * self._root
        # Of a column that is constant in each stretch, only rounding errors are left.
        least = 1e-9 * np.linalg.norm(rows, axis=1, keepdims=True) + 1e-300
        lengths = np.linalg.norm(centred, axis=1, keepdims=True)
        return np.asarray(centred / np.where(lengths > least, lengths, np.inf))

    def _searched(self, chosen: list[Column], most: int) -> list[Column]:
        units = self._unit(np.vstack([self._wanted, self._table]))
        gram, least = units @ units.T, np.inf
        for _ in range(_MOST_MOVES):
            current_job().check()
            tuned = self._tuned(chosen)
            if new := [column for column in dict.fromkeys(tuned) if column not in self._pool]:
                rows = np.array([self._values(column) for column in new])
                self._pool, self._table = self._pool + new, np.vstack([self._table, rows])
                units = np.vstack([units, self._unit(rows)])
                cross = units @ units[-len(new) :].T
                gram = np.block([[gram, cross[: len(gram)]], [cross.T]])
            inside = [1 + self._pool.index(column) for column in dict.fromkeys(tuned)]
            costs = _PRICE * np.array([0, *map(cost, self._pool)])
            free = inside[len(self._forced) :]
            outs = [(), *combinations(free, 1), *combinations(free, 2)]
            moves = (
                _extended(gram, costs, most, [i for i in inside if i not in out]) for out in outs
            )
            loss, inside = min(moves, key=lambda move: move[0])
            chosen = [self._pool[i - 1] for i in inside]
            if loss > least - 1e-3:
                break
            least = loss
        return chosen

    def _tuned(self, chosen: list[Column]) -> list[Column]:
        """With the factors and levels that fit best, whatever the weights (variable projection)."""
        from scipy.optimize import least_squares

        moving = [i for i, column in enumerate(chosen) if _number(column) is not None]
        if not moving:
            return chosen

        def at(point: Array) -> list[Column]:
            numbers = dict(zip(moving, point.tolist(), strict=True))
            return [
                _with_number(c, numbers[i]) if i in numbers else c for i, c in enumerate(chosen)
            ]

        def errors(point: Array) -> Array:
            return np.asarray(self._fit(at(point))[1] * self._root)

        start = np.array([_number(chosen[i]) for i in moving])
        fit = least_squares(errors, start, x_scale="jac", ftol=1e-3, gtol=None, max_nfev=8)
        return list(map(_with_short_factor, at(fit.x)))


def _with_short_factor(column: Column) -> Column:
    """Every candidate shows it, and only the best few are rounded later."""
    if isinstance(column, Recall) and column.function == "smooth":
        return replace(column, factor=float(f"{column.factor:.4g}"))
    return column


def cost(column: Column) -> float:
    """About its terms. Given x, previous(x) and smooth(x) tell the same as rate(x) and its
    smoothed form, and a controller is likelier to be written with those."""
    if isinstance(column, Recall):
        own = {"rate": 0.4, "total": 0.6, "previous": 0.5, "smooth": 1.0}[column.function]
        inner = column.argument.parts[0][0] if column.argument.parts else None
        if isinstance(inner, Recall):
            return cost(inner) + own - 0.5 * (inner.function == "rate")
        return own + cost(column.argument)
    is_bent = any(isinstance(part, Call) for part, _ in column.parts)
    return 1 + 0.2 * (len(column.parts) > 1) + 0.5 * bool(column.constant) + is_bent


def _extended(gram: Array, costs: Array, most: int, inside: list[int]) -> tuple[float, list[int]]:
    """The best of these columns with none, one or two more, and its loss. Row 0 is the target's."""
    known = np.linalg.lstsq(gram[np.ix_(inside, inside)], gram[inside], rcond=1e-12)[0]
    rest = gram - gram[inside].T @ known
    error, pulls, sizes = max(rest[0, 0], 0.0), rest[0].copy(), rest.diagonal().copy()
    is_new = (sizes > _LEAST_NEW) & (np.arange(len(sizes)) > 0)
    pulls, sizes = pulls * is_new, np.where(is_new, sizes, 1.0)

    def loss(gains: Array | float) -> Array:
        return np.asarray(np.log(np.maximum(error - gains, 0) + _EXACT) + costs[inside].sum())

    options, room = [(float(loss(0.0)), inside)], most - len(inside)
    if room > 0 and is_new.any():
        singles = np.where(is_new, loss(pulls**2 / sizes) + costs, np.inf)
        options.append((float(singles.min()), [*inside, int(singles.argmin())]))
    if room > 1 and is_new.any():
        slopes = rest / sizes[:, None]
        left = sizes - slopes * rest
        is_pair = (left > _LEAST_NEW) & is_new & is_new[:, None]
        second = (pulls - slopes * pulls[:, None]) ** 2 / np.where(is_pair, left, 1.0)
        pairs = loss((pulls**2 / sizes)[:, None] + second) + costs + costs[:, None]
        pairs[~is_pair] = np.inf
        options.append((float(pairs.min()), [*inside, *divmod(int(pairs.argmin()), len(sizes))]))
    return min(options, key=lambda option: option[0])


def _number(column: Column) -> float | None:
    """A smoothing factor's log odds, or a total's level."""
    if not isinstance(column, Recall):
        return None
    if column.function == "smooth":
        return float(np.log(column.factor / (1 - column.factor)))
    return column.argument.constant or None if column.function == "total" else None


def _with_number(column: Column, number: float) -> Column:
    assert isinstance(column, Recall)
    if column.function == "smooth":
        return replace(column, factor=float(1 / (1 + np.exp(-np.clip(number, -10, 4)))))
    return replace(column, arguments=(replace(column.argument, constant=number),))
