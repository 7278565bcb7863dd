import json
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linprog

from shapline.engine.checks import effort, search
from shapline.engine.checks.constraints import Affine, Constraint
from shapline.engine.checks.proofs import check_rule, rerun_checks
from shapline.engine.checks.pruning import without_dead_parts
from shapline.engine.checks.renaming import renamed_check
from shapline.engine.checks.simplex import ranges, solve
from shapline.engine.checks.statements import StatementError, parse_statement
from shapline.engine.core.errors import Cancelled
from shapline.engine.core.job import Job
from shapline.engine.environments.make import describe
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.projects.archive import load_project
from shapline.engine.rules.parse import parse_rule
from shapline.engine.tasks.codec import Codec, Part
from shapline.engine.tasks.features import Feature
from shapline.engine.tasks.outputs import Amount, Choice
from shapline.engine.tasks.task import Task

SAMPLES = Path(__file__).parents[1] / "projects/samples/release-1"
FEATURES = (Feature("x"), Feature("y"), Feature("z", "", -1.0, 2.0))
CHOICE = Task.flat(FEATURES, [Choice("move", ("left", "stay", "right"))], -1)
FORCE = Task.flat(FEATURES, [Amount("u", "", -2.0, 2.0), Amount("v", "", 0.0)])
PLANT = Task.flat(
    [
        Feature("hour", "", 0.0, 23.0, whole=True),
        Feature("water", "", 0.0, 100.0),
        Feature.category("lid", 2),
        Feature("tariff", "", 1.0, 3.0, ("cheap", "usual", "dear")),
        Feature("count", whole=True),
    ],
    [
        Choice("burner", ("off", "low", "full")),
        Amount("valve", "", 0.0, 1.0),
        Choice("fan", ("off", "on")),
        Amount("pumps", "", 0.0, 4.0, whole=True),
    ],
)
BOILER = """
let target:
    if 7 <= hour < 22: 62 else: 48
let shortfall = target - water
burner:
    if shortfall > 6 and tariff != dear: full
    elif shortfall > 0 and not lid: low
    else: off
valve = clip(0.08*shortfall + 0.2)
fan:
    if lid or 2*count > 5: on else: off
pumps = clip(0.1*water - 2)
"""


def rule_of(text):
    return parse_rule(text, PLANT if "burner" in text else FORCE if "u =" in text else CHOICE)


def assert_real(rule, verdict):
    statement = parse_statement(verdict.given, verdict.then, rule)
    state = np.array([verdict.counterexample])
    assert all(f.limited(x) == x for f, x in zip(rule.task.features, state.T, strict=True))
    assert statement.is_given(state) and statement.is_broken(state)


def test_the_papers_cartpole_rule(inline):
    text = "if 0.193*s0 + 0.523*s1 + s2 + s3 > 0.0014: push_right else: push_left"
    rule = parse_rule(text, describe(EnvSpec("CartPole-v1"), inline).task)
    verdict = check_rule(rule, "s2 > 0.1 and s3 > 0", "push_right")
    assert (verdict.holds, verdict.action) == (False, 0)
    assert_real(rule, verdict)
    assert check_rule(rule, "s2 > 0.1 and s3 > 0 and s0 >= 0 and s1 >= 0", "push_right").holds


STEP = "if x > 0: right else: left"
SCORES = "highest of: left: -x, stay: 0, right: x"
SPRING = "u = clip(-3*x), v = y"


