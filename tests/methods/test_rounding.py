"""Rounding leaves numbers that a person can read, and keeps what the rule does."""

import numpy as np
import pytest

from shapline.engine.methods.rounding import rounded
from shapline.engine.methods.trees import choice, matrix_of
from shapline.engine.rules.model import Rule, terms
from shapline.engine.rules.parse import parse_rule
from shapline.engine.tasks.naming import unnamed_amounts, unnamed_choice
from shapline.engine.tasks.task import Task

STATES = np.random.default_rng(0).normal(size=(500, 3))


def test_shifting_scores_leaves_no_float_residue():
    task, random = Task.flat(3, [unnamed_choice(4)]), np.random.default_rng(1)
    for _ in range(100):
        root = choice([0, 1, 2, 3], random.normal(size=(4, 4)))
        short = rounded(root, task.outputs, STATES, 0.02)
        assert all(float(f"{number:.6e}") == number for number in matrix_of(short, 3).flat)
        same = Rule.of(root, task).act(STATES) == Rule.of(short, task).act(STATES)
        assert same.mean() >= 0.98


@pytest.mark.parametrize("discrete", [True, False])
def test_a_term_that_is_too_small_to_act_is_left_out(discrete):
    task = Task.flat(3, [unnamed_choice(2)] if discrete else unnamed_amounts(1))
    form = "s0 - 2*s1 + 4e-09*s2 + 0.5"
    root = (
        parse_rule(f"if {form} > 0: a1\nelse: a0" if discrete else f"a0 = {form}", task)
        .trees[0]
        .root
    )
    assert terms(rounded(root, task.outputs, STATES, 0.001)) == 3


def test_a_tiny_term_stays_if_it_decides_a_state_at_rest():
    task, states = Task.flat(3, [unnamed_choice(2)]), np.vstack([np.zeros(3), STATES])
    root = parse_rule("if s0 - 2*s1 + 1e-09 > 0: a1\nelse: a0", task).trees[0].root
    assert Rule.of(rounded(root, task.outputs, states, 0.02), task).act(states[:1]) == [[1]]
