import pickle
import random
from contextlib import suppress
from dataclasses import replace
from math import atan2

import numpy as np
import pytest

from shapline.engine.core.errors import ShaplineError
from shapline.engine.core.limits import MAX_RULE_CHARACTERS, MAX_RULE_DEPTH, MAX_RULE_FORMULAS
from shapline.engine.rules.expressions import ExpressionReader
from shapline.engine.rules.formulas import AllOf, Among, Inequality, Sum
from shapline.engine.rules.model import Action, Branch, Formulas
from shapline.engine.rules.names import Scope, feature_indices
from shapline.engine.rules.parse import MAX_QUANTITIES, RuleSyntaxError, parse_rule
from shapline.engine.rules.released import Variable, task_of_version_1
from shapline.engine.rules.text import Notation, format_rule, format_sum, format_test
from shapline.engine.rules.tokens import Cursor
from shapline.engine.tasks.features import Feature
from shapline.engine.tasks.outputs import Amount, Choice
from shapline.engine.tasks.task import Task


def named(*names):
    return tuple(map(Feature, names))


def linear(*weights, constant=0.0):
    return Sum.of(enumerate(weights), constant)


def root(text, task):
    return parse_rule(text, task).trees[0].root


CAR = Task.flat(named("x", "speed"), [Choice("action", ("left", "coast", "right"))])
SWING = Task.flat(named("cos_angle", "sin_angle", "speed"), [Amount("torque", "", -2, 2)])
TWO_MOTORS = Task.flat(named("x"), [Amount("front"), Amount("rear")])
BOILER = Task.flat(
    [*named("hour", "water_C"), Feature.category("lid_open", 2)],
    [Choice("burner", ("off", "low", "full")), Amount("valve", "", 0, 1)],
)
PLANT = Task.flat(
    [
        *named("x", "y"),
        Feature("gear", "", 1, 3, ("low", "mid", "high")),
        Feature.category("wet", 2),
        Feature("n", whole=True),
    ],
    [Amount("u")],
)
MIXED = Task.flat(named("x"), [Amount("p"), Amount("q"), Choice("fan", ("0", "1", "p"))])
LAKE = task_of_version_1(
    [Variable(name) for name in ("start", "s1", "near goal", "state", "time_left")],
    [Variable("u")],
    discrete=False,
    first_state=5,
    time_feature=True,
)

BOILER_TEXT = """\
# boiler.py:Boiler
let target:
    if 7 <= hour < 22:
        62
    else:
        48
let shortfall = target - water_C

burner:
    if shortfall > 6:
        full
    elif shortfall > 0 and not lid_open:
        low
    else:
        off
valve = clip(0.08*shortfall + 0.2)
"""

PRINTED = [
    (BOILER, 14, BOILER_TEXT),
    (
        BOILER,
        3,
        "burner:\n    off\nvalve:\n"
        "    if lid_open:\n        0\n    else:\n        clip(hour - 1)\n",
    ),
    (
        MIXED,
        5,
        "p, q:\n    if x > 0:\n        p = 1\n        q = 0\n"
        "    else:\n        p = x\n        q = 2\n"
        "fan:\n    highest of:\n        0: 0\n        p: x\n",
    ),
    (LAKE, 4, 'u = 2*"near goal" - start + time_left + state\n'),
    (CAR, 3, "# Car-v0\nif 0.193*x - speed > 0.00004:\n    right\nelse:\n    left\n"),
    (
        CAR,
        4,
        "if x > 0.5:\n    coast\nelse:\n    highest of:\n"
        "        coast: 0\n        right: -2*speed - 0.4\n",
    ),
    (
        SWING,
        7,
        "if cos_angle > 0.8:\n    torque = clip(-9*sin_angle - 2*speed)\n"
        "elif speed > 0:\n    torque = 2\nelse:\n    torque = -2\n",
    ),
]


@pytest.mark.parametrize(("task", "terms", "text"), PRINTED)
def test_each_kind_of_leaf_prints_as_it_was_written(task, terms, text):
    rule = parse_rule(text, task)
    assert (format_rule(rule), rule.terms) == (text, terms)


def test_any_rule_reads_back_exactly(random_rules, linear_rules):
    for rule in random_rules + linear_rules:
        text = format_rule(rule).encode().decode()
        read = parse_rule(text, rule.task)
        assert (read, format_rule(read)) == (rule, text)


def test_indentation_is_not_needed(random_rules):
    for rule in random_rules[:100]:
        flat = "\r\n".join(line.strip(" ") for line in format_rule(rule).split("\n"))
        assert parse_rule(flat, rule.task) == rule


