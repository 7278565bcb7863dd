"""A rule as a JSON document, and back. docs/exports.md describes both versions."""

import json
import re
from dataclasses import replace
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from ..core.errors import ShaplineError
from ..core.limits import MAX_ACTIONS, MAX_FEATURES, with_actual_size
from ..environments.spec import EnvSpec
from ..tasks.features import Feature
from ..tasks.outputs import Amount, Choice
from ..tasks.stored import MAX_AXES, StoredTask, bound
from .declarations import Period, ValidEnds
from .declared_fail_safe import declare_fail_safe, fail_safe_of
from .formulas import Inequality, Sum
from .model import Quantity, Rule, Tree, lines
from .parse import MAX_QUANTITIES
from .released import (
    Variable,
    fits_version_1,
    task_of_version_1,
    version_1_features,
    version_1_shape,
    weights_of,
)
from .stored import (
    Finite,
    Json,
    StoredNode,
    TreeError,
    TreeReader,
    Whole,
    check_extent,
    fixed_json,
    index,
    node_json,
    terms_json,
)
from .timing import MAX_CELLS, Timing, initial_values, too_many_cells

FORMAT = "shapline-rule"
VERSION = 2

_WRAPPING = re.compile(r"^[ \t]*(?:#|//|```).*", re.MULTILINE)

_Count = Annotated[float, Meta(ge=1, lt=2**31, multiple_of=1)]
_Start = Annotated[float, Meta(gt=-(2**31), lt=2**31, multiple_of=1)]


class _Environment(msgspec.Struct):
    name: str
    arguments: dict[str, Any] | None = None
    time_feature: bool | None = None
    max_steps: _Count | None = None
    horizon: _Count | None = None
    from_zero: bool = False

    def spec(self) -> EnvSpec:
        max_steps, horizon = (int(n) if n else None for n in (self.max_steps, self.horizon))
        timed = bool(self.time_feature)
        return EnvSpec(self.name, self.arguments or {}, timed, max_steps, horizon, self.from_zero)


class _Versioned(msgspec.Struct):
    version: _Count


class _Version1(msgspec.Struct):
    features: Annotated[list[Variable], Meta(min_length=1, max_length=MAX_FEATURES)]
    actions: Annotated[list[Variable], Meta(min_length=1, max_length=MAX_ACTIONS)]
    discrete: bool
    rule: StoredNode
    environment: _Environment | None = None
    first_action: _Start | None = None
    first_state: _Start | None = None
    action_shape: Annotated[list[_Count], Meta(max_length=MAX_AXES)] | None = None
    time_feature: bool | None = None

    def read(self) -> Rule:
        if self.first_action and not self.discrete:
            raise TreeError("first_action", "0 for continuous actions")
        task = task_of_version_1(
            self.features,
            self.actions,
            self.discrete,
            int(self.first_action or 0),
            None if self.first_state is None else int(self.first_state),
            None if self.action_shape is None else [int(size) for size in self.action_shape],
            bool(self.time_feature),
        )
        check_extent([self.rule])
        first = task.outputs[0]
        leaf = first if isinstance(first, Choice) else len(task.outputs)
        return Rule.of(TreeReader(task, 1).node(self.rule, leaf, "rule"), task)


class _Quantity(msgspec.Struct):
    name: str
    rule: StoredNode


class _Tree(msgspec.Struct):
    outputs: Annotated[list[Whole], Meta(min_length=1)]
    rule: StoredNode


class _Version2(msgspec.Struct):
    task: StoredTask
    trees: list[_Tree]
    quantities: Annotated[list[_Quantity], Meta(max_length=MAX_QUANTITIES)] = []
    period: Period = 1.0
    initial: dict[str, str | Finite] = {}
    valid: dict[str, ValidEnds] = {}
    safe: dict[str, str | Finite] = {}
    environment: _Environment | None = None

    def read(self) -> Rule:
        task = self.task.task()
        check_extent([*(q.rule for q in self.quantities), *(tree.rule for tree in self.trees)])
        timing = Timing(self.period, initial_values(self.initial, task))
        reader, quantities, trees = TreeReader(task, 2, timing), [], []
        for i, quantity in enumerate(self.quantities):
            root = reader.node(quantity.rule, 1, f"quantities[{i}].rule")
            quantities.append(Quantity(quantity.name, root))
            reader.columns += 1
        for i, tree in enumerate(self.trees):
            path = f"trees[{i}].outputs"
            outputs = tuple(index(output, len(task.outputs), path) for output in tree.outputs)
            choices = [o for o in map(task.outputs.__getitem__, outputs) if isinstance(o, Choice)]
            if list(outputs) != sorted(outputs) or (choices and outputs[1:]):
                raise TreeError(path, "one choice, or amounts in rising order")
            leaf = choices[0] if choices else len(outputs)
            trees.append(Tree(outputs, reader.node(tree.rule, leaf, f"trees[{i}].rule")))
        decided = sorted(output for tree in trees for output in tree.outputs)
        if not trees or decided != list(range(len(task.outputs))):
            raise TreeError("trees", "a list that decides each output once")
        rule = Rule(
            tuple(trees), task, tuple(quantities), "", fail_safe_of(self.safe, self.valid, task)
        )
        if len(rule.cells) > MAX_CELLS:
            raise ShaplineError(too_many_cells(len(rule.cells)))
        return rule


