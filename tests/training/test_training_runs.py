"""Real, tiny runs, checked with Stable-Baselines3's own loader."""

import json
import pickle
import runpy
import signal
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3 as sb3

from shapline.cli.app import run
from shapline.engine.agents.opening import open_agent
from shapline.engine.core.errors import Cancelled, ShaplineError
from shapline.engine.core.job import Job
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.rollouts.episodes import run_episodes
from shapline.engine.training.settings import preset
from shapline.engine.training.train import train

pytestmark = pytest.mark.usefixtures("warm_trainer")

ROOT = Path(__file__).parents[2]


def tiny(environment, algorithm="ppo", steps=300, normalize=True, **hyperparameters):
    usual = preset(environment, algorithm)
    small = {"n_steps": 16} if algorithm == "ppo" else {}
    if algorithm in ("dqn", "sac"):
        small = {"learning_starts": 50, "train_freq": 10, "gradient_steps": 1}
    values = usual.hyperparameters | {"net_arch": [8]} | small | hyperparameters
    return replace(usual, steps=steps, n_envs=2, normalize=normalize, hyperparameters=values)


def sb3_return(result, algorithm, env, episodes):
    """The mean over the first seeds of the saved files, used as the SB3 manual says."""
    model = getattr(sb3, algorithm.upper()).load(result.path)
    normalizer = pickle.loads(result.normalization_path.read_bytes())
    total = 0.0
    for seed in range(episodes):
        (observation, _), ended = env.reset(seed=seed), False
        while not ended:
            action, _ = model.predict(normalizer.normalize_obs(observation), deterministic=True)
            observation, reward, terminated, truncated, _ = env.step(action)
            total, ended = total + reward, terminated or truncated
    return total / episodes


@pytest.mark.parametrize(
    ("algorithm", "name"),
    [
        ("dqn", "CartPole-v1"),
        ("ppo", "Pendulum-v1"),
        ("a2c", "CartPole-v1"),
        ("sac", "Pendulum-v1"),
    ],
)
def test_the_saved_agent_is_the_best_of_the_curve(algorithm, name, tmp_path, inline):
    environment, curve = EnvSpec(name, max_steps=25), []
    settings = tiny(environment, algorithm, steps=600, learning_rate=0.03)
    result = train(settings, tmp_path / "a.zip", Job(on_partial=curve.append))

    assert tuple(curve) == result.curve
    means = [point.mean for point in curve]
    assert [point.best for point in curve] == list(np.maximum.accumulate(means))
    best = pytest.approx(max(means), rel=1e-4)
    assert result.kept.mean == best
    loaded = open_agent(str(result.path), inline)
    is_perfect = run_episodes(environment, loaded.agent, range(5), inline).returns.min() == 25
    count = 100 if is_perfect else 5
    assert sb3_return(result, algorithm, gym.make(name, max_episode_steps=25), count) == best
    assert loaded.environment == environment
    assert run_episodes(environment, loaded.agent, range(count), inline).returns.mean() == best


def mixed(scores):
    valve, gear, fan = scores[:1], scores[1:4].argmax() + 1, scores[4:].argmax()
    return {"fan": np.array([fan], np.int8), "gear": gear, "valve": valve}


def rounded(values, dtype):
    return np.floor(values + 0.5).astype(dtype)


# What docs/your-environment.md says that the model's action means, where it is not the space's own.
MEANINGS = {
    "switches": lambda a: a.astype(np.int8),
    "whole": lambda a: rounded(a, np.int64),
    "shifted": lambda a: np.array([[a[0] - 1], [a[1] + 4]]),
    "choice": lambda a: {"gear": int(a) + 1},
    "choices": lambda a: (a[0] + 1, a[1:].astype(np.int8)),
    "amounts": lambda a: {"b": rounded(a[:1], np.int32), "a": a[1:]},
    "mixed": mixed,
}


