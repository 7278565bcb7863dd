from dataclasses import replace

import numpy as np
import pytest

from shapline.engine.insight.colours import action_colour
from shapline.engine.insight.columns import most_read
from shapline.engine.insight.dragging import plainest, shifted, turned
from shapline.engine.insight.flips import Ruler, smallest_flips
from shapline.engine.insight.importance import used_by_agent, used_by_rule
from shapline.engine.insight.linear import LinearCases, heights
from shapline.engine.insight.maps import disagree, grid, remoteness
from shapline.engine.insight.pieces import borders
from shapline.engine.insight.preimages import preimages
from shapline.engine.insight.reasons import compare_reasons
from shapline.engine.insight.slices import Slice
from shapline.engine.rules.formulas import Inequality, Sum
from shapline.engine.rules.model import Action, Branch, Highest, Rule
from shapline.engine.rules.parse import parse_rule
from shapline.engine.rules.text import format_rule
from shapline.engine.shapley.explanation import Explanation
from shapline.engine.tasks.features import Feature
from shapline.engine.tasks.outputs import Amount, Choice
from shapline.engine.tasks.policy import Oracle
from shapline.engine.tasks.task import Task

NUMBERS = [Feature(f"s{i}", low=-2, high=2) for i in range(3)]
BOX = Task.flat(NUMBERS, [Choice("action", ("a0", "a1", "a2"))])
RAW = Ruler.of(BOX, None)
PIXEL, EDGE = np.array([0.01, 0.01]), np.array([2.0, 2.0])
FLAT = Slice(BOX, (0, 1), np.zeros(3))

BOILER = Task.flat(
    [
        Feature("hour", "", 0, 24),
        Feature("water", "C", 0, 100),
        Feature("mode", "", 0, 2, ("eco", "away", "boost")),
    ],
    [Choice("burner", ("off", "low", "full")), Amount("valve", "", -1, 1)],
)
BOILER_RULE = """
let target:
    if 7 <= hour < 22:
        62
    else:
        48
let shortfall = target - water
burner:
    if shortfall > 6 and not mode == away:
        full
    else:
        off
valve = clip(0.1*hour - 1)
"""
# Linear case by case, so their borders and flips are exact.
PIECEWISE = [
    "s0 > 0.3 and s1 + s2 < 0.4 or not s1 > -1",
    "abs(s0 - 0.2) + 2*abs(s1) > 1.1",
    "max(s0, s1 - 0.5) - min(s2, 0.3*s0) > 0.6",
    "s0 + 0.7*sign(s1 - 0.1) + 0.5*(s2 > 0.4) > 0.2",
]


def random_rule(random):
    forms = [Sum.of(enumerate(random.normal(size=3)), random.normal() / 2) for _ in range(5)]
    inner = Branch(Inequality(forms[1], "<="), Action(2), Highest((0, 1, 2), tuple(forms[2:])))
    return Rule.of(Branch(Inequality(forms[0]), Action(1), inner), BOX)


def split(test, task=BOX):
    return parse_rule(f"if {test}:\n  a1\nelse:\n  a0", task)


def distances_to(sections, points):
    """From each point to the nearest segment."""
    found = []
    for start, end in (section.corners for section in sections):
        along = ((points - start) @ (end - start) / ((end - start) @ (end - start))).clip(0, 1)
        found.append(np.linalg.norm(start + along[:, None] * (end - start) - points, axis=1))
    return np.min(found, axis=0)


@pytest.mark.parametrize("case", [*range(5), *PIECEWISE[:3]])
def test_sections_are_where_the_action_changes_and_nowhere_else(case):
    rule = split(case) if case in PIECEWISE else random_rule(np.random.default_rng(case))
    plane, points = Slice(BOX, (0, 1), np.full(3, 0.1)), grid(-EDGE, EDGE, 200)
    sections, actions = plane.sections(rule, 0, -EDGE, EDGE), rule.act(plane.states(points))
    actions, cells = actions.reshape(200, 200), points.reshape(200, 200, 2)
    changes = np.vstack(
        [cells[1:][np.diff(actions, axis=0) != 0], cells[:, 1:][np.diff(actions, axis=1) != 0]]
    )
    assert distances_to(sections, changes).max() < 0.07
    for section in sections:
        assert section.border.test.form.over(plane.states(section.corners)) == pytest.approx(
            0, abs=5e-3
        )
        for point in np.linspace(*section.corners, 7)[1:-1]:
            assert np.linalg.norm(changes - point, axis=1).min() < 0.05


