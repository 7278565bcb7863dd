"""The ways in, and what the window does when something goes wrong."""

import ast
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QTextEdit

from shapline.engine.agents.examples import find_example
from shapline.engine.environments.spec import EnvSpec
from shapline.gui.dialogs.environment import EnvironmentDialog
from shapline.gui.dialogs.form import PickDialog
from shapline.gui.panels.agent import AgentPanel
from shapline.gui.panels.train import TrainPanel
from shapline.gui.wording import for_window

ROOT = Path(__file__).parents[2]
TOYS = ROOT / "tests" / "training" / "toy_environments.py"
PLANT = Path(__file__).with_name("plant.py")
FAULTS = {
    "exception": "the sensor fell off",
    "nan": "NaN",
    "hang": "did not answer for 4 seconds",
    "crash": "crashed (exit code 7)",
}


def dismiss(user):
    """The text of each message box, which is closed."""
    boxes = [box for box in user.window.findChildren(QMessageBox) if box.isVisible()]
    texts = [box.text() for box in boxes]
    for box in boxes:
        user.qtbot.keyClick(box, Qt.Key.Key_Escape)
    user.errors.clear()
    return texts


def test_sac_is_trained_stopped_and_explained(user, qtbot):
    user.choose("View", "Train")
    panel = user.find(TrainPanel)
    algorithms = panel.form.algorithm

    def offered(environment):
        user.type(panel.form.environment, environment)
        qtbot.keyClick(panel.form.environment, Qt.Key.Key_Return)
        user.settle()
        return [algorithms.itemText(index) for index in range(algorithms.count())]

    assert offered("Nowhere-v0") == ["DQN", "PPO", "A2C", "SAC"]
    user.click("Train", panel)
    user.settle()
    assert "Nowhere" in dismiss(user)[0] and panel.train.isEnabled()
    assert offered("CartPole-v1") == ["DQN", "PPO", "A2C"]
    qtbot.keyClicks(algorithms, "DQN")
    assert offered(f"{PLANT}:Plant") == ["PPO", "A2C"] and algorithms.currentText() == "PPO"
    assert offered("Pendulum-v1") == ["PPO", "A2C", "SAC"]
    qtbot.keyClick(algorithms, Qt.Key.Key_End)
    user.type(panel.form.steps, "20000")
    user.click("Options…", panel)
    dialog = user.dialog(EnvironmentDialog)
    user.type(dialog.max_steps, "10")
    user.click("OK", dialog)
    user.click("Advanced", panel)
    user.type(panel.form.hyperparameters, "learning_starts = 490")
    user.click("Train", panel)
    assert not panel.form.isEnabled()
    user.wait(lambda: user.workspace.trainer.curve or user.errors)
    user.click("Stop", panel)
    user.settle()
    assert "stopped" in panel.outcome.text() and user.pixels(panel.curve, "#4f56d6") > 5
    assert panel.curve.table()[1][-1][0] < 20_000
    user.click("Explain this agent")
    user.settle()
    assert user.session.loaded.environment == EnvSpec("Pendulum-v1", max_steps=10)
    assert user.window.tabs.currentIndex() == 0 and "±" in user.find(AgentPanel).score.text()


