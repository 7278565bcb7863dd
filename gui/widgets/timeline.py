"""A slider over two episodes, with a lane for each."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSlider

from ...engine.core.arrays import Array
from ..theme import theme

DISAGREEMENT = "#d55e00"

_END_MARGIN = 6
_SNAP_PIXELS = 3


class Timeline(QSlider):
    """A lane is as long as its episode, and marks the steps at which the other would differ."""

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._lanes: list[tuple[int, Array]] = []
        self.names = ("agent", "rule")
        small = self.font()
        small.setPointSizeF(small.pointSizeF() * 0.8)
        self.setFont(small)
        self.setFixedHeight(2 * self.fontMetrics().height())
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        theme().changed.connect(self.update)

    def set_lanes(self, lanes: Sequence[tuple[int, Array]]) -> None:
        """For each episode, its length and its marked stretches (s, 2), as start and end."""
        self._lanes = list(lanes)
        self.update()

    def x_of(self, step: float) -> float:
        left = self.fontMetrics().horizontalAdvance(max(self.names, key=len)) + 2 * _END_MARGIN
        return left + (self.width() - left - _END_MARGIN) * step / max(self.maximum(), 1)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return
        self.setSliderDown(True)
        step = self._step_at(event)
        # A long episode has several steps to a pixel, so a click near a mark means that mark.
        starts = np.concatenate([[-np.inf], *(marks[:, 0] for _, marks in self._lanes)])
        nearest = starts[np.abs(starts - step).argmin()]
        near = abs(self.x_of(nearest) - event.position().x()) <= _SNAP_PIXELS
        self.setValue(int(nearest) if near else step)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.isSliderDown():
            self.setValue(self._step_at(event))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.setSliderDown(False)

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, height = theme().colours, self.height() / len(self.names)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for lane, name in enumerate(self.names):
                painter.setPen(QColor(colours.muted if lane < len(self._lanes) else colours.faint))
                label = QRectF(0, lane * height, self.x_of(0), height)
                painter.drawText(label, Qt.AlignmentFlag.AlignVCenter, name)
            for lane, (length, marks) in enumerate(self._lanes):
                top = round((lane + 0.5) * height) - 3
                self._fill(painter, np.array([(0, length)]), top, QColor(colours.outline))
                self._fill(painter, marks, top, QColor(DISAGREEMENT))
            if self._lanes:
                x = self.x_of(self.value())
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(QColor(colours.text if self.hasFocus() else colours.accent))
                painter.drawRoundedRect(QRectF(x - 1, 0, 2, self.height()), 1, 1)
                painter.drawEllipse(QPointF(x, self.height() / 2), 4, 4)

    def _fill(self, painter: QPainter, spans: Array, top: int, colour: QColor) -> None:
        origin = self.x_of(0)
        for left, right in (origin + spans * (self.x_of(1) - origin)).tolist():
            painter.fillRect(QRectF(left, top, max(right - left, 1.5), 6), colour)

    def _step_at(self, event: QMouseEvent) -> int:
        ends = (self.x_of(0), self.x_of(self.maximum()))
        return round(float(np.interp(event.position().x(), ends, (0, self.maximum()))))
