"""Measuring policies in the real environment."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..agents.log_agent import LogAgent
from ..agents.rule_agent import RuleAgent
from ..core.arrays import some_rows
from ..core.errors import ShaplineError
from ..core.job import Job
from ..core.workers import WorkerPool
from ..environments.spec import EnvSpec
from ..rollouts.episodes import BLOCK, Episodes, run_episodes
from ..rollouts.repeats import repeats, run_in_turn
from ..rules.model import Rule
from ..tasks.outputs import Choice
from ..tasks.policy import Oracle, Policy
from ..tasks.task import Task
from .reference import AGENT, LOG, RULE_BEFORE, Reference
from .sampling import Sampling, needs_sampling
from .scorecard import Moments, Score, Scorecard

_MOMENTS = 2000


def reference_of(agent: Policy) -> Reference:
    if isinstance(agent, LogAgent):
        return LOG
    return RULE_BEFORE if isinstance(agent, RuleAgent) else AGENT


def score_of(episodes: Episodes, task: Task, repeated: bool = True) -> Score:
    """The score of recorded episodes."""
    later = np.delete(np.arange(episodes.steps), episodes.starts)
    now, before = episodes.actions[later], episodes.actions[later - 1]
    changes = [output.distances(now[:, i], before[:, i]) for i, output in enumerate(task.outputs)]
    switching = float(np.mean(changes)) if len(later) else 0.0
    capped = int(episodes.capped.sum())
    return Score(episodes.seeds, episodes.returns, switching, capped, repeats=repeated)


def score_policy(
    spec: EnvSpec, policy: Policy, seeds: Sequence[int], pool: WorkerPool, job: Job | None = None
) -> Score:
    played = run_episodes(spec, policy, seeds, pool, job, True, "Scoring")
    return score_of(played, policy.task, repeats(spec, policy.task, played, pool, job))


def score_agent(
    spec: EnvSpec, agent: Policy, seeds: Sequence[int], pool: WorkerPool, job: Job | None = None
) -> Score:
    """`score_policy`, and whether the agent needs to sample."""
    return _with_sampled(score_policy(spec, agent, seeds, pool, job), spec, agent, pool, job)


def _with_sampled(
    score: Score, spec: EnvSpec, agent: Policy, pool: WorkerPool, job: Job | None
) -> Score:
    if not (isinstance(agent, Oracle) and agent.stochastic and score.repeats):
        return score
    seeds = score.seeds[:BLOCK].tolist()
    drawn = run_episodes(spec, Sampling(agent), seeds, pool, job, stage="Sampling").returns
    is_needed = needs_sampling(score.returns[:BLOCK], drawn)
    return replace(score, sampled=float(drawn.mean())) if is_needed else score


def score_rule(
    spec: EnvSpec,
    agent: Policy,
    rule: Policy,
    seeds: Sequence[int],
    pool: WorkerPool,
    job: Job | None = None,
) -> Scorecard:
    """Agent and rule on the same seeds, and in turn if the environment does not repeat."""
    task = agent.task
    if rule.task.masked != task.masked:
        one, other = ("agent", "rule") if task.masked else ("rule", "agent")
        raise ShaplineError(
            f"The {one} keeps to action masks and the {other} does not, so they read different "
            "states. A rule's text keeps to them if it has the line: #: masked = true"
        )
    theirs = run_episodes(
        spec, agent, seeds, pool, job, True, f"Scoring {reference_of(agent).name}"
    )
    if repeated := repeats(spec, task, theirs, pool, job):
        ours = run_episodes(spec, rule, seeds, pool, job, True, "Scoring the rule")
    else:
        theirs, ours = run_in_turn(spec, (agent, rule), seeds, pool, job)
    agreements = task.agreements(theirs.actions, theirs.actions_of(rule))
    one_choice = len(task.outputs) == 1 and isinstance(task.outputs[0], Choice)
    return Scorecard(
        _with_sampled(score_of(theirs, task, repeated), spec, agent, pool, job),
        score_of(ours, task, repeated),
        float(np.mean(agreements)),
        task.agreement(ours.actions_of(agent), ours.actions),
        () if one_choice else agreements,
        isinstance(agent, RuleAgent),
        _moments(rule, theirs) if isinstance(rule, Rule) and rule.cells else None,
    )


def _moments(rule: Rule, episodes: Episodes) -> Moments:
    states, lengths, actions = episodes.states, episodes.lengths, episodes.actions
    rows = some_rows(np.arange(episodes.steps), _MOMENTS, np.random.default_rng(0))
    wide = rule.wide.states(rule.task.framed(states, lengths), lengths, actions)
    return Moments(wide[rows], actions[rows])
