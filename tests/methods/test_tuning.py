from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from shapline.engine.agents.opening import open_subject
from shapline.engine.core.job import Job
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.methods.imitation.lessons import from_actions
from shapline.engine.methods.ledger import Entry, Ledger
from shapline.engine.methods.results import Settings
from shapline.engine.methods.run import Run
from shapline.engine.methods.trees import matrix_of, terms
from shapline.engine.methods.tuning.checks import Checks
from shapline.engine.methods.tuning.climber import Climber
from shapline.engine.methods.tuning.editor import Record, edited
from shapline.engine.methods.tuning.mutations import with_every_action
from shapline.engine.methods.tuning.racing import Heats
from shapline.engine.methods.tuning.scales import unit_changes
from shapline.engine.methods.tuning.scouting import scouted
from shapline.engine.methods.tuning.steadying import steadied
from shapline.engine.methods.tuning.strider import Strider, gentle_start
from shapline.engine.rules.parse import parse_rule

TOYS = Path(__file__).with_name("toy_tasks.py")
TARGET = "if s0 - 2*s1 > 0.5: a1\nelse: a0"


@pytest.fixture
def start(pool):
    """A run on one of the toy tasks, and a tree from a rule's text."""
    subjects = []

    def make(text, task="Draws", agent="target", max_steps=20, **arguments):
        spec = EnvSpec(f"{TOYS}:{task}", arguments, max_steps=max_steps)
        subjects.append(subject := open_subject(f"{TOYS}:{agent}", pool, env=spec))
        run = Run(subject, Settings("tuned", budget=400_000, max_terms=8), pool, Job())
        return run, parse_rule(text, run.signature).root

    yield make
    for subject in subjects:
        subject.agent.close()


def test_an_edit_run_only_where_it_acts_has_the_gain_of_a_full_run(start):
    run, root = start(TARGET, "Trap")
    edit = parse_rule(f"if s2 > 2.2: a0\nel{TARGET}", run.signature).root
    record = Record(run, root, 60, cut=20)
    trial, before = record.trial(edit), run.steps
    record.extend([trial], 60)
    assert 0 < run.steps - before < 60 * 20 / 4

    (full,) = run.play([(run.rule(edit), record.episodes.seeds.tolist())])
    assert record.gain(trial) == pytest.approx((full.returns - record.episodes.returns).mean())
    assert record.gain(trial) > 0.5


def test_editing_finds_the_exception_for_a_rare_costly_state(start):
    run, root = start(TARGET, "Trap")
    for _ in range(3):
        root, _ = edited(run, root, 30_000, np.array([20]))
    states = np.random.default_rng(0).normal(size=(50_000, 4))
    actions, trapped = run.rule(root).act(states), states[:, 2] > 2.2
    assert actions[trapped].mean() < 0.1
    assert (actions == (states[:, 0] - 2 * states[:, 1] > 0.5))[~trapped].mean() > 0.95
    assert terms(root) <= 8


def test_a_climb_reaches_the_known_best_numbers(start):
    run, root = start("if s0 - 0.5*s1 > -0.5: a1\nelse: a0")
    climber = Climber(run, root, run.visits.states)
    climber.climb(40_000)
    (row,) = matrix_of(climber.root, 4)
    assert row / row[0] == pytest.approx([1, -2, 0, 0, -0.5], abs=0.12)


@pytest.mark.parametrize(
    ("steps", "slack", "cut"), [(200, 1.6, 330), (200, 1.05, 220), (50, 1.05, 90)]
)
def test_a_dawdler_is_cut_soon_after_good_episodes_end_unless_they_are_short(
    start, steps, slack, cut
):
    run, brisk = start("a1", "Errand", agent="stubborn", max_steps=400, steps=steps)
    heats, dawdler = Heats(run), parse_rule("a0", run.signature).root
    for _ in range(25):
        advantages = heats.advantages([brisk, brisk, brisk, dawdler], 1.5, slack)
    assert advantages[3] < 0 < advantages[0]
    assert heats.returns([dawdler], 1)[0, 0] == pytest.approx(-cut, abs=3)


