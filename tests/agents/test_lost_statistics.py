"""Agents whose normalisation is elsewhere, or gone, and one that must sample."""

import json
import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from stable_baselines3 import A2C

from shapline.engine import evaluate, extract, load
from shapline.engine.core.errors import ShaplineError
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.opening.policy import open_policy
from shapline.engine.opening.request import Request
from shapline.engine.rollouts.episodes import run_episodes
from shapline.engine.scores.sampling import Sampling
from shapline.engine.scores.scoring import score_agent

SHARED = Path(__file__).parents[3] / "shared"
MEAN, VAR = np.array([0.1, 0.0, -0.02, 0.3]), np.array([0.5, 0.2, 0.01, 0.4])
STATES = np.random.default_rng(0).normal(0, 0.3, (50, 4))

CORRIDOR = """
import gymnasium as gym, numpy as np
class Corridor(gym.Env):
    "Its cells look alike, and the second swaps the actions. So any fixed choice goes round."
    observation_space, action_space = gym.spaces.Box(0, 1, (2,)), gym.spaces.Discrete(2)
    def reset(self, *, seed=None, options=None):
        self.cell = 0
        return np.ones(2, "f4"), {}
    def step(self, action):
        self.cell = max(0, self.cell + (1 if action != (self.cell == 1) else -1))
        return np.ones(2, "f4"), -1.0, self.cell == 3, False, {}
def make():
    return gym.wrappers.TimeLimit(Corridor(), 60)
"""


@pytest.fixture(scope="module")
def behind_wrapper(tiny):
    return tiny(env=(spaces.Box(-np.inf, np.inf, (4,)), spaces.Discrete(2)))


def test_infinite_bounds_warn_of_lost_statistics(opened, saved, behind_wrapper, tiny):
    wrapper = gym.wrappers.NormalizeObservation(gym.make("CartPole-v1"))
    assert wrapper.observation_space == behind_wrapper.observation_space
    (warning,) = opened(saved(behind_wrapper), env=EnvSpec("CartPole-v1")).warnings
    assert "statistics may be missing" in warning and "--normalize" in warning
    assert not opened(saved(tiny()), env=EnvSpec("CartPole-v1")).warnings


@pytest.mark.parametrize("name", ["stats.npz", "stats.json", "obs_rms.pkl"])
def test_given_statistics_act_as_the_wrapper_does(opened, saved, home, behind_wrapper, name):
    wrapper = gym.wrappers.NormalizeObservation(gym.make("CartPole-v1"))
    wrapper.obs_rms.mean, wrapper.obs_rms.var, wrapper.update_running_mean = MEAN, VAR, False
    np.savez(home / "stats.npz", mean=MEAN, var=VAR)
    (home / "stats.json").write_text(json.dumps({"mean": list(MEAN), "std": list(VAR**0.5)}))
    (home / "obs_rms.pkl").write_bytes(pickle.dumps(wrapper.obs_rms))
    loaded = opened(saved(behind_wrapper), env=EnvSpec("CartPole-v1"), normalize=home / name)
    seen = torch.tensor(wrapper.observation(STATES))
    wanted = behind_wrapper.policy.get_distribution(seen).distribution.probs.detach()
    np.testing.assert_allclose(loaded.agent.explained(STATES), wanted, atol=1e-5)
    assert not loaded.warnings


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"mean": [0] * 4}, "a mean with either var or std"),
        ({"mean": [0] * 3, "var": [1] * 3}, "takes 4 inputs; stats.json normalises 3"),
        ({"mean": [0] * 4, "var": [-1e-9] * 4}, "positive spread"),
        ({"mean": [0] * 4, "var": "wide"}, "positive spread"),
        ({"mean": [0] * 4, "var": [1] * 4, "clip_obs": 5}, "has 'clip_obs'"),
    ],
)
def test_bad_statistics_are_refused(opened, home, given, message):
    (home / "stats.json").write_text(json.dumps(given))
    with pytest.raises(ShaplineError, match=message):
        opened("example:dqn-CartPole-v1", normalize=home / "stats.json")


def test_a_live_model_is_warned_of_as_its_file_is(tiny, saved, home):
    file = saved(tiny("A2C", normalize={}))
    model = A2C.load(file)
    with pytest.warns(UserWarning, match="VecNormalize, but that file is missing"):
        load(model, env="CartPole-v1")
    whole = load(model, env="CartPole-v1", normalize=home / "vecnormalize.pkl")
    assert (whole.predict(STATES)[0] == load(file).predict(STATES)[0]).all()


