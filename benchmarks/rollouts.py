"""Scoring a rule on warm workers, beside a bare loop with random actions in one process.

python benchmarks/rollouts.py
"""

import time

import gymnasium as gym
import numpy as np

from shapline.engine.core.workers import WorkerPool
from shapline.engine.environments.make import describe
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.rollouts.episodes import run_episodes
from shapline.engine.rules.parse import parse_rule

RULES = {
    "CartPole-v1": "if 0.193*s0 + 0.523*s1 + s2 + s3 > 0.0014: a1\nelse: a0",
    "MountainCar-v0": "if s1 - 0.013*s0 > 0.0033: a2\nelse: a0",
    "Acrobot-v1": "if 1.9*s1 + s5 > 0: a2\nelse: a0",
    "LunarLander-v3": "if s3 + 0.3*s1 < -0.2: a2\nelif s4 + s5 > 0.1: a3\nelse: a0",
}


def bare_rate(name: str, steps: int = 15_000) -> float:
    env = gym.make(name)
    env.reset(seed=0)
    start = time.perf_counter()
    for _ in range(steps):
        if any(env.step(env.action_space.sample())[2:4]):
            env.reset()
    return steps / (time.perf_counter() - start)


def scoring_rate(name: str, pool: WorkerPool) -> float:
    spec = EnvSpec(name)
    rule = parse_rule(RULES[name], describe(spec, pool).task)
    run_episodes(spec, rule, range(10 * pool.size), pool)
    start = time.perf_counter()
    steps = run_episodes(spec, rule, range(200), pool, record=True).steps
    return steps / (time.perf_counter() - start)


if __name__ == "__main__":
    with WorkerPool() as pool:
        for name in RULES:
            ours, bare = np.median(
                [(scoring_rate(name, pool), bare_rate(name)) for _ in range(3)], 0
            )
            print(f"{name}: {ours:,.0f} steps/s, bare loop {bare:,.0f}: {ours / bare:.2f} times")
