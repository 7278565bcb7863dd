"""A page of a log against time, and a bar for the whole of it."""

from math import ceil

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFontMetrics, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from ...engine.core.arrays import Array
from ...engine.logs.log import Log
from ..log_wording import clock
from ..theme import theme
from ..widgets.timeline import DISAGREEMENT
from .plot import Table, tinted
from .strips import Cell, Strip, round_values
from .traces import Traces

_SNAP_PIXELS = 4
_DAY = 86_400
_CLOCK_STEPS = (
    1,
    2,
    5,
    10,
    15,
    30,
    60,
    120,
    300,
    600,
    900,
    1800,
    3600,
    7200,
    10_800,
    21_600,
    43_200,
)


class LogTraces(Traces):
    """One plot under another, on one time axis. A click near a disagreement picks that."""

    policies = ("log", "rule")
    narrowest = 999

    def __init__(self) -> None:
        super().__init__("The log against time")
        self._log: Log | None = None
        self._times: Array = np.zeros(1)

    def present_page(self, strips: list[Strip], log: Log, page: range) -> None:
        self._log, self._times = log, log.times[page.start : page.stop]
        self.present(strips, len(page))

    def table(self) -> Table:
        header, rows = super().table()
        name = "seconds" if self._log and self._log.period else "step"
        pairs = zip(self._times.tolist(), rows, strict=False)
        return (name, *header[1:]), [(time, *row[1:]) for time, row in pairs]

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton and (cell := self._at(event.position())):
            x, differ = event.position().x(), cell.strip.differ
            step = min(cell.step_at(x), len(self._times) - 1)
            reach = cell.step_at(x + _SNAP_PIXELS) - cell.step_at(x - _SNAP_PIXELS)
            self.picked.emit(step if differ is None else _snapped(step, differ, reach // 2))

    def _cell(self, strip: Strip, box: QRectF, metrics: QFontMetrics) -> Cell:
        assert self._log
        return _TimeCell(strip, box, metrics, self._log, self._times)


class _TimeCell(Cell):
    def __init__(self, strip: Strip, box: QRectF, metrics: QFontMetrics, log: Log, times: Array):
        super().__init__(strip, box, len(times), metrics)
        self._log, self._times = log, times
        # The same for every plot, so that a moment lies at one place in all.
        self._label = 7 * metrics.horizontalAdvance("0")
        self.area.setLeft(box.left() + self._label + metrics.height() + 4)

    def paint_episodes(self, painter: QPainter) -> None:
        """With a solid mark over each disagreement, since the lines may hide one row's shade."""
        super().paint_episodes(painter)
        if self.strip.differ is not None:
            edges = np.flatnonzero(np.diff(self.strip.differ, prepend=False, append=False))
            for start, end in edges.reshape(-1, 2).tolist():
                width = max(self.x_of(end) - self.x_of(start), 2)
                mark = QRectF(self.x_of(start), self.area.top() - 3, width, 4)
                painter.fillRect(mark, QColor(DISAGREEMENT))

    def _paint_steps(self, painter: QPainter) -> None:
        area, metrics, times = self.area, self._metrics, self._times
        unit = "step" if self._log.period is None else "" if self._log.dated else "s"
        below = QRectF(area.left(), area.bottom() + 1, area.width(), metrics.height())
        painter.drawText(below, Qt.AlignmentFlag.AlignRight, unit)
        end, most = area.right() - metrics.horizontalAdvance(f"{unit} "), int(area.width() / 80)
        for time, text in self._moments(max(most, 2)) if times[-1] > times[0] else ():
            x = self.x_of(float(np.interp(time, times, np.arange(len(times)))))
            half = metrics.horizontalAdvance(text) / 2 + 1
            x = max(x, area.left() + half - 4)  # Clear of the vertical axis's labels.
            if x + half < end:
                place = QRectF(x - half, below.top(), 2 * half, below.height())
                painter.drawText(place, Qt.AlignmentFlag.AlignCenter, text)

    def _moments(self, most: int) -> list[tuple[float, str]]:
        first, last = float(self._times[0]), float(self._times[-1])
        least = (last - first) / most
        if not self._log.dated:
            return [(time, f"{time:.10g}") for time in round_values(first, last, most)]
        if least < 0.5:
            return [(time, clock(time, 0.001, False)) for time in round_values(first, last, most)]
        step = next((s for s in _CLOCK_STEPS if s >= least), _DAY * ceil(least / _DAY))
        times = range(ceil(first / step) * step, int(last) + 1, step)
        # Midnight has the date.
        return [
            (t, clock(t, step, False) if t % _DAY else clock(t, step, True)[:10]) for t in times
        ]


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
            self.picked.emit(_snapped(row, self._differs, ceil(_SNAP_PIXELS / self.x_of(1))))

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


def _snapped(row: int, marked: Array, reach: int) -> int:
    """The nearest marked row within ``reach``, or else this one."""
    start = max(row - reach, 0)
    near = start + np.flatnonzero(marked[start : row + reach + 1])
    return int(near[np.abs(near - row).argmin()]) if len(near) else row
