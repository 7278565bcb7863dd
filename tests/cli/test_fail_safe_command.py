"""Setting a fail-safe, and what becomes of it in the other commands and in Python."""

from pathlib import Path

import numpy as np
import pytest

from shapline.engine import ShaplineError, export, load

RULE = "# CartPole-v1\nif pole_angle + 0.5*pole_angular_velocity > 0.01: push_right else: push_left"
SET = "--valid pole_angle=-0.2:0.2 --safe push_right"
DECLARED = {"valid": {"pole_angle": [-0.2, 0.2]}, "safe": {"action": "push_right"}}
QUICK = "--budget 6000 --episodes 2"
BUILDING = Path(__file__).parents[2] / "benchmarks" / "rules" / "building.txt"


@pytest.fixture(autouse=True)
def rule_file(shapline):
    Path("rule.txt").write_text(RULE)


def test_it_is_set_amended_and_removed(shapline):
    assert shapline(f"fail-safe rule.txt {SET} -o safe.txt --json").json.items() > DECLARED.items()
    amended = shapline("fail-safe safe.txt --valid s0=:2 --json").json
    assert amended["valid"] == {"cart_position": [None, 2]} | DECLARED["valid"]
    assert "#:" not in shapline("fail-safe safe.txt --remove --json").json["rule"]


def test_predict_takes_faults_only_with_one(shapline):
    shapline(f"fail-safe rule.txt {SET} -o safe.json")
    Path("states.csv").write_text("s0,s1,s2,s3\n0,0,-0.1,0\n0,0,-0.3,0\n0,0,,0\n0,0,-0.1,nan\n")
    outcome = shapline("predict safe.json --states states.csv")
    assert outcome.out.split() == list("0111")
    assert "The fail-safe acts in 3 of 4 states (2, 3, 4)" in outcome.err
    assert shapline("predict rule.txt --states states.csv").refused("the cell is empty")


def test_it_survives_a_refit_a_repair_and_a_rename_and_is_scored(shapline):
    shapline(f"fail-safe rule.txt {SET} -o safe.txt")
    assert shapline(f"refit safe.txt {QUICK} -o fitted.shapline").code == 0
    assert load("fitted.shapline").fail_safe == DECLARED
    shapline(f"refit fitted.shapline {QUICK} -o mended.shapline --require", "always s0 < 1")
    assert load("mended.shapline").fail_safe == DECLARED
    afresh = f"extract fitted.shapline --method tuned {QUICK} --count 200 -o new.shapline --require"
    assert shapline(afresh, "always s0 < 1").code == 0
    assert load("new.shapline").fail_safe == DECLARED
    renamed = shapline("export mended.shapline --feature-names x,v,tilt,w --action-names l,r").out
    assert '#: valid = {"tilt": [-0.2, 0.2]}\n#: safe = {"action": "r"}' in renamed
    assert shapline("fail-safe fitted.shapline --valid s0=1:2 -o stuck.shapline").code == 0
    assert load("stuck.shapline").scorecard.rule.mean < 12  # It always pushes right.


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fail-safe rule.txt --valid pole_angle=0:1", "action has none"),
        ("fail-safe rule.txt --safe 0 --valid pole_angel=0:1", "Did you mean pole_angle"),
        ("fail-safe rule.txt --safe 0 --valid pole_angle=0,5:1", "Decimals take a point"),
        ("fail-safe rule.txt --safe 0 --valid pole_angle=0-1", "such as pole_angle=5:40"),
        ("fail-safe rule.txt --safe 0 -o rule.c", "and then export"),
        ("export rule.txt --format st --fixed", "Only C has a fixed-point form"),
        ("export rule.txt --format c --fixed", "none for pole_angular_velocity"),
    ],
)
def test_bad_input_is_named(shapline, line, words):
    assert shapline(line).refused(words)


def test_a_suffix_gives_the_target(shapline):
    for name, words in (("heat.m", "= heat(obs)"), ("a.st", "FUNCTION_BLOCK"), ("a.csv", "covers")):
        assert shapline("export -o", name, BUILDING).code == 0
        assert words in Path(name).read_text(encoding="utf-8")
    assert "Name the file my_rule.m" in shapline("export -o my-rule.m", BUILDING).err
    fixed = shapline("export --format c --fixed", BUILDING)
    assert fixed.out == export(BUILDING, format="c", fixed=True)
    assert "differs from the rule: heater in 0 of them; battery in 0 of them" in fixed.err
    predicted = shapline("predict --json --states a.csv", BUILDING).json["actions"]
    assert predicted == np.loadtxt("a.csv", delimiter=",", skiprows=1, usecols=(7, 8)).tolist()


def test_python_takes_a_missing_input():
    rule = load(BUILDING).with_fail_safe({"heater": "high", "battery": 1}, {"hour": (0, 12)})
    warm = dict.fromkeys(rule.features, 0) | {"zone_temp_C": 30}
    assert rule.predict(warm)[0].tolist() == [0, 2]
    absent = {name: value for name, value in warm.items() if name != "solar_W_m2"}
    for faulty in (absent, warm | {"hour": 13}, warm | {"occupied": None}, warm | {"occupied": 7}):
        assert rule.predict(faulty)[0].tolist() == [2, 1]
    with pytest.raises(ShaplineError, match="solar_W_m2"):
        rule.with_fail_safe(None).predict(absent)
