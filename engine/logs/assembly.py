"""Recordings, with a role for each column, as one log."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError, located
from ..core.limits import check_widths
from ..core.tables.numbers import decimal_mark, is_number
from ..core.tables.table import title_key
from ..tasks.features import FORMER_NAMES, Feature
from ..tasks.outputs import Choice
from ..tasks.task import Task
from .coding import Signal, feature_of, output_of, read_signal, recoded
from .holding_out import FEWEST_ROWS
from .log import Columns, LeftOut, Log
from .recording import Recording
from .roles import settle_columns, unread_columns
from .runs import are_restarts, episode_numbers, gaps, usual_step
from .times import read_times


def assemble(
    recordings: Sequence[Recording], given: Columns, like: Task | None = None, spend: bool = False
) -> Log:
    """With ``like``, the log has that task. To ``spend`` the recordings saves their memory."""
    first = recordings[0]
    columns = settle_columns(first, _by_names(first, given, like))
    for role, chosen in (("outputs", columns.outputs), ("inputs", columns.inputs)):
        if not chosen:
            listed = ", ".join(first.table.titles[:40])
            raise ShaplineError(f"Choose the {role} among the columns of {first.name}: {listed}.")
    check_widths("The log", len(columns.inputs), len(columns.outputs))
    rows = _Rows(recordings, columns)
    rows.notes += [] if given.inputs else unread_columns(first, columns)
    inputs, states = rows.read(columns.inputs, spend)
    outputs, actions = rows.read(columns.outputs, spend)
    kept = rows.kept()
    states, actions = _compacted(states, kept), _compacted(actions, kept)
    starts, times, period = rows.runs(kept)
    if like is None and first.task and columns == settle_columns(first, Columns()):
        like = first.task
    if like:
        task, states = like, _as_known(like, inputs, states, outputs, actions, rows.notes)
    else:
        task = _own_task(inputs, states, outputs, actions, rows.notes)
    return Log(
        task,
        states,
        actions,
        np.diff(starts, append=len(states)),
        times,
        period,
        columns,
        tuple(each.name for each in recordings),
        rows.source_of(kept[starts]),
        rows.dated,
        tuple(rows.left_out),
        (*(() if first.task else _guesses(given, columns)), *dict.fromkeys(rows.notes)),
        first.environment,
    )


class _Rows:
    """All the recordings' rows, one after another, and which of them can be used."""

    def __init__(self, recordings: Sequence[Recording], columns: Columns) -> None:
        self._recordings, self._columns = recordings, columns
        self._ends = np.cumsum([len(each.table) for each in recordings])
        self._usable = np.ones(self._ends[-1], bool)
        self.left_out: list[LeftOut] = []
        self.notes: list[str] = []
        self.dated = False
        self._marks = []
        for each in recordings:
            used = [each.find(title)[0] for title in (*columns.inputs, *columns.outputs)]
            self._marks.append(decimal_mark(each.table, used))
            self.notes += [f"{each.name}: {note}" for note in each.table.notes]
            if misfits := each.table.misfits:
                first = f"row {misfits[0][0]} of {each.name}"
                self.left_out.append(LeftOut(len(misfits), "too few or too many cells", first))

    def read(self, titles: Sequence[str], spend: bool) -> tuple[list[Signal], Array]:
        signals, values = [], np.empty((len(titles), len(self._usable)))
        for column, title in enumerate(titles):
            signal, values[column] = read_signal(self._recordings, title, self._marks)
            signals.append(signal)
            self._require(values[column], title)
            if spend and title not in (self._columns.time, self._columns.episode):
                for each in self._recordings:
                    each.table.release(each.find(title)[0])
        return signals, np.ascontiguousarray(values.T)

    def kept(self) -> Array:
        """The rows that have every value, episode by episode."""
        time, episode = self._columns.time, self._columns.episode or ""
        numbers = [episode_numbers(each, episode, episode == time) for each in self._recordings]
        # Each file's episodes follow those of the one before.
        firsts = np.cumsum([0, *(np.nan_to_num(own).max() + 1 for own in numbers)])
        self._episodes = np.concatenate([own + n for own, n in zip(numbers, firsts, strict=False)])
        self._require(self._episodes, episode)
        if time:
            self._seconds = np.concatenate([self._times(each, time) for each in self._recordings])
            self._require(self._seconds, time)
        kept = np.flatnonzero(self._usable)
        if len(kept) < FEWEST_ROWS:
            reason = f"The log has {len(kept)} usable rows, which are too few to hold any out."
            advice = f"Give at least {FEWEST_ROWS}."
            raise ShaplineError(" ".join([reason, advice, *map(str, self.left_out[:3])]))
        return kept[np.argsort(self._episodes[kept], kind="stable")]

    def runs(self, kept: Array) -> tuple[Array, Array, float | None]:
        """Each run's first row among those that are kept, their times, and the period."""
        within = np.diff(self._episodes[kept], prepend=-1) == 0
        if not self._columns.time:
            steps = np.diff(kept, prepend=0)
            starts = np.flatnonzero(~within | gaps(steps, within))
            lengths = np.diff(starts, append=len(kept))
            return starts, np.arange(float(len(kept))) - np.repeat(starts, lengths), None
        times = self._seconds[kept]
        steps = np.diff(times, prepend=times[0])
        period = usual_step(steps[within & (steps >= 0)])
        if len(falls := np.flatnonzero(within & (steps < 0))):
            self._tell_of_falls(kept, falls, are_restarts(steps, falls, period))
            within[falls] = False
        if period is None:
            raise ShaplineError(
                f"Time stands still: {self._columns.time} does not change within an episode. "
                "Choose another column for the time, or for the episode."
            )
        is_gap = within & gaps(steps, within)
        if count := int(is_gap.sum()):
            where = self._place(kept[is_gap.argmax()])
            many = f"{count:,} gaps in time start new runs, the first" if count > 1 else ""
            self.notes.append(f"{many or 'A gap in time starts a new run'} at {where}.")
        uneven = np.mean(np.abs(steps[within & ~is_gap] - period) > period / 2)
        if uneven > 0.05:
            self.notes.append(
                f"{uneven:.0%} of the steps in time are far from the usual {period:g} s. "
                "A rule's rates and totals take every step to be that long."
            )
        return np.flatnonzero(~within | is_gap), times, period

    def source_of(self, rows: Array) -> Array:
        return np.searchsorted(self._ends, rows, side="right")

    def _tell_of_falls(self, kept: Array, falls: Array, restarts: Array) -> None:
        row = falls[restarts.argmin()]
        said = (
            f"Time runs backwards at {self._place(kept[row])}: {self._columns.time} goes from "
            f"{self._time_cell(kept[row - 1])} to {self._time_cell(kept[row])}."
        )
        if not restarts.all():
            raise ShaplineError(f"{said} Sort the rows by time, or give a column of episodes.")
        others = f", and at {len(falls) - 1:,} more such places" * (len(falls) > 1)
        self.notes.append(f"{said} A new run starts there{others}.")

    def _times(self, recording: Recording, title: str) -> Array:
        with located(recording.name):
            times = read_times(recording, recording.find(title)[0])
        self.dated = times.dated
        self.notes += filter(None, [times.note])
        return times.seconds

    def _require(self, values: Array, title: str) -> None:
        lacking = ~np.isfinite(values)
        if lacking.all():
            recording = self._recordings[0]
            example = recording.table.columns[recording.find(title)[0]][0].as_py()
            kind = "times" if title == self._columns.time else "values"
            raise ShaplineError(
                f"The column {title} has no {kind} that can be read. It begins with {example!r}."
            )
        if count := int((lacking := lacking & self._usable).sum()):
            recording, index = self._locate(int(lacking.argmax()))
            cell = recording.table.columns[recording.find(title)[0]][index].as_py()
            first = recording.place(index) + (
                f" ({cell[:40]!r})" if cell and isinstance(cell, str) else ""
            )
            self.left_out.append(LeftOut(count, f"a blank or unreadable {title}", first))
            self._usable &= ~lacking

    def _locate(self, row: int) -> tuple[Recording, int]:
        source = int(self.source_of(np.array(row)))
        recording = self._recordings[source]
        return recording, row - self._ends[source] + len(recording.table)

    def _place(self, row: int) -> str:
        recording, index = self._locate(row)
        return recording.place(index)

    def _time_cell(self, row: int) -> str:
        recording, index = self._locate(row)
        cell = str(recording.table.columns[recording.find(self._columns.time or "")[0]][index])
        return f"{float(cell):.15g}" if re.fullmatch(r"[-+]?\d\.\d+e[-+]\d+", cell) else cell


