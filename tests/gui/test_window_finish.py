"""Themes, layout, keyboard, accessibility and saved plots."""

import csv
from collections import Counter
from dataclasses import replace

import pytest
from PySide6.QtCore import QByteArray, QPoint, Qt
from PySide6.QtGui import QAccessible, QAction, QColor, QContextMenuEvent, QImage, QPainter
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSlider,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QDockWidget,
    QLabel,
    QLineEdit,
    QScrollBar,
    QTabBar,
    QTabWidget,
    QWidget,
)

from shapline.cli.app import run
from shapline.engine.methods.registry import METHODS
from shapline.gui.dialogs.environment import EnvironmentDialog
from shapline.gui.panels.results import ResultsPanel
from shapline.gui.plots.marks import BOUNDARY
from shapline.gui.plots.state import StatePlot
from shapline.gui.theme import DARK, LIGHT, theme
from shapline.gui.widgets.containers import Foldout

CONTROLS = QAbstractButton | QComboBox | QAbstractSpinBox | QLineEdit | QAbstractSlider


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    path = tmp_path_factory.mktemp("finish") / "car.shapline"
    arguments = ["example:ppo-MountainCar-v0", "--method", "paper", "--feature-names", "=1+1,v"]
    small = ["--count", "1500", "--episodes", "10", "--budget", "20000", "--workers", "1"]
    assert run(["extract", *arguments, *small, "-o", str(path)]) == 0
    return path


def is_part(widget):
    """Whether it is a piece of one of Qt's own controls."""
    whole = isinstance(widget.parentWidget(), QComboBox | QAbstractSpinBox | QTabBar | QDockWidget)
    return whole or isinstance(widget, QScrollBar) or widget.objectName().startswith("qt_")


def lapses(top):
    for widget in top.findChildren(QWidget):
        stop = widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not widget.focusProxy()
        if is_part(widget) or isinstance(widget, QLabel) or widget.window() is not top:
            continue
        spoken = QAccessible.queryAccessibleInterface(widget).text(QAccessible.Text.Name)
        name = spoken if isinstance(widget, QAbstractButton) else widget.accessibleName()
        where = f"{type(widget).__name__} {name!r} in {type(widget.parentWidget()).__name__}"
        if (stop or isinstance(widget, CONTROLS)) and not name:
            yield f"{where} has no accessible name"
        if isinstance(widget, CONTROLS) and not widget.toolTip() and name not in ("OK", "Cancel"):
            yield f"{where} has no tooltip"


def pages(user):
    """Shows each page of each set of tabs in turn."""
    for tabs in user.window.findChildren(QTabWidget):
        for outer in user.window.findChildren(QTabWidget):
            for index in range(outer.count()):
                if outer.widget(index) is tabs or outer.widget(index).isAncestorOf(tabs):
                    outer.setCurrentIndex(index)
        for index in range(tabs.count()):
            tabs.setCurrentIndex(index)
            user.settle()
            yield


def test_every_control_is_named_explained_and_reached_by_tab(user, qtbot, project):
    user.open(project)
    window = user.window
    window.activateWindow()
    for foldout in window.findChildren(Foldout):
        foldout.button.setChecked(True)
    missed = set()
    for _ in pages(user):
        reached = set()
        for _ in range(90):
            window.focusNextChild()
            reached.add(window.focusWidget())
        missed |= {
            f"{type(each).__name__} {each.accessibleName() or each.toolTip()}"
            for each in window.findChildren(QWidget)
            if isinstance(each, CONTROLS) or hasattr(each, "table")
            if each.isVisible() and each.isEnabled() and not is_part(each) and each not in reached
            if not (isinstance(each, QAbstractButton) and each.group())
        }
    assert sorted(missed) + list(lapses(window)) == []
    user.choose("Agent", "Environment…")
    assert list(lapses(user.dialog(EnvironmentDialog))) == []


def test_tab_goes_from_a_title_through_its_page_before_the_sidebars(user):
    user.open()
    window, tabs = user.window, user.window.tabs
    window.activateWindow()
    for index in range(1, tabs.count()):
        tabs.setCurrentIndex(index)
        user.settle()
        tabs.tabBar().setFocus()
        inside = []
        while window.focusNextChild() and window.focusWidget() is not tabs.tabBar():
            inside.append(tabs.currentWidget().isAncestorOf(window.focusWidget()))
        assert sum(inside) > 1 and inside == sorted(inside, reverse=True), tabs.tabText(index)


def test_agents_of_other_shapes_follow_one_another(user, project, monkeypatch):
    monkeypatch.setitem(METHODS, "paper", replace(METHODS["paper"], default_budget=10_000))
    user.open()
    user.extract()
    user.workspace.document.mark_clean(None)
    for _ in pages(user):  # The last of each stays in view, such as the inspector.
        user.window.tabs.setCurrentIndex(0)
    for source, features in ((project, 2), ("example:sac-Pendulum-v1", 3), (project, 2)):
        user.workspace.player.seek(30)
        user.open(source)
        assert user.workspace.player.track(0).states.shape[1] == features


