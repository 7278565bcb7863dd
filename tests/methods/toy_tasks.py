"""Small tasks and agents whose right rule is known."""

import gymnasium as gym
import numpy as np


class Draws(gym.Env):
    """Fresh Gaussian features at every step. The reward is for following `target`."""

    def __init__(self, n=4, actions=2, odd=False, log=None):
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (n,), np.float64)
        self.action_space = gym.spaces.Discrete(actions) if actions else gym.spaces.Box(-2, 2, (1,))
        self.odd, self.log = odd, log

    def draw(self):
        self.state = self.np_random.normal(size=self.observation_space.shape)
        if self.odd:
            self.state[2], self.state[3] = 7.0, self.state[0]
        return self.state

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.seed = 0, seed
        return self.draw(), {}

    def step(self, action):
        if isinstance(self.action_space, gym.spaces.Box):
            reward = -float((action[0] - kinked(self.state[None])[0, 0]) ** 2)
        else:
            reward = float(action == target(self.state[None])[0])
        self.steps += 1
        if self.steps == 20 and self.log:
            with open(self.log, "a") as log:  # noqa: PTH123
                print(self.seed, file=log)
        return self.draw(), reward, False, self.steps == 20, {}


def target(states):
    return (states[:, 0] - 2 * states[:, 1] > 0.5).astype(int)


def mistaken(states):
    return (states[:, 0] - 0.5 * states[:, 1] > -0.5).astype(int)


def three_of_many(states):
    return (states[:, 0] - 2 * states[:, 1] + states[:, 17] > 0.5).astype(int)


def stubborn(states):
    return np.ones(len(states), int)


def corner(states):
    return ((states[:, 0] > 0.3) & (states[:, 1] > -0.5)).astype(int)


def compass(states, actions=3):
    angles = 2 * np.pi * np.arange(actions) / actions
    return states[:, :2] @ np.array([np.cos(angles), np.sin(angles)])


def fine_compass(states):
    return compass(states, 8)


def kinked(states):
    return np.where(states[:, :1] > 0.5, -1.0, 0.8 * states[:, 1:2]).clip(-2, 2)


class Trap(Draws):
    """As `Draws`, but in the rare corner where s2 > 2.2, action 1 costs 10."""

    def step(self, action):
        trapped = self.state[2] > 2.2
        state, reward, *rest = super().step(action)
        return state, (1 - 11.0 * action if trapped else reward), *rest


class Runaway(Draws):
    """The unbounded action is added to the first feature, which should stay near zero."""

    def __init__(self):
        super().__init__()
        self.action_space = gym.spaces.Box(-np.inf, np.inf, (1,), np.float64)

    def step(self, action):
        self.state = self.state + np.array([action[0], 0, 0, 0])
        return self.state, -abs(self.state[0]), False, False, {}


class Steady(Draws):
    """Two outputs on features far from zero, in episodes that only a time limit ends."""

    BEST = np.array([[0.5, -0.2, 0, 0], [0, 0.3, 0, -0.4]])

    def __init__(self):
        super().__init__()
        self.action_space = gym.spaces.Box(-2, 2, (2,))

    def draw(self):
        return super().draw() + 10

    def step(self, action):
        reward = -float(((action - self.BEST @ self.state) ** 2).sum())
        return self.draw(), reward, False, False, {}


def half_hearted(states):
    return 0.5 * (states - 10) @ Steady.BEST.T


class Leap(Draws):
    """Lasting pays 1 a step, and effort pays more but shortens the episode, unless it is over 0.8.

    So the return falls from 20 at no effort, and then jumps to about 30.
    """

    def __init__(self):
        super().__init__()
        self.action_space = gym.spaces.Box(0, 1, (1,))

    def step(self, action):
        self.steps, effort = self.steps + 1, float(action[0])
        fell = effort < 0.8 and self.steps >= 20 - 12 * effort
        return self.draw(), 1 + effort / 2, fell, False, {}


