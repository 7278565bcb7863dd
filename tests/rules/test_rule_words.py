"""Fixed numbers, sentences, units, places and the names of quantities."""

import json
from dataclasses import replace

import pytest

from shapline.engine.core.errors import ShaplineError
from shapline.engine.exports.formats import export_rule
from shapline.engine.exports.origin import Origin
from shapline.engine.opening.quantities import rename_quantities
from shapline.engine.rules.document import read_document, to_document
from shapline.engine.rules.model import leaves
from shapline.engine.rules.parse import parse_rule, parse_with_places, printed_places
from shapline.engine.rules.sentences import sentences
from shapline.engine.rules.text import format_rule, format_test
from shapline.engine.rules.units import column_units
from shapline.engine.tasks.features import Feature
from shapline.engine.tasks.outputs import Amount, Choice
from shapline.engine.tasks.task import Task

BOILER = Task.flat(
    [Feature("hour"), Feature("water_C", "°C"), Feature.category("lid_open", 2)],
    [Choice("burner", ("off", "low", "full")), Amount("valve", "", 0, 1)],
)
BOILER_RULE = """let target:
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
CART = Task.flat(
    [
        *(Feature("x", "m"), Feature("y", "m"), Feature("v", "m/s")),
        *(Feature("c", "", -1, 1), Feature("s", "", -1, 1)),
        Feature("gear", "", 0, 2, ("low", "mid", "high")),
        Feature("door", "", 0, 1, ("shut", "open")),
    ],
    [Choice("action", ("left", "stay", "right"))],
)


def said(text, task=CART):
    return [sentence.text for sentence in sentences(parse_rule(text, task))]


@pytest.mark.parametrize(
    ("typed", "printed"),
    [
        ("x > 0!", "x > 0!"),
        ("-3! < x", "x > -3!"),
        ("x + 2! > 0.5*y", "x - 0.5*y > -2!"),
        ("x > 0.5!*y + 1", "x - 0.5!*y > 1"),
        ("1!*x - 1!y > 2", "1!*x - 1!*y > 2"),
        ("x/2! + y/4 > 1", "0.5!*x + 0.25*y > 1"),
        ("2!*(x + 1) > y", "2!*x - y > -2!"),
        ("2*(x + 1!) > y", "2*x - y > -2!"),
        ("3!^2*x > 1/4!", "9!*x > 0.25!"),
        ("1! <= x < 2", "1! <= x < 2"),
        ("2! > 3!*x >= 0", "0 <= 3!*x < 2!"),
        ("2!*x > 1 and 2*x < 3", "2!*x > 1 and 2*x < 3"),
        ("2!*abs(x - 3) + max(y, 0!) > 1", "2!*abs(x - 3) + max(y, 0!) > 1"),
        ("(x + 0!)^2 + 2!*x*y > 1", "(x + 0!)^2 + 2!*x*y > 1"),
        ("0!*y + x > 1", "x > 1"),
    ],
)
def test_a_mark_stays_with_its_number(typed, printed):
    rule = parse_rule(f"if {typed}: left else: right", CART)
    assert format_test(rule.trees[0].root.test, rule) == printed
    assert format_rule(parse_rule(format_rule(rule), CART)) == format_rule(rule)
    assert rule == parse_rule(f"if {typed.replace('!', '')}: left else: right", CART)


def test_marks_say_which_numbers_are_fixed_and_code_ignores_them():
    text = "if x + 0.5!*v - 2*y > 0!: left else: right"
    marked, bare = parse_rule(text, CART), parse_rule(text.replace("!", ""), CART)
    assert marked.trees[0].root.test.form.fixed == {2, None}
    assert "if x + 0.5!*v - 2*y > 0!:" in export_rule(marked, "text", Origin()).decode()
    for format in ("python", "c", "latex"):
        assert export_rule(marked, format, Origin()) == export_rule(bare, format, Origin())


@pytest.mark.parametrize(
    ("version", "test"), [(1, "x - 2*y + 0.5!*v > 0!"), (2, "2!*abs(x - 3!) + y - 1!*v > 1")]
)
def test_json_keeps_marks(version, test):
    task = Task.flat(CART.features[:3], CART.outputs)
    document = to_document(parse_rule(f"if {test}: left else: right", task), None)
    assert document["version"] == version
    assert f"if {test}:" in format_rule(read_document(json.dumps(document), "rule.json")[0])


def test_the_boiler_in_words():
    assert said(BOILER_RULE, BOILER) == [
        "Let target be 62 °C if hour is from 7 up to 22; otherwise 48 °C.",
        "Let shortfall, in °C, be target minus water_C.",
        "If shortfall is above 6 °C, set burner to full.",
        "Otherwise, if shortfall is above 0 °C and lid_open is false, set burner to low.",
        "Otherwise, set burner to off.",
        "Set valve to 0.08 times shortfall plus 0.2, kept between 0 and 1.",
    ]


@pytest.mark.parametrize(
    ("test", "words"),
    [
        ("-x >= 2", "x is at most -2 m"),
        ("x < y", "x is below y"),
        ("x + 0.5*v >= 0.1", "x plus 0.5 times v is at least 0.1 m"),
        ("2*x > 1", "2 times x is above 1"),
        ("-y + x > 1", "x minus y is above 1 m"),
        ("abs(v) < 2", "the size of v is below 2 m/s"),
        ("abs(x) + y < 2", "the size of x, plus y is below 2 m"),
        ("abs(x + y) < 2", "the size of (x plus y) is below 2 m"),
        ("abs(x - 3) < 2", "the size of the difference between x and 3 m is below 2 m"),
        ("angle(c, s) > 1", "the angle with cosine c and sine s is above 1 rad"),
        ("angle(x, y) > 1", "the angle of the point (x, y) is above 1 rad"),
        ("v^2 > 4", "the square of v is above 4 (m/s)²"),
        ("min(x, 2) > y", "the smaller of x and 2 m is above y"),
        ("0 <= x <= 1", "x is from 0 m up to and including 1 m"),
        ("x < 1 and x > 0", "x is above 0 m but below 1 m"),
        ("x < 3 and door and 1 <= x < 2", "x is from 1 m up to 2 m and door is open"),
        ("x >= 2 and x > 1 and x > 2", "x is above 2 m"),
        ("not (0 <= x < 1)", "x is below 0 m or x is at least 1 m"),
        ("gear not in (low, mid)", "gear is neither low nor mid"),
        ("gear != high and not door", "gear is not high and door is shut"),
        ("door and (x > 1 or y > 1)", "door is open, and either x is above 1 m or y is above 1 m"),
        ("door and x > 1 or y > 1", "both door is open and x is above 1 m, or y is above 1 m"),
        ("x + 2*(gear == low) > 1", "x plus (2 if gear is low, else 0) is above 1 m"),
    ],
)
def test_a_test_in_words(test, words):
    assert said(f"if {test}: left else: right")[0] == f"If {words}, choose left."


def test_a_nested_branch_repeats_the_tests_that_lead_to_it():
    text = "if x > 0: if v > 1: left else: stay elif door: right else: highest of: left: v stay: 0"
    assert said(text) == [
        "If x is above 0 m and v is above 1 m/s, choose left.",
        "Otherwise, if x is above 0 m, choose stay.",
        "Otherwise, if door is open, choose right.",
        "Otherwise, choose whichever scores highest, or the first in a tie: "
        "left scores v; stay scores 0.",
    ]


def test_an_amount_is_said_as_it_is_sent():
    outputs = [Amount("push", "N", -2, 2), Amount("fans", "", 0, whole=True), Amount("aim", "m")]
    task = Task.flat(CART.features, outputs)
    text = "if door: push = 9, fans = 1.5, aim = -1 else: push = 1 - 3*v, fans = x*y, aim = 2*x"
    assert said(text, task) == [
        "If door is open, set push to 2 N; and set fans to 2; and set aim to -1 m.",
        "Otherwise, set push to 1 N minus 3 times v, kept between -2 N and 2 N; and set fans to "
        "the product of x and y, kept at 0 or above, rounded to a whole number; and set aim, in m, "
        "to 2 times x.",
    ]


def test_a_quantity_has_the_unit_of_its_unweighted_part_or_of_what_it_is_compared_with():
    text = """let ahead = x + 0.5*v  let limit = 2 + 0.1*x  let mixed = x + v
    let tilt = angle(c, s)  let scaled = 3*x
    if v > limit and 2*mixed + 2*scaled > 1: left else: right"""
    assert column_units(parse_rule(text, CART))[7:] == ("m", "m/s", "", "rad", "")


def test_any_rule_has_a_sentence_and_a_line_for_each_branch(random_rules, masked_rules):
    for rule in (*random_rules[:60], *masked_rules[:6]):
        first, places = len(rule.quantities), printed_places(rule)
        counts = [len(list(leaves(root))) for root in rule.roots]
        branches = [(i, leaf) for i in range(first, len(counts)) for leaf in range(counts[i])]
        words, lines = sentences(rule), format_rule(rule).split("\n")
        assert [(s.root, s.leaf) for s in words] == [(i, None) for i in range(first)] + branches
        assert all(s.text.isprintable() and s.text.endswith(".") for s in words)
        assert list(map(len, places.leaves)) == counts
        assert all(lines[line - 1].startswith("let ") for line in places.quantities)
        openings = (leaf.opening for root in places.leaves for leaf in root if leaf.opening)
        assert all(lines[line - 1].split()[0] in ("if", "elif", "else:") for line in openings)


def test_places_follow_the_rule_whatever_the_order_of_the_text():
    text = "# mine\nlet a = hour\nvalve = a\n + 1\nburner:\nif a > 1: low\nelse:\n\n  off\n"
    _, places = parse_with_places(text, BOILER)
    assert places.quantities == (2,)
    assert [[(leaf.lines, leaf.opening) for leaf in root] for root in places.leaves] == [
        [((2,), None)],
        [((6,), 6), ((9,), 7)],
        [((3, 4), None)],
    ]


def test_a_new_name_reaches_the_typed_text_the_checks_and_the_exports():
    text = "let left = x - 2!  # left\r\nlet b = 2left + left²\nif LEFT > b: left else: right"
    rule, checks = parse_rule(text, CART), [("left > 1 and b < 0", "not right")]
    new, typed, checks = rename_quantities(rule, {"left": "e1", "b": "the gap"}, text, checks)
    assert typed == (
        'let e1 = x - 2!  # left\r\nlet "the gap" = 2 e1 + e1²\nif e1 > "the gap": left else: right'
    )
    assert format_rule(parse_rule(typed, CART)) == format_rule(new)
    assert new.shape == rule.shape
    assert checks == (('e1 > 1 and "the gap" < 0', "not right"),)
    for format in ("text", "python", "c", "json", "latex"):
        assert b"e1" in export_rule(new, format, Origin())


def test_names_can_be_swapped_and_a_text_with_a_slip_follows():
    rule, names = parse_rule(BOILER_RULE, BOILER), {"target": "shortfall", "shortfall": "target"}
    renamed = rename_quantities(rule, names, "let shortfall = target - - # target")
    assert renamed.text == "let target = shortfall - - # target"
    assert replace(renamed.rule, quantities=rule.quantities) == rule


@pytest.mark.parametrize(
    ("names", "reason"),
    [
        ({"goal": "x"}, "no quantity 'goal'. It has 'target' and 'shortfall'"),
        ({"target": " "}, "needs a name"),
        ({"target": "Hour"}, "name of a feature"),
        ({"target": "s1"}, "name of a feature"),
        ({"target": "valve"}, "name of an output"),
        ({"target": "Shortfall"}, "another quantity"),
        ({"target": "a\nb"}, "one line"),
        ({"target": "x" * 81}, "at most 80"),
    ],
)
def test_a_bad_name_is_refused(names, reason):
    with pytest.raises(ShaplineError, match=reason):
        rename_quantities(parse_rule(BOILER_RULE, BOILER), names)
