"""Which states get which mark, so that both plots and their legend agree."""

from ...engine.core.arrays import Array
from ...engine.tasks.outputs import Amount
from ..model.workspace import Workspace
from .marks import AGREES, BOUNDARY, DISAGREES, Mark, by_action, by_level, output_range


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
    """The explained states by the agent's value of the output in them, or by their cluster's."""
    selection, analysis = workspace.selection, workspace.session.analysis
    if by_cluster and analysis:
        clustering = analysis.clusterings[selection.output]
        values = clustering.cluster_actions[clustering.clusters]
    else:
        values = agent_actions(workspace)[:, selection.output]
    if isinstance(selection.on_show, Amount):
        return by_level(values, colour_range(workspace))
    return by_action(values, selection.span.start)


def boundary_class(workspace: Workspace) -> dict[Mark, Array]:
    analysis, output = workspace.session.analysis, workspace.selection.output
    return {Mark(BOUNDARY): analysis.clusterings[output].boundary} if analysis else {}


def disagreement_classes(workspace: Workspace) -> tuple[dict[Mark, Array], dict[Mark, Array]]:
    """The explained states in which the rule sets the output as the agent does, and the others."""
    rule, explanation = workspace.session.rule, workspace.session.explanation
    assert rule and explanation
    differ = rule.task.disagreements(agent_actions(workspace), rule.act(explanation.states))
    own = differ[:, workspace.selection.output]
    return {AGREES: ~own}, {DISAGREES: own}
