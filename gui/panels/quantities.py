"""The rule's named quantities in playback: their values at this step, and against time."""

from math import ceil, floor, log10

import numpy as np
from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from ...engine.core.arrays import Array
from ...engine.insight.columns import drawable
from ...engine.rollouts.playback import Track
from ..model.workspace import Workspace
from ..plots.strips import Strip
from ..theme import theme
from ..widgets.labels import plain_tip
from ..wording import number, significant

_MOST_LINES = 4
_GAP, _SPACE = 10, 4  # Pixels: between two quantities, and between a name and its value.
_MIDDLE = Qt.AlignmentFlag.AlignVCenter


def quantity_values(workspace: Workspace, track: Track) -> Array:
    """In each state of an episode, (t + 1, q)."""
    rule, count = workspace.selection.rule, track.states.shape[1]
    if rule is None:
        return np.empty((len(track.states), 0))
    return drawable(rule.wide.rule, track.seen_by(rule))[:, count + len(rule.cells) :]


def quantity_strips(workspace: Workspace, tracks: tuple[Track, ...]) -> list[Strip]:
    by_track = [quantity_values(workspace, track).T for track in tracks]
    named = zip(workspace.selection.quantities, *by_track, strict=False)
    return [Strip(quantity, series) for quantity, *series in named]


class QuantityReadout(QWidget):
    """Each quantity's value in one policy's present state. Each keeps its place during play."""

    def __init__(self, workspace: Workspace, side: int) -> None:
        super().__init__()
        self._workspace, self._side = workspace, side
        self._values: Array = np.empty((0, 0))
        self._decimals: list[int] = []
        self._widths: list[int] = []
        self._across = 1
        self._twin = self
        small = self.font()
        small.setPointSizeF(small.pointSizeF() * 0.88)
        self.setFont(small)
        self.setAccessibleName(f"Named quantities in the {('agent', 'rule')[side]}'s episode")
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        for signal in (workspace.player.recording_changed, workspace.selection.columns_changed):
            signal.connect(self._prepare)
        workspace.player.step_changed.connect(self._show_step)
        self.hide()

    def pair_with(self, twin: "QuantityReadout") -> None:
        """The two take the same number of lines, though their widths may differ by a pixel."""
        self._twin, twin._twin = twin, self

    def readings(self) -> list[tuple[str, str]]:
        """Each name, and its value with its unit."""
        if not self._values.size:
            return []
        return self._readings_of(
            self._values[min(self._workspace.player.step, len(self._values) - 1)]
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()
        self._twin._arrange()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, metrics, readings = theme().colours, self.fontMetrics(), self.readings()
        if len(readings) > (room := self._across * _MOST_LINES):
            readings[room - 1 :] = [(f"and {len(readings) - room + 1} more", "")]
        with QPainter(self) as painter:
            for place, (name, value) in enumerate(readings):
                line, column = divmod(place, self._across)
                left = sum(self._column_widths(self._across)[:column])
                box = QRect(left, line * metrics.height(), self.width() - left, metrics.height())
                spare = box.width() - metrics.horizontalAdvance(value) - _SPACE
                name = metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, spare)
                painter.setPen(QColor(colours.muted))
                painter.drawText(box, _MIDDLE, name)
                painter.setPen(QColor(colours.text))
                box.setLeft(left + metrics.horizontalAdvance(name) + _SPACE)
                painter.drawText(box, _MIDDLE, value)

    def _readings_of(self, values: Array) -> list[tuple[str, str]]:
        each = zip(self._workspace.selection.quantities, values, self._decimals, strict=False)
        return [
            (q.name, f"{_text(value, decimals)} {q.unit}".strip()) for q, value, decimals in each
        ]

    def _prepare(self) -> None:
        """Both episodes settle the digits and the widths, so that the two readouts are alike."""
        workspace, player = self._workspace, self._workspace.player
        tracks = player.recording.tracks if player.recording else ()
        both = [quantity_values(workspace, track) for track in tracks]
        self._values = both[self._side] if self._side < len(both) else np.empty((0, 0))
        self.setVisible(bool(self._values.size))
        if self._values.size:
            largest, width = (
                np.abs(np.vstack(both)).max(axis=0),
                self.fontMetrics().horizontalAdvance,
            )
            self._decimals = [max(0, 2 - floor(log10(size or 1))) for size in largest]
            longest = self._readings_of(-largest)
            self._widths = [width(name) + _SPACE + width(text) + _GAP for name, text in longest]
            self._arrange()
            self._show_step()

    def _column_widths(self, across: int) -> list[int]:
        return [max(self._widths[column::across]) for column in range(across)]

    def _arrange(self) -> None:
        counts = range(len(self._widths), 0, -1)
        room = min(each.width() for each in (self, self._twin) if each is self or each.isVisible())
        fitting = (n for n in counts if sum(self._column_widths(n)) - _GAP <= room)
        self._across = next(fitting, 1)
        lines = min(ceil(len(self._widths) / self._across), _MOST_LINES)
        self.setFixedHeight(lines * self.fontMetrics().height())

    def _show_step(self) -> None:
        text = "\n".join(f"{name} = {value}" for name, value in self.readings())
        self.setAccessibleDescription(text)
        self.setToolTip(plain_tip(text))
        self.update()


def _text(value: float, decimals: int) -> str:
    return number(value, decimals) if decimals < 6 and abs(value) < 1e7 else significant(value)
