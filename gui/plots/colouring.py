"""Which states get which mark, so that both plots and their legend agree."""

from ...engine.core.arrays import Array
from ...engine.insight.maps import disagree
from ..model.workspace import Workspace
from .marks import AGREES, BOUNDARY, DISAGREES, Mark, by_action, by_level, output_range


def colour_range(workspace: Workspace) -> tuple[float, float]:
    """What the colour map of the chosen continuous output spans."""
    signature, explanation = workspace.session.signature, workspace.session.explanation
    assert signature and explanation
    output = workspace.selection.output
    return output_range(signature.actions[output], explanation.output[:, output])


def state_classes(workspace: Workspace, by_cluster: bool) -> dict[Mark, Array]:
    """The explained states by the agent's action in them, or by that of their cluster."""
    session = workspace.session
    signature, explanation, analysis = session.signature, session.explanation, session.analysis
    assert signature and explanation
    if by_cluster and analysis:
        actions = analysis.cluster_actions[analysis.clusters]
    else:
        actions = explanation.output.argmax(axis=1) if signature.discrete else explanation.output
    if signature.discrete:
        return by_action(actions)
    return by_level(actions[:, workspace.selection.output], colour_range(workspace))


def boundary_class(workspace: Workspace) -> dict[Mark, Array]:
    analysis = workspace.session.analysis
    return {Mark(BOUNDARY): analysis.boundary} if analysis else {}


def disagreement_classes(workspace: Workspace) -> tuple[dict[Mark, Array], dict[Mark, Array]]:
    """The explained states in which the rule acts as the agent does, and the others."""
    rule, explanation = workspace.session.rule, workspace.session.explanation
    assert rule and explanation
    output = explanation.output
    differ = disagree(rule.act(explanation.states), output, rule.signature, output)
    return {AGREES: ~differ}, {DISAGREES: differ}
