"""The rule as text: reading what is typed, and the commands that rewrite it."""

import time
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from PySide6.QtCore import QObject, Signal

from ...engine.core.errors import ShaplineError
from ...engine.rules.comments import rule_warnings
from ...engine.rules.declared_fail_safe import with_declared
from ...engine.rules.fail_safe import FailSafe
from ...engine.rules.model import Rule
from ...engine.rules.parse import RuleSyntaxError, parse_rule, parse_with_places
from ...engine.rules.places import Places
from ...engine.rules.text import format_rule
from ...engine.tasks.task import Task
from .session import Session
from .tasks import Tasks

_BURST_SECONDS = 1.0


class Editor(QObject):
    """``text`` is what to show. With a ``fault`` in it, the last rule that could be read stands."""

    changed = Signal()
    pruned = Signal(str)
    """What `prune` did, in words."""
    name_refused = Signal(str)

    def __init__(self, session: Session, tasks: Tasks) -> None:
        super().__init__()
        self.text = ""
        self.fault: RuleSyntaxError | None = None
        self._session, self._tasks = session, tasks
        self._typed: tuple[str, float] | None = None
        for signal in (session.loaded_changed, session.rule_changed, session.text_changed):
            signal.connect(self._follow)

    @property
    def is_sound(self) -> bool:
        """Whether there is a rule to change, and the text says that rule."""
        return bool(self._session.editable and self._session.rule and not self.fault)

    @property
    def warnings(self) -> tuple[str, ...]:
        """What the text may not mean as it was meant. A fault says that itself."""
        task = self._session.task
        return rule_warnings(self.text, task) if task and not self.fault else ()

    @property
    def places(self) -> Places | None:
        """Where the rule's parts are in the text, unless that has a fault."""
        rule = self._session.rule
        return _places_in(self.text, rule.task) if rule and not self.fault else None

    def quantity_at(self, line: int, column: int) -> int | None:
        """The quantity whose name is there, or ends there."""
        for index, names in enumerate(self.places.names if self.places else ()):
            if any(n.line == line and 0 <= column - n.column <= n.length for n in names):
                return index
        return None

    def type(self, text: str) -> None:
        """Take the text after a keystroke. Typing without a pause is one step for Undo."""
        last, now = self._typed, time.monotonic()
        continues = bool(last and last[0] == self._session.text and now - last[1] < _BURST_SECONDS)
        self._typed = (text, now)
        reading = self._read(text)
        self._session.edit_rule(reading if isinstance(reading, Rule) else None, continues, text)

    def rename(self, old: str, new: str) -> bool:
        """Give a quantity another name, if it may have that one."""
        try:
            if self.is_sound:
                self._session.rename_quantity(old, new)
        except ShaplineError as error:
            self.name_refused.emit(str(error))
            return False
        return True

    def set_fail_safe(self, fail_safe: FailSafe | None) -> None:
        """What was typed keeps its comments and its layout."""
        rule, typed = self._session.rule, self._session.text
        if rule and self.is_sound:
            text = typed and with_declared(typed, fail_safe, rule.task)
            self._session.edit_rule(replace(rule, fail_safe=fail_safe), text=text)

    def tidy(self) -> None:
        """Show the rule as it prints, in place of how it was typed."""
        self._session.edit_rule(self._session.rule)

    def prune(self) -> None:
        """Remove the branches that can never fire."""
        from ...engine.checks.pruning import without_dead_parts

        session, rule = self._session, self._session.rule
        assert rule

        def done(pruned: Rule) -> None:
            if pruned == rule:
                self.pruned.emit("Every branch can fire. Nothing was removed.")
            elif session.rule == rule and self.is_sound:
                session.edit_rule(pruned)
                self.pruned.emit(
                    f"Removed what can never fire: from {rule.terms} terms to {pruned.terms}. "
                    "Within the observation bounds, the rule acts as before."
                )

        self._tasks.start(
            "prune",
            lambda job: without_dead_parts(rule),
            done,
            label="Looking for branches that never fire",
        )

    def _read(self, text: str) -> Rule | RuleSyntaxError:
        loaded, present = self._session.loaded, self._session.rule
        assert loaded
        try:
            rule = parse_rule(text, loaded.task)
        except RuleSyntaxError as fault:
            return fault
        # The open agent fixes the environment, whatever the first comment says.
        name = loaded.environment.name if loaded.environment else ""
        return replace(rule, environment=present.environment if present else name)

    def _follow(self) -> None:
        rule, typed = self._session.rule, self._session.text
        reading = None if typed is None else self._read(typed)
        self.fault = reading if isinstance(reading, RuleSyntaxError) else None
        if typed is not None and (self.fault or reading == rule):
            self.text = typed
        else:
            self.text = format_rule(rule).rstrip() if rule else ""
        self.changed.emit()


@lru_cache(maxsize=1)
def _places_in(text: str, task: Task) -> Places | None:
    with suppress(RuleSyntaxError):  # A run may find a rule that is past the parser's limits.
        return parse_with_places(text, task)[1]
    return None
