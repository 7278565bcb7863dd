"""Which state and action each number of a Q-table or a policy table belongs to.

A table does not say. Its shape or its keys are matched with the task's spaces, and a table that
could be laid out in another way is refused, or else warned of.
"""

import math
import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..core.limits import MAX_ACTIONS, MAX_AGENT_BYTES, MAX_FEATURES, check_size
from ..tasks.codec import Codec, Part
from ..tasks.naming import task_of
from ..tasks.outputs import Choice
from ..tasks.task import Task
from .table_advice import continuous_refusal, layout_refusal


@dataclass(frozen=True, eq=False)
class Table:
    """A table as its file has it.

    keys: (r, d) whole numbers, one row for each of ``values``, (r,) or (r, k). The last may be an
        action. With no keys, ``values`` has an axis for each part of a state.
    titles: what the file calls the actions, if anything.
    path: of its file on disk, for the lines that wrap it.
    """

    name: str
    values: Array
    keys: Array | None = None
    titles: tuple[str, ...] = ()
    path: str = ""

    def checked(self) -> Self:
        values, keys = self.values, self.keys
        if not values.ndim or not values.size:
            raise ShaplineError(f"{self.name} holds no table: its array has shape {values.shape}.")
        if keys is not None and (keys.ndim != 2 or len(keys) != len(values) or values.ndim > 2):
            raise ValueError("the table's keys do not fit its values")
        if np.isnan(values).any() or np.isposinf(values).any():
            raise ShaplineError(
                f"{self.name} has values that are NaN or infinite. If they mark actions that are "
                "not allowed, write -inf for them. If not, open an earlier table."
            )
        if keys is not None and not (_is_whole(keys) and np.abs(keys).max() < 2**31):
            raise continuous_refusal(
                self.path or self.name, self.summary, "its keys are not whole numbers"
            )
        if keys is not None and len(np.unique(keys, axis=0)) < len(keys):
            raise ShaplineError(f"{self.name} lists a state twice. Keep one row for each.")
        return self

    @property
    def summary(self) -> str:
        if self.keys is None:
            return f"a table of shape {self.values.shape}"
        each = f"{self.values.shape[1]} values" if self.values.ndim > 1 else "one value"
        width = self.keys.shape[1]
        keys = f"{len(self.keys):,} keys" + f" of {width} numbers" * (width > 1)
        return f"a table of {keys}, with {each} for each"

    @property
    def holds_actions(self) -> bool:
        """Whether every value could be an action's number."""
        values = self.values
        return _is_whole(values) and values.min() >= 0 and values.max() < MAX_ACTIONS


@dataclass(frozen=True, eq=False)
class Layout:
    """``scores`` (r, k) for the ``states`` (r, d), which are entries of the observation's space."""

    states: Array
    scores: Array
    is_policy: bool = False
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def own_task(table: Table) -> Task:
    """The plainest task that a table fits, for as long as it has no environment."""
    values, keys = table.values, table.keys
    if keys is None:
        is_policy = values.ndim == 1 or values.shape[-1] == 1
        # With two axes, integers are as likely to be a one-hot row for each state.
        is_policy |= values.ndim > 2 and table.holds_actions and values.dtype.kind != "f"
        axes = values.shape if is_policy else values.shape[:-1]
        counts = np.array(axes[:-1] if len(axes) > 1 and axes[-1] == 1 else axes)
        low, n_actions = np.zeros(len(counts)), values.shape[-1]
    else:
        is_policy = values.ndim == 1 and (keys.shape[1] == 1 or table.holds_actions)
        n_actions = values.shape[-1]
        if values.ndim == 1 and not is_policy:
            keys, n_actions = keys[:, :-1], int(keys[:, -1].max()) + 1
        low = np.minimum(keys.min(axis=0), 0)
        counts = keys.max(axis=0) - low + 1
    if is_policy:
        _check_actions(table, 0, MAX_ACTIONS)
        n_actions = max(2, int(values.max()) + 1)
    if counts.sum() > MAX_FEATURES or not 0 < n_actions <= MAX_ACTIONS:
        reason = (
            f"Shapline takes at most {MAX_FEATURES:,} values of a state and {MAX_ACTIONS:,} "
            f"actions, where this has {int(counts.sum()):,} and {n_actions:,}"
        )
        raise continuous_refusal(table.path or table.name, table.summary, reason)
    states = Part.multi_discrete(counts, low) if counts[1:].size else Part.discrete(*counts, *low)
    return task_of(Codec((states,)), Codec((Part.discrete(n_actions),)), table.name)


