"""A task's actions as Stable-Baselines3 sends them: from 0, wherever their space starts."""

from dataclasses import replace

from ..tasks.codec import Codec, Part
from ..tasks.naming import unnamed_choice
from ..tasks.outputs import Choice, Output
from ..tasks.task import Task


def numbered_from_zero(task: Task) -> Task:
    """A name stays with its number, so a number that the space lacks is called after itself."""
    pairs = zip(task.outputs, task.first_actions, strict=True)
    outputs = tuple(_renamed(output, int(first)) for output, first in pairs)
    return replace(task, outputs=outputs, action=Codec(tuple(map(_shifted, task.action.parts))))


def _shifted(part: Part) -> Part:
    if part.kind == "Box":
        return part
    return replace(part, low=(0.0,) * part.size, high=tuple(n - 1.0 for n in part.counts))


def _renamed(output: Output, first: int) -> Output:
    if not isinstance(output, Choice) or output == unnamed_choice(output.n_scores, output.name):
        return output
    names = dict(enumerate(output.actions, first))
    return Choice(output.name, tuple(names.get(i, f"a{i}") for i in range(output.n_scores)))
