"""Making the real Gymnasium environment, and reading what it says of itself."""

import inspect
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator

from ..core.errors import ShaplineError, missing_extra
from ..core.user_code import load_callable, split_reference, user_failure
from ..core.workers import WorkerPool
from .catalogue import register_bundled
from .decoding import decoded_task
from .generators import borrowed, seed_generators
from .metadata import with_metadata_names
from .names import with_known_names
from .numbering import numbered_from_zero
from .packages import prefixed_id
from .protocol import mask_method
from .spaces import codec_of
from .spec import DEFAULT_STEP_CAP, EnvInfo, EnvSpec


def make_environment(spec: EnvSpec, render: bool = False) -> gym.Env[Any, Any]:
    """The environment as Gymnasium gives it: no time feature, and perhaps no time limit.

    A limit that it does have is moved to ``spec.max_steps``, which may be longer.
    Call this in a worker when ``spec.runs_code``.
    """
    register_bundled()
    kwargs = spec.kwargs | ({"render_mode": "rgb_array"} if render else {})
    try:
        with warnings.catch_warnings(), borrowed():
            warnings.simplefilter("ignore")  # Notices of newer versions, and Box2D's on import.
            env = _construct(spec.name, kwargs)
    except gym.error.UnregisteredEnv as error:
        raise _unknown_id(spec.name, error) from error
    except (Exception, SystemExit) as error:
        if isinstance(error, gym.error.DependencyNotInstalled):
            for extra in ("box2d", "mujoco"):
                if extra in str(error).lower():
                    raise missing_extra(spec.name, extra) from error
        for key in spec.kwargs if isinstance(error, TypeError) else ():
            if f"unexpected keyword argument {key!r}" in str(error):
                raise _unknown_argument(spec.name, key) from error
        raise user_failure(f"Making {spec.name}", error) from error
    if not isinstance(env, gym.Env):
        raise ShaplineError(f"{spec.name} gave {type(env).__name__}, not a Gymnasium environment.")
    if spec.max_steps:
        for limit in _time_limits(env):
            limit._max_episode_steps = spec.max_steps
    return env


def _unknown_id(name: str, error: Exception) -> ShaplineError:
    # Gymnasium's own advice is better where it knows the task, in another version.
    if isinstance(error, gym.error.VersionNotFound) or ":" in name:
        return ShaplineError(f"There is no environment {name}. {error}")
    if prefixed := prefixed_id(name):
        advice = f"Its package is installed, but must be imported first: give {prefixed}."
    else:
        advice = f"{error} If a package registers it, give it as package:{name}."
    return ShaplineError(f"There is no environment {name}. {advice}")


def _unknown_argument(name: str, key: str) -> ShaplineError:
    advice = "Check its spelling, or leave it out."
    if name in gym.registry:
        maker: Any = gym.registry[name].entry_point
        parameters = inspect.signature(load_env_creator(maker) if isinstance(maker, str) else maker)
        known = [
            each.name
            for each in parameters.parameters.values()
            if each.name != "render_mode" and each.kind != each.VAR_KEYWORD
        ]
        advice = f"It takes: {', '.join(known)}." if known else "Leave it out."
    return ShaplineError(f"{name} has no argument {key!r}. {advice}")


def _construct(name: str, kwargs: dict[str, Any]) -> object:
    """Every copy is the same, even if its file or its constructor draws random numbers."""
    seed_generators(0)
    if reference := split_reference(name):
        factory = load_callable(*reference)
        seed_generators(0)
        return factory(**kwargs)
    if name.lower().endswith(".py"):
        raise ShaplineError(f"Name the function or class in the file too, as {name}:make.")
    if ":" in name and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    if name in gym.registry and "mujoco" in str(gym.registry[name].entry_point):
        with suppress(ImportError):
            import mujoco

            # Otherwise each warning is printed, and logged to a file in the working folder.
            mujoco.set_mju_user_warning(lambda text: None)
    return gym.make(name, disable_env_checker=True, **kwargs)


def _time_limits(env: gym.Env[Any, Any]) -> Iterator[Any]:
    """Its TimeLimit wrappers, which offer their limit only as a private attribute."""
    while isinstance(env, gym.Wrapper):
        if isinstance(env, gym.wrappers.TimeLimit):
            yield env
        env = env.env


def own_time_limit(env: gym.Env[Any, Any]) -> int | None:
    return min((limit._max_episode_steps for limit in _time_limits(env)), default=None)


def read_info(spec: EnvSpec, env: gym.Env[Any, Any]) -> EnvInfo:
    observation = codec_of(getattr(env, "observation_space", None), "observation", spec.name)
    action = codec_of(getattr(env, "action_space", None), "action", spec.name)
    task = with_known_names(decoded_task(env, observation, action, spec.name), env.unwrapped)
    task, notes = with_metadata_names(task, env.metadata)
    if spec.from_zero:
        task = numbered_from_zero(task)
    if spec.time_feature:
        task = task.with_time_feature()
    limit = spec.max_steps or own_time_limit(env)
    # Asking a wrapper for its spec would copy every argument.
    registered = next(_time_limits(env), None) if env.unwrapped.spec else None
    return EnvInfo(
        task,
        max_steps=limit or DEFAULT_STEP_CAP,
        capped=limit is None,
        can_render="rgb_array" in env.metadata.get("render_modes", ()),
        frame_rate=float(env.metadata.get("render_fps") or 30),
        notes=notes,
        has_masks=mask_method(env) is not None,
        reward_threshold=getattr(env.unwrapped.spec, "reward_threshold", None),
        registered_steps=registered and registered._max_episode_steps,
    )


def describe(spec: EnvSpec, pool: WorkerPool) -> EnvInfo:
    """Task, time limit and rendering of an environment. A user's own is made in a worker."""
    return pool.call(_describe_here, spec) if spec.runs_code else _describe_here(spec)


def _describe_here(spec: EnvSpec) -> EnvInfo:
    # Not closed: an environment's close() quits pygame for every other one in the process.
    return read_info(spec, make_environment(spec))
