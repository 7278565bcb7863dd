"""Selection, dragging and shading, which the plots and the inspector share."""

import numpy as np
import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QImage

from shapline.engine.rules.parse import parse_rule
from shapline.engine.rules.text import format_rule
from shapline.gui.panels.axes import AxesBar
from shapline.gui.panels.importance import ImportancePanel
from shapline.gui.panels.inspector import InspectorPanel
from shapline.gui.panels.rule import RulePanel
from shapline.gui.panels.spaces import SpacesPanel
from shapline.gui.plots.cube import ShapleyCube, StateCube
from shapline.gui.plots.marks import DISAGREES, action_mark
from shapline.gui.plots.shapley import ShapleyPlot
from shapline.gui.plots.state import StatePlot
from shapline.gui.theme import theme

from .driving import (
    CONTROL,
    LEFT,
    SHIFT,
    colour_at,
    drag,
    picture_at,
    pixels_of,
    rest,
    ring_at,
    send,
    shade,
)


def test_hovering_and_clicking_mark_the_state_in_both_plots_and_inspect_it(user, load):
    states = load()
    vectors, space, panel = map(user.find, (ShapleyPlot, StatePlot, InspectorPanel))
    row = int(states[:, 0].argmax())
    ink = user.pixels(space, theme().colours.text)
    send(vectors, QEvent.Type.MouseMove, vectors.to_pixels(vectors.points[row]) + 1)
    assert ring_at(space.hover_ring) == states[row, :2].tolist()
    assert user.pixels(space, theme().colours.text) > ink and not panel.isVisible()

    drag(space, space.to_pixels(space.points[row]))
    rest(user)
    assert ring_at(vectors.selection_ring) == vectors.points[row].tolist()
    assert panel.isVisible() and panel.caption.text() == f"State {row + 1}"
    shown = [[float(f.replace("−", "-")) for f in bar.figures] for bar in panel.features.bars]
    expected = np.c_[states[row], user.session.explanation.values[row, :, 1]]
    assert shown == pytest.approx(expected, abs=0.01)
    assert panel.agent.remark.text() == "a1 · scores"
    assert user.pixels(panel.preferences, action_mark(1).colour) > 200
    assert "yes" in panel.branch.text() and "0.3*s2 &gt; 0.1" in panel.branch.text()
    weights = np.array([0.5, 1, 0.3, 0])
    distance = (states[row] @ weights - 0.1) / np.linalg.norm(weights * states.std(axis=0))
    assert panel.margin.remark.text() == f"{distance:.2g} σ away"
    assert panel.flip.text().startswith("a0, if\n") and "if only\n    s1" in panel.flip.text()

    user.qtbot.keyClick(space, Qt.Key.Key_Left, SHIFT)
    assert ring_at(space.selection_ring)[0] < states[row, 0]
    user.qtbot.keyClick(space, Qt.Key.Key_Escape)
    assert not vectors.selection_ring.isVisible()


def test_a_box_and_a_lasso_select_what_they_enclose(user, load):
    x, y = load()[:, :2].T
    vectors, space, selection = (
        user.find(ShapleyPlot),
        user.find(StatePlot),
        user.workspace.selection,
    )
    view, blue = space.viewRange(), user.pixels(vectors, action_mark(0).colour)
    drag(space, *pixels_of(space, (0.5, 0), (2, 3)), keys=CONTROL)
    assert (
        selection.rows.tolist()
        == np.flatnonzero((abs(x - 1.25) < 0.75) & (abs(y - 1.5) < 1.5)).tolist()
    )
    rest(user)
    assert user.pixels(vectors, action_mark(0).colour) < blue / 10
    assert "agrees with the agent in 100.0%" in user.find(InspectorPanel).branch.text()

    user.qtbot.mouseClick(user.find(AxesBar).lasso, LEFT)
    drag(space, *pixels_of(space, (0, 0), (-2, 0), (0, -2)))
    assert selection.rows.tolist() == np.flatnonzero((x < 0) & (y < 0) & (x + y > -2)).tolist()
    assert space.viewRange() == view
    header, rows = space.table()
    assert header == ("state", "s0", "s1", "agent's action", "selected")
    assert sum(row[-1] for row in rows) == len(selection.rows) and rows[0][1] == x[0]
    load()
    assert not len(selection.rows)


