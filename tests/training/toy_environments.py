"""Environments as users write them, for `file.py:factory`."""

import copy
import os
import time

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Guess(gym.Env):
    """Pays for naming the sign of the first feature. Spoils at step ``after`` of its life.

    It has CartPole's shapes, so that the CartPole examples can act in it.
    """

    observation_space = spaces.Box(-10, 10, (4,))
    action_space = spaces.Discrete(2)

    def __init__(self, fault=None, after=3, length=5):
        self.fault, self.after, self.length, self.age = fault, after, length, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.draw(), {}

    def draw(self):
        self.state = self.np_random.uniform(-5, 5, 4).astype(np.float32)
        return self.state

    def step(self, action):
        self.steps += 1
        self.age += 1
        reward, state = float(action == (self.state[0] > 0)), self.draw()
        match self.fault if self.age >= self.after else None:
            case "exception":
                raise RuntimeError("the sensor fell off")
            case "nan":
                state = state * np.nan
            case "nan_reward":
                reward = np.nan
            case "shape":
                state = state[:3]
            case "hang":
                time.sleep(600)
            case "crash":
                os._exit(7)
        return state, reward, self.steps == self.length, False, {}


class Shifted(gym.Env):
    """Discrete spaces that do not start at 0. Pays for the action that is 6 below the state."""

    observation_space = spaces.Discrete(3, start=5)
    action_space = spaces.Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = int(self.np_random.integers(5, 8))
        return self.state, {}

    def step(self, action):
        assert action in (-1, 0, 1)
        return self.state, float(action == self.state - 6), True, False, {}


def box(*shape, low=-2, high=3, dtype=np.float32):
    return spaces.Box(low, high, shape, dtype)


OBSERVATIONS = {
    "dict": spaces.Dict(
        [
            ("z_m", box(2, low=5, high=90)),
            ("mode", spaces.Discrete(3)),
            ("grid", box(2, 2, 1, low=0, high=255, dtype=np.uint8)),
            ("dials", spaces.MultiDiscrete([2, 3])),
            ("flags", spaces.MultiBinary(2)),
        ]
    ),
    "categories": spaces.Dict(a=spaces.Discrete(3), b=spaces.MultiBinary(2)),
    "dials": spaces.MultiDiscrete([3, 4]),
    "tuple": spaces.Tuple((box(2), spaces.Discrete(3, start=-1))),
    "nested": spaces.Dict(arm=spaces.Dict(x=box(1), grip=spaces.Discrete(2)), y=box(2)),
    "board": spaces.MultiDiscrete([[2, 3], [3, 2]], start=[[1, 0], [0, 5]]),
    "odd keys": spaces.Dict({"type": spaces.Discrete(2), "a.b": box(2), "scalar": box()}),
}
ACTIONS = {
    "dials": spaces.MultiDiscrete([3, 2]),
    "switches": spaces.MultiBinary(3),
    "whole": box(2, dtype=np.int64),
    "shifted": spaces.MultiDiscrete([[3], [2]], start=[[-1], [4]]),
    "choice": spaces.Dict(gear=spaces.Discrete(3, start=1)),
    "choices": spaces.Tuple((spaces.Discrete(3, start=1), spaces.MultiBinary(2))),
    "amounts": spaces.Dict(b=box(1, low=0, high=9, dtype=np.int32), a=box(2)),
    "mixed": spaces.Dict(valve=box(1), gear=spaces.Discrete(3, start=1), fan=spaces.MultiBinary(1)),
}


class Echo(gym.Env):
    """Any spaces. The reward depends on every number of the observation and the action."""

    def __init__(self, observation, action):
        self.observation_space = copy.deepcopy(OBSERVATIONS[observation])
        self.action_space = ACTIONS[action]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        self.state = self.observation_space.sample()
        return self.state, {}

    def step(self, action):
        assert action in self.action_space, action
        seen = spaces.flatten(self.observation_space, self.state).astype(float)
        done = spaces.flatten(self.action_space, action).astype(float)
        reward = np.sin(seen @ np.arange(len(seen)) + done @ np.sqrt(2 + np.arange(len(done))))
        return self.state, reward, True, False, {}


def with_spaces(kind):
    env = Guess()
    match kind:
        case "image":
            env.observation_space = spaces.Box(0, 255, (64, 64, 3), np.uint8)
        case "text":
            env.observation_space = spaces.Dict(a=spaces.Discrete(2), note=spaces.Text(5))
        case "dict":
            env.observation_space = spaces.Dict(a=spaces.Discrete(2))
        case "switches":
            env.action_space = spaces.MultiBinary(2)
        case "unbounded":
            env.action_space = spaces.Box(-np.inf, np.inf, (1,))
    return env
