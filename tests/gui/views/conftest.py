"""Agents that are open in a window, with made-up states and Shapley values."""

from dataclasses import replace

import numpy as np
import pytest

from shapline.engine.agents.agent import LoadedAgent
from shapline.engine.agents.opening import open_agent
from shapline.engine.boundaries.analysis import Analysis, Clustering
from shapline.engine.core.job import Job
from shapline.engine.core.workers import WorkerPool
from shapline.engine.methods.extract import extract
from shapline.engine.methods.results import Settings
from shapline.engine.projects.project import Project, Result
from shapline.engine.rules.parse import parse_rule
from shapline.engine.shapley.explanation import Explanation
from shapline.engine.tasks.features import Feature
from shapline.engine.tasks.outputs import Amount, Choice
from shapline.engine.tasks.task import Task

from .driving import (
    SLANTED,
    Scripted,
    rest,
)


@pytest.fixture(scope="module")
def cart_pole():
    with WorkerPool(0) as pool:
        loaded = open_agent("example:ppo-CartPole-v1", pool)
        settings = Settings("paper", states=500, episodes=2)
        found = extract(loaded.agent, loaded.environment, settings, pool, Job())
    return Project(loaded, (Result(found, found.rule, found.scorecard),), 0)


@pytest.fixture
def present(user, cart_pole, monkeypatch):
    """Opens an agent as if it had been explained on these states, with these Shapley values."""
    # Such an agent has no stored form for the recovery file.
    monkeypatch.setattr("shapline.engine.projects.archive.save_project", lambda project, path: None)

    def present(agent, states, values, text, code=()):
        output, actions = agent.explained(states), agent.act(states)
        explanation = Explanation(states, values, output.mean(axis=0), output)
        clusterings = []
        for column in actions.T:
            usual, clusters = np.unique(column.round().clip(-1, 2), return_inverse=True)
            clusterings.append(Clustering(clusters, usual, np.arange(len(states)) < 5))
        analysis = Analysis(explanation, actions, tuple(clusterings))
        found = replace(cart_pole.results[0].extraction, analysis=analysis)
        result, agent.calls = Result(found, parse_rule(text, agent.task), None), 0
        user.session.load(Project(LoadedAgent("made", agent, None), (result,), 0), code)
        rest(user)
        return states

    return present


@pytest.fixture
def load(present):
    """Gaussian states, in which the second feature follows the first.

    The agent reads only the first: a1 if it is positive, or else that feature as its output.
    """

    def load(text=SLANTED, n=4, discrete=True, code=()):
        task = Task.flat(n, [Choice("action", ("a0", "a1")) if discrete else Amount("a0")])
        agent = Scripted(task, lambda rows: np.c_[-rows[:, 0], rows[:, 0]][:, -task.n_scores :])
        states = np.random.default_rng(0).normal(size=(400, n))
        states[:, 1:2] += states[:, :1]
        values = states[:, :, None] / (1 + np.arange(n))[:, None] ** 2 * np.ones(task.n_scores)
        return present(agent, states, values, text, code)

    return load


@pytest.fixture
def boiler(present):
    """Three outputs. The burner follows the water and the mode, and the others wind and lid."""
    features = [
        Feature("water", "°C", 0, 100),
        Feature("mode", "", 0, 2, ("eco", "away", "boost")),
        Feature("wind", "m/s", 0, 20),
        Feature("lid", "", 0, 1, ("shut", "open")),
    ]
    outputs = [Choice("burner", ("off", "on")), Choice("fan", ("still", "spin")), Amount("valve")]

    def scores(rows):
        burner, fan = (rows[:, 0] < 50) & (rows[:, 1] != 1), rows[:, 2] < 10
        return np.c_[~burner, burner, ~fan, fan, rows[:, 2] / 10 - 1]

    random = np.random.default_rng(0)
    states = random.uniform((20, 0, 0, 0), (80, 3, 20, 2), (600, 4))
    states[:, 1::2] //= 1
    values = random.normal(size=(600, 4, 5)) * np.repeat(
        [[3, 1], [2, 1], [1, 3], [1, 2]], [2, 3], 1
    )
    text = """let shortfall = 60 - water
burner:
    if shortfall > 5 and mode in (eco, boost):
        on
    else:
        off
fan:
    if wind < 10:
        spin
    else:
        still
valve = 0.1*wind - 1
"""
    return present(Scripted(Task.flat(features, outputs), scores), states, values, text)
