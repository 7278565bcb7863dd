"""The API on Dict, Tuple and Discrete observations, with several outputs."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import shapline.engine as shapline
from shapline.engine.core.user_code import load_callable

HEATER = Path(__file__).parents[1] / "cli" / "heater.py"
Heater, act = load_callable(HEATER, "Heater"), load_callable(HEATER, "act")
NAMES = {
    "value_names": {"mode": ["eco", "boost", "away"]},
    "output_names": {"burner": ["off", "on"], "fan": ["out", "still", "inward"]},
}
BATCH = {"water_C": np.array([[10.0], [10.0], [90.0]]), "mode": np.array([1, 2, 3])}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def agent():
    return shapline.load(act, env=f"{HEATER}:Heater", **NAMES)


def test_an_extracted_rule_has_the_names_and_plays_as_a_model_does(agent):
    from stable_baselines3.common.evaluation import evaluate_policy

    rule = shapline.extract(agent, budget=3000, episodes=2, progress=False)
    assert rule.features == ("mode", "water_C") and rule.outputs == ("burner", "fan")
    assert rule.actions == ("burner.off", "burner.on", "fan.out", "fan.still", "fan.inward")
    assert evaluate_policy(rule, Heater(), n_eval_episodes=2, warn=False) == (20, 0)
    assert shapline.check(rule, given="mode == boost", then="fan == inward").status == "holds"


def test_every_form_of_an_observation_gives_the_same_actions(agent):
    singles = [{key: value[i] for key, value in BATCH.items()} for i in range(3)]
    one_hot = np.array([gym.spaces.flatten(Heater.observation_space, each) for each in singles])
    rows = [[1, 10], [2, 10], [3, 90]]
    for batch in (BATCH, singles, rows, one_hot):
        assert agent.predict(batch)[0].tolist() == act(BATCH).tolist()
        assert shapline.explain(agent, states=batch, progress=False).states.tolist() == rows
    for single in (singles[1], rows[1], one_hot[1]):
        action = agent.predict(single)[0]
        assert action.tolist() == [1, 1] and Heater.action_space.contains(action)


def test_a_tuple_in_and_a_dict_out():
    Path("rule.txt").write_text("pump:\n    if s0 == 1: a1 else: a0\nvalve = s2")
    rule = shapline.load("rule.txt", env=f"{HEATER}:Mixer")
    env = load_callable(HEATER, "Mixer")()
    assert env.step(rule.predict(env.reset()[0])[0])[1] == 6.5
    for batch in ([1, 2], [[0, 0.25], [0, 4]]), [(1, [0, 0.25]), (2, [0, 4])]:
        actions = rule.predict(batch)[0]
        assert (actions["pump"].tolist(), actions["valve"].tolist()) == ([6, 5], [[0.25], [1]])


def test_a_decoded_state_is_an_integer_its_features_or_one_hot():
    Path("rule.txt").write_text("# Taxi-v4\nif s137 > 0: north else: south")
    rule, states = shapline.load("rule.txt"), np.array([137, 138])
    decoded = [list(gym.make("Taxi-v4").unwrapped.decode(state)) for state in states]
    for batch in (states, states[:, None], decoded, np.eye(500)[states]):
        assert rule.predict(batch)[0].tolist() == [1, 0]
    assert rule.predict(137)[0].shape == ()


def test_a_script_is_warned_as_the_terminal_is():
    Path("rule.txt").write_text("a0 = clip(3*s0)")
    with pytest.warns(UserWarning, match="clip has no bounds.*Give env"):
        shapline.load("rule.txt")


def test_a_saved_project_has_the_names_that_it_was_loaded_with():
    sample = HEATER.parents[1] / "projects" / "samples" / "release-1" / "discrete.shapline"
    named = shapline.load(sample, feature_names=["x:m", "", "", ""], action_names=["l", "r"])
    shapline.export(named, "named.shapline")
    saved = shapline.load("named.shapline")
    assert str(saved) == str(named) and "0.1*x" in str(saved)
    assert saved.agent.actions == ("l", "r")


@pytest.mark.parametrize(
    ("observation", "words"),
    [
        ({"mode": 1}, "nothing at ['water_C']"),
        ({"mode": 4, "water_C": [1]}, "the value 4 at ['mode']"),
        ({"mode": [1, 2], "water_C": [[1]]}, "batches of different lengths"),
        ({"mode": "eco", "water_C": [1]}, "array of numbers"),
        ([1.5, 10], "1.5 for mode"),
        ([1, 1, 0, 10], "not one-hot"),
        ([1, 2, 3], "takes 2 inputs (or 4, one-hot)"),
    ],
)
def test_a_faulty_observation(agent, observation, words):
    with pytest.raises(shapline.ShaplineError) as refusal:
        agent.predict(observation)
    assert words in str(refusal.value)


@pytest.mark.parametrize(
    ("names", "words"),
    [
        ({"feature_names": "a,b,c,d"}, "feature_names takes lists"),
        ({"action_names": [0, 1]}, "action_names takes lists"),
        ({"value_names": ["a"]}, "takes a dict"),
        ({"output_names": {"push": "lr"}}, "output_names takes lists"),
        ({"output_names": ["a", "b"]}, "output_names has 2 names for 1 output"),
    ],
)
def test_faulty_names(names, words):
    Path("rule.txt").write_text("# CartPole-v1\npush_left")
    with pytest.raises(shapline.ShaplineError, match=words):
        shapline.load("rule.txt", **names)
