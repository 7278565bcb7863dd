"""An environment as a policy sees it: flat raw states in and out, and every episode finite."""

import math
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ..core.arrays import Array
from .make import make_environment, read_info
from .protocol import first_observation, state_index, wrong_shape, wrong_step
from .spec import EnvSpec


class Stepper:
    """Steps one real environment. The caller reports its exceptions, with `user_failure`."""

    def __init__(self, spec: EnvSpec, render: bool = False) -> None:
        env = make_environment(spec, render)
        self.info = read_info(spec, env)
        # The time limit is counted here, which spares two calls at every step.
        while type(env) in (gym.wrappers.TimeLimit, gym.wrappers.OrderEnforcing):
            env = env.env  # type: ignore[attr-defined]
        self.env = env
        self.steps = 0
        self.spent = False
        """Whether another episode here might differ from the same one in a new environment."""
        self._name = spec.name
        self._max_steps = self.info.max_steps
        self._time_feature = spec.time_feature
        self._flatten = _flattener(spec.name, env.observation_space)
        self._convert = _action_converter(env.action_space)

    def reset(self, seed: int) -> Array:
        self.steps = 0
        world = getattr(self.env.unwrapped, "world", None)
        observation = first_observation(self._name, self.env, seed)
        # A Box2D world that outlives a reset, as BipedalWalker's does, orders its contacts by
        # what it held before.
        is_box2d = type(world).__name__ == "b2World"
        self.spent = is_box2d and world is getattr(self.env.unwrapped, "world", None)
        return self._state(observation)

    def step(self, action: Any) -> tuple[Array, float, bool]:
        """Takes an index or a row of outputs. Gives the state (n,), the reward, and if it ended."""
        result = self.env.step(self._convert(action))
        try:
            observation, reward, terminated, truncated, _ = result
        except (TypeError, ValueError):
            raise wrong_step(self._name) from None
        self.steps += 1
        ended = terminated or truncated or self.steps >= self._max_steps
        return self._state(observation), float(reward), ended

    def _state(self, observation: Any) -> Array:
        state = self._flatten(observation)
        if self._time_feature:
            return np.append(state, np.float32(1 - self.steps / self._max_steps))
        return state


def _flattener(name: str, space: spaces.Space[Any]) -> Callable[[Any], Array]:
    if isinstance(space, spaces.Discrete):
        return lambda observation: np.eye(1, space.n, state_index(name, space, observation))[0]
    size = math.prod(space.shape or ())

    def flatten(observation: Any) -> Array:
        state = np.asarray(observation)
        if state.size != size:  # One number would be broadcast to every feature.
            raise wrong_shape(name, state.shape, space.shape)
        return state if state.ndim == 1 else state.ravel()

    return flatten


def _action_converter(space: spaces.Space[Any]) -> Callable[[Any], Any]:
    if isinstance(space, spaces.Discrete):
        start = int(space.start)
        return lambda action: int(action) + start
    dtype, shape = space.dtype, space.shape or ()
    return lambda action: np.array(action, dtype).reshape(shape)
