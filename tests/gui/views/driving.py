"""A scripted agent, and working and reading the plots as a user does."""

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication

from shapline.engine.agents.agent import Agent
from shapline.engine.core.errors import ShaplineError
from shapline.gui.panels.axes import AxesBar
from shapline.gui.panels.spaces import SpacesPanel
from shapline.gui.plots.state import StatePlot

LEFT, NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
PLAIN, SHIFT = Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ShiftModifier
CONTROL = Qt.KeyboardModifier.ControlModifier
SLANTED = "if 0.5*s0 + s1 + 0.3*s2 > 0.1:\n  a1\nelse:\n  a0"


class Scripted(Agent):
    """Its scores are a function's."""

    def __init__(self, task, function):
        self.task, self.function = task, function
        self.calls, self.broken = 0, False

    def with_task(self, task):
        return Scripted(task, self.function)

    def scores(self, states):
        self.calls += 1
        if self.broken:
            raise ShaplineError("The agent broke.")
        return self.function(states)


def rest(user):
    """Wait for redraws, and for the work that they start."""
    user.qtbot.wait(10)
    user.settle()


def send(plot, kind, at, buttons=NO_BUTTON, keys=PLAIN):
    button, at = NO_BUTTON if kind == QEvent.Type.MouseMove else LEFT, QPointF(*at)
    event = QMouseEvent(kind, at, plot.viewport().mapToGlobal(at), button, buttons, keys)
    QApplication.sendEvent(plot.viewport(), event)


def drag(plot, start, *path, keys=PLAIN, release=True):
    send(plot, QEvent.Type.MouseMove, start)
    send(plot, QEvent.Type.MouseButtonPress, start, LEFT, keys)
    for at in path:
        send(plot, QEvent.Type.MouseMove, at, LEFT, keys)
    if release:
        send(plot, QEvent.Type.MouseButtonRelease, (start, *path)[-1], keys=keys)


def pixels_of(plot, *points):
    return plot.to_pixels(np.array(points, float))


def ring_at(ring):
    assert ring.isVisible()
    return np.ravel(ring.getData()).tolist()


def shade(user, steps):
    for _ in range(steps):
        user.qtbot.keyClick(user.find(SpacesPanel).shading, Qt.Key.Key_Down)
    rest(user)


def colour_at(plot, point):
    return plot.grab().toImage().pixelColor(QPoint(*pixels_of(plot, point)[0].round().astype(int)))


def picture_at(plot, point):
    cell = plot.picture.mapFromParent(QPointF(*point))
    return plot.picture.image[int(cell.x()), int(cell.y())]


def pick(user, choice, text):
    """Open a drop-down and click an entry."""
    user.qtbot.mouseClick(choice, LEFT)
    view = choice.view()
    place = view.visualRect(view.model().index(choice.findText(text), 0)).center()
    user.qtbot.mouseClick(view.viewport(), LEFT, pos=place)
    if view.isVisible():  # The list ignores a release that comes as quickly as a double click.
        user.qtbot.keyClick(view, Qt.Key.Key_Return)
    assert choice.currentText() == text
    rest(user)


def tick_texts(plot, side):
    axis = plot.getAxis(side)
    ((_, values),) = axis.tickValues(*axis.range, 300)
    return axis.tickStrings(values, 1, 1)


def retype(user, text):
    user.workspace.editor.type(text)
    rest(user)


def axis_names(user):
    bar, labels = user.find(AxesBar), user.find(StatePlot).table()[0][1:3]
    assert (bar.across.currentText(), bar.up.currentText()) == labels
    return labels
