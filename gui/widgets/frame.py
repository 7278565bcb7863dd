"""A rendered frame of the environment."""

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from ...engine.core.arrays import Array
from ..theme import theme
from .timeline import DISAGREEMENT


class FrameView(QWidget):
    """An image scaled to fit, or else a message."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.frame: Array | None = None
        self.message = self.flagged = self._brief = ""
        self.setAccessibleName(name)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(90, 70)

    def sizeHint(self) -> QSize:
        return QSize(200, 120)

    def present(self, frame: Array | None, message: str = "") -> None:
        """``frame`` is contiguous RGB, (height, width, 3)."""
        self.frame, self.message = frame, message
        self.update()

    def flag(self, text: str, brief: str = "") -> None:
        """Note a disagreement in a corner of the image, or nothing. ``brief`` is for less room."""
        if text != self.flagged:
            self.flagged, self._brief = text, brief or text
            self.setAccessibleDescription(text)
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self.frame is None:
                painter.setPen(QColor(theme().colours.muted))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect(), flags, self.message)
                return
            height, width, _ = self.frame.shape
            image = QImage(self.frame.data, width, height, 3 * width, QImage.Format.Format_RGB888)
            # The painter's own scaling drops thin lines, such as CartPole's track.
            image = image.scaled(
                self.size() * self.devicePixelRatioF(),
                Qt.AspectRatioMode.KeepAspectRatio,
                Qt.TransformationMode.SmoothTransformation,
            )
            image.setDevicePixelRatio(self.devicePixelRatioF())
            spare = self.size() - image.deviceIndependentSize().toSize()
            painter.drawImage(spare.width() // 2, spare.height() // 2, image)
            if self.flagged:
                self._paint_flag(painter)

    def _paint_flag(self, painter: QPainter) -> None:
        metrics, room = self.fontMetrics(), self.width() - 12
        text = self.flagged if metrics.horizontalAdvance(self.flagged) < room else self._brief
        text = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, room)
        box = QRect(0, 0, metrics.horizontalAdvance(text) + 12, metrics.height() + 2)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(DISAGREEMENT).darker(115))
        painter.drawRoundedRect(box, 4, 4)
        painter.setPen(QColor("white"))
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