def _compacted(values: Array, kept: Array) -> Array:
    """The kept rows, in the same memory."""
    if len(kept) < len(values) or np.any(np.diff(kept) < 0):
        for column in values.T:
            column[: len(kept)] = column[kept]
    return values[: len(kept)]


def _own_task(
    inputs: list[Signal], states: Array, outputs: list[Signal], actions: Array, notes: list[str]
) -> Task:
    """Each choice's values in ``actions`` become its indices."""
    features = [feature_of(signal, values) for signal, values in zip(inputs, states.T, strict=True)]
    decided, first = [], 0
    for column, signal in enumerate(outputs):
        output, actions[:, column], first = output_of(signal, actions[:, column])
        decided.append(output)
        is_own = len(outputs) == 1 and first
        if isinstance(output, Choice) and is_number(output.actions[0]) and not is_own:
            notes.append(
                f"{output.name} is a choice among {', '.join(output.actions)}. "
                "Exports give its index among those, from 0."
            )
    names = [each.name.lower() for each in (*features, *decided)]
    if shared := [name for name in names if names.count(name) > 1]:  # T (°C) and T (°F).
        features = [
            replace(each, name=f"{each.name}_{i}") if each.name.lower() in shared else each
            for i, each in enumerate(features, 1)
        ]
    return Task.flat(features, decided, first)


