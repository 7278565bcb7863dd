"""Tiny agents that Stable-Baselines3 builds and saves, against its own predictions."""

import io
import json
import pickle
import tracemalloc

import numpy as np
import pytest
import torch
from gymnasium import spaces
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import nn

from shapline.engine.agents.activations import ACTIVATIONS
from shapline.engine.agents.live import agent_from_model
from shapline.engine.agents.pickles import read_pickle, to_array
from shapline.engine.agents.storage import pack_agent, unpack_agent
from shapline.engine.agents.tensors import read_tensors
from shapline.engine.core.errors import ShaplineError

VECTOR = spaces.Box(-3, 3, (5,))
CHOICE = spaces.Discrete(3)
# Uneven, and with more digits than SB3 prints.
FORCES = spaces.Box(np.float32([-1234.56789, 0.25]), np.float32([0.001, 7]))
SMALL_FORCES = spaces.Box(np.float32([-2, 0.25]), np.float32([0.5, 7]))


def check_parity(model, agent):
    space = model.observation_space
    space.seed(1)
    observations = np.array([space.sample() for _ in range(200)])
    statistics = model.get_vec_normalize_env()
    seen = statistics.normalize_obs(observations) if statistics else observations
    wanted = model.predict(seen, deterministic=True)[0]
    actions = agent.act(observations.reshape(200, -1))
    np.testing.assert_allclose(actions.reshape(wanted.shape), wanted, atol=1e-4)


@pytest.mark.parametrize("normalize", [None, {"clip_obs": 1.2, "epsilon": 0.1}])
@pytest.mark.parametrize(
    ("algorithm", "actions", "options"),
    [
        *((name, CHOICE, {}) for name in ("PPO", "A2C", "TRPO", "DQN", "QRDQN", "ARS")),
        *((name, SMALL_FORCES, {}) for name in ("PPO", "TRPO", "SAC", "TQC", "TD3", "DDPG", "ARS")),
        *((name, SMALL_FORCES, {"use_sde": True}) for name in ("PPO", "A2C", "SAC", "TQC")),
        ("PPO", SMALL_FORCES, {"use_sde": True, "policy_kwargs": {"squash_output": True}}),
        ("SAC", SMALL_FORCES, {"use_sde": True, "policy_kwargs": {"clip_mean": 0.3}}),
        ("SAC", SMALL_FORCES, {"use_sde": True, "policy_kwargs": {"clip_mean": 0.0}}),
        ("PPO", CHOICE, {"policy_kwargs": {"net_arch": {"pi": [3], "vf": [9, 9]}}}),
        ("PPO", CHOICE, {"policy_kwargs": {"share_features_extractor": False}}),
        *((name, CHOICE, {"policy_kwargs": {"net_arch": []}}) for name in ("PPO", "DQN")),
        *((name, SMALL_FORCES, {"policy_kwargs": {"net_arch": []}}) for name in ("SAC", "ARS")),
        ("ARS", SMALL_FORCES, {"policy_kwargs": {"squash_output": False, "with_bias": False}}),
        ("ARS", SMALL_FORCES, {"policy": "LinearPolicy"}),
        ("ARS", SMALL_FORCES, {"policy": "LinearPolicy", "policy_kwargs": {"squash_output": True}}),
    ],
)
def test_families(tiny, opened, saved, algorithm, actions, options, normalize):
    model = tiny(algorithm, (VECTOR, actions), normalize, **options)
    agent = opened(saved(model)).agent
    assert agent.algorithm.replace("-", "") == algorithm
    check_parity(model, agent)
    record, arrays = pack_agent(agent)
    check_parity(
        model, unpack_agent(json.loads(json.dumps(record, allow_nan=False)), arrays, agent.task)
    )


@pytest.mark.filterwarnings("ignore:Implicit dimension")
@pytest.mark.parametrize("name", [name for name in ACTIVATIONS if hasattr(nn, name)])
def test_activations(tiny, name):
    model = tiny("TD3", (VECTOR, SMALL_FORCES), policy_kwargs={"activation_fn": getattr(nn, name)})
    check_parity(model, agent_from_model(model))
    if name != "PReLU":
        x = np.linspace(-30, 30, 600).reshape(60, 10)
        wanted = getattr(nn, name)().eval()(torch.tensor(x))
        np.testing.assert_allclose(ACTIVATIONS[name](x, 0.0), wanted, atol=1e-8)