@pytest.mark.parametrize(
    ("observation", "action", "algorithm", "flattened"),
    [
        ("dict", "dials", "ppo", False),
        ("dict", "mixed", "sac", False),
        ("categories", "choice", "dqn", False),
        ("dials", "whole", "a2c", False),
        ("tuple", "switches", "ppo", True),
        ("nested", "choices", "a2c", True),
        ("board", "amounts", "sac", True),
        ("odd keys", "shifted", "a2c", True),
        ("tuple", "mixed", "ppo", True),
    ],
)
def test_any_spaces_give_an_ordinary_file_that_opens_again(
    observation, action, algorithm, flattened, toys, tmp_path, inline
):
    kwargs = {"observation": observation, "action": action}
    environment = EnvSpec(f"{toys}:Echo", kwargs)
    result = train(tiny(environment, algorithm, 70, learning_rate=0.03), tmp_path / "a.zip")

    env = runpy.run_path(toys)["Echo"](**kwargs)
    env = gym.wrappers.FlattenObservation(env) if flattened else env
    env = gym.wrappers.TransformAction(env, MEANINGS.get(action, lambda a: a), None)
    best = pytest.approx(result.kept.mean, abs=1e-4)
    assert sb3_return(result, algorithm, env, 5) == best
    if observation == "dict":
        assert pickle.loads(result.normalization_path.read_bytes()).norm_obs_keys == ["z_m", "grid"]
    loaded = open_agent(str(result.path), inline, env=environment)
    assert not loaded.warnings
    assert run_episodes(environment, loaded.agent, range(5), inline).returns.mean() == best


def test_n_step_returns_are_refused_for_a_dict(toys, tmp_path):
    settings = tiny(EnvSpec(f"{toys}:with_spaces", {"kind": "dict"}), "dqn", n_steps=3)
    with pytest.raises(ShaplineError, match="Set n_steps to 1"):
        train(settings, tmp_path / "a.zip")


def test_an_earlier_checkpoint_keeps_the_normalisation_of_its_moment(tmp_path):
    environment = EnvSpec("Pendulum-v1", max_steps=10)
    result = train(tiny(environment, "a2c", 1000, learning_rate=0.3), tmp_path / "a.zip")
    assert result.kept.steps < result.steps
    normalizer = pickle.loads(result.normalization_path.read_bytes())
    # It has also seen the first observation of each of the two environments.
    assert round(normalizer.obs_rms.count) == result.kept.steps + 2


def test_a_seed_repeats_a_run(tmp_path):
    settings = tiny(EnvSpec("Pendulum-v1", max_steps=10), steps=100)
    first, again, other = (
        train(replace(settings, seed=seed), tmp_path / "a.zip").curve for seed in (1, 1, 2)
    )
    assert first == again != other


def test_a_short_run_is_mostly_training(tmp_path):
    # Every episode takes 96 steps, so 5 of them pay for a wait of 480.
    settings = tiny(EnvSpec("MountainCar-v0", max_steps=96), steps=2000)
    curve = train(settings, tmp_path / "a.zip").curve
    assert [point.steps for point in curve[:4]] == pytest.approx([300, 780, 1260, 1740], abs=8)
    assert len(curve) == 5


def test_a_perfect_agent_ends_the_run(tmp_path):
    # The pole cannot fall in five steps.
    result = train(tiny(EnvSpec("CartPole-v1", max_steps=5), steps=2000), tmp_path / "a.zip")
    assert (result.ending, result.kept.mean, len(result.curve)) == ("perfect", 5, 3)


@pytest.mark.parametrize("time_feature", [False, True])
def test_discrete_spaces_need_not_start_at_zero(time_feature, toys, tmp_path, inline):
    environment = EnvSpec(f"{toys}:Shifted", time_feature=time_feature)
    result = train(tiny(environment, steps=600, learning_rate=0.02), tmp_path / "a.zip")
    agent = open_agent(str(result.path), inline, env=environment).agent
    assert run_episodes(environment, agent, range(20), inline).returns.min() == 1


def test_endless_episodes_are_capped(toys, tmp_path):
    result = train(tiny(EnvSpec(f"{toys}:Guess", {"length": -1}), steps=1), tmp_path / "a.zip")
    assert "cut off after 1,000 steps" in result.remarks[0]
    assert 0 < result.kept.mean < 1000


