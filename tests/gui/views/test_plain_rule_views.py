"""The axes and the boxes of a rule with named quantities."""

import numpy as np
import pytest

from shapline.engine.rules.parse import parse_rule
from shapline.engine.rules.text import format_rule
from shapline.gui.panels.axes import AxesBar
from shapline.gui.panels.importance import ImportancePanel
from shapline.gui.panels.spaces import SpacesPanel
from shapline.gui.plots.cube import StateCube
from shapline.gui.plots.marks import action_mark
from shapline.gui.plots.shapley import ShapleyPlot
from shapline.gui.plots.state import StatePlot
from shapline.gui.theme import theme

from .driving import axis_names, colour_at, drag, pick, picture_at, pixels_of, rest, retype, shade

BOXES = """let lean = s0 + 0.5*s2
let sink = s1 - s3
if sink < -1: a0
elif -0.5 < lean < 0.5: a0
else: a1"""


def test_a_plain_rule_opens_as_boxes_whose_sides_drag_to_round_numbers(user, load):
    states = load(BOXES)
    space, vectors = user.find(StatePlot), user.find(ShapleyPlot)
    assert axis_names(user) == ("lean", "sink")
    weights = np.array([(1, 0, 0.5, 0), (0, 1, 0, -1)]).T
    assert space.points == pytest.approx(states @ weights)
    assert vectors.points == pytest.approx(user.session.explanation.values[..., 0] @ (weights != 0))
    assert [np.ptp(each.corners, axis=0).min() for each in space.sections] == pytest.approx([0] * 4)
    for point, action in (((2, -3), 0), ((0, 2), 0), ((2, 2), 1), ((-2, 0), 1)):
        assert "#" + bytes(picture_at(space, point)[:3]).hex() == action_mark(action).colour
    assert colour_at(space, (-2.5, 4)).name() != theme().colours.surface
    assert user.find(SpacesPanel).held.text() == "The whole rule"

    drag(space, *pixels_of(space, (0.5, 1.5), (1, 1.5), (1.513, 1.5)))
    assert (
        user.session.rule.shape
        == parse_rule(BOXES.replace("< 0.5", "< 1.5"), user.session.task).shape
    )
    shade(user, 1)  # The agent reads s0, which carries most of a change in lean.
    for point, action in (((1, -3), 1), ((-1, 2), 0)):
        assert "#" + bytes(picture_at(space, point)[:3]).hex() == action_mark(action).colour
    user.click("3D")
    rest(user)
    assert len(user.find(StateCube).sections) == 3


def test_the_axes_outlast_renaming_and_editing(user, load):
    states = load(BOXES)
    space, bar = user.find(StatePlot), user.find(AxesBar)
    pick(user, bar.across, "sink")
    assert axis_names(user) == ("sink", "lean")
    retype(user, renamed := BOXES.replace("sink", "drop"))
    assert axis_names(user) == ("drop", "lean")
    retype(user, "let extra = 1e308*s0^2\n" + renamed.replace("s1 - s3", "s1 - 2*s3"))
    assert axis_names(user) == ("drop", "lean") and bar.up.itemText(0) == "extra"
    assert space.points[:, 0] == pytest.approx(states[:, 1] - 2 * states[:, 3])
    pick(user, bar.up, "extra")
    assert np.isfinite(space.points).all()

    retype(user, "if s2 > 0: a1 else: a0")
    assert axis_names(user) == ("s0", "s2") and bar.up.count() == 4 and len(space.sections) == 1
    retype(user, renamed)
    assert axis_names(user) == ("drop", "lean")


def test_a_drag_does_not_pin_the_axes_for_the_next_rule(user, load):
    load("if s0 > 0.5: a1 else: a0")
    space = user.find(StatePlot)
    drag(space, *pixels_of(space, (0.5, 0), (1, 0)))
    assert "s0 > 1:" in format_rule(user.session.rule)
    retype(user, BOXES)
    assert axis_names(user) == ("lean", "sink")


def test_a_lone_feature_can_give_way_to_its_quantity(user, load):
    states = load("let error = 1 - s0\nif error > 0.5: a0 else: a1", n=1)
    space, bar = user.find(StatePlot), user.find(AxesBar)
    assert not bar.up.isVisible() and space.points[:, 0] == pytest.approx(1 - states[:, 0])
    assert space.sections[0].corners[:, 0] == pytest.approx(0.5)
    pick(user, bar.across, "s0")
    assert space.table()[0][1:3] == ("s0", "action")


def test_importance_remarks_on_what_the_rule_ignores_until_it_is_edited(user, load):
    load("if s3 > 0: a1 else: a0")
    user.click("Importance")
    rest(user)
    panel = user.find(ImportancePanel)
    assert panel.remarks.text().startswith("The agent leans on s0 (")
    assert user.pixels(panel.remarks, theme().colours.warning) > 20
    assert [shares.argmax() for shares in panel.informative.shares] == [0, 3]
    retype(user, "if s0 + 0.1*s1 > 0: a1 else: a0")
    assert panel.remarks.text() == "The rule reads every feature that the agent leans on."
    assert panel.informative.shares[1].argmax() == 0


def test_long_names_fit_their_axes_and_like_quantities_show_their_features(user, load):
    name = "a_name_" * 12
    load(f"let {name} = s2 + s3\nlet gap = s2 - s3\nif {name} > 0 and gap > 0: a1 else: a0")
    space, vectors = user.find(StatePlot), user.find(ShapleyPlot)
    assert axis_names(user) == (name, "gap")
    label = space.getAxis("bottom").label
    assert "…" in label.toPlainText()
    assert (
        0 < label.sceneBoundingRect().left() < label.sceneBoundingRect().right() - 4 < space.width()
    )
    assert vectors.points == pytest.approx(user.session.explanation.values[:, 2:, 0])
