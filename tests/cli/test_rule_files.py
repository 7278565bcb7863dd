from dataclasses import replace
from pathlib import Path

import pytest

from shapline.engine.environments.spec import EnvSpec
from shapline.engine.projects.archive import load_project, save_project

SAMPLE = Path(__file__).parents[1] / "projects" / "samples" / "version-1.shapline"
PAPER = """# CartPole-v1
if 0.193*cart_position + 0.523*cart_velocity + pole_angle + pole_angular_velocity > 0.0014:
    push_right
else:
    push_left
"""
OWN_TASK = """
import pathlib, gymnasium
pathlib.Path(__file__).with_name("ran").touch()
def make():
    return gymnasium.make("CartPole-v1", max_episode_steps=7)
"""


def write(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_a_file_from_any_editor_exports_as_the_clean_one(shapline, encoding):
    write("rule.txt", PAPER.replace("\n", "\r\n").replace("    ", "\t").replace("*", "×"), encoding)
    assert shapline("export rule.txt") == (0, PAPER, "")


def test_the_papers_rule_scores_500(shapline):
    write("rule", PAPER)
    assert shapline("evaluate rule --episodes 5 --json").json["mean"] == 500


def test_aliases_need_no_environment(shapline):
    write("rule.txt", "# mine\nif s1 > 0: a2 else: a0")
    write("states.csv", "9,1,9\n9,-1,9\n")
    assert shapline("predict rule.txt --states states.csv") == (0, "2\n0\n", "")
    named = shapline("export rule.txt --output-names gear=low,mid,high,top").out
    assert "if s1 > 0:\n    high" in named and '"top"' in named
    assert "def act(obs)" in shapline("export rule.txt --format python").out
    assert shapline("evaluate rule.txt").refused("--env")
    assert "velocity > 0:\n    push_right" in shapline("export rule.txt --env MountainCar-v0").out


def test_an_export_with_no_environment_still_takes_one_later(shapline):
    write("rule.txt", "if s2 > 0: a1 else: a0")
    write("states.csv", "9,9,1,9\n")
    assert shapline("export rule.txt -o copy.txt").code == 0
    assert shapline("predict copy.txt --states states.csv").out == "1\n"
    assert "pole_angle > 0" in shapline("export copy.txt --env CartPole-v1").out


def test_clip_takes_its_bounds_from_the_environment(shapline):
    write("rule.txt", "a0 = clip(3*s2)")
    write("states.csv", "1,0,0.5\n1,0,-5\n")
    assert shapline("predict rule.txt --states states.csv --env Pendulum-v1").out == "1.5\n-2.0\n"
    _, out, err = shapline("predict rule.txt --states states.csv")
    assert out == "1.5\n-15.0\n" and "clip has no bounds" in err


def test_edited_names_survive_export_and_evaluate(shapline):
    names = ["--feature-names", "if,x speed:km/h,θ,cart_position", "--action-names", "go left,b"]
    assert shapline("export", SAMPLE, "-o", "renamed.txt", *names).code == 0
    assert "b: θ + cart_position" in Path("renamed.txt").read_text("utf-8")
    wanted = shapline("evaluate --episodes 3 --json", SAMPLE).json
    renamed = shapline("evaluate renamed.txt --episodes 3 --json").json
    assert renamed.pop("sentences") != wanted["sentences"]  # They have the new names.
    assert renamed.items() <= wanted.items()
    assert shapline("export renamed.txt").out == Path("renamed.txt").read_text("utf-8")


def test_the_time_feature_and_arguments_survive_export_and_evaluate(shapline):
    write("rule.txt", "# Pendulum-v1\nif time_left > 0.5: torque = 0 else: torque = 2")
    options = "--env-arg g=1.5 --max-steps 30"
    assert shapline(f"export rule.txt {options} --feature-names ,,,clock -o out.txt").code == 0
    assert "if clock > 0.5" in Path("out.txt").read_text()
    wanted = shapline(f"evaluate rule.txt {options} --episodes 2 --json").json
    wanted["sentences"] = [each.replace("time_left", "clock") for each in wanted["sentences"]]
    assert shapline("evaluate out.txt --episodes 2 --json").json == wanted
    assert shapline("evaluate rule.txt --max-steps 30 --episodes 2 --json").json != wanted


def test_a_retired_id_gives_the_names_of_its_successor(shapline):
    write("rule.txt", "# Pendulum-v0\ntorque = speed")
    _, out, err = shapline("export rule.txt")
    assert out == "# Pendulum-v1\ntorque = clip(speed)\n" and "retired" in err


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("# CartPole-v1\nif angle > 0: a0 else: a1", "rule.txt, line 2, column 4: There is no"),
        ("if angle > 0: a0 else: a1", "names no environment. Give --env"),
        ("# Mine-v0\nif angle > 0: a0 else: a1", "Mine-v0 is not a registered"),
        ('# CartPole-v1\n#: features = ["x"]\na0', "declares 1 features, but its task has 4"),
        ("#: max_steps = lots\na0", "line 1, column 16: max_steps takes"),
        ("#: bounds = [[1, 0]]\na0 = 0", "bounds takes"),
        ("#: colour = 1\na0", "cannot be declared"),
        ("a999999999", "no action"),
    ],
)
def test_a_faulty_file_is_refused(shapline, text, words):
    write("rule.txt", text)
    assert shapline("export rule.txt").refused(words)


@pytest.mark.parametrize("name", ["own_task.py:make", "own_task:CartPole-v1"])
def test_code_that_a_file_names_runs_only_with_trust(shapline, name):
    write("own_task.py", OWN_TASK)
    write("rule.txt", f"# {name}\nif s2 > 0: a1 else: a0")
    write("named.txt", PAPER.replace("CartPole-v1", name))
    write("states.csv", "0,0,1,1\n")
    project = load_project(SAMPLE)
    loaded = replace(project.loaded, environment=EnvSpec(name))
    save_project(replace(project, loaded=loaded), Path("p.shapline"))

    for rule in ("rule.txt", "p.shapline"):
        assert shapline(f"predict {rule} --states states.csv").out == "1\n"
        assert shapline(f"export {rule}").out.startswith(f"# {name}\n")
        assert shapline(f"evaluate {rule}").refused("--trust")
    for line in (
        "export named.txt",
        "export p.shapline --max-steps 5",
        "extract p.shapline",
        "explain p.shapline",
    ):
        assert shapline(line).refused("--trust")
    assert shapline("evaluate p.shapline --env CartPole-v1 --episodes 1").code == 0
    assert not Path("ran").exists()

    assert shapline("evaluate named.txt --trust --episodes 1 --workers 1").code == 0
    assert Path("ran").exists()


def test_a_function_in_a_project_runs_only_with_trust(shapline):
    write("own.py", OWN_TASK + "def act(states):\n    return (states[:, 3] > 0).astype(int)\n")
    quick = "--method paper --count 100 --episodes 2 --max-steps 20"
    assert shapline(f"extract own.py:act --env CartPole-v1 {quick} -o p.shapline").code == 0
    Path("ran").unlink()
    assert "only the rule is scored" in shapline("evaluate p.shapline --episodes 1").err
    assert "only the rule is scored" in shapline("evaluate p.shapline --max-steps 9").err
    assert shapline("explain p.shapline").refused("--trust")
    assert "--episodes 2 --trust" in shapline("export p.shapline --format html").out
    assert not Path("ran").exists()
    assert "agreement" in shapline("evaluate p.shapline --episodes 1 --trust --json").json
