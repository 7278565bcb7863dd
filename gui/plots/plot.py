"""What every plot shares: the theme, an empty state, the keyboard, and its data."""

from collections.abc import Sequence
from html import escape, unescape

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QColor, QFocusEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy

from ...engine.core.arrays import Array
from ...engine.tasks.features import Feature
from ..theme import theme
from .categories import FeatureAxis

Table = tuple[Sequence[str], Sequence[Sequence[object]]]
"""A header, and rows of texts and numbers. None is an empty cell."""

_PANS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, 1),
    Qt.Key.Key_Down: (0, -1),
}
_ZOOMS: dict[int, float] = {Qt.Key.Key_Plus: 0.8, Qt.Key.Key_Equal: 0.8, Qt.Key.Key_Minus: 1.25}


class Plot(pg.PlotWidget):
    """Drag or the arrow keys pan, the wheel or + and − zoom, and a double click or Home fits.

    The window offers to save any widget that has `table`, under its accessible name.
    """

    def __init__(self, name: str, interactive: bool = True) -> None:
        axes = {side: FeatureAxis(side) for side in ("left", "bottom")}
        super().__init__(enableMenu=False, axisItems=axes)
        self.message = ""
        self._home: tuple[tuple[float, float], tuple[float, float]] | None = None
        self._moved = False
        self.setAccessibleName(name)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)  # The window has the menu.
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(120, 80)
        self.hideButtons()
        self.setMouseEnabled(interactive, interactive)
        self.getViewBox().sigRangeChangedManually.connect(self._note_move)
        # An axis that moves would leave the ends of its ticks behind.
        self.getViewBox().sigResized.connect(self._repaint)
        self.plotItem.layout.setContentsMargins(2, 6, 6, 6)
        small = self.font()
        small.setPointSizeF(small.pointSizeF() * 0.88)
        for side in ("left", "bottom"):
            axis = self.getAxis(side)
            axis.enableAutoSIPrefix(False)
            axis.setStyle(tickFont=small, tickLength=3, maxTickLevel=0, maxTextLevel=0)
            axis.setTickDensity(1.3)
        theme().changed.connect(self._restyle)
        self._restyle()

    def sizeHint(self) -> QSize:
        return QSize(200, 120)

    def table(self) -> Table:
        """What is saved as CSV. Unless a plot knows better: the points of each line and scatter."""
        kinds = pg.PlotDataItem | pg.PlotCurveItem | pg.ScatterPlotItem
        items = [each for each in self.plotItem.items if isinstance(each, kinds)]
        drawn = [each for each in items if each.isVisible() and each.getData()[0] is not None]
        rows = [
            (item.name() or number, x, y)
            for number, item in enumerate(drawn, 1)
            for x, y in zip(*item.getData(), strict=False)
        ]
        across, up = (unescape(self.getAxis(side).labelText) for side in ("bottom", "left"))
        return ("series", across or "x", up or "y"), rows

    def label_axes(self, across: str, up: str) -> None:
        for side, text in (("bottom", across), ("left", up)):
            axis = self.getAxis(side)
            if axis.labelText != escape(text):
                axis.setLabel(escape(text), siPrefixEnableRanges=())
                axis.resizeEvent()  # pyqtgraph centres a label only when its axis resizes.

    def show_features(self, across: Feature, up: Feature) -> None:
        """Label the axes with names and units, and a category's ticks with its values."""
        self.label_axes(across.label, up.label)
        self.getAxis("bottom").show_feature(across)
        self.getAxis("left").show_feature(up)

    def say(self, message: str) -> None:
        """Show a message in place of the plot, or the plot again if it is empty."""
        self.message = message
        self.setAccessibleDescription(message)
        self.plotItem.setVisible(not message)
        self.viewport().update()

    def frame(self, points: Array, afresh: bool) -> None:
        """Fit the view to (m, 2) points, unless the user has moved it and it is not ``afresh``."""
        self._home = (_padded(points[:, 0]), _padded(points[:, 1]))
        if afresh or not self._moved:
            self.go_home()

    def go_home(self) -> None:
        self._moved = False
        if self._home:
            self.setRange(xRange=self._home[0], yRange=self._home[1], padding=0)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.go_home()
        super().mouseDoubleClickEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        view, key = self.getViewBox(), event.key()
        if not any(view.mouseEnabled()) or key not in (*_PANS, *_ZOOMS, Qt.Key.Key_Home):
            event.ignore()
        elif key == Qt.Key.Key_Home:
            self.go_home()
        elif key in _ZOOMS:
            view.scaleBy((_ZOOMS[key], _ZOOMS[key]))
            self._note_move()
        else:
            view.translateBy(tuple(0.1 * np.ptp(view.viewRange(), axis=1) * _PANS[key]))
            self._note_move()

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        self.viewport().update()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.viewport().update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.hasFocus() and self.window().testAttribute(
            Qt.WidgetAttribute.WA_KeyboardFocusChange
        ):
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(theme().colours.accent))
                painter.drawRect(self.viewport().rect().adjusted(0, 0, -1, -1))
        if self.message:
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(theme().colours.muted))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(16, 0, -16, 0), flags, self.message)

    def _repaint(self) -> None:
        self.viewport().update()

    def _note_move(self) -> None:
        self._moved = True

    def _restyle(self) -> None:
        colours = theme().colours
        self.setBackground(colours.surface)
        for side in ("left", "bottom"):
            self.getAxis(side).setPen(colours.outline)
            self.getAxis(side).setTextPen(colours.muted)
            self.getAxis(side).resizeEvent()  # A new pen brings back the label's whole text.


def tinted(colour: str, opacity: float) -> QColor:
    tint = QColor(colour)
    tint.setAlphaF(opacity)
    return tint


def policy_colours() -> tuple[str, str]:
    """The agent's colour and the rule's."""
    return theme().colours.text, theme().colours.accent


def _padded(values: Array) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
    margin = 0.06 * (high - low) or max(0.05 * abs(high), 0.5)
    return low - margin, high + margin
