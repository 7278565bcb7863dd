import itertools
import pickle
import zipfile

import gymnasium as gym
import numpy as np
import pytest

from shapline.engine.agents.opening import open_agent
from shapline.engine.core.workers import WorkerPool
from shapline.engine.environments.spec import EnvSpec


class Noise(gym.Env):
    """Random observations of any space. The agents that are built on it are never trained."""

    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 0.0, False, False, {}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path_factory, monkeypatch):
    """MuJoCo writes a log where it runs."""
    monkeypatch.chdir(tmp_path_factory.mktemp("working"))


@pytest.fixture
def home(tmp_path):
    """A folder whose surroundings hold no other test's files."""
    folder = tmp_path / "someone" / "work"
    folder.mkdir(parents=True)
    return folder


@pytest.fixture
def opened():
    all_loaded = []

    def open_(source, **options):
        all_loaded.append(open_agent(str(source), WorkerPool(0), **options))
        return all_loaded[-1]

    yield open_
    for loaded in all_loaded:
        loaded.agent.close()


@pytest.fixture
def environment(tmp_path):
    """Writes a user's environment that has two spaces, and is never played."""
    numbers = itertools.count()

    def write(observations, actions):
        file = tmp_path / f"plant{next(numbers)}.py"
        file.write_text(
            "import pickle, gymnasium\nclass Plant(gymnasium.Env):\n    observation_space, "
            f"action_space = pickle.loads({pickle.dumps((observations, actions))!r})"
        )
        return EnvSpec(f"{file}:Plant")

    return write


@pytest.fixture
def saved(home):
    """Saves a model, with its VecNormalize beside it."""

    def save(model):
        model.save(home / "agent.zip")
        if model.get_vec_normalize_env():
            model.get_vec_normalize_env().save(home / "vecnormalize.pkl")
        return home / "agent.zip"

    return save


@pytest.fixture(scope="session")
def tiny():
    """Builds a small model with SB3 itself, with weights large enough to bend and saturate."""

    def build(algorithm="PPO", env="CartPole-v1", normalize=None, policy="MlpPolicy", **options):
        import sb3_contrib
        import stable_baselines3
        import torch
        from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

        torch.set_num_threads(1)
        seed = options.pop("seed", 0)
        envs = DummyVecEnv([lambda: gym.make(env) if isinstance(env, str) else Noise(*env)])
        if normalize is not None:
            envs = VecNormalize(envs, **normalize)
        if policy != "LinearPolicy":
            options["policy_kwargs"] = {"net_arch": [7, 5]} | options.get("policy_kwargs", {})
        if algorithm in ("DQN", "QRDQN", "SAC", "TQC", "TD3", "DDPG", "CrossQ"):
            options["buffer_size"] = 50
        maker = getattr(stable_baselines3, algorithm, None) or getattr(sb3_contrib, algorithm)
        model = maker(policy, envs, seed=seed, device="cpu", **options)
        if algorithm in ("A2C", "DQN"):
            model.learn(20)  # Leaves the traces of training in the file, and moves the statistics.
        elif normalize is not None:
            envs.reset()
            for _ in range(20):
                envs.step(np.array([envs.action_space.sample()]))
        with torch.no_grad():
            for parameter in model.policy.parameters():
                parameter.normal_(0, 0.7)
        return model

    return build


@pytest.fixture
def rezip():
    """Writes a zip again with some members changed, or dropped where given None."""

    def rewrite(path, changes):
        with zipfile.ZipFile(path) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in (members | changes).items():
                if content is not None:
                    archive.writestr(name, content)

    return rewrite