@pytest.mark.parametrize(
    "text",
    [
        "if 2*x - speed >= 0.5:\r\n\tright\r\nelse:\r\n\t\t left",
        "\ufeff  if 2×x − speed ≥ 0.5: right\n  else: left",
        "IF 2·X\u00a0–\u00a0Speed => .5: Right ELSE: LEFT",
        "if 2*s0 >= S1 + 5e-1:  # why\n  a2\n\n// or\nelse:\n  a0\n",
        "if 0.5 <= x*2 - speed then right else left",
        "if (2x - speed >= 1/2):\n  return right;\nelse:\n  return left;",
        "action:\n if 2!*x - speed >= 0.5!: 2 else: action = left",
        "if 2*(x - 0.25) + -speed >= 0\n  right\nelse\n  left",
        "```python\nif x + x\n   - speed >= 0.5:\n  “right”\nelse: 'left'\n```",
    ],
)
def test_what_people_type_means_the_same(text):
    wanted = Branch(Inequality(linear(2, -1, constant=-0.5), ">="), Action(2), Action(0))
    assert root(text, CAR) == wanted


def test_else_if_is_elif():
    text = "if x > 0: left\n{} speed < 1: coast\nelse: right"
    assert parse_rule(text.format("else if"), CAR) == parse_rule(text.format("elif"), CAR)


def test_outputs_come_in_any_order():
    wanted = Formulas((linear(constant=1), linear(2)))
    assert root("rear = clip(2*x), front = 1", TWO_MOTORS) == wanted


def test_clip_may_repeat_its_own_bounds():
    assert parse_rule("torque = clip(speed, -2, 2)", SWING) == parse_rule("a0 = s2", SWING)


def test_a_bare_alias_is_a_position_and_a_quoted_one_is_a_name():
    task = Task.flat(named("s1", "s2"), [Amount("u")])
    assert root('u = s1 + 2*"s1"', task) == Formulas((linear(2, 1),))


def test_a_bare_integer_is_the_environments_and_a_quoted_one_is_a_name():
    task = Task.flat(1, [Choice("action", ("20", "0", "-1"))], first_action=-1)
    leaves = [root(text, task).action for text in ("-1", "1", '"-1"', "20")]
    assert leaves == [0, 2, 2, 0]


@pytest.mark.parametrize(
    ("typed", "printed", "meaning"),
    [
        ("y - x", "y - x", lambda x, y, **_: y - x),
        ("-x**2 + y² + 3^2", "-x^2 + y^2 + 9", lambda x, y, **_: -(x**2) + y**2 + 9),
        ("2(x - y)²", "2*(x - y)^2", lambda x, y, **_: 2 * (x - y) ** 2),
        ("x*-3*y/2", "-1.5*x*y", lambda x, y, **_: -1.5 * x * y),
        ("(2x)*(y + 1)", "(2*x)*(y + 1)", lambda x, y, **_: 2 * x * (y + 1)),
        ("ABS(x) + sign(y)", "abs(x) + sign(y)", lambda x, y, **_: abs(x) + np.sign(y)),
        ("min(1,2,max(x, y))", "min(1, 2, max(x, y))", lambda x, y, **_: min(1, max(x, y))),
        ("angle(x, y)", "angle(x, y)", lambda x, y, **_: atan2(y + 0.0, x + 0.0)),
        ("0.3(gear = 1)", "0.3*(gear == low)", lambda gear, **_: 0.3 * (gear == 1)),
        ("(gear in [3, low])", "(gear in (low, high))", lambda gear, **_: gear != 2),
        ("(not gear in (1,2))", "(gear not in (low, mid))", lambda gear, **_: gear == 3),
        (
            "(n ≠ -1) + (gear > 2)",
            "(n != -1) + (gear > 2)",
            lambda n, gear, **_: int(n != -1) + (gear > 2),
        ),
        ("(2 > x >= 0)", "(0 <= x < 2)", lambda x, **_: 0 <= x < 2),
        ("(x > 0 and x < 1)", "(0 < x < 1)", lambda x, **_: 0 < x < 1),
        (
            "(not x > 0 or wet and y > 1)",
            "(not (x > 0) or (wet and y > 1))",
            lambda x, y, wet, **_: x <= 0 or (wet and y > 1),
        ),
        (
            "((x > 0 or wet) and (y) > 1)",
            "((x > 0 or wet) and y > 1)",
            lambda x, y, wet, **_: (x > 0 or wet) and y > 1,
        ),
        ("(n!=3!)*wet", "(n != 3)*wet", lambda n, wet, **_: (n != 3) * wet),
    ],
)
def test_a_formula_means_what_python_would(typed, printed, meaning, states_for):
    rule, states = parse_rule(f"u = {typed}", PLANT), states_for(PLANT)
    assert format_sum(rule.trees[0].root.outputs[0], rule) == printed
    wanted = [meaning(**dict(zip(PLANT.feature_names, s, strict=True))) for s in states.tolist()]
    np.testing.assert_allclose(rule.act(states)[:, 0], np.array(wanted, float), atol=1e-12)


