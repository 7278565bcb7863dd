"""The session as the views draw it. In a log, what a rule remembers is one more feature."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from ...engine.agents.agent import LoadedAgent
from ...engine.agents.log_agent import LogAgent
from ...engine.boundaries.analysis import Analysis
from ...engine.core.job import Job
from ...engine.methods.results import Extraction, Settings
from ...engine.rules.formulas import columns_in
from ...engine.rules.model import Rule
from ...engine.scores.reference import Reference
from ...engine.shapley.explanation import Explanation
from ...engine.tasks.task import Task
from .session import Session
from .tasks import Tasks

_TASK = "explain the log"
_STATES_FOR_AN_EDIT = 1000
_MODEL = Reference("Flexible model", "the model", "the model's")
_KEPT = 3  # Each has a copy of the log.


@dataclass(frozen=True, eq=False)
class _Space:
    """The features of rules with this ``memory``. ``wide`` is the log with those columns."""

    memory: object = None
    analysis: Analysis | None = None
    wide: LoadedAgent | None = None


class Drawn(QObject):
    """Stands in for the `Session`, and for an agent only passes it on.

    For a log it has the wide rule, task and analysis. Other remembered values are another space,
    so the views start afresh, as for another agent. Until that is analysed, they have no rule.
    """

    agent_changed = Signal()
    loaded_changed = Signal()
    results_changed = Signal()
    analysis_changed = Signal()
    rule_changed = Signal()

    def __init__(self, source: Session, tasks: Tasks) -> None:
        super().__init__()
        self.source, self._tasks, self._space = source, tasks, _Space()
        self._wanted: object = None
        self._known: dict[object, _Space] = {}
        source.agent_changed.connect(self._forget)
        for name in ("loaded_changed", "results_changed", "analysis_changed", "rule_changed"):
            getattr(source, name).connect(partial(self._pass_on, name))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.source, name)

    @property
    def loaded(self) -> LoadedAgent | None:
        return self._space.wide or self.source.loaded

    @property
    def task(self) -> Task | None:
        return self.loaded.task if self.loaded else None

    @property
    def log(self) -> LogAgent | None:
        return (
            self.loaded.agent if self.loaded and isinstance(self.loaded.agent, LogAgent) else None
        )

    @property
    def reference(self) -> Reference:
        """Only a model of a log has preferences, and regions between its rows."""
        return _MODEL if self.log else self.source.reference

    @property
    def analysis(self) -> Analysis | None:
        return self._space.analysis if self.log else self.source.analysis

    @property
    def explanation(self) -> Explanation | None:
        if self.log is None:
            return self.source.explanation
        return self.analysis.explanation if self.analysis else None

    @property
    def rule(self) -> Rule | None:
        rule = self.source.rule
        if self.log is None or rule is None:
            return rule
        return rule.wide.rule if _memory(rule) == self._space.memory else None

    def edit_rule(self, rule: Rule, merge: bool = False) -> None:
        from ...engine.rules.memory import narrowed

        if self._space.wide and (own := self.source.rule):
            rule = narrowed(rule, own.task, own.cells)
        self.source.edit_rule(rule, merge)

    def _forget(self) -> None:
        self._tasks.cancel(_TASK)
        self._space, self._wanted, self._known = _Space(), None, {}
        self.agent_changed.emit()

    def _pass_on(self, name: str) -> None:
        if self.source.log:
            self._follow()
        getattr(self, name).emit()

    def _follow(self) -> None:
        source = self.source
        loaded, rule, run, extraction = source.loaded, source.rule, source.run, source.extraction
        assert loaded
        wanted = (run.analysis if run else (rule and [_memory(rule)]), extraction, loaded)
        if wanted == self._wanted or (run and run.given):
            return
        self._wanted, key = wanted, (_memory(rule) if rule else None, extraction, id(loaded))
        self._tasks.cancel(_TASK)
        if run or rule is None:
            analysis = run.analysis if run else None
            # A run's last analysis is of its rule's own space, and comes again with the result.
            if not analysis or analysis.explanation.states.shape[1] == len(loaded.task.features):
                self._enter(_Space(None, analysis))
        elif key in self._known:
            self._enter(self._known[key])
        elif extraction and not (rule.cells or extraction.rule.cells):
            self._enter(_Space(None, extraction.analysis))
        else:

            def done(space: _Space) -> None:
                self._known = dict([*self._known.items(), (key, space)][-_KEPT:])
                self._enter(space)

            work = partial(_space_of, rule, loaded, extraction)
            self._tasks.start(_TASK, work, done, label="Explaining the log")

    def _enter(self, space: _Space) -> None:
        before, self._space = self._space, space
        if space.wide is not before.wide:
            self.agent_changed.emit()
            self.loaded_changed.emit()
        self.analysis_changed.emit()
        self.rule_changed.emit()


def _memory(rule: Rule) -> object:
    """Equal for rules whose remembered columns are the same."""
    if not rule.cells:
        return None
    task = rule.wide.rule.task
    read = {column for argument in rule.wide.arguments for column in columns_in(argument)}
    return task, rule.cells, rule.quantities if max(read, default=0) >= len(task.features) else ()


def _space_of(rule: Rule, loaded: LoadedAgent, extraction: Extraction | None, job: Job) -> _Space:
    from ...engine.methods.logged.analysis import analysed_for

    agent = loaded.agent
    assert isinstance(agent, LogAgent)
    if extraction and _memory(extraction.rule) == _memory(rule):
        analysis = extraction.analysis
    else:
        analysis = analysed_for(rule, agent, _STATES_FOR_AN_EDIT, Settings().seed, job)
    if not rule.cells:
        return _Space(None, analysis)
    log = agent.log
    states = np.nan_to_num(rule.wide.states(log.states, log.lengths, log.actions))
    log = replace(log, task=rule.wide.rule.task, states=states)
    ranges = np.hstack([agent.ranges, log.ranges[:, agent.ranges.shape[1] :]])
    return _Space(
        _memory(rule), analysis, replace(loaded, agent=LogAgent(log, agent.roles, ranges))
    )
