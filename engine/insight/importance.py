"""Each feature's share of a policy's mean absolute Shapley value, in two senses.

A feature is *used* if changing it alone changes the action. It is *informative* if knowing it
helps to predict the action, as it does when it only moves together with one that is used.
"""

import numpy as np

from ..core.arrays import Array
from ..rules.model import Rule
from ..shapley.estimate import independent, on_manifold
from ..shapley.games import Function

_USED_STATES, _USED_BACKGROUND = 96, 24
_INFORMATIVE_STATES = 500


def used_by(function: Function, visited: Array) -> Array:
    """Shares (n,), with absent features filled in independently from visited states (m, n)."""
    order = np.random.default_rng(0).permutation(len(visited))
    states, background = visited[order[:_USED_STATES]], visited[order[-_USED_BACKGROUND:]]
    return independent(function, states, background).importance


def used_by_rule(rule: Rule, visited: Array) -> Array:
    """`used_by` among the features that the rule reads, so that the others get exactly 0."""
    read, shares = list(rule.features_used), np.zeros(visited.shape[1])

    def output(values: Array) -> Array:
        states = np.zeros((len(values), len(shares)))
        states[:, read] = values
        return _output(rule, states)

    if read:
        shares[read] = used_by(output, visited[:, read])
    return shares


def informative_for_rule(rule: Rule, visited: Array) -> Array:
    """Shares (n,) of on-manifold values, as an explanation's ``importance`` is for the agent."""
    if not np.ptp(_output(rule, visited), axis=0).any():
        return np.zeros(visited.shape[1])
    states = np.random.default_rng(0).permutation(visited)[:_INFORMATIVE_STATES]
    return on_manifold(lambda rows: _output(rule, rows), states, visited).importance


def overlap(first: Array, second: Array) -> float:
    """How much of two sets of shares goes to the same features, from 0 to 1."""
    return float(np.minimum(first, second).sum())


def _output(rule: Rule, states: Array) -> Array:
    actions = rule.act(states)
    return np.eye(len(rule.signature.actions))[actions] if rule.signature.discrete else actions
