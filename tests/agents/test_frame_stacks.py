"""Agents that read stacked frames, against Stable-Baselines3's and Gymnasium's own wrappers."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.wrappers import FlattenObservation, FrameStackObservation
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

from shapline.engine import load
from shapline.engine.agents.storage import pack_agent, unpack_agent
from shapline.engine.core.errors import ShaplineError
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.rollouts.episodes import run_block
from shapline.engine.trials.impairments import Noisy

PLANT = """
import gymnasium as gym, numpy as np
class Plant(gym.Env):
    def __init__(self, space):
        low = -np.arange(1.0, 7.0, dtype="f4").reshape(2, 3)
        grid, level = gym.spaces.Box(low, -low), gym.spaces.Box(1, 2, (2,))
        self.observation_space = {
            "grid": grid,
            "even": gym.spaces.Box(-1, 1, (2,)),
            "boxes": gym.spaces.Dict(grid=grid, level=level),
            "mixed": gym.spaces.Dict(gear=gym.spaces.Discrete(3), level=level),
        }[space]
        self.action_space = gym.spaces.Box(-9, 9, (1,))
    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}
    def step(self, action):
        return self.observation_space.sample(), 0.0, False, False, {}
"""
STEPS = 6


def wrapped(make, order, padding="reset"):
    """``order`` names the wrappers from the inside out."""
    env = make()
    if "frames" in order:
        env = FrameStackObservation(env, 3, padding_type=padding)
    envs = DummyVecEnv([lambda: FlattenObservation(env) if "flat" in order else env])
    for name in order.split():
        if name == "stack":
            envs = VecFrameStack(envs, 3)
        elif name == "normalise":
            envs = VecNormalize(envs)
    return envs


def model_in(envs):
    """Untrained, but its actions hang on every input. It has taken a few steps."""
    policy = "MultiInputPolicy" if isinstance(envs.observation_space, gym.spaces.Dict) else None
    model = PPO(policy or "MlpPolicy", envs, seed=0, n_steps=8, batch_size=8, n_epochs=1)
    model.learn(8)
    model.policy.action_net.weight.data *= 30
    if statistics := model.get_vec_normalize_env():
        statistics.training = False
    return model


def real_actions(model):
    envs, actions = model.get_env(), []
    envs.seed(5)
    observation = envs.reset()
    for _ in range(STEPS):
        actions.append(model.predict(observation, deterministic=True)[0])
        observation = envs.step(actions[-1])[0]
    return np.vstack(actions)


def assert_acts_as(model, loaded):
    stored = unpack_agent(*pack_agent(loaded.agent), loaded.task)
    played = run_block(loaded.environment, loaded.agent, [5], True, STEPS)
    for actions in (played.actions, played.actions_of(stored)):
        np.testing.assert_allclose(actions, real_actions(model), atol=2e-5)


def pendulum():
    return gym.make("Pendulum-v1")


@pytest.mark.parametrize(
    "order",
    ["stack", "stack normalise", "normalise stack", "frames", "frames flat", "frames normalise"],
)
def test_it_opens_by_itself_and_acts_as_under_its_wrappers(opened, saved, order):
    model = model_in(wrapped(pendulum, order))
    loaded = opened(saved(model))
    assert (loaded.environment.name, loaded.warnings) == ("Pendulum-v1", ())
    assert loaded.task.feature_names[3::3] == ("rate(cos_angle)", "previous(rate(cos_angle))")
    assert_acts_as(model, loaded)


@pytest.fixture
def plant(home):
    (home / "plant.py").write_text(PLANT)
    exec(PLANT, names := {})

    def spec_and_maker(space):
        return EnvSpec(f"{home}/plant.py:Plant", {"space": space}), lambda: names["Plant"](space)

    return spec_and_maker


@pytest.mark.parametrize(
    ("space", "order"),
    [("grid", "normalise stack"), ("boxes", "normalise stack"), ("mixed", "frames")],
)
def test_other_spaces(opened, saved, plant, space, order):
    spec, make = plant(space)
    model = model_in(wrapped(make, order))
    assert_acts_as(model, opened(saved(model), env=spec))


def test_settings_say_what_the_bounds_cannot(opened, saved, plant, home):
    spec, make = plant("even")
    model = model_in(wrapped(make, "frames flat"))
    assert "That is a guess" in opened(saved(model), env=spec).warnings[0]
    wrapper = "env_wrapper: [gymnasium.wrappers.FrameStackObservation: {stack_size: 3}]"
    (home / "config.yml").write_text(wrapper)
    loaded = opened(home / "agent.zip", env=spec)
    assert not loaded.warnings
    assert_acts_as(model, loaded)


def test_the_zoo_s_frame_stack_has_the_time_feature_in_each_frame(opened, saved, home):
    def timed():
        clock = lambda x: np.append(x, 1 - env.env._elapsed_steps / 200).astype("f4")  # noqa: E731
        space = gym.spaces.Box(np.float32([-1, -1, -8, 0]), np.float32([1, 1, 8, 1]))
        return (env := gym.wrappers.TransformObservation(pendulum(), clock, space))

    model = model_in(wrapped(timed, "normalise stack"))
    (home / "args.yml").write_text("env: Pendulum-v1")
    wrapper = "env_wrapper: sb3_contrib.common.wrappers.TimeFeatureWrapper"
    (home / "config.yml").write_text(f"frame_stack: 3\nnormalize: true\n{wrapper}")
    assert_acts_as(model, opened(saved(model)))


def test_a_live_model_takes_plain_observations_or_its_own_stack():
    model = model_in(wrapped(pendulum, "frames", "zero"))
    agent, env, wanted = load(model), pendulum(), real_actions(model)
    for _ in range(2):
        seen = [env.reset(seed=5)[0]]
        agent.reset()
        for action in wanted:
            np.testing.assert_allclose(agent.predict(seen[-1])[0], action, atol=2e-5)
            seen.append(env.step(action)[0])
    np.testing.assert_allclose(agent.replay(seen[:-1]), wanted, atol=2e-5)
    np.testing.assert_allclose(agent.predict(np.array(seen[1:4]))[0], wanted[3], atol=2e-5)


def test_a_file_with_no_spaces_needs_its_settings(home):
    torch.manual_seed(0)
    layers = torch.nn.Linear(8, 9), torch.nn.ReLU(), torch.nn.Linear(9, 2)
    network, file, options = torch.nn.Sequential(*layers), home / "agent.pt", {"activation": "relu"}
    torch.save(network.state_dict(), file)
    with pytest.raises(ShaplineError, match=r"takes 8 inputs.*frame_stack: 2"):
        load(file, env="CartPole-v1", **options)
    (home / "config.yml").write_text("frame_stack: 2")
    frames = np.random.default_rng(0).normal(size=(40, 4)) * 9
    stacks = np.hstack([np.vstack([np.zeros(4), frames[:-1]]), frames])
    wanted = network(torch.tensor(stacks).float()).argmax(axis=1).tolist()
    assert load(file, env="CartPole-v1", **options).replay(frames).tolist() == wanted


def test_sensor_noise_is_in_each_frame_as_it_was_seen(opened, saved):
    loaded, seen = opened(saved(model_in(wrapped(pendulum, "frames")))), []
    loaded.agent.step = lambda states, memories: seen.extend(states) or [[0.0]]
    run_block(loaded.environment, Noisy(loaded.agent, np.ones(9) / 2), [5], True, STEPS)
    np.testing.assert_allclose(np.array(seen)[1:, 3:6], np.diff(seen, axis=0)[:, :3])


def test_a_multiple_of_the_size_is_not_enough(opened, saved):
    acrobot = saved(PPO("MlpPolicy", "Acrobot-v1"))
    with pytest.raises(ShaplineError, match="takes 6 inputs; MountainCar-v0 gives 2"):
        opened(acrobot, env=EnvSpec("MountainCar-v0"))


def test_an_environment_that_stacks_for_itself_is_left_to(opened, saved, home):
    model = model_in(wrapped(pendulum, "frames"))
    make = "make = lambda: gym.wrappers.FrameStackObservation(gym.make('Pendulum-v1'), 3)"
    (home / "mine.py").write_text(f"import gymnasium as gym\n{make}")
    loaded = opened(saved(model), env=EnvSpec(f"{home}/mine.py:make"))
    assert loaded.task.frames == 1
    assert_acts_as(model, loaded)
