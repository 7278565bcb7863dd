"""A valve that should open to twice the level, and a rule with the right shape."""

import html
import os
import re
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import shapline.engine as api
from shapline.engine.projects.archive import load_project

QUICK = "--budget 3000 --episodes 4"
SHAPE = "let aim = 1.2*s0\na0 = aim + 0!\n"


class Level(gym.Env):
    observation_space = gym.spaces.Box(0, 1, (2,))
    action_space = gym.spaces.Box(-3, 3, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.np_random.random(2, np.float32)
        return self.state, {}

    def step(self, action):
        reward = -abs(float(action[0]) - 2 * float(self.state[0]))
        self.state = self.np_random.random(2, np.float32)
        return self.state, reward, False, False, {}


@pytest.fixture(autouse=True)
def files(shapline):
    gym.register("Level-v0", Level, max_episode_steps=5)
    Path("shape.txt").write_text(SHAPE)
    Path("named.txt").write_text("# Level-v0\na0 = 2*s0\n")
    yield
    del gym.registry["Level-v0"]


def twice(states):
    return 2 * states[:, :1]


def test_a_refit_to_an_agent_finds_its_number():
    agent = api.load(twice, env="Level-v0")
    rule = api.refit("shape.txt", agent, budget=3000, episodes=4, workers=0, progress=False)
    assert str(rule) == "# Level-v0\nlet aim = 2*s0\n\na0 = clip(aim + 0!)"
    assert (rule.form, rule.width, rule.quantities) == ("plain", 1, ("aim",))
    assert rule.scorecard.rule.mean == pytest.approx(0, abs=1e-5)
    assert rule.score_before.returns.tolist() == pytest.approx(
        api.evaluate(api.load("shape.txt", env="Level-v0"), episodes=4, workers=0).returns
    )
    assert rule.rename_quantities({"aim": "goal"}).sentences == (
        "Let goal be 2 times s0.",
        "Set a0 to goal, kept between -3 and 3.",
    )
    page = api.export(rule, format="html")
    assert "<td>Set a0 to aim, kept between -3 and 3.</td><td>100%</td><td>100%</td>" in page
    assert "faithful, refitted" in page


def test_with_no_agent_the_rule_before_stands_in(shapline):
    first = shapline(f"refit shape.txt --env Level-v0 {QUICK} -o a.shapline --json").json
    assert (first["method"], first["agent"], first["form"]) == ("tuned", None, "plain")
    assert first["return_before"] == first["agent_return"]
    assert first["rule_return"]["mean"] > first["return_before"]["mean"] / 4
    assert "1.2*s0" in first["rule_before"]
    assert "better than the rule before" in first["verdict"]
    assert [(b["line"], b["share"]) for b in first["branches"]] == [(4, 1)]
    assert first["shares"][0]["read"] == ["s0"]
    assert first["shares"][0]["rule"][0] > 0.9
    assert {(each["form"], each["width"]) for each in first["trade_off"]} == {("plain", 1)}

    assert "Rule before" in shapline("evaluate a.shapline --episodes 2").out
    assert "Rule before" in shapline("export a.shapline --format html").out
    assert shapline("refit a.shapline --method faithful").refused("--agent")
    assert shapline("check a.shapline --save --given aim>1 --then a0>0").code == 0
    again = shapline(f"refit a.shapline {QUICK} --quantity-names aim=goal -o b.shapline")
    assert "Set a0 to goal, kept between -3 and 3." in again.out
    assert "agent" not in again.out.lower()
    project = load_project(Path("b.shapline"))
    assert [result.method for result in project.results] == ["typed", "typed", "tuned, refitted"]
    assert project.checks == (("goal>1", "a0>0"),)
    assert "goal + 0!" in shapline("export b.shapline").out


@pytest.mark.skipif(os.name == "nt", reason="The commands are for a POSIX shell.")
def test_the_report_s_command_repeats_a_refit(shapline):
    names = "--feature-names level,noise --output-names valve"
    first = shapline(f"refit shape.txt --env Level-v0 {names} {QUICK} -o a.shapline --json").json
    page = shapline("export a.shapline --format html").out
    _, script, _ = (
        html.unescape(re.sub("<.*?>", "", block))
        for block in re.findall("<pre>(.*?)</pre>", page, re.DOTALL)
    )
    written = re.fullmatch(r"cat > (\S+) <<'(.+?)'\n(.*\n)\2\nshapline (.*)", script, re.DOTALL)
    file, _, start, command = written.groups()
    assert "1.2*level" in start
    assert not re.search(r"(?i)(?<!-)\bagent", re.sub("<.*?>", " ", page))
    Path(file).write_text(start)
    assert shapline(f"{command} --json").json["rule"] == first["rule"]


def test_what_is_missing_is_named(shapline):
    assert shapline("refit shape.txt").refused("does not name its environment")
    assert shapline("refit named.txt --method faithful").refused("--agent")
    Path("fixed.txt").write_text("# Level-v0\na0 = 2!*s0 + 0!\n")
    assert shapline("refit fixed.txt").refused("no free number")
    assert shapline("refit named.txt -o rule.c").refused("refit saves a project")
    assert shapline("export shape.txt --quantity-names aim").refused("OLD=NEW")
    assert shapline("export shape.txt --quantity-names gap=x").refused("no quantity 'gap'")
    cartpole = "example:ppo-CartPole-v1"
    assert shapline(f"extract {cartpole} --quantity-names a=b").refused("Only a rule")
    assert shapline(f"refit named.txt --agent {cartpole}").refused("This agent takes 4 inputs")