@pytest.mark.parametrize("seed", range(5))
def test_planes_lie_on_their_borders_within_the_box(seed):
    random = np.random.default_rng(seed)
    plane, high = Slice(BOX, (1, 2, 0), np.zeros(3)), np.array([3, 1, 2.0])
    sections = plane.sections(random_rule(random), 0, -high, high)
    assert sections
    for section in sections:
        states = plane.states(section.corners)
        assert section.border.test.form.over(states) == pytest.approx(0, abs=1e-9)
        assert (np.abs(section.corners) <= high + 1e-9).all()
    (half,) = [s for s in plane.sections(split("s0 > 0 and s1 > 1"), 0, -high, high) if s.line[2]]
    assert sorted(set(half.corners[:, 0].round(9))) == [1, 3]


def test_borders_go_through_quantities_and_bands_and_follow_the_output():
    rule, low, high = parse_rule(BOILER_RULE, BOILER), np.array([0, 30.0]), np.array([24, 70.0])
    plane = Slice(BOILER, (0, 1), np.zeros(3))
    sections = plane.sections(rule, 0, low, high)
    ends = sorted(
        np.sort(section.corners, axis=0).round(1).ravel().tolist() for section in sections
    )
    steps = [[0, 42, 7, 42], [7, 42, 7, 56], [7, 56, 22, 56], [22, 42, 22, 56], [22, 42, 24, 42]]
    assert ends == steps
    assert not plane.sections(rule, 1, low, high)

    top = next(section for section in sections if (section.corners[:, 1].round() == 56).all())
    assert "shortfall > 4 and" in format_rule(shifted(rule, top, np.array([9, 58]), PIXEL))
    morning = next(section for section in sections if (section.corners[:, 0].round() == 7).all())
    assert "5 <= hour < 22" in format_rule(shifted(rule, morning, np.array([5, 50]), PIXEL))

    banded = Slice(BOILER, (2, 1), np.array([12.0, 0, 0]))
    sections = banded.sections(rule, 0, np.array([-0.5, 30]), np.array([2.5, 70]))
    assert [s.corners.mean(axis=0).round(6).tolist() for s in sections] == [[0, 56], [2, 56]]
    assert not any(section.turns for section in sections)
    assert banded.states(np.array([[0.6, 40], [7, 40]]))[:, 2].tolist() == [1, 2]


def test_a_curve_has_no_border_to_drag_unless_it_is_held():
    rule = split("s0^2 + s1 > 1 and s1 > 0")
    assert [s.line.tolist() for s in FLAT.sections(rule, 0, -EDGE, EDGE)] == [[0, 1, 0]] * 2
    (section,) = Slice(BOX, (2, 1), np.array([0.5, 0, 0])).sections(rule, 0, -EDGE, EDGE)
    assert section.corners[:, 1] == pytest.approx(0.75)


def test_a_diagonal_plane_cuts_a_cube_in_a_hexagon():
    plane = Slice(BOX, (0, 1, 2), np.zeros(3))
    (section,) = plane.sections(split("s0 + s1 + s2 > 0"), 0, -np.ones(3), np.ones(3))
    assert np.sort(section.corners) == pytest.approx(np.tile([-1, 0, 1], (6, 1)), abs=1e-9)


