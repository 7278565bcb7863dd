"""A scatter of the explained states, in which pointing at some marks them in every other."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QShowEvent
from PySide6.QtWidgets import QGraphicsItem

from ...engine.core.arrays import Array
from ...engine.shapley.explanation import Explanation
from ...engine.tasks.features import Feature
from ..model.workspace import Workspace
from ..theme import theme
from ..widgets.deferred import Deferred
from .categories import as_feature
from .colouring import agent_actions
from .dots import Dots
from .gestures import Gesture, Lasso, enclosed
from .marks import Mark
from .plot import Plot, Table

HOW_TO_SELECT = (
    "Click a state to inspect it. Shift and a drag draws a lasso, and Ctrl and a drag a box. "
    "Shift and an arrow key steps between states, and Esc clears the selection."
)
DIRECTIONS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}

_SHIFT, _CONTROL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier
_REACH, _CLICK = 8, 4  # Pixels: how near the pointer must be, and how far a click may slip.


class LinkedPlot(Plot):
    """``points`` (m, 2) is where each explained state is drawn. A hidden plot draws nothing.

    ``hover_ring`` and ``selection_ring`` mark single states. A larger selection dims the rest.
    """

    def __init__(self, name: str, workspace: Workspace) -> None:
        super().__init__(name)
        self._workspace = workspace
        self.points: Array = np.empty((0, 2))
        self._drawn: Explanation | None = None
        self._classes: tuple[dict[Mark, Array], dict[Mark, Array]] = ({}, {})
        self._dimmed = Dots(size=4, opacity=0.07)
        self._clouds = Dots(size=4.5, opacity=0.7), Dots(size=5.5, opacity=1)
        for depth, dots in zip((0, 1, 3), (self._dimmed, *self._clouds), strict=True):
            self.add_overlay(dots, depth)
        self._dimming = False
        self.setAntialiasing(True)
        self.hover_ring, self.selection_ring = (
            pg.ScatterPlotItem(size=size, brush=None) for size in (13, 17)
        )
        for ring in (self.hover_ring, self.selection_ring):
            self.add_overlay(ring, 6)
        self._pressed: Array | None = None
        self._gesture: Gesture | None = None
        self._redraw = Deferred(self, self._draw_if_shown)

        session, selection = workspace.session, workspace.selection
        for signal in (session.loaded_changed, session.analysis_changed, selection.changed):
            signal.connect(self._redraw.request)
        for signal in (session.results_changed, workspace.tasks.changed):
            signal.connect(self._reword)
        selection.states_changed.connect(self._mark_selection)
        selection.hover_changed.connect(self._place_rings)
        theme().changed.connect(self._style_rings)
        theme().changed.connect(self._redraw.request)
        self._style_rings()

    def add_overlay(self, item: QGraphicsItem, depth: float) -> None:
        """The states lie at depths from 0 to 3."""
        item.setZValue(depth)
        self.addItem(item, ignoreBounds=True)

    def to_pixels(self, points: Array) -> Array:
        scale, offset = self._pixel_map()
        return np.asarray(points * scale + offset)

    def from_pixels(self, pixels: Array) -> Array:
        scale, offset = self._pixel_map()
        return np.asarray((pixels - offset) / scale)

    def table(self) -> Table:
        explanation = self._drawn
        if explanation is None or not self.current:
            return (), ()
        selection, (features, coordinates) = self._workspace.selection, self._columns(explanation)
        values = agent_actions(self._workspace)[:, selection.output]
        pairs = zip(
            (*features, as_feature(selection.on_show)), (*coordinates.T, values), strict=True
        )
        columns = [list(map(f.text, each)) if f.is_category else each.tolist() for f, each in pairs]
        numbers = np.arange(len(values))
        selected = np.isin(numbers, selection.rows).astype(int).tolist()
        names = (*(feature.label for feature in features), f"agent's {selection.on_show.name}")
        rows = zip((numbers + 1).tolist(), *columns, selected, strict=True)
        return ("state", *names, "selected"), list(rows)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._redraw.request()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self.current:
            self._end_gesture(accepted=False)
            self._pressed = _position(event)
            self._gesture = self._lasso(event) or self._begin_gesture(self._pressed)
        if not self._gesture:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        position = _position(event)
        if self._pressed is not None and np.hypot(*(position - self._pressed)) > _CLICK:
            self._pressed = None
        if not self._gesture:
            super().mouseMoveEvent(event)
            self._point_at(None if event.buttons() or not self.current else position)
        elif self._pressed is None:
            self._workspace.selection.hover(None)
            self._gesture.move(position)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if not self._gesture:
            super().mouseReleaseEvent(event)
        if event.button() != Qt.MouseButton.LeftButton:
            return
        clicked, self._pressed = self._pressed, None
        self._end_gesture(accepted=clicked is None)
        if clicked is not None and self.current:
            selection, row = self._workspace.selection, self._row_at(clicked)
            rows = np.array([] if row is None else [row], int)
            toggling = event.modifiers() & (_SHIFT | _CONTROL)
            selection.select(np.setxor1d(selection.rows, rows) if toggling else rows)

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self._point_at(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self._gesture:
            self._end_gesture(accepted=False)
        elif event.key() == Qt.Key.Key_Escape:
            self._workspace.selection.select(())
        elif event.key() in DIRECTIONS and event.modifiers() & _SHIFT and self.current:
            self._step(np.array(DIRECTIONS[event.key()]))
        else:
            super().keyPressEvent(event)

    def _draw(self, explanation: Explanation) -> None:
        """Work out where the states go, and `_scatter` them."""
        raise NotImplementedError

    def _columns(self, explanation: Explanation) -> tuple[list[Feature], Array]:
        """What is on each axis, and its values (m, d) before any jitter."""
        raise NotImplementedError

    def _empty_message(self) -> str:
        whose = "The log's" if self._workspace.session.log else "The agent's"
        return f"{whose} states and the rule's regions appear here."

    def _begin_gesture(self, position: Array) -> Gesture | None:
        """What a plain drag from here does, if it is not to pan."""
        return None

    def _point_at(self, position: Array | None) -> None:
        self._workspace.selection.hover(None if position is None else self._row_at(position))

    def _scatter(self, points: Array, classes: dict[Mark, Array], above: dict[Mark, Array]) -> None:
        self.points, self._classes = points, (classes, above)
        self._drawn = self._workspace.session.explanation
        self.say("")
        self._fill_clouds()
        self._place_rings()

    def _blank(self, message: str) -> None:
        self._drawn, self.points = None, np.empty((0, 2))
        self._end_gesture(accepted=True)
        self.say(message)

    @property
    def current(self) -> bool:
        """Whether the points are those of the session's explanation, so that rows mean states."""
        return self._drawn is not None and self._drawn is self._workspace.session.explanation

    def _draw_if_shown(self) -> None:
        explanation = self._workspace.session.explanation
        if explanation is None or not len(explanation.states):
            self._blank(self._empty_message())
        elif self.isVisible():
            self._draw(explanation)

    def _reword(self) -> None:
        if self.message:
            self._redraw.request()

    def _fill_clouds(self) -> None:
        rows = self._workspace.selection.rows
        self._dimming = len(rows) > 1
        bright = np.isin(np.arange(len(self.points)), rows) | (not self._dimming)
        for cloud, classes in zip(self._clouds, self._classes, strict=True):
            cloud.set_points(self.points, {mark: each & bright for mark, each in classes.items()})
        rest = {mark: each & ~bright for mark, each in self._classes[0].items()}
        self._dimmed.set_points(self.points, rest if self._dimming else {})

    def _mark_selection(self) -> None:
        if self.current and self.isVisible():
            if self._dimming or len(self._workspace.selection.rows) > 1:
                self._fill_clouds()
            self._place_rings()

    def _place_rings(self) -> None:
        selection = self._workspace.selection
        single = selection.rows[0] if len(selection.rows) == 1 else None
        for ring, row in ((self.hover_ring, selection.hovered), (self.selection_ring, single)):
            ring.setVisible(row is not None and self.current)
            if row is not None and self.current:
                ring.setData(pos=self.points[[row]])

    def _style_rings(self) -> None:
        self.hover_ring.setPen(pg.mkPen(theme().colours.text, width=1.5))
        self.selection_ring.setPen(pg.mkPen(theme().colours.text, width=2.5))

    def _pixel_map(self) -> tuple[Array, Array]:
        view = self.getViewBox()
        view.updateMatrix()
        matrix = view.childGroup.sceneTransform() * self.viewportTransform()
        return np.array([matrix.m11(), matrix.m22()]), np.array([matrix.dx(), matrix.dy()])

    def _in_view(self, position: Array) -> bool:
        return bool(self.getViewBox().sceneBoundingRect().contains(QPointF(*position)))

    def _row_at(self, position: Array) -> int | None:
        distances = np.hypot(*(self.to_pixels(self.points) - position).T)
        row = int(distances.argmin())
        return row if distances[row] <= _REACH and self._in_view(position) else None

    def _lasso(self, event: QMouseEvent) -> Lasso | None:
        box = bool(event.modifiers() & _CONTROL)
        if not (box or event.modifiers() & _SHIFT or self._workspace.selection.lasso):
            return None
        return Lasso(self.scene(), _position(event), box, self._select_within)

    def _select_within(self, corners: Array) -> None:
        if self.current:
            inside = enclosed(self.to_pixels(self.points), corners)
            self._workspace.selection.select(np.flatnonzero(inside))

    def _end_gesture(self, accepted: bool) -> None:
        gesture, self._gesture = self._gesture, None
        if gesture:
            self._pressed = None
            gesture.end(accepted)

    def _step(self, direction: Array) -> None:
        """Select the nearest state in a direction or, at first, the one nearest the middle."""
        selection, pixels = self._workspace.selection, self.to_pixels(self.points)
        start = pixels[selection.rows] if len(selection.rows) else pixels
        offsets = pixels - np.median(start, axis=0)
        ahead, aside = offsets @ direction, np.abs(offsets @ direction[::-1])
        costs = np.abs(ahead) + 2 * aside
        if len(selection.rows):
            costs[ahead < _CLICK] = np.inf
        if np.isfinite(costs).any():
            selection.select([int(costs.argmin())])


def _position(event: QMouseEvent) -> Array:
    return np.array([event.position().x(), event.position().y()])
