"""What is known of the rule: its scores, and one click away, its checks and its words."""

from collections import Counter
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTabBar, QWidget

from ..commands import Commands
from ..model.workspace import Workspace
from ..widgets.containers import column
from ..widgets.for_log import ForLog
from ..widgets.lazy import Lazy
from .held_out import HeldOutPanel
from .scorecard import ScorecardPanel
from .tally import RequirementTally
from .words import WordsView

if TYPE_CHECKING:
    from .checks import ChecksPanel

_WORDS = 2


class EvidencePanel(QWidget):
    """A QTabWidget would be as tall as its tallest page, and take that room from the rule."""

    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._workspace = workspace

        def build_checks() -> "ChecksPanel":
            from .checks import ChecksPanel  # It brings the prover, which would slow the start.

            return ChecksPanel(workspace, commands)

        self.words = WordsView(workspace)
        played = ScorecardPanel(workspace, commands)
        scores = ForLog(workspace.session, played, lambda: HeldOutPanel(workspace, commands))
        both = QWidget()
        both.setLayout(column(RequirementTally(workspace), scores))
        self._pages = (both, Lazy(build_checks), self.words)
        self.tabs = QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
        self.tabs.setElideMode(Qt.TextElideMode.ElideRight)
        self.tabs.setObjectName("evidence")
        self.tabs.setAccessibleName("Scores, checks and words")
        for title, tip in (
            ("Scores", "Agent and rule on the same episodes"),
            ("Checks", "Prove what the rule can never do"),
            ("In words", "A sentence for each branch, with the share of steps that it handles"),
        ):
            self.tabs.setTabToolTip(self.tabs.addTab(title), tip)
        self._layout = column(self.tabs, *self._pages, gap=6)
        self.setLayout(self._layout)
        self.tabs.currentChanged.connect(self._turn)
        workspace.checker.changed.connect(self._count)
        commands.new_check.triggered.connect(self._start_check)
        commands.words.triggered.connect(self._show_words)
        self._turn()

    def keep_words_in_sight(self, always: bool) -> None:
        """Above the tabs if there is room, and else as one of them."""
        if always == self.tabs.isTabVisible(_WORDS):
            if self.tabs.currentIndex() == _WORDS:
                self.tabs.setCurrentIndex(0)
            self.tabs.setTabVisible(_WORDS, not always)
            self._layout.removeWidget(self.words)
            self._layout.insertWidget(0 if always else -1, self.words)
            self._turn()

    def _show_words(self) -> None:
        if self.tabs.isTabVisible(_WORDS):
            self.tabs.setCurrentIndex(_WORDS)
        self.words.setFocus()

    def _turn(self) -> None:
        for index, page in enumerate(self._pages):
            page.setVisible(index == self.tabs.currentIndex() or not self.tabs.isTabVisible(index))

    def _start_check(self) -> None:
        self.tabs.setCurrentIndex(1)
        self._pages[1].content.given.setFocus()

    def _count(self) -> None:
        """An edit that breaks a check shows here, while the scores are in front."""
        answers = [
            self._workspace.checker.answer(check) for check in self._workspace.session.checks
        ]
        statuses = Counter(getattr(answer, "status", None) for answer in answers)
        tally = f"{statuses['holds']} of {len(answers)} hold"
        if None in answers:
            tally = "…"
        elif statuses["unknown"]:
            tally += f", {statuses['unknown']} unknown"
        self.tabs.setTabText(1, f"Checks · {tally}" if answers else "Checks")
