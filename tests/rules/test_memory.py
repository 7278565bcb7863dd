"""previous, rate, smooth and total, against closed forms. Exports are in test_compiled_exports."""

import json
from dataclasses import replace

import numpy as np
import pytest

from shapline.engine.checks.proofs import check_rule
from shapline.engine.checks.pruning import without_dead_parts
from shapline.engine.checks.renaming import renamed_check
from shapline.engine.checks.statements import StatementError
from shapline.engine.core.errors import ShaplineError
from shapline.engine.rules.document import read_document, to_document
from shapline.engine.rules.formulas import Recall
from shapline.engine.rules.memory import narrowed, remembered, unstacked
from shapline.engine.rules.parse import RuleSyntaxError, parse_rule
from shapline.engine.rules.quantity_names import with_quantity_names
from shapline.engine.rules.sentences import sentences
from shapline.engine.rules.text import format_rule
from shapline.engine.tasks.features import Feature
from shapline.engine.tasks.outputs import Amount, Choice
from shapline.engine.tasks.task import Task

LEVEL = Task.flat([Feature("x", "m")], [Amount("u", "V")])
ROOM = Task.flat(
    [Feature("temp", "°C"), Feature("gear", "", 0, 1, ("low", "high"))],
    [Choice("burner", ("off", "on"))],
)
HYSTERESIS = "if temp < 19 or (previous(burner) == on and temp < 21): on else: off"
K = np.arange(30.0)


def stepped(rule, states):
    memory = []
    return np.array([rule.step([state], [memory])[0] for state in states.tolist()])


@pytest.mark.parametrize(
    ("formula", "x", "wanted"),
    [
        ("previous(x)", K + 5, np.maximum(K + 4, 5)),
        ("previous(previous(2*x + 1))", K, 2 * np.maximum(K - 2, 0) + 1),
        ("rate(x)", 7 + 3 * (0.1 * K), 3.0 * (K > 0)),
        ("rate(rate(x))", (0.1 * K) ** 2, np.minimum(K, 2)),
        ("total(x)", K, 0.1 * K * (K + 1) / 2),
        ("total(rate(x))", np.cos(K), np.cos(K) - 1),
        ("smooth(x, 1/4)", 2 + 3.0 * (K > 0), 5 - 3 * 0.75**K),
        ("0.5*previous(u) + x", 1 + 0 * K, 2 + 0.5**K),
    ],
)
def test_each_function_has_its_closed_form_in_every_episode(formula, x, wanted):
    rule = parse_rule(f'#: period = 0.1\n#: initial = {{"u": 4}}\nu = {formula}', LEVEL)
    np.testing.assert_allclose(stepped(rule, np.c_[x])[:, 0], wanted, atol=1e-9)
    twice = rule.act_along(np.c_[np.tile(x, 2)], np.array([30, 30]))
    np.testing.assert_allclose(twice[:, 0], np.tile(wanted, 2), atol=1e-9)
    assert rule.act(np.c_[x[:1]])[0, 0] == pytest.approx(wanted[0])


def test_the_previous_output_gives_hysteresis():
    states = np.c_[[20, 18, 20, 22, 20, 18, 20], np.zeros(7)]
    rule = parse_rule(HYSTERESIS, ROOM)
    assert stepped(rule, states)[:, 0].tolist() == [0, 1, 1, 0, 0, 1, 1]
    assert rule.act_along(states, np.array([6, 1]))[:, 0].tolist() == [0, 1, 1, 0, 0, 1, 0]
    taken = np.ones((7, 1))
    assert rule.act_along(states, np.array([7]), taken)[:, 0].tolist() == [0, 1, 1, 0, 1, 1, 1]
    lit = parse_rule(f'#: initial = {{"burner": "on"}}\n{HYSTERESIS}', ROOM)
    assert stepped(lit, states)[0, 0] == 1


def test_sequences_steps_and_the_wide_rule_agree(memory_rules, states_for):
    assert len(memory_rules) > 20
    for rule in memory_rules:
        states, wide = states_for(rule, 24), rule.wide
        assert not wide.rule.cells and narrowed(wide.rule, rule.task, wide.cells) == rule
        wanted = np.vstack([stepped(rule, states[:9]), stepped(rule, states[9:])])
        for taken in (None, wanted):
            got = rule.act_along(states, np.array([9, 15]), taken)
            np.testing.assert_allclose(got, wanted, 1e-7, 1e-9, err_msg=format_rule(rule))


def test_columns_for_a_search():
    cells = [Recall.total(Recall.rate(0, 0.5), 0.5), Recall.of_output(0, -1)]
    got = remembered(cells, np.c_[[3.0, 4, 6, 9, 8]], np.array([3, 2]), np.c_[K[:5]])
    assert got.T.tolist() == [[0, 1, 3, 0, -1], [-1, 0, 1, -1, 3]]


