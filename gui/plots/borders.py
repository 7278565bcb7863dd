"""Taking hold of one of the rule's borders in the state plot, and dragging it."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import Qt

from ...engine.core.arrays import Array
from ...engine.insight.dragging import shifted, turned
from ...engine.insight.slices import Section, Slice
from ..model.workspace import Workspace
from .linked import LinkedPlot

_REACH = 6  # Pixels.
_HANDLES = np.array([0.12, 0.88])  # Along the border.
_SHORTEST_TO_TURN = 60


@dataclass(frozen=True, eq=False)
class Grip:
    """A border under the pointer. ``handles`` (0 or 2, 2) turn it, and the rest of it slides."""

    section: Section
    handles: Array
    turning: bool

    @property
    def cursor(self) -> Qt.CursorShape:
        return Qt.CursorShape.OpenHandCursor if self.turning else Qt.CursorShape.SizeAllCursor


def grip_at(plot: LinkedPlot, sections: list[Section], position: Array) -> Grip | None:
    nearest, grip = float(_REACH), None
    for section in sections:
        start, end = plot.to_pixels(section.corners)
        length = float(np.hypot(*(end - start)))
        if length < 1:
            continue
        along = np.clip((position - start) @ (end - start) / length**2, 0, 1)
        distance = float(np.hypot(*(start + along * (end - start) - position)))
        if distance < nearest:
            shares = _HANDLES if section.turns and length >= _SHORTEST_TO_TURN else _HANDLES[:0]
            turning = bool((np.abs(shares - along) * length < 2 * _REACH).any())
            handles = plot.from_pixels(start + shares[:, None] * (end - start))
            nearest, grip = distance, Grip(section, handles, turning)
    return grip


class BorderDrag:
    """Every move edits the rule as it was at the start, and together they are one step to undo."""

    def __init__(self, plot: LinkedPlot, workspace: Workspace, grip: Grip, plane: Slice) -> None:
        assert workspace.session.rule
        self._plot, self._workspace, self._grip, self._plane = plot, workspace, grip, plane
        self._original = self._latest = workspace.session.rule
        self._edited = False

    def move(self, position: Array) -> None:
        session, section = self._workspace.session, self._grip.section
        if session.rule != self._latest:  # An undo or another result has taken its place.
            return
        point = self._plot.from_pixels(position)
        pixel = np.abs(self._plot.from_pixels(position + 1) - point)
        if self._grip.turning:
            pivot = section.corners.mean(axis=0)
            rule = turned(self._original, section, self._plane, pivot, point, pixel)
        else:
            rule = shifted(self._original, section, point, pixel)
        if rule != self._latest:
            self._workspace.selection.keep_axes()
            session.edit_rule(rule, merge=self._edited)
            self._latest, self._edited = rule, True

    def end(self, accepted: bool) -> None:
        session = self._workspace.session
        if self._edited and not accepted and session.rule == self._latest:
            session.edit_rule(self._original, merge=True)
