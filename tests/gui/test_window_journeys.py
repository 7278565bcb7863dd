import runpy

import numpy as np
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QMessageBox

from shapline.gui.dialogs.environment import EnvironmentDialog
from shapline.gui.panels.agent import AgentPanel
from shapline.gui.panels.playback import Screen, TimeCard
from shapline.gui.plots.marks import BOUNDARY, action_mark
from shapline.gui.plots.shapley import ShapleyPlot
from shapline.gui.plots.state import StatePlot

POLE = "#ca9865"
OWN_CODE = """
import gymnasium as gym
import numpy as np

class Drift(gym.Env):
    observation_space = gym.spaces.Box(-9, 9, (2,))
    action_space = gym.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.np_random.uniform(-1, 1, 2)
        return self.state, {}

    def step(self, action):
        self.state = self.np_random.uniform(-1, 1, 2)
        return self.state, float(action), self.np_random.random() < 0.05, False, {}

def agent(states):
    return np.column_stack([-states[:, 0], states[:, 0]])
"""


def test_example_extract_play_export(user, qtbot, tmp_path):
    agents = user.find(AgentPanel).agents
    agents.showPopup()
    agents.view().setCurrentIndex(agents.model().index(agents.findText("CartPole-v1 · PPO"), 0))
    qtbot.keyClick(agents.view(), Qt.Key.Key_Return)
    user.wait(lambda: user.session.baseline)
    user.extract()
    for plot in (user.find(ShapleyPlot), user.find(StatePlot)):
        for colour in (action_mark(0).colour, action_mark(1).colour, BOUNDARY):
            assert user.pixels(plot, colour) > 5

    player = user.workspace.player
    first = [frame.copy() for frame in player.frames]
    user.click("Play")
    user.wait(lambda: player.step > 20)
    user.click("Pause")
    user.settle()
    for screen, before in zip(user.window.findChildren(Screen), first, strict=True):
        assert user.pixels(screen.view, POLE) > 20
        assert not np.array_equal(screen.view.frame, before)
    user.click("Restart")
    user.settle()
    assert np.array_equal(player.frames, first)

    user.click("Export…")
    user.settle()
    user.click("Save…")
    user.give_file(tmp_path / "rule.py")
    act, states = runpy.run_path(tmp_path / "rule.py")["act"], user.session.explanation.states
    assert [act(state) for state in states] == user.session.rule.act(states)[:, 0].tolist()


def test_cancel_replace_and_close_leave_nothing_behind(launch):
    user = launch(own_workers=True)
    user.open()
    user.click("Extract")
    user.click("Cancel")
    user.settle()
    assert user.session.run is None and user.session.results == ()
    user.click("Extract")
    user.extract()
    assert len(user.session.results) == 1
    user.click("Extract")
    user.window.close()
    user.click("Don't save", user.dialog(QMessageBox))
    assert not user.window.isVisible() and user.workspace.tasks.idle


def test_a_dropped_bad_file_gives_one_message_and_loses_nothing(user, tmp_path):
    user.open()
    loaded = user.session.loaded
    (tmp_path / "notes.zip").write_text("no agent")
    dragged = QMimeData()
    dragged.setUrls([QUrl.fromLocalFile(tmp_path / "notes.zip")])
    how = (
        Qt.DropAction.CopyAction,
        dragged,
        Qt.MouseButton.LeftButton,
        Qt.KeyboardModifier.NoModifier,
    )
    for kind in (QDragEnterEvent, QDropEvent):
        QApplication.sendEvent(user.window, kind(QPointF(9, 9), *how))
    user.settle()
    assert user.dialog(QMessageBox).text() == str(user.errors.pop())
    assert user.session.loaded is loaded


def test_own_code_plays_as_traces_and_its_project_asks_first(launch, tmp_path):
    user, code = launch(), tmp_path / "own.py"
    code.write_text(OWN_CODE)
    user.open(f"{code}:agent")
    dialog = user.dialog(EnvironmentDialog)
    dialog.name.setCurrentText(f"{code}:Drift")
    user.click("OK", dialog)
    user.settle()
    user.extract()
    assert user.find(TimeCard).isVisible()
    assert user.find(AgentPanel).warnings.isHidden(), "no episode reached the cap on steps"
    user.window.commands.save.trigger()
    user.give_file(tmp_path / "own.shapline")
    assert not user.window.isWindowModified()

    other = launch()
    other.open(tmp_path / "own.shapline")
    other.click("Don't run it", other.dialog(QMessageBox))
    assert other.session.rule == user.session.rule
    assert other.pixels(other.find(StatePlot), BOUNDARY) > 5
    assert other.workspace.player.recording is None
    assert not other.window.commands.extract.isEnabled()


def test_work_left_by_a_crash_is_recovered(launch, tmp_path):
    user, recovery = launch(), tmp_path / "settings" / "recovery"
    user.open()
    user.extract()
    user.wait(lambda: list(recovery.glob("*.shapline")))
    other = launch()
    assert other.workspace.document.abandoned() == []
    (recovery / "crashed.shapline").write_bytes(next(recovery.glob("*.shapline")).read_bytes())
    other.window.commands.opening.begin(None)
    other.click("Recover", other.dialog(QMessageBox))
    other.settle()
    assert other.session.rule == user.session.rule and other.window.isWindowModified()
