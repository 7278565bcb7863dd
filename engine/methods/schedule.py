"""Fitting a run to a time limit, in such a way that step counts alone can repeat it."""

import math
from bisect import bisect_right
from dataclasses import dataclass, field, replace

from ..core.errors import ShaplineError
from ..core.job import Job
from ..core.workers import WorkerPool
from ..environments.spec import EnvSpec
from ..tasks.policy import Oracle, Policy
from . import pace as timing
from .forecast import Costs, Forecast, duration, states_in
from .results import Settings

_REPORT_SHARE = 0.18
# Long episodes may take this share, for a report of two of them.
_MOST_REPORT_SHARE = 0.5
# A search that runs late may take this share of the report's time.
_SLACK = 0.4
# The clock is not looked at during a round of fitting, which takes about so many seconds.
_ROUND = 2.5
_SHAPLEY_SHARE, _FEWEST_STATES = 0.2, 200
_MOST_STEPS = 10**9
# A log's search gets this share. Its rule is then explained and scored.
_LOG_SHARE = 0.8


@dataclass(frozen=True)
class Stopwatch:
    """When the user began to wait, and how many policies the caller will play after the report."""

    began: float = field(default_factory=lambda: timing.now())
    later_policies: int = 0

    @property
    def elapsed(self) -> float:
        return timing.now() - self.began


class Schedule:
    """Times the simulator, and plans a run. Its ``settings`` have their budget filled in.

    With ``seconds``, a budget that was given is a cap, and so are the states and the episodes.
    """

    def __init__(
        self,
        spec: EnvSpec,
        agent: Oracle,
        settings: Settings,
        default_budget: int,
        pool: WorkerPool,
        job: Job,
        watch: Stopwatch,
        explains: bool = True,
    ) -> None:
        seconds, self._watch = settings.seconds, watch
        budget = settings.budget or (default_budget if seconds is None else None)
        patience = math.inf if seconds is None else _tolerated(seconds)
        pace = timing.measure_pace(spec, agent, budget, settings.seed, pool, job, patience)
        self.spent = pace.steps
        self._costs = Costs(
            pace,
            pool.size,
            len(agent.task.features) if explains else 0,
            2 + 2 * bool(settings.requirements) + watch.later_policies,
            agent.stochastic,
            settings.method != "paper",
        )
        self._reserve, self._checked, self._planned_at = 0.0, -1, watch.elapsed
        self.settings = replace(settings, budget=budget)
        if seconds is not None:
            self._refuse_if_hopeless(spec, seconds)
            self.settings = self._fitted(seconds)

    @property
    def forecast(self) -> Forecast:
        costs, settings = self._costs, self.settings
        assert settings.budget
        search = costs.search(min(settings.budget, settings.ended_at or math.inf), settings.states)
        report = self._reserve or costs.report(settings.episodes)
        wait = self._watch.elapsed + costs.start + search + report
        if settings.seconds is not None:  # The clock ends a budget that is too large for the time.
            wait = min(wait, max(settings.seconds, self._shortest(costs)))
        return Forecast(costs.pace.per_step, settings.budget, wait, settings.seconds is not None)

    def note_length(self, steps: float) -> None:
        """That of the agent's episodes, of which the probe may not have seen the end."""
        self._costs = replace(self._costs, pace=replace(self._costs.pace, length=steps))

    def is_late(self, steps: int) -> bool:
        settings, is_new, self._checked = self.settings, steps > self._checked, steps
        if settings.ended_at is not None and steps >= settings.ended_at:
            return True
        # A repeat ends where it first sees a count, so the clock gets one look at each.
        if settings.seconds is None or not is_new:
            return False
        report = max((1 - _SLACK) * self._reserve, self._lag(steps) * self._costs.report(1))
        ahead = max(report, min(_ROUND, settings.seconds / 3))
        return self._watch.elapsed + ahead > settings.seconds

    def episodes(self, steps: int) -> int:
        """For a report that starts now, after a search of so many steps."""
        if (seconds := self.settings.seconds) is None:
            return self.settings.episodes
        left = max(0.97 * seconds - self._watch.elapsed, (1 - _SLACK) * self._reserve)
        return self._costs.episodes_in(left / self._lag(steps), self.settings.episodes)

    def _shortest(self, costs: Costs) -> float:
        """An episode of the agent and one of a rule, and a report."""
        return self._watch.elapsed + costs.start + 2 * costs.pace.episode + costs.report(1)

    def _lag(self, steps: int) -> float:
        """How many times as long as was planned the search has taken. The report may too."""
        planned = self._costs.start + self._costs.search(steps, self.settings.states)
        return max(1.0, (self._watch.elapsed - self._planned_at) / planned)

    def _fitted(self, seconds: float) -> Settings:
        costs, settings, pace = self._costs, self.settings, self._costs.pace
        two = min(costs.report(2), _MOST_REPORT_SHARE * seconds)
        self._reserve = min(costs.report(settings.episodes), max(_REPORT_SHARE * seconds, two))
        left = seconds - self._watch.elapsed - costs.start - self._reserve
        states = states_for(settings, costs.features)
        steps = range(1, _MOST_STEPS)
        affordable = bisect_right(steps, left, key=lambda budget: costs.search(budget, states))
        # The evaluator sets two time limits aside, however short the episodes turn out to be.
        least = pace.steps + 2 * pace.limit + 2 * math.ceil(pace.length)
        budget = min(max(_two_digits(affordable), least), settings.budget or _MOST_STEPS)
        return replace(settings, budget=budget, states=states)

    def _refuse_if_hopeless(self, spec: EnvSpec, seconds: float) -> None:
        """Only where the least that any run does is sure to take far longer than was given."""
        pace = self._costs.pace
        sure = replace(self._costs, pace=replace(pace, length=min(pace.length, pace.seen)))
        least = self._shortest(sure)
        if pace.whole and least <= _tolerated(seconds):
            return
        costs = self._costs
        enough = costs.start + timing.PROBE_STEPS * pace.step + 6 * pace.episode + costs.report(2)
        making = f", and making it {duration(pace.make)}" * (pace.make > 0.1)
        raise ShaplineError(
            f"{seconds:g} s is too short for even one rule: a step of {spec.name} takes "
            f"{duration(pace.per_step)}{making}. Give at least "
            f"{10 * math.ceil(max(least, enough) / 10)} seconds."
        )


