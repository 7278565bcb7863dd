"""The project's checks, decided again whenever the rule changes."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from ...engine.core.errors import ShaplineError
from ...engine.rules.model import Rule
from .session import Session
from .tasks import Tasks

if TYPE_CHECKING:
    from ...engine.checks.proofs import Verdict
    from ...engine.checks.statements import StatementError

Check = tuple[str, str]
"""What is given, and what should follow."""
Answers = dict[Check, "Verdict | StatementError"]

_PAUSE_MS = 250


class Checker(QObject):
    changed = Signal()

    def __init__(self, session: Session, drawn: Session, tasks: Tasks) -> None:
        super().__init__()
        self._drawn = drawn
        self._session, self._tasks = session, tasks
        self._answers: Answers = {}
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self.rerun)
        session.agent_changed.connect(lambda: tasks.cancel("new check"))
        session.rule_changed.connect(self._forget)
        session.checks_changed.connect(self._follow)

    @property
    def busy(self) -> bool:
        return bool(self._pause.isActive() or self._tasks.get("checks"))

    def answer(self, check: Check) -> "Verdict | StatementError | None":
        """The answer for the present rule, or None if there is none yet."""
        return self._answers.get(check)

    def counterexample(self, check: Check) -> tuple[float, ...] | None:
        """The state that breaks a check, as features. A verdict has a Discrete one one-hot."""
        answer, task = self.answer(check), self._drawn.task
        found = (
            None if answer is None or isinstance(answer, ShaplineError) else answer.counterexample
        )
        if not (task and found):
            return None
        if not (space := task.state_space):
            # What the rule remembers comes last. Only a log's views have columns for it.
            return (*found, *[0.0] * len(task.features))[: len(task.features)]
        count = space.counts[0]
        state = np.array([[space.low[0] + found[:count].index(1)]])
        return (*space.columns(state)[0].tolist(), *found[count:])[: len(task.features)]

    def add(
        self, check: Check, replacing: Check | None, then: Callable[["StatementError | None"], None]
    ) -> None:
        """Decide a statement, and keep it unless it cannot be decided: ``then`` gets the reason."""
        session, rule = self._session, self._session.rule
        assert rule

        def done(answers: Answers) -> None:
            if isinstance(refusal := answers[check], ShaplineError):
                then(refusal)
                return
            if rule == session.rule:
                self._answers |= answers
            kept = [check if old == replacing else old for old in session.checks]
            session.set_checks(tuple(dict.fromkeys([*kept, check])))
            then(None)

        self._tasks.start("new check", lambda job: _decide(rule, [check]), done, label="Checking")

    def remove(self, check: Check) -> None:
        self._session.set_checks(tuple(old for old in self._session.checks if old != check))

    def rerun(self) -> None:
        """Decide the checks that have no answer."""
        rule, checks = self._session.rule, self._unanswered()

        def done(answers: Answers) -> None:
            self._answers |= answers
            self.changed.emit()

        if rule and checks:
            self._tasks.start("checks", lambda job: _decide(rule, checks), done, label="Checking")
        self.changed.emit()

    def _unanswered(self) -> list[Check]:
        return [check for check in self._session.checks if check not in self._answers]

    def _forget(self) -> None:
        self._answers = {}
        self._tasks.cancel("checks")
        self._follow()

    def _follow(self) -> None:
        if self._session.rule and self._unanswered():
            self._pause.start()
        self.changed.emit()


def _decide(rule: Rule, checks: list[Check]) -> Answers:
    from ...engine.checks.proofs import rerun_checks

    return dict(zip(checks, rerun_checks(rule, checks), strict=True))
