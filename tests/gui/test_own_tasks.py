"""A task with named sensors, a category and two outputs, by pointing and clicking."""

import runpy
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont
from PySide6.QtWidgets import QApplication, QLineEdit, QMessageBox

from shapline.engine.checks import effort
from shapline.engine.rules.parse import parse_rule
from shapline.gui.dialogs.environment import EnvironmentDialog
from shapline.gui.dialogs.form import PickDialog
from shapline.gui.dialogs.names import NamesDialog
from shapline.gui.panels.agent import AgentPanel
from shapline.gui.panels.checks import ChecksPanel
from shapline.gui.panels.evidence import EvidencePanel
from shapline.gui.panels.rule import RulePanel
from shapline.gui.panels.scorecard import ScorecardPanel
from shapline.gui.theme import theme

PLANT = Path(__file__).with_name("plant.py")
SAMPLES = Path(__file__).parents[1] / "projects" / "samples" / "release-1"
CTRL, LEFT = Qt.KeyboardModifier.ControlModifier, Qt.MouseButton.LeftButton
UNNAMED = """\
let shortfall = 50 - water_C  # Set by the caretaker.
output0:
    if mode == 1:
        a0
    elif shortfall > 0:
        a2
    else:
        a1
output1:
    if not door:
        a1
    else:
        a0"""
NAMED = """\
let shortfall = 50 - tank  # Set by the caretaker.
burner:
    if mode == away:
        off
    elif shortfall > 0:
        full
    else:
        low
vent:
    if not door:
        open
    else:
        shut"""


def paste(user, text):
    box = user.find(RulePanel).text
    QApplication.clipboard().setText(text)
    for key in (Qt.Key.Key_A, Qt.Key.Key_V):
        user.qtbot.keyClick(box, key, CTRL)
    return box


def type_names(user, table, row, names, column=0):
    """Click a cell, and type down the list from there."""
    cell = table.visualItemRect(table.item(row, column)).center()
    user.qtbot.mouseClick(table.viewport(), LEFT, pos=cell)
    for name in names:
        field = next(each for each in table.findChildren(QLineEdit) if each.isVisible())
        user.type(field, name)
        user.qtbot.keyClick(field, Qt.Key.Key_Return)
        user.qtbot.wait(1)


def add_check(user, given, then):
    user.window.commands.new_check.trigger()
    panel = user.find(ChecksPanel)
    user.type(panel.given, given)
    user.type(panel.then, then)
    user.click("Check", panel)
    user.settle()
    assert not panel.problem.text()
    return panel.views[-1]


def test_a_task_is_chosen_named_edited_checked_exported_and_reopened(user, tmp_path):
    user.choose("File", "Open…")
    user.give_file(PLANT)
    user.click("OK", user.dialog(PickDialog))
    user.settle()
    user.click("From a file…", user.dialog(EnvironmentDialog))
    user.give_file(PLANT)
    assert user.dialog(PickDialog).choice.currentText() == "Plant"
    user.click("OK", user.dialog(PickDialog))
    user.click("OK", user.dialog(EnvironmentDialog))
    user.settle()
    agent = user.find(AgentPanel)
    assert user.session.baseline.mean == 40 and agent.task.text() == "4 features, 2 choices"
    assert "water_C (°C): 0 to 100" in agent.task.toolTip()

    box = user.find(RulePanel).text
    for number, line in enumerate(UNNAMED.split("\n")):  # The box supplies the indentation.
        if number:
            user.qtbot.keyClick(box, Qt.Key.Key_Return)
        user.qtbot.keyClicks(box, line.strip())
    assert box.toPlainText() == UNNAMED
    user.wait(lambda: not user.workspace.scorer.busy)
    # The rule ignores the wind, which shuts the vent at a quarter of all steps.
    burner, vent = user.workspace.scorer.scores.card.output_agreement
    assert burner == 1 and 0.65 < vent < 0.85
    shown = user.find(ScorecardPanel).by_output.text().split()
    assert shown[-4:] == ["output0", "100.0%,", "output1", f"{vent:.1%}"]
    assert add_check(user, "mode == 1", "output0 == a0").answer.text().startswith("It holds")

    user.click("Name the outputs and actions…")
    dialog = user.dialog(NamesDialog)
    type_names(user, dialog.outputs, 0, ["burner", "off", "low", "full", "vent", "shut", "shut"])
    type_names(user, dialog.features, 4, ["home", "away", "boost", "shortfall"])
    user.click("OK", dialog)
    assert "'shut' twice" in dialog.problem.text()
    type_names(user, dialog.outputs, 6, ["open"])
    user.click("OK", dialog)
    assert "defines shortfall" in dialog.problem.text()
    type_names(user, dialog.features, 7, ["tank"])
    type_names(user, dialog.features, 8, ["knots"], column=1)
    user.click("OK", dialog)
    assert box.toPlainText() == NAMED and agent.naming.isHidden()
    assert user.session.checks == (("mode == 1", "burner == off"),)

    user.click("Export…")
    user.settle()
    user.click("Save…")
    user.give_file(tmp_path / "rule.py")
    observation = {"door": 0, "mode": 2, "water_C": np.array([30.0]), "wind_mps": np.array([3.0])}
    assert list(runpy.run_path(tmp_path / "rule.py")["act"](observation)) == [2, 1]

    task = user.session.task
    user.choose("File", "Save")
    user.give_file(tmp_path / "plant.shapline")
    user.choose("Agent", "Environment…")
    user.type(user.dialog(EnvironmentDialog).max_steps, "5")
    user.click("OK", user.dialog(EnvironmentDialog))
    user.settle()
    assert user.session.baseline.mean == 10 and user.session.task == task
    user.open(tmp_path / "plant.shapline")
    user.click("Don't save", user.dialog(QMessageBox))
    user.settle()
    user.click("Don't run it", user.dialog(QMessageBox))
    assert user.session.task == task and task.features[3].unit == "knots"
    assert box.toPlainText() == NAMED
    user.wait(lambda: user.find(EvidencePanel).tabs.tabText(1) == "Checks · 1 of 1 hold")


