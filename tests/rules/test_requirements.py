"""The language of requirements, on one episode that can be checked by eye."""

import numpy as np
import pytest
from scipy.stats import beta

from shapline.engine.requirements.bounds import clean_episodes, percent, upper_bound
from shapline.engine.requirements.language import (
    RequirementError,
    info_spelling,
    parse_requirement,
    renamed,
)
from shapline.engine.requirements.margins import Record, episode_margins
from shapline.engine.requirements.verify import distance
from shapline.engine.rollouts.info import info_numbers
from shapline.engine.tasks.features import Feature
from shapline.engine.tasks.outputs import Amount, Choice
from shapline.engine.tasks.task import Task


def task(water="water", lid="after", burner="burner", full="full"):
    features = (Feature(water), Feature.category(lid, 2))
    return Task.flat(features, [Choice(burner, ("off", full)), Amount("valve", "", 0, 1)])


NAN = np.nan
STATES = np.array([[10, 0], [14, 1], [19, 1], [17, 0], [12, 0]], float)
ACTIONS = np.array([[1, 0.5], [1, 0.25], [0, 1], [1, 0], [NAN, NAN]])
INFO = {"cost": np.array([NAN, 2, 3, 0, 4]), "water": np.array([NAN, NAN, NAN, NAN, 1])}


@pytest.mark.parametrize(
    ("text", "holds", "margin", "step"),
    [
        ("always water >= 10", True, 0, 0),
        ("always water > 10", False, 0, 0),
        ("never water < 10", True, 0, 0),
        ("always 11 <= water <= 16", False, -3, 0),
        ("always water > 13 after 1", False, -1, 4),
        ("always water > 13 while after", True, 1, 1),
        ("ALWAYS water ≥ 15 after step 2 while after", True, 4, 2),
        ("never after and water > 16", False, -3, 2),
        ("never burner == full while water > 15", False, None, 3),
        ("never off", False, None, 2),
        ("always valve <= 1 and water > 12.5 after 1", False, -0.5, 4),
        ("always abs(valve - previous(valve)) <= 0.75", False, -0.25, 3),
        ("always rate(water) > -4", False, -1, 4),
        ("always total(info.cost) <= 8", False, -1, 4),
        ("always info.cost < 3 or water > 11", True, 1, 4),
        ("never info.water", False, None, 4),
        ('finally info["water"] == true', True, 0, 4),
        ("eventually water > 18", True, 1, 4),
        ("eventually water > 18 within 1", False, -4, 1),
        ("eventually info.water within 2 steps", False, None, 4),
        ("finally water < 15", True, 3, 4),
        ("finally valve < 0.5", True, 0.5, 3),
        ("return >= -2.5", True, 9.5, 4),
        ("total(info.cost) <= 9", True, 0, 4),
        ("total(info.cost * valve) < 2", True, 0.25, 4),
        ("total(water) < 50", False, -10, 4),
        ("total(burner == full) <= 2", False, -1, 4),
        ("switches(burner) <= 12", True, 10, 4),
        ("switches(water > 15) == 2", True, 0, 4),
    ],
)
def test_margins(text, holds, margin, step):
    """The episode comes twice, and nothing of the first may reach the second."""
    info = {key: np.tile(values, 2) for key, values in INFO.items()}
    rows = (np.tile(each, (2, 1)) for each in (STATES, ACTIONS))
    record = Record(*rows, info, np.array([5, 5]), np.array([7.0, 7.0]))
    margins, steps = episode_margins(parse_requirement(text, task()), record)
    assert [(m > 0, distance(m)) for m in margins] == [(holds, margin)] * 2
    assert steps.tolist() == [step] * 2


@pytest.mark.parametrize(
    ("text", "words", "column"),
    [
        ("", "starts with always", 1),
        ("allways water > 1", "Did you mean always?", 1),
        ("always watr > 1", "Did you mean water?", 8),
        ("always water > 1 while aftr", "Did you mean after?", 24),
        ("never burner == ful", "Did you mean full?", 17),
        ("always water > 1 whle after", "Did you mean while?", 18),
        ("always cost < 1", "info.KEY", 8),
        ("finally water > 1 within 3", "goes with eventually", 19),
        ("always water > 1 after 2.5", "whole number of steps", 24),
        ("always water > 20,5", "20.5", 18),
        ("always 1 < 2", "reads no feature", 8),
        ("return > water", "one number", 10),
        ("total(water < 3", "')'", 16),
        ("never info.", "a key of info", 12),
        ("always " + "water > 1 and " * 200, "characters long", 1),
    ],
)
def test_faults(text, words, column):
    with pytest.raises(RequirementError) as raised:
        parse_requirement(text, task())
    assert words in raised.value.reason
    assert raised.value.column == column


def test_limits_to_draw():
    text = "always abs(2*water - 20) <= 4 and info.cost < 9 and water + valve > 0"
    limits = parse_requirement(text, task()).limits
    assert limits == (("water", 8), ("water", 12), ("info.cost", 9))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("always water>1 while after after 3", 'always "T °C">1 while lid after 3'),
        ("never burner == full and info.water > water", 'never heat == on and info.water > "T °C"'),
        ("switches( burner ) <= 3", "switches( heat ) <= 3"),
        ("return > 3", "return > 3"),
    ],
)
def test_renaming(old, new):
    assert renamed(old, task(), task("T °C", "lid", "heat", "on")) == new


def test_every_number_in_info_can_be_named():
    info = {"a": np.True_, "b": {"c": np.float32([2])}, "d": (3, 4), 'e "f"': 5, "g": "text"}
    numbers = info_numbers(info | {"picture": np.zeros((9, 9)), "TimeLimit.truncated": False})
    assert numbers == {"a": 1, "b.c": 2, "d[0]": 3, "d[1]": 4, 'e "f"': 5, "TimeLimit.truncated": 0}
    for key in numbers:
        assert parse_requirement(f"always {info_spelling(key)} > 0", task()).info_keys == (key,)


def test_bounds_are_clopper_and_pearsons():
    for episodes in (1, 2, 59, 100, 3000, 1_000_000):
        for count in {0, 1, episodes // 3, episodes - 1} - {episodes}:
            exact = beta.ppf(0.95, count + 1, episodes - count)
            assert upper_bound(count, episodes) == pytest.approx(exact, rel=1e-10)
            assert exact <= float(percent(exact)[:-1]) / 100 * (1 + 1e-9) < 1.011 * exact
        assert upper_bound(episodes, episodes) == 1
    for bound in (0.5, 0.05, 0.01, 0.001, 1e-6):
        count = clean_episodes(bound)
        assert upper_bound(0, count) <= bound < upper_bound(0, count - 1)
