"""What functions and ONNX graphs are given, and may return, where spaces are not flat."""

from dataclasses import replace

import numpy as np
import pytest
from gymnasium import spaces

from shapline.engine.agents.agent import LoadedAgent
from shapline.engine.agents.binding import with_tried_environment
from shapline.engine.agents.function import LiveFunctionAgent
from shapline.engine.agents.opening import open_agent
from shapline.engine.agents.storage import pack_agent, unpack_agent
from shapline.engine.core.errors import ShaplineError

LEVEL = spaces.Box(-3, 3, (2,))
SENSORS = spaces.Dict(level=LEVEL, mode=spaces.Discrete(3))
MIXED = spaces.Dict(gear=spaces.Discrete(3, start=1), valve=spaces.Box(-3, 3, (1,)))
STATES = np.array([[0.5, -1, 2], [-2, 1.5, 0], [1, 0.25, 1], [0, 0, 2]])


@pytest.fixture
def bound(environment, inline):
    def bind(function, observations, actions, **settings):
        loaded = LoadedAgent("f", LiveFunctionAgent(function), None)
        env = replace(environment(observations, actions), **settings)
        return with_tried_environment(loaded, env, inline).agent

    return bind


@pytest.mark.parametrize(
    "function",
    [
        lambda obs: {"gear": obs["mode"] + 1, "valve": obs["level"][:, :1]},
        lambda obs: ({"valve": obs["level"][:, 0].tolist(), "gear": obs["mode"] + 1}, None),
        lambda obs: np.c_[obs["mode"] + 1, obs["level"][:, 0]],
        lambda obs: np.c_[np.where(np.eye(3), 0, -np.inf)[obs["mode"]], obs["level"][:, 0]],
    ],
    ids=["nested", "lists", "values", "scores"],
)
def test_a_function_returns_actions_or_scores(bound, function):
    agent = bound(function, SENSORS, MIXED)
    np.testing.assert_array_equal(agent.act(STATES), STATES[:, [2, 0]])
    np.testing.assert_array_equal(agent.act(STATES[:1]), STATES[:1, [2, 0]])


@pytest.mark.parametrize(
    ("observations", "time_feature", "state", "wanted"),
    [
        (spaces.Discrete(3, start=4), False, [5], np.array([[0.0, 1, 0]])),
        (spaces.Box(0, 9, (2, 1), int), True, [1, 2, 0.5], np.array([[1, 2, 0.5]])),
        (spaces.MultiDiscrete([3, 4]), False, [2, 3], np.array([[2, 3]])),
        (spaces.MultiBinary(2), False, [0, 1], np.int8([[0, 1]])),
        (spaces.Tuple(SENSORS.values()), False, [1, 2, 0], (np.array([[1.0, 2]]), np.array([0]))),
        (
            spaces.Dict(level=LEVEL),
            True,
            [1, 2, 0.5],
            {"level": np.array([[1.0, 2]]), "time_left": np.array([0.5])},
        ),
    ],
)
def test_what_a_function_is_given(bound, observations, time_feature, state, wanted):
    seen = []

    def act(batch):
        seen.append(batch)
        first = batch if isinstance(batch, np.ndarray) else batch["level" if time_feature else 0]
        return np.zeros(len(first))

    bound(act, observations, spaces.Discrete(2), time_feature=time_feature).act(np.array([state]))
    assert repr(seen[-1]) == repr(wanted)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda obs: {"gear": obs["mode"] + 1}, r"returned nothing at \['valve'\]"),
        (lambda obs: {"gear": "low", "valve": 0}, "arrays of numbers"),
        (lambda obs: np.c_[obs["mode"], obs["mode"]], "0, but the actions of gear .* from 1 to 3"),
        (lambda obs: obs["mode"], "should return 4 scores, or a value for each of 2 outputs"),
        (lambda obs: np.c_[obs["mode"] + 1, np.full(len(obs["mode"]), -np.inf)], "infinite"),
    ],
)
def test_a_wrong_answer_names_the_output(bound, function, message):
    with pytest.raises(ShaplineError, match=message):
        bound(function, SENSORS, MIXED).act(STATES)


