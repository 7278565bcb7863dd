"""Text. Names and messages come from users' files, so none of it is read as markup."""

from html import escape

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QApplication, QLabel, QSizePolicy, QWidget


class Label(QLabel):
    """``role`` picks its look from the style sheet."""

    def __init__(self, text: str = "", role: str = "", wrap: bool = False) -> None:
        super().__init__(text)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(wrap)
        self.setProperty("role", role)
        if wrap:
            self.setMinimumWidth(1)  # A long path must not widen the panel.

    def say(self, text: str, role: str | None = None) -> None:
        """Show the text, or hide the label if there is none."""
        self.setText(text)
        self.setVisible(bool(text))
        if role is not None and role != self.property("role"):
            self.setProperty("role", role)
            self.style().unpolish(self)
            self.style().polish(self)
            QApplication.sendEvent(self, QEvent(QEvent.Type.StyleChange))  # For the new padding.


class ElidedLabel(QWidget):
    """One line that takes the room it is given, with the whole text in its tooltip.

    Its size does not depend on its text, so changing that at every frame lays nothing out again.
    """

    def __init__(
        self, alignment: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft, role: str = "muted"
    ) -> None:
        super().__init__()
        self._text, self._alignment = "", alignment | Qt.AlignmentFlag.AlignVCenter
        self.elide_mode = Qt.TextElideMode.ElideRight
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def text(self) -> str:
        return self._text

    def setText(self, text: str, tip: str = "") -> None:
        self._text = text
        self.setAccessibleDescription(text)
        self.setToolTip(plain_tip(tip or text))
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        shown = self.fontMetrics().elidedText(self._text, self.elide_mode, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self._alignment, shown)


def plain_tip(text: str) -> str:
    """A tooltip that wraps, and shows the text as it is."""
    return f"<p>{escape(text)}</p>".replace("\n", "<br>") if text else ""
