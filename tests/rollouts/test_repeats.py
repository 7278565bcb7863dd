# ruff: noqa: NPY002
import random
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import ttest_ind

from shapline.engine.core.job import Job
from shapline.engine.core.workers import WorkerPool
from shapline.engine.environments.make import describe
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.environments.stepper import Stepper
from shapline.engine.rollouts.episodes import run_episodes
from shapline.engine.rollouts.playback import record, render
from shapline.engine.rules.parse import parse_rule
from shapline.engine.scores.scoring import score_policy, score_rule
from shapline.engine.tasks.policy import Policy
from shapline.engine.trials.stress import Delay, Sweep, run_sweep, summarise_sweep

TASKS = Path(__file__).with_name("fickle_tasks.py")


def task_and_rule(name, text="if s0 > 0: a1\nelse: a0"):
    spec = EnvSpec(f"{TASKS}:{name}")
    return spec, parse_rule(text, describe(spec, WorkerPool(0)).task)


def seed_globals(seed):
    random.seed(seed)
    np.random.seed(seed)


def alone(name, seed):
    """The return and the last state, from a loop of the user's own."""
    seed_globals(0)
    env = runpy.run_path(str(TASKS))[name]()
    seed_globals(seed)
    state, total, ended = env.reset(seed=seed)[0], 0.0, False
    while not ended:
        state, reward, ended, _, _ = env.step(int(state[0] > 0))
        total += reward
    return [total, *state]


@pytest.mark.parametrize("name", ["Global", "LateGlobal"])
def test_an_episode_has_the_global_generators_to_itself(name, inline, pool):
    spec, rule = task_and_rule(name)
    expected = {seed: alone(name, seed) for seed in range(12)}
    for seeds, workers in ((range(12), inline), ([7, 3], inline), (range(11, -1, -1), pool)):
        played = run_episodes(spec, rule, seeds, workers)
        assert np.c_[played.returns, played.last_states].tolist() == [expected[s] for s in seeds]
    assert score_policy(spec, rule, range(12), inline).repeats


def test_the_callers_generators_are_left_alone(inline):
    def draws():
        return random.gauss(0, 1), np.random.randn()  # Each keeps a spare between calls.

    seed_globals(5)
    expected = [draws(), draws(), draws()]
    seed_globals(5)
    first = draws()
    spec, rule = task_and_rule("Global")
    score_rule(spec, rule, rule, range(3), inline)
    render(spec, [record(spec, rule, None, 1).tracks[0].shot(3)])
    assert [first, draws(), draws()] == expected


def test_playback_follows_two_episodes_that_draw():
    spec, rule = task_and_rule("Global")
    tracks = [record(spec, rule, None, seed).tracks[0] for seed in (1, 2)]
    for step in (0, 1, 2, 9, 4):  # It refuses to draw a state other than the recorded one.
        assert len(render(spec, [track.shot(step) for track in tracks])) == 2


def test_a_policy_that_draws_is_seeded_and_is_not_held_against_the_environment(inline):
    spec, rule = task_and_rule("Steady")

    class Coin(Policy):
        task = rule.task

        def act(self, states):
            return np.random.randint(2, size=(len(states), 1)).astype(float)

    first, second = (score_policy(spec, Coin(), range(30), inline) for _ in range(2))
    assert first.repeats
    assert first.returns.tolist() == second.returns.tolist()
    assert 8 < first.mean < 12


@pytest.mark.parametrize("name", ["Drifting", "WearsAtTheEnd", "Unseeded", "EachItsOwn"])
def test_an_environment_that_does_not_repeat_gets_no_paired_verdict(name, inline):
    spec, rule = task_and_rule(name)
    card = score_rule(spec, rule, rule, range(20), inline)
    assert not card.paired
    assert "does not repeat" in card.verdict
    assert "does not repeat" in card.agent.warnings[0]
    assert card.standing != "level"


@pytest.mark.parametrize("episodes", [1, 2, 10, 100])
def test_drift_favours_neither_of_two_equal_policies(episodes, pool):
    spec, rule = task_and_rule("Drifting")
    card = score_rule(spec, rule, rule, range(episodes), pool)
    assert (card.paired, card.standing) == (False, "unclear")


def test_a_poor_rule_is_still_found_out_by_welchs_interval(inline):
    spec, good = task_and_rule("Unseeded")
    card = score_rule(spec, good, task_and_rule("Unseeded", "a0")[1], range(20), inline)
    welch = ttest_ind(card.rule.returns, card.agent.returns, equal_var=False)
    assert card.interval == pytest.approx(tuple(welch.confidence_interval()))
    assert card.standing == "far worse"
    assert "Unpaired, the rule is worse" in card.verdict


def test_the_probe_is_a_small_part_of_a_short_report(inline, monkeypatch):
    spec, rule = task_and_rule("LateGlobal")
    spec, steps, step = replace(spec, max_steps=200), [], Stepper.step
    monkeypatch.setattr(Stepper, "step", lambda env, action: steps.append(1) or step(env, action))
    score_rule(spec, rule, rule, range(3), inline)
    assert 1200 < len(steps) < 1.1 * 1200


def test_a_sweep_says_so_too(inline):
    spec, rule = task_and_rule("Drifting")
    sweep = Sweep(Delay(), 0, 1, count=2, episodes=12)
    levels = run_sweep(spec, rule, rule, sweep, inline, Job())
    assert [level.scorecard.standing for level in levels] == ["unclear"] * 2
    summary = summarise_sweep(sweep, levels)
    assert "does not repeat" in summary.findings[0]
    assert summary.tone == "warning"