def test_shortcuts_are_unique_and_work(user, qtbot):
    actions = user.window.findChildren(QAction)
    keys = Counter(key.toString() for action in actions for key in action.shortcuts())
    assert [key for key, uses in keys.items() if key and uses > 1] == []
    user.window.activateWindow()
    user.wait(user.window.isActiveWindow)
    qtbot.keyClick(user.window, Qt.Key.Key_4, Qt.KeyboardModifier.ControlModifier)
    assert user.window.tabs.tabText(user.window.tabs.currentIndex()) == "Stress"
    places = []
    for _ in range(3):
        qtbot.keyClick(user.window, Qt.Key.Key_F6)
        places.append(user.window.focusWidget().mapTo(user.window, QPoint()).x())
    assert places[1] < places[2] < places[0]
    user.choose("Help", "Keyboard shortcuts")
    assert ("Extract", "Ctrl+R") in user.dialog().findChildren(QWidget)[0].table()[1]


def test_the_theme_follows_the_system_unless_one_is_chosen(user, monkeypatch):
    hints, plot = QApplication.styleHints(), user.find(StatePlot)

    def switch(scheme):
        # The offscreen platform has no scheme of its own to change.
        monkeypatch.setattr(type(hints), "colorScheme", lambda _: scheme)
        hints.colorSchemeChanged.emit(scheme)
        return [
            each.grab().toImage().pixelColor(3, 3).name() for each in (plot, user.window.menuBar())
        ]

    try:
        assert switch(Qt.ColorScheme.Dark) == [DARK.surface] * 2
        assert switch(Qt.ColorScheme.Light) == [LIGHT.surface] * 2
        user.choose("View", "Theme", "Light")
        assert switch(Qt.ColorScheme.Dark) == [LIGHT.surface] * 2
    finally:
        monkeypatch.undo()
        theme().set_mode("system")


def test_the_layout_is_kept_and_reset(launch):
    def docks(user):
        user.settle()
        return [user.window.findChild(QDockWidget, name) for name in ("Set-up", "Rule")]

    user = launch()
    left, right = docks(user)
    usual = left.width()
    user.choose("View", "Rule panel")
    user.choose("View", "Move panels")
    assert left.titleBarWidget() is None
    user.window.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, left)
    user.window.resizeDocks([left], [usual + 60], Qt.Orientation.Horizontal)
    user.settle()
    user.window.close()

    user = launch()
    left, right = docks(user)
    assert not right.isVisible() and left.x() > 0
    user.choose("View", "Reset layout")
    left, right = docks(user)
    assert right.isVisible() and (left.x(), left.width()) == (0, usual)
    user.window.close()
    user.workspace.preferences.setValue("docks", QByteArray(b"rubbish"))
    assert all(dock.isVisible() for dock in docks(launch()))


def test_plots_are_saved_and_the_chosen_rule_has_a_whole_ring(user, qtbot, project, tmp_path):
    user.open(project)
    for plot in (
        user.find(ResultsPanel).returns.content,
        user.find(ResultsPanel).agreement.content,
    ):
        centre = plot.position(user.session.trade_off.candidates[0])
        assert plot.getViewBox().sceneBoundingRect().adjusted(9, 9, -9, -9).contains(centre)

    plot = user.find(StatePlot)
    spot = plot.rect().center()
    click = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, spot, plot.mapToGlobal(spot))
    QApplication.postEvent(plot.viewport(), click)
    user.wait(QApplication.activePopupWidget)
    user.choose("Save as PNG image…", within=QApplication.activePopupWidget())
    user.give_file(tmp_path / "plot.png")
    for name in ("plot.svg", "plot.csv"):
        user.choose("File", "Save plot", f"{plot.accessibleName()}…")
        user.give_file(tmp_path / name)

    picture = QImage(str(tmp_path / "plot.png"))
    drawing = QImage(picture.size(), QImage.Format.Format_RGB32)
    drawing.fill(QColor("black"))
    with QPainter(drawing) as painter:
        QSvgRenderer(str(tmp_path / "plot.svg")).render(painter)
    assert picture.width() == 2 * plot.width()
    assert (tmp_path / "plot.svg").read_text("utf-8").count("<image") < 5, "points are vectors"
    assert user.pixels(drawing, BOUNDARY) == pytest.approx(user.pixels(picture, BOUNDARY), rel=0.3)
    assert user.pixels(picture, BOUNDARY) > 50
    with (tmp_path / "plot.csv").open(encoding="utf-8-sig", newline="") as stream:
        header, *rows = csv.reader(stream)
    assert any(name.startswith("'=1+1") for name in header)
    assert len(rows) >= len(user.session.explanation.states)

    for _ in pages(user):
        for each in user.window.findChildren(QWidget):
            if hasattr(each, "table") and each.isVisible() and not getattr(each, "message", ""):
                header, rows = each.table()
                assert {len(row) for row in rows} == {len(header)}, each.accessibleName()
