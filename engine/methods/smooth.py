"""Fitting all the numbers of any rule at once, through a smooth version of it.

A comparison holds with probability sigmoid(its sum), so its scale says how sure it is; `and` and
`or` multiply probabilities, and scores become a softmax. Each tree's loss is
−log(credit + floor). Derivatives are carried forwards, each only by the numbers that move it.
"""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.child import heartbeat
from ..rules.formulas import FUNCTIONS, AllOf, Among, Call, Indicator, Not, Part, Sum, Test
from ..rules.formulas import Inequality as Comparison
from ..rules.model import Action, Branch, Highest, Node, Rule
from ..rules.rewriting import Role, scaled, with_sums
from .imitation.training_set import TrainingSet, for_group
from .numbers import FIXED, Numbers

# Keeps the tests from growing so sharp that no state is near enough to move them.
_RIDGE = 1e-6


class Value(NamedTuple):
    """Something in each state (m,), and its derivatives by entries of the numbers."""

    at: Any
    by: dict[int, Any]


class Line(NamedTuple):
    """A comparison, a score or a formula: its sum, how likely each state is to reach it, and the
    entry of its constant. A score's value is its lead over the best of the others. ``span`` is the
    range of a formula's output."""

    value: Value
    reach: Any
    constant: int
    span: float | None = None


