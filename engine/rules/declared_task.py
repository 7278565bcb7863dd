"""The task that a rule's declarations describe, by themselves or over an environment's."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

from ..core.errors import ShaplineError
from ..core.limits import MAX_FEATURES, check_widths
from ..tasks.codec import Codec, Part
from ..tasks.features import Feature
from ..tasks.matching import observation_mismatch
from ..tasks.naming import task_of
from ..tasks.outputs import Choice, Output
from ..tasks.stored import StoredTask
from ..tasks.task import Task
from .declarations import Declarations, declared_space, decoding
from .released import Variable, task_of_version_1, version_1_width
from .states import undecoded

Named = TypeVar("Named", Feature, Output)

_OWNER = "The rule"
_ADVICE = "Check its '#:' lines and its environment."


def unnamed_task(declared: Declarations, n_features: int, n_actions: int, discrete: bool) -> Task:
    """With no environment: the declared spaces, or flat ones of these sizes."""
    observation, action = _declared_observation(declared), declared_space(declared, "action")
    has_time = declared.get("time_feature", False)
    bounds = declared.get("bounds") or [(None, None)] * n_actions
    _check_count(bounds, n_actions, "outputs")
    flat = task_of_version_1(
        [Variable(f"s{i}") for i in range(n_features)],
        [Variable(f"a{i}", "", *pair) for i, pair in enumerate(bounds)],
        discrete,
        declared.get("first_action", 0),
        None if observation else declared.get("first_state"),
        declared.get("action_shape"),
        has_time,
    )
    if observation:
        own = task_of(observation, flat.action, _OWNER)
        own = own.with_time_feature() if has_time else own
        flat = replace(flat, features=own.features, observation=observation)
    if action:
        outputs = task_of(flat.observation, action, _OWNER).outputs
        flat = replace(flat, outputs=outputs, action=action)
    try:
        StoredTask.of(flat)
    except ValueError as error:
        raise ShaplineError(f"The rule's declared spaces are wrong: {error}.") from error
    return flat


def _declared_observation(declared: Declarations) -> Codec | None:
    states, first = declared.get("states"), declared.get("first_state", 0)
    if states is None or "observation" in declared:
        return declared_space(declared, "observation")
    if isinstance(states, int):
        return Codec((Part.discrete(states, first),))
    if len(table := decoding(states, MAX_FEATURES + 1)) > MAX_FEATURES:
        check_widths(_OWNER, min(math.prod(states), 10**12))
    return Codec((replace(Part.discrete(len(table), first), table=table),))


def with_declared_columns(task: Task, declared: Declarations) -> Task:
    """An environment's task, with the order of keys or the decoding that the rule has."""
    wanted, space = _declared_observation(declared), task.state_space
    if wanted is None:
        return undecoded(task) if space and space.table and _names_states(task, declared) else task
    own = task_of(wanted, task.action, _OWNER)
    own = own.with_time_feature() if task.time_feature else own
    if reason := observation_mismatch(own, task, "its environment"):
        raise ShaplineError(f"{_OWNER} {reason}. {_ADVICE}")
    if space and wanted.only and wanted.only.table != space.table:
        space = replace(space, table=wanted.only.table)
        features = task_of(Codec((space,)), task.action, _OWNER).features
        clock = task.features[task.observation.width :]
        return replace(task, features=(*features, *clock), observation=Codec((space,)))
    given = {part.path: (part, task.features[span]) for part, span in task.observation.spans()}
    parts, blocks = zip(*(given[part.path] for part in wanted.parts), strict=True)
    features = (*(f for block in blocks for f in block), *task.features[task.observation.width :])
    return replace(task, features=features, observation=Codec(parts))


def _names_states(task: Task, declared: Declarations) -> bool:
    """Whether ``features`` has a name for each state of a Discrete observation."""
    return bool(task.state_space) and len(declared.get("features", ())) == version_1_width(task)


def with_declared_names(task: Task, declared: Declarations) -> Task:
    task = with_declared_columns(task, declared)
    names = declared.get("features")
    if names and _names_states(task, declared):
        count = len(names) - task.time_feature
        task = undecoded(task, names[:count])
        names = [task.features[0].name, *names[count:]]
    elif names and task.state_space and len(names) != len(task.features):
        _check_count(names, version_1_width(task), "features")
    units = declared.get("units")
    if units and len(task.features) != len(units) == version_1_width(task):  # One for each state.
        units = [""] * task.observation.width + units[len(units) - task.time_feature :]
    features = _changed(task.features, declared.get("categories", names), "name", "features")
    features = _changed(features, units, "unit", "features")
    features = _changed(features, declared.get("whole"), "whole", "features")
    values = _in_order(declared.get("values"), features, "features")
    features = tuple(map(_with_values, features, values))
    return replace(task, features=features, outputs=_named_outputs(task.outputs, declared))


def _named_outputs(outputs: tuple[Output, ...], declared: Declarations) -> tuple[Output, ...]:
    names, actions = declared.get("outputs"), declared.get("actions")
    if len(outputs) == 1 and isinstance(outputs[0], Choice):
        if names and len(names) > 1:  # Either key may name a lone choice's actions, or amounts.
            names, actions = None, actions or names
        outputs = (_with_actions(outputs[0], actions or []),)
    elif actions and not any(isinstance(output, Choice) for output in outputs):
        names = actions
    elif actions:
        raise ShaplineError(f"The rule declares one choice, but its task has more. {_ADVICE}")
    outputs = _changed(outputs, names, "name", "outputs")
    choices = _in_order(declared.get("choices"), outputs, "outputs")
    return tuple(map(_with_actions, outputs, choices))


def _with_values(feature: Feature, names: list[str]) -> Feature:
    if not names:
        return feature
    is_countable = feature.low % 1 == 0 and feature.high % 1 == 0
    count = int(feature.high - feature.low) + 1 if is_countable else 0
    _check_count(names, count, f"values of {feature.name}")
    return replace(feature, values=tuple(names))


def _with_actions(output: Output, names: list[str]) -> Output:
    if not names:
        return output
    count = output.n_scores if isinstance(output, Choice) else 0
    _check_count(names, count, "actions" + f" of {output.name}" * (output.name != "action"))
    return Choice(output.name, tuple(names))


def _in_order(lists: Any, owners: Sequence[Feature | Output], plural: str) -> list[list[str]]:
    """A list of names for each owner, from lists that are given by name or in order."""
    if isinstance(lists, list):
        _check_count(lists, len(owners), plural)
        return lists
    for name in (lists or {}).keys() - {owner.name for owner in owners}:
        raise ShaplineError(f"The rule declares names for {name[:40]!r}, not one of its {plural}.")
    return [(lists or {}).get(owner.name, []) for owner in owners]


def _changed(
    items: tuple[Named, ...], values: list[Any] | None, field: str, plural: str
) -> tuple[Named, ...]:
    if values is None:
        return items
    _check_count(values, len(items), plural)
    return tuple(replace(item, **{field: value}) for item, value in zip(items, values, strict=True))


def _check_count(declared: Sequence[Any], count: int, plural: str) -> None:
    if len(declared) != count:
        raise ShaplineError(
            f"The rule declares {len(declared)} {plural}, but its task has {count}. {_ADVICE}"
        )
