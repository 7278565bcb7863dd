"""A network's flat input, and where an environment's observation has each number of it."""

from dataclasses import replace

import numpy as np

from ..core.arrays import Array
from ..tasks.codec import Codec, Key, Part
from ..tasks.matching import observation_mismatch
from ..tasks.naming import task_of
from ..tasks.task import Task

# In a Dict, sb3-contrib's TimeFeatureWrapper appends the time to this key.
_TIMED_KEY = ("observation",)

_Column = tuple[tuple[Key, ...], int]


def flat_width(task: Task) -> int:
    """The width of ``task.one_hot(states)``."""
    return task.observation.one_hot_width + task.time_feature


def is_flat(task: Task) -> bool:
    """Whether the observation is one Box or one Discrete."""
    only = task.observation.only
    return only is not None and only.kind in ("Box", "Discrete")


def is_sb3_image(part: Part) -> bool:
    """Whether SB3 divides it by 255 and puts its channels first, however small it is."""
    is_bytes = part.dtype == "uint8" and set(part.low) == {0} and set(part.high) == {255}
    return is_bytes and len(part.shape) == 3


def with_time_apart(task: Task) -> Task:
    """The task of an agent whose observation includes the time feature, with that set apart."""
    parts = list(task.observation.parts)
    for i, part in enumerate(parts):
        if part.path in ((), _TIMED_KEY) and part.kind == "Box" and part.size > 1:
            parts[i] = replace(part, shape=(part.size - 1,), low=part.low[:-1], high=part.high[:-1])
            timeless = task_of(Codec(tuple(parts)), task.action, "The agent")
            return replace(timeless, outputs=task.outputs).with_time_feature()
    return task


def input_order(ours: Task, theirs: Task, flat_input: bool, environment: str) -> Array | str:
    """For each column of ``theirs.one_hot``, that of ``ours.one_hot``; or else what differs.

    A network with a ``flat_input`` may have been trained behind FlattenObservation.
    """
    own, given = _columns(ours), _columns(theirs)
    reason = _kind_mismatch(ours, theirs, environment)
    if not reason and set(own) == set(given):
        places = {column: i for i, column in enumerate(own)}
        return _with_channels_last(np.array([places[column] for column in given]), ours, theirs)
    is_vector = flat_input or (is_flat(ours) and is_flat(theirs))
    if is_vector and len(own) == len(given):
        return np.arange(len(own))
    flattened = "" if is_flat(theirs) else f" when flattened ({_widths(theirs)})"
    widths = f"takes {len(own)} inputs; {environment} gives {len(given)}{flattened}"
    if is_vector:
        return widths
    return observation_mismatch(ours, theirs, environment) or reason or widths


def time_advice(ours: Task, theirs: Task) -> str:
    """What to try when the time feature would account for the difference in width."""
    extra = flat_width(ours) - flat_width(theirs)
    if extra == 1 and not theirs.time_feature:
        return "If it had a time feature, add --time-feature."
    if extra == -1 and theirs.time_feature:
        return "The last input is the time feature. Leave out --time-feature."
    return ""


def _columns(task: Task) -> list[_Column]:
    parts = task.observation.parts
    columns = [(part.path, i) for part in parts for i in range(part.one_hot_width)]
    if not task.time_feature:
        return columns
    timed = [(p.path, p.one_hot_width) for p in parts if p.path in ((), _TIMED_KEY)]
    return [*columns, timed[0] if timed else ((), 0)]


def _kind_mismatch(ours: Task, theirs: Task, environment: str) -> str:
    """The first key at which one side is one-hot and the other is not, or not in the same way."""
    given = {part.path: part for part in theirs.observation.parts}
    for part in ours.observation.parts:
        other = given.get(part.path, part)
        if _one_hot_counts(part) != _one_hot_counts(other):
            place = f"observation{part.place}"
            return f"takes {part.summary} at {place}; {environment} gives {other.summary}"
    return ""


def _one_hot_counts(part: Part) -> tuple[int, ...]:
    return part.counts if part.kind.endswith("Discrete") else ()


def _with_channels_last(order: Array, ours: Task, theirs: Task) -> Array:
    """Undo SB3's VecTransposeImage, which shows in the shape that the agent was saved with."""
    own, given = ours.observation.only, theirs.observation.only
    if not (own and given and is_sb3_image(given)) or own.shape == given.shape:
        return order
    is_transposed = own.shape == (given.shape[2], *given.shape[:2])
    return order.reshape(own.shape).transpose(1, 2, 0).ravel() if is_transposed else order


def _widths(task: Task) -> str:
    parts = task.observation.parts
    listed = [f"{part.one_hot_width} for observation{part.place}" for part in parts[:12]]
    return ", ".join(listed + ["…"] * (len(parts) > 12) + ["1 for the time"] * task.time_feature)
