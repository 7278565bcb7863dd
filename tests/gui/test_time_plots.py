"""Time plots, and playing the case behind a point of a sweep."""

import gymnasium as gym
import numpy as np
import pytest
from PySide6.QtCore import Qt

from shapline.engine.rules.parse import parse_rule
from shapline.engine.trials.parameters import Parameter
from shapline.engine.trials.stress import Delay, Noise, Sweep
from shapline.gui.panels.stress import StressPanel
from shapline.gui.panels.transport import Transport

LEFT = Qt.MouseButton.LeftButton


def give_rule(user, text):
    user.session.edit_rule(parse_rule(text, user.session.task))
    user.wait(lambda: user.workspace.player.track(1) and not user.workspace.scorer.busy)
    user.settle()


def click_last_point(user, sweep):
    """The rule's. Gives the sweep's scorecard there, once its case plays."""
    user.choose("View", "Stress")
    user.workspace.stress.run(sweep)
    user.settle()
    plot, level = user.find(StressPanel).plot, user.workspace.stress.levels[-1]
    spot = plot.mapFromScene(plot.position(level, level.scorecard.rule))
    user.qtbot.mouseClick(plot.viewport(), LEFT, pos=spot)
    player = user.workspace.player
    user.wait(lambda: player.step > 0 and player.track(0).variation == level.stressor)
    player.pause()
    user.settle()
    return level.scorecard


def test_a_click_on_a_sweep_plays_that_case(user):
    user.open()
    give_rule(user, "if pole_angle > 0: push_right else: push_left")
    player, transport = user.workspace.player, user.find(Transport)
    for factor, value, text in (
        (Noise(), 300, "observation noise = 300%"),
        (Delay(), 4, "action delay = 4 steps"),
        (Parameter("length", 0.5), 1.5, "length = 1.5"),
    ):
        card = click_last_point(user, Sweep(factor, factor.value, value, 2, 2))
        seed = int(card.rule.returns.argmin())
        assert player.seed == seed and text in transport.case.text() and transport.isVisible()
        played = [track.rewards.sum() for track in player.recording.tracks]
        assert played == [card.agent.returns[seed], card.rule.returns[seed]]
        assert len(player.frames) == 2 and not player.no_frames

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


def test_a_step_at_which_both_episodes_differ_is_counted_once(user):
    user.open_plant()
    give_rule(user, "a0:\n  a2\na1:\n  a0")
    # The plant's states do not depend on the actions, so both episodes differ at the same steps.
    count = (user.workspace.player.track(0).actions != (2, 0)).any(axis=1).sum()
    assert count > 10
    assert user.find(Transport).disagreements.text() == f"Differ in {count} of 20 steps"
