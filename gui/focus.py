"""Giving the keyboard back when a dialog closes."""

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QApplication, QDialog, QWidget

from .widgets.deferred import Deferred


class FocusKeeper(QObject):
    """The keyboard passes from a dialog to its parent. If that closes too, as after an export,
    no window has it, and every shortcut is dead until the next click."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window, self._soon = window, Deferred(self, self._give_back)
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._watch)

    def _watch(self) -> None:
        dialog = QApplication.activeWindow()
        if isinstance(dialog, QDialog) and not dialog.property("watched"):
            dialog.setProperty("watched", True)
            dialog.finished.connect(self._soon.request)

    def _give_back(self) -> None:
        if self._window.isVisible():
            (QApplication.activeModalWidget() or self._window).activateWindow()
