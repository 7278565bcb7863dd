"""States and outputs as a mixture of local linear models, which any coalition can condition on.

One fit serves every coalition. Each component is a Gaussian over (state, output), so given some
features it predicts the output linearly, and it counts as much as it is likely to have produced
those features. With dozens of components the states need not look Gaussian at all.

Arrays of states are feature-major here, (n, m), and float32.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ..core.arrays import Array
from ..core.job import Job

MOST_COMPONENTS = 64

# In standardised units. The first keeps a duplicated or discrete feature from making a component
# singular. The second keeps the likelihood from being spent on outputs that are already fitted.
_STATE_FLOOR = 2e-4
_OUTPUT_FLOOR = 5e-3
_STEPS_PER_SPLIT = 5
_BLOCK_FLOATS = 2**17
# Up to so many rows, all components share one table of the rows' products. Beyond that the table
# is large and the components are few, so each has its own matrix product.
_MOST_TABULATED = 64


@dataclass(frozen=True, eq=False)
class Mixture:
    """c components over n features and then k outputs.

    weights: (c,). means: (c, n + k). covariances: (c, n + k, n + k).
    """

    weights: Array
    means: Array
    covariances: Array
    n_features: int

    def given(self, known: Array) -> "Conditional":
        """The expected output as a function of the features with these indices."""
        n = self.n_features
        rows = self.covariances[:, known]
        means, precisions = self.means[:, known], np.linalg.inv(rows[:, :, known])
        slopes = precisions @ rows[:, :, n:]
        offsets = self.means[:, None, n:] - means[:, None] @ slopes
        lines = np.concatenate([offsets, slopes], axis=1).reshape(len(means), -1)
        densities = Densities(self.weights, means, precisions)
        return Conditional(known, densities, np.ascontiguousarray(lines.T, np.float32))


class Densities:
    """Weighted Gaussians over d rows. weights: (c,). means: (c, d). precisions: (c, d, d)."""

    def __init__(self, weights: Array, means: Array, precisions: Array) -> None:
        self._is_tabulated = means.shape[1] <= _MOST_TABULATED
        if self._is_tabulated:
            self._coefficients = _log_densities(weights, means, precisions)
        else:
            self._means, self._precisions = means.astype(np.float32), precisions.astype(np.float32)
            self._constants = np.log(weights) + np.linalg.slogdet(precisions)[1] / 2

    def odds(self, rows: Array) -> tuple[Array, Array]:
        """Each density at rows (d, m) relative to the likeliest, (c, m), and the rows under a row
        of ones. Their products follow, if they are tabulated."""
        if self._is_tabulated:
            monomials = _monomials(rows)
            return _relative(self._coefficients @ monomials), monomials
        logs = np.zeros((len(self._means), rows.shape[1]), np.float32)
        for i in range(len(logs)) if len(logs) > 1 else ():
            centred = rows - self._means[i, :, None]
            logs[i] = self._constants[i] - (centred * (self._precisions[i] @ centred)).sum(0) / 2
        return _relative(logs), np.vstack([np.ones_like(logs[:1]), rows])

    def moments(self, rows: Array) -> Array:
        """The sums of `_monomials` over each component's share of the rows, (c, ·)."""
        odds, terms = self.odds(rows)
        odds /= odds.sum(axis=0)
        if self._is_tabulated:
            return odds @ terms.T
        products = [((rows * share) @ rows.T)[_pairs(len(rows))] for share in odds]
        return np.hstack([odds @ terms.T, products])


@dataclass(frozen=True, eq=False)
class Conditional:
    """For d known features: each component's density, and its line, ((1 + d) k, c)."""

    known: Array
    densities: Densities
    lines: Array

    def expect(self, states: Array) -> Array:
        """Standardised states (n, m) to the expected standardised output, (k, m)."""
        odds, monomials = self.densities.odds(states[self.known])
        lines = (self.lines @ odds).reshape(len(self.known) + 1, -1, states.shape[1])
        return np.einsum("dkm,dm->km", lines, monomials[: len(lines)]) / odds.sum(axis=0)


def fit_mixture(states: Array, outputs: Array, random: np.random.Generator, job: Job) -> Mixture:
    """Fit standardised states (n, m) and outputs (k, m), which come in random order.

    Components are split in two and refined by EM for as long as that predicts held-out outputs
    better from some random coalitions, so a linear function of Gaussian states keeps just one.
    """
    n, m = states.shape
    joint = np.vstack([states, outputs])
    held = m // 5
    fitted = joint[:, held:]
    probes = [
        np.sort(random.permutation(n)[: max(1, round(share * n))])
        for share in (0.25, 0.4, 0.5, 0.6, 0.75, 1.0)
    ]

    def loss(mixture: Mixture) -> float:
        if not held:
            return 0.0
        predicted = np.array([mixture.given(known).expect(states[:, :held]) for known in probes])
        return float(np.mean((predicted - outputs[:, :held]) ** 2))

    # The first step gives all the weight to the one component, wherever that starts.
    start = Mixture(np.ones(1), np.zeros((1, len(joint))), np.eye(len(joint))[None], n)
    best = mixture = _refine(start, fitted, 1, job)
    best_loss, failures = loss(best), 0
    while failures < 2 and (split := _split(mixture, fitted.shape[1])):
        mixture = _refine(split, fitted, _STEPS_PER_SPLIT, job)
        failures += 1
        if (new_loss := loss(mixture)) < 0.997 * best_loss:
            best, best_loss, failures = mixture, new_loss, 0
    return _refine(best, joint, 2, job)


