"""What `reset` and `step` must give, and what to say when an environment gives something else."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from ..core.errors import ShaplineError
from ..tasks.codec import Misfit

_OLD_GYM = "If it was written for the old Gym, update it, or wrap it with Shimmy."


def checked_reset(name: str, env: gym.Env[Any, Any], seed: int | None) -> tuple[Any, Any]:
    """The first observation, and its info."""
    try:
        result = env.reset(seed=seed)
    except TypeError as error:
        if "reset() got an unexpected keyword argument" not in str(error):
            raise
        raise ShaplineError(
            f"The reset of {name} must take seed and options. {_OLD_GYM}"
        ) from error
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict | None)):
        raise ShaplineError(f"The reset of {name} must return (observation, info). {_OLD_GYM}")
    return result


def mask_method(env: gym.Env[Any, Any]) -> Callable[[], Any] | None:
    """Its ``action_masks``, from the outermost wrapper that has it, as sb3-contrib finds it."""
    try:
        method = env.get_wrapper_attr("action_masks")
    except AttributeError:
        return None
    return method if callable(method) else None


def read_mask(name: str, given: Any, count: int) -> list[float]:
    """What ``action_masks`` returned, as a flag for each of ``count`` actions."""
    try:
        mask = np.asarray(given)
    except ValueError:  # Lists of different lengths.
        mask = np.asarray(None)
    if mask.size != count or mask.dtype.kind not in "biuf":
        what = f"{mask.size} values" if mask.dtype.kind in "biuf" else f"{given!r:.60}"
        raise ShaplineError(
            f"The action_masks of {name} must return {count} booleans in one array, one for each "
            f"action of each choice. It returned {what}."
        )
    flags: list[float] = (mask.ravel() != 0).astype(float).tolist()
    return flags


def wrong_observation(name: str, misfit: Misfit) -> ShaplineError:
    return ShaplineError(f"{name} gave an observation unlike its observation_space: {misfit}.")


def wrong_step(name: str) -> ShaplineError:
    return ShaplineError(
        f"The step of {name} must return (observation, reward, terminated, truncated, info). "
        + _OLD_GYM
    )
