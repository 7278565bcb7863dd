"""The method of Li, Siddique and Cao (2025), from boundary points to a rule."""

from collections.abc import Callable, Iterator
from itertools import combinations, product

import numpy as np

from ..boundaries.clusters import action_labels, boundary_points
from ..boundaries.planes import BoundaryFit, fit_plane
from ..core.arrays import Array
from ..rules.formulas import Among, Indicator, Inequality, Part, Sum
from ..rules.model import Action, Branch, Formulas, Node, Rule, Tree
from ..tasks.outputs import Choice
from ..tasks.policy import Oracle
from .dataset import Dataset
from .evaluator import Evaluator
from .rounding import rounded
from .trees import choice, linear, with_parts

# Elimination doubles the tree with every action.
MOST_ELIMINATED = 5


def fit(dataset: Dataset, oracle: Oracle, evaluator: Evaluator) -> Iterator[Rule]:
    """Every extraction tries the paper's rule. This method adds nothing to it."""
    if evaluator.paper:
        yield evaluator.paper.rule


def paper_rule(dataset: Dataset, fit: BoundaryFit) -> Callable[[float], Rule]:
    """A tree for each output, as a function of the share of actions that rounding may change."""
    task, (parts, inputs) = dataset.task, plane_inputs(dataset)
    roots = [_tree(dataset, output, parts, inputs, fit) for output in range(len(task.outputs))]

    def rounding(tolerance: float) -> Rule:
        trees = (
            Tree((i,), with_parts(rounded(root, [task.outputs[i]], inputs, tolerance), parts))
            for i, root in enumerate(roots)
        )
        return Rule(tuple(trees), task)

    return rounding


def paper_tree(dataset: Dataset, output: int, fit: BoundaryFit) -> Node:
    """One output's tree, unrounded."""
    parts, inputs = plane_inputs(dataset)
    return with_parts(_tree(dataset, output, parts, inputs, fit), parts)


def plane_inputs(dataset: Dataset) -> tuple[list[Part], Array]:
    """What a plane may weigh, and its values in the explained states (m, parts).

    That is each allowed number, and each value that an allowed category takes.
    """
    task, states = dataset.task, dataset.analysis.explanation.states
    parts: list[Part] = []
    for column in np.flatnonzero(dataset.allowed).tolist():
        feature = task.features[column]
        is_state = bool(task.state_space) and task.observation.width == 1
        parts += [column] * feature.is_ordered or [
            Indicator(Among(column, (code,)), code - int(feature.low) if is_state else None)
            for code in np.unique(states[:, column]).astype(int).tolist()
        ]
    return parts, np.column_stack([Sum(((part, 1.0),)).over(states) for part in parts])


def _tree(
    dataset: Dataset, output: int, parts: list[Part], inputs: Array, fit: BoundaryFit
) -> Node:
    """One boundary per pair of actions, joined by elimination."""
    # Two clusters can have the same action.
    usual = dataset.analysis.clusterings[output].cluster_actions
    actions, action_of = np.unique(usual, return_inverse=True)
    planes = np.zeros((len(actions), len(actions), len(parts) + 1))
    for i, j in combinations(range(len(actions)), 2):
        planes[i, j], _ = boundary(dataset, output, inputs, action_of == i, action_of == j, fit)
        planes[j, i] = -planes[i, j]
    if len(actions) > MOST_ELIMINATED:
        return choice(actions.astype(int).tolist(), planes.mean(axis=1))

    def eliminate(survivor: int, rival: int) -> Node:
        if rival < len(actions):
            test = Inequality(linear(planes[survivor, rival]))
            return Branch(test, eliminate(survivor, rival + 1), eliminate(rival, rival + 1))
        if isinstance(dataset.task.outputs[output], Choice):
            return Action(int(actions[survivor]))
        return Formulas((Sum.of((), actions[survivor]),))

    return eliminate(0, 1)


def boundary(
    dataset: Dataset, output: int, inputs: Array, first: Array, second: Array, fit: BoundaryFit
) -> tuple[Array, Array]:
    """f_ij between two sets of clusters, and the rows of the states that it was fitted through.

    It is positive on the side of the first, and in units of its spread.
    """
    task, analysis = dataset.task, dataset.analysis
    explanation = analysis.explanation.only(task.score_spans[output])
    clusters, band = analysis.clusterings[output].clusters, analysis.clusterings[output].band
    labels = action_labels(task.outputs[output], analysis.actions[:, output])
    pairs = product(np.flatnonzero(first).tolist(), np.flatnonzero(second).tolist())
    rows = np.concatenate([boundary_points(explanation, clusters, i, j, band) for i, j in pairs])
    sides = labels[rows] == np.bincount(labels[first[clusters]]).argmax()
    plane = fit_plane(inputs[rows], sides, inputs, fit)

    values = inputs @ plane[:-1] + plane[-1]
    in_first, in_second = first[clusters], second[clusters]
    right = (values[in_first] > 0).sum() + (values[in_second] <= 0).sum()
    sign = 1 if 2 * right >= in_first.sum() + in_second.sum() else -1
    return sign * plane / (values.std() or 1.0), rows
