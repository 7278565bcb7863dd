"""The environment that an agent is given: its id, limits, contact forces and names."""

import os
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
import yaml
from gymnasium import spaces
from sb3_contrib.common.wrappers import TimeFeatureWrapper

from shapline.engine import check, load
from shapline.engine.core.errors import ShaplineError
from shapline.engine.environments.catalogue import ids_in_names
from shapline.engine.environments.make import describe, make_environment
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.environments.stepper import Stepper
from shapline.engine.opening.policy import open_policy
from shapline.engine.opening.request import Request
from shapline.engine.projects.state_file import read_states
from shapline.engine.rollouts.episodes import run_episodes
from shapline.engine.rules.names import feature_indices
from shapline.engine.scores.scoring import score_policy

SAMPLES = Path(__file__).parents[1] / "projects" / "samples" / "release-1"

PLANT = """
import gymnasium as gym, numpy as np
class Plant(gym.Env):
    observation_space, action_space = gym.spaces.Box(-1, 1, (1,)), gym.spaces.Discrete(2)
    def __init__(self, length=None):
        self.length = length
    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return np.zeros(1, "f4"), {}
    def step(self, action):
        self.steps += 1
        return np.zeros(1, "f4"), 1.0, False, self.steps == self.length, {}
def limited():
    return gym.wrappers.TimeLimit(Plant(), 20)
"""


def unbounded(size):
    return spaces.Box(-np.inf, np.inf, (size,), np.float64)


def write_config(folder, env, wrappers):
    (folder / "args.yml").write_text(yaml.dump({"env": env}))
    (folder / "config.yml").write_text(yaml.dump({"env_wrapper": wrappers}))


@pytest.mark.parametrize(
    ("names", "first"),
    [
        (["ppo_bipedalwalker_hardcore.zip"], "BipedalWalkerHardcore-v3"),
        (["BipedalWalker-v3.zip", "hardcore"], "BipedalWalkerHardcore-v3"),
        (["sac_mountain_car_continuous"], "MountainCarContinuous-v0"),
        (["inverted_pendulum"], "InvertedPendulum-v5"),
        (["ant_ppo_v4.zip"], "Ant-v4"),
        (["sac_ant.zip", "ant_v4"], "Ant-v4"),
        (["LunarLander-v3.zip", "LunarLander_discontinuous"], "LunarLander-v3"),
    ],
)
def test_ids_in_names(names, first):
    assert ids_in_names(names)[0] == first


@pytest.mark.parametrize(
    ("name", "inputs", "outputs", "wanted"),
    [
        ("ant_v4", 27, 8, "Ant-v4"),
        ("ant_v4", 105, 8, "Ant-v5"),
        ("ant", 27, 8, "Ant-v4"),
        ("hopper_v2", 11, 3, "Hopper-v5"),
    ],
)
def test_a_version_in_a_name_yields_to_the_file(tiny, opened, home, name, inputs, outputs, wanted):
    pytest.importorskip("mujoco")
    tiny(env=(unbounded(inputs), spaces.Box(-1, 1, (outputs,)))).save(home / name)
    loaded = opened(home / name)
    assert (loaded.environment, loaded.warnings) == (EnvSpec(wanted), ())


def test_bounds_outrank_a_name(tiny, opened, home):
    tiny(env=(spaces.Box(0, 100, (4,)), spaces.Discrete(2))).save(home / "my_cartpole.zip")
    differ = "observation[0] ran from 0 to 100, and here from -4.8 to 4.8"
    loaded = opened(home)
    assert loaded.environment is None
    assert "the bounds differ" in loaded.warnings[0] and differ in loaded.warnings[0]
    assert differ in opened(home, env=EnvSpec("CartPole-v1")).warnings[0]


def times_seen(env):
    env.action_space.seed(0)
    times, ended = [env.reset(seed=0)[0][-1]], False
    while not ended:
        observation, _, *ends, _ = env.step(env.action_space.sample())
        ended = any(ends)
        times += [] if ended else [observation[-1]]
    return times


