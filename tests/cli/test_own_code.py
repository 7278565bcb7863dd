"""A user's own agents and environments, as they are moved, edited and got wrong."""

import os
import shutil
from pathlib import Path

import pytest

from shapline.cli.options import keyword_arguments
from shapline.engine.agents.storage import named_code
from shapline.engine.core.user_code import load_callable
from shapline.engine.projects.archive import load_project

PLANT = """
import gymnasium as gym
import numpy as np

class Walk(gym.Env):
    observation_space = gym.spaces.Discrete(3, start=2)
    action_space = gym.spaces.Discrete(2, start=-1)

    def __init__(self, prize=1):
        self.prize = prize

    def reset(self, *, seed=None, options=None):
        self.place = 2 + seed % 3
        return self.place, {}

    def step(self, action):
        right = action == (0 if self.place == 2 else -1)
        return self.place, self.prize * right, False, False, {}

class Stray(Walk):
    def step(self, action):
        return 1, 0, False, False, {}

class Vast(Walk):
    observation_space = gym.spaces.Discrete(10**9)

class FourValues(Walk):
    def step(self, action):
        return 2, 0, False, {}

class NoInfo(Walk):
    observation_space = gym.spaces.Box(-1, 1, (3,))

    def reset(self, *, seed=None, options=None):
        return np.zeros(3)

class OneNumber(NoInfo):
    def reset(self, *, seed=None, options=None):
        return 0.5, {}

class NoSeed(Walk):
    def reset(self):
        return 2

def wrapped():
    return gym.wrappers.RecordEpisodeStatistics(gym.wrappers.TimeLimit(Walk(), 4))

def act(states):
    return states[:, 0].astype(int) - 1

def act_on_one(state):
    return 0 if state[0] > 0.5 else -1
"""
QUICK = "--budget 3000 --count 50 --episodes 3"


@pytest.fixture
def plant(shapline):
    Path("lab/code").mkdir(parents=True)
    Path("lab/code/plant.py").write_text(PLANT, "utf-8")
    return "lab/code/plant.py"


@pytest.fixture
def saved(shapline, plant):
    """A project whose perfect return, 7 × 5, needs its saved argument and time limit."""
    setup = f"--env {plant}:Walk --env-arg prize=7 --max-steps 5 --action-names down,up"
    assert shapline(f"extract {plant}:act {setup} {QUICK} -o lab/walk.shapline").code == 0


@pytest.mark.usefixtures("saved")
def test_a_folder_with_a_project_and_its_code_can_move(shapline, monkeypatch):
    shutil.move("lab", "moved é")
    monkeypatch.chdir("moved é/code")
    assert shapline("evaluate ../walk.shapline").refused("--trust")
    result = shapline("evaluate ../walk.shapline --trust --episodes 3 --json").json
    assert result["mean"] == result["agent_return"]["mean"] == 35


@pytest.mark.usefixtures("saved")
def test_a_copied_folder_uses_its_own_code_and_a_lone_project_the_original(plant):
    shutil.copytree("lab", "copy")
    shutil.copy("lab/walk.shapline", "lone.shapline")
    for project, code in ("copy/walk.shapline", "copy/code/plant.py"), ("lone.shapline", plant):
        names = named_code(load_project(Path(project)).loaded)
        assert [Path(name.rpartition(":")[0]).samefile(code) for name in names] == [True, True]


@pytest.mark.usefixtures("saved")
def test_another_path_to_the_environment_keeps_its_settings(shapline):
    shutil.move("lab/code", "elsewhere")
    line = "lab/walk.shapline --env elsewhere/plant.py:Walk"
    assert shapline(f"evaluate {line} --episodes 3 --json").json["mean"] == 35
    assert '["down", "up"]' in shapline(f"export {line}").out


@pytest.mark.parametrize(
    ("name", "words"),
    [
        (":Stray", "the value 1, outside its Discrete(3), which runs from 2 to 4"),
        (":Vast", "1,000,000,000 features"),
        (":FourValues", "(observation, reward, terminated, truncated, info)"),
        (":NoSeed", "must take seed and options"),
        (":NoInfo", "must return (observation, info)"),
        (":OneNumber", "shape (); its space says (3,)"),
        ("", "Name the function or class"),
    ],
)
def test_an_environment_that_breaks_the_protocol(shapline, plant, name, words):
    Path("rule.txt").write_text("a0", "utf-8")
    assert shapline(f"evaluate rule.txt --episodes 1 --env {plant}{name}").refused(words)


def test_a_function_of_one_state_is_told_of_batches(shapline, plant):
    assert shapline(f"evaluate {plant}:act_on_one --env {plant}:Walk").refused("a batch of states")


def test_an_edit_is_seen_though_size_and_time_are_the_same(tmp_path):
    path = tmp_path / "GAIN.PY"
    for gain in (1, 2):
        path.write_text(f"def gain(): return {gain}", "utf-8")
        os.utime(path, (1e9, 1e9))
        assert load_callable(path, "gain")() == gain
    assert list(tmp_path.iterdir()) == [path]


def test_arguments_are_read_as_they_are_typed():
    typed = ["a=.5", "b=−2", "c=(1, 2)", "d=['x']", "e=True", "f=8x8", 'g="1"', "h=1_000", "i=open"]
    values = list(keyword_arguments(typed, "--env-arg").values())
    assert values == [0.5, -2, [1, 2], ["x"], True, "8x8", "1", 1000, "open"]


def test_a_missing_file_on_a_windows_drive_is_called_missing(shapline):
    assert shapline("export", r"C:\no such folder\rule.txt").refused("There is no file")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("inspect {} --env-arg g=3", "no argument 'g'. It takes: sutton_barto_reward."),
        ("inspect {} --time-feature", "Leave out --time-feature."),
        ("extract {} -o rule.c", "shapline export rule.shapline -o rule.c"),
    ],
)
def test_a_slip_in_the_options_is_given_its_way_out(shapline, line, words):
    assert shapline(line.format("example:ppo-CartPole-v1")).refused(words)


def test_a_time_limit_under_other_wrappers_can_be_lengthened(shapline, plant):
    Path("rule.txt").write_text("if s0 > 0.5: a1 else: a0", "utf-8")
    line = f"evaluate rule.txt --env {plant}:wrapped --episodes 1 --json"
    assert [shapline(f"{line} {more}").json["mean"] for more in ("", "--max-steps 9")] == [4, 9]
