"""Quantities that may be worth a name. The search decides which are."""

from itertools import combinations

import numpy as np

from ...core.arrays import Array
from ...rules.formulas import Call, Sum
from ...rules.model import MOST_PLAIN_WIDTH
from ...tasks.task import Task
from ..imitation.training_set import TrainingSet

# Proposals start from this many of the features that Shapley values rank highest.
MOST_LEADING = 14
_MOST_DIFFERENCES = 6


def leading_features(training: TrainingSet, importance: Array) -> list[int]:
    usable = np.flatnonzero(training.usable[:-1] & (importance > 0))
    return usable[np.argsort(-importance[usable], kind="stable")][:MOST_LEADING].tolist()


def from_geometry(task: Task, states: Array, features: list[int]) -> list[Sum]:
    """An angle wherever two features lie on a circle, and differences between those of one unit."""
    found, differences = [], []
    for pair in combinations(features, 2):
        first, second = (task.features[i] for i in pair)
        radii = np.hypot(*states[:, pair].T)
        is_round = radii.std() < 0.01 * radii.mean() and len(np.unique(states[:, pair[0]])) > 8
        if is_round and (states[:, pair].std(axis=0) > 0.02 * radii.mean()).all():
            # The cosine is the one that is larger on average, which puts the cut far away.
            cos, sin = sorted(
                pair, key=lambda i: ("cos" not in task.features[i].name, -states[:, i].mean())
            )
            found.append(Sum.of([(Call("angle", (Sum.column(cos), Sum.column(sin))), 1)]))
        elif first.unit and first.unit == second.unit:
            differences.append(Sum.of([(pair[0], 1), (pair[1], -1)]))
    return found + differences[:_MOST_DIFFERENCES]


def from_boundaries(training: TrainingSet, features: list[int]) -> list[Sum]:
    """The boundary between each pair of actions, and around each, in 4, 3 and 2 features.

    An amount's are between its low and its high values.
    """
    values = training.actions[:, 0]
    if not training.is_choice:
        values = np.searchsorted(np.quantile(values, [1 / 3, 2 / 3]), values, "right")
    shares = np.bincount(values.astype(int), training.weights)
    common = [action for action in np.argsort(-shares)[:5].tolist() if shares[action] > 0.01]
    sides = [(values == a) * 1.0 - (values == b) for a, b in combinations(common, 2)]
    sides += [(values == action) * 2.0 - 1 for action in common if len(common) > 2]
    found = (slants(training.states, side * training.weights, features) for side in sides)
    return [Sum.of(form.written) for forms in found for form in forms]


def slants(rows: Array, gains: Array, columns: list[int]) -> list[Sum]:
    """Sums that are positive where ``gains`` (m,) are, each with one column fewer than the last.

    They are logistic regressions, from which the weakest column goes until two are left.
    """
    rows, gains = rows[gains != 0][:, columns], gains[gains != 0]
    if min((gains > 0).sum(), (gains < 0).sum()) < 5:
        return []
    weights, centre = np.abs(gains) / np.abs(gains).sum(), rows.mean(axis=0)
    spreads = np.maximum(rows.std(axis=0), 1e-12)
    inputs = np.column_stack([(rows - centre) / spreads, np.ones(len(rows))])
    kept, fit, found = list(range(len(columns) + 1)), np.zeros(len(columns) + 1), []
    for steps in [6] + [2] * (len(columns) - 2) if len(columns) > 1 else ():
        seen = inputs[:, kept]
        for _ in range(steps):
            odds = 0.5 + 0.5 * np.tanh(seen @ fit / 2)
            curvature = (seen.T * (weights * odds * (1 - odds))) @ seen + 1e-4 * np.eye(len(kept))
            inverse = np.linalg.inv(curvature)
            fit = fit - inverse @ (seen.T @ (weights * (odds - (gains > 0))) + 1e-4 * fit)
        if len(kept) <= MOST_PLAIN_WIDTH + 1:
            raw = fit[:-1] / spreads[kept[:-1]]
            pairs = zip((columns[i] for i in kept[:-1]), raw.tolist(), strict=True)
            found.append(Sum.of(pairs, fit[-1] - raw @ centre[kept[:-1]]))
        weakest = int((fit**2 / inverse.diagonal())[:-1].argmin())
        fit = np.delete(fit - fit[weakest] * inverse[weakest] / inverse[weakest, weakest], weakest)
        del kept[weakest]
    return found