def test_the_flip_of_one_test_is_the_projection_on_its_plane():
    ruler = replace(RAW, scales=np.array([1, 0.5, 1]))
    together, alone = smallest_flips(split("3*s0 + 8*s1 > 1"), 0, np.zeros(3), ruler)
    assert together.distance == pytest.approx(1 / 5, rel=1e-5)
    assert together.state == pytest.approx([3 / 25, 2 / 25, 0], rel=0.04)
    assert alone.distance == pytest.approx(1 / 4, rel=1e-5)
    assert alone.state == pytest.approx([0, 1 / 8, 0], rel=0.04)


@pytest.mark.parametrize("seed", range(45))
def test_no_sampled_state_flips_sooner(seed):
    random = np.random.default_rng(seed)
    rule, state = random_rule(random), random.uniform(-2, 2, 3)
    rule = rule if seed < 25 else split(PIECEWISE[seed % 4])
    action = rule.act(state[None])[0, 0]
    along = np.repeat(np.eye(3), 4000, axis=0) * random.uniform(-4, 4, (12_000, 1))
    samples = random.uniform(-2, 2, (60_000, 3)), (state + along).clip(-2, 2)
    for flip, tried in zip(smallest_flips(rule, 0, state, RAW), samples, strict=True):
        distances = np.linalg.norm(tried - state, axis=1)[rule.act(tried)[:, 0] != action]
        assert (flip is None) == (not len(distances))
        if flip:
            assert flip.distance - 1e-6 <= distances.min() < flip.distance + 0.25
            assert rule.act(flip.state[None])[0, 0] == flip.value != action and flip.exact
            assert np.linalg.norm(flip.state - state) <= 1.04 * flip.distance
            assert (np.abs(flip.state) <= 2).all()


def test_flips_respect_bounds_ties_and_switches():
    zero = np.zeros(3)
    assert smallest_flips(split("s0 > 2"), 0, zero, RAW) == (None, None)
    assert smallest_flips(split("s0 >= 2"), 0, zero, RAW)[0].state.tolist() == [2, 0, 0]
    assert smallest_flips(split("s0 > 0"), 0, zero, RAW)[0].distance < 1e-6
    assert smallest_flips(split("s0 + s1 > 3"), 0, zero, RAW)[1] is None
    assert smallest_flips(parse_rule("a1", BOX), 0, zero, RAW) == (None, None)

    ruler = Ruler.of(BOX, np.array([[0, 0.1, 0.7], [1, 0.3, 0.7]]))
    assert smallest_flips(split("s0 > 0.5"), 0, zero, ruler)[0].state.tolist() == [1, 0, 0]
    assert smallest_flips(split("s2 > 0.5"), 0, zero, ruler) == (None, None)


def test_a_flip_weighs_a_category_against_a_number_through_quantities():
    rule, state = parse_rule(BOILER_RULE, BOILER), np.array([12, 50, 0.0])
    ruler = replace(Ruler.of(BOILER, None), scales=np.array([4, 4, 1.0]))
    assert smallest_flips(rule, 0, state, ruler)[0].state.tolist() == [12, 50, 1]
    together, alone = smallest_flips(rule, 0, np.array([12, 59, 1.0]), ruler)
    assert together.distance == pytest.approx(np.hypot(1, 3 / 4), rel=1e-5) and alone is None
    night, _ = smallest_flips(rule, 0, np.array([8, 50, 0.0]), ruler)
    assert night.distance == pytest.approx(1 / 4, rel=1e-5) and night.state[0] < 7
    assert smallest_flips(rule, 1, state, ruler)[0].distance == pytest.approx(2 / 4, rel=1e-5)


def test_a_curved_rule_gets_a_near_flip_that_is_not_called_exact():
    state = np.array([0.3, 0.4, 0])
    together, alone = smallest_flips(split("s0^2 + s1^2 > 1"), 0, state, RAW)
    assert together.distance == pytest.approx(0.5, rel=0.01) and not together.exact
    assert alone.distance == pytest.approx(0.91**0.5 - 0.4, rel=0.01)


