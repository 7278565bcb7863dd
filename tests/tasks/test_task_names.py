"""Names and units: from keys, from metadata, and from ``decode``."""

from collections import namedtuple

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

from shapline.engine.environments.make import describe
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.tasks.naming import unit_of

ONE = Box(0, 1, (1,))
Cell = namedtuple("Cell", "row column")


@pytest.mark.parametrize(
    ("key", "unit"),
    [
        ("zone_temp_C", "°C"),
        ("power_kW", "kW"),
        ("sun_W_m2", "W/m²"),
        ("speed_m_s", "m/s"),
        ("spin_rad_s", "rad/s"),
        ("flow_L_min", "L/min"),
        ("flow_L_per_min", "L/min"),
        ("price_eur_per_kWh", "EUR/kWh"),
        ("price_eur_kWh", "EUR/kWh"),
        ("arrivals_per_hour", "per h"),
        ("charge_pct", "%"),
        ("depth (fathom)", "fathom"),
        ("torque_N_m", "N·m"),
        ("water_C_min", "°C"),
        # A letter before the unit may only say which one is meant.
        ("tank_A_m", "m"),
        ("zone_C_kW", "kW"),
        ("arm_L_deg", "°"),
        ("room_A_C", "°C"),
    ],
)
def test_a_key_gives_the_unit_that_it_ends_in(key, unit):
    assert unit_of(key) == unit


def test_an_ordinary_key_gives_no_unit():
    keys = (
        "observation achieved_goal position m s C pos_x joint_1 temp_min temp_max time_of_day "
        "is_open last_step rush_hour price_in agent_id sensor[3] hour_sin farm status"
    )
    assert {key: unit_of(key) for key in keys.split() if unit_of(key)} == {}


def test_keys_name_features_and_outputs(info_of):
    arm = Dict(angle_rad=ONE, grip=MultiBinary(1))
    observation = Dict(arm=arm, force_N=Box(-5, 5, (2,)), mode=Discrete(3, start=1))
    task = info_of(observation, Dict(fan=Discrete(3), valve_pct=Box(0, 100, (1,)))).task
    assert [(f.name, f.unit, f.values) for f in task.features] == [
        ("arm_angle_rad", "rad", ()),
        ("arm_grip", "", ("0", "1")),
        ("force_N_0", "N", ()),
        ("force_N_1", "N", ()),
        ("mode", "", ("1", "2", "3")),
    ]
    assert task.unordered.tolist() == [False, False, False, False, True]
    assert [output.label for output in task.outputs] == ["fan", "valve_pct (%)"]


def test_a_unit_in_brackets_is_shown_once(info_of):
    task = info_of(Dict({"depth (fathom)": ONE}), Dict({"pull [kgf]": ONE})).task
    assert (task.features[0].label, task.outputs[0].label) == ("depth (fathom)", "pull [kgf]")


def test_keys_that_join_to_one_name_stay_distinct(info_of):
    task = info_of(Dict(a=Dict(b=ONE), a_b=ONE)).task
    assert len(set(task.feature_names)) == 2


@pytest.mark.parametrize(
    "names",
    [
        ["level:m", "water_C", {"tariff": ["day", "night"]}],
        ({"level": "m"}, "water_C", {"tariff": np.array(["day", "night"])}),
        {"level": "m", "water_C": None, "tariff": ("day", "night")},
    ],
)
def test_each_form_of_feature_names(names, info_of):
    info = info_of(Tuple([Box(0, 1, (2,)), Discrete(2)]), feature_names=names)
    assert info.notes == ()
    assert [(f.name, f.unit, f.values) for f in info.task.features] == [
        ("level", "m", ()),
        ("water_C", "°C", ()),
        ("tariff", "", ("day", "night")),
    ]


def test_a_dict_of_some_keys_names_their_values_or_entries(info_of):
    observation = Dict(mode=Discrete(2), place=Box(0, 1, (2,)), water_C=ONE)
    names = {"mode": ["eco", "comfort"], "place": ["x:m", "y:m"]}
    task = info_of(observation, feature_names=names).task
    assert task.feature_names == ("mode", "x", "y", "water_C")
    assert task.features[0].values == ("eco", "comfort")


