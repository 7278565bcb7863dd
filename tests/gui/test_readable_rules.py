"""The rule in words, its quantities' names, refits, and before and after."""

import re
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QApplication, QLabel

from shapline.engine.agents.opening import open_agent
from shapline.engine.agents.rule_agent import RuleAgent
from shapline.engine.core.workers import WorkerPool
from shapline.engine.exports.formats import FORMATS
from shapline.engine.methods.registry import METHODS, Method
from shapline.engine.projects.archive import load_project
from shapline.engine.projects.project import Project
from shapline.engine.rules.parse import parse_rule
from shapline.engine.rules.text import format_rule
from shapline.engine.scores.scoring import score_rule
from shapline.gui.dialogs.export import ExportDialog
from shapline.gui.model.editor import Editor
from shapline.gui.model.session import Session
from shapline.gui.model.tasks import Tasks
from shapline.gui.panels.annotations import tip_for
from shapline.gui.panels.change import ChangePanel
from shapline.gui.panels.evidence import EvidencePanel
from shapline.gui.panels.method import MethodPanel
from shapline.gui.panels.refit import RefitBar
from shapline.gui.panels.results import ResultsPanel
from shapline.gui.panels.rule import RulePanel
from shapline.gui.panels.scorecard import ScorecardPanel
from shapline.gui.panels.words import WordsView
from shapline.gui.theme import theme

Key, LEFT, CTRL = Qt.Key, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ControlModifier
HEATING = """\
let chill = 60 - water_C  # mine
a0:
    if mode == 1:
        a0
    elif chill > 70:
        a0
    elif chill > 0:
        a2
    else:
        a1
a1:
    if not door and wind_mps < 12!:
        a1
    else:
        a0"""
LEAN = "let lean = s2 + 0.5*s3  # lean on\nif lean > 0:\n    a1\nelse:\n    a0"


@pytest.fixture(scope="module")
def loaded():
    with WorkerPool(0) as pool:
        return open_agent("example:ppo-CartPole-v1", pool)


def write(user, text):
    """Paste over the rule, as a step of its own."""
    user.window.activateWindow()
    box = user.find(RulePanel).text
    box.setFocus()
    user.wait(box.hasFocus)
    user.workspace.editor._typed = None
    QApplication.clipboard().setText(text)
    for key in (Key.Key_A, Key.Key_V):
        user.qtbot.keyClick(box, key, CTRL)
    return box


def calm(user):
    user.wait(lambda: user.workspace.tasks.idle and not user.workspace.scorer.busy)


def double_click(user, view, word):
    cursor = view.document().find(word)
    cursor.setPosition(cursor.selectionStart() + 1)
    at = view.cursorRect(cursor).center() + QPoint(1, 0)
    user.qtbot.mouseDClick(view.viewport(), LEFT, pos=at)


def enter(user, field, name):
    assert field.isVisible() and field.hasFocus()
    user.type(field, name)
    user.qtbot.keyClick(field, Key.Key_Return)


def figures(user):
    cells = user.find(ChangePanel).cells
    return {name: tuple(label.text() for label in pair) for name, pair in cells.items()}


def test_each_branch_has_its_sentence_its_share_and_lights_up_in_playback(user, qtbot):
    user.open_plant()
    box, words = write(user, HEATING), user.find(WordsView)
    calm(user)
    assert not words.isVisible()
    qtbot.keyClick(box, Key.Key_F4)
    assert words.isVisible()
    _, mode, water, _ = user.session.explanation.states.T
    heats = (mode != 1) & (water < 60)
    rows = words.cells()
    assert len(rows) == 7 and "chill" in rows[0][0]
    assert rows[1][1:] == [f"{np.mean(mode == 1):.0%}", "100%"]
    assert rows[2][1] == box.notes[6].text == "never fires"
    assert rows[3][1:] == [f"{heats.mean():.0%}", f"{np.mean(water[heats] < 50):.0%}"]
    assert box.notes[8].text == f"{heats.mean():.0%} of steps"
    assert rows[3][0] in tip_for(user.workspace, 7, 6, "elif")

    assert not (words.lit() or box.lit)
    dark = user.pixels(words, theme().colours.accent)
    for step in range(1, 12):
        qtbot.keyClick(box, Key.Key_BracketRight, CTRL)
        door, mode, water, wind = user.workspace.player.track(1).states[step]
        first, line = (1, 3) if mode == 1 else (3, 7) if water < 60 else (4, 9)
        second, other = (5, 12) if not door and wind < 12 else (6, 14)
        assert words.lit() == [first, second]
        assert box.lit == {line, line + 1, other, other + 1}
        shown = float(box.notes[1].text.split()[0].replace("−", "-"))
        assert shown == pytest.approx(60 - water, rel=0.01)
    assert user.pixels(words, theme().colours.accent) > dark + 20

    write(user, HEATING.replace("70", "20"))
    calm(user)
    assert words.cells()[2][1].endswith("%") and "above 20" in words.cells()[2][0]
    write(user, HEATING + " oops")
    assert not (box.lit or box.notes)

    user.window.resize(1900, 1040)
    user.wait(lambda: not user.find(EvidencePanel).tabs.isTabVisible(2))
    assert words.isVisible() and user.find(ScorecardPanel).isVisible()


