from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QImage, QMouseEvent
from PySide6.QtWidgets import QApplication

from shapline.engine.agents.agent import Agent, LoadedAgent
from shapline.engine.agents.opening import open_agent
from shapline.engine.boundaries.analysis import Analysis, Clustering
from shapline.engine.core.errors import ShaplineError
from shapline.engine.core.job import Job
from shapline.engine.core.workers import WorkerPool
from shapline.engine.methods.extract import extract
from shapline.engine.methods.results import Settings
from shapline.engine.projects.project import Project, Result
from shapline.engine.rules.parse import parse_rule
from shapline.engine.rules.text import format_rule
from shapline.engine.shapley.explanation import Explanation
from shapline.engine.tasks.codec import Codec, Part
from shapline.engine.tasks.features import Feature
from shapline.engine.tasks.outputs import Amount, Choice
from shapline.engine.tasks.task import Task
from shapline.gui.panels.axes import AxesBar, OutputChooser
from shapline.gui.panels.importance import ImportancePanel
from shapline.gui.panels.inspector import InspectorPanel
from shapline.gui.panels.rule import RulePanel
from shapline.gui.panels.spaces import SpacesPanel
from shapline.gui.panels.states import StatesPanel
from shapline.gui.plots.cube import ShapleyCube, StateCube
from shapline.gui.plots.marks import DISAGREES, action_mark
from shapline.gui.plots.shapley import ShapleyPlot
from shapline.gui.plots.state import StatePlot
from shapline.gui.theme import theme

LEFT, NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
PLAIN, SHIFT = Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ShiftModifier
CONTROL = Qt.KeyboardModifier.ControlModifier
SLANTED = "if 0.5*s0 + s1 + 0.3*s2 > 0.1:\n  a1\nelse:\n  a0"


class Scripted(Agent):
    """Its scores are a function's."""

    def __init__(self, task, function):
        self.task, self.function = task, function
        self.calls, self.broken = 0, False

    def with_task(self, task):
        return Scripted(task, self.function)

    def scores(self, states):
        self.calls += 1
        if self.broken:
            raise ShaplineError("The agent broke.")
        return self.function(states)


@pytest.fixture(scope="module")
def cart_pole():
    with WorkerPool(0) as pool:
        loaded = open_agent("example:ppo-CartPole-v1", pool)
        settings = Settings("paper", states=500, episodes=2)
        found = extract(loaded.agent, loaded.environment, settings, pool, Job())
    return Project(loaded, (Result(found, found.rule, found.scorecard),), 0)


@pytest.fixture
def present(user, cart_pole, monkeypatch):
    """Opens an agent as if it had been explained on these states, with these Shapley values."""
    # Such an agent has no stored form for the recovery file.
    monkeypatch.setattr("shapline.engine.projects.archive.save_project", lambda project, path: None)

    def present(agent, states, values, text, code=()):
        output, actions = agent.explained(states), agent.act(states)
        explanation = Explanation(states, values, output.mean(axis=0), output)
        clusterings = []
        for column in actions.T:
            usual, clusters = np.unique(column.round().clip(-1, 2), return_inverse=True)
            clusterings.append(Clustering(clusters, usual, np.arange(len(states)) < 5))
        analysis = Analysis(explanation, actions, tuple(clusterings))
        found = replace(cart_pole.results[0].extraction, analysis=analysis)
        result, agent.calls = Result(found, parse_rule(text, agent.task), None), 0
        user.session.load(Project(LoadedAgent("made", agent, None), (result,), 0), code)
        rest(user)
        return states

    return present


@pytest.fixture
def load(present):
    """Gaussian states, in which the second feature follows the first.

    The agent reads only the first: a1 if it is positive, or else that feature as its output.
    """

    def load(text=SLANTED, n=4, discrete=True, code=()):
        task = Task.flat(n, [Choice("action", ("a0", "a1")) if discrete else Amount("a0")])
        agent = Scripted(task, lambda rows: np.c_[-rows[:, 0], rows[:, 0]][:, -task.n_scores :])
        states = np.random.default_rng(0).normal(size=(400, n))
        states[:, 1:2] += states[:, :1]
        values = states[:, :, None] / (1 + np.arange(n))[:, None] ** 2 * np.ones(task.n_scores)
        return present(agent, states, values, text, code)

    return load


