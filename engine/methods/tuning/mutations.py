"""Random edits of a tree, for return to judge. The agent has no say in them."""

import numpy as np

from ...core.arrays import Array
from ...rules.formulas import Inequality
from ...rules.model import Action, Branch, Formulas, Highest, Node, terms
from ..imitation.training_set import TrainingSet
from ..trees import choice, linear, matrix_of, replaced, simplified, walk, with_matrix
from .scales import spreads_among

# The share of the states in which an action that is brought back wins.
_REVIVED = 0.1


def with_exception(
    root: Node, training: TrainingSet, anchor: Array, random: np.random.Generator
) -> Node:
    """The tree, but acting otherwise in a corner of the states that holds the state ``anchor``."""
    path = [
        (place, node, reaching[1:] - 1)
        for place, node, _, reaching in walk(root, np.vstack([anchor, training.states]))
        if len(reaching) > 10 and reaching[0] == 0
    ]
    if not path or not training.usable[:-1].any():
        return root
    place, node, reaching = path[-1 if random.random() < 0.7 else random.integers(len(path))]
    states, usable = training.states[reaching], training.usable[:-1]
    test, exception = _corner(states, anchor, usable, random), _other_leaf(node, training, random)
    inside = states[test.over(states)]
    if len(inside) > 0.1 * len(states) and terms(node) <= 2 and random.random() < 0.5:
        exception = Branch(_corner(inside, anchor, usable, random), exception, node)
    return simplified(replaced(root, place, Branch(test, exception, node)), training.states)


def _corner(states: Array, anchor: Array, usable: Array, random: np.random.Generator) -> Inequality:
    """A test that holds for the anchor and few other states, on features where it stands out."""
    spreads = np.maximum(states.std(axis=0), 1e-9)
    scores = (anchor - states.mean(axis=0)) / spreads
    odds = (np.minimum(scores**2, 100) + 0.1) * usable
    count = min(int(usable.sum()), random.choice([1, 2, 2, 3]))
    features = random.choice(len(odds), count, replace=False, p=odds / odds.sum())
    if random.random() < 0.6:
        weights = np.zeros(len(odds))
        weights[features] = (scores / spreads)[features] * random.lognormal(0, 0.5, count)
    else:
        # An anchor in the middle of each feature's range can still be at an edge of the states.
        directions = np.zeros((12, len(odds)))
        directions[:, features] = random.normal(size=(12, count)) / spreads[features]
        weights = directions[((states - anchor) @ directions.T >= 0).sum(axis=0).argmin()]
    values = states @ weights
    share = ((values >= anchor @ weights).mean() + 0.003) * np.exp(random.random())
    edge = np.quantile(values, 1 - min(share, 0.6), method="lower")
    # Halfway to the next lower value, so that a test on a binary feature has room on both sides.
    below = values[values < edge]
    other = below.max() if len(below) else values.max()
    return Inequality(linear(np.append(weights, -(edge + other) / 2)))


def with_other_numbers(
    root: Node, training: TrainingSet, most: int, random: np.random.Generator
) -> Node:
    """One or two numbers of one form changed, brought in or taken out."""
    matrix = matrix_of(root, training.states.shape[1])
    nodes = [e for e in walk(root, training.states) if e[2].stop > e[2].start and len(e[3]) > 3]
    if not nodes:
        return root
    _, node, rows, reaching = nodes[random.integers(len(nodes))]
    inputs, row = training.inputs[:, reaching], matrix[random.integers(rows.start, rows.stop)]
    spreads = np.append(spreads_among(training.states[reaching], training.states), 1)
    size = np.linalg.norm((matrix[rows] * spreads)[:, :-1], axis=1).mean()
    if isinstance(node, Formulas):
        size = max(size, 0.3 * float(training.targets.std()))
    for _ in range(random.choice([1, 1, 2])):
        odds = np.where(row != 0, 1.0, 0.4 * training.usable * (np.count_nonzero(matrix) < most))
        if not odds.any():
            break
        column = random.choice(len(odds), p=odds / odds.sum())
        if row[column] and random.random() < 0.15:
            row[column] = 0
            continue
        change = random.choice([-1, 1]) * size / spreads[column] * np.exp(random.uniform(-3, 0.3))
        if isinstance(node, Branch) and row[-1] and column < len(row) - 1:
            # The test turns about the middle of the states that are nearest to it.
            nearest = np.argsort(np.abs(row @ inputs), kind="stable")[: 1 + len(reaching) // 30]
            row[-1] -= change * inputs[column, nearest].mean()
        row[column] += change
    return simplified(with_matrix(root, matrix), training.states)


def without_a_test(root: Node, training: TrainingSet, random: np.random.Generator) -> Node:
    """One test replaced by one of its branches."""
    tests = [
        (p, node) for p, node, _, _ in walk(root, training.states[:0]) if isinstance(node, Branch)
    ]
    if not tests:
        return root
    place, node = tests[random.integers(len(tests))]
    return replaced(root, place, node.otherwise if random.random() < 0.7 else node.then)


def _other_leaf(node: Node, training: TrainingSet, random: np.random.Generator) -> Node:
    n = training.states.shape[1]
    if training.is_choice:
        others = [a for a in range(len(training.targets)) if node != Action(a)]
        return Action(int(random.choice(others or [0])))
    low, high = np.nan_to_num(training.bounds[..., 0], posinf=1, neginf=-1)
    matrix = np.zeros((len(low), n + 1))
    matrix[:, -1] = np.choose(random.integers(3, size=len(low)), [low, (low + high) / 2, high])
    if isinstance(node, Formulas) and terms(node) <= 4 and random.random() < 0.5:
        matrix = matrix_of(node, n) * random.uniform(0, 2)
    return Formulas(tuple(map(linear, matrix)))


def with_spare_terms(
    root: Node, training: TrainingSet, most: int, random: np.random.Generator
) -> Node:
    """The same actions, with absent terms set just off zero, up to ``most`` terms in all."""
    matrix = matrix_of(root, training.states.shape[1])
    absent = (matrix == 0) & training.usable
    for _, node, rows, _ in walk(root, training.states[:1]):
        if not isinstance(node, Branch | Formulas) and absent[rows].size:
            # Only differences between scores count, so one of them can do without each input.
            block = absent[rows]
            block[block.argmax(axis=0), np.arange(block.shape[1])] = False
    chosen = random.permutation(np.flatnonzero(absent))[: max(0, most - terms(root))]
    size = np.sqrt((training.inputs**2).mean(axis=1))
    matrix.flat[chosen] = 1e-9 / size[chosen % len(size)]
    return with_matrix(root, matrix)


def with_every_action(root: Node, training: TrainingSet, most: int) -> Node:
    """A choice among scores, in which each action that never wins now just wins in a few states.

    No small step changes anything for such an action, so a climb cannot bring it back by itself.
    """
    root = simplified(root, training.states)
    if not isinstance(root, Highest):
        return root
    actions, scores = list(root.actions), matrix_of(root, training.states.shape[1])
    for action in range(len(training.targets)):
        if action not in actions:
            row = scores.mean(axis=0)
            row[-1] += np.quantile(((scores - row) @ training.inputs).max(axis=0), _REVIVED)
            if np.count_nonzero(row) + np.count_nonzero(scores) <= most:
                actions, scores = [*actions, action], np.vstack([scores, row])
    order = np.argsort(actions)
    return choice(sorted(actions), scores[order])
