"""A small task of a user's own: named sensors, a category, a flag and two unnamed actuators."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Plant(gym.Env):
    """Its features are door, mode, water_C and wind_mps, as Gymnasium sorts the keys."""

    def __init__(self):
        self.observation_space = spaces.Dict(
            {
                "door": spaces.Discrete(2),
                "mode": spaces.Discrete(3),
                "water_C": spaces.Box(0, 100, (1,)),
                "wind_mps": spaces.Box(0, 20, (1,)),
            }
        )
        self.action_space = spaces.MultiDiscrete([3, 2])

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self._draw(), {}

    def step(self, action):
        reward = float((agent(self.state)[0] == action).sum())
        self.steps += 1
        return self._draw(), reward, False, self.steps >= 20, {"heat_kW": 1.5 * action[0]}

    def _draw(self):
        random = self.np_random
        self.state = {
            "door": int(random.integers(2)),
            "mode": int(random.integers(3)),
            "water_C": random.uniform(20, 80, 1).astype(np.float32),
            "wind_mps": random.uniform(0, 20, 1).astype(np.float32),
        }
        return self.state


def agent(states):
    """It earns 40, the most that there is."""
    door, mode, water, wind = (np.ravel(states[key]) for key in sorted(states))
    heat = np.where(mode == 1, 0, np.where(water < 50, 2, 1))
    return np.column_stack([heat, (door == 0) & (wind < 10)]).astype(int)
