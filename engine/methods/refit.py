"""Fitting the numbers of a rule whose shape and names the user has given."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..agents.log_agent import LogAgent
from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..core.job import Job
from ..core.workers import WorkerPool
from ..environments.spec import EnvSpec
from ..requirements.language import parse_requirements
from ..rules.model import Rule
from ..tasks.policy import Oracle
from .dagger import Aggregate
from .dataset import Dataset
from .evaluator import Evaluator
from .evolution import EvolutionStrategy
from .extract import extract, on_log
from .imitation.training_set import Emphasis
from .logged.polishing import Settable
from .logged.refit import refit_to_log
from .memory_refit import evolution_with_memory, fits_to_agent, rounded, wide_states
from .numbers import Numbers
from .registry import Method
from .repair.starts import start_repair, with_guards
from .restarts import RESTARTS, fitted_with_restarts
from .results import Extraction, Settings
from .schedule import Stopwatch
from .selection import Trial
from .tuning.lineage import evolution_of
from .validation import start_afresh

BUDGETS = {"faithful": 150_000, "tuned": 500_000}

_EMPHASES: tuple[Emphasis, ...] = ("agreement", "stakes", "start", "regret", "stakes", "agreement")
_TURNS = 8
_TOLERANCE = 0.002
# In a repair, numbers alone get the first turns. A rule that still breaks then is offered guards.
_GUARDED_TURNS = (2, 5)
_GUARD_TERMS = 6  # For each requirement: three comparisons.


def refit(
    rule: Rule,
    agent: Oracle,
    spec: EnvSpec | None,
    settings: Settings,
    pool: WorkerPool,
    job: Job,
    watch: Stopwatch | None = None,
    earlier: Extraction | None = None,
) -> Extraction:
    """As `extract`, but every candidate has this rule's shape, and its numbers marked with ``!``.

    The method is faithful, to fit them to the agent, or tuned, to fit them to return. With
    requirements, tuned meets them first, and may put guards above the rule to do so.
    """
    if settings.method not in BUDGETS:
        raise ShaplineError(
            f"A rule is refitted by faithful, to the agent, or by tuned, to return, "
            f"and not by {settings.method!r}."
        )
    rule = replace(rule, task=agent.task)
    numbers = Numbers(rule, thresholds=True)
    if not (settings.repairs or len(Settable(rule, thresholds=True).start)):
        raise ShaplineError(
            "This rule has no free number to fit. Write a threshold or a coefficient in it, "
            "or take the ! off one."
        )
    fit = _Refit(rule).to_return if settings.method == "tuned" else _Refit(rule).to_agent
    method = Method(settings.method, "", fit, BUDGETS[settings.method])
    most = numbers.at(np.where(numbers.free & (numbers.start == 0), 1, numbers.start)).terms
    most = max(most, rule.terms) + _GUARD_TERMS * len(settings.requirements) * settings.repairs
    given = replace(settings, max_terms=most, features=None, form=None, refit=True)
    if isinstance(agent, LogAgent):
        parse_requirements(settings.requirements, agent.task)

        def search(filled: Settings, job: Job) -> Extraction:
            return refit_to_log(rule, agent, spec, filled, pool, job)

        with job:
            extraction = on_log(search, agent, spec, given, pool, job, watch or Stopwatch())
    else:
        extraction = extract(agent, spec, given, pool, job, method, watch=watch, earlier=earlier)
    if extraction.scorecard and extraction.scorecard.against_rule:
        extraction = _without_agent(extraction)
    return replace(extraction, settings=replace(extraction.settings, max_terms=None), given=rule)


def _without_agent(extraction: Extraction) -> Extraction:
    """The rule before stood in for one. Remarks on an agent's training and habits do not apply."""
    old = extraction.trade_off
    trade_off = replace(old, reason=extraction.agent_scorecard.reference.reword(old.reason))
    remarks = tuple(each for each in extraction.remarks if "the agent" not in each.lower())
    return replace(extraction, trade_off=trade_off, remarks=remarks)


