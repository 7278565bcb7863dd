"""Between what a script passes to ``predict`` and gets back, and a policy's flat rows."""

import math
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..tasks.codec import Codec, Misfit
from ..tasks.task import ALL_ALLOWED, Task


def as_states(
    observation: Any, task: Task, masks: Any = None, faulty: bool = False
) -> tuple[Array, bool]:
    """Observations as features (m, n), and whether it was a single one and not a batch.

    They are as the environment gives them, or else flat: rows of features, or one-hot rows.
    A masked task's flags come from ``masks``, unless the rows have them.
    For a fail-safe they may be ``faulty``: what is missing is NaN, and a category is any number.
    """
    if task.masked:
        return _with_flags(observation, task, masks, faulty)
    if faulty and not task.state_space:
        with suppress(ShaplineError):
            return as_states(observation, task, masks)
        task, observation = _lenient(task), _with_blanks(observation, task)
    if masks is not None:
        raise ShaplineError("This policy was not made with action masks. Leave out action_masks.")
    try:
        if _is_nested(observation, task):
            return _from_nested(observation, task)
        is_list = isinstance(observation, list) and observation
        if is_list and all(_is_nested(each, task) for each in observation):
            return np.vstack([_from_nested(each, task)[0] for each in observation]), False
        return _from_flat(np.asarray(observation, dtype=float), task)
    except Misfit as misfit:
        raise ShaplineError(f"The observation has {misfit}.") from misfit
    except (TypeError, ValueError) as error:
        raise ShaplineError(f"An observation must be an array of numbers. {error}") from error


def is_stack(observation: Any, task: Task) -> bool:
    """Whether it has the shape of an observation of this task, which is an agent's stack."""
    part = task.observation.parts[0]
    shape = (part.size + 1,) if task.time_feature and not part.path else part.shape
    try:
        for key in part.path:
            observation = observation[key]
        return np.shape(observation)[-len(shape) :] == shape
    except (LookupError, TypeError, ValueError):
        return False


def as_sent(actions: Array, task: Task, single: bool) -> Any:
    """Actions (m, o) as the environment's ``step`` takes them: a batch, or else the first."""
    rows = actions + task.first_actions
    batches = [part.write_batch(rows[:, span]) for part, span in task.action.spans()]
    # As Stable-Baselines3 gives them, whatever the precision of the space.
    batches = [batch.astype("f4") if batch.dtype.kind == "f" else batch for batch in batches]
    return task.action.nested([batch[0] if single else batch for batch in batches])


def _lenient(task: Task) -> Task:
    """With a number in place of each category."""
    parts = tuple(replace(part, kind="Box") for part in task.observation.parts)
    features = tuple(replace(feature, values=()) for feature in task.features)
    return replace(task, features=features, observation=Codec(parts))


def _with_blanks(observation: Any, task: Task) -> Any:
    """With NaN for each member of a Dict or a Tuple that is absent or None."""
    if isinstance(observation, list):
        return [_with_blanks(x, task) if _is_nested(x, task) else x for x in observation]
    if not _is_nested(observation, task):
        return observation
    members = []
    for part in task.observation.parts:
        try:
            member = reduce(getitem, part.path, observation)
        except (LookupError, TypeError):
            member = None
        members.append(np.full(part.shape, np.nan) if member is None else member)
    return task.observation.nested(members)


def _with_flags(observation: Any, task: Task, masks: Any, faulty: bool) -> tuple[Array, bool]:
    try:
        states, single = as_states(observation, task.unmasked, None, faulty)
    except ShaplineError:
        if masks is not None or not _are_rows(observation, len(task.features)):
            raise
        # To read them as rows of features, and as nothing else.
        return as_states(observation, Task.flat(task.features, task.outputs))
    if masks is None:
        warnings.warn(ALL_ALLOWED, stacklevel=5)
        masks = np.ones(task.n_scores)
    k = task.n_scores
    if not _are_rows(masks, None) or np.size(masks) not in (k, k * len(states)):
        raise ShaplineError(
            f"action_masks takes {k} booleans for each observation, one for each action."
        )
    flags = np.asarray(masks, float).reshape(-1, k) != 0
    return np.hstack([states, np.broadcast_to(flags, (len(states), k))]), single


def _are_rows(values: Any, width: int | None) -> bool:
    """Whether they make an array of numbers, with this last axis if that is given."""
    try:
        shape = np.asarray(values, float).shape
    except (TypeError, ValueError):
        return False
    return width is None or shape[-1:] == (width,)


def _is_nested(observation: Any, task: Task) -> bool:
    path = task.observation.parts[0].path
    return bool(path) and isinstance(observation, Mapping if isinstance(path[0], str) else tuple)


def _from_nested(observation: Any, task: Task) -> tuple[Array, bool]:
    if task.time_feature:
        raise ShaplineError(
            "This policy reads the time too, which an observation lacks. "
            f"Give rows of its {len(task.features)} features, with the time last."
        )
    return task.observation.read_batch(observation)


def _from_flat(values: Array, task: Task) -> tuple[Array, bool]:
    space, n = task.state_space, len(task.features)
    coded = task.observation.one_hot_width + task.time_feature
    row = math.prod(values.shape[1:]) if values.ndim > 1 else None
    if space and not task.time_feature and row in (None, 1) and row != coded:
        first, last = space.low[0], space.high[0]
        if not ((values >= first) & (values <= last) & (values % 1 == 0)).all():
            raise ShaplineError(f"The states are the integers from {first:g} to {last:g}.")
        return space.columns(values.reshape(-1, 1)), values.ndim == 0
    for width, single in (row, False), (values.size, True):
        if width and width in (n, coded):
            rows = values.reshape(-1, width)
            is_coded = width == coded and (width != n or space is not None)
            return _from_one_hot(rows, task) if is_coded else _checked(rows, task), single
    or_coded = f" (or {coded}, one-hot)" * (coded != n)
    raise ShaplineError(
        f"This policy takes {n} inputs{or_coded}, and got an array of shape {values.shape}. "
        "Give one raw observation, or a batch with one in each row."
    )


def _from_one_hot(rows: Array, task: Task) -> Array:
    """The inverse of `Task.one_hot`."""
    blocks, start = [], 0
    for part in task.observation.parts:
        entries = rows[:, start : start + part.one_hot_width]
        start += part.one_hot_width
        if part.kind in ("Discrete", "MultiDiscrete"):
            groups = np.split(entries, np.cumsum(part.counts)[:-1], axis=1)
            if not np.isin(entries, (0, 1)).all() or any(
                (g.sum(axis=1) != 1).any() for g in groups
            ):
                raise Misfit(f"a row that is not one-hot for its {part.summary}")
            entries = np.column_stack([group.argmax(axis=1) for group in groups]) + part.low
        blocks.append(part.columns(entries))
    return np.hstack([*blocks, rows[:, start:]])


def _checked(rows: Array, task: Task) -> Array:
    for feature, column in zip(task.features, rows.T, strict=True):
        if feature.is_category and (wrong := column[feature.limited(column) != column]).size:
            raise Misfit(
                f"{wrong[0]:g} for {feature.name}, whose values are the integers "
                f"from {feature.low:g} to {feature.high:g}"
            )
    return rows
