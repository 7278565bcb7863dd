"""The Shapley analysis of a log, with a flexible model in the agent's place."""

import numpy as np

from ...agents.flexible import FlexibleModel
from ...agents.log_agent import FITTED_ROWS, LogAgent
from ...boundaries.analysis import Analysis
from ...boundaries.clusters import analyse
from ...core.arrays import Array, some_rows
from ...core.job import Job, current_job
from ...logs.holding_out import FIT, evenly
from ...rules.model import Rule
from ...shapley.estimate import on_manifold
from ..results import Extraction


def analysed(
    model: FlexibleModel,
    states: Array,
    actions: Array,
    count: int,
    seed: int,
    job: Job,
    k: int | None = None,
) -> Analysis:
    """Of ``count`` of the rows. The values explain the model. The actions are the logged ones."""
    task, rows = model.task, some_rows(np.arange(len(states)), count, np.random.default_rng(seed))
    explanation = on_manifold(
        model.explained, states[rows], states, seed, job, categories=task.unordered
    )
    job.progress("Clusters and boundaries")
    return analyse(task, explanation, actions[rows], seed, k)


def analysed_inputs(agent: LogAgent, count: int, seed: int, job: Job, k: int | None) -> Analysis:
    """Over the log's own features, which needs no rule."""
    log, rows = agent.log, evenly(agent.rows(FIT), FITTED_ROWS)
    return analysed(agent.model, log.states[rows], log.actions[rows], count, seed, job, k)


def analysed_for(
    rule: Rule, agent: LogAgent, count: int, seed: int, job: Job, k: int | None = None
) -> Analysis:
    """Over the rule's wide task: the features, and what it remembers."""
    log, rows = agent.log, evenly(agent.rows(FIT), FITTED_ROWS)
    states = np.nan_to_num(rule.wide.states(log.states, log.lengths, log.actions)[rows])
    model = FlexibleModel(rule.wide.rule.task, states, log.actions[rows])
    return analysed(model, states, log.actions[rows], count, seed, job, k)


def analysis_of(rule: Rule, extraction: Extraction, agent: LogAgent) -> Analysis:
    """The extraction's own, unless this rule remembers other things. Then it takes seconds."""
    found, settings = extraction.rule, extraction.settings
    if rule.cells == found.cells and (not rule.cells or rule.shape[1] == found.shape[1]):
        return extraction.analysis
    return analysed_for(
        rule, agent, settings.states, settings.seed, current_job(), settings.clusters
    )
