"""Fitting all the numbers of a tree at once, through a smooth version of it.

A test sends a state to its first branch with probability sigmoid(form), and scores are turned
into a softmax, so the scale of a form says how sure it is. The loss is −log(credit + floor).
A weight of zero stays zero, and a test on a category stays sharp.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.arrays import Array
from ...rules.formulas import Inequality, Sum
from ...rules.model import Action, Branch, Highest, Node, lines
from ..trees import matrix_of, walk, with_matrix
from .training_set import TrainingSet

# Keeps the tests from growing so sharp that no state is near enough to move them.
_RIDGE = 1e-6


@dataclass(eq=False)
class SoftTree:
    """The smooth loss of one shape at one matrix of numbers, (f, n + 1), with its derivatives."""

    shape: Node
    matrix: Array
    training: TrainingSet

    def __post_init__(self) -> None:
        self._forms = self.matrix @ self.training.inputs
        # For each node with forms: its rows, its chance of being reached, the derivative of its
        # credit by its forms, and for formulas the Gauss–Newton curvature.
        self._parts: list[tuple[slice, Array | float, Array, Array | None]] = []
        self._row = 0
        self._credit = self._visit(self.shape, 1.0) + self.training.floor
        penalty = 0.5 * float((self._ridge * self.matrix**2).sum())
        self.loss = float(-self.training.weights @ np.log(self._credit)) + penalty

    @classmethod
    def of(cls, root: Node, training: TrainingSet) -> "SoftTree":
        return cls(root, matrix_of(root, training.states.shape[1]), training)

    @classmethod
    def softened(cls, root: Node, training: TrainingSet) -> "SoftTree":
        """For a tree that was not fitted here, whose tests and scores may have any scale."""
        matrix = matrix_of(root, training.states.shape[1])
        for _, node, rows, reaching in walk(root, training.states):
            if isinstance(node, Branch | Highest) and len(reaching) and len(matrix[rows]):
                matrix[rows] *= 30 / ((matrix[rows] @ training.inputs[:, reaching]).std() or 30)
        return cls(root, matrix, training)

    @property
    def root(self) -> Node:
        return with_matrix(self.shape, self.matrix)

    @property
    def terms(self) -> int:
        fixed = (x.terms for x in lines(self.shape) if not isinstance(x, Inequality | Sum))
        return int(np.count_nonzero(self.matrix)) + sum(fixed)

    def _take(self, count: int) -> slice:
        self._row += count
        return slice(self._row - count, self._row)

    def _visit(self, node: Node, reach: Array | float) -> Array:
        """The credit that a node earns at each state, (m,)."""
        targets = self.training.targets
        if isinstance(node, Action):
            return targets[node.action]
        if isinstance(node, Branch) and not isinstance(node.test, Inequality):
            holds = node.test.over(self.training.states)
            then = self._visit(node.then, reach * holds)
            return np.where(holds, then, self._visit(node.otherwise, reach * ~holds))
        if isinstance(node, Branch):
            rows = self._take(1)
            gate = 1 / (1 + np.exp(-self._forms[rows.start].clip(-30, 30)))
            other = 1 - gate
            then = self._visit(node.then, reach * gate)
            otherwise = self._visit(node.otherwise, reach * other)
            gain = gate * (then - otherwise)
            self._parts.append((rows, reach, (other * gain)[None], None))
            return otherwise + gain
        if isinstance(node, Highest):
            rows = self._take(len(node.actions))
            odds = np.exp(np.maximum(self._forms[rows] - self._forms[rows].max(axis=0), -30))
            odds /= odds.sum(axis=0)
            earned = odds * targets[list(node.actions)]
            credit = earned.sum(axis=0)
            self._parts.append((rows, reach, earned - odds * credit, None))
            return credit
        rows = self._take(len(node.outputs))
        errors, slopes = self.training.errors(self._forms[rows])
        pulls = self.training.precision * errors
        credit = np.exp(-0.5 * np.minimum((pulls * errors).sum(axis=0), 60))
        slopes, bends = credit * slopes, self.training.precision * slopes
        self._parts.append((rows, reach, -pulls * slopes, bends * slopes))
        return credit

    @cached_property
    def _ridge(self) -> Array:
        ridge = np.full((len(self.matrix), 1), _RIDGE)
        for rows, _, _, bends in self._parts:
            if bends is not None:
                ridge[rows] *= 10 * self.training.precision
        return ridge * self.training.spreads**2

    def derivatives(self, free: Array) -> tuple[Array, Array]:
        """The gradient (p,) and a positive curvature (p, p) in the entries that ``free`` marks.

        The curvature is the outer product of each state's gradient. For continuous actions each
        form is taken alone, and a formula has its Gauss–Newton curvature.
        """
        inputs, weights = self.training.inputs, self.training.weights
        slopes, roots = np.empty_like(self._forms), np.empty_like(self._forms)
        for rows, reach, slope, bends in self._parts:
            share = reach / self._credit
            slopes[rows] = -share * slope
            roots[rows] = slopes[rows] if bends is None else np.sqrt(share * bends)
        gradient = ((slopes * weights) @ inputs.T + self._ridge * self.matrix)[free]
        row, column = np.nonzero(free)
        jacobian = inputs[column]
        jacobian *= (roots * np.sqrt(weights))[row]
        if self.training.is_choice:
            curvature = jacobian @ jacobian.T
        else:
            curvature = np.zeros((len(row), len(row)))
            for start, count in zip(*np.unique(row, True, False, True)[1:], strict=True):
                block = slice(start, start + count)
                curvature[block, block] = jacobian[block] @ jacobian[block].T
        diagonal = np.diag_indices(len(row))
        curvature[diagonal] += self._ridge[free] + 1e-9 * curvature[diagonal] + 1e-10
        return gradient, curvature

    def moved(self, free: Array, step: Array) -> "SoftTree":
        matrix = self.matrix.copy()
        matrix[free] += step
        return SoftTree(self.shape, matrix, self.training)

    def fitted(self, steps: int, free: Array | None = None) -> "SoftTree":
        """Newton steps with a line search, on the non-zero entries or on ``free``."""
        free = self.matrix != 0 if free is None else free
        tree = self
        for _ in range(steps if free.any() else 0):
            gradient, curvature = tree.derivatives(free)
            step = -np.linalg.solve(curvature, gradient)
            for length in (1.0, 0.3, 0.08, 0.01):
                if (better := tree.moved(free, length * step)).loss < tree.loss:
                    break
            else:
                break
            # This curvature is too large for a tree that is nearly always right.
            if length == 1 and tree.loss - better.loss > -0.7 * gradient @ step:
                better = min(better, tree.moved(free, 2.5 * step), key=lambda t: t.loss)
            tree, gain = better, tree.loss - better.loss
            if gain < 5e-5:
                break
        return tree
