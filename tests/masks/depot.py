"""Small masked environments. Each raises if it is sent an action that it has not allowed."""

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete


class Depot(gym.Env):
    """Three lorries, of which some are away. The reward is the load of the one that is sent."""

    price = 1.0
    metadata = {  # noqa: RUF012
        "feature_names": ["load_north", "load_east", "load_west"],
        "action_names": ["north", "east", "west"],
        "render_modes": ["rgb_array"],
    }

    def __init__(self, render_mode=None):
        self.observation_space, self.action_space = Box(0, 1, (3,)), Discrete(3)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.draw(), {}

    def draw(self):
        self.loads = self.np_random.random(3, np.float32)
        self.present = self.np_random.random(3) < 0.5
        self.present[self.np_random.integers(3)] = True
        return self.loads

    def step(self, action):
        assert self.present[action], "a forbidden action was sent"
        reward, self.steps = self.price * float(self.loads[action]), self.steps + 1
        return self.draw(), reward, self.steps == 10, False, {}

    def render(self):
        return np.tile(self.present.astype(np.uint8), (2, 2, 1))


class MaskedDepot(Depot):
    def action_masks(self):
        assert self.steps < 10, "the mask was asked for after the end"
        return self.present


class Panel(gym.Env):
    """Two dials or two switches, with the mask laid out as sb3-contrib takes it."""

    def __init__(self, binary=False, mask=None):
        self.observation_space = Discrete(5)
        self.action_space = MultiBinary(2) if binary else MultiDiscrete([2, 3])
        self.counts, self.fixed = [2, 2] if binary else [2, 3], mask

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return self.draw(), {}

    def draw(self):
        random = self.np_random
        self.allowed = [
            (random.random(n) < 0.5) | (np.arange(n) == random.integers(n)) for n in self.counts
        ]
        return int(random.integers(5))

    def action_masks(self):
        return np.concatenate(self.allowed).tolist() if self.fixed is None else self.fixed

    def step(self, action):
        assert all(own[int(a)] for own, a in zip(self.allowed, action, strict=True))
        return self.draw(), float(sum(action)), self.np_random.random() < 0.1, False, {}


def wrapped():
    """The method is on a wrapper, under another wrapper."""
    from sb3_contrib.common.wrappers import ActionMasker

    masker = ActionMasker(Depot(), lambda env: env.present)
    return gym.wrappers.TimeLimit(gym.wrappers.RecordEpisodeStatistics(masker), 10)