_SCHEMAS: dict[int, Any] = {1: _Version1, 2: _Version2}


def to_document(rule: Rule, environment: EnvSpec | None) -> Json:
    """In version 1 if that can hold the rule, since other programs may read only that."""
    spec = environment or (EnvSpec(rule.environment) if rule.environment else None)
    version = 1 if _is_version_1(rule) else 2
    return {
        "format": FORMAT,
        "version": version,
        "environment": spec
        and {
            "name": spec.name,
            "arguments": spec.kwargs,
            "time_feature": spec.time_feature,
            "max_steps": spec.max_steps,
            **({"horizon": spec.horizon} if spec.horizon else {}),
            **({"from_zero": True} if spec.from_zero else {}),
        },
    } | (_version_1(rule) if version == 1 else _version_2(rule))


def _is_version_1(rule: Rule) -> bool:
    if rule.quantities or rule.fail_safe or len(rule.trees) > 1 or not fits_version_1(rule.task):
        return False
    forms = (x.form if isinstance(x, Inequality) else x for x in lines(rule.trees[0].root))
    return all(isinstance(form, Sum) and weights_of(form, rule.task) is not None for form in forms)


def _version_1(rule: Rule) -> Json:
    task, first = rule.task, rule.task.outputs[0]
    amounts = [output for output in task.outputs if isinstance(output, Amount)]

    def weights_json(form: Sum) -> Json:
        marked = Sum.of((part, 1.0) for part, _ in form.parts if part in form.fixed)
        marks = fixed_json(form, weights_of(marked, task) or ())
        return {"weights": weights_of(form, task), "constant": form.constant + 0.0} | marks

    return {
        "features": [_variable(feature) for feature in version_1_features(task)],
        "first_state": int(task.state_space.low[0]) if task.state_space else None,
        "time_feature": task.time_feature,
        "discrete": not amounts,
        "actions": [_variable(action) for action in amounts or map(Amount, first.score_names)],
        "first_action": int(task.first_actions[0]),
        "action_shape": version_1_shape(task),
        "rule": node_json(rule.trees[0].root, weights_json),
    }


def _variable(each: Feature | Amount) -> Json:
    return {"name": each.name, "unit": each.unit, "low": bound(each.low), "high": bound(each.high)}


def _version_2(rule: Rule) -> Json:
    return {
        "task": msgspec.to_builtins(StoredTask.of(rule.task)),
        **Timing.of(rule).declared(rule.task),
        **declare_fail_safe(rule.fail_safe, rule.task),
        "quantities": [
            {"name": quantity.name, "rule": node_json(quantity.root, terms_json)}
            for quantity in rule.quantities
        ],
        "trees": [
            {"outputs": list(map(int, tree.outputs)), "rule": node_json(tree.root, terms_json)}
            for tree in rule.trees
        ],
    }


def is_document(text: str) -> bool:
    """Whether a text is meant as JSON. No rule's text starts with a bracket."""
    return _unwrapped(text).lstrip().startswith(("{", "["))


def _unwrapped(text: str) -> str:
    """Without a BOM, comment lines or Markdown fences, and with the same line numbers."""
    return _WRAPPING.sub("", text.lstrip("\ufeff"))


def read_document(text: str, source: str) -> tuple[Rule, EnvSpec | None]:
    """The rule, and the environment that it names, which may be untrusted code."""
    # msgspec's own decoder gives no line, lets a key repeat, and refuses half a surrogate pair.
    try:
        document = json.loads(_unwrapped(text), object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise ShaplineError(f"{source}, {place}: This is not JSON. {error.msg}.") from error
    except (ValueError, RecursionError) as error:
        raise ShaplineError(f"{source} cannot be read as JSON: {str(error)[:80]}.") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ShaplineError(f"{source} is JSON, but not a rule from: shapline export --format json")
    try:
        version = int(msgspec.convert(document, _Versioned).version)
        if version in _SCHEMAS:
            stored: _Version1 | _Version2 = msgspec.convert(document, _SCHEMAS[version])
            spec = stored.environment.spec() if stored.environment else None
            return replace(stored.read(), environment=spec.name if spec else ""), spec
    except (msgspec.ValidationError, ValueError, RecursionError, ShaplineError) as error:
        reason = with_actual_size(error, document).rstrip(".")
        reason = reason if len(reason) < 300 else f"{reason[:150]}…{reason[-100:]}"
        raise ShaplineError(f"{source}: {reason}.") from error
    raise ShaplineError(
        f"{source} is from a newer Shapline: its format is version {version}, and this one "
        f"reads up to {VERSION}. Upgrade Shapline."
    )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("an object has the same key twice")
    return members
