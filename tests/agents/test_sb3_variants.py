"""Saved policies, subclasses, masks and action spaces that do not start at 0, against SB3."""

import numpy as np
import pytest
from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.sac.policies import SACPolicy
from torch import nn

from shapline.engine import export, load
from shapline.engine.agents.opening import with_environment
from shapline.engine.core.errors import ShaplineError
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.opening.policy import open_policy
from shapline.engine.opening.request import Request
from shapline.engine.projects.archive import load_project, save_project
from shapline.engine.projects.project import Project
from shapline.engine.rollouts.episodes import run_episodes

VECTOR, CHOICE, FORCES = spaces.Box(-3, 3, (3,)), spaces.Discrete(3), spaces.Box(-2, 5, (2,))
STATES = np.random.default_rng(0).uniform(-3, 3, (60, 3)).astype(np.float32)

ECHO = """
import gymnasium as gym, numpy as np
class Echo(gym.Env):
    "Pays the action that it is sent."
    metadata = {"action_names": ["down", "hold", "up"]}
    observation_space = gym.spaces.Box(-3, 3, (3,))
    action_space = gym.spaces.Discrete(3, start=-1)
    def reset(self, *, seed=None, options=None):
        return np.random.default_rng(seed).uniform(-3, 3, 3).astype("f4"), {}
    def step(self, action):
        return np.zeros(3, "f4"), float(action), True, False, {}
"""


def assert_acts_as(loaded, model):
    wanted = model.predict(STATES, deterministic=True)[0].reshape(len(STATES), -1)
    assert len(np.unique(wanted)) > 1
    np.testing.assert_allclose(loaded.agent.act(STATES), wanted, atol=1e-4)


@pytest.mark.parametrize(
    ("algorithm", "actions", "settings", "name"),
    [
        ("PPO", CHOICE, {"activation_fn": nn.ELU}, "policy.pth"),
        ("PPO", FORCES, {}, "policy.zip"),
        ("DQN", CHOICE, {"activation_fn": nn.Tanh}, "policy"),
        ("QRDQN", CHOICE, {"n_quantiles": 4, "activation_fn": nn.Tanh}, "policy.pkl"),
        ("SAC", FORCES, {}, "policy.pt"),
        ("TD3", FORCES, {}, "policy.pth"),
        ("ARS", FORCES, {}, "policy.pth"),
    ],
)
def test_a_saved_policy_acts_as_its_model(tiny, opened, home, algorithm, actions, settings, name):
    model = tiny(algorithm, (VECTOR, actions), policy_kwargs=settings)
    model.policy.save(home / name)
    assert_acts_as(opened(home / name), model)


def test_an_actor_saved_alone_acts_as_its_model(tiny, opened, home):
    model = tiny("SAC", (VECTOR, FORCES), use_sde=True)
    model.actor.save(home / "actor.pth")
    assert_acts_as(opened(home / "actor.pth"), model)
    model.critic.save(home / "critic.pth")
    with pytest.raises(ShaplineError, match="a critic and no actor"):
        opened(home / "critic.pth")


class Logged(ActorCriticPolicy):
    def forward(self, obs, deterministic=False):
        return super().forward(obs, deterministic)


class Renamed(SACPolicy):
    pass


@pytest.mark.parametrize(
    ("algorithm", "actions", "policy", "said"),
    [("PPO", CHOICE, Logged, "not run, which includes forward"), ("SAC", FORCES, Renamed, "run.")],
)
def test_a_subclass_opens_with_a_warning(tiny, opened, saved, algorithm, actions, policy, said):
    model = tiny(algorithm, (VECTOR, actions), policy=policy)
    loaded = opened(saved(model))
    assert_acts_as(loaded, model)
    (warning,) = loaded.warnings
    assert "its own code is not run" in warning and said in warning