def timid(states):
    return np.full((len(states), 1), 0.2)


class Errand(Draws):
    """Action 1 ends the episode once it has lasted ``steps``. Action 0 dawdles, at a cost."""

    def __init__(self, steps):
        super().__init__()
        self.needed = steps

    def step(self, action):
        self.steps += 1
        return self.draw(), -1.0, action == 1 and self.steps >= self.needed, False, {}


class Haul(Leap):
    """Efforts must add up to 20, which pays 100. A step costs its effort squared, and ``toll``."""

    def __init__(self, toll):
        super().__init__()
        self.toll = toll

    def step(self, action):
        effort = float(action[0])
        self.hauled = effort + (self.hauled if self.steps else 0)
        self.steps, arrived = self.steps + 1, self.hauled >= 20
        return self.draw(), 100 * arrived - effort**2 - self.toll, arrived, False, {}


class Workshop(gym.Env):
    """A category and two numbers in, two choices and an amount out. It pays to act as `foreman`."""

    observation_space = gym.spaces.Dict(
        load=gym.spaces.Box(-1, 1, (1,)),
        noise=gym.spaces.Box(-1, 1, (1,)),
        shift=gym.spaces.Discrete(4, start=1),
    )
    action_space = gym.spaces.Dict(
        fan=gym.spaces.Discrete(2, start=5),
        feed=gym.spaces.Box(-1, 1, (1,)),
        lamp=gym.spaces.MultiBinary(1),
    )

    def draw(self):
        load, noise = self.np_random.uniform(-1, 1, (2, 1)).astype(np.float32)
        self.state = {"load": load, "noise": noise, "shift": self.np_random.integers(1, 5)}
        return self.state

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return self.draw(), {}

    def step(self, action):
        load, shift = float(self.state["load"][0]), self.state["shift"]
        right = int(action["fan"] == 5 + (load > 0.2)) + int(action["lamp"][0] == (shift in (1, 3)))
        return self.draw(), right - (float(action["feed"][0]) - 0.5 * load) ** 2, False, False, {}


def foreman(batch):
    return {
        "fan": 5 + (batch["load"][:, 0] > 0.2),
        "feed": 0.5 * batch["load"],
        "lamp": np.isin(batch["shift"], (1, 3))[:, None].astype(np.int8),
    }


class Wide(Draws):
    """The reward is for following the sign of the sum of eight features."""

    def __init__(self):
        super().__init__(n=8)

    def step(self, action):
        reward = float(action == (self.state.sum() > 0))
        return self.draw(), reward, False, False, {}


class Bearings(Draws):
    """The reward is for following `compass`."""

    def step(self, action):
        reward = float(action == compass(self.state[None], self.action_space.n).argmax())
        state, _, *rest = super().step(action)
        return state, reward, *rest


def erratic(states):
    """It follows `target` in two states of three, and no rule can tell in which."""
    return target(states) ^ (np.sin(1e5 * states[:, 2]) > 0.5)


class Minefield(Draws):
    """Action 0 pays 1. Action 1 pays 1.1 where `dodger` takes it, and costs 50 anywhere else."""

    def step(self, action):
        reward = 1.0 if action == 0 else 1.1 if dodger(self.state[None])[0] else -50.0
        return self.draw(), reward, False, False, {}


def dodger(states):
    return ((states[:, 0] > 0) & (np.sin(1e5 * states[:, 2]) > -0.6)).astype(int)


class March(Leap):
    """An episode of 500 steps. Lasting pays 1 a step, and an effort with the sign of s0 pays 3."""

    def __init__(self):
        super().__init__()
        self.action_space = gym.spaces.Box(-1, 1, (1,))

    def step(self, action):
        reward = 1 + 3 * float(action[0]) * np.sign(self.state[0])
        return self.draw(), reward, False, False, {}


def marcher(states):
    return np.sign(states[:, :1])
