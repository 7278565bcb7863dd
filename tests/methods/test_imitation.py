from pathlib import Path

import numpy as np
import pytest

from shapline.engine.agents.opening import open_agent
from shapline.engine.core.job import Job
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.methods.adjusting import adjust
from shapline.engine.methods.dataset import Dataset
from shapline.engine.methods.evaluator import Evaluator
from shapline.engine.methods.extract import extract
from shapline.engine.methods.guidance import for_outputs, with_uses
from shapline.engine.methods.imitation.soft import SoftTree
from shapline.engine.methods.imitation.training_set import from_actions
from shapline.engine.methods.remarks import remarks_on_adjusting
from shapline.engine.methods.results import Settings
from shapline.engine.methods.validation import chosen, finish
from shapline.engine.rules.parse import parse_rule

TOYS = Path(__file__).with_name("toy_tasks.py")


@pytest.fixture
def opened(pool):
    agents = []

    def make(agent, env="Draws", max_steps=20, **arguments):
        spec = EnvSpec(f"{TOYS}:{env}", arguments, max_steps=max_steps)
        agents.append(open_agent(f"{TOYS}:{agent}", pool, env=spec).agent)
        return agents[-1], spec

    yield make
    for agent in agents:
        agent.close()


@pytest.mark.parametrize(
    ("agent", "actions", "text"),
    [
        ("corner", 2, "if s0 - s2 > 0.2:\n  if s1 > 0.1: a1\n  else: a0\nelse: a0"),
        ("compass", 3, "if s3 > 1: a0\nelse:\n  highest of:\n    a1: s1 - 0.3\n    a2: s0 - s1"),
        ("kinked", 0, "if s0 > 0.2: a0 = clip(0.1*s2 - 0.5)\nelse: a0 = clip(0.3*s1)"),
    ],
)
def test_the_soft_trees_gradient_is_that_of_finite_differences(opened, agent, actions, text):
    oracle, _ = opened(agent, actions=actions)
    task, states = oracle.task, np.random.default_rng(0).normal(size=(400, 4))
    training = from_actions(task, (0,), states, oracle.act(states), np.ones(4, bool))
    tree = SoftTree.of(parse_rule(text, task).trees[0].root, training)
    free = np.ones(tree.matrix.shape, bool)
    steps = 1e-6 * np.eye(free.size)
    wanted = [(tree.moved(free, s).loss - tree.moved(free, -s).loss) / 2e-6 for s in steps]
    assert np.abs(wanted).max() > 0.01
    assert tree.derivatives(free)[0] == pytest.approx(wanted, abs=1e-6)


def test_a_trained_agents_rule_keeps_its_return(pool):
    loaded = open_agent("example:ppo-MountainCar-v0", pool)
    settings = Settings(budget=40_000, episodes=50, states=1000)
    found = extract(loaded.agent, loaded.environment, settings, pool, Job())
    assert found.scorecard.rule.mean > found.scorecard.agent.mean - 5
    assert found.rule.terms <= 12 and found.env_steps <= 40_000


def test_an_imitation_that_falls_short_is_adjusted_for_return_and_says_so(opened, pool):
    oracle, spec = opened("target")
    evaluator = Evaluator(spec, oracle, Settings(budget=60_000, max_terms=3), pool, Job())
    visits, task = evaluator.visits, oracle.task
    dataset = Dataset(task, visits.states, visits.actions, visits.lengths, np.ones(4, bool), None)
    poor = evaluator.trial(parse_rule("if s0 - 0.5*s1 > -0.5: a1\nelse: a0", task))
    evaluator.validate([poor], 20)
    assert remarks_on_adjusting(evaluator) == []

    adjust(dataset, evaluator, "scores")
    finish(evaluator)
    assert poor.mean < 16 and chosen(evaluator).mean > 19.5
    (remark,) = remarks_on_adjusting(evaluator)
    assert f"Imitation alone returned {poor.mean:.4g} in trials, and the agent 20." in remark


@pytest.mark.parametrize(("feature", "is_still"), [(0, False), (1, True)])
def test_a_rule_that_only_stands_still_is_called_so(opened, pool, feature, is_still):
    oracle, spec = opened("marcher", "March", 500)
    settings = Settings(budget=8000, episodes=3, states=300, features=(feature,), max_terms=3)
    remarks = extract(oracle, spec, settings, pool, Job()).remarks
    said = [remark for remark in remarks if "only stands still" in remark]
    assert len(said) == is_still
    assert all("doing nothing earns 1.00 and the agent 4.00" in remark for remark in said)


def test_one_safe_action_wins_where_every_imitation_is_dear(opened, pool):
    oracle, spec = opened("dodger", "Minefield")
    found = extract(oracle, spec, Settings(budget=4000, episodes=20, states=300), pool, Job())
    assert (found.rule.terms, found.scorecard.rule.mean) == (0, 20)


def test_the_ranking_among_many_features_is_of_those_that_the_agent_reads(opened):
    oracle, _ = opened("target", n=30)
    random = np.random.default_rng(0)
    states = random.normal(size=(2000, 30))
    states[:, 2:] = states[:, :2] @ random.normal(size=(2, 28)) + 0.1 * states[:, 2:]
    lengths, allowed = np.array([2000]), np.ones(30, bool)
    dataset = Dataset(oracle.task, states, oracle.act(states), lengths, allowed, None)
    (ranking,) = for_outputs(with_uses(dataset, oracle, random), random)
    assert np.argsort(-ranking)[:2].tolist() == [1, 0]
    assert np.count_nonzero(ranking) < 10
