"""Rules with memory, and an agent on stacked frames, from the command line and from Python."""

import ctypes
import runpy
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch

from shapline.engine import load

# CartPole, whose velocities read 0: only memory can balance it.
BLIND = """
import gymnasium as gym, numpy as np
def make():
    env = gym.make("CartPole-v1", max_episode_steps=100)
    return gym.wrappers.TransformObservation(env, lambda x: x * np.float32([1, 0, 1, 0]), None)
"""
BALANCE = "# blind.py:make\nif pole_angle + 12*rate(pole_angle) > 0: push_right else: push_left"


@pytest.fixture
def blind(shapline):
    """With an agent for it that follows `BALANCE`, from two frames."""
    lean = torch.tensor([0, 0, -12, 0, 0, 0, 13.0, 0])
    torch.save({"0.weight": torch.stack([-lean, lean]), "0.bias": torch.zeros(2)}, "agent.pt")
    Path("config.yml").write_text("frame_stack: 2")
    Path("blind.py").write_text(BLIND)
    return runpy.run_path("blind.py")["make"]()


def returns(env, reset, act):
    totals = []
    for seed in range(3):
        observation, steps, ended = env.reset(seed=seed)[0], 0, False
        reset()
        while not ended:
            observation, _, fell, timed_out, _ = env.step(int(act(observation)))
            steps, ended = steps + 1, fell or timed_out
        totals.append(steps)
    return totals


def test_a_stacked_agent_s_rule_and_its_exports_play_the_plain_environment(shapline, blind):
    line = "extract agent.pt --env blind.py:make --budget 8000 --episodes 5 --json"
    result = shapline(line, "-o", "rule.shapline").json
    assert "rate(pole_angle)" in result["rule"] and result["rule_return"]["mean"] >= 95
    for suffix in ("py", "c", "txt", "html"):
        assert shapline(f"export rule.shapline --trust -o rule.{suffix}").code == 0
    module, rule = runpy.run_path("rule.py"), load("rule.txt", trust=True)
    wanted = returns(blind, rule.reset, lambda x: rule.predict(x)[0])
    assert returns(blind, module["reset"], module["act"]) == wanted and min(wanted) >= 95
    if shutil.which("gcc"):
        subprocess.run(["gcc", "-shared", "-fPIC", "rule.c", "-o", "rule.so"], check=True)
        c, memory = ctypes.CDLL("./rule.so"), np.zeros(16).ctypes
        reset, act = lambda: c.shapline_reset(memory), lambda x: c.shapline_act(memory, x.ctypes)
        assert returns(blind, reset, act) == wanted
    Path("rows.csv").write_text("0,0,0.1,0\n0,0,0.05,0\n0,0,0.05,0")
    for policy in ("rule.shapline --trust", "agent.pt --env blind.py:make"):
        assert shapline(f"predict {policy} --states rows.csv").out.split() == ["1", "0", "1"]
    Path("stacks.csv").write_text("0,0,0.1,0,0,0,0.05,0\n0,0,0,0,0,0,0.05,0")
    assert shapline("predict agent.pt --env blind.py:make --states stacks.csv").out == "0\n1\n"
    explained = shapline("explain agent.pt --env blind.py:make --states rows.csv").out
    assert "rate(pole_angle)" in explained


@pytest.mark.parametrize("method", ["faithful", "tuned"])
def test_a_refit_moves_the_numbers_of_a_rule_with_memory(shapline, blind, method):
    text = "if pole_angle + 0.01*smooth(rate(pole_angle), 0.9) > 0!: push_right else: push_left"
    Path("rule.txt").write_text(f"# blind.py:make\n#: period = 0.02\n{text}")
    agent = "--agent agent.pt --env blind.py:make" * (method == "faithful")
    line = f"refit rule.txt {agent} --method {method} --trust --budget 20000 --episodes 5 --json"
    result = shapline(line, "-o", "new.shapline").json
    assert result["return_before"]["mean"] < 90 and result["rule_return"]["mean"] >= 95
    assert "#: period = 0.02" in result["rule"] and "smooth(rate(pole_angle), " in result["rule"]
    assert all(branch["share"] > 0.3 for branch in result["branches"])
    assert method == "tuned" or result["agreement"] > 0.95
    assert shapline("export new.shapline --trust -o new.html").code == 0
    assert "Share of steps" in Path("new.html").read_text("utf-8")


def test_predict_starts_afresh_at_each_episode_and_each_gap(shapline):
    Path("rule.txt").write_text('#: features = ["x"]\n#: outputs = ["u"]\nu = total(x)')
    rows = [f"{t},{run},1" for t, run in zip([0, 1, 2, 3, 90, 91, 92, 93], "aaaaaabb", strict=True)]
    Path("rows.csv").write_text("\n".join(["t,run,x", *rows]))

    def totals(options):
        actions = shapline(f"predict rule.txt --states rows.csv --json {options}").json["actions"]
        return [int(total) for (total,) in actions]

    assert totals("") == [1, 2, 3, 4, 5, 6, 7, 8]
    assert totals("--episode run") == [1, 2, 3, 4, 5, 6, 1, 2]
    assert shapline("predict rule.txt --states rows.csv --time clock").refused("t, run, x")
    rows = [f"{t},1" for t in (*range(20), 90, 91)]
    Path("rows.csv").write_text("\n".join(["t,x", *rows]))
    assert totals("--time t")[-3:] == [20, 1, 2]


def test_stable_baselines_evaluates_a_rule_with_memory(blind):
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy

    Path("rule.txt").write_text(BALANCE)
    envs = make_vec_env(runpy.run_path("blind.py")["make"], 3, seed=0)
    assert evaluate_policy(load("rule.txt", trust=True), envs, 6) == (100, 0)
