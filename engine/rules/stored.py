"""A rule's trees as JSON. The types are the schema, and docs/exports.md describes it.

Version 1 has a weight for every feature, and its tests are inequalities. Version 2 lists terms.
"""

import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from ..core.limits import MAX_RULE_DEPTH, MAX_RULE_FORMULAS, OverLimit, over_limit
from ..tasks.features import Feature
from ..tasks.outputs import Choice
from ..tasks.task import Task
from .formulas import (
    FUNCTIONS,
    RECALLS,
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
    all_of,
    any_of,
)
from .model import Action, Branch, Formulas, Highest, Node
from .names import Scope
from .released import sum_of_weights, version_1_width
from .states import state_indicator
from .terms import MAX_ARGUMENTS, MAX_NESTING, too_nested
from .timing import Timing

Json = dict[str, Any]
Finite = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
# Some programs write 1 as 1.0.
Whole = Annotated[float, Meta(gt=-(2**53), lt=2**53, multiple_of=1)]


class StoredOperand(msgspec.Struct):
    column: Whole | None = None
    state: Whole | None = None
    test: "StoredTest | None" = None
    function: str | None = None
    arguments: Annotated[list["StoredSum"], Meta(max_length=MAX_ARGUMENTS)] = []
    output: Whole | None = None
    factor: Annotated[float, Meta(gt=0, le=1)] | None = None
    factor_fixed: bool = False


class StoredTerm(StoredOperand, kw_only=True):
    weight: Finite


class StoredSum(msgspec.Struct):
    """A score has its ``action`` too. ``fixed`` is as `fixed_json` gives it."""

    constant: Finite | None = None
    weights: list[Finite] | None = None
    terms: list[StoredTerm] | None = None
    fixed: list[Whole] = []
    action: Whole | None = None


class StoredTest(StoredSum):
    relation: Literal[">", ">=", "<", "<="] | None = None
    column: Whole | StoredOperand | None = None
    values: Annotated[list[Whole], Meta(min_length=1)] | None = None
    flag: Whole | StoredOperand | None = None
    all: Annotated[list["StoredTest"], Meta(min_length=1)] | None = None
    any: Annotated[list["StoredTest"], Meta(min_length=1)] | None = None
    negated: "StoredTest | None" = msgspec.field(default=None, name="not")


class StoredNode(msgspec.Struct):
    test: StoredTest | None = msgspec.field(default=None, name="if")
    then: "StoredNode | None" = None
    otherwise: "StoredNode | None" = msgspec.field(default=None, name="else")
    action: Whole | None = None
    highest: Annotated[list[StoredSum], Meta(min_length=1)] | None = None
    outputs: list[StoredSum] | None = None


def node_json(node: Node, sum_json: Callable[[Sum], Json]) -> Json:
    match node:
        case Branch(test, then, otherwise):
            branches = {"then": node_json(then, sum_json), "else": node_json(otherwise, sum_json)}
            return {"if": _test_json(test, sum_json)} | branches
        case Action(action):
            return {"action": int(action)}
        case Highest(actions, scores):
            pairs = zip(actions, scores, strict=True)
            return {"highest": [{"action": int(a)} | sum_json(score) for a, score in pairs]}
        case Formulas(outputs):
            return {"outputs": [sum_json(form) for form in outputs]}


def terms_json(form: Sum) -> Json:
    terms = [{"weight": float(weight)} | _part_json(part) for part, weight in form.written]
    marks = fixed_json(form, [part in form.fixed for part, _ in form.written])
    return {"terms": terms, "constant": float(form.constant) + 0.0} | marks


def fixed_json(form: Sum, marked: Iterable[object]) -> Json:
    """The places of the weights or terms that are ``marked``, with the constant's after theirs."""
    places = [place for place, mark in enumerate([*marked, None in form.fixed]) if mark]
    return {"fixed": places} if places else {}


def _part_json(part: Part) -> Json:
    match part:
        case Recall(output=int(output)):
            return {"function": "previous", "output": output}
        case Recall("smooth"):
            factor = {"factor": part.factor} | ({"factor_fixed": True} if part.fixed else {})
            return _part_json(Call("smooth", part.arguments)) | factor
        case Call(function, arguments):
            return {"function": function, "arguments": [terms_json(form) for form in arguments]}
        case Indicator(test, state):
            return {"test": _test_json(test, terms_json)} if state is None else {"state": state}
    return {"column": int(part)}


def _column_json(column: int | Recall) -> int | Json:
    return _part_json(column) if isinstance(column, Recall) else int(column)


