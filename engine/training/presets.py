"""Settings that are known to work, by algorithm and task.

They start from the tuned settings of RL Baselines3 Zoo (Antonin Raffin and contributors, MIT),
with smaller networks and fewer steps where those do as well. ``steps``, ``n_envs`` and
``normalize`` are Shapline's; the other keys are hyperparameters.
"""

from typing import Any

# For any environment. A task's preset gives only what it changes.
DEFAULTS: dict[str, dict[str, Any]] = {
    "dqn": {
        "steps": 100_000,
        "n_envs": 1,
        "normalize": False,
        "net_arch": [128, 128],
        "learning_rate": 0.001,
        "gamma": 0.99,
        "batch_size": 128,
        "buffer_size": 50_000,
        "learning_starts": 1000,
        "train_freq": 4,
        "gradient_steps": 1,
        "target_update_interval": 250,
        "exploration_fraction": 0.2,
        "exploration_final_eps": 0.05,
    },
    "ppo": {
        "steps": 200_000,
        "n_envs": 8,
        "normalize": True,
        "net_arch": [64, 64],
        "learning_rate": "lin_0.001",
        "gamma": 0.99,
        "gae_lambda": 0.95,
        "n_steps": 128,
        "batch_size": 256,
        "n_epochs": 10,
        "clip_range": 0.2,
        "ent_coef": 0.0,
    },
    "a2c": {
        "steps": 300_000,
        "n_envs": 16,
        "normalize": True,
        "net_arch": [64, 64],
        "learning_rate": 0.0007,
        "gamma": 0.99,
        "n_steps": 5,
        "ent_coef": 0.0,
    },
    "sac": {
        "steps": 50_000,
        "n_envs": 1,
        "normalize": False,
        "net_arch": [128, 128],
        "learning_rate": 0.001,
        "gamma": 0.99,
        "batch_size": 256,
        "buffer_size": 300_000,
        "learning_starts": 1000,
        "train_freq": 1,
        "gradient_steps": 1,
        "tau": 0.005,
    },
}

TASKS: dict[tuple[str, str], dict[str, Any]] = {
    ("dqn", "CartPole"): {
        "steps": 60_000,
        "learning_rate": 0.0023,
        "batch_size": 64,
        "train_freq": 256,
        "gradient_steps": 128,
        "target_update_interval": 10,
        "exploration_fraction": 0.16,
        "exploration_final_eps": 0.04,
    },
    ("ppo", "CartPole"): {
        "steps": 100_000,
        "normalize": False,
        "gamma": 0.98,
        "gae_lambda": 0.8,
        "n_steps": 32,
        "n_epochs": 20,
        "clip_range": "lin_0.2",
    },
    ("a2c", "CartPole"): {"n_envs": 8, "normalize": False},
    # The Zoo's settings in full: a small, normalised network did not learn to reach the flag.
    ("dqn", "MountainCar"): {
        "steps": 120_000,
        "net_arch": [256, 256],
        "learning_rate": 0.004,
        "gamma": 0.98,
        "buffer_size": 10_000,
        "train_freq": 16,
        "gradient_steps": 8,
        "target_update_interval": 600,
        "exploration_final_eps": 0.07,
    },
    ("ppo", "MountainCar"): {
        "steps": 500_000,
        "n_envs": 16,
        "gae_lambda": 0.98,
        "n_steps": 16,
        "batch_size": 128,
        "n_epochs": 4,
    },
    ("a2c", "MountainCar"): {"steps": 600_000},
    ("dqn", "Acrobot"): {
        "steps": 80_000,
        "n_envs": 4,
        "net_arch": [64, 64],
        "n_steps": 3,
        "gradient_steps": 4,
        "exploration_fraction": 0.12,
        "exploration_final_eps": 0.1,
    },
    ("ppo", "Acrobot"): {"steps": 300_000, "n_envs": 16, "gae_lambda": 0.94, "n_epochs": 4},
    ("a2c", "Acrobot"): {"steps": 200_000},
    ("ppo", "LunarLander"): {
        "steps": 800_000,
        "n_envs": 16,
        "gamma": 0.999,
        "gae_lambda": 0.98,
        "n_steps": 256,
        "n_epochs": 6,
        "ent_coef": 0.01,
    },
    ("ppo", "PumpStation"): {"steps": 200_000, "n_envs": 16, "gamma": 0.95, "gae_lambda": 0.8},
    ("sac", "Pendulum"): {
        "steps": 12_000,
        "net_arch": [64, 64],
        "learning_rate": 0.002,
        "gamma": 0.98,
        "batch_size": 128,
        "tau": 0.02,
    },
}

# The most that a step can earn, in tasks where a good agent earns it at every step.
BEST_REWARD = {"CartPole": 1.0}
