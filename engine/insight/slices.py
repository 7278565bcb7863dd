"""A rule along two or three features or named quantities, with the other features held."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, islice, product
from math import prod

import numpy as np

from ..core.arrays import Array
from ..rules.formulas import columns_in
from ..rules.model import Action, Branch, Node, Rule, values_over
from ..tasks.features import Feature
from ..tasks.outputs import Amount
from ..tasks.task import Task
from .circles import Circle
from .linear import LinearCases, heights
from .pieces import Border, borders, columns_behind, columns_under, root_of

_MOST_LEVELS = 64
_MOST_LINES = 300  # More would fill the plot, and hold up the window.
# Along a segment there are two rounds of samples, which find its ends to a pixel.
_SAMPLES, _PLANE_SAMPLES = 64, 300
_LINES_AT_ONCE = 40
_NUDGE = 1e-7  # How far to either side of a line the rule is run, as a share of the box.

FIRST_STEP = (
    "A state alone does not say what came before it, so a rule with memory is drawn as on an "
    "episode's first step: each rate is 0, and each previous or smoothed value is the present one."
)


def levels(feature: Feature) -> range:
    """The values of a category, or of a whole number with few. A plot gives each a band."""
    few = feature.whole and feature.high - feature.low < _MOST_LEVELS
    return range(int(feature.low), int(feature.high) + 1) if few else feature.codes


@dataclass(frozen=True, eq=False)
class Section:
    """What shows of a border: a segment's ends, (2, 2), or a polygon's corners in order, (c, 3).

    ``line`` (d + 1,) is the border's sum there, in the slice's coordinates. One that ``turns``
    is the same line all over the slice, and between two numbers.
    """

    corners: Array
    border: Border
    line: Array
    turns: bool


@dataclass(frozen=True, eq=False)
class Slice:
    """``axes`` are the d free columns, and ``held`` (n,) gives the values of the other features.

    A named quantity on an axis takes the axis's value in place of its definition's, so a test of
    it alone is a line along the other axis.
    A task with one feature has it on both axes, and only the first counts.
    Two features on one of the ``circles`` stay on it: if one is on an axis, the other follows it.
    """

    task: Task
    axes: tuple[int, ...]
    held: Array
    circles: tuple[Circle, ...] = ()

    def states(self, points: Array) -> Array:
        """The features, (m, n), at (m, d) points. A point in a band has that band's value.

        They take no account of a quantity on an axis: `preimages` does.
        """
        states = self._spread(points)
        for circle in self.circles:
            if free := self._free(circle):
                states = circle.nearest(states) if free[1:] else circle.led_by(free[0], states)
        return states

    def possible(self, points: Array) -> Array:
        """Whether the circles leave a state at each of (m, d) points, (m,)."""
        states = self._spread(points)
        allowed = [circle.allows(self._free(circle), states) for circle in self.circles]
        return np.asarray(np.all([np.ones(len(points), bool), *allowed], axis=0))

    @property
    def followers(self) -> dict[int, int]:
        """Each feature that follows an axis round their circle, and that axis."""
        led = ((circle, self._free(circle)) for circle in self.circles)
        return {circle.partner(free[0]): free[0] for circle, free in led if len(free) == 1}

    def turned(self, rule: Rule | None) -> list[Circle]:
        """The circles that a quantity on an axis reads, and that have no feature on an axis."""
        behind = columns_behind(rule, set(self.axes)) if rule else set()
        return [each for each in self.circles if behind & set(each.pair) and not self._free(each)]

    def solved_features(self, rule: Rule | None) -> set[int]:
        """With a `turned` circle, a held value would contradict the axes. These are found instead:
        its two features, and the others that the quantities on the axes are made of."""
        if not (rule and (circles := self.turned(rule))):
            return set()
        made_of = columns_behind(rule, set(self.axes)).union(*(each.pair for each in circles))
        return {column for column in made_of - set(self.axes) if column < len(self.held)}

    def rows(self, rule: Rule, points: Array) -> Array:
        """`Rule.columns` at (m, d) points."""
        rows = self.states(points)
        for column, quantity in enumerate(rule.quantities, len(self.held)):
            given = column in self.axes
            values = (
                points[:, self.axes.index(column)] if given else values_over(quantity.root, rows)
            )
            rows = np.column_stack([rows, values])
        return rows

    def decisions(self, rule: Rule, output: int, points: Array) -> Array:
        """The rule's value of an output at (m, d) points, (m,)."""
        values = values_over(root_of(rule, output), self.rows(rule, points))[:, 0]
        kind = self.task.outputs[output]
        return kind.limited(values) if isinstance(kind, Amount) else values

    def held_features(self, rule: Rule | None, output: int) -> list[int]:
        """Those on no axis, less any that reach the output only through a quantity on one."""
        free = set(self.axes) | self.solved_features(rule)
        if rule:
            free |= columns_behind(rule, free) - self._read(rule, output)
        return [feature for feature in range(len(self.held)) if feature not in free]

    def is_whole(self, rule: Rule, output: int) -> bool:
        """Whether the axes, with a named quantity among them, settle the output by themselves."""
        held = self._read(rule, output) - set(self.axes)
        return all(column >= len(self.held) for column in (max(self.axes), *held))

    def sections(self, rule: Rule, output: int, low: Array, high: Array) -> list[Section]:
        """The straight borders of an output within the box from ``low`` to ``high``, each (d,).

        A border shows only where the output changes across it. One that curves is left out.
        """
        found, changes = [], _Changes(self, rule, output, high - low)
        cuts = list(islice(self._cuts(rule, output, low, high), _MOST_LINES))
        for start in range(0, len(cuts), _LINES_AT_ONCE):
            batch = cuts[start : start + _LINES_AT_ONCE]
            samples = np.array([_samples(cut.corners) for cut in batch])
            for cut, points, seen in zip(
                batch, samples, changes.across(batch, samples), strict=True
            ):
                if not seen.any():
                    continue
                if len(self.axes) == 2:
                    parts = _stretches(cut.corners, points, seen, partial(changes.across, [cut]))
                else:
                    others = [other.line for other in cuts if other is not cut]
                    parts = _patches(cut.corners, points, seen, others)
                found += [replace(cut, corners=corners) for corners in parts]
        return found

    def _spread(self, points: Array) -> Array:
        states = np.tile(np.asarray(self.held, float), (len(points), 1))
        for column, axis in reversed(list(enumerate(self.axes))):
            if axis < len(self.held):
                feature, values = self.task.features[axis], points[:, column]
                states[:, axis] = feature.limited(values) if levels(feature) else values
        return states

    def _free(self, circle: Circle) -> list[int]:
        return [feature for feature in circle.pair if feature in self.axes]

    def _read(self, rule: Rule, output: int) -> set[int]:
        return columns_behind(rule, columns_under(root_of(rule, output)), given=self.axes)

    def _cuts(self, rule: Rule, output: int, low: Array, high: Array) -> Iterator[Section]:
        """Each line on which a border may lie, right across its band."""
        d, curving = len(self.axes), self.solved_features(rule) | set(self.followers)
        every = [
            border
            for border in borders(rule, output)
            if not curving & columns_behind(rule, set(columns_in(border.test.form)), self.axes)
        ]
        steps = {
            i: levels(self.task.features[axis]) if axis < len(self.held) else range(0)
            for i, axis in enumerate(dict.fromkeys(self.axes))
        }
        free = [i for i, values in steps.items() if not values]
        banded = {
            i: [value for value in values if low[i] - 0.5 < value < high[i] + 0.5]
            for i, values in steps.items()
            if values
        }
        if not free or prod(map(len, banded.values())) > _MOST_LEVELS:
            return
        for band in product(*banded.values()):
            start, end, held = np.array(low, float), np.array(high, float), self.held.astype(float)
            for i, value in zip(banded, band, strict=True):
                held[self.axes[i]] = value
                start[i], end[i] = max(low[i], value - 0.5), min(high[i], value + 0.5)
            cases = LinearCases(rule, held, [self.axes[i] for i in free])
            for border in every:
                lines = dict.fromkeys(tuple(case.line) for case in cases.of(border.test.form))
                # Turning it brings in both axes, and a definition can read only earlier columns.
                turns = len(lines) == 1 and len(free) == d and border.may_read(rule, max(self.axes))
                for numbers in lines:
                    line = np.zeros(d + 1)
                    line[[*free, d]] = numbers
                    if len(corners := _cut(line, start, end)) >= d:
                        yield Section(corners, border, line, turns)


