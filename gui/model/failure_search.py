"""A search for an episode that breaks a requirement. What it finds never enters a bound."""

from collections.abc import Sequence

from PySide6.QtCore import QObject, Signal

from ...engine.core.job import Job
from ...engine.core.workers import WorkerPool
from ...engine.rollouts.playback import Track
from ...engine.rules.model import Rule
from ...engine.trials.conditions import Range
from ...engine.trials.failures import FailureSearch, replay, search_failures
from .session import Session
from .tasks import Tasks

_TASK = "failure search"


class FailureSearcher(QObject):
    """``track`` is the closest episode of ``found``, played by ``rule`` or else by the agent."""

    changed = Signal()

    def __init__(self, session: Session, tasks: Tasks, pool: WorkerPool) -> None:
        super().__init__()
        self.found: FailureSearch | None = None
        self.track: Track | None = None
        self.rule: Rule | None = None
        self._session, self._tasks, self._pool = session, tasks, pool
        self._requirements: tuple[str, ...] = ()
        session.loaded_changed.connect(self._forget)
        for signal in (session.rule_changed, session.requirements_changed):
            signal.connect(self._follow)

    def run(self, rule: Rule | None, ranges: Sequence[Range], episodes: int, seed: int) -> None:
        loaded, texts = self._session.loaded, self._session.requirements
        assert loaded
        self._forget()
        self.rule, self._requirements = rule, texts

        def work(job: Job) -> tuple[FailureSearch, Track]:
            spec, policy = loaded.required_environment(), rule or loaded.agent
            found = search_failures(spec, policy, texts, ranges, episodes, seed, self._pool, job)
            return found, replay(spec, policy, found.closest, self._pool)

        def done(outcome: tuple[FailureSearch, Track]) -> None:
            self.found, self.track = outcome
            self.changed.emit()

        self._tasks.start(_TASK, work, done, label="Searching for a failure", stoppable=True)

    def _follow(self) -> None:
        session = self._session
        is_other_rule = self.rule and not (session.rule and session.rule.shape == self.rule.shape)
        if is_other_rule or session.requirements != self._requirements:
            self._forget()

    def _forget(self) -> None:
        self._tasks.cancel(_TASK)
        self.found = self.track = self.rule = None
        self.changed.emit()
