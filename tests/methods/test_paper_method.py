import numpy as np
import pytest

from shapline.engine.agents.opening import open_agent
from shapline.engine.api import functions
from shapline.engine.api.loading import load
from shapline.engine.boundaries.planes import fit_plane
from shapline.engine.core.errors import ShaplineError
from shapline.engine.core.job import Job
from shapline.engine.environments.make import describe
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.methods.extract import extract
from shapline.engine.methods.results import Settings
from shapline.engine.methods.trees import linear
from shapline.engine.rollouts.episodes import run_episodes
from shapline.engine.rules.formulas import Inequality
from shapline.engine.rules.model import Action, Branch, Rule

# Tables 1 and 2 of Li, Siddique and Cao (2025): the weights and the constant of f_01.
MOUNTAIN_CAR = {"dqn": [0.013, -1, 0.0033], "ppo": [0.35, -1, -0.3], "a2c": [0.003, -1, -0.12]}
FITS = ["tls", "ols", "robust", "logistic", "svm"]


def replay(name, row, seeds, pool):
    spec = EnvSpec(name)
    task = describe(spec, pool).task
    right = Action(task.n_scores - 1)
    rule = Rule.of(Branch(Inequality(linear(np.array(row, float))), Action(0), right), task)
    return run_episodes(spec, rule, seeds, pool).returns.mean()


@pytest.mark.parametrize(
    ("name", "row", "expected"),
    [
        ("CartPole-v1", [-0.5, -0.687, -1.09, -1, -0.018], 500),
        ("CartPole-v1", [-0.193, -0.523, -1, -1, 0.0014], 500),
        ("CartPole-v1", [-0.4875, -0.9811, -1.09, -1, 0], 500),
        ("MountainCar-v0", MOUNTAIN_CAR["dqn"], -120.6),
        ("MountainCar-v0", MOUNTAIN_CAR["ppo"], -200),
        ("MountainCar-v0", MOUNTAIN_CAR["a2c"], -200),
    ],
)
def test_the_published_rules_in_raw_units(name, row, expected, pool):
    assert replay(name, row, range(100), pool) == pytest.approx(expected, abs=0.06)


@pytest.mark.parametrize(("algorithm", "expected"), [("ppo", -111.8), ("a2c", -140.5)])
def test_the_published_rules_in_normalised_units(algorithm, expected, public_agents, pool):
    folder = public_agents / "zoo" / algorithm / "MountainCar-v0_1"
    (normalise,) = open_agent(str(folder), pool).agent.normalisations
    # The map is affine near the states of the task, so three points give it.
    origin, *units = normalise(np.array([[-0.5, 0], [-0.49, 0], [-0.5, 0.01]]))
    *weights, constant = MOUNTAIN_CAR[algorithm]
    slopes = (np.array(units) - origin) @ weights / 0.01
    row = [*slopes, origin @ weights + constant + 0.5 * slopes[0]]
    mean = replay("MountainCar-v0", row, range(10_000, 10_100), pool)
    assert mean == pytest.approx(expected, abs=0.06)


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize("normal", [[1.0, -2.0, 0.5], [0.0, 0.0, 1.0]])
def test_every_fit_recovers_a_plane_even_parallel_to_a_feature(fit, normal):
    states = np.random.default_rng(0).normal(size=(20_000, 3)) * [1, 1, 3]
    values = states @ normal - 0.7
    near = np.argsort(np.abs(values))[:400]
    padded = np.column_stack([states, states[:, 0], np.ones(len(states))])
    plane = fit_plane(padded[near], values[near] > 0, padded, fit)
    np.testing.assert_allclose(plane / plane[-1] * -0.7, [*normal, 0, 0, -0.7], atol=0.03)


def test_the_bundled_cartpole_agent_gives_a_rule_that_holds(pool):
    loaded = open_agent("example:ppo-CartPole-v1", pool)
    parts = []
    settings, job = Settings("paper", episodes=20), Job(None, parts.append)
    extraction = extract(loaded.agent, loaded.environment, settings, pool, job)
    assert extraction.scorecard.rule.mean == 500
    assert extraction.rule.terms == 5
    clustering = extraction.analysis.clusterings[0]
    assert (
        np.bincount(clustering.clusters[clustering.boundary]).tolist()
        == [2000 * clustering.band] * 2
    )
    kinds = list(dict.fromkeys(type(part).__name__ for part in parts))
    assert kinds == ["Forecast", "Explanation", "Analysis", "TradeOff"]


@pytest.mark.parametrize(("agent", "actions"), [("compass", 3), ("fine_compass", 8)])
def test_any_number_of_actions(agent, actions, extracted):
    task = {"n": 2, "actions": actions}
    extraction = extracted(agent, task, env="Bearings", method="paper", clusters=actions)
    assert len(set(extraction.analysis.clusterings[0].cluster_actions)) == actions
    assert extraction.scorecard.agreement > 1.5 / actions


def test_continuous_actions_are_binned(extracted):
    extraction = extracted("kinked", {"n": 2, "actions": 0}, method="paper")
    outputs = np.unique(extraction.rule.act(extraction.analysis.explanation.states))
    assert 2 <= len(outputs) <= 3


def test_features_that_move_together_do_not_decide_the_plane():
    states = np.random.default_rng(0).normal(size=(20_000, 3))
    states[:, 2] = states[:, 1] + 0.01 * states[:, 2]
    near = np.argsort(np.abs(states[:, 0]))[:2000]
    plane = fit_plane(states[near], states[near, 0] > 0, states, "tls")
    same = ((states @ plane[:-1] + plane[-1] > 0) == (states[:, 0] > 0)).mean()
    assert max(same, 1 - same) > 0.99


def test_an_agent_that_sometimes_coasts_gets_two_clusters_and_a_rule_that_arrives(pool):
    loaded = open_agent("example:dqn-MountainCar-v0", pool)
    settings = Settings("paper", seed=3, episodes=20)
    extraction = extract(loaded.agent, loaded.environment, settings, pool, Job())
    assert len(set(extraction.analysis.actions[:, 0])) == 3
    assert sorted(extraction.analysis.clusterings[0].cluster_actions) == [0, 2]
    assert extraction.rule.terms == 3
    assert extraction.scorecard.rule.mean > -125


def test_an_action_that_matters_keeps_its_cluster(extracted):
    extraction = extracted("compass", {"n": 2, "actions": 3}, env="Bearings", method="paper")
    assert sorted(extraction.analysis.clusterings[0].cluster_actions) == [0, 1, 2]


def test_a_given_number_of_clusters_is_used_and_saved(tmp_path):
    options = {"method": "paper", "budget": 4000, "episodes": 2, "workers": 0, "progress": False}
    rule = functions.extract("example:ppo-MountainCar-v0", clusters=4, **options)
    functions.export(rule, tmp_path / "a.shapline")
    extraction = load(tmp_path / "a.shapline")._opened.project.results[0].extraction
    assert extraction.settings.clusters == 4
    assert len(extraction.analysis.clusterings[0].cluster_actions) == 4


@pytest.mark.parametrize("clusters", [1, 21])
def test_the_number_of_clusters_has_limits(clusters, extracted):
    with pytest.raises(ShaplineError, match=f"clusters must be from 2 to 20, not {clusters}"):
        extracted("target", method="paper", clusters=clusters)
