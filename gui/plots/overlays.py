"""What is drawn with the states: flat shapes, and markers for the states that are playing."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from pyqtgraph.graphicsItems.ScatterPlotItem import Symbols
from PySide6.QtCore import QObject, QRectF, Qt
from PySide6.QtGui import QPainter, QPen, QTransform
from PySide6.QtWidgets import QGraphicsPathItem, QStyleOptionGraphicsItem, QWidget

from ...engine.core.arrays import Array
from ...engine.rollouts.playback import Track
from ..model.workspace import Workspace
from ..theme import theme
from .gestures import polygon
from .linked import LinkedPlot
from .plot import policy_colours, tinted

_SYMBOLS = (("o", 16), ("d", 15), ("star", 20))


@dataclass(frozen=True, eq=False)
class Shape:
    """A line or a polygon, (c, 2). A colour is a name and an opacity."""

    corners: Array
    fill: tuple[str, float] | None = None
    outline: tuple[str, float] | None = None
    width: float = 1.3


class ShapesItem(pg.GraphicsObject):
    def __init__(self) -> None:
        super().__init__()
        self.shapes: list[Shape] = []
        self._bounds = QRectF()

    def set_shapes(self, shapes: list[Shape], bounds: QRectF) -> None:
        self.prepareGeometryChange()
        self.shapes, self._bounds = shapes, bounds
        self.update()

    def boundingRect(self) -> QRectF:
        return self._bounds

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        # In pixels: Qt's rasteriser loses polygons whose own units are tiny.
        to_pixels = painter.transform()
        painter.resetTransform()
        for shape in self.shapes:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, shape.outline is not None)
            painter.setBrush(tinted(*shape.fill) if shape.fill else Qt.BrushStyle.NoBrush)
            if shape.outline:
                painter.setPen(QPen(tinted(*shape.outline), shape.width))
            else:
                painter.setPen(Qt.PenStyle.NoPen)
            corners = to_pixels.map(polygon(shape.corners))
            if len(shape.corners) == 2:
                painter.drawPolyline(corners)
            else:
                painter.drawPolygon(corners)


class Marker(QGraphicsPathItem):
    """One symbol, ``size`` pixels wide. Qt moves and paints it, with no Python at each frame."""

    def __init__(self, symbol: str, size: float) -> None:
        super().__init__(QTransform.fromScale(size, size).map(Symbols[symbol]))
        self.setFlag(self.GraphicsItemFlag.ItemIgnoresTransformations)
        self.hide()


class LiveStates(QObject):
    """``markers`` are at the agent's playing state, the rule's, and the selection's shown state.

    ``place`` maps states (m, n), and the actions (m, o) in them, to points of the plot, (m, 2).
    """

    def __init__(
        self, plot: LinkedPlot, workspace: Workspace, place: Callable[[Array, Array], Array]
    ) -> None:
        super().__init__(plot)
        self._plot, self._workspace, self._place = plot, workspace, place
        self.markers = [Marker(symbol, size) for symbol, size in _SYMBOLS]
        for index, marker in enumerate(self.markers):
            plot.add_overlay(marker, 4 + index / 2)
        player = workspace.player
        for signal in (
            player.step_changed,
            player.recording_changed,
            workspace.selection.states_changed,
        ):
            signal.connect(self.move)
        theme().changed.connect(self._restyle)
        self._restyle()

    def move(self) -> None:
        if not self._plot.current or not self._plot.isVisible():
            return
        player, shown = self._workspace.player, self._workspace.selection.shown
        moments = [_moment(player.track(side), player.step) for side in (0, 1)]
        moments.append((shown[0], self._action_in(shown[0])) if shown else None)
        for marker, moment in zip(self.markers, moments, strict=True):
            marker.setVisible(moment is not None)
            if moment is not None:
                marker.setPos(*self._place(moment[0][None], moment[1][None])[0].tolist())

    def _action_in(self, state: Array) -> Array:
        task, rule = self._workspace.session.task, self._workspace.session.rule
        assert task
        return np.asarray(rule.act(state[None])[0]) if rule else np.zeros(len(task.outputs))

    def _restyle(self) -> None:
        colours = theme().colours
        for marker, colour in zip(self.markers, (*policy_colours(), colours.text), strict=True):
            marker.setPen(pg.mkPen(colours.surface, width=1.5))
            marker.setBrush(pg.mkBrush(colour))


def _moment(track: Track | None, step: int) -> tuple[Array, Array] | None:
    """The state at a step, and the action then or last taken."""
    return (track.state_at(step), track.actions[min(step, track.length - 1)]) if track else None
