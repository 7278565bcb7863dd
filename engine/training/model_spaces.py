"""The spaces that Stable-Baselines3 is shown for a task, and the way to and from them.

They are the environment's own wherever it can take those, so that the agent works without Shapline.
"""

from collections.abc import Collection
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ..core.arrays import Array
from ..tasks.codec import Part
from ..tasks.outputs import Amount, Choice
from ..tasks.task import Task


class ModelSpaces:
    """``reserved_keys`` are those of a Dict that the network could not use as names."""

    def __init__(
        self, task: Task, env: gym.Env[Any, Any], algorithm: str, reserved_keys: Collection[str]
    ) -> None:
        self.task = task
        self._flattened = _needs_flattening(task, reserved_keys)
        own = env.observation_space
        self.observation = _flat_space(task, own) if self._flattened else _as_learnt(own)
        self.action = _action_space(task, env.action_space, algorithm)

    def observations(self, states: Array) -> Any:
        """States (m, n) as a batch of the model's observations."""
        if self._flattened:
            return self.task.one_hot(states).astype(np.float32)
        batch = self.task.observation.write_batch(states)
        return batch - int(part.low[0]) if (part := self.task.state_space) else batch

    def actions(self, predicted: Array) -> Array:
        """A batch of the model's actions as the task's, (m, o)."""
        values = np.asarray(predicted, float).reshape(len(predicted), -1)
        return self.task.decide(values) if isinstance(self.action, spaces.Box) else values


def _needs_flattening(task: Task, reserved_keys: Collection[str]) -> bool:
    def is_taken(part: Part) -> bool:
        match part.path:
            case ():
                return part.kind in ("Box", "Discrete") or _is_plain(part)
            case (str(key),) if key and "." not in key and key not in reserved_keys:
                return bool(part.shape) if part.kind == "Box" else _is_plain(part)
        return False

    return task.time_feature or not all(map(is_taken, task.observation.parts))


def _is_plain(part: Part) -> bool:
    """Whether a space of integers starts at 0 and has at most one axis."""
    return len(part.shape) == (part.kind != "Discrete") and not any(part.low)


def _flat_space(task: Task, own: gym.Space[Any]) -> spaces.Box:
    """That of Gymnasium's FlattenObservation, and then the time."""
    flat, time = spaces.flatten_space(own), [1.0] * task.time_feature
    assert isinstance(flat, spaces.Box)
    with np.errstate(over="ignore"):
        low, high = np.append(flat.low, [0.0] * len(time)), np.append(flat.high, time)
        return spaces.Box(low.astype(np.float32), high.astype(np.float32))


def _as_learnt(space: gym.Space[Any]) -> gym.Space[Any]:
    match space:
        case spaces.Dict():
            return spaces.Dict([(key, _as_learnt(inner)) for key, inner in space.items()])
        case spaces.Discrete():
            return spaces.Discrete(space.n)
        case spaces.Box() if space.low.dtype.kind != "f":
            # Otherwise its buffers would cut normalised numbers to integers, and it would take a
            # small grid of bytes for an image.
            return spaces.Box(space.low.astype(np.float32), space.high.astype(np.float32))
    return space


def _action_space(task: Task, own: gym.Space[Any], algorithm: str) -> gym.Space[Any]:
    only = task.action.only
    if only and (only.kind == "Box" or (_is_plain(only) and algorithm != "dqn")):
        return _as_learnt(own)
    if all(isinstance(output, Choice) for output in task.outputs):
        counts = [output.n_scores for output in task.outputs]
        return spaces.MultiDiscrete(counts) if counts[1:] else spaces.Discrete(counts[0])
    # The task's scores: an amount is itself, and of a choice's entries the highest wins.
    bounds = [
        (output.low, output.high) if isinstance(output, Amount) else (-1.0, 1.0)
        for output in task.outputs
        for _ in range(output.n_scores)
    ]
    low, high = np.array(bounds, np.float32).T
    return spaces.Box(low, high)
