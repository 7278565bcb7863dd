"""The report's sections on what the rule reads and sets, and on what it does with bad inputs."""

from collections.abc import Iterator, Sequence
from math import isfinite

from ...rules.model import Rule
from ...tasks.features import Feature
from ...tasks.outputs import Amount
from ..identifiers import has_value_names
from ..origin import Origin, nan_note
from .markup import element, short, table

_MOST_VALUES = 16


def variables(rule: Rule, origin: Origin) -> Iterator[str]:
    task, run = rule.task, origin.extraction
    states = origin.log.ranges if origin.log else run.analysis.explanation.states if run else None
    valid = {
        column: _between(low, high) if isfinite(low) or isfinite(high) else "any finite number"
        for column, low, high in rule.watched
    }
    read = sorted({*rule.features_used, *valid})
    rows = []
    for i in read:
        feature = task.features[i]
        # Where the observation is Discrete, s0, s1, … are its states and not its features.
        row = ["" if task.state_space else f"s{i}", *_described(feature)]
        if states is not None:
            row.append(
                "" if feature.is_category else _between(min(states[:, i]), max(states[:, i]))
            )
        rows.append(row + [valid.get(i, "")] * bool(valid))
    seen = ["In the log" if origin.log else "Seen"] * (states is not None)
    if rows:
        head = ("Alias", "Input", "Unit", "Range", *seen, *["Valid"] * bool(valid))
        yield table(head, rows, "variables")
    notes = []
    if rows and seen and not origin.log:
        notes.append(f"Seen is the range of {origin.reference.possessive} explained states.")
    if unread := len(task.features) - len(read):
        notes.append(f"The rule does not read {unread} of the {len(task.features)} features.")
    if notes:
        yield element("p", " ".join(notes), "note")
    yield table(("Alias", "Output", "Unit", "Values"), _outputs(rule), "variables")


def fail_safe(rule: Rule) -> Iterator[str]:
    if rule.fail_safe is None:
        yield element("p", "This rule has no fail-safe.", "warning")
    else:
        pairs = zip(rule.task.outputs, rule.fail_safe.safe, strict=True)
        rows = [(output.name, output.text(value)) for output, value in pairs]
        yield table(("Output", "Safe value"), rows, "variables")
    yield element("p", nan_note(rule))


def _outputs(rule: Rule) -> Iterator[tuple[str, ...]]:
    task = rule.task
    for i, (output, first) in enumerate(zip(task.outputs, task.first_actions, strict=True)):
        if isinstance(output, Amount):
            yield f"a{i}", *_described(output)
        elif len(task.outputs) > 1:
            yield f"a{i}", output.name, "", _numbered(output.actions, first)
        else:
            for k, name in enumerate(output.actions):
                yield f"a{k}", name, "", f"action {k + int(first)}"


def _between(low: float, high: float) -> str:
    return " to ".join(short(end).replace("inf", "∞") for end in (low, high))


def _described(item: Feature | Amount) -> tuple[str, str, str]:
    if isinstance(item, Feature) and has_value_names(item):
        return item.name, item.unit, _numbered(item.values, item.low)
    is_category = isinstance(item, Feature) and item.is_category
    kind = ", a category" if is_category else ", whole" * item.whole
    return item.name, item.unit, _between(item.low, item.high) + kind


def _numbered(names: Sequence[str], first: float) -> str:
    listed = [f"{code} = {name}" for code, name in enumerate(names[:_MOST_VALUES], int(first))]
    return ", ".join(listed) + f", … ({len(names)} in all)" * (len(names) > _MOST_VALUES)
