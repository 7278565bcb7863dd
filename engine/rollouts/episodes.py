"""Whole episodes of any policy, in blocks whose make-up does not depend on the workers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import isfinite
from typing import TYPE_CHECKING

import numpy as np

from ..core.arrays import Array
from ..core.child import heartbeat
from ..core.errors import ShaplineError
from ..core.job import Job, current_job
from ..core.user_code import user_failure
from ..core.workers import WorkerPool
from ..environments.generators import Turns, borrowed, seed_generators
from ..environments.spec import EnvSpec
from ..tasks.outputs import Amount
from ..tasks.policy import Memory, Oracle, Policy
from .info import info_columns, info_numbers, joined_info

if TYPE_CHECKING:
    from ..environments.stepper import Stepper

BLOCK = 10
_DIVERGED = 1e15


@dataclass(frozen=True, eq=False)
class Episodes:
    """seeds, returns, lengths: (e,). last_states: (e, n), where each ended.

    If recorded, every step of each episode in turn: states (t, n), the actions taken in them
    (t, o), and rewards (t,). ``capped`` (e,) marks those that were ended for want of a time limit.
    If asked for, ``info`` has its numbers at each observation, the last included: (t + e,) by key.
    In a repair, ``penalties`` (e,) have been taken off the returns, and ``faults`` (e,) has the
    step that each is for, or -1.
    """

    seeds: Array
    returns: Array
    lengths: Array
    last_states: Array
    states: Array
    actions: Array
    rewards: Array
    capped: Array = field(default_factory=lambda: np.zeros(0, bool))
    info: dict[str, Array] = field(default_factory=dict)
    penalties: Array = field(default_factory=lambda: np.zeros(0))
    faults: Array = field(default_factory=lambda: np.zeros(0, int))

    @property
    def steps(self) -> int:
        return int(self.lengths.sum())

    @property
    def starts(self) -> Array:
        """The row of each episode's first step, (e,)."""
        return np.cumsum(self.lengths) - self.lengths

    def actions_of(self, other: Policy) -> Array:
        """What another policy would do at each recorded step, had it seen the steps before."""
        states = other.task.framed(self.states, self.lengths)
        return other.act_along(states, self.lengths, self.actions)

    @classmethod
    def joined(cls, parts: Sequence["Episodes"]) -> "Episodes":
        names = [name for name in cls.__dataclass_fields__ if name != "info"]
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        rows = [part.steps + len(part.seeds) for part in parts]
        return cls(**arrays, info=joined_info([part.info for part in parts], rows))


def run_episodes(
    spec: EnvSpec,
    policy: Policy,
    seeds: Sequence[int],
    pool: WorkerPool,
    job: Job | None = None,
    record: bool = False,
    stage: str = "Running episodes",
) -> Episodes:
    """One episode per seed, with progress under the name ``stage``."""
    job = job or current_job()
    done = 0

    def count(block: Episodes) -> None:
        nonlocal done
        done += len(block.seeds)
        job.progress(stage, done, len(seeds))

    job.progress(stage, 0, len(seeds))
    return run_policies(spec, [(policy, seeds)], pool, job, record, count)[0]


def run_policies(
    spec: EnvSpec,
    runs: Sequence[tuple[Policy, Sequence[int]]],
    pool: WorkerPool,
    job: Job | None = None,
    record: bool = False,
    on_block: Callable[[Episodes], None] | None = None,
    cut: int | None = None,
    block: Callable[..., Episodes] | None = None,
) -> list[Episodes]:
    """Several policies at once, each on its seeds. A search may ``cut`` episodes at some step,
    and give a ``block`` to stand in for `run_block`."""
    tasks = [
        (spec, policy, seeds[start : start + BLOCK], record, cut)
        for policy, seeds in runs
        for start in range(0, len(seeds), BLOCK)
    ]
    blocks = iter(pool.map(block or run_block, tasks, job, on_block))
    return [Episodes.joined([next(blocks) for _ in seeds[::BLOCK]]) for _, seeds in runs]


def run_block(
    spec: EnvSpec,
    policy: Policy,
    seeds: Sequence[int],
    record: bool,
    cut: int | None = None,
    info: bool = False,
) -> Episodes:
    """Episodes in this process."""
    from .warm import steppers  # Gymnasium is imported only where environments run.

    with steppers(spec, len(seeds)) as envs:
        return play(spec, envs, policy, seeds, record, cut, info)