def test_hints_can_be_typed_and_an_unknown_is_neither_a_pass_nor_a_failure(user, monkeypatch):
    monkeypatch.setattr(effort, "MOST_OPERATIONS", 20_000)
    user.open_plant()
    box = user.find(RulePanel).text
    paste(user, box.hint.split("\n\n")[1])
    assert user.session.rule and not user.workspace.editor.fault
    user.choose("Edit", "Check a statement")
    panel = user.find(ChecksPanel)
    add_check(user, panel.given.placeholderText(), panel.then.placeholderText())
    user.click("Remove", panel)

    # A square is never negative, but no bound that is linear in both features shows it.
    square = "water_C^2 - 2*water_C*wind_mps + wind_mps^2"
    paste(user, f"a0:\n if {square} >= -1e-9: a1\n else: a0\na1: a0")
    view = add_check(user, "", "output0 == a1")
    assert view.answer.text().startswith("It is unknown")
    assert view.answer.property("role") == "warning"
    assert user.find(EvidencePanel).tabs.tabText(1) == "Checks · 0 of 1 hold, 1 unknown"
    assert user.workspace.selection.state is None


def test_new_words_stand_out_only_where_they_are_the_languages(user):
    user.open_plant()
    lines = [
        "let angle = abs(water_C)",
        "let in = angle(angle, wind_mps)",
        "a0:",
        "    if mode in (0, 2) and in > 0: a2",
        "    else: a0",
        "a1:",
        "    a1",
    ]
    box = paste(user, "\n".join(lines))

    def words(line, looks):
        ranges = box.document().findBlockByNumber(line).layout().formats()
        return [lines[line][r.start : r.start + r.length] for r in ranges if looks(r.format)]

    def accented(style):
        return style.foreground().color() == QColor(theme().colours.accent)

    def tinted(style):
        return style.background().style() != Qt.BrushStyle.NoBrush

    assert words(0, accented) == ["let", "abs"] and words(1, accented) == ["let", "angle"]
    assert words(3, accented) == ["if", "in", "and"]
    assert words(2, lambda style: style.fontWeight() == QFont.Weight.Bold) == ["a0"]
    assert [words(line, tinted) for line in range(2, 7)] == [[], ["a2"], ["a0"], [], ["a1"]]


def test_released_projects_open_and_take_new_names(user):
    for path in sorted(SAMPLES.glob("*.shapline")):
        user.window.commands.opening.open(str(path))
        user.wait(lambda path=path: user.workspace.document.path == path)
        session, states = user.session, user.session.explanation.states
        assert user.window.windowTitle().startswith(path.name) and not user.workspace.editor.fault
        actions = session.rule.act(states)
        user.choose("Agent", "Names and units…")
        dialog = user.dialog(NamesDialog)
        for table, name in ((dialog.features, "first"), (dialog.outputs, "drive")):
            table.item(0, 0).setText(name)
        user.click("OK", dialog)
        rule = parse_rule(user.find(RulePanel).text.toPlainText(), session.task)
        assert (session.task.feature_names[0], session.task.output_names[0]) == ("first", "drive")
        np.testing.assert_array_equal(rule.act(states), actions)
        user.workspace.document.mark_clean(None)


def test_a_counterexample_among_discrete_states_is_shown_as_its_category(user):
    user.open(SAMPLES / "discrete-observation.shapline")
    paste(user, "if s5 > 0: a1 else: a0")
    assert add_check(user, "", "a0").answer.text().startswith("It fails")
    assert user.workspace.selection.state.tolist() == [5]
