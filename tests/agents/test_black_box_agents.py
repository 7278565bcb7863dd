"""Python functions and ONNX files as agents."""

import os
import random
import textwrap
from dataclasses import replace

import numpy as np
import pytest

from shapline.engine.agents.opening import (
    AmbiguousOutput,
    open_agent,
    with_environment,
    with_feature_count,
)
from shapline.engine.agents.storage import named_code, pack_agent, unpack_agent
from shapline.engine.core.errors import ShaplineError
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.rollouts.episodes import run_episodes

CARTPOLE = EnvSpec("CartPole-v1")
STATES = np.random.default_rng(0).normal(size=(11, 4))
WEIGHTS = np.float32([[-0.2, 0.2], [-0.5, 0.5], [-1, 1], [-1, 1]])


@pytest.fixture
def function(home):
    def write(body):
        head = "import os, sys, time\nimport numpy as np\ndef act(s):\n"
        (home / "policy.py").write_text(head + textwrap.indent(body, "    "))
        return f"{home / 'policy.py'}:act"

    return write


@pytest.mark.parametrize(
    "body",
    [
        "return s @ [0.2, 0.5, 1, 1] > 0",
        "return [[int(x > 0)] for x in s @ [0.2, 0.5, 1, 1]], None",
        "f = s @ [0.2, 0.5, 1, 1]; s[:] = 0; print('noise'); return np.c_[-f, f].squeeze()",
    ],
)
def test_scores_or_integers_are_actions(function, pool, body):
    agent = open_agent(function(body), pool, env=CARTPOLE).agent
    wanted = (STATES @ WEIGHTS).argmax(axis=1)
    np.testing.assert_array_equal(agent.explained(STATES), np.eye(2)[wanted])
    assert agent.act(STATES[:1]) == [wanted[:1]]
    agent.close()
    assert run_episodes(CARTPOLE, agent, [0], pool).returns.tolist() == [500]


def test_a_function_runs_elsewhere_and_needs_no_environment(function, opened, inline):
    loaded = opened(function("return np.c_[s.sum(axis=1), [os.getpid()] * len(s)]"))
    loaded = with_feature_count(loaded, 4, inline)
    assert (len(loaded.task.features), len(loaded.task.outputs)) == (4, 2)
    states = np.tile(STATES, (500, 1))
    sums, processes = loaded.agent.explained(states).T
    loaded.agent.close()
    np.testing.assert_allclose(sums, states.sum(axis=1))
    assert os.getpid() not in processes


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ("raise KeyError('gain')", "policy.py:act raised KeyError: 'gain'"),
        ("sys.exit(3)", "raised SystemExit"),
        ("return np.full((len(s), 2), np.nan)", "NaN"),
        ("return np.zeros((len(s), 3))", "3 numbers per state, and should return 2 scores"),
        ("return np.zeros(2)", r"shape \(2,\) for 11 states"),
        ("return None", "array of numbers"),
        ("return np.full(len(s), 0.5)", "0.5, but the actions are the integers from 0 to 1"),
        ("os._exit(9)", "crashed"),
        ("time.sleep(600)", "did not answer"),
    ],
)
def test_a_failing_function_gives_a_message(function, pool, monkeypatch, failure, message):
    source = function(f"if len(s) == 11:\n    {failure}\nreturn np.zeros(len(s))")
    agent = open_agent(source, pool, env=CARTPOLE).agent
    assert agent.act(STATES[:2]).tolist() == [[0], [0]]
    with monkeypatch.context() as patch, pytest.raises(ShaplineError, match=message):
        patch.setenv("SHAPLINE_HANG_SECONDS", "1.5")
        agent.act(STATES)
    agent.close()


def test_a_function_for_another_task_is_refused_at_once(function, pool):
    with pytest.raises(ShaplineError, match=r"IndexError.*CartPole-v1, which gives 4 inputs"):
        open_agent(function("return s[:, 7] > 0"), pool, env=CARTPOLE)


