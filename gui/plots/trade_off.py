"""Return and agreement against size. A click picks a rule."""

from dataclasses import astuple

import numpy as np
import pyqtgraph as pg
from pyqtgraph.GraphicsScene.mouseEvents import MouseClickEvent
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QKeyEvent

from ...engine.methods.results import Candidate, TradeOff
from ...engine.rules.model import Rule
from ..theme import theme
from ..widgets.labels import plain_tip
from ..wording import counted, number, percent
from .plot import Plot, Table

PAPER_COLOUR = "#7d8491"  # A grey, since every hue may stand for an action.
_REACH_PIXELS = 24
_RING_PIXELS = 16
_MARGIN_PIXELS = _RING_PIXELS / 2 + 3


class TradeOffPlot(Plot):
    """One measure of each candidate: its return or, with ``agreement``, that in percent."""

    picked = Signal(object)

    def __init__(self, agreement: bool) -> None:
        super().__init__(f"{'Agreement' if agreement else 'Return'} by size", interactive=False)
        self._agreement = agreement
        self._candidates: list[Candidate] = []
        self._chosen: Rule | None = None
        self._papers: Candidate | None = None
        self._drawn: object = None
        self.label_axes("terms" if agreement else "", "agrees %" if agreement else "return")
        self.getAxis("left").setWidth(7 * self.fontMetrics().horizontalAdvance("0"))
        self._agent = pg.InfiniteLine(angle=0)
        self._front = pg.PlotDataItem(symbol="o", symbolSize=7, symbolPen=None, antialias=True)
        self._paper = pg.ScatterPlotItem(symbol="t1", size=11, pen=None, brush=PAPER_COLOUR)
        self._ring = pg.ScatterPlotItem(symbol="o", size=_RING_PIXELS, brush=None)
        for item in (self._agent, self._paper, self._front, self._ring):
            self.addItem(item, ignoreBounds=True)
        self._extent = np.array([(0.0, 1.0), (0.0, 1.0)])
        self.getViewBox().sigResized.connect(self._fit)
        self.scene().sigMouseClicked.connect(self._click)
        self.scene().sigMouseMoved.connect(self._hover)

    def present(self, trade_off: TradeOff, chosen: Rule | None) -> None:
        colours = theme().colours
        paper = [trade_off.paper] if trade_off.paper else []
        self._candidates, self._chosen = [*trade_off.candidates, *paper], chosen
        self._papers = trade_off.paper
        ringed = [candidate for candidate in self._candidates if candidate.rule == chosen]
        if self._drawn == (trade_off, ringed, colours):  # As at each step of a boundary's drag.
            return
        self._drawn = (trade_off, ringed, colours)
        level = 100.0 if self._agreement else trade_off.agent.mean
        self._agent.setValue(level)
        self._agent.setPen(pg.mkPen(colours.muted, style=Qt.PenStyle.DashLine))
        front = self._positions(list(trade_off.candidates))
        self._front.setData(
            *front.T, pen=pg.mkPen(colours.accent, width=1.5), symbolBrush=colours.accent
        )
        self._paper.setData(*self._positions(paper).T)
        self._ring.setData(*self._positions(ringed[:1]).T, pen=pg.mkPen(colours.text, width=1.5))

        points = self._positions(self._candidates)
        most = int(points[:, 0].max(initial=1))
        low, high = points[:, 1].min(initial=level), points[:, 1].max(initial=level)
        room = 0 if high > low else max(0.02 * abs(high), 0.1)
        self._extent = np.array([(0, most), (low - room, high + room)])
        self._fit()
        spacing = next(s for s in (1, 2, 5, 10, 20, 50, 100, most) if most <= 7 * s)
        self.getAxis("bottom").setTickSpacing(levels=[(spacing, 0)])

    def table(self) -> Table:
        header = ("terms", "return", "standard error", "episodes", "agreement", "paper's", "chosen")
        rows = [
            (
                c.rule.terms,
                *astuple(c.validation),
                c.agreement,
                c is self._papers,
                c.rule == self._chosen,
            )
            for c in self._candidates
        ]
        return header, rows

    def position(self, candidate: Candidate) -> QPointF:
        """Where a candidate is drawn, in the scene."""
        return self.getViewBox().mapViewToScene(QPointF(*self._positions([candidate])[0]))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """The arrow keys pick the next smaller or larger rule."""
        move = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}.get(Qt.Key(event.key()))
        rules = sorted(dict.fromkeys(each.rule for each in self._candidates), key=_size)
        if move is None or not rules:
            event.ignore()
            return
        index = rules.index(self._chosen) + move if self._chosen in rules else 0
        self.picked.emit(rules[min(max(index, 0), len(rules) - 1)])

    def _fit(self) -> None:
        """Leave room in pixels, not as a share of the range, so that the ring is never cut."""
        view = self.getViewBox()
        inner = np.maximum(np.array([view.width(), view.height()]) - 2 * _MARGIN_PIXELS, 1)
        room = np.ptp(self._extent, axis=1) * _MARGIN_PIXELS / inner
        across, up = (self._extent + np.outer(room, (-1, 1))).tolist()
        view.setRange(xRange=across, yRange=up, padding=0)

    def _positions(self, candidates: list[Candidate]) -> np.ndarray:
        heights = [100 * c.agreement if self._agreement else c.validation.mean for c in candidates]
        return np.array([[c.rule.terms for c in candidates], heights], dtype=float).T

    def _near(self, point: QPointF) -> Candidate | None:
        distances = [(self.position(each) - point).manhattanLength() for each in self._candidates]
        if self.message or min(distances, default=np.inf) > _REACH_PIXELS:
            return None
        return self._candidates[int(np.argmin(distances))]

    def _click(self, event: MouseClickEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (near := self._near(event.scenePos())):
            self.picked.emit(near.rule)

    def _hover(self, point: QPointF) -> None:
        near = self._near(point)
        shape = Qt.CursorShape.PointingHandCursor if near else Qt.CursorShape.ArrowCursor
        self.viewport().setCursor(shape)
        self.setToolTip(plain_tip(_account(near)) if near else "")


def _size(rule: Rule) -> int:
    return rule.terms


def _account(candidate: Candidate) -> str:
    validation = candidate.validation
    return (
        f"{counted(candidate.rule.terms, 'term')}\n"
        f"Return {number(validation.mean)} on {counted(validation.episodes, 'trial episode')}\n"
        f"Agreement {percent(candidate.agreement)}"
    )
