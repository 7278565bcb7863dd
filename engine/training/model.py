"""Building a Stable-Baselines3 model from settings. Only a worker imports this."""

from functools import partial
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import A2C, DQN, PPO, SAC
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecNormalize

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..rollouts.seeds import fitting_seeds
from .environment import TrainingEnvironment, diverged
from .hyperparameters import ACTIVATIONS, decay_start
from .settings import TrainingSettings

_CLASSES = {"dqn": DQN, "ppo": PPO, "a2c": A2C, "sac": SAC}


class ModelPolicy:
    """A model that is being trained, as a deterministic `Policy` on raw, flat states."""

    def __init__(self, model: BaseAlgorithm) -> None:
        self._model = model

    def act(self, states: Array) -> Array:
        space = self._model.observation_space
        if isinstance(space, spaces.Discrete):
            observations = states.argmax(axis=1)
        else:
            observations = states.reshape(len(states), *(space.shape or ()))
        if normalizer := self._model.get_vec_normalize_env():
            observations = normalizer.normalize_obs(observations)
        actions, _ = self._model.predict(observations, deterministic=True)
        if not np.isfinite(actions).all():
            raise diverged()
        return actions


def build_model(settings: TrainingSettings) -> BaseAlgorithm:
    """An untrained model, with its environments."""
    envs: VecEnv = DummyVecEnv(
        [partial(TrainingEnvironment, settings.environment)] * settings.n_envs
    )
    _check_fit(settings, envs)
    arguments = _arguments(settings.hyperparameters)
    if settings.normalize:
        envs = VecNormalize(
            envs,
            norm_obs=isinstance(envs.observation_space, spaces.Box),
            # A replay buffer would rescale old rewards as the statistics move.
            norm_reward=settings.algorithm in ("ppo", "a2c"),
            gamma=arguments.get("gamma", 0.99),
        )
    algorithm = _CLASSES[settings.algorithm]
    model = algorithm("MlpPolicy", envs, seed=settings.seed, device="cpu", **arguments)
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


def _check_fit(settings: TrainingSettings, envs: VecEnv) -> None:
    name, actions = settings.environment.name, envs.action_space
    if is_image_space(envs.observation_space):
        raise ShaplineError(f"{name} gives images. Shapline needs features that a rule can name.")
    if isinstance(actions, spaces.Box):
        if settings.algorithm == "dqn":
            raise ShaplineError(
                f"DQN needs discrete actions, and {name} has continuous ones. Use SAC, PPO or A2C."
            )
        if not actions.is_bounded():
            raise ShaplineError(f"Training needs finite bounds on the action_space of {name}.")
    elif settings.algorithm == "sac":
        raise ShaplineError(
            f"SAC needs continuous actions, and {name} has discrete ones. Use PPO, DQN or A2C."
        )
    elif settings.hyperparameters.get("use_sde"):
        raise ShaplineError(f"use_sde needs continuous actions, and {name} has discrete ones.")
