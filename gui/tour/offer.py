"""The ways into the tour: the command, and an offer that is made once."""

from typing import TYPE_CHECKING

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QWidget

from ..model.workspace import Workspace
from ..widgets.containers import row
from ..widgets.controls import button
from ..widgets.labels import Label

if TYPE_CHECKING:
    from .dialog import TourDialog

_OFFERED = "tour_offered"


class TourOffer(QFrame):
    """A strip for the window to place. It stays hidden until `offer`."""

    def __init__(self, window: QWidget, workspace: Workspace, extract: QAction) -> None:
        super().__init__(window)
        self._window, self._workspace, self._extract = window, workspace, extract
        self._dialog: TourDialog | None = None
        question = Label("New here? See how a rule is found, one step at a time.", wrap=True)
        accept = button("Show me", "The method's steps, on this agent", self.begin)
        decline = button("Not now", "The tour stays under Help", self.hide)
        self.setLayout(line := row(question, accept, decline, margin=5))
        line.setStretch(0, 1)
        line.insertSpacing(0, 5)
        self.hide()

    def offer(self) -> None:
        """Only on the first launch."""
        preferences = self._workspace.preferences
        self.setVisible(not preferences.value(_OFFERED, False, bool))
        preferences.setValue(_OFFERED, True)

    def begin(self) -> None:
        from .dialog import TourDialog  # On first use, which keeps start-up quick.

        self.hide()
        self._dialog = self._dialog or TourDialog(self._window, self._workspace, self._extract)
        self._dialog.begin()
