"""Episodes, or a page of a log, against time, as a grid of small plots with one cursor.

They are painted here, since a dozen of pyqtgraph's would not keep up with playback.
"""

from itertools import zip_longest
from math import ceil, isnan

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QHelpEvent,
    QMouseEvent,
    QPaintEngine,
    QPainter,
    QPaintEvent,
    QPixmap,
    QResizeEvent,
)
from PySide6.QtWidgets import QToolTip, QWidget

from ...engine.core.arrays import Array
from ..theme import theme
from ..widgets.labels import plain_tip
from .plot import Table
from .strips import Cell, Strip
from .time_axis import StepAxis

SNAP_PIXELS = 4
_NARROWEST = 30  # Characters.
_FEWEST_LINES, _MOST_LINES = 3, 8  # For the vertical axis.
_STACKED_LINES = 8
_GAPS = (16, 3)


class Traces(QWidget):
    """It is as high as its rows need, so it goes in a scroll area. A click picks a step."""

    picked = Signal(int)

    def __init__(self, name: str, stacked: bool = False) -> None:
        super().__init__()
        self.cells: list[Cell] = []
        self.step, self.message = 0, ""
        self._axis, self._policies, self._stacked = StepAxis(0), ("agent", "rule"), stacked
        self._strips: list[Strip] = []
        self._still: QPixmap | None = None
        small = self.font()
        small.setPointSizeF(small.pointSizeF() * 0.85)
        self.setFont(small)
        self.setAccessibleName(name)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        theme().changed.connect(self._arrange)

    def present(self, strips: list[Strip], axis: StepAxis, policies: tuple[str, str]) -> None:
        self._strips, self._axis, self._policies = strips, axis, policies
        self._arrange()

    def say(self, message: str) -> None:
        """What to show while there are no plots."""
        self.message = message
        self.setAccessibleDescription(message)
        self.update()

    def show_step(self, step: int) -> None:
        self.step = step
        self.update()

    def table(self) -> Table:
        name, times = self._axis.column()
        header, columns = [name], [times]
        for strip in self._strips:
            feature = strip.feature
            for policy, values in zip(self._policies, strip.series, strict=False):
                header.append(f"{policy}'s {feature.label}")
                cell = feature.text if feature.values else float
                columns.append([None if isnan(value) else cell(value) for value in values.tolist()])
        return header, list(zip_longest(*columns))[: len(times)]

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton and (cell := self._at(event.position())):
            x, differ = event.position().x(), cell.strip.differ
            step = cell.step_at(x)
            if self._axis.snaps and differ is not None:
                reach = cell.step_at(x + SNAP_PIXELS) - cell.step_at(x - SNAP_PIXELS)
                step = snapped(step, differ, reach // 2)
            self.picked.emit(step)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (cell := self._at(QPointF(event.pos()))):
            pairs = zip(self._policies, cell.readings(self.step), strict=False)
            lines = [cell.strip.feature.label, *(f"{who}: {text}" for who, text in pairs if text)]
            QToolTip.showText(event.globalPos(), plain_tip("\n".join(lines)), self)
            return True
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            on_screen = painter.paintEngine().type() == QPaintEngine.Type.Raster
            if on_screen and painter.deviceTransform().m11() == self.devicePixelRatioF():
                painter.drawPixmap(0, 0, self._episodes())
            else:  # It is being saved.
                self._paint_episodes(painter)
            for cell in self.cells:
                if cell.box.intersects(QRectF(event.rect())):
                    cell.paint_moment(painter, self.step)
            if self.message:
                painter.setPen(QColor(theme().colours.muted))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect(), flags, self.message)

    def _episodes(self) -> QPixmap:
        ratio = self.devicePixelRatioF()
        if self._still is None or self._still.devicePixelRatio() != ratio:
            self._still = QPixmap(self.size() * ratio)
            self._still.setDevicePixelRatio(ratio)
            self._still.fill(theme().colours.surface)
            with QPainter(self._still) as painter:
                self._paint_episodes(painter)
        return self._still

    def _paint_episodes(self, painter: QPainter) -> None:
        painter.setFont(self.font())
        for cell in self.cells:
            cell.paint_episodes(painter)

    def _at(self, position: QPointF) -> Cell | None:
        return next((cell for cell in self.cells if cell.box.contains(position)), None)

    def _arrange(self) -> None:
        metrics, strips, (across, down) = self.fontMetrics(), self._strips, _GAPS
        fit = max(1, (self.width() + across) // (_NARROWEST * metrics.horizontalAdvance("0")))
        # Time needs width: plots stand side by side only if they have no room one above another.
        stacked = (self.parentWidget() or self).height() // (_STACKED_LINES * metrics.height())
        stacked = len(strips) if self._stacked else stacked
        count = max(1, ceil(len(strips) / fit), min(len(strips), stacked))
        columns = max(1, ceil(len(strips) / count))
        rows = [strips[start : start + columns] for start in range(0, len(strips), columns)]
        lines = [min(max(_FEWEST_LINES, *(len(s.codes) for s in row)), _MOST_LINES) for row in rows]
        needs = [ceil((2 + 0.85 * each) * metrics.height()) + 4 + down for each in lines]
        self.setMinimumHeight(sum(needs))
        width, top = (self.width() + across) / columns, 0.0
        self.cells, self._still = [], None
        for row, need in zip(rows, needs, strict=True):
            height = need * max(1, self.height() / sum(needs))
            for place, strip in enumerate(row):
                box = QRectF(round(place * width), round(top), width - across, height - down)
                self.cells.append(Cell(strip, box, self._axis, metrics))
            top += height
        for place in range(columns):  # So that a moment lies at one place in all of a column.
            one_under_another = self.cells[place::columns]
            for cell in one_under_another:
                cell.area.setLeft(max(each.area.left() for each in one_under_another))
        self.update()


def snapped(row: int, marked: Array, reach: int) -> int:
    """The nearest marked row within ``reach``, or else this one."""
    start = max(row - reach, 0)
    near = start + np.flatnonzero(marked[start : row + reach + 1])
    return int(near[np.abs(near - row).argmin()]) if len(near) else row
