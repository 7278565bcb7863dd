"""One feature or output against time, for agent and rule, painted into a cell of a grid."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil, floor, log10

import numpy as np
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPen

from ...engine.core.arrays import Array
from ...engine.tasks.features import Feature
from ..theme import theme
from ..wording import significant
from .categories import value_text
from .gestures import polygon
from .marks import DISAGREES, Mark
from .plot import policy_colours, tinted

_LEFT, _RIGHT = (
    Qt.AlignmentFlag.AlignVCenter | side | Qt.TextFlag.TextDontClip
    for side in (Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight)
)
_GAP = 5
_LONGEST_TICK = 84  # Pixels.
_MOST_UNUSED = 6  # With more values than this, a category shows only those that occur.
# The rule's line is wide and pale, and lies beneath, so both show where they agree.
_WIDTHS, _OPACITIES = (1.1, 3.5), (1.0, 0.55)


@dataclass(frozen=True, eq=False)
class Strip:
    """``series`` has the agent's values (t,) and any of the rule's.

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
        finite = values[np.isfinite(values)]
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
        margin = 0.08 * (high - low) or max(0.05 * abs(high), 0.5)
        return low - margin, high + margin

    def ticks(self, room: int) -> list[tuple[int | float, str]]:
        """Values with their labels, for an axis with ``room`` for this many lines."""
        if not self.codes:
            values = round_values(*self._ends, int(np.clip(room * 0.8, 3, 5)))
            return [(value, significant(value, 6)) for value in values]
        every = ceil(len(self.codes) / max(room, 1))
        return [(code, self.feature.text(code)) for code in self.codes[::every]]

    def shares(self, values: Array) -> Array:
        """How far up the plot each value is, from 0 to 1."""
        places = np.searchsorted(self.codes, values) if self.codes else values
        return np.asarray(np.interp(places, self._ends, (0, 1)))


class Cell:
    """A strip in a rectangle: a heading, labelled axes, and ``area`` for ``length`` steps."""

    def __init__(self, strip: Strip, box: QRectF, length: int, metrics: QFontMetrics) -> None:
        self.strip, self.box, self._length, self._metrics = strip, box, max(length, 1), metrics
        line = metrics.height()
        self._heading = QRectF(box.left(), box.top(), box.width(), line)
        self._ticks = strip.ticks(int((box.height() - 2 * line - 3) / (0.85 * line)))
        widest = max((metrics.horizontalAdvance(text) for _, text in self._ticks), default=0)
        self._label = min(widest + 1, _LONGEST_TICK)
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
            # Qt takes seconds over one long, wide line that crosses itself, and no time over bits.
            for start in range(0, len(points), 16):
                painter.drawPolyline(polygon(np.nan_to_num(points[start : start + 17])))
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
            # The unit goes first. The tooltip has it.
            label = fit(self.strip.feature.name, Qt.TextElideMode.ElideMiddle, int(room.width()))
        painter.drawText(room, _LEFT, label)

    def readings(self, step: int) -> list[str]:
        """Each policy's value. An episode that has ended has a state, and no action."""
        feature, held = self.strip.feature, self.strip.held
        return [
            ""
            if held and step >= len(each)
            else value_text(feature, each[min(step, len(each) - 1)])
            for each in self.strip.series
        ]

    def _y_of(self, values: Array) -> Array:
        return self.area.bottom() - self.area.height() * self.strip.shares(values)

    def _paint_axes(self, painter: QPainter) -> None:
        colours, area, line = theme().colours, self.area, self._metrics.height()
        for value, text in self._ticks:
            y = float(self._y_of(np.array([value]))[0])
            painter.setPen(QColor(colours.border))
            painter.drawLine(QLineF(area.left(), y, area.right(), y))
            painter.setPen(QColor(colours.muted))
            text = self._metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, self._label)
            y = max(y, area.top() + line / 4)  # Clear of the heading.
            painter.drawText(QRectF(self.box.left(), y - line / 2, self._label, line), _RIGHT, text)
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
        painter.drawText(below, _RIGHT, "step")
        end = area.right() - self._metrics.horizontalAdvance("step ")
        for step in round_values(0, self._length, max(2, int(area.width() / 40))):
            half = self._metrics.horizontalAdvance(f"{step:g}") / 2 + 1
            if step % 1 == 0 and self.x_of(step) + half < end:
                place = QRectF(self.x_of(step) - half, below.top(), 2 * half, line)
                painter.drawText(place, Qt.AlignmentFlag.AlignCenter, f"{step:g}")


def round_values(low: float, high: float, most: int) -> list[float]:
    """At most ``most`` evenly spaced, round values from ``low`` to ``high``."""
    power = 10.0 ** floor(log10((high - low) / most))
    tries = (
        [i * size for i in range(ceil(low / size), floor(high / size) + 1)]
        for size in (power * factor for factor in (1, 2, 2.5, 5, 10, 20))
    )
    return next(values for values in tries if len(values) <= most)
