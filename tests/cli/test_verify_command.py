"""Requirements from the terminal and from Python, against the episodes played by hand."""

import json
import runpy
import shlex
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest

import shapline.engine as api
from shapline.engine.projects.archive import load_project

VAT = Path(__file__).with_name("vat.py")
ENV, AGENT = f"{VAT}:Vat", f"{VAT}:act"
levels = runpy.run_path(str(VAT))["levels"]
SAFE = "always level <= 1"


@pytest.fixture
def verify(shapline):
    def command(source, *requirements, options=""):
        required = [word for each in requirements for word in ("--require", each)]
        return shapline(f"verify {options}", source, "--env", ENV, *required)

    return command


@pytest.fixture
def rule_file(tmp_path):
    (tmp_path / "rule.txt").write_text("if level < 0.93: 1 else: 0")
    return "rule.txt"


def test_counts_bound_and_margin_are_those_of_the_episodes(verify, rule_file):
    played = {seed: levels(seed) for seed in range(50, 90)}
    broken = [seed for seed, own in played.items() if own.max() > 1]
    interval = binomtest(len(broken), 40, alternative="less").proportion_ci(0.95, "exact")
    assert 0 < len(broken) < 40
    for source in (AGENT, rule_file):
        options = "--episodes 40 --first-seed 50 --json"
        outcome = verify(source, SAFE, "never info.alarm.full", options=options)
        found = json.loads(outcome.out)
        assert (outcome.code, found["episodes"], found["seeds"]) == (1, 40, broken)
        assert found["violations"] == len(broken)
        assert found["bound"] == pytest.approx(interval.high, rel=1e-9)
        level, alarm = found["requirements"]
        assert level["worst_margin"] == pytest.approx(1 - np.max(list(played.values())))
        for own in (level, alarm):
            steps = [each["step"] for each in own["failures"]]
            assert steps == [int((played[seed] > 1).argmax()) for seed in broken]


def test_a_wanted_bound_sets_the_episodes(verify, rule_file):
    found = verify(rule_file, "always level < 2", options="--bound 5% --json").json
    assert (found["episodes"], found["violations"], found["episodes_needed"]) == (59, 0, 59)
    assert found["bound"] <= 0.05


@pytest.mark.parametrize(
    ("requirement", "words"),
    [
        ("total(info.liters) <= 900", "Did you mean info.litres?"),
        ("eventually info.word", "never gave a number for info.word"),
        ("always level < 2 or info.spare > 0", "never gave a number for info.spare"),
        ("always level < 2 while level > 5", "'while' was never true"),
        ("always level < 2 after 13", "past step 13"),
    ],
)
def test_what_was_not_tested_is_not_passed(verify, rule_file, requirement, words):
    for options in ("--episodes 3", "--episodes 3 --search"):
        outcome = verify(rule_file, requirement, "return > 0", options=options)
        assert outcome.code == 2
        assert words in outcome.out


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--vary inflw=0..1", "Did you mean inflow?"),
        ("--vary inflow=1..0", "Make it rise"),
        ("--vary inflow=a..b", "a range such as"),
        ("--delay 0..1.5", "whole number of steps"),
        ("--noise -1..3", "cannot be -1"),
        ("--replay 3 --vary inflow=0..1", "no range"),
        ("--search --bound 1%", "give no bound"),
        ("--bound 5", "between 0 and 1"),
        ("--save", "is none"),
    ],
)
def test_bad_options(verify, rule_file, options, words):
    assert verify(rule_file, SAFE, options=options).refused(words)


def test_a_found_failure_repeats_and_gives_no_bound(shapline, verify, rule_file):
    ranges = "--vary inflow=0.1..0.3 --vary outlets=1..3 --noise 0..30 --delay 0..2"
    outcome = verify(rule_file, "always level <= 1.68", options=f"{ranges} --json")
    search = json.loads(outcome.out)
    assert (outcome.code, search["found"], search["bound"]) == (1, True, None)
    assert search["closest"]["conditions"]["outlets"] == 1
    again = shapline("", *shlex.split(search["command"])[1:], "--json")
    assert again.code == 1
    assert json.loads(again.out)["cases"] == [search["closest"]]
    assert json.loads(again.out)["bound"] is None