def test_the_inspector_follows_playback_and_shows_any_state(user, cart_pole, load):
    user.session.load(cart_pole)
    rest(user)
    selection, panel = user.workspace.selection, user.find(InspectorPanel)
    selection.show_state([0, 0, 0.1, -9], "Counterexample")
    rest(user)
    assert panel.caption.text() == "Counterexample" and panel.rule.remark.text() == "push_left"
    assert selection.held.tolist() == [0, 0, 0.1, -9]
    assert user.find(StatePlot).live.markers[2].isVisible()

    user.click("Follow playback")
    user.workspace.player.step_by(7)
    user.wait(lambda: panel.caption.text() == "Step 7")
    rest(user)
    state = user.workspace.player.track(0).states[7]
    output = cart_pole.loaded.agent.explained(state[None])[0]
    assert [bar.length for bar in panel.preferences.bars] == pytest.approx(output)
    base = user.session.explanation.output.mean(axis=0)
    assert panel.model.contributions.sum(axis=0) == pytest.approx(output - base, abs=1e-4)

    load("a0 = s0", n=1, discrete=False)  # No view may meet the old episode with the new task.
    assert not panel.isVisible() and panel.model.reading is None


def test_dragging_a_boundary_edits_the_rule_as_one_step(user, load):
    load("if 0.5*s0 + s1 > 0.1:\n  a1\nelse:\n  a0")
    space, before = user.find(StatePlot), user.session.rule
    path = pixels_of(space, (0, 0.1), (0, 0.7), (0, 1.402))
    drag(space, *path)
    assert "if 0.5*s0 + s1 > 1.4:" in user.find(RulePanel).text.toPlainText()
    assert space.sections[0].corners @ (0.5, 1) == pytest.approx(1.4)
    user.session.undo()
    assert user.session.rule == before and not user.session.can_undo

    drag(space, *path, release=False)
    user.qtbot.keyClick(space, Qt.Key.Key_Escape)
    send(space, QEvent.Type.MouseButtonRelease, path[-1])
    assert user.session.rule == before

    start, end = space.to_pixels(space.sections[0].corners)
    handle, level = start + 0.88 * (end - start), (start[1] + end[1]) / 2
    drag(space, handle, (handle[0], level))
    assert format_rule(user.session.rule).startswith("if s1 > ")
    assert user.workspace.selection.axes == (0, 1)


def test_sliders_move_the_slice(user, load):
    states = load()
    space, panel = user.find(StatePlot), user.find(SpacesPanel)
    user.click("Sliders")
    rest(user)
    assert list(panel.sliders.sliders) == [2, 3]
    user.qtbot.keyClick(panel.sliders.sliders[2], Qt.Key.Key_End)
    rest(user)
    held = user.workspace.selection.held[2]
    assert held == pytest.approx(states[:, 2].max(), abs=0.02)
    assert space.sections[0].corners @ (0.5, 1) == pytest.approx(0.1 - 0.3 * held)
    assert panel.held.text().startswith(f"Held: s2 = {held:.2g}")
    user.click("Reset")
    rest(user)
    assert panel.held.text().startswith("Held at medians")


def test_regions_of_rule_agent_and_disagreement_fade_far_from_the_states(user, load):
    load("if s0 > 1:\n  a1\nelse:\n  a0")
    space = user.find(StatePlot)
    far, near = colour_at(space, (-2.5, 3.5)), colour_at(space, (-1.5, 1.2))
    assert near.red() < far.red() < 255
    shade(user, 1)
    assert bytes(picture_at(space, (0.5, 0))[:3]).hex() == action_mark(1).colour[1:]
    assert bytes(picture_at(space, (-0.5, 0))[:3]).hex() == action_mark(0).colour[1:]
    shade(user, 1)
    assert [picture_at(space, (x, 0))[3] > 0 for x in (-0.5, 0.5, 1.5)] == [False, True, False]
    assert user.pixels(space, DISAGREES.colour) > 200
    drag(space, *pixels_of(space, (1, 0), (0, 0)))
    rest(user)
    assert user.pixels(space, DISAGREES.colour) == 0

    user.session.loaded.agent.broken = True
    user.qtbot.keyClick(space, Qt.Key.Key_Minus)
    rest(user)
    assert user.find(SpacesPanel).held.text() == "The agent broke."


