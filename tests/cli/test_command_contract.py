import json
import os
import signal
import subprocess
import sys
from dataclasses import fields
from pathlib import Path
from typing import get_args, get_type_hints

import numpy as np
import pytest

from shapline.cli.app import run
from shapline.cli.extract import extract
from shapline.engine.agents.examples import examples
from shapline.engine.core.progress import watched_job
from shapline.engine.methods import extract as engine
from shapline.engine.methods.results import BoundaryFit, Settings
from shapline.engine.projects.archive import load_project

AGENT = "example:ppo-CartPole-v1"
QUICK = "--method paper --count 200 --episodes 3 --max-steps 40"
STATES = "0,0,0.1,1\n0,0,-0.1,-1\n"


@pytest.fixture
def project(shapline):
    result = shapline(f"extract {AGENT} {QUICK} -o r.shapline --json").json
    Path("states.csv").write_text(STATES)
    return result


def test_every_command_agrees_with_extract(shapline, project):
    assert project["agent_return"]["mean"] == 40 and project["rule_return"]["std"] == 0
    assert 0.5 < project["agreement"] <= 1 and project["env_steps"] > 0
    assert project["terms"] == load_project(Path("r.shapline")).chosen.rule.terms

    assert shapline("export r.shapline --format text -o rule.txt")[:2] == (0, "")
    assert Path("rule.txt").read_text().replace("#: max_steps = 40\n", "") == project["rule"]
    for policy in (AGENT, "r.shapline", "rule.txt"):
        assert shapline(f"predict {policy} --states states.csv")[:2] == (0, "1\n0\n")
    for policy in ("r.shapline", "rule.txt"):
        score = shapline(f"evaluate {policy} --episodes 3 --json").json
        assert (score["mean"], score["std"], score["first_seed"]) == (40, 0, 10_000)
    beside_agent = shapline("evaluate r.shapline --episodes 3 --json").json
    assert beside_agent["agreement"] == project["agreement"]

    assert shapline("export r.shapline -o rule.py").code == 0
    names = {}
    exec(Path("rule.py").read_text(), names)
    assert [names["act"]([0, 0, 0.1, 1]), names["act"]([0, 0, -0.1, -1])] == [1, 0]


def test_extract_prints_the_whole_result_and_needs_no_output(shapline):
    code, out, err = shapline(f"extract {AGENT} {QUICK}")
    assert code == 0 and out.startswith("# CartPole-v1\nif ")
    for words in ("(chosen)", "Worst episode", "95% interval", "on the rule's", "The rule is"):
        assert words in out
    assert "Shapley" in err and not list(Path().iterdir())


@pytest.fixture
def asked(monkeypatch):
    """The settings that reach the engine, which then runs the paper's method whatever they are."""
    real, seen = engine.extract, []

    def spy(agent, spec, settings, pool, job, **_):
        seen.append(settings)
        result = real(agent, spec, Settings("paper", states=100, episodes=2), pool, job)
        return type(result)(**vars(result) | {"settings": settings})

    monkeypatch.setattr(engine, "extract", spy)
    return seen


def test_every_setting_has_an_option(shapline, asked):
    outcome = shapline(
        f"extract {AGENT} --method tuned --seed 3 --max-terms 7 --budget 1M/1.5M "
        "--features 3,Pole_Angle,s0 --count 50 --episodes 9 --max-steps 20 --form scores "
        "--boundary-fit svm --require return>=5 --clusters 4 --seconds 90"
    )
    wanted = ("tuned", 3, 7, 1_500_000, (0, 2, 3), "svm", 50, 9, "scores")
    timing = {"seconds": 90, "ended_at": 1_000_000}
    assert asked == [Settings(*wanted, requirements=("return>=5",), clusters=4, **timing)]
    unset = [f.name for f in fields(Settings) if getattr(asked[0], f.name) == f.default]
    assert unset == ["refit"]  # That is a command of its own.
    assert "may depart from the agent" in outcome.out
    assert get_args(get_type_hints(extract)["boundary_fit"]) == get_args(BoundaryFit)


def test_a_bad_output_is_refused_before_the_work(shapline, asked):
    assert shapline(f"extract {AGENT} -o nowhere/r.shapline").refused("does not exist")
    assert shapline(f"extract {AGENT} -o .").refused("is a folder")
    assert not asked


def test_explain_writes_the_given_states_in_order(shapline):
    states = np.random.default_rng(0).normal(size=(50, 4)) / 10
    np.save("states.npy", states)
    assert shapline(f"explain {AGENT} --states states.npy -o x.npz --json").json["seconds"] > 0
    with np.load("x.npz") as saved:
        np.testing.assert_array_equal(saved["states"], states)
        assert (saved["values"].shape, saved["base"].shape) == ((50, 4, 2), (2,))
        np.testing.assert_allclose(
            saved["values"].sum(axis=1), saved["output"] - saved["base"], atol=1e-5
        )


