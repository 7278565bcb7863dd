"""A fail-safe by names, as text, JSON, the command line, the API and the window all give it."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

from ..core.errors import ShaplineError
from ..tasks.task import Task
from .declarations import declarations_in, format_declarations
from .fail_safe import FailSafe, Valid
from .names import Vocabulary
from .timing import declared_name, declared_outputs, only_match, output_value, plain_number
from .tokens import LINE_BREAK, RuleSyntaxError

Ends = Sequence[float | None]

_DECLARES = re.compile(r"\s*#:\s*(safe|valid)\s*=", re.IGNORECASE)
_LINE = 60  # Characters of ranges, so that the window shows a whole line.


def fail_safe_of(
    safe: Mapping[str, str | float],
    valid: Mapping[str, Ends],
    task: Task,
    old: FailSafe | None = None,
) -> FailSafe | None:
    """An end of None is no end. What is not given is the ``old`` one's. None if nothing is."""
    values, ranges = dict[int, float](), dict[int, Valid]()
    _add_values(values, safe, task)
    _add_ranges(ranges, valid, task)
    if old:
        values = dict(enumerate(old.safe)) | values
        ranges = {each.column: each for each in old.valid} | ranges
    return _complete(values, ranges, task)


def fail_safe_in(text: str, task: Task) -> FailSafe | None:
    """The one that a rule's text declares, on any number of lines."""
    values, ranges, place = dict[int, float](), dict[int, Valid](), (1, 1)
    declared = list(declarations_in(text, "safe", "valid"))
    try:
        for key, given, place in declared:  # noqa: B007 - An error takes the last place.
            if key == "safe":
                _add_values(values, given, task)
            else:
                _add_ranges(ranges, given, task)
        return _complete(values, ranges, task)
    except ShaplineError as error:
        raise RuleSyntaxError(str(error), *place) from error


def declare_fail_safe(fail_safe: FailSafe | None, task: Task) -> dict[str, Any]:
    """The arguments of `fail_safe_of`, as JSON values."""
    if fail_safe is None:
        return {}
    names, valid = [feature.name for feature in task.own_features], {}
    for column, *ends in fail_safe.valid:
        key = declared_name(names, column, "s")
        valid[key] = [plain_number(end) if math.isfinite(end) else None for end in ends]
    return {"valid": valid, "safe": declared_outputs(dict(enumerate(fail_safe.safe)), task)}


def fail_safe_lines(fail_safe: FailSafe | None, task: Task) -> Iterator[str]:
    for key, members in declare_fail_safe(fail_safe, task).items():
        lines: list[dict[str, Any]] = []
        for name, value in members.items():
            if not lines or len(json.dumps(lines[-1] | {name: value})) > _LINE:
                lines.append({})
            lines[-1][name] = value
        yield from (text for line in lines for text in format_declarations({key: line}))


def with_declared(text: str, fail_safe: FailSafe | None, task: Task) -> str:
    """A rule as it was typed, with this fail-safe in place of any that it declares."""
    lines = [line for line in LINE_BREAK.split(text) if not _DECLARES.match(line)]
    top = next((i for i, line in enumerate(lines) if not line.lstrip().startswith("#")), len(lines))
    return "\n".join([*lines[:top], *fail_safe_lines(fail_safe, task), *lines[top:]])


def typed_value(text: str) -> str | float:
    """A number if it is one, and else a name."""
    try:
        return float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return text.strip()


def typed_ends(name: str, *texts: str) -> Ends:
    """An empty one is no end."""
    ends = list(map(typed_value, texts))
    for end in ends:
        if isinstance(end, str) and end:
            raise ShaplineError(
                f"{end[:40]!r} is no number, in the range of {name}. Decimals take a point."
            )
    return [None if isinstance(end, str) else end for end in ends]


def _add_values(values: dict[int, float], safe: Mapping[str, str | float], task: Task) -> None:
    outputs = Vocabulary(task.output_names, "a", "output")
    for name, value in safe.items():
        if (index := only_match(outputs, str(name))) in values:
            raise ShaplineError(f"{name} has two safe values. Give one.")
        if not (isinstance(value, str) or (isinstance(value, Real) and math.isfinite(value))):
            raise ShaplineError(f"The safe value of {name} is an action or a finite number.")
        values[index] = output_value(task, index, value)


def _add_ranges(ranges: dict[int, Valid], valid: Mapping[str, Ends], task: Task) -> None:
    inputs = Vocabulary([feature.name for feature in task.own_features], "s", "input")
    for name, ends in valid.items():
        if (column := only_match(inputs, str(name))) in ranges:
            raise ShaplineError(f"{name} has two valid ranges. Give one.")
        try:
            low, high = (
                none if end is None else float(end) + 0.0
                for end, none in zip(
                    () if isinstance(ends, str) else ends, (-math.inf, math.inf), strict=True
                )
            )
        except (TypeError, ValueError, OverflowError) as error:
            raise ShaplineError(f"The valid range of {name} is two numbers.") from error
        if not (low <= high and low < math.inf and high > -math.inf):
            raise ShaplineError(
                f"No value of {name} is from {low:g} to {high:g}. Give the lowest first."
            )
        ranges[column] = Valid(column, low, high)


def _complete(values: dict[int, float], ranges: dict[int, Valid], task: Task) -> FailSafe | None:
    if not (values or ranges):
        return None
    if lacking := [name for i, name in enumerate(task.output_names) if i not in values]:
        raise ShaplineError(
            f"A fail-safe needs a safe value for every output, and {lacking[0]} has none."
        )
    return FailSafe(tuple(values[i] for i in sorted(values)), tuple(sorted(ranges.values())))
