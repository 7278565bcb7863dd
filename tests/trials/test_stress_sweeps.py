import csv
import io
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from shapline.engine.agents.opening import open_agent
from shapline.engine.core.errors import ShaplineError
from shapline.engine.core.job import Job
from shapline.engine.core.spreadsheet import csv_text
from shapline.engine.core.workers import WorkerPool
from shapline.engine.environments.make import describe
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.rollouts.episodes import run_episodes
from shapline.engine.rollouts.playback import record
from shapline.engine.rules.parse import parse_rule
from shapline.engine.scores.scorecard import Score, Scorecard
from shapline.engine.tasks.features import Feature
from shapline.engine.tasks.outputs import Amount
from shapline.engine.tasks.policy import Policy
from shapline.engine.tasks.task import Task
from shapline.engine.trials.experiment import compare_spreads
from shapline.engine.trials.impairments import Noisy, noisy_features
from shapline.engine.trials.parameters import changed, find_parameters
from shapline.engine.trials.stress import (
    Delay,
    Noise,
    Sweep,
    findings,
    mean_margin,
    run_sweep,
    summarise_sweep,
)

OWN = """
import gymnasium as gym
import numpy as np

class Counter(gym.Env):
    observation_space = gym.spaces.Box(-9, 9, (1,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, bonus=2.0):
        assert bonus < 3, "too generous"
        self.base, self.clock = 1.0, 0
        self.prize = self.base * bonus

    def reset(self, seed=None, options=None):
        self.clock = 0
        return np.zeros(1), {}

    def step(self, action):
        self.clock += 1
        return np.ones(1), self.prize * action, self.clock == 5, False, {}

def agent(states):
    return (states[:, 0] > 0.5).astype(int)
"""


def parameters(name):
    return {each.name: each for each in find_parameters(EnvSpec(name))}


@pytest.fixture(scope="module")
def cart_pole():
    loaded = open_agent("example:ppo-CartPole-v1", WorkerPool(0))
    text = "if pole_angular_velocity > 0:\n  push_right\nelse:\n  push_left"
    return EnvSpec("CartPole-v1", max_steps=150), loaded.agent, parse_rule(text, loaded.task)


def bare_return(rule, seed, delay=0, **attributes):
    env = gym.make("CartPole-v1", max_episode_steps=150)
    vars(env.unwrapped).update(attributes)
    state, chosen, ended = env.reset(seed=seed)[0], [], False
    while not ended:
        chosen.append(int(rule.act(state[None])[0, 0]))
        state, _, fell, timed_out, _ = env.step(chosen[max(0, len(chosen) - 1 - delay)])
        ended = fell or timed_out
    return len(chosen)


def test_derived_attributes_follow_and_are_not_offered():
    found = parameters("CartPole-v1")
    assert set(found["masspole"].derived) == {"total_mass", "polemass_length"}
    assert not {"total_mass", "polemass_length", "screen_width"} & set(found)
    with changed(EnvSpec("CartPole-v1"), found["masspole"], 2.0, 1) as (env,):
        assert (env.env.unwrapped.total_mass, env.env.unwrapped.polemass_length) == (3.0, 1.0)


def test_a_class_attribute_is_put_back():
    with changed(EnvSpec("Acrobot-v1"), parameters("Acrobot-v1")["LINK_MASS_1"], 3.0, 1) as (env,):
        assert env.env.unwrapped.LINK_MASS_1 == 3.0
    assert gym.make("Acrobot-v1").unwrapped.LINK_MASS_1 == 1.0


def test_lunar_gravity_goes_through_the_constructor():
    pytest.importorskip("Box2D")
    gravity = parameters("LunarLander-v3")["gravity"]
    with changed(EnvSpec("LunarLander-v3"), gravity, -3.0, 1) as (env,):
        assert gravity.kind == "argument" and env.env.unwrapped.world.gravity.y == -3.0


