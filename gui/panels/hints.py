"""What the rule's box and the checks' fields suggest, in the task's own names."""

import math

from ...engine.rules.formulas import Among, Inequality, Sum, Test
from ...engine.rules.names import Scope, action_spellings, spellings
from ...engine.rules.text import INDENT, Notation
from ...engine.tasks.outputs import Choice
from ...engine.tasks.task import Task

_OUTPUTS_SHOWN = 6


def example_test(task: Task) -> str:
    """A test of the first feature."""
    feature = task.features[0]
    test: Test
    if feature.is_category:
        test = Among.raised(0) if feature.is_flag else Among(0, (feature.codes[0],))
    else:
        middle = (feature.low + feature.high) / 2
        threshold = middle if math.isfinite(middle) and not feature.low < 0 < feature.high else 0
        test = Inequality(Sum.column(0, -float(f"{threshold:.3g}")))
    return Notation(Scope(task)).test(test)


def example_outcome(task: Task) -> str:
    """Something that a check may ask of the first output."""
    name = spellings(task.output_names, "a")[0]
    if not isinstance(task.outputs[0], Choice):
        return f"{name} <= 0"
    action = action_spellings(task, 0)[-1]
    return action if len(task.outputs) == 1 else f"{name} == {action}"


def example_rule(task: Task) -> str:
    """A rule that reads, if the task has only a few outputs."""
    scope, names, lines = Scope(task), spellings(task.output_names, "a"), []
    numbers = [scope.spellings[i] for i, each in enumerate(task.features) if each.is_ordered]
    for index, output in enumerate(task.outputs[:_OUTPUTS_SHOWN]):
        if not isinstance(output, Choice):
            lines.append(f"{names[index]} = {f'clip(-2*{numbers[0]})' if numbers else 0}")
            continue
        actions = action_spellings(task, index)
        tree = [f"if {example_test(task)}:", INDENT + actions[-1], "else:", INDENT + actions[0]]
        if len(task.outputs) == 1:
            lines += tree
        else:
            lines += [f"{names[index]}:", *(INDENT + x for x in (actions[:1] if index else tree))]
    return "\n".join(lines)
