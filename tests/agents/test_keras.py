"""Keras files, against Keras's own predictions. Only this module imports Keras."""

import importlib.util
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from gymnasium import spaces

from shapline.engine.agents.storage import pack_agent, unpack_agent
from shapline.engine.core.errors import ShaplineError
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.opening.policy import open_requested_agent
from shapline.engine.opening.request import Request

h5py = pytest.importorskip("h5py")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
STATES = np.random.default_rng(0).normal(size=(50, 4)).astype(np.float32).astype(float)
CARTPOLE = EnvSpec("CartPole-v1")


def open_agent(source, pool, env=None, **options):
    return open_requested_agent(Request(source, env, **options), pool)


@pytest.fixture(scope="module")
def keras(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "KERAS_BACKEND", "torch")
        patch.setitem(os.environ, "KERAS_HOME", str(tmp_path_factory.mktemp("keras")))
        return pytest.importorskip("keras")


@pytest.fixture
def saved(keras, home):
    """Saves a function of an input, or a list of layers, with weights that bend it."""

    def save(body, suffix=".keras", shape=(4,)):
        given = keras.Input(shape)
        is_list = isinstance(body, list)
        model = keras.Sequential([given, *body]) if is_list else keras.Model(given, body(given))
        chance = np.random.default_rng(1)
        for weight in model.weights:
            values = chance.normal(0, 0.7, tuple(weight.shape))
            weight.assign(abs(values) if "variance" in weight.name else values)
        for layer in model.layers:
            getattr(layer, "finalize_state", lambda: None)()
        model.save(home / f"agent{suffix}")
        return str(home / f"agent{suffix}"), model

    return save


def scores(loaded, states=STATES):
    return unpack_agent(*pack_agent(loaded.agent), loaded.task).scores(states)


def models(keras):
    layers, ops = keras.layers, keras.ops
    dense = layers.Dense

    def residual(x):
        x = dense(5, "tanh")(x)
        return dense(2)(layers.Add()([x, dense(5)(dense(6, "relu")(x))]))

    def two_paths(x):
        paths = [dense(3, "elu")(x), dense(2, "elu")(x)]
        return dense(2)(layers.Concatenate()(paths))

    def shared(x):
        twice = dense(4, "tanh")
        return dense(2)(twice(twice(x)))

    return {
        "activations": [
            *(dense(5, name) for name in ("gelu", "selu", "swish", "leaky_relu", "hard_sigmoid")),
            dense(5, layers.LeakyReLU(0.1), use_bias=False),
            *(layers.ELU(0.5), layers.PReLU(), layers.ReLU(0.8), layers.Activation("mish")),
            dense(2),
        ],
        "normalisations": [
            layers.Normalization(),
            layers.Normalization(mean=[1, 2, 3, 4], variance=[4, 3, 2, 1]),
            *(layers.Rescaling(0.5, 1), layers.LayerNormalization(), dense(6, "relu")),
            *(layers.BatchNormalization(), layers.Dropout(0.5), dense(5)),
            *(layers.LayerNormalization(center=False), layers.BatchNormalization(scale=False)),
            dense(2),
        ],
        "inner model": [keras.Sequential([dense(5, "relu"), dense(3, "tanh")]), dense(2)],
        "constants": lambda x: 1 - dense(2, "tanh")(ops.clip(x / 2, -0.5, 1)) * np.float32([2, 3]),
        "residual": residual,
        "two paths": two_paths,
        "steer and throttle": lambda x: ops.concatenate(
            [dense(1, "tanh")(x), dense(1, "sigmoid")(x)], 1
        ),
        "shared layer": shared,
    }


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_outputs_equal_those_of_keras(keras, saved, pool, suffix):
    for name, body in models(keras).items():
        path, model = saved(body, suffix)
        wanted = model.predict(STATES, verbose=0)
        np.testing.assert_allclose(scores(open_agent(path, pool)), wanted, atol=2e-5, err_msg=name)


def test_heads(keras, saved, pool):
    layers, ops, dense = keras.layers, keras.ops, keras.layers.Dense

    def dueling(x, join):
        x = dense(6, "relu")(x)
        return join(dense(1)(dense(3, "tanh")(x)), dense(2)(dense(5, "relu")(x)))

    def centred(a):
        return a - ops.mean(a, axis=1, keepdims=True)

    whole = layers.Lambda(lambda x: x[0] + x[1] - x[1].mean(1, True), output_shape=(2,))
    part = layers.Lambda(lambda a: a - a.max(1, True)[0], output_shape=(2,))
    for body, is_guess in [
        (lambda x: dueling(x, lambda v, a: v + centred(a)), False),
        (lambda x: dueling(x, lambda v, a: whole([v, a])), True),
        (lambda x: dueling(x, lambda v, a: layers.Add()([v, part(a)])), True),
        (lambda x: dueling(x, lambda v, a: [v, layers.Softmax()(a)]), False),
    ]:
        path, model = saved(body, ".h5")
        loaded, wanted = open_agent(path, pool, env=CARTPOLE), model.predict(STATES, verbose=0)
        wanted = wanted[1] if isinstance(wanted, list) else wanted
        assert scores(loaded).argmax(axis=1).tolist() == wanted.argmax(axis=1).tolist()
        assert any("Lambda" in warning for warning in loaded.warnings) == is_guess
    np.testing.assert_allclose(loaded.agent.explained(STATES), wanted, atol=1e-5)