def test_retraining_removes_normalisation_that_is_out_of_date(toys, tmp_path):
    settings = tiny(EnvSpec(f"{toys}:Guess"), steps=1)
    train(settings, tmp_path / "a.zip")
    assert {file.name for file in tmp_path.iterdir()} == {"a.zip", "a.vecnormalize.pkl"}
    train(replace(settings, normalize=False), tmp_path / "a.zip")
    assert [file.name for file in tmp_path.iterdir()] == ["a.zip"]


def test_a_late_failure_saves_the_best_so_far_and_overwrites_nothing(toys, tmp_path):
    for name in ("a.zip", "a-unfinished.zip"):
        (tmp_path / name).write_text("earlier")
    settings = tiny(EnvSpec(f"{toys}:Guess", {"fault": "exception", "after": 100}))
    with pytest.raises(ShaplineError, match=r"sensor fell off.*a-unfinished-2\.zip"):
        train(settings, tmp_path / "a.zip")
    assert sb3.PPO.load(tmp_path / "a-unfinished-2.zip").num_timesteps > 0
    assert {(tmp_path / name).read_text() for name in ("a.zip", "a-unfinished.zip")} == {"earlier"}


@pytest.mark.parametrize(
    ("name", "kwargs", "algorithm", "message"),
    [
        ("Pendulum-v1", {}, "dqn", "DQN needs discrete actions"),
        ("CartPole-v1", {}, "sac", "SAC needs continuous actions"),
        ("CartPool-v1", {}, "ppo", "There is no environment CartPool-v1"),
        ("CartPole-v1", {"colour": 1}, "ppo", "colour"),
        ("{}:with_spaces", {"kind": "image"}, "ppo", "is an image"),
        ("{}:with_spaces", {"kind": "text"}, "ppo", r"observation\['note'\].*Text"),
        ("{}:with_spaces", {"kind": "switches"}, "dqn", "has 2 outputs. Use PPO or A2C"),
        ("{}:with_spaces", {"kind": "switches"}, "sac", "discrete ones. Use PPO or A2C"),
        ("{}:with_spaces", {"kind": "unbounded"}, "ppo", "finite bounds"),
        ("{}:Guess", {"fault": "shape"}, "ppo", r"shape \(3,\).*says \(4,\)"),
        ("{}:Guess", {"fault": "nan_reward"}, "ppo", "a reward that is NaN"),
    ],
)
def test_what_cannot_be_trained_says_why(name, kwargs, algorithm, message, toys, tmp_path):
    with pytest.raises(ShaplineError, match=message):
        train(tiny(EnvSpec(name.format(toys), kwargs), algorithm), tmp_path / "a.zip")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1"])
def test_divergence_is_not_blamed_on_the_environment(name, tmp_path):
    settings = tiny(EnvSpec(name, max_steps=20), learning_rate=1e29, activation="relu")
    with pytest.raises(ShaplineError, match="Training diverged"):
        train(settings, tmp_path / "a.zip")


def test_the_command_reports_in_json(toys, tmp_path, capsys):
    path = tmp_path / "a.zip"
    options = "--algo A2C --steps 80 --seed 4 --env-arg length=2 --set gamma=0.5 --json"
    assert run(["train", f"{toys}:Guess", "-o", str(path), *options.split()]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["steps"], report["ending"]) == (80, "finished")
    assert sb3.A2C.load(path).gamma == 0.5
    with zipfile.ZipFile(path) as archive:
        record = json.loads(archive.read("shapline.json"))
    assert (record["seed"], record["command"]) == (4, report["command"])
    assert record["environment"]["kwargs"] == {"length": 2}


def test_cancelling_saves_nothing(toys, tmp_path):
    job = Job(on_partial=lambda _: job.cancel())
    with pytest.raises(Cancelled):
        train(tiny(EnvSpec(f"{toys}:Guess"), steps=4000), tmp_path / "a.zip", job)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_keeps_the_best_so_far(toys, tmp_path):
    path = tmp_path / "a.zip"
    arguments = ["train", f"{toys}:Guess", "--steps", "1000000000", "-o", path, "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, ROOT / "main.py", *arguments], **pipes) as process:
        next(line for line in process.stderr if line.startswith("Training"))
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate()
    report = json.loads(output)
    assert (process.returncode, report["ending"]) == (0, "stopped")
    assert sb3.PPO.load(path).num_timesteps == report["best_steps"]
