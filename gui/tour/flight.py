"""Arrows from dots in one plot to the same states in the other, with the dots travelling them."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QEvent, QObject, QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF, QRegion
from PySide6.QtWidgets import QWidget

from ..plots.plot import tinted
from ..theme import theme
from .picture import PicturePlot, animation

_FLIGHT_MS = 1600
_MOST_ARROWS = 6  # More would hide the dots that they point at.
_RING = 6


class Flight(QWidget):
    """Lies over ``stage``, which holds both plots, and lets the mouse through."""

    def __init__(self, stage: QWidget, *plots: PicturePlot) -> None:
        super().__init__(stage)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._plots: Sequence[PicturePlot] = ()
        self._rows: Sequence[int] = ()
        self.travel = animation(self, _FLIGHT_MS)
        self.travel.valueChanged.connect(self._repaint)
        for plot in plots:
            plot.getViewBox().sigTransformChanged.connect(self._repaint)
        stage.installEventFilter(self)

    def fly(self, rows: Sequence[int], source: PicturePlot, target: PicturePlot) -> None:
        self._rows, self._plots = rows, (source, target)
        self.travel.stop()
        if rows:
            self.travel.start()
        self.raise_()
        self.update()

    def paths(self) -> list[tuple[QPointF, QPointF]]:
        """Of the dots that are in view in both plots, in this widget's pixels."""
        ends = ([plot.pixel_of(row) for plot in self._plots] for row in self._rows)
        return [
            (self.mapFromGlobal(start), self.mapFromGlobal(end))
            for start, end in ends
            if start is not None and end is not None
        ]

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and isinstance(watched, QWidget):
            self.setGeometry(watched.rect())
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        paths, progress, colours = self.paths(), self.travel.currentValue(), theme().colours
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            clear = QRegion(self.rect())
            for label in (plot.label_on_screen() for plot in self._plots):
                label.moveTopLeft(self.mapFromGlobal(label.topLeft()))
                clear = clear.subtracted(QRegion(label))
            painter.setClipRegion(clear)
            for start, end in paths[:: max(1, math.ceil(len(paths) / _MOST_ARROWS))]:
                _draw_arrow(painter, start, start + (end - start) * progress)
            painter.setPen(QPen(QColor(colours.text), 1.2))
            painter.setBrush(QColor(colours.accent))
            for start, end in paths if progress < 1 else ():
                painter.drawEllipse(start + (end - start) * progress, 4, 4)

    def _repaint(self) -> None:
        self.update()


def _draw_arrow(painter: QPainter, start: QPointF, end: QPointF) -> None:
    """From ring to ring."""
    length = math.hypot(end.x() - start.x(), end.y() - start.y())
    if length > 4 * _RING:
        way, colour = (end - start) / length, theme().colours.accent
        tip, side = end - way * _RING, QPointF(-way.y(), way.x()) * 4.5
        painter.setPen(QPen(tinted(colour, 0.75), 1.4))
        painter.drawLine(start + way * _RING, tip)
        painter.setBrush(QColor(colour))
        painter.drawPolygon(QPolygonF([tip, tip - way * 11 + side, tip - way * 11 - side]))
