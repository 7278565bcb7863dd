"""ONNX graphs that would act unlike their agents if they were run as they are."""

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

parser = pytest.importorskip("onnx.parser")
STATES = np.random.default_rng(0).normal(0, 2, (40, 2))
PLANT = """
import gymnasium as gym, numpy as np
class Plant(gym.Env):
    observation_space, action_space = gym.spaces.Box(-9, 9, (2,)), gym.spaces.Box(0, 4, (2,))
    def reset(self, *, seed=None, options=None):
        return np.float32([0.5, 0.5]), {}
    def step(self, action):
        return np.float32([0.5, 0.5]), float(REWARD), True, False, {}
"""
MASKED = """
import gymnasium as gym, numpy as np
class Plant(gym.Env):
    observation_space, action_space = gym.spaces.Box(-9, 9, (2,)), gym.spaces.Discrete(2)
    def action_masks(self):
        return [True, False]
"""


def open_agent(source, pool, env=None, **options):
    return open_requested_agent(Request(source, env, **options), pool)


@pytest.fixture
def graph(home, pool):
    """Opens a graph from ``obs``, and gives the agent and its actions once it has been stored."""

    def open_(body, env, outputs="float[n, 2] action", inputs="", states=STATES, **options):
        text = (
            f'<ir_version: 8, opset_import: ["" : 17]> g (float[n, 2] obs{inputs}) => ({outputs})'
        )
        (home / "policy.onnx").write_bytes(parser.parse_model(text + body).SerializeToString())
        if isinstance(env, str):
            (file := home / f"plant{len(env)}.py").write_text(env)
            env = EnvSpec(f"{file}:Plant")
        loaded = open_agent(str(home / "policy.onnx"), pool, env=env, **options)
        return loaded, pool.call(unpack_agent(*pack_agent(loaded.agent), loaded.task).act, states)

    return open_


@pytest.fixture
def amounts(environment):
    return environment(spaces.Box(-9, 9, (2,)), spaces.Box(np.float32([-2, 0]), np.float32([2, 1])))


@pytest.fixture
def choice(environment):
    return environment(spaces.Box(-9, 9, (2,)), spaces.Discrete(2))


def test_an_sb3_actor_is_stretched_to_the_bounds(graph, amounts):
    body = """<float[1] "a.latent_pi.0.bias" = {0}> {
        mean = Add(obs, "a.latent_pi.0.bias") squashed = Tanh(mean) action = Identity(squashed) }"""
    loaded, actions = graph(body, amounts)
    np.testing.assert_allclose(actions, np.tanh(STATES) * [2, 0.5] + [0, 0.5], atol=1e-6)
    assert "stretched" in loaded.notes[-1] and not loaded.warnings


def test_a_mean_is_clipped_to_the_bounds(graph, amounts):
    _, actions = graph("{ action = Identity(obs) }", amounts)
    np.testing.assert_allclose(actions, STATES.clip([-2, 0], [2, 1]), atol=1e-6)


@pytest.mark.parametrize(
    ("reward", "stretched", "warned"),
    [("action.sum()", True, False), ("-action.sum()", False, False), ("0", True, True)],
)
def test_play_tells_whether_another_tanh_is_stretched(graph, reward, stretched, warned):
    loaded, actions = graph("{ action = Tanh(obs) }", PLANT.replace("REWARD", reward))
    wanted = 2 + 2 * np.tanh(STATES) if stretched else np.tanh(STATES).clip(0)
    np.testing.assert_allclose(actions, wanted, atol=1e-6)
    assert bool(loaded.warnings) == warned


def test_the_user_may_say_how_it_ends(graph, amounts):
    loaded, actions = graph("{ action = Tanh(obs) }", amounts, activation="squash=clip")
    np.testing.assert_allclose(actions, np.tanh(STATES).clip([-2, 0]), atol=1e-6)
    assert not any("stretched" in note for note in loaded.notes)


def test_a_draw_becomes_its_mode(graph, amounts, choice):
    body = "{ [draw] action = Multinomial <dtype = 7> (obs) }"
    loaded, actions = graph(body, choice, "int64[n, 1] action")
    assert actions[:, 0].tolist() == STATES.argmax(axis=1).tolist()
    assert "draw (Multinomial)" in loaded.notes[0]
    body = "{ noise = RandomNormalLike <mean = 0.25, scale = 3.0> (obs) action = Add(obs, noise) }"
    wanted = (STATES + 0.25).clip([-2, 0], [2, 1])
    np.testing.assert_allclose(graph(body, amounts)[1], wanted, atol=1e-6)


def test_a_draw_with_no_mode_is_refused_only_where_it_counts(graph, choice):
    body = "{ [dice] noise = RandomUniformLike(obs) action = Add(obs, noise) q = Identity(obs) }"
    outputs = "float[n, 2] action, float[n, 2] q"
    with pytest.raises(ShaplineError, match=r"dice \(RandomUniformLike\)"):
        graph(body, choice, outputs, output="action")
    assert graph(body, choice, outputs, output="q")[1][:, 0].tolist() == [*STATES.argmax(axis=1)]


def test_ml_agents_layout(graph, choice):
    body = """{
        version_number = Constant <value = float[1] {3}> ()
        odds = Softmax(obs) allowed = Mul(odds, action_masks)
        discrete_actions = Multinomial <dtype = 7> (allowed)
        deterministic_discrete_actions = ArgMax <axis = 1> (allowed) }"""
    outputs = "float[1] version_number, int64[n, 1] discrete_actions, "
    outputs += "int64[n, 1] deterministic_discrete_actions"
    masks = ", float[n, 2] action_masks"
    for env in (None, choice):
        loaded, actions = graph(body, env, outputs, masks)
        assert actions[:, 0].tolist() == STATES.argmax(axis=1).tolist()
    assert "every action is allowed" in loaded.notes[-1]
    states = np.array([[0.0, 1, 1, 1], [0, 1, 1, 0]])
    assert graph(body, MASKED, outputs, masks, states)[1][:, 0].tolist() == [1, 0]
    with pytest.raises(ShaplineError, match="recurrent"):
        graph(body, choice, outputs, masks + ", float[n, 1, 8] recurrent_in")


def test_onnx_runtime_leaves_no_files(graph, home, tmp_path):
    graph("{ action = Tanh(obs) }", None)
    (user := tmp_path / "user").mkdir()
    code = "from shapline.engine.agents.onnx_graph import open_session\n"
    code += f"open_session(open({str(home / 'policy.onnx')!r}, 'rb').read(), '')"
    kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    places = dict.fromkeys(["HOME", "TMPDIR", "LOCALAPPDATA"], str(user))
    subprocess.run([sys.executable, "-c", code], env=kept | places, cwd=user, check=True)
    assert not list(user.iterdir())
