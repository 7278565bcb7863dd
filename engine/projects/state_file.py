"""States from a .npy or CSV file: those of the clean file, or a message with row and column."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError, located
from ..core.limits import MAX_STATE_FILE_BYTES, check_widths
from ..core.reading import decode_array, decode_text, read_bytes
from ..tasks.features import Feature
from ..tasks.task import ALL_ALLOWED, Task
from .cells import Cells, values_listed


@dataclass(frozen=True, eq=False)
class StateFile:
    """states: (m, n) float64. ``warnings`` say what was assumed about the file."""

    states: Array
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Layout:
    """The columns that a file may have, and how they become the task's features."""

    columns: tuple[Feature, ...]
    states: Callable[[Cells], Array] = lambda cells: cells.numbers
    numbered: bool = True
    warnings: tuple[str, ...] = ()

    @property
    def width(self) -> int:
        return len(self.columns)


def read_states(
    path: Path, task: Task | None, or_more: bool = False, faulty: Container[int] = ()
) -> StateFile:
    """One state per row, as the task's features. A category is an integer or a value's name.

    A Discrete observation may be one column, its decoded features, or one-hot columns.
    ``or_more`` is for a rule that does not know how many features follow the last that it reads.
    With no task, or one with no features, the file says how many there are.
    The ``faulty`` features, which a fail-safe watches, may be empty, not finite or any number.
    """
    content, layouts = read_bytes(path, MAX_STATE_FILE_BYTES), _layouts(task)
    with located(str(path)):
        read = _from_array if content.startswith(np.lib.format.MAGIC_PREFIX) else _from_text
        faulty = () if task and task.state_space else faulty
        layout, cells = read(content, layouts, or_more, faulty)
        _check_categories(cells, layout.columns, faulty)
        return StateFile(layout.states(cells), (*cells.warnings, *layout.warnings))


def _layouts(task: Task | None) -> list[_Layout]:
    """Of those that are equally wide, the first is taken."""
    if not task or not task.features:
        return []
    if task.masked:
        mask, plain = task.features[-task.n_scores :], _layouts(task.unmasked)
        return [make(layout, mask) for make in (_with_flags, _all_allowed) for layout in plain]
    if not (space := task.state_space):
        return [_Layout(task.features)]
    count, first, time = space.counts[0], int(space.low[0]), task.features[space.width :]
    state = Feature.category("state", count, first) if space.table else task.features[0]

    def from_numbers(cells: Cells) -> Array:
        return np.hstack([space.columns(cells.numbers[:, :1]), cells.numbers[:, 1:]])

    def from_one_hot(cells: Cells) -> Array:
        flags, rest = np.hsplit(cells.numbers, [count])
        for row in np.flatnonzero(flags.sum(axis=1) != 1)[:1]:
            ones = np.flatnonzero(flags[row])
            reason = f"a one-hot state has one 1, and this has {len(ones)}."
            raise _error(cells, row, ones[1] if len(ones) else 0, reason)
        return np.hstack([space.columns(flags.argmax(axis=1)[:, None] + float(first)), rest])

    def from_decoded(cells: Cells) -> Array:
        known = set(space.table)
        for row, values in enumerate(cells.numbers[:, : space.width].tolist()):
            if tuple(values) not in known:
                raise _error(cells, row, 0, "the environment has no state with these values.")
        return cells.numbers

    flags = (
        Feature.category(f"s{code - first}" if name == str(code) else name, 2)
        for code, name in zip(state.codes, state.values, strict=True)
    )
    layouts = [_Layout((*flags, *time), from_one_hot), _Layout((state, *time), from_numbers, False)]
    return layouts + [_Layout(task.features, from_decoded, False)] * bool(space.table)


def _with_flags(layout: _Layout, flags: tuple[Feature, ...]) -> _Layout:
    """The layout, and then a column for each of a mask's flags."""

    def states(cells: Cells) -> Array:
        own, given = np.hsplit(cells.numbers, [layout.width])
        return np.hstack([layout.states(cells._replace(numbers=own)), given])

    return _Layout((*layout.columns, *flags), states, layout.numbered)


def _all_allowed(layout: _Layout, flags: tuple[Feature, ...]) -> _Layout:
    def states(cells: Cells) -> Array:
        return np.pad(layout.states(cells), [(0, 0), (0, len(flags))], constant_values=1)

    advice = f"To give them, add a column of 0 or 1 for each action, from {flags[0].name} on."
    return _Layout(layout.columns, states, layout.numbered, (f"{ALL_ALLOWED} {advice}",))


def _unnamed(count: int) -> _Layout:
    check_widths("it", count)
    return _Layout(tuple(Feature(f"s{i}") for i in range(count)))


