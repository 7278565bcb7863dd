from pathlib import Path

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from shapline.engine.agents.opening import open_agent
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.methods.baselines import importance
from shapline.engine.methods.cart import pruning_path, splits_of
from shapline.engine.rules.model import Rule
from shapline.engine.studies.cell import Cell, PortableAgent, run_cell
from shapline.engine.tasks.features import Feature
from shapline.engine.tasks.naming import unnamed_amounts, unnamed_choice
from shapline.engine.tasks.task import Task

TASK = Path(__file__).with_name("trapped_task.py")
STATES = np.random.default_rng(0).normal(3, 1, (2000, 3))


def tree_rule(actions, max_terms, states=STATES, features=3):
    outputs = [unnamed_choice(3)] if actions.ndim == 1 else unnamed_amounts(actions.shape[1])
    task, actions = Task.flat(features, outputs), actions.reshape(len(states), -1)
    splits = splits_of(task, np.ones(states.shape[1], bool))
    path = pruning_path(task, range(len(outputs)), states, actions, splits, max_terms, seed=0)
    return Rule.of(path[-1].root, task)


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
    assert (rule.act(STATES)[:, 0] == actions).sum() == most_right(0, max_terms // 2)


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
    assert (rule.act(states)[:, 0] == actions).all()


def test_a_category_is_split_by_its_values_whatever_their_order():
    gear = Feature("gear", "", 0, 4, ("park", "reverse", "neutral", "drive", "low"))
    states = np.arange(100.0)[:, None] % 5
    actions = np.isin(states[:, 0], (1, 3)).astype(int)
    rule = tree_rule(actions, 3, states, [gear])
    assert (rule.act(states)[:, 0] == actions).all()


def test_a_state_counts_by_its_gap_among_the_actions_that_are_open():
    assert importance(np.array([[1, 4, 2], [0, -np.inf, 2], [5, 5, 5]])).tolist() == [3, 2, 0]


def test_a_difference_finds_the_slanted_boundary_that_a_plain_tree_cannot(pool):
    spec = EnvSpec(f"{TASK}:Task", max_steps=20)
    portable = PortableAgent.of(open_agent(f"{TASK}:larger", pool, env=spec))
    chosen = {"max_terms": 3, "budget": 5000, "episodes": 20, "states": 300, "form": "scores"}
    plain, slanted, unguided = (
        run_cell(Cell.of(portable, method, 0, chosen), pool)
        for method in ("viper", "viper-differences", "unguided")
    )
    assert (slanted.terms, slanted.mean, slanted.agreement) == (3, 20, 1)
    assert plain.agreement < 0.85 < 0.95 < unguided.agreement
    assert plain.agent_returns == unguided.agent_returns
