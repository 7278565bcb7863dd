"""The ``#: key = value`` lines of a rule's file: what its environment's id does not say.

Values are JSON. To the parser these lines are comments.
"""

import itertools
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from ..core.errors import ShaplineError
from ..core.limits import MAX_FEATURES, OverLimit, with_actual_size
from ..environments.spec import EnvSpec
from ..tasks.codec import Codec, Part
from ..tasks.outputs import Amount, Choice
from ..tasks.stored import MAX_AXES, Bound, StoredPart, StoredTask, bound, ends
from ..tasks.task import Task
from .names import printable
from .released import version_1_features, version_1_shape
from .states import state_names
from .tokens import LINE_BREAK, RuleSyntaxError

Declarations = dict[str, Any]

_LINE = re.compile(r"\s*#:\s*(\w+)\s*=\s*(.*)")
_AFTER_SECONDS = re.compile(r"\s*(s|sec|seconds?)?\s*((#|//).*)?")

_Names = Annotated[list[str], Meta(min_length=1, max_length=MAX_FEATURES)]
_Start = Annotated[int, Meta(gt=-(2**31), lt=2**31)]
_Size = Annotated[int, Meta(gt=0, le=MAX_FEATURES)]
_Finite = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
Period = Annotated[float, Meta(ge=1e-12, le=1e12)]
ValidEnds = tuple[_Finite | None, _Finite | None]
_SPACE = 'a space, such as {"kind": "Discrete", "dtype": "int64", "low": [0], "high": [2]}'


class _Bounds(msgspec.Struct, array_like=True, forbid_unknown_fields=True):
    low: Bound
    high: Bound

    def __post_init__(self) -> None:
        ends(self.low, self.high)


_KEYS: dict[str, tuple[str, Any]] = {
    "arguments": ('an object, such as {"g": 9.81}', dict),
    "time_feature": ("true or false", bool),
    "masked": ("true or false", bool),
    "period": ("the seconds from one step to the next, such as 0.02", Period),
    "initial": (
        'each output before the first step, such as {"burner": "off", "valve": 0.5}',
        dict[str, str | _Finite],
    ),
    "safe": (
        'each output\'s safe value, such as {"burner": "off", "valve": 0.5}',
        dict[str, str | _Finite],
    ),
    "valid": ('inputs\' valid ranges, such as {"water_C": [5, 95]}', dict[str, ValidEnds]),
    "max_steps": ("a whole number above 0", Annotated[int, Meta(gt=0)]),
    "horizon": ("a whole number above 0", Annotated[int, Meta(gt=0)]),
    "from_zero": ("true or false", bool),
    "features": ('a list of names, such as ["x", "y"]', _Names),
    "categories": ('a list of names, such as ["row", "column"]', _Names),
    "units": ('a list of units, such as ["m", ""]', _Names),
    "whole": ("true or false for each feature", list[bool]),
    "values": (
        'each category\'s names, such as {"gear": ["low", "high"]}',
        dict[str, list[str]] | list[list[str]],
    ),
    "outputs": ('a list of names, such as ["torque"]', _Names),
    "actions": ('a list of names, such as ["left", "right"]', _Names),
    "choices": (
        'each choice\'s actions, such as {"fan": ["off", "on"]}',
        dict[str, _Names] | list[list[str]],
    ),
    "bounds": ("a pair for each output, such as [[-2, 2]]", list[_Bounds]),
    "first_action": ("a whole number", _Start),
    "first_state": ("a whole number", _Start),
    "states": (
        "how many there are, or each category's size, such as [5, 4]",
        _Size | Annotated[list[_Size], Meta(min_length=1, max_length=MAX_FEATURES)],
    ),
    "action_shape": (
        "a list of sizes, such as [2, 3]",
        Annotated[list[_Size], Meta(max_length=MAX_AXES)],
    ),
    "observation": (_SPACE, StoredPart),
    "action": (_SPACE, StoredPart),
}
# These have a line for each part of the space.
_REPEATED = ("observation", "action")
# These may go on over several lines.
_FAIL_SAFE = ("safe", "valid")


