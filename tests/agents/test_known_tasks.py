"""The tables of shapes, names and retired ids, against Gymnasium itself."""

import numpy as np
import pytest

from shapline.engine.core.errors import ShaplineError
from shapline.engine.environments.catalogue import SHAPES, id_in_name, successor
from shapline.engine.environments.make import make_environment, read_info
from shapline.engine.environments.names import with_names_of_id
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.tasks.naming import unnamed_amounts, unnamed_choice
from shapline.engine.tasks.outputs import Choice
from shapline.engine.tasks.task import Task


def made(name):
    try:
        env = make_environment(EnvSpec(name))
    except ShaplineError as error:
        if "extra" in str(error):
            pytest.skip(str(error))
        raise
    return env, read_info(EnvSpec(name), env).task


@pytest.mark.parametrize("name", SHAPES)
def test_shapes_and_names(name):
    env, task = made(name)
    features, count, discrete = SHAPES[name]
    assert (task.observation.one_hot_width, task.n_scores) == (features, count)
    assert isinstance(task.outputs[0], Choice) == discrete
    names = task.feature_names + task.score_names
    assert len(set(names)) == len(names)
    assert all(name.isidentifier() for name in names)
    assert not {"a0", "s0"} & set(names)
    if env.observation_space.shape:
        outputs = [unnamed_choice(count)] if discrete else unnamed_amounts(count)
        from_table = with_names_of_id(Task.flat(features, outputs), name)
        assert from_table.feature_names + from_table.score_names == names


@pytest.mark.parametrize(
    "task", ["Hopper", "Walker2d", "HalfCheetah", "Swimmer", "Ant", "Humanoid"]
)
def test_each_mujoco_output_drives_the_joint_of_its_name(task):
    env, names = made(f"{task}-v5")
    body = env.unwrapped
    env.reset(seed=0)
    body.set_state(body.data.qpos + 0.01, np.linspace(0.1, 0.9, body.model.nv))
    state = dict(zip(names.feature_names, body._get_obs(), strict=True))
    for output, joint in zip(names.output_names, body.model.actuator_trnid[:, 0], strict=True):
        name = output.removesuffix("_torque")
        assert state[f"{name}_angle"] == body.data.qpos[body.model.jnt_qposadr[joint]]
        assert state[f"{name}_speed"] == body.data.qvel[body.model.jnt_dofadr[joint]]


@pytest.mark.parametrize(
    ("name", "current"),
    [
        ("LunarLander-v2", "LunarLander-v3"),
        ("Pendulum-v0", "Pendulum-v1"),
        ("Hopper-v3", "Hopper-v4"),
        ("Reacher-v2", "Reacher-v4"),
        ("Pusher-v2", "Pusher-v5"),
        ("Hopper-v4", None),
        ("CartPole-v0", None),
        ("CartPole-v7", None),
        ("mine:Hopper-v3", None),
    ],
)
def test_retired_ids(name, current):
    assert successor(name) == (current and (current, {}))


def test_ant_observes_zero_contact_forces_as_its_retired_versions_did():
    made("Ant-v4")
    env = make_environment(EnvSpec(*successor("Ant-v3")))
    env.reset(seed=0)
    states = np.array([env.step(np.zeros(8))[0] for _ in range(30)])
    assert states.shape == (30, 111)
    assert not states[:, 27:].any()


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("sac-MountainCarContinuous-v0", "MountainCarContinuous-v0"),
        ("dqn_lunarlander", "LunarLander-v3"),
        ("InvertedPendulum-v4_1", "InvertedPendulum-v4"),
        ("important_plant", None),
    ],
)
def test_ids_in_names(text, name):
    assert id_in_name(text) == name
