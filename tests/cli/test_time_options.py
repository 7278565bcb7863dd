import html
import re
import shlex
from pathlib import Path

import pytest

from shapline.engine.projects.archive import load_project

AGENT = "example:ppo-CartPole-v1 --max-steps 30"
PAPER = "--method paper"


def test_the_printed_options_repeat_a_timed_run(shapline):
    timed = shapline(f"extract {AGENT} --seconds 600 --budget 1500 --episodes 4 --json {PAPER}")
    assert "The search gets up to 1,500 steps" in timed.err
    assert "give --budget 1500 --episodes 4 in place of --seconds" in timed.err
    again = shapline(f"extract {AGENT} --json {PAPER}", *timed.json["repeat_with"]).json
    assert again == timed.json | {"seconds": None, "repeat_with": []}


@pytest.mark.parametrize(
    "start", [f"extract {AGENT} --form scores", f"refit rule.txt --agent {AGENT}"]
)
def test_the_report_repeats_a_search_that_was_cut_short_and_continued(shapline, start):
    Path("rule.txt").write_text("if s2 + 0.1*s3 > 0.01:\n    a1\nelse:\n    a0\n")
    first = shapline(f"{start} --budget 400/3k --episodes 4 -o a.shapline --json").json
    assert first["env_steps"] < 1500 and re.fullmatch(r"\d+/3000", first["budget"])
    second = shapline("extract a.shapline --continue --budget 1k -o a.shapline --json").json
    assert first["env_steps"] < second["env_steps"] <= first["env_steps"] + 1000
    assert (second["searches"], second["episodes"]) == (2, 4)
    assert len(load_project(Path("a.shapline")).results) == 2 + start.startswith("refit")

    page = shapline("export a.shapline --format html").out
    script = html.unescape(re.sub("<.*?>", "", page.split("very rule:")[1].split("</pre>")[0]))
    if given := re.search(r"cat > (\S+) .*?\n(.*)END-OF-RULE", script, re.DOTALL):
        Path(given[1]).write_text(given[2])
    *_, one, other = script.strip().splitlines()
    assert shapline("", *shlex.split(one)[1:]).code == 0
    again = shapline("", *shlex.split(other)[1:], "--json").json
    assert (again["trade_off"], again["env_steps"]) == (second["trade_off"], second["env_steps"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        *((f"--seconds {bad}", "seconds above 0") for bad in ("0", "-3", "nan", "inf")),
        ("--budget 9/5", "S cannot be more"),
        ("--budget 1/2/3", "a number of steps"),
        ("--budget /5", "a number of steps"),
        ("--continue", "no finished search to continue"),
        ("--continue --form plain --seed 2", "Leave out --form, --seed"),
    ],
)
def test_bad_options(shapline, options, words):
    assert shapline(f"extract {AGENT} {options}").refused(words)
