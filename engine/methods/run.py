"""One extraction in progress: its agent, its random numbers, and its budget of steps."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..agents.agent import Subject
from ..core.errors import ShaplineError
from ..core.job import Job
from ..core.signature import Array, Policy
from ..core.workers import WorkerPool
from ..environments.make import describe
from ..rollouts.episodes import BLOCK, Episodes, run_policies
from ..rollouts.seeds import fitting_seeds
from ..rules.model import Node, Rule
from ..scores.scoring import environment_of
from .explain import AGENT_EPISODES, WATCHING
from .results import DEFAULT_BUDGETS, Settings


class OutOfSteps(Exception):
    """The budget cannot be sure to pay for the next episodes, or the user said stop."""


class Run:
    """Every environment step of a search goes through `play`, which keeps to the budget."""

    def __init__(self, subject: Subject, settings: Settings, pool: WorkerPool, job: Job) -> None:
        self.subject, self.settings, self.pool, self.job = subject, settings, pool, job
        self.agent, self.signature = subject.agent, subject.signature
        self.spec = environment_of(subject)
        self.random = np.random.default_rng(settings.seed)
        self.budget = settings.budget or DEFAULT_BUDGETS[settings.method]
        self.limit = self.budget
        """The step count that the current stage must not pass."""
        self.steps = 0
        self.stage = WATCHING
        self.longest = describe(self.spec, pool).max_steps
        if self.budget < 2 * self.longest:
            raise ShaplineError(
                f"A budget of {self.budget:,} steps is too small: an episode of {self.spec.name} "
                f"can take {self.longest:,}. Give at least {2 * self.longest:,}."
            )
        self.visits = self._watch_agent()
        self.episode_steps = self.visits.steps / len(self.visits.seeds)

    @property
    def left(self) -> int:
        return self.limit - self.steps

    @property
    def allowed(self) -> Array:
        """Which features the rule may read, (n,)."""
        chosen, n = self.settings.features, len(self.signature.features)
        return np.ones(n, bool) if chosen is None else np.isin(np.arange(n), chosen)

    @cached_property
    def duplicates(self) -> dict[int, int]:
        """Each allowed feature that is a linear function of an earlier one, with that one."""
        states = self.visits.states[:: 1 + self.visits.steps // 5000]
        centred = (states - states.mean(axis=0)) * (self.allowed & (np.ptp(states, axis=0) > 0))
        centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
        same = np.triu(np.abs(centred.T @ centred) > 1 - 1e-9, 1)
        return {j: int(same[:, j].argmax()) for j in np.flatnonzero(same.any(axis=0)).tolist()}

    @cached_property
    def searchable(self) -> Array:
        """The allowed features that are neither constant nor duplicates, (n,)."""
        searchable = self.allowed & (np.ptp(self.visits.states, axis=0) > 0)
        searchable[list(self.duplicates)] = False
        return searchable

    @property
    def max_terms(self) -> int:
        """The user's limit, or one that leaves room for a full linear rule of modest size."""
        if self.settings.max_terms is not None:
            return self.settings.max_terms
        full = (int(self.allowed.sum()) + 1) * len(self.signature.actions)
        return int(np.clip(full, 24 if self.signature.discrete else 32, 120))

    def rule(self, root: Node) -> Rule:
        return Rule(root, self.signature, self.spec.name)

    def seeds(self, count: int) -> list[int]:
        return fitting_seeds(self.random, count)

    def begin(self, stage: str) -> None:
        self.stage = stage
        self.job.progress(stage, self.steps, self.budget)

    def play(
        self,
        runs: Sequence[tuple[Policy, Sequence[int]]],
        record: bool = False,
        cut: int | None = None,
    ) -> list[Episodes]:
        """Each policy on its seeds, in as many batches as it takes to be sure of the budget."""
        results: list[Episodes] = []
        while len(results) < len(runs):
            waiting = runs[len(results) :]
            worst = np.cumsum([len(seeds) for _, seeds in waiting]) * self.longest
            affordable = waiting[: int((worst <= self.left).sum())]
            if not affordable:
                raise OutOfSteps
            results += run_policies(
                self.spec, affordable, self.pool, self.job, record, self._count, cut or self.longest
            )
        return results

    def check_stop(self) -> None:
        if self.job.stopping:
            raise OutOfSteps

    def _count(self, block: Episodes) -> None:
        self.steps += block.steps
        self.job.progress(self.stage, self.steps, self.budget)

    def _watch_agent(self) -> Episodes:
        """Step 1: up to 100 episodes, fewer where they would take too much of the budget."""
        paper = self.settings.method == "paper"
        share = self.budget // 2 if paper else min(self.budget, DEFAULT_BUDGETS["faithful"]) // 12
        seeds = self.seeds(AGENT_EPISODES)
        parts: list[Episodes] = []
        while seeds:
            room = (share - self.steps) // self.longest
            count = room - room % BLOCK or room
            if count < 1 and parts:
                break
            batch, seeds = seeds[: max(count, 1)], seeds[max(count, 1) :]
            parts += self.play([(self.agent, batch)], record=True)
        return Episodes.joined(parts)
