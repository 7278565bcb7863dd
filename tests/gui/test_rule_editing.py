import json

import numpy as np
import pytest
from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QTextCursor
from PySide6.QtWidgets import QApplication, QMenu

from shapline.cli.app import run
from shapline.engine.agents.opening import open_agent
from shapline.engine.checks.renaming import renamed_check
from shapline.engine.core.workers import WorkerPool
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.exports.formats import FORMATS
from shapline.engine.projects.archive import load_project
from shapline.engine.projects.project import Project, Result
from shapline.engine.projects.versions import installed_versions
from shapline.engine.rules.parse import parse_rule
from shapline.engine.tasks.features import Feature
from shapline.engine.tasks.outputs import Choice
from shapline.engine.tasks.task import Task
from shapline.gui.dialogs.export import ExportDialog
from shapline.gui.model.editor import Editor
from shapline.gui.model.session import Session
from shapline.gui.model.tasks import Tasks
from shapline.gui.panels.checks import ChecksPanel
from shapline.gui.panels.evidence import EvidencePanel
from shapline.gui.panels.rule import RulePanel
from shapline.gui.panels.scorecard import ScorecardPanel
from shapline.gui.plots.marks import action_mark
from shapline.gui.plots.state import StatePlot

CTRL = Qt.KeyboardModifier.ControlModifier
PAPER = """\
# CartPole-v1
if 0.193*cart_position + 0.523*cart_velocity + pole_angle + pole_angular_velocity > 0.0014:
    push_right
else:
    push_left"""


@pytest.fixture(scope="module")
def loaded():
    with WorkerPool(0) as pool:
        return open_agent("example:ppo-CartPole-v1", pool)


@pytest.fixture
def box(user, loaded):
    """The rule's text box, for an agent that may not run: these tests need no episodes."""
    user.session.load(Project(loaded, (), 0), unconfirmed_code=("nothing",))
    return focused(user)


def focused(user):
    user.window.activateWindow()
    box = user.find(RulePanel).text
    box.setFocus()
    user.wait(box.hasFocus)
    return box


def type_lines(qtbot, box, text):
    """As a person types: the box supplies the indentation."""
    for number, line in enumerate(text.split("\n")):
        if number:
            qtbot.keyClick(box, Qt.Key.Key_Return)
        qtbot.keyClicks(box, line.strip())


def paste(qtbot, box, text):
    QApplication.clipboard().setText(text)
    qtbot.keyClick(box, Qt.Key.Key_A, CTRL)
    qtbot.keyClick(box, Qt.Key.Key_V, CTRL)


def retype(user, box, old, new):
    user.qtbot.wait(1100)  # After a pause, typing is a new step for Undo.
    box.moveCursor(QTextCursor.MoveOperation.Start)
    assert box.find(old)
    user.qtbot.keyClicks(box, new)


def test_the_papers_rule_scores_500_and_undo_mends_a_flip(user, qtbot, tmp_path, capsys):
    user.open()
    box, card, scorer = focused(user), user.find(ScorecardPanel), user.workspace.scorer
    returns = card.cells["Return"][1]
    type_lines(qtbot, box, PAPER)
    assert box.toPlainText() == PAPER
    user.wait(lambda: not scorer.busy)
    assert (returns.text(), card.episodes.text()) == ("500.0 ± 0.0", "20 trial episodes")
    assert scorer.scores.card.rule.seeds.max() < 10_000 and user.session.scorecard is None

    retype(user, box, ">", "<")
    assert card.verdict.text().startswith("Stale")
    user.wait(lambda: not scorer.busy)
    assert float(returns.text().split()[0]) < 15 and "worse" in card.verdict.text()
    user.settle()
    assert user.workspace.player.track(1).length < 15
    qtbot.keyClick(box, Qt.Key.Key_Z, CTRL)
    assert (box.toPlainText(), returns.text()) == (PAPER, "500.0 ± 0.0")

    user.click("Score on the report seeds")
    user.settle()
    assert (returns.text(), card.episodes.text()) == ("500.0 ± 0.0", "100 fresh episodes")
    qtbot.keyClick(box, Qt.Key.Key_Y, CTRL)
    assert "<" in box.toPlainText() and user.session.scorecard is None
    qtbot.keyClick(box, Qt.Key.Key_Z, CTRL)
    assert user.session.scorecard.rule.seeds[0] == 10_000
    retype(user, box, "0.0014", "0.0014")  # By way of other rules, back to the one with a report.
    assert card.episodes.text() == "100 fresh episodes" and box.toPlainText() == PAPER

    qtbot.keyClick(box, Qt.Key.Key_S, CTRL)
    user.give_file(tmp_path / "typed.shapline")
    options = ["--json", "--workers", "1", "--episodes", "5"]
    assert run(["evaluate", str(tmp_path / "typed.shapline"), *options]) == 0
    assert json.loads(capsys.readouterr().out)["mean"] == 500


