"""Return and agreement against size. A click picks a rule."""

from dataclasses import astuple

import numpy as np
import pyqtgraph as pg
from pyqtgraph.GraphicsScene.mouseEvents import MouseClickEvent
from PySide6.QtCore import QLineF, QPointF, Qt, Signal
from PySide6.QtGui import QKeyEvent

from ...engine.core.arrays import Array
from ...engine.methods.results import Candidate, TradeOff
from ...engine.rules.model import Rule
from ..theme import theme
from ..widgets.labels import plain_tip
from ..widgets.legend import Key
from ..wording import counted, number, percent
from .plot import Plot, Table

PAPER_COLOUR = "#7d8491"  # A grey, since every hue may stand for an action.
_REACH_PIXELS = 24
_RING_PIXELS = 16
_MARGIN_PIXELS = _RING_PIXELS / 2 + 3
_APART_PIXELS = 9  # Rules of one size that would hide each other stand this far apart.
_SMALLEST_SCALE = 0.6  # Markers shrink in a crowd, but a circle stays round.
_BELOW = 0.25  # Where a return that is off the scale is drawn, as a share of the scale.
_FAR_LARGER, _FEW_TERMS = 2, 5  # A beaten rule may double the axis, or take it to ten terms.
_MARKERS = {"plain": ("o", "●", 8), "scores": ("s", "■", 7), "paper's": ("t1", "▲", 11)}


