"""The views of tasks with several outputs, categories or few states."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt

from shapline.engine.rules.parse import parse_rule
from shapline.engine.rules.text import format_rule
from shapline.engine.tasks.codec import Codec, Part
from shapline.engine.tasks.features import Feature
from shapline.engine.tasks.outputs import Choice
from shapline.engine.tasks.task import Task
from shapline.gui.panels.axes import AxesBar, OutputChooser
from shapline.gui.panels.importance import ImportancePanel
from shapline.gui.panels.inspector import InspectorPanel
from shapline.gui.panels.spaces import SpacesPanel
from shapline.gui.panels.states import StatesPanel
from shapline.gui.plots.marks import action_mark
from shapline.gui.plots.shapley import ShapleyPlot
from shapline.gui.plots.state import StatePlot

from .driving import (
    CONTROL,
    LEFT,
    SHIFT,
    Scripted,
    drag,
    pick,
    picture_at,
    pixels_of,
    rest,
    tick_texts,
)


def test_every_view_follows_the_chosen_output(user, boiler, load):
    vectors, space, panel = map(user.find, (ShapleyPlot, StatePlot, InspectorPanel))
    chooser, legend = user.find(OutputChooser), user.find(SpacesPanel).legend
    marks = [action_mark(score) for score in range(4)]
    assert len({mark.colour for mark in marks}) == len({mark.symbol for mark in marks}) == 4
    assert [user.pixels(vectors, mark.colour) > 30 for mark in marks] == [True, True, False, False]

    pick(user, chooser.choice, "fan")
    assert space.table()[0][1:4] == ("wind (m/s)", "lid", "agent's fan")
    for plot in (vectors, space):
        assert [user.pixels(plot, mark.colour) > 30 for mark in marks] == [False, False, True, True]
    assert "spin" in legend.text() and "off" not in legend.text()
    pick(user, user.find(AxesBar).score, "still")
    assert (vectors.points == user.session.explanation.values[:, 2:, 2]).all()
    row = int(boiler[:, 2].argmin())
    drag(space, space.to_pixels(space.points[row]))
    rest(user)
    assert panel.caption.text().endswith("fan") and panel.rule.remark.text() == "spin"
    assert [bar.name for bar in panel.preferences.bars] == ["still", "spin"]
    assert panel.features.bars[1].figures[0] == ("eco", "away", "boost")[int(boiler[row, 1])]

    user.click("Importance")
    for output, shares in (("valve", [0, 0, 1, 0]), ("burner", [0.6, 0.4, 0, 0])):
        pick(user, chooser.choice, output)
        for found in user.find(ImportancePanel).used.shares:
            assert found == pytest.approx(shares, abs=0.15)
    assert "shortfall = " in panel.branch.text() and "mode is " in panel.branch.text()
    load()
    assert not chooser.isVisible() and user.workspace.selection.output == 0


def test_a_category_has_named_bands_and_a_list(user, boiler):
    space, panel = user.find(StatePlot), user.find(SpacesPanel)
    pick(user, user.find(AxesBar).across, "water")
    assert tick_texts(space, "left") == ["eco", "away", "boost"]
    offsets = space.points[:, 1] - boiler[:, 1]
    assert offsets.std() > 0.1 and np.abs(offsets).max() < 0.5
    assert {row[2] for row in space.table()[1]} == {"eco", "away", "boost"}
    tints = ["#" + bytes(picture_at(space, (30, y))[:3]).hex() for y in (0.4, 0.6, 1.4, 1.6)]
    assert tints == [action_mark(action).colour for action in (1, 0, 0, 1)]
    drag(space, *pixels_of(space, (55, 2), (50, 2)))
    assert "if shortfall > 10 and" in format_rule(user.session.rule)

    pick(user, user.find(AxesBar).up, "wind")
    user.click("Sliders")
    rest(user)
    assert sorted(panel.sliders.lists) == [1, 3] and not panel.sliders.sliders
    for mode, borders in (("away", 0), ("boost", 1)):
        pick(user, panel.sliders.lists[1], mode)
        assert len(space.sections) == borders and f"mode = {mode}" in panel.held.text()


def test_a_small_discrete_task_has_a_table_linked_to_the_selection(user, present, load):
    cells = Task.flat([Feature.category("state", 12)], [Choice("action", ("left", "right"))])
    task = replace(cells, observation=Codec((Part.discrete(12),)))
    agent = Scripted(task, lambda rows: np.c_[rows < 6, rows >= 6].astype(float))
    states = np.arange(100.0)[:, None] % 10
    text = "if state in (5, 6, 7, 8, 9, 10):\n  right\nelse:\n  left"
    present(agent, states, np.ones((100, 1, 2)) * states[:, None], text)
    space, selection = user.find(StatePlot), user.workspace.selection
    assert tick_texts(space, "left") == ["left", "right"]
    drag(space, *pixels_of(space, (6.5, 0.55), (8.5, 1.4)), keys=CONTROL)

    user.click("Table")
    rest(user)
    panel = user.find(StatesPanel)
    view, (header, rows) = panel.view, panel.view.table()
    assert header == ["state", "agent", "rule", "≠", "visits"] and len(rows) == 12
    assert [row for row in rows if row[-2]] == [
        ("5", "left", "right", "≠", "10"),
        ("11", "right", "left", "≠", ""),
    ]
    assert [index.row() for index in view.selectionModel().selectedRows()] == [7, 8]
    assert user.pixels(view, action_mark(0).colour) > 50

    user.qtbot.mouseClick(panel.differing, LEFT, pos=QPoint(8, panel.differing.height() // 2))
    user.qtbot.mouseClick(
        view.viewport(), LEFT, pos=view.visualRect(view.rows.index(1, 0)).center()
    )
    rest(user)
    assert selection.state.tolist() == [11]
    inspector = user.find(InspectorPanel)
    assert inspector.rule.remark.text() == "left · unlike the agent"
    assert inspector.flip.text() == "right, if\n    state  11 → 5"
    user.qtbot.keyClick(view, Qt.Key.Key_Up, SHIFT)
    assert selection.rows.tolist() == list(range(5, 100, 10))
    user.session.edit_rule(parse_rule(text.replace("5, 6", "11, 6"), task))
    rest(user)
    assert view.table()[1] == [] and panel.note.text().startswith("They differ in 0 of 12")

    load()
    assert not panel.isVisible() and space.isVisible()
