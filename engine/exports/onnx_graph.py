"""A rule's arithmetic as ONNX's elementwise operators, in float64 and in the engine's order.

Min, Max, Sign, Clip and ArgMax leave NaN to the runtime, and onnxruntime has no Atan for float64,
nor Floor in its older releases. So each function is built from comparisons and arithmetic.
"""

import math
from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..rules.fail_safe import Valid
from ..rules.formulas import (
    AllOf,
    Among,
    AnyOf,
    Call,
    Indicator,
    Inequality,
    Not,
    Part,
    Recall,
    Sum,
    Test,
)
from ..rules.model import Action, Branch, Formulas, Highest, Node
from ..tasks.outputs import Amount

# TensorProto's codes, here so that a preview needs no onnx package.
FLOAT, INT64, BOOL, DOUBLE = 1, 7, 9, 11

_COMPARISONS = {">": "Greater", ">=": "GreaterOrEqual", "<": "Less", "<=": "LessOrEqual"}
# Two halvings leave a tangent under 0.2, where the series' 13th term is below 1e-18 of the first.
_HALVINGS, _SERIES_TERMS = 2, 12

Operand = str | float


class Graph:
    """Methods return the names of tensors, each a scalar or a column (batch, 1).

    ``columns`` has the tensor of each feature and quantity that is read.
    """

    def __init__(self) -> None:
        self.nodes: dict[tuple[str, tuple[str, ...], tuple[tuple[str, Any], ...]], str] = {}
        self.constants: dict[str, Array] = {}
        self.columns: dict[int, str] = {}
        self._scalars: dict[float, str] = {}

    def add(self, operator: str, *operands: Operand, **settings: Any) -> str:
        """A node, unless the graph has the same one. A number is a float64 constant."""
        inputs = tuple(x if isinstance(x, str) else self._scalar(x) for x in operands)
        key = operator, inputs, tuple(settings.items())
        return self.nodes.setdefault(key, f"{operator.lower()}_{len(self.nodes)}")

    def constant(self, value: Any, dtype: type = np.int64) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants[name] = np.array(value, dtype)
        return name

    def decide(self, node: Node, first_action: float = 0) -> list[str]:
        """The environment's number for the action, or each formula before any bounds."""
        match node:
            case Branch(test, then, otherwise):
                holds = self._test(test)
                sides = self.decide(then, first_action), self.decide(otherwise, first_action)
                return [self.add("Where", holds, *pair) for pair in zip(*sides, strict=True)]
            case Action(action):
                return [self._scalar(first_action + action)]
            case Highest(actions, scores, flags) if flags:
                choice, best = self._scalar(first_action + actions[0]), self._scalar(0)
                found = self.constant(False, np.bool_)
                for action, form, flag in zip(actions, scores, flags, strict=True):
                    score, allowed = self._sum(form), self._test(Among.raised(flag))
                    leads = self.add("Or", self.add("Not", found), self.add("Greater", score, best))
                    wins = self.add("And", allowed, leads)
                    choice = self.add("Where", wins, first_action + action, choice)
                    best, found = self.add("Where", wins, score, best), self.add("Or", found, wins)
                return [choice]
            case Highest(actions, scores):
                choice, best = self._scalar(first_action + actions[0]), self._sum(scores[0])
                for action, form in zip(actions[1:], scores[1:], strict=True):
                    score = self._sum(form)
                    choice = self._if("Greater", score, best, first_action + action, choice)
                    best = self._if("Greater", score, best, score, best)
                return [choice]
            case Formulas(outputs):
                return [self._sum(form) for form in outputs]

    def recall(self, cell: Recall, argument: Sum, kept: str, started: str) -> tuple[str, str]:
        """As `Recall.value`, and then what a cell that reads no output keeps for the next step."""
        now = self._sum(argument)
        value = kept = self._if("Equal", started, 0, cell.start(now), kept)
        if cell.function == "rate":
            value = self.add("Div", self.add("Sub", now, kept), cell.period)
        elif cell.function == "smooth":
            value = self.add("Add", kept, self.add("Mul", self.add("Sub", now, kept), cell.factor))
        elif cell.function == "total":
            value = self.add("Add", kept, self.add("Mul", now, cell.period))
        return value, value if cell.keeps_itself else now

    def within(self, ranges: Iterable[Valid]) -> str:
        """Whether each of these features is finite, and in its range."""
        tests = []
        for each in ranges:
            x = self.columns[each.column]
            tests += [self.add("Equal", self.add("Sub", x, x), 0), *map(self._test, each.tests)]
        return reduce(partial(self.add, "And"), tests)

    def limited(self, value: str, amount: Amount) -> str:
        """As `Amount.limited`."""
        for beyond, bound in (("Less", amount.low), ("Greater", amount.high)):
            if math.isfinite(bound):
                value = self._if(beyond, value, bound, bound, value)
        if not amount.whole:
            return value
        raised = self.add("Add", value, 0.5)
        nearest = self.add("Round", raised)
        return self._if("Greater", nearest, raised, self.add("Sub", nearest, 1), nearest)

    def _scalar(self, value: float) -> str:
        if value not in self._scalars:
            self._scalars[value] = self.constant(value + 0.0, np.float64)
        return self._scalars[value]

    def _if(self, comparison: str, a: Operand, b: Operand, then: Operand, other: Operand) -> str:
        return self.add("Where", self.add(comparison, a, b), then, other)

    def _test(self, test: Test) -> str:
        match test:
            case Inequality(form, relation):
                return self.add(_COMPARISONS[relation], self._sum(form), 0)
            case Among(column, codes):
                matches = (self.add("Equal", self._part(column), code) for code in codes)
                return reduce(partial(self.add, "Or"), matches)
            case AllOf(tests):
                return reduce(partial(self.add, "And"), map(self._test, tests))
            case AnyOf(tests):
                return reduce(partial(self.add, "Or"), map(self._test, tests))
            case Not(inner):
                return self.add("Not", self._test(inner))

    def _sum(self, form: Sum) -> str:
        terms = [
            self._part(part) if weight == 1 else self.add("Mul", self._part(part), weight)
            for part, weight in form.parts
        ]
        if form.constant or not terms:
            terms.append(self._scalar(form.constant))
        return reduce(partial(self.add, "Add"), terms)

    def _part(self, part: Part) -> str:
        if isinstance(part, Indicator):
            return self.add("Cast", self._test(part.test), to=DOUBLE)
        if not isinstance(part, Call):
            return self.columns[part]
        functions: dict[str, Callable[..., str]] = {
            "abs": partial(self.add, "Abs"),
            "sign": lambda x: self._if("Greater", x, 0, 1, self._if("Less", x, 0, -1, x)),
            "min": lambda *xs: reduce(partial(self._extreme, "Less"), xs),
            "max": lambda *xs: reduce(partial(self._extreme, "Greater"), xs),
            "angle": self._angle,
            "square": lambda x: self.add("Mul", x, x),
            "product": partial(self.add, "Mul"),
        }
        return functions[part.function](*map(self._sum, part.arguments))

    def _extreme(self, comparison: str, a: str, b: str) -> str:
        """NaN if either is."""
        return self._if("Equal", a, a, self._if(comparison, a, b, a, b), a)

    def _angle(self, cos: str, sin: str) -> str:
        """atan2(sin, cos), within 1e-15, and exactly on the axes and the diagonals."""
        across, up = self.add("Abs", cos), self.add("Abs", sin)
        small, large = self._extreme("Less", across, up), self._extreme("Greater", across, up)
        angle = self._arctangent(self.add("Div", small, large))
        angle = self._if("Equal", small, large, math.pi / 4, angle)  # Also of two infinities.
        angle = self._if("Equal", large, 0, 0, angle)
        angle = self._if("Greater", up, across, self.add("Sub", math.pi / 2, angle), angle)
        angle = self._if("Less", cos, 0, self.add("Sub", math.pi, angle), angle)
        return self._if("Less", sin, 0, self.add("Sub", 0, angle), angle)

    def _arctangent(self, t: str) -> str:
        """For t from 0 to 1: atan t = 2 atan(t / (1 + √(1 + t²))), then t − t³/3 + t⁵/5 − …"""
        for _ in range(_HALVINGS):
            root = self.add("Sqrt", self.add("Add", self.add("Mul", t, t), 1))
            t = self.add("Div", t, self.add("Add", root, 1))
        square = self.add("Mul", t, t)
        weights = [2**_HALVINGS * (-1) ** k / (2 * k + 1) for k in range(_SERIES_TERMS)]
        series = self._scalar(weights.pop())
        for weight in reversed(weights):
            series = self.add("Add", self.add("Mul", series, square), weight)
        return self.add("Mul", series, t)
