from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor

from shapline.engine.rules.parse import parse_rule
from shapline.gui.panels.playback import ActionsCard, Screen, TimeCard
from shapline.gui.panels.scorecard import ScorecardPanel
from shapline.gui.plots.marks import action_mark, level_marks
from shapline.gui.plots.plot import policy_colours
from shapline.gui.plots.state import StatePlot
from shapline.gui.widgets.timeline import DISAGREEMENT, Timeline

LEFT = Qt.MouseButton.LeftButton


def give_rule(user, text):
    user.session.edit_rule(parse_rule(text, user.session.task))
    user.wait(lambda: not user.workspace.scorer.busy)
    user.settle()


def lines_show(user, traces):
    """Whether the first plot has the agent's thin line, and the rule's pale one."""
    image = traces.grab(traces.cells[0].area.toRect()).toImage()
    agent, rule = policy_colours()
    pale = 0.55 * np.array(QColor(rule).getRgb()) + 0.45 * 255
    return user.pixels(image, agent) > 0 and user.pixels(image, QColor(*map(round, pale))) > 50


def test_worst_episode_timeline_and_gif(user, qtbot, tmp_path):
    user.open()
    give_rule(user, "if pole_angle > 0: push_right else: push_left")
    player, timeline = user.workspace.player, user.find(Timeline)

    env, lengths = gym.make("CartPole-v1"), []
    for seed in range(20):
        state, ended = env.reset(seed=seed)[0], False
        lengths.append(0)
        while not ended:
            state, _, ended, *_ = env.step(int(state[2] > 0))
            lengths[-1] += 1
    user.click("Watch the worst")
    user.wait(lambda: player.step > 0)
    user.click("Pause")
    assert (player.seed, player.track(1).length) == (np.argmin(lengths), min(lengths))

    agent, rule = player.recording.tracks
    differs = np.zeros((2, 500), bool)
    differs[0] = agent.actions[:, 0] != (agent.states[:-1, 2] > 0)
    differs[1, : rule.length] = (rule.actions != user.session.loaded.agent.act(rule.states[:-1]))[
        :, 0
    ]
    starts = [t for t in range(1, 500) if (differs[:, t] & ~differs[:, t - 1]).any()]
    assert user.pixels(timeline, DISAGREEMENT) > 50
    user.click("Restart")
    for start in starts[:3]:
        user.click("Next disagreement")
        assert player.step == start
        flagged = [bool(screen.view.flagged) for screen in user.window.findChildren(Screen)]
        assert flagged == differs[:, start].tolist()
        assert (
            user.find(Screen).line.text().endswith(("left", "right")[int(agent.actions[start, 0])])
        )
    user.click("Previous disagreement")
    assert player.step == starts[1]

    qtbot.mousePress(timeline, LEFT, pos=QPoint(round(timeline.x_of(100)), 9))
    qtbot.mouseMove(timeline, QPoint(round(timeline.x_of(300)), 9))
    qtbot.mouseRelease(timeline, LEFT)
    assert abs(player.step - 300) <= 1
    qtbot.keyClick(timeline, Qt.Key.Key_End)
    assert player.step == 500

    user.click("GIF…")
    user.give_file(tmp_path / "pair.gif")
    with Image.open(tmp_path / "pair.gif") as gif:
        assert (gif.n_frames, gif.info["duration"]) == (251, 40)  # Real time, at 50 steps a second.
        gif.seek(gif.n_frames - 1)
        pole = np.abs(np.asarray(gif.convert("RGB"), int) - (202, 152, 101)).max(axis=2) < 20
    assert all(half.sum() > 100 for half in np.hsplit(pole, 2))


