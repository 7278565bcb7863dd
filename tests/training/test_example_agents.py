"""The bundled agents are what their records say they are."""

import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
import stable_baselines3 as sb3

from shapline.engine.agents.opening import open_agent
from shapline.engine.agents.storage import named_code
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.rollouts.episodes import run_episodes
from shapline.engine.rules.formulas import Inequality, Sum
from shapline.engine.rules.model import Action, Branch, Rule, Tree
from shapline.engine.training.settings import preset

FILES = sorted((Path(__file__).parents[2] / "assets" / "agents").glob("*.zip"))
GOOD_RETURN = {
    "CartPole-v1": 500,
    "MountainCar-v0": -125,
    "Acrobot-v1": -100,
    "LunarLander-v3": 200,
    "Pendulum-v1": -250,
    "PumpStation-v0": -20,
}


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_an_example_comes_from_its_preset(path):
    algorithm, name = path.stem.split("-", 1)
    with zipfile.ZipFile(path) as archive:
        record = json.loads(archive.read("shapline.json"))
    usual = preset(EnvSpec(name), algorithm)
    for key in ("steps", "n_envs", "normalize", "hyperparameters"):
        assert record[key] == getattr(usual, key), "run assets/agents/rebuild.py"
    assert f"--seed {record['seed']} " in record["command"]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_an_example_is_good_and_still_loads_in_sb3(path, inline):
    algorithm, name = path.stem.split("-", 1)
    if name.startswith("LunarLander"):
        pytest.importorskip("Box2D")
    loaded = open_agent(f"example:{path.stem}", inline)
    episodes = run_episodes(loaded.environment, loaded.agent, range(200, 210), inline, record=True)
    assert episodes.returns.mean() >= GOOD_RETURN[name]

    states = loaded.task.one_hot(episodes.states[::50])
    with zipfile.ZipFile(path) as archive:
        if "vecnormalize.pkl" in archive.namelist():
            states = pickle.loads(archive.read("vecnormalize.pkl")).normalize_obs(states)
    actions, _ = getattr(sb3, algorithm.upper()).load(path).predict(states, deterministic=True)
    np.testing.assert_allclose(actions, loaded.task.sent(episodes.actions[::50]), atol=1e-4)


def test_the_pumping_station_has_its_names_and_needs_its_category(pool):
    loaded = open_agent("example:ppo-PumpStation-v0", pool)
    task, seeds = loaded.task, range(20)
    assert not named_code(loaded) and not loaded.warnings
    assert [feature.label for feature in task.features] == ["level (m)", "inflow (L/s)", "tariff"]
    assert task.features[2].values == ("cheap", "standard", "peak")
    assert task.score_names == ("main_pump.off", "main_pump.on", "booster.off", "booster.on")

    def mean_return(policy):
        return run_episodes(loaded.environment, policy, seeds, pool).returns.mean()

    def float_switches(*levels):
        """A rule that is blind to the tariff."""
        tests = (Inequality(Sum.column(0, -level)) for level in levels)
        trees = (Tree((i,), Branch(test, Action(1), Action(0))) for i, test in enumerate(tests))
        return Rule(tuple(trees), task)

    blind = max(mean_return(float_switches(a, b)) for a in (1.5, 2, 2.5) for b in (2.8, 4))
    assert mean_return(loaded.agent) > blind + 5
