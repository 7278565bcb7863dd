import numpy as np
import pytest

from shapline.engine.agents.opening import open_agent
from shapline.engine.core.errors import ShaplineError
from shapline.engine.core.job import Job
from shapline.engine.core.workers import WorkerPool
from shapline.engine.methods.registry import METHODS
from shapline.engine.methods.results import TradeOff
from shapline.engine.rules.parse import parse_rule
from shapline.engine.rules.text import format_rule


def test_a_linear_agent_comes_back_as_its_own_rule(extracted):
    extraction = extracted("target")
    assert "if -0.5*s0 + s1 > -0.25:" in format_rule(extraction.rule)
    assert extraction.scorecard.agreement == 1
    assert parse_rule(format_rule(extraction.rule), extraction.rule.task) == extraction.rule


def test_a_corner_needs_a_tree(extracted):
    extraction = extracted("corner")
    assert (extraction.rule.terms, extraction.rule.features_used) == (4, (0, 1))
    assert extraction.scorecard.agreement > 0.98


def test_continuous_actions_get_a_formula_per_region(extracted):
    extraction = extracted("kinked", {"actions": 0}, max_terms=8)
    assert extraction.rule.features_used == (0, 1)
    assert extraction.scorecard.agreement > 0.97


def test_three_features_among_twenty_nine_of_noise(extracted):
    extraction = extracted("three_of_many", {"n": 32}, states=500)
    assert extraction.analysis.explanation.sampled
    assert extraction.rule.features_used == (0, 1, 17)


def test_tuning_leaves_a_poor_agent_behind(extracted):
    card = extracted("mistaken", method="tuned", budget=150_000, max_terms=4).scorecard
    assert card.standing == "better"
    assert card.rule.mean > 19
    assert card.agreement < 0.85


@pytest.mark.parametrize(
    ("method", "budget"),
    [
        (method.name, budget)
        for method in METHODS.values()
        for budget in ((40, 130, 4000) if method.baseline else (40, 700, 9000))
        # It has no paper's rule to fall back on, and tries each of its own on two episodes.
        if (method.name, budget) != ("unguided", 40)
    ],
)
def test_every_step_is_counted_and_none_is_on_a_report_seed(method, budget, extracted, tmp_path):
    log = tmp_path / "seeds"
    extraction = extracted("corner", {"log": str(log)}, method=method, budget=budget, episodes=5)
    seeds = [int(line) for line in log.read_text().split()]
    searched = [seed for seed in seeds if seed > 1_000_000]
    assert set(seeds[len(searched) :]) == set(range(10_000, 10_005))
    # The log has whole episodes. Of the 50 steps that time the simulator, 10 are in parts of some.
    assert 20 * len(searched) + 10 * (budget >= 90) == extraction.env_steps <= budget


@pytest.mark.parametrize("method", ["faithful", "tuned"])
def test_one_worker_or_two_give_the_same_rules(method, extracted):
    with WorkerPool(1) as one:
        alone = extracted("compass", {"actions": 3}, pool=one, method=method, seed=3, max_terms=8)
    together = extracted("compass", {"actions": 3}, method=method, seed=3, max_terms=8)
    assert alone.trade_off == together.trade_off


@pytest.mark.parametrize("method", ["faithful", "tuned"])
def test_limits_on_terms_and_features_hold_for_every_candidate(method, extracted):
    extraction = extracted("target", method=method, max_terms=2, features=(0, 2))
    for candidate in extraction.trade_off.candidates:
        assert candidate.rule.terms <= 2
        assert set(candidate.rule.features_used) <= {0, 2}
    assert "worse than the agent" in extraction.scorecard.verdict


@pytest.mark.parametrize("method", ["paper", "faithful", "tuned"])
def test_an_agent_with_one_action(method, extracted):
    extraction = extracted("stubborn", method=method)
    assert "always takes a1" in extraction.remarks[0]
    assert method == "tuned" or format_rule(extraction.rule).split()[-1] == "a1"
    assert extraction.scorecard.standing in ("level", "better")


@pytest.mark.parametrize("method", ["paper", "faithful"])
def test_constant_and_duplicated_features(method, extracted):
    extraction = extracted("target", {"odd": True}, method=method)
    assert extraction.rule.features_used == (0, 1)
    assert "left out of the rule: s2" in extraction.remarks[-2]
    assert "s3 duplicates s0" in extraction.remarks[-1]


def test_an_untrained_agent(pool, tmp_path):
    from stable_baselines3 import PPO

    from shapline.engine.methods.extract import extract
    from shapline.engine.methods.results import Settings

    PPO("MlpPolicy", "CartPole-v1", seed=0, device="cpu").save(tmp_path / "CartPole-v1.zip")
    loaded = open_agent(str(tmp_path / "CartPole-v1.zip"), pool)
    settings = Settings(budget=30_000, episodes=10, form="scores")
    extraction = extract(loaded.agent, loaded.environment, settings, pool, Job())
    assert any("may be untrained" in remark for remark in extraction.remarks)
    assert extraction.scorecard.agreement > 0.85


@pytest.mark.parametrize("method", ["faithful", "tuned", "viper"])
@pytest.mark.parametrize("after", [0, 3])
def test_stopping_early_keeps_the_best_so_far(method, after, extracted):
    seen = []

    def watch(part):
        seen.extend([part] * isinstance(part, TradeOff))
        if len(seen) >= after:
            job.stop()

    job = Job(on_partial=watch)
    extraction = extracted("target", job=job, method=method, budget=5_000_000)
    assert extraction.env_steps < 20_000
    assert extraction.scorecard.agreement > 0.9
    assert "stopped early" in extraction.remarks[-1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"budget": 39}, "Give at least 40"),
        ({"budget": 40, "max_terms": 1}, "ran out before any rule could be tried"),
        ({"max_terms": -1}, "0 or more"),
        ({"features": (9,)}, "numbered 0 to 3"),
        ({"method": "magic"}, "faithful, tuned, paper"),
    ],
)
def test_bad_settings_are_named(settings, message, extracted):
    with pytest.raises(ShaplineError, match=message):
        extracted("target", **settings)


def test_the_trade_off_has_one_rule_per_size(extracted):
    trade_off = extracted("compass", {"actions": 3}).trade_off
    sizes = [candidate.rule.terms for candidate in trade_off.candidates]
    assert len(sizes) > 2
    assert (np.diff(sizes) > 0).all()
    assert trade_off.paper is not None


@pytest.mark.parametrize("method", ["faithful", "tuned"])
@pytest.mark.parametrize(("agent", "actions"), [("target", 2), ("kinked", 0)])
def test_the_smallest_budget_and_size_give_a_constant_rule(method, agent, actions, extracted):
    extraction = extracted(agent, {"actions": actions}, method=method, budget=200, max_terms=0)
    assert extraction.rule.terms == 0
    assert extraction.scorecard.standing == "far worse"


@pytest.mark.parametrize("method", ["viper", "viper-differences"])
def test_a_baseline_keeps_to_the_allowed_features_and_terms(method, extracted):
    extraction = extracted("target", method=method, budget=4000, max_terms=4, features=(0, 2))
    for candidate in extraction.trade_off.candidates:
        assert candidate.rule.terms <= 4
        assert set(candidate.rule.features_used) <= {0, 2}
