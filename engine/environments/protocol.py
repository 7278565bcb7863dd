"""What `reset` and `step` must give, and what to say when an environment gives something else."""

from typing import Any

import gymnasium as gym

from ..core.errors import ShaplineError
from ..tasks.codec import Misfit

_OLD_GYM = "If it was written for the old Gym, update it, or wrap it with Shimmy."


def first_observation(name: str, env: gym.Env[Any, Any], seed: int | None) -> Any:
    """Reset the environment."""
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
    return result[0]


def wrong_observation(name: str, misfit: Misfit) -> ShaplineError:
    return ShaplineError(f"{name} gave an observation unlike its observation_space: {misfit}.")


def wrong_step(name: str) -> ShaplineError:
    return ShaplineError(
        f"The step of {name} must return (observation, reward, terminated, truncated, info). "
        + _OLD_GYM
    )
