"""Other people's agents, against the actions that Stable-Baselines3 gave for them."""

import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import torch

from shapline.cli.app import run
from shapline.engine.agents.examples import examples
from shapline.engine.core.errors import ShaplineError
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.rollouts.episodes import run_episodes


def test_predict_gives_the_expected_actions(public_agents, capsys):
    files = sorted(public_agents.glob("zoo/*/*/*.zip"))
    assert len(files) == 27
    for file in files:
        expected = public_agents / "expected" / f"{file.parents[1].name}-{file.stem}"
        assert run(["predict", str(file), "--states", f"{expected}.states.csv"]) == 0
        actions = np.loadtxt(capsys.readouterr().out.splitlines(), delimiter=",")
        wanted = np.loadtxt(f"{expected}.actions.csv", delimiter=",")
        np.testing.assert_allclose(actions, wanted, rtol=0, atol=1e-4, err_msg=str(file))


@pytest.mark.parametrize(
    ("folder", "algorithm", "environment", "time_feature"),
    [
        ("a2c/MountainCar-v0_1", "A2C", "MountainCar-v0", False),
        ("trpo/CartPole-v1_1", "TRPO", "CartPole-v1", False),
        ("ddpg/Pendulum-v1_1", "DDPG", "Pendulum-v1", False),
        ("dqn/LunarLander-v2_1", "DQN", "LunarLander-v3", False),
        ("tqc/Hopper-v3_1", "TQC", "Hopper-v4", False),
        ("ppo/Swimmer-v3_1", "PPO", "Swimmer-v4", True),
    ],
)
def test_zoo_folders(public_agents, opened, folder, algorithm, environment, time_feature):
    loaded = opened(public_agents / "zoo" / folder)
    assert loaded.agent.algorithm == algorithm
    assert loaded.environment.name == environment
    assert loaded.environment.time_feature == time_feature
    assert any("retired" in note for note in loaded.notes) == (environment not in folder)


@pytest.mark.parametrize(
    ("folder", "reason"),
    [
        ("recurrent", "has memory"),
        ("tensorflow", "Stable-Baselines 2"),
    ],
)
def test_odd_files_are_refused_by_name(public_agents, opened, folder, reason):
    with pytest.raises(ShaplineError, match=reason):
        opened(public_agents / "odd" / folder)


def test_an_old_dict_agent_is_described_and_run_with_no_environment(public_agents, home, capsys):
    folder = public_agents / "odd" / "dict-observations"
    assert run(["inspect", str(folder), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    sizes = {"achieved_goal": 3, "desired_goal": 3, "observation": 6}
    names = [f"{key}_{i}" for key, size in sizes.items() for i in range(size)]
    assert [feature["name"] for feature in report["features"]] == names
    assert (report["environment"], report["kind"]) == (None, "continuous")

    states = np.random.default_rng(0).normal(size=(20, 12)).astype(np.float32)
    np.save(home / "states.npy", states)
    assert run(["predict", str(folder), "--states", str(home / "states.npy")]) == 0
    with zipfile.ZipFile(folder / "PandaReach-v1.zip") as archive:
        tensors = torch.load(archive.open("policy.pth"), map_location="cpu", weights_only=True)
    x = torch.tensor(states)
    for layer in ("actor.latent_pi.0", "actor.latent_pi.2", "actor.mu"):
        mean = x @ tensors[f"{layer}.weight"].T + tensors[f"{layer}.bias"]
        x = mean.relu()
    actions = np.loadtxt(capsys.readouterr().out.splitlines(), delimiter=",")
    np.testing.assert_allclose(actions, mean.tanh(), atol=1e-4)


def test_the_building_s_agent_finds_its_statistics_and_scores_as_in_sb3(
    public_agents, opened, inline
):
    folder = public_agents.parent / "tasks" / "building"
    if not folder.exists():
        pytest.skip("The building is not here.")
    loaded = opened(folder / "agent.zip", env=EnvSpec(f"{folder / 'building.py'}:BuildingEnv"))
    assert loaded.warnings == ()
    returns = run_episodes(loaded.environment, loaded.agent, range(10000, 10100), inline).returns
    assert returns.mean() == pytest.approx(-1.96, abs=0.005)


def test_normalisation_inside_the_extractor_is_applied(public_agents, opened):
    file = public_agents / "odd" / "inner-normalisation" / "model.zip"
    with zipfile.ZipFile(file) as archive, archive.open("policy.pth") as stream:
        tensors = torch.load(stream, map_location="cpu", weights_only=True)
    states = np.random.default_rng(0).normal(size=(50, 4)).astype(np.float32) / 5
    mean, variance = (tensors[f"features_extractor.normalize.running_{n}"] for n in ("mean", "var"))
    x = (torch.tensor(states) - mean) / (variance + 1e-5).sqrt()
    for layer in ("mlp_extractor.shared_net.0", "mlp_extractor.shared_net.2", "action_net"):
        logits = x @ tensors[f"{layer}.weight"].T + tensors[f"{layer}.bias"]
        x = logits.tanh()
    loaded = opened(file)
    np.testing.assert_allclose(loaded.agent.scores(states), logits.numpy(), atol=1e-4)
    assert loaded.warnings == ()


def test_every_example_opens_in_its_environment(opened):
    assert examples()
    for example in examples():
        loaded = opened(example.source)
        assert (loaded.name, loaded.environment.name) == (example.name, example.environment)
        assert loaded.agent.algorithm.lower() == example.algorithm
        assert not [warning for warning in loaded.warnings if "extra" not in warning]


def test_opening_imports_no_torch():
    script = (
        "import sys; from shapline.engine.agents.opening import open_agent;"
        "open_agent('example:ppo-MountainCar-v0', None); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
