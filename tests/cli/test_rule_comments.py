"""A first line that names the environment loosely, and a // that was meant to divide."""

import warnings
from pathlib import Path

import pytest

import shapline.engine as api

NAMED = "if pole_angle > 0:\n    push_right\nelse:\n    push_left\n"
HALVED = "# Pendulum-v1\ntorque = speed // 2\n"


def write(text):
    Path("rule.txt").write_text(text, "utf-8")


@pytest.mark.parametrize(
    "line",
    [
        "# cartpole-v1",
        "# CARTPOLE-V1",
        "# CartPole-v1.",
        "# CartPole-v1 tuned on Monday",
        "# CartPole-v1: second try",
        "#cartpole-v1, seed 3",
        "# Rule for CartPole-v1 (PPO)",
        "# env: CartPole–v1",
        "## CartPole-v1",
        "// CartPole-v1",
    ],
)
def test_the_environment_is_recognised_and_that_is_said(shapline, line):
    write(f"{line}\n{NAMED}")
    code, out, err = shapline("export rule.txt")
    assert (code, out) == (0, f"# CartPole-v1\n{NAMED}")
    assert "is taken to name CartPole-v1" in err


def test_a_retired_id_is_recognised_too(shapline):
    write("# pendulum-v0 by hand\ntorque = speed")
    _, out, err = shapline("export rule.txt")
    assert out == "# Pendulum-v1\ntorque = clip(speed)\n" and "Pendulum-v0 is retired" in err


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("CartPole", "For CartPole-v1, put that alone"),
        ("cart pole, by hand", "For CartPole-v1, put that alone"),
        ("CartPole-v1 or Acrobot-v1", "is not a registered environment."),
        ("Mine-v0 second try", "is not a registered environment."),
        ("rig.py:make second try", "To name Python code, put it alone"),
        ("rigs:CartPole-v1 second try", "To name Python code, put it alone"),
    ],
)
def test_any_other_first_line_is_named_in_the_error(shapline, line, advice):
    for command, rule in (("export", NAMED), ("evaluate", "if s2 > 0: a1 else: a0")):
        write(f"# {line}\n{rule}")
        outcome = shapline(f"{command} rule.txt")
        assert outcome.refused(f"The first line, '{line}',") and outcome.refused(advice)


def test_a_mistake_is_told_in_the_recognised_environment(shapline):
    write(f"# cartpole-v1\n{NAMED.replace('pole_angle', 'tilt')}")
    outcome = shapline("export rule.txt")
    assert outcome.refused("line 2, column 4") and outcome.refused("taken to name CartPole-v1")


def test_a_remark_on_another_task_leaves_the_rule_as_it_was(shapline):
    write("# CartPole-v1 was too easy\nif s5 > 0: a2 else: a0")
    Path("states.csv").write_text("0,0,0,0,0,1\n0,0,0,0,0,-1\n")
    assert shapline("predict rule.txt --states states.csv").out == "2\n0\n"
    assert shapline("evaluate rule.txt").refused("mentions CartPole-v1, but")
    assert shapline("export rule.txt --env Acrobot-v1").out.startswith("# Acrobot-v1\n")


@pytest.mark.parametrize(
    "formula",
    [
        "speed // 2",
        "speed//-.5",
        "(speed + 1) // (2*cos_angle)",
        "speed² // cos_angle",
        "3 // abs(speed)",
        "q // q + 1",
    ],
)
def test_a_division_by_two_slashes_is_warned_of(shapline, formula):
    write(f"# Pendulum-v1\nlet q = sin_angle\ntorque = {formula}\n")
    code, _, err = shapline("export rule.txt")
    comment = formula[formula.index("//") :]
    assert code == 0 and f"rule.txt, line 3, column {10 + formula.index('//')}" in err
    assert f"the rest of the line, '{comment}', is a comment" in err


@pytest.mark.parametrize(
    "text",
    [
        "# Pendulum-v1\ntorque = speed // damping",
        "# Pendulum-v1\ntorque = speed // speed is enough, isn't it",
        "# Pendulum-v1\n// 2 terms\ntorque = speed # not // 2",
        "# CartPole-v1\nif s2 > 0: // 1st test\n push_right // 2 of them\nelse: a0 // 3",
    ],
)
def test_an_ordinary_comment_is_not(shapline, text):
    write(text)
    code, _, err = shapline("export rule.txt")
    assert (code, err) == (0, "")


def test_the_rule_acts_as_it_did_and_scripts_are_warned(shapline):
    write(HALVED)
    with pytest.warns(UserWarning, match="line 2, column 16: // does not divide"):
        rule = api.load("rule.txt")
    assert str(rule) == "# Pendulum-v1\ntorque = clip(speed)"
    write(HALVED.replace("//", "/"))
    with warnings.catch_warnings(action="error"):
        assert str(api.load("rule.txt")) == "# Pendulum-v1\ntorque = clip(0.5*speed)"


def test_a_declaration_is_warned_of_too(shapline):
    write("# Pendulum-v1\n#: period = 1 // 20\ntorque = rate(speed)")
    assert "line 2, column 15: // does not divide" in shapline("export rule.txt").err


def test_the_error_that_it_causes_points_back_at_it(shapline):
    write("# CartPole-v1\n" + NAMED.replace("pole_angle", "pole_angle // 2"))
    assert shapline("export rule.txt").refused("On line 2, // does not divide")


def test_a_claim_is_never_cut_short(shapline):
    write(f"# CartPole-v1\n{NAMED}")
    outcome = shapline("check rule.txt --then push_right --given", "pole_angle > 1 // 10")
    assert outcome.refused("--given, column 16: // does not divide")
    outcome = shapline("verify rule.txt --require", "always pole_angle < 1 // 10")
    assert outcome.refused("// does not divide")
