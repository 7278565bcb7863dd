"""The project's requirements, verified again whenever they or the rule change."""

from dataclasses import replace

from PySide6.QtCore import QObject, QTimer, Signal

from ...engine.core.errors import Cancelled, ShaplineError
from ...engine.core.job import Job
from ...engine.core.workers import WorkerPool
from ...engine.methods.results import Extraction, Settings
from ...engine.requirements.evidence import Verification
from ...engine.rollouts.seeds import report_seeds, trial_seeds
from ...engine.rules.model import Rule
from .session import Session
from .tasks import Tasks

Wanted = tuple[Rule | None, range]
"""A rule, or else the agent or the log, and the seeds to verify it on."""

_TASK = "verify"
_PAUSE_MS = 400
_REMEMBERED = 64


class Verifier(QObject):
    """An edit is verified on trial seeds until the user asks, or they would tune it on the others.

    Evidence from the report seeds goes into the project. ``problem`` says why there is none.
    """

    changed = Signal()

    def __init__(self, session: Session, tasks: Tasks, pool: WorkerPool) -> None:
        super().__init__()
        self.episodes = Settings.episodes
        self.problem = ""
        self._session, self._tasks, self._pool = session, tasks, pool
        self._known: dict[object, Verification] = {}
        self._asked: list[Wanted] = []
        self._subject: object = None
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._start)
        session.agent_changed.connect(self._forget)
        for signal in (
            session.loaded_changed,
            session.results_changed,
            session.requirements_changed,
        ):
            signal.connect(self._follow)

    @property
    def busy(self) -> bool:
        return bool(self._pause.isActive() or self._tasks.get(_TASK))

    @property
    def possible(self) -> bool:
        session = self._session
        return bool(session.requirements and (session.runnable or session.log) and not session.run)

    @property
    def trial(self) -> bool:
        """Whether the chosen rule is an edit that has not yet been put on the report seeds."""
        result = self._session.result
        is_new = result and result.edited and not (result.scorecard or self._saved(result.rule))
        return bool(is_new and not self._session.log)

    @property
    def shown(self) -> tuple[Verification | None, Verification | None]:
        """The agent's or the log's, and the chosen rule's. Never one of an earlier rule."""
        result = self._session.result
        if result and self.trial:
            seeds = trial_seeds(self.episodes)
            return self._found((None, seeds)), self._found((result.rule, seeds))
        return self._saved(None), self._saved(result.rule) if result else None

    @property
    def repair(self) -> Extraction | None:
        """The run that found the chosen rule, if it was for today's requirements."""
        session, run = self._session, self._session.extraction
        if not (run and session.rule and session.rule.shape == run.rule.shape):
            return None
        is_for_these = session.requirements and run.settings.requirements == session.requirements
        return run if is_for_these and run.scorecard else None

    @property
    def before_repair(self) -> Verification | None:
        """That of the rule that the repair started from, or of the agent, on the same seeds."""
        return self._found(wanted) if (wanted := self._repaired_from()) else None

    def add(self, text: str, replacing: str | None = None) -> None:
        """Raises `RequirementError` if it cannot be read."""
        from ...engine.requirements.language import parse_requirements, tidy

        session = self._session
        assert session.task
        texts = tidy([*(text if old == replacing else old for old in session.requirements), text])
        parse_requirements(texts, session.task)
        session.set_requirements(texts)

    def remove(self, text: str) -> None:
        self._session.set_requirements(tuple(t for t in self._session.requirements if t != text))

    def verify(self, episodes: int) -> None:
        """Agent and rule, on so many of the report seeds."""
        self._tasks.cancel(_TASK)
        self._asked, self.problem = self._pair(report_seeds(episodes)), ""
        self._start()

    def _pair(self, seeds: range) -> list[Wanted]:
        result = self._session.result
        return [
            *([(result.rule, seeds)] if result and not self._session.log else []),
            (None, seeds),
        ]

    def _saved(self, rule: Rule | None) -> Verification | None:
        project = self._session.project
        return project.verification_of(rule) if project and project.requirements else None

    def _key(self, wanted: Wanted) -> object:
        return wanted[0] and wanted[0].shape, wanted[1], self._session.requirements

    def _found(self, wanted: Wanted) -> Verification | None:
        saved = self._saved(wanted[0])
        return saved if saved and _seeds(saved) == wanted[1] else self._known.get(self._key(wanted))

    def _repaired_from(self) -> Wanted | None:
        run = self.repair
        after = self._saved(run.rule) if run else None
        return (run.given, _seeds(after)) if run and after else None

    def _missing(self) -> list[Wanted]:
        if self._asked or not self.possible:
            return self._asked
        if self.trial:
            return [
                each for each in self._pair(trial_seeds(self.episodes)) if not self._found(each)
            ]
        unsaved = [w for w in self._pair(report_seeds(self.episodes)) if not self._saved(w[0])]
        before = self._repaired_from()
        return unsaved + ([before] if before and not self._found(before) else [])

    def _forget(self) -> None:
        self._known, self._subject = {}, None

    def _follow(self) -> None:
        session, result = self._session, self._session.result
        subject = (result and result.rule.shape, session.requirements, self.possible)
        if subject != self._subject:
            self._subject, self._asked, self.problem = subject, [], ""
            self._tasks.cancel(_TASK)
        if self._missing() and not self.problem:
            self._pause.start()
        self.changed.emit()

    def _start(self) -> None:
        session, loaded = self._session, self._session.loaded
        if loaded and (missing := self._missing()) and not self._tasks.get(_TASK):
            (rule, seeds), texts, log = missing[0], session.requirements, session.log
            key, known = self._key(missing[0]), self._found(missing[0])
            # What a repair started from must not take the place of that policy's own evidence.
            is_kept = bool(self._asked) or not (self.trial or self._saved(rule))

            def work(job: Job) -> Verification:
                from ...engine.requirements.verify import verify, verify_log

                if log:
                    found = verify_log(log, texts)
                else:
                    spec, policy = loaded.required_environment(), rule or loaded.agent
                    found = known or verify(spec, policy, texts, seeds, self._pool, job)
                _ = str(found)  # A first bound imports SciPy, which would stall the window.
                return replace(found, rule=rule)

            def done(found: Verification) -> None:
                self._known = dict([*self._known.items(), (key, found)][-_REMEMBERED:])
                self._asked = self._asked[1:]
                if is_kept:
                    session.keep_verification(found)
                self._pause.stop()
                self._start()

            self._tasks.start(_TASK, work, done, label="Verifying", on_abort=self._abort)
        self.changed.emit()

    def _abort(self, error: Exception) -> None:
        if isinstance(error, ShaplineError) and not isinstance(error, Cancelled):
            self.problem = str(error)  # Not in a box, which would take the keyboard away.
        else:
            self._tasks.report(error)
        self._asked = []
        self.changed.emit()


def _seeds(verification: Verification) -> range:
    return range(verification.first_seed, verification.first_seed + verification.episodes)
