"""The real environment as Stable-Baselines3 needs it, with its failures put into words."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ..core.arrays import Array
from ..core.child import heartbeat
from ..core.errors import ShaplineError
from ..core.user_code import user_failure
from ..environments.make import make_environment, read_info
from ..environments.protocol import first_observation, state_index, wrong_shape, wrong_step
from ..environments.spec import EnvSpec
from ..rollouts.episodes import check_finite


def diverged() -> ShaplineError:
    return ShaplineError(
        "Training diverged: the network's numbers became NaN or infinite. "
        "Try a lower learning_rate, or normalisation."
    )


class TrainingEnvironment(gym.Wrapper[Any, Any, Any, Any]):
    """Keeps the environment's own spaces where it can, so that the agent works without Shapline.

    Discrete spaces are shifted to start at 0, which Stable-Baselines3 assumes. With the time
    feature, observations are flat. Every episode ends, at ``info.max_steps`` at the latest.
    """

    def __init__(self, recipe: EnvSpec) -> None:
        super().__init__(make_environment(recipe))
        self.info = read_info(recipe, self.env)
        self._recipe = recipe
        self._steps = 0
        self._own_observations, self._own_actions = self.observation_space, self.action_space
        if isinstance(self._own_actions, spaces.Discrete):
            self.action_space = spaces.Discrete(self._own_actions.n)
        if recipe.time_feature:
            low, high = np.array([(f.low, f.high) for f in self.info.signature.features], "f4").T
            self.observation_space = spaces.Box(low, high)
        elif isinstance(self._own_observations, spaces.Discrete):
            self.observation_space = spaces.Discrete(self._own_observations.n)
        heartbeat()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._steps = 0
        try:
            return self._observe(first_observation(self._recipe.name, self.env, seed)), {}
        except (Exception, SystemExit) as error:
            raise user_failure(f"Resetting {self._recipe.name}", error) from error

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        heartbeat()
        if isinstance(self._own_actions, spaces.Discrete):
            action = int(action) + self.info.signature.first_action
        elif not np.isfinite(action).all():
            raise diverged()
        self._steps += 1
        try:
            result = self.env.step(action)
            if not isinstance(result, tuple | list) or len(result) != 5:
                raise wrong_step(self._recipe.name)
            observation, reward, terminated, truncated, _ = result
            observation, reward = self._observe(observation), float(reward)
            truncated = bool(truncated) or self._steps >= self.info.max_steps
            check_finite(self._recipe, "a reward", np.asarray(reward))
            return observation, reward, bool(terminated), truncated, {}
        except (Exception, SystemExit) as error:
            raise user_failure(f"A step of {self._recipe.name}", error) from error

    def _observe(self, observation: Any) -> Any:
        space = self._own_observations
        if isinstance(space, spaces.Discrete):
            index = state_index(self._recipe.name, space, observation)
            return self._timed(np.arange(space.n) == index) if self._recipe.time_feature else index
        values = np.array(observation, dtype=float)  # A copy: some environments reuse theirs.
        if values.shape != space.shape:
            raise wrong_shape(self._recipe.name, values.shape, space.shape)
        check_finite(self._recipe, "an observation", values)
        return self._timed(values) if self._recipe.time_feature else values

    def _timed(self, values: Array) -> Array:
        return np.append(values, 1 - self._steps / self.info.max_steps)
