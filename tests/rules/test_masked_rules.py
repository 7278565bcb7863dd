"""What a rule does where an action is not allowed. test_compiled_exports.py has the exports."""

import json

import numpy as np
import pytest

from shapline.engine.checks.proofs import check_rule
from shapline.engine.checks.pruning import without_dead_parts
from shapline.engine.insight.flips import Ruler, smallest_flips
from shapline.engine.rules.document import read_document, to_document
from shapline.engine.rules.model import Action, Branch
from shapline.engine.rules.parse import parse_rule
from shapline.engine.tasks.features import Feature
from shapline.engine.tasks.outputs import Choice
from shapline.engine.tasks.task import Task

TASK = Task.flat([Feature("x", "", -1, 1)], [Choice("action", ("a", "b", "c"))]).with_masks()
LIST = "if x > 0: c\nelif x > -0.5: b\nelse: a"
NESTED = "if x > 0:\n    if x > 0.5: c\n    else: a\nelse: b"
SCORES = "highest of:\n    a: x\n    b: x + 1\n    c: x + 2"


def preferences(node, row):
    """Every action that the row's tests lead to, most wanted first."""
    if isinstance(node, Branch):
        first = preferences(node.then, row) if node.test.at(row) else []
        return first + preferences(node.otherwise, row)
    if isinstance(node, Action):
        return [node.action]
    ranked = sorted(zip(node.actions, node.scores, strict=True), key=lambda p: -p[1].at(row))
    return [action for action, _ in ranked]


@pytest.mark.parametrize(
    ("text", "state", "action", "leaf"),
    [
        (LIST, [1, 1, 1, 1], "c", 0),
        (LIST, [1, 1, 1, 0], "b", 1),
        (LIST, [1, 1, 0, 0], "a", 2),
        (LIST, [-1, 0, 1, 1], "b", 2),
        (LIST, [1, 0, 0, 0], "a", 2),
        (NESTED, [1, 1, 1, 0], "a", 1),
        (NESTED, [0.2, 0, 1, 1], "b", 2),
        (SCORES, [0, 1, 1, 0], "b", 0),
        (SCORES, [np.nan, 0, 1, 1], "b", 0),
    ],
)
def test_a_forbidden_action_is_passed_over(text, state, action, leaf):
    rule, states = parse_rule(text, TASK), np.array([state] * 20, float)
    assert TASK.action_text(rule.act_on(state)) == TASK.action_text(rule.act(states)[0]) == action
    assert rule.leaves_reached(0, states)[0] == leaf


def test_it_takes_the_first_allowed_of_its_preferences(masked_rules, states_for):
    for rule in masked_rules:
        states = states_for(rule, 40)
        for row, action in zip(rule.columns(states).tolist(), rule.act(states), strict=True):
            assert rule.act_on(row[: states.shape[1]]) == action.tolist()
            for output, given in enumerate(action):
                flags = rule.task.mask_columns(output)
                order = [*preferences(rule.tree_of(output).root, row), *range(len(flags))]
                assert given == next((a for a in order if row[flags[a]]), 0)


def test_the_nearest_flip_is_among_the_allowed_actions():
    rule = parse_rule("highest of:\n    a: 0.25\n    b: x\n    c: 5", TASK)
    flip, _ = smallest_flips(rule, 0, np.array([0.2, 1, 1, 0]), Ruler.of(TASK, None))
    assert flip.value == 1
    np.testing.assert_allclose(flip.state, [0.25, 1, 1, 0], atol=0.01)


def test_json_keeps_the_mask(masked_rules):
    for rule in [parse_rule(LIST, TASK), *masked_rules]:
        document = to_document(rule, None)
        assert document["version"] == 2
        assert read_document(json.dumps(document), "rule.json")[0] == rule


@pytest.mark.parametrize(
    ("text", "given", "then", "status"),
    [
        (LIST, "x > 0", "c", "fails"),
        (LIST, "x > 0 and can_c", "c", "holds"),
        (LIST, "not can_a", "not a", "holds"),
        (LIST, "x < -0.5", "not b", "fails"),
        (LIST, "x > 0 and can_b", "not a", "holds"),
        (NESTED, "x > 0", "not b", "fails"),
        (SCORES, "", "c", "fails"),
        (SCORES, "can_b", "not a", "holds"),
        (SCORES, "not can_c", "b", "fails"),
    ],
)
def test_checks_cover_every_mask(text, given, then, status):
    assert check_rule(parse_rule(text, TASK), given, then).status == status


@pytest.mark.parametrize(
    ("text", "pruned"),
    [
        (SCORES, SCORES),
        ("if x > -2: c else: b", "if x > -2: c else: b"),
        ("if x > 0: c\nelif x > 0.5: b\nelse: a", "if x > 0: c\nelif x > 0.5: b\nelse: a"),
        ("if x > 2: c else: b", "b"),
    ],
)
def test_what_a_mask_can_reach_is_not_dead(text, pruned):
    assert without_dead_parts(parse_rule(text, TASK)) == parse_rule(pruned, TASK)
