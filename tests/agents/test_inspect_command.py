import json

import numpy as np
import pytest
from gymnasium import spaces

from shapline.cli.app import run


def test_the_score_is_that_of_evaluate_on_trial_seeds(capsys):
    source = "example:ppo-MountainCar-v0"
    assert run(["inspect", source, "--json", "--episodes", "3"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert run(["evaluate", source, "--json", "--episodes", "3", "--first-seed", "0"]) == 0
    assert report["score"]["mean"] == json.loads(capsys.readouterr().out)["mean"]
    assert (report["algorithm"], report["environment"]) == ("PPO", "MountainCar-v0")
    assert [feature["name"] for feature in report["features"]] == ["position", "velocity"]


def test_the_score_comes_first(capsys):
    assert run(["inspect", "example:ppo-CartPole-v1", "--episodes", "1"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[1].split()[:2] == ["Return", "500.0"]
    assert "pole_angle (rad)" in "".join(lines)


def test_commands_need_no_environment(tiny, home, capsys):
    model = tiny(env=(spaces.Box(-1, 1, (4,)), spaces.Discrete(2)))
    model.save(home / "agent.zip")
    states = np.random.default_rng(0).uniform(-1, 1, (40, 4))
    np.save(home / "states.npy", states)
    given = [str(home / "agent.zip"), "--states", str(home / "states.npy")]
    assert run(["inspect", given[0]]) == 0
    assert "These fit: CartPole-v1" in capsys.readouterr().out
    assert run(["predict", *given]) == 0
    wanted = model.predict(states, deterministic=True)[0]
    assert capsys.readouterr().out.split() == [str(action) for action in wanted]
    assert run(["explain", *given, "-o", str(home / "values.npz")]) == 0
    assert np.load(home / "values.npz")["values"].shape == (40, 4, 2)


def test_categories_and_outputs_are_listed(tiny, saved, capsys):
    sensors = spaces.Dict(mode=spaces.Discrete(3), water_C=spaces.Box(0, 90))
    source = str(saved(tiny("PPO", (sensors, spaces.MultiBinary(2)), None, "MultiInputPolicy")))
    assert run(["inspect", source]) == 0
    printed = capsys.readouterr().out
    assert "2: mode {0, 1, 2}, water_C (°C)" in printed
    assert "2: output0 {off, on}, output1 {off, on}" in printed
    assert run(["inspect", source, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    mode = {"name": "mode", "unit": "", "low": 0, "high": 2, "values": ["0", "1", "2"]}
    assert report["features"][0] == mode
    assert report["outputs"][1] == {"name": "output1", "kind": "choice", "actions": ["off", "on"]}
    assert [action["name"] for action in report["actions"]][1:3] == ["output0.on", "output1.off"]
    assert (report["kind"], report["discrete"]) == ("stochastic", True)


@pytest.mark.parametrize(
    "arguments", [["missing.zip"], [__file__], ["example:ppo-CartPole-v1", "--env", "Acrobot-v1"]]
)
def test_bad_input_gives_one_message(capsys, arguments):
    assert run(["inspect", *arguments]) == 2
    printed = capsys.readouterr()
    assert (printed.out, len(printed.err.splitlines())) == ("", 1)
