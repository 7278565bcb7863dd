"""Other agents and rules, on the same episodes as the agent under study."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..agents.agent import Agent
from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..core.job import Job
from ..core.workers import WorkerPool
from ..environments.spec import EnvSpec
from ..opening.names import reads_alike
from ..opening.policy import open_policy
from ..opening.request import Request
from ..projects.archive import is_project
from ..rules.model import Rule
from ..scores.scorecard import Scorecard
from ..scores.scoring import score_policy, score_rule
from ..tasks.frames import History
from ..tasks.matching import check_fits, reads_flattened
from ..tasks.policy import Memory, Policy
from ..tasks.task import Task


@dataclass(frozen=True, eq=False)
class Compared:
    """``warnings`` say what may be wrong with an agent's set-up."""

    name: str
    policy: Agent | Rule
    warnings: tuple[str, ...] = ()


def open_compared(
    source: str,
    spec: EnvSpec,
    task: Task,
    pool: WorkerPool,
    output: str | None = None,
    activation: str | None = None,
) -> Compared:
    """An agent, a rule's text or JSON, or a project's chosen rule, for a task in its environment.

    No code that a project or a rule names is run.
    """
    path = Path(source)
    request = Request(
        source, None if is_project(path) else spec, output=output, task=task, activation=activation
    )
    opened = open_policy(request, pool)
    if opened.loaded and not opened.project:
        return Compared(opened.loaded.name, opened.loaded.agent, opened.loaded.warnings)
    if (rule := opened.rule) is None:
        raise ShaplineError(f"{path.name} has no rule yet. Open it and extract one.")
    check_fits(rule.task, task, "This rule", spec.name)
    if reads_alike(rule.task, task):
        rule = replace(rule, task=task.with_masks(rule.task.masked).with_frames(rule.task.frames))
    return Compared(path.name, rule, opened.warnings if not opened.project else ())


def score_compared(
    spec: EnvSpec, agent: Policy, policy: Policy, seeds: Sequence[int], pool: WorkerPool, job: Job
) -> Scorecard:
    """The policy in the place of the scorecard's rule. It may be the agent itself."""
    if policy is agent:
        score = score_policy(spec, agent, seeds, pool, job)
        return Scorecard(score, score, math.nan, math.nan)
    if policy.task.masked and not agent.task.masked:
        raise ShaplineError("That policy keeps to action masks, and the open agent does not.")
    if policy.task.masked != agent.task.masked or not reads_alike(policy.task, agent.task):
        policy = _Recoded(policy, agent.task)
    return score_rule(spec, agent, policy, seeds, pool, job)


class _Recoded(Policy):
    """A policy on the states of a task that orders the same keys, or decodes states, otherwise."""

    def __init__(self, policy: Policy, task: Task) -> None:
        self.task, self._policy = task.with_frames(1), policy

    def act(self, states: Array) -> Array:
        return self.act_along(states, np.ones(len(states), int))

    def act_along(self, states: Array, lengths: Array, actions: Array | None = None) -> Array:
        own = self._policy.task.framed(self._own(states), lengths)
        return self._policy.act_along(own, lengths, actions)

    def fresh_memory(self, seed: int) -> Memory:
        task = self._policy.task
        return [History(task.own_features, task.frames), self._policy.fresh_memory(seed)]

    def step(self, states: list[list[float]], memories: list[Memory]) -> list[list[float]]:
        rows = zip(self._own(np.array(states)).tolist(), memories, strict=True)
        return self._policy.step(
            [history(row) for row, (history, _) in rows], [m[1] for m in memories]
        )

    def _own(self, states: Array) -> Array:
        given, own = self.task.observation, self._policy.task.observation
        if reads_flattened(own, given):
            rows = given.one_hot(states[:, : given.width])
        else:
            rows, _ = own.read_batch(given.write_batch(states[:, : given.width]))
        # It may not read the mask's flags, which are last.
        return np.hstack([rows, states[:, given.width :]])[:, : self._policy.task.first_earlier]
