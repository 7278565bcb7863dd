"""A file of weights in the window: from a drop to an exported rule, and the questions between."""

import runpy

import pytest
import torch
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QMessageBox

from shapline.engine.projects.archive import load_project
from shapline.gui.dialogs.activation import ActivationDialog
from shapline.gui.dialogs.environment import EnvironmentDialog
from shapline.gui.panels.agent import AgentPanel

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def weights(path, bias, last, shift=0.0):
    first = [[0.2, 0.5, 1, 1]] + [[0] * 4] * (len(bias) - 1)
    tensors = {"fc1.weight": first, "fc1.bias": bias, "fc2.weight": [[0] * len(last), last]}
    tensors["fc2.bias"] = [0, shift]
    torch.save({name: torch.tensor(values).float() for name, values in tensors.items()}, path)
    return path


@pytest.fixture
def several(tmp_path):
    """Every activation balances the pole, each from its own threshold."""
    return weights(tmp_path / "several.pth", [0.02], [1], -0.015)


def drop(user, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    for kind, spot in ((QDragEnterEvent, QPoint(9, 9)), (QDropEvent, QPointF(9, 9))):
        QApplication.sendEvent(user.window, kind(spot, Qt.DropAction.CopyAction, data, LEFT, PLAIN))


def give_environment(user):
    dialog = user.dialog(EnvironmentDialog)
    user.type(dialog.name.lineEdit(), "CartPole-v1")
    user.click("OK", dialog)
    user.settle()


def pick(user, answer):
    dialog = user.dialog(ActivationDialog)
    (item,) = dialog.table.findItems(answer, Qt.MatchFlag.MatchExactly)
    dialog.table.scrollToItem(item)
    spot = dialog.table.visualItemRect(item).center()
    user.qtbot.mouseClick(dialog.table.viewport(), LEFT, pos=spot)
    shown = item.text(1)
    user.click("OK", dialog)
    user.settle()
    return shown


def test_from_a_drop_to_an_exported_rule(user, tmp_path):
    drop(user, weights(tmp_path / "model.pth", [0, -5, 5], [1, 1, 1]))
    give_environment(user)
    said = user.find(AgentPanel).warnings.text()
    assert "The guess is tanh" in said and "tanh 500.0 ± 0.0" in said and "--" not in said
    user.extract()
    user.click("Export…")
    user.settle()
    user.click("Save…")
    user.give_file(tmp_path / "rule.py")
    act = runpy.run_path(tmp_path / "rule.py")["act"]
    assert [act([0, 0, 0.1, 1]), act([0, 0, -0.1, -1])] == [1, 0]


def test_the_choice_is_saved_and_remembered(user, several, tmp_path):
    drop(user, several)
    give_environment(user)
    assert pick(user, "elu") == "500.0 ± 0.0"
    user.choose("File", "Save")
    user.give_file(tmp_path / "a.shapline")
    assert load_project(tmp_path / "a.shapline").loaded.agent.layers[0].activation == "ELU"

    user.open()
    user.window.commands.opening.reopen(str(several))
    user.settle()
    assert user.session.loaded.agent.layers[0].activation == "ELU"
    user.choose("Agent", "Activation…")
    pick(user, "tanh")
    assert user.session.loaded.agent.layers[0].activation == "Tanh"


def test_with_no_environment(user, several):
    drop(user, several)
    user.click("No environment", user.dialog(EnvironmentDialog))
    pick(user, "tanh,squash=argmax")
    assert user.session.loaded.agent.layers[0].activation == "Tanh"
    assert not [each for each in user.window.findChildren(EnvironmentDialog) if each.isVisible()]


def test_the_lines_of_a_refusal_can_be_copied(user, tmp_path):
    torch.save({"fc.weight": torch.ones(2, 4), "gain": torch.ones(2)}, tmp_path / "odd.pth")
    drop(user, tmp_path / "odd.pth")
    user.click("Copy the lines", user.dialog(QMessageBox))
    assert repr(str(tmp_path / "odd.pth")) in QApplication.clipboard().text()
    assert "use is unknown (gain)" in str(user.errors.pop())
