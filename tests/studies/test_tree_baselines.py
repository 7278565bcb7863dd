from pathlib import Path

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from shapline.engine.agents.opening import open_agent
from shapline.engine.core.job import Job
from shapline.engine.core.signature import Signature
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.methods.results import Settings
from shapline.engine.methods.run import Run
from shapline.engine.rules.model import Rule
from shapline.engine.studies.cart import directions, fit_cart
from shapline.engine.studies.cell import Cell, PortableAgent, run_cell
from shapline.engine.studies.viper import importance, viper

TASK = Path(__file__).with_name("trapped_task.py")
STATES = np.random.default_rng(0).normal(3, 1, (2000, 3))
PLAIN = directions(np.ones(3, bool), differences=False)


def tree_rule(actions, max_terms, states=STATES, readable=PLAIN):
    discrete = actions.ndim == 1
    signature = Signature.unnamed(3, 3 if discrete else actions.shape[1], discrete)
    return Rule(fit_cart(states, actions, readable, max_terms, seed=0), signature)


@pytest.mark.parametrize("max_terms", [0, 2, 5, 8, 20])
def test_a_tree_is_the_best_pruning_of_scikit_learns_by_brute_force(max_terms):
    actions = (STATES @ [[1, 0, 0.5], [0, 1, 0.5], [0, 0, 0.05]]).argmax(axis=1)
    model = DecisionTreeClassifier(max_leaf_nodes=2 + 4 * max_terms, random_state=0)
    tree = model.fit(STATES, actions).tree_

    def most_right(node, tests):
        counts = [round(tree.value[node].max() * tree.n_node_samples[node])]
        left, right = tree.children_left[node], tree.children_right[node]
        for share in range(tests if left > 0 else 0):
            counts.append(most_right(left, share) + most_right(right, tests - 1 - share))
        return max(counts)

    rule = tree_rule(actions, max_terms)
    assert rule.terms <= max_terms
    assert (rule.act(STATES) == actions).sum() == most_right(0, max_terms // 2)


def test_continuous_leaves_are_the_means_of_a_step_function():
    outputs = np.where(STATES[:, :2] > 3, [1.0, -2.0], [0.5, 4.0])
    rule = tree_rule(outputs, max_terms=3 * 2 + 4 * 2)
    assert rule.act(STATES) == pytest.approx(outputs)
    assert tree_rule(outputs, max_terms=5).act(STATES)[0] == pytest.approx(outputs.mean(axis=0))


@pytest.mark.parametrize("unit", [1e-9, 1.0, 1e9])
def test_a_threshold_of_zero_costs_no_term_in_any_unit(unit):
    states = (STATES - 3) * unit
    actions = (states[:, 1] > 0).astype(int)
    rule = tree_rule(actions, 1, states)
    assert rule.terms == 1
    assert (rule.act(states) == actions).all()


def test_only_allowed_features_are_paired():
    pairs = directions(np.array([True, False, True]), differences=True)
    assert pairs.tolist() == [[1, 0, 0], [0, 0, 1], [1, 0, -1]]


def test_a_state_counts_by_its_gap_among_the_actions_that_are_open():
    assert importance(np.array([[1, 4, 2], [0, -np.inf, 2], [5, 5, 5]])).tolist() == [3, 2, 0]


@pytest.mark.parametrize("budget", [40, 130, 4000])
def test_viper_counts_every_step_and_never_meets_a_report_seed(pool, inline, tmp_path, budget):
    log = tmp_path / "seeds"
    spec = EnvSpec(f"{TASK}:Task", {"log": str(log)}, max_steps=20)
    loaded = open_agent(f"{TASK}:larger", pool, env=spec)
    run = Run(loaded, Settings(max_terms=4, budget=budget), inline, Job())
    trade_off = viper(run, differences=False)
    loaded.agent.close()
    seeds = np.loadtxt(log)
    assert run.steps == 20 * len(seeds) <= budget
    assert seeds.min() >= 10**9
    assert all(candidate.rule.terms <= 4 for candidate in trade_off.candidates)


def test_a_difference_finds_the_slanted_boundary_that_a_plain_tree_cannot(pool):
    spec = EnvSpec(f"{TASK}:Task", max_steps=20)
    portable = PortableAgent.of(open_agent(f"{TASK}:larger", pool, env=spec))
    chosen = {"max_terms": 3, "budget": 5000, "episodes": 20, "states": 300}
    plain, slanted, unguided = (
        run_cell(Cell.of(portable, method, 0, chosen), pool)
        for method in ("viper", "viper-differences", "unguided")
    )
    assert (slanted.terms, slanted.mean, slanted.agreement) == (3, 20, 1)
    assert plain.agreement < 0.85 < 0.95 < unguided.agreement
    assert plain.agent_returns == unguided.agent_returns
