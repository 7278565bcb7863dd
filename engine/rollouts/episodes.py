"""Whole episodes of any policy, in blocks whose make-up does not depend on the workers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import isfinite

import numpy as np

from ..core.child import heartbeat
from ..core.errors import ShaplineError
from ..core.job import Job, current_job
from ..core.signature import Array, Policy
from ..core.user_code import user_failure
from ..core.workers import WorkerPool
from ..environments.spec import EnvSpec
from ..rules.model import Rule

BLOCK = 10
_DIVERGED = 1e15
_NO_TRAIL = np.empty((0, 0)), np.empty(0)


@dataclass(frozen=True, eq=False)
class Episodes:
    """seeds, returns, lengths: (e,). If recorded, every step of each episode in turn:
    states (t, n), and the actions taken in them, (t,) or (t, k)."""

    seeds: Array
    returns: Array
    lengths: Array
    states: Array
    actions: Array

    @property
    def steps(self) -> int:
        return int(self.lengths.sum())

    @classmethod
    def joined(cls, parts: Sequence["Episodes"]) -> "Episodes":
        names = cls.__dataclass_fields__
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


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
) -> list[Episodes]:
    """Several policies at once, each on its seeds. A search may ``cut`` episodes at some step."""
    tasks = [
        (spec, policy, seeds[start : start + BLOCK], record, cut)
        for policy, seeds in runs
        for start in range(0, len(seeds), BLOCK)
    ]
    blocks = iter(pool.map(run_block, tasks, job, on_block))
    return [Episodes.joined([next(blocks) for _ in seeds[::BLOCK]]) for _, seeds in runs]


def run_block(
    spec: EnvSpec, policy: Policy, seeds: Sequence[int], record: bool, cut: int | None = None
) -> Episodes:
    """Episodes in this process."""
    if isinstance(policy, Rule):
        episodes = _in_turn(spec, policy, seeds, record, cut)
    else:
        episodes = _in_lockstep(spec, policy, seeds, record, cut)
    check_finite(spec, "a reward", episodes.returns)
    return episodes


def _in_turn(
    spec: EnvSpec, rule: Rule, seeds: Sequence[int], record: bool, cut: int | None
) -> Episodes:
    """One after another and without numpy, whose overhead on one state rivals a cheap step.

    With unbounded actions a poor rule can make the state overflow. In a search, which gives a
    ``cut``, that is only a very poor episode.
    """
    from .warm import steppers  # Gymnasium is imported only where environments run.

    may_diverge = cut is not None and not rule.signature.discrete
    may_diverge = may_diverge and not np.isfinite(rule.signature.action_bounds).all()
    returns, lengths = [], []
    states: list[float] = []
    actions: list[int | list[float]] = []
    for seed in seeds:
        with steppers(spec, 1) as (env,):
            try:
                state = env.reset(int(seed)).astype(float).tolist()
            except (Exception, SystemExit) as error:
                raise user_failure(f"Resetting {spec.name}", error) from error
            total, ended = 0.0, False
            while not ended and env.steps != cut:
                heartbeat()
                if may_diverge and not sum(map(abs, state)) < _DIVERGED:
                    total = -_DIVERGED
                    break
                if not isfinite(sum(state)):
                    check_finite(spec, "an observation", np.array(state))
                action = rule.act_on(state)
                if record:
                    states += state
                    actions.append(action)
                try:
                    observation, reward, ended = env.step(action)
                    state = observation.astype(float).tolist()
                except (Exception, SystemExit) as error:
                    raise user_failure(f"A step of {spec.name}", error) from error
                total += reward
            returns.append(max(-_DIVERGED, total) if may_diverge else total)
            lengths.append(env.steps)
    trail = (np.reshape(states, (len(actions), -1)), np.array(actions)) if actions else _NO_TRAIL
    return Episodes(np.array(seeds), np.array(returns), np.array(lengths), *trail)


def _in_lockstep(
    spec: EnvSpec, policy: Policy, seeds: Sequence[int], record: bool, cut: int | None
) -> Episodes:
    """All at once, so that the policy acts on a batch."""
    from .warm import steppers

    with steppers(spec, len(seeds)) as envs:
        returns = [0.0] * len(seeds)
        states = np.empty((len(seeds), len(envs[0].info.signature.features)))
        live = list(range(len(seeds)))
        trail: list[tuple[list[int], Array, Array]] = []
        try:
            for row, (env, seed) in enumerate(zip(envs, seeds, strict=True)):
                states[row] = env.reset(int(seed))
                heartbeat()
        except (Exception, SystemExit) as error:
            raise user_failure(f"Resetting {spec.name}", error) from error
        while live and envs[live[0]].steps != cut:
            check_finite(spec, "an observation", states)
            actions = policy.act(states)
            if record:
                trail.append((live, states, actions))
            states = np.empty_like(states)
            going: list[int] = []
            try:
                for episode, action in zip(live, actions.tolist(), strict=True):
                    states[len(going)], reward, ended = envs[episode].step(action)
                    returns[episode] += reward
                    if not ended:
                        going.append(episode)
            except (Exception, SystemExit) as error:
                raise user_failure(f"A step of {spec.name}", error) from error
            live, states = going, states[: len(going)]
            heartbeat()
        lengths = np.array([env.steps for env in envs])
    return Episodes(np.array(seeds), np.array(returns), lengths, *_by_episode(trail))


def check_finite(spec: EnvSpec, what: str, values: Array) -> None:
    if not np.isfinite(values).all():
        raise ShaplineError(f"{spec.name} gave {what} that is NaN or infinite.")


def _by_episode(trail: list[tuple[list[int], Array, Array]]) -> tuple[Array, Array]:
    if not trail:
        return _NO_TRAIL
    episodes, states, actions = (np.concatenate(column) for column in zip(*trail, strict=True))
    order = np.argsort(episodes, kind="stable")
    return states[order], actions[order]