@dataclass(frozen=True, eq=False)
class _Exact:
    """A refitted rule with all its digits, and the actions wanted in its wide rule's states."""

    rule: Rule
    states: Array
    wanted: Array

    def __call__(self, tolerance: float) -> Rule:
        return rounded(self.rule, self.states, self.wanted, tolerance)


@dataclass(frozen=True)
class _Refit:
    rule: Rule

    def to_agent(self, dataset: Dataset, oracle: Oracle, evaluator: Evaluator) -> Iterator[Rule]:
        """DAgger. The rule as it was given competes too, so a refit does not make it worse."""
        evaluator.fail_safe = self.rule.fail_safe
        if self.rule.cells:
            yield from fits_to_agent(self.rule, oracle, evaluator)
            return
        yield self.rule
        aggregate, rule = Aggregate(dataset, oracle, evaluator), self.rule
        steps, groups = evaluator.left / 24, [tree.outputs for tree in rule.trees]
        for number, emphasis in enumerate(_EMPHASES, 1):
            evaluator.begin(f"Fitting the numbers, round {number}")
            sets = aggregate.training_sets(groups, emphasis)
            rule = fitted_with_restarts(rule, sets, evaluator, RESTARTS if number == 1 else 0)
            exact = _Exact(rule, sets[0].states, oracle.act(sets[0].states))
            aggregate.try_out([evaluator.trial(exact(_TOLERANCE), exact)], steps)
        evaluator.afford(rules=5)

    def to_return(self, dataset: Dataset, oracle: Oracle, evaluator: Evaluator) -> Iterator[Rule]:
        """From the rule as given, or from its fit to the agent if that plays better."""
        with evaluator.spending(max(evaluator.left / 8, 4 * evaluator.longest)):
            yield from self.to_agent(dataset, oracle, evaluator)
        standard, steps = evaluator.standard, 0.85 * evaluator.left
        standard.imitating = False
        standard.enough = int(np.clip(0.015 * steps / evaluator.episode_steps, 3, 200))
        if not evaluator.candidates:
            return
        if evaluator.penalty:
            start_repair(evaluator)
        best = max(evaluator.candidates, key=lambda trial: trial.mean)
        evaluator.begin("Tuning the numbers for return")
        with evaluator.spending(steps):
            evaluator.validate([best], standard.enough)
            evolution, states = _evolution(_exact_rule(best), evaluator, steps)
            for turn in range(_TURNS):
                if turn in _GUARDED_TURNS and standard.violations(best):
                    rule = _exact_rule(best)
                    guarded = with_guards(rule, dataset.searchable, evaluator, steps / _TURNS)
                    if guarded is not rule:
                        evolution, states = _evolution(guarded, evaluator, steps)
                evolution.run((0.65 if evaluator.penalty else 0.85) * steps / _TURNS)
                exact = _Exact(evolution.rule, states, evolution.rule.wide.rule.act(states))
                best = evaluator.trial(exact(_TOLERANCE / 2), exact)
                evaluator.validate([best], standard.enough)
        start_afresh(evaluator, max(3, standard.enough), [best])


def _exact_rule(trial: Trial) -> Rule:
    return trial.rounding.rule if isinstance(trial.rounding, _Exact) else trial.rule


def _evolution(start: Rule, evaluator: Evaluator, steps: float) -> tuple[EvolutionStrategy, Array]:
    """A search on its numbers, and some states of its wide rule."""
    (played,) = evaluator.play([(start, evaluator.seeds(3))], record=True)
    states = np.vstack(
        [wide_states(start, each, 2000, evaluator) for each in (played, evaluator.visits)]
    )
    if start.cells:
        return evolution_with_memory(start, states, evaluator, steps / 0.7), states
    return evolution_of(start, states, evaluator, steps / 0.7, 0.0, zeros=True), states
