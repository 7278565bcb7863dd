"""A rule's columns, which are its features and then its named quantities, as axes of a plot."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..core.arrays import Array
from ..rules.formulas import Among, Inequality, Sum, columns_in, pieces
from ..rules.model import Rule, lines
from ..rules.units import column_units
from ..tasks.features import Feature
from .pieces import columns_behind, columns_read, root_of

_LARGEST = 1e30  # A plot's own arithmetic overflows on much more.


def quantity_features(rule: Rule) -> tuple[Feature, ...]:
    """Each named quantity, with its unit if that follows from its definition."""
    units = column_units(rule)[len(rule.task.features) :]
    return tuple(Feature(q.name, unit) for q, unit in zip(rule.quantities, units, strict=True))


def drawable(rule: Rule, states: Array) -> Array:
    """`Rule.columns`, with a finite number for a quantity that overflows."""
    return np.asarray(np.nan_to_num(rule.columns(states)).clip(-_LARGEST, _LARGEST))


def ingredients(rule: Rule, column: int) -> list[int]:
    """The features that a column is made of. A feature is made of itself."""
    return sorted(i for i in columns_behind(rule, {column}) if i < len(rule.task.features))


def most_read(rule: Rule, output: int, sizes: Array) -> list[int]:
    """Every column, with those first along which the output's borders are best seen.

    In a plain rule that goes by how many comparisons read each, and then how many formulas.
    Ties go by the importance of the features, ``sizes`` (n,).
    """
    n, read = len(rule.task.features), columns_read(rule, output)
    tests: Counter[int] = Counter()
    formulas: Counter[int] = Counter()
    written = rule.tree_of(output).root if rule.task.masked else root_of(rule, output)
    for line in lines(written) if rule.form == "plain" else ():
        if isinstance(line, Sum):
            formulas.update(columns_in(line))
        else:
            comparisons = (each for each in pieces(line) if isinstance(each, Inequality | Among))
            tests.update(column for each in comparisons for column in columns_in(each))
    made_of = [ingredients(rule, column) for column in range(len(rule.column_names))]
    # Against a quantity that is made of it alone, a feature would put every state on one curve.
    restated = {made_of[i][0] for i in tests + formulas if i >= n and len(made_of[i]) == 1}

    # A plot shows first steps, where a quantity that is made of rates is the same in every state.
    idle: set[int] = set()
    if rule.cells:
        trials = np.random.default_rng(0).normal(size=(64, n)) * np.logspace(-3, 3, 64)[:, None]
        is_flat = np.ptp(drawable(rule, trials), axis=0) == 0
        idle = set(np.flatnonzero(is_flat).tolist())

    def order(i: int) -> tuple[object, ...]:
        inner = i >= n and not tests[i] + formulas[i]
        return (
            i in idle,
            -tests[i],
            -formulas[i],
            i in restated,
            inner,
            i not in read,
            -sizes[made_of[i]].sum(),
        )

    return sorted(range(len(made_of)), key=order)


def new_names(before: Rule, after: Rule) -> dict[str, str]:
    """The quantities that were renamed: those that keep their definition, or else their place."""
    old, new = [q.name for q in before.quantities], [q.name for q in after.quantities]
    arrived = [quantity for quantity in after.quantities if quantity.name not in old]
    names = {}
    for place, gone in enumerate(before.quantities):
        heirs: Sequence[str] = [q.name for q in arrived if q.root == gone.root]
        if not heirs and before.trees == after.trees:
            heirs = [name for name in new[place : place + 1] if name not in old]
        if heirs and gone.name not in new:
            names[gone.name] = heirs[0]
    return names
