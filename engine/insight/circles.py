"""Pairs of features that lie on a circle, as an angle's cosine and sine do."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array

_MOST_STATES = 300
_FEWEST_VALUES = 9  # Fewer may be the corners of a grid, which lie on a circle by chance.
# A circle must leave this little of the states' distance from a straight line, since any line is
# nearly a huge circle. It lets through a full turn with 2% of noise.
_UNEXPLAINED = 0.03
_FLATTEST = 1e-9  # The least variance across that line, as a share of the variance along it.
_BAND = 0.08  # How far to each side of a circle a plot of it is shaded, as a share of its radius.


@dataclass(frozen=True)
class Circle:
    """Two features' indices, and the centre in their units."""

    pair: tuple[int, int]
    centre: tuple[float, float]
    radius: float

    def partner(self, feature: int) -> int:
        return self.pair[self.pair[0] == feature]

    def misses(self, states: Array) -> Array:
        """How far outside it each state (m, n) is, as a share of the radius."""
        return np.asarray(np.hypot(*self._offsets(states).T) - 1)

    def nearest(self, states: Array) -> Array:
        """The states (m, n), each moved straight onto the circle."""
        across, up = self._offsets(states).T
        angles = np.arctan2(up, across)
        return self._placed(states, np.column_stack([np.cos(angles), np.sin(angles)]))

    def led_by(self, feature: int, states: Array) -> Array:
        """With the partner moved onto the circle. It stays in the half that it is in."""
        offsets, lead = self._offsets(states), self.pair.index(feature)
        halves = np.where(offsets[:, 1 - lead] < 0, -1, 1)
        offsets[:, 1 - lead] = halves * np.sqrt(np.maximum(1 - offsets[:, lead] ** 2, 0))
        return self._placed(states, offsets)

    def allows(self, free: list[int], states: Array) -> Array:
        """Whether each state's values of the ``free`` features of the pair can be on it, (m,)."""
        if len(free) == 2:
            return np.asarray(np.abs(self.misses(states)) < _BAND)
        offsets = self._offsets(states)[:, [self.pair.index(feature) for feature in free]]
        return np.asarray((np.abs(offsets) <= 1).all(axis=1))

    def _offsets(self, states: Array) -> Array:
        return np.asarray((states[:, self.pair] - self.centre) / self.radius)

    def _placed(self, states: Array, offsets: Array) -> Array:
        placed = np.array(states, float)
        placed[:, self.pair] = self.centre + self.radius * offsets
        return placed


def find_circles(states: Array) -> tuple[Circle, ...]:
    """Among visited states (m, n), with no feature in two. Names play no part.

    Kåsa's fit, for all pairs at once: about the means, u² + v² = 2au + 2bv + c is a regression.
    """
    states = states[:: max(1, len(states) // _MOST_STATES)]
    varied = (np.diff(np.sort(states, axis=0), axis=0) > 0).sum(axis=0) + 1 >= _FEWEST_VALUES
    columns, count = np.flatnonzero(varied), len(states)
    with np.errstate(all="ignore"):  # A pair that overflows or lies on a line is no circle.
        means = states[:, columns].mean(axis=0)
        u = states[:, columns] - means
        uv, squares = u.T @ u / count, u**2 - (u**2).mean(axis=0)
        third, fourth = u.T @ squares / count, squares.T @ squares / count
        uu, vv = np.diag(uv)[:, None], np.diag(uv)
        uz, determinant = np.diag(third)[:, None] + third, uu * vv - uv**2
        a = (uz * vv - uz.T * uv) / (2 * determinant)
        radii = np.sqrt(a**2 + a.T**2 + uu + vv)
        spread = np.diag(fourth)[:, None] + np.diag(fourth) + 2 * fourth
        off_circle = np.abs(spread - 2 * (a * uz + a.T * uz.T)) / (2 * radii) ** 2
        along = (uu + vv) / 2 + np.hypot((uu - vv) / 2, uv)
        off_line = determinant / along
        shares = np.sqrt(off_circle / off_line)
        fits = np.argwhere(np.triu((shares < _UNEXPLAINED) & (off_line > _FLATTEST * along), 1))
    circles: list[Circle] = []
    for i, j in sorted(fits.tolist(), key=lambda pair: shares[pair[0], pair[1]]):
        pair = int(columns[i]), int(columns[j])
        if not any(set(pair) & set(circle.pair) for circle in circles):
            centre = float(means[i] + a[i, j]), float(means[j] + a[j, i])
            circles.append(Circle(pair, centre, float(radii[i, j])))
    return tuple(circles)
