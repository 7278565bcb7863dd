"""A small task with named sensors, a category and two actuators, and a function that solves it."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Heater(gym.Env):
    """Each step pays 1 for each output that is right. The features are mode and water_C."""

    observation_space = spaces.Dict(
        {"mode": spaces.Discrete(3, start=1), "water_C": spaces.Box(0, 100, (1,))}
    )
    action_space = spaces.MultiDiscrete([2, 3], start=[0, -1])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.observe(), {}

    def observe(self):
        self.mode = int(self.np_random.integers(1, 4))
        # Clear of the threshold, so that any rule that has the idea is exactly right.
        self.water = self.np_random.uniform(0, 30) + 70 * self.np_random.integers(2)
        return {"mode": self.mode, "water_C": np.float32([self.water])}

    def step(self, action):
        assert self.action_space.contains(action), action
        reward = int(action[0] == (self.water < 50)) + int(action[1] == (self.mode == 2) * 2 - 1)
        self.steps += 1
        return self.observe(), reward, False, self.steps == 10, {}


class Mixer(Heater):
    """A tuple in, and a dict of a choice and a number out."""

    observation_space = spaces.Tuple((spaces.Discrete(3), spaces.Box(0, 1, (2,))))
    action_space = spaces.Dict({"pump": spaces.Discrete(2, start=5), "valve": spaces.Box(0, 1)})

    def observe(self):
        return 1, np.float32([0.25, 0.5])

    def step(self, action):
        assert self.action_space.contains(action), action
        return self.observe(), float(action["pump"] + action["valve"][0]), True, False, {}


def act(observations):
    burner = observations["water_C"][:, 0] < 50
    return np.column_stack([burner, np.where(observations["mode"] == 2, 1, -1)])
