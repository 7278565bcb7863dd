"""Giving a tree more to work with: more terms, a richer leaf, or one more test."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array
from ...rules.formulas import Inequality
from ...rules.model import Action, Branch, Formulas, Node
from ..trees import Place, choice, linear, replaced, simplified, walk
from .soft import SoftTree
from .training_set import TrainingSet

_TRIED_TESTS = 6
_TRIAL_STATES = 700
_FEWEST_STATES = 12
# Tests and leaves start with at most this many features. `with_more_terms` can bring in others.
_MOST_FEATURES = 24


@dataclass(frozen=True, eq=False)
class Hints:
    """Where to look first: each feature's importance (n,), and a region for each state (m,)."""

    importance: Array
    regions: Array


def leaf_for(training: TrainingSet, features: Array, rich: bool = True) -> Node:
    """A new leaf on these inputs (n + 1,): one action, or if ``rich`` a linear policy."""
    if training.is_choice:
        earned = training.targets @ training.weights
        actions = np.flatnonzero(earned > 0.01).tolist()
        if not rich or len(actions) < 2:
            return Action(int(earned.argmax()))
        return choice(actions, 6 * _least_squares(training, training.targets[actions], features))
    return Formulas(tuple(map(linear, _least_squares(training, training.targets, features))))


def _least_squares(training: TrainingSet, targets: Array, features: Array) -> Array:
    """Ridge regression of each row of targets (k, m) on the marked inputs: (k, n + 1)."""
    inputs = training.inputs[features]
    weighted = inputs * training.weights
    ridge = np.diag(1e-4 * training.spreads[features] ** 2 + 1e-12)
    rows = np.zeros((len(targets), len(features)))
    rows[:, features] = np.linalg.solve(weighted @ inputs.T + ridge, weighted @ targets.T).T
    return rows


def leading_inputs(training: TrainingSet, hints: Hints) -> Array:
    """The constant and the most important usable features, (n + 1,) boolean."""
    rank = np.where(training.usable, np.append(hints.importance, np.inf), -1.0)
    leading = np.zeros(len(rank), bool)
    leading[np.argsort(-rank, kind="stable")[: _MOST_FEATURES + 1]] = True
    return leading & (rank > 0)


def with_more_terms(root: Node, training: TrainingSet, count: int) -> Node:
    """With the ``count`` absent terms that the loss is most sensitive to (a score test)."""
    tree = SoftTree.of(root, training)
    present = tree.matrix != 0
    free = np.broadcast_to(training.usable, present.shape) | present
    if (free == present).all():
        return root
    gradient, curvature = tree.derivatives(free)
    old = present[free]
    explained = np.linalg.solve(curvature[np.ix_(old, old)], curvature[old])
    novelty = curvature.diagonal() - (curvature[old] * explained).sum(axis=0)
    gains = (gradient - gradient[old] @ explained) ** 2 / np.maximum(novelty, 1e-300)
    old[np.argsort(np.where(old, np.inf, -gains), kind="stable")[:count]] = True
    present[free] = old
    return tree.fitted(12, present).root


def with_new_part(
    root: Node, training: TrainingSet, hints: Hints, random: np.random.Generator
) -> Node:
    """Split a node, or make a leaf of one action linear. Nodes are drawn by their mistakes."""
    wrong = training.weights * (1 - training.credit(training.act(root)))
    nodes = [(p, node, rows) for p, node, _, rows in walk(root, training.states)]
    nodes = [entry for entry in nodes if len(entry[2]) >= 2 * _FEWEST_STATES]
    odds = np.array([wrong[r].sum() * (0.3 if isinstance(n, Branch) else 1) for _, n, r in nodes])
    if odds.sum() <= 0:
        return root
    place, node, rows = nodes[random.choice(len(nodes), p=odds / odds.sum())]
    # Mistakes are often few, so they are drawn more often, and count for less.
    chance = 1 / len(rows) + wrong[rows] / wrong[rows].sum()
    drawn = random.choice(len(rows), min(_TRIAL_STATES, len(rows)), p=chance / 2)
    local = training.only(rows[drawn], training.weights[rows[drawn]] / chance[drawn])
    hints = Hints(hints.importance, hints.regions[rows[drawn]])
    trials = _trials(node, local, hints, wrong[rows[drawn]], random)
    best = min((SoftTree.of(trial, local).fitted(8) for trial in trials), key=lambda t: t.loss)
    return _grafted(root, place, best.root, training)


def _grafted(root: Node, place: Place, part: Node, training: TrainingSet) -> Node:
    return simplified(
        SoftTree.of(replaced(root, place, part), training).fitted(15).root, training.states
    )


def _trials(
    node: Node, training: TrainingSet, hints: Hints, wrong: Array, random: np.random.Generator
) -> list[Node]:
    """Starting points for what replaces a node."""
    inputs = leading_inputs(training, hints)
    # Scores in both branches take many terms, so half the time a new branch is a single action.
    rich = not training.is_choice or random.random() < 0.5
    trials = [leaf_for(training, inputs) if isinstance(node, Action) else node]
    for _ in range(_TRIED_TESTS if inputs[:-1].any() else 0):
        test = _proposed_test(training, hints, inputs, wrong, random)
        values = test @ training.inputs
        test *= random.choice([-1, 1]) * 6 / (values.std() or 1.0)
        holds = test @ training.inputs > 0
        if min(holds.sum(), (~holds).sum()) < _FEWEST_STATES:
            continue
        if wrong[holds].mean() < wrong[~holds].mean():
            test, holds = -test, ~holds
        # The side with more mistakes starts anew, and the other keeps what the node had.
        inside = training.only(np.flatnonzero(holds))
        if not rich:
            inside = training.only(np.flatnonzero(holds), (training.weights * 0.1 + wrong)[holds])
        trials.append(Branch(Inequality(linear(test)), leaf_for(inside, inputs, rich), node))
    # A node that is kept as it is would win every close contest, and teach the search nothing.
    return trials[1:] if len(trials) > 1 and not isinstance(node, Action) else trials


def _proposed_test(
    training: TrainingSet, hints: Hints, inputs: Array, wrong: Array, random: np.random.Generator
) -> Array:
    """A form (n + 1,) that marks off a region, or the mistakes, or one end of a feature."""
    kind = random.random()
    anchor = random.choice(len(wrong), p=wrong / wrong.sum() if wrong.any() else None)
    if kind < 0.6:
        marked = hints.regions == hints.regions[anchor] if kind < 0.45 else wrong > wrong.mean()
        test = _least_squares(training, marked[None].astype(float), inputs)[0]
        values = test @ training.inputs
        test[-1] -= np.quantile(values, 1 - marked.mean())
        return test
    odds = (hints.importance + 0.1 / len(inputs)) * inputs[:-1]
    feature = random.choice(len(odds), p=odds / odds.sum())
    # The other features start just off zero, which leaves them free to move.
    test = 1e-6 * inputs / np.maximum(training.spreads, 1e-6)
    test[feature] = 1 / training.spreads[feature]
    column = training.inputs[feature]
    ends = column[anchor] in (column.min(), column.max())
    test[-1] = -test[feature] * ((column.min() + column.max()) / 2 if ends else column[anchor])
    return test
