from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from shapline.engine.agents.opening import open_agent
from shapline.engine.core.job import Job
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.methods.dataset import Dataset
from shapline.engine.methods.edits import Record
from shapline.engine.methods.evaluator import Evaluator
from shapline.engine.methods.numbers import Numbers
from shapline.engine.methods.plain.pruning import refit, smaller
from shapline.engine.methods.racing import Race
from shapline.engine.methods.results import Settings
from shapline.engine.methods.selection import Trial
from shapline.engine.methods.sensitivity import own_training, unit_changes
from shapline.engine.methods.trees import matrix_of
from shapline.engine.methods.tuning.gaits import RandomSearch, gentle_start
from shapline.engine.methods.tuning.lineage import Lineage, evolution_of
from shapline.engine.methods.validation import chosen, finish, start_afresh
from shapline.engine.rules.parse import parse_rule
from shapline.engine.tasks.policy import Oracle

TOYS = Path(__file__).with_name("toy_tasks.py")
TARGET = "if s0 - 2*s1 > 0.5: a1\nelse: a0"


@dataclass
class Search:
    dataset: Dataset
    oracle: Oracle
    evaluator: Evaluator


@pytest.fixture
def start(pool):
    """A search on one of the toy tasks, and a rule from its text."""
    agents = []

    def make(text, task="Draws", agent="target", max_steps=20, **arguments):
        spec = EnvSpec(f"{TOYS}:{task}", arguments, max_steps=max_steps)
        agents.append(oracle := open_agent(f"{TOYS}:{agent}", pool, env=spec).agent)
        settings = Settings("tuned", budget=400_000, max_terms=8, form="scores")
        evaluator, task = Evaluator(spec, oracle, settings, pool, Job()), oracle.task
        visits, allowed = evaluator.visits, np.ones(len(task.features), bool)
        dataset = Dataset(task, visits.states, visits.actions, visits.lengths, allowed, None)
        return Search(dataset, oracle, evaluator), parse_rule(text, task)

    yield make
    for agent in agents:
        agent.close()


def rule_of(search, text):
    return parse_rule(text, search.dataset.task)


def numbers_of(rule):
    return matrix_of(rule.trees[0].root, 4)


def climb(search, rule):
    return evolution_of(rule, search.dataset.states, search.evaluator, 60_000, 0.0, zeros=False)


def test_an_edit_run_only_where_it_acts_has_the_gain_of_a_full_run(start):
    search, rule = start(TARGET, "Trap")
    edit = rule_of(search, f"if s2 > 2.2: a0\nel{TARGET}")
    record = Record(search.evaluator, rule, 60, cut=20)
    trial, before = record.edit(edit), search.evaluator.steps
    record.extend([trial], 60)
    assert 0 < search.evaluator.steps - before < 60 * 20 / 4

    (full,) = search.evaluator.play([(edit, record.episodes.seeds.tolist())])
    assert record.gain(trial) == pytest.approx((full.returns - record.episodes.returns).mean())
    assert record.gain(trial) > 0.5


def test_editing_finds_the_exception_for_a_rare_costly_state(start):
    search, rule = start(TARGET, "Trap")
    lineage = Lineage(search.dataset, tuning(search, 200), rule, 1_500_000)
    for _ in range(3):
        lineage._edit()
    states, best = np.random.default_rng(0).normal(size=(50_000, 4)), lineage.best.rule
    actions, trapped = best.act(states)[:, 0], states[:, 2] > 2.2
    assert actions[trapped].mean() < 0.1
    assert (actions == (states[:, 0] - 2 * states[:, 1] > 0.5))[~trapped].mean() > 0.95
    assert best.terms <= 8


def test_a_climb_reaches_the_known_best_numbers(start):
    search, rule = start("if s0 - 0.5*s1 > -0.5: a1\nelse: a0")
    evolution = climb(search, rule)
    evolution.run(40_000)
    (row,) = numbers_of(evolution.rule)
    assert row / row[0] == pytest.approx([1, -2, 0, 0, -0.5], abs=0.12)


