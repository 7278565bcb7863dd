"""Which rows of a log fit a rule, which choose among rules, and which only score the choice.

Neighbouring rows are nearly the same, so rows are set aside by whole runs or in long stretches.
"""

import numpy as np

from ..core.arrays import Array

FIT, VALIDATION, HELD_OUT = range(3)

FEWEST_ROWS = 50
# The held-out rows, and then the validation rows, lie in this many stretches across the log.
_STRETCHES = 4


def roles_of(lengths: Array) -> Array:
    """Each row's role (t,), for runs of these lengths. A fifth each validates and scores."""
    roles = np.full(lengths.sum(), FIT, np.int8)
    roles[_last_of_every(5, lengths)] = HELD_OUT
    rest = np.flatnonzero(roles == FIT)
    left = np.add.reduceat(roles == FIT, np.cumsum(lengths) - lengths, dtype=int)
    roles[rest[_last_of_every(4, left[left > 0])]] = VALIDATION
    return roles


def _last_of_every(parts: int, lengths: Array) -> Array:
    """About one row in ``parts``, (t,): whole runs if their sizes allow it, and else stretches."""
    runs = np.arange(len(lengths))[::-1] % parts == 0
    if len(lengths) > 2 and 0.5 / parts <= lengths[runs].sum() / lengths.sum() <= 0.4:
        return np.repeat(runs, lengths)
    count = int(lengths.sum())
    return np.asarray(np.arange(count) * (parts * _STRETCHES) // count % parts == parts - 1)


def described(marked: Array, lengths: Array) -> str:
    """Rows (t,) that were set aside, as in "768 rows in 4 stretches"."""
    inside = np.add.reduceat(marked, np.cumsum(lengths) - lengths, dtype=int)
    if ((inside == 0) | (inside == lengths)).all():
        count, one, several = int((inside > 0).sum()), "whole run", "whole runs"
    else:
        count, one, several = int((np.diff(marked, prepend=0) > 0).sum()), "stretch", "stretches"
    return f"{int(marked.sum()):,} rows in {count:,} {one if count == 1 else several}"


def evenly(rows: Array, most: int) -> Array:
    """At most this many of the rows, in order. One is drawn from each of as many equal parts, since
    a fixed stride could keep step with a cycle in the log."""
    if len(rows) <= most:
        return rows
    edges = np.arange(most + 1) * len(rows) // most
    return rows[np.random.default_rng(0).integers(edges[:-1], edges[1:])]
