"""States inside a cell, as floats. Rounding can spoil any of them, so the caller tries each."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from fractions import Fraction

import numpy as np

from ..core.arrays import Array
from .cells import Cell
from .constraints import CONSTANT, ZERO, Affine, Bounds, Constraint, bits, exact
from .guesses import weight_rows
from .simplex import narrowed, solve

# A share of the size of an inequality's terms. float64 sums of 4,096 terms err by less.
TOLERANCE = 1e-9

_DEPTH = 0.1  # How far inside is far enough, in scaled units.
_PULL = 1e-4  # The cost of distance from the origin, beside a gain of 1 for depth.
_TINY = Fraction(1, 10**290)  # Floats lose digits not far below this.
_DIGITS = (1, 2, 3, 4, 6, 9, 17)
_CLOUD = 64  # States that are tried around each relaxation's point.


def states_in(cell: Cell) -> Iterator[Array]:
    """Batches (m, n) for an exact cell. The most telling come first: deep inside, near the origin,
    and with few digits.

    If any state clears every inequality by `TOLERANCE`, one that clears them is among these.
    """
    with suppress(OverflowError):
        for point in _points(cell):
            state = _state(cell, point)
            yield _allowed(cell, np.vstack([_shortened(state, digits) for digits in _DIGITS]))


def is_roomy(cell: Cell) -> bool:
    """Whether some state of floats clears every inequality of an exact cell by `TOLERANCE`."""
    with suppress(OverflowError):
        return bool(list(_clearing(cell, [True] * len(cell.constraints), exact(TOLERANCE))))
    return False


def states_near(cell: Cell, random: np.random.Generator) -> Iterator[Array]:
    """A batch (m, n) around the point of a relaxation, which may itself be no state of the cell."""
    used = [i for i in cell.bounds if i < len(cell.encoding.rule.task.features)]
    with suppress(OverflowError):
        state = _state(cell, {i: float(cell.value(Affine.variable(i))) for i in used})
        cloud, shape = np.tile(state, (_CLOUD, 1)), (_CLOUD, len(used))
        reach = 10 ** random.uniform(-3, 0.5, (_CLOUD, 1)) * np.where(state, abs(state), 1)[used]
        # Some features stay where they are, since an equality may hold them there.
        cloud[:, used] += reach * random.normal(size=shape) * (random.random(shape) < 0.7)
        cloud[0] = state
        cell.encoding.effort.spend(cloud.size // 16 + 8 * cell.encoding.rule.terms)
        yield _allowed(cell, np.vstack([_shortened(cloud, digits) for digits in (1, 2, 4, 17)]))


def _state(cell: Cell, point: Mapping[int, float]) -> Array:
    """The point, with the cell's whole numbers and the first of each of its categories."""
    finite, state = cell.encoding.finite, np.zeros(len(cell.encoding.rule.task.features))
    for i in range(len(state)):
        if cell.encoding.variables[i].whole:
            state[i] = float(cell.value(Affine.variable(i)))
    state[list(point)] = list(point.values())
    for group in finite.categories:
        first = finite.members[group][bits(cell.mask(group))[0]]
        state[group : group + len(first)] = first
    return state


def _shortened(states: Array, digits: int) -> Array:
    """With so many significant digits."""
    if digits == _DIGITS[-1]:
        return states
    values, places = np.unique(states, return_inverse=True)
    short = np.array([float(f"{value:.{digits}g}") for value in values.tolist()])
    return short[places].reshape(states.shape)


def _allowed(cell: Cell, states: Array) -> Array:
    """Within the observation bounds, and with the first of each of the cell's categories."""
    features, finite = cell.encoding.rule.task.features, cell.encoding.finite
    states = states[np.isfinite(states).all(axis=1)]
    states = np.where([feature.whole for feature in features], states.round(), states)
    states = states.clip([f.low for f in features], [f.high for f in features]) + 0.0
    fixed = [i for i, group in finite.group_of.items() if group in finite.categories]
    states[:, fixed] = _state(cell, {})[fixed]
    return states


def _points(cell: Cell) -> Iterator[Mapping[int, float]]:
    if not cell.constraints:
        yield {}
        return
    roomy = _with_room(cell)
    with suppress(OverflowError):  # No float is that large.
        yield from _deepest(cell, roomy)
    for share in (1e-3, TOLERANCE, 0):
        with suppress(OverflowError):
            yield from _clearing(cell, roomy, exact(share))


