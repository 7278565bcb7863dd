"""Drafts to start a search from, for one output. None is fitted yet."""

from itertools import combinations

import numpy as np

from ...core.arrays import Array
from ...rules.formulas import Inequality, Sum
from ...rules.model import MOST_PLAIN_WIDTH, Action, Branch, Formulas, Node, Rule, Tree
from ..cart import pruning_path, splits_of
from ..imitation.training_set import TrainingSet
from ..smooth import softened
from .growing import Materials, sparse_formula
from .quantities import from_boundaries, slants
from .scanning import SHARPNESS
from .shapes import defined, root_of, tidied, with_root, without_unused

# Trees start with up to this many terms. Growing takes them further.
_CART_TERMS = 14
_LISTED_ACTIONS = 5


def on_categories(training: TrainingSet, most: int, random: np.random.Generator) -> list[Rule]:
    """CART's trees of every size on the features alone. A smooth fit cannot find a category."""
    bare, states = _draft(training, _constant(training)), training.states
    trees = _cart(bare, training, most, random) if training.allowed.any() else [bare]
    return [softened(tidied(tree, states), states) for tree in trees]


def carts(
    training: TrainingSet, materials: Materials, most: int, random: np.random.Generator
) -> list[Rule]:
    """The best two of CART's trees on the features and on one or two slants between actions."""
    slanted, bare = (
        from_boundaries(training, materials.features),
        _draft(training, _constant(training)),
    )
    drawn = [slanted[i] for i in random.permutation(len(slanted))[:5]]
    choices = [*combinations(drawn, 1), *combinations(drawn[:4], 2), ()]
    bases = (defined(bare, [*materials.definitions, *choice])[0] for choice in choices)
    trees = [without_unused(_cart(b, training, min(most, _CART_TERMS), random)[-1]) for b in bases]
    trees.sort(key=lambda tree: mistakes(tree, training))
    return [softened(tree, training.states, SHARPNESS) for tree in trees[:2]]


def decision_lists(
    training: TrainingSet, materials: Materials, most: int, random: np.random.Generator
) -> list[Rule]:
    """Lists with a slant for each action in turn, in a few orders. An amount's is one formula."""
    states, features = training.states, materials.features
    if not training.is_choice:
        wanted, count = training.targets[0], int(random.integers(2, MOST_PLAIN_WIDTH + 1))
        formula = sparse_formula(states, wanted, training.weights, list(features), count)
        return [_draft(training, Formulas((formula,)))]
    taken = training.actions[:, 0]
    shares = np.bincount(taken, training.weights)
    common = [a for a in np.argsort(-shares)[:_LISTED_ACTIONS].tolist() if shares[a] > 0.003]

    def listed(actions: list[int], weights: Array) -> Node:
        first, *rest = actions
        if not rest:
            return Action(first)
        forms = slants(states, np.where(taken == first, weights, -weights), features)
        otherwise = listed(rest, weights * (taken != first))
        return Branch(Inequality(forms[0]), Action(first), otherwise) if forms else otherwise

    orders = dict.fromkeys(tuple(random.permutation(common).tolist()) for _ in range(4))
    return [_draft(training, listed(list(order), training.weights)) for order in orders]


def mistakes(draft: Rule, training: TrainingSet) -> float:
    return training.mistakes(training.act(root_of(draft), draft.columns(training.states)))


def _draft(training: TrainingSet, root: Node) -> Rule:
    return Rule((Tree(training.group, root),), training.task)


def _constant(training: TrainingSet) -> Node:
    means = training.targets @ training.weights
    return Action(int(means.argmax())) if training.is_choice else Formulas((Sum.of((), means[0]),))


def _cart(base: Rule, training: TrainingSet, most: int, random: np.random.Generator) -> list[Rule]:
    """Its trees of every size, on the features and on the quantities of ``base``."""
    task, rows = training.task, base.columns(training.states)
    splits = splits_of(task, training.allowed)
    splits += map(Sum.column, range(len(task.features), rows.shape[1]))
    weights = training.weights * random.lognormal(0, 0.5, len(rows))
    seed = int(random.integers(2**31))
    path = pruning_path(task, training.group, rows, training.actions, splits, most, seed, weights)
    return [with_root(base, pruning.root) for pruning in path] or [base]