class SmoothRule:
    """The loss of a rule at one ``point`` of its numbers. Each tree has a training set, and all
    those have the same states."""

    def __init__(
        self, numbers: Numbers, point: Array, sets: Sequence[TrainingSet], derive: bool = False
    ) -> None:
        sets = [for_group(sets, tree.outputs) for tree in numbers.rule.trees]
        self.numbers, self.point, self.sets = numbers, point, sets
        self._derive, self._entries = derive, [*point.tolist(), 1.0]
        self._slots = iter(numbers.slots)
        self._columns = [Value(column, {}) for column in sets[0].inputs[:-1]]
        self.lines: list[Line] = []
        # For each tree: its credit, and for each test and leaf the derivative of the credit by
        # its value, that value, and for a formula the Gauss–Newton curvature.
        self._trees: list[tuple[Array, list[tuple[Any, Value, Any]]]] = []
        self._parts: list[tuple[Any, Value, Any]] = []
        self._sharpness: list[Value] = []
        with np.errstate(over="ignore", invalid="ignore"):
            for quantity in numbers.rule.quantities:
                self._columns.append(self._definition(quantity.root, 1.0))
            loss = 0.0
            for tree, training in zip(numbers.rule.trees, sets, strict=True):
                self._training, self._parts = training, []
                credit = self._credit(tree.root, 1.0) + training.floor
                self._trees.append((credit, self._parts))
                loss -= float(training.weights @ np.log(credit))
            loss += 0.5 * _RIDGE * sum(float(z.at @ z.at) / len(z.at) for z in self._sharpness)
        self.loss = loss if np.isfinite(loss) else np.inf

    @classmethod
    def of(cls, rule: Rule, sets: Sequence[TrainingSet]) -> "SmoothRule":
        numbers = Numbers(rule)
        return cls(numbers, numbers.start, sets)

    @property
    def rule(self) -> Rule:
        """With its tests at the scale that says how sure they are."""
        return self.numbers.at(self.point, keep_scales=True)

    @property
    def credits(self) -> list[Array]:
        """Each tree's in each state, with its floor."""
        return [credit for credit, _ in self._trees]

    @property
    def moving(self) -> Array:
        return self.numbers.free | self.numbers.scales

    def moved(self, step: Array) -> "SmoothRule":
        """``step`` is in the `moving` entries."""
        point = self.point.copy()
        point[self.moving] += step
        return SmoothRule(self.numbers, point, self.sets)

    def fitted(self, steps: int) -> "SmoothRule":
        """Newton steps with a line search."""
        fit = self
        for _ in range(steps if self.moving.any() else 0):
            heartbeat()
            gradient, curvature = fit.derivatives
            step = -solve(curvature, gradient)
            for length in (1.0, 0.3, 0.08, 0.01):
                if (better := fit.moved(length * step)).loss < fit.loss:
                    break
            else:
                break
            # This curvature is too large for a rule that is nearly always right.
            if length == 1 and fit.loss - better.loss > -0.7 * gradient @ step:
                better = min(better, fit.moved(2.5 * step), key=lambda other: other.loss)
            fit, gain = better, fit.loss - better.loss
            if gain < 1e-4 + 2e-4 * abs(fit.loss):
                break
        return fit

    @cached_property
    def derived(self) -> "SmoothRule":
        """The same, with derivatives in its `lines`."""
        return SmoothRule(self.numbers, self.point, self.sets, derive=True)

    @cached_property
    def jacobians(self) -> tuple[Array, Array]:
        """For every entry: each state's gradient (p, m), and rows (p, ·) whose outer product is
        the curvature. Those are the gradients, and for formulas the Gauss–Newton terms."""
        shape = len(self.point), len(self.sets[0].states)
        gradients, roots = np.zeros(shape), []
        for (credit, parts), training in zip(self.derived._trees, self.sets, strict=True):
            tests, formulas = (
                np.zeros(shape),
                np.zeros((0 if training.is_choice else shape[0], shape[1])),
            )
            root = np.sqrt(training.weights)
            for slope, value, bend in parts:
                share = -slope * root / credit
                steep = None if bend is None else np.sqrt(bend / credit) * root
                for entry, derivative in value.by.items():
                    if steep is None:
                        tests[entry] += share * derivative
                    else:
                        gradients[entry] += share * root * derivative
                        formulas[entry] += steep * derivative
            gradients += tests * root
            roots += [tests, formulas] if len(formulas) else [tests]
        return gradients, roots[0] if len(roots) == 1 else np.hstack(roots)

    @cached_property
    def derivatives(self) -> tuple[Array, Array]:
        """The gradient and a positive curvature, in the `moving` entries."""
        gradients, roots = self.jacobians
        gradient, curvature = gradients.sum(axis=1), roots @ roots.T
        for z in self.derived._sharpness:
            entries, count = list(z.by), len(z.at)
            rows = np.empty((len(entries), count))
            for row, derivative in zip(rows, z.by.values(), strict=True):
                row[:] = derivative
            gradient[entries] += _RIDGE * rows @ z.at / count
            curvature[np.ix_(entries, entries)] += _RIDGE * rows @ rows.T / count
        return gradient[self.moving], curvature[np.ix_(self.moving, self.moving)]

    def _sum(self, form: Sum) -> tuple[Value, int]:
        weights, (constant, factor), _ = next(self._slots)
        total: Any = factor * self._entries[constant]
        by: dict[int, Any] = {constant: factor} if self._derive and constant != FIXED else {}
        for (part, _), (entry, factor) in zip(form.parts, weights, strict=True):
            value, weight = self._part(part), factor * self._entries[entry]
            total = total + weight * value.at
            if self._derive:
                _add(by, value.by, weight)
                _add(by, {} if entry == FIXED else {entry: value.at}, factor)
        if not form.parts:
            total = np.full(len(self._columns[0].at), total)
        return Value(total, by), constant

    def _part(self, part: Part) -> Value:
        if isinstance(part, Indicator):
            return self._test(part.test, 1.0)
        if not isinstance(part, Call):
            return self._columns[part]
        arguments = [self._sum(argument)[0] for argument in part.arguments]
        given = [argument.at for argument in arguments]
        value, by = FUNCTIONS[part.function].over(*given), dict[int, Any]()
        for argument, slope in zip(
            arguments, _slopes(part.function, given, value) if self._derive else (), strict=False
        ):
            _add(by, argument.by, slope)
        return Value(value, by)

    def _test(self, test: Test, reach: Any) -> Value:
        """The probability that it holds."""
        if isinstance(test, Among):
            return Value(test.over(self.sets[0].states).astype(float), {})
        if isinstance(test, Not):
            return _complement(self._test(test.test, reach))
        if isinstance(test, Comparison):
            z, constant = self._sum(test.form)
            self.lines.append(Line(z, reach, constant))
            self._sharpness.append(z)
            sign = 1.0 if ">" in test.relation else -1.0
            holds = 0.5 + 0.5 * np.tanh(0.5 * sign * z.at)
            return Value(holds, _add({}, z.by, sign * holds * (1 - holds)) if z.by else {})
        members = [self._test(member, reach) for member in test.tests]
        if isinstance(test, AllOf):
            return reduce(_product, members)
        return _complement(reduce(_product, map(_complement, members)))

    def _definition(self, node: Node, reach: Any) -> Value:
        if not isinstance(node, Branch):
            assert not isinstance(node, Action | Highest)
            return self._sum(node.outputs[0])[0]
        gate = self._test(node.test, reach)
        then = self._definition(node.then, reach * gate.at)
        otherwise = self._definition(node.otherwise, reach * (1 - gate.at))
        by = _add(_add({}, then.by, gate.at), otherwise.by, 1 - gate.at)
        gap = then.at - otherwise.at
        return Value(otherwise.at + gate.at * gap, _add(by, gate.by, gap))

    def _credit(self, node: Node, reach: Any) -> Array:
        """What a node earns in each state, (m,)."""
        training, parts = self._training, self._parts
        if isinstance(node, Action):
            return training.targets[node.action]
        if isinstance(node, Branch):
            gate = self._test(node.test, reach)
            reached = reach * gate.at
            then = self._credit(node.then, reached)
            otherwise = self._credit(node.otherwise, reach - reached)
            gain = then - otherwise
            parts += [(reach * gain, gate, None)] if gate.by else []
            return otherwise + gate.at * gain
        forms = node.scores if isinstance(node, Highest) else node.outputs
        values, constants = zip(*map(self._sum, forms), strict=True)
        outputs = np.array([value.at for value in values])
        spans: Any = [None] * len(values)
        shown = list(values)
        if isinstance(node, Highest):
            self._sharpness += values
            odds = np.exp(np.maximum(outputs - outputs.max(axis=0), -30))
            odds /= odds.sum(axis=0)
            earned = odds * training.targets[list(node.actions)]
            credit = earned.sum(axis=0)
            slopes, bends = reach * (earned - odds * credit), spans
            if self._derive and len(values) > 1:
                second, best = np.sort(outputs, axis=0)[-2:]
                shown = [Value(v.at - np.where(v.at == best, second, best), v.by) for v in values]
        else:
            errors, leaks = training.errors(outputs)
            pulls = training.precision * errors
            credit = np.exp(-0.5 * np.minimum((pulls * errors).sum(axis=0), 60))
            slopes = -pulls * (shares := reach * credit * leaks)
            bends, spans = training.precision * shares * leaks, training.spans
        parts += zip(slopes, values, bends, strict=True)
        self.lines += map(Line, shown, [reach] * len(values), constants, spans)
        return credit