def _of_width(layouts: Sequence[_Layout], *widths: int) -> _Layout:
    """The layout with the first of these widths that any has. An only one explains for itself."""
    for layout in (layout for width in widths for layout in layouts if layout.width == width):
        return layout
    if len(layouts) == 1:
        return layouts[0]
    if layouts[-1].warnings:  # A masked task's.
        counts = " or ".join(map(str, dict.fromkeys(layout.width for layout in layouts)))
        raise ShaplineError(
            f"a row has {widths[0]} values. Give {counts}: a state, with or without its mask."
        )
    one_hot, *others = layouts
    forms = "; ".join(", ".join(column.name for column in other.columns) for other in others)
    raise ShaplineError(
        f"a row has {widths[0]} values. Give these columns: {forms}; or {one_hot.width} with the "
        "state one-hot."
    )


def _from_text(
    content: bytes, layouts: list[_Layout], or_more: bool, faulty: Container[int]
) -> tuple[_Layout, Cells]:
    from ..core.tables.layout import Expected
    from ..core.tables.text import read_table
    from .sheet import Sheet, count_features, value_names

    if (text := decode_text(content)) is None:
        raise ShaplineError("it is neither CSV nor .npy. Save the states as one of those.")
    columns = [column for layout in layouts for column in layout.columns]
    one_number = len(columns) == 1 and not (or_more or columns[0].is_category)
    sheets = [Sheet(each.columns, or_more, each.numbered) for each in layouts or [_unnamed(1)]]

    def named(titles: Sequence[str]) -> float:
        return max(sheet.named(titles) for sheet in sheets)

    table = read_table(text, Expected(value_names(columns), named, one_number=one_number))
    table.check_fit()
    if not len(table):
        raise ShaplineError("it has no states. Give a row of numbers for each.")
    pairs = zip(layouts, sheets, strict=False)
    layout = next((layout for layout, sheet in pairs if sheet.named(table.titles) == 1), None)
    if layout is None:
        width = len(table.filled)  # One column may be an index.
        layout = _of_width(layouts or [_unnamed(count_features(table))], width, width - 1)
    return layout, Sheet(layout.columns, or_more, layout.numbered).read(table, faulty)


def _from_array(
    content: bytes, layouts: list[_Layout], or_more: bool, faulty: Container[int]
) -> tuple[_Layout, Cells]:
    try:
        array = decode_array(content)
    except ValueError as error:
        raise ShaplineError(f"{error}. Save an array of numbers with numpy.save.") from error
    if not array.size:
        raise ShaplineError("it has no states.")
    widths = [layout.width for layout in layouts]
    is_one_hot = len(widths) > 1 and array.size == widths[0] and np.abs(array).sum() == 1
    one_state = array.ndim == 0 or (array.ndim == 1 and (is_one_hot or 1 not in widths))
    numbers = array.reshape(1 if one_state else len(array), -1).astype(float)
    layout = _of_width(layouts or [_unnamed(numbers.shape[1])], numbers.shape[1])
    n = layout.width
    if numbers.shape[1] < n or (numbers.shape[1] > n and not or_more):
        raise ShaplineError(
            f"its shape is {array.shape}, but a state has {n} features. Give one state per row."
        )
    cells = Cells(numbers[:, :n], range(1, len(numbers) + 1), range(1, n + 1))
    for row, column in np.argwhere(
        ~np.isfinite(numbers) & [i not in faulty for i in range(numbers.shape[1])]
    )[:1]:
        value = numbers[row, column]
        raise ShaplineError(f"row {row + 1}, column {column + 1}: {value} is not a finite number.")
    if array.ndim == 1 and len(numbers) in widths[1:] and len(numbers) > 1:
        said = f"Its {len(numbers)} numbers are taken for as many states, and not for one."
        cells = cells._replace(warnings=(said,))
    return layout, cells


def _check_categories(cells: Cells, features: Sequence[Feature], faulty: Container[int]) -> None:
    wrong = np.zeros(cells.numbers.shape, bool)
    for column, (feature, values) in enumerate(zip(features, cells.numbers.T, strict=True)):
        if feature.is_category and column not in faulty:
            wrong[:, column] = feature.limited(values) != values
    for row, column in np.argwhere(wrong)[:1]:
        value, feature = cells.numbers[row, column], features[column]
        reason = f"{value:.15g} is no value of {feature.name}. Give {values_listed(feature)}."
        raise _error(cells, row, column, reason)


def _error(cells: Cells, row: int, column: int, reason: str) -> ShaplineError:
    return ShaplineError(f"row {cells.rows[row]}, column {cells.columns[column]}: {reason}")
