"""Agents on Dict, Tuple and multi-action spaces, bound to their environments, against SB3."""

import json

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.vector.utils import concatenate, create_empty_array

from shapline.engine.agents.live import agent_from_model
from shapline.engine.agents.opening import with_environment
from shapline.engine.agents.storage import pack_agent, unpack_agent
from shapline.engine.core.errors import ShaplineError
from shapline.engine.environments.spec import EnvSpec

VECTOR = spaces.Box(-3, 3, (2,))
CHOICE = spaces.Discrete(3)
FORCES = spaces.Box(np.float32([-2, 0.25]), np.float32([0.5, 7]))
# In no alphabetical order.
SENSORS = spaces.Dict(
    [
        ("water_C", spaces.Box(0, 90, (1,))),
        ("mode", spaces.Discrete(3)),
        ("grid", spaces.Box(-9, 9, (2, 2))),
        ("doors", spaces.MultiBinary(2)),
        ("gears", spaces.MultiDiscrete([2, 4])),
    ]
)
BY_KEY = {"norm_obs_keys": ["grid", "water_C"], "clip_obs": 0.8}
NESTED = spaces.Tuple([VECTOR, spaces.Dict(mode=spaces.Discrete(3, start=2), on=SENSORS["doors"])])


def samples(space, count=200):
    space.seed(1)
    return [space.sample() for _ in range(count)]


def batch_of(space, values):
    return concatenate(space, values, create_empty_array(space, len(values)))


def predicted(model, observations):
    statistics = model.get_vec_normalize_env()
    seen = statistics.normalize_obs(observations) if statistics else observations
    return model.predict(seen, deterministic=True)[0]


def sent(agent, observations):
    return agent.task.sent(agent.act(agent.task.observation.read_batch(observations)[0]))


def stored(agent):
    description, arrays = pack_agent(agent)
    return unpack_agent(json.loads(json.dumps(description, allow_nan=False)), arrays, agent.task)


@pytest.mark.parametrize(
    ("algorithm", "observations", "actions", "normalize"),
    [
        ("A2C", SENSORS, spaces.MultiDiscrete([3, 2, 4]), BY_KEY),
        ("PPO", SENSORS, spaces.MultiBinary(3), {"norm_obs_keys": ["grid"], "clip_obs": 0.5}),
        ("DQN", SENSORS, CHOICE, BY_KEY),
        ("QRDQN", SENSORS, CHOICE, BY_KEY),
        ("SAC", SENSORS, FORCES, BY_KEY),
        ("TD3", spaces.Dict(b=VECTOR, a=FORCES), FORCES, {}),
        ("PPO", spaces.MultiDiscrete([3, 5]), spaces.MultiBinary(1), None),
        ("PPO", spaces.MultiBinary([2, 3]), spaces.MultiDiscrete([4]), None),
        ("PPO", spaces.Box(0, 3, (3, 3, 2), np.uint8), CHOICE, None),
    ],
)
def test_actions_are_those_of_predict(
    tiny, saved, opened, environment, algorithm, observations, actions, normalize
):
    is_dict = isinstance(observations, spaces.Dict)
    policy = "MultiInputPolicy" if is_dict else "MlpPolicy"
    model = tiny(algorithm, (observations, actions), normalize, policy)
    batch = batch_of(observations, samples(observations))
    wanted = predicted(model, batch)
    assert len(np.unique(wanted)) > 1
    reordered = spaces.Dict(sorted(observations.items())) if is_dict else observations
    alone = opened(saved(model))
    bound = opened(saved(model), env=environment(reordered, actions))
    # Only A2C and DQN have trained, which leaves the proof that the statistics are their own.
    assert bool(bound.warnings) == (normalize is not None and algorithm not in ("A2C", "DQN"))
    assert not any("flattened" in note for note in bound.notes)
    for agent in (alone.agent, bound.agent, stored(bound.agent), agent_from_model(model)):
        np.testing.assert_allclose(sent(agent, batch), wanted, atol=1e-4)


def test_probabilities_of_each_output_are_the_policy_s(tiny):
    states = torch.linspace(-2, 2, 20).reshape(10, 2)
    model = tiny("PPO", (VECTOR, spaces.MultiBinary(2)))
    on = model.policy.get_distribution(states).distribution.probs.detach().numpy()
    wanted = np.stack([1 - on, on], axis=2).reshape(10, 4)
    np.testing.assert_allclose(agent_from_model(model).explained(states.numpy()), wanted, atol=1e-5)
    model = tiny("PPO", (VECTOR, spaces.MultiDiscrete([2, 3])))
    wanted = np.hstack(
        [d.probs.detach() for d in model.policy.get_distribution(states).distribution]
    )
    np.testing.assert_allclose(agent_from_model(model).explained(states.numpy()), wanted, atol=1e-5)


