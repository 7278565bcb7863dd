"""The registry of readers, and what a project stores of an agent."""

import json
import zipfile
from dataclasses import dataclass, replace

import numpy as np
import pytest

from shapline.cli.app import run
from shapline.engine.agents import readers
from shapline.engine.agents.agent import Agent, LoadedAgent
from shapline.engine.agents.network import Layer, NetworkAgent
from shapline.engine.agents.readers import READERS, Reader, agent_suffixes, reader_for
from shapline.engine.agents.storage import pack_agent, unpack_agent
from shapline.engine.core.errors import ShaplineError
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.rollouts.episodes import run_episodes
from shapline.engine.tasks.naming import unnamed_choice
from shapline.engine.tasks.task import Task

TASK = Task.flat(4, [unnamed_choice(2)])


def read_toy(source):
    weights = np.float32(source.content().split())
    layer = Layer(np.array([-weights, weights]), np.zeros(2, np.float32))
    task = Task.flat(len(weights), TASK.outputs)
    return LoadedAgent(source.entry.stem, NetworkAgent("Toy", task, (layer,)), None)


@pytest.fixture
def toy(home):
    readers.register_reader(Reader("Toy", (".toy",), read_toy))
    (home / "cartpole.toy").write_text("0.2 0.5 1 1")
    yield home / "cartpole.toy"
    del READERS["Toy"]


def test_a_registered_format_is_found_guessed_bound_played_and_stored(toy, opened, pool, tmp_path):
    assert ".toy" in agent_suffixes()
    assert (reader_for("A.TOY").name, reader_for("a.txt")) == ("Toy", None)
    with zipfile.ZipFile(tmp_path / "download.zip", "w") as archive:
        archive.write(toy, "inner/cartpole.toy")
    for source in (toy, toy.parent, tmp_path / "download.zip"):
        loaded = opened(source)
        assert (loaded.name, loaded.environment.name) == ("cartpole", "CartPole-v1")
    agent = unpack_agent(*pack_agent(loaded.agent), loaded.task)
    assert agent.task.score_names == ("push_left", "push_right")
    assert run_episodes(loaded.environment, agent, [0], pool).returns.tolist() == [500]
    with pytest.raises(ShaplineError, match="takes 4 inputs; Acrobot-v1 gives 6"):
        opened(toy, env=EnvSpec("Acrobot-v1"))


def test_a_registered_format_opens_in_the_command_line(toy, capsys):
    assert run(["inspect", str(toy), "--json", "--episodes", "1"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["algorithm"], report["score"]["mean"]) == ("Toy", 500)


def test_every_reader_refuses_what_a_failed_download_leaves(toy, opened, home):
    for suffix in agent_suffixes():
        for content, message in [(b"", "is empty"), (b"version https://git-lfs", "LFS pointer")]:
            (home / f"agent{suffix}").write_bytes(content)
            with pytest.raises(ShaplineError, match=message):
                opened(home / f"agent{suffix}")


@dataclass
class Idle(Agent):
    task: Task

    def scores(self, states):
        return np.zeros((len(states), self.task.n_scores))

    def with_task(self, task):
        return replace(self, task=task)


def test_an_agent_of_another_class_takes_only_states_laid_out_as_its_own(home, opened, monkeypatch):
    def read(source):
        return LoadedAgent(
            "idle", Idle(Task.flat(int(source.content()), [unnamed_choice(4)])), None
        )

    monkeypatch.setitem(READERS, "Idle", Reader("Idle", (".idle",), read))
    (home / "a.idle").write_text("16")
    with pytest.raises(ShaplineError, match="reads 16 at observation; FrozenLake-v1 gives 1"):
        opened(home / "a.idle", env=EnvSpec("FrozenLake-v1"))


VERSION_1 = {
    "kind": "stochastic",
    "type": "network",
    "algorithm": "PPO",
    "rescale": False,
    "layers": [["Identity", 0.0]],
    "limits": [1.0],
}
ARRAYS = {
    "weight0": np.float32([[0, 0, 0, 0], [1, 0, 0, 0]]),
    "bias0": np.zeros(2, np.float32),
    "mean0": np.ones(4),
    "deviation0": np.full(4, 2.0),
}


def test_descriptions_of_version_1_load():
    agent = unpack_agent(VERSION_1, ARRAYS, TASK)
    assert agent.stochastic
    assert agent.scores(np.array([[2.0, 0, 0, 0], [9, 0, 0, 0]])).tolist() == [[0, 0.5], [0, 1]]
    box = {"kind": "value", "n_features": 4, "n_outputs": 2, "first_action": 0, "name": "act"}
    function = unpack_agent(
        box | {"type": "function", "path": "a.py", "limits": [None]}, ARRAYS, TASK
    )
    assert function.reference == "a.py:act"
    assert function.flat_inputs(np.full((1, 4), 9.0)).tolist() == [[4] * 4]
    onnx = {"type": "onnx", "output": "y", "batch": 0, "state_shape": [2, 2], "takes_index": False}
    graph = unpack_agent(box | onnx | {"limits": []}, {"graph": np.zeros(3, np.uint8)}, TASK)
    assert [port.shape for port in graph.ports] == [(2, 2)]


@pytest.mark.parametrize(
    ("change", "task", "cause"),
    [
        ({"rescale": "no"}, TASK, "$.rescale"),
        ({"layers": []}, TASK, "$.layers"),
        ({"type": "table"}, TASK, "$.type"),
        ({"kind": "continuous"}, TASK, "kind"),
        ({}, Task.flat(5, TASK.outputs), "does not fit"),
    ],
)
def test_a_damaged_description_says_where(change, task, cause):
    with pytest.raises(ShaplineError, match="damaged") as refusal:
        unpack_agent(VERSION_1 | change, ARRAYS, task)
    assert cause in refusal.value.details
