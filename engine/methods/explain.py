"""Steps 1 and 2 on their own: Shapley vectors for an agent."""

import numpy as np

from ..core.arrays import Array, some_rows
from ..core.job import Job
from ..core.workers import WorkerPool
from ..environments.spec import EnvSpec
from ..rollouts.episodes import run_episodes
from ..rollouts.seeds import fitting_seeds
from ..shapley.estimate import on_manifold
from ..shapley.explanation import Explanation
from ..tasks.policy import Oracle

AGENT_EPISODES = 100
WATCHING = "Running the agent"


def explain_agent(
    agent: Oracle,
    spec: EnvSpec | None,
    pool: WorkerPool,
    job: Job,
    states: Array | None = None,
    count: int = 4000,
    seed: int = 0,
) -> Explanation:
    """Explain the given states among themselves, or ``count`` that the agent visits in ``spec``."""
    visited = None
    with job:
        if states is None:
            assert spec
            random = np.random.default_rng(seed)
            seeds = fitting_seeds(random, AGENT_EPISODES)
            visited = run_episodes(spec, agent, seeds, pool, job, True, WATCHING).states
            states = some_rows(visited, count, random)
        return on_manifold(agent.explained, states, visited, seed, categories=agent.task.unordered)