@pytest.mark.parametrize(
    ("text", "given", "then", "holds"),
    [
        (STEP, "x > 0", "right", True),
        (STEP, "x >= 0", "right", False),
        (STEP, "x <= 0", "action = left", True),
        (STEP, "x = 0", "action == -1", True),
        (STEP, "x < 1e-300", "left", False),
        (STEP, "", "not stay", True),
        (STEP, "", "left or right", True),
        (STEP, "x > 0", "not (left or stay)", True),
        (STEP, "x > 0", "action != (left or 0)", True),
        (STEP, "x > 0", "not action = -1 and (1 or 0)", True),
        (STEP, "", "left or x > (0)", True),
        (STEP, "x > 1 or x < -1", "move in (left, stay)", False),
        (STEP, "x > 0", "not left and action != 0", True),
        ("if 0.1*x > 0.01: right else: left", "x > 0.1", "right", True),
        ("if 3*x + 7*y > 1: right else: left", "3*x + 7*y >= 1 and y >= 0", "right", False),
        ("if 0.3*x + 0.7*y >= 1.1: right else: left", "x = 0.123456789012345", "left", False),
        (SCORES, "", "not stay", True),
        (SCORES, "x >= 0", "right", False),
        (SCORES, "x <= 0", "left", True),
        ("if z > 2: right else: left", "", "left", True),
        ("if z >= 2: right else: left", "", "left", False),
        ("if 1e-30*x > 1e17: right else: left", "", "left", False),
        ("if 1e17*z + 1e-12*y > 3e17: right else: left", "", "left", False),
        ("if 1e17*z + 1e-12*y > 3e17: right else: left", "y < 1e28", "left", True),
        ("if x + y > 1: right else: left", "x + 1.00000001*y < 0", "left", False),
        ("if 1e300*x > 1e-300: right else: left", "x < 1e-200", "left", False),
        (SPRING, "", "-2 <= u <= 2 and v >= 0", True),
        (SPRING, "", "u < 2", False),
        (SPRING, "x > 0", "u < 0", True),
        (SPRING, "x >= 0", "a0 < 0", False),
        (SPRING, "x > 5", "u = -2", True),
        (SPRING, "0 <= x <= 2", "u <= -x", True),
        (SPRING, "0 <= x <= 2.001", "u <= -x", False),
        (SPRING, "y <= 1", "u + v <= 3", True),
        (SPRING, "", "v < 1e30", False),
        ("u = 0.5*x - 1, v = 0.43*z + 5e16*y + x", "x >= 0 and y >= 0", "2*v - u >= 1", False),
        ("highest of: left: 1e17, right: 1e17 + 1e-9*x", "", "left", False),
    ],
)
def test_known_answers(text, given, then, holds):
    verdict = check_rule(rule_of(text), given, then)
    assert verdict.status == ("holds" if holds else "fails")
    if not holds:
        assert_real(rule_of(text), verdict)


@pytest.mark.parametrize(
    ("given", "then", "holds"),
    [
        ("water < 40 and tariff in (cheap, usual)", "full", True),
        ("water < 40", "burner == full", False),
        ("water < 40 and not lid", "burner in (low, full) and valve >= 0.8", True),
        ("water < 40 or lid", "burner != off", False),
        ("shortfall <= 0", "burner == off and valve <= 0.2", True),
        ("hour > 21.5", "target == 48", True),
        ("hour > 6 and hour < 8", "target > 60", True),
        ("", "burner != low or not lid", True),
        ("", "not (full and tariff == dear)", True),
        ("", "not (low and on)", False),
        ("count < 3", "not (low and on)", True),
        ("count > 2", "fan", True),
        ("hour > 0.5 and -9 < count < -7", "fan == on", False),
        ("not lid and 2*count != 6 and count < 4", "fan == off", True),
        ("lid", "burner + fan != 2", True),
        ("", "burner + fan <= 2", False),
        ("water >= 25", "pumps >= 1", True),
        ("water >= 24.9", "pumps >= 1", False),
        ("", "pumps in (0, 1, 2, 3, 4) and pumps != 1.5", True),
        ("water < 35", "pumps <= 1", True),
        ("water <= 35", "pumps <= 1", False),
        ("(tariff == dear) + lid >= 2", "burner == off", True),
        ("abs(water - 70) < 8", "burner == off", True),
    ],
)
def test_the_whole_language(given, then, holds):
    verdict = check_rule(rule_of(BOILER), given, then)
    assert verdict.status == ("holds" if holds else "fails")
    if not holds:
        assert_real(rule_of(BOILER), verdict)


def test_a_failure_is_told_in_the_tasks_names():
    given = "hour == 3 and water = 10 and lid and tariff == dear and count = 0"
    verdict = check_rule(rule_of(BOILER), given, "full")
    assert (verdict.counterexample, verdict.action) == ((3, 10, 1, 3, 0), (0, 1, 1, 0))
    assert verdict.message == (
        "It fails: the rule gives burner = off, valve = 1, fan = on, pumps = 0 "
        "at hour = 3, water = 10, lid = 1, tariff = dear, count = 0."
    )


def test_what_has_few_values_is_judged_by_the_rules_own_rounding():
    rule = rule_of(BOILER.replace("lid or 2*count > 5", "0.1*hour + 0.2*lid > 0.3"))
    assert check_rule(rule, "hour <= 1", "fan == off").counterexample[:3:2] == (1, 1)