def _test_json(test: Test, sum_json: Callable[[Sum], Json]) -> Json:
    match test:
        case Inequality(form, relation):
            return sum_json(form) | {"relation": relation}
        case Among(column, _, True):
            return {"flag": _column_json(column)}
        case Among(column, codes):
            return {"column": _column_json(column), "values": [int(code) for code in codes]}
        case AllOf(tests):
            return {"all": [_test_json(inner, sum_json) for inner in tests]}
        case AnyOf(tests):
            return {"any": [_test_json(inner, sum_json) for inner in tests]}
        case Not(inner):
            return {"not": _test_json(inner, sum_json)}


class TreeError(ValueError):
    """A stored tree does not fit its task."""

    def __init__(self, path: str, wanted: str) -> None:
        super().__init__(f"{path if len(path) < 100 else '…' + path[-100:]} must be {wanted}")


def index(value: float | None, count: int, path: str) -> int:
    if value is None or not 0 <= value < count:
        raise TreeError(path, f"a whole number from 0 to {count - 1}")
    return int(value)


def check_extent(roots: Iterable[StoredNode]) -> None:
    """Refuse trees that are too deep, or have too many formulas between them."""
    waiting, formulas, deepest = [(root, 0) for root in roots], 0, 0
    while waiting:
        node, depth = waiting.pop()
        formulas += bool(node.test) + len(node.highest or ()) + len(node.outputs or ())
        deepest = max(deepest, depth := depth + bool(node.test))
        waiting += [(child, depth) for child in (node.then, node.otherwise) if child]
    if deepest > MAX_RULE_DEPTH:
        raise OverLimit(f"The rule is {over_limit(deepest, 'tests deep', MAX_RULE_DEPTH)}")
    if formulas > MAX_RULE_FORMULAS:
        excess = over_limit(formulas, "tests and formulas", MAX_RULE_FORMULAS)
        raise OverLimit(f"The rule has {excess}")