def test_a_new_name_goes_everywhere_and_can_be_undone(user, qtbot, loaded, tmp_path):
    user.session.load(Project(loaded, (), 0, (("lean > 0.1", "push_right"),)), ("nothing",))
    box, panel, words = write(user, LEAN), user.find(RulePanel), user.find(WordsView)
    double_click(user, box, "s3")
    assert panel.name_field.isHidden()
    double_click(user, box, "lean")
    enter(user, panel.name_field, "pole_angle")
    assert "the name of a feature" in panel.refusal.text() and box.toPlainText() == LEAN
    enter(user, panel.name_field, "tipping")
    assert box.toPlainText() == LEAN.replace("lean", "tipping").replace("# tipping", "# lean")
    assert box.hasFocus() and panel.refusal.isHidden() and user.find(ChangePanel).isHidden()
    assert user.session.checks == (("tipping > 0.1", "push_right"),)
    assert user.workspace.selection.columns[-1].name == "tipping"

    qtbot.keyClick(box, Key.Key_Z, CTRL)
    assert (box.toPlainText(), user.session.checks) == (LEAN, (("lean > 0.1", "push_right"),))
    box.moveCursor(QTextCursor.MoveOperation.End)
    qtbot.keyClick(box, Key.Key_F2)
    qtbot.keyClicks(panel.name_field, "never")
    qtbot.keyClick(panel.name_field, Key.Key_Escape)
    assert box.toPlainText() == LEAN and box.hasFocus()
    qtbot.keyClick(box, Key.Key_F2)
    enter(user, panel.name_field, "a <b>")
    qtbot.keyClick(box, Key.Key_F4)
    user.settle()
    assert '"a <b>"' in words.cells()[1][0]
    double_click(user, words, '"a <b>"')
    enter(user, words.name_field, "toppling")
    assert user.session.checks == (("toppling > 0.1", "push_right"),)

    user.click("Export…")
    dialog = user.dialog(ExportDialog)
    for name in ("text", "python", "c", "json", "latex"):
        dialog.formats.setCurrentIndex(list(FORMATS).index(name))
        user.settle()
        assert "toppling" in dialog.preview.toPlainText()
    dialog.close()
    user.choose("File", "Save")
    user.give_file(tmp_path / "named.shapline")
    saved = load_project(tmp_path / "named.shapline")
    assert (saved.chosen.rule.column_names[-1], saved.checks) == ("toppling", user.session.checks)


def test_an_edit_and_a_refit_show_before_and_after_and_go_back(user, qtbot):
    user.open_plant()
    session, extractor = user.session, user.workspace.extractor
    extractor.settings = replace(extractor.settings, budget=6000)
    box, change = write(user, HEATING), user.find(ChangePanel)
    first = session.rule
    assert change.isHidden()
    write(user, HEATING.replace("chill > 0", "chill > 25"))
    calm(user)
    spec, agent, pool = session.loaded.environment, session.loaded.agent, user.workspace.pool
    cards = [score_rule(spec, agent, rule, range(20), pool) for rule in (first, session.rule)]
    assert figures(user) == {
        "Return": tuple(f"{card.rule.mean:.1f}" for card in cards),
        "Acts alike": tuple(f"{card.agreement:.1%}" for card in cards),
        "Terms": (str(first.terms), str(first.terms + 1)),
    }
    assert change.seeds.text() == "20 trial seeds"
    user.click("Go back")
    assert box.toPlainText() == HEATING and change.isHidden()

    user.click("to agent")
    assert box.isReadOnly() and session.rule == first
    user.click("Cancel", user.find(RefitBar))
    assert (box.toPlainText(), len(session.results)) == (HEATING, 1)
    user.click("to agent")
    calm(user)
    assert session.result.method == "faithful, refitted" and "wind_mps < 12!" in box.toPlainText()
    # The agent heats fully below 50 degrees.
    assert session.rule.act([[0, 0, 48, 5], [0, 0, 52, 5]])[:, 0].tolist() == [2, 1]
    before, after = figures(user)["Return"]
    assert before == f"{cards[0].rule.mean:.1f}" and float(after) > float(before)
    assert change.cells["Return"][1].property("role") == "gain"

    card = session.scorecard
    session.rename_quantity("chill", "cold")
    assert session.scorecard is card and session.extraction.rule == session.rule
    user.click("Go back")
    assert (box.toPlainText(), session.current, len(session.results)) == (HEATING, 0, 2)

    extractor.settings = replace(extractor.settings, budget=10_000_000)
    user.click("to return")
    user.wait(lambda: session.trade_off and session.trade_off.candidates)
    user.click("Stop", user.find(RefitBar))
    calm(user)
    assert session.result.method == "tuned, refitted"
    user.click("Undo")
    assert box.toPlainText() == HEATING