@pytest.mark.parametrize(
    ("test", "given", "status"),
    [
        ("abs(x) >= max(x, -x)", "", "holds"),
        ("min(x, y, z) + max(x, y, z) > 0", "x > 1 and y > 1", "holds"),
        ("sign(x) + sign(y) > 0", "x >= 0 and y >= 0", "fails"),
        ("sign(x)*y > 0", "x < 0 and y < 0", "holds"),
        ("x^2 >= 0", "", "holds"),
        ("x^2 > 0", "", "fails"),
        ("x^2 > 4", "abs(x) > 2", "holds"),
        ("x^2 + y^2 < 2.1", "abs(x) + abs(y) < 1.4", "holds"),
        ("x^2 + y^2 > 0.49", "x + y > 1", "holds"),
        ("x^2 + y^2 > 0.51", "x + y > 1", "fails"),
        ("x*y > 0", "x > 0 and y > 0", "holds"),
        ("x*y > 0", "x >= 0 and y > 0", "fails"),
        ("x*y > 6", "x < -2 and y <= -3", "holds"),
        ("x*y < 0.26", "x + y = 1", "holds"),
        ("x*y < 0.24", "x + y = 1", "fails"),
        ("abs(x) < 1.01", "x^2 + y^2 = 1", "holds"),
        ("abs(angle(x, y)) < 3.1416", "", "holds"),
        ("angle(x, y) > 0", "y > 0", "holds"),
        ("angle(x, y) > 0", "y >= 0", "fails"),
        ("abs(angle(x, y)) < 0.786", "abs(y) < x", "holds"),
        ("abs(angle(x, y)) < 0.78", "abs(y) < x", "fails"),
        ("x > 0", "0 < angle(x, y) < 1.5", "holds"),
        ("x^2 + y^2 >= 2*x*y - 1e-6", "abs(x) < 99 and abs(y) < 99", "unknown"),
    ],
)
def test_functions(test, given, status, monkeypatch):
    monkeypatch.setattr(search, "MOST_BISECTIONS", 40)
    rule = rule_of(f"if {test}: right else: left")
    verdict = check_rule(rule, given, "right")
    assert (verdict.status, bool(verdict)) == (status, status == "holds")
    if status == "fails":
        assert_real(rule, verdict)


def test_too_many_cases_are_unknown_and_prune_nothing_live(monkeypatch):
    task = Task.flat(24, CHOICE.outputs)
    signs = " + ".join(f"2*(s{i} > 0)" for i in range(24))
    rule = parse_rule(f"if 22.5 < {signs} < 23.5: right else: left", task)
    monkeypatch.setattr(effort, "MOST_OPERATIONS", 50_000)
    verdict = check_rule(rule, "", "left")
    assert (verdict.status, verdict.holds, verdict.action) == ("unknown", False, None)
    assert "too many cases" in verdict.message
    assert without_dead_parts(rule) == rule


def test_bounds_spare_the_cases_of_a_long_sum():
    sizes = " + ".join(f"abs(s{i})" for i in range(40))
    rule = parse_rule(f"if {sizes} > 40: right else: left", Task.flat(40, CHOICE.outputs))
    assert check_rule(rule, " and ".join(f"-1 <= s{i} <= 1" for i in range(40)), "left").holds


def test_an_equality_that_no_float_meets_still_gets_its_counterexample():
    verdict = check_rule(rule_of(STEP), "x = 0.1 and x + y = 0.3 and y - z = 0.2", "left")
    assert verdict.counterexample == pytest.approx((0.1, 0.2, 0))


@pytest.mark.parametrize(
    ("text", "given", "then", "words"),
    [
        (STEP, "x > 0 and x <= 0", "left", "No state within the observation bounds"),
        (STEP, "z > 2", "left", "z lies between -1 and 2"),
        (STEP, "1 > 2", "left", "No state meets"),
        (STEP, "w > 0", "left", "'given', column 1: There is no feature 'w'"),
        (STEP, "", "lefft", "Did you mean left"),
        (STEP, "", "2", "numbered from -1 to 1"),
        (STEP, "", "x > 0", "discrete"),
        (STEP, "", "", "the text ends"),
        (STEP, "", "x", "There is no action 'x'"),
        (STEP, "", "left right", "'left' is an action. Join it"),
        (BOILER, "", "ful", "Did you mean full"),
        (STEP, "", "move > 0", "move is a choice"),
        (STEP, "x^2 + y^2 < 1 and x + y > 1.5", "left", "No state"),
        (BOILER, "1 < count < 2", "full", "No state"),
        (BOILER, "burner == low", "full", "no feature 'burner'"),
        (BOILER, "", "off", "Several outputs have 'off'. Write burner == off"),
        (BOILER, "", "burner == hot", "no action 'hot'"),
        (BOILER, "", "lid", "Say what an output does"),
        (SPRING, "", "x > 0", "Bound an output"),
        (SPRING, "", "w > 0", "The outputs are u, v"),
    ],
)
def test_bad_statements(text, given, then, words):
    (answer,) = rerun_checks(rule_of(text), [(given, then)])
    assert isinstance(answer, StatementError)
    assert words in str(answer)