@pytest.mark.parametrize(
    "order", [(50, None), (None, 50), (500, None), (None, 500), (30, 60, None)]
)
def test_limits_and_time_are_those_of_the_zoo_s_wrappers(tiny, opened, home, inline, order):
    real, wrappers = gym.make("Pendulum-v1"), []
    for steps in order:
        real = gym.wrappers.TimeLimit(real, steps) if steps else TimeFeatureWrapper(real)
        wrappers.append(
            {"TimeLimit": {"max_episode_steps": steps}} if steps else "TimeFeatureWrapper"
        )
    tiny(env=(real.observation_space, real.action_space)).save(home / "agent.zip")
    write_config(home, "Pendulum-v1", wrappers)
    for loaded in (opened(home), opened(home, env=EnvSpec("Pendulum-v1"))):
        states = run_episodes(loaded.environment, loaded.agent, [0], inline, record=True).states
        assert states[:, -1].tolist() == times_seen(real)
    shorter = open_policy(Request(str(home), max_steps=9), inline).loaded
    states = run_episodes(shorter.environment, shorter.agent, [0], inline, record=True).states
    assert states[:, -1].tolist() == times_seen(real)[:9]


@pytest.mark.parametrize("options", [{"max_steps": 300}, None])
def test_a_limit_that_is_in_no_spec_is_not_the_horizon(tiny, opened, home, inline, options):
    (home / "plant.py").write_text(PLANT)
    exec(PLANT, made := {})
    real = TimeFeatureWrapper(made["limited"](), **(options or {}))
    tiny(env=(real.observation_space, real.action_space)).save(home / "agent.zip")
    if options:
        write_config(home, "Plant-v0", [{"TimeFeatureWrapper": options}])
    loaded = opened(home, env=EnvSpec(f"{home}/plant.py:limited", time_feature=not options))
    states = run_episodes(loaded.environment, loaded.agent, [0], inline, record=True).states
    assert states[:, -1].tolist() == times_seen(real)


@pytest.mark.parametrize(("length", "is_cut"), [(5, False), (1000, False), (None, True)])
def test_only_episodes_that_are_cut_off_are_spoken_of(tiny, opened, home, inline, length, is_cut):
    (home / "plant.py").write_text(PLANT)
    tiny(env=(spaces.Box(-1, 1, (1,)), spaces.Discrete(2))).save(home / "agent.zip")
    loaded = opened(home, env=EnvSpec(f"{home}/plant.py:Plant", {"length": length}))
    score = score_policy(loaded.environment, loaded.agent, [0, 1], inline)
    said = " ".join([*loaded.notes, *loaded.warnings, *score.warnings])
    assert ("no time limit, so 2 of 2 episodes" in said, "time limit" in said) == (is_cut, is_cut)


@pytest.mark.parametrize("had_forces", [True, False])
@pytest.mark.parametrize(("task", "first", "outputs"), [("Ant", 27, 8), ("Humanoid", 292, 17)])
def test_contact_forces_are_as_in_training(tiny, opened, home, task, first, outputs, had_forces):
    pytest.importorskip("mujoco")
    limit = 1 if task == "Ant" else 0.4
    model = tiny(env=(unbounded(first + 84), spaces.Box(-limit, limit, (outputs,))), normalize={})
    model.policy.action_net.weight.data *= 0.01
    model.policy.action_net.bias.data *= 0
    statistics = model.get_vec_normalize_env()
    statistics.obs_rms.mean[first:] *= had_forces
    model.save(home / f"{task}-v3.zip")
    statistics.save(home / "vecnormalize.pkl")
    loaded = opened(home)
    ours = Stepper(loaded.environment)
    real = gym.make(f"{task}-v4", **({"use_contact_forces": True} if task == "Ant" else {}))
    ours.reset(0), real.reset(seed=0)
    states = np.array([ours.step([0.0] * outputs)[0] for _ in range(20)])
    seen = np.array([real.step(np.zeros(outputs))[0] for _ in range(20)])
    assert seen[:, first:].any()
    seen[:, first:] *= had_forces
    wanted = model.predict(statistics.normalize_obs(seen), deterministic=True)[0]
    np.testing.assert_allclose(loaded.agent.act(states), wanted, atol=1e-5)
    assert f"given {'real' if had_forces else 'zero'} contact forces" in loaded.notes[-1]