def read_declarations(text: str) -> Declarations:
    declared: Declarations = {}
    for key, value, _ in declarations_in(text):
        if key in _REPEATED:
            declared.setdefault(key, []).append(value)
        elif key in _FAIL_SAFE:
            declared[key] = declared.get(key, {}) | value
        else:
            declared[key] = value
    return declared


def declarations_in(text: str, *only: str) -> Iterator[tuple[str, Any, tuple[int, int]]]:
    """Each key, or ``only`` these, with its value and that value's line and column."""
    for number, line in enumerate(LINE_BREAK.split(text), 1):
        if not (match := _LINE.match(line)) or (only and match[1].lower() not in only):
            continue
        key = match[1].lower()
        if key not in _KEYS:
            reason = f"{key[:40]!r} cannot be declared. These can: {', '.join(_KEYS)}."
            raise RuleSyntaxError(reason, number, match.start(1) + 1)
        wanted, schema = _KEYS[key]
        decoder = json.JSONDecoder(object_pairs_hook=_once if key in _FAIL_SAFE else dict)
        try:
            value, end = decoder.raw_decode(match[2])  # A comment may follow it.
            if key == "period" and not _AFTER_SECONDS.fullmatch(match[2], end):
                raise ValueError("another unit, or a decimal comma")
            msgspec.convert(value, schema)
        except ShaplineError as error:
            raise RuleSyntaxError(str(error), number, match.start(2) + 1) from error
        except (msgspec.ValidationError, ValueError, RecursionError) as error:
            reason = f"{key} takes {wanted}."
            if isinstance(error, msgspec.ValidationError):
                sized = with_actual_size(error, value)
                is_limit = sized != str(error) or isinstance(error.__cause__, OverLimit)
                reason += f" {sized[:1].upper()}{sized[1:]}." * is_limit
            raise RuleSyntaxError(reason, number, match.start(2) + 1) from error
        yield key, value, (number, match.start(2) + 1)


def _once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for name, count in Counter(name for name, _ in pairs).most_common(1):
        if count > 1:
            raise ShaplineError(f"{name[:40]!r} is given twice.")
    return dict(pairs)


def format_declarations(declared: Declarations) -> list[str]:
    return [
        f"#: {key} = {printable(json.dumps(value, ensure_ascii=False))}"
        for key, values in declared.items()
        for value in (values if key in _REPEATED else [values])
    ]


def declare_environment(spec: EnvSpec) -> Declarations:
    settings = {
        "arguments": spec.kwargs,
        "time_feature": spec.time_feature,
        "max_steps": spec.max_steps,
        "horizon": spec.horizon,
        "from_zero": spec.from_zero,
    }
    return {key: value for key, value in settings.items() if value}


def declared_environment(name: str, declared: Declarations) -> EnvSpec:
    return EnvSpec(
        name,
        declared.get("arguments", {}),
        declared.get("time_feature", False),
        declared.get("max_steps"),
        declared.get("horizon"),
        declared.get("from_zero", False),
    )


def declare_task(task: Task) -> Declarations:
    """Enough to read and run a rule with no environment. `format_rule` says if it is masked."""
    masked, task = task.masked, task.unmasked
    observation = _declare_states(task) if task.state_space else _declare_features(task)
    declared = observation | _declare_outputs(task)
    if masked and not task.state_space:  # The flags come after these, so no size may be guessed.
        declared = {"features": list(task.feature_names)} | declared
    if masked and "choices" not in declared:
        declared["actions"] = list(task.score_names)
    spaces = {key: declared.pop(key) for key in _REPEATED if key in declared}
    return declared | ({"time_feature": True} if task.time_feature else {}) | spaces


