"""State space: the agent's states over a slice of the rule's regions, the agent's, or both."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal

from ...engine.core.arrays import Array
from ...engine.insight.slices import Section, levels
from ...engine.shapley.explanation import Explanation
from ...engine.tasks.features import Feature
from ...engine.tasks.outputs import Amount
from ..model.workspace import Workspace
from ..theme import theme
from ..widgets.deferred import Deferred
from . import shading
from .borders import BorderDrag, Grip, grip_at
from .categories import as_feature, jittered, with_bands
from .colouring import (
    agent_actions,
    boundary_class,
    colour_range,
    disagreement_classes,
    state_classes,
)
from .gestures import Gesture
from .linked import LinkedPlot
from .overlays import LiveStates, Shape, ShapesItem
from .unrecorded import unrecorded_shapes

_MOST_BANDS = 40
_DRAG_TIP = "Drag this boundary to move it, or any handle on it to turn it. That edits the rule."


class StatePlot(LinkedPlot):
    """``problem`` says why the regions that were asked for cannot be shown.

    A task with one feature has the agent's action on the vertical axis.
    """

    problem_changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("State space", workspace)
        self.problem = ""
        self.sections: list[Section] = []
        self._view: object = None
        self._comparing = False
        self._grip: Grip | None = None
        self.picture = shading.Layer(workspace, "regions", self._set_problem)
        self.veil = shading.Layer(workspace, "fading", self._set_problem)
        self._bands, self.borders = ShapesItem(), ShapesItem()
        self.unrecorded = ShapesItem()
        self._highlight, self._handles = pg.PlotCurveItem(antialias=True), pg.ScatterPlotItem()
        for depth, item in (
            (-3, self.picture),
            (-2, self.veil),
            (-1, self._bands),
            (-0.5, self.unrecorded),
            (3.5, self.borders),
            (7, self._highlight),
            (8, self._handles),
        ):
            self.add_overlay(item, depth)
        self.live = LiveStates(self, workspace, self._place)
        self._reslice = Deferred(self, self._draw_slice)

        selection = workspace.selection
        workspace.session.rule_changed.connect(self._follow_rule)
        selection.slice_changed.connect(self._follow_slice)
        selection.states_changed.connect(self._frame_shown)
        self.getViewBox().sigRangeChanged.connect(self._reslice.request)
        theme().changed.connect(self._reslice.request)
        self._draw_if_shown()

    def _blank(self, message: str) -> None:
        self._view, self.sections = None, []
        self.picture.erase()
        self.veil.erase()
        super()._blank(message)

    def _draw(self, explanation: Explanation) -> None:
        workspace, (features, points) = self._workspace, self._columns(explanation)
        self.show_features(*features)
        self._comparing = self._should_compare()
        if self._comparing:
            classes = disagreement_classes(workspace)
        else:
            classes = state_classes(workspace, by_cluster=False), boundary_class(workspace)
        self._scatter(jittered(points, features), *classes)
        self._frame(afresh=self._wanted != self._view)
        self._view = self._wanted
        self._draw_slice()
        self.live.move()

    @property
    def _wanted(self) -> object:
        selection = self._workspace.selection
        return selection.axes, selection.output, [selection.features_of(i) for i in selection.axes]

    @property
    def _features(self) -> list[Feature]:
        selection = self._workspace.selection
        across, up = selection.axes
        second = as_feature(selection.on_show) if up == across else selection.columns[up]
        return [selection.columns[across], second]

    def _columns(self, explanation: Explanation) -> tuple[list[Feature], Array]:
        return self._features, self._place(explanation.states, agent_actions(self._workspace))

    def _place(self, states: Array, actions: Array) -> Array:
        selection = self._workspace.selection
        points = selection.coordinates(states, selection.axes)
        if len(set(selection.axes)) == 1:
            points[:, 1] = actions[:, selection.output]
        return points

    def _frame(self, afresh: bool) -> None:
        shown, points = self._workspace.selection.shown, self.points
        if shown:
            actions = agent_actions(self._workspace)[:1]
            points = np.vstack([points, self._place(shown[0][None], actions)])
        self.frame(with_bands(points, self._features), afresh)

    def _frame_shown(self) -> None:
        if self.current:
            self._frame(afresh=self._workspace.selection.shown is not None)

    def _should_compare(self) -> bool:
        workspace = self._workspace
        return workspace.selection.shading == "disagreement" and workspace.session.rule is not None

    def _follow_rule(self) -> None:
        if self._comparing or self._should_compare():
            self._redraw.request()
        self._draw_slice()

    def _follow_slice(self) -> None:
        (self._redraw if self._comparing != self._should_compare() else self._reslice).request()

    def _draw_slice(self) -> None:
        self._reslice.stop()
        self._show_grip(None)
        session, selection = self._workspace.session, self._workspace.selection
        if not (self.current and self.isVisible() and self._wanted == self._view):
            return
        assert session.explanation
        low, high = np.array(self.getViewBox().viewRange()).T
        rule, visited = session.rule, session.explanation.states
        canvas = shading.Canvas(selection.plane(), low, high, rule, selection.output, visited)
        self.sections = canvas.plane.sections(rule, selection.output, low, high) if rule else []
        line = (theme().colours.text, 0.85)
        lines = [Shape(section.corners, outline=line) for section in self.sections]
        self.borders.set_shapes(lines, canvas.rectangle)

        self._bands.set_shapes(_band_edges(self._features, low, high), canvas.rectangle)
        self.unrecorded.set_shapes(unrecorded_shapes(self._workspace, low, high), canvas.rectangle)

        self._set_problem("")
        if picture := self._picture(canvas):
            self.picture.draw((self._view, selection.shading), canvas, picture)
        else:
            self.picture.erase()
        # Regions that are the whole rule hold wherever they are drawn, so they do not fade.
        whole = rule and selection.shading == "rule" and canvas.plane.is_whole(rule, canvas.output)
        if picture and not whole:
            surface = theme().colours.surface
            self.veil.draw((self._view, surface), canvas, shading.veil_picture(canvas, surface))
        else:
            self.veil.erase()

    def _picture(self, canvas: shading.Canvas) -> shading.Picture | None:
        session, selection = self._workspace.session, self._workspace.selection
        assert session.loaded
        if selection.shading != "rule" and session.unconfirmed_code:
            self._set_problem("This needs the agent, whose code has not been allowed to run.")
            return None
        if selection.shading != "agent" and session.rule is None:
            return None
        agent = session.loaded.agent
        if selection.shading == "disagreement":
            return shading.disagreement_picture(canvas, agent, agent_actions(self._workspace))
        policy = agent if selection.shading == "agent" else None
        if isinstance(selection.on_show, Amount):
            return shading.output_picture(canvas, policy, colour_range(self._workspace))
        return shading.action_picture(canvas, policy)

    def _set_problem(self, problem: str) -> None:
        if problem:
            self.picture.hide()
        if problem != self.problem:
            self.problem = problem
            self.problem_changed.emit()

    def _grip_at(self, position: Array) -> Grip | None:
        session, selection = self._workspace.session, self._workspace.selection
        if not (session.editable and session.rule) or selection.lasso:
            return None
        return grip_at(self, self.sections, position)

    def _point_at(self, position: Array | None) -> None:
        super()._point_at(position)
        self._show_grip(None if position is None else self._grip_at(position))

    def _begin_gesture(self, position: Array) -> Gesture | None:
        grip, plane = self._grip_at(position), self._workspace.selection.plane()
        return BorderDrag(self, self._workspace, grip, plane) if grip else None

    def _show_grip(self, grip: Grip | None) -> None:
        if grip is self._grip:
            return
        self._grip, colours = grip, theme().colours
        self._highlight.setVisible(grip is not None)
        self._handles.setVisible(grip is not None)
        self.setToolTip(_DRAG_TIP if grip else "")
        self.viewport().setCursor(grip.cursor if grip else Qt.CursorShape.ArrowCursor)
        if grip:
            pen = pg.mkPen(colours.accent, width=2.5)
            self._highlight.setData(*grip.section.corners.T, pen=pen)
            x, y = grip.handles.T
            self._handles.setData(x=x, y=y, size=10, pen=pen, brush=colours.surface)


def _band_edges(features: list[Feature], low: Array, high: Array) -> list[Shape]:
    """Gaps between the bands of each category, if few are in view."""
    edges = []
    for axis, feature in enumerate(features):
        inside = [code - 0.5 for code in levels(feature)[1:] if low[axis] < code - 0.5 < high[axis]]
        for place in inside if len(inside) < _MOST_BANDS else ():
            ends = np.where(np.arange(2) == axis, place, [low, high])
            edges.append(Shape(ends, outline=(theme().colours.surface, 1), width=2.5))
    return edges
