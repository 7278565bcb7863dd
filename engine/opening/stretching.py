"""Whether an ONNX graph's output in [−1, 1] was stretched to the action's bounds, found by play."""

from dataclasses import replace

from ..agents.agent import LoadedAgent
from ..agents.binding import ABOUT_ENVIRONMENT
from ..agents.candidates import Answer
from ..agents.onnx_graph import Ending, OnnxAgent
from ..core.errors import ShaplineError
from ..core.workers import WorkerPool
from .playoff import playoff
from .question import ASK
from .request import Request

_SQUASHES: dict[str | None, Ending] = {"stretch": "stretch", "clip": "clip"}


def with_ending_settled(loaded: LoadedAgent, request: Request, pool: WorkerPool) -> LoadedAgent:
    """It is stretched unless the user says otherwise, or it plays clearly better as it is."""
    agent, spec, flag = loaded.agent, loaded.environment, request.wording.activation
    assert isinstance(agent, OnnxAgent)

    def ended(ending: Ending) -> LoadedAgent:
        changed = replace(loaded, agent=replace(agent, ending=ending))
        if spec is None:
            return changed
        stale, fresh = (each.agent.remarks(spec.name).notes for each in (loaded, changed))
        kept = [note for note in loaded.notes if not note.endswith(stale)]
        return replace(changed, notes=(*kept, *(ABOUT_ENVIRONMENT + note for note in fresh)))

    if request.activation:
        answer = Answer() if request.activation == ASK else Answer.read(request.activation)
        if answer.activations or answer.network or answer.squash not in _SQUASHES:
            raise ShaplineError(
                f"{loaded.name} says how it acts. For a graph, {flag} can only be squash=stretch "
                "or squash=clip."
            )
        return ended(_SQUASHES[answer.squash])
    if spec is None or agent.ending != "either" or not agent.stretched.any():
        return loaded
    options = ended("stretch"), ended("clip")
    result = playoff([each.agent for each in options], request.adjusted(spec), pool)
    stretched, plain = (f"{returns.mean():.1f}" for returns in result.returns)
    guess = (
        f"The graph does not say whether its output is stretched to the bounds. It returns "
        f"{stretched} if so, and {plain} if not."
    )
    chosen = options[result.best or 0]
    if result.best is not None:
        return replace(chosen, notes=(*chosen.notes, f"{guess} The better is taken."))
    advice = f"That cannot tell, so it is stretched. If that is wrong, give {flag} squash=clip."
    return replace(chosen, warnings=(*chosen.warnings, f"{guess} {advice}"))
