import gymnasium as gym
import pytest

from shapline.engine.environments.make import read_info
from shapline.engine.environments.spec import EnvSpec


@pytest.fixture
def info_of():
    """What Shapline reads from an environment with these spaces, metadata and ``decode``."""

    def read(observation=None, action=None, decode=None, **metadata):
        env = gym.Env()
        env.observation_space = gym.spaces.Box(0, 1, (2,)) if observation is None else observation
        env.action_space = gym.spaces.Discrete(2) if action is None else action
        env.metadata = metadata
        if decode is not None:
            env.decode = decode
        return read_info(EnvSpec("Plant"), env)

    return read
