"""Joining an agent to an environment, once their spaces are seen to agree."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..core.errors import ShaplineError
from ..core.limits import check_widths
from ..core.workers import WorkerPool
from ..environments.catalogue import SHAPES
from ..environments.spec import EnvSpec, lacks_masks
from ..tasks.features import Feature
from ..tasks.naming import unnamed_amounts, unnamed_choice
from ..tasks.outputs import Amount, Output
from ..tasks.task import Task
from .agent import Agent, LoadedAgent
from .black_box import BlackBoxAgent
from .contact_forces import environment_for, with_forces_as_trained
from .inputs import flat_width, is_flat
from .network import NetworkAgent
from .onnx_graph import OnnxAgent
from .stacks import fitted_or_stacked
from .traces import HOW_TO_GIVE_STATISTICS, Traces, differing_bounds, sign_of_normalising

# Starts each remark on the environment, so that binding another can take those away.
ABOUT_ENVIRONMENT = "Environment: "


def with_environment(loaded: LoadedAgent, env: EnvSpec, pool: WorkerPool) -> LoadedAgent:
    """The agent in ``env``. A retired id is replaced, and a time feature is kept.

    This runs the Python that ``env`` names, in a worker. It does not run the agent's function,
    which may come from a project that the user has not confirmed.
    """
    notes: list[str] = []
    warnings: list[str] = []
    before, newer = loaded.environment, environment_for(loaded, env)
    if is_retired := newer.name != env.name:
        notes.append(
            f"{env.name} is retired, so {newer.name} is used. "
            "Returns may differ from those in training."
        )
    from_zero = isinstance(loaded.agent, NetworkAgent) and loaded.agent.from_zero
    env = replace(newer, from_zero=from_zero)
    if before and before.is_called(env.name) and env.time_feature:
        env = replace(env, horizon=env.horizon or before.horizon)
    task = _describe(env, loaded.agent, pool, notes, warnings)
    lacks_one = flat_width(task) + 1 == flat_width(loaded.task)
    if loaded.task.time_feature and not task.time_feature and lacks_one:
        env, task = replace(env, time_feature=True), task.with_time_feature()
    check_widths(env.name, flat_width(task), task.n_scores)
    agent, stack = fitted_or_stacked(loaded, task, env.name)
    env = replace(env, time_feature=agent.task.time_feature)
    if env.time_feature:
        notes.append("the time feature is added as the last input.")
    if isinstance(agent, OnnxAgent):
        agent.try_on(env.name, pool)
    own = agent.remarks(env.name)
    notes += (*_wrappers_assumed(agent, env.name), *own.notes)
    warnings += own.warnings
    if isinstance(agent, NetworkAgent) and not _has_same_bounds(agent):
        warnings.append(
            f"the agent's action bounds differ from {env.name}'s. "
            "If it was trained behind a wrapper, give that with --env file.py:factory."
        )
    if loaded.traces and isinstance(agent, NetworkAgent):
        warnings += _against_traces(loaded.traces, agent, env.name)
        if agent.task.action.only and agent.task.first_actions.any():
            notes.append(
                f"the agent's actions start at 0, and {env.name}'s do not. They are shifted, as a "
                "wrapper must have done in training."
            )
    remarks = (
        _renewed(loaded.notes + stack.notes, notes),
        _renewed(loaded.warnings + stack.warnings, warnings),
    )
    bound = LoadedAgent(
        loaded.name, agent, env, *remarks, traces=loaded.traces, sources=loaded.sources
    )
    return bound if before else with_forces_as_trained(bound, is_retired)


def with_tried_environment(loaded: LoadedAgent, env: EnvSpec, pool: WorkerPool) -> LoadedAgent:
    """`with_environment` for a function that the user has just named, which is tried at once."""
    loaded = with_environment(loaded, env, pool)
    assert isinstance(loaded.agent, BlackBoxAgent)
    loaded.agent.try_on(env.name, pool)
    return loaded


def with_feature_count(loaded: LoadedAgent, n_features: int, pool: WorkerPool) -> LoadedAgent:
    """Settle how many inputs a function takes, where no environment says: it has none until then.

    Any other agent is returned as it is.
    """
    if loaded.task.features or not isinstance(loaded.agent, BlackBoxAgent):
        return loaded
    check_widths("The state", n_features)
    return replace(loaded, agent=loaded.agent.alone(Task.flat(n_features, ()), pool))


def _renewed(remarks: tuple[str, ...], on_environment: list[str]) -> tuple[str, ...]:
    kept = [remark for remark in remarks if not remark.startswith(ABOUT_ENVIRONMENT)]
    return (*kept, *(ABOUT_ENVIRONMENT + remark for remark in on_environment))


def _wrappers_assumed(agent: Agent, name: str) -> Iterator[str]:
    """A note for each way in which the agent's spaces stand for the environment's."""
    task = agent.task
    if isinstance(agent, NetworkAgent | OnnxAgent) and agent.flat_input and not is_flat(task):
        yield (
            f"the agent takes one vector, so the observation of {name} is flattened as "
            "Gymnasium's FlattenObservation does it."
        )
    ends_in_box = isinstance(agent, NetworkAgent) and agent.bounds is not None
    if ends_in_box and not all(isinstance(output, Amount) for output in task.outputs):
        yield (
            "the agent gives one vector, with a score for each action of a choice. "
            "The highest is taken."
        )


def _against_traces(traces: Traces, agent: NetworkAgent, name: str) -> Iterator[str]:
    if differing := differing_bounds(traces, agent.task.observation):
        yield f"the bounds differ from {name}'s: in training {differing}. Check the environment."
    sign = sign_of_normalising(traces, agent.task.observation, name in SHAPES)
    if sign and not agent.normalisations:
        yield (
            f"the agent's normalisation statistics may be missing: {sign}, as behind Gymnasium's "
            f"NormalizeObservation. {HOW_TO_GIVE_STATISTICS}"
        )


def _has_same_bounds(agent: NetworkAgent) -> bool:
    return agent.bounds is None or all(
        np.allclose(own[:, 0], [output.low, output.high], rtol=1e-4)
        for output, own in agent.task.by_output(agent.bounds)
        if isinstance(output, Amount)
    )


def _describe(
    env: EnvSpec, agent: Agent, pool: WorkerPool, notes: list[str], warnings: list[str]
) -> Task:
    """The environment's task. A missing extra stops episodes, but not work on given states."""
    from gymnasium.error import DependencyNotInstalled

    from ..environments.make import describe

    try:
        info = describe(env, pool)
    except ShaplineError as error:
        uninstalled = isinstance(error.__cause__, DependencyNotInstalled | ImportError)
        if not uninstalled or env.name not in SHAPES:
            raise
        warnings.append(str(error))
        return _task_from_tables(env, agent)
    if agent.task.masked and not info.has_masks:
        raise lacks_masks(env.name)
    takes_masks = info.has_masks and isinstance(agent, OnnxAgent) and agent.takes_masks
    if info.has_masks and not (agent.task.masked or takes_masks):
        notes.append(f"{env.name} has action_masks, which this agent does not use.")
    notes += info.notes
    return info.task.with_masks(takes_masks)


def _task_from_tables(env: EnvSpec, agent: Agent) -> Task:
    from ..environments.names import with_names_of_id

    (features, count, discrete), own = SHAPES[env.name], agent.task
    outputs: tuple[Output, ...] = (unnamed_choice(count),) if discrete else unnamed_amounts(count)
    if isinstance(agent, NetworkAgent):
        if env.kwargs:  # Arguments may change the shape.
            features, outputs = flat_width(own) - env.time_feature, own.outputs
        elif not discrete and agent.bounds is not None and own.n_scores == count:
            outputs = own.outputs  # For their bounds.
    columns = [Feature(f"s{i}") for i in range(features)]
    if is_flat(own) and not own.state_space and len(own.features) >= features:
        columns = [replace(f, name=f"s{i}") for i, f in enumerate(own.features[:features])]
    task = with_names_of_id(Task.flat(columns, outputs), env.name)
    return task.with_time_feature() if env.time_feature else task
