"""A task whose reward depends on every entry of a nested action."""

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple


class Mixed(gym.Env):
    def __init__(self, nest="dict", backwards=False):
        keys = [("gear", Discrete(3, start=-1)), ("level", Box(-1, 1, (1,), np.float64))]
        self.observation_space = Dict(keys[::-1] if backwards else keys)
        parts = {
            "count": Box(-3, 3, (1,), np.int64),
            "dials": MultiDiscrete([2, 3], start=[10, -5]),
            "flow": Box(-1, 1, (), np.float64),
            "lamp": MultiBinary(1),
            "mode": Discrete(2, start=7),
        }
        self.action_space = Dict(parts) if nest == "dict" else Tuple(parts.values())

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return self.draw(), {}

    def draw(self):
        random = self.np_random
        return {"gear": int(random.integers(-1, 2)), "level": random.uniform(-1, 1, 1)}

    def step(self, action):
        assert self.action_space.contains(action), action
        flat = gym.spaces.flatten(self.action_space, action)
        reward = float(flat @ np.arange(1, len(flat) + 1) ** 2)
        return self.draw(), reward, self.np_random.random() < 0.15, False, {}
