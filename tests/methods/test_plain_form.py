"""The plain search gives back rules that are known, as a person would write them."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from known_rules import Hidden, recovered

from shapline.engine.core.errors import ShaplineError
from shapline.engine.core.job import Job
from shapline.engine.environments.make import describe
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.methods.extract import extract
from shapline.engine.methods.numbers import Numbers
from shapline.engine.methods.plain.presentation import Draft
from shapline.engine.methods.plain.quantities import from_geometry
from shapline.engine.methods.plain.shapes import joined, tidied
from shapline.engine.methods.refit import refit
from shapline.engine.methods.results import Settings
from shapline.engine.methods.selection import Standard, Trial, select, trade_off
from shapline.engine.methods.sensitivity import own_training, sharpening
from shapline.engine.methods.smooth import SmoothRule, solve
from shapline.engine.rules.parse import parse_rule
from shapline.engine.rules.text import format_rule, format_sum
from shapline.engine.tasks.features import Feature
from shapline.engine.tasks.naming import unnamed_choice
from shapline.engine.tasks.outputs import Amount
from shapline.engine.tasks.task import Task

TOYS = Path(__file__).with_name("toy_tasks.py")
STATES = np.random.default_rng(0).normal(size=(3000, 4))
CHOICE = Task.flat(4, [unnamed_choice(3)])
MIXED = Task.flat(4, [unnamed_choice(3, "fan"), Amount("feed", low=-9, high=9)])
EVERYTHING = """
let level:
    if -0.5 < s3 < 0.7: 0.8
    else: -0.3
let gap = level - s0
let turn = angle(s1, 0.5*s2 + 0.1) + 0.4*s3^2
fan:
    if gap > 0.2 or not (0.7*abs(turn) + s1 < 1.5): a0
    else:
        highest of:
            a1: 0.3*max(gap, 2*s2)
            a2: 0.6*s1*s2 - 0.2
