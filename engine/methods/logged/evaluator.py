"""A log's validation rows, as a method sees them: in place of a simulator."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...agents.log_agent import LogAgent
from ...core.arrays import Array
from ...core.errors import ShaplineError
from ...core.job import Job
from ...core.workers import WorkerPool
from ...logs.holding_out import VALIDATION
from ...rollouts.episodes import Episodes
from ...rules.model import Rule
from ...tasks.outputs import Amount
from ...tasks.policy import Policy
from ..evaluator import Evaluator, OutOfSteps
from ..imitation.training_set import TOLERATED_ERROR
from ..results import Settings
from ..selection import Standard, Trial
from .judging import Sample, past_warm_up

# The validation rows are cut into this many stretches, whose spread gives the standard error.
_STRETCHES = 8
# Searches size their effort by the budget. This gives about three batches in a round.
_EFFORT = 60_000
# What a term must take off the logarithm of the mistakes, and more where few rows can tell.
_TERM_PRICE, _CHANCE = 0.03, 0.5
# So many terms is it worth that a rule is plain.
_PLAINNESS = 3
# Rounds in a row that may find nothing better.
_PATIENCE = 2


class LogEvaluator(Evaluator):
    """A trial's "returns" are its agreements on the stretches, and no step is ever spent.

    Methods work on a wide task. ``narrowed`` makes their rules those of the log's own.
    """

    def __init__(self, agent: LogAgent, settings: Settings, pool: WorkerPool, job: Job) -> None:
        assert settings.max_terms is not None
        self.settings, self.pool, self.job, self.max_terms = settings, pool, job, settings.max_terms
        self.budget = self.limit = _EFFORT
        self.steps, self.longest, self.episode_steps = 0, 1, 1.0
        self.random = np.random.default_rng(settings.seed)
        self.candidates, self.retired, self.paper = [], [], None
        self.standard = Standard(np.zeros(_STRETCHES), _STRETCHES, settings.form, worth=self.worth)
        self.narrowed: Callable[[Rule], Rule] = lambda rule: rule
        self.sample = Sample(agent.log, past_warm_up(agent.log, agent.rows(VALIDATION)))
        self.is_exact = False
        self._losses: dict[object, float] = {}
        self._best, self._stale = -np.inf, 0

    def compare_with(self, actions: Array) -> None:
        """The flexible model's, on the `sample`."""
        errors = self.sample.errors_of(actions, self.sample.wanted)
        self.standard.agent_returns = _agreements(errors)

    def worth(self, trial: Trial) -> float:
        price = _TERM_PRICE + _CHANCE / np.sqrt(len(self.sample.rows))
        factors = {cell.factor for cell in trial.rule.cells}
        length = trial.length + _PLAINNESS * (not trial.is_plain and self.settings.form is None)
        length += 0.1 * sum(len(repr(f).lstrip("0.")) for f in factors)
        return float(-self.loss(trial) - price * length)

    def loss(self, trial: Trial) -> float:
        return self._losses[trial.rule.shape]

    def begin(self, stage: str) -> None:
        self.job.progress(stage)

    def afford(self, rules: int) -> None:
        """Every rule is validated in full."""

    def check_stop(self) -> None:
        """Methods ask after each round. A stage ends once its rounds find nothing better."""
        best = max(map(self.worth, self.candidates), default=-np.inf)
        self._stale = 0 if best > self._best + _TERM_PRICE else self._stale + 1
        self._best = best
        if self.job.stopping or self._stale >= _PATIENCE - self.is_exact:
            self._stale = 0
            raise OutOfSteps

    def play(
        self,
        runs: Sequence[tuple[Policy, Sequence[int]]],
        record: bool = False,
        cut: int | None = None,
    ) -> list[Episodes]:
        raise ShaplineError(
            f"The {self.settings.method} method plays episodes, which a log cannot. Use faithful."
        )

    def trial(self, rule: Rule, rounding: Callable[[float], Rule] | None = None) -> Trial:
        """Of a wide rule. Where amounts are matched closely, it is rounded less."""
        trial = self.judged(self.narrowed(rule))
        has_amounts = any(isinstance(output, Amount) for output in rule.task.outputs)
        if rounding and has_amounts and trial.agreement > 0.9:
            trial = max(trial, self.judged(self.narrowed(rounding(1e-6))), key=self.worth)
        return trial

    def judged(self, rule: Rule) -> Trial:
        """Of a rule on the log's own task."""
        if known := next((t for t in self.candidates if t.rule.shape == rule.shape), None):
            return known
        errors = self.sample.errors(rule)
        self._losses[rule.shape] = self.sample.loss(errors)
        if self._admits(rule):
            self.is_exact |= self.sample.is_exact(errors)
            finest = np.clip(4 * np.sqrt(errors.mean()), 0.03, TOLERATED_ERROR)
            self.fine_error = min(self.fine_error, float(finest))
        returns = _agreements(errors)
        return Trial(replace(rule, environment=""), float(returns.mean()), None, returns)

    def extend(self, trial: Trial, episodes: int, record: bool = False) -> list[Episodes]:
        return []

    def _admits(self, rule: Rule) -> bool:
        is_fit = rule.form == "plain" or self.settings.form is not None
        return is_fit and rule.terms <= self.max_terms


def _agreements(errors: Array) -> Array:
    stretches = np.array_split(errors, min(_STRETCHES, len(errors)))
    return np.resize([1 - stretch.mean() for stretch in stretches], _STRETCHES)
