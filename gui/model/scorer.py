"""Scoring the chosen rule: on the report seeds if a run found it, on trial seeds while edited."""

from dataclasses import dataclass

from PySide6.QtCore import QObject, QTimer, Signal

from ...engine.agents.agent import LoadedAgent
from ...engine.core.errors import Cancelled, ShaplineError
from ...engine.core.job import Job
from ...engine.core.workers import WorkerPool
from ...engine.methods.results import Settings
from ...engine.projects.versions import Versions, installed_versions
from ...engine.rollouts.seeds import report_seeds, trial_seeds
from ...engine.rules.model import Rule
from ...engine.scores.scorecard import Scorecard
from ...engine.scores.scoring import score_rule
from .session import Session
from .tasks import Tasks

TRIAL_EPISODES = 20
_PAUSE_MS = 250
_REMEMBERED = 64


@dataclass(frozen=True)
class Scores:
    """A scorecard, the rule that earned it, and whether its seeds are the trial ones."""

    card: Scorecard
    rule: Rule
    trial: bool


class Scorer(QObject):
    """``scores`` are the latest for the chosen result, and may be an earlier rule's: see `stale`.

    An edit is not scored on the report seeds until the user asks, or they would tune it on them.
    ``problem`` says why a trial failed.
    """

    changed = Signal()

    def __init__(self, session: Session, tasks: Tasks, pool: WorkerPool) -> None:
        super().__init__()
        self.scores: Scores | None = None
        self.problem = ""
        self._session, self._tasks, self._pool = session, tasks, pool
        self._trials: dict[Rule, Scorecard] = {}
        self._place: object = None
        self._rule: Rule | None = None
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._try)
        session.agent_changed.connect(self._forget)
        for signal in (session.loaded_changed, session.results_changed):
            signal.connect(self._follow)

    @property
    def stale(self) -> bool:
        return self.scores is not None and self.scores.rule != self._session.rule

    @property
    def reporting(self) -> bool:
        return self._tasks.get("score") is not None

    @property
    def busy(self) -> bool:
        return bool(self.reporting or self._pause.isActive() or self._tasks.get("trial"))

    def report(self) -> None:
        """Score the chosen rule on the report seeds."""
        loaded, result = self._session.loaded, self._session.result
        assert loaded and result
        settings = result.extraction.settings if result.extraction else Settings()

        def work(job: Job) -> tuple[Scorecard, Versions]:
            card = self._score(loaded, result.rule, report_seeds(settings.episodes), job)
            return card, installed_versions()

        self._tasks.start(
            "score",
            work,
            lambda found: self._session.set_scorecard(*found),
            label="Scoring the rule",
        )

    def _score(self, loaded: LoadedAgent, rule: Rule, seeds: range, job: Job) -> Scorecard:
        spec = loaded.required_environment()
        return ready_to_show(score_rule(spec, loaded.agent, rule, seeds, self._pool, job))

    def _forget(self) -> None:
        self._tasks.cancel("score", "trial")
        self._trials, self.scores = {}, None

    def _follow(self) -> None:
        session, result = self._session, self._session.result
        place, rule = (session.current, session.extraction), result.rule if result else None
        if place != self._place or result is None:
            self.scores = None
        if (place, rule) != (self._place, self._rule):
            self._tasks.cancel("score")
        self._place, self._rule, self.problem = place, rule, ""
        self._pause.stop()
        if result and result.scorecard:
            self.scores = Scores(result.scorecard, result.rule, trial=False)
        elif result and result.rule in self._trials:
            self.scores = Scores(self._trials[result.rule], result.rule, trial=True)
        elif result and session.runnable and not self.reporting:
            if result.edited:
                self._pause.start()
            else:
                self.report()
        self.changed.emit()

    def _try(self) -> None:
        loaded, rule = self._session.loaded, self._rule
        # A trial under way runs to its end: cancelling would cost its warm worker processes.
        if loaded is None or rule is None or self._tasks.get("trial"):
            return

        def work(job: Job) -> Scorecard:
            return self._score(loaded, rule, trial_seeds(TRIAL_EPISODES), job)

        def done(card: Scorecard) -> None:
            self._trials = dict([*self._trials.items(), (rule, card)][-_REMEMBERED:])
            self._follow()

        def abort(error: Exception) -> None:
            if isinstance(error, Cancelled):
                return
            if not isinstance(error, ShaplineError):
                self._tasks.report(error)
            elif rule != self._rule:
                self._follow()
            else:
                self.problem = str(error)  # Not in a box, which would take the keyboard away.

        self._tasks.start("trial", work, done, label="Trying the edit", on_abort=abort)


def ready_to_show(scorecard: Scorecard) -> Scorecard:
    """Call this in the background: a first interval imports SciPy, which would stall the window."""
    _ = scorecard.interval
    return scorecard