feed = clip(0.5*turn - 0.3*min(s0, 1.5*gap) + 0.1)
"""


def test_the_smooth_losss_gradient_equals_finite_differences():
    rule = parse_rule(EVERYTHING, MIXED)
    numbers = Numbers(rule)
    sets = own_training(rule, STATES, rule.act(STATES + 0.2))
    smooth = SmoothRule(numbers, numbers.start * sharpening(numbers, STATES, 3), sets)
    steps = 1e-6 * np.eye(smooth.moving.sum())
    slopes = [(smooth.moved(step).loss - smooth.moved(-step).loss) / 2e-6 for step in steps]
    assert smooth.derivatives[0] == pytest.approx(slopes, rel=1e-3, abs=1e-6)
    assert numbers.at(smooth.point).act(STATES) == pytest.approx(rule.act(STATES))


@pytest.mark.parametrize(
    "text",
    [
        "let q = 0.2*s0 - 3*s1\nif abs(q) > 2: a0\nelif 4*q^2 + 2*q*s2 > 1: a1\nelse: a2",
        "if 2*s0 - 3*s1 > 1:\n if s2 > 0: a0\n else: a1\nelse: a1",
        "if s0 > 0.5:\n if 2*abs(s0) + s3 > 2 and s0 > -9: a0\n else: a2\nelse: a1",
        "let q = 3*s2 + 1\nif q < 0 or s1 > 1: a2\nelif s0 > 99: a0\nelse: a1",
    ],
)
def test_tidying_and_arranging_change_no_action(text):
    rule = parse_rule(text, CHOICE)
    assert (tidied(rule, STATES).act(STATES) == rule.act(STATES)).all()
    shown = Draft(rule, STATES, rule.act(STATES), 30)(0.0)
    assert (shown.act(STATES) == rule.act(STATES)).all()
    assert parse_rule(format_rule(shown), CHOICE) == shown


def test_a_size_is_dropped_where_another_comparison_gives_the_sign():
    rule = tidied(parse_rule("if s0 < 0 and abs(s0) > 0.5: a0\nelse: a1", CHOICE), STATES)
    assert "if s0 < -0.5:" in format_rule(Draft(rule, STATES, rule.act(STATES), 9)(0.0))


def test_a_constant_past_its_bound_is_written_as_the_bound():
    task = Task.flat(4, [Amount("feed", low=-2, high=2)])
    rule = parse_rule("if s0 > 0: feed = clip(-4)\nelse: feed = 1", task)
    assert "feed = -2\n" in format_rule(Draft(rule, STATES, rule.act(STATES), 9)(0.0))


def test_a_function_of_a_constant_can_be_tidied():
    rule = parse_rule("if s0 + max(s1, 0.5) > 1: a0\nelse: a1", CHOICE)
    assert (tidied(rule, STATES).act(STATES) == rule.act(STATES)).all()


def test_drafts_for_two_outputs_share_what_is_the_same():
    rule = parse_rule(EVERYTHING, MIXED)
    halves = [replace(rule, trees=(tree,)) for tree in rule.trees]
    whole = joined([halves[0], tidied(halves[1], STATES)])
    assert whole.act(STATES) == pytest.approx(rule.act(STATES))
    assert len(joined(halves).quantities) <= 4 < 2 * len(rule.quantities)


def test_numbers_and_names_come_out_as_a_person_writes_them():
    task = Task.flat(
        [Feature("hour"), Feature("room_C", "°C"), Feature("fan")], [unnamed_choice(2)]
    )
    random = np.random.default_rng(0)
    hours = random.integers(96, size=3000) / 4
    states = np.column_stack([hours, random.normal(20, 2, 3000), random.normal(size=3000)])
    text = "if -7.3*hour < -42.9 and 3.1*room_C - 1.5502*fan < 63.5507: a1\nelse: a0"
    draft = parse_rule(text, task)
    assert format_rule(Draft(draft, states, draft.act(states), 10)(0.004)).splitlines()[:3] == [
        "let room_minus_fan = room_C - 0.5*fan",
        "",
        "if hour >= 6 and room_minus_fan < 20.5:",
    ]
    assert Draft(draft, states, draft.act(states), 5)(0.004).terms == 5


def test_an_angle_and_a_difference_are_proposed_from_the_data():
    task = Task.flat(
        [Feature("u"), Feature("v"), Feature("a", "m"), Feature("b", "m")], CHOICE.outputs
    )
    turns = 0.8 * STATES[:, 0]
    states = np.column_stack([3 * np.sin(turns), 3 * np.cos(turns), STATES[:, 2:]])
    rule = parse_rule("a0", task)
    found = [format_sum(form, rule) for form in from_geometry(task, states, [0, 1, 2, 3])]
    assert found == ["angle(v, u)", "a - b"]


def test_a_rule_with_a_shared_quantity_is_found_among_ten_idle_features(inline):
    found, agreement, is_equivalent = recovered(100, inline, budget=60_000, states=500)
    assert is_equivalent, (agreement, format_rule(found))
    assert len(found.quantities) == 1


@pytest.mark.parametrize(("method", "budget"), [("faithful", 8000), ("tuned", 20_000)])
def test_each_output_gets_a_plain_tree(method, budget, extracted):
    settings = {"method": method, "budget": budget, "max_terms": 12, "states": 400, "episodes": 5}
    extraction = extracted("foreman", env="Workshop", form="plain", **settings)
    assert {candidate.rule.form for candidate in extraction.trade_off.candidates} == {"plain"}
    assert min(extraction.scorecard.output_agreement) > 0.9
    assert extraction.rule.terms <= 8 and extraction.env_steps <= budget


def test_a_wide_agent_keeps_its_scores_rule_and_says_what_plainness_costs(inline):
    spec = EnvSpec(f"{TOYS}:Wide", max_steps=20)
    agent = Hidden(
        parse_rule(
            "if s0 + s1 + s2 + s3 + s4 + s5 + s6 + s7 > 0: a1\nelse: a0",
            describe(spec, inline).task,
        )
    )
    found = extract(
        agent, spec, Settings(budget=12_000, max_terms=9, states=300, episodes=5), inline, Job()
    )
    assert (found.rule.form, found.rule.width) == ("scores", 8)
    assert {candidate.rule.form for candidate in found.trade_off.candidates} == {"plain", "scores"}
    assert any("Plainness would cost" in remark for remark in found.remarks)


@dataclass
class Ladder:
    """Trials with given returns, beside an agent that scores about 100."""

    noise = np.random.default_rng(0).normal(size=(2, 100))

    def trial(self, text, agreement, shift):
        wobble = self.noise[1] - self.noise[1].mean()
        return Trial(
            parse_rule(text, CHOICE), agreement, None, 100 + self.noise[0] + wobble + shift
        )

    def standard(self, form=None):
        return Standard(100 + self.noise[0], 100, form)


SCORES = "highest of:\n a0: s0\n a1: s1 + s2\n a2: s3"
SHORT, LONG = "if s0 > 1: a0\nelse: a1", "if s0 > 1: a0\nelif s1 > 2 and s2 > 3: a2\nelse: a1"


@pytest.mark.parametrize(("shift", "form"), [(0, "plain"), (-5, "scores")])
def test_the_plain_rule_is_chosen_where_it_plays_as_well(shift, form):
    ladder = Ladder()
    trials = [ladder.trial(SCORES, 0.99, 0), ladder.trial(SHORT, 0.8, shift)]
    assert select(trials, ladder.standard()).choice.rule.form == form
    assert len(trade_off(trials, [], None, ladder.standard()).candidates) == 2


def test_a_plain_rule_with_two_lucky_episodes_does_not_oust_a_validated_rule():
    ladder = Ladder()
    lucky = ladder.trial(SHORT, 0.8, 3)
    trials = [ladder.trial(SCORES, 0.99, 0), replace(lucky, returns=lucky.returns[:2])]
    assert select(trials, ladder.standard()).choice is trials[0]


@pytest.mark.parametrize(("agreement", "terms"), [(0.97, 2), (0.998, 6)])
def test_a_longer_plain_rule_must_earn_its_terms(agreement, terms):
    ladder = Ladder()
    trials = [ladder.trial(SHORT, 0.95, 0), ladder.trial(LONG, agreement, 0)]
    assert select(trials, ladder.standard("plain")).choice.rule.terms == terms


def refitted(text, pool, agent="if s0 - 2*s1 > 0.5: a1\nelse: a0", **settings):
    spec = EnvSpec(f"{TOYS}:Draws", max_steps=20)
    task = describe(spec, pool).task
    given = Settings(states=300, episodes=5, **({"budget": 20_000} | settings))
    return refit(parse_rule(text, task), Hidden(parse_rule(agent, task)), spec, given, pool, Job())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "let lean = s0 - 7*s1\nif lean > 3: a1\nelse: a0",
            "let lean = s0 - 2*s1\n\nif lean > 0.5:",
        ),
        ("if 2*s0 - 0.3*s1 > 0: a1\nelse: a0", "if 2*s0 - 4*s1 > 1:"),
        ("if 3*s0 - 2*s1 > 2!: a1\nelse: a0", "if 4*s0 - 8*s1 > 2!:"),
    ],
)
def test_a_refit_finds_the_agents_numbers_in_the_users_shape(text, expected, inline):
    assert expected in format_rule(refitted(text, inline).rule)


def test_a_refit_to_return_leaves_a_mistaken_agent_behind(inline):
    text = "if s0 - 0.5*s1 > -0.5: a1\nelse: a0"
    found = refitted(text, inline, agent=text, method="tuned", budget=40_000)
    assert found.scorecard.rule.mean > 19.3 > 16 > found.scorecard.agent.mean


@pytest.mark.parametrize("text", ["a1", "if s0 - 2!*s1 > 0.5!: a1\nelse: a0"])
def test_a_refit_needs_a_free_number(text, inline):
    with pytest.raises(ShaplineError, match="no free number"):
        refitted(text, inline)


def test_only_a_method_with_forms_takes_one(extracted):
    with pytest.raises(ShaplineError, match=r"only its own form\. Use faithful or tuned"):
        extracted("target", method="paper", form="plain")


def test_a_number_that_nothing_feels_does_not_overflow_a_newton_step():
    with np.errstate(all="raise", under="ignore"):
        inverse = solve(np.diag([4.0, 0.0]), np.eye(2))
    assert inverse[0, 0] == pytest.approx(0.25) and np.isfinite(inverse).all()