def test_a_continuous_output_flips_where_it_changes_sign():
    task = Task.flat(NUMBERS, [Amount("a0", low=-1, high=1)])
    rule = parse_rule("if s1 > 1:\n  a0 = -1\nelse:\n  a0 = clip(2*s0 + 1)", task)
    for state, distance in (([0, 0, 0], 0.5), ([1, 0.8, 0], 0.2)):
        flip, _ = smallest_flips(rule, 0, np.array(state), RAW)
        assert flip.distance == pytest.approx(distance, rel=1e-5) and flip.value < 0


def test_a_drag_writes_few_digits_and_changes_nothing_else():
    rule, plane = split("0.523*s0 + s1 + 0.193*s2 > 0.0014"), FLAT
    (border,) = plane.sections(rule, 0, -EDGE, EDGE)
    moved = shifted(rule, border, np.array([0, 0.30417]), PIXEL)
    assert "if 0.523*s0 + s1 + 0.193*s2 > 0.3:" in format_rule(moved)
    assert shifted(rule, border, np.array([0, 0.002]), PIXEL) == rule
    pivot = np.array([0, 0.0014])
    moved = turned(rule, border, plane, pivot, np.array([1, 0.8031]), PIXEL)
    assert "if -0.8*s0 + s1 + 0.193*s2 > 0.0014:" in format_rule(moved)
    upright = turned(rule, border, plane, pivot, np.array([0.001, -1]), PIXEL)
    assert upright.features_used == (0, 2) and upright.act([[1, 0, 0]]) == [1]
    assert [plainest(value, 0.02) for value in (0.01, 0.987, -1234.56)] == [0, 1, -1234.56]


@pytest.mark.parametrize("seed", range(5))
def test_any_border_lands_under_the_pointer(seed):
    random = np.random.default_rng(seed)
    rule, plane = random_rule(random), Slice(BOX, (2, 1), random.normal(size=3))
    sections = plane.sections(rule, 0, -EDGE, EDGE)
    assert sections
    for border in sections:
        pivot, point = random.normal(size=(2, 2))
        for edited, on in (
            (shifted(rule, border, point, PIXEL), [point]),
            (turned(rule, border, plane, pivot, point, PIXEL), [pivot, point]),
        ):
            assert parse_rule(format_rule(edited), BOX) == edited
            own = next(each for each in borders(edited, 0) if _same(each, border.border))
            (case,) = LinearCases(edited, plane.held, plane.axes).of(own.test.form)
            misses = np.abs(heights(case.line, np.array(on))) / np.hypot(*case.line[:2])
            assert misses.max() < 4 * PIXEL[0]


def _same(first, second):
    return (first.path[:-1], {*first.actions}) == (second.path[:-1], {*second.actions})


class FirstTwo(Oracle):
    task = Task.flat(NUMBERS, [Amount("a0"), Amount("a1")])

    def scores(self, states):
        return states[:, :2]


def informative_for(rule, states):
    nothing = np.zeros((*states.shape, rule.task.n_scores))
    return compare_reasons(rule, Explanation(states, nothing, nothing[0, 0], nothing[:, 0]))[0].rule


def test_a_correlated_feature_is_informative_and_not_used():
    states = np.random.default_rng(0).normal(size=(1500, 3))
    states[:, 1] = states[:, 0] + 0.2 * states[:, 1]
    rule = split("s0 > 0")
    assert used_by_rule(rule, 0, states).tolist() == [1, 0, 0]
    assert used_by_agent(FirstTwo(), 1, states) == pytest.approx([0, 1, 0], abs=1e-9)
    shares = informative_for(rule, states)
    assert shares[1] > 0.3 and shares[2] < 0.05
    assert not used_by_rule(parse_rule("a1", BOX), 0, states).any()
    assert not informative_for(parse_rule("a1", BOX), states).any()


def test_remoteness_grows_away_from_the_states_and_from_their_slice():
    states = np.random.default_rng(0).normal(size=(2000, 20))
    points, task = np.array([[0, 0], [8, 0.0]]), Task.flat(20, BOX.outputs)
    near, far = remoteness(Slice(task, (0, 1), np.zeros(20)), points, states)
    assert near < 0.3 and far > 4
    assert remoteness(Slice(task, (0, 1), np.full(20, 3.0)), points, states)[0] > 2