class _Changes:
    """Runs the rule on both sides of a line."""

    def __init__(self, plane: Slice, rule: Rule, output: int, size: Array) -> None:
        # A border is straight as the rule has it, and crosses a circle that is in view.
        unseen = tuple(each for each in plane.circles if not set(each.pair) <= set(plane.axes))
        self._plane, self._rule, self._size = replace(plane, circles=unseen), rule, size
        self._possible = (plane if len(plane.axes) == 2 else self._plane).possible
        tree = rule.tree_of(output)
        self._root, self._outputs, self._output = rule.acting_root(output), tree.outputs, output
        # Two formulas may meet without a jump, and are still two.
        has_formulas = isinstance(rule.task.outputs[output], Amount)
        self._numbered = _numbered(tree.root, count()) if has_formulas else Action(0)

    def across(self, cuts: list[Section], points: Array) -> Array:
        """At which points (c, s, d) of c lines each one's border changes the output, (c, s)."""
        normals = np.array([cut.line[:-1] for cut in cuts]) * self._size
        nudges = _NUDGE * self._size * normals / np.linalg.norm(normals, axis=1, keepdims=True)
        both = np.stack([points + nudges[:, None], points - nudges[:, None]], axis=1)
        rows = self._plane.rows(self._rule, both.reshape(-1, len(self._size)))
        values = values_over(self._root, rows, len(self._outputs))
        values = values[:, self._outputs.index(self._output)].reshape(both.shape[:3])
        leaves = values_over(self._numbered, rows).reshape(values.shape)
        changes = leaves[:, 0] != leaves[:, 1]
        changes |= ~np.isclose(values[:, 0], values[:, 1], 1e-4, 1e-4)
        changes &= self._possible(points.reshape(-1, len(self._size))).reshape(changes.shape)
        for index in np.flatnonzero(changes.any(axis=1)).tolist():
            border = cuts[index].border
            sides = border.test.over(np.split(rows, len(cuts))[index]).reshape(2, -1)
            changes[index] &= sides[0] != sides[1]
            if border.actions:
                changes[index] &= np.isin(values[index], border.actions).all(axis=0)
        return np.asarray(changes)


