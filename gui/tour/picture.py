"""A plot that draws one stage of the method, and glides from each picture to the next."""

from dataclasses import dataclass, field

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEasingCurve, QObject, QPointF, QRect, Qt, QVariantAnimation
from PySide6.QtGui import QPolygonF
from PySide6.QtWidgets import QGraphicsItem, QGraphicsPolygonItem

from ...engine.core.arrays import Array
from ...engine.tasks.features import Feature
from ..plots.categories import jittered, with_bands
from ..plots.dots import Dots
from ..plots.marks import AGREES, Mark
from ..plots.plot import Plot, Table, tinted
from ..theme import theme

_GLIDE_MS = 700
_FAR = 30  # A line runs this many times the data's extent, which is out of sight.


@dataclass(frozen=True)
class Line:
    """a*x + b*y + c = 0. ``sides`` tints below and above it. Without them it is dashed."""

    a: float
    b: float
    c: float
    sides: tuple[str, str] | None = None


@dataclass(frozen=True, eq=False)
class Picture:
    """A dot for each of (m, 2) points. Those in none of the ``classes`` are faint.

    ``ringed`` and ``example`` are rows, and ``centroids`` have a place, a colour and a name.
    """

    title: str
    features: tuple[Feature, Feature]
    points: Array
    classes: dict[Mark, Array]
    caption: str = ""
    ringed: Array = field(default_factory=lambda: np.zeros(0, int))
    centroids: tuple[tuple[Array, str, str], ...] = ()
    line: Line | None = None
    example: int | None = None


def animation(parent: QObject, milliseconds: int) -> QVariantAnimation:
    """From 0 to 1."""
    made = QVariantAnimation(parent)
    made.setStartValue(0.0)
    made.setEndValue(1.0)
    made.setDuration(milliseconds)
    made.setEasingCurve(QEasingCurve.Type.InOutCubic)
    return made


class PicturePlot(Plot):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.picture: Picture | None = None
        self.points = self._before = np.zeros((0, 2))
        self._faint, self._dots = Dots(4, 0.16), Dots(5, 0.7)
        self._marks: list[QGraphicsItem] = []
        self.addItem(self._faint)
        self.addItem(self._dots)
        self.glide = animation(self, _GLIDE_MS)
        self.glide.valueChanged.connect(self._place)

    def present(self, picture: Picture) -> None:
        """If the same dots were in sight on other axes, each is seen to move to its new place."""
        old, before, self.picture = self.picture, self.points, picture
        self.glide.stop()
        self.points = jittered(picture.points, picture.features)
        moves = old is None or not np.array_equal(before, self.points)
        self.show_features(*picture.features)
        self.setAccessibleDescription(picture.caption)
        self.frame(with_bands(self.points, picture.features), afresh=moves)
        self._draw_marks(picture)
        if moves and self.isVisible() and before.shape == self.points.shape:
            shares = (before - before.min(axis=0)) / np.maximum(np.ptp(before, axis=0), 1e-300)
            self._before = self.points.min(axis=0) + shares * np.ptp(self.points, axis=0)
            self._place(0.0)
            self.glide.start()
        else:
            self._before = self.points
            self._place(1.0)

    def table(self) -> Table:
        if self.picture is None:
            return (), []
        return [each.label for each in self.picture.features], self.picture.points.tolist()

    def pixel_of(self, row: int) -> QPointF | None:
        """Where a dot is on the screen, if it is in view."""
        point, view = QPointF(*self.points[row]), self.getViewBox()
        if not view.viewRect().contains(point):
            return None
        return QPointF(self.viewport().mapToGlobal(self.mapFromScene(view.mapViewToScene(point))))

    def label_on_screen(self) -> QRect:
        """Where the upright axis has its name."""
        label = self.mapFromScene(self.getAxis("left").label.sceneBoundingRect()).boundingRect()
        return QRect(self.viewport().mapToGlobal(label.topLeft()), label.size())

    def _place(self, progress: float) -> None:
        if self.picture:
            points = self._before + progress * (self.points - self._before)
            classes = self.picture.classes
            self._dots.set_points(points, classes)
            rest = ~np.any([np.zeros(len(points), bool), *classes.values()], axis=0)
            self._faint.set_points(points, {AGREES: rest})
            for mark in self._marks:
                mark.setVisible(progress == 1)

    def _draw_marks(self, picture: Picture) -> None:
        colours = theme().colours
        for mark in self._marks:
            self.removeItem(mark)
        self._marks = self._line(picture.line) if picture.line else []
        ink, ringed = pg.mkPen(colours.text, width=1.3), self.points[picture.ringed]
        self._marks.append(pg.ScatterPlotItem(pos=ringed, size=9, pen=ink, brush=None))
        if (row := picture.example) is not None:
            fill = next(mark.colour for mark, rows in picture.classes.items() if rows[row])
            pen = pg.mkPen(colours.text, width=2.5)
            self._marks.append(
                pg.ScatterPlotItem(pos=self.points[[row]], size=15, pen=pen, brush=fill)
            )
        for place, colour, name in picture.centroids:
            for edge, width in ((colours.text, 3), (colour, 1.5)):
                pen = pg.mkPen(edge, width=width)
                style = {"symbol": "star", "size": 40, "pen": pen, "brush": colours.surface}
                self._marks.append(pg.ScatterPlotItem(pos=[place], **style))
            self._marks.append(label := pg.TextItem(name, colours.text, anchor=(0.5, 0.5)))
            label.setPos(*place)
        for mark in self._marks:
            self.addItem(mark, ignoreBounds=True)

    def _line(self, line: Line) -> list[QGraphicsItem]:
        """Worked out where the data fill a unit square, since the axes' units may differ widely."""
        centre, extent = self.points.mean(axis=0), np.ptp(self.points, axis=0)
        extent = np.where(extent > 0, extent, 1.0)
        weights = np.array([line.a, line.b])
        length = np.linalg.norm(weights * extent)
        normal = weights * extent / length
        foot = centre - extent * normal * (weights @ centre + line.c) / length
        along, across = _FAR * extent * (-normal[1], normal[0]), _FAR * extent * normal
        ends = np.array([foot - along, foot + along])
        items: list[QGraphicsItem] = []
        for colour, way in zip(line.sides or (), (-1, 1), strict=False):
            corners = [*ends, *(ends[::-1] + way * across)]
            side = QGraphicsPolygonItem(QPolygonF([QPointF(*corner) for corner in corners]))
            side.setBrush(tinted(colour, 0.14))
            side.setPen(Qt.PenStyle.NoPen)
            side.setZValue(-1)
            items.append(side)
        style = Qt.PenStyle.SolidLine if line.sides else Qt.PenStyle.DashLine
        pen = pg.mkPen(theme().colours.text, width=2, style=style)
        angle = np.degrees(np.arctan2(along[1], along[0]))
        return [*items, pg.InfiniteLine(tuple(foot), angle, pen)]
