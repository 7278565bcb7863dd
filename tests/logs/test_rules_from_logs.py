"""Logs of controllers that are known, since the tests write them."""

import json

import numpy as np
import pytest

import shapline.engine as shapline
from shapline.cli.app import run
from shapline.engine.agents import log_agent
from shapline.engine.agents.log_agent import LogAgent
from shapline.engine.boundaries.analysis import Analysis
from shapline.engine.core.errors import ShaplineError
from shapline.engine.core.job import Job
from shapline.engine.core.workers import WorkerPool
from shapline.engine.logs.holding_out import FIT, HELD_OUT, VALIDATION, roles_of
from shapline.engine.logs.loading import read_log
from shapline.engine.logs.log import Columns
from shapline.engine.methods.extract import extract
from shapline.engine.methods.logged.judging import Sample
from shapline.engine.methods.logged.polishing import polished, without_offsets, without_products
from shapline.engine.methods.logged.proposing import proposals
from shapline.engine.methods.logged.remarks import remarks_on_log
from shapline.engine.methods.results import Settings
from shapline.engine.projects.archive import load_project
from shapline.engine.rules.parse import parse_rule
from shapline.engine.scores.held_out import LogScores, score_on_log

QUICK = {"workers": 0, "progress": False}
PERIOD = 0.1


