"""The paper's steps for one boundary of a finished run, laid out so that they can be drawn."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ..boundaries.analysis import Clustering
from ..boundaries.clusters import boundary_points
from ..boundaries.planes import BoundaryFit
from ..core.arrays import Array
from ..methods.dataset import Dataset
from ..methods.paper import boundary, paper_rule, paper_tree, plane_inputs
from ..methods.results import Candidate, Extraction
from ..rules.formulas import Inequality, Sum
from ..rules.model import Rule, lines, values_over
from ..rules.names import Scope
from ..rules.text import Notation, format_rule
from ..tasks.outputs import Output, differs
from ..tasks.task import Task

Pair = tuple[int, int]

# Rounding changes less than this share of a plane's variance, or of a rule's actions.
_ROUNDING = 0.02
_ROWS_FOR_A_DIRECTION = 500
_PAIRS_TRIED = 6  # All those of four actions.


@dataclass(frozen=True, eq=False)
class Border:
    """Steps 4 to 6 between two clusters.

    nearest: the rows of their boundary points. fitted: the rows that the plane went through, which
    are more where an action has several clusters. plane: None if those rows fix none. above: the
    one of the two clusters whose action is taken where the plane is positive. lines: those of the
    paper's rule, from 1, that test the plane.
    """

    pair: Pair
    nearest: Array
    fitted: Array
    plane: Sum | None
    above: int
    lines: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Derivation:
    """For one output. Row i of every array is state i of the run's analysis.

    axes and score: the two features, and the column among the output's own, whose Shapley values
    differ most between the border's clusters. turned (m, 2) and centroids (c, 2): see
    `along_centroids`. pairs: the clusters that have a boundary, the largest first. tried: the run's
    own trial of the ``paper``'s rule. Without one, that rule is worked out afresh.
    """

    extraction: Extraction
    task: Task
    index: int
    axes: Pair
    score: int
    turned: Array
    centroids: Array
    pairs: tuple[Pair, ...]
    border: Border | None
    paper: Rule
    tried: Candidate | None

    @property
    def output(self) -> Output:
        return self.task.outputs[self.index]

    @property
    def states(self) -> Array:
        return self.extraction.analysis.explanation.states

    @property
    def actions(self) -> Array:
        return self.extraction.analysis.actions[:, self.index]

    @property
    def clustering(self) -> Clustering:
        return self.extraction.analysis.clusterings[self.index]

    def written(self, form: Sum) -> str:
        """A sum over these states' columns, in the rule's notation and to three digits."""
        short = Sum.of((part, float(f"{weight:.3g}")) for part, weight in form.parts)
        return Notation(Scope(self.task)).sum(short)

    def mistakes(self, rule: Rule) -> Array | None:
        """Where a rule departs from the agent, (m,). None if it needs earlier states."""
        acting = _over(rule, self.states)
        if acting.cells:
            return None
        return differs(self.output, self.actions, acting.act(self.states)[:, self.index])


def derive(extraction: Extraction, output: int = 0, pair: Pair | None = None) -> Derivation:
    """Retrace a run with the method's own code.

    By default the pair is the largest whose boundary is a test of the paper's rule.
    """
    analysis, settings = extraction.analysis, extraction.settings
    dataset = _dataset(extraction)
    explanation = analysis.explanation.only(dataset.task.score_spans[output])
    clustering = analysis.clusterings[output]
    fit, pairs = settings.boundary_fit, _pairs(clustering)
    tried = _tried(extraction, dataset, output)
    paper = tried.rule if tried else paper_rule(dataset, fit)(0.001)
    wanted = [pair] if pair in pairs else pairs[:_PAIRS_TRIED]
    borders = [_border(dataset, output, each, fit, paper) for each in wanted]
    border = max(borders, key=lambda each: bool(each.lines), default=None)
    pair = border.pair if border else None
    vectors = explanation.values.reshape(len(explanation.states), -1).astype(float)
    sizes = np.abs(explanation.values).mean(axis=0)
    if pair:
        first, second = (explanation.values[clustering.clusters == c].mean(axis=0) for c in pair)
        sizes = np.abs(second - first)
    best = np.argsort(-sizes.sum(axis=1), kind="stable")[:2]
    return Derivation(
        extraction,
        dataset.task,
        output,
        (int(best.min()), int(best.max())),
        int(sizes.sum(axis=0).round(6).argmax()),
        *along_centroids(vectors, clustering.clusters, pair),
        pairs,
        border,
        paper,
        tried,
    )


def along_centroids(vectors: Array, clusters: Array, pair: Pair | None) -> tuple[Array, Array]:
    """Vectors (m, d) and their centroids, on two perpendicular directions: (m, 2) and (c, 2).

    The first runs from one centroid of the pair to the other, with 0 midway. So it is the true
    distance from their bisector, however large d is. The second has the most spread of the rest.
    """
    centroids = np.array([vectors[clusters == c].mean(axis=0) for c in range(clusters.max() + 1)])
    origin = centroids[list(pair or [0])].mean(axis=0)
    centred = vectors - origin
    first = centroids[pair[1]] - origin if pair else _widest(centred)
    first = first / max(float(np.linalg.norm(first)), 1e-300)
    rest = centred - np.outer(centred @ first, first)
    second = _widest(rest) if np.abs(rest).max() > 1e-9 else np.zeros_like(first)
    directions = np.column_stack([first, second])
    return centred @ directions, (centroids - origin) @ directions


def _widest(vectors: Array) -> Array:
    some = vectors[:: 1 + len(vectors) // _ROWS_FOR_A_DIRECTION]
    direction = np.linalg.svd(some - some.mean(axis=0), full_matrices=False)[2][0]
    return np.asarray(direction * np.sign(direction[np.abs(direction).argmax()]))


def _pairs(clustering: Clustering) -> tuple[Pair, ...]:
    """In each, the lower action comes first."""
    sizes, usual = np.bincount(clustering.clusters), clustering.cluster_actions
    order = np.argsort(usual, kind="stable").tolist()
    pairs = [(i, j) for i, j in combinations(order, 2) if usual[i] != usual[j]]
    return tuple(sorted(pairs, key=lambda pair: -sizes[pair[0]] * sizes[pair[1]]))


def _over(rule: Rule, states: Array) -> Rule:
    """A log's analysis has a column for each thing that its rule remembers."""
    return rule if states.shape[1] == len(rule.task.features) else rule.wide.rule


