"""A rule as steps on integers. They are printed as C, and run here to measure what they lose."""

import math
import operator
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..rules.formulas import (
    RELATIONS,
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
from ..rules.model import Action, Branch, Formulas, Highest, Node, Tree, leaves
from ..rules.names import printable
from ..rules.rewriting import safe_leaf
from ..tasks.outputs import Amount
from . import fixed_arithmetic as fixed
from .fixed_arithmetic import LARGEST, MISSING, Fixed, Variables, constant, finest_shift, scaled
from .program import Program
from .ranges import Range

# A total holds this many steps of its largest input. More would leave each step under 18 bits.
TOTAL_STEPS = 4096


class Assign(NamedTuple):
    name: str
    value: Fixed


class If(NamedTuple):
    test: Fixed
    then: Sequence["Step"]
    otherwise: Sequence["Step"] = ()


Step = Assign | If


class FixedProgram:
    """``columns`` and ``outputs`` are the variables, and ``steps`` all that one decision does.

    It takes its names from ``code``.
    """

    def __init__(self, code: Program, ranges: Sequence[Range]) -> None:
        self._code, self._ranges, self.rule = code, ranges, code.rule
        rule, names, wide = code.rule, code.names, code.rule.wide
        self._check_ranges()
        self.columns = dict(enumerate(map(self._input, range(len(ranges)))))
        self.outputs: dict[int, Fixed] = {}
        steps: list[Step] = list(self._limit_inputs())
        for column in wide.order:
            if (i := column - wide.first) < len(wide.cells):
                steps += self._cell(column, wide.cells[i], self._sum(wide.arguments[i]))
            else:
                steps += self._quantity(column, wide.rule.quantities[i - len(wide.cells)].root)
        for tree in wide.rule.acting_trees:
            self.outputs |= {i: self._output(i, tree) for i in tree.outputs}
            steps += self._node(tree.root, [self.outputs[i] for i in tree.outputs], tree.outputs)
        for column, cell in enumerate(wide.cells, wide.first):
            if cell.output is not None:
                first = float(rule.task.first_actions[cell.output])
                value = fixed.weighted([(self.outputs[cell.output], 1)], -first)
                steps.append(Assign(code.KEPT.format(names.columns[column]), value))
        steps += [Assign(code.KEPT.format("started"), constant(1))] * bool(wide.cells)
        self.steps = (
            [If(self._is_faulty(), list(self._on_fault()), steps)] if rule.watched else steps
        )

    def integers(self, states: Array) -> Array:
        """What a caller gives for states (..., n), as int64."""
        shifts = [self.columns[i].shift for i in range(states.shape[-1])]
        near = np.floor(np.ldexp(np.nan_to_num(states, posinf=0, neginf=0), shifts) + 0.5)
        return np.where(np.isfinite(states), near.clip(-LARGEST, LARGEST), MISSING).astype(np.int64)

    def play(self, sequences: Array) -> Array:
        """The integers (m, t, o) that the C gives along sequences of states (m, t, n)."""
        count, results = len(sequences), []
        variables = {
            self._code.KEPT.format(x): np.zeros(count, np.int64) for x in self._code.fields
        }
        for states in self.integers(sequences).swapaxes(0, 1):
            variables |= dict(zip(self._code.names.columns, states.T, strict=False))
            _run(self.steps, variables, np.ones(count, bool))
            results.append([variables[name] for name in self._code.names.outputs])
        return np.transpose(results, (2, 0, 1))

    def _check_ranges(self) -> None:
        features = self.rule.task.features
        if lost := [i for i in self.rule.features_used if self._ranges[i].source == "guessed"]:
            names = ", ".join(printable(features[i].name) for i in lost[:8]) + ", …" * bool(
                lost[8:]
            )
            raise ShaplineError(
                f"Fixed point takes its scales from the inputs' ranges, and there is none for "
                f"{names}. Give the rule a fail-safe with a valid range for each."
            )

    def _input(self, column: int) -> Fixed:
        feature, own = self.rule.task.features[column], self._ranges[column]
        shift = finest_shift(own.size)
        shift = min(shift, 0) if feature.whole or feature.is_category else shift
        ends = scaled(own.low, shift), scaled(own.high, shift)
        return fixed.variable(self._code.names.columns[column], shift, *ends)

    def _raw(self, column: int) -> Fixed:
        own = self.columns[column]
        return fixed.variable(own.text, own.shift, MISSING, LARGEST)

    def _limit_inputs(self) -> Iterator[Step]:
        """So that nothing overflows, an input is clipped unless the fail-safe bounds it."""
        guarded = {i for i, *ends in self.rule.watched if tuple(ends) == self._ranges[i][:2]}
        for column in self.rule.features_used:
            if column not in guarded and column < len(self.rule.task.own_features):
                own = self.columns[column]
                yield Assign(
                    own.text, fixed.clipped(self._raw(column), own.shift, own.low, own.high)
                )

    def _is_faulty(self) -> Fixed:
        tests = []
        for column, low, high in self.rule.watched:
            raw, feature = self._raw(column), self.rule.task.features[column]
            if feature.whole or feature.is_category:
                low, high = float(np.ceil(low)), float(np.floor(high))
            if math.isfinite(low):
                tests.append(fixed.compared(raw, "<", operator.lt, low))
            else:
                tests.append(_equals(raw, constant(MISSING, name="SHAPLINE_MISSING")))
            tests += [fixed.compared(raw, ">", operator.gt, high)] if math.isfinite(high) else []
        return fixed.joined(tests, "||")

    def _on_fault(self) -> Iterator[Step]:
        for tree in self.rule.trees:
            targets = [self.outputs[i] for i in tree.outputs]
            yield from self._node(safe_leaf(self.rule, tree), targets, tree.outputs)
        for field in self._code.fields if self.rule.cells else ():
            yield Assign(self._code.KEPT.format(field), constant(0))

    def _cell(self, column: int, cell: Recall, x: Fixed) -> Iterator[Step]:
        """As `Recall.start` and `Recall.value` have it."""
        name, place = self._code.names.columns[column], self._code.KEPT.format
        if cell.output is not None:
            kept = self._remembered(cell.output).named(place(name))
            start = constant(scaled(cell.initial, kept.shift))
        elif cell.function == "total":
            size = x.size * Fraction(cell.period) * TOTAL_STEPS
            shift = finest_shift(size)
            kept = fixed.variable(place(name), shift, -scaled(size, shift), scaled(size, shift))
        else:
            x = fixed.times(x, 1, finest_shift(x.size)) if cell.function == "smooth" else x
            yield Assign("now", x)
            kept, x = x.named(place(name)), x.named("now")
            start = x
        started = fixed.variable(place("started"), 0, 0, 1)
        if cell.function != "total":  # That starts from 0.
            yield If(_equals(started, constant(0)), [Assign(kept.text, start)])
        value = _recalled(cell, x, kept)
        self.columns[column] = value.named(name)
        yield Assign(name, value)
        if cell.arguments:
            yield Assign(kept.text, self.columns[column] if cell.keeps_itself else x)

    def _remembered(self, index: int) -> Fixed:
        output = self.rule.task.outputs[index]
        if not isinstance(output, Amount):
            return fixed.variable("", 0, 0, output.n_scores - 1)
        if not output.is_bounded:
            raise ShaplineError(
                f"Fixed point needs bounds for {printable(output.name)}, since the rule reads its "
                "previous value. Give the action space bounds."
            )
        return _amount(output, Fraction(0))

    def _quantity(self, column: int, root: Node) -> Iterator[Step]:
        values = fixed.alike(self._formulas(root, 0))
        ends = min(x.low for x in values), max(x.high for x in values)
        own = fixed.variable(self._code.names.columns[column], values[0].shift, *ends)
        self.columns[column] = own
        return self._node(root, [own], ())

    def _output(self, index: int, tree: Tree) -> Fixed:
        output, name = self.rule.task.outputs[index], self._code.names.outputs[index]
        if not isinstance(output, Amount):
            first = int(self.rule.task.first_actions[index])
            return fixed.variable(name, 0, first, first + output.n_scores - 1)
        sizes = [x.size for x in self._formulas(tree.root, tree.outputs.index(index))]
        sizes += [Fraction(abs(self.rule.fail_safe.safe[index]))] if self.rule.fail_safe else []
        return _amount(output, max(sizes)).named(name)

    def _formulas(self, root: Node, place: int) -> list[Fixed]:
        return [self._sum(x.outputs[place]) for x in leaves(root) if isinstance(x, Formulas)]

    def _node(self, node: Node, targets: Sequence[Fixed], outputs: Sequence[int]) -> Iterator[Step]:
        match node:
            case Branch(test):
                sides = (list(self._node(x, targets, outputs)) for x in (node.then, node.otherwise))
                yield If(self._test(test), *sides)
            case Action(action):
                yield self._choosing(outputs[0], action)
            case Highest():
                yield from self._highest(node, outputs[0])
            case Formulas(forms):
                for own, form in zip(targets, forms, strict=True):
                    value = self._sum(form)
                    if not form.parts:
                        near = min(max(scaled(form.constant, own.shift), own.low), own.high)
                        value = constant(near, own.shift)
                    yield Assign(own.text, fixed.clipped(value, own.shift, own.low, own.high))

    def _choosing(self, output: int, action: int) -> Assign:
        names, own = self._code.names, self.outputs[output]
        return Assign(own.text, constant(own.low + action, name=names.actions[output][action]))

    def _highest(self, leaf: Highest, output: int) -> Iterator[Step]:
        """The first that is allowed stands until a later score is strictly greater."""
        yield self._choosing(output, leaf.actions[0])
        yield Assign("best", constant(MISSING, name="INT32_MIN"))
        best, score = (fixed.variable(name, 0, MISSING, LARGEST) for name in ("best", "score"))
        leads = fixed.condition("score > best", lambda v: score.at(v) > best.at(v))
        for i, value in enumerate(fixed.alike(list(map(self._sum, leaf.scores)))):
            wins = [self._choosing(output, leaf.actions[i]), Assign("best", score)]
            steps: list[Step] = [Assign("score", value), If(leads, wins)]
            yield from [If(self._test(Among.raised(leaf.flags[i])), steps)] if leaf.flags else steps

    def _sum(self, form: Sum) -> Fixed:
        return fixed.weighted(
            [(self._part(x), weight) for x, weight in form.written], form.constant
        )

    def _part(self, part: Part) -> Fixed:
        if isinstance(part, Indicator):
            return fixed.indicator(self._test(part.test))
        if isinstance(part, Call):
            return fixed.called(part.function, list(map(self._sum, part.arguments)))
        return self.columns[part]

    def _test(self, test: Test) -> Fixed:
        match test:
            case Inequality(form, sign):
                left = self._sum(Sum(form.parts, 0.0, form.order))
                return fixed.compared(left, sign, RELATIONS[sign], -form.constant)
            case Among(column, codes):
                x, names = self._part(column), self._code.value_names(column)
                near = (min(max(scaled(code, x.shift), -LARGEST), LARGEST) for code in codes)
                return fixed.joined(
                    [_equals(x, constant(k, 0, names.get(k, ""))) for k in near], "||"
                )
            case AllOf(tests) | AnyOf(tests):
                join = "&&" if isinstance(test, AllOf) else "||"
                return fixed.joined(list(map(self._test, tests)), join)
            case Not(inner):
                return fixed.negation(self._test(inner))


def _equals(a: Fixed, b: Fixed) -> Fixed:
    return fixed.condition(f"{a.text} == {b.text}", lambda v: a.at(v) == b.at(v))


def _amount(output: Amount, size: Fraction) -> Fixed:
    """Its scale is from its bounds. Where it has none, its formulas reach ``size``."""
    bounds = output.low, output.high
    size = max([size, *(abs(Fraction(x)) for x in bounds if math.isfinite(x))])
    low, high = (Fraction(x) if math.isfinite(x) else size if x > 0 else -size for x in bounds)
    shift = finest_shift(max(-low, high))
    shift = min(shift, 0) if output.whole else shift
    return fixed.variable("", shift, scaled(low, shift), scaled(high, shift))


def _recalled(cell: Recall, x: Fixed, kept: Fixed) -> Fixed:
    if cell.function == "previous":
        return kept
    if cell.function == "total":
        grown = fixed.added([(kept, True), (fixed.times(x, cell.period, kept.shift), True)])
        return fixed.clipped(grown, kept.shift, kept.low, kept.high)
    if cell.function == "rate":
        return fixed.weighted([(x, 1 / Fraction(cell.period)), (kept, -1 / Fraction(cell.period))])
    return fixed.towards(kept, x, cell.factor)


def _run(steps: Sequence[Step], variables: Variables, live: Array) -> None:
    for step in steps:
        if isinstance(step, Assign):
            before = variables.get(step.name, 0)
            variables[step.name] = np.where(live, step.value.at(variables), before)
        else:
            holds = np.asarray(step.test.at(variables), bool)
            _run(step.then, variables, live & holds)
            _run(step.otherwise, variables, live & ~holds)