def test_a_script_s_subclass_has_the_activation_that_its_code_names(tiny, opened, saved):
    class Rectified(ActorCriticPolicy):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, activation_fn=nn.ReLU, **options)

    model = tiny("PPO", (VECTOR, FORCES), policy=Rectified)
    loaded = opened(saved(model))
    assert_acts_as(loaded, model)
    assert "ReLU is assumed" in loaded.warnings[1]


def test_a_subclass_with_a_tensor_of_its_own_is_refused(tiny, opened, saved):
    model = tiny("PPO", (VECTOR, CHOICE), policy=Logged)
    model.policy.gate = nn.Linear(3, 3)
    with pytest.raises(ShaplineError, match=r"a layer of its own \(gate"):
        opened(saved(model))


@pytest.mark.parametrize("actions", [CHOICE, spaces.MultiBinary(2)])
def test_a_maskable_agent_takes_the_best_allowed_action(tiny, opened, saved, home, actions):
    model = tiny("MaskablePPO", (VECTOR, actions))
    model.policy.save(home / "alone.pth")
    for file in (saved(model), home / "alone.pth"):
        loaded = opened(file)
        masks = np.random.default_rng(1).random((len(STATES), loaded.task.n_scores)) < 0.5
        masks[:, 1::2] = True
        wanted = model.predict(STATES, deterministic=True, action_masks=masks)[0]
        assert (loaded.agent.act(np.hstack([STATES, masks])) == wanted.reshape(60, -1)).all()
        assert "needs its environment's action_masks" in loaded.notes[0]


def test_a_maskable_agent_refuses_an_environment_without_masks(tiny, opened, saved):
    file = saved(tiny("MaskablePPO"))
    assert opened(file).environment is None
    with pytest.raises(ShaplineError, match="CartPole-v1 has no action_masks"):
        opened(file, env=EnvSpec("CartPole-v1"))


@pytest.fixture
def echo(home):
    (home / "echo.py").write_text(ECHO)
    return EnvSpec(f"{home}/echo.py:Echo")


def sent(spec, policy, pool):
    episodes = run_episodes(spec, policy, range(30), pool, record=True)
    return episodes.states.astype(np.float32), episodes.returns


def test_the_environment_is_sent_what_sb3_sends(tiny, opened, saved, home, echo, inline):
    model = tiny("PPO", (VECTOR, spaces.Discrete(3, start=-1)))
    unbound = opened(saved(model))
    assert "starts at -1, but Stable-Baselines3 sends" in unbound.warnings[0]
    save_project(Project(unbound, (), 0), home / "kept.shapline")
    kept = with_environment(load_project(home / "kept.shapline").loaded, echo, inline)
    for loaded in (opened(home / "agent.zip", env=echo), kept):
        states, actions = sent(loaded.environment, loaded.agent, inline)
        assert (actions == model.predict(states, deterministic=True)[0]).all()
        assert loaded.task.score_names == ("hold", "up", "a2")
    with pytest.warns(UserWarning, match="numbered from 0"):
        assert (load(home / "agent.zip").predict(states)[0] == actions).all()


@pytest.mark.parametrize("suffix", [".txt", ".json"])
def test_a_rule_keeps_that_numbering_in_its_file(home, echo, inline, suffix):
    (home / "typed.txt").write_text(f"# {echo.name}\n#: from_zero = true\na2\n")
    export(load(home / "typed.txt", trust=True), home / f"again{suffix}")
    again = open_policy(Request(str(home / f"again{suffix}"), trust=True), inline)
    assert (sent(again.environment, again.rule, inline)[1] == 2).all()


def test_an_agent_trained_behind_a_shift_is_shifted(tiny, opened, saved, echo, inline):
    model = tiny("PPO", (VECTOR, CHOICE))
    loaded = opened(saved(model), env=echo)
    states, actions = sent(loaded.environment, loaded.agent, inline)
    assert (actions == model.predict(states, deterministic=True)[0] - 1).all()
    assert "They are shifted" in loaded.notes[-1]
