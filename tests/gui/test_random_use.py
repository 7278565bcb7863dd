"""Seeded clicks, keys and drags on whatever is in sight. The full run: --interactions 2000."""

import random
from dataclasses import replace

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QAction, QDesktopServices, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractScrollArea,
    QAbstractSlider,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QMenu,
    QScrollArea,
    QScrollBar,
    QTabBar,
    QTextEdit,
    QWidget,
)

from shapline.engine.core.errors import ShaplineError
from shapline.engine.trials.stress import Delay, Sweep
from shapline.gui.dialogs.columns import ColumnsDialog
from shapline.gui.panels.method import MethodPanel
from shapline.gui.plots.overview import Overview
from shapline.gui.plots.plot import Plot
from shapline.gui.plots.state import StatePlot
from shapline.gui.plots.traces import Traces
from shapline.gui.theme import theme
from shapline.gui.widgets.code import CodeEdit
from shapline.gui.widgets.name_field import NameField

Key, Modifier, LEFT = Qt.Key, Qt.KeyboardModifier, Qt.MouseButton.LeftButton
KEYS = (Key.Key_Left, Key.Key_Right, Key.Key_Up, Key.Key_Down, Key.Key_Home, Key.Key_End)
KEYS += (Key.Key_Escape, Key.Key_Return, Key.Key_Backspace, Key.Key_Plus, Key.Key_Minus)
MODIFIERS = (*[Modifier.NoModifier] * 3, Modifier.ShiftModifier, Modifier.ControlModifier)
WORDS = ("", "0", "1", "-3", "1e99", "nan", "s0", " + s1", "(", ":", "a b", "x = 1", "CartPole-v1")
RULES = (
    "if s0 + s1 > 0:\n a1\nelse:\n a0",
    "if s1 > 0.01:\n a0\nelif s0 < -0.3:\n a1\nelse:\n a0",
    "highest of:\n a0: s0\n a1: s1 - 0.1",
    "a0",
    "let lean = s1 + 0.5!*s0\nif lean > 0.1:\n a1\nelse:\n a0",
    "a0 = clip(-2*s1 + s2)",
    "if s0 > 0.8:\n a0 = clip(-9*s1)\nelse:\n a0 = 2",
    "let gap = abs(s0) - s1\nif 0 < gap < 1 or not s1 > 0:\n a1\nelse:\n a0",
    "let gap = 50 - s2\na0:\n if s1 in (0, 2) and gap > 0:\n  a2\n else:\n  a0\na1:\n a1",
    "a0:\n if s2 + s3 > 60:\n  a1\n else:\n  a2\na1:\n if s0:\n  a0\n else:\n  a1",
)
EXAMPLES = ("ppo-CartPole-v1", "dqn-MountainCar-v0", "sac-Pendulum-v1", "ppo-Acrobot-v1")
EXAMPLES += ("ppo-PumpStation-v0",)
CONTROLS = QAbstractButton | QAbstractSlider | QComboBox | QTabBar | QLineEdit
CONTROLS |= QAbstractItemView | QTextEdit | Plot | Traces | Overview


