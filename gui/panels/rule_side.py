"""The window's right side: the rule, what is known of it, and the way out."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from ..commands import Commands
from ..model.workspace import Workspace
from ..widgets.containers import GAP, Sidebar, column, row
from ..widgets.controls import CommandButton
from .evidence import EvidencePanel
from .rule import RulePanel

# With this many lines of height, the words have room beside both the text and the scores.
_TALL_LINES = 56
# Requirements take a line each and this many more, or Export goes out of sight.
_TALLY_LINES = 8


class RuleSide(Sidebar):
    def __init__(self, workspace: Workspace, commands: Commands, width: int) -> None:
        rule, evidence = RulePanel(workspace, commands), EvidencePanel(workspace, commands)
        score, page = CommandButton(commands.score), QWidget()
        buttons = row(score, CommandButton(commands.export))
        page.setLayout(layout := column(rule, evidence, buttons, gap=GAP - 2))
        layout.setStretchFactor(rule, 1)
        super().__init__(page, width=width)
        self._session, self._evidence, self._score = workspace.session, evidence, score
        for signal in (self._session.loaded_changed, self._session.results_changed):
            signal.connect(self._refresh)
        self._session.requirements_changed.connect(self._place_words)
        self._refresh()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._place_words()

    def _place_words(self) -> None:
        count = len(self._session.requirements)
        lines = _TALL_LINES + (_TALLY_LINES + count) * bool(count)
        self._evidence.keep_words_in_sight(self.height() > lines * self.fontMetrics().height())

    def _refresh(self) -> None:
        session = self._session
        self._score.setVisible(bool(session.result and session.runnable and not session.scorecard))