def test_a_list_for_a_discrete_observation_names_its_states(info_of):
    (state,) = info_of(Discrete(3), feature_names=["dry", "damp", "wet"]).task.features
    assert (state.name, state.values) == ("state", ("dry", "damp", "wet"))


@pytest.mark.parametrize(
    ("action", "names", "scores"),
    [
        (Discrete(2), ["stop", "go"], ("stop", "go")),
        (Discrete(2), {"motor": ["stop", "go"]}, ("stop", "go")),
        (Box(0, 1, (2,)), ["left:N", "right:N"], ("left", "right")),
        (MultiBinary(2), ["main", "spare"], ("main.off", "main.on", "spare.off", "spare.on")),
        (MultiDiscrete([2, 1]), {"a": ["x", "y"], "b": ["z"]}, ("a.x", "a.y", "b.z")),
        (MultiDiscrete([2, 1]), [["x", "y"], ["z"]], ("output0.x", "output0.y", "output1.z")),
        (Dict(fan=Discrete(2), flow=ONE), {"fan": ["lo", "hi"]}, ("fan.lo", "fan.hi", "flow")),
    ],
)
def test_each_form_of_action_names(action, names, scores, info_of):
    info = info_of(action=action, action_names=names)
    assert (info.task.score_names, info.notes) == (scores, ())


@pytest.mark.parametrize(
    ("key", "names", "words"),
    [
        ("feature_names", ["a", "b", "c"], "3 entries for 2 features"),
        ("feature_names", ["a", "a"], "'a' twice"),
        ("feature_names", "ab", "a str where"),
        ("feature_names", [1, 2], "int where"),
        ("feature_names", ["a", ["x", "y"]], "values for s1, which is a number"),
        ("action_names", ["a", "b", "c"], "3 names for the 2 values"),
        ("action_names", ["go", "go"], "'go' twice"),
    ],
)
def test_wrong_metadata_is_left_out_with_a_note(key, names, words, info_of):
    info = info_of(**{key: names})
    (note,) = info.notes
    assert key in note and words in note
    assert info.task == info_of().task


@pytest.mark.parametrize(
    ("decode", "names", "values"),
    [
        (lambda s: divmod(s, 3), ("state_0", "state_1"), ("0", "1")),
        (lambda s: iter([np.int64(s // 3), s % 3]), ("state_0", "state_1"), ("0", "1")),
        (lambda s: Cell(*divmod(s, 3)), ("row", "column"), ("0", "1")),
        (lambda s: {"sky": ["sun", "rain"][s // 3], "day": s % 3}, ("sky", "day"), ("sun", "rain")),
    ],
)
def test_decode_gives_several_categories(decode, names, values, info_of):
    task = info_of(Discrete(6), decode=decode).task
    assert (task.feature_names, task.features[0].values) == (names, values)
    rows, _ = task.observation.read_batch(np.arange(6))
    assert rows.tolist() == [[0, 0], [0, 1], [0, 2], [1, 0], [1, 1], [1, 2]]
    np.testing.assert_array_equal(task.one_hot(rows), np.eye(6))


@pytest.mark.parametrize(
    "decode",
    [
        lambda s: f"{s:02}",
        lambda s: s,
        lambda s: (s / 4, s),
        lambda s: (s % 2, s % 2),
        lambda s: range(s + 1),
        lambda s: 1 / 0,
        lambda s, other: (s, other),
        "utf-8",
    ],
)
def test_a_decode_that_is_something_else_is_passed_over(decode, info_of):
    assert info_of(Discrete(6), decode=decode).task == info_of(Discrete(6)).task


def test_taxi_is_read_as_its_own_decode_reads_it(inline):
    name = next(name for name in gym.registry if name.startswith("Taxi-"))
    task, taxi = describe(EnvSpec(name), inline).task, gym.make(name).unwrapped
    rows, _ = task.observation.read_batch(np.arange(500))
    assert rows.tolist() == [list(taxi.decode(state)) for state in range(500)]
    assert task.observation.write_batch(rows).tolist() == list(range(500))