class Monkey:
    def __init__(self, user, folder, seed):
        self.user, self.window, self.folder = user, user.window, folder
        self.random = random.Random(seed)

    def interact(self):
        dialogs = [each for each in self.window.findChildren(QDialog) if each.isVisible()]
        if popup := QApplication.activePopupWidget():
            self.answer_popup(popup)
        elif dialogs:
            self.answer(QApplication.activeModalWidget() or dialogs[-1])
        else:
            moves = (self.use, self.command, self.write, self.drag_boundary, self.extract)
            moves += (self.open, self.resize, self.explain_tab, self.rename, self.refit)
            moves += (self.switch_view, self.move, self.play_case)
            self.random.choices(moves, (60, 15, 6, 5, 3, 1, 1, 6, 3, 2, 4, 1, 1))[0]()

    def answer_popup(self, popup):
        if isinstance(popup, QMenu) and self.random.random() < 0.7:
            QTest.mouseClick(popup, LEFT, pos=self.spot(popup))
        else:
            popup.close()

    def answer(self, dialog):
        if isinstance(dialog, QFileDialog):  # It is kept to the test's own folder.
            saved = sorted(self.folder.glob("saved*"))
            if dialog.acceptMode() == QFileDialog.AcceptMode.AcceptSave:
                path = self.folder / f"saved{len(saved)}"
            elif saved and dialog.fileMode() != QFileDialog.FileMode.Directory:
                path = self.random.choice(saved)
            else:
                return dialog.reject()
            dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
            dialog.accept()
        elif self.random.random() < 0.2:
            dialog.close()
        else:
            self.use(dialog)

    def use(self, within=None):
        widgets = [
            each
            for each in (within or self.window).findChildren(QWidget)
            if each.isVisible()
            and each.isEnabled()
            and (isinstance(each, CONTROLS) or each.focusPolicy() & Qt.FocusPolicy.TabFocus)
            and not isinstance(each, QScrollArea | QScrollBar)
        ]
        widget, roll = self.random.choice(widgets), self.random.random()
        surface = widget.viewport() if isinstance(widget, QAbstractScrollArea) else widget
        modifier = self.random.choice(MODIFIERS)
        if isinstance(widget, QAbstractButton):
            self.press(widget)
        elif isinstance(widget, QComboBox):
            QTest.keyClick(widget, self.random.choice((Key.Key_Up, Key.Key_Down)))
        elif isinstance(widget, QLineEdit | QTextEdit) and roll < 0.6:
            QTest.keyClicks(widget, self.random.choice(WORDS))
        elif isinstance(widget, QTextEdit) and roll < 0.7:
            QTest.mouseDClick(surface, LEFT, modifier, self.spot(surface))
        elif roll < 0.45:
            QTest.mouseClick(surface, LEFT, modifier, self.spot(surface))
        elif roll < 0.65:
            self.drag(surface, self.spot(surface), modifier)
        elif roll < 0.75:
            at, turn = QPointF(self.spot(surface)), QPoint(0, self.random.choice((-360, 120, 360)))
            rest = (Qt.MouseButton.NoButton, modifier, Qt.ScrollPhase.NoScrollPhase, False)
            QApplication.sendEvent(surface, QWheelEvent(at, at, QPoint(), turn, *rest))
        else:
            QTest.keyClick(widget, self.random.choice(KEYS), modifier)

    def press(self, button):
        if menu := getattr(button, "menu", lambda: None)():  # A click would wait for it to close.
            menu.popup(button.mapToGlobal(QPoint()))
        else:
            QTest.mouseClick(button, LEFT)

    def command(self):
        actions = self.window.menuBar().findChildren(QAction)
        actions += self.window.commands.findChildren(QAction)
        usable = [a for a in actions if a.isEnabled() and a is not self.window.commands.quit]
        self.random.choice(usable).trigger()

    def write(self):
        box = self.user.find(CodeEdit)
        QApplication.clipboard().setText(self.random.choice(RULES))
        for key in (Key.Key_A, Key.Key_V):
            QTest.keyClick(box, key, Modifier.ControlModifier)

    def drag_boundary(self):
        plot = self.user.find(StatePlot)
        if plot.isVisible() and plot.sections:
            start, end = plot.to_pixels(self.random.choice(plot.sections).corners)
            x, y = (start + self.random.choice((0.12, 0.5)) * (end - start)).astype(int).tolist()
            self.drag(plot.viewport(), QPoint(x, y), Modifier.NoModifier)

    def extract(self):
        panel = self.user.find(MethodPanel)
        panel.method.setCurrentText(self.random.choice(("Paper", "Paper", "Faithful", "Tuned")))
        panel.form.setCurrentIndex(self.random.randrange(panel.form.count()))
        panel.budget.setValue(6000)
        self.window.commands.extract.trigger()
        if panel.method.currentText() == "Paper":
            self.user.wait(lambda: not self.user.session.run)

    def rename(self):
        self.window.commands.rename.trigger()
        for field in self.window.findChildren(NameField):
            if field.isVisible():
                QTest.keyClicks(field, self.random.choice(WORDS))
                QTest.keyClick(field, self.random.choice((Key.Key_Return, Key.Key_Escape)))

    def refit(self):
        commands = self.window.commands
        self.user.find(MethodPanel).budget.setValue(3000)
        self.random.choice((commands.refit_to_agent, commands.refit_to_return)).trigger()

    def open(self):
        self.window.commands.opening.open(f"example:{self.random.choice(EXAMPLES)}")

    def resize(self):
        self.window.resize(self.random.randint(900, 1900), self.random.randint(500, 1050))

    def explain_tab(self):
        self.window.tabs.setCurrentIndex(0)

    def switch_view(self):
        name = self.random.choice(("Time", "2D"))
        buttons = self.window.tabs.cornerWidget().findChildren(QAbstractButton)
        self.press(next(button for button in buttons if button.text() == name))

    def move(self):
        if self.user.session.runnable:
            spec, steps = self.user.session.loaded.environment, self.random.choice((None, 15, 60))
            self.user.workspace.opener.set_environment(replace(spec, max_steps=steps))

    def play_case(self):
        workspace = self.user.workspace
        if levels := workspace.stress.levels:
            workspace.player.watch(0, self.random.choice(levels).stressor)
        elif self.user.session.runnable and self.user.session.rule:
            workspace.stress.run(Sweep(Delay(), 0, 2, 2, 2))

    def spot(self, widget):
        x, y = (self.random.randrange(max(side, 1)) for side in (widget.width(), widget.height()))
        return QPoint(x, y)

    def drag(self, surface, start, modifier):
        QTest.mousePress(surface, LEFT, modifier, start)
        for _ in range(3):
            QTest.mouseMove(surface, end := self.spot(surface))
        QTest.mouseRelease(surface, LEFT, modifier, end)


def open_log(user, path):
    """A pump that runs while the level is low."""
    values = random.Random(0)
    levels = [round(values.uniform(0, 4), 2) for _ in range(300)]
    rows = (
        f"{t},{x},{values.random():.2f},{'on' if x < 2 else 'off'}" for t, x in enumerate(levels)
    )
    path.write_text("\n".join(["t,level,noise,pump", *rows]))
    user.open(path)
    user.click("Extract a rule", user.dialog(ColumnsDialog))
    user.wait(lambda: user.session.result)


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("start", ["open", "open_plant", "log"])
def test_random_interactions_raise_nothing(user, qtbot, tmp_path, monkeypatch, pytestconfig, start):
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: True)
    monkeypatch.chdir(tmp_path)
    count = pytestconfig.getoption("interactions")
    if start == "log":
        open_log(user, tmp_path / "pump.csv")
        count //= 2  # A log has half as many panels.
    else:
        getattr(user, start)()
        user.extract()
    monkey = Monkey(user, tmp_path, seed=0)
    try:
        for number in range(count):
            monkey.interact()
            qtbot.wait(5)
            if number % 25 == 0:  # Training and sweeps may start, but not hold the machine.
                user.window.commands.cancel.trigger()
    finally:
        theme().set_mode("system")
    # Bad input gets a message. Anything else is a fault, and the fixture fails on it.
    user.errors[:] = [error for error in user.errors if not isinstance(error, ShaplineError)]
    assert user.errors == []