def lay_out(table: Table, task: Task, environment: str) -> Layout:
    """The table's scores for the task's states, or else a refusal that says what differs."""
    parts = task.observation.parts
    if task.time_feature or not all(part.whole for part in parts):
        reason = f"{environment} gives continuous observations"
        is_linear = sorted(table.values.shape) == sorted((len(task.features), task.n_scores))
        raise continuous_refusal(table.path or table.name, table.summary, reason, is_linear)
    (choice, *others) = task.outputs
    layout = None
    if isinstance(choice, Choice) and not others:
        layout = _from_axes(table, task) if table.keys is None else _from_keys(table, task)
    if layout is None:
        spaces = (
            ", ".join(p.summary for p in c.parts[:8]) for c in (task.observation, task.action)
        )
        reason = "{} observes {} and takes {}".format(environment, *spaces)
        raise layout_refusal(table.path or table.name, table.summary, reason)
    return _by_titles(layout, table.titles, task.score_names)


def ends(task: Task) -> tuple[Array, Array]:
    """The least and the greatest value of each entry of the observation, (d,) each."""
    parts = task.observation.parts
    return np.concatenate([p.low for p in parts]), np.concatenate([p.high for p in parts])


def _from_axes(table: Table, task: Task) -> Layout | None:
    low, high = ends(task)
    counts, k, values = tuple(high - low + 1), task.n_scores, table.values
    space, notes = task.state_space, []
    if values.ndim > 1 and values.shape[-1] == 1 and values.shape != (*counts, k):
        values = values[..., 0]
    if values.shape == (k, *counts) != (*counts, k):
        values = np.moveaxis(values, 0, -1)
        notes.append("the table has its actions first, and its states second.")
    has_scores = values.size == math.prod(counts) * k and values.shape[-1] == k
    axes = values.shape[:-1] if has_scores else values.shape
    if axes != counts and not (space and _spans(axes, space)):
        return None
    states = np.indices([int(n) for n in counts]).reshape(len(counts), -1).T + low
    rows = values.reshape((-1, k) if has_scores else -1)
    warnings = _grid_warning(axes) if space and axes != counts and not space.table else ()
    return replace(_of_rows(table, task, states, rows), notes=tuple(notes), warnings=warnings)


def _spans(axes: tuple[int, ...], space: Part) -> bool:
    """Whether a Discrete space's states are the cells of an array with these axes, in order."""
    if math.prod(axes) != space.counts[0]:
        return False
    cells = np.indices(axes).reshape(len(axes), -1).T
    return not space.table or np.array_equal(cells, space.table)


def _grid_warning(axes: tuple[int, ...]) -> tuple[str, ...]:
    return (
        f"the table's states are a grid of {'×'.join(map(str, axes))}, which is taken to be "
        "numbered row by row. If it is indexed [x, y], swap its first two axes.",
    )


def _from_keys(table: Table, task: Task) -> Layout | None:
    assert table.keys is not None
    keys, values, k = table.keys, table.values, task.n_scores
    if values.ndim == 2:
        return _placed(table, task, keys, values) if values.shape[1] == k else None
    if table.holds_actions and (as_policy := _placed(table, task, keys, values)):
        return as_policy
    if keys.shape[1] == len(ends(task)[0]):
        return _placed(table, task, keys, values)
    actions = (keys[:, -1] - task.first_actions[0]).astype(int)
    if keys.shape[1] < 2 or actions.min() < 0 or actions.max() >= k:
        return None
    states, rows = np.unique(keys[:, :-1], axis=0, return_inverse=True)
    scores = _empty_scores(table, len(states), k) - np.inf
    scores[rows.ravel(), actions] = values
    filled = scores.copy()
    filled[~np.isin(np.arange(scores.size), rows.ravel() * k + actions).reshape(-1, k)] = 0
    layout = _placed(table, task, states, filled)
    if layout and (count := int((scores.argmax(axis=1) != filled.argmax(axis=1)).sum())):
        warning = (
            "a pair of state and action that the table lacks counts as 0, as in a defaultdict. "
            f"That decides the action in {count:,} of its states."
        )
        return replace(layout, warnings=(*layout.warnings, warning))
    return layout


