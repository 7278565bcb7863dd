"""From an agent to a scored rule, by any method."""

from contextlib import suppress
from dataclasses import replace
from typing import get_args

import numpy as np

from ..agents.log_agent import LogAgent
from ..boundaries.clusters import analyse
from ..boundaries.planes import BoundaryFit
from ..core.arrays import Array, some_rows
from ..core.errors import ShaplineError
from ..core.job import Job
from ..core.workers import WorkerPool
from ..environments.spec import EnvSpec
from ..requirements.language import parse_requirements, tidy
from ..rollouts.episodes import BLOCK, Episodes, run_episodes
from ..rollouts.seeds import report_seeds, trial_seeds
from ..rules.model import Rule
from ..scores.scoring import score_rule
from ..shapley.estimate import on_manifold
from ..tasks.policy import Oracle
from ..tasks.task import Task
from .dataset import Dataset, usual_max_terms
from .evaluator import Evaluator, OutOfSteps
from .logged.extract import extract_from_log
from .readings import try_paper_rule
from .registry import METHODS, Method, find_method
from .remarks import remarks_on, remarks_on_form, with_warnings
from .repair import mending
from .repair.outcome import verified
from .results import MOST_CLUSTERS, STOPPED, Candidate, Extraction, Form, Settings, TradeOff
from .validation import finish

# With more outputs the paper's rule is long, and slow to fit for a mere comparison.
_MOST_COMPARED_OUTPUTS = 3
# Each size's agreement is measured on these. The user picks a size by it, so they are not the
# report's seeds, but like the report they come after the search and outside its budget.
_FRESH_EPISODES = 2 * BLOCK
# A repaired rule is there to be signed. By default it has half the usual terms, or so many.
_TERMS_IN_REPAIR = 20


