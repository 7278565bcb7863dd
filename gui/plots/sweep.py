"""The returns of agent and rule along a stress sweep."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from pyqtgraph.GraphicsScene.mouseEvents import MouseClickEvent
from PySide6.QtCore import QLineF, QPointF, Qt, Signal
from PySide6.QtGui import QKeyEvent

from ...engine.scores.scorecard import Score
from ...engine.trials.stress import Delay, Level, Sweep, factor_label, mean_margin
from ..theme import theme
from ..widgets.labels import plain_tip
from ..wording import number
from .plot import Plot, Table, policy_colours, tinted

_REACH_PIXELS = 16


class SweepPlot(Plot):
    """Mean returns within their 95% intervals. A dashed line marks the usual value.

    A click on a point picks that policy's worst episode there. Enter picks the rule's worst of all.
    """

    picked = Signal(int, object)
    """The seed, and the `Stressor`."""

    def __init__(self) -> None:
        super().__init__("Stress sweep")
        self._across = ""
        self._figures = np.empty((0, 7))
        self._points: list[tuple[Level, Score]] = []
        self.scene().sigMouseClicked.connect(self._click)
        self.scene().sigMouseMoved.connect(self._hover)

    def present(self, sweep: Sweep, levels: Sequence[Level]) -> None:
        self._across = factor_label(sweep.factor)
        self._figures = np.array([_figures(each) for each in levels if each.scorecard])
        # The rule's come first, and so win where the two coincide.
        cards = [(each, each.scorecard) for each in levels if each.scorecard]
        self._points = [(each, card.rule) for each, card in cards]
        self._points += [(each, card.agent) for each, card in cards]
        self.label_axes(self._across, "return")
        whole = [[(value, f"{value:g}") for value in sweep.levels]]
        self.getAxis("bottom").setTicks(whole if isinstance(sweep.factor, Delay) else None)
        self.plotItem.clear()
        dashed = pg.mkPen(theme().colours.faint, style=Qt.PenStyle.DashLine)
        self.addItem(pg.InfiniteLine(sweep.factor.value, pen=dashed), ignoreBounds=True)
        values, *columns = self._figures.T
        # The agent's marks are the larger, so that they still show where the two are equal.
        for side, (symbol, size, width) in enumerate((("o", 11, 3), ("d", 9, 1.5))):
            colour, (mean, low, high) = policy_colours()[side], columns[3 * side : 3 * side + 3]
            edges = (pg.PlotCurveItem(values, bound) for bound in (low, high))
            self.addItem(pg.FillBetweenItem(*edges, brush=tinted(colour, 0.14)), ignoreBounds=True)
            line = pg.PlotDataItem(values, mean, pen=pg.mkPen(colour, width=width), antialias=True)
            marks = pg.ScatterPlotItem(
                values, mean, symbol=symbol, size=size, pen=None, brush=colour
            )
            self.addItem(line, ignoreBounds=True)
            self.addItem(marks, ignoreBounds=True)
        heights = self._figures[:, 1:]
        self.frame(np.array([(sweep.low, heights.min()), (sweep.high, heights.max())]), afresh=True)

    def table(self) -> Table:
        parts = ("mean", "95% low", "95% high")
        header = [self._across, *(f"{who} {part}" for who in ("agent", "rule") for part in parts)]
        return header, self._figures.tolist()

    def position(self, level: Level, score: Score) -> QPointF:
        """Where a point is drawn, in the scene."""
        return self.getViewBox().mapViewToScene(QPointF(level.value, score.mean))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif self._points and not self.message:
            own = self._points[: len(self._points) // 2]
            self._pick(*min(own, key=lambda point: point[1].worst))

    def _pick(self, level: Level, score: Score) -> None:
        self.picked.emit(score.worst_seed, level.stressor)

    def _near(self, place: QPointF) -> tuple[Level, Score] | None:
        gaps = [QLineF(self.position(*point), place).length() for point in self._points]
        if self.message or min(gaps, default=np.inf) > _REACH_PIXELS:
            return None
        return self._points[int(np.argmin(gaps))]

    def _click(self, event: MouseClickEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (near := self._near(event.scenePos())):
            self._pick(*near)

    def _hover(self, place: QPointF) -> None:
        near = self._near(place)
        shape = Qt.CursorShape.PointingHandCursor if near else Qt.CursorShape.ArrowCursor
        self.viewport().setCursor(shape)
        self.setToolTip(plain_tip(_account(*near)) if near else "")


def _account(level: Level, score: Score) -> str:
    assert level.stressor
    return (
        f"Mean return {number(score.mean)} with {level.stressor.text}.\n"
        f"Click to play the worst episode: seed {score.worst_seed}, return {number(score.worst)}."
    )


def _figures(level: Level) -> list[float]:
    assert level.scorecard
    figures = [level.value]
    for score in (level.scorecard.agent, level.scorecard.rule):
        margin = mean_margin(score)
        figures += [score.mean, score.mean - margin, score.mean + margin]
    return figures
