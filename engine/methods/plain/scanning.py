"""The test on one part that gains most, found by trying every threshold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...rules.formulas import AllOf, Inequality, Not, Part, Sum, Test
from ...rules.rewriting import scaled

# A new comparison turns over this many times per standard deviation of what it reads.
SHARPNESS = 10


class Find(NamedTuple):
    """A test, the row of the gains that it suits, and what it gains, less for a long test."""

    merit: float
    row: int
    test: Test


def scan(rows: Array, gains: Array, parts: Sequence[Part], tests: Sequence[Test]) -> list[Find]:
    """For each part and each ready test: where it should hold, to collect the most of one row of
    ``gains`` (k, m). A part gives a threshold and a range."""
    finds = []
    for test in tests:
        holds = test.over(rows)
        for form, inside in ((test, holds), (Not(test), ~holds)):
            totals = gains @ inside
            finds.append(Find(totals.max() / np.sqrt(test.terms), int(totals.argmax()), form))
    for part in parts:
        finds += _on_part(part, Sum(((part, 1.0),)).over(rows), gains)
    return [find for find in finds if find.merit > 0]


def _on_part(part: Part, values: Array, gains: Array) -> list[Find]:
    order = np.argsort(values)
    values = values[order]
    cuts = np.flatnonzero(values[1:] > values[:-1])
    if not len(cuts):
        return []
    totals = gains[:, order].cumsum(axis=1)
    below, whole = totals[:, cuts], totals[:, -1:]
    sharpness = SHARPNESS / values.std()

    def bound(cut: int, is_lower: bool) -> Inequality:
        edge = (values[cuts[cut]] + values[cuts[cut] + 1]) / 2
        return Inequality(scaled(Sum(((part, 1.0),), -edge), sharpness), ">" if is_lower else "<")

    sides = np.array([below, whole - below])
    is_lower, row, cut = np.unravel_index(sides.argmax(), sides.shape)
    test: Test = bound(int(cut), bool(is_lower))
    finds = [Find(sides.max() / np.sqrt(test.terms), int(row), test)]
    within = below - np.minimum.accumulate(below, axis=1)
    if within.max() > 1.2 * sides.max():
        row, last = np.unravel_index(within.argmax(), within.shape)
        test = AllOf((bound(int(below[row, : last + 1].argmin()), True), bound(int(last), False)))
        finds.append(Find(within.max() / np.sqrt(test.terms), int(row), test))
    return finds