def extract(
    agent: Oracle,
    spec: EnvSpec | None,
    settings: Settings,
    pool: WorkerPool,
    job: Job,
    method: Method | None = None,
    before: Rule | None = None,
) -> Extraction:
    """Run a method, then score the rule that `select` picks on the report seeds.

    ``method`` stands in for the registered one that the settings name. A log needs no ``spec``.
    A repair keeps the fail-safe of the rule that there was ``before``.
    The job gets a growing `Explanation`, then the `Analysis`, then each new `TradeOff`.
    """
    method = method or find_method(settings.method)
    settings = replace(settings, requirements=tidy(settings.requirements))
    allowed = _check(agent.task, method, settings)
    budget, most = settings.budget or method.default_budget, settings.max_terms
    if most is None:
        most = usual_max_terms(agent.task, allowed)
        most = max(most // 2, _TERMS_IN_REPAIR) if settings.repairs else most
    with job:
        filled = replace(settings, max_terms=most)
        if isinstance(agent, LogAgent):
            found = extract_from_log(agent, spec, filled, method, allowed, pool, job)
            return verified(replace(found, settings=settings), agent, spec, pool, job)
        assert spec
        evaluator = Evaluator(spec, agent, replace(filled, budget=budget), pool, job)
        evaluator.fail_safe = before.fail_safe if before and settings.repairs else None
        dataset = _analysed(agent, allowed, evaluator)
        remarks = remarks_on(dataset, agent, evaluator)
        analysis, compares = dataset.analysis, len(agent.task.outputs) <= _MOST_COMPARED_OUTPUTS
        if method.name == "paper" or (compares and not (method.baseline or settings.refit)):
            job.publish(analysis := try_paper_rule(dataset, evaluator))
        if settings.repairs:
            _repair(method, dataset, agent, evaluator)
        else:
            _search(method, dataset, agent, evaluator)
        job.publish(trade_off := evaluator.trade_off())
        rule = trade_off.candidates[trade_off.default].rule
        if settings.max_terms is not None and rule.terms > most:
            remarks.append(f"The {method.name} method cannot keep to {most} terms. Use faithful.")
        remarks += remarks_on_form(evaluator) if method.has_forms and not settings.repairs else ()
        if job.stopping and method.name != "paper":
            remarks.append(STOPPED)
        seeds = trial_seeds(min(settings.episodes, _FRESH_EPISODES))
        fresh = run_episodes(spec, agent, seeds, pool, job, True, "Measuring each size")
        trade_off = _measured_afresh(trade_off, fresh)
        scorecard = score_rule(spec, agent, rule, report_seeds(settings.episodes), pool, job)
        steps, said = evaluator.steps, with_warnings(remarks, scorecard.agent)
        found = Extraction(settings, analysis, trade_off, scorecard, steps, said)
        return verified(found, agent, spec, pool, job)


def _measured_afresh(trade_off: TradeOff, theirs: Episodes) -> TradeOff:
    """With each rule's agreement on episodes that had no part in fitting or choosing it.

    On the states that it was fitted to, a large rule from few episodes agrees far too well.
    """

    def measured(candidate: Candidate) -> Candidate:
        given = theirs.actions_of(candidate.rule)
        return replace(candidate, agreement=candidate.rule.task.agreement(theirs.actions, given))

    paper = measured(trade_off.paper) if trade_off.paper else None
    return replace(trade_off, candidates=tuple(map(measured, trade_off.candidates)), paper=paper)


def _analysed(agent: Oracle, allowed: Array, evaluator: Evaluator) -> Dataset:
    """Steps 2 to 5 of the paper, on the states that the agent visited."""
    task, visits, job, settings = agent.task, evaluator.visits, evaluator.job, evaluator.settings
    states = some_rows(visits.states, settings.states, evaluator.random)
    explanation = on_manifold(
        agent.explained, states, visits.states, settings.seed, job, categories=task.unordered
    )
    job.progress("Clusters and boundaries")
    analysis = analyse(task, explanation, agent.act(states), settings.seed, settings.clusters)
    job.publish(analysis)
    return Dataset(task, visits.states, visits.actions, visits.lengths, allowed, analysis)


def _search(method: Method, dataset: Dataset, agent: Oracle, evaluator: Evaluator) -> None:
    """Leave the evaluator with validated candidates. If none keeps to the limit, the last."""
    paper, last = evaluator.paper, None
    with suppress(OutOfSteps):
        for rule in method.fit(dataset, agent, evaluator):
            trial = paper if paper and rule is paper.rule else evaluator.trial(rule)
            episodes = min(BLOCK, max(1, evaluator.left // evaluator.longest // 10))
            evaluator.validate([trial], len(trial.returns) or episodes)
            last = trial
    if not evaluator.candidates:
        ran_out = evaluator.left < evaluator.longest and method.name != "paper"
        if last is None or ran_out or evaluator.settings.form == "plain":
            raise ShaplineError(
                f"The budget of {evaluator.budget:,} steps ran out before any rule could be "
                f"tried. Give at least {10 * evaluator.longest:,}."
            )
        evaluator.candidates.append(last)
    if len(evaluator.candidates) > 1:
        evaluator.begin("Choosing a rule")
        finish(evaluator)


def _repair(method: Method, dataset: Dataset, agent: Oracle, evaluator: Evaluator) -> None:
    """The search has a smaller budget, and mending has the rest."""
    budget = evaluator.budget
    kept = round(mending.SHARE * budget) if evaluator.left > 20 * evaluator.longest else 0
    evaluator.budget = evaluator.limit = budget - kept
    _search(method, dataset, agent, evaluator)
    evaluator.budget = evaluator.limit = budget
    if evaluator.standard.price is not None:  # Else it was stopped before the repair began.
        mending.mend(dataset, evaluator)


def _check(task: Task, method: Method, settings: Settings) -> Array:
    """Refuse wrong settings. Returns the features that the rule may read, (n,)."""
    if settings.boundary_fit not in (fits := get_args(BoundaryFit)):
        raise ShaplineError(
            f"There is no boundary fit {settings.boundary_fit!r}. Choose from {', '.join(fits)}."
        )
    if settings.form not in (None, *get_args(Form)):
        raise ShaplineError(f"There is no form {settings.form!r}. Choose plain or scores.")
    if settings.form == "plain" and not method.has_forms:
        able = " or ".join(name for name, other in METHODS.items() if other.has_forms)
        raise ShaplineError(f"The {method.name} method has only its own form. Use {able}.")
    for name, number, least in (
        ("seed", settings.seed, 0),
        ("most terms", settings.max_terms, 0),
        ("budget", settings.budget, 1),
        ("number of states", settings.states, 1),
        ("number of episodes", settings.episodes, 1),
    ):
        if number is not None and number < least:
            raise ShaplineError(f"The {name} must be {least} or more, not {number}.")
    parse_requirements(settings.requirements, task)
    if settings.clusters is not None and not 2 <= settings.clusters <= MOST_CLUSTERS:
        raise ShaplineError(
            f"The number of clusters must be from 2 to {MOST_CLUSTERS}, not {settings.clusters}."
        )
    n, chosen = len(task.features), settings.features
    if chosen is not None and not (chosen and set(chosen) <= set(range(n))):
        raise ShaplineError(f"Choose at least one of the {n} features, numbered 0 to {n - 1}.")
    return np.ones(n, bool) if chosen is None else np.isin(np.arange(n), chosen)
