"""From an agent to a scored rule, by any method."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import get_args

import numpy as np

from ..agents.log_agent import LogAgent
from ..boundaries.analysis import Analysis
from ..boundaries.clusters import analyse
from ..boundaries.planes import BoundaryFit
from ..core.arrays import Array, some_rows
from ..core.errors import ShaplineError
from ..core.job import Job
from ..core.workers import WorkerPool
from ..environments.spec import EnvSpec
from ..requirements.language import parse_requirements, tidy
from ..rollouts.episodes import BLOCK, Episodes
from ..rollouts.seeds import report_seeds
from ..rules.model import Rule
from ..scores.scorecard import UNSURE_CHOICE, Scorecard
from ..scores.scoring import score_rule
from ..shapley.estimate import on_manifold
from ..tasks.policy import Oracle
from ..tasks.task import Task
from .dataset import Dataset, usual_max_terms
from .earlier import best_first, defending, fresh_seed
from .evaluator import Evaluator, OutOfSteps
from .explain import WATCHING
from .logged.extract import extract_from_log
from .readings import try_paper_rule
from .registry import METHODS, Method, default_budget, find_method
from .remarks import (
    remarks_on,
    remarks_on_adjusting,
    remarks_on_form,
    remarks_on_standing,
    with_warnings,
)
from .repair import mending
from .repair.outcome import verified
from .results import (
    MOST_CLUSTERS,
    OUT_OF_TIME,
    STOPPED,
    UNBEATEN,
    Candidate,
    Extraction,
    Form,
    Leg,
    Settings,
    TradeOff,
)
from .schedule import Schedule, Stopwatch, TimedJob, check_seconds, remarks_on_time, states_for
from .validation import finish

# With more outputs the paper's rule is long, and slow to fit for a mere comparison.
_MOST_COMPARED_OUTPUTS = 3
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
    watch: Stopwatch | None = None,
    earlier: Extraction | None = None,
) -> Extraction:
    """Run a method, then score the rule that `select` picks on the report seeds.

    ``method`` stands in for the registered one that the settings name. A log needs no ``spec``.
    A repair keeps the fail-safe of the rule that there was ``before``. A time limit counts from
    the start of the ``watch``. The search goes on from an ``earlier`` run, if there is one.
    The job gets a `Forecast`, a growing `Explanation`, the `Analysis`, then each new `TradeOff`.
    """
    method, watch = method or find_method(settings.method), watch or Stopwatch()
    settings = replace(settings, requirements=tidy(settings.requirements))
    allowed = _check(agent.task, method, settings)
    most = settings.max_terms
    if most is None:
        most = usual_max_terms(agent.task, allowed)
        most = max(most // 2, _TERMS_IN_REPAIR) if settings.repairs else most
    with job:
        if isinstance(agent, LogAgent):

            def search(filled: Settings, job: Job) -> Extraction:
                filled = replace(filled, max_terms=most)
                return extract_from_log(agent, spec, filled, method, allowed, pool, job)

            return on_log(search, agent, spec, settings, pool, job, watch)
        assert spec
        seeded = replace(settings, max_terms=most, seed=fresh_seed(settings.seed, earlier))
        usual = default_budget(method, agent.task)
        schedule = Schedule(spec, agent, seeded, usual, pool, job, watch, earlier is None)
        job.publish(schedule.forecast)
        planned = schedule.settings
        job.progress(WATCHING, schedule.spent, planned.budget or 0)
        evaluator = Evaluator(spec, agent, planned, pool, job, schedule.spent, schedule.is_late)
        schedule.note_length(evaluator.episode_steps)
        evaluator.fail_safe = before.fail_safe if before and settings.repairs else None
        analysis, remarks = _run(method, agent, allowed, evaluator, earlier)
        trade_off = evaluator.trade_off()
        if earlier:
            trade_off = replace(trade_off, paper=earlier.trade_off.paper)
        job.publish(trade_off)
        rule = trade_off.candidates[trade_off.default].rule
        if settings.max_terms is not None and rule.terms > most:
            remarks.append(
                f"The {method.name} method cannot keep to {most} terms: its rule has "
                f"{rule.terms}. Use faithful."
            )
        remarks += remarks_on_form(evaluator) if method.has_forms and not settings.repairs else ()
        remarks += remarks_on_adjusting(evaluator)
        known = earlier.scorecard if earlier and earlier.rule.shape == rule.shape else None
        remarks += [UNBEATEN] * bool(known)
        if job.stopping and method.name != "paper":
            remarks.append(STOPPED)
        trade_off = _measured_afresh(trade_off, evaluator.unseen)
        if settings.seconds is not None:
            settings = replace(settings, budget=planned.budget, states=planned.states)
        episodes = schedule.episodes(evaluator.steps)
        if (
            known
            and episodes < len(known.rule.seeds) <= settings.episodes
            and not settings.requirements
        ):
            episodes = len(known.rule.seeds)  # They take no time.
        settings = replace(settings, episodes=episodes, ended_at=evaluator.ended_at)
        scorecard = _report(spec, agent, rule, episodes, known, pool, job)
        remarks += remarks_on_standing(rule, scorecard, evaluator)
        if not scorecard.paired:
            trade_off = replace(trade_off, reason=UNSURE_CHOICE)
        steps, said = evaluator.steps, with_warnings(remarks, scorecard.agent)
        found = Extraction(settings, analysis, trade_off, scorecard, steps, said)
        if earlier:
            legs = (*earlier.earlier, Leg(earlier.settings, STOPPED in earlier.remarks))
            found = replace(found, env_steps=earlier.env_steps + steps, earlier=legs)
        found = verified(found, agent, spec, pool, job)
        return replace(found, remarks=(*found.remarks, *remarks_on_time(settings, watch)))


def on_log(
    search: Callable[[Settings, Job], Extraction],
    agent: LogAgent,
    spec: EnvSpec | None,
    settings: Settings,
    pool: WorkerPool,
    job: Job,
    watch: Stopwatch,
) -> Extraction:
    """Run a search on a log within any time limit, and verify what it finds."""
    check_seconds(settings.seconds)
    settings = replace(settings, states=states_for(settings, len(agent.task.features)))
    with job if settings.seconds is None else TimedJob(job, settings.seconds, watch) as timed:
        found = search(settings, timed)
    remarks = [OUT_OF_TIME if r == STOPPED and not job.stopping else r for r in found.remarks]
    settings = replace(settings, episodes=found.settings.episodes)
    found = replace(found, settings=settings, remarks=(*remarks, *remarks_on_time(settings, watch)))
    return verified(found, agent, spec, pool, job)


def _run(
    method: Method, agent: Oracle, allowed: Array, evaluator: Evaluator, earlier: Extraction | None
) -> tuple[Analysis, list[str]]:
    """Leave the evaluator with its candidates. Returns the analysis, and remarks on the agent."""
    task, visits, settings = agent.task, evaluator.visits, evaluator.settings
    evaluator.job.publish(analysis := earlier.analysis if earlier else _analysed(agent, evaluator))
    dataset = Dataset(task, visits.states, visits.actions, visits.lengths, allowed, analysis)
    remarks = remarks_on(dataset, agent, evaluator)
    compares = len(task.outputs) <= _MOST_COMPARED_OUTPUTS
    if earlier:
        dataset = replace(dataset, earlier=best_first(earlier, task))
        evaluator.fail_safe = earlier.rule.fail_safe
    elif method.name == "paper" or (compares and not (method.baseline or settings.refit)):
        evaluator.job.publish(analysis := try_paper_rule(dataset, evaluator))
    with defending(dataset.earlier[0], evaluator, method.departs) if earlier else nullcontext():
        (_repair if settings.repairs else _search)(method, dataset, agent, evaluator)
    return analysis, remarks


def _report(
    spec: EnvSpec,
    agent: Oracle,
    rule: Rule,
    episodes: int,
    known: Scorecard | None,
    pool: WorkerPool,
    job: Job,
) -> Scorecard:
    """A scorecard that is ``known`` for this very rule is not played again."""
    if known and len(known.rule.seeds) == episodes:
        return known
    return score_rule(spec, agent, rule, report_seeds(episodes), pool, job)


def _measured_afresh(trade_off: TradeOff, theirs: Episodes) -> TradeOff:
    """With each rule's agreement on episodes that had no part in fitting or choosing it.

    On the states that it was fitted to, a large rule from few episodes agrees far too well.
    """

    def measured(candidate: Candidate) -> Candidate:
        given = theirs.actions_of(candidate.rule)
        return replace(candidate, agreement=candidate.rule.task.agreement(theirs.actions, given))

    paper = measured(trade_off.paper) if trade_off.paper else None
    return replace(trade_off, candidates=tuple(map(measured, trade_off.candidates)), paper=paper)


def _analysed(agent: Oracle, evaluator: Evaluator) -> Analysis:
    """Steps 2 to 5 of the paper, on the states that the agent visited."""
    task, visits, job, settings = agent.task, evaluator.visits, evaluator.job, evaluator.settings
    states = some_rows(visits.states, settings.states, evaluator.random)
    explanation = on_manifold(
        agent.explained, states, visits.states, settings.seed, job, categories=task.unordered
    )
    job.progress("Clusters and boundaries")
    return analyse(task, explanation, agent.act(states), settings.seed, settings.clusters)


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
            is_timed = evaluator.settings.seconds is not None
            raise ShaplineError(
                f"The budget of {evaluator.budget:,} steps ran out before any rule could be "
                f"tried. Give {'the time for ' * is_timed}at least {10 * evaluator.longest:,}."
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
    check_seconds(settings.seconds)
    parse_requirements(settings.requirements, task)
    if settings.clusters is not None and not 2 <= settings.clusters <= MOST_CLUSTERS:
        raise ShaplineError(
            f"The number of clusters must be from 2 to {MOST_CLUSTERS}, not {settings.clusters}."
        )
    n, chosen = len(task.features), settings.features
    if chosen is not None and not (chosen and set(chosen) <= set(range(n))):
        raise ShaplineError(f"Choose at least one of the {n} features, numbered 0 to {n - 1}.")
    return np.ones(n, bool) if chosen is None else np.isin(np.arange(n), chosen)