@pytest.fixture
def boiler(present):
    """Three outputs. The burner follows the water and the mode, and the others wind and lid."""
    features = [
        Feature("water", "°C", 0, 100),
        Feature("mode", "", 0, 2, ("eco", "away", "boost")),
        Feature("wind", "m/s", 0, 20),
        Feature("lid", "", 0, 1, ("shut", "open")),
    ]
    outputs = [Choice("burner", ("off", "on")), Choice("fan", ("still", "spin")), Amount("valve")]

    def scores(rows):
        burner, fan = (rows[:, 0] < 50) & (rows[:, 1] != 1), rows[:, 2] < 10
        return np.c_[~burner, burner, ~fan, fan, rows[:, 2] / 10 - 1]

    random = np.random.default_rng(0)
    states = random.uniform((20, 0, 0, 0), (80, 3, 20, 2), (600, 4))
    states[:, 1::2] //= 1
    values = random.normal(size=(600, 4, 5)) * np.repeat(
        [[3, 1], [2, 1], [1, 3], [1, 2]], [2, 3], 1
    )
    text = """let shortfall = 60 - water
burner:
    if shortfall > 5 and mode in (eco, boost):
        on
    else:
        off
fan:
    if wind < 10:
        spin
    else:
        still
valve = 0.1*wind - 1
"""
    return present(Scripted(Task.flat(features, outputs), scores), states, values, text)


def rest(user):
    """Wait for redraws, and for the work that they start."""
    user.qtbot.wait(10)
    user.settle()


def send(plot, kind, at, buttons=NO_BUTTON, keys=PLAIN):
    button, at = NO_BUTTON if kind == QEvent.Type.MouseMove else LEFT, QPointF(*at)
    event = QMouseEvent(kind, at, plot.viewport().mapToGlobal(at), button, buttons, keys)
    QApplication.sendEvent(plot.viewport(), event)


def drag(plot, start, *path, keys=PLAIN, release=True):
    send(plot, QEvent.Type.MouseMove, start)
    send(plot, QEvent.Type.MouseButtonPress, start, LEFT, keys)
    for at in path:
        send(plot, QEvent.Type.MouseMove, at, LEFT, keys)
    if release:
        send(plot, QEvent.Type.MouseButtonRelease, (start, *path)[-1], keys=keys)


def pixels_of(plot, *points):
    return plot.to_pixels(np.array(points, float))


def ring_at(ring):
    assert ring.isVisible()
    return np.ravel(ring.getData()).tolist()


def shade(user, steps):
    for _ in range(steps):
        user.qtbot.keyClick(user.find(SpacesPanel).shading, Qt.Key.Key_Down)
    rest(user)


def colour_at(plot, point):
    return plot.grab().toImage().pixelColor(QPoint(*pixels_of(plot, point)[0].round().astype(int)))


def picture_at(plot, point):
    cell = plot.picture.mapFromParent(QPointF(*point))
    return plot.picture.image[int(cell.x()), int(cell.y())]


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


def pick(user, choice, text):
    """Open a drop-down and click an entry."""
    user.qtbot.mouseClick(choice, LEFT)
    view = choice.view()
    place = view.visualRect(view.model().index(choice.findText(text), 0)).center()
    user.qtbot.mouseClick(view.viewport(), LEFT, pos=place)
    if view.isVisible():  # The list ignores a release that comes as quickly as a double click.
        user.qtbot.keyClick(view, Qt.Key.Key_Return)
    assert choice.currentText() == text
    rest(user)


def tick_texts(plot, side):
    axis = plot.getAxis(side)
    ((_, values),) = axis.tickValues(*axis.range, 300)
    return axis.tickStrings(values, 1, 1)


def test_every_view_follows_the_chosen_output(user, boiler, load):
    vectors, space, panel = map(user.find, (ShapleyPlot, StatePlot, InspectorPanel))
    chooser, legend = user.find(OutputChooser), user.find(SpacesPanel).legend
    marks = [action_mark(score) for score in range(4)]
    assert len({mark.colour for mark in marks}) == len({mark.symbol for mark in marks}) == 4
    assert [user.pixels(vectors, mark.colour) > 30 for mark in marks] == [True, True, False, False]

    pick(user, chooser.choice, "fan")
    assert space.table()[0][1:4] == ("wind (m/s)", "lid", "agent's fan")
    for plot in (vectors, space):
        assert [user.pixels(plot, mark.colour) > 30 for mark in marks] == [False, False, True, True]
    assert "spin" in legend.text() and "off" not in legend.text()
    pick(user, user.find(AxesBar).score, "still")
    assert (vectors.points == user.session.explanation.values[:, 2:, 2]).all()
    row = int(boiler[:, 2].argmin())
    drag(space, space.to_pixels(space.points[row]))
    rest(user)
    assert panel.caption.text().endswith("fan") and panel.rule.remark.text() == "spin"
    assert [bar.name for bar in panel.preferences.bars] == ["still", "spin"]
    assert panel.features.bars[1].figures[0] == ("eco", "away", "boost")[int(boiler[row, 1])]

    user.click("Importance")
    for output, shares in (("valve", [0, 0, 1, 0]), ("burner", [0.6, 0.4, 0, 0])):
        pick(user, chooser.choice, output)
        for found in user.find(ImportancePanel).used.shares:
            assert found == pytest.approx(shares, abs=0.15)
    assert "shortfall = " in panel.branch.text() and "mode is " in panel.branch.text()
    load()
    assert not chooser.isVisible() and user.workspace.selection.output == 0