def play(
    spec: EnvSpec,
    envs: Sequence["Stepper"],
    policy: Policy,
    seeds: Sequence[int],
    record: bool = False,
    cut: int | None = None,
    info: bool = False,
) -> Episodes:
    """The episode loop. Each seed has an environment, and all step together, so that the policy
    acts on a batch.

    With unbounded actions a poor rule can make the state overflow. In a search, which gives a
    ``cut``, that is only a very poor episode.
    """
    with borrowed():
        while True:  # At most twice.
            turns = Turns(spec.name, int(seeds[0]))
            played = _in_lockstep(spec, envs, policy, seeds, record, cut, info, turns)
            if not turns.spoiled():
                return played


def _in_lockstep(
    spec: EnvSpec,
    envs: Sequence["Stepper"],
    policy: Policy,
    seeds: Sequence[int],
    record: bool,
    cut: int | None,
    info: bool,
    turns: Turns,
) -> Episodes:
    task = policy.task
    may_diverge = cut is not None and not isinstance(policy, Oracle)
    may_diverge = may_diverge and any(
        isinstance(o, Amount) and not o.is_bounded for o in task.outputs
    )
    try:
        states, steps = [], []
        for env, seed in zip(envs, seeds, strict=True):
            seed_generators(int(seed))
            states.append(env.reset(int(seed), task))
            steps.append(turns.own(env.step))
            heartbeat()
    except (Exception, SystemExit) as error:
        raise user_failure(f"Resetting {spec.name}", error) from error
    if not (has_fail_safe := bool(getattr(policy, "fail_safe", None))):
        check_finite(spec, "an observation", np.array(states))
    episodes = [
        _Episode(env, step, state, policy.fresh_memory(int(seed)))
        for env, step, state, seed in zip(envs, steps, states, seeds, strict=True)
    ]
    for episode in episodes if info else ():
        episode.reports.append(info_numbers(episode.env.reported))
    live, memories = episodes, [episode.memory for episode in episodes]
    while live:
        turns.begin_round()
        actions, states, going = policy.step(states, memories), [], []
        try:
            for episode, action in zip(live, actions, strict=True):
                state, reward, ended = episode.step(action)
                if record:
                    episode.trail += (*episode.state, *action, reward)
                if info:
                    episode.reports.append(info_numbers(episode.env.reported))
                episode.state = state
                episode.total += reward
                if may_diverge and not sum(map(abs, state)) + abs(episode.total) < _DIVERGED:
                    episode.total = -_DIVERGED
                elif not (ended or episode.env.steps == cut):
                    if not (isfinite(sum(state)) or has_fail_safe):
                        check_finite(spec, "an observation", np.array(state))
                    states.append(state)
                    going.append(episode)
        except (Exception, SystemExit) as error:
            raise user_failure(f"A step of {spec.name}", error) from error
        if len(going) < len(live):
            live, memories = going, [episode.memory for episode in going]
        heartbeat()

    returns = np.array([episode.total for episode in episodes])
    check_finite(spec, "a reward", returns)
    n = len(episodes[0].state)
    trail = np.concatenate([e.trail for e in episodes]).reshape(-1, n + len(task.outputs) + 1)
    return Episodes(
        np.array(seeds),
        returns,
        np.array([env.steps for env in envs]),
        np.array([episode.state for episode in episodes]),
        trail[:, :n],
        trail[:, n:-1],
        trail[:, -1],
        np.array([env.capped for env in envs]),
        info_columns([report for episode in episodes for report in episode.reports]),
    )


@dataclass(slots=True)
class _Episode:
    """One that is under way. ``trail`` has each step's state, action and reward in turn."""

    env: "Stepper"
    step: Callable[[Sequence[float]], tuple[list[float], float, bool]]
    state: list[float]
    memory: Memory
    total: float = 0.0
    trail: list[float] = field(default_factory=list)
    reports: list[dict[str, float]] = field(default_factory=list)


def check_finite(spec: EnvSpec, what: str, values: Array) -> None:
    if not np.isfinite(values).all():
        raise ShaplineError(f"{spec.name} gave {what} that is NaN or infinite.")