def test_a_rule_typed_before_any_run_is_drawn_and_its_report_has_versions(user, qtbot):
    user.window.commands.opening.open(
        "example:ppo-CartPole-v1", EnvSpec("CartPole-v1", max_steps=100)
    )
    user.settle()
    paste(qtbot, focused(user), PAPER)
    plot = user.find(StatePlot)
    user.wait(lambda: plot.sections)
    assert user.pixels(plot, action_mark(0).colour) > 30
    user.choose("Run", "Score on the report seeds")
    user.wait(lambda: user.session.scorecard)
    assert user.session.result.versions == installed_versions()


def test_a_mistake_is_marked_where_it_is_and_the_last_rule_stands(user, qtbot, box):
    paste(qtbot, box, "IF −1 < Pole_Angle :\r\n\tPUSH_LEFT # 🙂\r\n else: push_right")
    panel, rule = user.find(RulePanel), user.session.rule
    assert rule.act([[0, 0, 0, 0], [0, 0, -2, 0]]).tolist() == [[0], [1]]
    retype(user, box, "push_right", "push_rihgt")
    user.wait(panel.fault.isVisible)
    assert panel.fault.text().startswith("Line 3, column 8: There is no action 'push_rihgt'")
    assert box.extraSelections()[0].cursor.selectedText() == "push_rihgt"
    assert user.session.rule == rule
    qtbot.keyClick(box, Qt.Key.Key_F8)
    qtbot.keyClicks(box, "a1")
    assert panel.fault.isHidden() and not box.extraSelections()


def test_the_box_indents_hangs_wrapped_lines_and_lists_names(user, qtbot, box):
    nested = "if s0 > 0:\n    if s1 > 0:\n        a0\n    else:\n        a1\nelif s2 > 0:\n    a0"
    type_lines(qtbot, box, nested + "\nelse:\n")
    qtbot.keyClick(box, Qt.Key.Key_Space, CTRL)
    menu = user.dialog(QMenu)
    qtbot.keyClick(menu, Qt.Key.Key_Up)
    qtbot.keyClick(menu, Qt.Key.Key_Return)
    assert box.toPlainText() == nested + "\nelse:\n    push_right"

    paste(qtbot, box, PAPER)
    test, action = (box.document().findBlockByNumber(line) for line in (1, 2))
    cursor = QTextCursor(test)
    cursor.setPosition(test.position() + test.layout().lineAt(1).textStart())
    wrapped = box.cursorRect(cursor).x()
    cursor.setPosition(action.position() + 4)
    assert wrapped > box.cursorRect(cursor).x()


def test_drags_and_typing_share_one_history(loaded):
    session = Session()
    editor = Editor(session, Tasks())
    session.load(Project(loaded, (), 0))
    editor.type("if s0 >")
    editor.type("if s0 > 0: a0 else: a1  # mine")
    typed = session.rule
    for step in range(1, 5):
        dragged = parse_rule(f"if s0 > {step}: a0 else: a1", loaded.task)
        session.edit_rule(dragged, merge=step > 1)
    assert "cart_position > 4" in editor.text
    session.undo()
    assert session.rule == typed and editor.text.endswith("# mine")
    session.undo()
    assert (session.results, editor.text, session.can_undo) == ((), "", False)
    session.redo()
    session.redo()
    assert session.rule == dragged

    session.add_result(Result(None, typed, None))
    assert not session.can_undo
    session.choose(0)
    session.undo()
    assert len(session.results) == 2 and not session.can_undo


def add_check(user, given, then):
    panel = user.find(ChecksPanel)
    for field, text in ((panel.given, given), (panel.then, then)):
        field.selectAll()
        user.qtbot.keyClicks(field, text)
    user.qtbot.keyClick(panel.then, Qt.Key.Key_Return)
    user.settle()


