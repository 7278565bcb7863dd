"""A method and a format of agent work in the window once they are registered."""

import json

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog

from shapline.engine.agents.agent import LoadedAgent
from shapline.engine.agents.network import Layer, NetworkAgent
from shapline.engine.agents.readers import READERS, Reader, register_reader
from shapline.engine.methods.registry import METHODS, Method, register_method
from shapline.engine.projects.archive import load_project
from shapline.engine.rules.parse import parse_rule
from shapline.engine.tasks.naming import unnamed_choice
from shapline.engine.tasks.task import Task
from shapline.gui.dialogs.environment import EnvironmentDialog
from shapline.gui.panels.method import MethodPanel
from shapline.gui.panels.rule import RulePanel


def read_weights(source):
    weights = np.array(json.loads(source.content()), np.float32)
    layer = Layer(weights, np.zeros(len(weights), np.float32))
    task = Task.flat(weights.shape[1], [unnamed_choice(len(weights))])
    return LoadedAgent(source.entry.stem, NetworkAgent("toy", task, (layer,)), None)


def fit_stumps(dataset, oracle, evaluator):
    for test in ("s0 > 0", "s2 + s3 > 0"):
        yield parse_rule(f"if {test}: a1 else: a0", oracle.task)


def test_a_toy_reader_and_a_toy_method(launch, qtbot, tmp_path, monkeypatch):
    for registry, name in ((READERS, "toy"), (METHODS, "stumps")):
        monkeypatch.setitem(registry, name, None)  # So that it is taken out again.
    register_reader(Reader("toy", (".toy",), read_weights))
    register_method(Method("stumps", "two guesses", fit_stumps, default_budget=40_000))
    (tmp_path / "lean.toy").write_text("[[0, 0, 0, 0], [0.2, 0.5, 1, 1]]")
    user = launch()

    user.click("Open…")
    assert "*.toy" in user.dialog(QFileDialog).selectedNameFilter()
    user.give_file(tmp_path / "lean.toy")
    if user.session.loaded.environment is None:
        user.click("OK", user.dialog(EnvironmentDialog))
        user.settle()
    assert user.session.baseline.mean == 500

    panel = user.find(MethodPanel)
    offered = {panel.method.itemData(index) for index in range(panel.method.count())}
    assert offered == {name for name, method in METHODS.items() if not method.baseline}
    qtbot.keyClick(panel.method, Qt.Key.Key_End)
    assert panel.description.text() == "Two guesses." and "40,000" in panel.budget.text()
    user.extract()
    rule = user.find(RulePanel)
    assert "if pole_angle + pole_angular_velocity > 0:" in rule.text.toPlainText()
    assert rule.size_note.text() == "2 terms · stumps"

    user.choose("File", "Save")
    user.give_file(tmp_path / "toy.shapline")
    assert load_project(tmp_path / "toy.shapline").chosen.method == "stumps"
