"""One feature or output against time, for agent and rule, painted into a cell of a grid."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPen

from ...engine.core.arrays import Array
from ...engine.tasks.features import Feature, with_unit
from ..theme import theme
from ..wording import significant
from .categories import value_text
from .gestures import polygon
from .marks import DISAGREES, Mark
from .plot import policy_colours, tinted
from .time_axis import StepAxis, round_values

_LEFT, _RIGHT = (
    Qt.AlignmentFlag.AlignVCenter | side | Qt.TextFlag.TextDontClip
    for side in (Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight)
)
_GAP = 5
_LONGEST_TICK = 84  # Pixels.
_MOST_TICKS, _MARGIN = 6, 0.08
_LARGEST = 1e300  # The span between larger values would overflow.
_MOST_UNUSED = 6  # With more values than this, a category shows only those that occur.
# The rule's line is wide and pale, and lies beneath, so both show where they agree.
_WIDTHS, _OPACITIES = (1.1, 3.5), (1.0, 0.55)


@dataclass(frozen=True, eq=False)
class Strip:
    """``series`` has the agent's values (t,) and any of the rule's. NaN leaves a gap.

    An output is ``held`` from one step to the next, and its actions have ``marks``. It is shaded
    at the steps at which the policies ``differ``.
    """

    feature: Feature
    series: list[Array]
    held: bool = False
    marks: tuple[Mark, ...] = ()
    differ: Array | None = None

    @cached_property
    def codes(self) -> list[int]:
        """A category's values, from the bottom up."""
        if len(self.feature.codes) <= _MOST_UNUSED:
            return list(self.feature.codes)
        return [int(code) for code in np.unique(np.concatenate(self.series))]

    @cached_property
    def _ends(self) -> tuple[float, float]:
        if self.codes:
            return -0.5, len(self.codes) - 0.5
        values = np.concatenate(self.series)
        if self.held:
            values = np.r_[values, self.feature.low, self.feature.high]
        finite = values[np.abs(values) < _LARGEST]
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
        is_flat = high - low <= 1e-12 * max(abs(high), 1e-100)
        margin = max(0.05 * abs(high), 0.5) if is_flat else _MARGIN * (high - low)
        return low - margin, high + margin

    @cached_property
    def digits(self) -> int:
        """Enough to tell values apart that lie a hundredth of the axis from each other."""
        low, high = self._ends
        return max(3, ceil(np.log10(max(abs(low), abs(high)) / (high - low))) + 2)

    def ticks(self, room: float) -> list[tuple[int | float, str]]:
        """Values with their labels, for an axis with ``room`` for this many lines.

        A number has at least two, which read differently: one alone would give no scale.
        """
        if self.codes:
            every = ceil(len(self.codes) / max(int(room), 1))
            return [(code, self.feature.text(code)) for code in self.codes[::every]]
        low, high = self._ends
        values = round_values(low, high, float(np.clip(0.85 * room, 1, _MOST_TICKS)))
        if len(values) < 2:
            values = round_values(low, high, _MOST_TICKS)
            values = [values[0], values[-1]]
        return [(value, significant(value, self.digits + 1)) for value in values]

    def shares(self, values: Array) -> Array:
        """How far up the plot each value is, from 0 to 1."""
        places = np.searchsorted(self.codes, values) if self.codes else values
        return np.asarray(np.interp(places, self._ends, (0, 1)))