@pytest.mark.parametrize("shape", [(4, 5, 3), (2, 4, 5), (3, 3, 3)])
@pytest.mark.parametrize(
    ("settings", "normalize"), [({}, None), ({"normalize_images": False}, None), ({}, {})]
)
def test_a_grid_that_sb3_takes_for_an_image(
    tiny, saved, opened, environment, shape, settings, normalize
):
    grid = spaces.Box(0, 255, shape, np.uint8)
    settings = settings | {"activation_fn": torch.nn.Softsign}
    model = tiny("PPO", (grid, spaces.Box(-50, 50, (2,))), normalize, policy_kwargs=settings)
    batch = np.array(samples(grid))
    loaded = opened(saved(model), env=environment(grid, model.action_space))
    np.testing.assert_allclose(sent(loaded.agent, batch), predicted(model, batch), atol=1e-3)


def test_integer_actions_are_rounded(tiny, saved, opened, environment):
    model = tiny("PPO", (VECTOR, spaces.Box(-5, 5, (2,))))
    loaded = opened(saved(model), env=environment(VECTOR, spaces.Box(-5, 5, (2,), np.int64)))
    batch = np.array(samples(VECTOR))
    assert sent(loaded.agent, batch).dtype == np.int64
    np.testing.assert_array_equal(sent(loaded.agent, batch), predicted(model, batch).round())


@pytest.mark.parametrize(
    "observations", [NESTED, SENSORS, spaces.MultiDiscrete([3, 2], start=[1, 5])]
)
def test_an_agent_trained_behind_flatten_observation(
    tiny, saved, opened, environment, inline, observations
):
    flat = spaces.flatten_space(observations)
    model = tiny(
        "A2C", (spaces.Box(np.float32(flat.low), np.float32(flat.high)), FORCES), {"clip_obs": 1.2}
    )
    values = samples(observations)
    rows = np.array([spaces.flatten(observations, value) for value in values], np.float32)
    loaded = opened(saved(model), env=environment(observations, FORCES))
    assert sum("FlattenObservation" in note for note in loaded.notes) == 1
    for agent in (loaded.agent, stored(loaded.agent)):
        actions = sent(agent, batch_of(observations, values))
        np.testing.assert_allclose(actions, predicted(model, rows), atol=1e-4)
    wrapped = with_environment(loaded, environment(flat, FORCES), inline)
    assert not any("FlattenObservation" in note for note in wrapped.notes)
    np.testing.assert_allclose(sent(wrapped.agent, rows), predicted(model, rows), atol=1e-4)


def test_one_head_stands_for_nested_actions(tiny, saved, opened, environment):
    batch = np.array(samples(VECTOR))

    def both(head, actions):
        model = tiny("PPO", (VECTOR, head))
        loaded = opened(saved(model), env=environment(VECTOR, actions))
        assert loaded.warnings == ()
        return predicted(model, batch), sent(stored(loaded.agent), batch)

    choices = spaces.Dict(a=spaces.Discrete(3, start=5), b=spaces.MultiBinary(1))
    head, given = both(spaces.MultiDiscrete([3, 2]), choices)
    np.testing.assert_array_equal(np.c_[given["a"] - 5, given["b"]], head)
    head, given = both(FORCES, spaces.Tuple([spaces.Box(-2, 0.5), spaces.Box(0.25, 7)]))
    np.testing.assert_allclose(np.hstack(given), head, atol=1e-4)
    scores = spaces.Box(np.float32([-1, -1, -1, *FORCES.low]), np.float32([1, 1, 1, *FORCES.high]))
    head, (choice, forces) = both(scores, spaces.Tuple([CHOICE, FORCES]))
    np.testing.assert_array_equal(choice, head[:, :3].argmax(axis=1))
    np.testing.assert_allclose(forces, head[:, 3:], atol=1e-4)


