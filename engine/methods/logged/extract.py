"""From a log to a scored rule. The methods and `select` are those that serve an agent."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ...agents.flexible import FlexibleModel
from ...agents.log_agent import FITTED_ROWS, LogAgent
from ...boundaries.analysis import Analysis
from ...core.arrays import Array
from ...core.errors import ShaplineError
from ...core.job import Job, Unshown
from ...core.workers import WorkerPool
from ...environments.spec import EnvSpec
from ...logs.holding_out import FIT, HELD_OUT, evenly
from ...rollouts.seeds import report_seeds
from ...rules.model import Rule
from ...scores.held_out import score_on_log
from ...scores.scoring import score_policy
from ...tasks.outputs import Choice
from ..constant import constant_rule
from ..dataset import Dataset
from ..evaluator import OutOfSteps
from ..imitation.training_set import from_actions
from ..paper import paper_rule
from ..plain.presentation import Draft
from ..plain.shapes import without_unused
from ..registry import Method
from ..results import STOPPED, Extraction, Settings
from ..schedule import TimedJob
from ..selection import best_by_size
from .analysis import analysed, analysed_for, analysed_inputs
from .derived import Derived
from .evaluator import LogEvaluator
from .judging import Sample, past_warm_up
from .polishing import polished, without_offsets, without_products
from .proposing import Proposal, around_switches, proposals
from .remarks import remarks_on_log
from .schedules import scheduled
from .sufficiency import sufficient

# Enough to rank the features, in an analysis that is not shown.
_GUIDING_STATES = 600
_SCHEDULING_ROWS = 2500
_POLISHED = 3
_POLISHING_ROWS = 8000


def extract_from_log(
    agent: LogAgent,
    spec: EnvSpec | None,
    settings: Settings,
    method: Method,
    allowed: Array,
    pool: WorkerPool,
    job: Job,
) -> Extraction:
    """``settings`` have their most terms filled in. The environment scores, and never chooses."""
    if method.departs:
        raise ShaplineError(
            f"The {method.name} method seeks return, which a log does not have. Use faithful. With "
            f"an environment, refit --method {method.name} can then tune the rule's numbers."
        )
    evaluator = LogEvaluator(agent, settings, pool, job)
    job.progress("Fitting a flexible model")
    job.publish(
        analysis := analysed_inputs(agent, settings.states, settings.seed, job, settings.clusters)
    )
    job.progress("Looking for memory")
    first, *later = proposals(agent, allowed)
    flexible = _search(first, method, agent, allowed, evaluator, analysis)
    if method.name != "paper":
        for proposal in sorted(later, key=lambda each: -_promise(each, evaluator)):
            if _is_promising(proposal, evaluator):
                _search(proposal, method, agent, allowed, evaluator, analysis)
        _polish(agent, evaluator)
    return finished(agent, spec, evaluator, first.derived, flexible, analysis, allowed)


def fitted_rows(agent: LogAgent, derived: Derived) -> Array:
    log, rows = agent.log, agent.rows(FIT)
    if any(cell.function == "smooth" for cell in derived.cells):
        rows = past_warm_up(log, rows)
    outputs = [cell.output for cell in derived.cells if cell.output is not None]
    if choices := [i for i in outputs if isinstance(log.task.outputs[i], Choice)]:
        return around_switches(log, rows, FITTED_ROWS, choices)
    return evenly(rows, FITTED_ROWS)


def polishing_sample(agent: LogAgent) -> Sample:
    return Sample(agent.log, past_warm_up(agent.log, agent.rows(FIT)), _POLISHING_ROWS)


def finished(
    agent: LogAgent,
    spec: EnvSpec | None,
    evaluator: LogEvaluator,
    derived: Derived,
    flexible: FlexibleModel,
    analysis: Analysis | None,
    allowed: Array,
) -> Extraction:
    """The choice is made, and only then are the held-out rows read.

    The ``flexible`` model reads the ``derived`` columns. The ``analysis`` is of the features alone.
    """
    log, settings, job = agent.log, evaluator.settings, evaluator.job
    was_stopped = job.stopping
    for trial in (*evaluator.candidates, evaluator.paper):
        if trial and spec:
            trial.rule = replace(trial.rule, environment=spec.name)
    job.publish(trade_off := evaluator.trade_off())
    rule = trade_off.candidates[trade_off.default].rule
    if analysis is None or rule.cells:
        analysis = analysed_for(rule, agent, settings.states, settings.seed, job, settings.clusters)
        job.publish(analysis)
    job.progress("Scoring on the held-out rows")
    rows = agent.rows(HELD_OUT)
    theirs = log.task.agreements(log.actions[rows], flexible.act(derived.states(log, rows)))
    scores = score_on_log(rule, agent, theirs)
    remarks = remarks_on_log(rule, agent, scores, allowed)
    if settings.budget:
        remarks.append("The budget is not used: it counts environment steps, and a log takes none.")
    if was_stopped:
        remarks.append(STOPPED)
    if spec and isinstance(job, TimedJob):
        episodes = job.episodes(spec, rule, settings.episodes, evaluator.pool)
        settings = replace(settings, episodes=episodes)
    if spec:
        played = score_policy(spec, rule, report_seeds(settings.episodes), evaluator.pool, job)
        scores, remarks = replace(scores, played=played), [*remarks, *played.warnings]
    return Extraction(settings, analysis, trade_off, None, 0, tuple(remarks), scores)


def _search(
    proposal: Proposal,
    method: Method,
    agent: LogAgent,
    allowed: Array,
    evaluator: LogEvaluator,
    analysis: Analysis,
) -> FlexibleModel:
    """Run the method on the proposal's wide task. The ``analysis`` is of the inputs alone."""
    derived, log, settings, job = proposal.derived, agent.log, evaluator.settings, evaluator.job
    rows, is_first = fitted_rows(agent, derived), not evaluator.candidates
    states, actions = derived.states(log, rows), log.actions[rows]
    model = FlexibleModel(derived.wide, states, actions) if derived.parts else agent.model
    if derived.parts:  # Nobody is shown this one.
        analysis = analysed(model, states, actions, _GUIDING_STATES, settings.seed, Unshown(job))
    readable = np.append(allowed, np.ones(len(derived.parts), bool))
    readable = sufficient(agent, derived, model, readable, states, actions, evaluator.sample)
    few = evenly(np.arange(len(rows)), _SCHEDULING_ROWS)
    outputs = range(len(log.task.outputs))
    sets = (from_actions(derived.wide, (i,), states[few], actions[few], readable) for i in outputs)
    drafts = tuple(draft for training in sets for draft in scheduled(training))
    lengths = np.array([len(rows)])
    dataset = Dataset(derived.wide, states, actions, lengths, readable, analysis, True, drafts)
    evaluator.narrowed = derived.narrowed
    if is_first:
        evaluator.compare_with(model.act(derived.states(log, evaluator.sample.rows)))
    if method.name == "paper":
        evaluator.paper = evaluator.trial(paper_rule(dataset, settings.boundary_fit)(0.001))
        evaluator.candidates.append(evaluator.paper)
        return model
    evaluator.validate([evaluator.trial(r) for r in _plainest(proposal, states, actions)], 0)
    with suppress(OutOfSteps):
        for rule in () if job.stopping else method.fit(dataset, model, evaluator):
            evaluator.validate([evaluator.trial(rule)], 0)
    if not evaluator.candidates:
        raise ShaplineError(f"No rule for this log has at most {evaluator.max_terms} terms.")
    return model


