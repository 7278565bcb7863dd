"""Time plots, and playing the case behind a point of a sweep."""

import csv
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt

from shapline.engine.rules.parse import parse_rule
from shapline.engine.tasks.features import Feature
from shapline.engine.trials.parameters import Parameter
from shapline.engine.trials.stress import Sweep
from shapline.gui.panels.playback import TimeCard
from shapline.gui.panels.stress import StressPanel
from shapline.gui.panels.time_view import TimeView
from shapline.gui.panels.transport import Transport
from shapline.gui.plots.strips import Strip

LEFT = Qt.MouseButton.LeftButton


def give_rule(user, text):
    user.session.edit_rule(parse_rule(text, user.session.task))
    user.wait(lambda: user.workspace.player.track(1) and not user.workspace.scorer.busy)
    user.settle()


def test_a_click_on_a_sweep_plays_that_case(user):
    user.open()
    give_rule(user, "if pole_angle > 0: push_right else: push_left")
    user.choose("View", "Stress")
    user.workspace.stress.run(Sweep(Parameter("length", 0.5), 0.5, 1.5, 2, 2))
    user.settle()
    plot, level = user.find(StressPanel).plot, user.workspace.stress.levels[-1]
    card, player, transport = level.scorecard, user.workspace.player, user.find(Transport)
    spot = plot.mapFromScene(plot.position(level, card.rule))
    user.qtbot.mouseClick(plot.viewport(), LEFT, pos=spot)
    user.wait(lambda: player.step > 0)
    user.click("Pause")
    seed = int(card.rule.returns.argmin())
    assert (player.seed, transport.case.text()) == (seed, "Both play with length = 1.5.")
    played = [track.rewards.sum() for track in player.recording.tracks]
    assert played == [card.agent.returns[seed], card.rule.returns[seed]]

    env = gym.make("CartPole-v1", render_mode="rgb_array").unwrapped
    env.length, env.polemass_length = 1.5, 0.15
    state = env.reset(seed=seed)[0]
    for _ in range(9):
        state = env.step(int(state[2] > 0))[0]
    player.seek(9)
    user.settle()
    assert player.track(1).states[9] == pytest.approx(state)
    assert np.array_equal(player.frames[1], env.render())
    user.click("Back to usual")
    user.settle()
    assert player.track(0).variation is None and not transport.case.isVisible()
    assert not np.allclose(player.track(1).states[9], state) and not player.no_frames


def tick(user, view, name):
    item = view.choices.findItems(name, Qt.MatchFlag.MatchExactly)[0]
    box = view.choices.visualItemRect(item)
    user.qtbot.mouseClick(view.choices.viewport(), LEFT, pos=QPoint(9, box.center().y()))


def test_any_signal_is_plotted_with_one_cursor_and_saved(user, tmp_path):
    user.open_plant()
    give_rule(user, "let shortfall = 60 - water_C\na0:\n  a2\na1:\n  a0")
    task, player = user.session.task, user.workspace.player
    door = replace(task.features[0], name="=door", values=("=1+1", "@open"))
    user.session.rename(replace(task, features=(door, *task.features[1:])))
    user.settle()
    agent = player.track(0)
    # The plant's states do not depend on the actions, so both episodes differ at the same steps.
    count = (agent.actions != (2, 0)).any(axis=1).sum()
    assert count > 10
    assert user.find(Transport).disagreements.text() == f"Differ in {count} of 20 steps"

    user.click("Time")
    user.settle()
    view = user.find(TimeView)
    traces, wanted = view.traces, {*task.output_names, "shortfall", "=door", "info.heat_kW"}
    for name in wanted ^ {cell.strip.feature.name for cell in traces.cells}:
        tick(user, view, name)
    labels = [cell.strip.feature.label for cell in traces.cells]
    assert labels[2:] == ["shortfall (°C)", "=door", "info.heat_kW (kW)"]
    assert all(len(cell.ticks) > 1 for cell in traces.cells) and not user.find(TimeCard).isVisible()
    assert len({cell.x_of(7) for cell in traces.cells}) == 1
    cell = traces.cells[-1]
    spot = QPoint(round(cell.x_of(7)), round(cell.area.center().y()))
    user.qtbot.mouseClick(traces, LEFT, pos=spot)
    assert player.step == traces.step == user.find(Transport).timeline.value() == 7
    assert cell.readings(7) == [f"{1.5 * agent.actions[6, 0]:g}", "3"]
    assert cell.readings(0) == ["—", "—"]

    user.click("CSV…")
    user.give_file(tmp_path / "time.csv")
    rows = list(csv.DictReader((tmp_path / "time.csv").read_text("utf-8-sig").splitlines()))
    assert [row["step"] for row in rows] == [str(step) for step in range(21)]
    assert [row["rule's info.heat_kW (kW)"] for row in rows] == ["", *["3.0"] * 20]
    doors = [("'=1+1", "'@open")[int(value)] for value in agent.states[:, 0]]
    assert [row["agent's =door"] for row in rows] == doors
    shortfalls = [float(row["agent's shortfall (°C)"]) for row in rows]
    assert shortfalls == pytest.approx(60 - agent.states[:, 2])


@pytest.mark.parametrize("room", [2, 3, 9])
@pytest.mark.parametrize(
    "values",
    [(0, 0), (0.41, 0.59), (101_325.01, 101_325.03), (-3e-9, 1e-9), (np.nan,), (1, np.inf)],
)
def test_every_axis_has_two_true_values(values, room):
    strip = Strip(Feature("pressure"), [np.array(values, float)])
    places, labels = zip(*strip.ticks(room), strict=True)
    read = np.array([float(label.replace("−", "-")) for label in labels])
    assert len(set(labels)) == len(labels) > 1
    assert strip.shares(read) == pytest.approx(strip.shares(np.array(places)), abs=0.01)
