import hashlib
import json
import os
import re
import shlex
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from html.parser import HTMLParser
from pathlib import Path

import pytest

from shapline.cli import check as check_command
from shapline.cli.app import run
from shapline.engine.core.job import Job
from shapline.engine.core.workers import WorkerPool
from shapline.engine.exports.formats import FORMATS
from shapline.engine.projects import archive
from shapline.engine.projects.archive import load_project, save_project
from shapline.engine.requirements.verify import verify
from shapline.engine.rules.model import Action, Rule
from shapline.engine.rules.parse import parse_rule

PAPER = "# CartPole-v1\nif 0.193*s0 + 0.523*s1 + s2 + s3 > 0.0014: push_right else: push_left"
LEANING = "s2 > 0.1 and s3 > 0"


@pytest.fixture(scope="module")
def extracted(tmp_path_factory):
    path = tmp_path_factory.mktemp("project") / "p.shapline"
    options = "--method paper --budget 8k --count 300 --episodes 3 --seed 4 --workers 1"
    assert run(["extract", "example:ppo-CartPole-v1", *options.split(), "-o", str(path)]) == 0
    return path.read_bytes()


@pytest.fixture(autouse=True)
def files(extracted, shapline):
    Path("p.shapline").write_bytes(extracted)
    Path("rule.txt").write_text(PAPER)


def test_check_exits_by_the_answer(shapline):
    code, out, _ = shapline("check rule.txt --then push_right --json --given", LEANING)
    answer = json.loads(out)
    assert (code, answer["holds"]) == (1, False)
    Path("state.csv").write_text(",".join(map(repr, answer["counterexample"])))
    assert shapline("predict rule.txt --states state.csv").out == "0\n"

    line = "check rule.txt --then push_right --given s0>=0 --given s1>=0 --given"
    assert shapline(line, LEANING, "--json").json["counterexample"] is None
    assert "one decision of the rule" in shapline(line, LEANING).out


def test_each_given_is_a_condition_of_its_own(shapline):
    Path("rule.txt").write_text("# CartPole-v1\nif s0 > 0: a1 else: a0")
    assert shapline("check rule.txt --then a1 --given", "s1>0 or s2>0", "--given", "s0>1").code == 0


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("check rule.txt --given s2>1 --then a0", "--given: No state meets pole_angle > 1"),
        ("check rule.txt --given s2>0", "Give --then"),
        ("check rule.txt --then up", "--then, column 1: There is no action 'up'"),
        ("check rule.txt --then a0 --save", "saved in a project"),
        ("check p.shapline", "no saved checks"),
        ("check p.shapline --action-names l,r --then l --save", "project's own names"),
    ],
)
def test_bad_checks(shapline, line, words):
    assert shapline(line).refused(words)


def test_saved_checks_are_rerun_on_the_rule_as_it_is_now(shapline):
    for _ in range(2):
        assert shapline("check p.shapline --save --then", "a0 or a1").code == 0
    assert shapline("check p.shapline --json").json["holds"]
    assert shapline("check p.shapline --save --then a1").code == 1
    code, out, _ = shapline("check p.shapline --json")
    assert (code, [check["holds"] for check in json.loads(out)["checks"]]) == (1, [True, False])

    project = load_project(Path("p.shapline"))
    (result,) = project.results
    edited = replace(result, rule=Rule.of(Action(1), result.rule.task), scorecard=None)
    save_project(replace(project, results=(edited,)), Path("p.shapline"))
    assert shapline("check p.shapline").code == 0


def test_json_opens_as_a_rule(shapline):
    assert shapline("export rule.txt -o rule.json").code == 0
    assert shapline("export rule.json").out == shapline("export rule.txt").out
    assert shapline("evaluate rule.json --episodes 1 --json").json["mean"] == 500
    assert shapline("export rule.json --env Acrobot-v1").refused("takes 4 inputs")
    Path("code.json").write_text(Path("rule.json").read_text().replace('"CartPole', '"m:CartPole'))
    assert shapline("evaluate code.json").refused("--trust")


def test_the_documented_json_opens_as_it_is_copied(shapline):
    guide = (Path(__file__).parents[2] / "docs" / "exports.md").read_text("utf-8")
    Path("car.json").write_text(re.search(r"```json.*?```", guide, re.DOTALL)[0], "utf-16")
    assert shapline("check car.json --given velocity>0 --then push_right").code == 0


def test_an_onnx_export_opens_as_an_agent(shapline):
    pytest.importorskip("onnxruntime")
    assert shapline("export rule.txt -o rule.onnx").code == 0
    Path("states.csv").write_text("0,0,0.1,0\n0,0,-0.1,0\n")
    assert shapline("predict rule.onnx --env CartPole-v1 --states states.csv").out == "1\n0\n"


