"""What must not be lost, hidden or mistaken for something else."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pyqtgraph as pg
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QApplication

from shapline.engine.insight.colours import action_colour
from shapline.engine.projects.archive import load_project
from shapline.engine.rules.parse import parse_rule
from shapline.gui.dialogs.environment import EnvironmentDialog
from shapline.gui.dialogs.export import ExportDialog
from shapline.gui.panels.elsewhere import ElsewhereNotice
from shapline.gui.panels.held import HeldSliders
from shapline.gui.panels.method import MethodPanel
from shapline.gui.panels.results import ResultsPanel
from shapline.gui.panels.spaces import SpacesPanel
from shapline.gui.plots.colouring import cluster_marks
from shapline.gui.plots.dots import Dots
from shapline.gui.plots.marks import BOUNDARY, BOUNDARY_MARK, action_mark
from shapline.gui.plots.shapley import ShapleyPlot
from shapline.gui.widgets.code import CodeEdit


def limit_steps(user, steps):
    user.choose("Agent", "Environment…")
    user.type(user.dialog(EnvironmentDialog).max_steps, steps)
    user.click("OK", user.dialog(EnvironmentDialog))
    user.settle()


def test_results_outlast_a_change_of_environment_and_say_so(user, tmp_path):
    user.open_plant()
    user.extract()
    session, notice = user.session, user.find(ElsewhereNotice)
    rule, card = session.rule, session.scorecard
    session.add_result(session.result)
    limit_steps(user, "5")
    assert session.rule.shape == rule.shape and session.analysis and len(session.results) == 2
    assert session.scorecard is None and session.baseline.mean == 10
    assert "in plant.py:Plant. There" in notice.text.text() and "agent 40.0" in notice.text.text()
    assert user.find(ResultsPanel).runs.currentText().endswith("scored elsewhere")
    assert "measured elsewhere" in user.find(ResultsPanel).reason.text()
    user.choose("File", "Save")
    user.give_file(tmp_path / "moved.shapline")
    saved = load_project(tmp_path / "moved.shapline").chosen
    assert (saved.scorecard, saved.scored_elsewhere.scorecard.agent.mean) == (None, 40)

    user.click("Score all 2 again here")
    user.settle()
    assert [result.scorecard.agent.mean for result in session.results] == [10, 10]
    assert not notice.isVisible() and user.workspace.document.modified
    limit_steps(user, "0")
    assert session.scorecard is card and not session.extraction.elsewhere

    # Clusters of one action are told apart.
    run = session.extraction
    first, second = run.analysis.clusterings
    clusters = np.arange(len(first.clusters)) % 4
    first = replace(first, clusters=clusters, cluster_actions=np.array([0.0, 0, 2, 2]))
    run = replace(run, analysis=replace(run.analysis, clusterings=(first, second)))
    session.add_result(replace(session.result, extraction=run))
    user.settle()
    colours = [mark.colour for mark in cluster_marks(user.workspace)]
    assert colours[::2] == [action_colour(0), action_colour(2)] and len(set(colours)) == 4
    assert all(user.pixels(user.find(ShapleyPlot), colour) > 5 for colour in colours)
    assert user.find(SpacesPanel).legend.text().count("cluster&nbsp;2") == 2


def test_advanced_settings_show_while_closed_and_stay_with_their_agent(user):
    user.open_plant()
    panel, extractor = user.find(MethodPanel), user.workspace.extractor
    user.click("Advanced", panel)
    user.type(panel.budget, "4000")
    user.type(panel.seed, "7")
    user.click("Advanced", panel)
    assert panel.advanced.summary.text() == "Step budget: 4,000 · Seed: 7"
    assert panel.advanced.summary.isVisible() and extractor.settings.budget == 4000
    user.open_plant()
    assert (extractor.settings.budget, extractor.settings.seed) == (None, 0)
    assert not panel.advanced.summary.isVisible()


def test_the_keyboard_comes_back_after_an_export(user, tmp_path):
    user.open_plant()
    user.session.edit_rule(parse_rule("a0: a1\na1: a0", user.session.task))
    box = user.find(CodeEdit)
    user.window.activateWindow()
    user.qtbot.mouseClick(box.viewport(), Qt.MouseButton.LeftButton)
    user.wait(box.hasFocus)
    user.click("Export…")
    dialog = user.dialog(ExportDialog)
    focus = user.window.focusWidget()
    user.settle()
    user.click("Save…", dialog)
    user.give_file(tmp_path / "rule.txt")
    assert focus and QApplication.focusWidget() is focus


def test_held_features_stay_on_their_circle(user, monkeypatch):
    monkeypatch.setattr("shapline.gui.model.extractor._STATES_FOR_A_TYPED_RULE", 200)
    monkeypatch.setattr("shapline.gui.model.scorer.TRIAL_EPISODES", 2)
    user.open("example:sac-Pendulum-v1")
    user.session.edit_rule(parse_rule("torque = cos_angle - speed", user.session.task))
    user.wait(lambda: user.session.explanation)
    selection = user.workspace.selection
    selection.set_axes(1, 2)
    user.settle()
    assert user.find(SpacesPanel).held.text() == "cos_angle follows sin_angle"
    user.click("Sliders")
    user.settle()
    user.qtbot.keyClick(user.find(HeldSliders).sliders[0], Qt.Key.Key_Home)
    assert selection.held[0] < 0 and np.hypot(*selection.held[:2]) == pytest.approx(1)
    assert selection.plane().states(np.array([(0.6, 3)]))[0] == pytest.approx((-0.8, 0.6, 3))


def test_boundary_points_leave_the_data_in_sight(qtbot, user_pixels):
    plot, points = pg.PlotWidget(background="w"), np.random.default_rng(0).random((3000, 2))
    qtbot.addWidget(plot)
    plot.resize(200, 200)
    plot.setRange(xRange=(0, 1), yRange=(0, 1))
    seen = []
    for mark in (action_mark(0), BOUNDARY_MARK):
        plot.addItem(dots := Dots(5, 1), ignoreBounds=True)
        dots.set_points(points, {mark: np.ones(len(points), bool)})
        seen.append(user_pixels(plot, action_colour(0)))
    assert seen[1] > seen[0] / 2 and user_pixels(plot, BOUNDARY) > 100


def test_no_two_of_many_actions_look_alike():
    colours = np.array([QColor(action_colour(score)).getRgb()[:3] for score in range(24)])
    assert min(np.linalg.norm(a - b) for a, b in combinations(colours, 2)) > 45
