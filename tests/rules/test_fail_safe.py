"""A missing, non-finite or out-of-range input gives the safe values, wherever the rule goes."""

import math
from dataclasses import replace

import numpy as np
import pytest

from shapline.engine.checks.proofs import check_rule
from shapline.engine.checks.pruning import without_dead_parts
from shapline.engine.exports.formats import preview_rule
from shapline.engine.insight.branches import branch_uses
from shapline.engine.rules.document import read_document
from shapline.engine.rules.memory import unstacked
from shapline.engine.rules.parse import RuleSyntaxError, parse_rule
from shapline.engine.rules.rule_file import RuleFile
from shapline.engine.rules.sentences import sentences
from shapline.engine.rules.text import format_rule
from shapline.engine.tasks.features import Feature
from shapline.engine.tasks.outputs import Amount, Choice
from shapline.engine.tasks.task import Task

NAN = math.nan
TASK = Task.flat(
    [Feature("room", "°C", 0, 45), Feature("sun"), Feature("spare"), Feature.category("door", 2)],
    [Choice("heater", ("off", "low", "high")), Amount("fan", "", 0, 100)],
)
DECLARED = '#: valid = {"room": [5, 40]}\n#: safe = {"heater": "low", "fan": 30}\n'
BODY = "heater: if room + sun < 20 and not door: high else: off\nfan = total(sun)"
RULE = parse_rule(DECLARED + BODY, TASK)


@pytest.mark.parametrize(
    ("state", "action"),
    [
        ([5, 1, 0, 0], [2, 1]),
        ([40, 1, 0, 0], [0, 1]),
        ([5, 1, NAN, 0], [2, 1]),
        ([4.999, 1, 0, 0], [1, 30]),
        ([40.001, 1, 0, 0], [1, 30]),
        ([NAN, 1, 0, 0], [1, 30]),
        ([9, math.inf, 0, 0], [1, 30]),
        ([9, 1, 0, 2], [1, 30]),
    ],
)
def test_it_acts_on_a_fault_in_what_is_read_or_given_a_range(state, action):
    for count in (1, 40):
        assert RULE.act(np.array([state] * count)).tolist() == [action] * count
    assert RULE.step([state], [[]]) == [action]


def test_memory_starts_afresh_after_it():
    states = np.array([[9, sun, 0, 0] for sun in (1, 2, NAN, 4, 5)])
    memory = []
    stepped = [RULE.step([state], [memory])[0][1] for state in states.tolist()]
    assert stepped == RULE.act_along(states, np.array([5]))[:, 1].tolist() == [1, 3, 30, 4, 9]


def test_sequences_and_steps_agree(guarded_rules, states_for):
    for rule in (rule for rule in guarded_rules[:30] if rule.cells):
        states, memory = states_for(rule, 40), []
        stepped = [rule.step([state], [memory])[0] for state in states.tolist()]
        np.testing.assert_allclose(rule.act_along(states, np.array([40])), stepped, 1e-9, 1e-9)


def test_it_forgets_earlier_frames_too():
    task = Task.flat([Feature("x")], [Amount("u")]).with_frames(2)
    rule = parse_rule('#: safe = {"u": -1}\nu = rate(x)', task)
    frames, lengths = np.array([[1], [3], [NAN], [7], [8]]), np.array([5])
    for policy, states in ((rule, task.framed(frames, lengths)), (unstacked(rule), frames)):
        assert policy.act_along(states, lengths).ravel().tolist() == [0, 2, -1, 0, 1]


def test_it_reads_back_from_text_and_json(guarded_rules):
    for rule in guarded_rules[:18]:
        assert parse_rule(format_rule(rule), rule.task).shape == rule.shape
        assert read_document(preview_rule(rule, "json"), "rule.json")[0].shape == rule.shape


def test_a_file_in_aliases_is_as_wide_as_its_fail_safe():
    file = RuleFile.of(
        '#: valid = {"s3": [0, null]}\n#: safe = {"a0": "a2"}\nif s0 > 0: a0 else: a1'
    )
    rule = file.rule(file.own_task())
    assert rule.act(np.array([[1, 0, 0, 0], [1, 0, 0, -1]])).tolist() == [[0], [2]]
    assert '"version": 2' in preview_rule(rule, "json")


def test_it_is_said_and_is_no_branch():
    assert sentences(RULE)[-1].text.endswith(
        "Above all, as a fail-safe, set heater to low and set fan to 30 if room, sun or door is "
        "missing or not finite; or if room is below 5 °C or above 40 °C; or if door is below 0 or "
        "above 1. Memory then starts afresh."
    )
    states = RULE.wide.at_start(np.array([[9.0, 0, 0, 0], [1, 0, 0, 0]]))
    assert [use.steps for use in branch_uses(RULE, states)] == [1, 0, 1]
    assert "Fail-safe" in preview_rule(RULE, "latex")


def test_checks_and_pruning_keep_to_it():
    assert check_rule(RULE, "room > 40", "heater == low and fan == 30")
    verdict = check_rule(RULE, "room + sun < 20 and not door", "heater == high")
    assert verdict.action == (1, 30)
    assert without_dead_parts(RULE) == RULE


def test_the_python_export_takes_a_missing_input():
    module = {}
    exec(preview_rule(RULE, "python"), module)
    assert module["act"]([9, None, 0, 0]) == module["act"]([9]) == (1, [30])


@pytest.mark.parametrize("format", ["python", "c", "st", "matlab"])
def test_without_one_an_export_says_what_nan_does(format):
    source = preview_rule(replace(RULE, fail_safe=None), format)
    words = " ".join(word for word in source.split() if word not in "*#%")
    assert "every input NaN gives heater = off, fan = nan." in words


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ('"room"', '"rom"', "Line 1.*Did you mean room"),
        ('"low"', '"lwo"', "Line 2.*'lwo'"),
        ("[5, 40]", "[40, 5]", "lowest first"),
        ("[5, 40]", "[5,5, 40]", "valid takes"),
        ("[5, 40]", "[NaN, 40]", "valid takes"),
        ("[5, 40]", '[5, 40], "room": [0, 1]', "given twice"),
        ("[5, 40]", '[5, 40], "s0": [0, 1]', "two valid ranges"),
        (', "fan": 30', "", "fan has none"),
        ("30", "101", "fan is a number from 0 to 100"),
    ],
)
def test_a_mistake_is_named(old, new, reason):
    with pytest.raises(RuleSyntaxError, match=reason):
        parse_rule(DECLARED.replace(old, new) + BODY, TASK)
