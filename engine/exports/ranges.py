"""The range of each input, for the exports that need one: fixed point and test vectors."""

import math
from typing import Literal, NamedTuple

import numpy as np

from ..core.arrays import Array
from ..rules.fail_safe import Valid
from ..rules.model import Rule
from ..rules.rewriting import sums_of
from .origin import Origin

_NO_BOUND = 1e15  # Environments write float32's largest number for none.


class Range(NamedTuple):
    """``source`` is where its less certain end is from."""

    low: float
    high: float
    source: Literal["given", "seen", "guessed"] = "given"

    @property
    def size(self) -> float:
        return max(abs(self.low), abs(self.high))


def input_ranges(rule: Rule, origin: Origin) -> tuple[Range, ...]:
    """Each end is the fail-safe's, or else the observation space's.

    Failing those, it is as far beyond the states that were seen as those are wide. With no states
    either, it is a guess that takes in the rule's thresholds.
    """
    valid = {each.column: each for each in rule.watched}
    seen, ranges = seen_states(rule, origin), []
    for i, feature in enumerate(rule.task.features):
        own = valid.get(i, Valid(i))
        lows = [x for x in (own.low, feature.low) if abs(x) < _NO_BOUND]
        highs = [x for x in (own.high, feature.high) if abs(x) < _NO_BOUND]
        wide = Range(0, 0) if lows and highs else _beyond(rule, i, seen, lows[:1] + highs[:1])
        low, high = (*lows, wide.low)[0], (*highs, wide.high)[0]
        ranges.append(Range(min(low, high), max(low, high), wide.source))
    return tuple(ranges)


def seen_states(rule: Rule, origin: Origin) -> Array:
    """Those of its log or of its agent, (m, n). There may be none."""
    n, states = len(rule.task.features), np.zeros((0, 0))
    if origin.log:
        states = origin.log.log.states
    elif origin.extraction and origin.extraction.analysis:
        states = origin.extraction.analysis.explanation.states
    if states.shape[1] < n:
        return np.zeros((0, n))
    return states[np.isfinite(states[:, :n]).all(axis=1), :n]


def _beyond(rule: Rule, column: int, seen: Array, ends: list[float]) -> Range:
    if len(seen):
        values = [seen[:, column].min(), seen[:, column].max(), *ends]
        width = float(np.ptp(values)) or 1.0
        step = 10.0 ** math.floor(math.log10(width))
        low, high = (min(values) - width) / step, (max(values) + width) / step
        return Range(_short(math.floor(low) * step), _short(math.ceil(high) * step), "seen")
    sums = (form for form, _ in sums_of(rule))
    reaches = [abs(form.constant / w) for form in sums for part, w in form.parts if part == column]
    reach = _short(min(4 * max([1.0, *reaches, *map(abs, ends)]), _NO_BOUND))
    return Range(-reach, reach, "guessed")


def _short(value: float) -> float:
    return float(f"{value:.12g}")


def random_walks(rule: Rule, ranges: tuple[Range, ...], count: int, steps: int) -> Array:
    """Seeded sequences (count, steps, n). Each state is even over the ranges, at any step.

    They move at every pace, from a thousandth of a range at each step to all of it.
    """
    random, n = np.random.default_rng(steps), len(ranges)
    paces = 10.0 ** random.uniform(-3, 0, (count, 1, 1))
    moves = (paces * random.normal(size=(count, steps, n))).cumsum(axis=1)
    shares = abs((2 * random.random((count, 1, n)) + moves) % 2 - 1)
    low, high = np.array([each[:2] for each in ranges]).T
    states = low + shares * (high - low)
    for i, feature in enumerate(rule.task.features):
        if feature.whole or feature.is_category:
            first, last = math.ceil(low[i]), math.floor(high[i])
            states[..., i] = np.minimum(first + np.floor(shares[..., i] * (last - first + 1)), last)
    if (space := rule.task.state_space) and space.table:
        states[..., : space.width] = random.choice(space.table, (count, steps))
    return states
