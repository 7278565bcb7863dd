"""The chosen rule along a log: its actions, where they differ, and its held-out scores."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from ...engine.agents.log_agent import LogAgent
from ...engine.core.arrays import Array
from ...engine.core.job import Job
from ...engine.core.workers import WorkerPool
from ...engine.logs.holding_out import HELD_OUT
from ...engine.methods.results import Settings
from ...engine.projects.project import Project, Result
from ...engine.rollouts.seeds import report_seeds
from ...engine.rules.model import Rule
from ...engine.scores.held_out import LogScores, score_on_log
from ...engine.scores.scorecard import Score
from ...engine.scores.scoring import score_policy
from .session import Session
from .tasks import Tasks

_PAUSE_MS = 120


@dataclass(frozen=True, eq=False)
class Replayed:
    """``actions`` and ``differs`` are (t, o), and ``starts`` the rows at which disagreements begin.

    A rule has ``scores`` once its run has ended. ``before`` are those before the last edit.
    """

    rule: Rule
    actions: Array
    differs: Array
    starts: Array
    scores: LogScores | None
    before: LogScores | None


class Replay(QObject):
    """``latest`` is worked out in the background, so for a moment it may be `stale`."""

    changed = Signal()

    def __init__(self, session: Session, tasks: Tasks, pool: WorkerPool) -> None:
        super().__init__()
        self.latest: Replayed | None = None
        self._session, self._tasks, self._pool = session, tasks, pool
        self._asked: object = None
        self._played: dict[object, Score] = {}
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._start)
        session.agent_changed.connect(self._forget)
        for signal in (session.loaded_changed, session.results_changed, session.rule_changed):
            signal.connect(self._follow)

    @property
    def stale(self) -> bool:
        return self.latest is not None and self.latest.rule != self._session.rule

    @property
    def played(self) -> Score | None:
        """The chosen rule's returns in the environment, if it has been played there."""
        latest = self.latest
        if latest is None or latest.scores is None or self.stale:
            return None
        return latest.scores.played or self._played.get(latest.rule.shape)

    def play(self) -> None:
        """Score the chosen rule in the environment, on the report seeds."""
        loaded, rule, run = self._session.loaded, self._session.rule, self._session.extraction
        assert loaded and rule
        seeds = report_seeds((run.settings if run else Settings()).episodes)

        def work(job: Job) -> Score:
            return score_policy(loaded.required_environment(), rule, seeds, self._pool, job)

        def done(score: Score) -> None:
            self._played[rule.shape] = score
            self.changed.emit()

        self._tasks.start("play the rule", work, done, label="Playing the rule")

    def _forget(self) -> None:
        self._tasks.cancel("replay", "play the rule")
        self.latest, self._asked, self._played = None, None, {}

    def _follow(self) -> None:
        if self._session.log:
            self.latest = self.latest if self._session.rule else None
            if not self._pause.isActive():
                self._pause.start()
            self.changed.emit()

    def _start(self) -> None:
        """One at a time: a long log's replay cannot be cancelled."""
        session = self._session
        project, rule, result, before = (
            session.project,
            session.rule,
            session.result,
            session.before,
        )
        asked = (rule, session.extraction, result is None, before and before.rule)
        if not (project and rule and (agent := project.log)):
            self._asked = None
        elif asked != self._asked and not self._tasks.get("replay"):
            self._asked = asked

            def work(job: Job) -> Replayed:
                actions = np.nan_to_num(agent.replayed(rule))
                differs = agent.task.disagreements(agent.log.actions, actions)
                anywhere = differs.any(axis=1)
                starts = np.flatnonzero(anywhere & np.diff(anywhere, prepend=False))
                now, then = (
                    _scores(project, agent, each) if each else None for each in (result, before)
                )
                return Replayed(rule, actions, differs, starts, now, then)

            self._tasks.start("replay", work, self._take)

    def _take(self, replayed: Replayed) -> None:
        self.latest = replayed if self._session.rule else None
        self._start()
        self.changed.emit()


def _scores(project: Project, agent: LogAgent, result: Result) -> LogScores:
    if scores := project.held_out(result):
        return scores
    # No run has fitted a flexible model yet.
    log, rows = agent.log, agent.rows(HELD_OUT)
    flexible = log.task.agreements(log.actions[rows], agent.act(log.states[rows]))
    return score_on_log(result.rule, agent, flexible)
