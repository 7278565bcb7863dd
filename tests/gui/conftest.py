"""A real window on the offscreen platform. pytest-qt fails a test on an exception in a slot."""

import gc
import os
import re
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QColor, QImage
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog, QFileDialog, QLineEdit, QMenu

from shapline.engine.core.workers import WorkerPool
from shapline.engine.environments.spec import EnvSpec
from shapline.gui.main_window import MainWindow
from shapline.gui.model.workspace import Workspace
from shapline.gui.panels.method import MethodPanel

os.environ["QT_QPA_PLATFORM"] = "offscreen"
PLANT = Path(__file__).with_name("plant.py")


class User:
    """Drives a window by its controls."""

    def __init__(self, qtbot, folder, pools):
        self.qtbot, self.workspace = qtbot, Workspace(folder, *pools)
        self.session, self.errors = self.workspace.session, []
        self.workspace.tasks.failed.connect(self.errors.append)
        extractor = self.workspace.extractor
        extractor.settings = replace(extractor.settings, states=600, episodes=10)
        self.window = MainWindow(self.workspace)
        self.window.resize(1366, 700)
        self.window.show()
        self.find(MethodPanel).method.setCurrentText("Paper")

    def find(self, kind):
        return self.window.findChild(kind)

    def wait(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=90_000)

    def settle(self):
        self.wait(lambda: self.workspace.tasks.idle)
        self.qtbot.wait(20)

    def click(self, text, within=None):
        buttons = (within or self.window).findChildren(QAbstractButton)
        button = next(b for b in buttons if b.text() == text and b.isVisible())
        assert button.isEnabled()
        self.qtbot.mouseClick(button, Qt.MouseButton.LeftButton)

    def choose(self, *path, within=None):
        """Click through the menus."""
        menu = within or self.window.menuBar()
        for text in path:
            labels = {re.sub("&(.)", r"\1", each.text()): each for each in menu.actions()}
            assert labels[text].isEnabled()
            spot = menu.actionGeometry(labels[text]).center()
            self.qtbot.mouseClick(menu, Qt.MouseButton.LeftButton, pos=spot)
            if menu := QMenu.menuInAction(labels[text]) if text is not path[-1] else None:
                self.wait(menu.isVisible)

    def type(self, field, text):
        """Replace what a field holds."""
        self.qtbot.keyClick(field, Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
        self.qtbot.keyClicks(field, text)

    def dialog(self, kind=QDialog):
        def shown():
            return [each for each in self.window.findChildren(kind) if each.isVisible()]

        self.wait(shown)
        return shown()[-1]

    def give_file(self, path):
        dialog = self.dialog(QFileDialog)
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        self.settle()

    def open(self, source="example:ppo-CartPole-v1"):
        self.window.commands.opening.open(str(source))
        self.settle()

    def open_plant(self):
        """The agent of plant.py, which has two outputs, in its environment."""
        self.window.commands.opening.open(f"{PLANT}:agent", EnvSpec(f"{PLANT}:Plant"))
        self.settle()

    def extract(self):
        self.click("Extract")
        self.settle()
        assert self.session.scorecard, self.errors

    @staticmethod
    def pixels(widget, colour):
        """How many of the pixels of a widget, or of an image, are near a colour."""
        image = widget if isinstance(widget, QImage) else widget.grab().toImage()
        image = image.convertToFormat(QImage.Format.Format_RGBA8888)
        rgb = np.frombuffer(image.constBits(), np.uint8).reshape(-1, 4)[:, :3].astype(int)
        return int((np.abs(rgb - QColor(colour).getRgb()[:3]).max(axis=1) < 30).sum())


class LentPool(WorkerPool):
    """Its workers outlast a window. Starting them costs more than most tests do."""

    def close(self):
        pass


@pytest.fixture(scope="session")
def lent_pools():
    pools = LentPool(2), LentPool(1)
    yield pools
    for pool in pools:
        WorkerPool.close(pool)


@pytest.fixture(scope="session")
def frozen_imports():
    """Garbage is collected after each window, and need not search the libraries every time."""
    gc.collect()
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture
def launch(qtbot, tmp_path, monkeypatch, lent_pools, frozen_imports):
    """Opens windows on one settings folder. Fails if closing them leaves a thread or process."""
    monkeypatch.setenv("SHAPLINE_LOG_DIR", str(tmp_path / "log"))
    monkeypatch.setattr("shapline.gui.model.extractor.BASELINE_EPISODES", 5)
    threads, children = set(threading.enumerate()), set(psutil.Process().children())
    users = []

    def start(own_workers=False):
        users.append(User(qtbot, tmp_path / "settings", () if own_workers else lent_pools))
        return users[-1]

    gc.disable()  # As in the application: Qt objects are collected on the GUI thread only.
    yield start
    for user in users:
        user.window.close_now()
        user.window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    gc.enable()
    idle = [worker for pool in lent_pools for worker in pool._idle]
    assert set(threading.enumerate()) - threads <= {worker._reader for worker in idle}
    left = {child.pid for child in set(psutil.Process().children()) - children}
    assert left <= {worker._process.pid for worker in idle}
    assert [error for user in users for error in user.errors] == []


@pytest.fixture
def user(launch):
    return launch()


@pytest.fixture
def user_pixels():
    """For a test that needs no window."""
    return User.pixels