def test_a_stored_function_runs_only_when_it_acts(function, opened, home, inline):
    source = function(f"open({str(home / 'ran')!r}, 'w').close(); return s[:, 2] > 0")
    loaded = opened(source)
    loaded = replace(loaded, agent=unpack_agent(*pack_agent(loaded.agent), loaded.task))
    loaded = with_environment(loaded, CARTPOLE, inline)
    assert named_code(loaded) == (source,)
    assert not (home / "ran").exists()
    np.testing.assert_array_equal(loaded.agent.act(STATES), STATES[:, 2:3] > 0)
    loaded.agent.close()


@pytest.fixture
def graph(home):
    onnx = pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    make = onnx.helper

    def write(shape=("batch", 4), outputs=("scores",), extra_input=False, **saving):
        nodes = [
            make.make_node("Reshape", ["state", "rows"], ["flat"]),
            make.make_node("MatMul", ["flat", "weights"], ["scores"]),
            make.make_node("ArgMax", ["scores"], ["action"], axis=1, keepdims=0),
        ]
        types = {"action": onnx.TensorProto.INT64}
        inputs = ["state", "mask"] if extra_input else ["state"]
        constants = {"weights": WEIGHTS, "rows": np.int64([-1, 4])}
        body = make.make_graph(
            nodes,
            "policy",
            [make.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape) for name in inputs],
            [make.make_tensor_value_info(n, types.get(n, 1), None) for n in outputs],
            [onnx.numpy_helper.from_array(value, name) for name, value in constants.items()],
        )
        model = make.make_model(body, opset_imports=[make.make_opsetid("", 17)], ir_version=8)
        onnx.save(model, home / "policy.onnx", **saving)
        return str(home / "policy.onnx")

    return write


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"shape": (1, 4)},
        {"shape": (8, 4)},
        {"shape": (4,)},
        {"shape": ("batch", 2, 2)},
        {"shape": ("batch", "width")},
        {"outputs": ("action",)},
        {"save_as_external_data": True, "location": "policy.onnx.data", "size_threshold": 0},
    ],
    ids=str,
)
def test_onnx_graphs(graph, pool, home, options):
    loaded = open_agent(graph(**options), pool, env=CARTPOLE)
    agent = unpack_agent(*pack_agent(loaded.agent), loaded.task)
    for file in home.iterdir():
        file.unlink()
    np.testing.assert_array_equal(
        pool.call(agent.act, STATES)[:, 0], (STATES @ WEIGHTS).argmax(axis=1)
    )


def test_an_onnx_output_is_chosen(graph, pool):
    source = graph(outputs=("action", "scores"))
    for output in (None, "value"):
        with pytest.raises(AmbiguousOutput) as refusal:
            open_agent(source, pool, output=output)
        assert refusal.value.choices == ("action", "scores")
    loaded = open_agent(source, pool, output="scores")
    assert (loaded.environment, loaded.environment_choices) == (None, ("CartPole-v1",))
    np.testing.assert_allclose(
        pool.call(loaded.agent.explained, STATES), STATES @ WEIGHTS, atol=1e-5
    )


def test_onnx_refusals(graph, pool):
    with pytest.raises(ShaplineError, match="takes 4 inputs; Acrobot-v1 gives 6"):
        open_agent(graph(), pool, env=EnvSpec("Acrobot-v1"))
    with pytest.raises(ShaplineError, match="action masks"):
        open_agent(graph(extra_input=True), pool, env=CARTPOLE)
    with pytest.raises(ShaplineError, match="image"):
        open_agent(graph(shape=(1, 4, 84, 84)), pool)


def test_damaged_onnx_gives_a_message_or_an_agent(graph, pool, home):
    source, chance = graph(), random.Random(0)
    whole = (home / "policy.onnx").read_bytes()
    refused = 0
    for _ in range(150):
        content = bytearray(whole[: chance.choice([None, None, chance.randrange(1, len(whole))])])
        content[chance.randrange(len(content))] = chance.randrange(256)
        (home / "policy.onnx").write_bytes(content)
        try:
            assert open_agent(source, pool, env=CARTPOLE).task.n_scores == 2
        except ShaplineError:
            refused += 1
    assert refused > 50