def test_each_output_uses_only_what_its_own_tree_reads():
    random = np.random.default_rng(0)
    states = np.c_[random.uniform((0, 30), (24, 70), (300, 2)), random.integers(3, size=300)]
    rule = parse_rule(BOILER_RULE, BOILER)
    assert used_by_rule(rule, 0, states).min() > 0.05
    assert used_by_rule(rule, 1, states).tolist() == [1, 0, 0]


def test_one_state_of_an_unbounded_output_is_judged_by_the_range_seen():
    seen, agent = np.array([[-5, 0], [5, 1.0]]), np.zeros((1, 2))
    assert disagree(FirstTwo.task, agent, agent + 0.5, seen).tolist() == [[False, True]]


def test_no_two_actions_share_a_colour():
    assert len({action_colour(score) for score in range(200)}) == 200


VISITED = np.random.default_rng(0).normal(size=(500, 3)) * (1, 10, 0.1)


def along(definitions, test="u > 0.4 and v < 1"):
    return parse_rule(f"{definitions}\nif {test}: a1 else: a0", BOX)


@pytest.mark.parametrize(
    ("definitions", "axes"),
    [
        ("let u = s0 + 0.1*s1\nlet v = s0 - 8*s2", (3, 4)),
        ("let u = s0 + 0.1*s1\nlet v = u - 8*s2", (4, 3)),
        ("let u = s0 + 0.1*s1\nlet v = s2", (3, 0)),
        ("let u = s0^2 - 0.1*s1\nlet v = min(s0, 1) + 5*s2", (3, 4)),
    ],
)
def test_a_preimage_has_the_values_on_the_axes(definitions, axes):
    rule, plane, points = along(definitions), Slice(BOX, axes, np.zeros(3)), grid(-EDGE, EDGE, 12)
    states, found = preimages(plane, rule, 0, points, VISITED)
    assert found.all()
    assert rule.columns(states)[:, axes] == pytest.approx(points, abs=0.01)
    assert (plane.decisions(rule, 0, points) == rule.act(states)[:, 0]).all()


def test_a_preimage_keeps_to_a_circle_and_owns_up_to_what_no_state_has():
    angles = np.linspace(-np.pi, np.pi, 500)
    visited = np.c_[np.cos(angles), np.sin(angles), VISITED[:, 0]]
    rule, points = along("let u = angle(s0, s1)\nlet v = abs(s2)"), grid(-EDGE, EDGE, 12)
    states, found = preimages(Slice(BOX, (3, 4), np.zeros(3)), rule, 0, points, visited)
    assert (found == (points[:, 1] > 0)).all()
    assert np.hypot(*states[found, :2].T) == pytest.approx(1, abs=0.2)


def test_a_border_within_a_definition_cannot_be_turned_to_read_a_later_quantity():
    rule = along("let u:\n  if s0 > 0.2: 1 else: 0\nlet v = s1 + s2")
    sections = Slice(BOX, (0, 4), np.zeros(3)).sections(rule, 0, -EDGE, EDGE)
    assert {each.border.path[0]: each.turns for each in sections} == {
        "quantities": False,
        "trees": True,
    }


def test_a_feature_is_not_put_against_a_quantity_that_restates_it():
    rule = along("let u = 1 - s0", "u > 0.5")
    assert most_read(rule, 0, np.array([9.0, 1, 2])) == [3, 2, 1, 0]


@pytest.mark.parametrize("text", ["a1", "highest of:\n  a0: 0\n  a1: s0 + 9"])
def test_in_a_masked_task_forbidding_the_action_flips_it(text):
    task = BOX.with_masks()
    rule, state = parse_rule(text, task), np.array([0.0, 0, 0, 1, 1, 1])
    flip, _ = smallest_flips(rule, 0, state, Ruler.of(task, None))
    assert flip.state.tolist() == [0, 0, 0, 1, 0, 1] and flip.value == 0