def test_the_margin_leads_to_a_narrow_pocket():
    """Only an inflow within 0.0002 of 0.2718 totals so, which is 1 in 2,500 at random."""
    policy = api.load(lambda seen: np.ones(len(seen["level"]), int), env=ENV)
    wanted = "never abs(rate(level) - 0.2218) < 0.0002"
    search = api.search_failures(policy, wanted, vary={"inflow": (0, 1)}, episodes=250)
    assert search.found
    assert search.closest.conditions.named["inflow"] == pytest.approx(0.2718, abs=2.1e-4)


def test_a_log_is_checked_against_its_record(shapline, tmp_path):
    rows = [f"{run},{t},{t + run / 2},{t % 2}" for run in range(4) for t in range(30)]
    (tmp_path / "log.csv").write_text("\n".join(["run,t,level,tap", *rows]))
    columns = "--inputs level --outputs tap --time t --episode run"
    required = ("always level <= 29.5", "switches(tap) <= 29", "return > 0")
    words = [word for each in required for word in ("--require", each)]
    outcome = shapline(f"verify log.csv {columns} --json", *words)
    level, switches, total = json.loads(outcome.out)["requirements"]
    assert (outcome.code, level["seeds"], level["worst_margin"]) == (1, [2, 3], -1)
    assert (switches["worst_margin"], total["verdict"], total["bound"]) == (0, "untested", None)


def test_a_repair_is_saved_rechecked_and_renamed(shapline):
    options = "--form plain --max-terms 6 --budget 30k --count 200 --episodes 30"
    line = f"extract --method tuned {options} -o vat.shapline --json"
    found = shapline(line, AGENT, "--env", ENV, "--require", SAFE).json
    assert found["requirements"][0]["violations"] == 0 < found["agent_verification"]["violations"]
    assert found["env_steps"] <= 30_000
    assert found["rule_return"]["mean"] > 0.9 * found["agent_return"]["mean"]
    assert all(each["validation"]["mean"] > 0 for each in found["trade_off"])
    assert shapline("verify vat.shapline --trust --first-seed 20000 --episodes 100").code == 0
    assert shapline("verify vat.shapline --trust --agent --episodes 30").code == 1

    lid = "always level > 0.1 while lid_open"
    assert shapline("verify vat.shapline --trust --save --episodes 9 --require", lid).code == 0
    project = load_project(Path("vat.shapline"))
    assert project.requirements == (SAFE, lid)
    assert project.verification_of(project.chosen.rule).episodes == 9
    assert project.verification_of(None).evidence[1].verdict == "met"

    renamed = api.load("vat.shapline", trust=True, feature_names=["depth", "ajar"])
    assert renamed.verification.requirements[1] == "always depth > 0.1 while ajar"
    assert (
        api.load("vat.shapline", env=ENV, env_kwargs={"inflow": 0.3}, trust=True).verification
        is None
    )


def test_refit_adds_a_guard_where_no_number_will_do(tmp_path):
    (tmp_path / "open.txt").write_text("if lid_open: 0 else: 1")
    given = api.load(tmp_path / "open.txt", env=ENV)
    options = {"budget": 10_000, "episodes": 40, "workers": 0}
    rule = api.refit(given, require="always level <= 0.9", **options)
    assert (rule.verification.verdict, rule.agent) == ("met", None)
    assert "level" in str(rule).splitlines()[1]
    assert "lid_open" in str(rule)


def test_a_repair_says_what_cannot_be_met(shapline, rule_file):
    required = ("--require", SAFE, "--require", "always level >= 0.5")
    line = f"refit {rule_file} --budget 8k --episodes 30 --json"
    found = shapline(line, "--env", ENV, *required).json
    starts = [levels(seed)[0] for seed in range(10_000, 10_030)]
    assert [each["verdict"] for each in found["requirements"]] == ["met", "broken"]
    count, depth = sum(start < 0.5 for start in starts), 0.5 - min(starts)
    said = f'"always level >= 0.5": {count} of 30 episodes break it, by up to {depth:.4g}'
    assert any(said in remark for remark in found["remarks"])
    absent = ("--require", "total(info.liters) < 9")
    assert shapline(line, "--env", ENV, *absent).refused("Did you mean info.litres?")


def test_a_limit_on_switches_is_met_with_a_dead_band(rule_file, tmp_path):
    given = api.load(tmp_path / rule_file, env=ENV)
    required = ["switches(action) <= 2", "always 0.5 <= level <= 1.1 after 4"]
    rule = api.refit(given, require=required, budget=12_000, episodes=20, workers=0)
    assert api.verify(given, required, episodes=20, workers=0).violations > 10
    assert rule.verification.verdict == "met"
    assert rule.remembers