def test_mujoco_physics():
    pytest.importorskip("mujoco")
    spec, found = EnvSpec("Hopper-v5"), parameters("Hopper-v5")
    assert "width" not in found and found["gravity"].value == -9.81

    def weight(name, value):
        """The force that holds the body up at rest."""
        with changed(spec, found[name], value, 1) as (env,):
            env.reset(0)
            return env.env.unwrapped.data.qfrc_bias[1]

    usual = weight("friction_factor", 2.0)
    assert weight("mass_factor", 2.0) == pytest.approx(2 * usual, rel=1e-3)
    assert weight("gravity", -9.81 / 2) == pytest.approx(usual / 2, rel=1e-3)
    with pytest.raises(ShaplineError, match="above 0"):
        weight("mass_factor", 0.0)


def test_a_parameter_sweep_matches_a_bare_loop_and_leaves_the_warm_cache_alone(cart_pole, inline):
    spec, _, rule = cart_pole
    before = run_episodes(spec, rule, range(4), inline).returns.tolist()
    sweep = Sweep(parameters("CartPole-v1")["length"], 0.5, 2.0, 2, 4)
    usual, short = run_sweep(*cart_pole, replace(sweep, low=0.05, high=0.5), inline, Job())[::-1]
    expected = [bare_return(rule, seed, length=0.05, polemass_length=0.005) for seed in range(4)]
    assert short.scorecard.rule.returns.tolist() == expected != before
    assert usual.scorecard.rule.returns.tolist() == before
    run_sweep(*cart_pole, sweep, inline, Job())
    assert run_episodes(spec, rule, range(4), inline).returns.tolist() == before


def test_a_delay_matches_a_bare_loop(cart_pole, inline):
    *_, rule = cart_pole
    for level in run_sweep(*cart_pole, Sweep(Delay(), 0, 6, 3, 3), inline, Job()):
        expected = [bare_return(rule, seed, int(level.value)) for seed in range(3)]
        assert level.scorecard.rule.returns.tolist() == expected


def test_noise_hurts_and_repeats_whatever_the_workers(cart_pole, inline, pool):
    runs = [
        run_sweep(*cart_pole, Sweep(Noise(), 0, 900, 2, 12), each, Job()) for each in (inline, pool)
    ]
    here, there = ([level.scorecard.agent.returns.tolist() for level in run] for run in runs)
    assert here == there and np.mean(here[1]) < np.mean(here[0]) == 150


class Echo(Policy):
    """Its action is the state that it sees."""

    task = Task.flat(
        [Feature("level"), Feature.category("gear", 3), Feature("count", "", 0, 4, whole=True)],
        [Amount(name) for name in "abcd"],
    ).with_time_feature()

    def act(self, states):
        return states


def test_noise_leaves_categories_the_clock_and_whole_numbers_valid():
    noisy = Noisy(Echo(), 3.0 * noisy_features(Echo.task))
    level, gear, count, time = noisy.act(np.tile([1.0, 2, 3, 0.5], (2000, 1))).T
    assert (level.mean(), level.std()) == pytest.approx((1, 3), abs=0.2)
    assert (set(gear), set(count), set(time)) == ({2}, {0, 1, 2, 3, 4}, {0.5})


def test_noise_is_refused_where_every_feature_is_a_category(inline):
    spec = EnvSpec("FrozenLake-v1", time_feature=True)
    rule = parse_rule("a0", describe(spec, inline).task)
    with pytest.raises(ShaplineError, match="noise has no size"):
        run_sweep(spec, rule, rule, Sweep.usual(Noise()), inline, Job())


