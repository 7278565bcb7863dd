"""scikit-learn's CART, as a rule's trees of every size up to a limit."""

from collections.abc import Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.limits import MAX_RULE_DEPTH
from ..rules.formulas import Among, Inequality, Sum, Test
from ..rules.model import Action, Branch, Formulas, Node, terms
from ..tasks.features import Feature
from ..tasks.outputs import Choice
from ..tasks.task import Task

Split = Sum | Test
"""What a node may ask: whether a sum is above a threshold, or a test as it is."""

# A threshold becomes 0, which saves a term, if that moves at most this share of its node's states.
_NEGLIGIBLE = 0.001
# Many of CART's splits leave the action as it was, so it pays to grow well past the limit.
_LEAVES_PER_TERM = 4
_MOST_PAIRED_VALUES = 8


class Pruning(NamedTuple):
    """A subtree, with its share of wrong actions or of the variance."""

    terms: int
    loss: float
    root: Node


def splits_of(task: Task, allowed: Array) -> list[Split]:
    """A threshold on each allowed number, and the `category_tests` of the rest."""
    splits: list[Split] = []
    for column in np.flatnonzero(allowed).tolist():
        splits += category_tests(task.features[column], column) or [Sum.column(column)]
    return splits


def category_tests(feature: Feature, column: int) -> list[Test]:
    """One value, or two of a few. Values that are mere numerals, as of a grid's row or a hand of
    cards, may have an order, so they get thresholds too."""
    if feature.is_flag:
        return [Among.raised(column)]
    codes = feature.codes
    tests: list[Test] = [Among(column, (code,)) for code in codes]
    if 4 <= len(codes) <= _MOST_PAIRED_VALUES:
        tests += [Among(column, pair) for pair in combinations(codes, 2)]
    if feature.values == tuple(map(str, codes)):
        tests += [Inequality(Sum.column(column, -code)) for code in codes[1:-2]]
    return tests


def pruning_path(
    task: Task,
    outputs: Sequence[int],
    states: Array,
    actions: Array,
    splits: Sequence[Split],
    most: int,
    seed: int,
    weights: Array | None = None,
) -> list[Pruning]:
    """Grow a tree best first. Gives its most accurate pruning at each size up to ``most`` terms.

    states: (m, columns). actions: (m, len(outputs)), of one choice or of amounts.
    """
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor  # Slow to import.

    is_choice = isinstance(task.outputs[outputs[0]], Choice)
    weights = np.full(len(states), 1 / len(states)) if weights is None else weights
    if not is_choice:
        weights = weights / max(float(actions.var(axis=0).sum()), 1e-12)
    inputs = np.column_stack([split.over(states) for split in splits]).astype(np.float32)
    # scikit-learn takes values within 1e-7 as equal. A power of two scales without rounding.
    scales = 2.0 ** np.frexp(inputs.std(axis=0))[1]
    model = (DecisionTreeClassifier if is_choice else DecisionTreeRegressor)(
        max_leaf_nodes=2 + _LEAVES_PER_TERM * most, max_depth=MAX_RULE_DEPTH, random_state=seed
    )
    tree = model.fit(inputs / scales, actions[:, 0] if is_choice else actions, weights).tree_

    # A node's number is below its children's: rows pass down in order, and prunings up in reverse.
    reaching, tests = {0: np.arange(len(states))}, {}
    for node in np.flatnonzero(tree.children_left > 0).tolist():
        rows, column = reaching[node], tree.feature[node]
        threshold = tree.threshold[node] * scales[column]
        above = inputs[rows, column] > threshold
        reaching[tree.children_right[node]] = rows[above]
        reaching[tree.children_left[node]] = rows[~above]
        same = (
            i
            for i in range(len(splits))
            if i == column or _parts_alike(splits[i], inputs[rows, i], above)
        )
        cheapest = min(same, key=lambda i: splits[i].terms + isinstance(splits[i], Sum))
        if isinstance(split := splits[cheapest], Sum):
            is_idle = np.mean(above != (inputs[rows, column] > 0)) <= _NEGLIGIBLE
            split = Inequality(Sum.of(split.written, 0.0 if is_idle else -threshold))
        flipped = cheapest != column and bool(inputs[rows[0], cheapest]) != above[0]
        tests[node] = split, flipped
    best: dict[int, list[Pruning]] = {}
    for node in reversed(range(tree.node_count)):
        rows = reaching[node]
        options = [_leaf(actions[rows], weights[rows], is_choice)]
        if node in tests:
            test, flipped = tests[node]
            sides = [best.pop(tree.children_right[node]), best.pop(tree.children_left[node])]
            pairs = product(*(sides[::-1] if flipped else sides))
            options += [_joined(test, then, otherwise) for then, otherwise in pairs]
        best[node] = _worthwhile(options, most)
    return best[0]


def _parts_alike(split: Split, values: Array, above: Array) -> bool:
    """Whether a test parts a node's states as the chosen split does. It may have fewer terms."""
    return not isinstance(split, Sum) and len(np.unique((values > 0) == above)) == 1


def _leaf(actions: Array, weights: Array, is_choice: bool) -> Pruning:
    if is_choice:
        shares = np.bincount(actions[:, 0].astype(int), weights)
        return Pruning(0, float(shares.sum() - shares.max()), Action(int(shares.argmax())))
    means = weights @ actions / weights.sum()
    leaf = Formulas(tuple(Sum.of((), mean) for mean in means))
    return Pruning(terms(leaf), float(weights @ ((actions - means) ** 2).sum(axis=1)), leaf)


def _joined(test: Test, then: Pruning, otherwise: Pruning) -> Pruning:
    size = test.terms + then.terms + otherwise.terms
    return Pruning(size, then.loss + otherwise.loss, Branch(test, then.root, otherwise.root))


def _worthwhile(options: list[Pruning], most: int) -> list[Pruning]:
    """Those within the limit that are more accurate than every smaller one, smallest first."""
    kept: list[Pruning] = []
    for option in sorted(options, key=lambda option: option[:2]):
        if option.terms <= most and (not kept or option.loss < kept[-1].loss - 1e-12):
            kept.append(option)
    return kept