def test_a_category_has_named_bands_and_a_list(user, boiler):
    space, panel = user.find(StatePlot), user.find(SpacesPanel)
    pick(user, user.find(AxesBar).across, "water")
    assert tick_texts(space, "left") == ["eco", "away", "boost"]
    offsets = space.points[:, 1] - boiler[:, 1]
    assert offsets.std() > 0.1 and np.abs(offsets).max() < 0.5
    assert {row[2] for row in space.table()[1]} == {"eco", "away", "boost"}
    tints = ["#" + bytes(picture_at(space, (30, y))[:3]).hex() for y in (0.4, 0.6, 1.4, 1.6)]
    assert tints == [action_mark(action).colour for action in (1, 0, 0, 1)]
    drag(space, *pixels_of(space, (55, 2), (50, 2)))
    assert "if shortfall > 10 and" in format_rule(user.session.rule)

    pick(user, user.find(AxesBar).up, "wind")
    user.click("Sliders")
    rest(user)
    assert sorted(panel.sliders.lists) == [1, 3] and not panel.sliders.sliders
    for mode, borders in (("away", 0), ("boost", 1)):
        pick(user, panel.sliders.lists[1], mode)
        assert len(space.sections) == borders and f"mode = {mode}" in panel.held.text()


def test_a_small_discrete_task_has_a_table_linked_to_the_selection(user, present, load):
    cells = Task.flat([Feature.category("state", 12)], [Choice("action", ("left", "right"))])
    task = replace(cells, observation=Codec((Part.discrete(12),)))
    agent = Scripted(task, lambda rows: np.c_[rows < 6, rows >= 6].astype(float))
    states = np.arange(100.0)[:, None] % 10
    text = "if state in (5, 6, 7, 8, 9, 10):\n  right\nelse:\n  left"
    present(agent, states, np.ones((100, 1, 2)) * states[:, None], text)
    space, selection = user.find(StatePlot), user.workspace.selection
    assert tick_texts(space, "left") == ["left", "right"]
    drag(space, *pixels_of(space, (6.5, 0.55), (8.5, 1.4)), keys=CONTROL)

    user.click("Table")
    rest(user)
    panel = user.find(StatesPanel)
    view, (header, rows) = panel.view, panel.view.table()
    assert header == ["state", "agent", "rule", "≠", "visits"] and len(rows) == 12
    assert [row for row in rows if row[-2]] == [
        ("5", "left", "right", "≠", "10"),
        ("11", "right", "left", "≠", ""),
    ]
    assert [index.row() for index in view.selectionModel().selectedRows()] == [7, 8]
    assert user.pixels(view, action_mark(0).colour) > 50

    user.qtbot.mouseClick(panel.differing, LEFT, pos=QPoint(8, panel.differing.height() // 2))
    user.qtbot.mouseClick(
        view.viewport(), LEFT, pos=view.visualRect(view.rows.index(1, 0)).center()
    )
    rest(user)
    assert selection.state.tolist() == [11]
    inspector = user.find(InspectorPanel)
    assert inspector.rule.remark.text() == "left · unlike the agent"
    assert inspector.flip.text() == "right, if\n    state  11 → 5"
    user.qtbot.keyClick(view, Qt.Key.Key_Up, SHIFT)
    assert selection.rows.tolist() == list(range(5, 100, 10))
    user.session.edit_rule(parse_rule(text.replace("5, 6", "11, 6"), task))
    rest(user)
    assert view.table()[1] == [] and panel.note.text().startswith("They differ in 0 of 12")

    load()
    assert not panel.isVisible() and space.isVisible()


BOXES = """let lean = s0 + 0.5*s2
let sink = s1 - s3
if sink < -1: a0
elif -0.5 < lean < 0.5: a0
else: a1"""


def retype(user, text):
    user.workspace.editor.type(text)
    rest(user)


def axis_names(user):
    bar, labels = user.find(AxesBar), user.find(StatePlot).table()[0][1:3]
    assert (bar.across.currentText(), bar.up.currentText()) == labels
    return labels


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