def test_own_environment_with_a_value_that_it_refuses(tmp_path, inline):
    (code := tmp_path / "own.py").write_text(OWN)
    found = parameters(f"{code}:Counter")
    assert {name: each.derived for name, each in found.items()} == {
        "bonus": ("prize",),
        "base": ("prize",),
    }
    spec = EnvSpec(f"{code}:Counter")
    agent = open_agent(f"{code}:agent", inline, env=spec).agent
    rule = parse_rule("a0", agent.task)
    try:
        levels = run_sweep(spec, agent, rule, Sweep(found["bonus"], 1, 3, 3, 2), inline, Job())
        with pytest.raises(ShaplineError, match=r"No value of bonus.*too generous"):
            run_sweep(spec, agent, rule, Sweep(found["bonus"], 4, 5, 2, 2), inline, Job())
    finally:
        agent.close()
    assert [level.scorecard.agent.mean for level in levels[:2]] == [4, 8]
    verdict, left_out = findings(found["bonus"], levels)
    assert verdict == "The rule is worse than the agent where bonus is 1 and 2."
    assert left_out.startswith("Left out 3.") and "too generous" in left_out


@pytest.mark.parametrize(
    "sweep",
    [
        Sweep(Noise(), 5, 5),
        Sweep(Delay(), -1, 4),
        Sweep(Delay(), 0, 1e9),
        Sweep(Noise(), 0, np.inf),
    ],
)
def test_a_senseless_range_is_refused(cart_pole, inline, sweep):
    with pytest.raises(ShaplineError):
        run_sweep(*cart_pole, sweep, inline, Job())


def test_intervals_and_spreads():
    wide, other = np.random.default_rng(0).normal(0, 10, (2, 100))

    def score(returns):
        return Score(np.arange(100), returns, 0)

    def spread(agent, rule):
        return compare_spreads(Scorecard(score(agent), score(rule), 1, 1))

    interval = stats.t.interval(0.95, 99, scale=stats.sem(wide))
    assert mean_margin(score(wide)) == pytest.approx(interval[1])
    assert (spread(wide, other / 2), spread(wide / 2, other)) == ("smaller", "larger")
    assert (spread(wide, wide + 5), spread(wide, other)) == ("the same", "not clearly different")


def test_csv_keeps_names_as_text_and_numbers_whole():
    text = csv_text(["=1+1", " @x", 'a;-b,"c"'], [[np.float32(-0.5), -1 / 3, None]])
    assert list(csv.reader(io.StringIO(text))) == [
        ["'=1+1", "' @x", 'a;\'-b,"c"'],
        ["-0.5", repr(-1 / 3), ""],
    ]


def test_a_parameter_that_changes_nothing_has_no_effect_and_is_never_good(cart_pole, inline):
    spec, _, rule = cart_pole
    spec, found = replace(spec, max_steps=20), parameters("CartPole-v1")

    def swept(name, low, high):
        sweep = Sweep(found[name], low, high, 2, 2)
        return summarise_sweep(sweep, run_sweep(spec, rule, rule, sweep, inline, Job()))

    # In 20 steps the cart comes near neither limit, and neither pole falls.
    idle, felt = swept("x_threshold", 2, 3), swept("length", 0.5, 0.6)
    assert {point.rule for point in (*idle.points, *felt.points)} == {20}
    assert (idle.tone, idle.effect, felt.tone, felt.effect) == ("warning", False, "good", True)
    assert idle.findings[0].startswith("x_threshold had no effect")
    assert "as good as" not in " ".join(idle.findings)


@pytest.mark.parametrize(("factor", "value"), [(Noise(), 300), (Delay(), 3)])
def test_a_played_case_is_the_sweeps_own_and_no_policy_differs_from_itself(pool, factor, value):
    spec = EnvSpec("CartPole-v1", max_steps=100)
    rule = parse_rule("if s2 > 0: a1 else: a0", describe(spec, pool).task)
    level = run_sweep(spec, rule, rule, Sweep(factor, 0, value, 2, 2), pool, Job())[-1]
    score = level.scorecard.rule
    track = record(spec, rule, rule, score.worst_seed, level.stressor).tracks[0]
    usual = record(spec, rule, None, score.worst_seed).tracks[0]
    assert track.rewards.sum() == score.worst != usual.rewards.sum()
    assert not track.disagreements(rule.task).any()
