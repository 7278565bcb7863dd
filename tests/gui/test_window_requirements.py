"""Requirements in the window, on a task whose violations can be counted by hand."""

import shlex
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt

from shapline.cli.app import run
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.projects.archive import load_project, update_project
from shapline.engine.rules.parse import parse_rule
from shapline.gui.panels.requirements import RequirementsPanel
from shapline.gui.panels.tally import RequirementTally
from shapline.gui.panels.watched import WatchedCard
from shapline.gui.theme import theme

TANK = """
import gymnasium as gym
import numpy as np

class Tank(gym.Env):
    metadata = {"feature_names": ["level"], "action_names": ["rest", "pump"]}
    observation_space = gym.spaces.Box(-99, 99, (1,), np.float64)
    action_space = gym.spaces.Discrete(2)

    def __init__(self, leak=1.0):
        self.leak = leak

    def reset(self, seed=None, options=None):
        self.level, self.steps = 10.0 + seed % 10, 0
        return np.array([self.level]), {}

    def step(self, action):
        self.level += 2 * action - self.leak
        self.steps += 1
        return np.array([self.level]), -float(action), self.steps == 12, False, {"cost": 3 * action}

def agent(states):
    return (states[:, 0] < 1).astype(int)
"""
REQUIRED = "always level >= 1.5"  # The agent goes below it on seeds that end in 0 to 3.


@pytest.fixture
def panel(user, tmp_path):
    (code := tmp_path / "tank.py").write_text(TANK)
    user.workspace.verifier.episodes = 10
    user.window.commands.opening.open(f"{code}:agent", EnvSpec(f"{code}:Tank"))
    user.settle()
    user.choose("View", "Requirements")
    panel = user.find(RequirementsPanel)
    user.type(panel.builder.value.lineEdit(), "1.5")
    assert panel.builder.text.text() == REQUIRED
    user.click("Add")
    verified(user)
    return panel


def verified(user):
    user.settle()  # A run that ends starts the verifier.
    user.wait(lambda: not (user.workspace.verifier.busy or user.workspace.scorer.busy))
    user.settle()
    return [label.text() for label in user.find(RequirementTally).rows[0][1:]]


def test_a_requirement_is_counted_watched_rechecked_and_saved(user, panel, qtbot, tmp_path):
    line = panel.views[0].lines[0]
    assert (line.count.text(), line.margin.text()) == ("4 of 10", "worst margin −1.5")
    assert line.bound.text() == "rate ≤ 69.7%"  # scipy.stats.beta.ppf(0.95, 5, 6) is 0.6965.
    user.type(panel.wanted, "0,1%")
    assert panel.needed.text() == "needs 2,995 clean episodes"
    user.type(panel.builder.text, "always levle > 0")
    qtbot.keyClick(panel.builder.text, Qt.Key.Key_Return)
    assert "level" in panel.builder.problem.text() and user.session.requirements == (REQUIRED,)

    player = user.workspace.player
    player.set_speed(1e-3)
    player.set_seed(10_007)
    user.settle()
    user.click("Watch worst", panel)
    user.settle()
    card = user.find(WatchedCard)
    assert (player.seed, player.step, player.playing) == (10_000, 9 - 3, True)
    assert card.plot.limits == [1.5] and card.plot.broken[0].tolist() == [9, 10, 11, 12]
    assert card.isVisible() and user.pixels(card.plot, theme().colours.bad) > 100
    player.pause()

    user.session.set_rule(parse_rule("if level < 3: pump else: rest", user.session.task))
    assert verified(user) == ["4 of 10", "0 of 10"] and user.workspace.verifier.trial
    qtbot.keyClicks(card.signal, "info")
    costs = [y for who, _, y in card.plot.table()[1] if who == "rule"]
    assert np.nansum(costs) == 3 * 2
    user.session.set_rule(parse_rule("if level < 2: pump else: rest", user.session.task))
    assert user.find(RequirementTally).rows[0][2].text() == "…"
    assert verified(user) == ["4 of 10", "4 of 10"]

    user.choose("View", "Requirements")
    panel.episodes.setValue(20)
    user.click("Verify")
    assert verified(user) == ["8 of 20", "8 of 20"]
    user.workspace.document.save(path := tmp_path / "tank.shapline")
    user.settle()
    update_project(path, lambda old: replace(old, checks=(("level < 0", "pump"),)))
    user.workspace.document.save(path)
    user.settle()
    saved = load_project(path)
    assert saved.verification_of(saved.chosen.rule).seeds[:5] == (10000, 10001, 10002, 10003, 10010)
    assert saved.checks == user.session.checks == (("level < 0", "pump"),)


def test_a_repair_and_a_search_for_its_failure(user, panel, qtbot, tmp_path, capsys):
    user.session.set_rule(parse_rule("if level < 2: pump else: rest", user.session.task))
    qtbot.keyClicks(panel.repair.start, "this")
    panel.repair.budget.setValue(8000)
    user.click("Repair")
    verified(user)
    counts, _, terms = ([each.text() for each in row[1:]] for row in panel.repair.change.rows)
    assert counts == ["4 of 10", "0 of 10"] and terms == ["2", "2"]

    search = panel.search
    user.wait(lambda: search.vary.findText("leak = 1") == 0)
    search.vary.activated.emit(0)
    user.type(search.ranges[0].high, "5")
    user.click("Search")
    user.settle()
    assert "Found a failure" in search.verdict.text() and len(search.plot.broken[0])
    user.workspace.document.save(tmp_path / "tank.shapline")
    user.settle()
    assert run([*shlex.split(search.command.text())[1:], "--workers", "1"]) == 1
    assert capsys.readouterr().out.split(".")[0] in search.verdict.text()