@pytest.mark.parametrize(("toll", "arrives"), [(0, True), (1, False)])
def test_a_gentle_rule_is_not_cut_where_slowness_pays(start, toll, arrives):
    run, gentle = start("a0 = clip(0.0625)", "Haul", agent="timid", max_steps=400, toll=toll)
    heats = Heats(run)
    brisk = [parse_rule(f"a0 = clip({e / 10})", run.signature).root for e in range(3, 11)]
    for _ in range(25):
        heats.advantages(brisk, 1.5, 1.05)
    whole = 100 - 320 * (0.0625**2 + toll)
    assert (heats.returns([gentle], 1)[0, 0] == pytest.approx(whole)) == arrives


def on_the_ledge(start, fall):
    run, root = start("if s0 > 1: a0\nelse: a1", "Ledge", agent="stubborn", fall=fall)
    ledger = Ledger(run)
    ledger.tuning = True
    checks = Checks(run, ledger)
    return run, checks, checks.entry(root), ledger.entries


def test_steps_that_are_left_over_mend_a_rare_failure(start):
    run, *rest = on_the_ledge(start, 10)
    states = np.random.default_rng(0).normal(size=(200_000, 4))
    actions = steadied(run, *rest).rule.act(states)
    # The start risks a fall in 49% of these states, which must at least halve.
    assert actions[states[:, 0] > 0.5].mean() < 0.24
    assert actions[states[:, 0] < 0.5].mean() > 0.9


@pytest.mark.parametrize(("fall", "left"), [(0, 300_000), (10, 30_000)])
def test_steadying_needs_both_failures_and_steps(start, fall, left):
    run, *rest = on_the_ledge(start, fall)
    run.limit = run.steps + left
    assert steadied(run, *rest) is None
    assert run.left == left


def test_scouting_finds_features_that_its_start_does_not_read(start):
    run, root = start("if s2 + s3 > 0: a1\nelse: a0")
    states = run.visits.states
    lessons = from_actions(run.signature, states, run.rule(root).act(states), run.searchable)
    assert scouted(run, [root], lessons, np.array([20]), 10_000) == []

    find = scouted(run, [root], lessons, np.array([20]), 40_000)[0]
    assert (run.rule(find).act(states) == run.visits.actions).mean() > 0.8
    assert terms(find) <= 2


def test_a_gentle_start_keeps_the_terms_that_count(start):
    run, _ = start("a0 = clip(s0)\na1 = clip(s0)", "Steady", agent="half_hearted")
    run.settings = replace(run.settings, max_terms=6)
    weights = matrix_of(gentle_start(run), 4)[:, :-1]
    assert weights == pytest.approx(np.array([[0.25, -0.1, 0, 0], [0, 0.15, 0, -0.2]]), abs=0.01)
    assert np.count_nonzero(weights) == 4


def test_strides_reach_the_known_best_formulas_on_features_far_from_zero(start):
    run, _ = start("a0 = clip(s0)\na1 = clip(s0)", "Steady", agent="half_hearted")
    run.budget = 50_000
    strider = Strider(run, gentle_start(run), run.visits.states)
    strider.climb(30_000)
    matrix = matrix_of(strider.root, 4)
    assert matrix[:, :-1] == pytest.approx(
        np.array([[0.5, -0.2, 0, 0], [0, 0.3, 0, -0.4]]), abs=0.05
    )
    assert matrix @ [10, 10, 10, 10, 1] == pytest.approx([0, 0], abs=0.05)
    assert strider.progress >= 1 and terms(strider.root) == 8


def test_strides_do_not_settle_for_standing_still(start):
    run, root = start("a0 = clip(0.2)", "Leap", agent="timid")
    strider = Strider(run, root, run.visits.states)
    strider.climb(20_000)
    (played,) = run.play([(run.rule(strider.root), [1])])
    assert played.returns[0] >= 28


def test_an_action_that_never_wins_is_brought_back(start):
    text = "highest of:\n a0: -50\n a1: s0\n a2: s1\n a3: -s0"
    run, root = start(text, actions=4)
    states = run.visits.states
    lessons = from_actions(run.signature, states, run.rule(root).act(states), run.searchable)
    actions = run.rule(with_every_action(root, lessons, 8)).act(states)
    assert (actions == 0).mean() == pytest.approx(0.1, abs=0.01)
    assert (actions == run.rule(root).act(states))[actions != 0].all()
    assert terms(with_every_action(root, lessons, 3)) == 3


