"""What a rule with memory declares: its period, and each output before the first step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..core.errors import ShaplineError
from ..core.limits import over_limit
from ..tasks.outputs import Amount
from ..tasks.task import Task
from .model import Rule
from .names import Values, Vocabulary

MAX_CELLS = 256


def too_many_cells(count: int) -> str:
    return f"The rule remembers {over_limit(count, 'values', MAX_CELLS)}."


@dataclass(frozen=True)
class Timing:
    """``period`` is in seconds, and 1 is one step. ``initial`` goes by the output's index."""

    period: float = 1.0
    initial: Mapping[int, float] = field(default_factory=dict)

    @classmethod
    def of(cls, rule: Rule) -> "Timing":
        return cls(rule.period, {c.output: c.initial for c in rule.cells if c.output is not None})

    def initial_of(self, task: Task, output: int) -> float:
        """If none is stated: a choice's first action, or the amount that is nearest to 0."""
        own = task.outputs[output]
        return float(self.initial.get(output, own.limit(0.0) if isinstance(own, Amount) else 0.0))

    def declared(self, task: Task) -> dict[str, Any]:
        """As JSON values, by name wherever a name is not shared."""
        initial = declared_outputs(self.initial, task)
        period = {"period": plain_number(self.period)} if self.period != 1 else {}
        return period | ({"initial": initial} if initial else {})


def declared_name(names: Sequence[str], index: int, prefix: str) -> str:
    """A name, or its alias if the name is shared."""
    return names[index] if names.count(names[index]) == 1 else f"{prefix}{index}"


def declared_outputs(values: Mapping[int, float], task: Task) -> dict[str, str | float]:
    """Values of outputs, which go by their indices, in names."""
    declared: dict[str, str | float] = {}
    for index, value in sorted(values.items()):
        output = task.outputs[index]
        key = declared_name(task.output_names, index, "a")
        if isinstance(output, Amount):
            declared[key] = plain_number(value)
        elif output.actions.count(action := output.text(value)) == 1:
            declared[key] = action
        else:
            declared[key] = int(value + task.first_actions[index])
    return declared


def initial_values(declared: Mapping[str, str | float], task: Task) -> dict[int, float]:
    """The reverse of `Timing.declared`."""
    outputs = Vocabulary(task.output_names, "a", "output")
    indices = {only_match(outputs, name): value for name, value in declared.items()}
    return {index: output_value(task, index, value) for index, value in indices.items()}


def output_value(task: Task, index: int, value: str | float) -> float:
    output = task.outputs[index]
    if isinstance(output, Amount):
        if isinstance(value, str) or output.limit(value) != value:
            kind = "whole number" if output.whole else "number"
            raise ShaplineError(
                f"{output.name} is a {kind} from {output.low:g} to {output.high:g}."
            )
        return float(value)
    if not isinstance(value, str) and value - task.first_actions[index] in range(output.n_scores):
        return float(value - task.first_actions[index])
    word = value if isinstance(value, str) else f"{value:g}"
    return float(only_match(Values.of_choice(task, index), word))


def only_match(names: Vocabulary, word: str) -> int:
    found = names.matches(word, quoted=True)
    if len(found := found if len(found) == 1 else names.matches(word)) != 1:
        raise ShaplineError(names.complaint(word, found))
    return found[0]


def plain_number(value: float) -> float:
    return int(value) if value % 1 == 0 and abs(value) < 2**53 else float(value)