@pytest.mark.parametrize(
    ("observations", "actions", "normalize"),
    [
        (spaces.Discrete(6), CHOICE, None),
        (spaces.Box(-1, 1, (2, 3)), spaces.Box(-1, 2, (2, 2)), {}),
        (spaces.Box(-1, 1, (2, 3, 2), np.float64), CHOICE, {}),
        (spaces.Box(0, 255, (4,), np.uint8), CHOICE, None),
        (VECTOR, CHOICE, {"norm_obs": False}),
    ],
)
def test_spaces(tiny, opened, saved, observations, actions, normalize):
    model = tiny("A2C", (observations, actions), normalize)
    loaded = opened(saved(model))
    check_parity(model, loaded.agent)
    check_parity(model, agent_from_model(model))
    assert loaded.warnings == ()


def test_action_bounds_are_exact(tiny):
    agent = agent_from_model(tiny("SAC", (VECTOR, FORCES)))
    np.testing.assert_array_equal(agent.bounds, [FORCES.low, FORCES.high])


def test_probabilities_are_the_policy_s(tiny):
    model = tiny("PPO", (VECTOR, CHOICE))
    states = torch.linspace(-2, 2, 50).reshape(10, 5)
    wanted = model.policy.get_distribution(states).distribution.probs.detach()
    np.testing.assert_allclose(agent_from_model(model).explained(states.numpy()), wanted, atol=1e-5)


class Doubling(FlattenExtractor):
    def forward(self, observations):
        return 2 * super().forward(observations)


@pytest.mark.parametrize(
    ("algorithm", "env", "options", "reason"),
    [
        (
            "PPO",
            (spaces.Box(0, 255, (36, 36, 1), np.uint8), CHOICE),
            {"policy": "CnnPolicy"},
            "image",
        ),
        ("PPO", (spaces.Box(0, 255, (12, 12, 3), np.uint8), CHOICE), {}, "image"),
        ("RecurrentPPO", (VECTOR, CHOICE), {"policy": "MlpLstmPolicy"}, "has memory"),
        (
            "PPO",
            (spaces.Dict(a=VECTOR, camera=spaces.Box(0, 255, (36, 36, 1), np.uint8)), CHOICE),
            {"policy": "MultiInputPolicy"},
            r"observation\['camera'\] of agent.zip is an image",
        ),
        ("CrossQ", (VECTOR, FORCES), {}, "crossq"),
        ("PPO", (VECTOR, CHOICE), {"policy_kwargs": {"activation_fn": lambda: nn.ELU(3)}}, "activ"),
        ("PPO", (spaces.Box(0, 1, (5000,)), CHOICE), {}, "5,000 features"),
    ],
)
def test_refusals(tiny, opened, saved, algorithm, env, options, reason):
    with pytest.raises(ShaplineError, match=reason):
        opened(saved(tiny(algorithm, env, **options)))


def test_an_extractor_without_weights_is_not_skipped(tiny):
    model = tiny(policy_kwargs={"features_extractor_class": Doubling})
    with pytest.raises(ShaplineError, match="Doubling"):
        agent_from_model(model)


def test_a_layer_added_by_hand_is_not_skipped(tiny):
    model = tiny()
    model.policy.mlp_extractor.policy_net.append(nn.LayerNorm(5))
    with pytest.raises(ShaplineError, match="a layer of its own"):
        agent_from_model(model)


def test_diverged_weights_are_refused(tiny):
    model = tiny()
    model.policy.action_net.bias.data[0] = float("nan")
    with pytest.raises(ShaplineError, match="diverged"):
        agent_from_model(model)


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16, torch.bfloat16])
def test_tensors_in_both_formats(zipped, dtype):
    base = torch.arange(24).to(dtype).reshape(4, 6)
    tensors = {"view": base[1:, ::2].T, "whole": nn.Parameter(base), "count": torch.tensor(7)}
    stream = io.BytesIO()
    torch.save(tensors, stream, _use_new_zipfile_serialization=zipped)
    read = read_tensors(stream.getvalue(), "policy.pth")
    assert {k: v.tolist() for k, v in read.items()} == {k: v.tolist() for k, v in tensors.items()}


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_pickled_arrays(protocol):
    grid = np.arange(6.0).reshape(2, 3)
    for array in (grid, np.asfortranarray(grid), grid.astype(">f4"), np.float32(2.5), 3):
        read = read_pickle(io.BytesIO(pickle.dumps(array, protocol)))
        np.testing.assert_array_equal(to_array(read), array)


def test_a_huge_batch_gives_the_same_actions_in_little_memory(tiny):
    agent = agent_from_model(tiny("TD3", (VECTOR, FORCES), policy_kwargs={"net_arch": [128]}))
    states = np.random.default_rng(0).normal(size=(500_000, 5))
    tracemalloc.start()
    actions = agent.act(states)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6  # One layer of the whole batch would take 512 MB.
    singly = [agent.act(state[np.newaxis])[0] for state in states[::9973]]
    np.testing.assert_allclose(singly, actions[::9973], atol=1e-9)
    assert len(pickle.dumps(agent)) < 4 * (128 * 8 + 2) + 3000  # Only the float32 weights travel.