def _dataset(extraction: Extraction) -> Dataset:
    analysis = extraction.analysis
    states, tried = analysis.explanation.states, extraction.trade_off.paper
    task, chosen = _over(extraction.rule, states).task, extraction.settings.features
    columns = np.arange(states.shape[1])
    if extraction.held_out and tried:  # Its search chose which of the log's columns to read.
        allowed = np.isin(columns, _over(tried.rule, states).features_used or columns)
    else:
        remembered = columns >= len(extraction.rule.task.features)
        allowed = np.isin(columns, chosen or columns) | remembered
    return Dataset(task, states, analysis.actions, np.array([len(states)]), allowed, analysis)


def _tried(extraction: Extraction, dataset: Dataset, output: int) -> Candidate | None:
    """The run's paper rule, if the steps give it again. An earlier release fitted other planes."""
    if not (tried := extraction.trade_off.paper):
        return None
    states, tree = dataset.states, paper_tree(dataset, output, extraction.settings.boundary_fit)
    again, then = values_over(tree, states)[:, 0], _over(tried.rule, states).act(states)[:, output]
    return tried if differs(dataset.task.outputs[output], again, then).mean() < _ROUNDING else None


def _border(dataset: Dataset, output: int, pair: Pair, fit: BoundaryFit, paper: Rule) -> Border:
    explanation = dataset.analysis.explanation.only(dataset.task.score_spans[output])
    clustering, states = dataset.analysis.clusterings[output], dataset.states
    first, second = (clustering.cluster_actions == clustering.cluster_actions[c] for c in pair)
    parts, inputs = plane_inputs(dataset)
    row, fitted = boundary(dataset, output, inputs, first, second, fit)
    nearest = boundary_points(explanation, clustering.clusters, *pair, clustering.band)
    if not row[:-1].any():
        return Border(pair, nearest, np.unique(fitted), None, pair[0], ())
    # As in the rule, the feature that counts most has a weight of 1.
    main = row[np.argmax(np.abs(row[:-1]) * inputs.std(axis=0))]
    *weights, constant = (row / main).tolist()
    plane = Sum.of(zip(parts, weights, strict=True), constant)
    above = pair[0] if main > 0 else pair[1]
    return Border(
        pair, nearest, np.unique(fitted), plane, above, _lines_of(plane, paper, output, states)
    )


def _lines_of(plane: Sum, rule: Rule, output: int, states: Array) -> tuple[int, ...]:
    """The lines of the rule's text whose test is this plane, but for rounding."""
    values, acting = plane.over(states), _over(rule, states)
    text = enumerate(format_rule(rule).splitlines(), 1)
    numbers = [number for number, line in text if line.lstrip().startswith(("if ", "elif "))]
    own = acting.tree_of(output).root
    tests = [(root, x) for root in acting.roots for x in lines(root) if not isinstance(x, Sum)]
    columns = acting.columns(states)
    misses = {
        number: float(np.mean((test.form.over(columns) - values) ** 2) / values.var())
        for number, (root, test) in zip(numbers, tests, strict=False)
        if root is own and isinstance(test, Inequality)
    }
    least = min(misses.values(), default=1.0)
    return tuple(n for n, miss in misses.items() if miss == least and miss < _ROUNDING)