def _placed(table: Table, task: Task, keys: Array, rows: Array) -> Layout | None:
    """With the keys as the environment's own entries, if they can be."""
    (low, high), space = ends(task), task.state_space
    warnings: tuple[str, ...] = ()
    if space and keys.shape[1] > 1:
        if space.table:
            numbers = {categories: i for i, categories in enumerate(space.table)}
            found = [numbers.get(tuple(key), -1) for key in keys.tolist()]
        else:
            axes = tuple(int(size) for size in keys.max(axis=0) + 1)
            if keys.min() < 0 or len(axes) > 3 or math.prod(axes) != space.counts[0]:
                return None
            found = np.ravel_multi_index(tuple(keys.T.astype(int)), axes).tolist()
            warnings = _grid_warning(axes)
        keys = np.array(found)[:, None] + low
    elif space and np.array_equal(np.sort(keys[:, 0]), np.arange(low[0], high[0] + 1) + 1):
        keys = keys - 1  # Every state, counted from 1 as in R and MATLAB.
    if keys.shape[1] != len(low) or (keys < low).any() or (keys > high).any():
        return None
    return replace(_of_rows(table, task, keys, rows), warnings=warnings)


def _of_rows(table: Table, task: Task, states: Array, rows: Array) -> Layout:
    """``rows`` has each state's scores, or its action."""
    if rows.ndim == 2:
        return Layout(states, rows.astype(float))
    first = int(task.first_actions[0])
    _check_actions(table, first, task.n_scores)
    scores = _empty_scores(table, len(rows), task.n_scores)
    scores[np.arange(len(rows)), rows.astype(int) - first] = 1
    return Layout(states, scores, is_policy=True)


def _empty_scores(table: Table, n_states: int, n_actions: int) -> Array:
    check_size(f"{table.name}, with every action,", 8 * n_states * n_actions, MAX_AGENT_BYTES)
    return np.zeros((n_states, n_actions))


def _check_actions(table: Table, first: int, count: int) -> None:
    values = table.values.astype(float)
    with np.errstate(invalid="ignore"):
        wrong = values[(values % 1 != 0) | (values < first) | (values >= first + count)]
    if wrong.size:
        raise ShaplineError(
            f"{table.name} has one number for each state, and {wrong[0]:g} is not an action. If "
            "these are the values of states, they do not say how to act. Open the Q-table or the "
            "policy."
        )


def _by_titles(layout: Layout, titles: tuple[str, ...], actions: tuple[str, ...]) -> Layout:
    """The columns in the order of the actions, if their titles name or number those."""
    if len(titles) != len(actions):
        return layout
    own, wanted = ([_bare(name) for name in names] for names in (titles, actions))
    numbers = [re.sub(r"\D", "", title) for title in titles]
    for given, order in ((own, wanted), (numbers, [str(i) for i in range(len(actions))])):
        if sorted(given) == sorted(order) and len(set(order)) == len(order):
            return replace(layout, scores=layout.scores[:, [given.index(name) for name in order]])
    if all(numbers) or wanted[0] == "a0":
        return layout
    pairs = ", ".join(f"{title} as {name}" for title, name in zip(titles, actions, strict=True))
    warning = f"the table's titles are not the actions' names, so it is read in order: {pairs}."
    return replace(layout, warnings=(*layout.warnings, warning))


def _bare(title: str) -> str:
    return re.sub(r"^(q|action)(?=[\W_])|[\W_]", "", title.casefold())


def _is_whole(numbers: Array) -> bool:
    return bool(np.isfinite(numbers).all() and (np.round(numbers.astype(float)) == numbers).all())
