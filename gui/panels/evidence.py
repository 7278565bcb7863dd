"""What is known of the rule: its scores, and one click away, its checks."""

from collections import Counter
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QTabBar, QWidget

from ..commands import Commands
from ..model.workspace import Workspace
from ..widgets.containers import column
from ..widgets.lazy import Lazy
from .scorecard import ScorecardPanel

if TYPE_CHECKING:
    from .checks import ChecksPanel


class EvidencePanel(QWidget):
    """A QTabWidget would be as tall as its tallest page, and take that room from the rule."""

    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._workspace = workspace

        def build_checks() -> "ChecksPanel":
            from .checks import ChecksPanel  # It brings the prover, which would slow the start.

            return ChecksPanel(workspace, commands)

        self._pages = (ScorecardPanel(workspace, commands), Lazy(build_checks))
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
