"""A line of coloured phrases that may change at every frame."""

from collections.abc import Sequence

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent

from .labels import ElidedLabel

Phrase = tuple[str, str]
"""A text and its colour."""


class Phrases(ElidedLabel):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._phrases: Sequence[Phrase] = ()
        self.setAccessibleName(name)

    def set_phrases(self, phrases: Sequence[Phrase], tip: str = "") -> None:
        self._phrases = phrases
        self.setText("".join(text for text, _ in phrases), tip)

    def width_of(self, phrases: Sequence[Phrase]) -> int:
        return sum(self.fontMetrics().horizontalAdvance(text) for text, _ in phrases)

    def paintEvent(self, event: QPaintEvent) -> None:
        metrics, left = self.fontMetrics(), 0
        with QPainter(self) as painter:
            for text, colour in self._phrases:
                room = QRect(left, 0, self.width() - left, self.height())
                shown = metrics.elidedText(text, Qt.TextElideMode.ElideRight, room.width() + 1)
                painter.setPen(QColor(colour))
                painter.drawText(room, Qt.AlignmentFlag.AlignVCenter, shown)
                left += metrics.horizontalAdvance(text)
