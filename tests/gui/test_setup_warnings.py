"""What the window says of an agent that may be run wrongly."""

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO

from shapline.engine.environments.spec import EnvSpec
from shapline.engine.opening.request import Request
from shapline.gui.panels.agent import AgentPanel

# Paid only for changing its action, which it cannot see.
ALTERNATE = """
import gymnasium as gym, numpy as np
class Alternate(gym.Env):
    observation_space, action_space = gym.spaces.Box(0, 1, (1,)), gym.spaces.Discrete(2)
    def reset(self, *, seed=None, options=None):
        self.actions = []
        return np.ones(1, "f4"), {}
    def step(self, action):
        self.actions.append(action)
        changed = len(set(self.actions[-2:])) - 1
        return np.ones(1, "f4"), float(changed), len(self.actions) == 20, False, {}
"""


def open_in(user, model, path, env):
    model.save(path)
    user.workspace.opener.open(Request(str(path), EnvSpec(env)))
    user.settle()
    return user.find(AgentPanel).warnings.text()


def test_an_agent_that_must_sample(user, tmp_path):
    (tmp_path / "task.py").write_text(ALTERNATE)
    exec(ALTERNATE, made := {})
    model = PPO("MlpPolicy", made["Alternate"](), seed=0, device="cpu")
    torch.nn.init.zeros_(model.policy.action_net.weight)
    said = open_in(user, model, tmp_path / "agent.zip", f"{tmp_path}/task.py:Alternate")
    assert "and 0.0 when it takes the likeliest. No deterministic rule can copy it." in said
    assert "time limit" not in said + user.find(AgentPanel).notes.text()


def test_lost_statistics_are_given_through_the_menu(user, tmp_path):
    wrapped = gym.wrappers.NormalizeObservation(gym.make("CartPole-v1"))
    model = PPO("MlpPolicy", wrapped, seed=0, device="cpu")
    said = open_in(user, model, tmp_path / "agent.zip", "CartPole-v1")
    assert "statistics may be missing" in said and "under Agent ▸ Normalisation file" in said
    np.savez(tmp_path / "stats.npz", mean=np.zeros(4), var=np.ones(4))
    user.workspace.opener.set_normalization(tmp_path / "stats.npz")
    user.settle()
    assert "statistics may be missing" not in user.find(AgentPanel).warnings.text()
    assert user.workspace.session.loaded.agent.normalisations
