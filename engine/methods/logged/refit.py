"""Fitting a given rule's numbers to a log, its smoothing factors among them."""

import numpy as np

from ...agents.flexible import FlexibleModel
from ...agents.log_agent import LogAgent
from ...core.job import Job
from ...core.workers import WorkerPool
from ...environments.spec import EnvSpec
from ...rules.memory import narrowed
from ...rules.model import Rule
from ..imitation.training_set import from_actions
from ..restarts import fitted_with_restarts
from ..results import Extraction, Settings
from .derived import Derived
from .evaluator import LogEvaluator
from .extract import finished, fitted_rows, polishing_sample
from .polishing import polished


def refit_to_log(
    rule: Rule,
    agent: LogAgent,
    spec: EnvSpec | None,
    settings: Settings,
    pool: WorkerPool,
    job: Job,
) -> Extraction:
    """The rule as it was given competes too, so a refit does not make it worse."""
    log, wide, evaluator = agent.log, rule.wide, LogEvaluator(agent, settings, pool, job)
    evaluator.fail_safe = rule.fail_safe
    evaluator.begin("Fitting the numbers")
    rows = fitted_rows(agent, Derived(log.task, (), rule.cells))
    states = wide.states(log.states, log.lengths, log.actions)[rows]
    everything, actions = np.ones(states.shape[1], bool), log.actions[rows]
    sets = [
        from_actions(wide.rule.task, t.outputs, states, actions, everything) for t in rule.trees
    ]
    fitted = narrowed(fitted_with_restarts(wide.rule, sets, evaluator), rule.task, wide.cells)
    sample = polishing_sample(agent)
    rules = [rule, *(polished(start, sample, thresholds=True) for start in (rule, fitted))]
    evaluator.validate([evaluator.judged(each) for each in rules], 0)

    bare, rows = Derived(log.task), evaluator.sample.rows
    model = FlexibleModel(log.task, states[:, : len(log.task.features)], actions)
    evaluator.compare_with(model.act(log.states[rows]))
    return finished(agent, spec, evaluator, bare, model, None, everything[: len(log.task.features)])
