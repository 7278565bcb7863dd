"""Time limits and continued searches, on a simulator whose every step moves a made-up clock."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

import shapline.engine as shapline
from shapline.engine.core.errors import ShaplineError
from shapline.engine.core.job import Job
from shapline.engine.methods import forecast, pace
from shapline.engine.methods.continuing import keep_searching
from shapline.engine.methods.extract import extract
from shapline.engine.methods.forecast import Costs, Forecast, duration
from shapline.engine.methods.registry import METHODS, Method
from shapline.engine.methods.results import OUT_OF_TIME, UNBEATEN, Settings, read_budget
from shapline.engine.methods.schedule import states_for
from shapline.engine.rules.parse import parse_rule


class World:
    """The clock, what things cost on it, and the seed of every step."""

    def __init__(self):
        self.time, self.seeds = 0.0, []
        self.step, self.reset, self.make = 0.05, 0.2, 0.5
        self.slowing_at = np.inf


class Slow(gym.Env):
    observation_space = gym.spaces.Box(-np.inf, np.inf, (2,), np.float64)
    action_space = gym.spaces.Discrete(2)

    def __init__(self, world):
        self.world = world
        world.time += world.make

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.world.time += self.world.reset
        self.steps, self.seed, self.state = 0, seed, self.np_random.normal(size=2)
        return self.state, {}

    def step(self, action):
        world = self.world
        world.time += world.step * (3 if len(world.seeds) > world.slowing_at else 1)
        world.seeds.append(self.seed)
        reward = float(action == (self.state[0] > 0.5))
        self.steps, self.state = self.steps + 1, self.np_random.normal(size=2)
        return self.state, reward, self.steps == 20, False, {}


def fit_guesses(dataset, oracle, evaluator):
    """Spends its whole budget, and finds a better rule the more it has."""
    for threshold in np.linspace(-2, 0.5, 400):
        evaluator.check_stop()
        yield parse_rule(f"if s0 > {threshold:.3f}:\n    a1\nelse:\n    a0", dataset.task)


@pytest.fixture
def world(monkeypatch):
    world = World()
    monkeypatch.setattr(pace, "now", lambda: world.time)
    monkeypatch.setitem(METHODS, "guess", Method("guess", "", fit_guesses, 3000, baseline=True))
    return world


@pytest.fixture
def agent(world):
    def make():
        return gym.wrappers.TimeLimit(Slow(world), 20)

    return shapline.load(lambda states: (states[:, 0] > 0.5).astype(int), env=make)


@pytest.fixture
def run(agent, world, inline):
    """An extraction, with the clock at 0. Its partial results are kept in ``run.seen``."""
    loaded = agent._opened.loaded

    def extracted(earlier=None, **given):
        world.time, world.seeds, extracted.seen = 0.0, [], []
        job, parts = Job(on_partial=extracted.seen.append), (loaded.agent, loaded.environment)
        if earlier:
            return keep_searching(earlier, *parts, earlier.continued(**given), inline, job)
        return extract(*parts, Settings(**{"method": "guess", **given}), inline, job)

    return extracted


def test_the_probe_tells_steps_from_resets_and_from_making(agent, world, inline):
    loaded, world.seeds = agent._opened.loaded, []
    found = pace.measure_pace(loaded.environment, loaded.agent, None, 0, inline, Job())
    assert (found.step, found.reset, found.make) == pytest.approx((0.05, 0.2, 0.5))
    assert (found.length, found.steps, len(world.seeds)) == (20, 50, 50)
    assert min(world.seeds) > 1_000_000


def test_the_forecast_comes_first_and_is_near_the_wait(run, world):
    run(budget=2000, episodes=20)
    first = run.seen[0]
    assert isinstance(first, Forecast) and first.is_notable
    assert first.wait == pytest.approx(world.time, rel=0.1)
    assert "60 ms" in first.words("--seconds") and "set --seconds" in first.words("--seconds")


@pytest.mark.parametrize("seconds", [80, 300])
@pytest.mark.parametrize("slowing_at", [np.inf, 200])
def test_a_run_keeps_to_its_time_and_a_budget_repeats_it(run, world, seconds, slowing_at):
    world.slowing_at = slowing_at
    timed = run(seconds=seconds)
    assert 0.8 * seconds < world.time < 1.2 * seconds
    assert (timed.settings.ended_at is None) == (slowing_at == np.inf)
    seeds, options = world.seeds, timed.repeat_with
    assert timed.env_steps == sum(seed > 1_000_000 for seed in seeds)

    world.step, world.slowing_at = 0.001, np.inf
    budget, ended_at = read_budget(str(options["budget"]), "budget")
    again = run(budget=budget, ended_at=ended_at, episodes=options["episodes"])
    assert world.seeds == seeds
    assert again.trade_off == timed.trade_off


def test_most_of_the_time_goes_to_the_search(run, world):
    found = run(seconds=300)
    assert found.env_steps * 0.06 > 0.72 * 300
    assert 0.12 < (len(world.seeds) - found.env_steps) * 0.06 / 300 < 0.25


def test_a_budget_and_episodes_that_are_given_are_caps(run):
    assert run(seconds=1e18, budget=500, episodes=7).repeat_with == {"budget": 500, "episodes": 7}


def test_too_little_time_gives_a_late_rule_or_a_refusal(run, world):
    assert "cannot be cut short" in run(seconds=8).remarks[-1]
    world.step = 10
    with pytest.raises(ShaplineError, match=r"too short for even one rule.* takes 10 s"):
        run(seconds=5)
    assert len(world.seeds) < 10


@pytest.mark.parametrize("seconds", [0, -1, np.nan, np.inf, "soon", True])
def test_bad_time_limits(agent, seconds):
    with pytest.raises(ShaplineError, match="above 0"):
        shapline.extract(agent, seconds=seconds)


def test_a_report_fills_the_workers(monkeypatch):
    monkeypatch.setattr(forecast, "available_cores", lambda: 2)
    costs = Costs(pace.Pace(30, 30, step=1 / 30), workers=8, features=4, policies=2, samples=True)
    # An episode takes a second, and 2.5 to 3 go on seeing whether seeds repeat.
    assert [costs.report(n) for n in (3, 10, 20, 30, 40)] == pytest.approx([11.5, 32.5, 33, 53, 53])
    assert [costs.episodes_in(s, 95) for s in (1, 12, 34, 55, 999)] == [1, 3, 20, 40, 95]


def test_few_seconds_explain_fewer_states_of_a_wide_task():
    assert states_for(Settings(seconds=10), 4) == 4000
    assert 200 <= states_for(Settings(seconds=10), 60) < 1000


def test_durations():
    said = [duration(s) for s in (0.0352, 0.00002, 45.2, 99.9, 600, 36_000, 1e6)]
    assert said == ["35 ms", "0.02 ms", "45 s", "100 s", "10 minutes", "10 hours", "12 days"]


def test_the_clock_stops_the_search_of_a_log(monkeypatch):
    ticks = iter(range(10**9))
    monkeypatch.setattr(pace, "now", lambda: 10.0 * next(ticks))
    x, y = np.random.default_rng(0).normal(size=(2, 200))
    log = {"x": x, "y": y, "u": np.sin(3 * x) + y}
    rule = shapline.extract(log, inputs=["x", "y"], outputs=["u"], seconds=5, progress=False)
    assert OUT_OF_TIME in rule.remarks and rule.repeat_with == {}
    assert "stopped by the clock" in shapline.export(rule, format="html")
    with pytest.raises(ShaplineError, match="Extract again"):
        shapline.keep_searching(rule)


def test_a_continued_search_starts_where_the_last_ended(run, world, monkeypatch):
    first, old_seeds, handed = run(budget=1000, episodes=5), set(world.seeds), []

    def fit(dataset, oracle, evaluator):
        handed.extend(dataset.earlier)
        yield parse_rule("if s0 > 0.5:\n    a1\nelse:\n    a0", dataset.task)

    monkeypatch.setitem(METHODS, "guess", replace(METHODS["guess"], fit=fit))
    second = run(first)
    searched = [seed for seed in world.seeds if seed > 1_000_000]
    assert not old_seeds & set(searched)
    assert second.env_steps == first.env_steps + len(searched) <= 2000
    assert second.analysis is first.analysis and handed[0] == first.rule
    assert second.scorecard.agreement == 1 > first.scorecard.agreement


@pytest.mark.parametrize("drops_it", [False, True])
def test_the_earlier_rule_stays_unless_it_is_beaten(run, world, monkeypatch, drops_it):
    def fit(dataset, oracle, evaluator):
        """A poor rule, with more episodes than the earlier one has had."""
        evaluator.candidates *= not drops_it
        evaluator.standard.enough = 30
        evaluator.validate([evaluator.trial(parse_rule("a1", dataset.task))], 30)
        return ()

    first = run(budget=1000, episodes=5)
    monkeypatch.setitem(METHODS, "guess", replace(METHODS["guess"], fit=fit))
    second = run(first, budget=3000)
    assert second.rule == first.rule and UNBEATEN in second.remarks
    assert min(world.seeds) > 1_000_000  # Its report was not played again.
