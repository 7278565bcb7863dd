"""By how much recorded episodes meet a requirement, at each step and as a whole.

A margin is in the units of the comparison. It is above zero where the requirement holds, below
where it breaks, and NaN where it says nothing. A category's test has no distance, so its margin is
infinite, and a number that it is joined to keeps its own (the robustness of Fainekos and Pappas).
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from ..core.arrays import Array
from ..rollouts.episodes import Episodes
from ..rollouts.playback import Track
from ..rules.formulas import AllOf, AnyOf, Inequality, Not, Part, Sum, Test, cells_in, columns_in
from ..rules.memory import remembered
from ..rules.rewriting import PartChange, sum_with_parts, test_with_parts
from .model import Requirement

TIE = 1e-300
"""The margin of a value that is exactly at its limit, with the sign that ``<`` or ``<=`` gives."""


@dataclass(frozen=True, eq=False)
class Record:
    """Episodes one after another, with a row for each observation, ``lengths`` (e,) of them.

    states: (r, n). actions: (r, o), NaN at an episode's last observation, where none is taken.
    info: (r,) by key, as it came with each observation, and NaN where it lacked the key.
    """

    states: Array
    actions: Array
    info: Mapping[str, Array]
    lengths: Array
    returns: Array

    @classmethod
    def of(cls, episodes: Episodes) -> "Record":
        ends = np.cumsum(episodes.lengths)
        states = np.insert(episodes.states, ends, episodes.last_states, axis=0)
        actions = np.insert(episodes.actions, ends, np.nan, axis=0)
        return cls(states, actions, episodes.info, episodes.lengths + 1, episodes.returns)

    @cached_property
    def starts(self) -> Array:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def steps(self) -> Array:
        """Each row's step in its own episode, (r,)."""
        return np.arange(len(self.states)) - np.repeat(self.starts, self.lengths)

    def each(self, join: np.ufunc, values: Array) -> Array:
        """Values (r,), joined over each episode, (e,)."""
        return np.asarray(join.reduceat(values, self.starts))

    def after_start(self, margins: Array) -> Array:
        """Each episode's lowest margin but for the first, which no action moves, and which would
        hide how near the others come."""
        return self.each(np.fmin, np.where(self.steps > 0, margins, np.nan))

    def worst(self, margins: Array) -> tuple[Array, Array]:
        """Each episode's lowest margin, and its first step below zero, or else the lowest's."""
        worst = self.each(np.fmin, margins)
        marked = (margins < 0) | (margins == np.repeat(worst, self.lengths))
        first = self.each(np.minimum, np.where(marked, self.steps, len(margins)))
        return worst, np.minimum(first, self.lengths - 1)


def episode_margins(requirement: Requirement, record: Record) -> tuple[Array, Array]:
    """Each episode's margin (e,), and its step to look at (e,): for an invariant, the first that
    breaks it or else the closest, and for the rest the last that counts."""
    if requirement.is_figure:
        figures = _figures(requirement, record)
        return margins_of(requirement.test, figures[:, None]), record.lengths - 1
    margins, steps = step_margins(requirement, record), record.steps
    if requirement.is_invariant:
        return record.worst(margins)
    last = record.each(np.maximum, np.where(np.isnan(margins), 0, steps))
    if requirement.kind == "finally":
        margins = margins[record.starts + last]
    else:
        margins = record.each(np.fmax, margins)
    # What must come true has not, if nothing says that it has.
    return np.where(np.isnan(margins), -np.inf, margins), np.where(
        np.isnan(margins), record.lengths - 1, last
    )


def steered_margins(requirement: Requirement, record: Record) -> Array:
    """(e,), for a search to go by."""
    if not requirement.is_invariant:
        return episode_margins(requirement, record)[0]
    return record.after_start(step_margins(requirement, record))