def test_a_function_s_keys_are_normalised(tiny, home, environment, pool):
    model = tiny("A2C", (SENSORS, LEVEL), {"norm_obs_keys": ["level"]}, "MultiInputPolicy")
    statistics = model.get_vec_normalize_env()
    statistics.save(home / "stats.pkl")
    (home / "policy.py").write_text("def act(obs):\n    return obs['level']")
    source, env = f"{home / 'policy.py'}:act", environment(SENSORS, LEVEL)
    loaded = open_agent(source, pool, env=env, normalize=home / "stats.pkl")
    agent = unpack_agent(*pack_agent(loaded.agent), loaded.task)
    wanted = statistics.normalize_obs({"level": STATES[:, :2]})["level"]
    np.testing.assert_allclose(pool.call(agent.act, STATES), wanted, atol=1e-5)


@pytest.fixture
def graph(home):
    """Writes a graph that gives Σ (i + 1) x[i] over the numbers of all its inputs."""
    onnx = pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    make, floats = onnx.helper, onnx.TensorProto.FLOAT

    def write(**shapes):
        width = sum(int(np.prod(shape)) for shape in shapes.values())
        nodes = [make.make_node("Cast", [name], [f"{name}_f"], to=floats) for name in shapes]
        nodes += [make.make_node("Flatten", [f"{name}_f"], [f"{name}_r"]) for name in shapes]
        nodes += [
            make.make_node("Concat", [f"{name}_r" for name in shapes], ["row"], axis=1),
            make.make_node("MatMul", ["row", "weights"], ["sum"]),
        ]
        inputs = [
            make.make_tensor_value_info(
                name, floats if shape else onnx.TensorProto.INT64, ["m", *shape]
            )
            for name, shape in shapes.items()
        ]
        weights = np.arange(1, width + 1, dtype=np.float32)[:, None]
        outputs = [make.make_tensor_value_info("sum", floats, None)]
        constants = [onnx.numpy_helper.from_array(weights, "weights")]
        body = make.make_graph(nodes, "policy", inputs, outputs, constants)
        model = make.make_model(body, opset_imports=[make.make_opsetid("", 17)], ir_version=8)
        onnx.save(model, home / "policy.onnx")
        return str(home / "policy.onnx")

    return write


ONE_HOT = np.eye(3)[STATES[:, 2].astype(int)]


@pytest.mark.parametrize(
    ("shapes", "row"),
    [
        ({"mode": (), "level": (2,)}, STATES[:, [2, 0, 1]]),
        ({"obs_level": (2,), "obs_mode": (3,)}, np.c_[STATES[:, :2], ONE_HOT]),
        ({"flat": (5,)}, np.c_[STATES[:, :2], ONE_HOT]),
        ({"features": (3,)}, STATES),
    ],
    ids=["by key", "one-hot by key", "flattened", "a number per feature"],
)
def test_what_a_graph_is_given(graph, environment, pool, shapes, row):
    loaded = open_agent(graph(**shapes), pool, env=environment(SENSORS, spaces.Box(-99, 99)))
    agent = unpack_agent(*pack_agent(loaded.agent), loaded.task)
    wanted = row @ np.arange(1, row.shape[1] + 1)
    np.testing.assert_allclose(pool.call(agent.act, STATES)[:, 0], wanted)


def test_a_graph_takes_the_index_of_a_discrete_state(graph, environment, pool):
    env = environment(spaces.Discrete(5, start=3), spaces.Box(-99, 99))
    agent = open_agent(graph(state=()), pool, env=env).agent
    assert pool.call(agent.act, np.array([[3.0], [7.0]])).tolist() == [[0], [4]]


def test_a_graph_s_inputs_name_its_features_and_its_mismatches(graph, environment, pool):
    source = graph(level=(3,), mode=())
    assert open_agent(source, pool).task.feature_names == ("level_0", "level_1", "level_2", "mode")
    with pytest.raises(ShaplineError, match=r"3 numbers at observation\['level'\]; .* Box\(2\)"):
        open_agent(source, pool, env=environment(SENSORS, spaces.Box(-99, 99)))