def test_checks_are_decided_saved_and_rerun(user, qtbot, box, tmp_path):
    paste(qtbot, box, PAPER + "  # from the paper")
    qtbot.keyClick(box, Qt.Key.Key_K, CTRL)
    panel, tabs = user.find(ChecksPanel), user.find(EvidencePanel).tabs
    assert panel.given.hasFocus()
    add_check(user, "s2 > 5", "push_right")
    assert "No state meets pole_angle > 5" in panel.problem.text() and not panel.views

    add_check(user, "s2 > 0.1 and s3 > 0", "push_right")
    state = user.workspace.selection.state
    assert panel.views[0].answer.text().startswith("It fails")
    assert state[2] > 0.1 and state[3] > 0 and np.dot(state, [0.193, 0.523, 1, 1]) <= 0.0014
    user.click("Edit", panel)
    add_check(user, "s2 > 0.1 and s3 > 0 and s0 >= 0 and s1 >= 0", "push_right")
    assert panel.views[0].answer.text().startswith("It holds")
    assert tabs.tabText(1) == "Checks · 1 of 1 hold"
    assert user.workspace.selection.state is None

    retype(user, box, "0.0014", "3")
    assert panel.views[0].answer.text() == "Checking…"
    user.wait(lambda: tabs.tabText(1) == "Checks · 0 of 1 hold")
    checks, text = user.session.checks, box.toPlainText()
    user.window.commands.save.trigger()
    user.give_file(tmp_path / "checked.shapline")
    user.click("Remove", panel)
    assert not panel.views and user.window.isWindowModified()
    user.session.load(load_project(tmp_path / "checked.shapline"), ("nothing",))
    assert (user.session.checks, box.toPlainText()) == (checks, text)
    user.wait(lambda: panel.views[0].answer.text().startswith("It fails"))


def test_dead_branches_go_and_undo_brings_them_back(user, qtbot, box):
    paste(qtbot, box, text := "if s0 > 9: a0 elif s2 > 0: a1 else: a0")
    qtbot.keyClick(box, Qt.Key.Key_K, CTRL)
    user.click("Remove dead branches")
    user.settle()
    assert box.toPlainText().endswith("\nif pole_angle > 0:\n    push_right\nelse:\n    push_left")
    user.click("Undo")
    assert box.toPlainText() == text


def test_checks_follow_new_names():
    old = Task.flat([Feature("x"), Feature("y y")], [Choice("action", ("x", "stay"))])
    new = Task.flat([Feature("y y"), Feature("x")], [Choice("action", ("go", "if"))])
    check = renamed_check(('2*X+"y y" > 1 and z > 0', "x or stay"), old, new)
    assert check == ('2*"y y"+x > 1 and z > 0', 'go or "if"')


def test_every_format_is_previewed_copied_and_saved(user, qtbot, box, tmp_path, monkeypatch):
    paste(qtbot, box, PAPER)
    user.session.set_checks((("s2 > 0.1", "push_right"),))
    qtbot.keyClick(box, Qt.Key.Key_E, CTRL)
    dialog = user.dialog(ExportDialog)
    assert "no scores" in dialog.caveat.text()
    for index, name in enumerate(FORMATS):
        at = dialog.formats.tabRect(index).center()
        qtbot.mouseClick(dialog.formats, Qt.MouseButton.LeftButton, pos=at)
        user.settle()
        assert dialog.copy.isEnabled() == (name not in ("onnx", "c-fixed"))
        assert dialog.preview.toPlainText()
        assert ("there is none for" in dialog.preview.toPlainText()) == (name == "c-fixed")
        if name in ("text", "python", "c", "json", "latex"):
            user.click("Copy", dialog)
            assert "0.523" in QApplication.clipboard().text() == dialog.preview.toPlainText()
    assert "It fails" in dialog.preview.toPlainText()
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    user.click("Save and open…", dialog)
    user.give_file(tmp_path / "report.html")
    assert opened == [QUrl.fromLocalFile(tmp_path / "report.html")]
    assert "It fails" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_two_slashes_that_do_not_divide_are_warned_of(user, box):
    label = user.find(RulePanel).warnings
    paste(user.qtbot, box, "if pole_angle > cart_position // 2:\n push_right\nelse:\n push_left")
    assert user.session.rule.act(np.array([[1.0, 0, 0.7, 0]])).tolist() == [[0]]
    assert label.isVisible() and "Line 1, column 31: // does not divide" in label.text()
    paste(user.qtbot, box, box.toPlainText().replace("//", "/"))
    assert user.session.rule.act(np.array([[1.0, 0, 0.7, 0]])).tolist() == [[1]]
    assert not label.isVisible()
