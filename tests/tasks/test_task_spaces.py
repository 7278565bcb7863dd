"""Which spaces are taken, and what is said when two tasks differ."""

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

from shapline.engine.core.errors import ShaplineError
from shapline.engine.tasks.codec import Misfit
from shapline.engine.tasks.matching import check_fits

ONE, TWO = Box(0, 1, (1,)), Box(0, 1, (2,))


@pytest.mark.parametrize(
    ("space", "words"),
    [
        (Box(0, 255, (84, 84, 3), np.uint8), "an image"),
        (Box(0, 255, (1, 18, 18), np.uint8), "an image"),
        (Box(0, 1, (3, 64, 64)), "an image"),
        (spaces.Text(8), "a Text space"),
        (spaces.Graph(TWO, None), "a Graph space"),
        (spaces.Sequence(TWO), "a Sequence space"),
        (spaces.OneOf([TWO, Discrete(2)]), "a OneOf space"),
        (Dict(), "an empty Dict"),
    ],
)
def test_an_unsupported_space_is_refused_by_its_key(space, words, info_of):
    with pytest.raises(ShaplineError) as refusal:
        info_of(Dict(speed=ONE, robot=Tuple([ONE, Dict(extra=space)])))
    assert f"observation['robot'][1]['extra'] of Plant is {words}" in str(refusal.value)


def test_an_unsupported_action_is_refused_by_its_key(info_of):
    with pytest.raises(ShaplineError, match=r"action\['say'\] of Plant is a Text space"):
        info_of(action=Dict(move=Discrete(2), say=spaces.Text(8)))


@pytest.mark.parametrize(("shape", "high"), [((4, 4), 2), ((5, 5), 255), ((7, 7, 3), 255)])
def test_a_small_integer_grid_is_no_image(shape, high, info_of):
    task = info_of(Dict(board=Box(0, high, shape, np.uint8))).task
    assert len(task.features) == np.prod(shape)
    assert all(feature.whole and feature.is_ordered for feature in task.features)


def test_one_hot_rows_are_gymnasiums_flattening(info_of):
    inner = Tuple([Discrete(3, start=-1), Box(-1, 1, (2, 2)), MultiBinary(2)])
    space = Dict(z=MultiDiscrete([2, 3], start=[5, 0]), a=inner, seed=0)
    task = info_of(space).task
    read, write = task.observation.reader(), task.observation.writer()
    for value in (space.sample() for _ in range(20)):
        flat, row = spaces.flatten(space, value), read(value)
        np.testing.assert_array_equal(task.one_hot(np.array([row]))[0], flat)
        np.testing.assert_array_equal(spaces.flatten(space, write(row)), flat)


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ({"mode": 1}, r"nothing at \['place'\]"),
        ({"mode": 3, "place": [0, 0]}, r"the value 3 at \['mode'\]"),
        ({"mode": 1, "place": 0.5}, r"shape \(\) at \['place'\]; its space says \(2,\)"),
    ],
)
def test_a_value_unlike_its_space_is_named_by_its_key(value, words, info_of):
    read = info_of(Dict(mode=Discrete(3), place=TWO)).task.observation.reader()
    with pytest.raises(Misfit, match=words):
        read(value)


def test_integer_actions_are_rounded_and_not_truncated(info_of):
    task = info_of(action=Box(-3, 3, (1,), np.int32)).task
    scores = np.array([[0.9], [-0.9], [1.4], [-1.6], [2.5], [7.0]])
    sent = task.sent(task.decide(scores))
    assert (sent.dtype, sent[:, 0].tolist()) == (np.int32, [1, -1, 1, -2, 3, 3])


@pytest.mark.parametrize(
    ("ours", "theirs", "words"),
    [
        ((Box(0, 1, (9,)),), (Box(0, 1, (8,)),), ["takes 9 inputs; Plant gives 8"]),
        ((Dict(a=ONE, b=TWO),), (Dict(a=ONE, b=ONE),), ["['b']", "Box(2)", "Box(1)"]),
        ((Dict(a=Discrete(3)),), (Dict(a=Discrete(4)),), ["['a']", "Discrete(3)", "Discrete(4)"]),
        ((Dict(a=ONE, b=ONE),), (Dict(a=ONE, c=ONE),), ["reads observation['b']", "['c']"]),
        ((Dict(a=ONE),), (Dict(a=ONE, c=TWO),), ["does not read observation['c']", "Box(2)"]),
        ((TWO, Discrete(3)), (TWO, Discrete(2)), ["has 3 discrete actions", "takes 2 discrete"]),
        ((TWO, TWO), (TWO, ONE), ["has 2 continuous outputs", "takes 1 continuous output"]),
        (
            (TWO, MultiDiscrete([3, 3])),
            (TWO, Dict(fan=Discrete(3), vent=Discrete(2))),
            ["has 3 discrete actions for output 1 (vent)", "takes 2 discrete actions"],
        ),
    ],
)
def test_a_mismatch_names_the_place_and_both_sizes(ours, theirs, words, info_of):
    with pytest.raises(ShaplineError) as refusal:
        check_fits(info_of(*ours).task, info_of(*theirs).task, "This rule", "Plant")
    assert [word for word in words if word not in str(refusal.value)] == []