def _with_room(cell: Cell) -> list[bool]:
    """Whether each constraint is not always tight, as x >= 1 is beside x <= 1.

    The cell is convex, so those that have room have it all at once. They are tried in halves.
    """
    ends = narrowed(cell.constraints, cell.bounds, cell.encoding.effort)
    pinned = {i for i, (low, high) in ends.items() if low is not None and low == high}
    roomy, doubtful = [], []
    for place, each in enumerate(cell.constraints):
        is_fixed = pinned.issuperset(each.total.weights)
        roomy.append(each.strict or (is_fixed and cell.value(each.total) > 0))
        doubtful += [] if each.strict or is_fixed else [place]
    groups = [doubtful] if doubtful else []
    while groups:
        group = groups.pop()
        if cell.where(*(Constraint(cell.constraints[i].total, strict=True) for i in group)):
            for i in group:
                roomy[i] = True
        elif half := len(group) // 2:
            groups += [group[:half], group[half:]]
    return roomy


def _deepest(cell: Cell, roomy: list[bool]) -> Iterator[dict[int, float]]:
    """By HiGHS: maximise t, with a · x + b >= t for each roomy row, once scaled to unit size."""
    from scipy.optimize import linprog
    from scipy.sparse import csr_array, hstack

    used = list(cell.bounds)
    features = [cell.encoding.rule.task.features[i] for i in used]
    low, high = np.array([(feature.low, feature.high) for feature in features]).T
    totals = [constraint.total for constraint in cell.constraints]
    with np.errstate(all="ignore"):
        units = np.where(high > low, np.minimum((high - low) / 2, 1), 1)
        rows = weight_rows(totals, used) * units
        sizes = np.abs(rows).max(axis=1)
        rows, constants = rows / sizes[:, None], [float(t.constant) for t in totals] / sizes
        low, high = low / units, high / units
    if not (np.isfinite(rows).all() and np.isfinite(constants).all()):
        return
    # x = p − q with both positive, so that p + q is its size.
    ends = np.maximum([[*low, *-high, 0], [*high, *-low, _DEPTH]], 0).T
    cost = [*[_PULL] * (2 * len(used)), -1]
    sparse = csr_array(rows)
    left = hstack([-sparse, sparse, csr_array(np.array(roomy, float)[:, None])])
    result = linprog(cost, left, constants, bounds=ends, method="highs")
    if result.success:
        positive, negative = result.x[:-1].reshape(2, -1)
        yield dict(zip(used, (positive - negative) * units, strict=True))


def _clearing(cell: Cell, roomy: list[bool], margin: Fraction) -> Iterator[dict[int, float]]:
    """Exactly, whatever the scale: a · x + b > margin × (|a| · |x| + |b|) for each roomy row.

    Feature i is variable 2i minus variable 2i + 1, both positive, which makes that linear.
    """
    bounds: dict[int, Bounds] = {}
    for i, (low, high) in narrowed(cell.constraints, cell.bounds, cell.encoding.effort).items():
        bounds[2 * i] = (max(low or ZERO, ZERO), None if high is None else max(high, ZERO))
        bounds[2 * i + 1] = (max(-(high or ZERO), ZERO), None if low is None else max(-low, ZERO))
    constraints = []
    for constraint, has_room in zip(cell.constraints, roomy, strict=True):
        total, sizes, share = constraint.total, constraint.total.sizes, margin * has_room
        weights = {
            2 * i + part: sign * total.weights.get(i, 0) - share * size
            for i, size in sizes.items()
            if i in cell.bounds
            for part, sign in enumerate((1, -1))
            if bounds[2 * i + part][1] != 0  # Then a bound on one feature stays on one variable.
        }
        weights = {i: weight for i, weight in weights.items() if weight}
        underflow = _TINY * (1 + sum(size for i, size in sizes.items() if i != CONSTANT))
        constant = total.constant - share * (sizes.get(CONSTANT, 0) + underflow)
        constraints.append(Constraint(Affine(weights, constant), has_room))
    if (point := solve(constraints, bounds, cell.encoding.effort)) is not None:
        yield {i: float(point[2 * i] - point[2 * i + 1]) for i in cell.bounds}
