"""The Explain tab: a view of the chosen output above, and playback below."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QButtonGroup, QSplitter, QStackedWidget, QToolButton, QWidget

from ...engine.insight.listing import can_be_listed
from ..commands import Commands
from ..model.workspace import Workspace
from ..widgets.containers import MARGIN, column, row
from ..widgets.deferred import Deferred
from ..widgets.for_log import ForLog
from .axes import OutputChooser
from .importance import ImportancePanel
from .log_playback import LogPlayback
from .playback import PlaybackPanel
from .spaces import SpacesPanel
from .states import StatesPanel
from .time_view import TimeView

_VIEWS: tuple[tuple[str, str, Callable[[Workspace], QWidget] | None], ...] = (
    ("2D", "Shapley space and state space along two features", SpacesPanel),
    (
        "3D",
        "Both spaces along three features, with the rule's boundary as a plane",
        lambda workspace: SpacesPanel(workspace, dimensions=3),
    ),
    ("Importance", "Which features the agent and the rule rely on", ImportancePanel),
    ("Time", "Any output, feature, quantity or reported value against time", None),
    ("Table", "What the agent and the rule do in every state", StatesPanel),
)
_TIME, _TABLE = len(_VIEWS) - 2, len(_VIEWS) - 1


class ExplainPanel(QWidget):
    """``switch`` chooses the view, and is for the window to place. It shows with this tab.

    ``watched`` takes the view's place while a signal is plotted against time.
    """

    def __init__(self, workspace: Workspace, commands: Commands, watched: QWidget) -> None:
        super().__init__()
        self._workspace, self._commands = workspace, commands
        self._usual_sizes: list[int] = []
        self._views: dict[int, QWidget] = {}
        self._stack, self._buttons = QStackedWidget(), QButtonGroup(self)
        for index, (name, tip, _) in enumerate(_VIEWS):
            button = QToolButton()
            button.setText(name)
            button.setToolTip(tip)
            button.setAccessibleName(f"{name} view")
            button.setProperty("role", "toggle")
            button.setCheckable(True)
            button.setChecked(index == 0)
            self._buttons.addButton(button, index)
        self._buttons.idClicked.connect(self._show_view)
        self._buttons.idClicked.connect(lambda: workspace.watcher.close())
        line = row(*self._buttons.buttons(), gap=2)
        line.setContentsMargins(0, 4, MARGIN - 2, 0)
        self.switch = QWidget()
        self.switch.setLayout(line)
        self._show_view(0)
        workspace.session.loaded_changed.connect(self._offer_table)
        self._offer_table()

        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=8)
        above = QWidget()
        above.setLayout(column(OutputChooser(workspace), self._stack, gap=6))
        self._upper = QStackedWidget()
        for page in (above, watched):
            self._upper.addWidget(page)
        workspace.watcher.changed.connect(self._show_watched)
        splitter.addWidget(self._upper)
        episodes = PlaybackPanel(workspace, commands)
        splitter.addWidget(
            ForLog(workspace.session, episodes, lambda: LogPlayback(workspace, commands))
        )
        splitter.setSizes([6000, 4000])
        self._splitter, share = splitter, Deferred(self, self._share_height)
        for signal in (workspace.selection.time_view_changed, workspace.player.recording_changed):
            signal.connect(share.request)
        self.setLayout(column(commands.tour_offer, splitter, margin=MARGIN - 2))

    def showEvent(self, event: QShowEvent) -> None:
        self.switch.show()

    def hideEvent(self, event: QHideEvent) -> None:
        self.switch.hide()

    def _show_watched(self) -> None:
        watcher = self._workspace.watcher
        self._upper.setCurrentIndex(bool(watcher.signal or watcher.requirement))

    def _offer_table(self) -> None:
        button, task = self._buttons.button(_TABLE), self._workspace.session.task
        tabular = task is not None and can_be_listed(task)
        button.setVisible(tabular)
        if button.isChecked() and not tabular:
            self._buttons.button(0).click()

    def _show_view(self, index: int) -> None:
        """A view is built when first asked for, which keeps start-up quick."""
        if index not in self._views:
            build = _VIEWS[index][2] or partial(TimeView, commands=self._commands)
            self._views[index] = build(self._workspace)
            self._stack.addWidget(self._views[index])
        self._stack.setCurrentWidget(self._views[index])
        self._workspace.selection.set_time_view(index == _TIME)

    def _share_height(self) -> None:
        """With no frames under it, the Time view takes all but the room of the transport."""
        if self._workspace.selection.time_view and self._workspace.player.no_frames:
            self._usual_sizes = self._usual_sizes or self._splitter.sizes()
            self._splitter.setSizes([self.height(), 1])
        elif self._usual_sizes:
            self._splitter.setSizes(self._usual_sizes)
            self._usual_sizes = []