class Cell:
    """A strip in a rectangle: a heading, labelled axes, and the ``area`` of its lines."""

    def __init__(self, strip: Strip, box: QRectF, axis: StepAxis, metrics: QFontMetrics) -> None:
        self.strip, self.box, self._metrics = strip, box, metrics
        self._axis, self._length = axis, max(axis.length, 1)
        line = metrics.height()
        self._heading = QRectF(box.left(), box.top(), box.width(), line)
        self.ticks = strip.ticks((box.height() - 2 * line - 3) / (0.85 * line))
        widest = max((metrics.horizontalAdvance(text) for _, text in self.ticks), default=0)
        self._label = min(widest + 1, _LONGEST_TICK) if strip.codes else widest + 1
        self.area = box.adjusted(
            self._label + _GAP + line * bool(strip.marks), line + 2, -2, -line - 1
        )

    def x_of(self, step: float) -> float:
        return self.area.left() + self.area.width() * step / self._length

    def step_at(self, x: float) -> int:
        share = (x - self.area.left()) / self.area.width()
        return int(np.clip(share * self._length + 0.5 * (not self.strip.held), 0, self._length))

    def paint_episodes(self, painter: QPainter) -> None:
        """All that stands still."""
        strip, area = self.strip, self.area
        if strip.differ is not None:
            runs = np.flatnonzero(np.diff(strip.differ, prepend=False, append=False))
            for start, end in runs.reshape(-1, 2).tolist():
                width = max(self.x_of(end) - self.x_of(start), 1)
                shade = QRectF(self.x_of(start), area.top(), width, area.height())
                painter.fillRect(shade, tinted(DISAGREES.colour, 0.16))
                # The lines may hide the shade of a single step.
                mark = QRectF(shade.left(), area.top() - 2, max(width, 2), 3)
                painter.fillRect(mark, QColor(DISAGREES.colour))
        self._paint_axes(painter)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for side, values in reversed(list(enumerate(strip.series))):
            steps, heights = np.arange(len(values)), self._y_of(values)
            if strip.held or strip.codes:
                steps = np.minimum(np.column_stack([steps, steps + 1]).ravel(), self._length)
                heights = np.repeat(heights, 2)
            points = np.column_stack([area.left() + area.width() * steps / self._length, heights])
            pen = QPen(tinted(policy_colours()[side], _OPACITIES[side]), _WIDTHS[side])
            pen.setCapStyle(Qt.PenCapStyle.FlatCap)
            painter.setPen(pen)
            _draw_line(painter, points)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)

    def paint_moment(self, painter: QPainter, step: int) -> None:
        """The cursor, and the heading with each policy's value there."""
        colours, fit = theme().colours, self._metrics.elidedText
        painter.setPen(QPen(QColor(colours.muted), 2))
        x = self.x_of(step)
        painter.drawLine(QLineF(x, self.area.top(), x, self.area.bottom()))
        label, room = self.strip.feature.label, QRectF(self._heading)
        least = (0.4 if self.strip.codes else 0.7) * room.width()  # Half a number says nothing.
        spare = max(room.width() - self._metrics.horizontalAdvance(label), least)
        readings = self.readings(step)
        if len(set(readings)) == 1 and self._metrics.horizontalAdvance(label) > room.width() / 2:
            readings = readings[:1]  # The label needs the room more.
        for side, text in reversed(list(enumerate(readings))):
            text = fit(text, Qt.TextElideMode.ElideRight, int(spare / len(readings)) - _GAP)
            painter.setPen(QColor(policy_colours()[side]))
            painter.drawText(room, _RIGHT, text)
            room.setWidth(room.width() - self._metrics.horizontalAdvance(text) - _GAP)
        painter.setPen(QColor(colours.text))
        if self._metrics.horizontalAdvance(label) > room.width():
            name, unit = self.strip.feature.name, self.strip.feature.unit
            spare = room.width() - self._metrics.horizontalAdvance(with_unit("", unit))
            label = with_unit(fit(name, Qt.TextElideMode.ElideMiddle, int(spare)), unit)
        painter.drawText(room, _LEFT, label)

    def readings(self, step: int) -> list[str]:
        """Each policy's value. An episode that has ended has a state, and no action."""
        feature, held = self.strip.feature, self.strip.held
        texts = []
        for each in self.strip.series:
            value = each[min(step, len(each) - 1)]
            text = "—" if np.isnan(value) else value_text(feature, value, self.strip.digits)
            texts.append("" if held and step >= len(each) else text)
        return texts

    def _y_of(self, values: Array) -> Array:
        return self.area.bottom() - self.area.height() * self.strip.shares(values)

    def _paint_axes(self, painter: QPainter) -> None:
        colours, area, line = theme().colours, self.area, self._metrics.height()
        right = area.left() - _GAP - line * bool(self.strip.marks)
        for value, text in self.ticks:
            y = float(self._y_of(np.array([value]))[0])
            painter.setPen(QColor(colours.border))
            painter.drawLine(QLineF(area.left(), y, area.right(), y))
            painter.setPen(QColor(colours.muted))
            text = self._metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, self._label)
            y = max(y, area.top() + line / 4)  # Clear of the heading.
            painter.drawText(
                QRectF(right - self._label, y - line / 2, self._label, line), _RIGHT, text
            )
            if self.strip.marks:
                mark = self.strip.marks[int(value)]
                painter.setPen(QColor(mark.colour))
                place = QRectF(area.left() - line - 2, y - line / 2, line, line)
                painter.drawText(place, Qt.AlignmentFlag.AlignCenter, mark.glyph)
        painter.setPen(QColor(colours.outline))
        painter.drawLine(QLineF(area.bottomLeft(), area.bottomRight()))
        painter.setPen(QColor(colours.muted))
        self._paint_steps(painter)

    def _paint_steps(self, painter: QPainter) -> None:
        area, line = self.area, self._metrics.height()
        below = QRectF(area.left(), area.bottom() + 1, area.width(), line)
        painter.drawText(below, _RIGHT, self._axis.unit)
        end = area.right() - self._metrics.horizontalAdvance(f"{self._axis.unit} ")
        for step, text in self._axis.ticks(max(3, int(area.width() / self._axis.tick_pixels))):
            half = self._metrics.horizontalAdvance(text) / 2 + 1
            x = max(self.x_of(step), area.left() + half - 4)  # Clear of the vertical axis's labels.
            if x + half < end:
                place = QRectF(x - half, below.top(), 2 * half, line)
                painter.drawText(place, Qt.AlignmentFlag.AlignCenter, text)


def _draw_line(painter: QPainter, points: Array) -> None:
    """Through points (t, 2), with a gap at each NaN and a dot for a value that stands alone."""
    edges = np.diff(~np.isnan(points[:, 1]), prepend=False, append=False)
    for first, end in np.flatnonzero(edges).reshape(-1, 2).tolist():
        if end - first == 1:
            painter.drawEllipse(QPointF(*points[first]), 1.5, 1.5)
        # Qt takes seconds over one long, wide line that crosses itself, and no time over bits.
        for start in range(first, end - 1, 16):
            painter.drawPolyline(polygon(points[start : min(start + 17, end)]))
