"""What to train, and how. Importing this imports neither torch nor Gymnasium."""

import copy
import json
import re
from dataclasses import dataclass, field
from typing import Any

from ..core.errors import ShaplineError
from ..core.shell import shell_command
from ..environments.spec import EnvSpec
from ..tasks.outputs import Amount
from ..tasks.task import Task
from .hyperparameters import check_hyperparameters, whole
from .presets import BEST_REWARD, DEFAULTS, TASKS

ALGORITHMS = ("dqn", "ppo", "a2c", "sac")


@dataclass(frozen=True)
class TrainingSettings:
    """One training run. ``steps`` counts the steps of all ``n_envs`` environments together.

    ``normalize`` trains behind VecNormalize. A hyperparameter that is left out takes
    Stable-Baselines3's default; `preset` gives better ones.
    """

    environment: EnvSpec
    algorithm: str
    steps: int
    seed: int = 0
    n_envs: int = 1
    normalize: bool = False
    hyperparameters: dict[str, Any] = field(default_factory=dict)


def preset(environment: EnvSpec, algorithm: str) -> TrainingSettings:
    """The settings tuned for this task, or the algorithm's defaults if there are none."""
    _check_algorithm(algorithm)
    values = copy.deepcopy(DEFAULTS[algorithm] | TASKS.get((algorithm, _task(environment)), {}))
    return TrainingSettings(
        environment,
        algorithm,
        steps=values.pop("steps"),
        n_envs=values.pop("n_envs"),
        normalize=values.pop("normalize"),
        hyperparameters=values,
    )


def check_settings(settings: TrainingSettings) -> None:
    """Refuse whatever can be seen to be wrong without making the environment."""
    _check_algorithm(settings.algorithm)
    whole(1).check("The number of steps", settings.steps)
    whole(0, 2**32 - 1).check("The seed", settings.seed)
    whole(1, 1024).check("The number of environments", settings.n_envs)
    if settings.environment.max_steps is not None:
        whole(1).check("The time limit", settings.environment.max_steps)
    check_hyperparameters(settings.algorithm, settings.hyperparameters)


def fitting_algorithms(task: Task) -> tuple[str, ...]:
    """Those of `ALGORITHMS` that can learn this task's outputs."""
    if any(isinstance(output, Amount) for output in task.outputs):
        return ("ppo", "a2c", "sac")
    return ("ppo", "a2c") if task.outputs[1:] else ("dqn", "ppo", "a2c")


def check_fit(settings: TrainingSettings, task: Task) -> None:
    """Refuse an algorithm that cannot take the task, with those that can."""
    name, fitting = settings.environment.name, fitting_algorithms(task)
    if settings.algorithm not in fitting:
        if settings.algorithm == "sac":
            reason = f"SAC needs continuous actions, and {name} has discrete ones"
        elif "sac" in fitting:
            reason = f"DQN needs discrete actions, and {name} has continuous ones"
        else:
            reason = f"DQN makes one choice, and {name} has {len(task.outputs)} outputs"
        *others, last = (algorithm.upper() for algorithm in fitting)
        raise ShaplineError(f"{reason}. Use {', '.join(others)} or {last}.")
    if settings.hyperparameters.get("use_sde") and "sac" not in fitting:
        raise ShaplineError(f"use_sde needs continuous actions, and {name} has discrete ones.")


def best_possible_return(environment: EnvSpec, max_steps: int) -> float | None:
    """The return that cannot be beaten, where it is known. Keyword arguments may change it."""
    reward = None if environment.kwargs else BEST_REWARD.get(_task(environment))
    return None if reward is None else reward * max_steps


def command_line(settings: TrainingSettings, output: str) -> str:
    """The command that repeats a run: whatever it leaves out comes from the preset."""
    environment = settings.environment
    usual = preset(environment, settings.algorithm)
    words = ["shapline", "train", environment.name, "--algo", settings.algorithm]
    words += ["--steps", str(settings.steps), "--seed", str(settings.seed)]
    for name, value in environment.kwargs.items():
        words += ["--env-arg", f"{name}={json.dumps(value, ensure_ascii=False)}"]
    if environment.max_steps:
        words += ["--max-steps", str(environment.max_steps)]
    if environment.time_feature:
        words += ["--time-feature"]
    if settings.n_envs != usual.n_envs:
        words += ["--n-envs", str(settings.n_envs)]
    if settings.normalize != usual.normalize:
        words += ["--vec-normalize" if settings.normalize else "--no-vec-normalize"]
    for name, value in settings.hyperparameters.items():
        if value != usual.hyperparameters.get(name):
            words += ["--set", f"{name}={value if isinstance(value, str) else json.dumps(value)}"]
    return shell_command(*words, "-o", output)


def _task(environment: EnvSpec) -> str:
    return re.sub(r"-v\d+$", "", environment.name)


def _check_algorithm(algorithm: str) -> None:
    if algorithm not in ALGORITHMS:
        raise ShaplineError(
            f"Shapline cannot train {algorithm!r}. Choose one of {', '.join(ALGORITHMS)}."
        )