def test_only_one_hot_states_count_for_a_discrete_observation(inline):
    task = describe(EnvSpec("FrozenLake-v1", time_feature=True), inline).task
    text = "if s0 + s1 > 1.5: a0 elif s2 + s16 > 1.5: a1 else: a2"
    rule = parse_rule(text, task)
    assert check_rule(rule, "", "not a0").holds
    *one_hot, time = check_rule(rule, "", "a2").counterexample
    assert (one_hot, time > 0.5) == (np.eye(16)[2].tolist(), True)
    assert without_dead_parts(rule) == parse_rule("if s2 + s16 > 1.5: a1 else: a2", task)


def test_a_decoded_observation_has_only_the_states_of_its_table():
    space = replace(Part.discrete(3), table=((0, 0), (0, 1), (1, 0)))
    features = (Feature.category("row", 2), Feature.category("column", 2))
    task = replace(CHOICE, features=features, observation=Codec((space,)))
    rule = parse_rule("if row and column: left elif row: stay else: right", task)
    assert check_rule(rule, "", "not left").holds and check_rule(rule, "s1 = 1", "right").holds
    assert check_rule(rule, "", "right").counterexample == (0, 0, 1)
    assert without_dead_parts(rule) == parse_rule("if row: stay else: right", task)


@pytest.mark.parametrize("name", [path.stem for path in sorted(SAMPLES.glob("*.shapline"))])
def test_the_releases_saved_checks_keep_their_answers(name):
    project = load_project(SAMPLES / f"{name}.shapline")
    expected = json.loads((SAMPLES / "expected.json").read_text())[name]["checks_hold"]
    verdicts = rerun_checks(project.chosen.rule, project.checks)
    assert [each.status for each in verdicts] == ["holds" if e else "fails" for e in expected]


def test_checks_follow_new_names():
    old = rule_of(BOILER)
    hour, water, lid, tariff, count = PLANT.features
    tariff = replace(tariff, name="in", values=("dear", "mid price", "cheap"))
    features = (hour, replace(water, name="abs"), replace(lid, name="door"), tariff, count)
    outputs = (Choice("heat", ("idle", "on", "max")), *PLANT.outputs[1:])
    quantities = (old.quantities[0], replace(old.quantities[1], name="gap"))
    task = replace(PLANT, features=features, outputs=outputs)
    new = replace(old, task=task, quantities=quantities)
    check = (
        "tariff not in (usual, dear, 1) or tariff = cheap and abs(water)>shortfall and LID",
        "(full or low) and burner!=off and fan == off or valve < shortfall",
    )
    renamed = renamed_check(check, old, new)
    assert renamed == (
        'in not in ("mid price", cheap, 1) or in = dear and abs(abs)>gap and door',
        "(max or heat == on) and heat!=idle and fan == off or valve < gap",
    )
    before, after = parse_statement(*check, old), parse_statement(*renamed, new)
    assert (before.given, before.then) == (after.given, after.then)


def test_renaming_leaves_what_is_no_name():
    old = Task.flat([Feature("x"), Feature("y y")], [Choice("move", ("x", "stay"))])
    new = Task.flat([Feature("y y"), Feature("x")], [Choice("go", ("go", "if"))])
    check = ('2*X+"y y" > 1 and z > 0', "x or action != (stay or 0) and x > 0")
    expected = ('2*"y y"+x > 1 and z > 0', 'go or action != ("if" or 0) and "y y" > 0')
    assert renamed_check(check, old, new) == expected


