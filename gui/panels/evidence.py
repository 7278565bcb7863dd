"""What is known of the rule: its scores, and one click away, its checks."""

from collections import Counter

from PySide6.QtWidgets import QTabBar, QWidget

from ...engine.checks.proofs import Verdict
from ..commands import Commands
from ..model.workspace import Workspace
from ..widgets.containers import column
from .checks import ChecksPanel
from .scorecard import ScorecardPanel


class EvidencePanel(QWidget):
    """A QTabWidget would be as tall as its tallest page, and take that room from the rule."""

    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._workspace = workspace
        self._pages = (ScorecardPanel(workspace, commands), ChecksPanel(workspace, commands))
        self.tabs = QTabBar(drawBase=False, expanding=False)
        self.tabs.setAccessibleName("Scores and checks")
        for title, tip in (
            ("Scores", "Agent and rule on the same episodes"),
            ("Checks", "Prove what the rule can never do"),
        ):
            self.tabs.setTabToolTip(self.tabs.addTab(title), tip)
        self.setLayout(column(self.tabs, *self._pages))
        self.tabs.currentChanged.connect(self._turn)
        workspace.checker.changed.connect(self._count)
        commands.new_check.triggered.connect(self._start_check)
        self._turn()

    def _turn(self) -> None:
        for index, page in enumerate(self._pages):
            page.setVisible(index == self.tabs.currentIndex())

    def _start_check(self) -> None:
        self.tabs.setCurrentIndex(1)
        self._pages[1].given.setFocus()

    def _count(self) -> None:
        """An edit that breaks a check shows here, while the scores are in front."""
        answers = [
            self._workspace.checker.answer(check) for check in self._workspace.session.checks
        ]
        statuses = Counter(answer.status for answer in answers if isinstance(answer, Verdict))
        tally = f"{statuses['holds']} of {len(answers)} hold"
        if None in answers:
            tally = "…"
        elif statuses["unknown"]:
            tally += f", {statuses['unknown']} unknown"
        self.tabs.setTabText(1, f"Checks · {tally}" if answers else "Checks")