class TimedJob(Job):
    """A log's search takes no steps that could be planned. The clock stops it, as a user would."""

    def __init__(self, job: Job, seconds: float, watch: Stopwatch) -> None:
        super().__init__(job.progress, job.publish)
        self._job, self._seconds, self._watch = job, seconds, watch

    @property
    def cancelled(self) -> bool:
        return self._job.cancelled

    @property
    def stopping(self) -> bool:
        return self._job.stopping or self._watch.elapsed > _LOG_SHARE * self._seconds

    def episodes(self, spec: EnvSpec, rule: Policy, most: int, pool: WorkerPool) -> int:
        """For a report that starts now, on the rule alone."""
        pace = timing.measure_pace(spec, rule, None, 0, pool, self, self._seconds)
        left = max(self._seconds - self._watch.elapsed, (1 - _LOG_SHARE) / 2 * self._seconds)
        return Costs(pace, pool.size, 0, 1).episodes_in(left, most)


def check_seconds(seconds: float | None) -> None:
    if seconds is not None and not 0 < seconds < math.inf:
        raise ShaplineError(f"The time limit must be a number of seconds above 0, not {seconds:g}.")


def states_for(settings: Settings, features: int) -> int:
    """How many get a Shapley vector."""
    if settings.seconds is None or not features:
        return settings.states
    affordable = states_in(_SHAPLEY_SHARE * settings.seconds, features)
    return min(settings.states, _two_digits(max(affordable, _FEWEST_STATES)))


def remarks_on_time(settings: Settings, watch: Stopwatch) -> list[str]:
    if settings.seconds is None or watch.elapsed <= 1.2 * settings.seconds + 2:
        return []
    return [
        f"It took {duration(watch.elapsed)}, and not {duration(settings.seconds)}: a first rule, "
        "a round under way and the report cannot be cut short."
    ]


def _tolerated(seconds: float) -> float:
    """A rule that is this late is better than none."""
    return 2 * seconds + 10


def _two_digits(count: int) -> int:
    """Rounded down."""
    return int(count - count % 10 ** max(0, len(str(count)) - 2))
