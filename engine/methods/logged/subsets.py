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
_EXACT = 1e-6
_MOST_COLUMNS = 9
_MOST_MOVES = 16
# A column of which less is new, beside those that are in, would be fitted to rounding errors.
_LEAST_NEW = 1e-9


class Subsets:
    """``values`` gives a column in the rows of ``wanted`` (m,). The ``forced`` ones always stay."""

    def __init__(
        self,
        pool: Sequence[Column],
        values: Callable[[Column], Array],
        wanted: Array,
        forced: Sequence[Column] = (),
    ) -> None:
        self._values, self._wanted, self._forced = values, wanted, list(forced)
        self._pool = list(dict.fromkeys([*forced, *pool]))
        self._table = np.array([values(column) for column in self._pool])
        self._root = np.ones(len(wanted))

    def best(self) -> list[Column]:
        """Found, and then twice more with less weight on the rows that it does not fit, so that
        glitches or a second regime do not blur the factors."""
        chosen = self._forced
        for _ in range(3):
            chosen = self._searched(chosen)
            errors = self._wanted - self.fit(chosen)[1]
            scale = 4 * np.median(np.abs(errors)) + 1e-3 * self._wanted.std() + 1e-300
            self._root = 1 / np.sqrt(1 + (errors / scale) ** 2)
        return chosen

    def fit(self, chosen: Sequence[Column]) -> tuple[Array, Array]:
        """The weights and then a constant, and what they give (m,)."""
        inputs = np.array([*map(self._column, chosen), np.ones(len(self._wanted))])
        sizes = np.abs(inputs).max(axis=1) + 1e-300
        weights = np.linalg.lstsq((inputs * self._root).T / sizes, self._wanted * self._root)[0]
        return weights / sizes, (weights / sizes) @ inputs

    def _column(self, column: Column) -> Array:
        return (
            self._table[self._pool.index(column)] if column in self._pool else self._values(column)
        )

    def _unit(self, rows: Array) -> Array:
        """Weighted, centred and of length 1."""
        weights = self._root**2
        centred = (rows - (rows @ weights / weights.sum())[..., None]) * self._root
        return np.asarray(centred / (np.linalg.norm(centred, axis=-1, keepdims=True) + 1e-300))

    def _searched(self, chosen: list[Column]) -> list[Column]:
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
            moves = (_extended(gram, costs, [i for i in inside if i not in out]) for out in outs)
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
            return np.asarray((self._wanted - self.fit(at(point))[1]) * self._root)

        start = np.array([_number(chosen[i]) for i in moving])
        fit = least_squares(errors, start, x_scale="jac", ftol=1e-3, gtol=None, max_nfev=8)
        return at(fit.x)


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


def _extended(gram: Array, costs: Array, inside: list[int]) -> tuple[float, list[int]]:
    """The best of these columns with none, one or two more, and its loss. Row 0 is the target's."""
    known = np.linalg.lstsq(gram[np.ix_(inside, inside)], gram[inside], rcond=1e-12)[0]
    rest = gram - gram[inside].T @ known
    error, pulls, sizes = max(rest[0, 0], 0.0), rest[0].copy(), rest.diagonal().copy()
    is_new = (sizes > _LEAST_NEW) & (np.arange(len(sizes)) > 0)
    pulls, sizes = pulls * is_new, np.where(is_new, sizes, 1.0)

    def loss(gains: Array | float) -> Array:
        return np.asarray(np.log(np.maximum(error - gains, 0) + _EXACT) + costs[inside].sum())

    options, room = [(float(loss(0.0)), inside)], _MOST_COLUMNS - len(inside)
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
