"""scikit-learn's CART, as a rule's tree of at most so many terms."""

from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ..core.arrays import Array
from ..methods.trees import linear, terms
from ..rules.model import Action, Branch, Formulas, Inequality, Node

# A threshold becomes 0, which saves a term, if that moves at most this share of its node's states.
_NEGLIGIBLE = 0.001
# Many of CART's splits leave the action as it was, so it pays to grow well past the limit.
_LEAVES_PER_TERM = 4


class _Pruning(NamedTuple):
    """A subtree, with its number of wrong actions or its sum of squared errors."""

    terms: int
    loss: float
    root: Node


def directions(allowed: Array, differences: bool) -> Array:
    """What a test may read, (d, n): an allowed feature, or also the difference of two."""
    single = np.eye(len(allowed))[allowed]
    pairs = [first - second for first, second in combinations(single, 2)] if differences else []
    return np.vstack([single, *pairs])


def fit_cart(states: Array, actions: Array, readable: Array, max_terms: int, seed: int) -> Node:
    """Grow a tree best first, and prune it to the most accurate that keeps to ``max_terms``.

    states: (m, n). actions: (m,) indices, or (m, k) outputs with k at most ``max_terms``.
    readable: `directions`, (d, n). A subtree that takes only one action becomes a leaf.
    """
    inputs = (states @ readable.T).astype(np.float32)
    # scikit-learn takes values within 1e-7 as equal. A power of two scales without rounding.
    scales = 2.0 ** np.frexp(inputs.std(axis=0))[1]
    kind = DecisionTreeClassifier if actions.ndim == 1 else DecisionTreeRegressor
    model = kind(max_leaf_nodes=2 + _LEAVES_PER_TERM * max_terms, random_state=seed)
    tree = model.fit(inputs / scales, actions).tree_

    # A node's number is below its children's: rows pass down in order, and prunings up in reverse.
    reaching, tests = {0: np.arange(len(states))}, {}
    for node in np.flatnonzero(tree.children_left > 0).tolist():
        rows, column = reaching[node], tree.feature[node]
        values, threshold = inputs[rows, column], tree.threshold[node] * scales[column]
        above = values > threshold
        reaching[tree.children_right[node]] = rows[above]
        reaching[tree.children_left[node]] = rows[~above]
        if np.mean(above != (values > 0)) <= _NEGLIGIBLE:
            threshold = 0.0
        tests[node] = Inequality(linear(np.append(readable[column], -threshold)))
    best: dict[int, list[_Pruning]] = {}
    for node in reversed(range(tree.node_count)):
        options = [_leaf(actions[reaching[node]], states.shape[1])]
        if test := tests.get(node):
            sides = product(best[tree.children_right[node]], best[tree.children_left[node]])
            options += [_joined(test, then, otherwise) for then, otherwise in sides]
        best[node] = _worthwhile(options, max_terms)
    return best[0][-1].root


def _leaf(actions: Array, n_features: int) -> _Pruning:
    if actions.ndim == 1:
        counts = np.bincount(actions)
        return _Pruning(0, float(len(actions) - counts.max()), Action(int(counts.argmax())))
    means = actions.mean(axis=0)
    leaf = Formulas(tuple(linear(np.append(np.zeros(n_features), mean)) for mean in means))
    return _Pruning(terms(leaf), float(((actions - means) ** 2).sum()), leaf)


def _joined(test: Inequality, then: _Pruning, otherwise: _Pruning) -> _Pruning:
    size = test.form.terms + then.terms + otherwise.terms
    return _Pruning(size, then.loss + otherwise.loss, Branch(test, then.root, otherwise.root))


def _worthwhile(options: list[_Pruning], max_terms: int) -> list[_Pruning]:
    """Those within the limit that are more accurate than every smaller one, smallest first."""
    kept: list[_Pruning] = []
    for option in sorted(options, key=lambda option: option[:2]):
        if option.terms <= max_terms and (not kept or option.loss < kept[-1].loss):
            kept.append(option)
    return kept