def balancing_dqn(tiny, normalised):
    """It balances the pole on its own inputs. With ``normalised``, raw ones would topple it."""
    model = tiny("DQN", normalize={} if normalised else None, policy_kwargs={"net_arch": []})
    weight, bias = np.array([0.0, 0.1, 1.0, 0.5]), 0.0
    if normalised:
        moments = model.get_vec_normalize_env().obs_rms
        moments.mean, moments.var = np.array([0, 0, 1.0, 0]), np.ones(4)
        bias = 1.0
    layer = model.q_net.q_net[0]
    layer.weight.data = torch.tensor(np.array([0 * weight, weight]), dtype=torch.float32)
    layer.bias.data = torch.tensor([0.0, bias])
    return model


@pytest.mark.parametrize("folder", [".", "checkpoints"])
@pytest.mark.parametrize("is_own", [True, False])
def test_play_tells_whose_the_statistics_further_off_are(tiny, home, inline, folder, is_own):
    for name in ("best", folder):
        (home / name).mkdir(exist_ok=True)
    balancing_dqn(tiny, is_own).save(home / "best" / "best_model.zip")
    balancing_dqn(tiny, True).get_vec_normalize_env().save(home / folder / "vecnormalize.pkl")
    short = EnvSpec("CartPole-v1", max_steps=60)
    loaded = open_policy(Request(str(home / "best"), short), inline).loaded
    assert run_episodes(short, loaded.agent, range(5), inline).returns.min() == 60
    assert bool(loaded.agent.normalisations) == is_own
    said = ["vecnormalize.pkl. That is a guess: it then returns 60.0" in w for w in loaded.warnings]
    assert said == [True] * is_own


def test_statistics_further_off_that_were_saved_with_it_need_no_play(tiny, opened, home):
    model = tiny("DQN", normalize={})
    model.save(home / "models" / "dqn.zip")
    model.get_vec_normalize_env().save(home / "vecnormalize.pkl")
    loaded = opened(home / "models" / "dqn.zip")
    assert (len(loaded.agent.normalisations), loaded.warnings) == (1, ())


@pytest.mark.parametrize("normalize", [{}, None])
def test_the_types_of_the_last_observations_show_vecnormalize(tiny, opened, home, normalize):
    unbounded = spaces.Box(-np.inf, np.inf, (3,), np.float64)
    tiny("DQN", (unbounded, spaces.Discrete(2)), normalize).save(home / "agent.zip")
    assert bool(opened(home / "agent.zip").warnings) == (normalize is not None)


@pytest.fixture
def corridor(home, tiny):
    (home / "corridor.py").write_text(CORRIDOR)
    model = tiny(env=(spaces.Box(0, 1, (2,)), spaces.Discrete(2)))
    model.policy.action_net.weight.data *= 0
    model.policy.action_net.bias.data = torch.tensor([0.4, 0.6]).log()
    model.save(home / "agent.zip")
    return load(home / "agent.zip", env=f"{home}/corridor.py:make")


def test_sampling_draws_from_the_softmax_and_repeats(corridor, inline):
    spec, policy = corridor._loaded.environment, Sampling(corridor._loaded.agent)
    episodes = run_episodes(spec, policy, range(200), inline, record=True)
    assert episodes.actions.mean() == pytest.approx(0.6, abs=0.03)
    # Sutton and Barto's short corridor: −2(2 − p) / (p(1 − p)).
    assert episodes.returns.mean() == pytest.approx(-2 * 1.4 / 0.24, abs=2)
    assert run_episodes(spec, policy, [7], inline).returns[0] == episodes.returns[7]


def test_an_agent_that_must_sample_is_said_to(corridor):
    said = r"returns -\d+\.\d, and -60.0 when it takes the likeliest. No deterministic rule"
    with pytest.warns(UserWarning, match=said):
        assert evaluate(corridor, episodes=10, workers=0).sampled > -25
    with pytest.warns(UserWarning, match=said):
        rule = extract(corridor, form="scores", budget=6000, episodes=10, workers=0)
    remarks = " ".join(rule._opened.project.chosen.extraction.remarks)
    assert "No deterministic rule can copy it" in remarks and "untrained" not in remarks


def test_a_sound_stochastic_agent_is_not(opened, inline):
    agent = opened("example:ppo-CartPole-v1").agent
    assert not score_agent(EnvSpec("CartPole-v1", max_steps=50), agent, range(10), inline).warnings


@pytest.mark.skipif(not (SHARED / "agents").is_dir(), reason="needs the RL Zoo's agents")
def test_no_zoo_agent_is_doubted(opened):
    for folder in sorted((SHARED / "agents" / "zoo").glob("*/*_1")):
        if folder.parent.name != "expected":
            loaded = opened(folder)
            assert [w for w in loaded.warnings if "extra" not in w] == [], folder
            assert not loaded.traces.doubts
