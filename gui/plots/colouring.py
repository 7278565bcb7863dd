"""Which states get which mark, so that both plots and their legend agree."""

import numpy as np

from ...engine.core.arrays import Array
from ...engine.tasks.outputs import Amount
from ..model.workspace import Workspace
from ..theme import DARK, theme
from ..widgets.legend import Key
from ..wording import significant
from .marks import (
    AGREES,
    BOUNDARY_MARK,
    DISAGREES,
    Mark,
    by_action,
    by_level,
    output_range,
    repeated_mark,
)


def agent_actions(workspace: Workspace) -> Array:
    """In the explained states, (m, o). A log's are those that it recorded."""
    task, explanation = workspace.session.task, workspace.session.explanation
    assert task and explanation
    if workspace.session.log and (analysis := workspace.session.analysis):
        return analysis.actions
    return task.decide(explanation.output)


def colour_range(workspace: Workspace) -> tuple[float, float]:
    """What the colour map spans, while an amount is on show."""
    selection = workspace.selection
    assert isinstance(selection.on_show, Amount)
    return output_range(selection.on_show, agent_actions(workspace)[:, selection.output])


def state_classes(workspace: Workspace, by_cluster: bool) -> dict[Mark, Array]:
    """The explained states by the agent's value of the output in them, or by their cluster."""
    selection, analysis = workspace.selection, workspace.session.analysis
    if by_cluster and analysis:
        clusters = analysis.clusterings[selection.output].clusters
        return {mark: clusters == index for index, mark in enumerate(cluster_marks(workspace))}
    return _classes(workspace, agent_actions(workspace)[:, selection.output])


def cluster_marks(workspace: Workspace) -> list[Mark]:
    """No two are alike. The largest cluster of an action has its mark, and the others a shade."""
    return [_shade(mark, repeat) for mark, repeat, _ in _clusters(workspace)]


def second_cluster_keys(workspace: Workspace) -> list[Key]:
    """For each cluster that does not have its action's own mark."""
    output, keys = workspace.selection.on_show, []
    for own, repeat, action in _clusters(workspace):
        if repeat:
            mark = _shade(own, repeat)
            name = significant(action) if isinstance(output, Amount) else output.text(action)
            keys.append((mark.glyph, mark.colour, f"{name}, cluster {repeat + 1}"))
    return keys


def _clusters(workspace: Workspace) -> list[tuple[Mark, int, float]]:
    """Each one's action's mark, how many larger clusters have that too, and the action."""
    analysis = workspace.session.analysis
    assert analysis
    clustering = analysis.clusterings[workspace.selection.output]
    actions = clustering.cluster_actions
    sizes, found = np.bincount(clustering.clusters, minlength=len(actions)), {}
    for mark, rows in _classes(workspace, actions).items():
        for repeat, index in enumerate(sorted(np.flatnonzero(rows), key=lambda i: -sizes[i])):
            found[index] = mark, repeat, float(actions[index])
    return [found[index] for index in sorted(found)]


def _shade(mark: Mark, repeat: int) -> Mark:
    return repeated_mark(mark, repeat, theme().colours is DARK)


def _classes(workspace: Workspace, values: Array) -> dict[Mark, Array]:
    if isinstance(workspace.selection.on_show, Amount):
        return by_level(values, colour_range(workspace))
    return by_action(values, workspace.selection.span.start)


def boundary_class(workspace: Workspace) -> dict[Mark, Array]:
    analysis, output = workspace.session.analysis, workspace.selection.output
    return {BOUNDARY_MARK: analysis.clusterings[output].boundary} if analysis else {}


def disagreement_classes(workspace: Workspace) -> tuple[dict[Mark, Array], dict[Mark, Array]]:
    """The explained states in which the rule sets the output as the agent does, and the others."""
    rule, explanation = workspace.session.rule, workspace.session.explanation
    assert rule and explanation
    differ = rule.task.disagreements(agent_actions(workspace), rule.act(explanation.states))
    own = differ[:, workspace.selection.output]
    return {AGREES: ~own}, {DISAGREES: own}
