"""The inspector's sentences about the rule: why it acts as it does, and what would change that."""

import numpy as np

from ...engine.core.arrays import Array
from ...engine.insight.flips import Flip, neutral
from ...engine.insight.pieces import columns_read, root_of, route
from ...engine.rules.fail_safe import is_outside
from ...engine.rules.formulas import Inequality, Test, columns_in
from ...engine.rules.model import Formulas, Highest, Rule
from ...engine.rules.text import format_sum, format_test
from ...engine.rules.units import column_units
from ...engine.tasks.features import Feature
from ...engine.tasks.outputs import Amount, Output
from ...engine.tasks.task import Task
from ..plots.categories import value_text
from ..wording import percent, significant

_MOST_LISTED = 6


def action_text(output: Output, value: float) -> str:
    if isinstance(output, Amount):
        return f"{output.name} = {significant(value)}"
    return output.text(value)


def branch_lines(rule: Rule, output: int, state: Array) -> list[tuple[str, str]]:
    """The way to an output's leaf, as a sign and a text for each quantity and each step."""
    row, kind = rule.columns(state[None])[0], rule.task.outputs[output]
    if faults := [each.column for each in rule.watched if is_outside([each], state.tolist())]:
        names = ", ".join(rule.column_names[column] for column in faults)
        return [("so", f"the fail-safe acts, on {names}")]
    values, (steps, leaf) = row.tolist(), route(root_of(rule, output), row)
    named = sorted(i for i in columns_read(rule, output) if i >= len(state))
    units = column_units(rule)
    lines = [
        ("let", f"{rule.column_names[i]} = {significant(row[i])} {units[i]}".strip()) for i in named
    ]
    for test, holds in steps:
        text = f"{format_test(test, rule)}  ({_readings(rule, test, values)})"
        lines.append(("yes" if holds else "no", text))
    if isinstance(leaf, Highest):
        scores = zip(leaf.actions, leaf.scores, strict=True)
        listed = (f"{kind.text(action)} {significant(form.at(values))}" for action, form in scores)
        lines.append(("best", "of " + ", ".join(listed)))
    elif isinstance(leaf, Formulas) and leaf.outputs[0].parts:
        lines.append(("so", f"{kind.name} follows {format_sum(leaf.outputs[0], rule)}"))
    return lines


def _readings(rule: Rule, test: Test, row: list[float]) -> str:
    """The left side of one comparison, or else the value of all that a test reads."""
    if isinstance(test, Inequality):
        return f"it is {significant(test.form.at(row) - test.form.constant)}"
    features = (*rule.task.features, *(Feature(quantity.name) for quantity in rule.quantities))
    read = {features[i].name: value_text(features[i], row[i]) for i in sorted(columns_in(test))}
    return ", ".join(f"{name if len(read) > 1 else 'it'} is {text}" for name, text in read.items())


def summary(output: Output, values: Array, differ: Array, other: str) -> str:
    """The rule's values (m,) of an output in many states, and where ``other``'s ``differ`` (m,)."""
    if isinstance(output, Amount):
        does = f"on average {action_text(output, values.mean())}"
    else:
        shares = np.bincount(values.astype(int)) / len(values)
        taken = [i for i in np.argsort(-shares) if shares[i]][:_MOST_LISTED]
        does = ", ".join(f"{output.actions[i]} in {percent(shares[i])}" for i in taken)
    return f"It agrees with {other} in {percent(1 - differ.mean())} of them, and takes {does}."


def flip_text(
    task: Task, output: Output, state: Array, flips: tuple[Flip | None, Flip | None]
) -> str:
    together, alone = flips
    if together is None:
        return "No change of the features that vary, within their bounds, was found to flip it."
    parts = [_change(task, output, state, together, "if")]
    if alone and (together.state != state).sum() > (alone.state != state).sum():
        parts.append(_change(task, output, state, alone, "if only"))
    return "\n".join(parts)


def _change(task: Task, output: Output, state: Array, flip: Flip, condition: str) -> str:
    if isinstance(output, Amount):
        outcome = f"{output.name} crosses {significant(neutral(output))}"
    else:
        outcome = output.text(flip.value)
    changed = np.flatnonzero(flip.state != state)
    lines = [
        f"    {task.feature_names[i]}  {_apart(task.features[i], state[i], flip.state[i])}"
        for i in changed[: 2 * _MOST_LISTED]
    ]
    if len(changed) > len(lines):
        lines.append(f"    and {len(changed) - len(lines)} more")
    return "\n".join([f"{outcome}, {condition}", *lines])


def _apart(feature: Feature, before: float, after: float) -> str:
    """Both values, with the digits that the change between them needs."""
    size = max(abs(before), abs(after)) / abs(after - before)
    digits = int(np.clip(np.log10(size) + 4, 3, 12))
    return f"{value_text(feature, before, digits - 1)} → {value_text(feature, after, digits + 1)}"
