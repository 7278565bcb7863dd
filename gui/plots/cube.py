"""Three features at once, in a box that turns. It is projected here, so it needs no OpenGL."""

from itertools import combinations, product

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QKeyEvent, QResizeEvent

from ...engine.core.arrays import Array
from ...engine.insight.slices import Section
from ...engine.shapley.explanation import Explanation
from ...engine.tasks.features import Feature
from ..model.workspace import Workspace
from ..theme import theme
from ..widgets.deferred import Deferred
from ..wording import significant
from .categories import jittered, with_bands
from .colouring import boundary_class, state_classes
from .gestures import Gesture
from .linked import DIRECTIONS, LinkedPlot
from .overlays import LiveStates, Shape, ShapesItem
from .shapley import contributions

_HOME = (0.6, 0.35)  # Azimuth and elevation, in radians.
_RADIANS_PER_PIXEL, _KEY_PIXELS = 0.01, 15
_LONGEST_NAME = 150  # Pixels.
_BOUNDS = QRectF(-3, -3, 6, 6)
_CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))
_EDGES = np.array([pair for pair in combinations(_CORNERS, 2) if np.ptp(pair, axis=0).sum() == 2])


class Cube(LinkedPlot):
    """A drag or the arrow keys turn it. The second feature points up, as in the flat plots."""

    _by_cluster = False

    def __init__(self, name: str, workspace: Workspace) -> None:
        super().__init__(name, workspace)
        self.angles = np.array(_HOME)
        self._low, self._high = -np.ones(3), np.ones(3)
        self._coordinates: Array = np.empty((0, 3))
        self._shown: list[Feature] = []
        self._box = ShapesItem()
        self.add_overlay(self._box, -1)
        # For each axis: its name, its low end and its high end.
        self._texts = [[pg.TextItem() for _ in range(3)] for _ in range(3)]
        for text in (text for texts in self._texts for text in texts):
            text.setFont(self.getAxis("left").style["tickFont"])
            self.add_overlay(text, 5)
        self.hideAxis("left")
        self.hideAxis("bottom")
        self.setAspectLocked()
        self._reproject = Deferred(self, self._project_all)
        theme().changed.connect(self._reproject.request)
        self.go_home()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if self.isVisible():
            self._reproject.request()

    def turn(self, pixels: Array) -> None:
        """Turn as a drag of (2,) pixels does."""
        self.angles = self.angles + pixels * (-_RADIANS_PER_PIXEL, _RADIANS_PER_PIXEL)
        self.angles[1] = np.clip(self.angles[1], -np.pi / 2, np.pi / 2)
        self._reproject.request()

    def go_home(self) -> None:
        self.angles = np.array(_HOME)
        self.setRange(xRange=(-2.1, 2.1), yRange=(-2.1, 1.6), padding=0)
        self._reproject.request()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in DIRECTIONS and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.turn(_KEY_PIXELS * np.array(DIRECTIONS[event.key()]))
        else:
            super().keyPressEvent(event)

    @property
    def _features(self) -> list[int]:
        selection = self._workspace.selection
        assert selection.depth is not None
        return [*selection.axes, selection.depth]

    def _draw(self, explanation: Explanation) -> None:
        if self._workspace.selection.depth is None:
            self._blank("This task has fewer than three features, so the flat plots show them all.")
            return
        self._shown, coordinates = self._columns(explanation)
        self._coordinates = jittered(coordinates, self._shown)
        low, high = with_bands(self._to_enclose(), self._shown)
        self._low, self._high = low - (low == high) / 2, high + (low == high) / 2
        self._drawn = explanation
        self._project_all()

    def _to_enclose(self) -> Array:
        return self._coordinates

    def _begin_gesture(self, position: Array) -> Gesture:
        return _Turn(self, position)

    def _rotation(self) -> Array:
        """The rows point right, up and at the viewer."""
        (cos, cos_up), (sin, sin_up) = np.cos(self.angles), np.sin(self.angles)
        tilt = np.array([(1, 0, 0), (0, cos_up, -sin_up), (0, sin_up, cos_up)])
        return np.asarray(tilt @ np.array([(cos, 0, -sin), (0, 1, 0), (sin, 0, cos)]))

    def _project(self, coordinates: Array) -> Array:
        boxed = 2 * (coordinates - self._low) / (self._high - self._low) - 1
        return np.asarray(boxed @ self._rotation()[:2].T)

    def _project_all(self) -> None:
        if not self.current:
            return
        classes = state_classes(self._workspace, self._by_cluster)
        self._scatter(self._project(self._coordinates), classes, boundary_class(self._workspace))
        self._draw_box()

    def _draw_box(self) -> None:
        rotation, colours = self._rotation(), theme().colours
        edges = _EDGES @ rotation[:2].T
        # The three edges at the nearest corner would cross the states.
        nearest = _CORNERS[(_CORNERS @ rotation[2]).argmax()]
        behind = ~(nearest == _EDGES).all(axis=2).any(axis=1)
        lines = [Shape(edge, outline=(colours.outline, 1), width=1) for edge in edges[behind]]
        self._box.set_shapes(lines, _BOUNDS)
        for axis, texts in enumerate(self._texts):
            parallel = edges[_EDGES[:, 0, axis] != _EDGES[:, 1, axis]]
            # The upright axis is labelled on its leftmost edge, and the others on their lowest.
            start, end = parallel[parallel.mean(axis=1)[:, int(axis != 1)].argmin()]
            self._label_edge(texts, axis, start, end)

    def _label_edge(self, texts: list[pg.TextItem], axis: int, start: Array, end: Array) -> None:
        along, middle = end - start, (start + end) / 2
        length = max(float(np.hypot(*along)), 1e-9)
        outward = np.array([-along[1], along[0]]) / length
        outward *= 1 if outward @ middle >= 0 else -1
        feature, fit = self._shown[axis], self.fontMetrics().elidedText
        slope = (np.degrees(np.arctan2(along[1], along[0])) + 89) % 180 - 89
        ends = [significant(end[axis], 2) for end in (self._low, self._high)]
        if feature.is_category:
            ends = [feature.values[0], feature.values[-1]]
        # A name much longer than its edge would run out of the plot.
        room = max(
            int(1.25 * np.hypot(*np.ptp(self.to_pixels(np.array([start, end])), axis=0))), 60
        )
        labels = [
            fit(feature.name, Qt.TextElideMode.ElideRight, min(room, _LONGEST_NAME)),
            *(fit(end, Qt.TextElideMode.ElideRight, _LONGEST_NAME // 2) for end in ends),
        ]
        places = middle + np.array([(0, 0.4), (-0.49, 0.15), (0.49, 0.15)]) @ (along, outward)
        # The figures run inwards from the ends, clear of those of the next edge.
        forwards = along @ (np.cos(np.radians(slope)), np.sin(np.radians(slope))) > 0
        anchors = (0.5, 0, 1) if forwards else (0.5, 1, 0)
        for text, label, place, anchor in zip(texts, labels, places, anchors, strict=True):
            text.setText(label, theme().colours.text if text is texts[0] else theme().colours.muted)
            text.setAnchor((anchor, 0.5))
            text.setAngle(slope)
            text.setPos(*place)
            text.setVisible(length > (0.3 if text is texts[0] else 1.05))


class ShapleyCube(Cube):
    _by_cluster = True

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Shapley space in three features", workspace)

    def _empty_message(self) -> str:
        return "Extract a rule to see the agent's Shapley vectors along three features."

    def _columns(self, explanation: Explanation) -> tuple[list[Feature], Array]:
        return contributions(self._workspace.selection, explanation, self._features)


class StateCube(Cube):
    """The rule's boundaries are planes here: ``sections`` are the parts within the box."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("State space in three features", workspace)
        self.sections: list[Section] = []
        self._planes = ShapesItem()
        self.add_overlay(self._planes, 2)
        self.live = LiveStates(self, workspace, self._place)
        for signal in (workspace.session.rule_changed, workspace.selection.states_changed):
            signal.connect(self._redraw.request)
        workspace.selection.slice_changed.connect(self._cut)

    def _columns(self, explanation: Explanation) -> tuple[list[Feature], Array]:
        features = [self._workspace.selection.columns[axis] for axis in self._features]
        return features, self._along(explanation.states)

    def _along(self, states: Array) -> Array:
        return self._workspace.selection.coordinates(states, self._features)

    def _draw(self, explanation: Explanation) -> None:
        super()._draw(explanation)
        self._cut()

    def _to_enclose(self) -> Array:
        shown = self._workspace.selection.shown
        return np.vstack([self._coordinates, *([self._along(shown[0][None])] if shown else [])])

    def _place(self, states: Array, actions: Array) -> Array:
        return self._project(self._along(states))

    def _cut(self) -> None:
        if self.current and self.isVisible():
            rule, selection = self._workspace.session.rule, self._workspace.selection
            self.sections = []
            if rule:
                plane = selection.plane(3)
                self.sections = plane.sections(rule, selection.output, self._low, self._high)
            self._draw_box()

    def _draw_box(self) -> None:
        super()._draw_box()
        accent = theme().colours.accent
        fill = (accent, 0.2 if len(self.sections) < 3 else 0.1)
        planes = [Shape(self._project(each.corners), fill, (accent, 0.9)) for each in self.sections]
        self._planes.set_shapes(planes, _BOUNDS)
        self.live.move()


class _Turn:
    def __init__(self, cube: Cube, start: Array) -> None:
        self._cube, self._start, self._last = cube, start, start

    def move(self, position: Array) -> None:
        self._cube.turn(position - self._last)
        self._last = position

    def end(self, accepted: bool) -> None:
        if not accepted:
            self.move(self._start)
