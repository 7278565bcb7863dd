"""A policy behind noisy sensors or late actuators. It is a policy too, for the one episode loop."""

from collections import deque

import numpy as np

from ..core.arrays import Array
from ..tasks.frames import History
from ..tasks.policy import Memory, Policy
from ..tasks.task import Task

_NOISE_STREAM = 1  # Keeps the noise apart from an environment's own draws on the same seed.


def noisy_features(task: Task) -> Array:
    """Which features can be a little off, (n,). No category can, and the time is a clock."""
    measured = np.array([not feature.is_category for feature in task.features])
    measured[task.observation.width :] = False
    return measured


class Noisy(Policy):
    """It sees Gaussian noise of standard deviations ``sizes`` (n,), drawn from the episode's seed.

    A whole number stays whole, and within its bounds.
    """

    def __init__(self, policy: Policy, sizes: Array) -> None:
        self.task, self._policy, present = policy.task, policy, policy.task.first_earlier
        self._sizes = sizes = np.pad(sizes[:present], (0, len(self.task.features) - present))
        self._whole = [(i, f) for i, f in enumerate(self.task.features) if f.whole and sizes[i]]

    def act(self, states: Array) -> Array:
        """Each row is the start of an episode whose seed is the row's number."""
        memories = [self.fresh_memory(seed) for seed in range(len(states))]
        return np.array(self.step(states.tolist(), memories))

    def fresh_memory(self, seed: int) -> Memory:
        history = History(self.task.own_features, self.task.frames)
        random = np.random.default_rng([seed, _NOISE_STREAM])
        return [random, history, self._policy.fresh_memory(seed)]

    def step(self, states: list[list[float]], memories: list[Memory]) -> list[list[float]]:
        draws = [random.standard_normal(len(self._sizes)) for random, _, _ in memories]
        seen = np.array(states) + self._sizes * draws
        for i, feature in self._whole:
            seen[:, i] = feature.limited(seen[:, i])
        rows = seen.tolist()
        if self.task.frames > 1:  # Its earlier frames are those that it saw, with their noise.
            present = seen[:, : self.task.first_earlier].tolist()
            rows = [history(row) for row, (_, history, _) in zip(present, memories, strict=True)]
        return self._policy.step(rows, [own for _, _, own in memories])


class Delayed(Policy):
    """Each action takes effect ``steps`` late. Until then, the first one is held.

    One that a mask no longer allows gives way to the newest.
    """

    def __init__(self, policy: Policy, steps: int) -> None:
        self.task, self._policy, self._steps = policy.task, policy, steps

    def act(self, states: Array) -> Array:
        return self._policy.act(states)

    def fresh_memory(self, seed: int) -> Memory:
        return [deque(maxlen=self._steps + 1), self._policy.fresh_memory(seed)]

    def step(self, states: list[list[float]], memories: list[Memory]) -> list[list[float]]:
        actions = self._policy.step(states, [own for _, own in memories])
        for (pending, _), action in zip(memories, actions, strict=True):
            pending.append(action)
        late = [pending[0] for pending, _ in memories]
        return list(map(self._allowed, states, late, actions)) if self.task.masked else late

    def _allowed(self, state: list[float], late: list[float], new: list[float]) -> list[float]:
        flags = (self.task.mask_columns(output)[int(a)] for output, a in enumerate(late))
        return [a if state[flag] else b for flag, a, b in zip(flags, late, new, strict=True)]