def test_a_function_takes_its_width_from_the_states(shapline):
    Path("agent.py").write_text("def act(states):\n    return states[:, :2] * 2\n")
    Path("states.csv").write_text("0.5,1,9\n-2,0,9\n")
    assert shapline("predict agent.py:act --states states.csv")[:2] == (0, "1.0,2.0\n-4.0,0.0\n")


def test_evaluate_starts_at_the_first_seed(shapline):
    Path("left.txt").write_text("# CartPole-v1\npush_left")
    long = shapline("evaluate left.txt --episodes 12 --first-seed 0 --json").json
    short = shapline("evaluate left.txt --episodes 7 --first-seed 5 --json").json
    assert short["returns"] == long["returns"][5:]
    assert short["std"] == pytest.approx(np.std(short["returns"]))


def test_an_output_never_overwrites_an_input(shapline, project):
    example = next(e for e in examples() if e.name == AGENT.removeprefix("example:"))
    Path("agent.zip").write_bytes(example.path.read_bytes())
    Path("rule.txt").write_text(project["rule"])
    os.link("rule.txt", "link.txt")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for line in (
        "export r.shapline --format text -o r.shapline",
        "export rule.txt -o ./rule.txt",
        "export rule.txt -o link.txt",
        "extract agent.zip -o agent.zip",
        "extract r.shapline -o r.shapline",
        "explain agent.zip --states states.csv -o states.csv",
    ):
        assert shapline(line).refused("is an input")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("extract missing.zip", "missing.zip"),
        ("missing.zip", "no file missing.zip"),
        ("extrct", "extract"),
        ("export missing.shapline", "no file"),
        ("export missing.txt", "no file"),
        ("evaluate " + "x" * 5000, "xxx"),
        ("evaluate empty.shapline", "it is empty"),
        (f"export {AGENT}", "shapline extract"),
        (f"predict {AGENT} --states .", "is a folder"),
        (f"evaluate {AGENT} --env Acrobot-v1", "4 inputs; Acrobot-v1 gives 6"),
        (f"evaluate {AGENT} --episodes 0", "--episodes"),
        (f"evaluate {AGENT} --env-arg gravity", "KEY=VALUE"),
        (f"evaluate {AGENT} --feature-names a,b", "2 names for 4"),
        (f"evaluate {AGENT} --feature-names s1,s2,s3,s4", "always mean"),
        (f"extract {AGENT} --features pole_angel", "Did you mean pole_angle"),
        (f"extract {AGENT} --features 4", "no feature '4'"),
        (f"extract {AGENT} --budget lots", "--budget"),
        (f"extract {AGENT} --method magic", "faithful"),
    ],
    ids=lambda value: value[:50],
)
def test_bad_input_is_one_message_and_exit_2(shapline, line, words):
    Path("empty.shapline").touch()
    assert shapline(line).refused(words)


def test_an_unexpected_error_goes_to_the_log(shapline, monkeypatch):
    monkeypatch.setattr(engine, "extract", lambda *_: 1 / 0)
    code, out, err = shapline(f"extract {AGENT}")
    log = Path("logs/shapline.log").resolve()
    assert (code, out) == (3, "") and str(log) in err and "Traceback" not in err
    assert "Traceback" in log.read_text()
    assert "Traceback" in shapline(f"extract {AGENT} --details").err


def test_the_first_interrupt_stops_and_the_second_abandons(capsys):
    with watched_job(stoppable=True) as job:
        signal.raise_signal(signal.SIGINT)
        assert job.stopping and "best so far" in capsys.readouterr().err
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl+C to one process")
def test_an_interrupted_extraction_is_saved(tmp_path):
    quick = "--form scores --count 200 --episodes 2 --max-steps 50 --workers 1"
    line = f"extract {AGENT} --method tuned {quick} --json -o"
    with subprocess.Popen(
        [sys.executable, Path(__file__).parents[2] / "main.py", *line.split(), tmp_path / "r.zip"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        next(line for line in process.stderr if line.endswith("...\n"))
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert process.returncode == 0, err
    assert json.loads(out)["terms"] == load_project(tmp_path / "r.zip").chosen.rule.terms


def test_a_file_alone_opens_the_window(shapline, monkeypatch):
    opened = []
    window = type(sys)("app")
    window.run = lambda source: opened.append(source) or 0
    monkeypatch.setitem(sys.modules, "shapline.gui.app", window)
    monkeypatch.setattr("shapline.gui.display.window_problem", lambda: None)
    Path("agent").touch()
    assert [run([]), run([AGENT]), run(["agent"])] == [0, 0, 0]
    assert opened == [None, AGENT, "agent"]
    monkeypatch.setattr("shapline.gui.display.window_problem", lambda: "There is no display.")
    assert shapline("").refused("no display")


def test_starting_imports_nothing_heavy():
    script = "import sys, shapline.cli.app as app; app.run(['--version']); print(*sys.modules)"
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert out.startswith("Shapline 0.")
    assert not {"numpy", "gymnasium", "scipy", "sklearn", "torch", "PySide6"} & set(out.split())