def step_margins(requirement: Requirement, record: Record) -> Array:
    """(r,), for a requirement that is no figure."""
    test, gate = requirement.test, requirement.gate
    rows, change = _with_cells(_rows(requirement, record), record, test, *filter(None, [gate]))
    counts = record.steps >= requirement.first
    if requirement.last is not None:
        counts &= record.steps <= requirement.last
    if gate:
        counts &= margins_of(test_with_parts(gate, change), rows) > 0
    return np.where(counts, margins_of(test_with_parts(test, change), rows), np.nan)


def broken_steps(requirement: Requirement, track: Track) -> Array:
    """Which of a track's observations break it, (t + 1,). Unless it is an invariant, one may."""
    actions = np.vstack([track.actions, np.full_like(track.actions[:1], np.nan)])
    lengths, returns = np.array([len(actions)]), np.array([track.rewards.sum()])
    record = Record(track.states, actions, track.info, lengths, returns)
    if requirement.is_invariant:
        return step_margins(requirement, record) < 0
    (margin,), (step,) = episode_margins(requirement, record)
    return np.asarray((record.steps == step) & (margin < 0))


def margins_of(test: Test, rows: Array) -> Array:
    """(m,). A missing value leaves a test open, unless its other parts settle it."""
    match test:
        case Not(inner):
            return -margins_of(inner, rows)
        case AllOf(tests) | AnyOf(tests):
            sign = 1 if isinstance(test, AllOf) else -1
            parts = [sign * margins_of(each, rows) for each in tests]
            known = reduce(np.fmin, parts)
            return sign * np.where(known < 0, known, reduce(np.minimum, parts))
    with np.errstate(invalid="ignore", over="ignore"):
        size = np.fmax(abs(test.form.over(rows)), TIE) if isinstance(test, Inequality) else np.inf
        return _where_known(np.where(test.over(rows), size, -size), test, rows)


def _where_known(values: Array, piece: Test | Sum, rows: Array) -> Array:
    return np.where(np.isnan(rows[:, list(columns_in(piece))]).any(axis=1), np.nan, values)


def _values(form: Sum, rows: Array) -> Array:
    with np.errstate(invalid="ignore", over="ignore"):
        return _where_known(form.over(rows), form, rows)


def _rows(requirement: Requirement, record: Record) -> Array:
    absent = np.full(len(record.states), np.nan)
    infos = (record.info.get(key, absent) for key in requirement.info_keys)
    return np.column_stack([record.states, *infos, record.actions])


def _with_cells(rows: Array, record: Record, *read: Test | Sum) -> tuple[Array, PartChange]:
    """A column more for each remembered value. Memory passes over a missing one."""
    columns: dict[Part, int] = {}
    for cell in cells_in(read):
        if cell.output is not None:
            values = remembered([cell], rows, record.lengths, record.actions)[:, 0]
        else:
            values = _values(sum_with_parts(cell.argument, columns.get), rows)
            known, own = ~np.isnan(values), replace(cell, arguments=(Sum.column(0),))
            lengths = record.each(np.add, known.astype(int))
            values[known] = remembered([own], values[known, None], lengths)[:, 0]
        columns[cell] = rows.shape[1]
        rows = np.column_stack([rows, values])
    return rows, columns.get


def _figures(requirement: Requirement, record: Record) -> Array:
    """(e,). A step is an observation, the action taken there, and the info that this gave."""
    if (form := requirement.measured) is None:
        return record.returns
    rows = _rows(requirement, record)
    if requirement.kind == "total":
        infos = slice(record.states.shape[1], requirement.first_output)
        rows[:, infos] = np.roll(rows[:, infos], -1, axis=0)
        rows[np.isnan(record.actions[:, 0])] = np.nan
    rows, change = _with_cells(rows, record, form)
    values = _values(sum_with_parts(form, change), rows)
    known = ~np.isnan(values)
    if requirement.kind == "total":
        return requirement.period * record.each(np.add, np.where(known, values, 0.0))
    count = len(record.lengths)
    owners, kept = np.repeat(np.arange(count), record.lengths)[known], values[known]
    changes = (kept[1:] != kept[:-1]) & (owners[1:] == owners[:-1])
    return np.bincount(owners[1:][changes], minlength=count).astype(float)