def _plainest(proposal: Proposal, states: Array, actions: Array) -> Iterator[Rule]:
    """A constant, and the weighted sum that the proposal came from."""
    yield constant_rule(proposal.derived.wide, actions)
    if rule := proposal.rule:
        yield Draft(rule, states, actions, 0)(1e-6)


def _promise(proposal: Proposal, evaluator: LogEvaluator) -> float:
    """The logged last action tells much of the next. A weighted sum shows at little cost whether
    that holds when a rule has only its own."""
    rule = proposal.rule
    return evaluator.judged(proposal.derived.narrowed(rule)).agreement if rule else np.inf


def _is_promising(proposal: Proposal, evaluator: LogEvaluator) -> bool:
    if evaluator.is_exact or evaluator.job.stopping:
        return False
    return _promise(proposal, evaluator) > max(evaluator.candidates, key=evaluator.worth).agreement


def _polish(agent: LogAgent, evaluator: LogEvaluator) -> None:
    """The rules that could be the choice compete again, with their numbers fitted exactly."""
    evaluator.begin("Fitting the numbers")
    best = best_by_size(evaluator.candidates, evaluator.standard)
    sample = polishing_sample(agent)
    for trial in sorted(best, key=evaluator.worth, reverse=True)[:_POLISHED]:
        if not evaluator.job.stopping:
            rule = polished(trial.rule, sample)
            simpler = [without_unused(each) for each in without_products(rule)]
            simpler += [polished(each, sample) for each in without_offsets(rule)]
            evaluator.validate([evaluator.judged(each) for each in (rule, *simpler)], 0)