def solve(curvature: Array, right: Array) -> Array:
    """Damped a little, and whatever the units of the entries."""
    sizes = np.sqrt(curvature.diagonal()) + 1e-140  # Its inverse square must not overflow.
    unitless = curvature / np.outer(sizes, sizes) + 1e-9 * np.eye(len(sizes))
    return (np.linalg.solve(unitless, (right.T / sizes).T).T / sizes).T


def softened(rule: Rule, states: Array, sharpness: float = 20) -> Rule:
    """With each comparison at a scale that makes it sure of most of these states."""
    rows = rule.columns(states)

    def new(form: Sum, role: Role) -> Sum:
        return scaled(form, sharpness / (form.over(rows).std() or 1.0)) if role == "test" else form

    return with_sums(rule, new)


def _add(total: dict[int, Any], more: dict[int, Any], factor: Any) -> dict[int, Any]:
    for entry, derivative in more.items():
        total[entry] = total[entry] + factor * derivative if entry in total else factor * derivative
    return total


def _complement(value: Value) -> Value:
    return Value(1 - value.at, _add({}, value.by, -1.0))


def _product(first: Value, second: Value) -> Value:
    return Value(first.at * second.at, _add(_add({}, first.by, second.at), second.by, first.at))


def _slopes(function: str, given: list[Array], value: Array) -> list[Any]:
    """The function's derivative by each argument."""
    match function, given:
        case "abs", [x]:
            return [np.sign(x)]
        case "square", [x]:
            return [2 * x]
        case "product", [x, y]:
            return [y, x]
        case "angle", [cos, sin]:
            radius = cos**2 + sin**2 + 1e-300
            return [-sin / radius, cos / radius]
        case "sign", [x]:  # As if it turned over a tenth of the argument's spread.
            width = 0.1 * x.std() + 1e-300
            return [(1 - np.tanh(x / width) ** 2) / width]
    return [x == value for x in given]
