"""The returns of agent and rule along a stress sweep."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from ...engine.trials.stress import Delay, Level, Sweep, factor_label, mean_margin
from ..theme import theme
from .plot import Plot, Table, policy_colours, tinted


class SweepPlot(Plot):
    """Mean returns within their 95% intervals. A dashed line marks the usual value."""

    def __init__(self) -> None:
        super().__init__("Stress sweep")
        self._across = ""
        self._figures = np.empty((0, 7))

    def present(self, sweep: Sweep, levels: Sequence[Level]) -> None:
        self._across = factor_label(sweep.factor)
        self._figures = np.array([_figures(each) for each in levels if each.scorecard])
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


def _figures(level: Level) -> list[float]:
    assert level.scorecard
    figures = [level.value]
    for score in (level.scorecard.agent, level.scorecard.rule):
        margin = mean_margin(score)
        figures += [score.mean, score.mean - margin, score.mean + margin]
    return figures
