"""A field that opens over a name, to change it in place."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent, QTextCursor
from PySide6.QtWidgets import QLineEdit, QTextEdit

_PADDING = 3
_LEAST_CHARACTERS = 18


class NameField(QLineEdit):
    """Enter or a click elsewhere offers the name to ``accept``, and Escape leaves it as it was.

    If Enter's name is refused, the field stays open to be mended.
    """

    def __init__(self, text: QTextEdit) -> None:
        super().__init__(text)
        self._text, self._start = text, text.textCursor()
        self._accept: Callable[[str], bool] | None = None
        self.setAccessibleName("New name")
        self.setToolTip("Enter renames it everywhere. Escape keeps the old name.")
        self.setProperty("role", "inline")
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        text.verticalScrollBar().valueChanged.connect(self._place)
        text.verticalScrollBar().rangeChanged.connect(self._keep_in_sight)
        self.hide()

    def open_at(self, start: QTextCursor, name: str, accept: Callable[[str], bool]) -> None:
        self._start, self._accept = start, accept
        self.setFont(self._text.font())
        width = self.fontMetrics().horizontalAdvance("0") * max(len(name) + 6, _LEAST_CHARACTERS)
        height = self._text.cursorRect(start).height() + 2 * _PADDING
        self.resize(min(width, self._text.viewport().width()), height)
        self._keep_in_sight()
        self.setText(name)
        self.selectAll()
        self.show()
        self.setFocus()

    def dismiss(self) -> None:
        self._accept = None
        if self.hasFocus():
            self._text.setFocus()
        self.hide()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.dismiss()
        elif event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif self._accept and self._accept(self.text()):
            self.dismiss()
        event.accept()  # Or the text below would get the key.

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if self._accept and event.reason() != Qt.FocusReason.ActiveWindowFocusReason:
            accept, self._accept = self._accept, None
            self.hide()
            accept(self.text())

    def _keep_in_sight(self) -> None:
        """A refusal takes its room from the text, and must not push the field out of it."""
        if self._accept:
            bar, at = self._text.verticalScrollBar(), self._text.cursorRect(self._start)
            hidden_below = max(at.bottom() + _PADDING - self._text.viewport().height(), 0)
            bar.setValue(bar.value() + min(at.top(), hidden_below))
            self._place()

    def _place(self) -> None:
        room = self._text.viewport().geometry()
        at = self._text.cursorRect(self._start).translated(room.topLeft())
        left = min(at.left() - _PADDING, room.right() - self.width())
        self.move(max(left, 0), at.top() - _PADDING)
