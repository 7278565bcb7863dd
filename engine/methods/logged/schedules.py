"""Drafts in which a set point was not logged, and steps with another column, such as the hour.

Growing seldom gets there from a log. With both set points mixed, no small tree on the measurement
is any good, so none gets a moving threshold. But one is good where the other column hardly varies.
"""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from ...core.job import current_job
from ...rules.formulas import Inequality, Sum
from ...rules.model import Action, Branch, Formulas, Rule, Tree
from ..cart import category_tests, pruning_path
from ..imitation.training_set import TrainingSet
from ..plain.scanning import scan
from ..plain.shapes import defined, root_of, with_root
from ..plain.starts import mistakes
from ..smooth import softened

_MOST_COLUMNS = 4
_BINS = 5
_SHIFTS = np.linspace(-3, 3, 41)  # In standard deviations of the measurement.
_KEPT = 2


def scheduled(training: TrainingSet) -> list[Rule]:
    """The best few, for a choice that is known to read only a few columns."""
    columns = np.flatnonzero(training.allowed).tolist()
    if not training.is_choice or len(columns) > _MOST_COLUMNS:
        return []
    pairs = (pair for pair in permutations(columns, 2) if training.usable[pair[0]])
    drafts = [draft for pair in pairs for draft in _drafts(training, *pair)]
    best = sorted(drafts, key=lambda draft: mistakes(draft, training))[:_KEPT]
    return [softened(draft, training.states) for draft in best]


def _drafts(training: TrainingSet, measured: int, clock: int) -> Iterator[Rule]:
    task, states = training.task, training.states
    bare, feature = Rule((Tree(training.group, Action(0)),), task), task.features[clock]
    parts, tests = ([], category_tests(feature, clock)) if feature.is_category else ([clock], [])
    shifts = _SHIFTS * states[:, measured].std()
    for rows in np.array_split(np.argsort(states[:, clock], kind="stable"), _BINS):
        current_job().check()
        local = root_of(_steps(bare, training.only(rows), measured))
        if not (isinstance(local, Branch) and isinstance(local.test, Inequality)):
            continue
        moved = (states - shift * np.eye(states.shape[1])[measured] for shift in (0.0, *shifts))
        earned = np.array([training.credit(training.act(local, each)) for each in moved])
        if finds := scan(states, earned[1:] - earned[0], parts, tests):
            find = max(finds, key=lambda find: find.merit * np.sqrt(find.test.terms))
            level = -local.test.form.constant
            then, otherwise = (Formulas((Sum((), level + by),)) for by in (shifts[find.row], 0.0))
            shortfall = Sum.of([(len(task.features), 1), (measured, -1)])
            draft, target = defined(bare, [Branch(find.test, then, otherwise), shortfall])
            yield _steps(draft, training, target + 1)


def _steps(draft: Rule, training: TrainingSet, column: int) -> Rule:
    """With CART's tree on one column, of a leaf for each action."""
    rows, most = draft.columns(training.states), 2 * (len(training.targets) - 1)
    splits = [Sum.column(column)]
    path = pruning_path(training.task, training.group, rows, training.actions, splits, most, 0)
    return with_root(draft, path[-1].root) if path else draft