class TradeOffPlot(Plot):
    """One measure of each candidate: its return or, with ``agreement``, that in percent.

    Each form of rule has its own line and marker. ``keys`` are for a legend.
    """

    picked = Signal(object)

    def __init__(self, agreement: bool) -> None:
        super().__init__(f"{'Agreement' if agreement else 'Return'} by size", interactive=False)
        self._agreement, self.has_returns = agreement, True
        self._candidates: list[Candidate] = []
        self._chosen: Rule | None = None
        self.keys: list[Key] = []
        self._families: list[str] = []
        self._points: Array = np.empty((0, 2))
        self._places = self._points
        self._off_scale: Array = np.empty(0, bool)
        self._marker_scale = 1.0
        self._drawn: object = None
        self.label_axes("terms" if agreement else "", "agrees %" if agreement else "return")
        self.getAxis("left").setWidth(7 * self.fontMetrics().horizontalAdvance("0"))
        self._agent = pg.InfiniteLine(angle=0)
        self._lines = {form: pg.PlotCurveItem(antialias=True) for form in ("scores", "plain")}
        self._markers = pg.ScatterPlotItem()
        self._ring = pg.ScatterPlotItem(symbol="o", size=_RING_PIXELS, brush=None)
        for item in (self._agent, *self._lines.values(), self._markers, self._ring):
            self.addItem(item, ignoreBounds=True)
        self._extent = np.array([(0.0, 1.0), (0.0, 1.0)])
        self.getViewBox().sigResized.connect(self._fit)
        self.scene().sigMouseClicked.connect(self._click)
        self.scene().sigMouseMoved.connect(self._hover)

    def present(self, trade_off: TradeOff, chosen: Rule | None) -> None:
        colours = theme().colours
        paper = [trade_off.paper] if trade_off.paper else []
        self._candidates, self._chosen = [*trade_off.candidates, *paper], chosen
        self._families = [c.rule.form for c in trade_off.candidates] + ["paper's"] * len(paper)
        ringed = [candidate for candidate in self._candidates if candidate.rule == chosen]
        if self._drawn == (trade_off, ringed, colours):  # As at each step of a boundary's drag.
            return
        self._drawn = (trade_off, ringed, colours)
        level = 100.0 if self._agreement else trade_off.agent.mean
        self._agent.setValue(level)
        self._agent.setPen(pg.mkPen(colours.muted, style=Qt.PenStyle.DashLine))
        returns = np.array([c.validation.mean for c in self._candidates], float)
        noise = float(np.median([c.validation.error for c in self._candidates] or [0]))
        heights = (
            np.array([100 * c.agreement for c in self._candidates]) if self._agreement else returns
        )
        sizes = np.array([c.rule.terms for c in self._candidates], float)
        needless = dominated(sizes, heights) | (np.arange(len(sizes)) >= len(trade_off.candidates))
        is_low = off_scale(heights, needless, level, 0 if self._agreement else noise)
        # By both measures, so that the two plots share their axis of size.
        shares = np.array([c.agreement for c in self._candidates])
        is_beaten = dominated(sizes, returns) & dominated(sizes, shares)
        is_large = sizes > _FAR_LARGER * max(sizes[~is_beaten].max(initial=0), _FEW_TERMS)
        self._off_scale = is_low | is_large
        low, high = (end(heights[~is_low], initial=level) for end in (np.min, np.max))
        room = 0 if high > low else max(0.02 * abs(high), 0.1)
        low, high = low - room, high + room
        # No tick may suggest a value for what is off the scale, or an agreement above 100%.
        floor = low - _BELOW / 3 * (high - low) if is_low.any() else -np.inf
        self.getAxis("left").limits = (floor, 100.001 if self._agreement else np.inf)
        if is_low.any():
            heights[is_low] = low = low - _BELOW * (high - low)
        most = int(sizes[~is_large].max(initial=1))
        self.getAxis("bottom").limits = (0, most if is_large.any() else np.inf)
        sizes[is_large] = (1 + _BELOW) * most
        self._points = np.column_stack([sizes, heights])
        self._extent = np.array([(0, sizes.max(initial=1)), (low, high)])
        self.keys = [
            (glyph, _colour(family), family + " rule" * (family == "paper's"))
            for family, (_, glyph, _) in _MARKERS.items()
            if family in self._families
        ]
        self.keys.append(("╌", colours.muted, "agent"))
        far = [word for word, which in (("lower", is_low), ("larger", is_large)) if which.any()]
        self.keys += [("○", colours.muted, f"far {' or '.join(far)}")] * bool(far)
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
                family == "paper's",
                c.rule == self._chosen,
                c.rule.form,
            )
            for c, family in zip(self._candidates, self._families, strict=True)
        ]
        if not self.has_returns:
            return ("terms", *header[4:], "form"), [(row[0], *row[4:]) for row in rows]
        return (*header, "form"), rows

    def position(self, candidate: Candidate) -> QPointF:
        """Where a candidate is drawn, in the scene."""
        place = self._places[self._candidates.index(candidate)]
        return self.getViewBox().mapViewToScene(QPointF(*place))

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
        pixel = np.ptp(self._extent, axis=1) / inner
        room_each = inner[0] / max(len(self._points), 1)
        self._marker_scale = float(np.clip(room_each / _APART_PIXELS, _SMALLEST_SCALE, 1))
        self._places = _side_by_side(self._points, pixel)
        self._draw_rules()

    def _draw_rules(self) -> None:
        colours, families = theme().colours, np.array(self._families, str)
        for form, line in self._lines.items():
            on_line = self._places[(families == form) & ~self._off_scale]
            line.setData(*on_line.T, pen=pg.mkPen(_colour(form), width=1.5))
        spots = [
            {
                "pos": tuple(place),
                "symbol": _MARKERS[family][0],
                "size": _MARKERS[family][2] * self._marker_scale,
                "pen": pg.mkPen(_colour(family), width=1.3) if off else pg.mkPen(None),
                "brush": pg.mkBrush(colours.surface if off else _colour(family)),
            }
            for place, family, off in zip(
                self._places, self._families, self._off_scale, strict=True
            )
        ]
        self._markers.setData([spots[i] for i in self._lowest_first()])
        ringed = [i for i, each in enumerate(self._candidates) if each.rule == self._chosen]
        self._ring.setData(*self._places[ringed[:1]].T, pen=pg.mkPen(colours.text, width=1.5))

    def _lowest_first(self) -> list[int]:
        """The order of drawing, with plain rules on top."""
        return sorted(range(len(self._families)), key=lambda i: self._families[i] == "plain")

    def _near(self, point: QPointF) -> Candidate | None:
        """The nearest of the form that is seen under the point, or else of all."""
        gaps = np.array([QLineF(self.position(c), point).length() for c in self._candidates])
        if self.message or gaps.min(initial=np.inf) > _REACH_PIXELS:
            return None
        families = np.array(self._families)
        radii = np.array([_MARKERS[each][2] for each in families]) * self._marker_scale / 2
        if under := [i for i in self._lowest_first() if gaps[i] < radii[i]]:
            gaps[families != families[under[-1]]] = np.inf
        return self._candidates[int(gaps.argmin())]

    def _click(self, event: MouseClickEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (near := self._near(event.scenePos())):
            self.picked.emit(near.rule)

    def _hover(self, point: QPointF) -> None:
        near = self._near(point)
        shape = Qt.CursorShape.PointingHandCursor if near else Qt.CursorShape.ArrowCursor
        self.viewport().setCursor(shape)
        self.setToolTip(plain_tip(_account(near, self.has_returns)) if near else "")


def dominated(sizes: Array, heights: Array) -> Array:
    """Which rules (c,) another one beats, by being as good and smaller, or as small and better."""
    no_worse = (sizes[:, None] >= sizes) & (heights[:, None] <= heights)
    return np.asarray((no_worse & ~no_worse.T).any(axis=1))


def off_scale(heights: Array, needless: Array, agent: float, noise: float) -> Array:
    """The rules worth choosing set the scale, less any that are `far_below`. A ``needless`` one
    (c,) may stretch it by half, and no further."""
    far = far_below(heights, agent, noise)
    low, high = (end(heights[~far & ~needless], initial=agent) for end in (np.min, np.max))
    slack = max((high - low) / 2, 4 * noise, 0.05 * abs(agent))
    return np.asarray(far | (heights < low - slack))


def far_below(returns: Array, agent: float, noise: float) -> Array:
    """Which returns (c,) would flatten the others: at most the worst third, below a gap that is
    wider than all that lies above it. Differences within ``noise`` are not worth the room."""
    far, ranked = ~np.isfinite(returns), np.sort(returns[np.isfinite(returns)])
    top, least = ranked.max(initial=agent), max(4 * noise, 0.05 * abs(agent))
    for count in range(min(max(len(ranked) // 3, 1), len(ranked) - 2), 0, -1):
        lowest = min(ranked[count], agent)
        if top > lowest and lowest - ranked[count - 1] > max(top - lowest, least):
            return np.asarray(far | (returns < lowest))
    return np.asarray(far)


def _side_by_side(points: Array, pixel: Array) -> Array:
    """Points (c, 2), with those of one size that would touch moved apart along the size axis.

    None moves as far as the next size, where it would hide another rule.
    """
    offsets = np.abs(points[:, None] - points)
    touching = (offsets[..., 0] == 0) & (offsets[..., 1] < _APART_PIXELS * pixel[1])
    shifts = np.tril(touching, -1).sum(axis=1) - (touching.sum(axis=1) - 1) / 2
    shifts *= np.minimum(_APART_PIXELS * pixel[0], 1 / touching.sum(axis=1))
    return np.asarray(points + np.outer(shifts, (1, 0)))


def _colour(family: str) -> str:
    colours = theme().colours
    return {"plain": colours.accent, "scores": colours.text}.get(family, PAPER_COLOUR)


def _size(rule: Rule) -> int:
    return rule.terms


def _account(candidate: Candidate, has_returns: bool) -> str:
    validation = candidate.validation
    earned = (
        f"Return {number(validation.mean)} on {counted(validation.episodes, 'trial episode')}\n"
    )
    return (
        f"{candidate.rule.form.capitalize()} form, {counted(candidate.rule.terms, 'term')}\n"
        f"{earned * has_returns}Agreement {percent(candidate.agreement)}"
    )
