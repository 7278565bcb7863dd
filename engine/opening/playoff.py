"""Telling ways of running an agent apart by playing each on the same seeds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from ..core.job import current_job
from ..core.workers import WorkerPool
from ..environments.spec import EnvSpec
from ..rollouts.episodes import run_policies
from ..rollouts.seeds import trial_seeds
from ..tasks.outputs import Amount
from ..tasks.policy import Memory, Policy
from ..tasks.task import Task

# The episodes after each round, and the t of a paired difference that is clear by then (about 1%).
_ROUNDS = ((4, 5.8), (10, 3.2), (20, 2.9), (40, 2.7))
# No further round starts beyond this, since someone is waiting for a file to open.
_STEP_BUDGET = 100_000
# A smaller lead, as a share of the return, may be luck in which errors a wrong network makes.
_SMALLEST_LEAD = 0.05
_MOST_STATES = 2000


@dataclass(frozen=True, eq=False)
class Playoff:
    """returns: each policy's, on the first seeds. contenders: those not clearly beaten, best first.

    states: some that the best one visited, (m, n).
    """

    returns: list[Array]
    contenders: list[int]
    states: Array

    @property
    def best(self) -> int | None:
        """The one that clearly beat all others."""
        return self.contenders[0] if len(self.contenders) == 1 else None


def playoff(
    policies: Sequence[Policy], spec: EnvSpec, pool: WorkerPool, good: float = -np.inf
) -> Playoff:
    """Round by round, those that are clearly behind the best stop playing.

    All stop if not one episode has had a ``good`` return.
    """
    job = current_job()
    returns = [np.empty(0) for _ in policies]
    visited: dict[int, Array] = {}
    alive, played, steps = list(range(len(policies))), 0, 0
    for episodes, _ in _ROUNDS:
        job.progress("Playing each way of running the agent", played, _ROUNDS[-1][0])
        runs = [(policies[i], trial_seeds(episodes)[played:]) for i in alive]
        for i, result in zip(alive, run_policies(spec, runs, pool, job, not played), strict=True):
            returns[i] = np.concatenate([returns[i], result.returns])
            visited.setdefault(i, result.states[:: len(result.states) // _MOST_STATES + 1])
            steps += result.steps
        played = episodes
        alive.sort(key=lambda i: -returns[i].mean())
        alive = [i for i in alive if not beats(returns[alive[0]], returns[i])]
        all_tie = all(np.array_equal(returns[i], returns[alive[0]]) for i in alive)
        is_hopeless = all(returns[i].max() < good for i in alive)
        if len(alive) == 1 or is_hopeless or steps > _STEP_BUDGET or (all_tie and played >= 10):
            break
    return Playoff(returns, alive, visited[alive[0]])


def beats(first: Array, second: Array) -> bool:
    """Whether the first returns are clearly higher, on the seeds that both have."""
    count = min(len(first), len(second))
    gains = first[:count] - second[:count]
    clear = next(t for episodes, t in _ROUNDS[::-1] if count >= episodes)
    margin = clear * gains.std(ddof=1) / np.sqrt(count)
    return bool(gains.mean() > max(margin, _SMALLEST_LEAD * abs(first[:count].mean())))


def blind_returns(task: Task, spec: EnvSpec, episodes: int, pool: WorkerPool) -> Array:
    """Those of the better of two policies that read nothing: a random one and a constant one."""
    runs = [(_Blind(task, is_random), trial_seeds(episodes)) for is_random in (True, False)]
    return max((each.returns for each in run_policies(spec, runs, pool)), key=np.mean)


@dataclass(eq=False)
class _Blind(Policy):
    """It remembers its seed and counts its steps, so that an episode repeats."""

    task: Task
    is_random: bool

    def act(self, states: Array) -> Array:
        middles = [
            (o.low + o.high) / 2 if isinstance(o, Amount) and o.is_bounded else 0.0
            for o in self.task.outputs
        ]
        scores = self.task.scores_of(np.tile(middles, (len(states), 1)))
        return self.task.decide(self.task.allowed_scores(scores, states))

    def fresh_memory(self, seed: int) -> Memory:
        return [float(seed), 0.0]

    def step(self, states: list[list[float]], memories: list[Memory]) -> list[list[float]]:
        if not self.is_random:
            return super().step(states, memories)
        draws = []
        for memory in memories:
            memory[1] += 1
            draws.append(np.random.default_rng(list(map(int, memory))).random(self.task.n_scores))
        allowed = self.task.allowed_scores(np.array(draws), np.array(states))
        columns = [output.from_uniform(own) for output, own in self.task.by_output(allowed)]
        actions: list[list[float]] = np.column_stack(columns).tolist()
        return actions
