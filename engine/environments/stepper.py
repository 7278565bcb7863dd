"""An environment as a policy sees it: rows of features in and out, and every episode finite."""

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from ..tasks.codec import Codec, Misfit
from ..tasks.frames import History
from ..tasks.matching import reads_flattened
from ..tasks.task import Task
from .make import make_environment, read_info
from .protocol import checked_reset, mask_method, read_mask, wrong_observation, wrong_step
from .spec import EnvSpec, lacks_masks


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
        self.capped = False
        """Whether the episode was ended by Shapline, for want of a time limit."""
        self.reported: Any = None
        """The ``info`` that came with the latest observation."""
        self._name = spec.name
        self._max_steps = self.info.max_steps
        self._time_feature, self._horizon = spec.time_feature, spec.horizon or self._max_steps
        self._masks: Callable[[], Any] | None = None
        self._history: History | None = None
        task = self.info.task
        self._read, self._write = task.observation.reader(), task.action.writer()
        self._first_actions = task.first_actions.tolist() if task.first_actions.any() else None

    def reset(self, seed: int, task: Task | None = None) -> list[float]:
        """``task`` is a policy's own. It may reorder keys, be masked, or have earlier frames."""
        task = task or self.info.task
        self._read = self._reader(task.observation)
        self._masks = mask_method(self.env) if task.masked else None
        if task.masked and not self._masks:
            raise lacks_masks(self._name)
        self._history = History(task.own_features, task.frames) if task.frames > 1 else None
        self.steps, self.capped = 0, False
        world = getattr(self.env.unwrapped, "world", None)
        observation, self.reported = checked_reset(self._name, self.env, seed)
        # A Box2D world that outlives a reset, as BipedalWalker's does, orders its contacts by
        # what it held before.
        is_box2d = type(world).__name__ == "b2World"
        self.spent = is_box2d and world is getattr(self.env.unwrapped, "world", None)
        return self._state(observation)

    def step(self, action: Sequence[float]) -> tuple[list[float], float, bool]:
        """Takes a value for each output. Gives the state, the reward, and whether it ended."""
        if self._first_actions:
            action = [sum(pair) for pair in zip(action, self._first_actions, strict=True)]
        result = self.env.step(self._write(action))
        try:
            observation, reward, terminated, truncated, self.reported = result
        except (TypeError, ValueError):
            raise wrong_step(self._name) from None
        self.steps += 1
        ended = terminated or truncated
        if self.steps >= self._max_steps and not ended:
            ended, self.capped = True, self.info.capped
        return self._state(observation, ended), float(reward), ended

    def _reader(self, codec: Codec) -> Callable[[Any], list[float]]:
        own = self.info.task.observation
        if not reads_flattened(codec, own):
            return codec.reader()
        read = own.reader()
        return lambda observation: own.one_hot(np.array([read(observation)]))[0].tolist()

    def _state(self, observation: Any, ended: bool = False) -> list[float]:
        try:
            state = self._read(observation)
        except Misfit as misfit:
            raise wrong_observation(self._name, misfit) from None
        if self._time_feature:
            state.append(float(np.float32(1 - self.steps / self._horizon)))
        if self._masks:
            # In training nothing asks after the last step, so an environment may have no answer.
            count = self.info.task.n_scores
            state += [1.0] * count if ended else read_mask(self._name, self._masks(), count)
        return self._history(state) if self._history else state