def test_a_refit_that_cannot_run_says_why_beside_the_text(user, loaded):
    user.open_plant()
    panel = user.find(RulePanel)
    box = write(user, text := "a0:\n if water_C < 40: a2 else: a1\na1: a0")
    write(user, pinned := text.replace("40", "40!"))  # The same rule, but for its mark.
    assert "40!" in format_rule(user.session.rule)
    spans = box.document().findBlockByNumber(1).layout().formats()
    marked = [s for s in spans if s.format.background().color() == theme().colours.warning_fill]
    assert [(span.start, span.length) for span in marked] == [(14, 3)]
    assert "refit keeps" in tip_for(user.workspace, 2, 15, "40!")
    user.click("to agent")
    user.wait(panel.refusal.isVisible)
    assert "no free number" in panel.refusal.text() and box.toPlainText() == pinned
    write(user, text)
    assert panel.refusal.isHidden()
    calm(user)

    user.session.load(Project(replace(loaded, environment=None), (), 0))
    write(user, LEAN)
    user.click("to return")
    assert "needs an environment" in panel.refusal.text()
    user.session.load(Project(replace(loaded, agent=RuleAgent(user.session.rule)), (), 0))
    write(user, LEAN)
    user.click("to agent")
    assert "no agent to fit to" in panel.refusal.text()
    calm(user)
    shown = [each.text() for each in user.window.findChildren(QLabel) if each.isVisible()]
    assert "Rule before" in shown
    # The chooser's heading and the refusal are about the agent that is missing.
    assert {text for text in shown if re.search(r"(?i)\bagent\b", text)} == {
        "Agent",
        panel.refusal.text(),
    }


def test_going_back_passes_over_half_typed_text(loaded):
    session = Session()
    editor = Editor(session, Tasks())
    session.load(Project(loaded, (), 0))
    whole, half = "if s2 > 0.25: a1 else: a0", "if s2 > 0.2: a1 else: a0"
    session.edit_rule(parse_rule(whole, loaded.task), text=whole)
    session.edit_rule(parse_rule(half, loaded.task), text=half)
    session.edit_rule(None, merge=True, text="if s2 > : a1 else: a0")
    editor.type("if s2 > 1: a1 else: a0")
    session.go_back()
    assert editor.text == whole and session.before is None and session.can_redo


def fit_guesses(dataset, oracle, evaluator):
    yield parse_rule("if s0 > 0: a0 else: a1", oracle.task)
    if evaluator.settings.form != "plain":
        yield parse_rule("highest of:\n a0: 0\n a1: s2 + s3", oracle.task)


def test_the_form_is_chosen_and_each_remark_offers_the_other(launch, qtbot, monkeypatch):
    method = Method("guess", "two guesses", fit_guesses, default_budget=20_000, has_forms=True)
    monkeypatch.setitem(METHODS, "guess", method)
    user = launch()
    user.open()
    panel, extractor = user.find(MethodPanel), user.workspace.extractor
    assert panel.form.isHidden() and panel.description.text() == METHODS["paper"].description
    qtbot.keyClick(panel.method, Key.Key_End)
    qtbot.keyClick(panel.form, Key.Key_Down)
    assert panel.form.isVisible() and extractor.settings.form == "plain"
    qtbot.keyClick(panel.method, Key.Key_Up)
    assert (extractor.settings.method, extractor.settings.form) == ("paper", None)
    qtbot.keyClick(panel.method, Key.Key_End)
    qtbot.keyClick(panel.form, Key.Key_Up)
    user.extract()
    scores, found = user.find(ScorecardPanel), user.session.extraction
    assert "Plainness would cost" in scores.remarks.text() and "--" not in scores.remarks.text()
    assert user.find(ResultsPanel).reason.text() == f"Why this rule: {found.trade_off.reason}"

    user.click("Show that plain rule")
    assert user.session.rule.form == "plain" and user.session.extraction is found
    assert scores.offer.isHidden()
    qtbot.keyClick(panel.form, Key.Key_Down)
    user.extract()
    assert user.session.rule.form == "plain" and "is any good" in scores.remarks.text()
    user.click("Extract in the scores form")
    user.settle()
    assert user.session.extraction.settings == replace(found.settings, form="scores")
    assert user.session.scorecard.rule.mean > 400 and scores.offer.isHidden()
