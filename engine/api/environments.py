"""Environments as a script names them, and the processes that can run them."""

import json
import re
import secrets
from collections.abc import Callable, Mapping
from typing import Any

from ..agents.function import LiveFunctionAgent
from ..agents.side_files import GYMNASIUM_STACK
from ..core.errors import ShaplineError
from ..core.workers import WorkerPool
from ..environments.catalogue import BUNDLED, SHAPES, successor
from ..environments.spec import EnvSpec

Environment = str | Callable[..., Any]

_NAMESPACE = "live"
# Wrappers that Gymnasium and Stable-Baselines3 add, and that a policy does not notice.
_TRANSPARENT = frozenset(
    {"Monitor", "OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics", "TimeLimit"}
)


def environment_spec(env: Environment | None, kwargs: Mapping[str, Any] | None) -> EnvSpec | None:
    if env is None:
        if kwargs:
            raise ShaplineError("env_kwargs are the arguments of env. Give that too.")
        return None
    if not (isinstance(env, str) or callable(env)):
        raise ShaplineError(
            f"env is an id or a function that makes an environment, not a {type(env).__name__}: "
            "episodes run side by side, each in its own. Write env=lambda: gym.make(...)."
        )
    try:
        arguments = json.loads(json.dumps(dict(kwargs or {})))
    except (TypeError, ValueError) as error:
        raise ShaplineError(
            f"env_kwargs take JSON values. {error}. Pass others inside a function given as env."
        ) from error
    return EnvSpec(env if isinstance(env, str) else _registered(env), arguments)


def _registered(factory: Callable[..., Any]) -> str:
    """An id of its own for a function, since every stage names an environment by a string."""
    import gymnasium as gym

    name = re.sub(r"\W", "", getattr(factory, "__name__", ""), flags=re.ASCII) or "environment"
    # Random, so that a saved project never finds another session's function under its id.
    identifier = f"{_NAMESPACE}/{name}.{secrets.token_hex(3)}"
    gym.register(identifier, factory, order_enforce=False)
    return identifier


def environment_of_model(model: Any) -> EnvSpec | None:
    """The registered environment that a live model trains in, if its id says all about it."""
    import gymnasium as gym

    envs = model.get_env()
    spec = envs.get_attr("spec", 0)[0] if envs else None
    if spec is None or spec.id not in gym.registry:
        return None
    names = {wrapper.name for wrapper in spec.additional_wrappers} - _TRANSPARENT
    if names and names - {"FlattenObservation"} != {GYMNASIUM_STACK}:  # A stack is applied anew.
        return None
    registered = gym.registry[spec.id]
    try:
        kwargs = {
            key: value
            for key, value in spec.kwargs.items()
            if key != "render_mode" and (key, value) not in registered.kwargs.items()
        }
        json.dumps(kwargs)
    except (TypeError, ValueError):
        return None
    steps = spec.max_episode_steps
    return EnvSpec(
        spec.id, kwargs, max_steps=None if steps == registered.max_episode_steps else steps
    )


def pool_for(spec: EnvSpec | None, workers: int | None, agent: object = None) -> WorkerPool:
    """Workers know Gymnasium's own ids and can import code. Anything else runs in this one."""
    if workers is not None and (not isinstance(workers, int) or workers < 0):
        raise ShaplineError(f"workers must be a whole number, 0 or more, not {workers!r}.")
    known = {*SHAPES, *BUNDLED}
    portable = spec is None or spec.runs_code or spec.name in known or successor(spec.name)
    return WorkerPool(workers if portable and not isinstance(agent, LiveFunctionAgent) else 0)
