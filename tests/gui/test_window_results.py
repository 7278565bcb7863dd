import subprocess
import sys

import numpy as np
import pytest
from PySide6.QtCore import Qt

from shapline.engine.core.signature import Signature
from shapline.engine.insight.slices import Slice
from shapline.engine.rules.model import Action, Branch, Highest, Inequality, Linear, Rule
from shapline.gui.dialogs.names import NamesDialog
from shapline.gui.panels.method import MethodPanel
from shapline.gui.panels.results import ResultsPanel
from shapline.gui.panels.rule import RulePanel


def test_stopping_keeps_rules_and_a_click_picks_and_scores_one(user, qtbot):
    user.open()
    user.find(MethodPanel).method.setCurrentText("Faithful")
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
        dialog.actions_table.item(index, 0).setText(name)
    user.click("OK", dialog)
    assert "push" not in user.find(RulePanel).text.toPlainText()
    assert user.session.rule.signature.action_names == ("west", "east")


@pytest.mark.parametrize("seed", range(10))
def test_regions_tile_the_view_and_match_the_rule(seed):
    random = np.random.default_rng(seed)
    forms = [Linear(tuple(random.normal(size=3)), random.normal() / 3) for _ in range(4)]
    root = Branch(Inequality(forms[0]), Action(1), Highest((0, 1, 2), tuple(forms[1:])))
    rule, held = Rule(root, Signature.unnamed(3, 3, True)), random.normal(size=3)
    square = np.array([(-1.0, -1), (1, -1), (1, 1), (-1, 1)])
    area = 0
    for region in Slice((2, 0), held).regions(rule, square):
        x, y = region.corners.T
        area += (x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2
        assert rule.act([[y.mean(), held[1], x.mean()]]) == [region.leaf.action]
    assert area == pytest.approx(4)


def test_the_window_imports_no_heavy_library():
    script = "import sys, shapline.gui.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"gymnasium", "scipy", "sklearn", "torch"} & set(loaded)
