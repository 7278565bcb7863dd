"""Environments that use the global generators, or that do not repeat at all."""
# ruff: noqa: NPY002

import random

import gymnasium as gym
import numpy as np


class Steady(gym.Env):
    """A point for each step at which the action is the sign of the first feature."""

    observation_space = gym.spaces.Box(-1, 1, (2,))
    action_space = gym.spaces.Discrete(2)
    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    length = 20

    def __init__(self, render_mode=None):
        self.played = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t, self.played = 0, self.played + 1
        return self.observe(), {}

    def observe(self):
        self.x = self.np_random.uniform(-1, 1, 2).astype(np.float32)
        return self.x

    def bonus(self):
        return 0.0

    def step(self, action):
        self.t += 1
        reward = float(action == (self.x[0] > 0)) + self.bonus()
        return self.observe(), reward, self.t >= self.length, False, {}

    def render(self):
        return np.random.randint(256, size=(2, 2, 3))


class Global(Steady):
    def __init__(self, render_mode=None):
        super().__init__()
        self.offset = np.random.rand()

    def observe(self):
        self.x = np.float32([random.uniform(-1, 1), np.tanh(np.random.randn() + self.offset)])
        return self.x


class LateGlobal(Steady):
    """Its first draw comes after it has been taken for an ordinary environment."""

    length = 300

    def bonus(self):
        return random.random() + np.random.randn() if self.t > 290 else 0.0


class Drifting(Steady):
    def bonus(self):
        return self.played / 100


class WearsAtTheEnd(Steady):
    length = 60

    def bonus(self):
        return self.played * (self.t == self.length)


class Unseeded(Steady):
    def bonus(self):
        return np.random.default_rng().random()


class EachItsOwn(Steady):
    def __init__(self):
        super().__init__()
        self.gain = np.random.default_rng().random()

    def bonus(self):
        return self.gain


def act(states):
    return states[:, 0] > 0