def _by_names(recording: Recording, given: Columns, like: Task | None) -> Columns:
    """Where a known task's names are all among the titles, they need no guess."""
    if like is None or recording.task:
        return given
    titles = [Signal(title, "").name for title in recording.table.titles]

    def found(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(recording.table.titles[i] for i in _order(names, titles) or ())

    inputs, outputs = found(like.feature_names), found(like.output_names)
    return replace(given, inputs=given.inputs or inputs, outputs=given.outputs or outputs)


def _order(wanted: Sequence[str], names: Sequence[str]) -> list[int] | None:
    """The place of each wanted name among the others, if all are there."""
    keys = {title_key(name): i for i, name in enumerate(names)}
    places = [keys.get(title_key(n), keys.get(title_key(FORMER_NAMES.get(n, n)))) for n in wanted]
    found = [place for place in places if place is not None]
    return found if len(set(found)) == len(wanted) else None


def _as_known(
    task: Task,
    inputs: list[Signal],
    states: Array,
    outputs: list[Signal],
    actions: Array,
    notes: list[str],
) -> Array:
    """The states as the task's own. ``actions`` become its own in place."""
    space = task.state_space
    if space and space.table and len(inputs) == 1 < len(task.features):
        whole = Feature.category("the state", space.counts[0], int(space.low[0]))
        states = space.columns(recoded(inputs[0], states[:, 0], whole)[:, None])
        inputs = [Signal(name, "") for name in task.feature_names]
    for role, signals, values, wanted, firsts in (
        ("inputs", inputs, states, task.features, [0] * len(task.features)),
        ("outputs", outputs, actions, task.outputs, task.first_actions),
    ):
        names, titles = [each.name for each in wanted], ", ".join(s.title for s in signals[:40])
        if len(signals) != len(wanted):
            raise ShaplineError(
                f"The log's {role} are {titles}, but the task has {len(wanted)}: "
                f"{', '.join(names[:40])}. Choose a column for each."
            )
        if (order := _order(names, [signal.name for signal in signals])) is None:
            order = list(range(len(names)))
            notes += [f"The {role} {titles} are read as {', '.join(names)}."] * (len(names) > 1)
        if order != sorted(order):
            values[:] = values[:, order]
        for column, (own, place) in enumerate(zip(wanted, order, strict=True)):
            values[:, column] = recoded(signals[place], values[:, column], own, int(firsts[column]))
    return states


def _guesses(given: Columns, columns: Columns) -> list[str]:
    guessed = [
        f"{role} {', '.join(chosen[:12])}{', …' * (len(chosen) > 12)}"
        for role, was_given, chosen in (
            ("inputs", given.inputs, columns.inputs),
            ("outputs" if columns.outputs[1:] else "output", given.outputs, columns.outputs),
            ("time", given.time, (columns.time or "",)),
            ("episode", given.episode, (columns.episode or "",)),
        )
        if not was_given and any(chosen)
    ]
    return [f"Guessed from the columns: {'; '.join(guessed)}."] * bool(guessed)