def _split(mixture: Mixture, rows: int) -> Mixture | None:
    """Halve along its longest axis each component that has rows to spare, heaviest first."""
    order = np.argsort(-mixture.weights, kind="stable")
    large = order[mixture.weights[order] * rows >= 12 + 6 * mixture.n_features]
    large = large[: MOST_COMPONENTS - len(order)]
    if not len(large):
        return None
    # Stretching the outputs makes a component that mixes actions part along them first.
    stretch = np.where(np.arange(mixture.means.shape[1]) < mixture.n_features, 1.0, 2.0)
    variances, axes = np.linalg.eigh(mixture.covariances[large] * np.outer(stretch, stretch))
    shift = 0.8 * axes[:, :, -1] * np.sqrt(variances[:, -1:]) / stretch
    weights, means = mixture.weights.copy(), mixture.means.copy()
    covariances = mixture.covariances.copy()
    weights[large] /= 2
    means[large] -= shift
    covariances[large] -= shift[:, :, None] * shift[:, None, :]
    return Mixture(
        np.concatenate([weights, weights[large]]),
        np.concatenate([means, means[large] + 2 * shift]),
        np.concatenate([covariances, covariances[large]]),
        mixture.n_features,
    )


def _refine(mixture: Mixture, joint: Array, steps: int, job: Job) -> Mixture:
    """Steps of expectation–maximisation on rows (n + k, m)."""
    size, n = len(joint), mixture.n_features
    first, second = _pairs(size)
    floor = np.diag(np.where(np.arange(size) < n, _STATE_FLOOR, _OUTPUT_FLOOR))
    width = max(256, _BLOCK_FLOATS // max(len(first), MOST_COMPONENTS))
    for _ in range(steps):
        precisions = np.linalg.inv(mixture.covariances)
        densities = Densities(mixture.weights, mixture.means, precisions)
        sums = np.zeros((len(precisions), 1 + size + len(first)))
        for start in range(0, joint.shape[1], width):
            job.check()
            sums += densities.moments(joint[:, start : start + width])
        sums = sums[sums[:, 0] > 0.5]
        counts, moments = sums[:, 0], sums / sums[:, :1]
        means = moments[:, 1 : 1 + size]
        scatter = np.empty((len(sums), size, size))
        scatter[:, first, second] = scatter[:, second, first] = moments[:, 1 + size :]
        scatter -= means[:, :, None] * means[:, None, :]
        # A small component borrows some shape from the others.
        weights, borrowed = counts / counts.sum(), (0.25 * n / (counts + 0.25 * n))[:, None, None]
        scatter += borrowed * (np.tensordot(weights, scatter, 1) - scatter)
        # float32 sums are off in proportion to a component's distance from the centre.
        rounding = 4e-6 * (means**2).sum(axis=1)[:, None, None] * np.eye(size)
        mixture = Mixture(weights, means, scatter + floor + rounding, n)
    return mixture


@cache
def _pairs(size: int) -> tuple[Array, Array]:
    first, second = np.triu_indices(size)
    return first, second


def _monomials(rows: Array) -> Array:
    """1, each of d rows, and each product of two in the order of `_pairs`: (·, m)."""
    d, m = rows.shape
    monomials = np.empty((1 + d + d * (d + 1) // 2, m), np.float32)
    monomials[0], monomials[1 : 1 + d] = 1, rows
    start = 1 + d
    for i in range(d):
        np.multiply(rows[i], rows[i:], out=monomials[start : start + d - i])
        start += d - i
    return monomials


def _log_densities(weights: Array, means: Array, precisions: Array) -> Array:
    """Each weighted log density, up to a constant, as coefficients of `_monomials`."""
    first, second = _pairs(means.shape[1])
    linear = np.einsum("cij,cj->ci", precisions, means)
    constant = np.log(weights) + (np.linalg.slogdet(precisions)[1] - (linear * means).sum(1)) / 2
    quadratic = precisions[:, first, second] * np.where(first == second, -0.5, -1.0)
    return np.column_stack([constant, linear, quadratic]).astype(np.float32)


def _relative(odds: Array) -> Array:
    """Log densities (c, m) to densities relative to the likeliest component's, in place."""
    odds -= odds.max(axis=0)
    # Without a floor the products underflow to denormal numbers, which are very slow.
    np.maximum(odds, -30, out=odds)
    return np.exp(odds, out=odds)
