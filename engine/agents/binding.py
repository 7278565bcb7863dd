"""Joining an agent to an environment, once their spaces are seen to agree."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..core.errors import ShaplineError
from ..core.limits import check_widths
from ..core.workers import WorkerPool
from ..environments.catalogue import SHAPES, up_to_date
from ..environments.spec import EnvSpec
from ..tasks.naming import unnamed_amounts, unnamed_choice
from ..tasks.outputs import Amount, Output
from ..tasks.task import Task
from .agent import Agent, LoadedAgent
from .black_box import BlackBoxAgent
from .inputs import flat_width, is_flat
from .network import NetworkAgent
from .onnx_graph import OnnxAgent

# Starts each remark on the environment, so that binding another can take those away.
ABOUT_ENVIRONMENT = "Environment: "


def with_environment(loaded: LoadedAgent, env: EnvSpec, pool: WorkerPool) -> LoadedAgent:
    """The agent in ``env``. A retired id is replaced, and a time feature is kept.

    This runs the Python that ``env`` names, in a worker. It does not run the agent's function,
    which may come from a project that the user has not confirmed.
    """
    notes: list[str] = []
    warnings: list[str] = []
    if (newer := up_to_date(env)).name != env.name:
        notes.append(
            f"{env.name} is retired, so {newer.name} is used. "
            "Returns may differ from those in training."
        )
        env = newer
    task = _describe(env, loaded.agent, pool, notes, warnings)
    lacks_one = flat_width(task) + 1 == flat_width(loaded.task)
    if loaded.task.time_feature and not task.time_feature and lacks_one:
        env, task = replace(env, time_feature=True), task.with_time_feature()
    if env.time_feature:
        notes.append("the time feature is added as the last input.")
    check_widths(env.name, flat_width(task), task.n_scores)
    agent = loaded.agent.fitted(task, env.name)
    if isinstance(agent, OnnxAgent):
        agent.try_on(env.name, pool)
    notes += _wrappers_assumed(agent, env.name)
    if isinstance(agent, NetworkAgent) and not _has_same_bounds(agent):
        warnings.append(
            f"the agent's action bounds differ from {env.name}'s. "
            "If it was trained behind a wrapper, give that with --env file.py:factory."
        )
    remarks = _renewed(loaded.notes, notes), _renewed(loaded.warnings, warnings)
    return LoadedAgent(loaded.name, agent, env, *remarks)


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
    if info.capped:
        notes.append(
            f"{env.name} has no time limit, so episodes end after {info.max_steps:,} steps."
        )
    notes += info.notes
    return info.task


def _task_from_tables(env: EnvSpec, agent: Agent) -> Task:
    from ..environments.names import with_names_of_id

    (features, count, discrete), own = SHAPES[env.name], agent.task
    outputs: tuple[Output, ...] = (unnamed_choice(count),) if discrete else unnamed_amounts(count)
    if isinstance(agent, NetworkAgent):
        if env.kwargs:  # Arguments may change the shape.
            features, outputs = flat_width(own) - env.time_feature, own.outputs
        elif not discrete and agent.bounds is not None and own.n_scores == count:
            outputs = own.outputs  # For their bounds.
    task = with_names_of_id(Task.flat(features, outputs), env.name)
    return task.with_time_feature() if env.time_feature else task