def test_the_exact_solver_agrees_with_highs_on_small_integers():
    random = np.random.default_rng(0)
    found = 0
    for _ in range(150):
        rows, strict = random.integers(-2, 3, (5, 4)), random.random(5) < 0.5
        constraints = [
            Constraint(Affine({i: Fraction(w) for i, w in enumerate(row) if w}, Fraction(b)), s)
            for (*row, b), s in zip(rows.tolist(), strict.tolist(), strict=True)
        ]
        bounds = {0: (None, None), 1: (Fraction(1), None), 2: (Fraction(-1), Fraction(1))}
        point = solve(constraints, bounds, effort.Effort())
        ends = [(None, None), (1, None), (-1, 1), (0, 1)]
        other = linprog([0, 0, 0, -1], np.c_[-rows[:, :3], strict], rows[:, 3], bounds=ends)
        assert (point is not None) == (other.success and -other.fun > 1e-7)
        if point:
            totals = rows.astype(object) @ [*point.values(), 1]
            assert (totals >= 0).all() and (totals[strict] > 0).all()
            found += 1
            total = Affine({0: Fraction(1), 1: Fraction(-2), 2: Fraction(1)})
            (span,) = ranges([total], constraints, bounds, effort.Effort())
            for way, end in zip((1, -1), span, strict=True):
                best = linprog([way, -2 * way, way], -rows[:, :3], rows[:, 3], bounds=ends[:3])
                assert (end and end.value) == (
                    pytest.approx(way * best.fun) if best.success else None
                )
    assert 25 < found < 125


@pytest.mark.parametrize(
    ("text", "pruned"),
    [
        ("if x > 1: left elif x > 2: stay else: right", "if x > 1: left else: right"),
        ("if z <= 2: left else: right", "left"),
        ("if x > 0: left elif z > 5: right else: left", "left"),
        (SCORES, "highest of: left: -x, right: x"),
        (f"if x > 0: {SCORES} else: stay", "if x > 0: right else: stay"),
        ("if x^2 < 0 or abs(z) > 2: left else: right", "right"),
        (
            "let a = x let b = y let c: if z > 3: a else: b\nif c > 0: left else: right",
            "let b = y let c = b\nif c > 0: left else: right",
        ),
        (
            BOILER.replace("not lid", "target < 40").replace("lid or", "hour > 23 or 1 > 0 or"),
            BOILER.replace("    elif shortfall > 0 and not lid: low\n", "").replace(
                "if lid or 2*count > 5: on else: off", "on"
            ),
        ),
        ("if x > 0: left elif x >= 0: stay else: right",) * 2,
    ],
)
def test_dead_parts_go(text, pruned):
    assert without_dead_parts(rule_of(text)) == rule_of(pruned)


def test_a_check_can_be_cancelled():
    with Job() as job, pytest.raises(Cancelled):
        job.cancel()
        check_rule(rule_of(STEP), "x > 1", "right")


@pytest.mark.parametrize("threshold", [20, 45, 1000])
def test_wide_inequalities_are_decided_as_highs_decides_them(threshold):
    rows = np.random.default_rng(0).integers(1, 4, (2, 40)) * np.resize([[1, 1, -1]], (2, 40))
    weights = [{i: Fraction(w) for i, w in enumerate(row)} for row in rows.tolist()]
    constraints = [Constraint(Affine(own, Fraction(-threshold)), True) for own in weights]
    point = solve(constraints, dict.fromkeys(range(40), (-1, Fraction(2, 3))), effort.Effort())
    other = linprog(np.zeros(40), -rows, [-threshold - 1e-6] * 2, bounds=(-1, 2 / 3))
    assert (point is not None) == other.success
    if point:
        assert (rows.astype(object) @ list(point.values()) > threshold).all()
        assert all(-1 <= value <= Fraction(2, 3) for value in point.values())


@pytest.mark.parametrize("given", ["s0 > 0", "0.01 <= s{} <= 0.9", "s{} == 0.7"])
def test_the_work_of_a_failing_check_grows_with_the_features(given, monkeypatch):
    spent, spend = {}, effort.Effort.spend

    def count(self, operations):
        spent[n] = spent.get(n, 0) + operations
        spend(self, operations)

    monkeypatch.setattr(effort.Effort, "spend", count)
    for n in (20, 200):
        task = Task.flat([Feature(f"s{i}", "", -1.0, 1.0) for i in range(n)], CHOICE.outputs)
        total = " + ".join(f"{1 + i % 7 / 10}*s{i}" for i in range(n))
        rule = parse_rule(f"if {total} > {0.8 * n}: left\nelse: stay", task)
        parts = dict.fromkeys(given.format(i) for i in range(n))
        assert check_rule(rule, " and ".join(parts), "stay").status == "fails"
    assert spent[200] < 15 * spent[20]
