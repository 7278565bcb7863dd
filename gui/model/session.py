"""The agent under study and its results. This holds data: the work happens elsewhere."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from PySide6.QtCore import Signal

from ...engine.projects.project import Project, Result
from ...engine.projects.versions import Versions
from ...engine.requirements.evidence import Verification
from ...engine.rules.model import Rule
from ...engine.scores.scorecard import Score, Scorecard
from ...engine.shapley.explanation import Explanation
from ...engine.tasks.task import Task
from .runs import Run, result_for
from .session_state import Revision, SessionState
from .typed_text import renamed_text


class Session(SessionState):
    """Each change to the state, and the signals that tell of it.

    Signals come after the whole of a change, in the order below, so a slot never sees half of one.
    """

    agent_changed = Signal()
    """Another agent or environment: whatever was computed for the last one no longer holds."""
    loaded_changed = Signal()
    """That, or new names, or leave to run its code."""
    baseline_changed = Signal()
    results_changed = Signal()
    """The list, the choice among it, or whether a run is under way."""
    analysis_changed = Signal()
    trade_off_changed = Signal()
    rule_changed = Signal()
    text_changed = Signal()
    """The typed text, or what can be undone."""
    scorecard_changed = Signal()
    checks_changed = Signal()
    requirements_changed = Signal()
    edited = Signal()
    """Something that a project holds has changed."""

    def load(self, project: Project, unconfirmed_code: tuple[str, ...] = ()) -> None:
        with self._change(edit=False):
            self.loaded, self.unconfirmed_code = project.loaded, unconfirmed_code
            self.results, self.current = project.results, project.current
            self.checks, self.run, self._baseline = project.checks, None, None
            self.requirements, self.verifications = project.requirements, project.verifications
            self._explanation = None
            self._loads += 1
            self._draft, self._refitted_from = "", {}
            self._histories.clear()

    def allow_code(self) -> None:
        with self._change(edit=False):
            self.unconfirmed_code = ()

    def set_baseline(self, score: Score) -> None:
        with self._change(edit=False):
            self._baseline = score

    def set_explanation(self, explanation: Explanation) -> None:
        with self._change(edit=False):
            self._explanation = explanation

    def set_run(self, run: Run | None) -> None:
        with self._change(edit=False):
            self.run = run

    def add_result(self, result: Result) -> None:
        """Add a result and choose it. This ends any run."""
        assert self.project
        with self._change():
            self.verifications = self.project.with_result(result).verifications
            if not self.results:
                self._histories.clear()
            if self.run and self.run.given:
                self._refitted_from[len(self.results)] = self.current
            # Undo may no longer take away a first, typed rule: that would renumber the results.
            self._histories[0].revise(lambda old: old if isinstance(old, Result) else None)
            self.results, self.current = (*self.results, result), len(self.results)
            self.run = None

    def choose(self, index: int) -> None:
        with self._change(edit=False):
            self.current = index

    def set_rule(self, rule: Rule) -> None:
        """Put another rule in the chosen result, or pick one from the run under way."""
        if self.run:
            self.set_run(replace(self.run, picked=rule))
        else:
            self.edit_rule(rule)

    def edit_rule(self, rule: Rule | None, merge: bool = False, text: str | None = None) -> None:
        """An edit that can be undone. ``merge`` joins it to the last one, as within a drag.

        ``text`` is what was typed. If that is no rule, ``rule`` is None, and the last one stands.
        """
        if not self.editable:
            return
        if not merge:
            self._history.end_step()
        result = self.result
        edited: Revision
        if rule is not None and rule != self.rule:
            edited = replace(self._result_with(rule), text=text)
        elif text != self.text:
            # An equal rule may still differ in which numbers are marked as fixed.
            edited = replace(result, rule=rule or result.rule, text=text) if result else text or ""
        else:
            return
        self._record(edited)

    def rename_quantity(self, old: str, new: str) -> None:
        """In the rule, its text, the run's other rules and the checks, as one step for Undo."""
        from ...engine.opening.projects import with_quantity_name

        assert self.result
        renamed = with_quantity_name(self.result, old, new)
        if renamed.rule != self.rule:
            self._history.end_step()
            self._record(renamed)
            self._history.end_step()

    def undo(self) -> None:
        if self.can_undo:
            with self._change():
                self._step_back()

    def go_back(self) -> None:
        """Undo as far as `before`."""
        if before := self.before:
            with self._change():
                while self.result is not before and self._step_back():
                    pass

    def redo(self) -> None:
        if self.can_redo:
            with self._change():
                self._restore(self._history.redo(self._revision))

    def set_checks(self, checks: tuple[tuple[str, str], ...]) -> None:
        with self._change():
            self.checks = checks

    def set_requirements(self, requirements: tuple[str, ...]) -> None:
        with self._change():
            self.requirements = requirements

    def keep_verification(self, verification: Verification) -> None:
        assert self.project
        with self._change():
            self.verifications = self.project.with_verification(verification).verifications

    def set_scorecard(self, scorecard: Scorecard, versions: Versions) -> None:
        """Give the chosen result its rule's scores. One from a run keeps that run's versions."""
        assert self.result
        self.annotate(scorecard=scorecard, versions=self.result.versions or versions)

    def annotate(self, **measured: Any) -> None:
        """Keep what was measured of the chosen rule in its result. Undo does not stop at this."""
        assert self.result
        with self._change():
            self._restore(replace(self.result, **measured))

    def set_results(self, results: tuple[Result, ...]) -> None:
        """The same results, with more measured of them."""
        with self._change():
            self.results = results

    def rename(self, task: Task) -> None:
        """Give the agent and every rule, typed text and check new names and units."""
        from ...engine.opening.projects import renamed_project, renamed_result

        assert self.project
        before, project = self.project.loaded.task, renamed_project(self.project, task)

        def with_text(new: Result, old: Result) -> Result:
            return replace(new, text=old.text and renamed_text(old.text, before, task))

        def renamed(old: Revision) -> Revision:
            if isinstance(old, Result):
                return with_text(renamed_result(old, task), old)
            return renamed_text(old, before, task) or old

        with self._change():
            self.loaded, self.checks = project.loaded, project.checks
            self.requirements, self.verifications = project.requirements, project.verifications
            self.results = tuple(map(with_text, project.results, self.results))
            self._draft = renamed_text(self._draft, before, task) or self._draft
            for history in self._histories.values():
                history.revise(renamed)

    def _result_with(self, rule: Rule) -> Result:
        """The chosen result with another rule, and that rule's report if it has had one."""
        for old in (self._revision, *reversed(self._history.past), *self._history.future):
            if isinstance(old, Result) and old.scorecard and old.rule.shape == rule.shape:
                return replace(old, rule=rule, extraction=self.extraction)
        versions = self.result.versions if self.result else ()
        return replace(result_for(self.extraction, rule), versions=versions)

    def _record(self, edited: Revision) -> None:
        with self._change():
            self._baseline = self.baseline  # It may have come from the scorecard that goes now.
            self._history.record(self._revision)
            self._restore(edited)

    def _step_back(self) -> bool:
        """Whether that stayed within the result. Before a refit's first edit comes its source."""
        if not self._history.past:
            self.current = self._refitted_from[self.current]
            return False
        self._restore(self._history.undo(self._revision))
        return True

    def _restore(self, revision: Revision) -> None:
        if isinstance(revision, Result):
            self._carry_checks(revision.rule)
            before, after = self.results[: self.current], self.results[self.current + 1 :]
            self.results = (*before, revision, *after)
        else:
            self.results, self._draft = (), revision

    def _carry_checks(self, new: Rule) -> None:
        """They follow a quantity's name, whether it was renamed, retyped, undone or redone."""
        old = self.rule
        if self.checks and old and old.shape == new.shape and old.quantities != new.quantities:
            from ...engine.checks.renaming import renamed_check

            self.checks = tuple(renamed_check(check, old, new) for check in self.checks)

    def _watched(self) -> dict[str, tuple[Any, ...]]:
        results = [(result.extraction, result.rule, result.scorecard) for result in self.results]
        return {
            "agent_changed": (self._loads,),
            "loaded_changed": (self._loads, self.loaded, self.unconfirmed_code),
            "baseline_changed": (self.baseline,),
            "results_changed": (results, self.current, self.run is None),
            "analysis_changed": (self.explanation, self.analysis),
            "trade_off_changed": (self.trade_off,),
            "rule_changed": (self.rule,),
            "text_changed": (self.text, self.can_undo, self.can_redo),
            "scorecard_changed": (self.scorecard,),
            "checks_changed": (self.checks,),
            "requirements_changed": (self.requirements, self.verifications),
        }

    @contextmanager
    def _change(self, edit: bool = True) -> Iterator[None]:
        before = self._watched()
        yield
        for signal, values in self._watched().items():
            if values != before[signal]:
                getattr(self, signal).emit()
        if edit:
            self.edited.emit()
