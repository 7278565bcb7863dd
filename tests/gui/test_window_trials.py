"""Compare, Stress and the paper's experiment."""

from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QMessageBox

from shapline.engine.methods.registry import METHODS
from shapline.engine.rules.parse import parse_rule
from shapline.gui.panels.compare import ComparePanel
from shapline.gui.panels.experiment import ExperimentPanel
from shapline.gui.panels.stress import StressPanel
from shapline.gui.plots.marks import BOUNDARY, action_mark
from shapline.gui.theme import LIGHT

RULE = "if pole_angle + pole_angular_velocity > 0:\n  push_right\nelse:\n  push_left\n"


def texts(table):
    columns = range(table.columnCount())
    return [[table.item(r, c).text() for c in columns] for r in range(table.rowCount())]


def test_agents_and_rules_side_by_side(user, qtbot, tmp_path):
    user.choose("View", "Compare")
    panel = user.find(ComparePanel)
    assert "Open an agent" in panel.plot.message and not panel.add.isEnabled()
    user.open()
    user.choose("View", "Compare")
    user.settle()
    (tmp_path / "=left.txt").write_text("push_left")
    (tmp_path / "other.txt").write_text("if altitude > 0:\n  a0\nelse:\n  a1")
    for name in ("=left.txt", "other.txt"):
        user.click("Add a file…")
        user.give_file(tmp_path / name)
    assert "other.txt, line 1" in str(user.errors.pop())
    user.click("OK", user.dialog(QMessageBox))
    panel.example.menu().actions()[0].trigger()
    user.settle()

    agent, left, other = texts(panel.figures)
    assert agent[:4] == ["ppo-CartPole-v1", "—", "500.0", "0.0"] and other[0] == "a2c-CartPole-v1"
    assert 8 < float(left[2]) < 11 and left[5].startswith("−49")
    assert user.pixels(panel.plot, LIGHT.accent) > 20 and user.pixels(panel.plot, LIGHT.text) > 20
    assert [row[2] for row in panel.plot.table()[1]] == [*range(10_000, 10_010)] * 3

    cell = panel.figures.visualItemRect(panel.figures.item(1, 0)).center()
    qtbot.mouseClick(panel.figures.viewport(), Qt.MouseButton.LeftButton, pos=cell)
    qtbot.keyClick(panel.figures, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    assert QApplication.clipboard().text().splitlines()[1].startswith("'=left.txt\t0\t")
    user.click("Remove", panel)
    assert [row[0] for row in texts(panel.figures)] == ["ppo-CartPole-v1", "a2c-CartPole-v1"]
    user.open("example:dqn-CartPole-v1")
    assert len(user.workspace.comparison.rows) == 2
    user.open("example:dqn-MountainCar-v0")
    assert len(user.workspace.comparison.rows) == 1


def test_a_sweep_of_the_poles_length(user, qtbot):
    user.open()
    user.choose("View", "Stress")
    user.settle()
    panel = user.find(StressPanel)
    assert "Extract a rule first" in panel.plot.message and not panel.run.isEnabled()
    user.session.set_rule(parse_rule(RULE, user.session.task))
    qtbot.keyClicks(panel.factor, "length")
    assert "polemass_length" in panel.meaning.text()
    user.click("Advanced", panel)
    for field, text in (
        (panel.count, "2"),
        (panel.episodes, "4"),
        (panel.low, "0,5"),
        (panel.high, "9"),
    ):
        user.type(field, text)
    user.click("Run sweep")
    user.settle()
    usual, long = panel.plot.table()[1]
    assert (
        usual[:2] == [0.5, 500] and long[0] == 9 and long[2] <= long[1] <= long[3] and long[1] < 400
    )
    assert panel.verdict.isVisible() and user.pixels(panel.plot, LIGHT.accent) > 20

    for text in ("lots", "0.1"):
        user.type(panel.high, text)
        qtbot.keyClick(panel.high, Qt.Key.Key_Return)
        user.settle()
        assert text in str(user.errors.pop()) and panel.plot.table()[1] == [usual, long]
        user.click("OK", user.dialog(QMessageBox))
    user.session.set_rule(parse_rule("push_left", user.session.task))
    assert "another rule" in panel.verdict.text()


def test_the_papers_experiment(user, monkeypatch):
    monkeypatch.setitem(METHODS, "paper", replace(METHODS["paper"], default_budget=10_000))
    extractor = user.workspace.extractor
    extractor.settings = replace(extractor.settings, states=300, episodes=10)
    user.choose("Run", "Reproduce the paper's experiment")
    user.settle()
    panel = user.find(ExperimentPanel)
    assert panel.isVisible() and "claim of a smaller spread" in panel.claim.text()
    replicates = iter(user.workspace.experiment.replicates)
    for report in panel.reports:
        assert {row[0] for row in texts(report.boundaries)} == {"DQN", "PPO", "A2C"}
        for row, replicate in zip(texts(report.scores), replicates, strict=False):
            spread = replicate.extraction.scorecard.rule.returns.std()
            assert float(row[5]) == pytest.approx(spread, abs=0.051)
        for plot in report.plots["ppo"]:
            assert min(user.pixels(plot, each) for each in (BOUNDARY, action_mark(0).colour)) > 3
    poles, cars = (texts(report.published.table) for report in panel.reports)
    printed = "−0.5 s0 − 0.687 s1 − 1.09 s2 − s3 − 0.018"
    assert list(poles[0]) == ["DQN, published", printed, "500.0", "0.0", "level, at 500"]
    assert [row[0][5:] for row in poles] == ["published", "ours"] * 3
    assert [row[1] for row in cars if "published" in row[0]] == [
        "0.013 s0 − s1 + 0.0033",
        "0.35 s0 − s1 − 0.3",
        "0.003 s0 − s1 − 0.12",
    ]
    # In raw units these two never arrive.
    converted = [float(row[2].replace("−", "-")) for row in cars if "converted" in row[0]]
    assert len(converted) == 2 and min(converted) > -180
    assert panel.reports[1].published.differences.text().count("the two rules take") == 3
    assert len(panel.reports) == 2 and user.session.loaded is None
