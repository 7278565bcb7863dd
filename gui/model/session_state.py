"""What a session holds, and what follows from that. `Session` makes the changes."""

from collections import defaultdict

from PySide6.QtCore import QObject

from ...engine.agents.agent import LoadedAgent
from ...engine.agents.log_agent import LogAgent
from ...engine.boundaries.analysis import Analysis
from ...engine.methods.results import Extraction, TradeOff
from ...engine.projects.project import Project, Result
from ...engine.requirements.evidence import Verification
from ...engine.rules.model import Rule
from ...engine.scores.reference import AGENT, Reference
from ...engine.scores.scorecard import Score, Scorecard
from ...engine.scores.scoring import reference_of
from ...engine.shapley.explanation import Explanation
from ...engine.tasks.task import Task
from .history import History
from .runs import Run, card_here
from .typed_text import reads

Revision = Result | str
"""What Undo brings back: a result or, from before there was a rule, only the text."""


class SessionState(QObject):
    """While a run is under way, the properties show it in place of the chosen result."""

    def __init__(self) -> None:
        super().__init__()
        self.loaded: LoadedAgent | None = None
        self.unconfirmed_code: tuple[str, ...] = ()
        self.results: tuple[Result, ...] = ()
        self.current = 0
        self.checks: tuple[tuple[str, str], ...] = ()
        self.requirements: tuple[str, ...] = ()
        self.verifications: tuple[Verification, ...] = ()
        self.run: Run | None = None
        self._baseline: Score | None = None
        self._explanation: Explanation | None = None
        self._loads = 0
        self._draft = ""
        self._histories: dict[int, History[Revision]] = defaultdict(History)
        self._refitted_from: dict[int, int] = {}

    @property
    def task(self) -> Task | None:
        return self.loaded.task if self.loaded else None

    @property
    def reference(self) -> Reference:
        """The agent or, in a project that was refitted without one, the rule before."""
        return reference_of(self.loaded.agent) if self.loaded else AGENT

    @property
    def log(self) -> LogAgent | None:
        """The log that has the agent's place, if one does."""
        agent = self.loaded.agent if self.loaded else None
        return agent if isinstance(agent, LogAgent) else None

    @property
    def extractable(self) -> bool:
        """Whether there is a log or an environment to fit in, and any code has been allowed."""
        has_data = self.loaded and (self.loaded.environment or self.log)
        return bool(has_data and not self.unconfirmed_code)

    @property
    def runnable(self) -> bool:
        """Whether the agent's episodes may run. A log has no agent to play."""
        return self.extractable and not self.log

    @property
    def project(self) -> Project | None:
        evidence = self.checks, self.requirements, self.verifications
        return Project(self.loaded, self.results, self.current, *evidence) if self.loaded else None

    @property
    def result(self) -> Result | None:
        return self.results[self.current] if self.results and not self.run else None

    @property
    def extraction(self) -> Extraction | None:
        return self.result.extraction if self.result else None

    @property
    def analysis(self) -> Analysis | None:
        source = self.run or self.extraction
        return source.analysis if source else None

    @property
    def explanation(self) -> Explanation | None:
        """That of the run or the result. A typed rule has none, and gets the agent's own."""
        if self.analysis:
            return self.analysis.explanation
        return self.run.explanation if self.run else self._explanation

    @property
    def trade_off(self) -> TradeOff | None:
        source = self.run or self.extraction
        return source.trade_off if source else None

    @property
    def rule(self) -> Rule | None:
        if self.run and (found := self.run.trade_off) and found.candidates:
            return self.run.picked or found.candidates[found.default].rule
        return self.run.given if self.run else self.result.rule if self.result else None

    @property
    def before(self) -> Result | None:
        """The chosen result as it was before the last edit or refit that changed how it acts."""
        if not (result := self.result):
            return None
        for old in reversed(self._history.past):
            # Half-typed text is no place to go back to.
            if isinstance(old, Result) and old.rule.shape != result.rule.shape and _is_whole(old):
                return old
        source = self._refitted_from.get(self.current)
        return None if source is None else self.results[source]

    @property
    def text(self) -> str | None:
        """What the user typed, if that is how the rule last changed. It may not read as a rule."""
        if self.run:
            return None
        return self.result.text if self.result else self._draft or None

    @property
    def editable(self) -> bool:
        return bool(self.task and self.task.features and not self.run)

    @property
    def can_undo(self) -> bool:
        return self.editable and bool(self._history.past or self.current in self._refitted_from)

    @property
    def can_redo(self) -> bool:
        return self.editable and bool(self._history.future)

    @property
    def scorecard(self) -> Scorecard | None:
        """The rule's scores on the report seeds. Those of live edits are the `Scorer`'s."""
        return self.result.scorecard if self.result else None

    @property
    def baseline(self) -> Score | None:
        """The agent's own score: a scorecard's if there is one, since that has more episodes."""
        cards = (card_here(result.extraction) or result.scorecard for result in self.results)
        return next((card.agent for card in cards if card), self._baseline)

    @property
    def _history(self) -> History[Revision]:
        return self._histories[self.current]

    @property
    def _revision(self) -> Revision:
        return self.result or self._draft


def _is_whole(result: Result) -> bool:
    return result.text is None or reads(result.text, result.rule.task)
