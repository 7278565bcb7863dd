"""Whether a seed repeats its episode, and a fair way to compare policies where it does not."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..core.arrays import Array
from ..core.child import heartbeat
from ..core.job import Job, current_job
from ..core.user_code import user_failure
from ..core.workers import WorkerPool
from ..environments.generators import borrowed, seed_generators
from ..environments.spec import EnvSpec
from ..tasks.policy import Policy
from ..tasks.task import Task
from .episodes import BLOCK, Episodes, run_block

if TYPE_CHECKING:
    from ..environments.stepper import Stepper

# Each of the probe's three plays has this share of the steps that it vouches for, or so many.
_SHARE, _FEWEST_STEPS = 0.05, 25

_Course = tuple[int, Array, Array, Array]
"""A seed, t actions, the t + 1 states around them, and the t rewards."""


def repeats(
    spec: EnvSpec,
    task: Task,
    played: Episodes,
    pool: WorkerPool,
    job: Job | None = None,
    steps: int | None = None,
) -> bool:
    """Whether one environment gives recorded episodes again: one, another, and the first again.

    It is given the recorded actions, so that a policy which draws its own is not held against it.
    ``steps`` are those of the whole report, if that has more than were ``played``.
    """
    most = max(_FEWEST_STEPS, int(_SHARE * (steps or played.steps)))
    # The second was played in another copy of the environment than the probe's, which may differ.
    twice, between = (_course(played, i, most) for i in (min(1, len(played.seeds) - 1), 0))
    return pool.call(_follows_all, spec, task, (twice, between, twice), job=job)


def _course(played: Episodes, episode: int, most: int) -> _Course:
    rows = slice(start := played.starts[episode], start + played.lengths[episode])
    states = np.vstack([played.states[rows], played.last_states[episode]])
    actions, rewards = played.actions[rows][:most], played.rewards[rows][:most]
    return int(played.seeds[episode]), actions, states[: most + 1], rewards


def _follows_all(spec: EnvSpec, task: Task, courses: Sequence[_Course]) -> bool:
    from .warm import steppers  # Gymnasium is imported only where environments run.

    for course in courses:
        with steppers(spec, 1) as (env,), borrowed():
            try:
                if not _follows(env, task, course):
                    return False
            except (Exception, SystemExit) as error:
                raise user_failure(f"Playing an episode of {spec.name} again", error) from error
    return True


def _follows(env: "Stepper", task: Task, course: _Course) -> bool:
    """It stops at the first difference, after which a recorded action may not be allowed."""
    seed, actions, states, rewards = course
    seed_generators(seed)
    if not _same(env.reset(seed, task), states[0].tolist()):
        return False
    ended = False
    for action, wanted in zip(actions.tolist(), np.c_[states[1:], rewards].tolist(), strict=True):
        if ended:
            return False
        state, reward, ended = env.step(action)
        if not _same([*state, reward], wanted):
            return False
        heartbeat()
    return True


def _same(got: list[float], wanted: list[float]) -> bool:
    return got == wanted or np.allclose(got, wanted, rtol=1e-6, atol=1e-9, equal_nan=True)


def in_turn(
    policies: Sequence[Policy], seeds: Sequence[int], play_one: Callable[[Policy, int], Episodes]
) -> list[Episodes]:
    """Each policy on each seed, one episode at a time, and for each seed in a random order.

    Whatever an environment keeps from earlier episodes then favours none of them.
    """
    random = np.random.default_rng(seeds[0])
    played: list[list[Episodes]] = [[] for _ in policies]
    for seed in seeds:
        for i in random.permutation(len(policies)):
            played[i].append(play_one(policies[i], seed))
    return [Episodes.joined(each) for each in played]


def run_in_turn(
    spec: EnvSpec,
    policies: Sequence[Policy],
    seeds: Sequence[int],
    pool: WorkerPool,
    job: Job | None = None,
) -> list[Episodes]:
    """Recorded episodes of the policies `in_turn`."""
    job, done = job or current_job(), 0

    def count(block: list[Episodes]) -> None:
        nonlocal done
        done += len(block[0].seeds)
        job.progress("Scoring in turn", done, len(seeds))

    tasks = [(spec, policies, seeds[at : at + BLOCK]) for at in range(0, len(seeds), BLOCK)]
    blocks = pool.map(_block_in_turn, tasks, job, count)
    return [Episodes.joined(parts) for parts in zip(*blocks, strict=True)]


def _block_in_turn(
    spec: EnvSpec, policies: Sequence[Policy], seeds: Sequence[int]
) -> list[Episodes]:
    return in_turn(policies, seeds, lambda policy, seed: run_block(spec, policy, [seed], True))