def test_importance_tells_what_is_used_from_what_is_informative(user, load):
    load("if s1 > 0:\n  a1\nelse:\n  a0")
    user.click("Importance")
    rest(user)
    panel = user.find(ImportancePanel)
    agent, rule = panel.used.shares
    assert agent == pytest.approx([1, 0, 0, 0], abs=1e-6) and rule.tolist() == [0, 1, 0, 0]
    assert panel.informative.shares[1][0] > 0.15
    assert user.pixels(panel.used, theme().colours.accent) > 1000
    assert panel.used.table()[1][1][::2] == ("s1", 1)
    user.session.edit_rule(parse_rule("if s0 > 0:\n  a1\nelse:\n  a0", user.session.task))
    rest(user)
    assert panel.used.shares[1].tolist() == [1, 0, 0, 0]


def test_the_three_feature_view_turns_and_shows_the_plane(user, load, tmp_path):
    load()
    user.click("3D")
    rest(user)
    cube, vectors = user.find(StateCube), user.find(ShapleyCube)
    assert cube.sections[0].corners @ (0.5, 1, 0.3) == pytest.approx(0.1)
    assert user.pixels(cube, theme().colours.accent) > 30
    home = cube.points
    drag(cube, (100, 100), (160, 120))
    rest(user)
    assert not np.allclose(cube.points, home) and user.pixels(cube, action_mark(0).colour) > 30
    send(cube, QEvent.Type.MouseMove, cube.to_pixels(cube.points[9]))
    assert ring_at(vectors.hover_ring) == vectors.points[9].tolist()
    user.qtbot.keyClick(cube, Qt.Key.Key_Home)
    rest(user)
    assert np.allclose(cube.points, home)

    for name in ("cube.png", "cube.svg", "cube.csv"):
        user.choose("File", "Save plot", f"{cube.accessibleName()}…")
        user.give_file(tmp_path / name)
    assert user.pixels(QImage(str(tmp_path / "cube.png")), action_mark(0).colour) > 100
    assert (tmp_path / "cube.svg").read_text("utf-8").count("<path") > 400
    assert len((tmp_path / "cube.csv").read_text("utf-8").splitlines()) == 401


@pytest.mark.parametrize(("n", "discrete"), [(1, True), (2, False), (128, True)])
def test_every_view_works_for_other_shapes_of_task(user, load, n, discrete):
    leaves = ("a1", "a0") if discrete else ("a0 = s0 + 1", "a0 = -1")
    states = load("if s0 > 0.5:\n  {}\nelse:\n  {}".format(*leaves), n, discrete)
    space, panel = user.find(StatePlot), user.find(InspectorPanel)
    drag(space, *pixels_of(space, (0.5, 0), (1, 0)))
    assert format_rule(user.session.rule).startswith("if s0 > 1:")
    shade(user, 2)
    assert space.picture.isVisible()
    drag(space, space.to_pixels(space.points[states[:, 0].argmin()]))
    user.click("3D")
    rest(user)
    assert bool(user.find(StateCube).message) == (n < 3)
    assert len(panel.features.bars) == min(n, 10) and "→ 1." in panel.flip.text()
    if n > 8:  # Importance then samples its coalitions, which takes many seconds.
        return
    user.click("Importance")
    rest(user)
    agent, rule = user.find(ImportancePanel).used.shares
    assert agent[0] > 0.5 and rule[0] == pytest.approx(1)


def test_an_agent_whose_code_is_not_allowed_never_runs(user, load):
    load(code=("agent.py:act",))
    shade(user, 1)
    assert "not been allowed" in user.find(SpacesPanel).held.text()
    user.workspace.selection.show_state([1, 1, 1, 1], "Mine")
    user.click("Importance")
    rest(user)
    assert user.find(InspectorPanel).rule.remark.text() == "a1"
    assert user.find(ImportancePanel).used.shares[0] is None
    assert user.session.loaded.agent.calls == 0