class TreeReader:
    """Checks what types cannot say: that trees fit their task. `check_extent` comes first.

    ``columns`` is how many a sum may read, and grows with each quantity.
    """

    def __init__(self, task: Task, version: int, timing: Timing | None = None) -> None:
        self._timing = timing or Timing()
        self.columns = len(task.features)
        self._task, self._version = task, version

    def node(self, node: StoredNode | None, leaf: Choice | int, path: str) -> Node:
        """``leaf`` is the choice that the tree makes, or how many formulas its leaves have."""
        if node and node.test and not (node.action is not None or node.highest or node.outputs):
            return Branch(
                self._test(node.test, f"{path}.if", 0),
                self.node(node.then, leaf, f"{path}.then"),
                self.node(node.otherwise, leaf, f"{path}.else"),
            )
        match leaf, node:
            case Choice(), StoredNode(test=None, action=float(action), highest=None):
                return Action(index(action, leaf.n_scores, f"{path}.action"))
            case Choice(), StoredNode(test=None, action=None, highest=list(scores)):
                actions = (
                    index(score.action, leaf.n_scores, f"{path}.highest[{i}].action")
                    for i, score in enumerate(scores)
                )
                return Highest(tuple(actions), self._sums(scores, f"{path}.highest", 0))
            case int(), StoredNode(test=None, outputs=list(forms)):
                if len(forms) != leaf:
                    raise TreeError(f"{path}.outputs", f"a list of {leaf} items")
                return Formulas(self._sums(forms, f"{path}.outputs", 0))
        keys = "if, action, highest" if isinstance(leaf, Choice) else "if, outputs"
        raise TreeError(path, f"an object with one of the keys {keys}")

    def _sums(self, forms: list[StoredSum], path: str, level: int) -> tuple[Sum, ...]:
        return tuple(self._sum(form, f"{path}[{i}]", level) for i, form in enumerate(forms))

    def _sum(self, form: StoredSum, path: str, level: int) -> Sum:
        if form.constant is None:
            raise TreeError(f"{path}.constant", "a finite number")
        if self._version == 1:
            if form.weights is None or len(form.weights) != version_1_width(self._task):
                raise TreeError(f"{path}.weights", f"a list of {version_1_width(self._task)} items")
            *marks, constant = _marks(form, len(form.weights), path)
            marked = sum_of_weights(marks, constant, self._task)
            return _with_marks(sum_of_weights(form.weights, form.constant, self._task), marked)
        if form.terms is None:
            raise TreeError(f"{path}.terms", "a list")
        parts = [self._part(term, f"{path}.terms[{i}]", level) for i, term in enumerate(form.terms)]
        read = Sum.of(zip(parts, (term.weight for term in form.terms), strict=True), form.constant)
        if any(abs(weight) > sys.float_info.max for _, weight in read.parts):
            raise TreeError(f"{path}.terms", "terms whose weights have a finite sum")
        *marks, constant = _marks(form, len(parts), path)
        return _with_marks(read, Sum.of(zip(parts, marks, strict=True), constant))

    def _part(self, term: StoredOperand, path: str, level: int) -> Part:
        space = self._task.state_space
        match term.column, term.state, term.test, term.function:
            case float(column), None, None, None:
                return index(column, self.columns, f"{path}.column")
            case None, float(state), None, None if space:
                return state_indicator(self._task, index(state, space.counts[0], f"{path}.state"))
            case None, None, StoredTest() as test, None:
                return Indicator(self._test(test, f"{path}.test", _deeper(level, path)))
            case None, None, None, str(name) if name in RECALLS:
                return self._recall(name, term, path, _deeper(level, path))
            case None, None, None, str(name):
                if name not in FUNCTIONS:
                    known = ", ".join((*FUNCTIONS, *RECALLS))
                    raise TreeError(f"{path}.function", f"one of {known}")
                if not FUNCTIONS[name].least <= len(term.arguments) <= FUNCTIONS[name].most:
                    raise TreeError(f"{path}.arguments", f"as many as {name} takes")
                arguments = self._sums(term.arguments, f"{path}.arguments", _deeper(level, path))
                return Call(name, arguments)
        keys = "column, state, test, function" if space else "column, test, function"
        raise TreeError(path, f"an object with one of the keys {keys}")

    def _recall(self, name: str, term: StoredOperand, path: str, level: int) -> Recall:
        if name == "previous" and term.output is not None and not term.arguments:
            output = index(term.output, len(self._task.outputs), f"{path}.output")
            return Recall.of_output(output, self._timing.initial_of(self._task, output))
        if len(term.arguments) != 1 or term.output is not None:
            raise TreeError(f"{path}.arguments", "one sum")
        if (name == "smooth") != bool(term.factor):
            raise TreeError(f"{path}.factor", "given for smooth, and for nothing else")
        cell = Recall(name, self._sums(term.arguments, f"{path}.arguments", level))
        period = self._timing.period if cell.is_timed else 1.0
        return replace(cell, period=period, factor=term.factor or 0.0, fixed=term.factor_fixed)

    def _test(self, test: StoredTest, path: str, level: int) -> Test:
        kinds = (test.relation, test.values, test.flag, test.all, test.any, test.negated)
        if self._version == 1 and test.relation is None:
            raise TreeError(f"{path}.relation", "one of >, >=, <, <=")
        if sum(kind is not None for kind in kinds) != 1:
            raise TreeError(
                path, "an object with one of the keys relation, values, flag, all, any, not"
            )
        if test.relation:
            return Inequality(self._sum(test, path, level), test.relation)
        if test.negated:
            return Not(self._test(test.negated, f"{path}.not", _deeper(level, path)))
        if joined := test.all or test.any:
            key, join = ("all", all_of) if test.all else ("any", any_of)
            level = _deeper(level, path)
            return join([self._test(t, f"{path}.{key}[{i}]", level) for i, t in enumerate(joined)])
        return self._among(test, path, level)

    def _among(self, test: StoredTest, path: str, level: int) -> Among:
        if test.values is None:
            column, feature = self._listable(test.flag, f"{path}.flag", level)
            if not feature.is_flag:
                raise TreeError(f"{path}.flag", "a category of 0 and 1")
            return Among.raised(column)
        column, feature = self._listable(test.column, f"{path}.column", level)
        codes = sorted(set(map(int, test.values)))
        if not (feature.whole or feature.values):
            raise TreeError(f"{path}.column", "a category or a whole number")
        if feature.values and not all(code in feature.codes for code in codes):
            raise TreeError(f"{path}.values", f"from {feature.low:g} to {feature.high:g}")
        return Among(column, tuple(codes))

    def _listable(
        self, stored: float | StoredOperand | None, path: str, level: int
    ) -> tuple[int | Recall, Feature]:
        features = self._task.features
        if not isinstance(stored, StoredOperand):
            return (column := index(stored, len(features), path)), features[column]
        cell = self._part(stored, path, level)
        if not isinstance(cell, Recall):
            raise TreeError(path, "a column, or the previous value of one")
        return cell, Scope(self._task, [""] * (self.columns - len(features))).feature(cell)


def _marks(form: StoredSum, count: int, path: str) -> list[float]:
    """1 where it is fixed and else 0, for ``count`` weights and then the constant."""
    places = {index(place, count + 1, f"{path}.fixed") for place in form.fixed}
    return [float(place in places) for place in range(count + 1)]


def _with_marks(form: Sum, marked: Sum) -> Sum:
    """Fixed wherever ``marked`` is not 0."""
    fixed: set[Part | None] = {*(dict(marked.parts).keys() & dict(form.parts).keys())}
    return replace(form, fixed=frozenset(fixed | {None} if marked.constant else fixed))


def _deeper(level: int, path: str) -> int:
    if level >= MAX_NESTING:
        raise TreeError(path, f"simpler. {too_nested(level + 1)}")
    return level + 1