def test_weights_that_were_never_trained_show_zero_forces(tiny, opened, home):
    pytest.importorskip("mujoco")
    model = tiny("SAC", (unbounded(376), spaces.Box(-0.4, 0.4, (17,))))
    model.actor.latent_pi[0].weight.data[:, 292:] = torch.nn.Linear(376, 7).weight.data[:, 292:]
    model.save(home / "agent.zip")
    loaded = opened(home, env=EnvSpec("Humanoid-v4"))
    assert "zero contact forces, since its weights" in loaded.notes[-1]


@pytest.mark.parametrize("name", ["motorway-fast-v0", "MotorwayExit-v1"])
def test_an_id_of_a_package_that_is_not_imported(home, monkeypatch, name):
    (home / "motorway_env").mkdir()
    (home / "motorway_env" / "__init__.py").write_text(
        "import gymnasium\ngymnasium.register(id='motorway-fast-v0')\nraise SystemExit"
    )
    monkeypatch.syspath_prepend(home)
    with pytest.raises(ShaplineError, match=f"give motorway_env:{name}"):
        make_environment(EnvSpec(name))
    assert "motorway_env" not in sys.modules


def test_a_script_s_process_keeps_its_own_drivers(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("SDL_", "PYGAME_"))]:
        monkeypatch.delenv(name)
    before = dict(os.environ)
    load("example:ppo-CartPole-v1")
    assert dict(os.environ) == before


def test_the_lander_s_legs_are_on_their_sides(inline):
    pytest.importorskip("Box2D")
    names = describe(EnvSpec("LunarLander-v3"), inline).task.feature_names
    lander = make_environment(EnvSpec("LunarLander-v3")).unwrapped
    lander.reset(seed=0)
    right = max(lander.legs, key=lambda leg: leg.position.x)
    right.ground_contact = True
    assert names[6 + lander.step(0)[0][6:].argmax()] == "leg_on_right"


def test_knees_and_height_are_what_their_names_say(inline):
    pytest.importorskip("Box2D"), pytest.importorskip("mujoco")
    walker = make_environment(spec := EnvSpec("BipedalWalker-v3")).unwrapped
    state = dict(zip(describe(spec, inline).task.feature_names, walker.reset()[0], strict=True))
    assert state["knee2_angle_plus_1"] == pytest.approx(walker.joints[3].angle + 1)
    for name, feature, start in [
        ("HalfCheetah", "height_from_start", 0.7),
        ("Hopper", "height", 0),
    ]:
        body = make_environment(spec := EnvSpec(f"{name}-v5")).unwrapped
        state = dict(zip(describe(spec, inline).task.feature_names, body.reset()[0], strict=True))
        assert state[feature] == pytest.approx(body.data.body("torso").xpos[2] - start)


def test_the_old_names_mean_the_columns_that_they_did(home, inline):
    pytest.importorskip("Box2D")
    released = (SAMPLES / "continuous.txt").read_text().replace("left_leg + right_leg", "left_leg")
    bare = "\n".join(line for line in released.splitlines() if not line.startswith("#:"))
    states = np.hstack([np.full((2, 6), -0.1), np.eye(2)])
    for text in (released, bare.replace("lift", "main_engine")):
        (home / "rule.txt").write_text(text)
        rule = load(home / "rule.txt")
        assert (rule.predict(states)[0] == 0).all(axis=1).tolist() == [True, False]
        assert check(rule, given="left_leg = 1", then="side_engines = 0")
        assert not check(rule, given="right_leg = 1", then="side_engines = 0")
    task = describe(EnvSpec("LunarLander-v3"), inline).task
    assert feature_indices(["right_leg"], task) == feature_indices(["leg_on_left"], task) == (7,)
    (home / "states.csv").write_text(
        "right_leg,left_leg,x,y,vx,vy,angle,angular_velocity\n0,1,0,0,0,0,0,0\n"
    )
    assert read_states(home / "states.csv", task).states[0, 6:].tolist() == [1, 0]
