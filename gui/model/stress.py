"""A stress sweep of the open agent and the chosen rule."""

from PySide6.QtCore import QObject, Signal

from ...engine.core.job import Job
from ...engine.core.workers import WorkerPool
from ...engine.rules.model import Rule
from ...engine.scores.sweeps import SweepSummary
from ...engine.trials.parameters import Parameter, find_parameters
from ...engine.trials.stress import Level, Sweep, run_sweep, summarise_sweep
from .session import Session
from .tasks import Tasks


class Stress(QObject):
    """``sweep`` is the latest, and its ``summary`` comes when it ends. The rule keeps that.

    ``parameters`` are the environment's, or None until they have been looked for.
    """

    changed = Signal()
    parameters_changed = Signal()

    def __init__(self, session: Session, tasks: Tasks, pool: WorkerPool) -> None:
        super().__init__()
        self._session, self._tasks, self._pool = session, tasks, pool
        self.parameters: tuple[Parameter, ...] | None = None
        self.sweep: Sweep | None = None
        self.levels: tuple[Level, ...] = ()
        self.summary: SweepSummary | None = None
        self._rule: Rule | None = None
        session.agent_changed.connect(self._forget)
        session.rule_changed.connect(self.changed)

    @property
    def stale(self) -> bool:
        """Whether the sweep was of another rule than the chosen one."""
        rule = self._session.rule
        return bool(self.levels and self._rule and (rule is None or rule.shape != self._rule.shape))

    def look_for_parameters(self) -> None:
        loaded = self._session.loaded
        if not (loaded and loaded.environment and self._session.runnable):
            return
        if self.parameters is None and not self._tasks.get("parameters"):
            spec, masked = loaded.environment, loaded.task.masked
            self._tasks.start(
                "parameters",
                lambda job: self._pool.call(find_parameters, spec, masked, job=job),
                self._take_parameters,
                label="Looking for the environment's parameters",
            )

    def run(self, sweep: Sweep) -> None:
        loaded, rule = self._session.loaded, self._session.rule
        assert loaded and rule
        started = False

        def work(job: Job) -> SweepSummary:
            spec = loaded.required_environment()
            levels = run_sweep(spec, loaded.agent, rule, sweep, self._pool, job)
            return summarise_sweep(sweep, levels)

        def extend(levels: list[Level]) -> None:
            nonlocal started
            if not started:  # Only now, so that a refused range loses nothing.
                self.sweep, self._rule, self.levels, self.summary = sweep, rule, (), None
            started, self.levels = True, (*self.levels, *levels)
            self.changed.emit()

        self._tasks.start("stress", work, self._finish, label="Starting", on_partials=extend)

    def _finish(self, summary: SweepSummary) -> None:
        self.summary, result = summary, self._session.result
        if result and not self.stale:
            others = (old for old in result.sweeps if old.label != summary.label)
            self._session.annotate(sweeps=(*others, summary))
        self.changed.emit()

    def _take_parameters(self, parameters: tuple[Parameter, ...]) -> None:
        self.parameters = parameters
        self.parameters_changed.emit()

    def _forget(self) -> None:
        self._tasks.cancel("stress", "parameters")
        self.parameters, self.sweep, self.levels, self.summary = None, None, (), None
        self.parameters_changed.emit()
        self.changed.emit()
