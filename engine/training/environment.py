"""The real environment as Stable-Baselines3 needs it, with its failures put into words."""

from collections.abc import Collection
from typing import Any

import gymnasium as gym
import numpy as np

from ..core.child import heartbeat
from ..core.errors import ShaplineError
from ..core.user_code import user_failure
from ..environments.make import make_environment, read_info
from ..environments.protocol import checked_reset, wrong_observation, wrong_step
from ..environments.spec import EnvSpec
from ..rollouts.episodes import check_finite
from ..tasks.codec import Misfit
from .model_spaces import ModelSpaces


def diverged() -> ShaplineError:
    return ShaplineError(
        "Training diverged: the network's numbers became NaN or infinite. "
        "Try a lower learning_rate, or normalisation."
    )


class TrainingEnvironment(gym.Wrapper[Any, Any, Any, Any]):
    """The environment behind its `ModelSpaces`. Every episode ends by ``info.max_steps``."""

    def __init__(self, recipe: EnvSpec, algorithm: str, reserved_keys: Collection[str]) -> None:
        super().__init__(make_environment(recipe))
        self.info = read_info(recipe, self.env)
        task = self.info.task
        self.spaces = ModelSpaces(task, self.env, algorithm, reserved_keys)
        self.observation_space, self.action_space = self.spaces.observation, self.spaces.action
        self._read, self._write = task.observation.reader(), task.action.writer()
        self._recipe = recipe
        self._steps = 0
        self.capped = False
        """Whether any episode was ended for want of a time limit."""
        heartbeat()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._steps = 0
        try:
            return self._observe(checked_reset(self._recipe.name, self.env, seed)[0]), {}
        except (Exception, SystemExit) as error:
            raise user_failure(f"Resetting {self._recipe.name}", error) from error

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        heartbeat()
        if not np.isfinite(action).all():
            raise diverged()
        row = self.spaces.actions(np.array([action]))[0] + self.info.task.first_actions
        self._steps += 1
        try:
            result = self.env.step(self._write(row))
            if not isinstance(result, tuple | list) or len(result) != 5:
                raise wrong_step(self._recipe.name)
            observation, reward, terminated, truncated, _ = result
            observation, reward = self._observe(observation), float(reward)
            if self._steps >= self.info.max_steps and not (terminated or truncated):
                truncated, self.capped = True, self.info.capped
            check_finite(self._recipe, "a reward", np.asarray(reward))
            return observation, reward, bool(terminated), bool(truncated), {}
        except (Exception, SystemExit) as error:
            raise user_failure(f"A step of {self._recipe.name}", error) from error

    def _observe(self, observation: Any) -> Any:
        try:
            state = self._read(observation)
        except Misfit as misfit:
            raise wrong_observation(self._recipe.name, misfit) from None
        if self._recipe.time_feature:
            state.append(1 - self._steps / (self._recipe.horizon or self.info.max_steps))
        states = np.array([state])
        check_finite(self._recipe, "an observation", states)
        batch = self.spaces.observations(states)
        return (
            {key: rows[0] for key, rows in batch.items()} if isinstance(batch, dict) else batch[0]
        )
