"""A method and a reader that a test registers work in the command line with no other change."""

from pathlib import Path

import numpy as np

from shapline.engine.agents.agent import LoadedAgent
from shapline.engine.agents.network import Layer, NetworkAgent
from shapline.engine.agents.readers import READERS, Reader
from shapline.engine.methods.registry import METHODS, Method
from shapline.engine.rules.parse import parse_rule
from shapline.engine.tasks.naming import unnamed_choice
from shapline.engine.tasks.task import Task

QUICK = "--count 100 --episodes 2 --max-steps 30"


def lean(dataset, oracle, evaluator):
    yield parse_rule("if s2 + s3 > 0: a1 else: a0", oracle.task)


def read_weights(source):
    """A text file with a row of weights for each action."""
    weight = np.loadtxt(source.content().decode().splitlines(), "f4")
    task = Task.flat(weight.shape[1], [unnamed_choice(len(weight))])
    network = NetworkAgent("toy", task, (Layer(weight, np.zeros(len(weight), "f4")),))
    return LoadedAgent(source.entry.stem, network, None)


def test_a_toy_method(shapline, monkeypatch):
    monkeypatch.setitem(METHODS, "lean", Method("lean", "pushes where it leans", lean, 5000))
    assert "pushes where it leans. Budget: 5,000." in shapline("extract --help").out
    line = f"extract example:ppo-CartPole-v1 --method lean {QUICK} -o p.shapline --json"
    result = shapline(line).json
    assert (result["method"], result["description"]) == ("lean", "pushes where it leans")
    assert "if pole_angle + pole_angular_velocity > 0:" in result["rule"]
    monkeypatch.delitem(METHODS, "lean")
    assert "Method: lean" in shapline("export p.shapline --format python").out


def test_a_toy_reader_is_asked_before_text_is_taken_for_a_rule(shapline, monkeypatch):
    Path("agent.toy").write_text("0 0 0 0\n0 0 1 1\n")
    Path("states.csv").write_text("0,0,0.1,1\n0,0,-0.1,-1\n")
    assert shapline("predict agent.toy --states states.csv").refused("agent.toy, line 1")

    monkeypatch.setitem(READERS, "toy", Reader("toy", (".toy",), read_weights))
    assert shapline("predict agent.toy --states states.csv")[:2] == (0, "1\n0\n")
    assert shapline("export agent.toy").refused("shapline extract")
    line = f"extract agent.toy --env CartPole-v1 --method paper {QUICK}"
    assert shapline(f"{line} -o agent.toy").refused("is an input")
    assert shapline(f"{line} -o p.shapline --json").json["agent_return"]["mean"] == 30
