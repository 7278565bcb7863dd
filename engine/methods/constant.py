"""The rule that reads nothing."""

from ..core.arrays import Array
from ..rules.formulas import Sum
from ..rules.model import Action, Formulas, Rule, Tree
from ..scores.held_out import usual_value
from ..tasks.outputs import Choice
from ..tasks.task import Task


def constant_rule(task: Task, actions: Array) -> Rule:
    """For each output, what agrees best with these actions (m, o)."""
    values = map(usual_value, task.outputs, actions.T)
    leaves = (
        Action(int(value)) if isinstance(o, Choice) else Formulas((Sum((), float(f"{value:.3g}")),))
        for o, value in zip(task.outputs, values, strict=True)
    )
    return Rule(tuple(Tree((i,), leaf) for i, leaf in enumerate(leaves)), task)