def test_an_onnx_output_is_asked_for(user, qtbot, tmp_path):
    onnx = pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    parser = pytest.importorskip("onnx.parser")
    model = parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        policy (float[n, 4] state) => (float[n, 2] wrong, float[n, 2] right)
        <float[4, 2] weights = {0, 0.2, 0, 0.5, 0, 1, 0, 1}> {
            right = MatMul(state, weights)
            wrong = Neg(right)
        }""")
    onnx.save(model, tmp_path / "policy.onnx")
    user.choose("File", "Open…")
    user.give_file(tmp_path / "policy.onnx")
    dialog = user.dialog(PickDialog)
    qtbot.keyClick(dialog.choice, Qt.Key.Key_Down)
    qtbot.keyClick(dialog, Qt.Key.Key_Return)
    user.settle()
    dialog = user.dialog(EnvironmentDialog)
    assert dialog.name.currentText() == "CartPole-v1"
    user.click("OK", dialog)
    user.settle()
    assert user.session.baseline.mean == 500


def test_a_folder_its_normalisation_and_the_recent_menu(user, tmp_path):
    # Statistics beside the agent would be found and tried unasked.
    folder, statistics = tmp_path / "R&D", tmp_path / "far" / "away" / "statistics.pkl"
    folder.mkdir()
    statistics.parent.mkdir(parents=True)
    with (
        zipfile.ZipFile(find_example("ppo-MountainCar-v0").path) as whole,
        zipfile.ZipFile(folder / "ppo-MountainCar-v0.zip", "w") as bare,
    ):
        for name in set(whole.namelist()) - {"vecnormalize.pkl", "shapline.json"}:
            bare.writestr(name, whole.read(name))
        statistics.write_bytes(whole.read("vecnormalize.pkl"))
    user.choose("File", "Open folder…")
    user.give_file(folder)
    assert user.session.baseline.mean < -150

    (tmp_path / "notes.pkl").write_text("no statistics")
    user.choose("Agent", "Normalisation file…")
    user.give_file(tmp_path / "notes.pkl")
    (message,) = dismiss(user)
    assert "notes.pkl" in message and "--" not in message
    user.choose("Agent", "Normalisation file…")
    user.give_file(statistics)
    assert user.session.baseline.mean > -130

    user.open()
    entry = f"R&D  ·  {tmp_path}"
    user.choose("File", "Open recent", entry)
    user.settle()
    assert user.session.baseline.mean > -130, "the normalisation file is remembered"
    shutil.rmtree(folder)
    user.choose("File", "Open recent", entry)
    user.settle()
    assert "R&D" in dismiss(user)[0]
    user.choose("File", "Open recent", "Clear the list")
    assert not user.window.menuBar().recent.isEnabled()


def test_a_function_is_picked_from_its_file(user, qtbot, tmp_path):
    code = tmp_path / "my rules.py"
    code.write_text(
        "def left(s): return 0 * s[:, :2]\n"
        "def lean(s): return (s @ [0.2, 0.5, 1, 1] > 0).astype(int)\n"
    )
    user.choose("File", "Open Python function…")
    user.give_file(code)
    dialog = user.dialog(PickDialog)
    qtbot.keyClick(dialog.choice, Qt.Key.Key_Down)
    user.click("OK", dialog)
    user.settle()
    dialog = user.dialog(EnvironmentDialog)
    user.click("OK", dialog)
    assert dialog.problem.isVisible()
    user.type(dialog.name, "CartPole-v1")
    user.click("OK", dialog)
    user.settle()
    assert user.session.baseline.mean == 500

    user.open()
    user.choose("File", "Open recent", f"my rules.py:lean  ·  {tmp_path}")
    user.settle()
    assert user.session.loaded.environment == EnvSpec("CartPole-v1")


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failing_environment_ends_the_job_with_one_message(user, fault, monkeypatch):
    user.open()
    if fault == "hang":
        monkeypatch.setenv("SHAPLINE_HANG_SECONDS", "4")
    user.choose("Agent", "Environment…")
    dialog = user.dialog(EnvironmentDialog)
    user.type(dialog.name, f"{TOYS}:Guess")
    user.type(dialog.arguments, f"fault = {fault}")
    user.click("OK", dialog)
    user.settle()
    (message,) = dismiss(user)
    assert FAULTS[fault] in message
    user.click("Extract")
    user.settle()
    (message,) = dismiss(user)
    assert FAULTS[fault] in message and user.session.run is None

    monkeypatch.delenv("SHAPLINE_HANG_SECONDS", raising=False)
    user.open()
    assert np.isclose(user.session.baseline.mean, 500)


def test_an_unexpected_error_is_short_with_details_and_a_log(user, tmp_path):
    for name in ("first", "second"):
        user.workspace.tasks.start(name, lambda job: 1 / 0, print)
    user.settle()
    box = user.dialog(QMessageBox)
    details = box.findChild(QTextEdit)
    assert "ZeroDivision" not in box.text() and not details.isVisible()
    user.click("Show Details...", box)
    assert details.isVisible() and "ZeroDivisionError" in details.toPlainText()
    (log,) = (tmp_path / "log").iterdir()
    assert str(log) in box.informativeText() and "ZeroDivisionError" in log.read_text()
    assert len(dismiss(user)) == 1


def test_no_message_about_agents_names_a_flag_in_the_window():
    texts = [
        node.value
        for package in [
            "agents",
            "environments",
            "rollouts",
            "scores",
            "methods",
            "trials",
            "opening",
        ]
        for path in (ROOT / "engine" / package).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Constant) and re.search(r" --\w", str(node.value))
    ]
    assert texts and [text for text in map(for_window, texts) if "--" in text] == []
    assert for_window("Give it with --env.") == "Give it under Agent ▸ Environment."
