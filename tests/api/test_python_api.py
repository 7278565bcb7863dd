import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import shapline.engine as shapline
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.projects.archive import load_project, save_project

GUIDE = Path(__file__).parents[2] / "docs" / "python.md"
SAMPLE = Path(__file__).parents[1] / "projects" / "samples" / "version-1.shapline"
QUICK = {"method": "paper", "budget": 2000, "episodes": 2}


class Dial(gym.Env):
    """Discrete states from 3, and an action with two axes."""

    observation_space = gym.spaces.Discrete(2, start=3)
    action_space = gym.spaces.Box(-1, 1, (2, 2))

    def reset(self, *, seed=None, options=None):
        return 4, {}

    def step(self, action):
        return 3, float(action[1, 0]), True, False, {}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    known = set(gym.registry)
    yield
    for name in set(gym.registry) - known:
        del gym.registry[name]


def test_the_guide_runs_as_an_unguarded_script():
    blocks = re.findall(r"```python\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL)
    ending = "assert score.mean > 400 and mean > 5 and explanation.values.shape == (200, 4, 2)"
    Path("guide.py").write_text("\n".join([*blocks, ending]), "utf-8")
    subprocess.run([sys.executable, "guide.py"], check=True)
    assert "int shapline_act" in Path("cartpole.c").read_text("utf-8")


def test_the_api_is_documented_and_costs_nothing_until_used():
    for name in shapline.__all__:
        assert getattr(shapline, name).__doc__
        assert f"`{name}" in GUIDE.read_text("utf-8")
    code = "import sys, shapline.engine.core.errors; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_live_model_keeps_its_normalisation_and_its_own_registered_environment():
    from stable_baselines3 import A2C
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecNormalize

    gym.register("OnlyHere-v0", gym.spec("Pendulum-v1").entry_point, max_episode_steps=20)
    envs = VecNormalize(make_vec_env("OnlyHere-v0", env_kwargs={"g": 2.0}))
    model = A2C("MlpPolicy", envs, seed=0).learn(30)
    states = np.random.default_rng(0).normal(size=(9, 3)).astype(np.float32)
    wanted, _ = model.predict(envs.normalize_obs(states), deterministic=True)
    np.testing.assert_allclose(shapline.load(model).predict(states)[0], wanted, atol=1e-5)

    rule = shapline.extract(model, **QUICK, features=["speed", 0])
    assert "sin_angle" not in str(rule)
    assert shapline.evaluate(rule, episodes=2).mean == rule.scorecard.rule.mean
    assert '"g": 2.0' in shapline.export(rule)

    wrapped = A2C("MlpPolicy", gym.wrappers.ClipReward(gym.make("CartPole-v1"), 0, 0.5))
    with pytest.raises(shapline.ShaplineError, match="wrappers"):
        shapline.evaluate(wrapped)


def test_a_rule_takes_and_gives_what_its_spaces_say():
    from stable_baselines3.common.evaluation import evaluate_policy

    Path("dial.txt").write_text("a0 = 0, a1 = 0, a2 = 0.5*s1, a3 = 7")
    rule = shapline.load("dial.txt", env=Dial)
    assert rule.predict(4)[0].tolist() == [[0, 0], [0.5, 1]]
    assert rule.predict([3, 4, 3])[0].shape == (3, 2, 2)
    assert shapline.evaluate(rule, episodes=2).mean == 0.5
    assert evaluate_policy(rule, Dial(), n_eval_episodes=2, warn=False) == (0.5, 0)
    for name in ("copy.json", "copy.txt"):
        shapline.export(rule, name)
    gym.registry.pop(next(name for name in gym.registry if "Dial" in name))
    for name in ("copy.json", "copy.txt"):
        assert shapline.load(name).predict(4)[0].tolist() == [[0, 0], [0.5, 1]]


def test_a_live_function_is_an_agent(capsys):
    def lean(states):
        return states[:, 2] + 0.5 * states[:, 3] > 0

    agent = shapline.load(lean, env="CartPole-v1")
    assert agent.predict([[0, 0, 0.1, 0], [0, 0, -0.1, 0]])[0].tolist() == [1, 0]
    rule = shapline.extract(agent, **QUICK, progress=False)
    assert capsys.readouterr() == ("", "")
    assert shapline.evaluate(agent, episodes=2).mean == rule.scorecard.agent.mean == 500
    assert capsys.readouterr().err.endswith("...\n")
    assert "lean" in shapline.export(rule, format="html")
    with pytest.raises(shapline.ShaplineError, match=r"file\.py:name"):
        shapline.export(rule, "lean.shapline")

    states = np.random.default_rng(0).normal(size=(50, 2))
    explanation = shapline.explain(lambda rows: 3 * rows[:, 0], states=states)
    np.testing.assert_allclose(explanation.output[:, 0], 3 * states[:, 0], rtol=1e-5)


def test_naming_a_project_s_own_environment_keeps_its_settings():
    project = load_project(SAMPLE)
    spec = EnvSpec("CartPole-v1", {"sutton_barto_reward": True}, max_steps=3)
    loaded = replace(project.loaded, environment=spec)
    save_project(replace(project, loaded=loaded), Path("p.shapline"))
    rule = shapline.load("p.shapline", env="CartPole-v1")
    assert shapline.evaluate(rule, episodes=1, workers=0).mean == 0


def test_a_json_rule_must_fit_the_environment_that_it_is_given():
    shapline.export(SAMPLE, "rule.json")
    with pytest.raises(shapline.ShaplineError, match="takes 4 inputs"):
        shapline.load("rule.json", env="MountainCar-v0")


def test_a_one_word_comment_is_no_environment():
    Path("rule.txt").write_text("# Draft\nif s0 > 0: a1 else: a0")
    with pytest.raises(shapline.ShaplineError, match="environment is unknown"):
        shapline.evaluate("rule.txt")


def test_python_that_a_file_names_needs_trust():
    Path("maker.py").write_text("open('ran', 'w')")
    Path("rule.txt").write_text("# maker.py:make\na0")
    with pytest.raises(shapline.ShaplineError, match="trust=True"):
        shapline.load("rule.txt")
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: shapline.export("rule.txt", "rule.txt"), "is an input"),
        (lambda: shapline.export("rule.txt", "rule.xyz"), "Give the format"),
        (lambda: shapline.export("rule.txt", "rule.shapline"), "holds an agent"),
        (lambda: shapline.extract("rule.txt"), "no agent"),
        (lambda: shapline.check("example:ppo-CartPole-v1", then="a0"), "not a rule"),
        (lambda: shapline.evaluate("rule.txt", episodes=0), "episodes must be"),
        (lambda: shapline.load("rule.txt").predict([1, 2]), "takes 4 inputs"),
        (lambda: shapline.load("rule.txt", env=Dial()), "lambda"),
        (lambda: shapline.load(object()), "not a Stable-Baselines3 model"),
        (lambda: shapline.load("missing.zip"), "does not exist"),
        (lambda: shapline.explain("example:ppo-CartPole-v1", states=[[np.nan] * 4]), "finite"),
    ],
)
def test_bad_calls(call, words):
    Path("rule.txt").write_text("# CartPole-v1\npush_left")
    with pytest.raises(shapline.ShaplineError, match=words):
        call()
