"""A task with a Dict observation and several outputs, in the user's own names."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from shapline.engine.projects.archive import load_project

HEATER = Path(__file__).with_name("heater.py")
AGENT = "heater.py:act --env heater.py:Heater"
NAMES = (
    "--output-names burner=off,on --output-names fan=out,still,inward "
    "--value-names mode=eco,boost,away"
)
STATES = "mode,water_C\n1,10\n2,10\n3,90\n"
ACTIONS = "1,-1\n1,1\n0,-1\n"


@pytest.fixture(autouse=True)
def files(shapline):
    shutil.copy(HEATER, "heater.py")
    Path("states.csv").write_text(STATES)


def test_from_a_function_to_a_named_and_checked_rule(shapline):
    quick = "--budget 3000 --count 100 --episodes 3"
    code, out, err = shapline(f"extract {AGENT} {NAMES} {quick} -o p.shapline")
    assert code == 0, err
    assert "burner:\n" in out and "boost" in out and "  fan: 100.0%" in out

    task = load_project(Path("p.shapline")).loaded.task
    assert task.features[0].values == ("eco", "boost", "away") and task.features[1].unit == "°C"
    assert [(o.name, o.actions) for o in task.outputs] == [
        ("burner", ("off", "on")),
        ("fan", ("out", "still", "inward")),
    ]
    for name in ("rule.txt", "rule.json", "rule.py"):
        assert shapline(f"export p.shapline -o {name}").code == 0
    for policy in (AGENT, "p.shapline", "rule.txt", "rule.txt --trust", "rule.json"):
        assert shapline(f"predict {policy} --states states.csv")[:2] == (0, ACTIONS)
    for policy in (AGENT, "p.shapline --max-steps 10", "rule.txt", "rule.json"):
        assert shapline(f"evaluate {policy} --trust --episodes 2 --json").json["mean"] == 20
    exported = {}
    exec(Path("rule.py").read_text("utf-8"), exported)
    assert list(exported["act"]({"mode": 2, "water_C": [80.0]})) == [0, 1]

    line = "check p.shapline --json --given mode==boost --then"
    assert shapline(line, "fan == inward", "--save").json["status"] == "holds"
    code, out, _ = shapline(line, "burner == on")
    answer = json.loads(out)
    assert (code, answer["status"], answer["action"]) == (1, "fails", [0, 1])
    renamed = shapline("check p.shapline --json --output-names ;blower=a,b,c").json
    assert renamed["holds"] and renamed["then"] == "blower == c"


def test_each_output_has_its_own_importance(shapline):
    Path("grid.csv").write_text("".join(f"{m},{w}\n" for m in (1, 2, 3) for w in (10, 90)) * 20)
    line = f"explain {AGENT} --output-names burner;fan --states grid.csv"
    result = shapline(f"{line} -o x.npz --json").json
    assert result["outputs"] == ["burner", "fan"]
    np.testing.assert_allclose(result["output_importance"], [[0, 1], [1, 0]], atol=0.05)
    with np.load("x.npz") as saved:
        assert saved["values"].shape == (120, 2, 5)
        assert saved["outputs"].tolist() == ["burner"] * 2 + ["fan"] * 3
    assert ["Feature", "Share", "burner", "fan"] in map(str.split, shapline(line).out.splitlines())


def test_a_choice_is_an_integer_beside_a_number(shapline):
    Path("rule.txt").write_text("pump:\n    if s0 == 1: fast else: slow\nopening = clip(2*s1)")
    Path("states.csv").write_text("1,0.25,0\n2,0.75,0\n")
    line = "rule.txt --env heater.py:Mixer --output-names pump=slow,fast;opening:%"
    assert shapline(f"predict {line} --states states.csv")[:2] == (0, "6,0.5\n5,1.0\n")
    assert shapline(f"evaluate {line} --episodes 1 --json").json["mean"] == 6.5


@pytest.mark.parametrize(
    ("names", "words"),
    [
        ("--output-names burner", "1 name for 2 outputs. In order, they are: output0 (2 discrete"),
        ("--output-names x=a,b,c;y", "3 names for 2 actions of x"),
        ("--output-names x=on,on;y", "'on' twice"),
        ("--output-names x;x", "'x' twice"),
        ("--output-names a1;y", "always mean the outputs"),
        ("--output-names x=a1,a0;y", "always mean the actions"),
        ("--output-names x:kW;y", "gives a unit to x"),
        ("--action-names a,b,c", "use --output-names"),
        ("--value-names mode=a,b", "2 names for 3 values of mode"),
        ("--value-names mode=a,b,a", "'a' twice"),
        ("--value-names mode", "no names for the values"),
        ("--value-names water_C=cold,hot", "which is a number"),
        ("--value-names modes=a,b,c", "Did you mean mode?"),
    ],
)
def test_faulty_names(shapline, names, words):
    assert shapline(f"predict {AGENT} --states states.csv {names}").refused(words)


def test_each_state_of_a_discrete_observation_can_be_named(shapline):
    Path("rule.txt").write_text("# Taxi-v4\nif depot + s3 > 0: north else: south")
    Path("states.csv").write_text("0\n1\n3\n")
    line = "predict rule.txt --states states.csv --feature-names"
    assert shapline(line, ",depot" + "," * 498)[:2] == (0, "0\n1\n1\n")
    assert shapline(line, "a,b").refused("2 names for 4 features, or 500 with one for each state")


def test_an_unknown_answer_is_no_success(shapline, monkeypatch):
    monkeypatch.setattr("shapline.engine.checks.effort.MOST_OPERATIONS", 1000)
    Path("rule.txt").write_text("# Pendulum-v1\ntorque = cos_angle*sin_angle")
    given = "cos_angle*cos_angle + sin_angle*sin_angle <= 1"
    code, out, _ = shapline("check rule.txt --json --then torque<=0.5 --given", given)
    answer = json.loads(out)
    assert (code, answer["status"], answer["holds"]) == (1, "unknown", False)