def test_a_window_of_one_state_and_an_embedding(keras, saved, pool):
    layers = keras.layers
    path, model = saved([layers.Flatten(), layers.Dense(2)], shape=(1, 4))
    wanted = model.predict(STATES[:, None], verbose=0)
    np.testing.assert_allclose(scores(open_agent(path, pool, env=CARTPOLE)), wanted, atol=1e-5)
    path, model = saved(
        [layers.Embedding(16, 3), layers.Reshape((3,)), layers.Dense(4)], shape=(1,)
    )
    loaded, cells = open_agent(path, pool, env=EnvSpec("FrozenLake-v1")), np.arange(16.0)[:, None]
    np.testing.assert_allclose(scores(loaded, cells), model.predict(cells, verbose=0), atol=1e-5)


def test_weights_alone_are_guessed(keras, saved, pool, home):
    _, model = saved([keras.layers.Dense(5, "tanh"), keras.layers.Dense(2)])
    model.save_weights(home / "a.weights.h5")
    loaded = open_agent(str(home / "a.weights.h5"), pool, env=CARTPOLE, activation="tanh")
    np.testing.assert_allclose(scores(loaded), model.predict(STATES, verbose=0), atol=1e-5)


def test_what_cannot_be_traced_is_named(keras, saved, pool):
    layers = keras.layers

    class Dense(layers.Dense):
        pass

    for body, shape, message in [
        (
            [layers.Dense(2), layers.Lambda(lambda x: -x, (2,), name="mine")],
            (4,),
            "Lambda layer mine",
        ),
        ([Dense(2)], (4,), "own class"),
        ([layers.Dense(2, lambda x: x * x)], (4,), "the activation"),
        ([layers.LSTM(2)], (3, 4), "recurrent"),
        ([layers.Dense(2), layers.Flatten()], (3, 4), "rows of an array"),
        ([layers.Conv2D(1, 3)], (32, 32, 3), "image"),
    ]:
        with pytest.raises(ShaplineError, match=message):
            open_agent(saved(body, shape=shape)[0], pool)


KERNEL, BIAS = np.float32(np.arange(8).reshape(4, 2) / 8 - 0.5), np.float32([0.1, -0.2])
DENSE = {"class_name": "Dense", "config": {"name": "d", "units": 2, "activation": "hard_sigmoid"}}
INPUT = {"name": "in", "batch_input_shape": [None, 4]}


def functional(kind, config, call):
    layers = [
        {"class_name": "InputLayer", "name": "in", "config": INPUT, "inbound_nodes": []},
        DENSE | {"name": "d", "inbound_nodes": [[["in", 0, 0, {}]]]},
        {"class_name": kind, "name": "op", "config": config, "inbound_nodes": [call]},
    ]
    ends = {"input_layers": [["in", 0, 0]], "output_layers": [["op", 0, 0]]}
    return {"class_name": "Model", "config": {"layers": layers, **ends}}


def write_keras_2(path, model):
    with h5py.File(path, "w") as file:
        file.attrs.update(model_config=json.dumps(model).encode(), keras_version=b"2.4.0")
        group = file.create_group("model_weights/d")
        group.attrs["weight_names"] = [b"d/kernel:0", b"d/bias:0"]
        group["d/kernel:0"], group["d/bias:0"] = KERNEL, BIAS
    return str(path)


SEQUENTIAL = {"class_name": "Sequential", "config": [DENSE | {"config": INPUT | DENSE["config"]}]}
TIMES = {"function": "math.multiply"}


@pytest.mark.parametrize(
    ("model", "gain"),
    [
        (SEQUENTIAL, 1),
        (functional("TFOpLambda", TIMES, ["d", 0, 0, {"y": 2.0, "name": None}]), 2),
        (functional("TFOpLambda", TIMES, ["_CONSTANT_VALUE", -1, 3.0, {"y": ["d", 0, 0]}]), 3),
        (
            functional(
                "TensorFlowOpLayer",
                {"node_def": {"op": "Mul"}, "constants": {"1": 4.0}},
                [["d", 0, 0, {}]],
            ),
            4,
        ),
    ],
)
def test_the_layouts_of_keras_2(home, pool, model, gain):
    wanted = gain * (0.2 * (STATES @ KERNEL + BIAS) + 0.5).clip(0, 1)
    loaded = open_agent(write_keras_2(home / "a.h5", model), pool)
    np.testing.assert_allclose(scores(loaded), wanted, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": (10**6, 10**6), "chunks": (8, 8)}, "over the limit"),
        ({"shape": (2,), "external": "other.bin"}, "in other files"),
    ],
)
def test_arrays_that_the_file_does_not_hold(home, pool, options, message):
    with h5py.File(path := write_keras_2(home / "a.h5", SEQUENTIAL), "a") as file:
        file.create_dataset("model_weights/more", dtype="f4", **options)
    with pytest.raises(ShaplineError, match=message):
        open_agent(path, pool)


def test_it_needs_h5py_and_nothing_else(home, pool, monkeypatch):
    path = write_keras_2(home / "a.h5", SEQUENTIAL)
    code = f"import sys, shapline.engine as e; e.load({path!r})\n"
    code += "assert not {'keras', 'tensorflow', 'torch'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(ShaplineError, match=r'pip install "\.\[keras\]"'):
        open_agent(path, pool)


def test_a_published_agent(keras, pool, environment, public_agents):
    published = public_agents / "other/keras/actor_ddpg_her_sparse.keras"
    states = np.tile(STATES, 3)
    wanted = keras.saving.load_model(published).predict(states, verbose=0)
    for env in (None, environment(spaces.Box(-9, 9, (12,)), spaces.Box(-1, 1, (3,)))):
        loaded = open_agent(str(published.parent), pool, env=env)
        np.testing.assert_allclose(loaded.agent.act(states), wanted, atol=1e-5)
