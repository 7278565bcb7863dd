"""CPU time of a whole default extraction as the task grows tenfold.

    python benchmarks/growth.py [features | actions] [--sizes SMALL LARGE] [--profile]

The agent is a small network that reads a few of the features, and the task pays for the action
that it prefers. Ten times the features, or the actions, should cost at most 15 times. Episodes
run in this process, so that its CPU time is the whole cost.
"""

import argparse
import cProfile
import pstats
import sys
import time
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache

import gymnasium as gym
import numpy as np

from shapline.engine.core.job import Job
from shapline.engine.core.workers import WorkerPool
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.methods.extract import extract
from shapline.engine.methods.results import Extraction, Settings
from shapline.engine.tasks.naming import unnamed_choice
from shapline.engine.tasks.policy import Oracle
from shapline.engine.tasks.task import Task

SIZES, TARGET = {"features": (50, 500), "actions": (4, 40)}, 15
USUAL = {"features": 10, "actions": 4}  # The size of whichever does not grow.
RELEVANT, HIDDEN, STEPS = 6, 32, 100


@dataclass(frozen=True, eq=False)
class Network(Oracle):
    """One hidden layer. ``first`` is (n, HIDDEN), and ``last`` (HIDDEN, k)."""

    first: np.ndarray
    last: np.ndarray
    task: Task

    def scores(self, states):
        return np.tanh(states @ self.first) @ self.last


@cache
def network(features: int, actions: int) -> Network:
    """As after training, the features that do not matter keep small weights."""
    random = np.random.default_rng(0)
    last = random.normal(size=(actions, HIDDEN)).T
    first = np.random.default_rng(1).normal(size=(features, HIDDEN)) / np.sqrt(RELEVANT)
    first[RELEVANT:] *= 0.1 / np.sqrt(features)
    return Network(first, last, Task.flat(features, [unnamed_choice(actions)]))


class Quiz(gym.Env):
    """Fresh states at every step, and a point for the network's own action."""

    def __init__(self, features: int, actions: int) -> None:
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (features,), np.float64)
        self.action_space = gym.spaces.Discrete(actions)
        self._network = network(features, actions)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._states = self.np_random.normal(size=(STEPS + 1, *self.observation_space.shape))
        self._answers, self._step = self._network.scores(self._states).argmax(axis=1), 0
        return self._states[0], {}

    def step(self, action):
        reward, self._step = float(action == self._answers[self._step]), self._step + 1
        return self._states[self._step], reward, False, self._step == STEPS, {}


def measured(shape: dict[str, int], settings: Settings) -> tuple[float, Extraction]:
    spec = EnvSpec(f"{__file__}:Quiz", shape, max_steps=STEPS)
    start = time.process_time()
    found = extract(network(**shape), spec, settings, WorkerPool(0), Job())
    return time.process_time() - start, found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("grows", nargs="?", choices=SIZES, help="Default: each in turn.")
    parser.add_argument("--sizes", nargs=2, type=int, metavar=("SMALL", "LARGE"))
    parser.add_argument("--budget", type=int, help="Default: the method's own.")
    parser.add_argument("--profile", action="store_true", help="Slows what it measures.")
    given = parser.parse_args()

    # Libraries are imported once.
    measured({"features": 2, "actions": 2}, Settings(budget=10 * STEPS, states=100, episodes=2))
    print(f"{'Features':>8}{'Actions':>9}{'CPU: s':>9}{'Steps':>10}{'Terms':>7}{'Return':>8}")
    ratios = []
    for grows in [given.grows] if given.grows else SIZES:
        times = []
        for size in given.sizes or SIZES[grows]:
            shape = USUAL | {grows: size}
            with cProfile.Profile() if given.profile else nullcontext() as profile:
                seconds, found = measured(shape, Settings(budget=given.budget))
            times.append(seconds)
            print(
                f"{shape['features']:8}{shape['actions']:9}{seconds:9.1f}{found.env_steps:10,}"
                f"{found.rule.terms:7}{found.scorecard.rule.mean:8.1f}",
                flush=True,
            )
            if profile:
                pstats.Stats(profile).sort_stats("cumulative").print_stats("shapline", 30)
        ratios.append(times[1] / times[0])
        print(f"More {grows} cost {ratios[-1]:.1f} times as much.", flush=True)
    return int(max(ratios) > TARGET)


if __name__ == "__main__":
    sys.exit(main())