def test_a_continuous_agent_has_a_colour_map_and_action_traces(user, qtbot):
    extractor = user.workspace.extractor
    extractor.settings = replace(extractor.settings, budget=20_000, states=1500)
    user.open("example:sac-Pendulum-v1")
    user.extract()
    scores = user.find(ScorecardPanel)
    assert "share of its variation" in scores.details.text()
    card = user.session.result.scorecard
    assert card.agreement_on_rule_states < 0
    assert scores.cells["Acts alike"][1].text() == "acts unlike\nthe agent"

    plot, low, high = user.find(StatePlot), level_marks()[0].colour, level_marks()[-1].colour
    assert user.pixels(plot, low) > 5 and user.pixels(plot, high) > 5
    warmth = []
    for torque in (-2, 2):
        give_rule(user, f"torque = {torque}")
        image = plot.grab().toImage().scaled(1, 1, mode=Qt.TransformationMode.SmoothTransformation)
        warmth.append(image.pixelColor(0, 0).red() - image.pixelColor(0, 0).blue())
    assert warmth[0] < 0 < warmth[1]

    assert user.session.baseline is user.session.extraction.scorecard.agent

    qtbot.keyClick(user.find(Timeline), Qt.Key.Key_End)
    traces = user.find(ActionsCard).traces
    assert lines_show(user, traces)
    user.click("Step back")
    assert "rule would take torque 2.00" in user.find(Screen).view.flagged


def test_without_a_picture_both_episodes_are_plotted_against_time(user, qtbot, tmp_path):
    user.open_plant()
    give_rule(user, "a0:\n  a2\na1:\n  if door == 0 and wind_mps < 10: a1 else: a0")
    card, player = user.find(TimeCard), user.workspace.player
    traces, (agent, rule) = card.traces, player.recording.tracks
    assert card.isVisible() and not user.find(Screen).isVisible()
    task, strips = user.session.task, [cell.strip for cell in traces.cells]
    assert [strip.feature.name for strip in strips[:2]] == list(task.output_names)
    assert {strip.feature for strip in strips[2:]} == set(task.features)
    assert strips[0].differ.tolist() == (agent.actions[:, 0] != 2).tolist()
    assert not strips[1].differ.any()
    assert lines_show(user, traces)
    assert all(user.pixels(traces, action_mark(score).colour) > 5 for score in range(5))

    cell, before = traces.cells[0], traces.grab().toImage()
    qtbot.mouseClick(
        traces, LEFT, pos=QPoint(round(cell.x_of(12.5)), round(cell.area.center().y()))
    )
    assert player.step == 12 and traces.grab().toImage() != before
    user.click("Step back")
    assert traces.step == 11
    for line, track in zip(card.lines, (agent, rule), strict=True):
        for output, span, value in zip(
            task.outputs, task.score_spans, track.actions[11], strict=True
        ):
            assert (
                f"{action_mark(span.start + int(value)).glyph} {output.text(value)}" in line.text()
            )

    for name in ("time.csv", "time.svg"):
        user.choose("File", "Save plot", "Episodes against time…")
        user.give_file(tmp_path / name)
    assert len((tmp_path / "time.csv").read_text("utf-8").splitlines()) == 22
    assert "<polyline" in (tmp_path / "time.svg").read_text("utf-8")

    give_rule(
        user, "let shortfall = 60 - water_C\na0:\n  if shortfall > 10: a2 else: a1\na1:\n  a0"
    )
    tracks, strip = player.recording.tracks, traces.cells[2].strip
    assert strip.feature.label == "shortfall (°C)"
    for _ in range(2):
        before = card.quantities[1].grab().toImage()
        user.click("Step back")
        assert card.quantities[1].grab().toImage() != before
        assert (player.live_state == tracks[1].states[player.step]).all()
        for readout, track, series in zip(card.quantities, tracks, strip.series, strict=True):
            assert series == pytest.approx(60 - track.states[:, 2])
            value = f"{series[player.step]:.1f} °C".replace("-", "−")
            assert readout.isVisible() and readout.readings() == [("shortfall", value)]
    give_rule(user, "a0:\n  a2\na1:\n  a0")
    assert not card.quantities[0].isVisible()