def heated(controller, rows=1000, gain=1.0, noise=0.05):
    """A room with a noisy sensor, a draught, and a set point that steps."""
    random, memory, recorded = np.random.default_rng(0), {}, []
    targets, temp, draught = np.repeat(random.uniform(18, 26, rows // 100).round(1), 100), 20, 0
    for row, target in enumerate(targets):
        sensed = round(temp + noise * random.normal(), 4)
        power = controller(target - sensed, memory, random)
        recorded.append((row * PERIOD, target, sensed, power))
        draught += 0.1 * random.normal() - 0.01 * draught
        temp += PERIOD / 6 * (10 + draught - temp + gain * power)
    return dict(zip(("t", "setpoint", "temp", "power"), np.array(recorded).T, strict=True))


def pid(error, memory, _):
    rate = (error - memory.get("error", error)) / PERIOD
    memory["rate"] = memory.get("rate", 0) + 0.13 * (rate - memory.get("rate", 0))
    memory["error"], memory["sum"] = error, memory.get("sum", 0) + error * PERIOD
    return min(max(3 * error + 0.4 * memory["sum"] + 1.5 * memory["rate"], -5), 24)


def on_off(error, memory, _):
    memory["on"] = 1 if error > 0.5 else 0 if error < -0.5 else memory.get("on", 0)
    return memory["on"]


def agent_of(columns):
    return LogAgent(read_log([columns], Columns(outputs=("power",))))


def scored(text, agent):
    rule = parse_rule(text, agent.task)
    return rule, score_on_log(rule, agent, (0.0,))


@pytest.fixture
def command(capsys):
    def shapline_command(*arguments):
        code = run(list(map(str, arguments)))
        return code, *capsys.readouterr()

    return shapline_command


def write(path, columns):
    rows = np.column_stack(list(columns.values()))
    np.savetxt(path, rows, delimiter=",", header=",".join(columns), comments="", fmt="%.10g")
    return path


@pytest.fixture(scope="module")
def pid_project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pid")
    rule = shapline.extract(write(folder / "log.csv", heated(pid)), max_terms=8, **QUICK)
    shapline.export(rule, folder / "pid.shapline")
    return folder / "pid.shapline"


@pytest.mark.parametrize("lengths", [[1000], [500, 500], [300] * 3, [40] * 25, [5, 5, 990], [50]])
def test_rows_are_set_aside_by_runs_or_in_a_few_stretches(lengths):
    roles, starts = roles_of(np.array(lengths)), np.cumsum([0, *lengths[:-1]])
    for role in (VALIDATION, HELD_OUT):
        assert 0.1 <= (roles == role).mean() <= 0.4
    assert (roles == FIT).mean() >= 0.3
    changes = np.flatnonzero(np.diff(roles == HELD_OUT)) + 1
    is_by_runs = len(lengths) > 2 and len(set(lengths)) == 1
    assert np.isin(changes, starts).all() if is_by_runs else len(changes) <= 8


def test_too_few_rows_and_a_method_that_needs_return_are_refused():
    columns = heated(pid, 100)
    for count in (8, 49):
        with pytest.raises(ShaplineError, match=f"{count} usable rows, .* Give at least 50"):
            shapline.extract({name: values[:count] for name, values in columns.items()}, **QUICK)
    with pytest.raises(ShaplineError, match="seeks return, which a log does not have"):
        shapline.extract(columns, method="tuned", **QUICK)


def test_a_pid_controller_comes_back_with_its_gains_filter_and_limits(pid_project):
    rule = shapline.load(pid_project)
    for part in ("3*temp_error", "0.4*total(temp_error)", "1.5*smooth(rate(temp_error), 0.13)"):
        assert part in str(rule)
    assert rule.held_out.agreement > 0.9999
    assert rule.held_out.standing == "explained"
    found = load_project(pid_project).results[0].extraction.trade_off.candidates
    assert all(len(str(cell.factor)) < 10 for each in found for cell in each.rule.cells)
    assert (rule.scorecard, rule.held_out.played) == (None, None)


def test_a_project_keeps_the_log_and_every_export_takes_it(pid_project):
    columns, log = heated(pid), load_project(pid_project).log.log
    assert np.allclose(log.actions[:, 0], columns["power"])
    assert np.allclose(log.times, columns["t"])
    for kind in ("text", "python", "c", "json", "onnx", "latex"):
        assert shapline.export(pid_project, format=kind)
    assert "The log has temp only from" in shapline.export(pid_project, format="c")
    page = shapline.export(pid_project, format="html")
    assert "Repeating the last action" in page
    assert "return is unknown" in page


def test_a_long_log_is_kept_in_part_with_the_ranges_of_the_whole(monkeypatch):
    monkeypatch.setattr(log_agent, "MOST_KEPT_NUMBERS", 2000)
    agent = agent_of(heated(pid))
    kept = agent.shortened()
    assert (len(kept.log.states), kept.log.lengths.sum()) == (500, 500)
    assert (kept.ranges == agent.log.ranges).all()


def test_predict_marks_states_outside_the_log(pid_project, command, tmp_path):
    states = write(tmp_path / "states.csv", {"setpoint": [22, 22], "temp": [21, 90]})
    code, out, err = command("predict", pid_project, "--states", states, "--json")
    assert (code, json.loads(out)["outside"]) == (0, [False, True])
    assert "temp is outside the log's range" in err
    assert shapline.load(pid_project).outside([[22, 21], [22, 90]]).tolist() == [False, True]


def test_a_refit_fits_gains_and_factors_but_not_those_that_are_marked(
    pid_project, command, tmp_path
):
    shape = tmp_path / "shape.txt"
    shape.write_text(
        "let e = setpoint - temp\npower = 2*e + 0.4!*total(e) + 2*smooth(rate(e), 0.3)"
    )
    log = pid_project.with_name("log.csv")
    code, out, err = command("refit", shape, "--log", log, "--workers", 1, "--json")
    assert code == 0, err
    result = json.loads(out)
    assert "3*e + 0.4!*total(e) + 1.5*smooth(rate(e), 0.13)" in result["rule"]
    assert result["agreement_before"] < 0.99 < result["agreement"]
    assert not {"rule_return", "agent_return"} & set(result)


def test_hysteresis_comes_back_and_holds_on_another_log():
    rule = shapline.extract(heated(on_off, gain=25), outputs="power", max_terms=9, **QUICK)
    other = heated(on_off, gain=30, noise=0.2)
    ours = rule.replay(np.column_stack([other["setpoint"], other["temp"]]))
    assert "previous(power)" in str(rule)
    assert (ours == other["power"]).mean() > 0.99


def test_repeating_the_last_action_earns_a_rule_nothing():
    agent = agent_of(heated(on_off, gain=25))
    _, scores = scored("if previous(power) == a1: a1 else: a0", agent)
    wanted = agent.log.actions[agent.roles == HELD_OUT, 0]
    assert scores.repeat[0] > 0.8
    assert scores.agreement == (wanted == 0).mean()


def test_a_rate_that_only_shows_the_last_action_is_not_proposed():
    def held_at_random(_, memory, random):
        if not memory or random.random() < 0.05:
            memory["power"] = random.uniform(0, 20)
        return memory["power"]

    agent = agent_of(heated(held_at_random, noise=0.002))
    found = proposals(agent, np.ones(2, bool))
    assert all(cell.output == 0 for each in found for cell in each.derived.cells)


def test_an_integrator_that_stops_at_saturation_is_proposed_exactly():
    def held_at_limits(error, memory, _):
        total = memory.get("sum", 0) + error * PERIOD
        if 0 < (power := 4 * error + 0.8 * total) < 14:
            memory["sum"] = total
        return min(max(power, 0), 14)

    agent = agent_of(heated(held_at_limits))
    last = proposals(agent, np.ones(2, bool))[-1]
    replayed = agent.replayed(last.derived.narrowed(last.rule))
    assert agent.task.agreement(agent.log.actions, replayed) > 0.9999


def test_random_actions_are_not_explained():
    random = np.random.default_rng(0)
    with pytest.warns(UserWarning, match="not explained"):
        rule = shapline.extract(
            (random.normal(size=(500, 2)), random.integers(3, size=500)), max_terms=3, **QUICK
        )
    assert (rule.terms, rule.held_out.standing) == (0, "not explained")


@pytest.mark.parametrize(
    ("rule", "repeat", "flexible", "words"),
    [
        (0.94, 0.5, 0.99, "A flexible model explains more"),
        (0.94, 0.99, 0.94, "Repeating the last action does clearly better"),
        (0.94, 0.95, 0.96, "explains the log"),
        (0.995, 0.9999, 1.0, "explains the log"),
    ],
)
def test_a_rule_that_is_clearly_outdone_explains_only_part(rule, repeat, flexible, words):
    scores = LogScores((rule,), (0.0,), (repeat,), (flexible,), (rule,), "")
    assert words in scores.verdict
    assert (scores.standing == "explained") == (words == "explains the log")


def test_errors_that_last_count_against_a_rule_and_noise_does_not():
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(2, 1000))
    for rest, standing in ((noise, "explained"), (np.sin(np.arange(1000) / 9), "partly explained")):
        _, scores = scored("power = 4*x", agent_of({"x": x, "power": 4 * x + rest}))
        assert (scores.agreement > 0.9, scores.standing) == (True, standing)


def test_the_plants_slow_response_is_not_called_an_effect():
    power = np.repeat(np.random.default_rng(0).normal(size=10), 400)
    temp = np.convolve(power, 0.06 * 0.94 ** np.arange(100))[:4000]
    agent = agent_of({"temp": temp, "power": power})
    rule, scores = scored("power = temp", agent)
    assert not remarks_on_log(rule, agent, scores, np.ones(1, bool))


def test_the_analysis_is_published_before_the_search():
    published = []

    def stop_at_the_search(stage, *_):
        if stage == "Looking for memory":
            raise InterruptedError

    job = Job(stop_at_the_search, published.append)
    with WorkerPool(0) as pool, pytest.raises(InterruptedError):
        extract(agent_of(heated(pid, 300)), None, Settings(states=100), pool, job)
    assert isinstance(published[-1], Analysis)
    assert published[-1].explanation.states.shape == (100, 2)


@pytest.mark.parametrize(
    ("simpler", "levels", "first", "second"),
    [
        (without_offsets, (21.25, 19.25), "gap < -0.25", "gap > 0.75"),
        (without_products, (21.5, 19.5), "target*gap < 0", "gap > 1"),
    ],
)
def test_a_needless_offset_or_product_is_dropped(simpler, levels, first, second):
    task = agent_of(heated(pid, 100)).task
    text = (
        "let target:\n    if setpoint > 22: {} else: {}\nlet gap = target - temp\n"
        "power:\n    if {}: 0 elif {}: 2 else: 1"
    )
    found = simpler(parse_rule(text.format(*levels, first, second), task))
    assert str(parse_rule(text.format(21.5, 19.5, "gap < 0", "gap > 1"), task)) in map(str, found)


def test_remarks_name_twins_and_effects_and_not_a_true_cause():
    columns, random = heated(pid), np.random.default_rng(1)
    columns["spare"] = columns["temp"] * 1.8 + 32 + 0.05 * random.normal(size=1000)
    columns["current"] = 0.2 * np.roll(columns["power"], 1) + 0.02 * random.normal(size=1000)
    agent = agent_of(columns)
    rule, scores = scored("power = 3*setpoint - 3*temp", agent)
    effect, twins = remarks_on_log(rule, agent, scores, np.ones(4, bool))
    assert effect.startswith("current looks like an effect of power")
    assert twins.startswith("temp and spare could stand in for each other")


def test_with_an_environment_the_rule_is_played(command, tmp_path):
    states = np.random.default_rng(0).normal(size=(400, 4)) * 0.1
    columns = dict(zip("abcd", states.T, strict=True)) | {"action": states[:, 2:].sum(axis=1) > 0}
    log, project = write(tmp_path / "log.csv", columns), tmp_path / "pole.shapline"
    options = [
        "--env",
        "CartPole-v1",
        "--episodes",
        "2",
        "--max-terms",
        "2",
        "--budget",
        "5k",
        "--count",
        "200",
        "--workers",
        "1",
        "--json",
    ]
    code, out, err = command("extract", log, "--outputs", "action", "-o", project, *options)
    assert code == 0, err
    result = json.loads(out)
    assert (
        result["rule_return"]["mean"] == shapline.evaluate(project, episodes=2, **QUICK).mean > 150
    )
    assert "The budget is not used" in out
    assert result["agreement"] > 0.95 > result["baselines"]["constant"]


def test_a_set_point_and_its_band_that_are_off_together_are_rounded_together():
    temp = np.random.default_rng(0).uniform(18.4, 18.6, 4000)
    temp[::2] += 1.1
    heat = (temp < 18.5) * 2 + (temp > 19.55)
    log = read_log([{"temp": temp, "heat": heat}], Columns(outputs=("heat",)))
    text = "let shortfall = {} - temp\nif shortfall > {}: a2\nelif temp > 19.55: a1\nelse: a0"
    rule = polished(parse_rule(text.format(19.498, 0.998), log.task), Sample(log, np.arange(4000)))
    assert rule.shape == parse_rule(text.format(19.5, 1), log.task).shape
