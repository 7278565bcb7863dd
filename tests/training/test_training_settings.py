import json
import shlex
from dataclasses import asdict, replace

import pytest

from shapline.cli.app import run
from shapline.engine.core.errors import ShaplineError
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.training.environment import TrainingEnvironment
from shapline.engine.training.hyperparameters import DOMAINS, check_hyperparameters
from shapline.engine.training.presets import TASKS
from shapline.engine.training.settings import (
    ALGORITHMS,
    best_possible_return,
    check_settings,
    command_line,
    preset,
)


@pytest.mark.parametrize(("algorithm", "task"), [*TASKS, *((a, "Unknown") for a in ALGORITHMS)])
def test_presets_are_valid_and_can_be_recorded(algorithm, task):
    settings = preset(EnvSpec(f"{task}-v1"), algorithm)
    check_settings(settings)
    assert json.loads(json.dumps(asdict(settings))) == asdict(settings)


def test_editing_a_preset_does_not_change_the_next():
    preset(EnvSpec("CartPole-v1"), "ppo").hyperparameters["net_arch"].append(3)
    assert preset(EnvSpec("CartPole-v1"), "ppo").hyperparameters["net_arch"] == [64, 64]


@pytest.mark.parametrize("value", [None, {}, [[]], "x", "lin_nan", float("nan"), -(10**400)])
def test_no_hyperparameter_takes_nonsense(value):
    for algorithm, domains in DOMAINS.items():
        for name in domains:
            with pytest.raises(ShaplineError, match=f"{name} must be"):
                check_hyperparameters(algorithm, {name: value})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--algo td3", "Choose one of dqn, ppo, a2c, sac"),
        ("--steps 0", "steps must be a whole number, 1 or more, not 0"),
        ("--set gama=0.9", "Did you mean gamma?"),
        ("--set tau=0.1", "PPO has no hyperparameter 'tau'"),
        ("--set gamma=1.5", "gamma must be a number from 0 to 1, not 1.5"),
        ("--set n_epochs=true", "n_epochs must be a whole number"),
        ("--set net_arch=64", "a list such as [64, 64]"),
        ("--set gamma", "KEY=VALUE"),
        ("-o nowhere/a.zip", "does not exist"),
    ],
)
def test_bad_settings_are_refused(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert run(["train", "CartPole-v1", "-o", "a.zip", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_recorded_command_gives_the_same_settings(monkeypatch):
    environment = EnvSpec("my envs/é.py:make", {"id": "12", "g": [1.5, None]}, True, 70)
    usual = preset(environment, "dqn")
    changed = usual.hyperparameters | {"learning_rate": "lin_0.01", "net_arch": [8, 4]}
    settings = replace(usual, steps=9, seed=3, n_envs=2, normalize=True, hyperparameters=changed)
    asked = []

    def intercept(settings, path, job):
        asked.append((settings, path.name))
        raise ShaplineError("enough")

    monkeypatch.setattr("shapline.engine.training.train.train", intercept)
    monkeypatch.setattr("shapline.engine.core.shell.WINDOWS", False)
    run(shlex.split(command_line(settings, "an agent.zip"))[1:])
    assert asked == [(settings, "an agent.zip")]


def test_the_best_possible_return_is_claimed_only_where_it_is_known():
    assert best_possible_return(EnvSpec("CartPole-v1"), 500) == 500
    assert best_possible_return(EnvSpec("CartPole-v1", {"sutton_barto_reward": True}), 500) is None
    assert best_possible_return(EnvSpec("MountainCar-v0"), 200) is None


@pytest.mark.parametrize("limit", [50, 300])
def test_training_episodes_end_at_max_steps_even_beyond_the_task_s_own_limit(limit):
    env = TrainingEnvironment(EnvSpec("MountainCar-v0", max_steps=limit), "ppo", ())
    env.reset(seed=0)
    assert [env.step(1)[3] for _ in range(limit)].index(True) == limit - 1