def _declare_features(task: Task) -> Declarations:
    features, only = task.features, task.observation.only
    declared: Declarations = {}
    has_units = any(feature.unit for feature in features)
    if has_units or not _are_aliases(task.feature_names, "s"):
        declared["features"] = list(task.feature_names)
    if has_units:
        declared["units"] = [feature.unit for feature in features]
    parts = [part for part in task.observation.parts for _ in range(part.width)]
    values, is_usual = [], True
    for feature, part in zip(features, parts, strict=False):
        is_category = part.kind != "Box" or (part.whole and (feature.low, feature.high) == (0, 1))
        is_numbered = is_category and feature.values == tuple(map(str, feature.codes))
        values.append(() if is_numbered else feature.values)
        is_usual &= feature.whole == (part.whole and not is_category)
    if any(values):
        declared["values"] = _by_name(task.feature_names, [*values, ()])
    if not is_usual:
        declared["whole"] = [feature.whole for feature in features]
    if any(values) or not (only and only.kind == "Box" and len(only.shape) == 1) or only.whole:
        declared["observation"] = _parts(task, "observation")
    return declared


def _declare_states(task: Task) -> Declarations:
    space, declared = task.observation.parts[0], dict[str, Any]()
    one_hot = version_1_features(task)
    if not _are_aliases(state_names(task), "s"):
        declared["features"] = [feature.name for feature in one_hot]
    if task.feature_names != ("state",) or space.table:
        declared["categories"] = list(task.feature_names)
    if any(feature.unit for feature in task.features):
        declared["units"] = [feature.unit for feature in task.features]
    values = [() if f.values == tuple(map(str, f.codes)) else f.values for f in task.features]
    if any(values) and space.table:
        declared["values"] = _by_name(task.feature_names, values)
    sizes = [len(feature.values) for feature in task.features[: space.width]]
    if space.table and space.table != decoding(sizes, len(space.table) + 1):
        return declared | {"observation": _parts(task, "observation")}
    if "features" not in declared:
        declared["states"] = sizes if space.table else space.counts[0]
    return declared | {"first_state": int(space.low[0])}


def decoding(sizes: Sequence[int], most: int) -> tuple[tuple[int, ...], ...]:
    """The first rows of the table in which each state is a number, and its categories digits."""
    return tuple(itertools.islice(itertools.product(*map(range, sizes)), most))


def _declare_outputs(task: Task) -> Declarations:
    only, first = task.action.only, task.outputs[0]
    declared: Declarations = {}
    if only and only.kind == "Discrete" and isinstance(first, Choice):
        if first.name != "action":
            declared["outputs"] = [first.name]
        if declared or not _are_aliases(first.actions, "a"):
            declared["actions"] = list(first.actions)
        return declared | ({"first_action": int(only.low[0])} if only.low[0] else {})

    declared["outputs"] = list(task.output_names)
    actions = [output.actions if isinstance(output, Choice) else () for output in task.outputs]
    if any(actions):
        declared["choices"] = _by_name(task.output_names, actions)
    if not (only and only.kind == "Box" and only.dtype == "float32"):
        return declared | {"action": _parts(task, "action")}
    bounds = [[bound(o.low), bound(o.high)] for o in task.outputs if isinstance(o, Amount)]
    if any(pair != [None, None] for pair in bounds):
        declared["bounds"] = bounds
    if (shape := version_1_shape(task)) is not None:
        declared["action_shape"] = list(shape)
    return declared


def _are_aliases(names: Sequence[str], prefix: str) -> bool:
    return all(name == f"{prefix}{index}" for index, name in enumerate(names))


def _by_name(names: Sequence[str], lists: Sequence[Sequence[str]]) -> Any:
    """The lists that are not empty, by name. If a name repeats, all of them in order."""
    pairs = [(name, list(own)) for name, own in zip(names, lists, strict=False)]
    if len(set(names)) < len(names):
        return [own for _, own in pairs]
    return {name: own for name, own in pairs if own}


def _parts(task: Task, role: str) -> list[Any]:
    parts = msgspec.to_builtins(getattr(StoredTask.of(task), role))
    return [{"path": part["path"]} | part if "path" in part else part for part in parts]


def declared_space(declared: Declarations, role: str) -> Codec | None:
    """The "observation" or the "action", if it is declared part by part."""
    parts: list[Part] = [
        msgspec.convert(part, StoredPart).part() for part in declared.get(role, ())
    ]
    return Codec(tuple(parts)) if parts else None
