"""Scoring the chosen rule: on the report seeds if a run found it, on trial seeds while edited."""

from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from ...engine.agents.agent import LoadedAgent
from ...engine.core.errors import ShaplineError
from ...engine.core.job import Job
from ...engine.core.workers import WorkerPool
from ...engine.methods.results import Settings
from ...engine.projects.project import Elsewhere, Result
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


@dataclass(frozen=True)
class Change:
    """The rule before the last edit or refit and after it, with scores on the same seeds.

    A card is None until it is known.
    """

    rules: tuple[Rule, Rule]
    cards: tuple[Scorecard | None, Scorecard | None]
    trial: bool


class Scorer(QObject):
    """``scores`` are the latest for the chosen result, and may be an earlier rule's: see `stale`.

    An edit is not scored on the report seeds until the user asks, or they would tune it on them.
    """

    changed = Signal()

    def __init__(self, session: Session, tasks: Tasks, pool: WorkerPool) -> None:
        super().__init__()
        self.scores: Scores | None = None
        self._session, self._tasks, self._pool = session, tasks, pool
        self._trials: dict[object, Scorecard] = {}
        self._failures: dict[object, str] = {}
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
    def problem(self) -> str:
        """Why the chosen rule's trial failed."""
        return self._failures.get(_conduct(self._rule), "") if self._rule else ""

    @property
    def change(self) -> Change | None:
        """On the report seeds if both rules have a right to them, and else on the trial ones."""
        before, after = self._session.before, self._session.result
        if not (before and after) or self._session.log:
            return None
        rules = (before.rule, after.rule)
        if _share_a_report(before, after):
            return Change(rules, (before.scorecard, after.scorecard), trial=False)
        old, new = (self._trials.get(_conduct(rule)) for rule in rules)
        return Change(rules, (old, new), trial=True)

    @property
    def reporting(self) -> bool:
        return bool(self._tasks.get("score") or self._tasks.get("score again"))

    @property
    def busy(self) -> bool:
        return bool(self.reporting or self._pause.isActive() or self._tasks.get("trial"))

    def report(self) -> None:
        """Score the chosen rule on the report seeds."""
        loaded, result = self._session.loaded, self._session.result
        assert loaded and result

        def work(job: Job) -> tuple[Scorecard, Versions]:
            return self._score(loaded, result.rule, _seeds(result), job), installed_versions()

        self._tasks.start(
            "score",
            work,
            lambda found: self._session.set_scorecard(*found),
            label="Scoring the rule",
        )

    def score_again(self) -> None:
        """Score here each rule that was scored only elsewhere, the chosen one first."""
        session, loaded = self._session, self._session.loaded
        assert loaded
        waiting = [result for result in session.results if result.scored_elsewhere]
        waiting.sort(key=lambda result: result is not session.result)

        def work(job: Job) -> None:
            for result in waiting:
                job.publish(
                    (result.elsewhere, self._score(loaded, result.rule, _seeds(result), job))
                )

        def take(found: list[tuple[Elsewhere, Scorecard]]) -> None:
            cards: dict[Elsewhere | None, Scorecard] = dict(found)  # An edit drops `elsewhere`.
            each = ((old, cards.get(old.elsewhere)) for old in session.results)
            session.set_results(tuple(replace(r, scorecard=c) if c else r for r, c in each))

        self._tasks.start("score again", work, lambda _: None, label="Scoring", on_partials=take)

    def _score(self, loaded: LoadedAgent, rule: Rule, seeds: range, job: Job) -> Scorecard:
        spec = loaded.required_environment()
        return ready_to_show(score_rule(spec, loaded.agent, rule, seeds, self._pool, job))

    def _forget(self) -> None:
        self._tasks.cancel("score", "score again", "trial")
        self._trials, self.scores = {}, None

    def _follow(self) -> None:
        session, result = self._session, self._session.result
        place, rule = (session.current, session.extraction), result.rule if result else None
        if place != self._place or result is None:
            self.scores = None
        if (place, rule) != (self._place, self._rule):
            self._tasks.cancel("score")
            self._failures = {}
        self._place, self._rule = place, rule
        self._pause.stop()
        if result and result.scorecard:
            self.scores = Scores(result.scorecard, result.rule, trial=False)
        elif result and (card := self._trials.get(_conduct(result.rule))) and result.edited:
            self.scores = Scores(card, result.rule, trial=True)
        elif result and session.runnable and not (result.edited or self._is_awaited(result)):
            self.report()
        if self._untried():
            self._pause.start()
        self.changed.emit()

    def _is_awaited(self, result: Result) -> bool:
        """Whether its scores are on their way, or wait for the user to ask."""
        return bool(result.elsewhere or self._tasks.get("score"))

    def _untried(self) -> list[Rule]:
        """The rules that still need a trial, the chosen one first."""
        result, change = self._session.result, self.change
        if not (result and self._session.runnable):
            return []
        wanted = [result.rule] if result.edited and not result.scorecard else []
        wanted += change.rules[::-1] if change and change.trial else ()
        known = self._trials.keys() | self._failures.keys()
        return [rule for rule in wanted if _conduct(rule) not in known]

    def _try(self) -> None:
        loaded, untried = self._session.loaded, self._untried()
        # A trial under way runs to its end: cancelling would cost its warm worker processes.
        if loaded is None or not untried or self._tasks.get("trial"):
            return
        rule = untried[0]

        def work(job: Job) -> Scorecard:
            return self._score(loaded, rule, trial_seeds(TRIAL_EPISODES), job)

        def done(card: Scorecard) -> None:
            self._trials = dict([*self._trials.items(), (_conduct(rule), card)][-_REMEMBERED:])
            self._follow()

        def abort(error: Exception) -> None:
            if isinstance(error, ShaplineError):
                # Not in a box, which would take the keyboard away.
                self._failures[_conduct(rule)] = str(error)
                self._follow()
            else:
                self._tasks.report(error)

        self._tasks.start("trial", work, done, label="Trying the edit", on_abort=abort)


def _seeds(result: Result) -> range:
    return report_seeds((result.extraction.settings if result.extraction else Settings()).episodes)


def _conduct(rule: Rule) -> object:
    """Equal for rules that differ only in the names of their quantities."""
    return rule.shape, rule.task


def _share_a_report(before: Result, after: Result) -> bool:
    """Whether both have scores on the same report seeds, or soon will."""
    if before.scorecard and after.scorecard:
        return np.array_equal(before.scorecard.rule.seeds, after.scorecard.rule.seeds)
    return bool(before.scorecard) and not (after.edited or after.elsewhere)


def ready_to_show(scorecard: Scorecard) -> Scorecard:
    """Call this in the background: a first interval imports SciPy, which would stall the window."""
    _ = scorecard.interval
    return scorecard