def test_counts_and_sentences_with_units():
    text = "#: period = 0.002\nlet e = 1 - x\nlet d = smooth(rate(e), 0.1!)\n"
    rule = parse_rule(f"{text}if total(e) > 2 and previous(u) < 3: u = e + 2*d else: u = 0", LEVEL)
    assert (rule.terms, rule.width, rule.period) == (10, 2, 0.002)
    assert "smooth(rate(gap), 0.1!)" in format_rule(with_quantity_names(rule, {"e": "gap"}))
    assert [sentence.text for sentence in sentences(rule)][1:] == [
        "Let d, in m/s, be the smoothed value (factor 0.1) of the change per second in e.",
        "If the time integral of e is above 2 m·s and the previous u is below 3 V, "
        "set u, in V, to e plus 2 times d.",
        "Otherwise, set u to 0 V. A step takes 0.002 s. "
        "Take it that u was 0 V before the first step.",
    ]


def test_the_new_words_are_still_good_names():
    task = Task.flat([Feature("rate"), Feature("previous"), Feature("a0")], [Amount("total")])
    text = "let smooth = rate(rate)\n\ntotal = previous + previous(previous) + total(smooth)"
    rule = parse_rule(f"{text} + previous(total) + previous(a0)", task)
    assert text in format_rule(rule)
    assert stepped(rule, np.array([[1, 10, 100], [3, 20, 200]]))[:, 0].tolist() == [120, 252]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("if smooth(temp) > 0: on else: off", "factor above 0 and at most 1"),
        ("if smooth(temp, 2) > 0: on else: off", "factor above 0 and at most 1"),
        ("if smooth(temp, temp) > 0: on else: off", "factor above 0 and at most 1"),
        ("if rate(temp, 2) > 0: on else: off", "rate takes 1 argument"),
        ("if rate(burner) > 0: on else: off", r"can read previous\(burner\)"),
        ("if previous(burner) == hot: on else: off", "no action 'hot'"),
        ("if previous(temp): on else: off", r"previous\(temp\) is not a flag"),
        ("#: period = 1,5\non", "period takes the seconds"),
        ("#: period = 2 ms\non", "period takes the seconds"),
        ("#: period = 0\non", "Line 1, column 13: period takes the seconds"),
        ('\n#: initial = {"burner": "hot"}\non', "Line 2, column 14: There is no action 'hot'"),
        ('#: initial = {"fan": 0}\non', "no output 'fan'"),
        ("if " + "+".join(f"rate({i}*temp)" for i in range(300)) + " > 0: on else: off", "256"),
    ],
    ids=lambda value: value[:30],
)
def test_mistakes_are_named(text, words):
    with pytest.raises(RuleSyntaxError, match=words):
        parse_rule(text, ROOM)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"factor": 0.5', '"factor": 0', "factor"),
        (', "factor": 0.5', "", "factor must be given for smooth"),
        ('"output": 0', '"output": 1', "output must be a whole number from 0 to 0"),
        ('"period": 2', '"period": -2', "period"),
        ('{"u": 0}', '{"u": "off"}', "u is a number"),
    ],
)
def test_damaged_json_is_named(old, new, words):
    rule = parse_rule(
        "#: Period=2 s  # The logger's.\r\nu = smooth(rate(x), 0.5) + previous(u)", LEVEL
    )
    text = json.dumps(to_document(rule, None))
    with pytest.raises(ShaplineError, match=words):
        read_document(text.replace(old, new), "rule.json")


def test_checks_take_remembered_values_as_free_and_say_so():
    rule = parse_rule(HYSTERESIS, ROOM)
    proved = check_rule(rule, "previous(burner) == on and temp < 20", "on")
    refuted = check_rule(rule, "temp < 20", "on")
    assert proved.holds and "free inputs" in proved.message
    assert "previous(burner) = off" in refuted.message and "free inputs" in refuted.message
    assert 19 <= refuted.counterexample[0] < 20 and refuted.counterexample[2] == 0
    with pytest.raises(StatementError, match=r"does not remember rate\(temp\)"):
        check_rule(rule, "rate(temp) > 0", "on")


def test_pruning_keeps_what_only_a_later_step_reaches():
    text = "let idle = temp\nlet t = temp\nif rate(t) > 1: on elif rate(t) > 2: on else: off"
    pruned = without_dead_parts(parse_rule(text, ROOM))
    assert pruned == parse_rule("let t = temp\nif rate(t) > 1: on else: off", ROOM)


def test_a_saved_check_follows_new_names():
    features = (Feature("T"), replace(ROOM.features[1], name="mode", values=("eco", "boost")))
    new = replace(ROOM, features=features, outputs=(Choice("heat", ("idle", "lit")),))
    check = "previous(burner) == on and previous(gear) in (low) and rate(temp) > 0", "off"
    assert renamed_check(check, ROOM, new) == (
        "previous(heat) == lit and previous(mode) in (eco) and rate(T) > 0",
        "idle",
    )


def test_a_rule_on_stacked_frames_is_its_own_text_on_one_frame(states_for):
    text = "if rate(temp) + previous(rate(temp)) > total(temp) or previous(previous(gear)) == low:"
    stacked = parse_rule(f"{text} on else: off", ROOM.with_frames(3))
    plain, states, lengths = unstacked(stacked), states_for(ROOM), np.array([25, 35])
    assert len(stacked.cells) == 1 and plain == parse_rule(format_rule(stacked), ROOM)
    assert (stacked.terms, stacked.width) == (plain.terms, plain.width)
    np.testing.assert_array_equal(
        stacked.act_along(stacked.task.framed(states, lengths), lengths),
        plain.act_along(states, lengths),
    )