def test_a_step_in_the_weight_of_a_far_feature_turns_the_test(start):
    run, root = start("if s0 + s1 > 1000: a1\nelse: a0")
    states = run.visits.states + np.array([1000, 0, 0, 0])
    change = unit_changes(root, run.signature, states)[0, 0]
    moved = states @ change[:-1] + change[-1]
    assert abs(moved.mean()) < 0.3 * moved.std()


def entered(ledger, text, returns):
    rule = parse_rule(text, ledger.run.signature)
    entry = Entry(rule, rule.root, ledger.states, 0.9, np.array(returns, float))
    ledger.entries.append(entry)
    return entry


def test_a_stop_does_not_fall_back_on_the_papers_rule(start):
    run, _ = start(TARGET)
    ledger = Ledger(run)
    ledger.paper = entered(ledger, "if s3 > 0: a1\nelse: a0", [9] * 20)
    good = entered(ledger, TARGET, [20] * 10)
    run.job.stop()
    ledger.finish()
    assert ledger.default() is good


def test_the_smallest_of_many_equal_rules_survives_the_fresh_seeds(start):
    run, _ = start(TARGET, n=12)
    ledger = Ledger(run)
    ledger.tuning, ledger.enough = True, 10
    run.settings = replace(run.settings, max_terms=20)
    for spare in range(10, -1, -1):
        idle = "".join(f" + 1e-9*s{2 + i}" for i in range(spare))
        entered(ledger, TARGET.replace(" >", f"{idle} >"), [20] * 10)
    before = ledger.seeds
    ledger.start_afresh(10, ledger.entries[0])
    ledger.finish()
    assert ledger.default().rule.terms == 3
    assert not set(before) & set(ledger.seeds)


def test_a_runner_up_returns_when_the_favourite_fails_on_fresh_seeds(start):
    run, _ = start(TARGET)
    ledger = Ledger(run)
    ledger.tuning, ledger.enough = True, 600
    lucky = entered(ledger, "if s1 < 0: a1\nelse: a0", [20] * 600)
    entered(ledger, TARGET, [19.9] * 600)
    run.limit = run.steps + 40_000
    ledger.start_afresh(20, lucky)
    assert ledger.default().rule == lucky.rule
    ledger.finish()
    trade_off = ledger.trade_off()
    assert [candidate.rule.terms for candidate in trade_off.candidates] == [1, 3]
    assert trade_off.default == 1
    assert trade_off.candidates[1].validation.mean == 20


def test_fresh_seeds_that_cannot_be_paid_for_change_nothing(start):
    run, _ = start(TARGET)
    ledger = Ledger(run)
    ledger.tuning, ledger.enough = True, 10
    entry = entered(ledger, TARGET, [20] * 10)
    run.limit = run.steps + 30
    ledger.start_afresh(40, entry)
    assert (ledger.entries, ledger.enough) == ([entry], 10)


def test_a_climb_with_no_numbers_ends(start):
    run, root = start("a1")
    climber = Climber(run, root, run.visits.states)
    climber.climb(1000)
    assert climber.progress >= 1


def test_a_flag_that_is_never_set_gets_steps_of_a_usual_size(start):
    run, root = start("a0 = clip(s0 + s1)", agent="kinked", actions=0)
    states = run.visits.states * np.array([1, 0, 1, 1])
    assert np.abs(unit_changes(root, run.signature, states)).max() < 5


def test_a_rule_that_overflows_the_state_loses_and_the_search_goes_on(start):
    run, _ = start("a0 = clip(s0)", "Runaway", agent="kinked")
    calm, wild = (parse_rule(f"a0 = clip({gain}*s0)", run.signature) for gain in (-1, 1e30))
    good, bad = run.play([(calm, [1, 2]), (wild, [1, 2])])
    assert np.isfinite(bad.returns).all() and (bad.returns < good.returns - 1e6).all()
