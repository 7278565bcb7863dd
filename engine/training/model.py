"""Building a Stable-Baselines3 model from settings. Only a worker imports this."""

from functools import partial
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import A2C, DQN, PPO, SAC
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecNormalize

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..rollouts.seeds import fitting_seeds
from ..tasks.policy import Policy
from .environment import TrainingEnvironment, diverged
from .hyperparameters import ACTIVATIONS, decay_start
from .model_spaces import ModelSpaces
from .settings import TrainingSettings, check_fit

_CLASSES = {"dqn": DQN, "ppo": PPO, "a2c": A2C, "sac": SAC}


class ModelPolicy(Policy):
    """A model that is being trained, as a deterministic policy."""

    def __init__(self, model: BaseAlgorithm) -> None:
        assert model.env
        self._model, self._spaces = model, _spaces_of(model.env)
        self.task = self._spaces.task

    def act(self, states: Array) -> Array:
        observations = self._spaces.observations(states)
        if normalizer := self._model.get_vec_normalize_env():
            observations = normalizer.normalize_obs(observations)
        actions, _ = self._model.predict(observations, deterministic=True)
        if not np.isfinite(actions).all():
            raise diverged()
        return self._spaces.actions(actions)


def build_model(settings: TrainingSettings) -> BaseAlgorithm:
    """An untrained model, with its environments."""
    # MultiInputPolicy keeps a module for each key in one of these, which refuses its own names.
    reserved_keys = frozenset(dir(torch.nn.ModuleDict()))
    make = partial(TrainingEnvironment, settings.environment, settings.algorithm, reserved_keys)
    envs: VecEnv = DummyVecEnv([make] * settings.n_envs)
    _check_spaces(settings, _spaces_of(envs))
    space, keys = envs.observation_space, None
    if isinstance(space, spaces.Dict):
        keys = [key for key, inner in space.items() if isinstance(inner, spaces.Box)]
    arguments = _arguments(settings.hyperparameters)
    if settings.normalize:
        envs = VecNormalize(
            envs,
            norm_obs=bool(keys) or isinstance(space, spaces.Box),
            norm_obs_keys=keys,
            # A replay buffer would rescale old rewards as the statistics move.
            norm_reward=settings.algorithm in ("ppo", "a2c"),
            gamma=arguments.get("gamma", 0.99),
        )
    algorithm = _CLASSES[settings.algorithm]
    policy = "MlpPolicy" if keys is None else "MultiInputPolicy"
    model = algorithm(policy, envs, seed=settings.seed, device="cpu", **arguments)
    # The model has seeded them with seed, seed + 1, …, which may be trial or report seeds.
    envs.seed(fitting_seeds(np.random.default_rng(settings.seed), 1)[0])
    return model


def has_diverged(model: BaseAlgorithm) -> bool:
    return not all(weights.isfinite().all() for weights in model.policy.parameters())


def _arguments(hyperparameters: dict[str, Any]) -> dict[str, Any]:
    arguments: dict[str, Any] = {
        name: LinearSchedule(start, 0.0, 1.0) if (start := decay_start(value)) else value
        for name, value in hyperparameters.items()
    }
    network = {}
    if "net_arch" in arguments:
        network["net_arch"] = arguments.pop("net_arch")
    if "activation" in arguments:
        network["activation_fn"] = getattr(torch.nn, ACTIVATIONS[arguments.pop("activation")])
    return arguments | {"policy_kwargs": network}


def _spaces_of(envs: VecEnv) -> ModelSpaces:
    found: ModelSpaces = envs.get_attr("spaces", 0)[0]
    return found


def _check_spaces(settings: TrainingSettings, shown: ModelSpaces) -> None:
    check_fit(settings, shown.task)
    name, replays = settings.environment.name, settings.algorithm in ("dqn", "sac")
    if isinstance(shown.action, spaces.Box) and not shown.action.is_bounded():
        raise ShaplineError(f"Training needs finite bounds on the action_space of {name}.")
    is_dict = isinstance(shown.observation, spaces.Dict)
    if replays and is_dict and settings.hyperparameters.get("n_steps", 1) > 1:
        raise ShaplineError(
            f"{settings.algorithm.upper()} has no n-step returns for the Dict observation of "
            f"{name}. Set n_steps to 1."
        )
