import subprocess
import sys

from PySide6.QtCore import Qt

from shapline.gui.dialogs.names import NamesDialog
from shapline.gui.panels.method import MethodPanel
from shapline.gui.panels.results import ResultsPanel
from shapline.gui.panels.rule import RulePanel


def test_stopping_keeps_rules_and_a_click_picks_and_scores_one(user, qtbot):
    user.open()
    user.find(MethodPanel).method.setCurrentText("Faithful")
    user.find(MethodPanel).form.setCurrentText("Scores form")
    user.click("Extract")
    user.wait(lambda: user.session.trade_off and len(user.session.trade_off.candidates) > 1)
    user.window.commands.stop.trigger()
    user.settle()
    other = next(c for c in user.session.trade_off.candidates if c.rule != user.session.rule)
    plot = user.find(ResultsPanel).agreement.content
    at = plot.mapFromScene(plot.position(other))
    qtbot.mouseClick(plot.viewport(), Qt.MouseButton.LeftButton, pos=at)
    assert user.session.rule == other.rule and user.session.scorecard is None
    user.settle()
    assert user.session.scorecard.rule.seeds[0] == 10_000

    user.window.commands.names.trigger()
    dialog = user.dialog(NamesDialog)
    for index, name in enumerate(("west", "east")):
        dialog.outputs.item(index + 1, 0).setText(name)
    user.click("OK", dialog)
    assert "push" not in user.find(RulePanel).text.toPlainText()
    assert user.session.rule.task.outputs[0].actions == ("west", "east")


def test_the_window_imports_no_heavy_library():
    script = "import sys, shapline.gui.app, shapline.gui.main_window; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"gymnasium", "scipy", "sklearn", "torch"} & set(loaded)
