"""The guided search for a failure against random search: python benchmarks/falsification.py

Each task is generated from a seed. Its water level peaks highest near one edge of each of two
arguments' ranges, and its limit is set so that one episode in 10,000 passes it.
"""

from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

import shapline.engine as shapline

RATE = 1e-4
SEEDS = range(10)
KINDS = ("corner", "pocket", "decoy", "noisy", "idle arguments")


def peak(kind: str, layout: int, inflow: Any, leak: Any, draw: Any) -> Any:
    """For arguments from 0 to 1, and a standard normal ``draw`` from the episode's seed.

    The top is in a corner, or else in a pocket 3 to 8% from the edges. A decoy is a wider hill in
    the middle that is almost as high.
    """
    random = np.random.default_rng(layout)
    top = abs(random.integers(2, size=2) - random.uniform(0.03, 0.08, 2) * (kind != "corner"))
    level = np.exp(-4 * np.hypot(inflow - top[0], leak - top[1]))
    if kind == "decoy":
        level = np.maximum(level, 0.8 * np.exp(-2 * np.hypot(inflow - 0.5, leak - 0.5)))
    return level + (0.1 if kind == "noisy" else 0.01) * draw


class Tank(gym.Env[Any, Any]):
    observation_space = gym.spaces.Box(-np.inf, np.inf, (1,), np.float64)
    action_space = gym.spaces.Discrete(2)

    def __init__(
        self,
        kind: str = "corner",
        layout: int = 0,
        inflow: float = 0.5,
        leak: float = 0.5,
        paint: float = 0.5,
        age: float = 0.5,
    ) -> None:
        self._settings = kind, layout, inflow, leak

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        super().reset(seed=seed)
        self._peak, self._steps = peak(*self._settings, self.np_random.standard_normal()), 0
        return np.zeros(1), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Any]:
        self._steps += 1
        return np.array([self._peak * self._steps / 4]), 0.0, False, self._steps == 4, {}


def random_peaks(kind: str, layout: int, random: np.random.Generator, count: int) -> Any:
    """What so many episodes at uniform arguments would reach."""
    return peak(kind, layout, *random.random((2, count)), random.standard_normal(count))


def episodes_to_failure(kind: str, seed: int) -> tuple[int, int]:
    """Guided, and at random."""
    random = np.random.default_rng([seed, 1])
    limit = np.quantile(random_peaks(kind, seed, random, 1_000_000), 1 - RATE)
    agent = shapline.load(
        lambda states: np.zeros(len(states), int),
        env=f"{Path(__file__)}:Tank",
        env_kwargs={"kind": kind, "layout": seed},
    )
    names = ["inflow", "leak", *["paint", "age"] * (kind == "idle arguments")]
    vary = dict.fromkeys(names, (0, 1))
    search = shapline.search_failures(
        agent, f"always s0 <= {limit}", vary=vary, episodes=5000, seed=seed, progress=False
    )
    failing = random_peaks(kind, seed, random, 200_000) > limit
    return search.episodes, int(failing.argmax()) + 1


def main() -> None:
    print(f"Episodes to the first failure. In theory, random's median is {np.log(2) / RATE:.0f}.")
    print(f"{'Task':16}{'Guided, median':>16}{'worst':>8}{'Random, median':>16}")
    for kind in KINDS:
        guided, blind = np.array([episodes_to_failure(kind, seed) for seed in SEEDS]).T
        print(f"{kind:16}{np.median(guided):16.0f}{guided.max():8}{np.median(blind):16.0f}")


if __name__ == "__main__":
    main()
