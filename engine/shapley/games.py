"""The value of a coalition at a state: two ways to fill in the features that it lacks."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Protocol

import numpy as np

from ..core.arrays import Array
from ..core.job import Job
from .mixture import Conditional, Mixture, fit_mixture

Function = Callable[[Array], Array]

_MOST_FITTED = 10_000
_MOST_LEVELS = 64
# The mixture costs the square of its columns.
_MOST_CODES = 24
_CACHE_FLOATS = 2**25


class Game(Protocol):
    base: Array
    """The value of the empty coalition, (k,)."""

    def at(self, states: Array) -> Callable[[Array], Array]:
        """For states (m, n), a function from a coalition, (n,) boolean, to its values (k, m)."""
        ...


class OnManifold:
    """The expected output given the coalition's features, over the visited states (Eq. 2, 3).

    A coalition of discrete features takes the exact mean over the states that match. Any other
    conditions a `Mixture` that was fitted to the states, in which one of the ``categories`` (n,)
    has a column for each of its commonest values, all known or unknown together.
    """

    def __init__(
        self,
        background: Array,
        outputs: Array,
        categories: Array,
        random: np.random.Generator,
        job: Job,
    ) -> None:
        self.base = outputs.mean(axis=0)
        self._outputs, self._random, self._job = outputs, random, job
        codes = [
            _codes(column) if is_one else [np.nan]
            for column, is_one in zip(background.T, categories, strict=True)
        ]
        self._players = np.repeat(np.arange(len(codes)), [len(own) for own in codes])
        self._codes = np.concatenate(codes)
        coded = self._coded(background)
        self._centre, self._scale = coded.mean(axis=0), np.maximum(coded.std(axis=0), 1e-300)
        # One scale for all outputs, so that a rare action does not count as much as a common one.
        self._output_scale = max(float(np.sqrt(outputs.var(axis=0).mean())), 1e-12)
        sample = random.permutation(len(background))[:_MOST_FITTED]
        self._sample = background[sample], outputs[sample]

        levels = [np.unique(column) for column in self._sample[0].T]
        self._discrete = np.array([_is_discrete(values, len(sample)) for values in levels])
        self._discrete |= categories
        self._salts = random.integers(2**63, size=len(levels), dtype=np.uint64)
        self._hashes = self._hash(background)

        n, k = len(self._codes), outputs.shape[1]
        components = 1 if self._discrete.all() else len(self._mixture.weights)
        kept = max(1, _CACHE_FLOATS // (components * n * (n // 2 + k)))
        self._conditional = lru_cache(kept)(self._condition)
        self._cells = lru_cache(max(1, _CACHE_FLOATS // (4 * outputs.size)))(self._tabulate)

    def at(self, states: Array) -> Callable[[Array], Array]:
        standardised, hashes = self._standardise(states), self._hash(states)

        def smooth(coalition: Array) -> Array:
            expected = self._conditional(coalition.tobytes()).expect(standardised)
            return self.base[:, None] + self._output_scale * expected

        def value(coalition: Array) -> Array:
            if not self._discrete[coalition].all():
                return smooth(coalition)
            cells, means = self._cells(coalition.tobytes())
            wanted = hashes[coalition[self._discrete]].sum(axis=0)
            found = np.minimum(np.searchsorted(cells, wanted), len(cells) - 1)
            seen = cells[found] == wanted
            values = means[:, found]
            return values if seen.all() else np.where(seen, values, smooth(coalition))

        return value

    @cached_property
    def _mixture(self) -> Mixture:
        states, outputs = self._sample
        centred = ((outputs - self.base) / self._output_scale).T.astype(np.float32)
        return fit_mixture(self._standardise(states), centred, self._random, self._job)

    def _condition(self, coalition: bytes) -> Conditional:
        return self._mixture.given(np.flatnonzero(np.frombuffer(coalition, bool)[self._players]))

    def _tabulate(self, coalition: bytes) -> tuple[Array, Array]:
        """The hashes of the coalition's distinct values, sorted, and the mean output at each."""
        hashes = self._hashes[np.frombuffer(coalition, bool)[self._discrete]].sum(axis=0)
        cells, cell, counts = np.unique(hashes, return_inverse=True, return_counts=True)
        return cells, np.array([np.bincount(cell, column) for column in self._outputs.T]) / counts

    def _coded(self, states: Array) -> Array:
        """The mixture's columns. A number has NaN for its code."""
        is_number = np.isnan(self._codes)
        if is_number.all():
            return states
        repeated = states[:, self._players]
        return np.where(is_number, repeated, repeated == self._codes)

    def _standardise(self, states: Array) -> Array:
        standardised = (self._coded(states) - self._centre) / self._scale
        return np.ascontiguousarray(standardised.T, np.float32)

    def _hash(self, states: Array) -> Array:
        """A 64-bit hash of each discrete value, (d, m). Their sum stands for a combination."""
        # Adding zero turns −0.0 into 0.0. The constants are those of SplitMix64.
        bits = np.ascontiguousarray(states.T[self._discrete] + 0.0).view(np.uint64)
        bits = bits + self._salts[self._discrete, None]
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
        return bits


def _codes(column: Array) -> Array:
    """The values of a category that get a column. The rest are what is left when all are 0."""
    values, counts = np.unique(column, return_counts=True)
    return values[np.argsort(-counts, kind="stable")][: min(_MOST_CODES, max(len(values) - 1, 1))]


def _is_discrete(levels: Array, rows: int) -> bool:
    """Whether a feature's values repeat enough to be matched exactly."""
    if len(levels) > _MOST_LEVELS:
        return False
    return bool(2 * len(levels) <= rows or (levels == levels.round()).all())


class Independent:
    """The mean output when the other features are taken from a few unrelated states.

    A feature that the policy never reads gets exactly nothing, however informative it is.
    """

    def __init__(self, function: Function, background: Array) -> None:
        self._function, self._background = function, background
        self.base = function(background).mean(axis=0)

    def at(self, states: Array) -> Callable[[Array], Array]:
        def value(coalition: Array) -> Array:
            mixed = np.where(coalition, states[:, None], self._background)
            outputs = self._function(mixed.reshape(-1, len(coalition)))
            return outputs.reshape(len(states), len(self._background), -1).mean(axis=1).T

        return value