@pytest.mark.parametrize("format", FORMATS)
def test_no_format_overwrites_its_input(shapline, format):
    assert shapline(f"export rule.txt --format {format} -o rule.txt").refused("is an input")
    assert Path("rule.txt").read_text() == PAPER


def test_export_can_simplify(shapline):
    Path("rule.txt").write_text("# CartPole-v1\nif cart_position > 5: a0 else: a1")
    assert shapline("export rule.txt --simplify").out == "# CartPole-v1\npush_right\n"


def test_checks_that_are_saved_at_once_are_all_kept(monkeypatch):
    def slowly(path):
        project = load_project(path)
        time.sleep(0.1)  # With no lock, each has read the file before any writes it.
        return project

    monkeypatch.setattr(archive, "load_project", slowly)
    checks = {(f"s0 > {i}", "a1") for i in range(3)}
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(partial(check_command._save, Path("p.shapline")), checks))
    assert set(load_project(Path("p.shapline")).checks) == checks


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [v for k, v in attributes if k.endswith(("src", "href")) or k[:2] == "on"]

    def handle_data(self, data):
        self.text += data


def test_the_report_holds_everything_and_its_command_repeats_the_rule(shapline):
    shapline("check p.shapline --save --then a1")
    page = Page(shapline("export p.shapline --format html").out)
    rule = shapline("export p.shapline").out
    parts = [rule, "95% interval", "Feature importance", "Disagreements", "It fails", "gymnasium"]
    assert [part for part in (*parts, "Extracted with", "10002") if part not in page.text] == []
    assert page.tags.count("figure") >= 5
    command = shlex.split(re.search("shapline (extract .*)", page.text)[1])
    assert shapline(*command, "--json").json["rule"] == rule


def pasted(shapline, page):
    """Do as a shell would with the report's last block, and give what its commands print."""
    block = Page(page.split("<pre>")[-1].split("</pre>")[0]).text
    if written := re.match(r"cat > (\S+) <<'(.+?)'\n(.*\n)\2\n", block, re.DOTALL):
        Path(written[1]).write_text(written[3], "utf-8")
        block = block[written.end() :]
    return [shapline(*shlex.split(line)[1:]).out for line in block.splitlines()]


@pytest.mark.skipif(os.name == "nt", reason="The commands are for a POSIX shell.")
@pytest.mark.parametrize("options", ["", "--feature-names x,v,$(lean),w"])
def test_the_report_of_an_edited_rule_gives_that_rule_and_its_evidence(shapline, options):
    project = load_project(Path("p.shapline"))
    rule = parse_rule("if s2 + s3 > 0.25: a1 else: a0", project.loaded.task)
    rule = replace(rule, environment="CartPole-v1")
    spec, required = project.loaded.environment, ("return >= 499",)
    found = verify(spec, rule, required, range(10_000, 10_004), WorkerPool(0), Job())
    edited = replace(project.chosen, rule=rule, scorecard=None)
    project = replace(project, results=(edited,), requirements=required, verifications=(found,))
    save_project(project, Path("p.shapline"))

    page = shapline(f"export p.shapline --format html {options}").out
    text = Page(page).text
    assert "shapline extract" not in text and "edited after the search" in text
    assert found.evidence[0].summary in text and "no fail-safe" in text and "sensor noise" in text
    assert found.evidence[0].summary in pasted(shapline, page)[-1]
    (written,) = Path().glob("rule-*.txt")
    assert written.read_text("utf-8") == shapline(f"export p.shapline {options}").out
    for file in (written, *[Path("p.shapline")] * (not options)):
        assert hashlib.sha256(file.read_bytes()).hexdigest() in text


def test_the_report_says_that_a_function_is_not_in_the_project(shapline):
    source = b"def act(states):\n    return (states[:, 3] > 0).astype(int)\n"
    Path("own.py").write_bytes(source)
    options = "--env CartPole-v1 --method paper --budget 6k --count 100 --episodes 2"
    assert shapline(f"extract own.py:act {options} -o f.shapline").code == 0
    Path("own.py").write_bytes(source + b"# Later.\n")
    text = Page(shapline("export f.shapline --format html").out).text
    assert "names the function own.py:act and does not hold it" in text
    assert "holds the agent" not in text and "own.py has changed since" in text
    assert hashlib.sha256(source).hexdigest() in text


@pytest.mark.parametrize("source", ["p.shapline", "rule.txt"])
def test_the_report_fetches_nothing_whatever_the_names(shapline, source):
    names = ["<script>", '"><img src=x onerror=y>', "</svg><a href=z>", "$\\x$ &amp;"]
    options = ["--feature-names", ",".join(names), "--action-names", "<iframe>,'"]
    html = shapline(f"export {source} --format html", *options).out
    page = Page(html)
    assert all(link.startswith(("data:", "#")) for link in page.links)
    assert not {"script", "img", "a", "iframe"} & set(page.tags)
    assert not re.search(r"url\([^#]|@import|https?:", html)
    assert all(name in page.text for name in names)
