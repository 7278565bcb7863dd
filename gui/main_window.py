"""The window. It only arranges the panels."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import (
    QCloseEvent,
    QContextMenuEvent,
    QDragEnterEvent,
    QDropEvent,
    QIcon,
    QResizeEvent,
)
from PySide6.QtWidgets import QMainWindow, QTabWidget, QWidget

from ..engine.logs.recognition import LOG_SUFFIXES
from .arrangement import Arrangement
from .commands import Commands
from .dialogs.messages import ask, show_error
from .focus import FocusKeeper
from .menus import MenuBar
from .model.workspace import Workspace
from .panels.agent import AgentPanel
from .panels.compare import CompareTab
from .panels.explain import ExplainPanel
from .panels.inspector import SidePages
from .panels.log import LogPanel
from .panels.method import MethodPanel
from .panels.results import ResultsPanel
from .panels.rule_side import RuleSide
from .panels.status import StatusBar
from .panels.stress import StressPanel
from .panels.train import TrainPanel
from .theme import ASSETS, theme
from .widgets.containers import Sidebar
from .widgets.for_log import ForLog
from .widgets.lazy import Lazy

_WIDE_SCREEN = 1600


class MainWindow(QMainWindow):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        theme().set_mode(str(workspace.preferences.value("theme", "system")))
        self.workspace = workspace
        self.commands = commands = Commands(self, workspace)
        self._may_close = False

        self.tabs = QTabWidget()
        self.tabs.setUsesScrollButtons(False)  # The side panels give way before a tab is cut.
        self.tabs.tabBar().setAccessibleName("Views")
        explain = ExplainPanel(workspace.for_views, commands, Lazy(self._watched))
        self.tabs.setCornerWidget(explain.switch)
        compare = CompareTab(workspace, commands)
        for page, title, tip in (
            (explain, "Explain", "See why the agent and the rule act"),
            (Lazy(lambda: TrainPanel(workspace, commands)), "Train", "Train a new agent"),
            (compare, "Compare", "Set agents and rules side by side"),
            (
                Lazy(lambda: StressPanel(workspace)),
                "Stress",
                "Try noise, delay and a changed environment",
            ),
            (Lazy(self._requirements), "Requirements", "Say what must hold, verify it, and repair"),
        ):
            self.tabs.setTabToolTip(self.tabs.addTab(page, title), tip)
        self.setCentralWidget(self.tabs)
        self._results = ResultsPanel(workspace)
        left = Sidebar(
            ForLog(
                workspace.session,
                AgentPanel(workspace, commands),
                lambda: LogPanel(workspace, commands),
            ),
            MethodPanel(workspace, commands),
            self._results,
            None,
            width=38,
        )
        narrow = self.screen().availableSize().width() < _WIDE_SCREEN
        right = RuleSide(workspace, commands, width=43 if narrow else 56)
        pages = SidePages(left, workspace.for_views)
        self.arrangement = Arrangement(self, self.tabs, commands, workspace.preferences)
        self.arrangement.dock("Set-up", pages, Qt.DockWidgetArea.LeftDockWidgetArea)
        self.arrangement.dock("Rule", right, Qt.DockWidgetArea.RightDockWidgetArea)
        self.setMenuBar(MenuBar(workspace, commands, self.arrangement.groups))
        self.setStatusBar(StatusBar(workspace, commands))

        self.setWindowIcon(QIcon(str(ASSETS / "icon.svg")))
        self.setAcceptDrops(True)
        FocusKeeper(self)
        self.arrangement.restore()
        self._retitle()
        workspace.session.loaded_changed.connect(self._retitle)
        workspace.document.changed.connect(self._retitle)
        workspace.opener.opened.connect(self._show_explain_tab)
        workspace.player.watch_requested.connect(self._show_explain_tab)
        commands.extract.triggered.connect(self._show_explain_tab)
        commands.experiment.triggered.connect(lambda: self.tabs.setCurrentWidget(compare))
        workspace.tasks.failed.connect(self.show_error)

    def show_error(self, error: BaseException) -> None:
        show_error(self, error)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._results.grow_with(self.height())

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        by_mouse = event.reason() == QContextMenuEvent.Reason.Mouse
        widget = self.childAt(event.pos()) if by_mouse else self.focusWidget()
        self.commands.plot_saving.offer(widget, event.globalPos())

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _dropped_files(event):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        if files := _dropped_files(event):
            event.acceptProposedAction()
            if files[1:]:
                self.commands.opening.logs.open([Path(file) for file in files])
            else:
                self.commands.opening.open(files[0])

    def closeEvent(self, event: QCloseEvent) -> None:
        training = self.workspace.trainer.running
        if self._may_close or not (training or self.workspace.document.modified):
            self.arrangement.save()
            self.hide()
            self.workspace.close()
            return
        event.ignore()
        if training:
            ask(
                self,
                "An agent is still training. Quit without it?",
                "To keep its best checkpoint, stop the training first.",
                {"Quit": lambda: self.commands.saving.guard(self.close_now), "Cancel": None},
                default="Cancel",
            )
        else:
            self.commands.saving.guard(self.close_now)

    def close_now(self) -> None:
        """Close without a question."""
        self._may_close = True
        self.close()

    def _requirements(self) -> QWidget:
        from .panels.requirements import RequirementsPanel  # Its parser would slow the start.

        return RequirementsPanel(self.workspace)

    def _watched(self) -> QWidget:
        from .panels.watched import WatchedCard

        return WatchedCard(self.workspace)

    def _retitle(self) -> None:
        document, loaded = self.workspace.document, self.workspace.session.loaded
        name = document.path.name if document.path else loaded.name if loaded else ""
        self.setWindowTitle(f"{name}[*] – Shapline" if name else "Shapline[*]")
        self.setWindowModified(document.modified)

    def _show_explain_tab(self) -> None:
        self.tabs.setCurrentIndex(0)


def _dropped_files(event: QDropEvent) -> list[str]:
    """One file of any kind, or several that may be the runs of a log."""
    files = [url.toLocalFile() for url in event.mimeData().urls()]
    are_runs = all(file.lower().endswith(LOG_SUFFIXES) for file in files)
    return files if all(files) and (len(files) == 1 or are_runs) else []
