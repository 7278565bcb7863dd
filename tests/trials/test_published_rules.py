import numpy as np
import pytest

from shapline.engine.environments.make import describe
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.rules.formulas import Inequality, Sum
from shapline.engine.rules.model import Action, Branch, Rule
from shapline.engine.trials.published import boundary_of, in_raw_units


@pytest.mark.parametrize(
    ("relation", "actions", "sign"), [(">", (0, 2), 1), ("<", (0, 2), -1), (">", (2, 0), -1)]
)
def test_our_rule_is_put_in_the_papers_form(relation, actions, sign, inline):
    task = describe(EnvSpec("MountainCar-v0"), inline).task
    test = Inequality(Sum(((0, 1.0), (1, -50.0)), 0.25), relation)
    boundary = boundary_of(Rule.of(Branch(test, *map(Action, actions)), task))
    np.testing.assert_allclose(boundary, sign * np.array([0.02, -1, 0.005]))
    assert boundary_of(Rule.of(Branch(test, Action(0), Action(1)), task)) is None


def test_a_normalised_boundary_in_raw_units():
    states = np.random.default_rng(0).normal(size=(50, 2))
    raw = in_raw_units(np.array([0.35, -1, -0.3]), states, (states - [-0.5, 0]) / [0.5, 0.02])
    np.testing.assert_allclose(raw, np.array([0.7, -50, 0.05]) / 50)