def test_pruning_goes_on_when_two_trees_of_amounts_become_one(start):
    text = "a0:\n  if s2 > 12: clip(1)\n  else: clip(0.5*s0 - 0.2*s1 - 3)\n"
    text += "a1 = clip(0.3*s1 - 0.4*s3 + 1)"
    search, rule = start(text, "Steady", agent="half_hearted")
    states = search.dataset.states
    sets = own_training(rule, states)
    merged = refit(next(r for r in smaller(rule, sets) if len(r.trees) == 1), sets)
    usual = states[states[:, 2] < 12]
    assert len(rule.trees) == 2
    assert np.abs(merged.act(usual) - rule.act(usual)).mean() < 0.02


def test_the_agents_pace_cuts_rules_that_all_dawdle(start):
    search, slow = start("if s0 > 3: a1\nelse: a0", "Errand", "stubborn", 1000, steps=200)
    race = Race(search.evaluator)
    for _ in range(8):
        race.advantages([slow] * 24, 1.5)
    assert race.returns([rule_of(search, "a0")], 1)[0, 0] > -450


@pytest.mark.parametrize(
    ("steps", "slack", "cut"), [(200, 1.6, 330), (200, 1.05, 220), (50, 1.05, 90)]
)
def test_a_dawdler_is_cut_soon_after_good_episodes_end_unless_they_are_short(
    start, steps, slack, cut
):
    search, brisk = start("a1", "Errand", agent="stubborn", max_steps=400, steps=steps)
    race, dawdler = Race(search.evaluator), rule_of(search, "a0")
    for _ in range(25):
        advantages = race.advantages([brisk, brisk, brisk, dawdler], 1.5, slack)
    assert advantages[3] < 0 < advantages[0]
    assert race.returns([dawdler], 1)[0, 0] == pytest.approx(-cut, abs=3)


@pytest.mark.parametrize(("toll", "arrives"), [(0, True), (1, False)])
def test_a_gentle_rule_is_not_cut_where_slowness_pays(start, toll, arrives):
    search, gentle = start("a0 = clip(0.0625)", "Haul", agent="timid", max_steps=400, toll=toll)
    race = Race(search.evaluator)
    brisk = [rule_of(search, f"a0 = clip({e / 10})") for e in range(3, 11)]
    for _ in range(25):
        race.advantages(brisk, 1.5, 1.05)
    whole = 100 - 320 * (0.0625**2 + toll)
    assert (race.returns([gentle], 1)[0, 0] == pytest.approx(whole)) == arrives


def test_a_gentle_start_keeps_the_terms_that_count(start):
    search, _ = start("a0 = clip(s0)\na1 = clip(s0)", "Steady", agent="half_hearted")
    search.evaluator.max_terms = 6
    weights = numbers_of(gentle_start(*vars(search).values()))[:, :-1]
    assert weights == pytest.approx(np.array([[0.25, -0.1, 0, 0], [0, 0.15, 0, -0.2]]), abs=0.01)
    assert np.count_nonzero(weights) == 4


def test_random_search_reaches_the_known_best_formulas_on_features_far_from_zero(start):
    search, _ = start("a0 = clip(s0)\na1 = clip(s0)", "Steady", agent="half_hearted")
    first = gentle_start(*vars(search).values())
    optimiser = RandomSearch(search.dataset, search.evaluator, first, search.dataset.states, 50_000)
    optimiser.run(30_000)
    matrix = numbers_of(optimiser.rule)
    assert matrix[:, :-1] == pytest.approx(
        np.array([[0.5, -0.2, 0, 0], [0, 0.3, 0, -0.4]]), abs=0.05
    )
    assert matrix @ [10, 10, 10, 10, 1] == pytest.approx([0, 0], abs=0.05)
    assert optimiser.progress >= 1 and optimiser.rule.terms == 8


def test_random_search_does_not_settle_for_standing_still(start):
    search, rule = start("a0 = clip(0.2)", "Leap", agent="timid")
    optimiser = RandomSearch(search.dataset, search.evaluator, rule, search.dataset.states, 400_000)
    optimiser.run(20_000)
    (played,) = search.evaluator.play([(optimiser.rule, [1])])
    assert played.returns[0] >= 28


