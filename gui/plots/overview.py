"""A bar for the whole of a log, under the page of it that is plotted."""

from math import ceil

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from ...engine.core.arrays import Array
from ..theme import theme
from ..widgets.timeline import DISAGREEMENT
from .plot import tinted
from .traces import SNAP_PIXELS, snapped


class Overview(QWidget):
    """All the log's rows: which are held out, where the rule differs, and the page on show."""

    picked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._held_out: Array = np.zeros(1, bool)
        self._differs = self._held_out
        self._shares: tuple[Array, Array] | None = None
        self._page, self._row = range(0), 0
        self.setFixedHeight(self.fontMetrics().height() + 4)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("The whole log")
        self.setToolTip(
            "<p>The whole log. A mark is where the rule differs from it, and the shaded "
            "stretches were held out. Click to go there.</p>"
        )
        theme().changed.connect(self.update)

    def present(self, held_out: Array, differs: Array) -> None:
        """Each has a flag for every row."""
        self._held_out, self._differs, self._shares = held_out, differs, None
        self.update()

    def show_row(self, page: range, row: int) -> None:
        self._page, self._row = page, row
        self.update()

    def x_of(self, row: float) -> float:
        return self.width() * row / len(self._differs)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            count = len(self._differs)
            row = int(np.clip(event.position().x() / self.x_of(1), 0, count - 1))
            self.picked.emit(snapped(row, self._differs, ceil(SNAP_PIXELS / self.x_of(1))))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, width, height = theme().colours, self.width(), self.height()
        if self._shares is None or len(self._shares[0]) != width:
            edges = np.arange(width) * len(self._differs) // width
            counts = np.maximum(np.diff(edges, append=len(self._differs)), 1)
            differing = np.add.reduceat(self._differs, edges, dtype=int) / counts
            self._shares = self._held_out[edges], differing
        held_out, differing = self._shares
        with QPainter(self) as painter:
            painter.fillRect(QRectF(0, 3, width, height - 6), QColor(colours.border))
            for x in np.flatnonzero(held_out).tolist():
                painter.fillRect(QRectF(x, 3, 1, height - 6), tinted(colours.muted, 0.45))
            left, right = self.x_of(self._page.start), self.x_of(self._page.stop)
            painter.setPen(QColor(colours.accent))
            painter.drawRect(QRectF(left, 0, max(right - left - 1, 2), height - 1))
            painter.fillRect(QRectF(self.x_of(self._row), 0, 2, height), QColor(colours.accent))
            # A single row must show, and many must show more.
            for x in np.flatnonzero(differing).tolist():
                tall = (height - 6) * (0.4 + 0.6 * differing[x])
                painter.fillRect(QRectF(x, height - 3 - tall, 1, tall), QColor(DISAGREEMENT))
