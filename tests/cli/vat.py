"""A vat that pays for being full, and an agent that overfills it."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Vat(gym.Env):
    """The tap adds ``inflow``, and 0.05 leaks at every step. The lid is open from step 4 to 7."""

    observation_space = spaces.Dict(
        {"level": spaces.Box(0, 9, (1,), np.float64), "lid_open": spaces.Discrete(2)}
    )
    action_space = spaces.Discrete(2)

    def __init__(self, inflow=0.15, outlets=1):
        self.inflow, self.leak = inflow, sum(0.05 for _ in range(outlets))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.level, self.steps = self.np_random.uniform(0.3, 0.6), 0
        return self.observe(), {}

    def observe(self):
        return {"level": np.array([self.level]), "lid_open": int(4 <= self.steps < 8)}

    def step(self, action):
        self.level = max(self.level + self.inflow * action - self.leak, 0)
        self.steps += 1
        info = {"litres": 10.0 * action, "alarm": {"full": self.level > 1}, "word": "ok"}
        return self.observe(), self.level, False, self.steps == 12, info


def act(observations):
    return (observations["level"][:, 0] < 0.93).astype(int)


def levels(seed):
    """The agent's episode, with none of Shapline."""
    env = Vat()
    seen = [env.reset(seed=seed)[0]["level"][0]]
    for _ in range(12):
        seen.append(env.step(int(seen[-1] < 0.93))[0]["level"][0])
    return np.array(seen)
