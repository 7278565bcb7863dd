"""Finding the agent, its environment and its normalisation among the files that people have."""

import shutil
import sys
import zipfile
from collections import OrderedDict

import numpy as np
import pytest
import yaml
from gymnasium import spaces

from shapline.engine.agents.locating import locate
from shapline.engine.agents.opening import with_environment
from shapline.engine.agents.side_files import read_side_files
from shapline.engine.core.errors import ShaplineError
from shapline.engine.environments.spec import EnvSpec

TIME_WRAPPER = "sb3_contrib.common.wrappers.TimeFeatureWrapper"


def write_settings(folder, env="CartPole-v1", env_kwargs=None, **config):
    """As the RL Zoo does."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "args.yml").write_text(yaml.dump(OrderedDict(env=env, env_kwargs=env_kwargs)))
    config = OrderedDict(policy="MlpPolicy", n_timesteps=1e5, **config)
    (folder / "config.yml").write_text(yaml.dump(config))


def save_statistics(model, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    model.get_vec_normalize_env().save(path)


def uses_statistics_of(loaded, model):
    mean = model.get_vec_normalize_env().obs_rms.mean
    return [step.mean.tolist() for step in loaded.agent.normalisations] == [mean.tolist()]


@pytest.fixture(scope="module")
def model(tiny):
    return tiny("A2C", normalize={})


@pytest.fixture(scope="module")
def other(tiny):
    return tiny("A2C", normalize={}, seed=1)


@pytest.fixture(scope="module")
def plain(tiny):
    return tiny("A2C")


def zoo_run(home, model):
    run = home / "run_1"
    write_settings(run / "CartPole-v1", normalize=True)
    save_statistics(model, run / "CartPole-v1" / "vecnormalize.pkl")
    model.save(run / "CartPole-v1.zip")
    model.save(run / "best_model.zip")
    return run


def hub_repository(home, model):
    repository = home / "repository"
    write_settings(repository, normalize="{'norm_obs': True, 'norm_reward': False}")
    save_statistics(model, repository / "vec_normalize.pkl")
    model.save(repository / "mine.zip")
    shutil.unpack_archive(repository / "mine.zip", repository / "mine")
    (repository / "env_kwargs.yml").write_text("{}\n")
    (repository / "train_eval_metrics.zip").write_text("version https://git-lfs.github.com/spec/v1")
    return repository


def zipped_by_macos(folder):
    path = folder.with_name("Archive.zip")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in folder.rglob("*"):
            name = file.relative_to(folder.parent)
            archive.write(file, name)
            archive.writestr(f"__MACOSX/{name.parent}/._{name.name}", b"\0\5\26\7")
        archive.writestr(f"{folder.name}/.DS_Store", b"\0")
    shutil.rmtree(folder)
    return path


@pytest.mark.parametrize(
    "layout",
    [
        zoo_run,
        hub_repository,
        lambda *a: zoo_run(*a) / "best_model.zip",
        lambda *a: zoo_run(*a) / "best_model",
        lambda *a: zoo_run(*a).parent,
        lambda *a: hub_repository(*a) / "mine",
        lambda *a: zipped_by_macos(zoo_run(*a)),
        lambda *a: zipped_by_macos(hub_repository(*a)),
        lambda *a: zipped_by_macos(hub_repository(*a) / "mine"),
    ],
)
def test_layouts(opened, home, model, layout):
    loaded = opened(layout(home, model))
    assert loaded.environment == EnvSpec("CartPole-v1")
    assert "args.yml" in loaded.notes[0]
    assert uses_statistics_of(loaded, model)
    assert loaded.warnings == ()


def test_a_folder_of_several_agents_lists_them(opened, home, plain):
    plain.save(home / "first.zip")
    plain.save(home / "second.zip")
    with pytest.raises(ShaplineError, match=r"several agents .*first\.zip.*second\.zip"):
        opened(home)


def test_the_right_statistics_are_found_past_nearer_ones(opened, home, model, other):
    save_statistics(other, home / "models" / "vecnormalize.pkl")
    model.save(home / "models" / "final.zip")
    save_statistics(model, home / "stats" / "env.pkl")
    assert uses_statistics_of(opened(home / "models" / "final.zip"), model)


def test_a_checkpoint_takes_the_statistics_of_its_step(opened, home, model, other):
    model.save(home / "rl_model_100_steps.zip")
    model.save(home / "rl_model_1000_steps.zip")
    save_statistics(other, home / "rl_model_vecnormalize_100_steps.pkl")
    assert uses_statistics_of(opened(home / "rl_model_100_steps.zip"), other)
    orphan = opened(home / "rl_model_1000_steps.zip")
    assert not orphan.agent.normalisations
    assert "none is clearly its own" in orphan.warnings[0]


def test_a_neighbour_s_statistics_are_left_alone(opened, home, plain, other):
    plain.save(home / "plain.zip")
    save_statistics(other, home / "vecnormalize.pkl")
    loaded = opened(home / "plain.zip")
    assert (loaded.agent.normalisations, loaded.warnings) == ((), ())
    assert uses_statistics_of(
        opened(home / "plain.zip", normalize=home / "vecnormalize.pkl"), other
    )


def test_statistics_of_another_off_policy_agent_are_left_alone(tiny, opened, home, other):
    tiny("DQN").save(home / "dqn.zip")
    other.save(home / "a2c.zip")
    save_statistics(other, home / "vecnormalize.pkl")
    assert not opened(home / "dqn.zip").agent.normalisations


def test_statistics_saved_with_the_agent_outrank_its_settings(opened, home, model):
    model.save(home / "agent.zip")
    save_statistics(model, home / "env.pkl")
    write_settings(home, normalize=None)
    assert uses_statistics_of(opened(home), model)


def test_missing_statistics_give_a_warning(opened, home, model):
    model.save(home / "agent.zip")
    assert "VecNormalize, but that file is missing" in opened(home / "agent.zip").warnings[0]


def test_statistics_of_the_wrong_shape_are_refused(tiny, opened, home, model):
    model.save(home / "agent.zip")
    save_statistics(tiny("A2C", "Acrobot-v1", {}), home / "vecnormalize.pkl")
    for options in ({}, {"normalize": home / "vecnormalize.pkl"}):
        with pytest.raises(ShaplineError, match=r"takes 4 inputs; vecnormalize\.pkl normalises 6"):
            opened(home / "agent.zip", **options)


@pytest.mark.parametrize(
    ("name", "environment"),
    [
        ("ppo_cartpole_v0.zip", "CartPole-v0"),
        ("CartPole-v1/model.zip", "CartPole-v1"),
        ("model.zip", "CartPole-v1"),
        ("Acrobot-v1.zip", None),
    ],
)
def test_environment_from_name_or_shape(opened, home, plain, name, environment):
    (home / name).parent.mkdir(exist_ok=True)
    plain.save(home / name)
    assert opened(home / name).environment == (environment and EnvSpec(environment))


def test_environment_from_a_model_card(opened, home, plain):
    plain.save(home / "agent.zip")
    card = {"model-index": [{"results": [{"dataset": {"name": "CartPole-v0"}}]}]}
    (home / "README.md").write_text(f"---\n{yaml.dump(card)}---\n# An agent\n")
    assert opened(home).environment.name == "CartPole-v0"


def test_a_coincidence_of_shape_is_only_a_choice(tiny, opened, home, inline):
    tiny(env=(spaces.Box(-1, 1, (4,)), spaces.Discrete(2))).save(home / "agent.zip")
    loaded = opened(home)
    assert (loaded.environment, loaded.environment_choices) == (None, ("CartPole-v1",))
    assert loaded.agent.act(np.zeros((3, 4))).shape == (3, 1)
    chosen = with_environment(loaded, EnvSpec("CartPole-v1"), inline)
    assert chosen.task.score_names == ("push_left", "push_right")


def test_an_ambiguous_shape_lists_the_choices(tiny, opened, home):
    tiny(env=(spaces.Box(-9, 9, (17,)), spaces.Box(-1, 1, (6,)))).save(home / "agent.zip")
    loaded = opened(home)
    assert loaded.environment is None
    assert {"HalfCheetah-v4", "Walker2d-v5"} < set(loaded.environment_choices)


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ("Acrobot-v1", "This agent takes 4 inputs; Acrobot-v1 gives 6."),
        ("InvertedPendulum-v5", "2 discrete actions; InvertedPendulum-v5 takes 1 continuous"),
        ("Nowhere-v0", "no environment Nowhere-v0"),
    ],
)
def test_a_wrong_environment_is_refused(opened, env, message):
    with pytest.raises(ShaplineError, match=message):
        opened("example:ppo-CartPole-v1", env=EnvSpec(env))


def test_arguments_and_wrappers_are_applied(tiny, opened, home, inline):
    tiny(env=(spaces.Box(-9, 9, (4,)), spaces.Box(-2, 2, (1,)))).save(home / "agent.zip")
    wrappers = [{"gym.wrappers.TimeLimit": {"max_episode_steps": 50}}, TIME_WRAPPER]
    write_settings(home, "Pendulum-v0", {"g": 3.7, "render_mode": "human"}, env_wrapper=wrappers)
    wanted = EnvSpec("Pendulum-v1", {"g": 3.7}, time_feature=True, max_steps=50, horizon=50)
    loaded = opened(home)
    assert loaded.environment == wanted
    assert loaded.task.feature_names[-1] == "time_left"
    assert any("Pendulum-v0 is retired" in note for note in loaded.notes)
    assert opened(home, env=EnvSpec("Pendulum-v1")).environment == wanted
    again = with_environment(loaded, EnvSpec("Pendulum-v1"), inline)
    assert again.environment.time_feature
    assert not any("retired" in note for note in again.notes)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"env_wrapper": "rl_zoo3.wrappers.ActionSmoothingWrapper"}, "ActionSmoothingWrapper"),
        ({"frame_stack": 4, "vec_env_wrapper": {"VecFrameStack": {"n_stack": 2}}}, "stack of"),
        ({"vec_env_wrapper": [{"my.VecShift": {"by": 1}}]}, "VecShift"),
        ({"env_kwargs": {"weights": np.ones(2)}}, "argument weights"),
    ],
)
def test_other_wrappers_need_the_user_s_factory(opened, home, plain, settings, named):
    plain.save(home / "agent.zip")
    write_settings(home, **settings)
    for env in (None, EnvSpec("CartPole-v1")):
        with pytest.raises(ShaplineError, match=named):
            opened(home, env=env)
    (home / "mine.py").write_text("import gymnasium\nmake = lambda: gymnasium.make('CartPole-v1')")
    assert named in opened(home, env=EnvSpec(f"{home}/mine.py:make")).warnings[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_side_files_saved_on_windows(opened, home, plain, encoding):
    plain.save(home / "agent.zip")
    (home / "args.yml").write_bytes("algo: a2c\r\nenv: CartPole-v0\r\n".encode(encoding))
    assert opened(home).environment.name == "CartPole-v0"


def test_a_missing_extra_leaves_names_and_actions(tiny, opened, home, monkeypatch):
    tiny(env=(spaces.Box(-9, 9, (8,)), spaces.Discrete(4))).save(home / "LunarLander-v2.zip")
    for module in [name for name in sys.modules if name.startswith("gymnasium.envs.box2d")]:
        monkeypatch.delitem(sys.modules, module)
    monkeypatch.setitem(sys.modules, "Box2D", None)
    loaded = opened(home)
    assert loaded.environment.name == "LunarLander-v3"
    assert loaded.task.score_names[2] == "fire_main"
    assert "box2d extra" in loaded.warnings[0]
    assert loaded.agent.act(np.zeros((1, 8))).shape == (1, 1)


def test_a_quoted_number_among_the_arguments_is_a_number(opened, home, plain):
    plain.save(home / "agent.zip")
    write_settings(home, env_kwargs={"sutton_barto_reward": "0"})
    assert opened(home / "agent.zip").environment.kwargs == {"sutton_barto_reward": 0}


def test_a_task_of_the_user_s_own_keeps_its_quoted_arguments(home, plain):
    plain.save(home / "agent.zip")
    write_settings(home, env="Plant-v0")
    (home / "env_kwargs.yml").write_text("model: '2'\nleak: 1e-3\n")
    assert read_side_files(locate(home / "agent.zip")).kwargs == {"model": "2", "leak": 0.001}
