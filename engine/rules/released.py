"""The flat task of version 1, as rule JSON, declarations and projects stored it.

It has a vector of numbers or a one-hot Discrete observation, and one choice or some amounts.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import msgspec

from ..core.errors import ShaplineError
from ..tasks.codec import Codec, Part
from ..tasks.features import Feature
from ..tasks.outputs import Amount, Choice, Output
from ..tasks.stored import Bound, ends
from ..tasks.task import Task
from .formulas import Indicator, Sum
from .states import state_category, state_indicator, state_names


class Described(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def unit(self) -> str | None: ...
    @property
    def low(self) -> Bound: ...
    @property
    def high(self) -> Bound: ...


class Variable(msgspec.Struct):
    """A feature, an action or an amount."""

    name: str
    unit: str | None = ""
    low: Bound = None
    high: Bound = None

    def __post_init__(self) -> None:
        ends(self.low, self.high)


def task_of_version_1(
    features: Sequence[Described],
    actions: Sequence[Described],
    discrete: bool,
    first_action: int = 0,
    first_state: int | None = None,
    action_shape: Sequence[int] | None = None,
    time_feature: bool = False,
) -> Task:
    """With a ``first_state``, the features but for the time are the states of one category."""
    columns = [Feature(f.name, f.unit or "", *ends(f.low, f.high)) for f in features]
    own, clock = columns[: len(columns) - time_feature], columns[len(columns) - time_feature :]
    if first_state is None:
        observation = _box(own, [len(own)])
    elif own:
        observation = Part.discrete(len(own), first_state)
        own = [state_category([feature.name for feature in own], first_state)]
    else:
        raise ShaplineError("A Discrete observation needs at least one state besides the time.")

    if action_shape is not None and (discrete or math.prod(action_shape) != len(actions)):
        raise ShaplineError(f"The action_shape, {list(action_shape)}, does not fit the outputs.")
    outputs: Sequence[Output]
    if discrete:
        outputs = [Choice("action", tuple(action.name for action in actions))]
        action = Part.discrete(len(actions), first_action)
    else:
        outputs = amounts = [Amount(a.name, a.unit or "", *ends(a.low, a.high)) for a in actions]
        action = _box(amounts, [len(amounts)] if action_shape is None else action_shape)
    codecs = Codec((observation,)), Codec((action,))
    return Task((*own, *clock), tuple(outputs), *codecs, time_feature)


def _box(entries: Sequence[Feature | Amount], shape: Sequence[int]) -> Part:
    low, high = tuple(e.low for e in entries), tuple(e.high for e in entries)
    return replace(Part.box(shape), low=low, high=high)


def sum_of_weights(weights: Sequence[float], constant: float, task: Task) -> Sum:
    """From a weight for each feature of version 1: for each state, if it is one-hot."""
    states, width = _one_hot_columns(task)
    parts = (
        (state_indicator(task, i) if i < states else i - states + width, weight)
        for i, weight in enumerate(weights)
        if weight
    )
    return Sum.of(parts, constant)


def weights_of(form: Sum, task: Task) -> list[float] | None:
    """The inverse of `sum_of_weights`. None for a sum that version 1 cannot hold."""
    states, width = _one_hot_columns(task)
    weights = [0.0] * version_1_width(task)
    for part, weight in form.parts:
        if isinstance(part, Indicator) and part.state is not None:
            weights[part.state] = weight
        elif isinstance(part, int) and width <= part < len(task.features):
            weights[part - width + states] = weight
        else:
            return None
    return weights


def version_1_width(task: Task) -> int:
    states, width = _one_hot_columns(task)
    return len(task.features) - width + states


def version_1_features(task: Task) -> list[Feature]:
    """The states of a Discrete observation, each from 0 to 1, and then any other features."""
    states = [Feature(name, "", 0.0, 1.0) for name in state_names(task)]
    return [*states, *task.features[_one_hot_columns(task)[1] :]]


def fits_version_1(task: Task) -> bool:
    """Whether it would act the same, and keep the names that a rule of version 1 can print."""
    observation, action = task.observation.only, task.action.only
    if task.masked or not (observation and action):
        return False
    is_numeric = all(f.values == tuple(map(str, f.codes)) for f in task.features)
    is_choice = action.kind == "Discrete" and task.output_names == ("action",)
    reads = observation.kind == "Discrete" or (observation.kind == "Box" and is_numeric)
    return reads and (is_choice or (action.kind == "Box" and not action.whole))


def version_1_shape(task: Task) -> tuple[int, ...] | None:
    """The ``action_shape``, which only a Box that is not flat has."""
    action = task.action.parts[0]
    return action.shape if action.kind == "Box" and len(action.shape) != 1 else None


def _one_hot_columns(task: Task) -> tuple[int, int]:
    """How many states a Discrete observation has, and how many categories stand for them."""
    space = task.state_space
    return (space.counts[0], space.width) if space else (0, 0)