def test_the_time_feature_of_a_dict_is_inside_its_observation_key(
    tiny, saved, opened, environment, home
):
    timed = spaces.Dict(observation=spaces.Box(0, 1, (3,)), target=VECTOR)
    model = tiny("SAC", (timed, FORCES), {}, "MultiInputPolicy")
    (home / "config.yml").write_text("env_wrapper: sb3_contrib.common.wrappers.TimeFeatureWrapper")
    plain = spaces.Dict(observation=spaces.Box(0, 1, (2,)), target=VECTOR)
    loaded = opened(saved(model), env=environment(plain, FORCES))
    assert loaded.environment.time_feature
    batch = batch_of(timed, samples(timed))
    states = np.c_[batch["observation"][:, :2], batch["target"], batch["observation"][:, 2]]
    np.testing.assert_allclose(loaded.agent.act(states), predicted(model, batch), atol=1e-4)


def test_a_dqn_on_taxi_reads_the_decoded_features(tiny, saved, opened):
    (name,) = (name for name in gym.registry if name.startswith("Taxi-"))
    model = tiny("DQN", name)
    agent = opened(saved(model), env=EnvSpec(name)).agent
    taxi = gym.make(name).unwrapped
    states = np.array([list(taxi.decode(i)) for i in range(500)], float)
    assert [len(feature.values) for feature in agent.task.features] == [5, 5, 5, 4]
    np.testing.assert_array_equal(agent.act(states)[:, 0], predicted(model, np.arange(500)))


def changed(**keys):
    return spaces.Dict({key: space for key, space in (dict(SENSORS) | keys).items() if space})


@pytest.mark.parametrize(
    ("observations", "actions", "message"),
    [
        (changed(grid=VECTOR), None, r"Box\(2, 2\) at observation\['grid'\]; .* gives Box\(2\)"),
        (changed(mode=spaces.Discrete(4)), None, r"Discrete\(3\) at .*'mode'.* Discrete\(4\)"),
        (changed(water_C=CHOICE), None, r"Box\(1\) at .*'water_C'.* Discrete\(3\)"),
        (changed(doors=spaces.MultiDiscrete([2, 2])), None, r"MultiBinary\(2\) at .*'doors'"),
        (changed(mode=None), None, r"reads observation\['mode'\]"),
        (changed(wind=VECTOR), None, r"does not read observation\['wind'\]"),
        (spaces.flatten_space(SENSORS), None, r"reads observation\['water_C'\]"),
        (SENSORS, spaces.MultiDiscrete([3, 4]), "2 discrete actions for output 1 .* takes 4"),
        (SENSORS, spaces.Discrete(6), "2 outputs .* takes 6 discrete actions"),
        (SENSORS, spaces.Box(0, 1, (5,)), "2 outputs .* takes 5 continuous outputs"),
    ],
)
def test_a_mismatch_names_the_key_or_the_output(
    tiny, saved, opened, environment, observations, actions, message
):
    model = tiny("PPO", (SENSORS, spaces.MultiDiscrete([3, 2])), None, "MultiInputPolicy")
    with pytest.raises(ShaplineError, match=message):
        opened(saved(model), env=environment(observations, actions or model.action_space))


def test_a_flat_agent_is_told_the_width_of_each_key(tiny, saved, opened, environment):
    with pytest.raises(
        ShaplineError, match=r"takes 2 inputs; .* gives 7 when .*2 for observation\[0\]"
    ):
        opened(saved(tiny("PPO", (VECTOR, CHOICE))), env=environment(NESTED, CHOICE))


def test_statistics_by_key_are_told_from_a_neighbour_s(tiny, opened, home):
    ours, theirs = (
        tiny("A2C", (SENSORS, CHOICE), BY_KEY, "MultiInputPolicy", seed=seed) for seed in (0, 1)
    )
    ours.save(home / "agent.zip")
    theirs.get_vec_normalize_env().save(home / "first.pkl")
    ours.get_vec_normalize_env().save(home / "second.pkl")
    loaded = opened(home / "agent.zip")
    assert (loaded.notes, loaded.warnings) == (("States are normalised with second.pkl.",), ())

    other = tiny("PPO", (changed(grid=VECTOR), CHOICE), BY_KEY, "MultiInputPolicy")
    other.get_vec_normalize_env().save(home / "first.pkl")
    with pytest.raises(ShaplineError, match=r"4 inputs at observation\['grid'\]; first.pkl .* 2"):
        opened(home / "agent.zip", normalize=home / "first.pkl")
    (home / "second.pkl").unlink()
    assert "missing" in opened(home / "agent.zip").warnings[0]
