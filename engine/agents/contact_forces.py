"""Whether an agent for Ant or Humanoid was trained with contact forces, or with zeros for them.

Their v2 and v3 gave real forces on MuJoCo 1.5 and zeros on MuJoCo 2.0 (openai/gym#1541), so
the id does not say. Their v4, on which such an agent is run, gives real ones.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from ..environments.catalogue import NO_CONTACT_FORCES, up_to_date
from ..environments.spec import EnvSpec
from .agent import LoadedAgent
from .network import NetworkAgent
from .normalisation import WHOLE
from .traces import Doubt

_ANT = "Ant-v4"
_COLUMNS = {
    _ANT: slice(27, 111),
    "Humanoid-v4": slice(292, 376),
    "HumanoidStandup-v4": slice(292, 376),
}


def environment_for(loaded: LoadedAgent, env: EnvSpec) -> EnvSpec:
    """`up_to_date`, but Ant observes its forces only if a new agent has inputs for them."""
    newer, agent = up_to_date(env), loaded.agent
    if newer.name != _ANT or loaded.environment or not isinstance(agent, NetworkAgent):
        return newer
    has_inputs = agent.widths[0] >= _COLUMNS[_ANT].stop
    return replace(newer, kwargs=({"use_contact_forces": True} if has_inputs else {}) | env.kwargs)


def with_forces_as_trained(loaded: LoadedAgent, was_retired: bool) -> LoadedAgent:
    """For an agent that has just been given its first environment."""
    env, agent = loaded.required_environment(), loaded.agent
    columns = _COLUMNS.get(env.name)
    if columns is None or not isinstance(agent, NetworkAgent) or agent.widths[0] < columns.stop:
        return loaded
    if not env.kwargs.get("exclude_current_positions_from_observation", True):
        columns = slice(columns.start + 2, columns.stop + 2)
    if "contact_force_range" in env.kwargs:
        return loaded
    if loaded.traces is None:  # Not SB3's, so the network itself may still have to be chosen.
        return _by_version(loaded, env) if was_retired else loaded
    had_forces, evidence = _shown_by_file(loaded, agent, columns)
    if had_forces is None:
        return _in_doubt(loaded, agent, columns, was_retired)
    if had_forces and not was_retired:
        return loaded
    note = f"It is given {'real' if had_forces else 'zero'} contact forces, since {evidence}."
    loaded = replace(loaded, notes=(*loaded.notes, note))
    if had_forces:
        return loaded
    if env.name == _ANT:  # This also takes their cost out of the reward, as in training.
        return replace(loaded, environment=replace(env, kwargs=env.kwargs | NO_CONTACT_FORCES))
    return replace(loaded, agent=_blind(agent, columns))


def _by_version(loaded: LoadedAgent, env: EnvSpec) -> LoadedAgent:
    if env.name == _ANT:
        env = replace(env, kwargs=env.kwargs | NO_CONTACT_FORCES)
    warning = (
        f"It is given {'zero' if env.name == _ANT else 'real'} contact forces. Its own version of "
        "the task had real ones on MuJoCo 1.5 and zeros on 2.0, so check its score."
    )
    return replace(loaded, environment=env, warnings=(*loaded.warnings, warning))


def _in_doubt(
    loaded: LoadedAgent, agent: NetworkAgent, columns: slice, was_retired: bool
) -> LoadedAgent:
    """The usual case for its id, until play shows otherwise."""
    doubt = Doubt((("zero contact forces", partial(_blind, columns=columns)),))
    if was_retired:
        warning = "It is given zero contact forces, as on MuJoCo 2.0. Its file does not tell."
        doubt = Doubt((("real contact forces", lambda _: agent),), warning)
        loaded = replace(loaded, agent=_blind(agent, columns), warnings=(*loaded.warnings, warning))
    traces = loaded.traces
    return replace(loaded, traces=traces and replace(traces, doubts=(doubt, *traces.doubts)))


def _shown_by_file(
    loaded: LoadedAgent, agent: NetworkAgent, columns: slice
) -> tuple[bool | None, str]:
    if agent.normalisations:
        return bool(agent.normalisations[0].mean[columns].any()), "its statistics show that"
    last = loaded.traces.last_states.get(WHOLE) if loaded.traces else None
    if last is not None and last[:, columns].any():
        return True, "its last state in training has them"
    # torch starts each weight within ±1/√inputs, and an input of zero never moves it.
    limit, weights = (1 + 1e-6) / np.sqrt(agent.widths[0]), np.abs(agent.layers[0].weight)
    if weights[:, columns].max() <= limit < weights.max():
        return False, "its weights for them were never trained"
    return None, ""


def _blind(agent: NetworkAgent, columns: slice) -> NetworkAgent:
    """The agent that acts as if these inputs were zero."""
    zeros = np.zeros(agent.widths[0])
    for normalise in agent.normalisations:
        zeros = normalise(zeros)
    first, *others = agent.layers
    bias = (first.bias + first.weight[:, columns] @ zeros[columns]).astype(np.float32)
    weight = first.weight.copy()
    weight[:, columns] = 0
    return replace(agent, layers=(replace(first, weight=weight, bias=bias), *others))