def test_a_step_in_the_weight_of_a_far_feature_turns_the_test(start):
    search, rule = start("if s0 + s1 > 1000: a1\nelse: a0")
    states = search.dataset.states + np.array([1000, 0, 0, 0])
    numbers = Numbers(rule)
    for change in unit_changes(numbers, states)[~numbers.constants[numbers.free]]:
        assert numbers.at(numbers.start + 0.3 * change).act(states).mean() == pytest.approx(
            0.5, abs=0.1
        )


def entered(search, text, returns):
    trial = Trial(rule_of(search, text), 0.9, None, np.array(returns, float))
    search.evaluator.candidates.append(trial)
    return trial


def tuning(search, enough):
    evaluator = search.evaluator
    evaluator.standard.imitating, evaluator.standard.enough = False, enough
    return evaluator


def test_a_stop_does_not_fall_back_on_the_papers_rule(start):
    search, _ = start(TARGET)
    evaluator = search.evaluator
    evaluator.paper = entered(search, "if s3 > 0: a1\nelse: a0", [9] * 20)
    good = entered(search, TARGET, [20] * 10)
    search.evaluator.job.stop()
    finish(evaluator)
    assert chosen(evaluator) is good


def test_the_smallest_of_many_equal_rules_survives_the_fresh_seeds(start):
    search, _ = start(TARGET, n=12)
    evaluator = tuning(search, 10)
    evaluator.max_terms = 20
    for spare in range(10, -1, -1):
        idle = "".join(f" + 1e-9*s{2 + i}" for i in range(spare))
        entered(search, TARGET.replace(" >", f"{idle} >"), [20] * 10)
    before = list(evaluator._shared)
    start_afresh(evaluator, 10, evaluator.candidates[:1])
    finish(evaluator)
    assert chosen(evaluator).rule.terms == 3
    assert not set(before) & set(evaluator._shared)


def test_a_runner_up_returns_when_the_favourite_fails_on_fresh_seeds(start):
    search, _ = start(TARGET)
    evaluator = tuning(search, 600)
    lucky = entered(search, "if s1 < 0: a1\nelse: a0", [20] * 600)
    entered(search, TARGET, [19.9] * 600)
    search.evaluator.limit = search.evaluator.steps + 40_000
    start_afresh(evaluator, 20, [lucky])
    assert chosen(evaluator).rule == lucky.rule
    finish(evaluator)
    trade_off = evaluator.trade_off()
    assert [candidate.rule.terms for candidate in trade_off.candidates] == [1, 3]
    assert trade_off.default == 1
    assert trade_off.candidates[1].validation.mean == 20


def test_fresh_seeds_that_cannot_be_paid_for_change_nothing(start):
    search, _ = start(TARGET)
    evaluator = tuning(search, 10)
    trial = entered(search, TARGET, [20] * 10)
    search.evaluator.limit = search.evaluator.steps + 30
    start_afresh(evaluator, 40, [trial])
    assert (evaluator.candidates, evaluator.standard.enough) == ([trial], 10)


def test_a_climb_with_no_numbers_ends(start):
    search, rule = start("a1")
    evolution = climb(search, rule)
    evolution.run(1000)
    assert evolution.progress >= 1


def test_a_flag_that_is_never_set_gets_steps_of_a_usual_size(start):
    search, rule = start("a0 = clip(0.5*s0 + 2*s1)", agent="kinked", actions=0)
    states = search.dataset.states * np.array([1, 0, 1, 1])
    assert np.abs(unit_changes(Numbers(rule), states)).max() < 5


def test_a_rule_that_overflows_the_state_loses_and_the_search_goes_on(start):
    search, _ = start("a0 = clip(s0)", "Runaway", agent="kinked")
    calm, wild = (rule_of(search, f"a0 = clip({gain}*s0)") for gain in (-1, 1e30))
    good, bad = search.evaluator.play([(calm, [1, 2]), (wild, [1, 2])])
    assert np.isfinite(bad.returns).all() and (bad.returns < good.returns - 1e6).all()
