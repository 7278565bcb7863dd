"""Joining an agent to an environment, once their shapes are seen to agree."""

import math
from dataclasses import replace

import numpy as np

from ..core.errors import ShaplineError
from ..core.limits import check_widths
from ..core.signature import Signature
from ..core.workers import WorkerPool
from ..environments.catalogue import SHAPES, Shape, up_to_date
from ..environments.spec import TIME_FEATURE, EnvSpec, with_time_feature
from .agent import Agent, Subject
from .black_box import BlackBoxAgent
from .network import NetworkAgent
from .onnx_graph import OnnxAgent

# Starts each remark on the environment, so that binding another can take those away.
ABOUT_ENVIRONMENT = "Environment: "


def with_environment(subject: Subject, env: EnvSpec, pool: WorkerPool) -> Subject:
    """The subject in ``env``. A retired id is replaced, and a time feature is kept.

    This runs the Python that ``env`` names, in a worker. It does not run the agent's function,
    which may come from a project that the user has not confirmed.
    """
    notes, warnings = (
        [remark for remark in remarks if not remark.startswith(ABOUT_ENVIRONMENT)]
        for remarks in (subject.notes, subject.warnings)
    )
    if (newer := up_to_date(env)).name != env.name:
        notes.append(
            f"{ABOUT_ENVIRONMENT}{env.name} is retired, so {newer.name} is used. "
            "Returns may differ from those in training."
        )
        env = newer
    agent = subject.agent
    signature = _describe(env, subject, pool, notes, warnings)
    if _has_time_feature(subject) and len(signature.features) + 1 == agent.n_features:
        env = replace(env, time_feature=True)
        signature = with_time_feature(signature)
    if env.time_feature:
        notes.append(f"{ABOUT_ENVIRONMENT}the time feature is added as the last input.")
    check_widths(env.name, len(signature.features), len(signature.actions))
    if isinstance(agent, BlackBoxAgent):
        agent = agent.fitted(signature, env.name)
    if isinstance(agent, OnnxAgent):
        agent.try_on(signature, env.name, pool)
    _check_shapes(agent, signature, env.name)
    bounds = agent.bounds if isinstance(agent, NetworkAgent) else None
    if bounds is not None and not np.allclose(bounds, signature.action_bounds, rtol=1e-4):
        warnings.append(
            f"{ABOUT_ENVIRONMENT}the agent's action bounds differ from {env.name}'s. "
            "If it was trained behind a wrapper, give that with --env file.py:factory."
        )
    return Subject(subject.name, agent, env, signature, tuple(notes), tuple(warnings))


def with_tried_environment(subject: Subject, env: EnvSpec, pool: WorkerPool) -> Subject:
    """`with_environment` for a function that the user has just named, which is tried at once."""
    subject = with_environment(subject, env, pool)
    assert isinstance(subject.agent, BlackBoxAgent)
    subject.agent.try_on(subject.signature, env.name, pool)
    return subject


def with_feature_count(subject: Subject, n_features: int, pool: WorkerPool) -> Subject:
    """Settle how many inputs a function takes, where no environment says: it has none until then.

    Any other subject is returned as it is.
    """
    if subject.agent.n_features or not isinstance(subject.agent, BlackBoxAgent):
        return subject
    check_widths("The state", n_features)
    agent = subject.agent.alone(n_features, pool)
    return replace(subject, agent=agent, signature=own_signature(agent))


def own_signature(agent: Agent, first_action: int = 0, time_feature: bool = False) -> Signature:
    """What is known of the task from the agent alone."""
    signature = Signature.unnamed(agent.n_features, agent.n_outputs, agent.kind != "continuous")
    features, actions = signature.features, signature.actions
    if time_feature and features:
        features = (*features[:-1], TIME_FEATURE)
    if isinstance(agent, NetworkAgent) and agent.bounds is not None:
        actions = tuple(
            replace(action, low=low, high=high)
            for action, (low, high) in zip(actions, agent.bounds.T.tolist(), strict=True)
        )
    return Signature(
        features,
        actions,
        signature.discrete,
        first_action,
        time_feature=time_feature and bool(features),
    )


def _has_time_feature(subject: Subject) -> bool:
    if subject.environment is not None:
        return subject.environment.time_feature
    return subject.signature.features[-1:] == (TIME_FEATURE,)


def _describe(
    env: EnvSpec, subject: Subject, pool: WorkerPool, notes: list[str], warnings: list[str]
) -> Signature:
    """The environment's signature. A missing extra stops episodes, but not work on given states."""
    from gymnasium.error import DependencyNotInstalled

    from ..environments.make import describe

    try:
        info = describe(env, pool)
    except ShaplineError as error:
        uninstalled = isinstance(error.__cause__, DependencyNotInstalled | ImportError)
        if not uninstalled or env.name not in SHAPES:
            raise
        warnings.append(f"{ABOUT_ENVIRONMENT}{error}")
        return _signature_from_tables(env, subject.agent)
    if info.capped:
        notes.append(
            f"{ABOUT_ENVIRONMENT}{env.name} has no time limit, "
            f"so episodes end after {info.max_steps:,} steps."
        )
    return info.signature


def _signature_from_tables(env: EnvSpec, agent: Agent) -> Signature:
    from ..environments.names import with_names_of_id

    shape, own = SHAPES[env.name], own_signature(agent)
    if env.kwargs and isinstance(agent, NetworkAgent):  # Arguments may change the shape.
        shape = Shape(agent.n_features - env.time_feature, agent.n_outputs, own.discrete)
    signature = Signature.unnamed(*shape)
    if len(own.actions) == shape.actions and math.isfinite(own.actions[0].low):
        signature = replace(signature, actions=own.actions)
    signature = with_names_of_id(signature, env.name)
    return with_time_feature(signature) if env.time_feature else signature


def _check_shapes(agent: Agent, signature: Signature, name: str) -> None:
    given = len(signature.features)
    if agent.n_features != given:
        advice = "Give the environment that it was trained in, with --env."
        if agent.n_features == given + 1:
            advice += " If it had a time feature, add --time-feature."
        elif agent.n_features == given - 1 and signature.time_feature:
            advice = "The last is the time feature. Leave out --time-feature."
        raise ShaplineError(
            f"This agent takes {agent.n_features} inputs; {name} gives {given}. {advice}"
        )
    ours = _actions(agent.n_outputs, agent.kind != "continuous")
    theirs = _actions(len(signature.actions), signature.discrete)
    if ours != theirs:
        raise ShaplineError(
            f"This agent has {ours}; {name} takes {theirs}. "
            "Give the environment that it was trained in, with --env."
        )


def _actions(count: int, discrete: bool) -> str:
    return f"{count} {'discrete action' if discrete else 'continuous output'}{'s' * (count != 1)}"
