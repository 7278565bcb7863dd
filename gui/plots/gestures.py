"""What a drag in a plot can be, and the one that selects states. Positions are in pixels."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainterPath, QPen, QPolygonF
from PySide6.QtWidgets import QGraphicsPathItem, QGraphicsScene

from ...engine.core.arrays import Array
from ..theme import theme
from .plot import tinted

_MOST_CORNERS = 120


class Gesture(Protocol):
    def move(self, position: Array) -> None: ...

    def end(self, accepted: bool) -> None:
        """The button was released or, if not ``accepted``, Escape was pressed."""


class Lasso:
    """A loop drawn by hand, or a box. ``on_closed`` gets its corners, (c, 2)."""

    def __init__(
        self, scene: QGraphicsScene, start: Array, box: bool, on_closed: Callable[[Array], None]
    ) -> None:
        self._scene, self._box, self._on_closed = scene, box, on_closed
        self._corners = [start]
        self._outline = QGraphicsPathItem()
        self._outline.setPen(QPen(tinted(theme().colours.accent, 1), 1.2, Qt.PenStyle.DashLine))
        self._outline.setBrush(tinted(theme().colours.accent, 0.1))
        self._outline.setZValue(100)
        scene.addItem(self._outline)

    def move(self, position: Array) -> None:
        if self._box:
            (left, top), (right, bottom) = self._corners[0], position
            self._corners[1:] = np.array([(right, top), (right, bottom), (left, bottom)])
        else:
            self._corners.append(position)
        path = QPainterPath()
        path.addPolygon(polygon(np.array(self._corners)))
        path.closeSubpath()
        self._outline.setPath(path)

    def end(self, accepted: bool) -> None:
        self._scene.removeItem(self._outline)
        if accepted and len(self._corners) > 2:
            self._on_closed(np.array(self._corners[:: 1 + len(self._corners) // _MOST_CORNERS]))


def polygon(corners: Array) -> QPolygonF:
    return QPolygonF([QPointF(x, y) for x, y in corners.tolist()])


def enclosed(points: Array, corners: Array) -> Array:
    """Which of (m, 2) points lie in a polygon, by counting the edges to their right, (m,)."""
    inside, (x, y) = np.zeros(len(points), bool), np.ascontiguousarray(points.T)
    for (x0, y0), (x1, y1) in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        if y0 != y1:
            inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * ((x1 - x0) / (y1 - y0)))
    return inside