def test_the_new_words_are_not_reserved():
    features = [*named("let", "abs", "rate", "x²"), Feature.category("in", 3)]
    task = Task.flat(features, [Choice("let", ("in", "let")), Amount("min")])
    text = (
        "let total = abs(abs) + let\n\nlet:\n    if in not in (0, 2):\n        let\n    else:\n"
        "        in\nmin = min(total, rate) + x²\n"
    )
    rule = parse_rule(text, task)
    assert format_rule(rule) == text
    assert rule.act(np.array([[1, -2, 5, 7, 1]])).tolist() == [[1, 10]]


def test_a_heading_ends_the_scores_above_it():
    text = "fan:\nhighest of:\np: x\n1: 0\np:\n3\nq:\nif x > 0: q = 1 else: 2"
    assert parse_rule(text, MIXED).act(np.array([[1.0], [-1.0]])).tolist() == [[3, 1, 2], [3, 2, 1]]


def test_states_are_counted_from_the_first_and_the_time_follows_them():
    rule = parse_rule("u = s0 + 2*s2 + 4*state + s4", LAKE)
    assert rule.act(np.array([[5, 0.5], [6, 0], [7, 0], [8, 0]])).ravel().tolist() == [1.5, 0, 2, 4]
    assert format_test(Among(0, (5, 6)), rule) == "state_2 in (start, 6)"


def test_a_quantity_gives_way_to_a_feature_that_takes_its_name():
    rule = parse_rule("let gap = x - 1\nlet gap_2 = gap + x\nfront = gap_2, rear = gap", TWO_MOTORS)
    renamed = replace(rule, task=replace(TWO_MOTORS, features=named("gap")))
    assert format_rule(renamed).startswith("let gap_3 = gap - 1\nlet gap_2 = gap_3 + gap\n")
    assert parse_rule(format_rule(renamed), renamed.task).shape == rule.shape


def test_features_are_listed_by_name_or_number():
    assert feature_indices(["SPEED", 0, "s1"], CAR) == (0, 1)
    assert feature_indices(["near goal", "s1"], LAKE) == (0,)
    with pytest.raises(ShaplineError, match="Did you mean speed"):
        feature_indices(["sped"], CAR)


