"""Steps 1 and 2 on their own: Shapley vectors for an agent."""

import numpy as np

from ..agents.agent import Subject
from ..core.arrays import Array
from ..core.job import Job
from ..core.workers import WorkerPool
from ..rollouts.episodes import run_episodes
from ..rollouts.seeds import fitting_seeds
from ..scores.scoring import environment_of
from ..shapley.estimate import on_manifold
from ..shapley.explanation import Explanation

AGENT_EPISODES = 100
WATCHING = "Running the agent"


def some_rows(array: Array, count: int, random: np.random.Generator) -> Array:
    """At most ``count`` rows, in random order."""
    return array[random.permutation(len(array))[:count]]


def explain_subject(
    subject: Subject,
    pool: WorkerPool,
    job: Job,
    states: Array | None = None,
    count: int = 4000,
    seed: int = 0,
) -> Explanation:
    """Explain the given states among themselves, or ``count`` of those that the agent visits."""
    with job:
        if states is not None:
            return on_manifold(subject.agent.output, states, seed=seed)
        random = np.random.default_rng(seed)
        seeds = fitting_seeds(random, AGENT_EPISODES)
        spec = environment_of(subject)
        visited = run_episodes(spec, subject.agent, seeds, pool, job, True, WATCHING).states
        return on_manifold(subject.agent.output, some_rows(visited, count, random), visited, seed)
