"""Two features on a circle, whatever their names, and the slices that stay on it."""

import numpy as np
import pytest

from shapline.engine.insight.circles import find_circles
from shapline.engine.insight.maps import grid
from shapline.engine.insight.preimages import preimages
from shapline.engine.insight.slices import Slice
from shapline.engine.rules.parse import parse_rule
from shapline.engine.tasks.outputs import Choice
from shapline.engine.tasks.task import Task

RANDOM = np.random.default_rng(0)
ANGLES, SPEEDS = RANDOM.uniform(-np.pi, np.pi, 500), RANDOM.normal(size=500)
STATES = np.column_stack([np.cos(ANGLES), np.sin(ANGLES), SPEEDS])
TASK, CIRCLES = Task.flat(3, [Choice("action", ("a0", "a1"))]), find_circles(STATES)
EDGE = np.array([1.5, 1.5])
POINTS = grid(-EDGE, EDGE, 30)


@pytest.mark.parametrize(("turn", "noise"), [(1, 0), (0.03, 0), (1, 0.02)])
def test_a_circle_is_found_anywhere_and_from_any_arc(turn, noise):
    x, y = 10 + 3 * np.cos(turn * ANGLES), -4 + 3 * np.sin(turn * ANGLES)
    states = np.column_stack([y, SPEEDS, x]) + np.random.default_rng(1).normal(0, noise, (500, 3))
    (circle,) = find_circles(states.astype(np.float32).astype(float))
    assert circle.pair == (0, 2)
    assert (*circle.centre, circle.radius) == pytest.approx((-4, 10, 3), abs=0.02)


def test_lines_clouds_corners_and_constants_are_no_circles():
    others = [2 * SPEEDS + 1, SPEEDS + 1e-3 * ANGLES, 1e6 * ANGLES, SPEEDS**2, SPEEDS > 0]
    assert find_circles(np.column_stack([SPEEDS, *others, ANGLES > 0, 0 * SPEEDS])) == ()
    assert find_circles(STATES[:1]) == ()


def test_the_feature_that_is_not_shown_follows_round_its_half():
    plane = Slice(TASK, (1, 2), np.array([-0.6, 0.8, 0]), CIRCLES)
    possible = plane.possible(POINTS)
    assert (possible == (np.abs(POINTS[:, 0]) <= 1)).all()
    cos, sin, _ = plane.states(POINTS)[possible].T
    assert sin == pytest.approx(POINTS[possible, 0]) and cos == pytest.approx(-np.sqrt(1 - sin**2))
    curved = parse_rule("if s0 + s2 > 0: a1 else: a0", TASK)
    assert (plane.decisions(curved, 0, POINTS)[possible] == (cos + POINTS[possible, 1] > 0)).all()
    assert plane.sections(curved, 0, -EDGE, EDGE) == []
    (line,) = plane.sections(parse_rule("if s2 > 0.5: a1 else: a0", TASK), 0, -EDGE, EDGE)
    assert line.corners == pytest.approx(np.array([(-1, 0.5), (1, 0.5)]), abs=0.01)


def test_with_both_shown_there_is_only_the_ring():
    plane = Slice(TASK, (0, 1), np.array([1.0, 0, 0]), CIRCLES)
    assert np.hypot(*POINTS[plane.possible(POINTS)].T) == pytest.approx(1, abs=0.1)
    assert np.hypot(*plane.states(POINTS)[:, :2].T) == pytest.approx(1)
    lines = plane.sections(parse_rule("if s0 > 0.6: a1 else: a0", TASK), 0, -EDGE, EDGE)
    assert [line.corners[:, 1].mean() for line in lines] == pytest.approx([-0.8, 0.8], abs=0.01)


def test_along_a_quantity_the_states_are_on_the_circle():
    rule = parse_rule("let lean = s1 + 0.5*s2\nif lean > 0 and s0 > 0: a1 else: a0", TASK)
    plane = Slice(TASK, (3, 2), np.array([1.0, 0, 0]), CIRCLES)
    states, found = preimages(plane, rule, 0, POINTS, STATES)
    sines = POINTS[:, 0] - 0.5 * POINTS[:, 1]
    assert found[np.abs(sines) < 0.95].all() and not found[np.abs(sines) > 1.01].any()
    assert states[found, 1] == pytest.approx(sines[found], abs=0.01)
    assert np.hypot(*states[found, :2].T) == pytest.approx(1, abs=0.002)