@pytest.mark.parametrize(
    ("task", "text", "line", "column", "words"),
    [
        (CAR, "# Car-v0\n", 1, 1, "no rule"),
        (CAR, "if x > 0:\r\n  left\r\nelse:\r\n  rihgt", 4, 3, "Did you mean right"),
        (CAR, "if s2 > 0: left else: right", 1, 4, "x, speed"),
        (CAR, "if x > 0:\n  left", 1, 1, "no 'else'"),
        (CAR, "if x > 0:\n  if x > 1:\n    left\nelse:\n  right", 2, 3, "no 'else'"),
        (CAR, "if x*speed*x > 0: left else: right", 1, 11, "two parts"),
        (CAR, "if 1/x > 0: left else: right", 1, 5, "only by a number"),
        (CAR, "if x**3 > 0: left else: right", 1, 5, "square"),
        (CAR, "if x/0 > 0: left else: right", 1, 5, "zero"),
        (CAR, "if x > 1e999: left else: right", 1, 4, "too large"),
        (CAR, "if x > 0,5: left else: right", 1, 9, "0.5"),
        (CAR, "if x == 0: left else: right", 1, 6, ">="),
        (CAR, "if x: left else: right", 1, 5, "x is not a flag"),
        (CAR, "if x in (1, 2): left else: right", 1, 6, "category or a whole number"),
        (CAR, "if abs(x, 1) > 0: left else: right", 1, 4, "takes 1 argument,"),
        (CAR, "3", 1, 1, "from 0 to 2"),
        (CAR, "let speed = 1\nleft", 1, 5, "name of a feature"),
        (CAR, "let s1 = 1\nleft", 1, 5, "name of a feature"),
        (CAR, "let a = 1\nlet a = 2\nleft", 2, 5, "earlier quantity"),
        (CAR, "let a = b\nlet b = 2\nleft", 1, 9, "before its 'let'"),
        (CAR, "let if = 1\nleft", 1, 5, "in quotes"),
        (CAR, "let a = clip(x)\nleft", 1, 9, "min and max"),
        (CAR, "let gap = 1\nif gapp > 0: left else: right", 2, 4, "Did you mean gap"),
        (PLANT, "u = (gear == hihg)", 1, 14, "Did you mean high"),
        (PLANT, "u = (gear == 0)", 1, 14, "from 1 to 3"),
        (PLANT, "u = (n == 0.5)", 1, 11, "a whole number"),
        (PLANT, "if gear: u = 1 else: u = 0", 1, 8, "gear == high"),
        (BOILER, "valve = 1", 1, 1, "no tree for burner"),
        (BOILER, "burner: off\nburner: low", 2, 1, "already has a tree, on line 1"),
        (BOILER, "if hour > 1: off else: low", 1, 1, "heading.*'burner:'"),
        (BOILER, "burnr:\n  off", 1, 1, "Did you mean burner"),
        (BOILER, "burner, valve:\n  off", 1, 1, "tree of its own"),
        (BOILER, "burner:\n  if hour > 1:\n    off\nvalve = 1", 2, 3, "no 'else'"),
        (CAR, "if __import__('os').getpid() > 0: left else: right", 1, 4, "cannot call"),
        (CAR, 'if "x > 0: left', 1, 4, "never closed"),
        (CAR, "left\nright", 2, 1, "end of the rule"),
        (CAR, "left = 1", 1, 1, "discrete"),
        (SWING, "torque = clip(speed, -1, 1)", 1, 20, "-2 to 2"),
        (TWO_MOTORS, "front = 1", 1, 1, "no formula for rear"),
        (TWO_MOTORS, "front = 1\nfront = 2", 2, 1, "already"),
    ],
)
def test_a_fault_is_named_with_its_place(task, text, line, column, words):
    with pytest.raises(RuleSyntaxError, match=words) as caught:
        parse_rule(text, task)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.line, error.column) == (line, column)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("if x > 0: left else: " * (MAX_RULE_DEPTH + 1) + "right", "tests deep"),
        ("if " + "(" * 5000 + "x" + ")" * 5000 + " > 0: left else: right", "Brackets"),
        ("highest of:" + "\nleft: x" * (MAX_RULE_FORMULAS + 1), "formulas"),
        ("left" + " " * MAX_RULE_CHARACTERS, "characters"),
        ("if " + "not " * 5000 + "x > 0: left else: right", "16 deep"),
        ("if " + "abs(" * 5000 + "x" + ")" * 5000 + " > 0: left else: right", "Brackets"),
        ("if min(" + "x, " * 64 + "x) > 0: left else: right", "2 to 64"),
        ("".join(f"let q{i} = x\n" for i in range(MAX_QUANTITIES + 1)) + "left", "quantities"),
    ],
    ids=["depth", "brackets", "formulas", "size", "not", "calls", "arguments", "quantities"],
)
def test_limits(text, words):
    with pytest.raises(RuleSyntaxError, match=words):
        parse_rule(text, CAR)


def test_damaged_text_gives_a_placed_error_or_a_valid_rule(random_rules, linear_rules):
    dice, accepted = random.Random(0), 0
    for rule in random_rules[:50] + linear_rules[:50]:
        text = format_rule(rule)
        for _ in range(6):
            start = dice.randrange(len(text))
            end = dice.choice([start, start + 1, start + 9, len(text)])
            noise = dice.choice(
                ["", *"()\"'\\\n:=<*/-.e9#\0٣!^,", " not ", " if ", " else ", "1e400"]
            )
            with suppress(RuleSyntaxError):
                read = parse_rule(text[:start] + noise + text[end:], rule.task)
                assert parse_rule(format_rule(read), rule.task).shape == read.shape
                accepted += 1
    assert 25 < accepted < 400


def test_a_statement_reads_quantities_and_outputs_as_further_columns():
    scope = Scope.of(parse_rule(BOILER_TEXT, BOILER), outputs=True)
    text = "burner in (off, a2) and valve == shortfall"
    test = ExpressionReader(Cursor(text), scope, equalities=True).test()
    gap = Sum.of([(6, 1), (4, -1)])
    assert test == AllOf((Among(5, (0, 2)), Inequality(gap, ">="), Inequality(gap, "<=")))
    assert Notation(scope).test(test) == "burner in (off, full) and 0 <= valve - shortfall <= 0"
