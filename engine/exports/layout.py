"""How exported code that has only flat arrays takes an observation and gives an action."""

from collections.abc import Iterator

from ..rules.model import Rule
from ..rules.text import format_number
from ..tasks.codec import Part
from ..tasks.outputs import Choice
from ..tasks.task import Task


def input_width(task: Task) -> int:
    """A value for each feature, but a Discrete observation is one-hot."""
    space = task.state_space
    return space.one_hot_width + task.time_feature if space else len(task.unmasked.features)


def mask_note(task: Task, name: str) -> str:
    """What the argument or the input of this name holds."""
    order = ", one choice after another" * (len(task.outputs) > 1)
    return (
        f"{name} is what the environment's action_masks gives: for each of the {task.n_scores} "
        f"actions{order}, whether it is allowed. One that is not is passed over. If the rule has "
        "no other, it takes the first that is allowed, or else the first of all."
    )


def named_input_notes(task: Task) -> Iterator[str]:
    """For code that has an input for each feature, and so takes no one-hot state."""
    if any(feature.is_category for feature in task.own_features):
        yield "A category is one value: the environment's own number for it."
    if task.time_feature:
        name = task.own_features[-1].name
        yield f"{name} is the share of the episode that remains: 1 - step / max_steps."
    if task.masked:
        yield mask_note(task, "The list of can_ inputs")


def memory_note(rule: Rule, start: str, floats: bool = True) -> str:
    """``start`` says how to begin an episode."""
    pace = f", every {format_number(rule.period)} s" * (rule.period != 1)
    lasting = " A NaN stays in a smoothed value or a total until then." * (
        floats and not rule.fail_safe
    )
    return (
        f"Memory: the rule remembers earlier steps, so run it exactly once at each step{pace}. "
        f"At the start of each episode, and after a gap in time, {start}.{lasting}"
    )


def state_numbers(space: Part) -> range:
    """The environment's number for each state of a Discrete space."""
    return range(int(space.low[0]), int(space.high[0]) + 1)


def state_rows(space: Part) -> list[tuple[int, ...]]:
    """The features in each state, and then a row for no state, in which each has no valid value."""
    rows = [tuple(map(int, row)) for row in space.table] or [(k,) for k in state_numbers(space)]
    return [*rows, tuple(min(column) - 1 for column in zip(*rows, strict=True))]


def only_chooses(task: Task) -> bool:
    """Whether an action is an array of integers, and not of floats."""
    return all(isinstance(output, Choice) for output in task.outputs)


def action_shape(task: Task) -> tuple[int, ...]:
    """The action space's own, or a value for each output if it is a Dict or a Tuple."""
    return task.action.only.shape if task.action.only else (len(task.outputs),)


def places(task: Task, role: str) -> list[str]:
    """Where each column of the "obs" or the "action" is in its Dict or Tuple, if it has one."""
    codec = task.observation if role == "obs" else task.action
    found = [
        part.place + f"[{entry}]" * (part.width > 1) if part.path else ""
        for part in codec.parts
        for entry in range(part.width)
    ]
    return found + [""] * (task.time_feature and role == "obs")
