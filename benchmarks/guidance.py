"""Does the Shapley guidance pay where most features are useless?

    python benchmarks/guidance.py ZOO [--tasks NAME ...] [--seeds 0 1 2]

ZOO is a copy of rl-trained-agents. Each task gets 30 more sensors, in shuffled order: 15 drift at
random, and 15 are noisy mixtures of two real ones. The agent reads only the real ones. `faithful`
and `unguided` then run with their defaults.
"""

import argparse
import time
from dataclasses import dataclass

import gymnasium as gym
import numpy as np

from shapline.engine.agents.opening import open_agent
from shapline.engine.core.job import Job
from shapline.engine.core.workers import WorkerPool
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.methods.extract import extract
from shapline.engine.methods.results import Settings
from shapline.engine.rollouts.episodes import run_episodes
from shapline.engine.rules.rewriting import with_parts
from shapline.engine.tasks.policy import Oracle
from shapline.engine.tasks.task import Task

TASKS = {
    "MountainCar": "ppo/MountainCar-v0_1",
    "Acrobot": "ppo/Acrobot-v1_1",
    "LunarLander": "ppo/LunarLander-v2_1",
}
DRIFTING = MIXED = 15
NOISE, MEMORY = 0.3, 0.9  # A mixture correlates at about 0.96 with its clean value.


def places(real: int) -> np.ndarray:
    """Where each sensor is in the observation, the real ones first."""
    return np.random.default_rng(0).permutation(real + DRIFTING + MIXED)


class Cluttered(gym.ObservationWrapper):
    """``spreads`` are the real sensors' standard deviations."""

    def __init__(self, name: str, spreads: list[float]) -> None:
        super().__init__(gym.make(name))
        random, n = np.random.default_rng(1), len(spreads)
        self._mixing = np.zeros((MIXED, n))
        for row in self._mixing:
            row[random.choice(n, 2, replace=False)] = random.normal(size=2)
        self._mixing /= np.linalg.norm(self._mixing, axis=1, keepdims=True) * spreads
        self._order = places(n).argsort()
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, self._order.shape, np.float64)

    def reset(self, *, seed=None, options=None):
        self._random = np.random.default_rng(seed and seed + 1)
        self._drift = self._random.normal(size=DRIFTING)
        return super().reset(seed=seed, options=options)

    def observation(self, real):
        noise = self._random.normal(size=DRIFTING + MIXED)
        self._drift = MEMORY * self._drift + (1 - MEMORY**2) ** 0.5 * noise[:DRIFTING]
        mixed = self._mixing @ real + NOISE * noise[DRIFTING:]
        return np.concatenate([real, self._drift, mixed])[self._order]


@dataclass(frozen=True, eq=False)
class Blinkered(Oracle):
    """The agent, which reads its ``real`` sensors among the rest."""

    agent: Oracle
    real: np.ndarray
    task: Task
    stochastic: bool

    def scores(self, states):
        return self.agent.scores(states[:, self.real])


def cluttered(source: str, pool: WorkerPool) -> tuple[Blinkered, EnvSpec]:
    loaded = open_agent(source, pool)
    agent, spec = loaded.agent, loaded.environment
    spreads = run_episodes(spec, agent, range(10), pool, Job(), True).states.std(axis=0)
    n, limit = len(spreads), gym.spec(spec.name).max_episode_steps
    task = Task.flat(n + DRIFTING + MIXED, agent.task.outputs)
    arguments = {"name": spec.name, "spreads": spreads.round(4).tolist()}
    wide = EnvSpec(f"{__file__}:Cluttered", arguments, max_steps=limit)
    return Blinkered(agent, places(n)[:n], task, agent.stochastic), wide


def useless_in(rule, agent: Blinkered) -> int:
    read = set()
    with_parts(rule, read.add)
    return len(read & set(range(len(agent.task.features))) - set(agent.real.tolist()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("zoo")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    given, pool = parser.parse_args(), WorkerPool(0)
    print("Task | Method | Seed | Agent | Rule | Terms | Form | Useless | Agreement | Steps | CPU")
    for name in given.tasks:
        agent, spec = cluttered(f"{given.zoo}/{TASKS[name]}", pool)
        for seed, method in ((s, m) for s in given.seeds for m in ("faithful", "unguided")):
            start = time.process_time()
            found = extract(agent, spec, Settings(method, seed), pool, Job())
            card, rule = found.scorecard, found.rule
            print(
                f"{name} | {method} | {seed} | {card.agent.mean:.1f} | {card.rule.mean:.1f} | "
                f"{rule.terms} | {rule.form} | {useless_in(rule, agent)} | {card.agreement:.1%} | "
                f"{found.env_steps:,} | {time.process_time() - start:.0f} s",
                flush=True,
            )


if __name__ == "__main__":
    main()
