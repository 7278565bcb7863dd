"""What each stage of the tuner earns: `tuned` is run with each taken out in turn.

    python benchmarks/stages.py ZOO [--without STAGE ...] [--agents NAME ...] [--seeds 21 22]

ZOO is a copy of rl-trained-agents. The tuner was developed on other agents and other seeds.
Stages are kept or dropped by these figures, so rules are scored on trial seeds and not on the
report's. "evolution" puts CMA-ES in the place of the evolution strategy, and needs `cmaes`.
"""

import argparse
import time
from contextlib import nullcontext
from unittest.mock import patch

import numpy as np

from shapline.engine.agents.opening import open_agent
from shapline.engine.core.job import Job
from shapline.engine.core.workers import WorkerPool
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.methods import racing
from shapline.engine.methods.evolution import EvolutionStrategy
from shapline.engine.methods.extract import extract
from shapline.engine.methods.results import Settings
from shapline.engine.methods.tuning import tuner
from shapline.engine.methods.tuning.lineage import Lineage
from shapline.engine.rollouts.episodes import run_episodes
from shapline.engine.rollouts.seeds import trial_seeds

BUDGET = 1_000_000
# The source, its environment, the most terms, and the episodes that score a rule.
AGENTS = {
    "MountainCar": ("example:a2c-MountainCar-v0", None, 12, 300),
    "Pendulum": ("{zoo}/tqc/Pendulum-v1_1", None, 16, 300),
    "LunarLander": ("example:ppo-LunarLander-v3", None, 30, 200),
    "PumpStation": ("example:ppo-PumpStation-v0", None, 20, 200),
    "Dawdler": ("{zoo}/a2c/LunarLander-v2_1", None, 30, 200),
    "HalfCheetah": ("{zoo}/sac/HalfCheetah-v3_1", "HalfCheetah-v4", 110, 5),
}


def cma_generation(self: EvolutionStrategy) -> bool:
    """The same races, with candidates from CMA-ES."""
    from cmaes import CMA

    size = len(self._scales)
    if not hasattr(self, "cma"):
        seed = int(self._evaluator.random.integers(2**31))
        self.cma = CMA(np.zeros(max(size, 2)), 0.2, seed=seed, population_size=24)
    points = [self.cma.ask() for _ in range(24)]
    advantages = self._race.advantages([self._at(point[:size]) for point in points], 2.5)
    self.cma.tell(list(zip(points, -advantages, strict=True)))
    self._centres.append(self.cma.mean[:size].copy())
    return bool(advantages.any())


WITHOUT = {
    "nothing": nullcontext,
    "starts": lambda: patch.object(tuner, "_SHAPES", 1),
    "edits": lambda: patch.object(Lineage, "_edit", lambda self: False),
    "retreat": lambda: patch.object(EvolutionStrategy, "retreat", lambda self: None),
    "look-back": lambda: patch.object(Lineage, "look_back", lambda self, steps: None),
    "cut": lambda: patch.object(racing.Race, "_move_cut", lambda *given: None),
    "evolution": lambda: patch.object(EvolutionStrategy, "_generation", cma_generation),
    "gaits": lambda: patch.object(tuner, "is_gait", lambda *given: False),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("zoo")
    parser.add_argument("--without", nargs="+", choices=WITHOUT, default=list(WITHOUT)[:-1])
    parser.add_argument("--agents", nargs="+", choices=AGENTS, default=list(AGENTS)[:3])
    parser.add_argument("--seeds", nargs="+", type=int, default=[21, 22])
    given, pool = parser.parse_args(), WorkerPool(0)
    print(f"{'Agent':14}{'Without':15}{'Seed':>5}{'Return':>9}{'Terms':>7}{'CPU: s':>8}")
    for name in given.agents:
        source, env, most, episodes = AGENTS[name]
        loaded = open_agent(source.format(zoo=given.zoo), pool, env=env and EnvSpec(env))
        spec = loaded.environment
        for seed, stage in ((seed, stage) for seed in given.seeds for stage in given.without):
            settings = Settings("tuned", seed, most, BUDGET, states=1000, episodes=1)
            start = time.process_time()
            with WITHOUT[stage]():
                rule = extract(loaded.agent, spec, settings, pool, Job()).rule
            seconds = time.process_time() - start
            mean = run_episodes(spec, rule, trial_seeds(episodes), pool, Job()).returns.mean()
            print(f"{name:14}{stage:15}{seed:5}{mean:9.1f}{rule.terms:7}{seconds:8.0f}", flush=True)


if __name__ == "__main__":
    main()
