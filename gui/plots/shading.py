"""The pictures under the state plot, which are computed on a grid in the background."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QStyleOptionGraphicsItem, QWidget

from ...engine.core.arrays import Array
from ...engine.insight.maps import disagree, grid, remoteness
from ...engine.insight.preimages import preimages
from ...engine.insight.slices import Slice
from ...engine.rules.model import Rule
from ...engine.tasks.policy import Policy
from ..model.follower import Follower
from ..model.workspace import Workspace
from .marks import COLOUR_MAP, DISAGREES, action_mark

TINT = 0.2
"""The opacity of an action's region."""

_FINE, _COARSE = 160, 56
# Fading starts this many standard deviations from the nearest state, and is complete at that many.
_FADE, _VEIL = (0.3, 0.9), 0.7

Picture = Callable[[], Array]
"""Computes (size², 4) colours, in the order of `grid`."""


@dataclass(frozen=True, eq=False)
class Canvas:
    """The rectangle of a slice from ``low`` to ``high``, each (2,), for one output."""

    plane: Slice
    low: Array
    high: Array
    rule: Rule | None
    output: int
    visited: Array

    @property
    def rectangle(self) -> QRectF:
        return QRectF(*self.low, *(self.high - self.low))

    def states(self) -> tuple[Array, Array]:
        """The state at each point of the grid, and whether there is one with those values."""
        points = grid(self.low, self.high, _FINE)
        if self.rule is None:
            return self.plane.states(points), self.plane.possible(points)
        return preimages(self.plane, self.rule, self.output, points, self.visited)

    def decisions(self, agent: Policy | None) -> tuple[Array, Array]:
        """The agent's value of the output at each point, or else the rule's, and where known."""
        plane, rule, policy = self.plane, self.rule, agent or self.rule
        assert policy
        if rule and not agent and (plane.is_whole(rule, self.output) or not plane.turned(rule)):
            points = grid(self.low, self.high, _FINE)
            return plane.decisions(rule, self.output, points), plane.possible(points)
        states, found = self.states()
        return policy.act(np.where(found[:, None], states, plane.held))[:, self.output], found


class Layer(pg.ImageItem):
    """The last picture stays, where it belongs, until the next is ready."""

    def __init__(self, workspace: Workspace, name: str, on_problem: Callable[[str], None]) -> None:
        super().__init__()
        self._kind: object = None
        self._follower = Follower(workspace, name, self._take, on_problem)

    def draw(self, kind: object, canvas: Canvas, picture: Picture) -> None:
        """A picture of another ``kind`` would mislead, and goes at once."""
        if kind != self._kind:
            self.erase()
        self._kind = kind
        self._follower.request(lambda: (kind, canvas, picture()))

    def erase(self) -> None:
        self._kind = None
        self.hide()

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        super().paint(painter, option, widget)

    def _take(self, result: tuple[object, Canvas, Array]) -> None:
        kind, canvas, colours = result
        if kind == self._kind:
            size = round(len(colours) ** 0.5)
            self.setImage(colours.reshape(size, size, 4), autoLevels=False, rect=canvas.rectangle)
            self.show()


def action_picture(canvas: Canvas, agent: Policy | None) -> Picture:
    """Each action of a choice in its own colour: the agent's, or else the rule's."""
    span = canvas.plane.task.score_spans[canvas.output]
    palette = np.array([_rgba(action_mark(i).colour, TINT) for i in range(span.start, span.stop)])

    def picture() -> Array:
        actions, found = canvas.decisions(agent)
        return np.asarray(palette[actions.astype(int)] * found[:, None])

    return picture


def output_picture(canvas: Canvas, agent: Policy | None, span: tuple[float, float]) -> Picture:
    """An amount on the colour map: the agent's, or else the rule's."""
    palette = COLOUR_MAP.getLookupTable(nPts=256, alpha=True)
    palette[:, 3] = 115

    def picture() -> Array:
        values, found = canvas.decisions(agent)
        steps = np.interp(np.nan_to_num(values), span, (0, 255)).astype(int)
        return np.asarray(palette[steps] * found[:, None])

    return picture


def disagreement_picture(canvas: Canvas, agent: Policy, seen: Array) -> Picture:
    palette = np.array([_rgba(DISAGREES.colour, opacity) for opacity in (0, 1.5 * TINT)])

    def picture() -> Array:
        rule, (states, found) = canvas.rule, canvas.states()
        assert rule
        states[~found] = canvas.plane.held
        differ = disagree(rule.task, agent.act(states), rule.act(states), seen)[:, canvas.output]
        return np.asarray(palette[(differ & found).astype(int)])

    return picture


def veil_picture(canvas: Canvas, background: str) -> Picture:
    """The background's colour, over whatever lies far from the visited states."""
    palette = np.array([_rgba(background, opacity) for opacity in np.linspace(0, _VEIL, 64)])

    def picture() -> Array:
        points = grid(canvas.low, canvas.high, _COARSE)
        distances = remoteness(canvas.plane, points, canvas.visited, canvas.rule, canvas.output)
        return np.asarray(palette[np.interp(distances, _FADE, (0, 63)).astype(int)])

    return picture


def _rgba(name: str, opacity: float) -> Array:
    colour = QColor(name)
    return np.array([colour.red(), colour.green(), colour.blue(), 255 * opacity]).astype(np.uint8)
