"""Rounding leaves numbers that a person can read, and keeps what the rule does."""

import numpy as np
import pytest

from shapline.engine.core.signature import Signature
from shapline.engine.methods.rounding import rounded
from shapline.engine.methods.trees import choice, matrix_of, terms
from shapline.engine.rules.model import Rule
from shapline.engine.rules.parse import parse_rule

STATES = np.random.default_rng(0).normal(size=(500, 3))


def test_shifting_scores_leaves_no_float_residue():
    signature, random = Signature.unnamed(3, 4, True), np.random.default_rng(1)
    for _ in range(100):
        root = choice([0, 1, 2, 3], random.normal(size=(4, 4)))
        short = rounded(root, signature, STATES, 0.02)
        assert all(float(f"{number:.6e}") == number for number in matrix_of(short, 3).flat)
        same = Rule(root, signature).act(STATES) == Rule(short, signature).act(STATES)
        assert same.mean() >= 0.98


@pytest.mark.parametrize("discrete", [True, False])
def test_a_term_that_is_too_small_to_act_is_left_out(discrete):
    signature = Signature.unnamed(3, 2 if discrete else 1, discrete)
    form = "s0 - 2*s1 + 4e-09*s2 + 0.5"
    root = parse_rule(
        f"if {form} > 0: a1\nelse: a0" if discrete else f"a0 = {form}", signature
    ).root
    assert terms(rounded(root, signature, STATES, 0.001)) == 3


def test_a_tiny_term_stays_if_it_decides_a_state_at_rest():
    signature, states = Signature.unnamed(3, 2, True), np.vstack([np.zeros(3), STATES])
    root = parse_rule("if s0 - 2*s1 + 1e-09 > 0: a1\nelse: a0", signature).root
    assert Rule(rounded(root, signature, states, 0.02), signature).act(states[:1]) == [1]
