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
from .judging import STRETCHES, Sample, by_stretch, past_warm_up

# Searches size their effort by the budget. This gives about three batches in a round.
_EFFORT = 60_000
# What a term must take off the loss: 3% of an amount's error, or 0.15% of a constant's mistakes.
_TERM_PRICE = 0.03
# So many terms is it worth that a rule is plain.
_PLAINNESS = 3
# Rounds in a row that may gain less than this share of the loss, or than two terms' worth.
_PATIENCE, _PROGRESS = 2, 0.03
_SHORT = 10


class LogEvaluator(Evaluator):
    """A trial's "returns" are its agreements on the stretches, and no step is ever spent.

    Methods work on a wide task. ``narrowed`` makes their rules those of the log's own.
    """

    def __init__(self, agent: LogAgent, settings: Settings, pool: WorkerPool, job: Job) -> None:
        assert settings.max_terms is not None
        self.settings, self.pool, self.job, self.max_terms = settings, pool, job, settings.max_terms
        self.budget = self.limit = _EFFORT
        # With episodes this dear, no method persists with rounds that only DAgger could justify.
        self.steps, self.longest, self.episode_steps = 0, 1, float(_EFFORT)
        self.ended_at = None
        self.random = np.random.default_rng(settings.seed)
        self.candidates, self.retired, self.reached, self.paper = [], [], [], None
        self.standard = Standard(np.zeros(STRETCHES), STRETCHES, settings.form, worth=self.worth)
        self.narrowed: Callable[[Rule], Rule] = lambda rule: rule
        self.sample = Sample(agent.log, past_warm_up(agent.log, agent.rows(VALIDATION)))
        self._exact: set[object] = set()
        self._losses: dict[object, tuple[float, float]] = {}
        self._best, self._stale = -np.inf, 0

    @property
    def is_exact(self) -> bool:
        """Whether a candidate, in a form that is wanted, leaves nothing to explain."""
        return any(trial.rule.shape in self._exact for trial in self.candidates)

    def compare_with(self, actions: Array) -> None:
        """The flexible model's, on the `sample`."""
        errors = self.sample.errors_of(actions, self.sample.wanted)
        self.standard.agent_returns = _agreements(errors)

    def worth(self, trial: Trial) -> float:
        """Of many rules, some do well here by chance, and longer ones have more chances."""
        digits = sum(len(repr(f).lstrip("0.")) for f in {cell.factor for cell in trial.rule.cells})
        length = trial.length + 0.1 * digits
        length += _PLAINNESS * (not trial.is_plain and self.settings.form is None)
        loss, chance = self._losses[trial.rule.shape]
        return float(-loss - _TERM_PRICE * length - chance * np.sqrt(length))

    def begin(self, stage: str) -> None:
        self.job.progress(stage)

    def afford(self, rules: int) -> None:
        """Every rule is validated in full."""

    def end_round(self) -> None:
        """A stage ends once its rounds find nothing better."""
        best = max(map(self.worth, self.candidates), default=-np.inf)
        self._stale = 0 if best > self._best + _PROGRESS * max(2, -best) else self._stale + 1
        self._best = best
        if self.job.stopping or self._stale >= _PATIENCE - self._is_done():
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
        rule = self.guarded(rule)
        if known := next((t for t in self.candidates if t.rule.shape == rule.shape), None):
            return known
        errors = self.sample.errors(rule)
        self._losses[rule.shape] = self.sample.loss(errors), self.sample.chance(errors)
        if self._admits(rule):
            self._exact |= {rule.shape} if self.sample.is_exact(errors) else set()
            finest = np.clip(4 * np.sqrt(errors.mean()), 0.03, TOLERATED_ERROR)
            self.fine_error = min(self.fine_error, float(finest))
        returns = _agreements(errors)
        return Trial(replace(rule, environment=""), float(returns.mean()), None, returns)

    def extend(self, trial: Trial, episodes: int, record: bool = False) -> list[Episodes]:
        return []

    def _is_done(self) -> bool:
        """Whether an exact rule is so short that little could be saved."""
        return self.is_exact and max(self.candidates, key=self.worth).rule.terms <= _SHORT

    def _admits(self, rule: Rule) -> bool:
        is_fit = rule.form == "plain" or self.settings.form is not None
        return is_fit and rule.terms <= self.max_terms


def _agreements(errors: Array) -> Array:
    return np.asarray(1 - by_stretch(errors).mean(axis=1))