def _numbered(node: Node, numbers: Iterator[int]) -> Node:
    """The tree with a number of its own in place of each leaf."""
    if isinstance(node, Branch):
        return Branch(node.test, _numbered(node.then, numbers), _numbered(node.otherwise, numbers))
    return Action(next(numbers))


def _samples(corners: Array) -> Array:
    """Points in order along a segment, or all over a polygon."""
    if corners.shape[1] == 2:
        shares = np.linspace(1e-4, 1 - 1e-4, _SAMPLES)[:, None]
        return np.asarray(corners[0] + shares * (corners[1] - corners[0]))
    mixes = np.random.default_rng(0).dirichlet(np.full(len(corners), 0.4), _PLANE_SAMPLES)
    return np.asarray(mixes @ corners)


def _stretches(
    corners: Array, points: Array, seen: Array, shows: Callable[[Array], Array]
) -> list[Array]:
    """The parts of a segment in which its samples were ``seen``, each as its ends (2, 2)."""
    ends = [corners[0]] * int(seen[0])
    if len(turns := np.flatnonzero(seen[1:] != seen[:-1])):
        finer = np.linspace(points[turns], points[turns + 1], _SAMPLES, axis=1)
        again = shows(finer.reshape(1, -1, 2)).reshape(len(turns), -1)
        ends += list(finer[np.arange(len(turns)), (again != again[:, :1]).argmax(axis=1)])
    return list(np.reshape(ends + [corners[1]] * int(seen[-1]), (-1, 2, 2)))


def _patches(corners: Array, points: Array, seen: Array, others: list[Array]) -> list[Array]:
    """A polygon, less each side of another plane on which none of its samples was ``seen``."""
    for line in (side * other for other in others for side in (1, -1)):
        above = heights(line, points) > 0
        if above[seen].all() and not above.all():
            corners = _clip(corners, heights(line, corners))
    return [corners] if len(corners) > 2 else []


def _clip(corners: Array, height: Array) -> Array:
    """The part of a polygon in which the corners' ``height`` is at least zero."""
    keep = height >= 0
    if keep.all() or not keep.any():
        return np.asarray(corners[keep])
    kept = []
    for here in range(len(corners)):
        after = (here + 1) % len(corners)
        if keep[here]:
            kept.append(corners[here])
        if keep[here] != keep[after]:
            share = height[here] / (height[here] - height[after])
            kept.append(corners[here] + share * (corners[after] - corners[here]))
    return np.array(kept)


def _cut(line: Array, low: Array, high: Array) -> Array:
    """Where a line or a plane cuts a box, as the corners of a polygon."""
    d, centre, half = len(low), (low + high) / 2, (high - low) / 2
    # With the box scaled to [-1, 1], clip a piece of the plane that is sure to reach past it.
    normal, height = line[:-1] * half, heights(line, centre[None])[0]
    size = np.abs(normal).sum()
    if not abs(height) < size < np.inf:
        return np.empty((0, d))
    normal, height = normal / size, height / size
    along = 2 * d * np.linalg.svd(normal[None])[2][1:]
    corners = np.concatenate([along, -along]) - height * normal / (normal @ normal)
    for axis in range(d):
        for side in (1, -1):
            corners = _clip(corners, 1 - side * corners[:, axis])
    if d == 2 and len(corners):  # Clipped as a polygon, a segment has its new ends twice.
        along = corners[:, np.ptp(corners, axis=0).argmax()]
        corners = corners[[along.argmin(), along.argmax()]]
    return np.asarray(centre + corners * half)
